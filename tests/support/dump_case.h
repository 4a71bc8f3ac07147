/* dump_case.h: dumps in the forms that the sqlite3 shell and Python's iterdump() write. */
#ifndef SUPPORT_DUMP_CASE_H
#define SUPPORT_DUMP_CASE_H

#include "support/write_case.h"

#define DUMP_HEADER "PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n"
#define DUMP_SECTION(statements) \
    "PRAGMA writable_schema=ON;\n" statements "PRAGMA writable_schema=OFF;\n"
#define DUMP_SCHEMA_ROW(name, definition)                                                        \
    "INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','" name "','" name \
    "',0,'" definition "');\n"

/* Recreates "source.db" from `sql`, and returns its dump in the format of the sqlite3 shell. */
const char *dump_create(const char *sql);

/* Replaces the first occurrence of `original`, which must occur in `dump`. */
const char *dump_replace(const char *dump, const char *original, const char *replacement);

#endif

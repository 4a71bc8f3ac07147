/* compatibility.h: distinguishes a database that needs a newer SQLite from a corrupt one, and reads
 * which version of SQLite wrote it. Checked by: tests/test_newer_schema.c. */
#ifndef DB_COMPATIBILITY_H
#define DB_COMPATIBILITY_H

#include "db/database.h"

/* Returns the SQLITE_VERSION_NUMBER in the header of the file, or in its WAL; 0 if there is none or
 * the file cannot be read. Acquires a read lock. */
int compatibility_read_version(Database *database);

/* Appends the application's SQLite `version` to the message of `err`, unless it is 0. Always
 * returns false. */
bool compatibility_add_version(Error *err, int version);

typedef enum {
    SCHEMA_PARSED, /* Also returned if the file is unreadable for a reason other than its schema. */
    SCHEMA_UNSUPPORTED,
    SCHEMA_CORRUPT,
} SchemaStatus;

/* Parses the schema of the file at `path`. If that fails, also checks the file's structure, for at
 * most two seconds. Fills `err` unless the result is SCHEMA_PARSED. */
SchemaStatus compatibility_check_schema(const char *path, Error *err);

/* False only if compatibility_check_schema() would not return SCHEMA_UNSUPPORTED for `path`. Cheap:
 * it waits for no lock and creates no side file. */
bool compatibility_has_parse_error(const char *path);

#endif

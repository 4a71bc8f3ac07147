/* dump_check.h: validates what a dump has loaded, before the commit.
 *
 * Invalid content in the dump is ERR_QUERY_ERROR, and is never reported as corruption of the file.
 */
#ifndef OPERATION_SCRIPT_DUMP_CHECK_H
#define OPERATION_SCRIPT_DUMP_CHECK_H

#include "base/string_utils.h"
#include "db/schema.h"
#include "safety/script.h"

/* Makes SQLite parse the schema again if schema_version has changed. */
[[nodiscard]] bool dump_check_schema(sqlite3 *db, Error *err);

/* Connects to the virtual table `name` of `schema` and runs its integrity check. A table that
 * SQLite cannot check, for lack of its module, tokenizer or content, passes with a warning. Fails
 * with SQL_BLOCKED if the table could give an extension a file to open, or if it is a full-text
 * index whose rows `script` has renumbered. */
[[nodiscard]] bool dump_check_virtual_table(sqlite3 *db, const Schema *schema, const Script *script,
                                            const char *name, Warnings *warnings, Error *err);

#endif

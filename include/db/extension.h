/* extension.h: loads the operator's SQLite extensions into connections.
 *
 * The selection is process-wide, like the deadline: a process runs one call at a time, and every
 * connection that the call opens belongs to its database. docs/extensions.md states what is
 * enforced and what is trusted. Checked by: tests/test_extension.c. */
#ifndef DB_EXTENSION_H
#define DB_EXTENSION_H

#include "base/string_slice.h"
#include "db/schema.h"

/* An ordered list of extension files. Never freed. */
typedef struct ExtensionSet ExtensionSet;

/* Returns the same pointer for equal lists of absolute paths, and nullptr for an empty list. Copies
 * `paths` and loads nothing. */
ExtensionSet *extension_get_set(StringSlice paths);

/* Sets the extensions of the connections that are opened later. `set` may be nullptr. */
void extension_select_set(ExtensionSet *set);
bool extension_is_set_selected(void);

/* Loads `paths` into a scratch connection. Fails with BAD_FILE, naming the file and the cause. */
[[nodiscard]] bool extension_check_files(StringSlice paths, Error *err);

/* For connection_open(). Loads the selected set, and disables its blocked functions and modules. */
[[nodiscard]] bool extension_load_selected(sqlite3 *db, Error *err);

/* The functions below describe the selected set, once it has been loaded. */

/* Fails with SQL_BLOCKED for an extension function that can access files or run SQL. */
[[nodiscard]] bool extension_check_function(const char *name, Error *err);

/* True for an extension function that is declared neither deterministic nor innocuous. */
bool extension_is_function_opaque(const char *name);

/* The table-valued functions that are not declared innocuous. */
StringSlice extension_list_opaque_tables(void);

/* True if a module's `arguments` can contain a directory, a drive, a URL or a file suffix. */
bool extension_can_name_path(const char *arguments);

/* Fails with SQL_BLOCKED if creating the virtual table `table` could make an extension's module
 * open a file. */
[[nodiscard]] bool extension_check_new_table(const SchemaObject *table, Error *err);

#endif

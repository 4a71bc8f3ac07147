/* shadow.h: which ordinary tables store the data of a virtual table.
 *
 * The result depends on the schema text alone, so it is the same with the module loaded or missing.
 * SQLite's own test, xShadowName, needs the module, omits sqlite-vec's vector chunks, and includes
 * names that the table's options leave unused. Checked by: tests/test_shadow.c. */
#ifndef DB_SHADOW_H
#define DB_SHADOW_H

#include "db/schema.h"

/* True for a module whose shadow tables are listed in shadow.c. Any other module is assumed to own
 * every table named VTAB_SUFFIX, unless one of its arguments has that name as its value. */
bool shadow_is_module_known(const char *module);

/* Returns the virtual table that owns, or would own, a table called `name`; or nullptr. */
const SchemaObject *shadow_find_owner(const Schema *schema, const char *name);

/* True if `name` has no owner, but SQLITE_DBCONFIG_DEFENSIVE would treat it as a shadow table:
 * docs_content in a schema with fts5(content=docs_content), for example. */
bool shadow_is_false_positive(const Schema *schema, const char *name);

/* Sets SQL_BLOCKED for a write to `name`, a shadow table of `owner`. Always returns false. */
bool shadow_reject_write(const SchemaObject *owner, const char *name, Error *err);

#endif

/* schema_summary.h: formats a table's schema compactly, for a language model that writes SQL. */
#ifndef TOOLS_COMMON_SCHEMA_SUMMARY_H
#define TOOLS_COMMON_SCHEMA_SUMMARY_H

#include "schema_source.h"

/* Writes `using` for a virtual table, and the non-empty arrays among `columns`, `constraints`,
 * `indexes` and `triggers`. Their elements are SQL fragments. */
void schema_summary_write(Buffer *out, const SchemaSource *source, const SchemaObject *table,
                          const TableSchema *schema);

/* Returns `schema->sql`. If the server stores none, returns an approximation for display, allocated
 * in `source->arena`. */
const char *schema_summary_get_create_sql(const SchemaSource *source, const SchemaObject *table,
                                          const TableSchema *schema);

/* Appends to `sql` the CREATE statements of `table` and of its indexes and triggers, each followed
 * by ";\n". */
void schema_summary_append_ddl(Buffer *sql, SchemaSource *source, const SchemaObject *table);

#endif

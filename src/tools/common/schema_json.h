/* schema_json.h: a table's schema as structured JSON, for programs such as the offline planner.
 *
 * The format is internal. It is compact because a table must fit in one reply. */
#ifndef TOOLS_COMMON_SCHEMA_JSON_H
#define TOOLS_COMMON_SCHEMA_JSON_H

#include "db/table_schema.h"

/* Writes these members of an object. The hidden columns of a virtual table are omitted.
 *
 *   columns, columnTypes  parallel arrays of names and declared types
 *   notNull, generated    indexes into `columns`
 *   primaryKey            column names
 *   uniqueKeys            for each UNIQUE constraint, an array of column names
 *   uniqueIndexes         for each CREATE UNIQUE INDEX, its SQL from the first parenthesis
 *   foreignKeys           objects with `columns`, `table` and `references`
 *   checks                the SQL expression of each CHECK constraint
 *
 * An empty member may be omitted. */
void schema_json_write(Buffer *out, Arena *arena, const TableSchema *table);

#endif

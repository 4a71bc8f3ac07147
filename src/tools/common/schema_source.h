/* schema_source.h: one interface to the schema of a SQLite file or of a database server.
 *
 * An object that cannot be read is reported with a `note`; it does not fail the call. */
#ifndef TOOLS_COMMON_SCHEMA_SOURCE_H
#define TOOLS_COMMON_SCHEMA_SOURCE_H

#include "remote/dictionary.h"
#include "safety/hidden_column_check.h"
#include "tools/tool.h"

typedef struct SchemaSource SchemaSource;

/* Implemented for files and for servers; see the schema_source_ functions. `prefetch` is optional.
 */
typedef struct {
    const SchemaObject *(*find_table)(const SchemaSource *, const char *name);
    bool (*prefetch)(SchemaSource *, const SchemaObject **tables, Error *);
    bool (*load_table)(TableSchema *out, SchemaSource *, const SchemaObject *table, Error *);
    bool (*find_children)(StringVector *out, SchemaSource *, const SchemaObject *table, Error *);
    bool (*count_rows)(RowCount *out, SchemaSource *, const SchemaObject *table, Error *);
    void (*close)(SchemaSource *);
} SchemaSourceMethods;

struct SchemaSource {
    const SchemaSourceMethods *methods;
    Arena *arena;
    Schema schema;
    QuoteStyle quote_style;
    double count_budget_seconds; /* Time remaining for exact row counts. */

    sqlite3 *db; /* Files only. */
    RowCounter counter;
    const CountVisibility
        *count_visibility; /* Parallel to `schema.objects`; nullptr without `hide`. */

    DataDictionary dictionary; /* Servers only. Its tables are parallel to `schema.objects`. */
    const char *dialect;
};

/* The implementations of schema_source_open(). */
[[nodiscard]] bool schema_source_open_file(SchemaSource *source, const Request *req, Error *err);
[[nodiscard]] bool schema_source_open_server(SchemaSource *source, const Request *req, Error *err);

/* Loads the list of objects in the database of `req`. For a file, holds a read transaction until
 * closed. Call schema_source_close() even on failure, and do not move `*out`. */
[[nodiscard]] bool schema_source_open(SchemaSource *out, const Request *req, Error *err);
void schema_source_close(SchemaSource *source);

/* Returns the user tables and then the views whose names match `match` (all if nullptr), each
 * sorted by name. The array is null-terminated and allocated in `source->arena`. */
const SchemaObject **schema_source_select_tables(const SchemaSource *source, const char *match);

/* Returns the table or view `name`, or nullptr with ERR_NOT_FOUND. */
const SchemaObject *schema_source_find_table(const SchemaSource *source, const char *name,
                                             Error *err);

/* Must precede schema_source_load_table() for `tables[0]`. On a server, loads a batch of `tables`
 * (null-terminated) with one set of catalog queries. */
[[nodiscard]] bool schema_source_prefetch(SchemaSource *source, const SchemaObject **tables,
                                          Error *err);

/* Call at most once per `table`, and call table_schema_free() even on failure. `out->sql` is
 * nullptr if the server stores no CREATE statement. */
[[nodiscard]] bool schema_source_load_table(TableSchema *out, SchemaSource *source,
                                            const SchemaObject *table, Error *err);

/* Appends the names of the tables with a foreign key to `table`. The caller frees `out->items`. */
[[nodiscard]] bool schema_source_find_children(StringVector *out, SchemaSource *source,
                                               const SchemaObject *table, Error *err);

/* Files only. Returns the index or trigger (`type`) on `table` that was created after `previous`,
 * or the first if `previous` is nullptr. Returns nullptr after the last. */
const SchemaObject *schema_source_get_next_dependent(const SchemaSource *source,
                                                     const SchemaObject *table, ObjectType type,
                                                     const SchemaObject *previous);

/* Returns the name of `table` as qualified and quoted for the server's SQL, or nullptr for a file.
 */
const char *schema_source_get_sql_name(const SchemaSource *source, const SchemaObject *table);

/* Returns "table", "virtual" or "view". */
const char *schema_source_get_type_name(const SchemaObject *table);

/* Writes `dialect` for a server. Returns the remainder of `req->max_bytes`. */
size_t schema_source_write_dialect(Buffer *out, const SchemaSource *source, const Request *req);

/* Writes `name`, and `sqlName` if schema_source_get_sql_name() differs from it. */
void schema_source_write_name(Buffer *out, const SchemaSource *source, const SchemaObject *table);

/* Writes `rowCount`, and `estimated` if it is not exact. `rowCount` is null on failure, and for a
 * view, whose run time is unbounded. */
[[nodiscard]] bool schema_source_write_row_count(Buffer *out, SchemaSource *source,
                                                 const SchemaObject *table, Error *err);

/* Writes `cause`, an error from loading or counting an object, as `note`. */
void schema_source_write_error(Buffer *out, const Error *cause);

#define TABLE_MATCH_PARAM \
    {.name = "match", .type = PARAM_STRING, .help = "Name substring; * is a wildcard."}

#endif

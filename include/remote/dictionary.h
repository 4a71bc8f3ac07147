/* dictionary.h: reads a server's data dictionary: the tables and views visible to the login.
 *
 * The functions that take `err` fail with the connection and server errors of remote_query(). */
#ifndef REMOTE_DICTIONARY_H
#define REMOTE_DICTIONARY_H

#include "db/row_count.h"
#include "db/table_schema.h"
#include "remote/remote.h"
#include "sql/quote.h"

typedef struct {
    const char *name;           /* Schema-qualified only if SQL requires it. */
    const char *qualified_name; /* Always schema-qualified. */
    const char *sql_name;       /* Quoted for the engine. */
    const char *id;             /* The SQL literal that identifies the table in catalog queries. */
    bool is_view;
    int64_t estimated_row_count;
    bool is_schema_loaded;
    TableSchema schema;
} RemoteTable;

typedef struct {
    Remote *remote;
    Arena *arena; /* Owns all strings. */
    QuoteStyle quote_style;
    LIST(RemoteTable) tables;
} DataDictionary;

/* Loads the table list, without schemas. Borrows `remote` and `arena`. The caller closes *out, also
 * on failure. */
[[nodiscard]] bool dictionary_open(DataDictionary *out, Remote *remote, Arena *arena, Error *err);
void dictionary_close(DataDictionary *dictionary);

/* Fills `schema` in each of `tables`. The number of round trips does not depend on `table_count`.
 * `schema.sql` is set only for views. */
[[nodiscard]] bool dictionary_load_schemas(DataDictionary *dictionary, RemoteTable **tables,
                                           size_t table_count, Error *err);

/* Appends to `out` the names of the tables that have a foreign key to `table`. */
[[nodiscard]] bool dictionary_find_children(StringVector *out, DataDictionary *dictionary,
                                            const RemoteTable *table, Error *err);

/* Returns an exact count if `table` is small and `remaining_seconds` is positive. Otherwise, or if
 * counting fails, returns an estimate. */
RowCount dictionary_count_rows(DataDictionary *dictionary, const RemoteTable *table,
                               double remaining_seconds);

#endif

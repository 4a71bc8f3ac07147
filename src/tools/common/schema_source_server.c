#include "schema_source.h"

#include "base/platform.h"

#include <string.h>

constexpr size_t MAX_PREFETCH_TABLES = 100;

static RemoteTable *get_remote_table(const SchemaSource *source, const SchemaObject *table)
{
    return &source->dictionary.tables.items[table - source->schema.objects];
}

const char *schema_source_get_sql_name(const SchemaSource *source, const SchemaObject *table)
{
    return source->dialect ? get_remote_table(source, table)->sql_name : nullptr;
}

/* Tries an exact match first, because names on a server can differ only in case. */
static const SchemaObject *find_table(const SchemaSource *source, const char *name)
{
    int (*const comparisons[])(const char *, const char *) = {strcmp, sqlite3_stricmp};

    for (size_t pass = 0; pass < COUNT_OF(comparisons); pass++) {
        for (size_t i = 0; i < source->schema.count; i++) {
            const RemoteTable *table = &source->dictionary.tables.items[i];
            if (comparisons[pass](name, table->name) == 0 ||
                comparisons[pass](name, table->qualified_name) == 0 ||
                comparisons[pass](name, table->sql_name) == 0)
                return &source->schema.objects[i];
        }
    }
    return nullptr;
}

static bool prefetch_tables(SchemaSource *source, const SchemaObject **tables, Error *err)
{
    RemoteTable *batch[MAX_PREFETCH_TABLES];
    size_t count = 0;

    if (get_remote_table(source, tables[0])->is_schema_loaded)
        return true;
    for (; count < MAX_PREFETCH_TABLES && tables[count]; count++)
        batch[count] = get_remote_table(source, tables[count]);
    return dictionary_load_schemas(&source->dictionary, batch, count, err);
}

static bool move_prefetched_table(TableSchema *out, SchemaSource *source, const SchemaObject *table,
                                  Error *)
{
    TableSchema *loaded = &get_remote_table(source, table)->schema;

    *out = *loaded;
    *loaded = (TableSchema){};
    return true;
}

static bool find_children(StringVector *out, SchemaSource *source, const SchemaObject *table,
                          Error *err)
{
    return dictionary_find_children(out, &source->dictionary, get_remote_table(source, table), err);
}

static bool count_table_rows(RowCount *out, SchemaSource *source, const SchemaObject *table,
                             Error *)
{
    double start_seconds = platform_get_monotonic_seconds();

    *out = dictionary_count_rows(&source->dictionary, get_remote_table(source, table),
                                 source->count_budget_seconds);
    source->count_budget_seconds -= platform_get_monotonic_seconds() - start_seconds;
    return true;
}

static void close_dictionary(SchemaSource *source)
{
    dictionary_close(&source->dictionary);
}

static const SchemaSourceMethods SERVER_METHODS = {
    .find_table = find_table,
    .prefetch = prefetch_tables,
    .load_table = move_prefetched_table,
    .find_children = find_children,
    .count_rows = count_table_rows,
    .close = close_dictionary,
};

bool schema_source_open_server(SchemaSource *source, const Request *req, Error *err)
{
    DataDictionary *dictionary = &source->dictionary;
    Schema *schema = &source->schema;
    bool ok = dictionary_open(dictionary, req->remote, req->arena, err);

    source->methods = &SERVER_METHODS;
    source->quote_style = dictionary->quote_style;
    source->dialect = engine_names[req->location->environment->engine];
    schema->objects =
        arena_allocate(req->arena, (dictionary->tables.count + 1) * sizeof(SchemaObject));
    for (; schema->count < dictionary->tables.count; schema->count++) {
        const RemoteTable *table = &dictionary->tables.items[schema->count];
        schema->objects[schema->count] =
            (SchemaObject){table->is_view ? OBJECT_VIEW : OBJECT_TABLE, .name = table->name};
    }
    schema_build_index(schema, req->arena);
    if (ok && schema->count == 0 && req->warnings)
        warnings_add(req->warnings, "No tables are visible to this login. The user should check "
                                    "its privileges, and the Database in the connection string.");
    return ok;
}

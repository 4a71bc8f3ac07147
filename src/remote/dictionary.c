/* dictionary.c: runs the profile's catalog queries, and builds table schemas from their rows. */
#include "remote/dictionary.h"

#include "base/deadline.h"
#include "result_set.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_FIELD_COUNT = 8;
constexpr int MAX_COUNTED_ROWS = 100000;

/* Long enough for a slow network, but short enough that a locked table does not stall the call. */
constexpr double COUNT_TIMEOUT_SECONDS = 1;

/* The fields are strings in the arena, or nullptr for SQL NULL. */
typedef struct {
    const char *fields[MAX_FIELD_COUNT];
} CatalogRow;

typedef LIST(CatalogRow) CatalogRowList;

static const char *format_value(Arena *arena, const Value *value)
{
    if (value->type == SQLITE_INTEGER)
        return arena_format(arena, "%" PRId64, value->integer);
    if (value->type == SQLITE_FLOAT)
        return arena_format(arena, "%.0f", value->real);
    return value->type == SQLITE_NULL ? nullptr : arena_copy(arena, value->bytes, value->length);
}

static int64_t parse_integer(const char *field)
{
    return field ? strtoll(field, nullptr, 10) : 0;
}

/* The number of leading fields that must not be NULL. A catalog returns NULL for the name of an
 * object that is being dropped or is not visible to the login; such rows are skipped. */
static const size_t required_field_counts[CATALOG_QUERY_KIND_COUNT] = {
    [CATALOG_QUERY_TABLES] = 4,       [CATALOG_QUERY_COLUMNS] = 2, [CATALOG_QUERY_INDEXES] = 2,
    [CATALOG_QUERY_FOREIGN_KEYS] = 6, [CATALOG_QUERY_CHECKS] = 2,  [CATALOG_QUERY_TRIGGERS] = 3,
    [CATALOG_QUERY_VIEWS] = 2,        [CATALOG_QUERY_CHILDREN] = 2};

typedef struct {
    const char *sql;
    size_t required_field_count;
} CatalogQuery;

static bool has_required_fields(const CatalogRow *row, CatalogQuery query)
{
    for (size_t i = 0; i < query.required_field_count; i++)
        if (!row->fields[i])
            return false;
    return true;
}

/* Replaces the contents of `out`. Requires an open transaction. */
static bool run_catalog_query(CatalogRowList *out, DataDictionary *dictionary, CatalogQuery query,
                              Error *err)
{
    ResultSet *result_set = nullptr;
    bool ok = remote_execute(dictionary->remote, (RemoteCommand){.sql = query.sql}, err) &&
              result_set_open(&result_set, dictionary->remote, err);
    RowSource source = result_set_get_row_source(result_set);

    out->count = 0;
    while (ok && source.next_row(source.context, &ok, err)) {
        CatalogRow row = {};
        Value value;
        for (size_t i = 0; i < MIN_OF(result_set->column_count, MAX_FIELD_COUNT) &&
                           (ok = source.get_cell(&value, source.context, i, err));
             i++)
            row.fields[i] = format_value(dictionary->arena, &value);
        if (has_required_fields(&row, query))
            LIST_PUSH(*out, row);
    }
    result_set_free(result_set);
    return ok;
}

static bool run_in_transaction(CatalogRowList *out, DataDictionary *dictionary, CatalogQuery query,
                               double timeout_seconds, Error *err)
{
    bool ok =
        remote_begin_transaction(dictionary->remote, dictionary->arena, 0, timeout_seconds, err) &&
        run_catalog_query(out, dictionary, query, err);
    remote_rollback_transaction(dictionary->remote);
    return ok;
}

static CatalogQuery build_catalog_query(const DataDictionary *dictionary, CatalogQueryKind kind,
                                        const char *ids)
{
    const char *sql = profile_expand_template(dictionary->arena,
                                              dictionary->remote->profile->catalog_queries[kind],
                                              (const char *const[]){"{ids}", ids, nullptr});
    return (CatalogQuery){sql, required_field_counts[kind]};
}

bool dictionary_open(DataDictionary *out, Remote *remote, Arena *arena, Error *err)
{
    enum { ID, NAME, QUALIFIED, QUOTED, IS_VIEW, ESTIMATE };
    CatalogRowList rows = {};

    *out = (DataDictionary){remote, arena, .quote_style = remote->profile->quote_style};
    bool ok = run_in_transaction(&rows, out, build_catalog_query(out, CATALOG_QUERY_TABLES, ""),
                                 deadline_get_timeout(), err);
    for (size_t i = 0; ok && i < rows.count; i++) {
        const char **fields = rows.items[i].fields;
        LIST_PUSH(out->tables,
                  (RemoteTable){.id = fields[ID],
                                .name = fields[NAME],
                                .qualified_name = fields[QUALIFIED],
                                .sql_name = fields[QUOTED],
                                .is_view = parse_integer(fields[IS_VIEW]),
                                .estimated_row_count = parse_integer(fields[ESTIMATE])});
    }
    free(rows.items);
    return ok;
}

void dictionary_close(DataDictionary *dictionary)
{
    for (size_t i = 0; i < dictionary->tables.count; i++)
        table_schema_free(&dictionary->tables.items[i].schema);
    free(dictionary->tables.items);
}

static void add_column(TableSchema *schema, const char **fields)
{
    enum { NAME = 1, TYPE, NOT_NULL, DEFAULT, KIND };
    LIST_PUSH(schema->columns,
              (TableColumnInfo){.name = fields[NAME],
                                .type = fields[TYPE] ? fields[TYPE] : "",
                                .not_null = parse_integer(fields[NOT_NULL]),
                                .default_sql = fields[DEFAULT],
                                .kind = (TableColumnKind)parse_integer(fields[KIND])});
}

static void add_primary_key_column(TableSchema *schema, const char *name)
{
    LIST_PUSH(schema->primary_key, name);
    for (size_t i = 0; name && i < schema->columns.count; i++)
        if (strcmp(schema->columns.items[i].name, name) == 0)
            schema->columns.items[i].key_position = (int)schema->primary_key.count;
}

static void add_index_column(TableSchema *schema, const char **fields)
{
    enum { NAME = 1, KIND, COLUMN, SQL };
    IndexKind kind = (IndexKind)parse_integer(fields[KIND]);
    size_t count = schema->indexes.count;

    if (count == 0 || strcmp(schema->indexes.items[count - 1].name, fields[NAME]) != 0)
        LIST_PUSH(schema->indexes,
                  (TableIndex){.name = fields[NAME],
                               .sql = kind < INDEX_UNIQUE_CONSTRAINT ? fields[SQL] : nullptr,
                               .is_unique = kind != INDEX_PLAIN,
                               .is_primary_key = kind == INDEX_PRIMARY_KEY});
    LIST_PUSH(schema->indexes.items[schema->indexes.count - 1].columns, fields[COLUMN]);
    if (kind == INDEX_PRIMARY_KEY)
        add_primary_key_column(schema, fields[COLUMN]);
}

static void add_foreign_key_column(TableSchema *schema, const char **fields)
{
    enum { POSITION = 1, COLUMN, PARENT, QUOTED_PARENT, PARENT_COLUMN, ON_UPDATE, ON_DELETE };

    if (parse_integer(fields[POSITION]) == 1 || schema->foreign_keys.count == 0)
        LIST_PUSH(schema->foreign_keys, (TableForeignKey){.table = fields[PARENT],
                                                          .table_sql = fields[QUOTED_PARENT],
                                                          .on_update = fields[ON_UPDATE],
                                                          .on_delete = fields[ON_DELETE]});
    TableForeignKey *key = &schema->foreign_keys.items[schema->foreign_keys.count - 1];
    LIST_PUSH(key->columns, fields[COLUMN]);
    LIST_PUSH(key->references, fields[PARENT_COLUMN]);
}

static void add_check(TableSchema *schema, const char **fields)
{
    LIST_PUSH(schema->checks, fields[1]);
}

static void add_trigger(TableSchema *schema, const char **fields)
{
    enum { NAME = 1, EVENT, SQL };
    LIST_PUSH(schema->triggers,
              (TableTrigger){fields[NAME], fields[EVENT], fields[SQL] ? fields[SQL] : ""});
}

static void set_view_sql(TableSchema *schema, const char **fields)
{
    schema->sql = fields[1];
}

/* Columns are loaded first, since add_primary_key_column() updates them. */
static const struct {
    CatalogQueryKind kind;
    void (*add_row)(TableSchema *schema, const char **fields);
} schema_loaders[] = {
    {CATALOG_QUERY_COLUMNS, add_column},
    {CATALOG_QUERY_INDEXES, add_index_column},
    {CATALOG_QUERY_FOREIGN_KEYS, add_foreign_key_column},
    {CATALOG_QUERY_CHECKS, add_check},
    {CATALOG_QUERY_TRIGGERS, add_trigger},
    {CATALOG_QUERY_VIEWS, set_view_sql},
};

bool dictionary_load_schemas(DataDictionary *dictionary, RemoteTable **tables, size_t table_count,
                             Error *err)
{
    CatalogRowList rows = {};
    Buffer ids = {};
    bool ok = remote_begin_transaction(dictionary->remote, dictionary->arena, 0,
                                       deadline_get_timeout(), err);

    for (size_t i = 0; i < table_count; i++) {
        buffer_format(&ids, "%s%s", i > 0 ? ", " : "", tables[i]->id);
        tables[i]->is_schema_loaded = true;
    }
    for (size_t loader_index = 0; ok && loader_index < COUNT_OF(schema_loaders); loader_index++) {
        ok = run_catalog_query(&rows, dictionary,
                               build_catalog_query(dictionary, schema_loaders[loader_index].kind,
                                                   buffer_get_string(&ids)),
                               err);
        for (CatalogRow *row = rows.items; ok && row && row < rows.items + rows.count; row++)
            for (size_t i = 0; i < table_count; i++)
                if (strcmp(tables[i]->id, row->fields[0]) == 0)
                    schema_loaders[loader_index].add_row(&tables[i]->schema, row->fields);
    }
    remote_rollback_transaction(dictionary->remote);
    buffer_free(&ids);
    free(rows.items);
    return ok;
}

bool dictionary_find_children(StringVector *out, DataDictionary *dictionary,
                              const RemoteTable *table, Error *err)
{
    CatalogRowList rows = {};
    bool ok = run_in_transaction(&rows, dictionary,
                                 build_catalog_query(dictionary, CATALOG_QUERY_CHILDREN, table->id),
                                 deadline_get_timeout(), err);

    for (size_t i = 0; ok && i < rows.count; i++)
        if (strcmp(table->id, rows.items[i].fields[0]) == 0)
            LIST_PUSH(*out, rows.items[i].fields[1]);
    free(rows.items);
    return ok;
}

RowCount dictionary_count_rows(DataDictionary *dictionary, const RemoteTable *table,
                               double remaining_seconds)
{
    RowCount count = {MAX_OF(table->estimated_row_count, 0), .is_estimate = true};
    CatalogRowList rows = {};
    const char *sql = profile_expand_template(
        dictionary->arena, dictionary->remote->profile->count_sql,
        (const char *const[]){"{table}", table->sql_name, "{rows}",
                              arena_format(dictionary->arena, "%d", MAX_COUNTED_ROWS), nullptr});

    if (remaining_seconds > 0 && count.count < MAX_COUNTED_ROWS &&
        run_in_transaction(&rows, dictionary, (CatalogQuery){sql, 1},
                           MIN_OF(COUNT_TIMEOUT_SECONDS, deadline_get_timeout() / 4), &(Error){}) &&
        rows.count == 1) {
        count.count = parse_integer(rows.items[0].fields[0]);
        count.is_estimate = count.count == MAX_COUNTED_ROWS;
    }
    free(rows.items);
    return count;
}

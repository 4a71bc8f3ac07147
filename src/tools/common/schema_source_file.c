#include "schema_source.h"

#include "db/connection.h"
#include "sql/ddl_clause.h"

#include <string.h>

const SchemaObject *schema_source_get_next_dependent(const SchemaSource *source,
                                                     const SchemaObject *table, ObjectType type,
                                                     const SchemaObject *previous)
{
    const SchemaObject *end = source->schema.objects + source->schema.count;
    for (const SchemaObject *next = previous ? previous + 1 : source->schema.objects; next < end;
         next++)
        if (next->type == type && sqlite3_stricmp(next->table, table->name) == 0)
            return next;
    return nullptr;
}

static const SchemaObject *find_table(const SchemaSource *source, const char *name)
{
    const SchemaObject *table = schema_find(&source->schema, OBJECT_TABLE, name);
    return table ? table : schema_find(&source->schema, OBJECT_VIEW, name);
}

static void add_ddl_clauses(TableSchema *out, const SchemaSource *source, const SchemaObject *table)
{
    Arena *arena = source->arena;
    Lexer lexer = lexer_init(table->sql, strlen(table->sql));
    const SchemaObject *trigger = nullptr;

    out->sql = table->sql;
    while ((trigger = schema_source_get_next_dependent(source, table, OBJECT_TRIGGER, trigger)))
        LIST_PUSH(out->triggers,
                  (TableTrigger){trigger->name, ddl_get_trigger_event(arena, trigger->sql),
                                 trigger->sql});
    if (table->type != OBJECT_TABLE || table->module)
        return;
    for (const char *check; (check = ddl_read_next_check(&lexer, arena));)
        LIST_PUSH(out->checks, check);
    out->options = ddl_get_table_options(arena, table->sql);
}

static bool load_table(TableSchema *out, SchemaSource *source, const SchemaObject *table,
                       Error *err)
{
    bool ok = table_schema_load(out, source->arena, source->db, &source->schema, table->name, err);
    add_ddl_clauses(out, source, table);
    return ok;
}

static bool find_children(StringVector *out, SchemaSource *source, const SchemaObject *parent,
                          Error *)
{
    for (size_t i = 0; i < source->schema.count; i++) {
        const SchemaObject *table = source->schema.by_name[i];
        if (table->type == OBJECT_TABLE && schema_is_user_object(table) &&
            table_schema_has_foreign_key_to(source->db, table->name, parent->name))
            LIST_PUSH(*out, table->name);
    }
    return true;
}

static bool count_table_rows(RowCount *out, SchemaSource *source, const SchemaObject *table,
                             Error *err)
{
    CountVisibility visibility = source->count_visibility
                                     ? source->count_visibility[table - source->schema.objects]
                                     : COUNT_VISIBLE;

    if (visibility != COUNT_HIDDEN && !count_rows(out, &source->counter, table, err))
        return false;
    return visibility == COUNT_VISIBLE || (visibility == COUNT_EXACT_ONLY && !out->is_estimate) ||
           error_set(err, ERR_SQL_BLOCKED, nullptr,
                     "the row count of %s could reveal hidden columns", table->name);
}

static void end_transaction(SchemaSource *source)
{
    if (source->db)
        sqlite3_exec(source->db, "RELEASE schema_source", nullptr, nullptr, nullptr);
}

static const SchemaSourceMethods FILE_METHODS = {
    .find_table = find_table,
    .load_table = load_table,
    .find_children = find_children,
    .count_rows = count_table_rows,
    .close = end_transaction,
};

bool schema_source_open_file(SchemaSource *source, const Request *req, Error *err)
{
    StringSlice hidden = req->location->policy.hidden_columns;
    sqlite3 *db = nullptr;

    source->methods = &FILE_METHODS;
    source->quote_style = QUOTE_STYLE_SQLITE;
    if (!repository_get_reader(&db, req->repo, req->branch, nullptr, err) ||
        !connection_exec(db, err, "SAVEPOINT schema_source"))
        return false;
    source->db = db;
    return schema_load(&source->schema, req->arena, db, err) &&
           (hidden.count == 0 ||
            hidden_columns_get_count_visibility(&source->count_visibility, db, req->arena,
                                                &source->schema, hidden, err)) &&
           row_counter_init(&source->counter, db, &source->schema, source->count_budget_seconds,
                            err);
}

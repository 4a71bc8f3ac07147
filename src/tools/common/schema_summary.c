#include "schema_summary.h"

#include "sql/ddl_clause.h"

#include <string.h>

typedef struct {
    const SchemaSource *source;
    const TableSchema *schema;
    Buffer fragment; /* The SQL fragment under construction. */
    Buffer list;     /* The completed fragments. */
    bool writes_ddl; /* `list` holds lines of a CREATE TABLE instead of JSON strings. */
} SummaryWriter;

static void end_fragment(SummaryWriter *writer)
{
    if (writer->writes_ddl)
        buffer_format(&writer->list, "%s\n  %s", writer->list.length > 0 ? "," : "",
                      buffer_get_string(&writer->fragment));
    else
        json_write_string_n(&writer->list, nullptr, writer->fragment.data, writer->fragment.length);
    writer->fragment.length = 0;
}

static void end_list(Buffer *out, const char *key, SummaryWriter *writer)
{
    if (writer->list.length == 0)
        return;
    json_open_array(out, key);
    json_write_raw(out, nullptr, writer->list.data, writer->list.length);
    json_close_array(out);
    writer->list.length = 0;
}

static void append_name(SummaryWriter *writer, const char *name)
{
    quote_append_if_needed(&writer->fragment, writer->source->quote_style, name);
}

static void append_names(SummaryWriter *writer, const char *prefix, const StringVector *names)
{
    Buffer *fragment = &writer->fragment;
    buffer_append_string(fragment, prefix);
    for (size_t i = 0; i < names->count; i++) {
        buffer_append_string(fragment, i == 0 ? "(" : ", ");
        append_name(writer, names->items[i] ? names->items[i] : "");
    }
    if (names->count > 0)
        buffer_append_byte(fragment, ')');
}

static void append_optional_clause(Buffer *fragment, const char *prefix, const char *clause)
{
    if (clause && clause[0])
        buffer_format(fragment, "%s%s", prefix, clause);
}

static void append_reference(SummaryWriter *writer, const TableForeignKey *key)
{
    Buffer *fragment = &writer->fragment;
    buffer_append_string(fragment, " REFERENCES ");
    if (key->table_sql)
        buffer_append_string(fragment, key->table_sql);
    else
        append_name(writer, key->table);
    append_names(writer, "", &key->references);
    append_optional_clause(fragment, " ON DELETE ", key->on_delete);
    append_optional_clause(fragment, " ON UPDATE ", key->on_update);
}

static bool is_single_column(const StringVector *names, const char *name)
{
    return names->count == 1 && names->items[0] && strcmp(names->items[0], name) == 0;
}

static bool is_unique_constraint(const TableIndex *index)
{
    return !index->sql && !index->is_primary_key;
}

/* Single-column constraints are written as part of their column. */
static void add_column(SummaryWriter *writer, const TableColumnInfo *column)
{
    const TableSchema *schema = writer->schema;
    Buffer *fragment = &writer->fragment;

    append_name(writer, column->name);
    append_optional_clause(fragment, " ", column->type);
    if (is_single_column(&schema->primary_key, column->name))
        buffer_append_string(fragment, " PRIMARY KEY");
    if (column->not_null)
        buffer_append_string(fragment, " NOT NULL");
    for (size_t i = 0; i < schema->indexes.count; i++)
        if (is_unique_constraint(&schema->indexes.items[i]) &&
            is_single_column(&schema->indexes.items[i].columns, column->name))
            buffer_append_string(fragment, " UNIQUE");
    append_optional_clause(fragment, " DEFAULT ", column->default_sql);
    if (column->kind != TABLE_COLUMN_ORDINARY)
        buffer_append_string(fragment, " GENERATED");
    for (size_t i = 0; i < schema->foreign_keys.count; i++)
        if (is_single_column(&schema->foreign_keys.items[i].columns, column->name))
            append_reference(writer, &schema->foreign_keys.items[i]);
    end_fragment(writer);
}

static void add_columns(SummaryWriter *writer)
{
    for (size_t i = 0; i < writer->schema->columns.count; i++)
        if (writer->schema->columns.items[i].kind != TABLE_COLUMN_HIDDEN)
            add_column(writer, &writer->schema->columns.items[i]);
}

static void add_composite_keys(SummaryWriter *writer)
{
    const TableSchema *schema = writer->schema;
    if (schema->primary_key.count > 1) {
        append_names(writer, "PRIMARY KEY", &schema->primary_key);
        end_fragment(writer);
    }
    for (size_t i = 0; i < schema->indexes.count; i++) {
        const TableIndex *index = &schema->indexes.items[i];
        if (is_unique_constraint(index) && index->columns.count > 1) {
            append_names(writer, "UNIQUE", &index->columns);
            end_fragment(writer);
        }
    }
    for (size_t i = 0; i < schema->foreign_keys.count; i++) {
        const TableForeignKey *key = &schema->foreign_keys.items[i];
        if (key->columns.count > 1) {
            append_names(writer, "FOREIGN KEY", &key->columns);
            append_reference(writer, key);
            end_fragment(writer);
        }
    }
}

static void add_constraints(SummaryWriter *writer)
{
    const TableSchema *schema = writer->schema;

    add_composite_keys(writer);
    for (size_t i = 0; i < schema->checks.count; i++) {
        buffer_format(&writer->fragment, "CHECK(%s)", schema->checks.items[i]);
        end_fragment(writer);
    }
    if (schema->options && schema->options[0])
        json_write_string(&writer->list, nullptr, schema->options);
}

static void add_indexes(SummaryWriter *writer)
{
    for (size_t i = 0; i < writer->schema->indexes.count; i++) {
        const TableIndex *index = &writer->schema->indexes.items[i];
        if (!index->sql)
            continue;
        buffer_append_string(&writer->fragment, index->is_unique ? "UNIQUE " : "");
        append_name(writer, index->name);
        append_optional_clause(&writer->fragment, "",
                               ddl_get_from_first_paren(writer->source->arena, index->sql));
        end_fragment(writer);
    }
}

static void add_triggers(SummaryWriter *writer)
{
    for (size_t i = 0; i < writer->schema->triggers.count; i++) {
        const TableTrigger *trigger = &writer->schema->triggers.items[i];
        append_name(writer, trigger->name);
        append_optional_clause(&writer->fragment, " ", trigger->event);
        end_fragment(writer);
    }
}

void schema_summary_write(Buffer *out, const SchemaSource *source, const SchemaObject *table,
                          const TableSchema *schema)
{
    SummaryWriter writer = {.source = source, .schema = schema};

    if (table->module)
        json_write_string(out, "using",
                          arena_format(source->arena, "%s%s", table->module,
                                       ddl_get_from_first_paren(source->arena, table->sql)));
    add_columns(&writer);
    end_list(out, "columns", &writer);
    add_constraints(&writer);
    end_list(out, "constraints", &writer);
    add_indexes(&writer);
    end_list(out, "indexes", &writer);
    add_triggers(&writer);
    end_list(out, "triggers", &writer);

    buffer_free(&writer.fragment);
    buffer_free(&writer.list);
}

const char *schema_summary_get_create_sql(const SchemaSource *source, const SchemaObject *table,
                                          const TableSchema *schema)
{
    SummaryWriter writer = {.source = source, .schema = schema, .writes_ddl = true};

    if (schema->sql)
        return schema->sql;
    add_columns(&writer);
    add_constraints(&writer);
    const char *sql = arena_format(
        source->arena, "CREATE %s %s (%s\n)", table->type == OBJECT_VIEW ? "VIEW" : "TABLE",
        schema_source_get_sql_name(source, table), buffer_get_string(&writer.list));
    buffer_free(&writer.fragment);
    buffer_free(&writer.list);
    return sql;
}

/* If `sql` may end in a line comment, the semicolon is written on a new line. */
static void append_statement(Buffer *out, const char *sql)
{
    const char *last_line = strrchr(sql, '\n');
    buffer_format(out, "%s%s;\n", sql, strstr(last_line ? last_line : sql, "--") ? "\n" : "");
}

static void append_server_ddl(Buffer *sql, SchemaSource *source, const SchemaObject *table)
{
    TableSchema schema;

    /* Cannot fail: the table was prefetched. */
    (void)schema_source_load_table(&schema, source, table, &(Error){});
    append_statement(sql, schema_summary_get_create_sql(source, table, &schema));
    for (size_t i = 0; i < schema.indexes.count; i++)
        if (schema.indexes.items[i].sql)
            append_statement(sql, schema.indexes.items[i].sql);
    for (size_t i = 0; i < schema.triggers.count; i++)
        if (*schema.triggers.items[i].sql)
            append_statement(sql, schema.triggers.items[i].sql);
    table_schema_free(&schema);
}

void schema_summary_append_ddl(Buffer *sql, SchemaSource *source, const SchemaObject *table)
{
    if (!table->sql) {
        append_server_ddl(sql, source, table);
        return;
    }
    append_statement(sql, table->sql);
    for (ObjectType type = OBJECT_INDEX; type <= OBJECT_TRIGGER; type++)
        for (const SchemaObject *next = nullptr;
             (next = schema_source_get_next_dependent(source, table, type, next));)
            append_statement(sql, next->sql);
}

/* describe_table.c: the full schema of one table. If it exceeds the reply size limit, the columns
 * are paginated and the other members are truncated to leave them up to half of the limit. */
#include "tools/tool.h"

#include "base/deadline.h"
#include "common/paged_array.h"
#include "common/schema_summary.h"
#include "db/value.h"

#include <stdlib.h>

enum { ARG_TABLE, ARG_OFFSET };
constexpr size_t BYTES_PER_ENTRY = 16;
constexpr size_t ESTIMATED_COLUMN_BYTES = 128;

static const Param describe_params[] = {
    [ARG_TABLE] = {.name = "table",
                   .type = PARAM_STRING,
                   .required = true,
                   .omit_description = true,
                   .help = "A table or view, spelled as list_tables does, without SQL quotes."},
    [ARG_OFFSET] = PAGE_OFFSET_PARAM("columns"),
    {},
};

typedef struct {
    TableSchema schema;
    const char *sql;
    StringVector children; /* Tables with a foreign key to this one. */
    size_t max_sql_bytes;  /* Per SQL string. Also limits each list to max_sql_bytes /
                              BYTES_PER_ENTRY entries. */
    bool is_truncated;
} TableDescription;

static void write_sql(Buffer *out, const char *key, const char *sql, TableDescription *description)
{
    Value value = value_from_string(sql);
    if (!value_write_json(out, key, &value, description->max_sql_bytes))
        description->is_truncated = true;
}

static bool check_entry_limit(TableDescription *description, size_t index)
{
    bool is_within_limit = index < description->max_sql_bytes / BYTES_PER_ENTRY;
    description->is_truncated |= !is_within_limit;
    return is_within_limit;
}

static void write_names(Buffer *out, const char *key, const StringVector *names,
                        TableDescription *description)
{
    json_open_array(out, key);
    for (size_t i = 0; i < names->count && check_entry_limit(description, i); i++)
        json_write_string(out, nullptr, names->items[i]);
    json_close_array(out);
}

static void write_indexes(Buffer *out, TableDescription *description)
{
    json_open_array(out, "indexes");
    for (size_t i = 0; i < description->schema.indexes.count && check_entry_limit(description, i);
         i++) {
        const TableIndex *index = &description->schema.indexes.items[i];
        json_open_object(out, nullptr);
        json_write_string(out, "name", index->name);
        write_names(out, "columns", &index->columns, description);
        json_write_bool(out, "unique", index->is_unique);
        if (index->sql)
            write_sql(out, "sql", index->sql, description);
        json_close_object(out);
    }
    json_close_array(out);
}

static void write_foreign_keys(Buffer *out, TableDescription *description)
{
    json_open_array(out, "foreignKeys");
    for (size_t i = 0;
         i < description->schema.foreign_keys.count && check_entry_limit(description, i); i++) {
        const TableForeignKey *key = &description->schema.foreign_keys.items[i];
        json_open_object(out, nullptr);
        write_names(out, "columns", &key->columns, description);
        json_write_string(out, "table", key->table);
        write_names(out, "references", &key->references, description);
        if (key->on_delete)
            json_write_string(out, "onDelete", key->on_delete);
        if (key->on_update)
            json_write_string(out, "onUpdate", key->on_update);
        json_close_object(out);
    }
    json_close_array(out);
}

static void write_triggers(Buffer *out, TableDescription *description)
{
    json_open_array(out, "triggers");
    for (size_t i = 0; i < description->schema.triggers.count && check_entry_limit(description, i);
         i++) {
        const TableTrigger *trigger = &description->schema.triggers.items[i];
        json_open_object(out, nullptr);
        json_write_string(out, "name", trigger->name);
        write_sql(out, "sql", trigger->sql, description);
        json_close_object(out);
    }
    json_close_array(out);
}

static void write_details(Buffer *out, TableDescription *description)
{
    write_indexes(out, description);
    write_foreign_keys(out, description);
    if (description->children.count > 0)
        write_names(out, "referencedBy", &description->children, description);
    write_triggers(out, description);
    write_sql(out, "sql", description->sql, description);
}

static void write_column(Buffer *out, const TableColumnInfo *column, TableDescription *description)
{
    json_open_object(out, nullptr);
    json_write_string(out, "name", column->name);
    json_write_string(out, "type", column->type);
    if (column->key_position > 0)
        json_write_integer(out, "primaryKey", column->key_position);
    if (column->not_null)
        json_write_bool(out, "notNull", true);
    if (column->default_sql)
        write_sql(out, "default", column->default_sql, description);
    if (column->kind == TABLE_COLUMN_HIDDEN)
        json_write_bool(out, "hidden", true);
    else if (column->kind != TABLE_COLUMN_ORDINARY)
        json_write_string(out, "generated",
                          column->kind == TABLE_COLUMN_STORED ? "stored" : "virtual");
    json_close_object(out);
}

static void write_columns_and_details(Buffer *out, TableDescription *description, int64_t offset,
                                      size_t byte_budget, Warnings *warnings)
{
    Buffer details = {};
    for (description->max_sql_bytes = byte_budget;;
         description->max_sql_bytes = description->max_sql_bytes * 3 / 4) {
        details.length = 0;
        write_details(&details, description);
        size_t column_bytes =
            MIN_OF(description->schema.columns.count * ESTIMATED_COLUMN_BYTES, byte_budget / 2);
        if (details.length + column_bytes <= byte_budget || description->max_sql_bytes == 0)
            break;
    }

    PagedArray page = paged_array_open(out, "columns", offset,
                                       byte_budget - MIN_OF(details.length + 1, byte_budget));
    for (size_t i = 0; i < description->schema.columns.count; i++) {
        if (!paged_array_begin_item(&page))
            continue;
        write_column(out, &description->schema.columns.items[i], description);
        paged_array_end_item(&page, warnings);
    }
    paged_array_close(&page, warnings);
    json_write_raw(out, nullptr, details.data, details.length);
    buffer_free(&details);
    if (description->is_truncated)
        warnings_add(warnings, "Long SQL or lists were truncated. Query the catalog, such as "
                               "sqlite_schema, for the full definition.");
}

static void write_description(Buffer *out, const Request *req, SchemaSource *source,
                              const SchemaObject *table, TableDescription *description,
                              int64_t offset)
{
    size_t start = out->length;
    Error cause;

    schema_source_write_dialect(out, source, req);
    schema_source_write_name(out, source, table);
    json_write_string(out, "type", schema_source_get_type_name(table));
    bool has_row_count = schema_source_write_row_count(out, source, table, &cause);
    if (!schema_source_load_table(&description->schema, source, table, &cause) || !has_row_count)
        schema_source_write_error(out, &cause);
    description->sql = schema_summary_get_create_sql(source, table, &description->schema);

    size_t byte_budget = req->max_bytes - MIN_OF(out->length - start, req->max_bytes);
    write_columns_and_details(out, description, offset, byte_budget, req->warnings);
}

static bool run_describe_table(Buffer *out, Request *req, const Argument *args, Error *err)
{
    SchemaSource source;
    TableDescription description = {};
    const SchemaObject *table = schema_source_open(&source, req, err)
                                    ? schema_source_find_table(&source, args[ARG_TABLE].string, err)
                                    : nullptr;
    bool ok = table &&
              schema_source_prefetch(&source, (const SchemaObject *[]){table, nullptr}, err) &&
              schema_source_find_children(&description.children, &source, table, err);

    if (ok)
        write_description(out, req, &source, table, &description, args[ARG_OFFSET].integer);
    table_schema_free(&description.schema);
    free((void *)description.children.items);
    schema_source_close(&source);
    return ok && deadline_check(err);
}

const Tool tool_describe_table = {
    .name = "describe_table",
    .title = "Describe a table",
    .summary = "Show one table's or view's columns, indexes, foreign keys, triggers and SQL.",
    .effect = EFFECT_READS,
    .scope = SCOPE_BRANCH,
    .supports_hidden_columns = true,
    .is_listing = tool_is_always_listing,
    .supports_remote = true,
    .params = describe_params,
    .example = "{\"table\":\"orders\"}",
    .result = "`name`, `type` and `rowCount`, as in `list_tables`. `columns`: each has `name` and "
              "`type`, and if applicable `primaryKey` (its position in the key), `notNull`, "
              "`default`, `generated` and `hidden`. `indexes`: `name`, `columns` (null for an "
              "expression), `unique` and `sql`. `foreignKeys`: `columns`, `table`, `references`, "
              "`onDelete` and `onUpdate`. `referencedBy`, omitted if empty: the tables with a "
              "foreign key to this one. `triggers`: `name` and `sql`. `sql`: the CREATE statement.",
    .run = run_describe_table,
};

#include "tools/tool.h"

#include "base/deadline.h"
#include "common/paged_array.h"
#include "common/schema_json.h"
#include "common/schema_summary.h"

enum { ARG_MATCH, ARG_DDL, ARG_OFFSET };

static const Param snapshot_params[] = {
    [ARG_MATCH] = TABLE_MATCH_PARAM,
    [ARG_DDL] = {.name = "ddl", .type = PARAM_BOOLEAN, .help = "As CREATE statements."},
    [ARG_OFFSET] = PAGE_OFFSET_PARAM("tables"),
    {},
};

typedef enum { ENTRY_SUMMARY, ENTRY_STRUCTURED, ENTRY_DDL } EntryFormat;

static void write_summary(Buffer *out, SchemaSource *source, const SchemaObject *table,
                          EntryFormat format)
{
    TableSchema schema;
    Error cause;
    bool ok = schema_source_load_table(&schema, source, table, &cause);
    if (table->type != OBJECT_VIEW && !schema_source_write_row_count(out, source, table, &cause))
        ok = false;
    if (format == ENTRY_STRUCTURED)
        schema_json_write(out, source->arena, &schema);
    else
        schema_summary_write(out, source, table, &schema);
    if (!ok)
        schema_source_write_error(out, &cause);
    table_schema_free(&schema);
}

static void write_ddl(Buffer *out, SchemaSource *source, const SchemaObject *table)
{
    Buffer sql = {};
    schema_summary_append_ddl(&sql, source, table);
    json_write_string_n(out, "sql", sql.data, sql.length - 1);
    buffer_free(&sql);
}

static void open_entry(Buffer *out, const SchemaSource *source, const SchemaObject *table)
{
    json_open_object(out, nullptr);
    schema_source_write_name(out, source, table);
    if (table->type == OBJECT_VIEW || table->module)
        json_write_string(out, "type", schema_source_get_type_name(table));
}

static void write_entry(PagedArray *page, SchemaSource *source, const SchemaObject *table,
                        EntryFormat format)
{
    open_entry(page->out, source, table);
    if (format == ENTRY_DDL)
        write_ddl(page->out, source, table);
    else
        write_summary(page->out, source, table, format);
    json_close_object(page->out);
    if (paged_array_check_item_size(page))
        return;
    open_entry(page->out, source, table);
    json_write_string(page->out, "note", "Exceeds the reply size limit: call describe_table.");
    json_close_object(page->out);
}

static bool run_schema_snapshot(Buffer *out, Request *req, const Argument *args, Error *err)
{
    EntryFormat format = args[ARG_DDL].boolean          ? ENTRY_DDL
                         : req->is_schema_model_request ? ENTRY_STRUCTURED
                                                        : ENTRY_SUMMARY;
    SchemaSource source;
    bool ok = schema_source_open(&source, req, err);
    const SchemaObject **tables = schema_source_select_tables(&source, args[ARG_MATCH].string);

    size_t byte_budget = schema_source_write_dialect(out, &source, req);
    PagedArray page = paged_array_open(out, "tables", args[ARG_OFFSET].integer, byte_budget);
    for (size_t i = 0; ok && tables[i]; i++) {
        if (paged_array_begin_item(&page) &&
            (ok = schema_source_prefetch(&source, tables + i, err))) {
            write_entry(&page, &source, tables[i], format);
            paged_array_end_item(&page, req->warnings);
        }
        ok = ok && deadline_check(err);
    }
    paged_array_close(&page, req->warnings);
    schema_source_close(&source);
    return ok;
}

const Tool tool_schema_snapshot = {
    .name = "schema_snapshot",
    .title = "Whole schema",
    .summary = "Show every table's columns, keys, checks, indexes and row count. Start here.",
    .effect = EFFECT_READS,
    .scope = SCOPE_BRANCH,
    .supports_hidden_columns = true,
    .is_listing = tool_is_always_listing,
    .supports_remote = true,
    .params = snapshot_params,
    .example = "{}",
    .result = "`tables`: each has `name`, `rowCount`, and the arrays `columns`, `constraints`, "
              "`indexes` and `triggers`, whose entries are abbreviated SQL definitions. Views and "
              "virtual tables have a `type`. With `ddl`, each has `name` and `sql` instead: the "
              "CREATE statements of the table, its indexes and its triggers.",
    .run = run_schema_snapshot,
};

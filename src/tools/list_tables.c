#include "tools/tool.h"

#include "base/deadline.h"
#include "common/paged_array.h"
#include "common/schema_source.h"

enum { ARG_MATCH, ARG_OFFSET };

static const Param list_params[] = {
    [ARG_MATCH] = TABLE_MATCH_PARAM,
    [ARG_OFFSET] = PAGE_OFFSET_PARAM("tables"),
    {},
};

static void write_table(Buffer *out, SchemaSource *source, const SchemaObject *table)
{
    Error cause;
    json_open_object(out, nullptr);
    schema_source_write_name(out, source, table);
    json_write_string(out, "type", schema_source_get_type_name(table));
    if (table->module)
        json_write_string(out, "module", table->module);
    if (!schema_source_write_row_count(out, source, table, &cause))
        schema_source_write_error(out, &cause);
    json_close_object(out);
}

static bool run_list_tables(Buffer *out, Request *req, const Argument *args, Error *err)
{
    SchemaSource source;
    bool ok = schema_source_open(&source, req, err);
    const SchemaObject **table = schema_source_select_tables(&source, args[ARG_MATCH].string);

    size_t byte_budget = schema_source_write_dialect(out, &source, req);
    PagedArray page = paged_array_open(out, "tables", args[ARG_OFFSET].integer, byte_budget);
    for (; ok && *table; table++) {
        if (!paged_array_begin_item(&page))
            continue;
        write_table(out, &source, *table);
        paged_array_end_item(&page, req->warnings);
        ok = deadline_check(err);
    }
    paged_array_close(&page, req->warnings);
    schema_source_close(&source);
    return ok;
}

const Tool tool_list_tables = {
    .name = "list_tables",
    .title = "List tables",
    .summary = "List tables and views, with row counts.",
    .effect = EFFECT_READS,
    .scope = SCOPE_BRANCH,
    .supports_hidden_columns = true,
    .is_listing = tool_is_always_listing,
    .supports_remote = true,
    .params = list_params,
    .example = "{\"match\":\"order\"}",
    .result =
        "`tables`: each has `name`, `type` (`table`, `virtual` or `view`) and `rowCount`, which is "
        "null for a view. `estimated` is true if an exact count would be too slow. An unreadable "
        "table has a `note` with the reason. Internal tables of SQLite and shadow tables of FTS "
        "and R-tree are omitted. On a [server](servers.md), the result has `dialect`, and a table "
        "has `sqlName` if its name must be written differently in SQL.",
    .run = run_list_tables,
};

#include "merger.h"

#include "db/connection.h"
#include "diff/ddl_merge.h"

#include <string.h>

static bool contains_any_name(const StringVector *list, const char *const *names, size_t name_count)
{
    for (size_t i = 0; i < list->count; i++)
        for (size_t j = 0; j < name_count; j++)
            if (names[j] && sqlite3_stricmp(list->items[i], names[j]) == 0)
                return true;
    return false;
}

bool table_filter_selects(const TableFilter *filter, const char *const *names, size_t name_count)
{
    return (filter->included.count == 0 ||
            contains_any_name(&filter->included, names, name_count)) &&
           !contains_any_name(&filter->excluded, names, name_count);
}

MergeTable merger_find_table(const Merger *merger, const char *name)
{
    return (MergeTable){
        .name = name,
        .base = schema_find(&merger->theirs.before_schema, OBJECT_TABLE, name),
        .ours = schema_find(&merger->ours.after_schema, OBJECT_TABLE, name),
        .theirs = schema_find(&merger->theirs.after_schema, OBJECT_TABLE, name),
    };
}

TableNames merger_get_original_names(const Merger *merger, const char *name)
{
    for (size_t i = 0; i < merger->original_names.count; i++)
        if (sqlite3_stricmp(merger->original_names.items[i].result, name) == 0)
            return merger->original_names.items[i];
    return (TableNames){name, name, name, name};
}

bool merger_is_selected(const Merger *merger, const char *table)
{
    TableNames names = merger_get_original_names(merger, table);
    return table_filter_selects(&merger->input->filter, (const char *[]){names.base, names.theirs},
                                2);
}

void merger_add_merged_table(Merger *merger, const MergeTable *table)
{
    const SchemaObject *object = table->theirs ? table->theirs : table->base;
    const char *owner = object->owner ? object->owner->name : table->name;
    TableNames names = merger_get_original_names(merger, owner);
    const char **versions[] = {&names.base, &names.ours, &names.theirs, &names.result};
    for (size_t i = 0; object->owner && i < COUNT_OF(versions); i++)
        if (*versions[i])
            *versions[i] =
                arena_format(&merger->arena, "%s%s", *versions[i], table->name + strlen(owner));
    LIST_PUSH(merger->merged_tables, names);
}

bool merger_is_same_definition(const Merger *merger, const char *a, const char *b)
{
    if (!a || !b)
        return a == b;
    return merger->original_names.count ? ddl_is_equivalent(a, b) : strcmp(a, b) == 0;
}

bool merger_run_ddl(Merger *merger, const char *sql, Error *err)
{
    /* Only the first statement is compiled, because the SQL in sqlite_schema is untrusted. */
    sqlite3_stmt *statement;
    bool ok = connection_prepare(&statement, merger->db, err, "%s", sql);
    if (ok)
        connection_next_row(statement, &ok, err);
    sqlite3_finalize(statement);
    merger->touched->has_schema_change = true;
    return ok;
}

/* Flushes first: otherwise a full-text index would later write its buffered data over that of the
 * reconnected instance. */
bool merger_reload_schema(Merger *merger, Error *err)
{
    return touched_flush(merger->touched, merger->db, err) &&
           connection_exec(merger->db, err, "PRAGMA writable_schema=RESET");
}

/* Increments schema_version, so that other connections reload the schema. */
bool merger_edit_schema_table(Merger *merger, Error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql)
        return error_set(err, ERR_LIMIT_EXCEEDED, "Nothing was changed.", "out of memory");

    int64_t version;
    connection_set_option(merger->db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, true);
    bool ok = merger_run_ddl(merger, sql, err) &&
              connection_query_integer(&version, merger->db, err, "PRAGMA main.schema_version") &&
              connection_exec(merger->db, err, "PRAGMA main.schema_version=%d",
                              (int)((uint32_t)version + 1));
    connection_set_option(merger->db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, false);
    sqlite3_free(sql);
    return ok && merger_reload_schema(merger, err);
}

void merger_require_exact_sql(Merger *merger, const SchemaObject *ours, const SchemaObject *theirs)
{
    if (strcmp(ours->sql, theirs->sql) != 0)
        LIST_PUSH(merger->exact_definitions, *theirs);
}

/* `pages` is null if the changed pages are unknown. */
static bool are_rows_unchanged(bool *out, Diff *diff, ObjectPair pair, PageDiff *pages,
                               bool may_scan, Error *err)
{
    const TouchedTable *scope = table_diff_find_scope(diff, pair);
    *out = scope && scope->ranges.count == 0 && scope->keys.length == 0;
    if (!scope && pages && pair.before->root_page == pair.after->root_page &&
        !page_diff_is_tree_unchanged(out, pages, pair.before->root_page, err))
        return false;
    if (*out || (!scope && !may_scan))
        return true;

    TableDiff table;
    bool has_rows = true;
    bool ok = table_diff_open_by_rowid(&table, diff, pair, err) &&
              table_diff_has_rows(&has_rows, &table, err);
    *out = !has_rows;
    return ok;
}

static bool is_table_unchanged(bool *out, Diff *diff, ObjectPair pair, PageDiff *pages,
                               bool may_scan, Error *err)
{
    *out = pair.before && pair.after ? ddl_is_equivalent(pair.before->sql, pair.after->sql)
                                     : pair.before == pair.after;
    if (!*out || !pair.before)
        return true;
    if (!pair.before->module)
        return are_rows_unchanged(out, diff, pair, pages, may_scan, err);

    for (size_t i = 0; *out && i < diff->after_schema.count; i++) {
        const SchemaObject *shadow = &diff->after_schema.objects[i];
        if (shadow->type != OBJECT_TABLE || shadow->owner != pair.after)
            continue;
        ObjectPair shadows = {schema_find(&diff->before_schema, OBJECT_TABLE, shadow->name),
                              shadow};
        *out = false;
        if (shadows.before && !are_rows_unchanged(out, diff, shadows, pages, may_scan, err))
            return false;
    }
    return true;
}

bool merge_is_table_unchanged(bool *out, Diff *diff, const char *table, PageDiff *pages, Error *err)
{
    ObjectPair pair = {schema_find(&diff->before_schema, OBJECT_TABLE, table),
                       schema_find(&diff->after_schema, OBJECT_TABLE, table)};
    return is_table_unchanged(out, diff, pair, pages, false, err);
}

/* A full table scan is acceptable if the database is small, or if ours has rewritten that table or
 * a large part of the file. */
static bool is_full_scan_acceptable(const MergeInput *input)
{
    constexpr uint32_t SMALL_PAGE_COUNT = 256;
    const PageList *changed = input->our_pages ? input->our_pages->candidates : nullptr;
    return !input->our_changes->is_unbounded || !changed ||
           input->base.pages->page_count < SMALL_PAGE_COUNT + 8 * changed->count;
}

bool merger_is_unchanged_by_ours(bool *out, Merger *merger, const MergeTable *table, bool may_scan,
                                 Error *err)
{
    return is_table_unchanged(out, &merger->ours, (ObjectPair){table->base, table->ours},
                              merger->input->our_pages,
                              may_scan || is_full_scan_acceptable(merger->input), err);
}

bool merger_is_unchanged_by_theirs(bool *out, Merger *merger, const MergeTable *table, Error *err)
{
    return is_table_unchanged(out, &merger->theirs, (ObjectPair){table->base, table->theirs},
                              nullptr, true, err);
}

Resolution merger_resolve_conflict(Merger *merger, const RowConflict *conflict, unsigned allowed)
{
    MergeReport *report = merger->report;
    Resolution resolution = merger->input->resolution;
    report->has_resolvable_conflict |= allowed != 0;
    if (!(allowed & 1U << resolution)) {
        report_add_row_conflict(report, conflict);
        return RESOLVE_NONE;
    }
    const RowVersion versions[] = {conflict->base, conflict->ours, conflict->theirs};
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        report_flag_row(report, conflict->table, versions[i],
                        ROW_SKIPS_VERIFICATION | ROW_SKIPS_REPLAY_CHECK |
                            (resolution == RESOLVE_KEEP ? ROW_PREFERS_OURS : 0));
    report->resolved_count++;
    return resolution;
}

void merger_report_table_conflict(Merger *merger, const MergeTable *table, const char *reason)
{
    report_add_definition_conflict(merger->report,
                                   &(DefinitionConflict){
                                       .type = "table",
                                       .name = table->name,
                                       .reason = reason,
                                       .base = table->base ? table->base->sql : nullptr,
                                       .ours = table->ours ? table->ours->sql : nullptr,
                                       .theirs = table->theirs ? table->theirs->sql : nullptr,
                                   });
}

bool merger_report_failure(Merger *merger, const char *type, const char *name, Error *err)
{
    if (err->code != ERR_QUERY_ERROR)
        return false;
    report_add_definition_conflict(
        merger->report, &(DefinitionConflict){.type = type, .name = name, .reason = err->message});
    return report_check_conflicts(merger->report, err);
}

IdMap *merger_get_id_map(Merger *merger, const char *table, bool create)
{
    for (size_t i = 0; i < merger->id_maps.count; i++)
        if (sqlite3_stricmp(merger->id_maps.items[i]->table, table) == 0)
            return merger->id_maps.items[i];
    if (!create)
        return nullptr;
    IdMap *map = arena_allocate(&merger->arena, sizeof *map);
    map->table = table;
    LIST_PUSH(merger->id_maps, map);
    return map;
}

/* A NumberMap cannot store a key or value of 0, so ids are offset by INT64_MIN, which is never
 * mapped. */
static uint64_t encode_id(int64_t id)
{
    return (uint64_t)id ^ (uint64_t)INT64_MIN;
}

void id_map_set(IdMap *map, int64_t from, int64_t to)
{
    if (from != INT64_MIN)
        *number_map_get_or_insert(&map->ids, encode_id(from)) = (int64_t)encode_id(to);
}

int64_t id_map_get(const IdMap *map, int64_t id)
{
    int64_t encoded = map && id != INT64_MIN ? number_map_get(&map->ids, encode_id(id)) : 0;
    return encoded ? (int64_t)encode_id(encoded) : id;
}

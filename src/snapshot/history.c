#include "snapshot/history.h"

#include "catalog.h"
#include "checksum.h"
#include "details.h"
#include "public_id.h"
#include "store_files.h"
#include "store_private.h"

#include "base/platform.h"

#include <string.h>

#define OPERATION_COLUMNS                                                           \
    "id, tag, branch, time_ms, before_state, source_state, undoes, merged_branch, " \
    "duration_us, tool, client, preview_id, risk, message, summary, sql"

/* The `source_state` of a partial operation is stored as its bitwise complement, which is negative.
 * Losing the details row therefore cannot turn a partial undo or merge into a full one. */
bool history_add(Store *store, Operation *operation, const Buffer *touched,
                 const OperationDetails *details, Error *err)
{
#define VALUES "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16"
    operation->tag = public_id_generate_tag();
    operation->time_ms = platform_get_unix_ms();
    operation->is_partial = details && details->tables.length;
    return catalog_run(&operation->id, store, err,
                       "SELECT max(coalesce(max(id), 0), ?) + 1 FROM operation", "i",
                       MAX_OF(store->index.pruned_operation, store->index.last_operation)) &&
           catalog_run(nullptr, store, err,
                       "INSERT INTO operation(" OPERATION_COLUMNS ", checksum, touched_checksum,"
                       " touched) VALUES (" VALUES ", checksum(" VALUES
                       "), checksum(?1, ?17), ?17)",
                       "iiiiiiiiitttttttb", operation->id, (int64_t)operation->tag,
                       operation->branch, operation->time_ms, operation->before,
                       operation->is_partial ? ~operation->source : operation->source,
                       operation->undoes, operation->merged_branch, operation->duration_us,
                       operation->tool, operation->client, operation->preview_id, operation->risk,
                       operation->message, operation->summary, operation->sql, touched) &&
           (!details || details_add(store, operation, details, err));
#undef VALUES
}

bool history_delete_uncommitted(Store *store, int64_t id, Error *err)
{
    return catalog_run(nullptr, store, err, "DELETE FROM operation WHERE id = ?", "i", id) &&
           catalog_run(nullptr, store, err, "DELETE FROM operation_details WHERE id = ?", "i", id);
}

PublicId history_get_public_id(const Operation *operation)
{
    return public_id_format("op", operation->id, operation->tag);
}

static StateId get_result_state(const Store *store, int64_t id)
{
    return id ? number_map_get(&store->index.state_by_operation, (uint64_t)id) : 0;
}

static void read_operation(Operation *out, Arena *arena, sqlite3_stmt *row)
{
    int64_t tag;
    int64_t *numbers[] = {&out->id,         &tag,         &out->branch, &out->time_ms,
                          &out->before,     &out->source, &out->undoes, &out->merged_branch,
                          &out->duration_us};
    const char **strings[] = {&out->tool,    &out->client,  &out->preview_id, &out->risk,
                              &out->message, &out->summary, &out->sql};
    int column = 0;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = sqlite3_column_int64(row, column++);
    for (size_t i = 0; arena && i < COUNT_OF(strings); i++)
        *strings[i] = arena_copy_string(arena, (const char *)sqlite3_column_text(row, column++));
    out->tag = (uint32_t)tag;
    out->is_partial = out->source < 0;
    if (out->is_partial)
        out->source = ~out->source;
}

bool history_get(Operation *out, Arena *arena, Store *store, int64_t id, Error *err)
{
    sqlite3_stmt *row;
    *out = (Operation){};
    bool ok = catalog_query(
        &row, store, err,
        "SELECT " WITH_CHECKSUM_TEST(OPERATION_COLUMNS) " FROM operation WHERE id = ?", "i", id);
    if (!ok || !catalog_next_row(store, row, &ok, err))
        return ok;
    if (!sqlite3_column_int(row, sqlite3_column_count(row) - 1))
        return catalog_report_corruption(store, "operation", id, err);
    read_operation(out, arena, row);
    out->after = get_result_state(store, id);
    sqlite3_reset(row);
    return true;
}

bool history_get_touched(Buffer *out, bool *is_known, Store *store, int64_t id, Error *err)
{
    sqlite3_stmt *row;
    out->length = 0;
    bool ok = catalog_query(&row, store, err,
                            "SELECT touched FROM operation WHERE id = ? AND touched NOT NULL AND"
                            " touched_checksum = checksum(id, touched)",
                            "i", id);
    *is_known = ok && catalog_next_row(store, row, &ok, err);
    if (*is_known) {
        ok = catalog_read_blob(out, store, row, 0, err);
        sqlite3_reset(row);
    }
    return ok;
}

bool history_find(Operation *out, Arena *arena, Store *store, const char *public_id, Error *err)
{
    int64_t id = public_id_parse_number("op", public_id);
    if (!history_get(out, arena, store, id, err))
        return false;
    if (out->id && strcmp(history_get_public_id(out).string, public_id) == 0)
        return true;
    bool is_pruned = !out->id && id && id <= store->index.pruned_operation;
    return public_id_report_unknown(store, "operation", public_id, is_pruned, err);
}

bool history_find_previous(int64_t *out, Store *store, BranchId branch, int64_t below_id,
                           const char *table, Error *err)
{
    return catalog_run(out, store, err,
                       "SELECT id FROM operation WHERE id < ?1 AND +branch = ?2 AND (?3 IS NULL OR"
                       " EXISTS (SELECT 1 FROM json_tree(summary) WHERE key IN ('table', 'name',"
                       " 'renamedFrom') AND atom = ?3 COLLATE NOCASE)) ORDER BY id DESC LIMIT 1",
                       "iit", below_id ? below_id : INT64_MAX, branch, table);
}

bool history_find_previous_merge(int64_t *out, Store *store, BranchId branch, int64_t below_id,
                                 Error *err)
{
    return catalog_run(out, store, err,
                       "SELECT max(id) FROM operation"
                       " WHERE merged_branch = ? AND merged_branch > 0 AND id < ?",
                       "ii", branch, below_id ? below_id : INT64_MAX);
}

bool history_has_external_write_before(const Store *store, const Operation *operation)
{
    const StateInfo *before = state_get_info(store, operation->before);
    return operation->branch == BRANCH_MAIN && before && !before->operation &&
           before->id != store->index.records.items[0].info.id;
}

bool history_find_incomplete(int64_t *out, Store *store, Error *err)
{
    bool ok = history_find_by_snapshot(out, store, BRANCH_MAIN, state_get_main_head(store), err);
    if (ok && get_result_state(store, *out))
        *out = 0;
    return ok;
}

bool history_check_result_not_lost(Store *store, const Operation *operation, Error *err)
{
    bool is_corrupt = store_has_file(store, QUARANTINE_DIRECTORY_PREFIX);
    for (size_t i = 0; i < store->index.records.count; i++)
        is_corrupt |= store->index.records.items[i].is_corrupt &&
                      store->index.records.items[i].info.id > operation->before;
    return !is_corrupt ||
           catalog_report_corruption(store, "the result of operation", operation->id, err);
}

bool history_count_corrupt(int64_t *out, Store *store, Error *err)
{
#define OPERATION_IS_VALID \
    "checksum IS checksum(" OPERATION_COLUMNS ") AND touched_checksum IS checksum(id, touched)"
    if (catalog_is_outdated(store))
        return catalog_run(out, store, err,
                           "SELECT count(*) FROM operation WHERE NOT (" OPERATION_IS_VALID ")", "");
    return catalog_run(out, store, err,
                       "SELECT count(*) FROM operation WHERE NOT (" OPERATION_IS_VALID
                       " AND coalesce((SELECT " DETAILS_ARE_VALID " AND " SCRIPTS_ARE_VALID
                       " FROM operation_details WHERE id = operation.id), source_state >= 0))",
                       "");
#undef OPERATION_IS_VALID
}

bool history_has_preview(bool *out, Store *store, const char *preview_id, Error *err)
{
    int64_t id;
    bool ok = catalog_run(&id, store, err, "SELECT id FROM operation WHERE preview_id = ?", "t",
                          preview_id);
    *out = id != 0;
    return ok;
}

bool history_has_preview_between(bool *out, Store *store, const char *pattern, int64_t after_ms,
                                 int64_t until_ms, Error *err)
{
    int64_t id;
    bool ok = catalog_run(&id, store, err,
                          "SELECT id FROM operation WHERE preview_id NOT NULL"
                          " AND preview_id GLOB ? AND time_ms > ? AND time_ms <= ?",
                          "tii", pattern, after_ms, until_ms);
    *out = ok && id != 0;
    return ok;
}

bool history_find_by_snapshot(int64_t *out, Store *store, BranchId branch, StateId state,
                              Error *err)
{
    /* `before_state` increases along a branch, so the search stops at the first row that is not
     * newer than `state`. */
    return catalog_run(out, store, err,
                       "SELECT iif(before_state = ?2, id, 0) FROM operation"
                       " WHERE +branch = ?1 AND before_state <= ?2 ORDER BY id DESC LIMIT 1",
                       "ii", branch, state);
}

#include "row_lineage.h"

#include "replay_record.h"

#include "snapshot/history.h"

#include <stdlib.h>

bool row_lineage_load_invalidated_keys(NumberMap *out, Store *store, int64_t operation, Error *err)
{
    OperationDetails details = {};
    Arena arena = {};
    bool is_in_effect = false;
    bool ok =
        history_get_details(&details, store, operation, true, err) &&
        (details.scripts.length == 0 || history_is_in_effect(&is_in_effect, store, operation, err));
    if (ok && is_in_effect)
        replay_record_parse(nullptr, out, &arena, &details.scripts);
    operation_details_free(&details);
    arena_free(&arena);
    return ok;
}

static bool is_on_reversed_path(const StatePath *path, StateId state)
{
    for (size_t i = 0; i < path->count && path->items[i].is_reversed; i++)
        if (path->items[i].from == state)
            return true;
    return false;
}

static bool load_lineage(RowLineage *lineage, Error *err)
{
    StatePath path = {};
    Arena arena = {};
    int64_t first_operation = 0;
    bool ok = history_list_path(&path, lineage->store, lineage->base, lineage->ours, err);
    lineage->is_loaded = true;
    lineage->ancestor.state = lineage->base;
    for (size_t i = 0; ok && i < path.count; i++) {
        StateStep step = path.items[i];
        Operation operation = {};
        if (step.is_reversed)
            lineage->ancestor.state = step.to;
        else if (step.operation)
            ok = history_get(&operation, &arena, lineage->store, step.operation, err) ||
                 err->code == ERR_SNAPSHOT_CORRUPT;
        first_operation = first_operation ? first_operation : operation.id;
        StateId source = is_on_reversed_path(&path, operation.source) ? operation.source : 0;
        if (operation.undoes || operation.merged_branch)
            LIST_PUSH(lineage->merges, (EarlierMerge){{.state = source}, {.state = step.to}});
        /* The base can have the old id only if the row was deleted after the base. */
        if (ok && operation.undoes && operation.undoes >= first_operation)
            ok = row_lineage_load_invalidated_keys(&lineage->keys_invalidated_by_undos,
                                                   lineage->store, operation.id, err);
    }
    arena_free(&arena);
    free(path.items);
    return ok;
}

/* One row of a stored state. Zero-initialize it. */
typedef struct {
    Arena arena;
    TableInfo table_info;
    RowLayout layout;
    Cursor cursor; /* `cursor.row` is null if the state lacks the row or its table. */
} StoredRow;

static bool read_stored_row(StoredRow *out, Store *store, LazyStateConnection *state,
                            const char *table, int64_t id, Error *err)
{
    if ((!state->connection.db &&
         !state_connection_open(&state->connection, store, state->state, err)) ||
        !table_info_load(&out->table_info, &out->arena, state->connection.db, table, err))
        return false;
    out->layout = row_layout_create(&out->arena, state->connection.db, &out->table_info);
    out->cursor.layout = &out->layout;
    return !out->table_info.rowid_is_key || cursor_seek_rowid(&out->cursor, id, err);
}

static void free_stored_row(StoredRow *row)
{
    cursor_close(&row->cursor);
    arena_free(&row->arena);
}

/* Sets *out to true if the row in the result of `merge` equals `version`, or equals the row in the
 * source of `merge`. */
static bool has_merged_row(bool *out, Store *store, EarlierMerge *merge, const char *table,
                           RowVersion version, Error *err)
{
    StoredRow result = {}, source = {};
    int64_t id = version.row->rowid;
    bool ok = read_stored_row(&result, store, &merge->result, table, id, err);
    RowVersion merged = {&result.layout, result.cursor.row};
    *out = merged.row && report_have_equal_cells(merged, version);
    if (merged.row && !*out && merge->source.state) {
        ok = read_stored_row(&source, store, &merge->source, table, id, err);
        *out = source.cursor.row &&
               report_have_equal_cells(merged, (RowVersion){&source.layout, source.cursor.row});
    }
    free_stored_row(&result);
    free_stored_row(&source);
    return ok;
}

bool row_lineage_is_shared(bool *out, void *context, const char *table, RowVersion version,
                           bool is_in_base, Error *err)
{
    RowLineage *lineage = context;
    *out = false;
    if (!lineage->is_loaded && !load_lineage(lineage, err))
        return false;
    if (number_map_get(&lineage->keys_invalidated_by_undos, report_hash_row(table, version)))
        return true;
    *out = is_in_base && lineage->ancestor.state == lineage->base;
    bool ok = true;
    if (is_in_base && !*out) {
        StoredRow row = {};
        ok = read_stored_row(&row, lineage->store, &lineage->ancestor, table, version.row->rowid,
                             err);
        *out = row.cursor.row != nullptr;
        free_stored_row(&row);
    }
    for (size_t i = lineage->merges.count; ok && !*out && i-- > 0;)
        ok = has_merged_row(out, lineage->store, &lineage->merges.items[i], table, version, err);
    return ok;
}

void row_lineage_free(RowLineage *lineage)
{
    state_connection_close(&lineage->ancestor.connection);
    for (size_t i = 0; i < lineage->merges.count; i++) {
        state_connection_close(&lineage->merges.items[i].source.connection);
        state_connection_close(&lineage->merges.items[i].result.connection);
    }
    free(lineage->merges.items);
    number_map_free(&lineage->keys_invalidated_by_undos);
}

#include "tools/tool.h"

#include "snapshot/integrity_check.h"
#include "snapshot/state.h"

#include <stdlib.h>

constexpr size_t ID_BYTES = 32;

static void write_snapshot_ids(Buffer *out, const char *key, const Store *store,
                               const StateIds *states, size_t max_id_count)
{
    json_open_array(out, key);
    for (size_t i = states->count; i > 0 && max_id_count > 0; i--, max_id_count--)
        json_write_string(out, nullptr, state_get_public_id(store, states->items[i - 1]).string);
    json_close_array(out);
}

static bool write_damaged_branches(Buffer *out, Store *store, const IntegrityReport *report,
                                   Error *err)
{
    Branch branch = {};
    bool ok;
    json_open_array(out, "damagedBranches");
    while ((ok = branch_get_next_older(&branch, store, branch.id, err)) && branch.id)
        for (size_t i = 0; i < report->corrupt_states.count; i++)
            if (report->corrupt_states.items[i] == branch.head)
                json_write_string(out, nullptr, branch.name);
    json_close_array(out);
    return ok;
}

static bool run_check_store(Buffer *out, Request *req, const Argument *, Error *err)
{
    Store *store = repository_get_store(req->repo);
    IntegrityReport report = {};
    size_t max_id_count = req->max_bytes / 3 / ID_BYTES;
    bool ok = store_check_integrity(&report, store, err);
    bool has_readable_branches = ok && write_damaged_branches(out, store, &report, err);
    ok = ok && (has_readable_branches || err->code == ERR_SNAPSHOT_CORRUPT);
    json_write_string(out, "store", store_exists(store) ? store_get_directory(store) : nullptr);
    json_write_bool(out, "sound",
                    report.was_catalog_valid && has_readable_branches &&
                        !report.corrupt_states.count && !report.corrupt_operation_count);
    json_write_bool(out, "catalogWhole", report.was_catalog_valid);
    json_write_integer(out, "restorableCount", (int64_t)report.valid_states.count);
    json_write_integer(out, "damagedCount", (int64_t)report.corrupt_states.count);
    json_write_integer(out, "damagedOperations", report.corrupt_operation_count);
    write_snapshot_ids(out, "restorable", store, &report.valid_states, max_id_count);
    write_snapshot_ids(out, "damaged", store, &report.corrupt_states, max_id_count);
    if (report.has_quarantined_catalog)
        warnings_add(req->warnings, "A catalog was corrupt, so some history may be missing. It was "
                                    "moved to a damaged-* directory in the store.");
    free(report.valid_states.items);
    free(report.corrupt_states.items);
    return ok;
}

const Tool tool_check_store = {
    .name = "check_store",
    .title = "Check the store",
    .summary =
        "Read every stored byte against its checksum, and say which snapshots can be restored.",
    .effect = EFFECT_READS,
    .scope = SCOPE_DATABASE,
    .supports_hidden_columns = true,
    .is_hidden_from_mcp = true,
    .example = "{}",
    .result = "`store` (the store's directory, or null), `sound` (true if no corruption was "
              "found), `restorable` and `damaged` (snapshot ids, newest first) with "
              "`restorableCount` and `damagedCount`, `damagedOperations` and `damagedBranches`. "
              "`catalogWhole` is false if the catalog had to be rebuilt from its readable data.",
    .run = run_check_store,
};

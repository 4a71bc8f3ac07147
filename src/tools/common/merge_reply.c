#include "merge_reply.h"

const char *const resolve_choices[] = {"keep", "apply", "renumber", nullptr};

MergeOptions merge_reply_get_options(Request *req, const Argument *resolve, const Argument *tables)
{
    MergeOptions options = {
        .resolution =
            resolve->is_given ? RESOLVE_KEEP + (Resolution)resolve->integer : RESOLVE_NONE,
        .tables.items = arena_allocate(req->arena, ((size_t)cJSON_GetArraySize(tables->json) + 1) *
                                                       sizeof(char *)),
        .reported_conflicts = req->reported_conflicts,
    };
    const cJSON *table;
    cJSON_ArrayForEach (table, tables->json)
        options.tables.items[options.tables.count++] = table->valuestring;
    return options;
}

MergeResult merge_reply_new_result(const Request *req)
{
    return (MergeResult){.report.max_bytes = write_reply_get_byte_budget(req, false) * 2 / 3};
}

static void write_array(Buffer *out, const char *key, Buffer *elements)
{
    json_open_array(out, key);
    buffer_append_string(out, buffer_get_string(elements));
    json_close_array(out);
}

bool merge_reply_finish(Buffer *out, Request *req, MergeResult *result, bool ok, const Error *err)
{
    MergeReport *report = &result->report;
    Buffer members = {};
    bool is_conflict = !ok && err->code == ERR_CONFLICT;
    if (is_conflict && report->conflict_count == 0) {
        json_open_object(&report->conflicts, nullptr);
        json_write_string(&report->conflicts, "reason", err->message);
        json_close_object(&report->conflicts);
    }
    if (!ok)
        req->report->conflicts = result->fingerprints;
    if (is_conflict || (!ok && result->has_new_conflicts)) {
        write_array(&members, "conflicts", &report->conflicts);
        json_write_integer(&members, "conflictCount", MAX_OF(report->conflict_count, is_conflict));
        write_array(&members, "choices", &result->choices);
    } else if (report->renumbered_count) {
        write_array(&members, "renumbered", &report->renumbered);
        json_write_integer(&members, "renumberedCount", report->renumbered_count);
    }
    if (result->outcome.is_measured || is_conflict)
        json_write_integer(&members, "touchedByBoth", report->both_touched_count);
    if (report->resolved_count)
        json_write_integer(&members, "resolved", report->resolved_count);
    write_reply_finish(out, &members, req, &result->outcome, ok);
    buffer_free(&members);
    merge_result_free(result);
    return ok;
}

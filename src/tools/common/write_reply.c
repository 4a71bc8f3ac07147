#include "write_reply.h"

/* Reserved for the ids and the risk. */
constexpr size_t FIXED_MEMBER_BYTES = 220;
/* Reserved for the `error` member. */
constexpr size_t ERROR_BYTES = 400;
/* Some clients truncate an error at about 11,000 characters, which would leave invalid JSON. */
constexpr size_t MAX_FAILURE_BYTES = 9000;

WriteOptions write_reply_new_options(const Request *req)
{
    return (WriteOptions){
        .branch = req->branch,
        .is_approved = req->is_approved,
        .approved_preview_id = req->approved_preview_id,
        .reported_preview_id = req->reported_preview_id,
        .client = req->client,
        .warnings = req->warnings,
    };
}

size_t write_reply_get_byte_budget(const Request *req, bool ok)
{
    return ok ? req->max_bytes
              : MIN_OF(req->max_bytes, MAX_FAILURE_BYTES) - MIN_OF(req->max_bytes / 2, ERROR_BYTES);
}

bool write_reply_finish(Buffer *reply, const Buffer *members, Request *req, WriteResult *result,
                        bool ok)
{
    Buffer *out = ok ? reply : req->details;
    size_t start = out->length;
    if (members && members->length)
        json_write_raw(out, nullptr, members->data, members->length);
    if (result->is_measured) {
        size_t max_bytes = write_reply_get_byte_budget(req, ok),
               used_bytes = out->length - start + FIXED_MEMBER_BYTES;
        impact_write(out, "impact", &result->impact, max_bytes - MIN_OF(max_bytes, used_bytes));
        if (!ok && req->approver_impact && req->max_bytes < MAX_FAILURE_BYTES)
            impact_write(req->approver_impact, "impact", &result->impact,
                         MAX_FAILURE_BYTES - ERROR_BYTES - FIXED_MEMBER_BYTES);
        req->report->is_destructive = result->is_destructive;
        req->report->impact_digest = result->impact.digest;
        if (result->is_impact_unknown)
            json_write_bool(out, "impactUnknown", true);
        json_write_string(out, "risk", risk_get_name(result->risk));
        json_write_bool(out, "destructive", result->is_destructive);
    }
    if (*result->operation_id.string) {
        const int64_t *totals = result->impact.totals;
        req->report->operation_id = result->operation_id;
        req->report->row_count = totals[ROW_ADDED] + totals[ROW_REMOVED] + totals[ROW_CHANGED];
        json_write_string(out, "operationId", result->operation_id.string);
        json_write_string(out, "snapshotId", result->snapshot_id.string);
    } else if (result->is_measured) {
        req->report->preview_id = result->preview_id;
        json_write_string(out, "previewId", result->preview_id.string);
    }
    write_result_free(result);
    return ok;
}

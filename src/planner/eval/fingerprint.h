/* fingerprint.h: a fixed-size digest of a query result, for comparing results of any size. */
#ifndef PLANNER_EVAL_FINGERPRINT_H
#define PLANNER_EVAL_FINGERPRINT_H

#include "planner/tool_client.h"

typedef struct {
    int64_t row_count;
    size_t column_count;
    uint64_t unordered_hash[2]; /* The sum of the row hashes. */
    uint64_t ordered_hash[2];   /* A hash chain over the rows. */
} Fingerprint;

/* Runs `sql`, and pages past any configured row limit. Fails with ERR_LIMIT_EXCEEDED if the result
 * has more than `max_rows` rows, or with the error of the query tool. */
[[nodiscard]] bool fingerprint_compute(Fingerprint *out, const ToolClient *client, const char *sql,
                                       int64_t max_rows, Error *err);

/* Returns a static description of how `actual` differs from `reference`, or nullptr if they are
 * equal. Row order is compared only if `reference_sql` has a top-level ORDER BY. */
const char *fingerprint_describe_difference(const Fingerprint *actual, const Fingerprint *reference,
                                            const char *reference_sql);

#endif

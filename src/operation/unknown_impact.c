#include "unknown_impact.h"

void write_result_set_unknown_impact(WriteResult *result, StateId from, StateId to,
                                     Warnings *warnings, const Error *cause)
{
    impact_free(&result->impact);
    result->impact = (Impact){.risk = RISK_CRITICAL,
                              .is_destructive = true,
                              .is_partial = true,
                              .digest = (uint64_t)from << 32 ^ (uint64_t)to};
    /* Without an entry, history and the frontends would show "no changes". */
    LIST_PUSH(result->impact.schema, (SchemaImpact){.type = "database",
                                                    .name = "(impact unknown)",
                                                    .before = "any row or definition",
                                                    .after = "unknown",
                                                    .retained_rows = -1});
    result->is_impact_unknown = true;
    warnings_add(warnings, "The impact is unknown, since no rows can be compared: %s.",
                 cause->message);
}

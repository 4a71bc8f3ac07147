/* offline.h: the offline planner, a rule-based parser that translates English to SQL.
 *
 * Invariant: every token of a request is parsed, or the request is declined.
 * Checked by: tests/test_heuristic.c, tests/test_heuristic_writes.c. */
#ifndef PLANNER_OFFLINE_H
#define PLANNER_OFFLINE_H

#include "planner/plan.h"
#include "planner/tool_client.h"

/* The tables, columns and keys of one database. */
typedef struct SchemaModel SchemaModel;

/* Allocates *out in `arena`. The model borrows `client`, and uses it later to look up values.
 * Fails with the error of the schema_snapshot tool, and then sets *out to nullptr. */
[[nodiscard]] bool schema_model_load(SchemaModel **out, Arena *arena, const ToolClient *client,
                                     Error *err);

/* Returns true if `request` is SQL and not English. If `schema` is nullptr, every identifier in
 * `request` is assumed to exist. */
bool request_is_sql(const SchemaModel *schema, Arena *arena, const char *request);

/* Translates `request` to a plan allocated in `arena`; SQL is passed through unchanged. Declines
 * with ERR_BAD_ARGUMENT: the message names the unsupported or ambiguous part, and the hint suggests
 * a phrasing. If a value lookup fails, the error is that of the query tool. */
[[nodiscard]] bool offline_plan_request(Plan *out, Arena *arena, const SchemaModel *schema,
                                        const char *request, Error *err);

#endif

/* reply.h: extracts a plan from a model's reply. */
#ifndef PLANNER_LLM_REPLY_H
#define PLANNER_LLM_REPLY_H

#include "planner/plan.h"

/* Allocates *out in `arena`. Fails with ERR_BAD_ARGUMENT if the model declined the request, and
 * with ERR_SQL_PARSE_ERROR unless `reply` contains exactly one SQL block, and every block is
 * closed. */
[[nodiscard]] bool reply_parse_plan(Plan *out, Arena *arena, const char *reply, Error *err);

#endif

/* plan.h: the SQL that a planner generates for a plain-language request. */
#ifndef PLANNER_PLAN_H
#define PLANNER_PLAN_H

#include "base/buffer.h"
#include "base/memory.h"

/* All members are allocated in the arena that was passed to the planner. */
typedef struct {
    const char *sql;
    const char **verify; /* SELECT statements that must return true after a write. */
    size_t verify_count;
} Plan;

/* Appends `sql` to the checks of `plan`. `sql` is not copied. */
void plan_add_check(Plan *plan, Arena *arena, const char *sql);

/* Returns true if the SQL of `plan` parses and every statement is read-only and permitted. */
bool plan_is_read_only(const Plan *plan, Arena *arena);

/* Writes the JSON members `sql` and `verify`, which are arguments of preview and execute. */
void plan_write_members(Buffer *out, const Plan *plan);

#endif

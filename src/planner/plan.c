#include "planner/plan.h"

#include "safety/script.h"
#include "json/json.h"

#include <string.h>

void plan_add_check(Plan *plan, Arena *arena, const char *sql)
{
    size_t count = plan->verify_count++;

    /* The capacity is a power of two, so the array is full when `count` is 0 or a power of two. */
    if ((count & (count - 1)) == 0) {
        const char **checks = arena_allocate(arena, MAX_OF(2 * count, 1) * sizeof *checks);
        if (count > 0)
            memcpy(checks, plan->verify, count * sizeof *checks);
        plan->verify = checks;
    }
    plan->verify[count] = sql;
}

bool plan_is_read_only(const Plan *plan, Arena *arena)
{
    Script script;

    if (!script_parse(&script, arena, plan->sql, &(Error){}))
        return false;
    for (size_t i = 0; i < script.count; i++)
        if (!statement_is_read_only(&script.statements[i]) || script.statements[i].deny_rule)
            return false;
    return true;
}

void plan_write_members(Buffer *out, const Plan *plan)
{
    json_write_string(out, "sql", plan->sql);
    if (plan->verify_count == 0)
        return;
    json_open_array(out, "verify");
    for (size_t i = 0; i < plan->verify_count; i++)
        json_write_string(out, nullptr, plan->verify[i]);
    json_close_array(out);
}

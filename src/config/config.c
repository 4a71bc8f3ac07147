/* config.c: environment lookup and the computation of effective policies. */
#include "config/config.h"

#include "path_allowlist.h"
#include "unbound_policy.h"

#include <string.h>

const Environment *config_find_environment(const Config *config, const char *name)
{
    const Environment *environment = config->environments;
    while (environment && strcmp(name, environment->full_name) != 0 &&
           !(environment->is_default && strcmp(name, environment->project) == 0))
        environment = environment->next;
    return environment;
}

static void merge_strings(StringSlice *list, Arena *arena, StringSlice additions)
{
    *list = string_slice_merge(arena, *list, additions);
}

/* Zero means unlimited. */
static double select_stricter_limit(double a, double b)
{
    return a == 0 || b == 0 ? a + b : MIN_OF(a, b);
}

static void merge_stricter_policy(Policy *policy, Arena *arena, const Policy *other)
{
    policy->read_only |= other->read_only;
    policy->is_production |= other->is_production;
    policy->max_rows =
        (int64_t)select_stricter_limit((double)policy->max_rows, (double)other->max_rows);
    policy->timeout_seconds =
        select_stricter_limit(policy->timeout_seconds, other->timeout_seconds);
    merge_strings(&policy->disabled_keywords, arena, other->disabled_keywords);
    merge_strings(&policy->hidden_columns, arena, other->hidden_columns);
    merge_strings(&policy->extensions, arena, other->extensions);
}

Policy config_get_file_policy(Arena *arena, const Config *config, const char *path)
{
    Policy policy = {.disabled_keywords = config->disabled_keywords};

    merge_strings(&policy.disabled_keywords, arena, config->disabled_by_engine[ENGINE_SQLITE]);
    for (const Environment *environment = config->environments; environment;
         environment = environment->next)
        if (environment->path && is_same_file(arena, path, environment->path))
            merge_stricter_policy(&policy, arena, &environment->policy);
    return policy;
}

bool config_check_file_policy(Arena *arena, const Config *config, const char *path,
                              const char *name, Error *err)
{
    const Environment *unbound = nullptr;
    bool is_configured = false;

    for (const Environment *environment = config->environments; environment;
         environment = environment->next) {
        if (environment->path && is_same_file(arena, path, environment->path)) {
            is_configured = true;
            if (environment->error) {
                *err = *environment->error;
                return false;
            }
        } else if (!unbound && unbound_policy_may_refer_to(arena, environment, path, name)) {
            unbound = environment;
        }
    }
    return is_configured || !unbound || unbound_policy_report(unbound, path, err);
}

Policy config_get_server_policy(Arena *arena, const Config *config, const Environment *server)
{
    Policy policy = server->policy;

    merge_strings(&policy.disabled_keywords, arena, config->disabled_keywords);
    merge_strings(&policy.disabled_keywords, arena, config->disabled_by_engine[server->engine]);
    policy.read_only = true;
    return policy;
}

/* Counts the differences between two states, with a cache. */
#include "repository_private.h"

#include <string.h>

constexpr size_t MAX_CACHED_COUNTS = 256;

static const CachedChangeCount *find_cached_count(const Repository *repo,
                                                  const CachedChangeCount *key)
{
    for (size_t i = 0; i < repo->count_cache.count; i++) {
        const CachedChangeCount *cached = &repo->count_cache.items[i];
        if (strcmp(cached->to.string, key->to.string) == 0 &&
            strcmp(cached->from.string, key->from.string) == 0)
            return cached;
    }
    return nullptr;
}

static void cache_count(Repository *repo, CachedChangeCount cached)
{
    if (repo->count_cache.count == MAX_CACHED_COUNTS)
        memmove(repo->count_cache.items, repo->count_cache.items + 1,
                --repo->count_cache.count * sizeof cached);
    LIST_PUSH(repo->count_cache, cached);
}

bool repository_count_changes(ChangeCount *out, Repository *repo, StateId from, StateId to,
                              Warnings *warnings, Error *err)
{
    CachedChangeCount entry = {.from = state_get_public_id(repo->store, from),
                               .to = state_get_public_id(repo->store, to)};
    const CachedChangeCount *cached = from == to ? &entry : find_cached_count(repo, &entry);
    if (cached) {
        *out = cached->count;
        return true;
    }

    Impact impact = {};
    ImpactOptions options = {.allows_unreadable = true, .warnings = warnings};
    bool ok = state_comparison_measure(&impact, repo->store, from, to, &options, err);
    *out = entry.count = (ChangeCount){impact.totals[ROW_ADDED], impact.totals[ROW_REMOVED],
                                       impact.totals[ROW_CHANGED], (int64_t)impact.schema.count};
    if (ok && !impact.is_partial)
        cache_count(repo, entry);
    impact_free(&impact);
    return ok;
}

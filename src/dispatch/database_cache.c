#include "database_cache.h"

#include "base/deadline.h"
#include "policy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void free_repository(CachedRepository *entry)
{
    extension_select_set(entry->extensions);
    repository_free(entry->repo);
    extension_select_set(nullptr);
    free(entry->path);
}

static ExtensionSet *get_extensions(const Settings *settings, const Policy *policy)
{
    Arena arena = {};
    ExtensionSet *set =
        extension_get_set(string_slice_merge(&arena, settings->extensions, policy->extensions));

    arena_free(&arena);
    return set;
}

static Repository *acquire_repository(DatabaseCache *cache, const Location *location)
{
    CachedRepository *entries = cache->repositories;
    size_t index = 0;
    while (index < DATABASE_CACHE_CAPACITY - 1 && entries[index].path &&
           strcmp(entries[index].path, location->path) != 0)
        index++;

    CachedRepository entry = entries[index];
    ExtensionSet *extensions = get_extensions(&cache->effective_settings, &location->policy);
    if (!entry.path || strcmp(entry.path, location->path) != 0 || entry.extensions != extensions) {
        free_repository(&entry);
        entry.extensions = extensions;
        entry.path = memory_copy_string(location->path);
        entry.repo = repository_new(location->path, location->data_dir, &cache->effective_settings);
    }
    memmove(entries + 1, entries, index * sizeof *entries);
    entries[0] = entry;
    extension_select_set(extensions);
    return entry.repo;
}

static Remote *acquire_remote(DatabaseCache *cache, const Environment *environment)
{
    Remote **remotes = cache->remotes;
    size_t index = 0;
    while (index < DATABASE_CACHE_CAPACITY - 1 && remotes[index] &&
           !remote_matches_environment(remotes[index], environment))
        index++;

    Remote *remote = remotes[index];
    if (!remote || !remote_matches_environment(remote, environment)) {
        remote_free(remote);
        remote = remote_new(environment);
    }
    memmove(remotes + 1, remotes, index * sizeof(Remote *));
    return remotes[0] = remote;
}

void database_cache_acquire(DatabaseCache *cache, Request *req, const Location *location)
{
    cache->effective_settings = policy_apply_to_settings(req->settings, &location->policy);
    deadline_set_timeout(cache->effective_settings.timeout_seconds);
    req->settings = &cache->effective_settings;
    req->location = location;
    req->repo = location->path ? acquire_repository(cache, location) : nullptr;
    req->remote = location->path ? nullptr : acquire_remote(cache, location->environment);
    if (req->repo)
        repository_begin_call(req->repo);
}

void database_cache_release(const Request *req)
{
    if (req->repo && req->warnings)
        store_take_warnings(req->warnings, repository_get_store(req->repo));
    if (req->repo)
        repository_end_call(req->repo);
    extension_select_set(nullptr);
}

void database_cache_release_idle(DatabaseCache *cache)
{
    for (size_t i = 0; i < DATABASE_CACHE_CAPACITY && cache->repositories[i].repo; i++) {
        extension_select_set(cache->repositories[i].extensions);
        repository_release_idle(cache->repositories[i].repo);
    }
    extension_select_set(nullptr);
}

double database_cache_scrub(DatabaseCache *cache)
{
    double delay_seconds = INFINITY;
    for (size_t i = 0; i < DATABASE_CACHE_CAPACITY && cache->repositories[i].repo; i++)
        delay_seconds = fmin(delay_seconds, repository_scrub(cache->repositories[i].repo));
    return delay_seconds;
}

void database_cache_free(DatabaseCache *cache)
{
    for (size_t i = 0; i < DATABASE_CACHE_CAPACITY; i++) {
        free_repository(&cache->repositories[i]);
        remote_free(cache->remotes[i]);
    }
}

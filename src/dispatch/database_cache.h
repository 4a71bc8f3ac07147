/* database_cache.h: an LRU cache of the repositories and server connections of a session. */
#ifndef DISPATCH_DATABASE_CACHE_H
#define DISPATCH_DATABASE_CACHE_H

#include "db/extension.h"
#include "tools/tool.h"

constexpr size_t DATABASE_CACHE_CAPACITY = 8;

typedef struct {
    char *path;
    Repository *repo;
    ExtensionSet *extensions; /* Loaded into every connection of `repo`. */
} CachedRepository;

/* Initialize with {}. Both arrays are ordered from most to least recently used. */
typedef struct {
    CachedRepository repositories[DATABASE_CACHE_CAPACITY];
    Remote *remotes[DATABASE_CACHE_CAPACITY];
    Settings effective_settings; /* For the acquired database. All repositories point to this. */
} DatabaseCache;

/* Sets the database of `req` to `location`, applies its policy to `req->settings`, and updates the
 * timeout of the running deadline. Call database_cache_release() before acquiring another. */
void database_cache_acquire(DatabaseCache *cache, Request *req, const Location *location);

/* Ends the call, and adds the store's warnings to req->warnings unless that is null. */
void database_cache_release(const Request *req);

/* Closes the files of all cached repositories. They are reopened on demand. */
void database_cache_release_idle(DatabaseCache *cache);

/* Calls repository_scrub() for each cached repository, and returns the shortest delay. */
double database_cache_scrub(DatabaseCache *cache);

void database_cache_free(DatabaseCache *cache);

#endif

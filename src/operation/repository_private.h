/* repository_private.h: the definition of Repository. */
#ifndef OPERATION_REPOSITORY_PRIVATE_H
#define OPERATION_REPOSITORY_PRIVATE_H

#include "db/database.h"
#include "operation/repository.h"
#include "operation/state_connection.h"

/* The key is a pair of public ids, because those are never reused. */
typedef struct {
    PublicId from;
    PublicId to;
    ChangeCount count;
} CachedChangeCount;

struct Repository {
    const Settings *settings;
    Database database;
    Store *store;
    StateConnection reader;   /* The result of repository_get_reader(), if it is a stored state. */
    bool has_locked_store;    /* Since the last repository_release_idle(). */
    double scrub_due_seconds; /* The monotonic time of the next slice, or INFINITY. */
    double call_start_seconds;
    int header_version; /* The SQLite version in the file's header, cached for one tool call. */
    bool has_header_version;
    LIST(CachedChangeCount) count_cache; /* Oldest first. */
};

#endif

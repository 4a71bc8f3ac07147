/* approval_queue.h: calls that need human approval, and did not get it from a prompt.
 *
 * Each entry is a file in the data directory that holds the call and its measured impact. No tool
 * can read or resolve an entry. An entry grants nothing: it is applied by repeating its call, which
 * succeeds only if the impact still matches the one that the user reviewed. */
#ifndef DISPATCH_APPROVAL_QUEUE_H
#define DISPATCH_APPROVAL_QUEUE_H

#include "base/platform.h"
#include "config/settings.h"
#include "dispatch/call.h"

constexpr int64_t APPROVAL_LIFETIME_MS = 24LL * 3600 * 1000;
constexpr size_t APPROVAL_QUEUE_CAPACITY = 100;

/* Owns `record` and `call_arguments`. The other pointers borrow from `record`. */
typedef struct {
    cJSON *record;
    const char *id;
    const char *database; /* Its path. */
    const char *client;   /* May be null. */
    const char *tool;
    const cJSON *arguments; /* Without `database`. */
    cJSON *call_arguments;  /* With `database`. */
    int64_t expires_ms;
    const char *reply_json; /* The error reply that describes the impact. */
    CallResult result;      /* The message and the preview id of that reply. */
} PendingApproval;

/* Stores `call`, which failed with `message` and the reply `reply_json`, and sets *id to a string
 * in `arena`. The same call with the same impact is stored once. Fails with ERR_LIMIT_EXCEEDED if
 * the queue is full. */
[[nodiscard]] bool approval_queue_add(const char **id, Arena *arena, const Settings *settings,
                                      const char *database, const Call *call, const char *message,
                                      const char *reply_json, Error *err);

/* Deletes expired entries, and returns the ids of the others as a null-terminated array. */
const char **approval_queue_list(Arena *arena, const char *data_dir);

/* Fails with ERR_NOT_FOUND if `id` is unknown, resolved or expired, and with ERR_BAD_FILE if its
 * record is invalid. Call pending_approval_free() in either case. */
[[nodiscard]] bool approval_queue_load(PendingApproval *out, const char *data_dir, const char *id,
                                       Error *err);

/* Acquires the lock of the entry `id`. Fails with ERR_NOT_FOUND if there is no such entry, and with
 * ERR_DATABASE_BUSY if another process holds the lock. Pass *out to platform_lock_close() or
 * approval_queue_remove() in either case. */
[[nodiscard]] bool approval_queue_lock(FileLock **out, const char *data_dir, const char *id,
                                       Error *err);

/* Removes the entry `id`, and closes its `lock`, which the caller holds. */
void approval_queue_remove(FileLock *lock, const char *data_dir, const char *id);

/* Removes the entry `id` without applying it. Fails like approval_queue_lock(). */
[[nodiscard]] bool approval_queue_reject(const char *data_dir, const char *id, Error *err);

/* Removes the entries that request the same change as `call`, which has committed. */
void approval_queue_remove_call(const char *data_dir, const char *database, const Call *call);

/* Stores `approval` with the impact in `reply_json`. The caller holds its lock. */
[[nodiscard]] bool approval_queue_replace_reply(const PendingApproval *approval,
                                                const char *data_dir, const char *reply_json,
                                                Error *err);

/* Returns the path of the file `name` in the queue's directory. */
const char *approval_queue_get_path(Arena *arena, const char *data_dir, const char *name);

/* Returns the settings to apply `approval` with, in `arena`. It is still the agent's call, so they
 * are `base`, which must come from the environment alone, with the configuration file, --files
 * directory and extensions of the server that stored it. */
Settings pending_approval_get_settings(Arena *arena, const Settings *base,
                                       const PendingApproval *approval);

/* Returns the call that applies `approval`, given the `preview_id` of the impact that the user
 * reviewed. session_call() removes the entry once that call commits. It borrows from both
 * arguments. */
Call pending_approval_create_call(const PendingApproval *approval, const char *preview_id);

void pending_approval_free(PendingApproval *approval);

#endif

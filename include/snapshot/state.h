/* state.h: stored states. A state is either a base file, or its parent plus the changed pages. */
#ifndef SNAPSHOT_STATE_H
#define SNAPSHOT_STATE_H

#include "db/pages.h"
#include "snapshot/store.h"

typedef struct {
    StateId id;
    StateId parent; /* 0 for a base. */
    BranchId branch;
    int64_t operation; /* The operation that produced it; 0 for an external change. */
    uint32_t page_size;
    uint32_t page_count;
    uint32_t changed_page_count; /* Relative to the parent. */
    bool is_wal;                 /* The database file's journal mode when the state was stored. */
} StateInfo;

/* Returns null if state `id` does not exist. The result is valid until `store` next changes. */
const StateInfo *state_get_info(const Store *store, StateId id);

/* Returns the newest state of the database file, or 0 if there is none. */
StateId state_get_main_head(const Store *store);

PublicId state_get_public_id(const Store *store, StateId id);

/* True if `name` has the prefix of a snapshot id, which no branch name has. */
bool state_is_public_id(const char *name);

/* Fails with ERR_NOT_FOUND if `public_id` is unknown or was pruned, and with ERR_SNAPSHOT_CORRUPT
 * if its record is corrupt or lost. */
[[nodiscard]] bool state_find(StateId *out, Store *store, const char *public_id, Error *err);

/* Opens state `id`. Reading a page verifies its checksum, and fails with ERR_SNAPSHOT_CORRUPT on a
 * mismatch. The caller closes *out, which is null on failure. */
[[nodiscard]] bool state_open(PageSource **out, Store *store, StateId id, Error *err);

/* Accepts null. */
void state_close(PageSource *source);

/* Verifies the checksum of every page of state `id`. */
[[nodiscard]] bool state_verify(Store *store, StateId id, Error *err);

/* Call it before a branch is forked from state `id` or extends it. Verifies every page, unless the
 * store has shown no sign of corruption since the state was added. Requires the lock. */
[[nodiscard]] bool state_verify_if_suspect(Store *store, StateId id, Error *err);

/* Appends to *out, in ascending order, the pages of state `id` that are missing or different in
 * `other`. Verifies no checksum, so call state_verify() first. */
[[nodiscard]] bool state_list_changes(PageList *out, Store *store, StateId id, PageSource *other,
                                      Error *err);

/* Replaces the contents of *out with a sorted superset of the pages that differ between `from` and
 * `to`, including those that only one of them has. Reads no page. *is_known is false if the states
 * have no common ancestor. Initialize *out with {}; the caller frees its `items`. */
[[nodiscard]] bool state_list_changed_pages(PageList *out, bool *is_known, Store *store,
                                            StateId from, StateId to, Error *err);

/* Adds a state with the `parent`, `branch`, `operation` and `is_wal` of *info, and sets the other
 * fields. It stores those `candidates` (null for all pages) in which `pages` differs from the
 * parent. If `pages` is null, the state equals its parent. Requires a transaction. */
[[nodiscard]] bool state_add(Store *store, StateInfo *info, PageSource *pages,
                             const PageList *candidates, Error *err);

#endif

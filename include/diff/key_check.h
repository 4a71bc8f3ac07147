/* key_check.h: finds the foreign key violations that a change adds.
 *
 * SQLite's enforcement suffices unless it was off or a key is deferred; then removing an old
 * violation cancels a new one in its counter. */
#ifndef DIFF_KEY_CHECK_H
#define DIFF_KEY_CHECK_H

#include "base/string_utils.h"
#include "diff/cursor.h"
#include "diff/diff.h"

typedef struct KeyCheck KeyCheck;

/* Sets `*out` to nullptr if no foreign key needs checking. Otherwise pass it to impact_measure(),
 * then to key_check_finish() and key_check_free(). */
[[nodiscard]] bool key_check_start(KeyCheck **out, Diff *diff, bool was_enforced, Error *err);

/* `visit` may be nullptr. It is called for each child row of the violation that `cause` describes.
 */
typedef struct {
    void (*visit)(void *context, const RowLayout *layout, const Row *row, const Error *cause);
    void *context;
    /* The merged changes, or nullptr. Orphans that a new table has in `source->after` are allowed.
     */
    const Diff *source;
} OrphanListener;

/* Fails with ERR_QUERY_ERROR, naming the first new violation. For an undo, violations that exist in
 * `undo->after` are not new; otherwise `undo` is nullptr. */
[[nodiscard]] bool key_check_finish(KeyCheck *check, const Diff *undo, OrphanListener listener,
                                    Warnings *warnings, Error *err);

/* Accepts nullptr. */
void key_check_free(KeyCheck *check);

#endif

/* overlay.h: a VFS that opens a PageSource as an ordinary connection.
 *
 * Invariant: no operation on the connection modifies the source or creates a named file. */
#ifndef DB_VFS_OVERLAY_H
#define DB_VFS_OVERLAY_H

#include "db/patch.h"

/* `state` must outlive the connection. The caller closes *out, also after a failure. */
[[nodiscard]] bool overlay_open_reader(sqlite3 **out, PageSource *state, Error *err);

/* Like overlay_open_reader(), but stores writes in `patch`, which is a consistent database after
 * each commit. There is no journal, so discard `patch` after a failed write. */
[[nodiscard]] bool overlay_open_writer(sqlite3 **out, Patch *patch, Error *err);

/* While `is_frozen`, SQL's 'now' is the time of this call in every overlay of this thread. */
void overlay_freeze_clock(bool is_frozen);

/* Makes reads through the connection `overlay` fail with SQLITE_BUSY for the pages where `is_busy`
 * is true. nullptr removes the filter. */
typedef bool PagePredicate(void *context, uint32_t number);
void overlay_set_busy_filter(sqlite3 *overlay, PagePredicate *is_busy, void *context);

#endif

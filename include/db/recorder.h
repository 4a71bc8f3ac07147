/* recorder.h: records the pages that our own transaction writes to the user's file.
 *
 * They cannot be read back afterwards, because another program may write as soon as the commit
 * releases its lock. A process records one transaction at a time. */
#ifndef DB_RECORDER_H
#define DB_RECORDER_H

#include "db/patch.h"
#include "db/wal.h"

typedef struct {
    Patch patch; /* After a commit, the new state. */
    bool is_wal;
    WalPosition commit;
    PageList frame_pages; /* The page number of each written frame, starting at `first_frame`. */
    uint32_t first_frame;
    uint32_t committed_page_count;
} Recorder;

/* Call it under the write lock, before the first write. `before` is the current content of the
 * file, and is borrowed. If a page cannot be recorded, its write and the transaction fail. */
void recorder_start(Recorder *recorder, PageSource *before, bool is_wal);

/* Call it immediately after the commit. */
void recorder_stop(Recorder *recorder);

/* Also stops recording. Accepts a zeroed `recorder`. */
void recorder_free(Recorder *recorder);

#endif

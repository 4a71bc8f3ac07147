/* live_page_source.h: a page source over the user's file, kept consistent by a read transaction.
 *
 * In rollback mode that transaction blocks all commits, including ours, so close the source soon.
 */
#ifndef DB_LIVE_PAGE_SOURCE_H
#define DB_LIVE_PAGE_SOURCE_H

#include "db/database.h"
#include "db/patch.h"
#include "db/wal.h"

typedef struct {
    PageSource pages;
    bool is_wal;

    /* The remaining fields are private. */
    const char *path;
    sqlite3_stmt *read_stmt; /* Holds the read transaction open. */
    sqlite3_file *file;
    sqlite3_file *wal;
    uint8_t salts[8];
    PageList frame_pages; /* The page number of each committed frame. */
    NumberMap frames;     /* Maps a page number to its last frame, if that is not checkpointed. */
    Patch copy;           /* Supplies the pages when `file` is nullptr. */
} LivePageSource;

/* Identifies a version of the file for live_list_changes_since(). {} matches no version. */
typedef struct {
    FileMetadata metadata;
    /* The WAL had no pending frames, and any later write must change the timestamp. */
    uint32_t is_metadata_reliable;
    uint32_t change_counter; /* In rollback mode every commit increments it. */
    WalPosition wal;
} ChangeToken;
static_assert(sizeof(ChangeToken) == 72, "stored in the lock file");

/* Starts a read transaction on the reader of `database`. Fails as database_get_reader() does, or
 * with NOT_A_DATABASE for a corrupt header. Call live_close(), also after a failure. */
[[nodiscard]] bool live_open(LivePageSource *live, Database *database, Error *err);

/* Like live_open(), while the writer holds an exclusive lock, which in rollback mode blocks the
 * reader. */
[[nodiscard]] bool live_open_locked(LivePageSource *live, Database *database, Error *err);

/* Copies all pages and ends the read transaction. `live` continues to supply the same pages. */
[[nodiscard]] bool live_detach(LivePageSource *live, Error *err);

/* Returns the token of the version that `live` reads. */
ChangeToken live_get_change_token(LivePageSource *live);

/* Returns the token of our own commit, which ended at WAL position `commit`. */
ChangeToken live_get_commit_token(const Database *database, WalPosition commit);

/* Fills *out with the sorted numbers of the pages that may have changed since `token`. Returns
 * false if they cannot be determined. The caller frees out->items. */
bool live_list_changes_since(PageList *out, LivePageSource *live, const ChangeToken *token);

/* Accepts a zeroed `live`, and zeroes it. */
void live_close(LivePageSource *live);

#endif

/* The backup API journals and writes every page that it reads, and has no option to skip one. But a
 * step that gets SQLITE_BUSY for a source page returns, and the next step continues at the
 * following page. So the source returns SQLITE_BUSY for each unchanged page.
 *
 * That behaviour is long-standing but undocumented. Each page is therefore skipped only once: if a
 * future SQLite retried the page, the read would succeed, and the backup would be slower but
 * correct. */
#include "db/backup.h"

#include "base/deadline.h"
#include "db/vfs/overlay.h"

typedef struct {
    const PageList *changes;
    size_t change_index; /* Index of the first item of `changes` that the backup has not reached. */
    uint32_t last_skipped;
} PageFilter;

static bool should_skip_page(void *context, uint32_t number)
{
    PageFilter *filter = context;
    const PageList *changes = filter->changes;

    if (number <= filter->last_skipped)
        return false;
    while (filter->change_index < changes->count && changes->items[filter->change_index] < number)
        filter->change_index++;
    if (filter->change_index < changes->count && changes->items[filter->change_index] == number) {
        deadline_set_progress("restoring", filter->change_index, changes->count);
        return false;
    }
    filter->last_skipped = number;
    return true;
}

int backup_write_changes(sqlite3_backup *backup, sqlite3 *source, const PageList *changes)
{
    /* Page 1 is never skipped, because every step starts by reading it. */
    PageFilter filter = {.changes = changes, .last_skipped = 1};
    uint32_t previous_skipped;
    int code;

    overlay_set_busy_filter(source, should_skip_page, &filter);
    do {
        previous_skipped = filter.last_skipped;
        code = sqlite3_backup_step(backup, -1);
    } while (code == SQLITE_BUSY && filter.last_skipped != previous_skipped);
    overlay_set_busy_filter(source, nullptr, nullptr);
    return code;
}

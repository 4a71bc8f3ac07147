/* The main file is read from a PageSource. Only one connection uses it, so locks and syncs are
 * no-ops. There is no journal or WAL, and opening any other named file fails. Anonymous temporary
 * files, for sorting and VACUUM, go to the intercept VFS. */
#include "db/vfs/overlay.h"

#include "db/connection.h"
#include "db/vfs/error.h"
#include "db/vfs/file.h"
#include "db/vfs/intercept.h"

#include <string.h>

typedef struct {
    sqlite3_file base;
    PageSource *state;
    Patch *patch; /* nullptr for a reader. */
    PagePredicate *is_busy;
    void *context;
} OverlayFile;

/* The argument of the next xOpen. SQLite opens the main file inside sqlite3_open_v2(). */
static OverlayFile pending_file;

static int overlay_read(sqlite3_file *file, void *out, int length, sqlite3_int64 offset)
{
    static uint8_t page_buffer[PAGE_SIZE_MAX];
    const OverlayFile *overlay = (OverlayFile *)file;
    PageSource *state = overlay->state;
    if ((uint64_t)offset + (uint64_t)length > pages_get_byte_count(state) ||
        offset % state->page_size + length > state->page_size) {
        memset(out, 0, (size_t)length);
        return SQLITE_IOERR_SHORT_READ;
    }
    uint32_t number = (uint32_t)(offset / state->page_size) + 1;
    if (overlay->is_busy && overlay->is_busy(overlay->context, number))
        return SQLITE_BUSY;
    Error err;
    uint8_t *page = (uint32_t)length == state->page_size ? out : page_buffer;
    if (!pages_read(state, number, 1, page, &err))
        return vfs_save_error(&err);
    if (page != out)
        memcpy(out, page + offset % state->page_size, (size_t)length);
    return SQLITE_OK;
}

static int overlay_write(sqlite3_file *file, const void *page, int size, sqlite3_int64 offset)
{
    Patch *patch = ((OverlayFile *)file)->patch;
    Error err;
    if (!patch)
        return SQLITE_READONLY;
    if (!patch_write(patch, (uint32_t)(offset / size) + 1, page, (uint32_t)size, &err))
        return vfs_save_error(&err);
    return SQLITE_OK;
}

static int overlay_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    Patch *patch = ((OverlayFile *)file)->patch;
    if (!patch)
        return SQLITE_READONLY;
    patch_set_page_count(patch, (uint32_t)(size / patch->pages.page_size));
    return SQLITE_OK;
}

static int overlay_get_size(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = (sqlite3_int64)pages_get_byte_count(((OverlayFile *)file)->state);
    return SQLITE_OK;
}

static int return_zero(sqlite3_file *)
{
    return 0;
}

static int return_ok(sqlite3_file *, int /* level */)
{
    return SQLITE_OK;
}

static int report_no_lock(sqlite3_file *, int *is_reserved)
{
    *is_reserved = 0;
    return SQLITE_OK;
}

static int reject_file_control(sqlite3_file *, int /* control */, void * /* argument */)
{
    return SQLITE_NOTFOUND;
}

static const sqlite3_io_methods overlay_methods = {
    .iVersion = 1,
    .xClose = return_zero,
    .xRead = overlay_read,
    .xWrite = overlay_write,
    .xTruncate = overlay_truncate,
    .xSync = return_ok,
    .xFileSize = overlay_get_size,
    .xLock = return_ok,
    .xUnlock = return_ok,
    .xCheckReservedLock = report_no_lock,
    .xFileControl = reject_file_control,
    .xSectorSize = return_zero,
    .xDeviceCharacteristics = return_zero,
};

static int vfs_open(sqlite3_vfs *, const char *name, sqlite3_file *file, int flags, int *out_flags)
{
    if (!name)
        return intercept_get_vfs()->xOpen(intercept_get_vfs(), nullptr, file, flags, out_flags);
    *(OverlayFile *)file = pending_file;
    pending_file = (OverlayFile){};
    if (out_flags)
        *out_flags = flags;
    return file->pMethods ? SQLITE_OK : SQLITE_CANTOPEN;
}

static int vfs_delete(sqlite3_vfs *, const char * /* name */, int /* sync_directory */)
{
    return SQLITE_OK;
}

static int vfs_access(sqlite3_vfs *, const char * /* name */, int /* flags */, int *exists)
{
    *exists = 0;
    return SQLITE_OK;
}

static int vfs_get_full_path(sqlite3_vfs *, const char *name, int capacity, char *out)
{
    sqlite3_snprintf(capacity, out, "%s", name);
    return SQLITE_OK;
}

static thread_local sqlite3_int64
    frozen_time; /* In the unit of xCurrentTimeInt64; 0 if not frozen. */

static int vfs_get_time(sqlite3_vfs *, sqlite3_int64 *out)
{
    *out = frozen_time;
    return *out ? SQLITE_OK : intercept_get_vfs()->xCurrentTimeInt64(intercept_get_vfs(), out);
}

void overlay_freeze_clock(bool is_frozen)
{
    frozen_time = 0;
    if (is_frozen)
        vfs_get_time(nullptr, &frozen_time);
}

static const char *get_vfs_name(void)
{
    static sqlite3_vfs vfs;
    if (!vfs.zName) {
        vfs = *intercept_get_vfs();
        vfs.zName = "localdb-overlay";
        vfs.szOsFile = MAX_OF(vfs.szOsFile, (int)sizeof(OverlayFile));
        vfs.xOpen = vfs_open;
        vfs.xDelete = vfs_delete;
        vfs.xAccess = vfs_access;
        vfs.xFullPathname = vfs_get_full_path;
        vfs.xCurrentTimeInt64 = vfs_get_time;
        sqlite3_vfs_register(&vfs, 0);
    }
    return vfs.zName;
}

static bool open_overlay(sqlite3 **out, PageSource *state, Patch *patch, Error *err)
{
    intercept_raise_temp_limit(pages_get_byte_count(state));
    pending_file = (OverlayFile){.base = {&overlay_methods}, .state = state, .patch = patch};
    bool ok =
        connection_open(out, "overlay", patch ? ACCESS_WRITE : ACCESS_READ, get_vfs_name(), err);
    pending_file = (OverlayFile){};
    /* With an exclusive lock, SQLite keeps its cache and does not reread the header. */
    return ok && connection_exec(*out, err, "PRAGMA locking_mode=EXCLUSIVE");
}

bool overlay_open_reader(sqlite3 **out, PageSource *state, Error *err)
{
    return open_overlay(out, state, nullptr, err);
}

bool overlay_open_writer(sqlite3 **out, Patch *patch, Error *err)
{
    if (!open_overlay(out, &patch->pages, patch, err))
        return false;
    connection_set_option(*out, SQLITE_DBCONFIG_DEFENSIVE, false);
    bool ok = connection_exec(*out, err, "PRAGMA journal_mode=OFF");
    connection_set_option(*out, SQLITE_DBCONFIG_DEFENSIVE, true);
    return ok;
}

void overlay_set_busy_filter(sqlite3 *overlay, PagePredicate *is_busy, void *context)
{
    OverlayFile *file = (OverlayFile *)file_from_connection(overlay);
    file->is_busy = is_busy;
    file->context = context;
}

/* The default VFS opens every file. The file's methods are then replaced with a copy that differs
 * only in xWrite, so locks, syncs and shared memory are unchanged. */
#include "db/vfs/intercept.h"

#include "base/memory.h"
#include "base/platform.h"
#include "db/vfs/error.h"
#include <stdlib.h>

/* Stored after the default VFS's file structure. */
typedef struct {
    sqlite3_io_methods methods; /* First, so that a file's pMethods points to this structure. */
    int (*default_write)(sqlite3_file *, const void *, int, sqlite3_int64);
    bool is_temporary;
    bool is_wal;
} InterceptState;

static sqlite3_vfs *default_vfs;
static uint64_t temp_limit_bytes = UINT64_C(1) << 30;
static WriteCallback *write_callback;
static void *write_callback_context;

void intercept_set_write_callback(WriteCallback *callback, void *context)
{
    write_callback = callback;
    write_callback_context = context;
}

void intercept_raise_temp_limit(uint64_t database_bytes)
{
    temp_limit_bytes = MAX_OF(temp_limit_bytes, 2 * database_bytes);
}

static bool check_write(const InterceptState *state, const void *bytes, uint32_t length,
                        uint64_t offset, Error *err)
{
    if (!state->is_temporary)
        return !write_callback ||
               write_callback(write_callback_context, state->is_wal, bytes, length, offset, err);
    return offset < temp_limit_bytes ||
           error_set(err, ERR_LIMIT_EXCEEDED,
                     "Nothing was changed. Sort or write fewer rows: add a WHERE or a LIMIT.",
                     "the SQL needs more temporary disk space than the limit of %llu MB",
                     (unsigned long long)(temp_limit_bytes >> 20));
}

static int intercept_write(sqlite3_file *file, const void *bytes, int length, sqlite3_int64 offset)
{
    const InterceptState *state = (const InterceptState *)file->pMethods;
    Error err;
    if (!check_write(state, bytes, (uint32_t)length, (uint64_t)offset, &err))
        return vfs_save_error(&err);
    return state->default_write(file, bytes, length, offset);
}

static size_t get_state_offset(void)
{
    return ((size_t)default_vfs->szOsFile + 7) / 8 * 8;
}

static int intercept_open(sqlite3_vfs *, const char *name, sqlite3_file *file, int flags,
                          int *out_flags)
{
    int code = default_vfs->xOpen(default_vfs, name, file, flags, out_flags);
    if (code == SQLITE_OK && (!name || flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL))) {
        InterceptState *state = (InterceptState *)((char *)file + get_state_offset());
        *state = (InterceptState){*file->pMethods, file->pMethods->xWrite, !name,
                                  (flags & SQLITE_OPEN_WAL) != 0};
        state->methods.xWrite = intercept_write;
        file->pMethods = &state->methods;
    }
    return code;
}

/* On Windows an application in TRUNCATE or PERSIST mode holds its journal open, so deleting it
 * would fail the commit. Such a journal is truncated instead, which SQLite treats as deleted. */
static int intercept_delete(sqlite3_vfs *, const char *name, int sync_directory)
{
    if (sqlite3_strglob("*-journal", name) != 0 || !platform_is_in_use(name))
        return default_vfs->xDelete(default_vfs, name, sync_directory);

    sqlite3_file *journal = memory_allocate((size_t)default_vfs->szOsFile);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_SUPER_JOURNAL;
    bool ok = default_vfs->xOpen(default_vfs, name, journal, flags, nullptr) == SQLITE_OK &&
              journal->pMethods->xTruncate(journal, 0) == SQLITE_OK &&
              journal->pMethods->xSync(journal, SQLITE_SYNC_FULL) == SQLITE_OK;
    if (journal->pMethods)
        journal->pMethods->xClose(journal);
    free(journal);
    return ok ? SQLITE_OK : SQLITE_IOERR_DELETE;
}

sqlite3_vfs *intercept_get_vfs(void)
{
    static sqlite3_vfs vfs;
    if (!default_vfs) {
        default_vfs = sqlite3_vfs_find(nullptr);
        vfs = *default_vfs;
        vfs.zName = "localdb-intercept";
        vfs.szOsFile = (int)(get_state_offset() + sizeof(InterceptState));
        vfs.xOpen = intercept_open;
        vfs.xDelete = intercept_delete;
        sqlite3_vfs_register(&vfs, 0);
    }
    return &vfs;
}

#include "db/vfs/file.h"

#include "base/memory.h"
#include "db/vfs/error.h"
#include "db/vfs/intercept.h"

#include <stdlib.h>
#include <string.h>

static bool check_result(int code, const char *action, Error *err)
{
    if (code == SQLITE_OK)
        return true;
    if (code == SQLITE_IOERR_DATA)
        return vfs_get_saved_error(err);
    if (code == SQLITE_FULL)
        return error_set(err, ERR_LIMIT_EXCEEDED, "Nothing was changed. Free some disk space.",
                         "the disk is full");
    return error_set(err, ERR_UNAVAILABLE, "Check the disk and its free space, then try again.",
                     "cannot %s a file: %s", action, sqlite3_errstr(code));
}

bool file_open(sqlite3_file **out, const char *path, bool is_writable, Error *err)
{
    /* A super-journal is the only kind of named file whose content and locking the VFS does not
     * interpret. */
    int flags = is_writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
    flags |= path ? SQLITE_OPEN_SUPER_JOURNAL
                  : SQLITE_OPEN_TEMP_JOURNAL | SQLITE_OPEN_CREATE | SQLITE_OPEN_EXCLUSIVE |
                        SQLITE_OPEN_DELETEONCLOSE;

    /* The name must outlive the file and end in two NULs, so it is stored after the file structure.
     */
    sqlite3_vfs *vfs = intercept_get_vfs();
    size_t name_length = path ? strlen(path) : 0;
    sqlite3_file *file = memory_allocate((size_t)vfs->szOsFile + name_length + 2);
    char *name = path ? memcpy((char *)file + vfs->szOsFile, path, name_length + 1) : nullptr;
    bool ok = check_result(vfs->xOpen(vfs, name, file, flags, nullptr), "open", err);
    if (!ok)
        file_close(file);
    *out = ok ? file : nullptr;
    return ok;
}

sqlite3_file *file_from_connection(sqlite3 *db)
{
    sqlite3_file *file = nullptr;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return file;
}

bool file_read(sqlite3_file *file, void *out, size_t length, uint64_t offset, Error *err)
{
    int code = file->pMethods->xRead(file, out, (int)length, (sqlite3_int64)offset);
    return code == SQLITE_IOERR_SHORT_READ || check_result(code, "read", err);
}

bool file_write(sqlite3_file *file, const void *bytes, size_t length, uint64_t offset, Error *err)
{
    return check_result(file->pMethods->xWrite(file, bytes, (int)length, (sqlite3_int64)offset),
                        "write", err);
}

bool file_get_size(uint64_t *out, sqlite3_file *file, Error *err)
{
    sqlite3_int64 size = 0;
    bool ok = check_result(file->pMethods->xFileSize(file, &size), "get the size of", err);
    *out = (uint64_t)size;
    return ok;
}

bool file_truncate(sqlite3_file *file, uint64_t size, Error *err)
{
    return check_result(file->pMethods->xTruncate(file, (sqlite3_int64)size), "truncate", err);
}

bool file_sync(sqlite3_file *file, Error *err)
{
    return check_result(file->pMethods->xSync(file, SQLITE_SYNC_FULL), "sync", err);
}

void file_close(sqlite3_file *file)
{
    if (file && file->pMethods)
        file->pMethods->xClose(file);
    free(file);
}

#include "db/vfs/error.h"

#include <sqlite3.h>

static Error saved_error;

int vfs_save_error(const Error *cause)
{
    saved_error = *cause;
    return SQLITE_IOERR_DATA;
}

bool vfs_get_saved_error(Error *err)
{
    *err = saved_error;
    return false;
}

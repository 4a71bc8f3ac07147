/* error.h: passes an Error through a VFS method, which can only return an SQLite result code. */
#ifndef DB_VFS_ERROR_H
#define DB_VFS_ERROR_H

#include "base/error.h"

/* Stores a copy of `cause` for the process. Returns SQLITE_IOERR_DATA, for the method to return. */
int vfs_save_error(const Error *cause);

/* Copies the stored error to `err`. Call it after SQLITE_IOERR_DATA. Always returns false. */
bool vfs_get_saved_error(Error *err);

#endif

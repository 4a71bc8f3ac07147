/* intercept.h: the VFS of every connection to a user's data. It forwards to the default VFS,
 * reports writes to a database or WAL to a callback, and limits the size of temporary files. */
#ifndef DB_VFS_INTERCEPT_H
#define DB_VFS_INTERCEPT_H

#include "base/error.h"

#include <sqlite3.h>
#include <stdint.h>

/* Registers the VFS on first use. */
sqlite3_vfs *intercept_get_vfs(void);

/* Called before each write. If it returns false, the write fails with `err`. */
typedef bool WriteCallback(void *context, bool is_wal, const uint8_t *bytes, uint32_t length,
                           uint64_t offset, Error *err);
/* Replaces the process's only callback. nullptr removes it. */
void intercept_set_write_callback(WriteCallback *callback, void *context);

/* Raises the size limit of a temporary file, initially 1 GB, to at least twice `database_bytes`.
 * The limit prevents a sort or a preview from filling the disk before the deadline. */
void intercept_raise_temp_limit(uint64_t database_bytes);

#endif

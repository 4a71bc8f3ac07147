/* backup.h: runs an SQLite backup so that it writes only the pages that differ.
 *
 * Checked by: tests/test_write_restore.c and tests/test_cost.c. */
#ifndef DB_BACKUP_H
#define DB_BACKUP_H

#include "db/pages.h"

#include <sqlite3.h>

/* Steps `backup` to completion, and returns the last SQLite result code. `backup` must already hold
 * its write lock, and `source`, its source connection, must be an overlay. Every page that is not
 * in the sorted `changes` must be equal in the source and the destination. */
int backup_write_changes(sqlite3_backup *backup, sqlite3 *source, const PageList *changes);

#endif

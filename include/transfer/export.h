/* export.h: writes a query result or a database copy to a file.
 *
 * Invariant: the file is created atomically, by renaming `temp_path` to `path`.
 * Checked by: tests/test_export.c. */
#ifndef TRANSFER_EXPORT_H
#define TRANSFER_EXPORT_H

#include "db/row_source.h"
#include "transfer/format.h"

#include <sqlite3.h>
#include <stdint.h>

typedef struct {
    const char *path;      /* Already validated against the path allowlist. */
    const char *temp_path; /* In the directory of `path`; unique to this process. */
    FileFormat format;
    bool may_overwrite;

    int64_t row_count;   /* Output. */
    uint64_t byte_count; /* Output. */
} FileExport;

/* Writes all rows of `source` in constant memory. Fails with ERR_BAD_FILE if `path` exists and
 * `may_overwrite` is false, and with ERR_BAD_ARGUMENT if a JSON export has duplicate column names.
 */
[[nodiscard]] bool export_rows(FileExport *export, RowSource source, Error *err);

/* Copies `db` to a standalone database in rollback-journal mode. Fails with ERR_BAD_FILE as
 * export_rows() does. */
[[nodiscard]] bool export_database(FileExport *export, sqlite3 *db, Error *err);

#endif

/* fts_check.h: reject a change after which a full-text index would reference wrong or missing rows.
 * SQLite accepts such a change, and later searches fail or return wrong rows. Checked by:
 * tests/test_fts_check.c. */
#ifndef DIFF_FTS_CHECK_H
#define DIFF_FTS_CHECK_H

#include "diff/diff.h"

/* Fails with ERR_SQL_BLOCKED if the schema changes in `diff` invalidate an index. */
[[nodiscard]] bool fts_check_content(Diff *diff, Error *err);

/* Fails with ERR_SQL_BLOCKED if VACUUM would renumber rowids that an index of `db` references. */
[[nodiscard]] bool fts_check_vacuum(sqlite3 *db, Error *err);

/* Fails with SQLite's error if `index` cannot read its content table. */
[[nodiscard]] bool fts_check_readable(sqlite3 *db, const char *index, Error *err);

/* Returns true if `name` is `source`, or if the view `source` reads it, directly or through other
 * views. */
bool fts_source_reads(const Schema *schema, const char *source, const char *name);

#endif

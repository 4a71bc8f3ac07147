/* rename_inference.h: infer the renames between two states for which none were recorded, as after
 * an external write. Checked by: tests/test_renames.c. */
#ifndef DIFF_RENAME_INFERENCE_H
#define DIFF_RENAME_INFERENCE_H

#include "diff/rename_log.h"

#include <sqlite3.h>

/* Appends to `log` each rename from `before` to `after` that sampled values confirm. An ambiguous
 * object is left unmatched, so a merge that depends on it reports a conflict. */
[[nodiscard]] bool renames_infer(RenameLog *log, sqlite3 *before, sqlite3 *after, Error *err);

/* Sets *out to true if `before` and `after` have the same definitions and root pages. */
[[nodiscard]] bool schemas_are_identical(bool *out, sqlite3 *before, sqlite3 *after, Error *err);

#endif

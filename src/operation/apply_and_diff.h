/* apply_and_diff.h: the steps that a preview and a committed write share. */
#ifndef OPERATION_APPLY_AND_DIFF_H
#define OPERATION_APPLY_AND_DIFF_H

#include "write_context.h"

/* Applies context->edit to `after` within its open transaction, measures the difference from
 * `origin` into context->result, and runs the checks. On failure the caller rolls back. */
[[nodiscard]] bool edit_apply_and_diff(WriteContext *context, EditOrigin origin, sqlite3 *after,
                                       Error *err);

/* Sets the fields of context->result that are derived from its `impact`. */
void edit_complete_result(WriteContext *context);

#endif

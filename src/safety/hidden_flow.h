/* hidden_flow.h: computes what the schema derives from the entries of `hide`.
 *
 * Invariant: if the schema can make a stored value or a row count depend on a hidden column, the
 * set contains it. Constraint failures are not tracked. Checked by: tests/test_hidden_flow.c. */
#ifndef SAFETY_HIDDEN_FLOW_H
#define SAFETY_HIDDEN_FLOW_H

#include "base/string_slice.h"
#include "hidden_column_set.h"

/* Adds `entries` to `set`. Fails with SQL_BLOCKED if one matches no column. */
[[nodiscard]] bool hidden_flow_add_entries(HiddenColumnSet *set, StringSlice entries, Error *err);

/* Adds everything that derives from the items of `set`. Fails only at the deadline. */
[[nodiscard]] bool hidden_flow_propagate(HiddenColumnSet *set, Error *err);

#endif

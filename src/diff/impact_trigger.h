/* impact_trigger.h: finds new triggers that will delete or update every row of a table. */
#ifndef DIFF_IMPACT_TRIGGER_H
#define DIFF_IMPACT_TRIGGER_H

#include "diff/diff.h"

/* Sets *out to true if `pair` adds or changes a trigger that deletes or updates without WHERE,
 * itself or through the triggers that it fires. A trigger that only follows the renames of `diff`
 * is not changed. */
[[nodiscard]] bool trigger_adds_unfiltered_write(bool *out, Diff *diff, ObjectPair pair,
                                                 Error *err);

#endif

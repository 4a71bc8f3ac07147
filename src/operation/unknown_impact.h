/* unknown_impact.h: the impact between two states, one of which needs a newer SQLite. */
#ifndef OPERATION_UNKNOWN_IMPACT_H
#define OPERATION_UNKNOWN_IMPACT_H

#include "operation/write.h"

/* Replaces result->impact with a destructive one, whose digest binds an approval to `from` and
 * `to`. `cause` is the comparison's ERR_UNSUPPORTED_SCHEMA, which is added to `warnings`. */
void write_result_set_unknown_impact(WriteResult *result, StateId from, StateId to,
                                     Warnings *warnings, const Error *cause);

#endif

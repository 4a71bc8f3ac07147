/* sample_values.h: generates plausible values for a column. */
#ifndef PLANNER_OFFLINE_SAMPLE_VALUES_H
#define PLANNER_OFFLINE_SAMPLE_VALUES_H

#include "column_domain.h"

/* Returns an SQL expression, allocated in `arena`, for a value within `domain`. It depends only on
 * `column` and on `serial`, the row's number in its table, so that a row's name and email are
 * consistent. If `is_unique`, different serials give different strings. */
const char *generate_sample_value(Arena *arena, const ModelColumn *column,
                                  const ColumnDomain *domain, size_t serial, bool is_unique);

#endif

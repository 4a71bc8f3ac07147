/* column_domain.h: the values that a table's CHECK constraints allow in a column. */
#ifndef PLANNER_OFFLINE_COLUMN_DOMAIN_H
#define PLANNER_OFFLINE_COLUMN_DOMAIN_H

#include "schema_model.h"

constexpr size_t MAX_ALLOWED_VALUES = 32;

typedef struct {
    const char *allowed_values[MAX_ALLOWED_VALUES]; /* SQL literals. */
    size_t allowed_value_count;
    double low, high; /* Infinite if unbounded. */
    bool excludes_low, excludes_high;
} ColumnDomain;

/* Recognizes `column IN (...)` and comparisons of `column` with a number, at any position in a
 * CHECK expression. The literals are allocated in `arena`. */
ColumnDomain column_get_domain(Arena *arena, const ModelColumn *column);

#endif

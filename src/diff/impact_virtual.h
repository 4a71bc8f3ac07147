/* impact_virtual.h: the changes to a virtual table whose rows cannot be compared through its
 * module, or whose shadow tables differ although its rows do not. */
#ifndef DIFF_IMPACT_VIRTUAL_H
#define DIFF_IMPACT_VIRTUAL_H

#include "diff/impact.h"
#include "diff/table_diff.h"

/* impact_keys.c */

/* Returns true if `pair` must be diffed with virtual_diff_keys() instead of
 * table_diff_visit_rows(). */
bool virtual_has_key_reader(ObjectPair pair);

/* Returns the layout of the rows of virtual_diff_keys(), whose only cell is the key. */
TableDiff virtual_get_key_layout(void);

[[nodiscard]] bool virtual_diff_keys(Diff *diff, ObjectPair pair, RowVisitor *visit, void *context,
                                     Error *err);

/* impact_shadow.c */

/* Calls `visit` for row `rowid`, with `key` as its only cell; a NULL `key` is replaced by `rowid`.
 */
[[nodiscard]] bool virtual_visit_key(int64_t rowid, Value key, bool exists_before,
                                     bool exists_after, RowVisitor *visit, void *context,
                                     Error *err);

/* Returns the shadow tables named NAME_`suffix`. Each is null if that side has none. */
ObjectPair virtual_find_shadow(Diff *diff, ObjectPair pair, const char *suffix);

/* Visits the rows that differ in `shadow`, a shadow table of `pair`. */
[[nodiscard]] bool virtual_diff_shadow(Diff *diff, ObjectPair pair, ObjectPair shadow,
                                       RowVisitor *visit, void *context, Error *err);

/* Sets *out to true if a row differs in any shadow table of `pair`. If `ignores_added`, only
 * removed and changed rows count. */
[[nodiscard]] bool virtual_compare_storage(bool *out, Diff *diff, ObjectPair pair,
                                           bool ignores_added, Error *err);

/* impact_vec0.c: virtual_diff_keys() for sqlite-vec, whether or not the module is loaded. */
[[nodiscard]] bool vec0_diff_keys(Diff *diff, ObjectPair pair, RowVisitor *visit, void *context,
                                  Error *err);

/* impact_virtual.c */

typedef struct {
    Diff *diff;
    ObjectPair pair;
    const char *sql;      /* As in ImpactOptions. */
    const Impact *impact; /* Already includes every ordinary table. */
    bool is_unreadable;   /* Reading the table through its module failed. */

    TableImpact *table; /* Receives the flags, and any counts that have no keys. */
    bool is_derived;    /* Output: the changed documents are derived from their source rows. */
} VirtualChange;

/* Measures `change`, and sets `layout->retained_rows`. `visit` must count its rows in
 * `change->table`.
 */
[[nodiscard]] bool virtual_measure_change(VirtualChange *change, TableDiff *layout,
                                          RowVisitor *visit, void *context, Error *err);

#endif

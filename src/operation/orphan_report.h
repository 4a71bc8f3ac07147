/* orphan_report.h: reports foreign key violations in a merge's result as conflicts. */
#ifndef OPERATION_ORPHAN_REPORT_H
#define OPERATION_ORPHAN_REPORT_H

#include "diff/key_check.h"
#include "merge/report.h"

/* Returns a listener that adds a conflict to `report` for each row. */
OrphanListener orphan_report_get_listener(MergeReport *report);

/* Adds a conflict to `report` for each new violation in `after`. Use it for a merge that failed
 * before the write pipeline checked its foreign keys. `touched` describes the change from `before`
 * to `after`. If the check cannot run, adds nothing. */
void orphan_report_add_all(MergeReport *report, sqlite3 *before, sqlite3 *after,
                           const TouchedKeys *touched);

#endif

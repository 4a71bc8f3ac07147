/* row_versions.h: look up a merged row in the base, ours and theirs, to report a conflict. */
#ifndef MERGE_ROW_VERSIONS_H
#define MERGE_ROW_VERSIONS_H

#include "merger.h"

/* Initialize as {.merger = ...}. It is valid for one table, and must not be copied once used. */
typedef struct {
    Merger *merger;
    TableInfo table_infos[REPORT_SIDE_COUNT];
    RowLayout layouts[REPORT_SIDE_COUNT];
    Cursor cursors[REPORT_SIDE_COUNT];
    Value *key_cells[REPORT_SIDE_COUNT]; /* Null until that side is loaded. */
} VersionLookup;

/* Sets `conflict->base`, `ours` and `theirs` for each side that has a row with the key of `merged`.
 * The rows are valid until the next call. */
void version_lookup_fill(VersionLookup *lookup, RowConflict *conflict, RowVersion merged);

void version_lookup_close(VersionLookup *lookup);

#endif

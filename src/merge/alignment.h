/* alignment.h: rename tables and columns to the same names in the base, ours and theirs, so that
 * later steps match objects by name. */
#ifndef MERGE_ALIGNMENT_H
#define MERGE_ALIGNMENT_H

#include "merger.h"

#include "db/patch.h"

/* Overlays on the base and theirs, to which the renames are applied. Zero-initialize it. */
typedef struct {
    Patch base_patch, their_patch;
    sqlite3 *base, *theirs;
    TouchedKeys their_changes, our_changes;
} Alignment;

/* Applies the renames of theirs to `merger->db`, and opens the diffs `merger->theirs` and
 * `merger->ours`. The caller closes both diffs and then `alignment`, even on failure. Fails with
 * ERR_CONFLICT if the renames are incompatible. */
[[nodiscard]] bool alignment_open(Alignment *alignment, Merger *merger, Error *err);
void alignment_close(Alignment *alignment);

#endif

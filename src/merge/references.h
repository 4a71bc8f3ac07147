/* references.h: preserve foreign key references where an id identifies a different row on each
 * side. */
#ifndef MERGE_REFERENCES_H
#define MERGE_REFERENCES_H

#include "merger.h"

/* Adds a conflict for each row that the merge would reparent, fills
 * `merger->referenced_collisions`, and under RESOLVE_RENUMBER assigns the new ids. Call it before
 * any row is written. */
[[nodiscard]] bool references_check(Merger *merger, Error *err);

constexpr size_t ID_STRING_SIZE = 24; /* Holds any int64_t in decimal. */

/* The id maps that apply to the rows of one table of theirs. */
typedef struct {
    const char *table;
    const RowLayout *layout;
    const IdMap *own_map;
    const IdMap **cell_maps;                 /* Per cell; null if no map applies to the table. */
    char (*cell_id_strings)[ID_STRING_SIZE]; /* Per cell: the buffer for a new id of type TEXT. */
} Renumbering;

/* *out borrows `table` and `layout`, and allocates in `merger->arena`. */
[[nodiscard]] bool renumbering_load(Renumbering *out, Merger *merger, const char *table,
                                    const RowLayout *layout, Error *err);

/* Replaces the renumbered ids in `row`, and flags a modified row in `report`. A new TEXT value is
 * valid until the next call. */
void renumbering_apply(const Renumbering *renumbering, MergeReport *report, Row *row);

#endif

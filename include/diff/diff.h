/* diff.h: the difference between two database states, each open on a connection.
 *
 * States are compared instead of replaying events, so the result is exact and net. */
#ifndef DIFF_DIFF_H
#define DIFF_DIFF_H

#include "db/schema.h"
#include "diff/touched.h"

/* Two versions of an object. One may be nullptr. */
typedef struct {
    const SchemaObject *before;
    const SchemaObject *after;
} ObjectPair;

typedef struct {
    Arena arena;
    sqlite3 *before;
    sqlite3 *after;
    Schema before_schema;
    Schema after_schema;
    const TouchedKeys *touched;
    LIST(ObjectPair) tables;      /* Tables whose rows or definitions may differ. */
    LIST(ObjectPair) definitions; /* Every object whose definition differs. */
} Diff;

/* Pairs the objects of `before` and `after`, without reading rows. `touched` must be sorted, and
 * must outlive `diff`. Call diff_close(), also after a failure. */
[[nodiscard]] bool diff_open(Diff *diff, sqlite3 *before, sqlite3 *after,
                             const TouchedKeys *touched, Error *err);

/* As diff_open(), from the `before` of `other`, which must outlive the diff. */
[[nodiscard]] bool diff_open_from(Diff *diff, const Diff *other, sqlite3 *after,
                                  const TouchedKeys *touched, Error *err);

/* Returns, by index in `before`, the object of `after` that each user object became, or nullptr. */
const SchemaObject **diff_find_successors(Arena *arena, const Schema *before, const Schema *after,
                                          const RenameLog *renames);

/* Appends the net renames and column drops of the diff, without the intermediate names of its
 * rename log. */
[[nodiscard]] bool diff_list_renames(RenameLog *out, Diff *diff, Error *err);

/* Accepts a zeroed `diff`. */
void diff_close(Diff *diff);

/* Return `pair.after`, or `pair.before` if the object was dropped; and its name. */
const SchemaObject *diff_get_object(ObjectPair pair);
const char *diff_get_name(ObjectPair pair);

bool diff_is_rename(ObjectPair pair);

#endif

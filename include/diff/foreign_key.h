/* foreign_key.h: a foreign key, and the queries that find its orphans: child rows without a parent.
 */
#ifndef DIFF_FOREIGN_KEY_H
#define DIFF_FOREIGN_KEY_H

#include "diff/cursor.h"
#include "diff/diff.h"

typedef struct {
    const char *child;
    const char *parent;
    StringVector child_columns;
    StringVector parent_columns;
    sqlite3_stmt *parent_probe; /* Both are set by key_reference_prepare_probes(). */
    sqlite3_stmt *orphan_probe;
    size_t probe_count;
    bool needs_scan;
    int *child_cells; /* Cell indexes in the table being diffed, or nullptr. */
    int *parent_cells;
} KeyReference;

typedef LIST(KeyReference) KeyReferenceList;

/* Appends the foreign keys of table `child` to `references`, in SQLite's order. Names are allocated
 * in `arena`. Call key_references_free(), also after a failure. */
[[nodiscard]] bool key_references_load(KeyReferenceList *references, Arena *arena, sqlite3 *db,
                                       const char *child, Error *err);

void key_references_free(KeyReferenceList *references);

/* If `reference` names no parent columns, sets them to the parent's primary key. */
[[nodiscard]] bool key_reference_resolve_parent_columns(KeyReference *reference, Arena *arena,
                                                        sqlite3 *db, Error *err);

/* Prepares a query for each orphaned key: its row count, then its values. With `for_one_key`, the
 * key is bound as parameters. The parent's affinity and collation apply, as in SQLite's own check.
 */
[[nodiscard]] bool key_reference_prepare_orphans(sqlite3_stmt **out, sqlite3 *db,
                                                 const Schema *schema,
                                                 const KeyReference *reference, bool for_one_key,
                                                 Error *err);

/* Prepares a query, for cursor_read_row(), of the child rows with the current key of `orphans`. */
[[nodiscard]] bool key_reference_prepare_children(sqlite3_stmt **out, const KeyReference *reference,
                                                  const RowLayout *child, sqlite3_stmt *orphans,
                                                  Error *err);

[[nodiscard]] bool key_reference_prepare_probes(KeyReference *reference, const Diff *diff,
                                                Error *err);

/* Hashes the current key of `orphans` as text, since a rebuild may change its type. */
uint64_t key_reference_hash_orphan(sqlite3_stmt *orphans);

/* Adds the row count of each orphaned key to `counts`, under key_reference_hash_orphan(). A foreign
 * key that does not match its parent has no orphans. */
[[nodiscard]] bool key_reference_count_orphans(NumberMap *counts, sqlite3 *db, const Schema *schema,
                                               const KeyReference *reference, Error *err);

#endif

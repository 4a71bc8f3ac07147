/* report.h: the conflicts of a merge, and the rows that the `resolve` argument affected. */
#ifndef MERGE_REPORT_H
#define MERGE_REPORT_H

#include "diff/cursor.h"

/* Appended during a merge to the name of a dropped object, if another object is renamed to that
 * name. It is removed from the report's JSON. */
#define DROPPED_SUFFIX " (localdb: dropped)"

/* Indexes into arrays that have one element per side. */
enum { REPORT_BASE, REPORT_OURS, REPORT_THEIRS, REPORT_SIDE_COUNT };
typedef struct {
    const char *table, *column;           /* The aligned names that the merge uses. */
    const char *names[REPORT_SIDE_COUNT]; /* The original names; null if a side lacks the column. */
} ColumnNames;

/* Initialize as {.max_bytes = ...}, and free with report_clear(). */
typedef struct {
    size_t max_bytes; /* The maximum length of `conflicts`, and of `renumbered`. */

    Buffer conflicts; /* JSON objects, up to `max_bytes`. */
    int64_t conflict_count;
    /* Of all conflicts, in any order. Excludes replayed values, which may depend on random(). */
    uint64_t conflicts_hash;
    int64_t resolved_count;
    int64_t both_touched_count; /* Rows that both sides changed, in conflict or not. */
    Buffer renumbered;          /* JSON objects, up to `max_bytes`. */
    int64_t renumbered_count;
    bool has_resolvable_conflict; /* `keep` or `apply` applies to a conflict, resolved or not. */
    bool has_id_collision;
    bool has_ambiguous_id;    /* Theirs references an id that identifies a different row in ours. */
    bool has_replaced_row;    /* `apply` discarded a row that ours added. */
    NumberMap row_flags;      /* From report_hash_row() or report_hash_table() to RowFlag bits. */
    NumberMap referenced_ids; /* Under `keep`: the colliding ids that rows of theirs refer to. */
    LIST(ColumnNames) column_names;
    Arena arena;
} MergeReport;

/* A resolved row intentionally differs from both sides. These flags exempt it from later checks. */
typedef enum {
    ROW_SKIPS_VERIFICATION = 1 << 0,
    ROW_SKIPS_REPLAY_CHECK = 1 << 1, /* On a table, applies only to its added rows. */
    ROW_KEY_INVALIDATED = 1 << 2,    /* This key of theirs identifies another row in the result. */
    ROW_PREFERS_OURS = 1 << 3,       /* Every cell that ours changed must have our value. */
} RowFlag;

/* One version of a row. `row` is null if that side does not have the row. */
typedef struct {
    const RowLayout *layout;
    const Row *row;
} RowVersion;

/* The reported key is that of the first version whose `row` is not null. */
typedef struct {
    const char *table;
    const char *column; /* The first conflicting column, or null. */
    const char *reason;
    RowVersion base, theirs, ours;
    RowVersion blocker;          /* Another row that has the same UNIQUE value. */
    RowVersion merged, replayed; /* The results of the strategies `rows` and `replay`. */
} RowConflict;

/* `base`, `ours` and `theirs` are SQL definitions; each may be null. */
typedef struct {
    const char *type;
    const char *name;
    const char *reason;
    const char *base, *ours, *theirs;
    bool is_from_replay; /* `ours` and `theirs` are the results of `rows` and `replay`. */
} DefinitionConflict;

/* These count `conflict`, and append it as JSON if it fits in `report->max_bytes`. They retain no
 * pointer to it. */
void report_add_row_conflict(MergeReport *report, const RowConflict *conflict);
void report_add_definition_conflict(MergeReport *report, const DefinitionConflict *conflict);
/* Stores a copy of `names`. A row that has a column with DROPPED_SUFFIX is reported with the
 * original column names of its side, because removing the suffix could duplicate a name. */
void report_add_column_names(MergeReport *report, ColumnNames names);
void report_add_renumbering(MergeReport *report, const char *table, int64_t from, int64_t to);

/* Fails with ERR_CONFLICT if `report->conflict_count` is not 0. */
[[nodiscard]] bool report_check_conflicts(const MergeReport *report, Error *err);

/* Returns true if `a` and `b` are equal in every column that both have, matched by name. */
bool report_have_equal_cells(RowVersion a, RowVersion b);

/* Hashes `table` and the key of `version`, or all its cells if it has no key. The hash is stable
 * across processes. */
uint64_t report_hash_row(const char *table, RowVersion version);
uint64_t report_hash_table(const char *table);

/* `flags` are RowFlag bits. If `version` has no key, they are set on `table` instead. */
void report_flag_row(MergeReport *report, const char *table, RowVersion version, unsigned flags);
void report_flag_table(MergeReport *report, const char *table, unsigned flags);
unsigned report_get_row_flags(const MergeReport *report, const char *table, RowVersion version);
unsigned report_get_table_flags(const MergeReport *report, const char *table);

/* Frees the contents of `report` and resets every member except `max_bytes`. */
void report_clear(MergeReport *report);

#endif

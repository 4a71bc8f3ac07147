/* merger.h: the state of one merge, and the helpers that its steps share. */
#ifndef MERGE_MERGER_H
#define MERGE_MERGER_H

#include "diff/table_diff.h"
#include "merge/merge.h"
#include "merge/verify.h"

/* Maps row ids in theirs to row ids in the result. */
typedef struct {
    const char *table;
    NumberMap ids;
    /* True if `resolve: "renumber"` assigned the ids, so foreign keys are updated too. False for
     * implicit rowids that were already in use. */
    bool is_renumbering;
} IdMap;

typedef struct {
    const MergeInput *input;
    MergeReport *report;
    sqlite3 *db; /* The connection to ours, which the merge writes. */
    TouchedKeys *touched;
    Arena arena;

    /* From the base to each side. Both use the object names of the result, so neither has renames.
     * `ours.after_schema` is the schema before any table was merged. */
    Diff theirs, ours;
    LIST(TableNames) original_names; /* Empty if neither side renamed anything. */

    LIST(IdMap *) id_maps;
    NumberMap referenced_collisions; /* Hashes of the colliding rows whose children `resolve` would
                                        reparent. */
    LIST(TableNames) merged_tables;  /* The input of verify_merge(). */
    LIST(SchemaObject) exact_definitions; /* SQL to store verbatim in sqlite_schema at the end. */
} Merger;

/* The three versions of a table. Each is null if that side lacks the table. */
typedef struct {
    const char *name;
    const SchemaObject *base, *ours, *theirs;
} MergeTable;

/* In the next three functions, `name` or `table` is the table's name in the result. */
MergeTable merger_find_table(const Merger *merger, const char *name);
TableNames merger_get_original_names(const Merger *merger, const char *name);
bool merger_is_selected(const Merger *merger, const char *table);

/* Appends `table` to `merger->merged_tables`, for verification. */
void merger_add_merged_table(Merger *merger, const MergeTable *table);

/* Compares the SQL definitions `a` and `b`, which may be null. ALTER TABLE changes quoting, so
 * after any rename they are compared by token. */
bool merger_is_same_definition(const Merger *merger, const char *a, const char *b);

/* Executes the first statement of `sql`, a definition from sqlite_schema, on `merger->db`. */
[[nodiscard]] bool merger_run_ddl(Merger *merger, const char *sql, Error *err);

/* Executes a write to sqlite_schema, and reloads the schema. `format` is as for sqlite3_mprintf().
 */
[[nodiscard]] bool merger_edit_schema_table(Merger *merger, Error *err, const char *format, ...);

/* Reloads the schema of `merger->db`. This disconnects every virtual table, discarding any cache of
 * its shadow tables. */
[[nodiscard]] bool merger_reload_schema(Merger *merger, Error *err);

/* Schedules `theirs->sql` to replace `ours->sql` at the end of the merge, when both must have the
 * same tokens. */
void merger_require_exact_sql(Merger *merger, const SchemaObject *ours, const SchemaObject *theirs);

/* Sets *out to true if `table` is identical in the base and ours, including rowids and shadow
 * tables. After an external write, false may mean unknown, unless `may_scan` allows a full scan.
 * Call it before `table` is written. */
[[nodiscard]] bool merger_is_unchanged_by_ours(bool *out, Merger *merger, const MergeTable *table,
                                               bool may_scan, Error *err);
[[nodiscard]] bool merger_is_unchanged_by_theirs(bool *out, Merger *merger, const MergeTable *table,
                                                 Error *err);

/* Bits of the `allowed` argument of merger_resolve_conflict(). */
constexpr unsigned ALLOW_KEEP = 1U << RESOLVE_KEEP;
constexpr unsigned ALLOW_APPLY = 1U << RESOLVE_APPLY;

/* Returns the requested resolution if its bit is set in `allowed`. Otherwise adds `conflict` to the
 * report and returns RESOLVE_NONE. */
Resolution merger_resolve_conflict(Merger *merger, const RowConflict *conflict, unsigned allowed);

void merger_report_table_conflict(Merger *merger, const MergeTable *table, const char *reason);

/* If `err` is ERR_QUERY_ERROR, reports it as a conflict of the object `type` `name`, and replaces
 * it with ERR_CONFLICT. Always returns false. */
[[nodiscard]] bool merger_report_failure(Merger *merger, const char *type, const char *name,
                                         Error *err);

/* Returns the id map of `table`, owned by `merger`. Returns null if there is none and `create` is
 * false. */
IdMap *merger_get_id_map(Merger *merger, const char *table, bool create);
void id_map_set(IdMap *map, int64_t from, int64_t to);
/* Returns the mapped id, or `id` if `map` is null or has no entry for it. */
int64_t id_map_get(const IdMap *map, int64_t id);

#endif

/* Rows with the same key on both sides are compared cell by cell. Rows without a key, or with a
 * nondeterministic key, are compared as multisets of their deterministic columns. */
#include "merge/result_comparison.h"

#include "text_index.h"

#include "db/connection.h"
#include "diff/ddl_merge.h"
#include "diff/pack.h"
#include "diff/sequence.h"

/* Pseudo-column names for hashing an added or removed row. */
static const char row_added[] = "\x01+", row_removed[] = "\x01-";

typedef struct {
    ResultComparison *comparison;
    MergeReport *report;
    TableDiff diff;
    Buffer packed;
    uint64_t
        *column_sums; /* Per cell: the sum of value hashes in `after` minus that in `before`. */
    NumberMap row_surplus; /* Maps a row hash to its count in `before` minus that in `after`. */
    bool is_second_pass;
} TableWalk;

typedef bool TableVisitor(TableWalk *walk, Error *err);

static uint64_t hash_cell(TableWalk *walk, uint64_t row_hash, const char *column)
{
    walk->packed.length = 0;
    pack_number(&walk->packed, row_hash);
    pack_string(&walk->packed, column);
    return pack_hash(&walk->packed);
}

static uint64_t hash_row(const TableWalk *walk, const RowLayout *layout, const Row *row)
{
    return report_hash_row(walk->diff.name, (RowVersion){layout, row});
}

static uint64_t hash_column(TableWalk *walk, size_t cell)
{
    return hash_cell(walk, report_hash_table(walk->diff.name), walk->diff.cells[cell].name);
}

static bool is_matched_by_key(const TableWalk *walk, const Row *before, const Row *after)
{
    return before && after && row_has_identity(&walk->diff.after, after->cells);
}

static void add_differing_cells(TableWalk *walk, NumberMap *set, const Row *before,
                                const Row *after)
{
    uint64_t row_hash = hash_row(walk, &walk->diff.after, after);
    for (size_t i = 0; i < walk->diff.cell_count; i++)
        if (!value_is_equal(&before->cells[i], &after->cells[i]))
            *number_map_get_or_insert(set, hash_cell(walk, row_hash, walk->diff.cells[i].name)) =
                true;
}

static bool visit_table(TableWalk walk, Diff *diff, ObjectPair pair, TableVisitor *visit,
                        Error *err)
{
    bool ok = table_diff_open(&walk.diff, diff, pair, err) && visit(&walk, err);
    buffer_free(&walk.packed);
    number_map_free(&walk.row_surplus);
    return ok;
}

static bool is_selected(const ResultComparison *comparison, ObjectPair pair)
{
    return table_filter_selects(comparison->filter, &diff_get_object(pair)->table, 1);
}

/* A virtual table of an unknown module is visited through its shadow tables. */
static bool visit_tables(TableWalk walk, Diff *diff, TableVisitor *visit, Error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < diff->tables.count; i++) {
        ObjectPair pair = diff->tables.items[i];
        if (!pair.after || !is_selected(walk.comparison, pair))
            continue;
        RowStorage storage = table_get_row_storage(&diff->after_schema, pair.after);
        if (storage == ROWS_STORED)
            ok = visit_table(walk, diff, pair, visit, err);
        for (size_t j = 0; ok && storage == ROWS_NONE && j < diff->after_schema.count; j++) {
            const SchemaObject *shadow = &diff->after_schema.objects[j];
            if (shadow->type == OBJECT_TABLE && shadow->owner == pair.after)
                ok = visit_table(
                    walk, diff,
                    (ObjectPair){schema_find(&diff->before_schema, OBJECT_TABLE, shadow->name),
                                 shadow},
                    visit, err);
        }
    }
    return ok;
}

static bool record_write(void *context, const Row *before, const Row *after, Error *)
{
    TableWalk *walk = context;
    NumberMap *writes = &walk->comparison->replay_writes;
    if (is_matched_by_key(walk, before, after)) {
        add_differing_cells(walk, writes, before, after);
        return true;
    }
    if (before)
        *number_map_get_or_insert(
            writes, hash_cell(walk, hash_row(walk, &walk->diff.before, before), row_removed)) =
            true;
    if (after)
        *number_map_get_or_insert(
            writes, hash_cell(walk, hash_row(walk, &walk->diff.after, after), row_added)) = true;
    return true;
}

static bool record_writes(TableWalk *walk, Error *err)
{
    return table_diff_visit_rows(&walk->diff, record_write, walk, err);
}

static bool load_replay_writes(ResultComparison *comparison, Error *err)
{
    Diff diff;
    comparison->has_replay_writes = true;
    bool ok = diff_open(&diff, comparison->ours, comparison->replayed.db,
                        comparison->replayed.changes, err) &&
              visit_tables((TableWalk){.comparison = comparison}, &diff, record_writes, err);
    diff_close(&diff);
    return ok;
}

static bool was_written(TableWalk *walk, uint64_t row_hash, const char *column)
{
    return number_map_get(&walk->comparison->replay_writes, hash_cell(walk, row_hash, column));
}

/* A resolution changes which rows are added and their ids, so added rows are not compared. */
static bool is_exempt(TableWalk *walk, const Row *merged, const Row *replayed)
{
    RowVersion version = replayed ? (RowVersion){&walk->diff.after, replayed}
                                  : (RowVersion){&walk->diff.before, merged};
    if (report_get_row_flags(walk->report, walk->diff.name, version) & ROW_SKIPS_REPLAY_CHECK)
        return true;
    if (!(report_get_table_flags(walk->report, walk->diff.name) & ROW_SKIPS_REPLAY_CHECK))
        return false;
    uint64_t row_hash = report_hash_row(walk->diff.name, version);
    return replayed ? was_written(walk, row_hash, row_added)
                    : !was_written(walk, row_hash, row_removed);
}

static void report_difference(TableWalk *walk, const Row *merged, const Row *replayed,
                              const char *column)
{
    report_add_row_conflict(
        walk->report,
        &(RowConflict){.table = walk->diff.name,
                       .column = column,
                       .reason = "the branch's SQL gives another result on the parent as it is now",
                       .merged = {&walk->diff.before, merged},
                       .replayed = {&walk->diff.after, replayed}});
}

static void compare_cells(TableWalk *walk, const Row *merged, const Row *replayed)
{
    uint64_t row_hash = hash_row(walk, &walk->diff.after, replayed);
    for (size_t i = 0; i < walk->diff.cell_count; i++) {
        const char *column = walk->diff.cells[i].name;
        if (value_is_equal(&merged->cells[i], &replayed->cells[i]) ||
            (number_map_get(&walk->comparison->nondeterministic,
                            hash_cell(walk, row_hash, column)) &&
             (was_written(walk, row_hash, column) || was_written(walk, row_hash, row_added))))
            continue;
        report_difference(walk, merged, replayed, column);
        return;
    }
}

/* The first pass counts the row, and the second reports it if its side has a surplus of such rows.
 */
static void compare_unmatched_row(TableWalk *walk, const Row *merged, const Row *replayed)
{
    const Row *row = merged ? merged : replayed;
    int sign = merged ? 1 : -1;
    Buffer cells = {};
    if (!row || is_exempt(walk, merged, replayed))
        return;
    for (size_t i = 0; i < walk->diff.cell_count; i++)
        if (!number_map_get(&walk->comparison->nondeterministic, hash_column(walk, i)))
            pack_value(&cells, &row->cells[i]);
    int64_t *surplus = number_map_get_or_insert(&walk->row_surplus, pack_hash(&cells));
    buffer_free(&cells);
    if (!walk->is_second_pass) {
        *surplus += sign;
    } else if (*surplus * sign > 0) {
        *surplus -= sign;
        report_difference(walk, merged, replayed, nullptr);
    }
}

static bool compare_row(void *context, const Row *merged, const Row *replayed, Error *err)
{
    TableWalk *walk = context;
    if (!walk->comparison->has_replay_writes && !load_replay_writes(walk->comparison, err))
        return false;
    if (!is_matched_by_key(walk, merged, replayed)) {
        compare_unmatched_row(walk, merged, nullptr);
        compare_unmatched_row(walk, nullptr, replayed);
    } else if (!walk->is_second_pass && !is_exempt(walk, merged, replayed)) {
        compare_cells(walk, merged, replayed);
    }
    return true;
}

static bool compare_rows(TableWalk *walk, Error *err)
{
    bool ok = table_diff_visit_rows(&walk->diff, compare_row, walk, err);
    walk->is_second_pass = true;
    return ok && (walk->row_surplus.count == 0 ||
                  table_diff_visit_rows(&walk->diff, compare_row, walk, err));
}

static void report_definition(MergeReport *report, const char *type, const char *name,
                              const char *merged, const char *replayed)
{
    report_add_definition_conflict(
        report,
        &(DefinitionConflict){
            .type = type,
            .name = name,
            .reason = "the branch's SQL gives another definition on the parent as it is now",
            .is_from_replay = true,
            .ours = merged,
            .theirs = replayed,
        });
}

static bool compare_definitions(ResultComparison *comparison, MergeReport *report, Diff *diff,
                                Error *err)
{
    for (size_t i = 0; i < diff->definitions.count; i++) {
        ObjectPair pair = diff->definitions.items[i];
        const char *merged = pair.before ? pair.before->sql : nullptr;
        const char *replayed = pair.after ? pair.after->sql : nullptr;
        if (is_selected(comparison, pair) &&
            !(merged && replayed && ddl_is_equivalent(merged, replayed)))
            report_definition(report, schema_get_type_name(diff_get_object(pair)->type),
                              diff_get_name(pair), merged, replayed);
    }
    for (const char *const *pragma = header_pragmas;
         *pragma && diff->touched->has_schema_change && comparison->filter->included.count == 0;
         pragma++) {
        int64_t merged, replayed;
        if (!connection_query_integer(&merged, diff->before, err, "PRAGMA %s", *pragma) ||
            !connection_query_integer(&replayed, diff->after, err, "PRAGMA %s", *pragma))
            return false;
        if (merged != replayed)
            report_definition(report, "pragma", *pragma,
                              arena_format(&diff->arena, "%lld", (long long)merged),
                              arena_format(&diff->arena, "%lld", (long long)replayed));
    }
    return true;
}

/* Opens the diff between two states derived from the same state. `scope` must outlive `diff`. */
static bool open_sibling_diff(Diff *diff, TouchedKeys *scope, DerivedState before,
                              DerivedState after, Error *err)
{
    touched_add_all(scope, before.changes);
    touched_add_all(scope, after.changes);
    touched_allow_moved_rows(scope);
    touched_sort_and_coalesce(scope);
    return diff_open(diff, before.db, after.db, scope, err);
}

bool result_comparison_run(ResultComparison *comparison, MergeReport *report, Error *err)
{
    TouchedKeys scope = {};
    Diff diff;
    report->conflicts.length = 0;
    report->conflict_count = 0;
    report->conflicts_hash = 0;
    bool ok = open_sibling_diff(&diff, &scope, comparison->merged, comparison->replayed, err) &&
              compare_definitions(comparison, report, &diff, err) &&
              (report->conflict_count > 0 ||
               (visit_tables((TableWalk){.comparison = comparison, .report = report}, &diff,
                             compare_rows, err) &&
                text_index_compare(report, &diff, err)));
    diff_close(&diff);
    touched_free(&scope);
    return ok;
}

static void add_to_column_sums(TableWalk *walk, const Row *row, bool is_subtracted)
{
    for (size_t i = 0; row && i < walk->diff.cell_count; i++) {
        walk->packed.length = 0;
        pack_value(&walk->packed, &row->cells[i]);
        uint64_t hash = pack_hash(&walk->packed);
        walk->column_sums[i] += is_subtracted ? -hash : hash;
    }
}

static bool sample_row(void *context, const Row *before, const Row *after, Error *)
{
    TableWalk *walk = context;
    if (is_matched_by_key(walk, before, after)) {
        add_differing_cells(walk, &walk->comparison->nondeterministic, before, after);
    } else {
        add_to_column_sums(walk, before, true);
        add_to_column_sums(walk, after, false);
    }
    return true;
}

static bool sample_rows(TableWalk *walk, Error *err)
{
    Arena arena = {};
    walk->column_sums = arena_allocate(&arena, (walk->diff.cell_count + 1) * sizeof(uint64_t));
    bool ok = table_diff_visit_rows(&walk->diff, sample_row, walk, err);
    for (size_t i = 0; i < walk->diff.cell_count; i++)
        if (walk->column_sums[i])
            *number_map_get_or_insert(&walk->comparison->nondeterministic, hash_column(walk, i)) =
                true;
    arena_free(&arena);
    return ok;
}

bool result_comparison_add_sample(ResultComparison *comparison, DerivedState branch,
                                  DerivedState replayed, Error *err)
{
    TouchedKeys scope = {};
    Diff diff;
    bool ok = open_sibling_diff(&diff, &scope, branch, replayed, err) &&
              visit_tables((TableWalk){.comparison = comparison}, &diff, sample_rows, err);
    diff_close(&diff);
    touched_free(&scope);
    return ok;
}

static bool check_stale_row(void *context, const Row *on_base, const Row *on_ours, Error *)
{
    TableWalk *walk = context;
    if (!is_matched_by_key(walk, on_base, on_ours))
        return true;
    const NumberMap *nondeterministic = &walk->comparison->nondeterministic;
    uint64_t row_hash = hash_row(walk, &walk->diff.after, on_ours);
    for (size_t i = 0; i < walk->diff.cell_count; i++) {
        const CellSource *cell = &walk->diff.cells[i];
        if (cell->before != NO_COLUMN && cell->after != NO_COLUMN &&
            !value_is_equal(&on_base->cells[i], &on_ours->cells[i]) &&
            (number_map_get(nondeterministic, hash_cell(walk, row_hash, cell->name)) ||
             number_map_get(nondeterministic, hash_column(walk, i)))) {
            report_difference(walk, on_base, on_ours, cell->name);
            break;
        }
    }
    return true;
}

static bool check_stale_rows(TableWalk *walk, Error *err)
{
    return !walk->diff.before.table_info ||
           table_diff_visit_rows(&walk->diff, check_stale_row, walk, err);
}

bool result_comparison_find_stale_cells(ResultComparison *comparison, MergeReport *report,
                                        DerivedState on_base, DerivedState on_ours, Error *err)
{
    TouchedKeys scope = {};
    Diff diff;
    bool ok = open_sibling_diff(&diff, &scope, on_base, on_ours, err) &&
              visit_tables((TableWalk){.comparison = comparison, .report = report}, &diff,
                           check_stale_rows, err);
    diff_close(&diff);
    touched_free(&scope);
    return ok;
}

void result_comparison_free(ResultComparison *comparison)
{
    number_map_free(&comparison->nondeterministic);
    number_map_free(&comparison->replay_writes);
}

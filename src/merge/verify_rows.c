/* The cells that change from ours to the result should be those that change from the base to
 * theirs. Two sums of hashes test that in one pass over the changed rows. The sums also differ in a
 * correct result if both sides wrote to one row or column, so on a mismatch each changed row is
 * looked up in all four states. */
#include "verify_private.h"

#include "diff/pack.h"
#include "diff/table_diff.h"

#include <stdlib.h>
#include <string.h>

typedef enum { IN_BASE, IN_THEIRS, IN_OURS, IN_RESULT, STATE_COUNT } VerifiedState;

typedef struct {
    Verifier *verifier;
    const char *name;
    TableDiff theirs, result;
    const RowLayout *layouts[STATE_COUNT];
    TableDiff *current_diff; /* Points to `theirs` or `result`. */

    Buffer packed;
    uint64_t *column_hashes; /* Per cell of `current_diff`. */
    uint64_t sum;

    bool has_comparable_keys;
    Cursor cursors[STATE_COUNT];
    Value *key_cells;
    NumberMap checked_rows;
    NumberMap keyless_counts[2]; /* Net additions by row hash: in theirs, and in the result. */
} TableVerification;

static uint64_t hash_value(TableVerification *check, const Value *value)
{
    check->packed.length = 0;
    pack_value(&check->packed, value);
    return pack_hash(&check->packed);
}

/* The finalizer of SplitMix64. */
static uint64_t mix_hashes(uint64_t a, uint64_t b)
{
    uint64_t hash = a * 0x9e3779b97f4a7c15U + b;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9U;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111ebU;
    return hash ^ hash >> 31;
}

/* Sums the cells of `row` that differ from `other`, each hashed with its key and column name. */
static uint64_t sum_cells(TableVerification *check, const RowLayout *layout, const Row *row,
                          const Row *other)
{
    if (!row)
        return 0;
    const TableInfo *table_info = layout->table_info;
    bool has_key = row_has_identity(layout, row->cells);
    uint64_t key = table_info->is_virtual ? (uint64_t)row->rowid : 0, sum = 0;
    for (size_t i = 0; has_key && i < table_info->key_count; i++)
        key = mix_hashes(
            key, hash_value(check, &row->cells[layout->cell_indexes[table_info->key[i].column]]));
    for (size_t i = 0; i < check->current_diff->cell_count; i++)
        if (!has_key || !other || !value_is_equal(&row->cells[i], &other->cells[i]))
            sum += mix_hashes(key + check->column_hashes[i], hash_value(check, &row->cells[i]));
    return has_key ? sum : mix_hashes(0, sum);
}

static bool add_to_sum(void *context, const Row *before, const Row *after, Error *)
{
    TableVerification *check = context;
    check->sum += sum_cells(check, &check->current_diff->after, after, before) -
                  sum_cells(check, &check->current_diff->before, before, after);
    return true;
}

static bool sum_changes(uint64_t *out, TableVerification *check, TableDiff *diff, Error *err)
{
    check->current_diff = diff;
    check->sum = 0;
    check->column_hashes =
        arena_allocate(&check->verifier->result.arena, (diff->cell_count + 1) * sizeof(uint64_t));
    for (size_t i = 0; i < diff->cell_count; i++)
        check->column_hashes[i] = report_hash_table(diff->cells[i].name);
    bool ok = table_diff_visit_rows(diff, add_to_sum, check, err);
    *out = check->sum;
    return ok;
}

static const TableInfo *get_table_info(const TableVerification *check, VerifiedState state)
{
    return check->layouts[state]->table_info;
}

/* Returns null if `state` lacks the row or `column`. */
static const Value *find_value(const TableVerification *check, VerifiedState state,
                               const char *column)
{
    const Row *row = check->cursors[state].row;
    int index = row ? table_info_find_column(get_table_info(check, state), column) : NO_COLUMN;
    return index == NO_COLUMN ? nullptr : &row->cells[check->layouts[state]->cell_indexes[index]];
}

static bool are_values_equal(const Value *a, const Value *b)
{
    return a && b ? value_is_equal(a, b) : a == b;
}

static bool is_cell_changed(const TableVerification *check, VerifiedState side, const char *column)
{
    return !are_values_equal(find_value(check, IN_BASE, column), find_value(check, side, column));
}

static bool row_contains(const TableVerification *check, VerifiedState state, const Value *value)
{
    const TableInfo *table_info = get_table_info(check, state);
    const Row *row = check->cursors[state].row;
    for (size_t i = 0; row && i < table_info->column_count; i++)
        if (value_is_equal(&row->cells[check->layouts[state]->cell_indexes[i]], value))
            return true;
    return false;
}

/* A column with the same name and position in every state cannot have been renamed. */
static bool is_stable_column(const TableVerification *check, size_t index, const char *name)
{
    for (VerifiedState state = 0; state < STATE_COUNT; state++) {
        const TableInfo *table_info = get_table_info(check, state);
        if (table_info && (index >= table_info->column_count ||
                           sqlite3_stricmp(table_info->columns[index].name, name) != 0))
            return false;
    }
    return true;
}

/* Returns true if `side` changed the base's columns other than by appending. */
static bool has_moved_columns(const TableVerification *check, VerifiedState side)
{
    const TableInfo *base = get_table_info(check, IN_BASE),
                    *table_info = get_table_info(check, side);
    return base && table_info &&
           table_info_count_common_columns(base, table_info) < base->column_count;
}

static bool is_row_changed(const TableVerification *check, VerifiedState side)
{
    const TableInfo *base = get_table_info(check, IN_BASE);
    bool is_changed = !check->cursors[IN_BASE].row != !check->cursors[side].row;
    for (size_t i = 0; base && i < base->column_count; i++)
        is_changed |= is_cell_changed(check, side, base->columns[i].name);
    return is_changed;
}

/* If one side moved columns and the other wrote to the row, column names are unreliable. A new
 * `value` must then occur in some cell of the result row. */
static bool is_new_value_preserved(const TableVerification *check, const Column *column,
                                   const Value *value)
{
    Value default_value;
    Error ignored;
    return row_contains(check, IN_RESULT, value) || row_contains(check, IN_BASE, value) ||
           (column_get_default(&default_value, &check->verifier->result.arena, column, &ignored) &&
            value_is_equal(value, &default_value));
}

/* Returns the first column whose result value should equal that of `side`, but does not. That
 * applies to the cells that the other side did not change or, if `has_priority`, to those that
 * `side` changed. */
static const char *find_incorrect_cell(const TableVerification *check, VerifiedState side,
                                       bool has_priority)
{
    VerifiedState other = side == IN_OURS ? IN_THEIRS : IN_OURS;
    const TableInfo *table_info = get_table_info(check, side);
    bool are_names_reliable = !(has_moved_columns(check, side) && is_row_changed(check, other)) &&
                              !(has_moved_columns(check, other) && is_row_changed(check, side));
    for (size_t i = 0; check->cursors[side].row && i < table_info->column_count; i++) {
        const Column *column = &table_info->columns[i];
        const Value *value = find_value(check, side, column->name);
        if (are_names_reliable || is_stable_column(check, i, column->name)
                ? (has_priority ? is_cell_changed(check, side, column->name)
                                : !is_cell_changed(check, other, column->name)) &&
                      !are_values_equal(value, find_value(check, IN_RESULT, column->name))
                : !is_new_value_preserved(check, column, value))
            return column->name;
    }
    return nullptr;
}

static bool seek_in_all_states(TableVerification *check, const RowLayout *layout, const Row *row,
                               Error *err)
{
    for (VerifiedState state = 0; state < STATE_COUNT; state++) {
        const RowLayout *target = check->layouts[state];
        const TableInfo *table_info = target->table_info;
        for (size_t i = 0; table_info && i < table_info->key_count; i++)
            check->key_cells[target->cell_indexes[table_info->key[i].column]] =
                row->cells[layout->cell_indexes[layout->table_info->key[i].column]];
        Cursor *cursor = &check->cursors[state];
        if (table_info &&
            !(table_info->is_virtual ? cursor_seek_rowid(cursor, row->rowid, err)
                                     : cursor_seek_key(cursor, check->key_cells, err)))
            return false;
    }
    return true;
}

static RowVersion get_version(const TableVerification *check, VerifiedState state)
{
    return (RowVersion){check->layouts[state], check->cursors[state].row};
}

static bool check_keyed_row(TableVerification *check, RowVersion version, Error *err)
{
    MergeReport *report = check->verifier->report;
    uint64_t hash = report_hash_row(check->name, version);
    unsigned flags = report_get_row_flags(report, check->name, version);
    bool prefers_ours = flags & ROW_PREFERS_OURS;
    if (number_map_get(&check->checked_rows, hash) ||
        (flags & ROW_SKIPS_VERIFICATION && !prefers_ours))
        return true;
    if (!seek_in_all_states(check, version.layout, version.row, err))
        return false;

    const Cursor *cursors = check->cursors;
    VerifiedState authoritative_side =
        !prefers_ours && !cursors[IN_BASE].row == !cursors[IN_OURS].row ? IN_THEIRS : IN_OURS;
    bool has_existence_mismatch = !cursors[authoritative_side].row != !cursors[IN_RESULT].row;
    const char *column =
        cursors[IN_RESULT].row ? find_incorrect_cell(check, IN_OURS, prefers_ours) : nullptr;
    if (cursors[IN_RESULT].row && !column && !prefers_ours)
        column = find_incorrect_cell(check, IN_THEIRS, false);
    if (!has_existence_mismatch && !column)
        return true;
    *number_map_get_or_insert(&check->checked_rows, hash) = true;
    report_add_row_conflict(
        report, &(RowConflict){
                    .table = check->name,
                    .column = column,
                    .reason = column ? "the result would not have the value and type that one side "
                                       "gave this cell"
                                     : "the result would lose or duplicate this row",
                    .base = get_version(check, IN_BASE),
                    .ours = cursors[IN_BASE].row || cursors[IN_THEIRS].row || cursors[IN_OURS].row
                                ? get_version(check, IN_OURS)
                                : version,
                    .theirs = get_version(check, IN_THEIRS),
                });
    return true;
}

static void count_keyless_row(TableVerification *check, RowVersion version, int increment)
{
    const TableInfo *table_info = version.layout->table_info;
    check->packed.length = 0;
    for (size_t i = 0; i < table_info->column_count; i++)
        if (is_stable_column(check, i, table_info->columns[i].name))
            pack_value(&check->packed, &version.row->cells[version.layout->cell_indexes[i]]);
    NumberMap *counts = &check->keyless_counts[check->current_diff == &check->result];
    *number_map_get_or_insert(counts, pack_hash(&check->packed)) += increment;
}

static bool check_row(void *context, const Row *before, const Row *after, Error *err)
{
    TableVerification *check = context;
    const RowVersion versions[] = {{&check->current_diff->before, before},
                                   {&check->current_diff->after, after}};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        RowVersion version = versions[i];
        if (!version.row)
            continue;
        if (!check->has_comparable_keys || !row_has_identity(version.layout, version.row->cells))
            count_keyless_row(check, version, i == 0 ? -1 : 1);
        else if ((i == 1 || !after) && !check_keyed_row(check, version, err))
            return false;
    }
    return true;
}

/* The result may remove fewer copies of a row than theirs did, since ours may have removed some. */
static bool are_keyless_counts_valid(const TableVerification *check)
{
    for (size_t side = 0; side < COUNT_OF(check->keyless_counts); side++) {
        const NumberMap *counts = &check->keyless_counts[side];
        for (size_t i = 0; i < counts->capacity; i++) {
            uint64_t hash = counts->slots[i].key;
            int64_t theirs = hash ? number_map_get(&check->keyless_counts[0], hash) : 0;
            int64_t result = hash ? number_map_get(&check->keyless_counts[1], hash) : 0;
            if (result < theirs || result > MAX_OF(theirs, 0))
                return false;
        }
    }
    return true;
}

/* Key columns may have been renamed. If a name is still in use, a rebuild may have reordered or
 * replaced the key instead. */
static bool has_comparable_key(const TableInfo *table_info, const TableInfo *result)
{
    bool is_comparable = table_info->key_count == result->key_count;
    for (size_t i = 0; is_comparable && i < table_info->key_count; i++) {
        int column =
            table_info_find_column(result, table_info->columns[table_info->key[i].column].name);
        is_comparable = column == NO_COLUMN || (size_t)column == result->key[i].column;
    }
    return is_comparable;
}

static bool check_each_row(TableVerification *check, Error *err)
{
    MergeReport *report = check->verifier->report;
    const TableInfo *result = get_table_info(check, IN_RESULT);
    check->has_comparable_keys = true;
    for (VerifiedState state = 0; state < STATE_COUNT; state++) {
        const TableInfo *table_info = get_table_info(check, state);
        check->cursors[state].layout = check->layouts[state];
        check->has_comparable_keys &= !table_info || has_comparable_key(table_info, result);
    }
    check->key_cells =
        arena_allocate(&check->verifier->result.arena,
                       (check->theirs.cell_count + check->result.cell_count) * sizeof(Value));
    bool ok = table_diff_visit_rows(check->current_diff = &check->theirs, check_row, check, err) &&
              table_diff_visit_rows(check->current_diff = &check->result, check_row, check, err);
    if (ok && !(report_get_table_flags(report, check->name) & ROW_SKIPS_VERIFICATION) &&
        !are_keyless_counts_valid(check))
        report_add_definition_conflict(
            report, &(DefinitionConflict){
                        .type = "table",
                        .name = check->name,
                        .reason = "the result would change rows without a key that neither side "
                                  "changed in that way"});
    for (VerifiedState state = 0; state < STATE_COUNT; state++)
        cursor_close(&check->cursors[state]);
    number_map_free(&check->checked_rows);
    number_map_free(&check->keyless_counts[0]);
    number_map_free(&check->keyless_counts[1]);
    return ok;
}

static const SchemaObject *find_table(const Schema *schema, const char *name)
{
    return name ? schema_find(schema, OBJECT_TABLE, name) : nullptr;
}

/* After a column rename, a name may refer to different values in every row, so the full table is
 * compared. */
static bool open_by_name(TableDiff *out, Diff *diff, const char *before, const char *after,
                         Error *err)
{
    ObjectPair pair = {find_table(&diff->before_schema, before),
                       find_table(&diff->after_schema, after)};
    if (!pair.before && !pair.after)
        return true;
    if (!table_diff_open(out, diff, pair, err))
        return false;
    if (out->before.table_info && out->after.table_info &&
        table_info_count_common_columns(out->before.table_info, out->after.table_info) <
            out->before.table_info->column_count)
        out->scope = nullptr;
    return true;
}

bool verify_table_rows(Verifier *verifier, const TableNames *names, Error *err)
{
    TableVerification check = {
        .verifier = verifier,
        .name = names->result,
        .layouts = {&check.theirs.before, &check.theirs.after, &check.result.before,
                    &check.result.after},
    };
    /* The rows of a dropped table were checked against those of the base before it was dropped. */
    if (!find_table(&verifier->result.after_schema, names->result) ||
        !find_table(&verifier->theirs.after_schema, names->theirs))
        return true;
    uint64_t their_sum, result_sum;
    bool ok = open_by_name(&check.theirs, &verifier->theirs, names->base, names->theirs, err) &&
              open_by_name(&check.result, &verifier->result, names->ours, names->result, err) &&
              sum_changes(&their_sum, &check, &check.theirs, err) &&
              sum_changes(&result_sum, &check, &check.result, err) &&
              (their_sum == result_sum || check_each_row(&check, err));
    buffer_free(&check.packed);
    return ok;
}

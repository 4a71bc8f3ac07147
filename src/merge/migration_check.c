#include "migration_check.h"

#include "base/deadline.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* Without DDL, fewer changed values may be separate edits, unless all are scaled by one factor. */
constexpr int64_t MIN_UPDATED_ROW_COUNT = 5;
/* Limits the scan of a column whose values are inconclusive, such as NULL in every row. */
constexpr int64_t MAX_INCONCLUSIVE_ROW_COUNT = 20;

typedef enum {
    COLUMN_NOT_MIGRATED,
    COLUMN_REDEFINED,     /* No value has been compared yet. */
    COLUMN_MIGRATED,      /* Every value that has been compared differs. */
    COLUMN_MAYBE_UPDATED, /* Not redefined, and every value that has been compared differs. */
} ColumnState;

/* Statistics of the compared rows, for a column in the state COLUMN_MAYBE_UPDATED. */
typedef struct {
    int64_t converted_count; /* Changed values for which is_scalable() was true. */
    int64_t filled_count;    /* Changed values that were NULL, zero or empty. */
    bool has_unfilled_value;
    bool has_unchanged_format; /* A converted value has the same format as before. */
    bool has_distinct_values;  /* The converted values were not all equal. */
    double first_value;
    double factor; /* The ratio of new to old value if it is constant; otherwise NAN. */
} ColumnUpdates;

typedef struct {
    Merger *merger;
    const MergeTable *table;
    bool is_migrated_by_theirs; /* If false, ours is checked for a migration. */
    TableDiff migration;        /* From the base to the migrating side. */
    TableDiff writes;           /* From the base to the other side. */
    ColumnState *states;        /* Per cell of `migration`; the base's columns come first. */
    ColumnUpdates *updates;     /* Indexed like `states`. */
    size_t candidate_count;
    int64_t compared_row_count;
} MigrationCheck;

/* A unit conversion does not change NULL, zero or an empty string. */
static bool is_scalable(const Value *value)
{
    switch (value->type) {
    case SQLITE_NULL:
        return false;
    case SQLITE_INTEGER:
        return value->integer != 0;
    case SQLITE_FLOAT:
        return value->real != 0;
    default:
        return value->length > 0;
    }
}

/* `diff` uses the names of the result, so renames are read from `merger->input`. */
static bool find_redefined_columns(MigrationCheck *check, const Diff *diff, Error *err)
{
    Merger *merger = check->merger;
    const MergeInput *input = merger->input;
    const TableDiff *migration = &check->migration;
    const TouchedKeys *changes =
        check->is_migrated_by_theirs ? input->their_changes : input->our_changes;
    TableNames names = merger_get_original_names(merger, check->table->name);
    TableInfo base;
    if (!table_info_load(&base, &merger->arena, input->base.db, names.base, err))
        return false;
    bool is_rebuilt = touched_get_flags(diff->touched, check->table->name) & TOUCH_DROPPED;
    check->states =
        arena_allocate(&merger->arena, (migration->cell_count + 1) * sizeof *check->states);
    check->updates =
        arena_allocate(&merger->arena, (migration->cell_count + 1) * sizeof *check->updates);
    for (size_t i = 0; i < base.column_count; i++) {
        const Column *column = &base.columns[i];
        int index = migration->cells[i].after;
        const char *new_name = rename_log_find_column(
            &changes->renames, names.base, check->is_migrated_by_theirs ? names.theirs : names.ours,
            column->name, MATCH_TRACED);
        if (index != NO_COLUMN &&
            (is_rebuilt || !new_name || sqlite3_stricmp(new_name, column->name) != 0 ||
             sqlite3_stricmp(column->type, migration->after.table_info->columns[index].type) !=
                 0)) {
            check->states[i] = COLUMN_REDEFINED;
            check->candidate_count++;
        } else if (index != NO_COLUMN && !check->is_migrated_by_theirs) {
            check->states[i] = COLUMN_MAYBE_UPDATED;
            check->candidate_count++;
        }
    }
    return true;
}

static double get_numeric_value(const Value *value)
{
    return value->type == SQLITE_INTEGER ? (double)value->integer
           : value->type == SQLITE_FLOAT ? value->real
                                         : NAN;
}

/* Hashes the type of `value` and, for text, its punctuation and its runs of digits, lowercase and
 * uppercase letters. An edit usually preserves this, and a conversion does not. */
static uint64_t hash_format(const Value *value)
{
    uint64_t hash = value->type == SQLITE_FLOAT ? SQLITE_INTEGER : value->type;
    int previous_class = 0;
    for (size_t i = 0; value->type == SQLITE_TEXT && i < value->length; i++) {
        int byte = (unsigned char)value->bytes[i];
        int class = isdigit(byte)                   ? '0'
                    : isupper(byte)                 ? 'A'
                    : islower(byte) || byte >= 0x80 ? 'a'
                                                    : byte;
        if (class != previous_class)
            hash = hash * 131 + (uint64_t)class;
        previous_class = class;
    }
    return hash;
}

/* Updates the statistics in `updates`. Returns false once they rule out a conversion of every row.
 */
static bool count_update(ColumnUpdates *updates, const Value *base, const Value *updated,
                         int64_t compared_row_count)
{
    if (value_is_equal(base, updated)) {
        updates->has_unfilled_value = true;
        return !is_scalable(base) &&
               (updates->converted_count || compared_row_count < MAX_INCONCLUSIVE_ROW_COUNT);
    }
    if (!is_scalable(base)) {
        updates->filled_count++;
        return true;
    }
    double factor = get_numeric_value(updated) / get_numeric_value(base);
    bool is_same_factor = fabs(factor - updates->factor) < fabs(factor) / 1000;
    if (updates->converted_count++ == 0) {
        updates->factor = factor;
        updates->first_value = get_numeric_value(base);
    } else if (!is_same_factor) {
        updates->factor = NAN;
    }
    updates->has_distinct_values |= get_numeric_value(base) != updates->first_value;
    updates->has_unchanged_format |= hash_format(base) == hash_format(updated);
    return isnormal(updates->factor) || !updates->has_unchanged_format;
}

static void compare_rows(MigrationCheck *check, const Row *base, const Row *migrated)
{
    check->compared_row_count++;
    for (size_t i = 0; i < check->migration.cell_count; i++) {
        ColumnState *state = &check->states[i];
        const Value *before = &base->cells[i], *after = &migrated->cells[i];
        if (*state == COLUMN_NOT_MIGRATED)
            continue;
        if (*state == COLUMN_MAYBE_UPDATED) {
            if (!count_update(&check->updates[i], before, after, check->compared_row_count))
                *state = COLUMN_NOT_MIGRATED;
        } else if (is_scalable(before)) {
            *state = value_is_equal(before, after) ? COLUMN_NOT_MIGRATED : COLUMN_MIGRATED;
        }
        check->candidate_count -= *state == COLUMN_NOT_MIGRATED;
    }
}

/* Returns true if the UPDATE of every row would also have changed `value`. */
static bool has_missed_update(const ColumnUpdates *updates, const Value *value)
{
    if (!is_scalable(value))
        return !updates->has_unfilled_value && updates->filled_count >= MIN_UPDATED_ROW_COUNT;
    return updates->converted_count >= MIN_UPDATED_ROW_COUNT ||
           (isnormal(updates->factor) && updates->has_distinct_values);
}

/* Stops once every candidate column has an unchanged value. Keyless rows are matched by rowid,
 * which is valid after a rebuild only if every rowid still exists. */
static bool find_migrated_columns(MigrationCheck *check, Error *err)
{
    const TableDiff *migration = &check->migration;
    bool by_key = migration->has_same_key;
    Cursor base = {}, migrated = {.layout = &migration->after};
    if (!by_key && !(migration->before.table_info->rowid && migration->after.table_info->rowid))
        check->candidate_count = 0;
    bool ok = check->candidate_count == 0 || cursor_scan(&base, &migration->before, nullptr, err);
    while (ok && check->candidate_count && (ok = cursor_next(&base, err) && deadline_check(err)) &&
           base.row) {
        ok = by_key ? cursor_seek_key(&migrated, base.row->cells, err)
                    : cursor_seek_rowid(&migrated, base.row->rowid, err);
        if (ok && migrated.row)
            compare_rows(check, base.row, migrated.row);
        else if (!by_key && !migration->preserves_rowids)
            check->candidate_count = 0;
    }
    cursor_close(&base);
    cursor_close(&migrated);
    return ok;
}

/* A cell that both `written` and the migration changed is skipped: the row merge reports it. */
static const char *find_unmigrated_column(const MigrationCheck *check, const Row *base,
                                          const Row *written)
{
    for (size_t i = 0; written && i < check->migration.before.table_info->column_count; i++) {
        const Value *value = &written->cells[i];
        if (check->writes.cells[i].after == NO_COLUMN)
            continue;
        bool is_new_value = !base || (is_scalable(value) && !is_scalable(&base->cells[i]));
        if (check->states[i] == COLUMN_MAYBE_UPDATED
                ? is_new_value && has_missed_update(&check->updates[i], value)
                : check->states[i] == COLUMN_MIGRATED && is_scalable(value) && is_new_value)
            return check->writes.cells[i].name;
    }
    return nullptr;
}

static bool report_unmigrated_row(void *context, const Row *base, const Row *written, Error *)
{
    const MigrationCheck *check = context;
    RowConflict conflict = {
        .table = check->table->name,
        .column = find_unmigrated_column(check, base, written),
        .reason = check->is_migrated_by_theirs
                      ? "the operation migrated every value of this column, and the undo cannot "
                        "convert this newer value back"
                      : "every value of this column has been migrated since, and the undo can only "
                        "restore this older value unconverted",
        .base = {&check->writes.before, base},
    };
    *(check->is_migrated_by_theirs ? &conflict.ours : &conflict.theirs) =
        (RowVersion){&check->writes.after, written};
    if (conflict.column)
        merger_resolve_conflict(check->merger, &conflict,
                                check->is_migrated_by_theirs ? ALLOW_KEEP : ALLOW_APPLY);
    return true;
}

static bool check_side(Merger *merger, const MergeTable *table, bool is_migrated_by_theirs,
                       Error *err)
{
    MigrationCheck check = {
        .merger = merger, .table = table, .is_migrated_by_theirs = is_migrated_by_theirs};
    Diff *diffs[] = {&merger->ours, &merger->theirs};
    const ObjectPair pairs[] = {{table->base, table->ours}, {table->base, table->theirs}};
    Diff *diff = diffs[is_migrated_by_theirs];
    if (is_migrated_by_theirs && merger->original_names.count == 0 &&
        !(touched_get_flags(diff->touched, table->name) & TOUCH_DROPPED) &&
        strcmp(table->base->sql, pairs[is_migrated_by_theirs].after->sql) == 0)
        return true;
    return table_diff_open(&check.migration, diff, pairs[is_migrated_by_theirs], err) &&
           find_redefined_columns(&check, diff, err) && find_migrated_columns(&check, err) &&
           (check.candidate_count == 0 ||
            (table_diff_open(&check.writes, diffs[!is_migrated_by_theirs],
                             pairs[!is_migrated_by_theirs], err) &&
             table_diff_visit_rows(&check.writes, report_unmigrated_row, &check, err)));
}

bool migration_check_table(Merger *merger, const MergeTable *table, Error *err)
{
    return !merger->input->is_undo || !table->base ||
           (check_side(merger, table, true, err) && check_side(merger, table, false, err));
}

/* Finds the rows that differ between two versions of a table:
 *
 * - by rowid, if that is the key or rows cannot have moved;
 * - by key, if both sides declare the same one. Both are scanned in parallel, with a lookup for
 * each row that is out of order;
 * - otherwise by content, as multisets.
 *
 * Each uses bounded memory, and time proportional to the rows read. */
#include "diff/pack.h"
#include "diff/table_diff.h"

#include "base/deadline.h"
#include "db/connection.h"

#include <stdlib.h>

constexpr uint64_t CONTENT_ROWS_PER_PASS = 1'500'000;

typedef struct {
    TableDiff *table;
    RowVisitor *visit;
    void *context;
    Cursor before_probe;
    Cursor after_probe;
    Buffer packed;
    NumberMap counts; /* By row hash: the count before minus the count after. */
    uint64_t pass;
    uint64_t pass_count;
    uint64_t rows_read;
} RowScan;

typedef bool RowPairHandler(RowScan *scan, const Row *before, const Row *after, Error *err);

/* Calls the visitor for a row that exists on one side only, or whose versions differ. */
static bool report_if_different(RowScan *scan, const Row *before, const Row *after, Error *err)
{
    size_t equal_count = 0, count = scan->table->cell_count;
    if (before && after) {
        scan->table->retained_rows++;
        while (equal_count < count &&
               value_is_equal(&before->cells[equal_count], &after->cells[equal_count]))
            equal_count++;
        if (equal_count == count)
            return true;
    }
    return (!before && !after) || scan->visit(scan->context, before, after, err);
}

static bool check_deadline(RowScan *scan, Error *err)
{
    if (++scan->rows_read % 4096 != 0)
        return true;
    deadline_set_progress("comparing rows", scan->rows_read, 0);
    return deadline_check(err);
}

static bool open_cursors(Cursor *before, Cursor *after, const TableDiff *table, Error *err)
{
    *after = (Cursor){};
    return cursor_scan(before, &table->before, table->scope, err) &&
           cursor_scan(after, &table->after, table->scope, err) && cursor_next(before, err) &&
           cursor_next(after, err);
}

static bool both_have_rowids(const TableDiff *table)
{
    return table->before.table_info && table->before.table_info->rowid && table->after.table_info &&
           table->after.table_info->rowid;
}

/* Calls `handle_pair` once for each rowid, or once for each row if a side has no rowid. */
static bool scan_by_rowid(RowScan *scan, RowPairHandler *handle_pair, Error *err)
{
    Cursor before, after;
    bool can_pair = both_have_rowids(scan->table);
    bool ok = open_cursors(&before, &after, scan->table, err);
    while (ok && (before.row || after.row)) {
        const Row *old_row = before.row, *new_row = after.row;
        if (old_row && new_row && (!can_pair || old_row->rowid < new_row->rowid))
            new_row = nullptr;
        else if (old_row && new_row && new_row->rowid < old_row->rowid)
            old_row = nullptr;
        ok = handle_pair(scan, old_row, new_row, err) && (!old_row || cursor_next(&before, err)) &&
             (!new_row || cursor_next(&after, err)) && check_deadline(scan, err);
    }
    cursor_close(&before);
    cursor_close(&after);
    return ok;
}

static bool has_equal_key(const TableDiff *table, const Row *a, const Row *b)
{
    const TableInfo *table_info = table->before.table_info;
    for (size_t i = 0; i < table_info->key_count; i++) {
        size_t cell = table->before.cell_indexes[table_info->key[i].column];
        if (!value_is_equal(&a->cells[cell], &b->cells[cell]))
            return false;
    }
    return true;
}

/* Finds the row of `probe` whose key is binary equal to that of `row`, ignoring the collation. */
static bool find_matching_row(const Row **out, RowScan *scan, Cursor *probe, const Row *row,
                              Error *err)
{
    const TouchedTable *scope = scan->table->scope;
    *out = nullptr;
    if (scope && (scope->flags == TOUCH_INSERTED || scope->flags == TOUCH_DELETED))
        return true;
    if (!cursor_seek_key(probe, row->cells, err))
        return false;
    *out = probe->row && has_equal_key(scan->table, row, probe->row) ? probe->row : nullptr;
    return true;
}

static bool match_pair_by_key(RowScan *scan, const Row *before, const Row *after, Error *err)
{
    const Row *match;
    if (before && after && has_equal_key(scan->table, before, after))
        return report_if_different(scan, before, after, err);
    if (before && !(find_matching_row(&match, scan, &scan->after_probe, before, err) &&
                    report_if_different(scan, before, match, err)))
        return false;
    /* A matched `after` row is reported when the scan reaches its match. */
    return !after || (find_matching_row(&match, scan, &scan->before_probe, after, err) &&
                      (match || report_if_different(scan, nullptr, after, err)));
}

/* If only one of the rows has no match, sets the other to nullptr, so that its cursor does not
 * advance. */
static bool select_unmatched_row(RowScan *scan, const Row **before, const Row **after, Error *err)
{
    const Row *match;
    if (!find_matching_row(&match, scan, &scan->after_probe, *before, err))
        return false;
    if (!match) {
        *after = nullptr;
        return true;
    }
    if (!find_matching_row(&match, scan, &scan->before_probe, *after, err))
        return false;
    if (!match)
        *before = nullptr;
    return true;
}

static bool scan_in_key_order(RowScan *scan, Error *err)
{
    Cursor before, after;
    bool ok = open_cursors(&before, &after, scan->table, err);
    while (ok && (before.row || after.row)) {
        const Row *old_row = before.row, *new_row = after.row;
        ok = (!old_row || !new_row || has_equal_key(scan->table, old_row, new_row) ||
              select_unmatched_row(scan, &old_row, &new_row, err)) &&
             match_pair_by_key(scan, old_row, new_row, err) &&
             (!old_row || cursor_next(&before, err)) && (!new_row || cursor_next(&after, err)) &&
             check_deadline(scan, err);
    }
    cursor_close(&before);
    cursor_close(&after);
    return ok;
}

/* The touched keys may contain duplicates, including keys that are equal only by collation. */
static bool is_first_visit(RowScan *scan, const Row *row)
{
    const RowLayout *layout = &scan->table->before;
    scan->packed.length = 0;
    for (size_t i = 0; i < layout->table_info->key_count; i++)
        pack_value(&scan->packed,
                   &row->cells[layout->cell_indexes[layout->table_info->key[i].column]]);
    return (*number_map_get_or_insert(&scan->counts, pack_hash(&scan->packed)))++ == 0;
}

static bool visit_key(RowScan *scan, const Value *cells, Error *err)
{
    if (!cursor_seek_key(&scan->before_probe, cells, err) ||
        !cursor_seek_key(&scan->after_probe, cells, err))
        return false;
    const Row *before = scan->before_probe.row, *after = scan->after_probe.row;
    if ((!before && !after) || !is_first_visit(scan, before ? before : after))
        return true;
    if (before && after && !has_equal_key(scan->table, before, after))
        return report_if_different(scan, before, nullptr, err) &&
               report_if_different(scan, nullptr, after, err);
    return report_if_different(scan, before, after, err);
}

static bool scan_touched_keys(RowScan *scan, Error *err)
{
    const RowLayout *layout = &scan->table->before;
    const Buffer *keys = &scan->table->scope->keys;
    Unpacker unpacker = {.position = keys->data, .remaining_bytes = keys->length};
    Value *cells = memory_allocate(layout->cell_count * sizeof *cells);
    bool ok = true;
    while (ok && unpacker.remaining_bytes && !unpacker.is_malformed) {
        for (size_t i = 0; i < layout->table_info->key_count; i++)
            cells[layout->cell_indexes[layout->table_info->key[i].column]] =
                unpack_value(&unpacker);
        ok = visit_key(scan, cells, err) && check_deadline(scan, err);
    }
    free(cells);
    return ok;
}

/* True if both rows exist and are equal in every common column. */
static bool is_unmoved(const TableDiff *table, const Row *before, const Row *after)
{
    for (size_t i = 0; before && after && i < table->cell_count; i++)
        if (table->cells[i].before != NO_COLUMN && table->cells[i].after != NO_COLUMN &&
            !value_is_equal(&before->cells[i], &after->cells[i]))
            return false;
    return before && after;
}

/* Returns nullptr if `row` is nullptr or its hash belongs to another pass. */
static int64_t *get_row_counter(RowScan *scan, const Row *row)
{
    if (!row)
        return nullptr;
    scan->packed.length = 0;
    for (size_t i = 0; i < scan->table->cell_count; i++)
        pack_value(&scan->packed, &row->cells[i]);
    uint64_t hash = pack_hash(&scan->packed);
    return (hash >> 32) % scan->pass_count == scan->pass
               ? number_map_get_or_insert(&scan->counts, hash)
               : nullptr;
}

static bool count_pair(RowScan *scan, const Row *before, const Row *after, Error *err)
{
    if (is_unmoved(scan->table, before, after))
        return scan->pass > 0 || report_if_different(scan, before, after, err);
    int64_t *count = get_row_counter(scan, before);
    if (count)
        ++*count;
    count = get_row_counter(scan, after);
    if (count)
        --*count;
    return true;
}

static bool report_surplus(RowScan *scan, const Row *before, const Row *after, Error *err)
{
    if (is_unmoved(scan->table, before, after))
        return true;
    int64_t *count = get_row_counter(scan, before);
    bool is_removed = count && *count > 0;
    if (is_removed)
        --*count;
    else if (count)
        scan->table->retained_rows++;
    count = get_row_counter(scan, after);
    bool is_added = count && *count < 0;
    if (is_added)
        ++*count;
    if (is_removed && is_added && scan->table->preserves_rowids)
        return report_if_different(scan, before, after, err);
    return (!is_removed || report_if_different(scan, before, nullptr, err)) &&
           (!is_added || report_if_different(scan, nullptr, after, err));
}

static bool count_rows(uint64_t *total, const RowLayout *layout, const TouchedTable *scope,
                       Error *err)
{
    int64_t count = 0;
    for (size_t i = 0; scope && i < scope->ranges.count; i++)
        count += scope->ranges.items[i].last - scope->ranges.items[i].first + 1;
    bool ok = scope || connection_query_integer(&count, layout->db, err,
                                                "SELECT count(*) FROM main.\"%w\" NOT INDEXED",
                                                layout->table_info->table);
    *total += (uint64_t)count;
    return ok;
}

/* Each pass covers one partition of the hashes, so that the counters fit in memory. */
static bool scan_by_content(RowScan *scan, Error *err)
{
    const TableDiff *table = scan->table;
    uint64_t row_count = 0;
    bool ok = count_rows(&row_count, &table->before, table->scope, err) &&
              count_rows(&row_count, &table->after, table->scope, err);
    scan->pass_count = 1 + row_count / CONTENT_ROWS_PER_PASS;
    for (scan->pass = 0; ok && scan->pass < scan->pass_count; scan->pass++) {
        ok = scan_by_rowid(scan, count_pair, err) &&
             (scan->counts.count == 0 || scan_by_rowid(scan, report_surplus, err));
        number_map_free(&scan->counts);
    }
    return ok;
}

static bool rowid_identifies_rows(const TableDiff *table)
{
    const TableInfo *before = table->before.table_info, *after = table->after.table_info;
    const unsigned move_flags = TOUCH_INSERTED | TOUCH_DELETED;
    if (before->rowid_is_key && after->rowid_is_key)
        return table->has_same_key || before->is_virtual;
    return table->scope && before->key_count == 0 &&
           (table->scope->flags & move_flags) != move_flags;
}

static bool scan_rows(RowScan *scan, Error *err)
{
    const TableDiff *table = scan->table;
    if (table->scope && table->scope->ranges.count == 0 && table->scope->keys.length == 0)
        return true;
    if (!table->before.table_info || !table->after.table_info || rowid_identifies_rows(table))
        return scan_by_rowid(scan, report_if_different, err);
    if (!table->has_same_key)
        return scan_by_content(scan, err);
    if (both_have_rowids(table))
        return scan_by_rowid(scan, match_pair_by_key, err);
    return table->scope ? scan_touched_keys(scan, err) : scan_in_key_order(scan, err);
}

bool table_diff_visit_rows(TableDiff *table, RowVisitor *visit, void *context, Error *err)
{
    RowScan scan = {
        .table = table,
        .visit = visit,
        .context = context,
        .before_probe.layout = &table->before,
        .after_probe.layout = &table->after,
    };
    table->retained_rows = 0;
    bool ok = scan_rows(&scan, err);
    cursor_close(&scan.before_probe);
    cursor_close(&scan.after_probe);
    buffer_free(&scan.packed);
    number_map_free(&scan.counts);
    return ok;
}

#include "diff/impact_rows.h"

#include "impact_row.h"
#include "impact_virtual.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

constexpr size_t TRAILER_BYTES = 80;

/* A position among the differing rows. */
typedef struct {
    int64_t skip_count;
    bool has_rowid;
    int64_t rowid;
} DiffPosition;

typedef struct {
    Buffer *out;
    TableDiff table;
    size_t max_length; /* The size limit of `out`. */
    int64_t max_rows;
    int64_t remaining_skip_count;
    int64_t row_count;
    DiffPosition position; /* The position of the current row. */
    bool is_full;
} RowPager;

void impact_write_row(Buffer *out, const TableDiff *table, const Row *before, const Row *after)
{
    json_write_string(out, "op", !before ? "added" : after ? "changed" : "removed");
    table_write_key(out, before ? &table->before : &table->after, before ? before : after);
    if (before && table->storage == ROWS_STORED)
        table_write_cells(out, "before", &table->before, before, after);
    if (after && table->storage == ROWS_STORED)
        table_write_cells(out, "after", &table->after, after, before);
}

static bool set_cursor_error(const char *cursor, Error *err)
{
    return error_set(err, ERR_BAD_ARGUMENT, "Pass 0, or the nextCursor of the previous page.",
                     "{param:cursor} '%.60s' is not valid for this table", cursor);
}

static bool parse_cursor(DiffPosition *out, const char *cursor, Error *err)
{
    const char *number = cursor;
    char *end;

    errno = 0;
    *out = (DiffPosition){.skip_count = strtoll(number, &end, 10), .rowid = INT64_MIN};
    out->has_rowid = end != number && *end == '@';
    if (out->has_rowid) {
        number = end + 1;
        out->rowid = strtoll(number, &end, 10);
    }
    return (end != number && !*end && errno == 0 && out->skip_count >= 0) ||
           set_cursor_error(cursor, err);
}

static void write_cursor(Buffer *out, DiffPosition position)
{
    Buffer cursor = {};

    buffer_format(&cursor, position.has_rowid ? "%" PRId64 "@%" PRId64 : "%" PRId64,
                  position.skip_count, position.rowid);
    json_write_string(out, "nextCursor", buffer_get_string(&cursor));
    buffer_free(&cursor);
}

static bool is_absent_or_has_rowids(const TableInfo *table_info)
{
    return !table_info || (table_info->rowid && !table_info->is_virtual);
}

/* True if the rows of `table` are visited in rowid order, so that a scan can resume at a rowid. */
static bool can_resume(const TableDiff *table)
{
    const TableInfo *before = table->before.table_info, *after = table->after.table_info;
    return is_absent_or_has_rowids(before) && is_absent_or_has_rowids(after) &&
           (!before || !after || table->has_same_key);
}

/* Returns the ranges of `scope` from `rowid` on. The caller frees `ranges.items`. */
static TouchedTable get_scope_from_rowid(const TouchedTable *scope, int64_t rowid)
{
    TouchedTable remaining = {.flags = scope ? scope->flags : 0};

    if (!scope)
        LIST_PUSH(remaining.ranges, (RowRange){rowid, INT64_MAX});
    for (size_t i = 0; scope && i < scope->ranges.count; i++) {
        RowRange range = scope->ranges.items[i];
        if (range.last >= rowid)
            LIST_PUSH(remaining.ranges, (RowRange){MAX_OF(range.first, rowid), range.last});
    }
    return remaining;
}

/* Returns false if the row does not fit. The first row always fits, so that paging makes progress.
 */
static bool add_row(RowPager *pager, const Row *before, const Row *after)
{
    Buffer *out = pager->out;
    size_t start = out->length;

    json_open_object(out, nullptr);
    impact_write_row(out, &pager->table, before, after);
    if (before && after && pager->table.storage == ROWS_STORED)
        table_write_cells(out, "row", &pager->table.after, after, nullptr);
    json_close_object(out);
    bool fits = pager->row_count == 0 ||
                (pager->row_count < pager->max_rows && out->length <= pager->max_length);
    if (!fits)
        out->length = start;
    pager->row_count += fits;
    return fits;
}

/* Stops the scan, without an error, at the first row of the next page. */
static bool visit_row(void *context, const Row *before, const Row *after, Error *)
{
    RowPager *pager = context;
    int64_t rowid = (before ? before : after)->rowid;

    if (pager->position.has_rowid && pager->position.rowid != rowid)
        pager->position = (DiffPosition){.has_rowid = true, .rowid = rowid};
    if (pager->remaining_skip_count > 0)
        pager->remaining_skip_count--;
    else
        pager->is_full = !add_row(pager, before, after);
    pager->position.skip_count += !pager->is_full;
    return !pager->is_full;
}

static bool scan_table(RowPager *pager, DiffPosition start, Error *err)
{
    TableDiff table = pager->table;
    TouchedTable remaining = {};

    if (start.has_rowid) {
        remaining = get_scope_from_rowid(table.scope, start.rowid);
        table.scope = &remaining;
    }
    bool ok = table_diff_visit_rows(&table, visit_row, pager, err) || pager->is_full;
    free(remaining.ranges.items);
    return ok;
}

static bool is_named(ObjectPair pair, const char *name)
{
    return sqlite3_stricmp(diff_get_name(pair), name) == 0;
}

/* A virtual table that was replaced has two entries under one name, which are paged as one. */
static bool scan_named_tables(RowPager *pager, Diff *diff, const RowPage *page, DiffPosition start,
                              Error *err)
{
    size_t count = 0;
    bool ok = true;

    for (size_t i = 0; i < diff->tables.count; i++)
        count += is_named(diff->tables.items[i], page->table);
    for (size_t i = 0; ok && !pager->is_full && i < diff->tables.count; i++) {
        if (!is_named(diff->tables.items[i], page->table))
            continue;
        if (virtual_has_key_reader(diff->tables.items[i])) {
            pager->table = virtual_get_key_layout();
            ok = (!start.has_rowid || set_cursor_error(page->cursor, err)) &&
                 (virtual_diff_keys(diff, diff->tables.items[i], visit_row, pager, err) ||
                  pager->is_full);
            continue;
        }
        ok = table_diff_open(&pager->table, diff, diff->tables.items[i], err);
        pager->position.has_rowid = ok && count == 1 && can_resume(&pager->table);
        ok = ok &&
             (!start.has_rowid || pager->position.has_rowid ||
              set_cursor_error(page->cursor, err)) &&
             scan_table(pager, start, err);
    }
    return ok;
}

bool impact_write_rows(Buffer *out, Diff *diff, const RowPage *page, Error *err)
{
    DiffPosition start;

    if (!parse_cursor(&start, page->cursor, err))
        return false;
    RowPager pager = {.out = out,
                      .max_length =
                          out->length + page->max_bytes - MIN_OF(page->max_bytes, TRAILER_BYTES),
                      .max_rows = page->max_rows,
                      .remaining_skip_count = start.skip_count,
                      .position.rowid = start.rowid};

    json_open_array(out, "changes");
    bool ok = scan_named_tables(&pager, diff, page, start, err);
    json_close_array(out);
    if (pager.is_full)
        write_cursor(out, pager.position);
    return ok;
}

/* rows.c: each row is written directly to the output, and removed again if it does not fit.
 *
 * A cell is truncated only if its row would not fit on an empty page, so pagination returns every
 * other value in full. Such a cell is truncated to a fraction of a page, which leaves space for
 * other rows. */
#include "db/rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Reserved for the members after `rows`. */
constexpr size_t TRAILER_BYTES = 96;
/* The limit on each column name if the names would use more than half of the page. */
constexpr size_t SHORT_COLUMN_NAME_BYTES = 40;
constexpr size_t TRUNCATED_CELLS_PER_PAGE = 8;
constexpr size_t MIN_TRUNCATED_CELL_BYTES = 4;

typedef enum { ROW_COMPLETE, ROW_TRUNCATED, ROW_TOO_LARGE, ROW_FAILED } RowFit;

typedef struct {
    Buffer *out;
    RowSource source;
    size_t column_count;
    size_t end;      /* The maximum length of `out` after the last row. */
    size_t capacity; /* The bytes available for rows on an empty page. */
    int64_t row_count;
    bool has_truncated_cell;
} ResultPage;

static bool next_row(const ResultPage *page, bool *ok, Error *err)
{
    return page->source.next_row(page->source.context, ok, err);
}

static void write_column_names(ResultPage *page, size_t count, size_t max_name_bytes)
{
    json_open_array(page->out, "columns");
    for (size_t i = 0; i < count; i++) {
        const char *name = page->source.get_column_name(page->source.context, i);
        json_write_string_n(page->out, nullptr, name,
                            utf8_get_prefix_length(name, strlen(name), max_name_bytes));
    }
    json_close_array(page->out);
}

static void open_page(ResultPage *page, size_t max_bytes, Warnings *warnings)
{
    Buffer *out = page->out;
    size_t start = out->length;
    size_t budget = max_bytes > TRAILER_BYTES ? max_bytes - TRAILER_BYTES : 0;
    page->end = start + MIN_OF(budget, SIZE_MAX / 2);

    write_column_names(page, page->column_count, SIZE_MAX);
    size_t length_with_full_names = out->length;
    if (out->length - start > budget / 2) {
        out->length = start;
        write_column_names(page, page->column_count, SHORT_COLUMN_NAME_BYTES);
    }
    if (out->length < length_with_full_names)
        warnings_add(warnings, "Long column names were shortened. Name the columns with AS.");
    json_open_array(out, "rows");
    page->capacity = page->end > out->length ? page->end - out->length : 0;
}

/* Removes its output and returns ROW_TOO_LARGE if the row does not fit on an empty page. */
static RowFit write_cells(ResultPage *page, size_t max_cell_bytes, Error *err)
{
    Buffer *out = page->out;
    size_t start = out->length;
    RowFit fit = ROW_COMPLETE;

    json_open_array(out, nullptr);
    for (size_t i = 0; i < page->column_count; i++) {
        Value value;
        if (!page->source.get_cell(&value, page->source.context, i, err))
            return ROW_FAILED;
        if (!value_write_json(out, nullptr, &value, max_cell_bytes))
            fit = ROW_TRUNCATED;
        if (out->length - start >= page->capacity) {
            out->length = start;
            return ROW_TOO_LARGE;
        }
    }
    json_close_array(out);
    return fit;
}

static RowFit write_row(ResultPage *page, Error *err)
{
    size_t start = page->out->length;
    RowFit fit = write_cells(page, page->capacity, err);
    for (size_t max_cell_bytes = page->capacity / TRUNCATED_CELLS_PER_PAGE;
         fit == ROW_TOO_LARGE && max_cell_bytes >= MIN_TRUNCATED_CELL_BYTES; max_cell_bytes /= 2)
        fit = write_cells(page, max_cell_bytes, err);

    if ((fit == ROW_COMPLETE || fit == ROW_TRUNCATED) && page->out->length > page->end) {
        page->out->length = start;
        return ROW_TOO_LARGE;
    }
    return fit;
}

/* *has_row is true, on entry and on return, if the source is at a row that has not been written. */
static bool fill_page(ResultPage *page, bool *has_row, int64_t max_rows, Error *err)
{
    bool ok = true;
    while (*has_row && page->row_count < max_rows) {
        RowFit fit = write_row(page, err);
        if (fit == ROW_FAILED)
            return false;
        if (fit == ROW_TOO_LARGE)
            break;
        page->has_truncated_cell |= fit == ROW_TRUNCATED;
        page->row_count++;
        *has_row = next_row(page, &ok, err);
    }
    return ok;
}

/* Like fill_page(), but writes to limits->sink. */
static bool fill_sink(ResultPage *page, bool *has_row, const RowLimits *limits, Error *err)
{
    const RowSink *sink = limits->sink;
    const RowSource *source = &page->source;
    Value *cells = memory_allocate((page->column_count + 1) * sizeof *cells);

    for (size_t i = 0; i < page->column_count; i++)
        cells[i] = value_from_string(source->get_column_name(source->context, i));
    bool ok = sink->write_row(sink->context, cells, page->column_count, err);
    while (ok && *has_row && page->row_count < limits->max_rows) {
        for (size_t i = 0; ok && i < page->column_count; i++)
            ok = source->get_cell(&cells[i], source->context, i, err);
        ok = ok && sink->write_row(sink->context, cells, page->column_count, err);
        page->row_count++;
        *has_row = ok && next_row(page, &ok, err);
    }
    free(cells);
    return ok;
}

static void close_page(ResultPage *page, bool is_truncated, Warnings *warnings)
{
    json_close_array(page->out);
    json_write_integer(page->out, "rowCount", page->row_count);
    json_write_bool(page->out, "truncated", is_truncated);
    if (page->has_truncated_cell)
        warnings_add(warnings, "Cells marked cutFrom were truncated from that many bytes. Read one "
                               "in parts with substr().");
}

static bool write_total(ResultPage *page, int64_t offset, Error *err)
{
    bool ok = true;
    int64_t total_rows = offset + page->row_count + 1;
    while (next_row(page, &ok, err))
        total_rows++;
    json_write_integer(page->out, "totalRows", total_rows);
    return ok;
}

static bool write_next_offset(ResultPage *page, const RowLimits *limits, Warnings *warnings,
                              Error *err)
{
    if (page->row_count == 0)
        return error_set(err, ERR_LIMIT_EXCEEDED, "Select fewer columns.",
                         "one row of %zu columns does not fit in a result", page->column_count);
    int64_t next_offset = limits->offset + page->row_count;
    json_write_integer(page->out, "nextOffset", next_offset);
    /* The console pages with `nextOffset`, and its user cannot pass an offset. */
    if (hint_get_style() != HINT_STYLE_CONSOLE)
        warnings_add(
            warnings,
            "More rows follow the %s limit. Repeat with {cli:a higher limit, or query with "
            "--}offset %" PRId64 ".",
            page->row_count == limits->max_rows ? "row" : "size", next_offset);
    return true;
}

bool rows_write(Buffer *out, RowSource source, const RowLimits *limits, Warnings *warnings,
                Error *err)
{
    ResultPage page = {.out = out, .source = source};
    size_t start = out->length;
    bool ok = true;

    /* Step before reading the column names: after a schema change, the step prepares the statement
     * again. */
    bool has_row = next_row(&page, &ok, err);
    for (int64_t row_index = limits->skipped_count; has_row && row_index < limits->offset;
         row_index++)
        has_row = next_row(&page, &ok, err);
    if (!ok)
        return false;

    page.column_count = source.get_column_count(source.context);
    open_page(&page, limits->max_bytes, warnings);
    if (page.capacity == 0) {
        out->length = start;
        write_column_names(&page, 0, 0);
        json_open_array(out, "rows");
        warnings_add(warnings, "The column names did not fit in the result.");
    }
    ok = limits->sink ? fill_sink(&page, &has_row, limits, err)
                      : fill_page(&page, &has_row, limits->max_rows, err);
    close_page(&page, has_row, warnings);
    if (ok && has_row)
        ok = limits->run_to_end ? write_total(&page, limits->offset, err)
                                : write_next_offset(&page, limits, warnings, err);
    if (!ok)
        out->length = start;
    else if (limits->row_count)
        *limits->row_count = page.row_count;
    return ok;
}

#include "grid.h"

#include "db/value_display.h"

#include <stdlib.h>

constexpr size_t COLUMN_GAP = 2;
constexpr size_t MIN_WRAP_WIDTH = 10;
constexpr size_t MAX_PADDED_WIDTH = 200;
constexpr size_t MAX_BUFFERED_BYTES = 8 << 20;

typedef struct {
    size_t start; /* Offset in Grid.contents. Advances as the cell is printed. */
    size_t end;
    Style style;
} GridCell;

typedef struct {
    size_t width;
    bool has_number;
    bool has_text;
} GridColumn;

struct Grid {
    Printer *printer;
    size_t indent;
    LIST(GridColumn) columns;
    LIST(GridCell) cells;
    Buffer contents; /* The escaped contents of the buffered cells. */
    Buffer scratch;
    bool is_header_printed;
    bool is_wrapping;
};

Grid *grid_new(Printer *printer, size_t indent)
{
    Grid *grid = memory_allocate(sizeof *grid);
    grid->printer = printer;
    grid->indent = indent;
    buffer_reserve(&grid->contents, 1);
    return grid;
}

static size_t compute_total_width(const Grid *grid, size_t max_column_width)
{
    size_t total = grid->indent + COLUMN_GAP * (grid->columns.count - 1);
    for (size_t i = 0; i < grid->columns.count; i++)
        total += MIN_OF(grid->columns.items[i].width, max_column_width);
    return total;
}

/* Wrapping is disabled if columns of MIN_WRAP_WIDTH would not fit. Padding is then limited to
 * MAX_PADDED_WIDTH, so that one large cell does not widen every row. */
static void fit_columns(Grid *grid)
{
    size_t available_width = grid->printer->column_count;
    grid->is_wrapping = compute_total_width(grid, MIN_WRAP_WIDTH) <= available_width;
    size_t max_column_width = grid->is_wrapping ? available_width : MAX_PADDED_WIDTH;
    while (grid->is_wrapping && compute_total_width(grid, max_column_width) > available_width)
        max_column_width--;
    for (GridColumn *column = grid->columns.items;
         column < grid->columns.items + grid->columns.count; column++)
        column->width = MIN_OF(column->width, max_column_width);
}

/* Returns the number of bytes to print on this line. Breaks after a space in the second half of the
 * line, if there is one. */
static size_t find_line_break(size_t *width, const char *string, size_t length, size_t max_width)
{
    size_t fitting_length = printer_measure_prefix(width, string, length, max_width);
    for (size_t end = fitting_length; fitting_length < length && end > fitting_length / 2; end--)
        if (string[end - 1] == ' ')
            return printer_measure_prefix(width, string, end, max_width);
    return fitting_length;
}

/* Prints one line of the row `cells`. Returns true if a cell continues on the next line. */
static bool print_line(Grid *grid, GridCell *cells)
{
    size_t pending_spaces = grid->indent;
    bool has_more = false;

    for (size_t i = 0; i < grid->columns.count; i++) {
        const GridColumn *column = &grid->columns.items[i];
        const char *string = grid->contents.data + cells[i].start;
        size_t width, length = find_line_break(&width, string, cells[i].end - cells[i].start,
                                               grid->is_wrapping ? column->width : SIZE_MAX);
        size_t padding = column->width - MIN_OF(width, column->width);
        size_t left_padding = column->has_number && !column->has_text ? padding : 0;
        pending_spaces += left_padding;
        if (length > 0) {
            printer_write_spaces(grid->printer, pending_spaces);
            printer_write(grid->printer, cells[i].style, string, length);
            pending_spaces = 0;
        }
        pending_spaces += padding - left_padding + COLUMN_GAP;
        cells[i].start += length;
        has_more |= cells[i].start < cells[i].end;
    }
    printer_end_line(grid->printer);
    return has_more;
}

static void print_header_separator(Grid *grid)
{
    Buffer *separator_line = &grid->scratch;
    separator_line->length = 0;
    for (size_t i = 0; i < grid->columns.count; i++) {
        buffer_format(separator_line, "%*s", (int)(i ? COLUMN_GAP : grid->indent), "");
        for (size_t dash = 0; dash < grid->columns.items[i].width; dash++)
            buffer_append_byte(separator_line, '-');
    }
    printer_format_line(grid->printer, STYLE_DIM, "%s", buffer_get_string(separator_line));
}

static void print_buffered_rows(Grid *grid)
{
    fit_columns(grid);
    for (size_t row_start = 0; row_start < grid->cells.count; row_start += grid->columns.count) {
        while (print_line(grid, grid->cells.items + row_start))
            continue;
        if (!grid->is_header_printed)
            print_header_separator(grid);
        grid->is_header_printed = true;
    }
    grid->cells.count = grid->contents.length = 0;
}

static void buffer_cell(Grid *grid, GridColumn *column, const Value *value, bool is_header)
{
    GridCell cell = {.start = grid->contents.length, .style = is_header ? STYLE_BOLD : STYLE_PLAIN};
    bool is_number = value->type == SQLITE_INTEGER || value->type == SQLITE_FLOAT ||
                     value->type == VALUE_DECIMAL;
    size_t width;

    grid->scratch.length = 0;
    value_append_display(&grid->scratch, value, false);
    printer_escape_string(&grid->contents, grid->scratch.data, grid->scratch.length);
    cell.end = grid->contents.length;
    if (value->type == SQLITE_NULL || value->type == SQLITE_BLOB)
        cell.style = STYLE_DIM;
    printer_measure_prefix(&width, grid->contents.data + cell.start, cell.end - cell.start,
                           SIZE_MAX);
    column->width = MAX_OF(column->width, width);
    column->has_number |= is_number;
    column->has_text |= !is_header && !is_number && value->length > 0;
    LIST_PUSH(grid->cells, cell);
}

void grid_add_row(Grid *grid, const Value *cells, size_t count)
{
    bool is_header = grid->columns.count == 0;
    for (size_t i = 0; i < count; i++) {
        if (is_header)
            LIST_PUSH(grid->columns, (GridColumn){});
        buffer_cell(grid, &grid->columns.items[i], &cells[i], is_header);
    }
    if (grid->contents.length + grid->cells.count * sizeof(GridCell) > MAX_BUFFERED_BYTES)
        print_buffered_rows(grid);
}

void grid_finish(Grid *grid)
{
    if (!grid)
        return;
    if (grid->cells.count > 0)
        print_buffered_rows(grid);
    free(grid->columns.items);
    free(grid->cells.items);
    buffer_free(&grid->contents);
    buffer_free(&grid->scratch);
    free(grid);
}

/* grid.h: prints rows as an aligned table. On a terminal the widest columns wrap; no cell is
 * truncated. */
#ifndef CLI_RENDER_GRID_H
#define CLI_RENDER_GRID_H

#include "base/printer.h"
#include "db/value.h"

typedef struct Grid Grid;

/* Borrows `printer`. The caller releases the result with grid_finish(). */
Grid *grid_new(Printer *printer, size_t indent);

/* Copies `count` `cells`. The first row is the header. Rows are buffered in batches of a few
 * megabytes to measure the columns, so a later batch may be wider. */
void grid_add_row(Grid *grid, const Value *cells, size_t count);

/* Prints the buffered rows and frees `grid`. Accepts nullptr. */
void grid_finish(Grid *grid);

#endif

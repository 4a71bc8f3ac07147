/* output.h: writes a tool's result to stdout as text, JSON or CSV. Query rows are streamed, so
 * memory use does not depend on the row count. */
#ifndef CLI_RENDER_OUTPUT_H
#define CLI_RENDER_OUTPUT_H

#include "db/rows.h"
#include "grid.h"

#include <stdatomic.h>

typedef enum { OUTPUT_TEXT, OUTPUT_JSON, OUTPUT_CSV } OutputFormat;

/* Initialize as {.printer = printer_open(STREAM_OUTPUT), .format = format}. */
typedef struct {
    Printer printer;
    OutputFormat format;
    bool has_shown_impact; /* The approval prompt printed the impact on the same terminal. */
    Grid *grid;
    int64_t row_count;            /* Includes the header. */
    atomic_bool has_flushed_rows; /* Rows have been written to stdout, and cannot be discarded. */
} Output;

/* Returns a sink for Call.row_sink. It fails the call with ERR_BAD_FILE if stdout is closed. */
RowSink output_get_row_sink(Output *output);

/* Writes the parts of a successful `reply` that were not streamed through the sink. */
void output_write_result(Output *output, JsonSpan reply);

/* Writes a failed `reply`. JSON output gets the whole object, after any rows already flushed. Text
 * output gets only the members other than `error`. */
void output_write_error_reply(Output *output, JsonSpan reply);

/* Reports `err`, an error that is not in a tool's reply, and closes `output`. Returns the exit
 * status. */
int output_report_error(Output *output, const Error *err);

#endif

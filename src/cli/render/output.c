#include "output.h"

#include "../monitor.h"
#include "../report.h"
#include "base/deadline.h"
#include "render.h"
#include "tabulate.h"
#include "transfer/csv_write.h"
#include "json/reader.h"

constexpr size_t FLUSH_THRESHOLD_BYTES = 64 << 10;

/* Produces the same prefix as the reply of `query`. The row separator is explicit because the JSON
 * writer adds no comma to a buffer that was just flushed. */
static void write_json_row(Output *output, const Value *cells, size_t count)
{
    Buffer *out = &output->printer.pending;
    bool is_header = output->row_count == 0;

    buffer_append_string(out, is_header ? "{\"columns\":[" : output->row_count > 1 ? ",[" : "[");
    for (size_t i = 0; i < count; i++) {
        if (is_header)
            json_write_string_n(out, nullptr, cells[i].bytes, cells[i].length);
        else
            value_write_json(out, nullptr, &cells[i], SIZE_MAX);
    }
    buffer_append_string(out, is_header ? "],\"rows\":[" : "]");
}

/* The deadline is paused, because a pager can block the write indefinitely. */
static bool flush_rows(Output *output, Error *err)
{
    monitor_hide_progress();
    deadline_pause();
    bool ok = deadline_check(err);
    if (ok) {
        output->has_flushed_rows = true;
        ok = printer_flush(&output->printer) ||
             error_set(err, ERR_BAD_FILE, "", "stdout was closed");
    }
    deadline_resume();
    return ok;
}

static bool write_row(void *context, const Value *cells, size_t count, Error *err)
{
    Output *output = context;

    if (output->format == OUTPUT_JSON) {
        write_json_row(output, cells, count);
    } else if (output->format == OUTPUT_CSV) {
        (output->row_count ? csv_write_row : csv_write_header)(&output->printer.pending, cells,
                                                               count, ',');
    } else {
        if (!output->grid)
            output->grid = grid_new(&output->printer, 0);
        grid_add_row(output->grid, cells, count);
    }
    output->row_count++;
    return output->printer.pending.length < FLUSH_THRESHOLD_BYTES || flush_rows(output, err);
}

RowSink output_get_row_sink(Output *output)
{
    return (RowSink){write_row, output};
}

static void finish_json(Output *output, JsonSpan reply)
{
    Buffer *out = &output->printer.pending;

    if (output->row_count == 0) {
        buffer_append(out, reply.text, reply.length);
    } else {
        json_close_array(out);
        json_copy_members(out, reply, "columns", "rows");
        json_close_object(out);
    }
    printer_end_line(&output->printer);
}

/* Selects the last result set of a script, or else its per-table counts, or else the first table in
 * `reply`. */
static JsonSpan select_csv_table(JsonSpan reply)
{
    JsonSpan table = json_span_get_member(json_span_get_member(reply, "impact"), "tables");
    JsonSpan last_value = {};
    size_t member_count = 0;

    if (tabulate_is_table(reply))
        return reply;
    FOR_EACH_ELEMENT (statement, json_span_get_member(reply, "statements"))
        if (tabulate_is_table(statement))
            table = statement;
    FOR_EACH_MEMBER (key, value, reply) {
        if (table.length == 0 && tabulate_is_table(value))
            table = value;
        if (!json_span_equals_string(key, "warnings")) {
            last_value = value;
            member_count++;
        }
    }
    return member_count == 1 && json_span_starts_with(last_value, '[') ? last_value : table;
}

/* A reply without a table is written as one row, with a column per member. */
static void write_csv(Output *output, JsonSpan reply)
{
    RowSink sink = output_get_row_sink(output);
    JsonSpan table = select_csv_table(reply);
    Buffer single_row = {};

    if (table.length == 0) {
        buffer_format(&single_row, "[%.*s]", (int)reply.length, reply.text);
        table = json_span_from_buffer(&single_row);
    }
    if (tabulate_is_table(table))
        (void)tabulate_write_rows(&sink, table, false,
                                  &(Error){}); /* printer_close() reports it. */
    buffer_free(&single_row);
}

void output_write_result(Output *output, JsonSpan reply)
{
    if (output->format == OUTPUT_JSON)
        finish_json(output, reply);
    else if (output->row_count == 0 && output->format == OUTPUT_CSV)
        write_csv(output, reply);
    else if (output->has_shown_impact)
        render_reply_without_impact(&output->printer, reply);
    else if (output->row_count == 0)
        render_reply(&output->printer, reply);
    grid_finish(output->grid);
}

void output_write_error_reply(Output *output, JsonSpan reply)
{
    grid_finish(output->grid);
    if (!output->has_flushed_rows) {
        output->printer.pending.length = 0;
        output->row_count = 0;
    }
    if (output->format == OUTPUT_JSON)
        finish_json(output, reply);
    else if (output->format == OUTPUT_TEXT)
        render_reply(&output->printer, reply);
}

int output_report_error(Output *output, const Error *err)
{
    Buffer reply = {};

    json_write_error_response(&reply, err);
    output_write_error_reply(output, json_span_from_buffer(&reply));
    buffer_free(&reply);
    return report_close_printer(&output->printer, report_error(err));
}

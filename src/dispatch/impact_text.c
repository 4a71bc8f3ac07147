#include "dispatch/impact_text.h"

#include "db/value_display.h"

#include <string.h>

static const char *get_plural_suffix(long long count)
{
    return count == 1 ? "" : "s";
}

const char *impact_format_cells(Arena *arena, JsonSpan cells)
{
    Buffer buffer = {};
    JsonSpan name, cell;
    bool is_row = json_span_starts_with(cells, '{');

    while (is_row ? json_span_next_member(&name, &cell, &cells)
                  : json_span_next_element(&cell, &cells)) {
        Value value = value_from_json_span(arena, cell);
        if (buffer.length > 0)
            buffer_append_string(&buffer, is_row ? "  " : ", ");
        if (is_row)
            buffer_format(&buffer, "%s=", value_format_json(arena, name));
        value_append_display(&buffer, &value, true);
    }
    return arena_move_buffer(arena, &buffer);
}

static void render_sample(Printer *printer, Arena *arena, JsonSpan sample)
{
    JsonSpan op = json_span_get_member(sample, "op");
    const char *key = impact_format_cells(arena, json_span_get_member(sample, "key"));

    if (!json_span_equals_string(op, "added"))
        printer_format_line(printer, STYLE_RED, "- [%s] %s", key,
                            impact_format_cells(arena, json_span_get_member(sample, "before")));
    if (!json_span_equals_string(op, "removed"))
        printer_format_line(printer, STYLE_GREEN, "+ [%s] %s", key,
                            impact_format_cells(arena, json_span_get_member(sample, "after")));
}

void render_changed_rows(Printer *printer, Arena *arena, JsonSpan samples)
{
    FOR_EACH_ELEMENT (sample, samples)
        render_sample(printer, arena, sample);
}

/* Prints the row counts and a newline. Returns the sum of the counts. */
static long long render_counts(Printer *printer, JsonSpan counts)
{
    static const struct {
        const char *name;
        Style style;
    } kinds[] = {{"added", STYLE_GREEN}, {"removed", STYLE_RED}, {"changed", STYLE_YELLOW}};
    long long total = 0;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        long long count = json_span_get_integer(counts, kinds[i].name);
        if (count == 0)
            continue;
        printer_format(printer, STYLE_PLAIN, "%s ", total ? "," : ":");
        printer_format(printer, kinds[i].style, "%lld row%s %s", count, get_plural_suffix(count),
                       kinds[i].name);
        total += count;
    }
    if (json_span_get_member(counts, "mayRemoveRows").length > 0)
        printer_format(printer, STYLE_RED, ": storage changed, rows may be removed");
    else if (json_span_get_member(counts, "storageChanged").length > 0)
        printer_format(printer, STYLE_PLAIN, ": storage changed");
    printer_end_line(printer);
    return total;
}

static void render_table_impact(Printer *printer, Arena *arena, JsonSpan table, size_t indent)
{
    JsonSpan samples = json_span_get_member(table, "samples");

    printer_write_spaces(printer, indent);
    printer_format(printer, STYLE_BOLD, "%s", value_format_json_member(arena, table, "table"));
    long long omitted_count = render_counts(printer, table);
    FOR_EACH_ELEMENT (sample, samples) {
        render_sample(printer, arena, sample);
        omitted_count--;
    }
    if (!json_span_is_blank(samples) && omitted_count > 0)
        printer_format_line(printer, STYLE_DIM, "  ... and %lld more", omitted_count);
}

/* Prints `before` and `after` without their common leading and trailing lines. */
static void render_line_diff(Printer *printer, Arena *arena, const char *before, const char *after)
{
    size_t prefix_length = 0, suffix_length = 0;
    for (size_t i = 0; before[i] && before[i] == after[i]; i++)
        if (before[i] == '\n')
            prefix_length = i + 1;
    size_t before_length = strlen(before), after_length = strlen(after);
    /* The common suffix must follow a newline, which may be the last byte of the common prefix. */
    for (size_t i = 1;
         prefix_length + i <= MIN_OF(before_length, after_length) + (prefix_length > 0) &&
         before[before_length - i] == after[after_length - i];
         i++)
        if (before[before_length - i] == '\n')
            suffix_length = i - 1;
    if (prefix_length)
        printer_format_line(printer, STYLE_DIM, "  ...");
    printer_write_lines(
        printer, STYLE_RED, "- ",
        arena_copy(arena, before + prefix_length, before_length - prefix_length - suffix_length));
    printer_write_lines(
        printer, STYLE_GREEN, "+ ",
        arena_copy(arena, after + prefix_length, after_length - prefix_length - suffix_length));
    if (suffix_length)
        printer_format_line(printer, STYLE_DIM, "  ...");
}

static void render_definition(Printer *printer, Arena *arena, JsonSpan entry, size_t indent)
{
    const char *before = value_format_json_member(arena, entry, "before");
    const char *after = value_format_json_member(arena, entry, "after");
    const char *old_name = value_format_json_member(arena, entry, "renamedFrom");

    printer_write_spaces(printer, indent);
    printer_format(printer, STYLE_BOLD, "%s %s", value_format_json_member(arena, entry, "type"),
                   value_format_json_member(arena, entry, "name"));
    printer_format_line(printer, STYLE_PLAIN, ": %s%s", old_name ? "renamed from " : "",
                        old_name ? old_name : value_format_json_member(arena, entry, "op"));
    render_line_diff(printer, arena, before ? before : "", after ? after : "");
}

void render_indented_impact(Printer *printer, Arena *arena, JsonSpan impact, size_t indent)
{
    JsonSpan schema = json_span_get_member(impact, "schema");
    JsonSpan tables = json_span_get_member(impact, "tables");
    JsonSpan totals = json_span_get_member(impact, "totals");

    FOR_EACH_ELEMENT (entry, schema)
        render_definition(printer, arena, entry, indent);
    FOR_EACH_ELEMENT (table, tables)
        render_table_impact(printer, arena, table, indent);
    if (totals.length > 0) {
        printer_format(printer, STYLE_BOLD, "... and %lld more tables and %lld definitions. In all",
                       json_span_get_integer(impact, "omittedTables"),
                       json_span_get_integer(impact, "omittedSchema"));
        render_counts(printer, totals);
    } else if (impact.length > 0 && json_span_is_blank(schema) && json_span_is_blank(tables)) {
        printer_format_line(printer, STYLE_PLAIN, "%*sNo changes.", (int)indent, "");
    }
}

void render_impact(Printer *printer, Arena *arena, JsonSpan impact)
{
    render_indented_impact(printer, arena, impact, 0);
}

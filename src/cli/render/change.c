#include "change.h"

#include "../name.h"
#include "db/value_display.h"

static void render_conflict(Printer *printer, Arena *arena, JsonSpan conflict)
{
    static const struct {
        const char *key;
        const char *label;
        Style style;
    } sides[] = {{"base", "  base      ", STYLE_DIM},
                 {"ours", "  present   ", STYLE_RED},
                 {"theirs", "  incoming  ", STYLE_GREEN},
                 {"rows", "  rows      ", STYLE_RED},
                 {"replay", "  replay    ", STYLE_GREEN}};
    const char *table = value_format_json_member(arena, conflict, "table");
    const char *name = value_format_json_member(arena, conflict, "name");
    const char *column = value_format_json_member(arena, conflict, "column");

    printer_format(printer, STYLE_YELLOW, "conflict");
    if (table)
        printer_format(printer, STYLE_BOLD, " in %s [%s]%s%s", table,
                       impact_format_cells(arena, json_span_get_member(conflict, "key")),
                       column ? " " : "", column ? column : "");
    else if (name)
        printer_format(printer, STYLE_BOLD, " in %s %s",
                       value_format_json_member(arena, conflict, "type"), name);
    printer_format_line(printer, STYLE_PLAIN, ": %s",
                        value_format_json_member(arena, conflict, "reason"));
    for (size_t i = 0; (table || name) && i < COUNT_OF(sides); i++) {
        JsonSpan side = json_span_get_member(conflict, sides[i].key);
        if (side.length == 0)
            continue;
        if (table || json_span_is_blank(side))
            printer_format_line(printer, sides[i].style, "%s%s", sides[i].label,
                                json_span_is_blank(side) ? "(none)"
                                                         : impact_format_cells(arena, side));
        else
            printer_write_lines(printer, sides[i].style, sides[i].label,
                                value_format_json(arena, side));
    }
    JsonSpan blocker = json_span_get_member(conflict, "blockedBy");
    if (blocker.length)
        printer_format_line(printer, STYLE_YELLOW, "  blocked by %s [%s]: %s",
                            value_format_json_member(arena, blocker, "table"),
                            impact_format_cells(arena, json_span_get_member(blocker, "key")),
                            impact_format_cells(arena, json_span_get_member(blocker, "row")));
}

void render_conflicts(Printer *printer, Arena *arena, JsonSpan conflicts)
{
    FOR_EACH_ELEMENT (conflict, conflicts)
        render_conflict(printer, arena, conflict);
}

static void render_operation_heading(Printer *printer, Arena *arena, JsonSpan operation)
{
    static const char *const relations[] = {"undoes", "merged", "restored", "undoneBy"};
    const char *client = value_format_json_member(arena, operation, "client");

    printer_format(printer, STYLE_YELLOW, "%s",
                   value_format_json_member(arena, operation, "operationId"));
    printer_format(
        printer, STYLE_PLAIN, "  %s  %s%s%s", value_format_json_member(arena, operation, "time"),
        name_convert_case(arena, value_format_json_member(arena, operation, "tool"), '-'),
        client ? " by " : "", client ? client : "");
    for (size_t i = 0; i < COUNT_OF(relations); i++) {
        const char *related_id = value_format_json_member(arena, operation, relations[i]);
        if (related_id)
            printer_format(printer, STYLE_CYAN, "  (%s %s)",
                           name_convert_case(arena, relations[i], ' '), related_id);
    }
    if (json_span_is_member_true(operation, "uncertain"))
        printer_format(printer, STYLE_RED, "  (uncertain: a crash hid its outcome)");
    printer_end_line(printer);
}

void render_operations(Printer *printer, Arena *arena, JsonSpan operations)
{
    constexpr size_t IMPACT_INDENT = 4;
    size_t count = 0;

    FOR_EACH_ELEMENT (operation, operations) {
        const char *message = value_format_json_member(arena, operation, "message");
        const char *sql = value_format_json_member(arena, operation, "sql");
        if (count++ > 0)
            printer_end_line(printer);
        render_operation_heading(printer, arena, operation);
        printer_write_lines(printer, STYLE_BOLD, "    ", message ? message : "");
        printer_write_lines(printer, STYLE_PLAIN, "    ", sql ? sql : "");
        render_indented_impact(printer, arena, json_span_get_member(operation, "impact"),
                               IMPACT_INDENT);
        printer_format_line(printer, STYLE_DIM, "    before it: %s",
                            value_format_json_member(arena, operation, "snapshotId"));
        if (json_span_is_member_true(operation, "externalWriteBefore")) {
            printer_end_line(printer);
            printer_format_line(printer, STYLE_CYAN, "(another program wrote here)");
        }
    }
}

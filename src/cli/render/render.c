#include "render.h"

#include "../name.h"
#include "db/value_display.h"
#include "grid.h"
#include "tabulate.h"

#include <string.h>

constexpr size_t INDENT_WIDTH = 2;
constexpr size_t MAX_INLINE_ARRAY_BYTES = 60;

typedef struct {
    Printer *printer;
    Arena arena;
    bool has_printed;
    bool needs_blank_line; /* The previous section was a block. */
} ReplyRenderer;

static void render_members(ReplyRenderer *renderer, JsonSpan object, size_t indent,
                           JsonSpan skipped_key);

static bool is_key_in_list(JsonSpan key, const char *const *names)
{
    while (*names && !json_span_equals_string(key, *names))
        names++;
    return *names != nullptr;
}

static void begin_section(ReplyRenderer *renderer, bool is_block)
{
    if (renderer->has_printed && (is_block || renderer->needs_blank_line))
        printer_end_line(renderer->printer);
    renderer->has_printed = true;
    renderer->needs_blank_line = is_block;
}

static bool add_to_grid(void *grid, const Value *cells, size_t count, Error *)
{
    grid_add_row(grid, cells, count);
    return true;
}

static void render_table(ReplyRenderer *renderer, JsonSpan table, size_t indent)
{
    Grid *grid = grid_new(renderer->printer, indent);
    (void)tabulate_write_rows(&(RowSink){add_to_grid, grid}, table, true, &(Error){});
    grid_finish(grid);
}

/* Prints only statements that returned rows. The impact covers the others. */
static void render_returned_rows(ReplyRenderer *renderer, JsonSpan statements)
{
    FOR_EACH_ELEMENT (statement, statements) {
        if (!tabulate_is_table(statement))
            continue;
        begin_section(renderer, true);
        render_table(renderer, statement, 0);
        if (json_span_is_member_true(statement, "truncated"))
            printer_format_line(renderer->printer, STYLE_DIM, "... of %lld rows",
                                json_span_get_integer(statement, "totalRows"));
    }
}

/* Returns true for a long array, or a string that contains a newline. */
static bool is_multiline(JsonSpan value)
{
    if (json_span_starts_with(value, '['))
        return value.length > MAX_INLINE_ARRAY_BYTES;
    for (size_t i = 0; value.text[0] == '"' && i + 1 < value.length; i++)
        if (value.text[i] == '\\' && value.text[++i] == 'n')
            return true;
    return false;
}

static bool has_only_inline_values(JsonSpan objects)
{
    FOR_EACH_ELEMENT (object, objects)
        FOR_EACH_MEMBER (key, value, object)
            if (is_multiline(value))
                return false;
    return true;
}

/* Prints each object as a section, headed by its first value, which is its name. */
static void render_records(ReplyRenderer *renderer, JsonSpan objects, size_t indent)
{
    renderer->has_printed = false;
    FOR_EACH_ELEMENT (object, objects) {
        JsonSpan key, name, remaining = object;
        if (!json_span_next_member(&key, &name, &remaining))
            continue;
        begin_section(renderer, true);
        printer_write_spaces(renderer->printer, indent);
        printer_format_line(renderer->printer, STYLE_BOLD, "%s",
                            value_format_json(&renderer->arena, name));
        render_members(renderer, object, indent + INDENT_WIDTH, key);
    }
    renderer->has_printed = renderer->needs_blank_line = true;
}

static void render_block(ReplyRenderer *renderer, JsonSpan value, size_t indent)
{
    const char *prefix = arena_format(&renderer->arena, "%*s", (int)indent, "");
    if (tabulate_is_table(value) && has_only_inline_values(value))
        render_table(renderer, value, indent);
    else if (tabulate_is_table(value))
        render_records(renderer, value, indent);
    else if (json_span_starts_with(value, '['))
        FOR_EACH_ELEMENT (element, value)
            printer_write_lines(renderer->printer, STYLE_PLAIN, prefix,
                                value_format_json(&renderer->arena, element));
    else
        printer_write_lines(renderer->printer, STYLE_PLAIN, prefix,
                            value_format_json(&renderer->arena, value));
}

static void render_labeled_member(ReplyRenderer *renderer, JsonSpan key, JsonSpan value,
                                  size_t indent)
{
    bool is_block = tabulate_is_table(value) || is_multiline(value);
    bool omits_label = indent == 0 && !renderer->has_printed && tabulate_is_table(value);
    const char *label =
        name_convert_case(&renderer->arena, value_format_json(&renderer->arena, key), ' ');

    if (indent == 0)
        begin_section(renderer, is_block);
    if (omits_label) {
        render_block(renderer, value, indent);
        return;
    }
    printer_write_spaces(renderer->printer, indent);
    printer_format(renderer->printer, STYLE_DIM, "%s:", label);
    printer_format_line(renderer->printer, STYLE_PLAIN, "%s%s", is_block ? "" : " ",
                        is_block ? "" : value_format_json(&renderer->arena, value));
    if (is_block)
        render_block(renderer, value, indent + INDENT_WIDTH);
}

static bool render_with_dedicated_format(ReplyRenderer *renderer, JsonSpan key, JsonSpan value)
{
    static const struct {
        const char *key;
        void (*render)(Printer *printer, Arena *arena, JsonSpan value);
    } formats[] = {
        {"impact", render_impact},
        {"changes", render_changed_rows},
        {"conflicts", render_conflicts},
        {"operations", render_operations},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (json_span_equals_string(key, formats[i].key)) {
            begin_section(renderer, true);
            formats[i].render(renderer->printer, &renderer->arena, value);
            return true;
        }
    }
    return false;
}

static bool is_displayed_member(JsonSpan key, JsonSpan value)
{
    /* These are reported on stderr, in a warning, or by other members. */
    static const char *const omitted_keys[] = {"error",           "warnings",      "truncated",
                                               "nextOffset",      "conflictCount", "touchedByBoth",
                                               "fromSnapshotId",  "toSnapshotId",  "choices",
                                               "renumberedCount", nullptr};
    return !is_key_in_list(key, omitted_keys) &&
           (!json_span_is_blank(value) || json_span_equals_string(key, "sound"));
}

static void render_members(ReplyRenderer *renderer, JsonSpan object, size_t indent,
                           JsonSpan skipped_key)
{
    bool has_impact = json_span_get_member(object, "impact").length > 0;
    FOR_EACH_MEMBER (key, value, object) {
        if (json_span_equals(key, skipped_key) || !is_displayed_member(key, value))
            continue;
        if (has_impact && json_span_equals_string(key, "statements"))
            render_returned_rows(renderer, value);
        else if (!render_with_dedicated_format(renderer, key, value))
            render_labeled_member(renderer, key, value, indent);
    }
}

void render_reply(Printer *printer, JsonSpan reply)
{
    ReplyRenderer renderer = {.printer = printer};
    if (tabulate_is_table(reply))
        render_table(&renderer, reply, 0);
    else
        render_members(&renderer, reply, 0, (JsonSpan){});
    if (json_span_get_member(reply, "previewId").length &&
        !json_span_get_member(reply, "error").length)
        printer_format_line(printer, STYLE_CYAN, "This was a preview: nothing was changed.");
    arena_free(&renderer.arena);
}

void render_reply_without_impact(Printer *printer, JsonSpan reply)
{
    static const char impact[] = "\"impact\"";
    ReplyRenderer renderer = {.printer = printer};
    printer_format_line(printer, STYLE_GREEN, "Done.");
    render_members(&renderer, reply, 0, (JsonSpan){impact, strlen(impact)});
    arena_free(&renderer.arena);
}

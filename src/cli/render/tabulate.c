#include "tabulate.h"

#include "../name.h"
#include "db/value_display.h"

#include <stdlib.h>

typedef struct {
    const RowSink *sink;
    bool is_human_readable;
    StringVector keys;
    LIST(Value) cells;
    Arena arena; /* For the cells of the current row. */
} TableWriter;

bool tabulate_is_table(JsonSpan json)
{
    if (json_span_starts_with(json, '{'))
        return json_span_starts_with(json_span_get_member(json, "rows"), '[');
    return json_span_starts_with(json_span_get_first_element(json), '{');
}

static void add_string_cell(TableWriter *writer, const char *string)
{
    LIST_PUSH(writer->cells, value_from_string(string));
}

static bool end_row(TableWriter *writer, Error *err)
{
    bool ok = writer->sink->write_row(writer->sink->context, writer->cells.items,
                                      writer->cells.count, err);
    writer->cells.count = 0;
    arena_free(&writer->arena);
    return ok;
}

static bool send_array(TableWriter *writer, JsonSpan row, Error *err)
{
    FOR_EACH_ELEMENT (cell, row)
        LIST_PUSH(writer->cells, value_from_json_span(&writer->arena, cell));
    return end_row(writer, err);
}

static bool send_rows(TableWriter *writer, JsonSpan result, Error *err)
{
    bool ok = send_array(writer, json_span_get_member(result, "columns"), err);
    FOR_EACH_ELEMENT (row, json_span_get_member(result, "rows"))
        ok = ok && send_array(writer, row, err);
    return ok;
}

static void add_column(TableWriter *writer, Arena *arena, JsonSpan key)
{
    for (size_t i = 0; i < writer->keys.count; i++)
        if (json_span_equals_string(key, writer->keys.items[i]))
            return;
    const char *name = value_format_json(arena, key);
    LIST_PUSH(writer->keys, name);
    add_string_cell(writer, writer->is_human_readable ? name_convert_case(arena, name, ' ') : name);
}

static bool send_object(TableWriter *writer, JsonSpan object, Error *err)
{
    for (size_t i = 0; i < writer->keys.count; i++) {
        Value value = value_from_json_span(&writer->arena,
                                           json_span_get_member(object, writer->keys.items[i]));
        if (value.type == SQLITE_NULL && writer->is_human_readable)
            add_string_cell(writer, "");
        else
            LIST_PUSH(writer->cells, value);
    }
    return end_row(writer, err);
}

static bool send_objects(TableWriter *writer, JsonSpan objects, Error *err)
{
    Arena key_arena = {};
    FOR_EACH_ELEMENT (object, objects)
        FOR_EACH_MEMBER (key, value, object)
            if (!json_span_equals_string(key, "samples") &&
                !json_span_equals_string(key, "warnings"))
                add_column(writer, &key_arena, key);
    bool ok = end_row(writer, err);
    FOR_EACH_ELEMENT (object, objects)
        ok = ok && send_object(writer, object, err);
    arena_free(&key_arena);
    return ok;
}

bool tabulate_write_rows(const RowSink *sink, JsonSpan json, bool is_human_readable, Error *err)
{
    TableWriter writer = {.sink = sink, .is_human_readable = is_human_readable};
    bool ok = json_span_starts_with(json, '{') ? send_rows(&writer, json, err)
                                               : send_objects(&writer, json, err);
    free(writer.keys.items);
    free(writer.cells.items);
    return ok;
}

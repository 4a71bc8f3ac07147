#include "db/value_display.h"

#include "base/hex.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void append_text(Buffer *out, const Value *text, bool is_quoted)
{
    buffer_append_string(out, is_quoted ? "'" : "");
    for (size_t i = 0; i < text->length; i++) {
        if (text->bytes[i] == '\0')
            buffer_append_string(out, "\\x00");
        else if (is_quoted && text->bytes[i] == '\'')
            buffer_append_string(out, "''");
        else
            buffer_append_byte(out, text->bytes[i]);
    }
    buffer_append_string(out, is_quoted ? "'" : "");
}

static void append_blob(Buffer *out, const Value *blob)
{
    buffer_append_string(out, "x'");
    hex_append(out, blob->bytes, blob->length);
    buffer_append_byte(out, '\'');
}

void value_append_display(Buffer *out, const Value *value, bool is_quoted)
{
    if (value->type == SQLITE_TEXT || value->type == VALUE_DECIMAL)
        append_text(out, value, is_quoted);
    else if (value->type == SQLITE_BLOB)
        append_blob(out, value);
    else if (value->type == SQLITE_FLOAT && isfinite(value->real))
        json_format_real(out, value->real);
    else if (value->type == SQLITE_FLOAT)
        buffer_append_string(out, value->real > 0 ? "Inf" : "-Inf");
    else if (value->type == SQLITE_INTEGER)
        json_format_integer(out, value->integer);
    else
        buffer_append_string(out, "NULL");
}

static Value decode_string(Arena *arena, JsonSpan literal)
{
    size_t length;
    const char *bytes = json_span_decode_string(&length, arena, literal);
    return (Value){.type = SQLITE_TEXT, .bytes = bytes, .length = length};
}

/* Frees `buffer`. */
static Value move_to_text_value(Arena *arena, Buffer *buffer)
{
    size_t length = buffer->length;
    return (Value){
        .type = SQLITE_TEXT, .bytes = arena_move_buffer(arena, buffer), .length = length};
}

/* Decodes a tagged object such as {"blob":"00ff"}, ignoring `cutFrom`. */
static bool decode_tagged_value(Value *out, Arena *arena, JsonSpan object)
{
    JsonSpan tag, payload;

    if (!json_span_next_member(&tag, &payload, &object) || !json_span_starts_with(payload, '"'))
        return false;
    *out = decode_string(arena, payload);
    if (json_span_equals_string(tag, "text"))
        return true;
    cJSON member = {.type = cJSON_String,
                    .string = (char *)decode_string(arena, tag).bytes,
                    .valuestring = (char *)out->bytes};
    Value decoded;
    bool is_decoded = value_from_json(&decoded, arena,
                                      &(cJSON){.type = cJSON_Object, .child = &member}, &(Error){});
    if (is_decoded)
        *out = decoded;
    /* A database server's integer may exceed 64 bits, and then remains its digits. */
    return is_decoded || json_span_equals_string(tag, "int");
}

static Value decode_object(Arena *arena, JsonSpan object)
{
    Buffer display = {};
    Value tagged;

    if (decode_tagged_value(&tagged, arena, object)) {
        long long full_size = json_span_get_integer(object, "cutFrom");
        if (!full_size)
            return tagged;
        value_append_display(&display, &tagged, false);
        buffer_format(&display, "... (%lld bytes)", full_size);
        return move_to_text_value(arena, &display);
    }
    FOR_EACH_MEMBER (key, value, object)
        buffer_format(&display, "%s%s %s", display.length ? ", " : "",
                      value_format_json(arena, key), value_format_json(arena, value));
    return move_to_text_value(arena, &display);
}

static Value decode_array(Arena *arena, JsonSpan array)
{
    Buffer display = {};

    FOR_EACH_ELEMENT (element, array)
        buffer_format(&display, "%s%s", display.length ? ", " : "",
                      value_format_json(arena, element));
    return move_to_text_value(arena, &display);
}

Value value_from_json_span(Arena *arena, JsonSpan json)
{
    switch (json.length ? json.text[0] : 'n') {
    case 'n':
        return (Value){.type = SQLITE_NULL};
    case 't':
        return value_from_string("yes");
    case 'f':
        return value_from_string("no");
    case '"':
        return decode_string(arena, json);
    case '{':
        return decode_object(arena, json);
    case '[':
        return decode_array(arena, json);
    default:
        if (strspn(json.text, "-0123456789") < json.length)
            return (Value){.type = SQLITE_FLOAT, .real = strtod(json.text, nullptr)};
        return (Value){.type = SQLITE_INTEGER, .integer = strtoll(json.text, nullptr, 10)};
    }
}

const char *value_format_json(Arena *arena, JsonSpan json)
{
    Buffer display = {};
    Value value = value_from_json_span(arena, json);

    value_append_display(&display, &value, false);
    return arena_move_buffer(arena, &display);
}

const char *value_format_json_member(Arena *arena, JsonSpan object, const char *key)
{
    JsonSpan member = json_span_get_member(object, key);
    bool is_null = member.length == 0 || json_span_starts_with(member, 'n');
    return is_null ? nullptr : value_format_json(arena, member);
}

/* Reads JSON objects as rows, from an array or from a sequence of objects. Each object is located
 * in the input window and parsed separately, so only one row is in memory at a time. */
#include "source.h"

#include <string.h>

static const char FORMAT_HINT[] =
    "The file must be strict JSON: an array of objects, or one object per line.";

static bool report_unexpected_input(const InputStream *input, const char *expected, Error *err)
{
    size_t excerpt_length =
        utf8_get_prefix_length(input->cursor, strcspn(input->cursor, "\r\n"), 30);
    if (input->cursor == input->end)
        return error_set(err, ERR_BAD_FILE, FORMAT_HINT,
                         "unexpected end of file on line %lld; expected %s", (long long)input->line,
                         expected);
    return error_set(err, ERR_BAD_FILE, FORMAT_HINT, "line %lld has '%.*s'; expected %s",
                     (long long)input->line, (int)excerpt_length, input->cursor, expected);
}

static void advance_cursor(InputStream *input, const char *position)
{
    for (const char *newline = input->cursor;
         newline < position && (newline = memchr(newline, '\n', (size_t)(position - newline)));
         newline++)
        input->line++;
    input->cursor = position;
}

static bool skip_whitespace(InputStream *input, Error *err)
{
    for (;;) {
        advance_cursor(input, json_skip_whitespace(input->cursor, input->end));
        if (input->cursor < input->end || input->is_eof)
            return true;
        if (!input_refill(input, err))
            return false;
    }
}

/* Returns the length of the object at the cursor, or 0 if it does not end in the window. An
 * incomplete object ends at a string that contains a newline, which the parser then rejects, so
 * that a missing quote does not cause the remainder of the file to be buffered. */
static size_t get_object_length(const InputStream *input)
{
    JsonTokenizer tokenizer = {input->cursor, input->end, JSON_DIALECT_STRICT};
    size_t length = json_next_value(&tokenizer).length;

    for (JsonToken token;
         length == 0 && (token = json_next_token(&tokenizer)).kind != JSON_TOKEN_END;)
        if (memchr(token.span.text, '\n', token.span.length))
            length = (size_t)(tokenizer.position - input->cursor);
    return length;
}

static bool parse_object(ImportSource *source, Error *err)
{
    InputStream *input = &source->input;
    size_t length;
    source->line = input->line;
    if (*input->cursor != '{')
        return report_unexpected_input(input, "an object", err);
    while ((length = get_object_length(input)) == 0) {
        if (input->is_eof)
            return error_set(err, ERR_BAD_FILE, FORMAT_HINT,
                             "unterminated object starting on line %lld", (long long)input->line);
        if (!input_refill(input, err))
            return false;
    }
    if (!json_parse(&source->json.object, input->cursor, length, err))
        return error_set(err, err->code == ERR_LIMIT_EXCEEDED ? err->code : ERR_BAD_FILE,
                         FORMAT_HINT, "in the object that starts on line %lld, %s",
                         (long long)input->line, err->message);
    advance_cursor(input, input->cursor + length);
    return true;
}

/* A value that has no SQL equivalent, such as an array or a 30-digit integer, becomes its JSON
 * text. */
static Value convert_to_value(Arena *arena, const cJSON *json)
{
    Value value;
    Error ignored;
    if (value_from_json(&value, arena, json, &ignored))
        return value;
    Buffer serialized = {};
    json_write_tree(&serialized, nullptr, json);
    value = (Value){.type = SQLITE_TEXT,
                    .bytes = arena_copy(arena, serialized.data, serialized.length),
                    .length = serialized.length};
    buffer_free(&serialized);
    return value;
}

/* On entry, *column_index is the predicted index: most files list their keys in the same order in
 * every object. */
static bool find_column(size_t *column_index, ImportSource *source, const char *key, Error *err)
{
    if (*column_index < source->column_count &&
        strcmp(source->columns[*column_index].name, key) == 0)
        return true;
    *column_index = source_find_column(source, key);
    if (*column_index == IMPORT_MAX_COLUMNS)
        return error_set(err, ERR_LIMIT_EXCEEDED,
                         "Each key becomes a column. Move rarely used keys into a nested object.",
                         "the objects up to line %lld have more than %d distinct keys",
                         (long long)source->line, IMPORT_MAX_COLUMNS);
    if (*column_index == source->column_count) {
        source->columns[source->column_count].name = arena_copy_string(&source->arena, key);
        source->cells[source->column_count++].is_absent = true;
    }
    return true;
}

static bool fill_cells(ImportSource *source, Error *err)
{
    size_t column_index = 0;
    for (size_t i = 0; i < source->column_count; i++)
        source->cells[i] = (SourceCell){.value.type = SQLITE_NULL, .is_absent = true};
    for (const cJSON *member = source->json.object->child; member; member = member->next) {
        if (!find_column(&column_index, source, member->string, err))
            return false;
        if (!source->cells[column_index].is_absent)
            return error_set(
                err, ERR_BAD_FILE, "Rename one of them: column names are case-insensitive.",
                "the object on line %lld has key '%s' and another key that differs only in case",
                (long long)source->line, member->string);
        source->cells[column_index++] =
            (SourceCell){.value = convert_to_value(&source->json.row_arena, member)};
    }
    return true;
}

/* Rejects {"data": [{...}]}, which could be one row but is more often a wrapper around the rows. */
static bool check_not_wrapper(const ImportSource *source, Error *err)
{
    for (const cJSON *member = source->json.object->child; member; member = member->next)
        if (cJSON_IsArray(member) && cJSON_IsObject(member->child))
            return error_set(
                err, ERR_BAD_FILE,
                "Save that array as a separate file. If each outer object is a row, pass "
                "{param:format} jsonl.",
                "line %lld starts an object whose member '%s' appears to contain the rows",
                (long long)source->line, member->string);
    return true;
}

static bool accept_character(InputStream *input, char expected)
{
    bool is_match = *input->cursor == expected;
    input->cursor += is_match;
    return is_match;
}

/* Consumes an array's punctuation, up to the next row or the end of the file. */
static bool advance_to_row(ImportSource *source, bool *has_row, Error *err)
{
    InputStream *input = &source->input;
    if (!skip_whitespace(input, err))
        return false;
    *has_row = source->json.is_array ? !accept_character(input, ']') : input->cursor < input->end;
    if (!*has_row)
        return skip_whitespace(input, err) &&
               (input->cursor == input->end ||
                report_unexpected_input(input, "the end of the file", err));
    if (source->json.is_array && source->json.object && !accept_character(input, ','))
        return report_unexpected_input(input, "a comma or a closing bracket", err);
    return skip_whitespace(input, err);
}

static void free_row(ImportSource *source)
{
    cJSON_Delete(source->json.object);
    source->json.object = nullptr;
    arena_free(&source->json.row_arena);
}

static bool read_json_row(ImportSource *source, bool *has_row, Error *err)
{
    bool may_be_wrapper =
        !source->json.object && !source->json.is_array && source->options->format == FORMAT_JSON;
    bool ok = advance_to_row(source, has_row, err);
    free_row(source);
    return ok && (!*has_row ||
                  (parse_object(source, err) &&
                   (!may_be_wrapper || check_not_wrapper(source, err)) && fill_cells(source, err)));
}

static bool rewind_json(ImportSource *source, Error *err)
{
    InputStream *input = &source->input;
    free_row(source);
    if (!skip_whitespace(input, err))
        return false;
    source->json.is_array = accept_character(input, '[');
    return source->json.is_array || input->cursor < input->end || input_set_empty_error(input, err);
}

void source_open_json(ImportSource *source)
{
    source->rewind = rewind_json;
    source->read_row = read_json_row;
}

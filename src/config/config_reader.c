/* The grammar is checked here, and json_parse() decodes each string and number token. */
#include "config_reader.h"

#include "base/string_utils.h"
#include "json/json.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_KEYS_PER_OBJECT = 1000;

bool config_report_error(ConfigReader *reader, const char *hint, const char *format, ...)
{
    char message[sizeof reader->err->message];
    size_t line = 1;
    size_t column = 1;
    va_list arguments;

    for (const char *byte = reader->start; byte < reader->error_position; byte++) {
        bool is_line_end =
            *byte == '\n' ||
            (*byte == '\r' && (byte + 1 == reader->tokenizer.end || byte[1] != '\n'));
        bool is_character_start = ((unsigned char)*byte & 0xC0) != 0x80;
        line += is_line_end;
        column = is_line_end ? 1 : column + is_character_start;
    }
    va_start(arguments, format);
    string_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    if (reader->omits_position)
        return error_set(reader->err, ERR_BAD_FILE, hint, "%s", message);
    return error_set(reader->err, ERR_BAD_FILE, hint, "line %zu, column %zu: %s", line, column,
                     message);
}

static void consume_token(ConfigReader *reader)
{
    do
        reader->token = json_next_token(&reader->tokenizer);
    while (reader->token.kind == JSON_TOKEN_COMMENT);
}

/* Also moves `error_position` to the next token. */
static bool is_next_token(ConfigReader *reader, JsonTokenKind kind)
{
    reader->error_position = reader->token.span.text;
    return reader->token.kind == kind;
}

static bool accept_token(ConfigReader *reader, JsonTokenKind kind)
{
    bool is_match = is_next_token(reader, kind);

    if (is_match)
        consume_token(reader);
    return is_match;
}

static bool report_unexpected_token(ConfigReader *reader, const char *expected)
{
    if (reader->token.kind == JSON_TOKEN_UNTERMINATED_COMMENT)
        return config_report_error(reader, "Close the comment with */.", "unterminated comment");
    return config_report_error(
        reader, "Write JSON, with keys and strings in straight double quotes.", "expected %s%s",
        expected, reader->token.kind == JSON_TOKEN_END ? ", but found the end of the file" : "");
}

static bool report_type_error(ConfigReader *reader, const char *expected)
{
    if (!reader->key || reader->token.kind == JSON_TOKEN_END ||
        reader->token.kind == JSON_TOKEN_UNTERMINATED_COMMENT)
        return report_unexpected_token(reader, expected);
    return config_report_error(reader, "Correct the value.", "`%s` expects %s", reader->key,
                               expected);
}

bool config_reader_init(ConfigReader *out, Arena *arena, const char *json, size_t length,
                        Error *err)
{
    size_t bom_length = utf8_get_bom_length(json, length);

    *out = (ConfigReader){.arena = arena, .err = err};
    out->tokenizer =
        json_tokenizer_init(json + bom_length, length - bom_length, JSON_DIALECT_HASH_COMMENTS);
    out->start = out->error_position = out->tokenizer.position;
    consume_token(out);
    return !memchr(json, '\0', length) ||
           config_report_error(out, "Save the file as UTF-8.",
                               "the file contains NUL bytes; it may be UTF-16");
}

bool config_reader_finish(ConfigReader *reader)
{
    return is_next_token(reader, JSON_TOKEN_END) ||
           report_unexpected_token(reader, "the end of the file after the last '}'");
}

/* Returns nullptr if `token` is invalid. The caller passes the result to cJSON_Delete(). */
static cJSON *parse_token(JsonToken token)
{
    cJSON *value;
    return json_parse(&value, token.span.text, token.span.length, &(Error){}) ? value : nullptr;
}

static bool has_control_character(const char *string)
{
    while (*string && !iscntrl((unsigned char)*string))
        string++;
    return *string != '\0';
}

static bool is_string_next(ConfigReader *reader)
{
    return is_next_token(reader, JSON_TOKEN_STRING) ||
           is_next_token(reader, JSON_TOKEN_UNTERMINATED_STRING);
}

/* Rejecting control characters detects unescaped backslashes, as in "C:\temp\new.db". */
static bool consume_string(const char **out, ConfigReader *reader)
{
    JsonSpan literal = reader->token.span;

    if (reader->token.kind != JSON_TOKEN_STRING || memchr(literal.text, '\n', literal.length) ||
        memchr(literal.text, '\r', literal.length))
        return config_report_error(reader, "Close the string with a double quote.",
                                   "unterminated string");
    if (!utf8_is_valid(literal.text, literal.length))
        return config_report_error(reader, "Save the file as UTF-8.",
                                   "the string is not valid UTF-8");

    cJSON *value = parse_token(reader->token);
    *out = arena_copy_string(reader->arena, cJSON_GetStringValue(value));
    cJSON_Delete(value);
    consume_token(reader);
    if (!*out || has_control_character(*out))
        return config_report_error(reader, "Double each backslash, or use / in a path.",
                                   "the string has an invalid escape or a control character");
    return **out || config_report_error(reader, "Provide a value, or remove the entry.",
                                        "the string is empty");
}

bool config_read_string(const char **out, ConfigReader *reader)
{
    return is_string_next(reader) ? consume_string(out, reader)
                                  : report_type_error(reader, "a string in double quotes");
}

bool config_read_bool(bool *out, ConfigReader *reader)
{
    *out = accept_token(reader, JSON_TOKEN_TRUE);
    return *out || accept_token(reader, JSON_TOKEN_FALSE) ||
           report_type_error(reader, "true or false, without quotes");
}

static bool read_number(double *out, ConfigReader *reader, bool requires_integer, double min,
                        double max)
{
    cJSON *value = is_next_token(reader, JSON_TOKEN_NUMBER) ? parse_token(reader->token) : nullptr;

    *out = cJSON_GetNumberValue(value); /* NaN for nullptr. */
    cJSON_Delete(value);
    if (*out >= min && *out <= max && (!requires_integer || *out == floor(*out)))
        return accept_token(reader, JSON_TOKEN_NUMBER);
    return report_type_error(reader,
                             arena_format(reader->arena, "%s from %.10g to %.10g",
                                          requires_integer ? "an integer" : "a number", min, max));
}

bool config_read_number(double *out, ConfigReader *reader, double min, double max)
{
    return read_number(out, reader, false, min, max);
}

bool config_read_integer(int64_t *out, ConfigReader *reader, double min, double max)
{
    double number;
    bool ok = read_number(&number, reader, true, min, max);

    *out = ok ? (int64_t)number : 0;
    return ok;
}

/* Fails with `error_message` if `name` is not in `choices`. */
static bool find_choice(int *out, ConfigReader *reader, const char *name,
                        const char *const *choices, const char *error_message)
{
    for (*out = 0; choices[*out]; ++*out)
        if (strcmp(name, choices[*out]) == 0)
            return true;

    NameSuggestions suggestions = {.requested_name = name};
    const char *hint = "Use one of:";
    for (size_t i = 0; choices[i]; i++) {
        suggestions_add_candidate(&suggestions, choices[i]);
        hint = arena_format(reader->arena, "%s %s%c", hint, choices[i], choices[i + 1] ? ',' : '.');
    }
    config_report_error(reader, hint, "%s", error_message);
    return suggestions_prepend_hint(&suggestions, reader->err);
}

bool config_match_key(int *out, ConfigReader *reader, const char *const *choices)
{
    /* The part of the key after '=' or ':' is omitted, since it may be a password. */
    return find_choice(out, reader, reader->key, choices,
                       arena_format(reader->arena, "unknown key `%.*s`",
                                    (int)strcspn(reader->key, "=:"), reader->key));
}

bool config_read_enum(int *out, ConfigReader *reader, const char *const *choices)
{
    const char *name = "";

    /* The message omits the value, which may be a misplaced connection string. */
    return config_read_string(&name, reader) &&
           find_choice(out, reader, name, choices,
                       arena_format(reader->arena, "unknown value for `%s`", reader->key));
}

/* Consumes the comma after an item, or checks that `closing_bracket` is next. */
static bool finish_item(ConfigReader *reader, JsonTokenKind closing_bracket)
{
    return accept_token(reader, JSON_TOKEN_COMMA) || is_next_token(reader, closing_bracket) ||
           report_unexpected_token(reader,
                                   arena_format(reader->arena, "',' or '%c'", closing_bracket));
}

/* Consumes a key and its colon, and leaves `error_position` at the key. */
static bool read_key(ConfigReader *reader, StringVector *seen_keys)
{
    if (!is_string_next(reader))
        return report_unexpected_token(reader, "a key in double quotes, or '}'");
    const char *key_position = reader->error_position;
    if (!consume_string(&reader->key, reader))
        return false;
    if (!accept_token(reader, JSON_TOKEN_COLON))
        return report_unexpected_token(reader, "':'");
    reader->error_position = key_position;

    if (seen_keys->count == MAX_KEYS_PER_OBJECT)
        return config_report_error(reader, "Reduce the number of keys.",
                                   "the object has more than %zu keys", MAX_KEYS_PER_OBJECT);
    if (string_slice_contains((StringSlice){seen_keys->items, seen_keys->count}, reader->key))
        return config_report_error(reader, "Remove the duplicate key.", "duplicate key `%s`",
                                   reader->key);
    LIST_PUSH(*seen_keys, reader->key);
    return true;
}

bool config_read_object(ConfigReader *reader, ConfigMemberCallback *read_member, void *context)
{
    StringVector seen_keys = {};
    bool ok = accept_token(reader, JSON_TOKEN_OPEN_OBJECT) ||
              report_type_error(reader, "an object in { }");

    while (ok && !accept_token(reader, JSON_TOKEN_CLOSE_OBJECT))
        ok = read_key(reader, &seen_keys) && read_member(reader, context) &&
             finish_item(reader, JSON_TOKEN_CLOSE_OBJECT);
    free((void *)seen_keys.items);
    return ok;
}

bool config_read_strings(StringSlice *out, ConfigReader *reader, ConfigStringValidator *validate)
{
    StringVector strings = {};
    bool ok =
        accept_token(reader, JSON_TOKEN_OPEN_ARRAY) || report_type_error(reader, "an array in [ ]");

    while (ok && !accept_token(reader, JSON_TOKEN_CLOSE_ARRAY)) {
        const char *string = "";
        ok = config_read_string(&string, reader) && (!validate || validate(reader, string)) &&
             finish_item(reader, JSON_TOKEN_CLOSE_ARRAY);
        LIST_PUSH(strings, string);
    }
    out->count = strings.count;
    LIST_PUSH(strings, nullptr);
    out->items = (const char **)arena_move_array(reader->arena, (void *)strings.items,
                                                 strings.count * sizeof *strings.items);
    return ok;
}

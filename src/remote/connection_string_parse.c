/* connection_string_parse.c: variables are expanded after the string is split, so a variable's
 * value cannot add options. The exception is a string that consists of one variable, which is
 * expanded first. */
#include "connection_string.h"

#include "base/string_utils.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define WHITESPACE " \t\r\n"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static const char SYNTAX_HINT[] =
    "Use semicolon-separated key=value pairs, or a URL. Quote a value that contains a semicolon, "
    "or read it from an environment variable with ${NAME}.";

/* Returns the length of the "${NAME}" at the start of `string`, or 0. */
static size_t get_variable_length(const char *string)
{
    size_t name_length = strncmp(string, "${", 2) == 0 ? strspn(string + 2, NAME_CHARACTERS) : 0;
    return name_length > 0 && string[2 + name_length] == '}' ? name_length + 3 : 0;
}

static bool expand_variables(const char **string, Arena *arena, Error *err)
{
    Buffer expanded = {};
    bool ok = true;

    for (const char *position = *string; ok && *position;) {
        size_t length = get_variable_length(position);
        if (length == 0) {
            buffer_append_byte(&expanded, *position++);
            continue;
        }
        const char *name = arena_copy(arena, position + 2, length - 3), *value = getenv(name);
        ok = value || error_set(err, ERR_UNAVAILABLE,
                                "The user must set it in localdb's environment, for example under "
                                "`env` in the client's settings.",
                                "the environment variable %s is not set", name);
        buffer_append_string(&expanded, value ? value : "");
        position += length;
    }
    *string = arena_move_buffer(arena, &expanded);
    return ok;
}

static const char *copy_trimmed(Arena *arena, const char *start, size_t length)
{
    for (; length > 0 && isspace((unsigned char)*start); length--)
        start++;
    while (length > 0 && isspace((unsigned char)start[length - 1]))
        length--;
    return arena_copy(arena, start, length);
}

/* A doubled closing quote is an escaped one. Returns nullptr if the value is unterminated. */
static const char *read_quoted(const char **position, Arena *arena)
{
    char closing_quote = (char)(**position == '{' ? '}' : **position);
    char *value = arena_allocate(arena, strlen(*position)), *output = value;

    for (++*position; **position;) {
        size_t length = MAX_OF(get_variable_length(*position), 1);
        if (**position == closing_quote && *++*position != closing_quote)
            return value;
        memcpy(output, *position, length);
        output += length;
        *position += length;
    }
    return nullptr;
}

static const char *read_value(const char **position, Arena *arena)
{
    *position += strspn(*position, WHITESPACE);
    if (**position && strchr("{\"'", **position))
        return read_quoted(position, arena);

    size_t length = strcspn(*position, ";");
    *position += length;
    return copy_trimmed(arena, *position - length, length);
}

static bool parse_pairs(ConnectionOptionList *out, Arena *arena, const char *position, Error *err)
{
    while (*(position += strspn(position, ";" WHITESPACE))) {
        size_t length = strcspn(position, "=;");
        ConnectionOption option = {.key = copy_trimmed(arena, position, length)};

        position += length;
        if (*position == '=' && *option.key) {
            position++;
            option.value = read_value(&position, arena);
            position += strspn(position, WHITESPACE);
        }
        if (!option.value || (*position && *position != ';'))
            return error_set(err, ERR_BAD_FILE, SYNTAX_HINT,
                             "option %zu is not of the form key=value", out->count + 1);
        LIST_PUSH(*out, option);
    }
    return true;
}

static void add_url_part(ConnectionOptionList *out, Arena *arena, const char *key, const char *part)
{
    if (part && *part)
        LIST_PUSH(*out, (ConnectionOption){key, string_percent_decode(arena, part)});
}

/* Overwrites `separator` with NUL, and returns the string after it. Returns nullptr for nullptr. */
static char *split_at(char *separator)
{
    if (separator)
        *separator++ = '\0';
    return separator;
}

/* The last @ ends the userinfo, so a password can contain unescaped URL delimiters. */
static bool parse_url(ConnectionOptionList *out, Arena *arena, const char *after_scheme, Error *err)
{
    char *userinfo = arena_copy_string(arena, after_scheme);
    char *after_userinfo = split_at(strrchr(userinfo, '@')),
         *host = after_userinfo ? after_userinfo : userinfo;
    char *query = split_at(strchr(host, '?')), *database = split_at(strchr(host, '/'));

    add_url_part(out, arena, "Server", host);
    add_url_part(out, arena, "Database", database);
    if (after_userinfo) {
        add_url_part(out, arena, "Password", split_at(strchr(userinfo, ':')));
        add_url_part(out, arena, "User", userinfo);
    }
    for (char *pair = query; pair && *pair; pair = query) {
        query = split_at(strchr(pair, '&'));
        char *value = split_at(strchr(pair, '='));
        if (!value)
            return error_set(err, ERR_BAD_FILE, SYNTAX_HINT,
                             "a query parameter of the URL is not of the form key=value");
        add_url_part(out, arena, pair, value);
    }
    return true;
}

bool connection_string_parse(ConnectionOptionList *out, Arena *arena, const char *input, Error *err)
{
    *out = (ConnectionOptionList){};
    input = copy_trimmed(arena, input, strlen(input));

    bool is_variable = *input && get_variable_length(input) == strlen(input);
    if (is_variable && !expand_variables(&input, arena, err))
        return false;

    const char *after_name = input + strspn(input, NAME_CHARACTERS "+:");
    bool is_url = after_name > input && strncmp(after_name - 1, "://", 3) == 0;
    bool ok =
        is_url ? parse_url(out, arena, after_name + 2, err) : parse_pairs(out, arena, input, err);

    for (size_t i = 0; ok && !is_variable && i < out->count; i++)
        ok = expand_variables(&out->items[i].value, arena, err);
    return ok;
}

#include "support/support.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *json_quote_string(const char *string)
{
    Buffer literal = {};
    Buffer quoted = {};

    json_write_string(&literal, nullptr, string);
    for (size_t i = 0; i < literal.length; i++)
        if (literal.data[i] == '`')
            buffer_append_string(&quoted, "\\u0060");
        else
            buffer_append_byte(&quoted, literal.data[i]);
    buffer_free(&literal);
    return arena_move_buffer(scratch_get_arena(), &quoted);
}

const char *json_replace_backticks(const char *json)
{
    char *copy = arena_copy_string(scratch_get_arena(), json);

    for (char *character = copy; *character; character++)
        if (*character == '`')
            *character = '"';
    return copy;
}

static bool delete_tree(void *tree)
{
    cJSON_Delete(tree);
    return true;
}

const cJSON *json_parse_or_fail(const char *json)
{
    cJSON *tree = nullptr;
    Error err;

    /* A valid result may contain a NUL, which json_parse() rejects, so it is replaced by U+2400. */
    char *copy = arena_copy_string(scratch_get_arena(), json);
    for (char *character = copy; *character; character++) {
        if (*character != '\\' || !character[1])
            continue;
        if (strncmp(++character, "u0000", 5) == 0) {
            character[1] = '2';
            character[2] = '4';
        }
    }
    if (!json_parse(&tree, copy, strlen(copy), &err))
        fail_msg("%s: %.600s", err.message, json);
    scratch_defer(delete_tree, tree);
    return tree;
}

const char *json_to_string(const cJSON *json)
{
    Buffer serialized = {};

    if (!json)
        return "absent";
    json_write_tree(&serialized, nullptr, json);
    return arena_move_buffer(scratch_get_arena(), &serialized);
}

static const cJSON *find_element(const cJSON *array, const char *key, const char *value)
{
    const cJSON *element;

    cJSON_ArrayForEach (element, array) {
        const cJSON *member = json_get_member(element, key);
        if (member && member->valuestring && strcmp(member->valuestring, value) == 0)
            return element;
    }
    return nullptr;
}

static const cJSON *get_child(const cJSON *json, char *segment)
{
    char *equals = strchr(segment, '=');

    if (strcmp(segment, "#") == 0)
        return json_parse_or_fail(scratch_format("%d", cJSON_GetArraySize(json)));
    if (!cJSON_IsArray(json))
        return cJSON_GetObjectItemCaseSensitive(json, segment);
    if (equals) {
        *equals = '\0';
        return find_element(json, segment, equals + 1);
    }
    if (!isdigit((unsigned char)segment[0]))
        return nullptr;
    return cJSON_GetArrayItem(json, (int)strtol(segment, nullptr, 10));
}

const cJSON *json_get_at(const cJSON *json, const char *path)
{
    while (json && *path) {
        size_t length = strcspn(path, ".");
        json = get_child(json, arena_copy(scratch_get_arena(), path, length));
        path += length + (path[length] == '.');
    }
    return json;
}

const char *json_get_string_at(const cJSON *json, const char *path)
{
    const char *string = cJSON_GetStringValue(json_get_at(json, path));

    if (!string)
        fail_msg("no string at '%s' in %.2000s", path, json_to_string(json));
    return string;
}

void check_json(const cJSON *json, const char *path, const char *expected, bool is_exact,
                const char *file, int line)
{
    const char *actual = json_to_string(json_get_at(json, path));
    const char *normalized = json_replace_backticks(expected);

    if (is_exact && strcmp(normalized, "absent") != 0)
        normalized = json_to_string(json_parse_or_fail(normalized));
    if (json &&
        (is_exact ? strcmp(actual, normalized) == 0 : strstr(actual, normalized) != nullptr))
        return;
    print_error("at '%s' expected %s%.400s\n", path, is_exact ? "" : "to find ", normalized);
    print_error("found %.800s\n", actual);
    print_error("in %.1000s\n", json_to_string(json));
    _fail(file, line);
}

void check_substring(const char *string, const char *substring, bool is_expected, const char *file,
                     int line)
{
    if ((strstr(string, substring) != nullptr) == is_expected)
        return;
    print_error("'%s' is %s:\n%s\n", substring, is_expected ? "missing from" : "in", string);
    _fail(file, line);
}

/* arguments.c: clients send numbers, booleans and arrays as strings, and models fill optional
 * arguments with null or "". All of these are coerced. An unknown name is an error, because
 * ignoring a misspelled `branch` would send a write to the real file. */
#include "dispatch/arguments.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr double MAX_EXACT_INTEGER = 9007199254740992.0;
constexpr size_t MAX_REPORTED_VALUE_BYTES = 60;

/* Includes `value` in the message, unless it is null. */
static bool report_invalid_value(const Param *param, const char *expected, const char *value,
                                 Error *err)
{
    if (!value)
        return error_set(err, ERR_BAD_ARGUMENT, "", "%s must be %s",
                         hint_format_name("param", param->name).string, expected);
    return error_set(err, ERR_BAD_ARGUMENT, "", "%s must be %s, not '%.*s'",
                     hint_format_name("param", param->name).string, expected,
                     (int)utf8_get_prefix_length(value, strlen(value), MAX_REPORTED_VALUE_BYTES),
                     value);
}

/* Returns the literal of a number or boolean, or the value of a string. Otherwise returns null. */
static const char *get_scalar_literal(const cJSON *json)
{
    if (cJSON_IsBool(json))
        return cJSON_IsTrue(json) ? "true" : "false";
    return cJSON_IsNumber(json) ? json_get_number_literal(json) : cJSON_GetStringValue(json);
}

static bool read_choice(Argument *out, const Param *param, Error *err)
{
    char expected[256] = "one of";
    for (size_t i = 0; param->choices[i]; i++) {
        if (sqlite3_stricmp(out->string, param->choices[i]) == 0) {
            out->string = param->choices[i];
            out->integer = (int64_t)i;
            return true;
        }
        size_t length = strlen(expected);
        string_format(expected + length, sizeof expected - length, "%s %s", i ? "," : "",
                      param->choices[i]);
    }
    return report_invalid_value(param, expected, out->string, err);
}

static bool read_string(Argument *out, const Param *param, const cJSON *json, Error *err)
{
    out->string = cJSON_IsBool(json) ? nullptr : get_scalar_literal(json);
    if (!out->string)
        return report_invalid_value(param, "a string", nullptr, err);
    return !param->choices || read_choice(out, param, err);
}

static bool read_integer(Argument *out, const Param *param, const cJSON *json, Error *err)
{
    const char *string = get_scalar_literal(json);
    char *end = nullptr;
    double number = string ? strtod(string, &end) : NAN;
    double max = param->max ? (double)param->max : MAX_EXACT_INTEGER;
    if (string && !*end && number == floor(number) && number >= (double)param->min &&
        number <= max) {
        out->integer = (int64_t)number;
        return true;
    }
    char expected[96];
    string_format(expected, sizeof expected, "an integer from %" PRId64 " to %.0f", param->min,
                  max);
    return report_invalid_value(param, expected, string, err);
}

static bool read_boolean(Argument *out, const Param *param, const cJSON *json, Error *err)
{
    static const char *const literals[] = {"false", "true", "0", "1"};
    const char *string = get_scalar_literal(json);
    for (size_t i = 0; string && i < COUNT_OF(literals); i++) {
        if (sqlite3_stricmp(string, literals[i]) == 0) {
            out->boolean = i % 2 == 1;
            return true;
        }
    }
    return report_invalid_value(param, "true or false", string, err);
}

static bool parse_embedded_json(cJSON **parsed, const Param *param, const char *string, Error *err)
{
    return json_parse(parsed, string, strlen(string), err) ||
           error_add_context(err, "%s is a string, so it must contain JSON",
                             hint_format_name("param", param->name).string);
}

/* A string that is not a JSON array is treated as a list with one item. */
static bool read_string_list(Argument *out, cJSON **parsed, const Param *param, const cJSON *json,
                             Error *err)
{
    const char *string = cJSON_GetStringValue(json);
    if (string && string[strspn(string, " \t\r\n")] != '[')
        *parsed = cJSON_CreateStringArray(&string, 1);
    else if (string && !parse_embedded_json(parsed, param, string, err))
        return false;

    out->json = string ? *parsed : json;
    bool ok = cJSON_IsArray(out->json);
    const cJSON *item = nullptr;
    cJSON_ArrayForEach (item, out->json)
        ok = ok && cJSON_IsString(item);
    return ok || report_invalid_value(param, "an array of strings", nullptr, err);
}

static bool read_sql_values(Argument *out, cJSON **parsed, const Param *param, const cJSON *json,
                            Error *err)
{
    const char *string = cJSON_GetStringValue(json);
    if (string && !parse_embedded_json(parsed, param, string, err))
        return false;
    out->json = string ? *parsed : json;
    if (cJSON_IsNull(out->json))
        *out = (Argument){};
    return !out->json || cJSON_IsArray(out->json) || cJSON_IsObject(out->json) ||
           report_invalid_value(param, "an array or an object", nullptr, err);
}

static bool read_argument(Argument *out, cJSON **parsed, const Param *param, const cJSON *json,
                          Error *err)
{
    if (!json || (cJSON_IsString(json) && !json->valuestring[0] && !param->required))
        return !param->required ||
               error_set(err, ERR_BAD_ARGUMENT, "", "`%s` is required", param->name);

    out->is_given = true;
    switch (param->type) {
    case PARAM_INTEGER:
        return read_integer(out, param, json, err);
    case PARAM_BOOLEAN:
        return read_boolean(out, param, json, err);
    case PARAM_STRING_LIST:
        return read_string_list(out, parsed, param, json, err);
    case PARAM_SQL_VALUES:
        return read_sql_values(out, parsed, param, json, err);
    default:
        return read_string(out, param, json, err);
    }
}

static void set_usage_hint(const Tool *tool, Error *err)
{
    if (hint_get_style() == HINT_STYLE_CLI) {
        error_set_hint(err, "See %s --help.", hint_format_name("tool", tool->name).string);
        return;
    }
    Buffer names = {};
    const Param *param = nullptr;
    for (size_t i = 0; (param = tool_get_param(tool, i)); i++)
        buffer_format(&names, "%s%s", i ? ", " : "", param->name);
    error_set_hint(err, "%s takes %s. For example: %s", tool->name, buffer_get_string(&names),
                   tool->example ? tool->example : "{}");
    buffer_free(&names);
}

static bool report_unknown_argument(const Tool *tool, const char *name, Error *err)
{
    NameSuggestions suggestions = {.requested_name = name};
    const Param *param = nullptr;
    for (size_t i = 0; (param = tool_get_param(tool, i)); i++)
        suggestions_add_candidate(&suggestions, param->name);
    error_set(err, ERR_BAD_ARGUMENT, "", "%s has no argument `%s`", tool->name, name);
    set_usage_hint(tool, err);
    return suggestions_prepend_hint(&suggestions, err);
}

bool arguments_validate(Arguments *out, const Tool *tool, const cJSON *json, Error *err)
{
    if (json && !cJSON_IsObject(json))
        return error_set(err, ERR_BAD_ARGUMENT, "Pass the arguments by name.",
                         "the arguments must be an object");
    const cJSON *member = nullptr;
    cJSON_ArrayForEach (member, json)
        if (!cJSON_IsNull(member) && tool_find_param(tool, member->string) < 0)
            return report_unknown_argument(tool, member->string, err);

    size_t count = 0;
    for (const Param *param = nullptr; (param = tool_get_param(tool, count)); count++) {
        assert(count < TOOL_MAX_PARAMS);
        if (!read_argument(&out->values[count], &out->parsed[count], param,
                           json_get_member(json, param->name), err)) {
            set_usage_hint(tool, err);
            return false;
        }
    }

    const char *branch = tool->scope == SCOPE_BRANCH ? out->values[--count].string : nullptr;
    out->branch = branch && strcmp(branch, "main") != 0 ? branch : nullptr;
    out->database = tool->scope != SCOPE_SERVER ? out->values[--count].string : nullptr;
    return true;
}

Argument arguments_get(const Arguments *arguments, const Tool *tool, const char *name)
{
    int index = tool_find_param(tool, name);
    return index < 0 ? (Argument){} : arguments->values[index];
}

void arguments_free(Arguments *arguments)
{
    for (size_t i = 0; i < TOOL_MAX_PARAMS; i++)
        cJSON_Delete(arguments->parsed[i]);
}

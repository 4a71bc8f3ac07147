#include "planner/eval.h"

#include "base/string_utils.h"

#include <string.h>

static const char FORMAT_HINT[] = "Each line must be a UTF-8 JSON object with the strings question "
                                  "and sql, and optionally category.";

static bool read_string_member(const char **out, Arena *arena, const cJSON *object, const char *key,
                               Error *err)
{
    const char *string = json_get_string(object, key);

    *out = string ? string_copy_trimmed(arena, string, string + strlen(string)) : "";
    return (*out)[0] ||
           error_set(err, ERR_BAD_FILE, FORMAT_HINT, "`%s` is missing, empty or not a string", key);
}

static bool parse_case(EvalCase *out, Arena *arena, JsonSpan line, Error *err)
{
    cJSON *object = nullptr;

    *out = (EvalCase){.category = "uncategorized"};
    bool ok = json_parse(&object, line.text, line.length, err) &&
              (cJSON_IsObject(object) ||
               error_set(err, ERR_BAD_FILE, FORMAT_HINT, "expected a JSON object")) &&
              read_string_member(&out->question, arena, object, "question", err) &&
              read_string_member(&out->sql, arena, object, "sql", err);
    const char *category = json_get_string(object, "category");
    if (ok && json_get_member(object, "category") && (!category || category[0]))
        ok = read_string_member(&out->category, arena, object, "category", err);
    cJSON_Delete(object);
    return ok;
}

bool eval_parse_cases(EvalCaseList *out, Arena *arena, const char *json_lines, size_t length,
                      Error *err)
{
    const char *end = json_lines + length;
    LIST(EvalCase) cases = {};
    bool ok = true;

    json_lines += utf8_get_bom_length(json_lines, length);
    for (size_t line_number = 1; ok && json_lines < end; line_number++) {
        const char *newline = memchr(json_lines, '\n', (size_t)(end - json_lines));
        JsonSpan line = {json_lines, (size_t)((newline ? newline : end) - json_lines)};
        EvalCase eval_case;

        json_lines = newline ? newline + 1 : end;
        if (json_span_trim(line).length == 0)
            continue;
        ok = parse_case(&eval_case, arena, line, err) ||
             error_set(err, ERR_BAD_FILE, FORMAT_HINT, "line %zu: %s", line_number, err->message);
        LIST_PUSH(cases, eval_case);
    }
    if (cases.count == 0)
        return error_set(err, ERR_BAD_FILE, FORMAT_HINT, "the file contains no cases");
    *out = (EvalCaseList){arena_move_array(arena, cases.items, cases.count * sizeof *cases.items),
                          cases.count};
    return ok;
}

#include "reply.h"

#include "base/string_utils.h"
#include "prompt.h"

#include <sqlite3.h>
#include <string.h>

/* Some local models start their reply with a <think> element, which may contain discarded SQL. */
static const char *skip_reasoning(const char *reply)
{
    static const char OPEN_TAG[] = "<think>", CLOSE_TAG[] = "</think>";

    reply += strspn(reply, " \t\r\n");
    if (strncmp(reply, OPEN_TAG, strlen(OPEN_TAG)) != 0)
        return reply;
    const char *close_tag = strstr(reply, CLOSE_TAG);
    return close_tag ? close_tag + strlen(CLOSE_TAG) : "";
}

/* A closing fence must end its line, so that backticks inside a string do not truncate the SQL. */
static const char *find_closing_fence(const char *position)
{
    for (; *position; position++) {
        if (strncmp(position, CODE_FENCE, strlen(CODE_FENCE)) != 0)
            continue;
        const char *line_end =
            position + strlen(CODE_FENCE) + strspn(position + strlen(CODE_FENCE), " \t\r");
        if (*line_end == '\n' || !*line_end)
            break;
    }
    return position;
}

/* Returns the number of SQL blocks, or 0 if any block is not closed. */
static size_t parse_code_blocks(Plan *plan, Arena *arena, const char *position)
{
    size_t script_count = 0;

    while ((position = strstr(position, CODE_FENCE))) {
        const char *tag_start = position + strlen(CODE_FENCE);
        const char *start = tag_start + strcspn(tag_start, " \n"), *end = find_closing_fence(start);
        const char *tag = string_copy_trimmed(arena, tag_start, start);

        if (!*end)
            return 0;
        if (!tag[0] || sqlite3_strnicmp(tag, "sql", 3) == 0) {
            plan->sql = string_copy_trimmed(arena, start, end);
            script_count++;
        } else if (sqlite3_stricmp(tag, "verify") == 0) {
            plan_add_check(plan, arena, string_copy_trimmed(arena, start, end));
        }
        position = end + strlen(CODE_FENCE);
    }
    return script_count;
}

/* Returns the text after the first decline keyword outside a code block, or nullptr. A model may
 * put it after a sentence, in bold, or after the SQL that it declines to run. */
static const char *find_decline_reason(const char *position)
{
    for (const char *keyword; (keyword = strstr(position, DECLINE_KEYWORD));) {
        const char *fence = strstr(position, CODE_FENCE);
        if (!fence || keyword < fence) {
            keyword += strlen(DECLINE_KEYWORD);
            return keyword + strspn(keyword, ":*_ ");
        }
        position = find_closing_fence(fence + strlen(CODE_FENCE));
        position += *position ? strlen(CODE_FENCE) : 0;
    }
    return nullptr;
}

bool reply_parse_plan(Plan *out, Arena *arena, const char *reply, Error *err)
{
    const char *answer = skip_reasoning(reply);

    answer = string_copy_trimmed(arena, answer, answer + strlen(answer));
    *out = (Plan){.sql = ""};
    const char *decline_reason = find_decline_reason(answer);
    if (decline_reason)
        return error_set(err, ERR_BAD_ARGUMENT, "Rephrase the request, or write SQL.",
                         "the model declined: %s", decline_reason);
    return (parse_code_blocks(out, arena, answer) == 1 && out->sql[0]) ||
           error_set(err, ERR_SQL_PARSE_ERROR, "Try again, or try another model.",
                     "the model's reply must contain exactly one non-empty " CODE_FENCE
                     "sql block, and close every block with " CODE_FENCE);
}

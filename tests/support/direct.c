#include "support/direct.h"

#include "cli/options.h"

#include <stdio.h>
#include <stdlib.h>

void direct_open(DirectSession *direct)
{
    char path[] = "a.db";
    Error err;
    *direct = (DirectSession){};
    assert_true(
        options_load_settings(&direct->settings, &direct->arena, 1, (char *[]){path}, &err));
    direct->session = session_new(&direct->settings);
}

void direct_close(DirectSession *direct)
{
    session_free(direct->session);
    arena_free(&direct->arena);
}

const cJSON *direct_call(DirectSession *direct, const char *tool, const char *format, ...)
{
    char json[4096];
    va_list arguments;
    va_start(arguments, format);
    assert_in_range(vsnprintf(json, sizeof json, format, arguments), 2, sizeof json - 1);
    va_end(arguments);

    Buffer response = {};
    Call call = {.tool = tool,
                 .arguments = json_parse_or_fail(json_replace_backticks(json)),
                 .is_user_initiated = true};
    session_call(&response, direct->session, &call);
    const cJSON *result = json_parse_or_fail(buffer_get_string(&response));
    buffer_free(&response);
    return result;
}

long select_iteration_count(long soak_count, long test_count)
{
    return getenv("SOAK") ? soak_count : test_count;
}

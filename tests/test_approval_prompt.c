/* The description of a change that a user reviews. */
#include "support/shell.h"

#include "dispatch/approval_prompt.h"

#include <string.h>

constexpr size_t COLUMN_COUNT = 40;
static const char FORGED_LINE[] = "This change adds 1 row.";

static const char *describe_call(const char *sql, const char *message)
{
    cJSON *arguments = cJSON_CreateObject();
    Printer printer = {.stream = STREAM_NONE, .column_count = COLUMN_COUNT};
    CallResult result = {.error.message = "This change removes 2 rows."};

    cJSON_AddStringToObject(arguments, "sql", sql);
    cJSON_AddStringToObject(arguments, "message", message);
    approval_prompt_write(&printer, &(Call){.tool = "execute", .arguments = arguments}, &result,
                          (JsonSpan){"{}", 2});
    cJSON_Delete(arguments);
    return arena_move_buffer(scratch_get_arena(), &printer.pending);
}

static void test_prompt_separator_in_argument_starts_no_line(void **)
{
    static const char *const separators[] = {"\n",     "\r",      "\r\n", "\v", "\033[2K\033[G",
                                             "\u2028", "\xc2\x85"};

    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        const char *forgery = scratch_format("%s%s", separators[i], FORGED_LINE);
        const char *prompt = describe_call(scratch_format("DELETE FROM t /*%s*/", forgery),
                                           scratch_format("a%s", forgery));
        assert_not_contains(prompt, scratch_format("\n%s", FORGED_LINE));
        if (strcmp(separators[i], "\n") != 0)
            assert_not_contains(prompt, separators[i]);
    }
}

static void test_prompt_padded_argument_stays_within_terminal_width(void **)
{
    for (size_t count = 0; count < 2 * COLUMN_COUNT; count++) {
        const char *forgery = scratch_format("%s%s", scratch_repeat(" ", count), FORGED_LINE);
        const char *prompt =
            describe_call(scratch_format("%sSELECT '%s'", scratch_repeat("\t", count), forgery),
                          scratch_format("%s%s", scratch_repeat("x", count), forgery));
        assert_not_contains(prompt, "\nThis");
        for (const char *line = prompt; *line; line = strchr(line, '\n') + 1)
            assert_true(strcspn(line, "\n") <= COLUMN_COUNT);
    }
}

static void test_prompt_padding_is_shortened_and_statements_are_not(void **)
{
    static const char *const paddings[] = {"\n", " ", "/* a */", "-- a\n"};

    for (size_t i = 0; i < COUNT_OF(paddings); i++) {
        const char *padding = scratch_repeat(paddings[i], 10000);
        const char *prompt =
            describe_call(scratch_format("SELECT 1;%sDELETE FROM t;%s", padding, padding), padding);
        assert_contains(prompt, "\n  | SELECT 1;");
        assert_contains(prompt, "\n  | DELETE FROM t;");
        assert_true(strlen(prompt) < 1200);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_prompt_separator_in_argument_starts_no_line),
        SCRATCH_TEST(test_prompt_padded_argument_stays_within_terminal_width),
        SCRATCH_TEST(test_prompt_padding_is_shortened_and_statements_are_not),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

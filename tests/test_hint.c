/* References to tools and parameters in errors are expanded in the frontend's style. */
#include "support/support.h"

#include "base/error.h"

static Error format_error(HintStyle style, const char *table)
{
    Error err;

    hint_set_style(style);
    error_set(&err, ERR_NOT_FOUND, "{Call:list_tables}, or {agent:have the user }fix it.",
              "{param:headerLine} of %s", table);
    return err;
}

static void test_agent_style_names_tools_and_parameters(void **)
{
    Error err = format_error(HINT_STYLE_AGENT, "t");

    assert_string_equal(err.hint, "Call list_tables, or have the user fix it.");
    assert_string_equal(err.message, "`headerLine` of t");
}

static void test_cli_style_names_subcommands_and_flags(void **)
{
    Error err = format_error(HINT_STYLE_CLI, "t");

    assert_string_equal(err.hint, "Run localdb list-tables, or fix it.");
    assert_string_equal(err.message, "--header-line of t");
}

static void test_console_style_omits_agent_segments(void **)
{
    assert_string_equal(format_error(HINT_STYLE_CONSOLE, "t").hint, "Call list_tables, or fix it.");
}

static void test_reference_in_argument_is_not_expanded(void **)
{
    assert_string_equal(format_error(HINT_STYLE_CLI, "{tool:a_b}").message,
                        "--header-line of {tool:a_b}");
}

static void test_expansion_is_truncated_to_size(void **)
{
    char expanded[10];

    hint_set_style(HINT_STYLE_CLI);
    hint_expand(expanded, sizeof expanded, "{tool:list_tables}");
    assert_string_equal(expanded, "localdb l");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_agent_style_names_tools_and_parameters),
        cmocka_unit_test(test_cli_style_names_subcommands_and_flags),
        cmocka_unit_test(test_console_style_omits_agent_segments),
        cmocka_unit_test(test_reference_in_argument_is_not_expanded),
        cmocka_unit_test(test_expansion_is_truncated_to_size),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

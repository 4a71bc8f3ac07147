/* Shell completion and the man page. tests/release/archive tests the installed files. */
#include "support/shell.h"

#include "tools/tool.h"

static const char *get_completions(const char *arguments)
{
    return shell_run_ok("localdb complete -- %s | cut -f 1 | tr '\\n' ' '", arguments);
}

static void test_complete_lists_candidates_for_last_argument(void **)
{
    static const char *const cases[][2] = {
        {"list-", "list-databases list-tables "},
        {"help hist", "history "},
        {"--v", "--version "},
        {"work", ""},
        {"query ''", ""},
        {"query t.db --cs", "--csv "},
        {"query t.db --limit --cs", ""},
        {"query --he", "--help "},
        {"mcp --confirm a", "auto agent "},
        {"console --po", "--port "},
        {"console --read", "--read-only "},
        {"eval --cs", "--csv "},
        {"install cl", "claude-desktop claude-code "},
        {"install --name x --print cu", "cursor "},
        {"install cursor cu", ""},
        {"branch t.db cr", "create "},
        {"unknown --", ""},
        {"query t.db --confirm h", "human "},
        {"doctor --conf", "--confirm --config "},
        {"eval --gen", "--generator "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_set_case_label("%s", cases[i][0]);
        assert_string_equal(get_completions(cases[i][0]), cases[i][1]);
    }
    assert_contains(get_completions(""), "query ");
}

static void test_manual_documents_tools_flags_and_variables(void **)
{
    const char *page = shell_run_ok("localdb manual | sed 's/\\\\-/_/g'");
    for (const Tool *const *tool = tool_table; *tool; tool++)
        assert_contains(page, scratch_format("\n.SS localdb %s ", (*tool)->name));
    assert_contains(page, "\n.B __max_rows N\nMaximum rows in a result");
    assert_contains(page, "\n.B LOCALDB_DATA_DIR\n");
    assert_contains(page, "\nlocaldb ask shop.db \\(aqhow many");
}

static void test_manual_omits_internal_commands(void **)
{
    assert_not_contains(shell_run_ok("localdb manual"), "localdb worker");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_complete_lists_candidates_for_last_argument),
        SCRATCH_TEST(test_manual_documents_tools_flags_and_variables),
        SCRATCH_TEST(test_manual_omits_internal_commands),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Usage errors, --help, --version and the demo command. */
#include "support/support.h"

#include "base/version.h"
#include "cli/demo.h"

#include <string.h>

static int run_localdb(const char *arguments)
{
    return server_stop(server_spawn(arguments));
}

static void test_usage_error_exits_with_2_and_empty_stdout(void **)
{
    static const char *const invalid_arguments[] = {"",
                                                    "mpc",
                                                    "mcp --no-such-flag",
                                                    "mcp --timeout soon",
                                                    "demo a b",
                                                    "demo --read-only",
                                                    "console --port 65536",
                                                    "approve --show",
                                                    "approve a b",
                                                    "approve a --show=1",
                                                    "ask a.db",
                                                    "ask a.db x --limit 0",
                                                    "ask a.db x --limit 1 --limit 2",
                                                    "eval",
                                                    "eval --generator oracle a.db",
                                                    "doctor --csv"};

    for (size_t i = 0; i < COUNT_OF(invalid_arguments); i++) {
        Server *process = server_spawn(invalid_arguments[i]);
        assert_null(server_receive_line(process));
        assert_int_equal(server_stop(process), 2);
    }
}

static void test_version_flag_prints_to_stdout(void **)
{
    assert_non_null(strstr(server_receive_line(server_spawn("--version")), LOCALDB_VERSION));
}

static void test_help_flag_prints_to_stdout(void **)
{
    assert_non_null(strstr(server_receive_line(server_spawn("mcp --help")), "localdb"));
}

static void test_demo_without_path_leaves_no_files(void **)
{
    assert_int_equal(run_localdb("demo"), 0);
    assert_string_equal(scratch_list_directory("."), "");
    assert_string_equal(scratch_list_directory(".tmp"), "");
}

static void test_demo_with_new_path_saves_complete_database(void **)
{
    const char *all_rows_sql = "SELECT * FROM customers; SELECT * FROM products;"
                               "SELECT * FROM orders; SELECT * FROM order_items";

    fixture_exec("expected.db", demo_shop_sql);
    assert_int_equal(run_localdb("demo shop.db"), 0);
    assert_rows("shop.db", "SELECT count(*) FROM order_items", "1000");
    assert_rows("shop.db", all_rows_sql, fixture_query_rows("expected.db", all_rows_sql));
}

static void test_demo_with_existing_path_fails_without_writing(void **)
{
    fixture_exec("shop.db", "CREATE TABLE t(x)");
    assert_int_equal(run_localdb("demo shop.db"), 2);
    assert_rows("shop.db", "SELECT name FROM sqlite_schema", "t");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_usage_error_exits_with_2_and_empty_stdout),
        SCRATCH_TEST(test_version_flag_prints_to_stdout),
        SCRATCH_TEST(test_help_flag_prints_to_stdout),
        SCRATCH_TEST(test_demo_without_path_leaves_no_files),
        SCRATCH_TEST(test_demo_with_new_path_saves_complete_database),
        SCRATCH_TEST(test_demo_with_existing_path_fails_without_writing),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

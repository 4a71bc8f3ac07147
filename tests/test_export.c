#include "support/config_fixture.h"
#include "support/support.h"

#include "base/platform.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char FIXTURE_SQL[] =
    "PRAGMA journal_mode=WAL; CREATE TABLE t(a, b); INSERT INTO t VALUES "
    "(NULL, ''), ('=1+1', '007'), (1.5, x'00ff')";

static const cJSON *export_table(Server *server, const char *path, const char *options)
{
    scratch_set_case_label("%s", path);
    return server_call(server, "export_file", "{`path`:`%s`,`sql`:`SELECT * FROM t`%s}", path,
                       options);
}

static Server *start_with_fixture(const char *flags)
{
    fixture_exec("a.db", FIXTURE_SQL);
    return server_start(scratch_format("%s a.db", flags));
}

static void test_export_ignores_row_limit(void **)
{
    assert_json(export_table(start_with_fixture("--files . --max-rows 1"), "f.csv", ""), "rowCount",
                "3");
}

static void test_export_csv_distinguishes_value_types(void **)
{
    assert_ok(export_table(start_with_fixture("--files ."), "f.csv", ""));
    assert_string_equal(scratch_read(nullptr, "f.csv"), "a,b\n,\"\"\n'=1+1,\"007\"\n1.5,X'00ff'\n");
}

static void test_export_json_distinguishes_value_types(void **)
{
    assert_ok(export_table(start_with_fixture("--files . --max-rows 1"), "f.json", ""));
    assert_json(json_parse_or_fail(scratch_read(nullptr, "f.json")), "",
                "[{`a`:null,`b`:``},{`a`:`=1+1`,`b`:`007`},{`a`:1.5,`b`:{`blob`:`00ff`}}]");
}

static Server *start_with_existing_file(void)
{
    assert_int_equal(mkdir("out", 0700), 0);
    scratch_write("out/f.csv", "old", 3);
    return start_with_fixture("--files out");
}

/* rmdir() also fails for a temporary file, whose name starts with a dot. */
static void assert_no_other_output_file(void)
{
    assert_int_equal(unlink("out/f.csv"), 0);
    assert_int_equal(rmdir("out"), 0);
}

static void test_export_failure_leaves_directory_unchanged(void **)
{
    Server *server = start_with_existing_file();
    assert_error(export_table(server, "f.csv", ""), "BAD_FILE");
    assert_error(server_call(server, "export_file",
                             "{`path`:`f.csv`,`overwrite`:true,`sql`:`SELECT json(a) FROM t`}"),
                 "QUERY_ERROR");
    assert_error(
        server_call(server, "export_file", "{`path`:`g.csv`,`sql`:`DELETE FROM t RETURNING a`}"),
        "SQL_BLOCKED");
    assert_string_equal(scratch_read(nullptr, "out/f.csv"), "old");
    assert_no_other_output_file();
}

static void test_export_with_overwrite_replaces_file(void **)
{
    assert_ok(export_table(start_with_existing_file(), "f.csv", ",`overwrite`:true"));
    assert_string_not_equal(scratch_read(nullptr, "out/f.csv"), "old");
    assert_no_other_output_file();
}

static void test_export_timeout_removes_temp_file(void **)
{
    static const char uninterruptible_sql[] =
        "SELECT/**/instr(hex(zeroblob(9e6)),hex(zeroblob(4e6))||'x')";
    const char **names;
    fixture_exec("a.db", FIXTURE_SQL);
    assert_int_equal(mkdir("out", 0700), 0);
    assert_error(server_call(server_start("--files out --timeout 0.3 a.db"), "export_file",
                             "{`path`:`f.csv`,`sql`:`%s`}", uninterruptible_sql),
                 "QUERY_TIMEOUT");
    assert_int_equal(
        server_stop(server_spawn(scratch_format("export-file a.db out/g.csv --timeout 0.3 --sql %s",
                                                uninterruptible_sql))),
        1);
    assert_true(platform_list_directory(&names, scratch_get_arena(), "out", &(Error){}));
    assert_null(names[0]);
}

static void test_export_blocks_only_hidden_columns(void **)
{
    fixture_exec("a.db", FIXTURE_SQL);
    Server *server = start_server_with_policy("--files .", "`hide`:[`t.b`]");
    assert_error(export_table(server, "f.csv", ",`database`:`shop`"), "SQL_BLOCKED");
    assert_error(
        server_call(server, "export_file", "{`database`:`shop`,`path`:`f.db`,`format`:`sqlite`}"),
        "SQL_BLOCKED");
    assert_json(server_call(server, "export_file",
                            "{`database`:`shop`,`path`:`f.csv`,`sql`:`SELECT a FROM t`}"),
                "rowCount", "3");
}

static void test_export_sqlite_copies_any_state_in_rollback_mode(void **)
{
    fixture_exec("a.db", FIXTURE_SQL);
    Server *server = server_start("--files . a.db");
    const char *id = json_get_string_at(
        server_call_sql(server, "execute", "INSERT INTO t VALUES (4, 4)"), "snapshotId");
    assert_ok(server_call(server, "branch", "{`action`:`create`,`name`:`b`}"));
    assert_ok(server_call(server, "execute", "{`branch`:`b`,`sql`:`INSERT INTO t VALUES (5, 5)`}"));
    assert_ok(server_call(server, "export_file", "{`path`:`3.db`,`snapshotId`:`%s`}", id));
    assert_ok(server_call(server, "export_file", "{`path`:`4.db`}"));
    assert_ok(server_call(server, "export_file", "{`path`:`5.db`,`branch`:`b`}"));
    for (int row_count = 3; row_count <= 5; row_count++) {
        assert_int_equal(
            fixture_query_integer(scratch_format("%d.db", row_count), "SELECT count(*) FROM t"),
            row_count);
        assert_rows(scratch_format("%d.db", row_count), "PRAGMA journal_mode", "delete");
    }
}

static void test_file_tools_deny_protected_and_outside_paths(void **)
{
    static const char *const denied_paths[] = {
        "../f.csv",   "up/f.csv", "link.csv", ".env",         ".git/f.csv", "hidden.csv", "c.json",
        "data/f.csv", "a.db",     "a.db-wal", "a.db-journal", "other.csv",  "log.csv"};
    static const char config[] = "{\"audit\":{\"logPath\":\"log.csv\"}}";
    assert_int_equal(mkdir("in", 0700) | symlink("..", "in/up") |
                         symlink("../f.csv", "in/link.csv") | symlink(".env", "in/hidden.csv"),
                     0);
    fixture_exec("in/a.db", FIXTURE_SQL);
    fixture_exec("in/other.csv", FIXTURE_SQL);
    scratch_write("in/c.json", config, strlen(config));
    scratch_setenv("LOCALDB_DATA_DIR", scratch_get_path("in/data"));
    Server *server = server_start("--files in --config in/c.json in/a.db");
    for (size_t i = 0; i < COUNT_OF(denied_paths); i++) {
        assert_error(export_table(server, denied_paths[i], ",`format`:`csv`,`overwrite`:true"),
                     "PATH_DENIED");
        assert_error(server_call(server, "import_file", "{`path`:`%s`,`table`:`n`,`format`:`csv`}",
                                 denied_paths[i]),
                     "PATH_DENIED");
    }
    assert_ok(export_table(server, scratch_get_path("in/f.csv"), ""));
}

static void test_file_tools_without_files_flag_are_unlisted(void **)
{
    const cJSON *list = server_request(start_with_fixture(""), "tools/list", "{}");
    assert_json(list, "result.tools.name=import_file", "absent");
    assert_json(list, "result.tools.name=export_file", "absent");
}

static void test_export_without_files_flag_is_denied(void **)
{
    assert_error(export_table(start_with_fixture(""), "f.csv", ""), "PATH_DENIED");
}

static void test_export_in_read_only_mode_is_rejected(void **)
{
    assert_error(export_table(start_with_fixture("--files . --read-only"), "f.csv", ""),
                 "READ_ONLY");
}

static void test_tool_list_with_file_tools_fits_size_limit(void **)
{
    const cJSON *list = server_request(start_with_fixture("--files ."), "tools/list", "{}");
    assert_json(list, "result.tools.#", "17");
    assert_in_range(strlen(json_to_string(json_get_at(list, "result"))), 1, 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_export_ignores_row_limit),
        SCRATCH_TEST(test_export_csv_distinguishes_value_types),
        SCRATCH_TEST(test_export_json_distinguishes_value_types),
        SCRATCH_TEST(test_export_failure_leaves_directory_unchanged),
        SCRATCH_TEST(test_export_with_overwrite_replaces_file),
        SCRATCH_TEST(test_export_timeout_removes_temp_file),
        SCRATCH_TEST(test_export_blocks_only_hidden_columns),
        SCRATCH_TEST(test_export_sqlite_copies_any_state_in_rollback_mode),
        SCRATCH_TEST(test_file_tools_deny_protected_and_outside_paths),
        SCRATCH_TEST(test_file_tools_without_files_flag_are_unlisted),
        SCRATCH_TEST(test_export_without_files_flag_is_denied),
        SCRATCH_TEST(test_export_in_read_only_mode_is_rejected),
        SCRATCH_TEST(test_tool_list_with_file_tools_fits_size_limit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

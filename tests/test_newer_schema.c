/* A database whose schema needs a newer SQLite. Future syntax is written with writable_schema. */
#include "support/write_case.h"

#include "db/pages.h"
#include "support/shell.h"

#include <sqlite3.h>
#include <string.h>

#define NEWER_VIEW                                                   \
    "INSERT INTO item VALUES (4, 'newer');"                          \
    "CREATE VIEW ranked AS SELECT id FROM item;"                     \
    "PRAGMA writable_schema=ON; UPDATE sqlite_schema SET sql = sql " \
    "|| ' QUALIFY rank() OVER () = 1' WHERE name = 'ranked'"

constexpr size_t PAGE_BYTES = 4096;

static void patch_file(size_t offset, const void *bytes, size_t length)
{
    size_t size;
    char *content = (char *)scratch_read(&size, "a.db");
    memcpy(content + offset, bytes, length);
    scratch_write("a.db", content, size);
}

static void replace_item_definition(const char *sql_expression)
{
    fixture_exec("a.db", scratch_format("PRAGMA writable_schema=ON; UPDATE sqlite_schema SET %s "
                                        "WHERE name = 'item'",
                                        sql_expression));
}

static const char *read_content(void)
{
    return scratch_format(
        "%s\n%s",
        fixture_query_rows("a.db", "PRAGMA writable_schema=ON; SELECT sql FROM sqlite_schema"),
        fixture_query_rows("a.db", "PRAGMA writable_schema=ON; SELECT * FROM item"));
}

static const cJSON *query_items(void)
{
    return server_call_sql(server_start("a.db"), "query", "SELECT * FROM item");
}

static void test_tools_newer_syntax_return_unsupported_schema(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "--files .");
    const cJSON *write = case_execute_confirmed(server, "DELETE FROM item WHERE id = 1");
    const char *const calls[][2] = {
        {"list_tables", "{}"},
        {"describe_table", "{`table`:`item`}"},
        {"schema_snapshot", "{}"},
        {"query", "{`sql`:`SELECT * FROM item`}"},
        {"dry_run", "{`sql`:`DELETE FROM item`}"},
        {"preview", "{`sql`:`DELETE FROM item`}"},
        {"execute", "{`sql`:`INSERT INTO item VALUES (9, 'x')`}"},
        {"execute", "{`sql`:`VACUUM`}"},
        {"export_file", "{`path`:`out.csv`,`sql`:`SELECT * FROM item`}"},
        {"import_file", "{`path`:`in.csv`,`table`:`item`}"},
        {"undo", scratch_format("{`operationId`:`%s`}", json_get_string_at(write, "operationId"))},
        {"merge", "{`branch`:`work`}"},
    };
    scratch_write("in.csv", "id,name\n9,x\n", 12);
    case_fork(server, "work", "main");
    case_execute_on(server, "work", "INSERT INTO item VALUES (8, 'y')");
    fixture_exec("a.db", NEWER_VIEW);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        scratch_set_case_label("%s", calls[i][0]);
        const cJSON *result = server_call(server, calls[i][0], "%s", calls[i][1]);
        assert_error(result, "UNSUPPORTED_SCHEMA");
        assert_json_contains(result, "error.message", "'ranked'");
        assert_null(strstr(json_get_string_at(result, "error.hint"), "restore"));
    }
}

static void test_error_version_in_header_names_both_versions(void **)
{
    fixture_exec("a.db", CASE_ITEMS NEWER_VIEW);
    patch_file(DATABASE_HEADER_LIBRARY_VERSION, "\x00\x2f\x49\x7a", 4); /* 3099002 */
    const cJSON *result = query_items();
    assert_json_contains(result, "error.message", "SQLite 3.99.2");
    assert_json_contains(result, "error.message", sqlite3_libversion());
}

static void test_query_newer_table_syntax_returns_unsupported_schema(void **)
{
    fixture_exec("a.db", CASE_ITEMS "CREATE INDEX by_name ON item(name)");
    replace_item_definition("sql = sql || ' WITH SYSTEM VERSIONING'");
    assert_error(query_items(), "UNSUPPORTED_SCHEMA");
}

static void test_query_newer_argument_count_returns_unsupported_schema(void **)
{
    fixture_exec("a.db", CASE_ITEMS);
    replace_item_definition("sql = replace(sql, 'TEXT', 'TEXT, size AS (length(name, 2))')");
    assert_error(query_items(), "UNSUPPORTED_SCHEMA");
}

static void test_query_newer_schema_format_returns_unsupported_schema(void **)
{
    fixture_exec("a.db", CASE_ITEMS);
    patch_file(DATABASE_HEADER_SCHEMA_FORMAT, "\0\0\0\5", 4);
    assert_error(query_items(), "UNSUPPORTED_SCHEMA");
}

static void test_query_newer_file_format_returns_unsupported_schema(void **)
{
    fixture_exec("a.db", CASE_ITEMS);
    patch_file(DATABASE_HEADER_WRITE_FORMAT, "\3\3", 2);
    assert_error(query_items(), "UNSUPPORTED_SCHEMA");
}

static void test_query_corrupt_schema_format_returns_not_a_database(void **)
{
    fixture_exec("a.db", CASE_ITEMS);
    patch_file(DATABASE_HEADER_SCHEMA_FORMAT, "\xde\xad\xbe\xef", 4);
    assert_error(query_items(), "NOT_A_DATABASE");
}

static void test_query_corrupt_definition_returns_not_a_database(void **)
{
    static const char *const corruptions[] = {
        "sql = substr(sql, 1, 30)",
        "sql = replace(sql, 'PRIMARY', char(1, 2, 3))",
        "sql = replace(sql, '(', x'ff')",
        "sql = replace(sql, 'TEXT', '''')",
        "sql = 'garbage'",
        "rootpage = 999",
    };
    for (size_t i = 0; i < COUNT_OF(corruptions); i++) {
        scratch_set_case_label("%s", corruptions[i]);
        scratch_write("a.db", "", 0);
        fixture_exec("a.db", CASE_ITEMS);
        replace_item_definition(corruptions[i]);
        assert_error(query_items(), "NOT_A_DATABASE");
    }
}

static void test_query_newer_syntax_and_corrupt_page_returns_not_a_database(void **)
{
    fixture_exec("a.db", CASE_ITEMS NEWER_VIEW);
    patch_file(PAGE_BYTES, "garbage", 7);
    assert_error(query_items(), "NOT_A_DATABASE");
}

static void test_list_databases_newer_syntax_marks_only_that_file(void **state)
{
    fixture_exec("b.db", CASE_ITEMS);
    Server *server = case_start(state, CASE_ITEMS, "b.db");
    fixture_exec("a.db", NEWER_VIEW);
    const cJSON *result = server_call(server, "list_databases", "{}");
    assert_json_contains(result, "databases.1.unsupportedSchema", "'ranked'");
    assert_json(result, "databases.0.unsupportedSchema", "absent");
}

static void test_list_databases_wal_file_creates_no_side_files(void **)
{
    fixture_exec("a.db", "PRAGMA journal_mode=WAL;" CASE_ITEMS);
    assert_ok(server_call(server_start("a.db"), "list_databases", "{}"));
    assert_string_equal(scratch_list_directory("."), "a.db");
}

static void test_doctor_newer_syntax_does_not_report_corruption(void **)
{
    fixture_exec("a.db", CASE_ITEMS NEWER_VIEW);
    CommandResult doctor = shell_run("localdb doctor a.db");
    assert_contains(doctor.out, "'ranked'");
    assert_not_contains(doctor.out, "damaged");
    assert_not_contains(doctor.out, "corrupt");
    assert_not_contains(doctor.out, "restore");
}

/* Returns the result of a write from before the schema became unparsable. */
static const cJSON *start_with_history(Server **server, void **state)
{
    *server = case_start(state, CASE_ITEMS, "");
    const cJSON *write = case_execute_confirmed(*server, "DELETE FROM item WHERE id = 1");
    fixture_exec("a.db", NEWER_VIEW);
    return write;
}

static void assert_restore_needs_approval(Server *server, const cJSON *operation)
{
    const char *content = read_content();
    const cJSON *result = server_call(server, "restore_snapshot", "{`snapshotId`:`%s`}",
                                      json_get_string_at(operation, "snapshotId"));
    assert_error(result, "CONFIRMATION_REQUIRED");
    assert_json(result, "impactUnknown", "true");
    assert_json_contains(result, "error.message", "unknown");
    assert_string_equal(read_content(), content);
}

static void test_restore_over_newer_schema_needs_approval(void **state)
{
    Server *server;
    const cJSON *write = start_with_history(&server, state);
    assert_restore_needs_approval(server, write);
}

static void test_restore_to_newer_schema_needs_approval(void **state)
{
    Server *server;
    const cJSON *write = start_with_history(&server, state);
    assert_restore_needs_approval(server, case_restore(server, write));
}

static void test_restore_over_newer_schema_is_reversible(void **state)
{
    Server *server;
    const cJSON *write = start_with_history(&server, state);
    const char *content = read_content();
    const cJSON *restore = case_restore(server, write);
    assert_rows("a.db", "SELECT id FROM item", "1\n2\n3");
    assert_ok(case_restore(server, restore));
    assert_string_equal(read_content(), content);
}

static void test_restore_over_newer_schema_format_is_reversible(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *write = case_execute_confirmed(server, "DELETE FROM item WHERE id = 1");
    assert_int_equal(server_stop(server), 0);
    patch_file(DATABASE_HEADER_SCHEMA_FORMAT, "\0\0\0\5", 4);
    server = server_start("a.db");
    const cJSON *restore = case_restore(server, write);
    assert_rows("a.db", "SELECT id FROM item", "1\n2\n3");
    assert_ok(case_restore(server, restore));
    assert_int_equal(server_stop(server), 0);
    assert_memory_equal(scratch_read(nullptr, "a.db") + DATABASE_HEADER_SCHEMA_FORMAT, "\0\0\0\5",
                        4);
}

static void test_restore_over_newer_file_format_changes_nothing(void **state)
{
    size_t size;
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *write = case_execute_confirmed(server, "DELETE FROM item WHERE id = 1");
    patch_file(DATABASE_HEADER_WRITE_FORMAT, "\3\3", 2);
    const char *content = scratch_read(&size, "a.db");
    assert_error(case_restore(server, write), "UNSUPPORTED_SCHEMA");
    assert_memory_equal(scratch_read(nullptr, "a.db"), content, size);
}

static void test_history_after_restores_of_newer_schema_lists_all(void **state)
{
    Server *server;
    const cJSON *write = start_with_history(&server, state);
    assert_ok(case_restore(server, case_restore(server, write)));
    const cJSON *history = server_call(server, "history", "{}");
    assert_json(history, "operations.#", "3");
    assert_json_contains(history, "operations.0.impact", "unknown");
}

static void test_branch_with_newer_schema_can_be_listed_and_discarded(void **state)
{
    Server *server;
    const cJSON *write = start_with_history(&server, state);
    const cJSON *restore = case_restore(server, write);
    case_fork(server, "work", "main");
    assert_ok(server_call(server, "restore_snapshot", "{`snapshotId`:`%s`,`branch`:`work`}",
                          json_get_string_at(restore, "snapshotId")));
    assert_json(server_call(server, "branch", "{`action`:`list`}"), "branches.#", "1");
    assert_ok(server_call(server, "branch",
                          "{`action`:`discard`,`name`:`work`,`confirmDestructive`:true}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_tools_newer_syntax_return_unsupported_schema),
        SCRATCH_TEST(test_error_version_in_header_names_both_versions),
        SCRATCH_TEST(test_query_newer_table_syntax_returns_unsupported_schema),
        SCRATCH_TEST(test_query_newer_argument_count_returns_unsupported_schema),
        SCRATCH_TEST(test_query_newer_schema_format_returns_unsupported_schema),
        SCRATCH_TEST(test_query_newer_file_format_returns_unsupported_schema),
        SCRATCH_TEST(test_query_corrupt_schema_format_returns_not_a_database),
        SCRATCH_TEST(test_query_corrupt_definition_returns_not_a_database),
        SCRATCH_TEST(test_query_newer_syntax_and_corrupt_page_returns_not_a_database),
        IN_BOTH_JOURNAL_MODES(test_list_databases_newer_syntax_marks_only_that_file),
        SCRATCH_TEST(test_list_databases_wal_file_creates_no_side_files),
        SCRATCH_TEST(test_doctor_newer_syntax_does_not_report_corruption),
        IN_BOTH_JOURNAL_MODES(test_restore_over_newer_schema_needs_approval),
        IN_BOTH_JOURNAL_MODES(test_restore_to_newer_schema_needs_approval),
        IN_BOTH_JOURNAL_MODES(test_restore_over_newer_schema_is_reversible),
        IN_BOTH_JOURNAL_MODES(test_restore_over_newer_schema_format_is_reversible),
        SCRATCH_TEST(test_restore_over_newer_file_format_changes_nothing),
        IN_BOTH_JOURNAL_MODES(test_history_after_restores_of_newer_schema_lists_all),
        IN_BOTH_JOURNAL_MODES(test_branch_with_newer_schema_can_be_listed_and_discarded),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

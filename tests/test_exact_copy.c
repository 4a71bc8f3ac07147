/* A table that only one side changed is copied exactly: definition, rowids and shadow tables. */
#include "support/merge_case.h"

#include <sqlite3.h>

static const char schema[] =
    "CREATE TABLE other(x);"
    "CREATE TABLE word(w TEXT PRIMARY KEY, n, twice AS (n * 2)); CREATE INDEX word_n ON word(n);"
    "INSERT INTO word(rowid, w, n) VALUES (2, 'a', 1), (5, 'b', 2), (9, 'c', 3);"
    "CREATE TABLE loose(v); INSERT INTO loose(rowid, v) VALUES (3, 'x'), (7, 'x'), (8, 'y');"
    "CREATE VIEW words AS SELECT w, n FROM word WHERE w <> \"none\";"
    "CREATE VIRTUAL TABLE bare USING fts5(x, content='', columnsize=0);"
    "INSERT INTO bare(rowid, x) VALUES (1, 'red apple'), (2, 'plum');"
    "CREATE VIRTUAL TABLE three USING fts3(x); INSERT INTO three VALUES ('pear');"
    "CREATE VIRTUAL TABLE box USING rtree(id, x0, x1); INSERT INTO box VALUES (1, 0, 1);";

static const char *const scripts[] = {
    "REPLACE INTO word VALUES ('a', 1)",
    "DELETE FROM loose WHERE rowid = 3; INSERT INTO loose VALUES ('x')",
    "ALTER TABLE word RENAME TO term; ALTER TABLE term RENAME n TO \"the count\"",
    "ALTER TABLE word RENAME n TO n_old; ALTER TABLE word ADD n AS (n_old + 1)",
    "CREATE TABLE copy AS SELECT * FROM loose; DROP TABLE loose; ALTER TABLE copy RENAME TO loose",
    "INSERT INTO bare(bare) VALUES ('delete-all')",
    "INSERT INTO bare(rowid, x) VALUES (3, 'fig'); INSERT INTO bare(bare) VALUES ('optimize')",
    "DROP TABLE bare",
    "DROP TABLE bare; CREATE VIRTUAL TABLE bare USING fts4(y)",
    "ALTER TABLE bare RENAME TO moved; INSERT INTO moved(rowid, x) VALUES (4, 'kiwi')",
    "INSERT INTO three(three) VALUES ('automerge=2'); DELETE FROM three",
    "ALTER TABLE box RENAME TO area; UPDATE area SET x1 = 5",
#if SQLITE_VERSION_NUMBER < 3'054'000 /* Later versions reject this column name in ALTER TABLE. */
    "ALTER TABLE loose ADD rowid DEFAULT 0; UPDATE loose SET rowid = 1 WHERE v = 'y'",
#endif
    "DROP TABLE loose; CREATE TABLE loose(v, rowid DEFAULT 0); INSERT INTO loose VALUES ('y', 7)",
    "ANALYZE",
    "VACUUM",
};

static void test_undo_with_nothing_written_since_is_exact(void **state)
{
    Server *server = case_start(state, schema, "");
    const char *before = case_dump_with_rowids();

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        scratch_set_case_label("%s", scripts[i]);
        assert_ok(case_undo(server, case_execute_on(server, "main", scripts[i]), ""));
        assert_string_equal(case_dump_with_rowids(), before);
    }
}

static void test_undo_after_write_to_other_table_is_exact(void **state)
{
    Server *server = case_start(state, schema, "");

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        scratch_set_case_label("%s", scripts[i]);
        const char *before = case_dump_with_rowids();
        assert_ok(case_undo(
            server,
            case_execute_then_write_externally(server, scripts[i], "INSERT INTO other VALUES (1)"),
            ""));
        assert_rows("a.db", "DELETE FROM other RETURNING x", "1");
        assert_string_equal(case_dump_with_rowids(), before);
    }
}

static void test_merge_into_unchanged_parent_equals_direct_write(void **state)
{
    Server *server = case_start(state, schema, "");

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        scratch_set_case_label("%s", scripts[i]);
        const cJSON *operation = case_execute_on(server, "main", scripts[i]);
        const char *expected = case_dump_with_rowids();
        assert_ok(case_restore(server, operation));
        assert_ok(case_merge(server, case_diverge(server, scripts[i], ""), ""));
        assert_string_equal(case_dump_with_rowids(), expected);
        assert_ok(case_restore(server, operation));
    }
}

static void test_index_is_searchable_on_connection_that_copied_it(void **state)
{
    Server *server = case_start(state, schema, "");
    assert_ok(case_undo(
        server, case_execute_on(server, "main", "INSERT INTO bare(bare) VALUES ('delete-all')"),
        ""));

    case_execute_on(server, "main", "INSERT INTO bare(rowid, x) VALUES (3, 'apple pie')");
    assert_rows("a.db", "SELECT rowid FROM bare('apple')", "1\n3");
}

static void test_index_is_intact_after_rolled_back_copy(void **state)
{
    Server *server = case_start(state, CASE_ITEMS "CREATE VIRTUAL TABLE f USING fts5(x)", "");
    const char *branch = case_diverge(
        server, "UPDATE item SET name = 'nut' WHERE id = 2; INSERT INTO f VALUES ('apple')",
        "UPDATE item SET name = 'rod' WHERE id = 2");
    assert_merge_conflict(server, branch, "");

    case_execute_on(server, "main", "INSERT INTO f VALUES ('plum')");
    assert_rows("a.db", "PRAGMA integrity_check", "ok");
}

static void test_undo_of_dump_with_missing_module_is_exact(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *before = case_dump_with_rowids();
    const cJSON *load = case_execute_on(
        server, "main",
        "PRAGMA writable_schema=ON; INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)"
        "VALUES('table','v','v',0,'CREATE VIRTUAL TABLE v USING absent(x)');"
        "CREATE TABLE IF NOT EXISTS 'v_data'(id INTEGER PRIMARY KEY, block);"
        "INSERT INTO v_data VALUES(1,x'01'); PRAGMA writable_schema=OFF;");
    const char *after = case_dump_with_rowids();

    const cJSON *undo = case_undo(server, load, "");
    assert_string_equal(case_dump_with_rowids(), before);
    assert_ok(case_undo(server, undo, ""));
    assert_string_equal(case_dump_with_rowids(), after);
}

static const char missing_collation[] =
    CASE_ITEMS "CREATE INDEX by_name ON item(name COLLATE BINARY); PRAGMA writable_schema = ON;"
               "UPDATE sqlite_schema SET sql = replace(sql, 'BINARY', 'absent')";

static void test_undo_that_needs_missing_collation_is_exact(void **state)
{
    Server *server = case_start(state, missing_collation, "");
    const char *before = case_dump_with_rowids();
    const cJSON *operation = case_execute_on(server, "main", "DROP TABLE item");

    assert_impact(case_undo(server, operation, ",`preview`:true"), "item +3 -0 ~0");
    assert_rows("a.db", "SELECT count(*) FROM sqlite_schema", "0");
    const cJSON *undo = case_undo(server, operation, "");
    assert_string_equal(case_dump_with_rowids(), before);
    assert_json(server_call(server, "history", "{}"), "operations.1.undoneBy",
                json_to_string(json_get_at(undo, "operationId")));
}

static void test_undo_that_needs_missing_collation_after_later_write_conflicts(void **state)
{
    Server *server = case_start(state, missing_collation, "");

    assert_undo_conflict(
        server, case_execute_then_write_externally(server, "DROP TABLE item", "CREATE TABLE t(x)"),
        "");
}

static void test_undo_in_replaced_database_needs_approval(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *operation = case_execute_on(server, "main", "DROP TABLE item");
    assert_int_equal(server_stop(server), 0);
    assert_int_equal(remove("a.db"), 0);
    server = case_start(state, "CREATE TABLE unrelated(x)", "");

    const cJSON *failure = server_call(server, "undo", "{`operationId`:`%s`}",
                                       json_get_string_at(operation, "operationId"));
    assert_error(failure, "CONFIRMATION_REQUIRED");
    assert_json_contains(failure, "error.message", "replaced");
}

static void test_undo_with_stale_preview_id_changes_nothing(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *operation = case_execute_on(server, "main", "UPDATE item SET name = 'x'");
    const cJSON *preview = case_undo(server, operation, APPLY ",`preview`:true");
    fixture_exec("a.db", "UPDATE item SET name = 'y' WHERE id = 1");

    assert_error(case_undo(server, operation,
                           scratch_format(APPLY ",`previewId`:`%s`",
                                          json_get_string_at(preview, "previewId"))),
                 "IMPACT_CHANGED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_undo_with_nothing_written_since_is_exact),
        IN_BOTH_JOURNAL_MODES(test_undo_after_write_to_other_table_is_exact),
        SCRATCH_TEST(test_merge_into_unchanged_parent_equals_direct_write),
        SCRATCH_TEST(test_index_is_searchable_on_connection_that_copied_it),
        SCRATCH_TEST(test_index_is_intact_after_rolled_back_copy),
        SCRATCH_TEST(test_undo_of_dump_with_missing_module_is_exact),
        IN_BOTH_JOURNAL_MODES(test_undo_that_needs_missing_collation_is_exact),
        SCRATCH_TEST(test_undo_that_needs_missing_collation_after_later_write_conflicts),
        SCRATCH_TEST(test_undo_in_replaced_database_needs_approval),
        SCRATCH_TEST(test_undo_with_stale_preview_id_changes_nothing),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

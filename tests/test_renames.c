/* Undo and merge follow a table or column through renames, including renames into an old name. */
#include "support/merge_case.h"

#define CUSTOMERS                                                           \
    "CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, phone TEXT);" \
    "INSERT INTO customer VALUES (1, 'Ann', '111'), (2, 'Bob', '222'), (3, 'Cy', NULL);"
#define REUSE_PHONE \
    "ALTER TABLE customer RENAME phone TO phone_old; ALTER TABLE customer ADD phone TEXT"
#define TWINS                                                                               \
    "CREATE TABLE a(id INTEGER PRIMARY KEY, v); CREATE TABLE b(id INTEGER PRIMARY KEY, v);" \
    "INSERT INTO a VALUES (1, 'a1'), (2, 'a2'); INSERT INTO b VALUES (1, 'b1'), (2, 'b2');"
#define SWAP_TWINS "ALTER TABLE a RENAME TO x; ALTER TABLE b RENAME TO a; ALTER TABLE x RENAME TO b"

static void test_undo_of_reused_column_name_restores_values(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");
    const char *before = case_dump_with_rowids();

    assert_ok(case_undo(server, case_execute_on(server, "main", REUSE_PHONE), ""));
    assert_string_equal(case_dump_with_rowids(), before);
}

static void test_undo_of_reused_column_name_keeps_later_writes(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");
    const cJSON *operation =
        case_execute_then_write_externally(server, REUSE_PHONE,
                                           "UPDATE customer SET phone_old = '999' WHERE id = 2;"
                                           "INSERT INTO customer VALUES (4, 'Di', '444', NULL)");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT * FROM customer", "1|Ann|111\n2|Bob|999\n3|Cy|NULL\n4|Di|444");
}

static void test_undo_of_reused_column_name_with_newer_value_conflicts(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, REUSE_PHONE, "UPDATE customer SET phone = '+1' WHERE id = 1");
    const cJSON *failure = assert_undo_conflict(server, operation, "");

    assert_json(failure, "conflicts.0.key", "[1]");
    assert_json(failure, "choices", "[{`resolve`:`apply`}]");
}

static void test_merge_of_reused_column_name_equals_branch(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");
    const char *branch =
        case_diverge(server, REUSE_PHONE, "INSERT INTO customer VALUES (4, 'Di', '444')");

    assert_ok(case_merge(server, branch, ""));
    assert_rows("a.db", "SELECT phone_old, phone FROM customer",
                "111|NULL\n222|NULL\nNULL|NULL\n444|NULL");
}

static void test_merge_of_renamed_column_beside_dropped_column_succeeds(void **state)
{
    Server *server = case_start(
        state, "CREATE TABLE t(k PRIMARY KEY, a, b, c); INSERT INTO t VALUES (1, 2, 3, 4)", "");
    const char *branch = case_diverge(server,
                                      "ALTER TABLE t RENAME c TO rc; UPDATE t SET rc = 9;"
                                      "INSERT INTO t(k, a, rc) VALUES (2, 5, 6)",
                                      "ALTER TABLE t DROP b");

    assert_ok(case_merge(server, branch, ""));
    assert_rows("a.db", "SELECT k, a, rc FROM t", "1|2|9\n2|5|6");
}

static void test_merge_of_quoted_names_follows_application_rename(void **state)
{
    Server *server = case_start(state, "CREATE TABLE t(a, b); INSERT INTO t VALUES (1, 2)", "");
    const char *branch = case_diverge(
        server, "CREATE UNIQUE INDEX \"ix\" ON \"t\"(\"b\"); CREATE VIEW v AS SELECT \"b\" FROM t",
        "ALTER TABLE t RENAME b TO renamed");

    assert_merge_conflict(server, branch, "");
    assert_ok(case_merge(server, branch, BY_ROWS));
    assert_rows("a.db", "INSERT INTO t VALUES (3, 4); SELECT * FROM v", "2\n4");
}

static void test_merge_of_quoted_name_of_dropped_column_conflicts(void **state)
{
    static const char *const definitions[] = {"CREATE INDEX ix ON t(\"b\")",
                                              "CREATE VIEW v AS SELECT \"b\" FROM t"};
    Server *server = case_start(state, "CREATE TABLE t(a)", "");

    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        fixture_exec("a.db", "ALTER TABLE t ADD b");
        const char *branch = case_diverge(server, definitions[i], "ALTER TABLE t DROP b");
        assert_merge_conflict(server, branch, BY_ROWS);
    }
}

static void test_undo_follows_recorded_table_swap(void **state)
{
    Server *server = case_start(state, TWINS, "");
    const cJSON *operation = case_execute_on(server, "main", "DELETE FROM a WHERE id = 2");

    case_execute_on(server, "main", SWAP_TWINS);
    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT v FROM b; SELECT v FROM a", "a1\na2\nb1\nb2");
}

static void test_undo_follows_table_swap_by_application(void **state)
{
    Server *server = case_start(state, TWINS, "");

    assert_ok(case_undo(
        server,
        case_execute_then_write_externally(server, "DELETE FROM a WHERE id = 2", SWAP_TWINS), ""));
    assert_rows("a.db", "SELECT v FROM b; SELECT v FROM a", "a1\na2\nb1\nb2");
}

static void test_undo_follows_column_rename_by_application(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "UPDATE customer SET phone = NULL WHERE id = 1",
        REUSE_PHONE "; ALTER TABLE customer RENAME TO client; VACUUM");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT phone_old, phone FROM client WHERE id = 1", "111|NULL");
}

static void test_undo_with_ambiguous_application_rename_conflicts(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");

    assert_undo_conflict(
        server,
        case_execute_then_write_externally(server, "UPDATE customer SET phone = NULL", REUSE_PHONE),
        "");
}

static void test_undo_beside_replaced_last_column_conflicts(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "UPDATE customer SET phone = NULL WHERE id = 1",
        "ALTER TABLE customer DROP phone; ALTER TABLE customer ADD fax TEXT");

    assert_undo_conflict(server, operation, "");
}

static void test_undo_composes_renames_of_several_operations(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");
    const cJSON *operation = case_execute_on(server, "main", "UPDATE customer SET phone = NULL");

    case_execute_on(server, "main", REUSE_PHONE);
    case_execute_on(server, "main",
                    "ALTER TABLE customer RENAME TO client; CREATE TABLE customer(x)");
    case_execute_on(
        server, "main",
        "ALTER TABLE client RENAME name TO x; ALTER TABLE client RENAME phone_old TO name");
    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT x, name, phone FROM client",
                "Ann|111|NULL\nBob|222|NULL\nCy|NULL|NULL");
}

static void test_redo_keeps_identity_of_table_that_was_dropped_and_recreated(void **state)
{
    static const char *const scripts[] = {
        "ALTER TABLE customer RENAME TO other",
        "CREATE TABLE customer(id INTEGER PRIMARY KEY, a REAL, b TEXT)",
        "ALTER TABLE customer RENAME a TO swap; ALTER TABLE customer RENAME b TO a",
        "ALTER TABLE customer RENAME swap TO b",
    };
    const cJSON *operations[COUNT_OF(scripts)];
    Server *server = case_start(state, CUSTOMERS, "");
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        operations[i] = case_execute_on(server, "main", scripts[i]);
    const char *expected = case_dump_with_rowids();

    for (size_t i = COUNT_OF(scripts); i-- > 0;)
        assert_ok(operations[i] = case_undo(server, operations[i], ""));
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        assert_ok(case_undo(server, operations[i], ""));
    assert_string_equal(case_dump_with_rowids(), expected);
}

static void test_undo_of_dropped_and_added_column_with_newer_value_conflicts(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "ALTER TABLE customer DROP phone; ALTER TABLE customer ADD phone TEXT",
        "INSERT INTO customer VALUES (4, 'Di', '+1')");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.key", "[4]");
}

static void test_undo_reaches_column_that_earlier_undo_restored(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");
    const cJSON *update = case_execute_on(server, "main", "UPDATE customer SET phone = NULL");
    const cJSON *drop = case_execute_on(server, "main", "ALTER TABLE customer DROP phone");
    case_execute_on(server, "main", "CREATE TABLE other(x)");
    assert_ok(case_undo(server, drop, ""));

    assert_ok(case_undo(server, update, ""));
    assert_rows("a.db", "SELECT phone FROM customer", "111\n222\nNULL");
}

static void test_second_merge_reaches_column_that_first_merge_replaced(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");
    const char *branch = case_diverge(
        server, "ALTER TABLE customer DROP phone; ALTER TABLE customer ADD phone INT", "");
    assert_ok(case_merge(server, branch, ""));
    case_execute_on(server, branch, "UPDATE customer SET phone = 5 WHERE id = 1");

    assert_impact(case_merge(server, branch, ""), "customer +0 -0 ~1");
}

static void test_undo_that_gives_referenced_name_to_other_table_conflicts(void **state)
{
    Server *server = case_start(state, TWINS, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "DROP TABLE a; ALTER TABLE b RENAME TO a", "CREATE TABLE child(a_id REFERENCES a)");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.name", "`child`");
}

static void test_keep_that_would_change_type_of_newer_cell_conflicts(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");
    const cJSON *operation = case_execute_then_write_externally(
        server,
        "CREATE TABLE n(id INTEGER PRIMARY KEY, name TEXT, phone INT);"
        "INSERT INTO n SELECT * FROM customer; DROP TABLE customer; ALTER TABLE "
        "n RENAME TO customer",
        "UPDATE customer SET phone = 5 WHERE id = 1");

    assert_undo_conflict(server, operation, KEEP);
}

static void test_rename_of_temporary_table_is_not_recorded(void **state)
{
    Server *server = case_start(state, TWINS, "");
    const cJSON *operation = case_execute_on(
        server, "main", "CREATE TEMP TABLE a(x); ALTER TABLE a RENAME TO b; DELETE FROM main.a");

    assert_impact(operation, "a +0 -2 ~0");
    assert_json(operation, "impact.schema", "[]");
}

static void test_undo_that_would_change_type_of_newer_cell_conflicts(void **state)
{
    Server *server = case_start(state, "CREATE TABLE t(id INTEGER PRIMARY KEY, code INT)", "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "DROP TABLE t; CREATE TABLE t(id INTEGER PRIMARY KEY, code TEXT)",
        "INSERT INTO t VALUES (1, '007')");

    assert_json(assert_undo_conflict(server, operation, APPLY), "conflicts.0.ours.code", "`007`");
}

static void test_undo_into_empty_table_that_application_replaced_conflicts(void **state)
{
    Server *server = case_start(state, CUSTOMERS, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "DELETE FROM customer",
        "DROP TABLE customer; CREATE TABLE admin(id INTEGER PRIMARY KEY, name TEXT, phone TEXT)");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.name", "`customer`");
}

static void test_undo_into_empty_virtual_table_that_application_replaced_conflicts(void **state)
{
    Server *server =
        case_start(state, "CREATE VIRTUAL TABLE f USING fts5(a); INSERT INTO f VALUES ('x')", "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "DELETE FROM f", "DROP TABLE f; VACUUM; CREATE VIRTUAL TABLE g USING fts5(a)");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.name", "`f`");
}

static void test_undo_into_replaced_table_with_equal_ids_and_defaults_conflicts(void **state)
{
    Server *server = case_start(state,
                                "CREATE TABLE cat(id INTEGER PRIMARY KEY, name, hidden DEFAULT 0);"
                                "INSERT INTO cat(name) VALUES ('Tom'), ('Kit')",
                                "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "DELETE FROM cat WHERE id = 2",
        "DROP TABLE cat; CREATE TABLE admin(id INTEGER PRIMARY KEY, name, hidden DEFAULT 0);"
        "INSERT INTO admin(name) VALUES ('Ann')");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.name", "`cat`");
}

static void test_undo_into_replaced_column_of_defaults_conflicts(void **state)
{
    static const char *const definitions[] = {"banned DEFAULT 0", "banned"};
    Server *server = case_start(state, CUSTOMERS, "");

    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        fixture_exec("a.db", scratch_format("ALTER TABLE customer ADD %s;"
                                            "UPDATE customer SET banned = id = 1",
                                            definitions[i]));
        const cJSON *operation = case_execute_then_write_externally(
            server, "UPDATE customer SET banned = 0",
            "ALTER TABLE customer DROP banned; ALTER TABLE customer ADD admin DEFAULT 0");
        assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.column", "`banned`");
        fixture_exec("a.db", "ALTER TABLE customer DROP admin");
    }
}

static void test_undo_follows_application_rename_of_column_with_one_other_value(void **state)
{
    Server *server = case_start(state,
                                CUSTOMERS "ALTER TABLE customer ADD banned DEFAULT 0;"
                                          "UPDATE customer SET banned = 1 WHERE id < 3",
                                "");
    const cJSON *operation =
        case_execute_then_write_externally(server, "UPDATE customer SET banned = 0 WHERE id = 1",
                                           "ALTER TABLE customer RENAME banned TO blocked");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT blocked FROM customer", "1\n1\n0");
}

static void test_merge_of_column_added_again_to_empty_table_conflicts_with_newer_value(void **state)
{
    Server *server = case_start(state, "CREATE TABLE note(id INTEGER PRIMARY KEY, body)", "");
    const char *branch =
        case_diverge(server, "ALTER TABLE note DROP body; ALTER TABLE note ADD body",
                     "INSERT INTO note VALUES (9, 'newer')");

    assert_json(assert_merge_conflict(server, branch, ""), "conflicts.0.key", "[9]");
}

static void test_undo_into_column_that_application_added_again_conflicts(void **state)
{
    Server *server = case_start(
        state,
        "CREATE TABLE note(id INTEGER PRIMARY KEY, body INT); INSERT INTO note VALUES (1, 7)", "");
    const cJSON *deletion = case_execute_then_write_externally(
        server, "DELETE FROM note", "ALTER TABLE note DROP body; ALTER TABLE note ADD body TEXT");

    assert_json(assert_undo_conflict(server, deletion, ""), "conflicts.0.key", "[1]");
}

static void test_undo_of_swap_that_was_repeated_conflicts(void **state)
{
    Server *server = case_start(state, TWINS, "");
    const cJSON *operation = case_execute_on(server, "main", SWAP_TWINS);
    case_execute_on(server, "main", SWAP_TWINS);

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.type", "`table`");
}

static void test_undo_of_dropped_column_beside_replaced_empty_column_conflicts(void **state)
{
    Server *server = case_start(state, "CREATE TABLE t(id INTEGER PRIMARY KEY, a, b)", "");
    const cJSON *operation = case_execute_then_write_externally(server, "ALTER TABLE t DROP b",
                                                                "ALTER TABLE t RENAME a TO c");

    assert_json(assert_undo_conflict(server, operation, ""), "choices", "[{`resolve`:`apply`}]");
}

static void test_undo_of_dropped_column_before_replaced_column_restores_position(void **state)
{
    Server *server = case_start(
        state, "CREATE TABLE t(id INTEGER PRIMARY KEY, a, b); INSERT INTO t VALUES (1, 2, 3)", "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "ALTER TABLE t DROP a", "ALTER TABLE t DROP b; ALTER TABLE t ADD c");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT * FROM t", "1|2|NULL");
}

static void test_replay_that_invalidates_full_text_index_conflicts(void **state)
{
    Server *server = case_start(state,
                                "CREATE TABLE t(id INTEGER PRIMARY KEY, a, b); CREATE VIRTUAL "
                                "TABLE f USING fts5(a, content=t, content_rowid=id)",
                                "");
    const char *branch = case_diverge(
        server,
        "ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b",
        "INSERT INTO t VALUES (1, 'one', 'two'); INSERT INTO f(rowid, a) VALUES (1, 'one')");

    assert_json(assert_merge_conflict(server, branch, BY_REPLAY), "conflicts.0.type",
                "`operation`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_undo_of_swap_that_was_repeated_conflicts),
        SCRATCH_TEST(test_undo_of_dropped_column_beside_replaced_empty_column_conflicts),
        SCRATCH_TEST(test_undo_of_dropped_column_before_replaced_column_restores_position),
        SCRATCH_TEST(test_replay_that_invalidates_full_text_index_conflicts),
        IN_BOTH_JOURNAL_MODES(test_undo_of_reused_column_name_restores_values),
        SCRATCH_TEST(test_undo_of_reused_column_name_keeps_later_writes),
        SCRATCH_TEST(test_undo_of_reused_column_name_with_newer_value_conflicts),
        IN_BOTH_JOURNAL_MODES(test_merge_of_reused_column_name_equals_branch),
        SCRATCH_TEST(test_merge_of_renamed_column_beside_dropped_column_succeeds),
        SCRATCH_TEST(test_merge_of_quoted_names_follows_application_rename),
        SCRATCH_TEST(test_merge_of_quoted_name_of_dropped_column_conflicts),
        SCRATCH_TEST(test_undo_follows_recorded_table_swap),
        SCRATCH_TEST(test_undo_follows_table_swap_by_application),
        SCRATCH_TEST(test_undo_follows_column_rename_by_application),
        SCRATCH_TEST(test_undo_with_ambiguous_application_rename_conflicts),
        SCRATCH_TEST(test_undo_beside_replaced_last_column_conflicts),
        SCRATCH_TEST(test_undo_composes_renames_of_several_operations),
        SCRATCH_TEST(test_redo_keeps_identity_of_table_that_was_dropped_and_recreated),
        SCRATCH_TEST(test_undo_of_dropped_and_added_column_with_newer_value_conflicts),
        SCRATCH_TEST(test_undo_reaches_column_that_earlier_undo_restored),
        SCRATCH_TEST(test_second_merge_reaches_column_that_first_merge_replaced),
        SCRATCH_TEST(test_undo_that_gives_referenced_name_to_other_table_conflicts),
        SCRATCH_TEST(test_keep_that_would_change_type_of_newer_cell_conflicts),
        SCRATCH_TEST(test_rename_of_temporary_table_is_not_recorded),
        SCRATCH_TEST(test_undo_that_would_change_type_of_newer_cell_conflicts),
        SCRATCH_TEST(test_undo_into_empty_table_that_application_replaced_conflicts),
        SCRATCH_TEST(test_undo_into_empty_virtual_table_that_application_replaced_conflicts),
        SCRATCH_TEST(test_undo_into_replaced_table_with_equal_ids_and_defaults_conflicts),
        SCRATCH_TEST(test_undo_into_replaced_column_of_defaults_conflicts),
        SCRATCH_TEST(test_undo_follows_application_rename_of_column_with_one_other_value),
        SCRATCH_TEST(test_merge_of_column_added_again_to_empty_table_conflicts_with_newer_value),
        SCRATCH_TEST(test_undo_into_column_that_application_added_again_conflicts),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

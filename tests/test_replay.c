/* A merge equals running the branch after its parent, or is a conflict that offers a strategy. */
#include "support/merge_case.h"

#define PRODUCTS                                                      \
    "CREATE TABLE product(id INTEGER PRIMARY KEY, name TEXT, price);" \
    "INSERT INTO product VALUES (1, 'bolt', 1.5), (2, 'nut', 2.5);"
#define TO_CENTS                                       \
    "ALTER TABLE product RENAME price TO price_cents;" \
    "UPDATE product SET price_cents = CAST(round(price_cents * 100) AS INTEGER)"
#define NEW_PRODUCT "INSERT INTO product VALUES (3, 'pin', 9.99)"
#define BOTH_STRATEGIES "[{`strategy`:`rows`},{`strategy`:`replay`}]"

static void test_merge_of_backfill_that_missed_row_conflicts(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    const cJSON *failure =
        assert_merge_conflict(server, case_diverge(server, TO_CENTS, NEW_PRODUCT), "");

    assert_json(failure, "conflictCount", "1");
    assert_json(failure, "conflicts.0.key", "[3]");
    assert_json(failure, "conflicts.0.rows.price_cents", "9.99");
    assert_json(failure, "conflicts.0.replay.price_cents", "999");
    assert_json(failure, "choices", BOTH_STRATEGIES);
}

static void test_strategy_replay_migrates_newer_rows(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");

    assert_ok(case_merge(server, case_diverge(server, TO_CENTS, NEW_PRODUCT), BY_REPLAY));
    assert_rows("a.db", "SELECT price_cents FROM product", "150\n250\n999");
}

static void test_strategy_replay_can_be_undone(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    const char *branch = case_diverge(server, TO_CENTS, NEW_PRODUCT);
    const char *before = case_dump_with_rowids();

    assert_ok(case_undo(server, case_merge(server, branch, BY_REPLAY), ""));
    assert_string_equal(case_dump_with_rowids(), before);
}

static void test_merge_of_value_derived_from_changed_cell_conflicts(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    const char *branch = case_diverge(
        server, "ALTER TABLE product ADD initial; UPDATE product SET initial = substr(name, 1, 1)",
        "UPDATE product SET name = 'rod' WHERE id = 1");

    assert_json(assert_merge_conflict(server, branch, ""), "conflicts.0.replay.initial", "`r`");
}

static void test_merge_of_script_that_read_changed_table_conflicts(void **state)
{
    Server *server = case_start(state, PRODUCTS "CREATE TABLE total(n)", "");
    const char *branch =
        case_diverge(server, "INSERT INTO total SELECT count(*) FROM product", NEW_PRODUCT);

    assert_json(assert_merge_conflict(server, branch, ""), "choices", BOTH_STRATEGIES);
}

static void test_merge_of_script_that_matched_no_row_on_fork_conflicts(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    const char *branch = case_diverge(server, "DELETE FROM product WHERE price > 5", NEW_PRODUCT);

    assert_json(assert_merge_conflict(server, branch, ""), "conflicts.0.replay", "null");
}

static void test_merge_of_rebuild_with_not_null_column_names_row(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    const char *branch = case_diverge(
        server,
        "CREATE TABLE new__product(id INTEGER PRIMARY KEY, name TEXT, price, slug TEXT NOT NULL);"
        "INSERT INTO new__product SELECT *, upper(name) FROM product; DROP TABLE product;"
        "ALTER TABLE new__product RENAME TO product",
        NEW_PRODUCT);
    const cJSON *failure = assert_merge_conflict(server, branch, "");

    assert_json(failure, "conflicts.0.key", "[3]");
    assert_json(failure, "choices", "[{`strategy`:`replay`}]");
    assert_ok(case_merge(server, branch, BY_REPLAY));
    assert_rows("a.db", "SELECT slug FROM product", "BOLT\nNUT\nPIN");
}

static void test_merge_of_counter_maintained_by_trigger_loses_no_update(void **state)
{
    Server *server = case_start(
        state,
        "CREATE TABLE stock(id INTEGER PRIMARY KEY, n); INSERT INTO stock VALUES (1, 10);"
        "CREATE TABLE sale(id INTEGER PRIMARY KEY);"
        "CREATE TRIGGER sold AFTER INSERT ON sale BEGIN UPDATE stock SET n = n - 1; END",
        "");
    const char *branch =
        case_diverge(server, "INSERT INTO sale VALUES (1)", "INSERT INTO sale VALUES (2)");

    assert_json(assert_merge_conflict(server, branch, BY_ROWS), "conflicts.0.column", "`n`");
    assert_ok(case_merge(server, branch, BY_REPLAY));
    assert_rows("a.db", "SELECT n FROM stock", "8");
}

static void test_merge_writes_reviewed_nondeterministic_values(void **state)
{
    static const char values[] = "SELECT (SELECT group_concat(name) FROM product WHERE id < 3) || "
                                 "(SELECT group_concat(id) FROM "
                                 "token) || (SELECT group_concat(at) FROM log)";
    Server *server = case_start(
        state,
        PRODUCTS "CREATE TABLE token(id TEXT PRIMARY KEY DEFAULT (hex(randomblob(8))), product);"
                 "CREATE TABLE log(what, at DEFAULT (unixepoch('subsec')))",
        "");
    const char *branch = case_diverge(server,
                                      "UPDATE product SET name = random() WHERE id < 3;"
                                      "INSERT INTO token(product) VALUES (1), (2);"
                                      "INSERT INTO log(what) VALUES ('renamed')",
                                      NEW_PRODUCT);
    const cJSON *reviewed =
        case_call(server, "query", values, scratch_format(",`branch`:`%s`", branch));

    assert_ok(case_merge(server, branch, ""));
    assert_rows("a.db", values, json_get_string_at(reviewed, "rows.0.0"));
}

static void test_merge_of_nondeterministic_cell_that_replay_skips_conflicts(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    const char *branch = case_diverge(server, "UPDATE product SET name = random() WHERE price < 2",
                                      "UPDATE product SET price = 7 WHERE id = 1");

    assert_json(assert_merge_conflict(server, branch, ""), "conflicts.0.replay.name", "`bolt`");
}

static void test_replay_binds_recorded_parameters(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    case_fork(server, "b", "main");
    assert_ok(case_call(server, "execute", "UPDATE product SET price = price * ?",
                        ",`branch`:`b`,`params`:`[2]`"));
    fixture_exec("a.db", NEW_PRODUCT);

    assert_ok(case_merge(server, "b", BY_REPLAY));
    assert_rows("a.db", "SELECT price FROM product", "3.0\n5.0\n19.98");
}

static void test_replay_gives_each_script_its_own_temporary_tables(void **state)
{
    static const char sql[] = "CREATE TEMP TABLE ids AS SELECT id FROM product;"
                              "UPDATE product SET name = name || '!' WHERE id IN ids";
    Server *server = case_start(state, PRODUCTS, "");
    const char *branch = case_diverge(server, sql, NEW_PRODUCT);
    case_execute_on(server, branch, sql);

    assert_ok(case_merge(server, branch, BY_REPLAY));
    assert_rows("a.db", "SELECT name FROM product WHERE id = 3", "pin!!");
}

static void test_replay_omits_operation_undone_on_branch(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    const char *branch = case_diverge(server, TO_CENTS, NEW_PRODUCT);
    assert_ok(case_undo(server, case_execute_on(server, branch, "DELETE FROM product"), ""));

    assert_ok(case_merge(server, branch, BY_REPLAY));
    assert_rows("a.db", "SELECT price_cents FROM product", "150\n250\n999");
}

static void test_replay_includes_scripts_of_merged_child_branch(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    case_fork(server, "parent", "main");
    case_fork(server, "child", "parent");
    case_execute_on(server, "child", TO_CENTS);
    assert_ok(case_merge(server, "child", ""));
    fixture_exec("a.db", NEW_PRODUCT);

    assert_json(assert_merge_conflict(server, "parent", ""), "conflicts.0.replay.price_cents",
                "999");
}

static void test_replay_merges_rows_of_import(void **state)
{
    static const char csv[] = "id,name,price\n7,rod,0.5\n";
    scratch_write("new.csv", csv, sizeof csv - 1);
    Server *server = case_start(state, PRODUCTS, "--files .");
    case_fork(server, "b", "main");
    assert_ok(
        server_call(server, "import_file", "{`path`:`new.csv`,`table`:`product`,`branch`:`b`}"));
    case_execute_on(server, "b", TO_CENTS);
    fixture_exec("a.db", NEW_PRODUCT);

    assert_json(assert_merge_conflict(server, "b", ""), "conflictCount", "1");
    assert_ok(case_merge(server, "b", BY_REPLAY));
    assert_rows("a.db", "SELECT price_cents FROM product", "150\n250\n999\n50");
}

static void test_merge_of_redefinition_without_script_conflicts(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    const cJSON *migration = case_execute_on(server, "main", TO_CENTS);
    case_fork(server, "b", "main");
    assert_ok(server_call(server, "restore_snapshot", "{`snapshotId`:`%s`,`branch`:`b`}",
                          json_get_string_at(migration, "snapshotId")));
    fixture_exec("a.db", "INSERT INTO product VALUES (3, 'pin', 999)");

    assert_json(assert_merge_conflict(server, "b", ""), "conflicts.0.key", "[3]");
}

static void test_resolve_does_not_hide_missed_backfill(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    const char *branch = case_diverge(
        server, "INSERT INTO product(name, price) VALUES ('rod', 0.5);" TO_CENTS, NEW_PRODUCT);

    assert_json(assert_merge_conflict(server, branch, RENUMBER), "conflicts.0.rows.price_cents",
                "9.99");
}

static void test_strategy_replay_that_fails_changes_nothing(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    const char *branch =
        case_diverge(server, "DELETE FROM product WHERE id = 1;" NEW_PRODUCT, NEW_PRODUCT);

    assert_json(assert_merge_conflict(server, branch, BY_REPLAY), "conflicts.0.type",
                "`operation`");
}

static void test_merge_of_random_cell_that_read_changed_value_conflicts(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    const char *branch = case_diverge(
        server, "UPDATE product SET name = json_array(price, julianday(), random()) WHERE id = 1",
        "UPDATE product SET price = 99 WHERE id = 1");

    assert_json(assert_merge_conflict(server, branch, ""), "conflicts.0.column", "`name`");
}

static void test_merge_of_timestamp_beside_changed_value_succeeds(void **state)
{
    Server *server = case_start(state, PRODUCTS, "");
    const char *branch = case_diverge(
        server, "UPDATE product SET name = json_array(julianday(), random()) WHERE id = 1",
        "UPDATE product SET price = 99 WHERE id = 1");

    assert_ok(case_merge(server, branch, ""));
    assert_rows("a.db", "SELECT id FROM product WHERE json_valid(name) AND price = 99", "1");
}

static void test_merge_of_stale_timestamp_under_random_key_conflicts(void **state)
{
    Server *server = case_start(
        state,
        PRODUCTS "CREATE TABLE offer(id TEXT PRIMARY KEY DEFAULT (hex(randomblob(8))), ends)", "");
    const char *branch = case_diverge(
        server,
        "INSERT INTO offer(ends) SELECT julianday() + price + random() % 2 / 9.0 FROM product",
        "UPDATE product SET price = 99 WHERE id = 1");

    assert_json(assert_merge_conflict(server, branch, ""), "conflicts.0.table", "`offer`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_merge_of_backfill_that_missed_row_conflicts),
        IN_BOTH_JOURNAL_MODES(test_strategy_replay_migrates_newer_rows),
        SCRATCH_TEST(test_strategy_replay_can_be_undone),
        SCRATCH_TEST(test_merge_of_value_derived_from_changed_cell_conflicts),
        SCRATCH_TEST(test_merge_of_script_that_read_changed_table_conflicts),
        SCRATCH_TEST(test_merge_of_script_that_matched_no_row_on_fork_conflicts),
        SCRATCH_TEST(test_merge_of_rebuild_with_not_null_column_names_row),
        SCRATCH_TEST(test_merge_of_counter_maintained_by_trigger_loses_no_update),
        SCRATCH_TEST(test_merge_writes_reviewed_nondeterministic_values),
        SCRATCH_TEST(test_merge_of_nondeterministic_cell_that_replay_skips_conflicts),
        SCRATCH_TEST(test_replay_binds_recorded_parameters),
        SCRATCH_TEST(test_replay_gives_each_script_its_own_temporary_tables),
        SCRATCH_TEST(test_replay_omits_operation_undone_on_branch),
        SCRATCH_TEST(test_replay_includes_scripts_of_merged_child_branch),
        SCRATCH_TEST(test_replay_merges_rows_of_import),
        SCRATCH_TEST(test_merge_of_redefinition_without_script_conflicts),
        SCRATCH_TEST(test_resolve_does_not_hide_missed_backfill),
        SCRATCH_TEST(test_strategy_replay_that_fails_changes_nothing),
        SCRATCH_TEST(test_merge_of_random_cell_that_read_changed_value_conflicts),
        SCRATCH_TEST(test_merge_of_timestamp_beside_changed_value_succeeds),
        SCRATCH_TEST(test_merge_of_stale_timestamp_under_random_key_conflicts),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* A merge applies the stored rows and definitions of a branch to its parent, atomically. */
#include "support/merge_case.h"

#define PEOPLE                                                                              \
    "CREATE TABLE person(id INTEGER PRIMARY KEY, name TEXT UNIQUE, low INT, high INT, pet," \
    " CHECK (low <= high));"                                                                \
    "INSERT INTO person VALUES (1, 'Ann', 1, 9, 'cat'), (2, 'Bob', 1, 9, 'dog');"
#define REBUILD(definition, columns)                                            \
    "CREATE TABLE n" definition "; INSERT INTO n SELECT " columns " FROM item;" \
    "DROP TABLE item; ALTER TABLE n RENAME TO item"

/* Records a no-op write, whose snapshot resets the database between cases. */
static const cJSON *create_snapshot(Server *server)
{
    return case_execute_on(server, "main", "PRAGMA user_version = 0");
}

/* The branch and main change different columns of row 1. Returns the name of the branch. */
static const char *diverge_in_different_columns(Server *server)
{
    return case_diverge(server, "UPDATE person SET pet = hex(randomblob(8))",
                        "UPDATE person SET high = 20 WHERE id = 1");
}

static void test_merge_combines_stored_cells_of_both_sides(void **state)
{
    static const char pets_sql[] = "SELECT group_concat(pet) FROM person";
    Server *server = case_start(state, PEOPLE, "");
    const char *branch = diverge_in_different_columns(server);
    const cJSON *branch_pets =
        case_call(server, "query", pets_sql, scratch_format(",`branch`:`%s`", branch));
    const cJSON *merged = case_merge(server, branch, "");

    assert_json(merged, "into", "`main`");
    assert_json(merged, "touchedByBoth", "1");
    assert_rows("a.db", pets_sql, json_get_string_at(branch_pets, "rows.0.0"));
    assert_rows("a.db", "SELECT high FROM person", "20\n9");
}

static void test_merge_preview_changes_nothing(void **state)
{
    Server *server = case_start(state, PEOPLE, "");
    const char *branch = diverge_in_different_columns(server);
    const char *before = case_dump();

    assert_impact(case_merge(server, branch, ",`preview`:true"), "person +0 -0 ~2");
    assert_dump(before);
}

static void test_undo_of_merge_restores_parent(void **state)
{
    Server *server = case_start(state, PEOPLE, "");
    const char *branch = diverge_in_different_columns(server);
    const char *before = case_dump();

    assert_ok(case_undo(server, case_merge(server, branch, ""), ""));
    assert_dump(before);
}

static void test_merge_strategy_rows_applies_migration_to_newer_rows(void **state)
{
    static const char dml[] =
        "INSERT INTO item(id, name) VALUES (4, 'pin');"
        "UPDATE item SET name = 'rod' WHERE id = 1; DELETE FROM item WHERE id = 2";
    static const char *const cases[][3] = {
        {"ALTER TABLE item ADD size DEFAULT 0; UPDATE item SET size = id", "SELECT * FROM item",
         "1|rod|1\n3|washer|3\n4|pin|0"},
        {"ALTER TABLE item RENAME TO part", "SELECT * FROM part", "1|rod\n3|washer\n4|pin"},
        {"ALTER TABLE item RENAME name TO label", "SELECT label FROM item", "rod\nwasher\npin"},
        {REBUILD("(name TEXT NOT NULL, size DEFAULT 7, id INTEGER PRIMARY KEY)", "name, 5, id"),
         "SELECT * FROM item", "rod|5|1\nwasher|5|3\npin|7|4"},
        {REBUILD("(id INT PRIMARY KEY, name TEXT) WITHOUT ROWID", "*"), "SELECT * FROM item",
         "1|rod\n3|washer\n4|pin"},
        {"CREATE UNIQUE INDEX i ON item(name); CREATE VIEW v AS SELECT name FROM item INDEXED BY i "
         "ORDER BY 1",
         "SELECT * FROM v", "pin\nrod\nwasher"},
    };
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *initial_snapshot = create_snapshot(server);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(case_merge(server, case_diverge(server, cases[i][0], dml), BY_ROWS));
        assert_rows("a.db", cases[i][1], cases[i][2]);
        assert_ok(case_restore(server, initial_snapshot));
    }
    /* Repeat with the migration on main and the row changes on the branch. */
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(case_merge(server, case_diverge(server, dml, cases[i][0]), BY_ROWS));
        assert_rows("a.db", cases[i][1], cases[i][2]);
        assert_ok(case_restore(server, initial_snapshot));
    }
}

static void test_merge_new_text_index_beside_newer_rows_needs_replay(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *branch =
        case_diverge(server,
                     "CREATE VIRTUAL TABLE f USING fts5(name, content=item, content_rowid=id);"
                     "INSERT INTO f(rowid, name) SELECT id, name FROM item WHERE id > 1",
                     "INSERT INTO item VALUES (4, 'pin'); DELETE FROM item WHERE id = 2");

    assert_merge_conflict(server, branch, "");
    assert_ok(case_merge(server, branch, ",`strategy`:`replay`"));
    assert_rows("a.db", "SELECT rowid FROM f('pin OR nut')", "4");
}

static void test_merge_combines_columns_added_by_both_sides(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *branch =
        case_diverge(server, "ALTER TABLE item ADD a; UPDATE item SET a = 1 WHERE id = 1",
                     "ALTER TABLE item ADD b; UPDATE item SET b = 2 WHERE id = 1");

    assert_ok(case_merge(server, branch, ""));
    assert_rows("a.db", "SELECT a, b FROM item WHERE id < 3", "1|2\nNULL|NULL");
    case_execute_on(server, branch, "UPDATE item SET a = 3 WHERE id = 2");
    assert_impact(case_merge(server, branch, ""), "item +0 -0 ~1");
    assert_rows("a.db", "SELECT a, b FROM item WHERE id < 3", "1|2\n3|NULL");
}

static void test_merge_with_resolve_resolves_each_kind_of_row_conflict(void **state)
{
    /* Branch SQL, external SQL, and the expected names of ids >= 3 after `keep` and after `apply`.
     */
    static const char *const cases[][4] = {
        {"UPDATE item SET name = 'a' WHERE id = 3", "UPDATE item SET name = 'b' WHERE id = 3", "b",
         "a"},
        {"DELETE FROM item WHERE id = 3", "UPDATE item SET name = 'b' WHERE id = 3", "b", ""},
        {"UPDATE item SET name = 'a' WHERE id = 3", "DELETE FROM item WHERE id = 3", "", "a"},
        {"INSERT INTO item(name) VALUES ('a')", "INSERT INTO item(name) VALUES ('b')", "washer\nb",
         "washer\na"},
    };
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *initial_snapshot = create_snapshot(server);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *branch = case_diverge(server, cases[i][0], cases[i][1]);
        assert_json(assert_merge_conflict(server, branch, ""), "touchedByBoth", "1");

        const cJSON *resolved = case_merge(server, branch, ",`resolve`:`keep`");
        assert_rows("a.db", "SELECT name FROM item WHERE id >= 3", cases[i][2]);
        assert_ok(case_undo(server, resolved, ""));
        assert_json(case_merge(server, branch, ",`resolve`:`apply`"), "resolved", "1");
        assert_rows("a.db", "SELECT name FROM item WHERE id >= 3", cases[i][3]);
        assert_ok(case_restore(server, initial_snapshot));
    }
}

static void test_merge_of_identical_changes_has_no_impact(void **state)
{
    static const char sql[] =
        "INSERT INTO tag VALUES ('new'); DELETE FROM item WHERE id = 1;"
        "UPDATE item SET name = 'x' WHERE id = 2; CREATE INDEX i ON item(name);"
        "ALTER TABLE item ADD size; CREATE TABLE t(x)";
    Server *server = case_start(state, CASE_ITEMS "CREATE TABLE tag(name TEXT PRIMARY KEY)", "");
    const cJSON *merged = case_merge(server, case_diverge(server, sql, sql), BY_ROWS);

    assert_impact(merged, "");
    assert_json(merged, "touchedByBoth", "3");
}

static void test_merge_with_schema_or_constraint_conflict_is_unresolvable(void **state)
{
    static const char *const cases[][2] = {
        {"CREATE TABLE t(a)", "CREATE TABLE t(b)"},
        {"CREATE TABLE t(a)", "CREATE VIEW t AS SELECT 1"},
        {"CREATE INDEX i ON person(low)", "CREATE INDEX i ON person(high)"},
        {"CREATE INDEX i ON person(pet)", "ALTER TABLE person DROP pet"},
        {"ALTER TABLE person DROP pet", "CREATE INDEX i ON person(pet)"},
        {"ALTER TABLE person ADD x INT", "ALTER TABLE person ADD x TEXT"},
        {"ALTER TABLE person RENAME TO a", "ALTER TABLE person RENAME TO b"},
        {"ALTER TABLE person RENAME pet TO a", "ALTER TABLE person RENAME pet TO b"},
        {"ALTER TABLE person ADD x", "DROP TABLE person"},
        {"DROP TABLE person", "ALTER TABLE person ADD x"},
        {"UPDATE person SET low = 2", "DROP TABLE person"},
        {"PRAGMA user_version = 1", "PRAGMA user_version = 2"},
        {"INSERT INTO person(id, name) VALUES (3, 'Cy')",
         "INSERT INTO person(id, name) VALUES (4, 'Cy')"},
        {"UPDATE person SET low = 8", "UPDATE person SET high = 2"},
        {"CREATE UNIQUE INDEX i ON person(pet)", "UPDATE person SET pet = 'eel'"},
        {"INSERT INTO jar VALUES (20, 2)",
         "DELETE FROM jar WHERE id = 12; DELETE FROM shelf WHERE id = 2"},
        {"DELETE FROM shelf WHERE id = 2", "INSERT INTO jar VALUES (20, 2)"},
        {"DROP TABLE person", "CREATE TABLE t(p REFERENCES person); INSERT INTO t VALUES (1)"},
    };
    Server *server = case_start(state, PEOPLE CASE_PARENT_CHILD, "");
    const cJSON *initial_snapshot = create_snapshot(server);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *branch = case_diverge(server, cases[i][0], cases[i][1]);
        assert_merge_conflict(server, branch, ",`preview`:true");
        assert_merge_conflict(server, branch, ",`resolve`:`keep`");
        assert_merge_conflict(server, branch, ",`resolve`:`apply`");
        assert_ok(case_restore(server, initial_snapshot));
    }
}

static void test_merge_does_not_copy_dropped_column_into_new_column(void **state)
{
    Server *server = case_start(state, PEOPLE, "");
    const char *branch =
        case_diverge(server, "ALTER TABLE person DROP pet; ALTER TABLE person ADD car",
                     "INSERT INTO person VALUES (3, 'Cy', 1, 1, 'eel')");

    assert_json(assert_merge_conflict(server, branch, ""), "conflicts.0.column", "`pet`");
    assert_ok(case_merge(server, branch, ",`resolve`:`apply`"));
    assert_rows("a.db", "SELECT count(*), count(car) FROM person", "3|0");
}

static void test_merge_uses_higher_autoincrement_counter(void **state)
{
    static const char consume_id_sql[] = "INSERT INTO t VALUES (%d); DELETE FROM t";
    Server *server = case_start(state, "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT)", "");

    assert_ok(case_merge(
        server,
        case_diverge(server, scratch_format(consume_id_sql, 9), scratch_format(consume_id_sql, 5)),
        ""));
    assert_rows("a.db", "SELECT seq FROM sqlite_sequence", "9");
    assert_ok(case_merge(server,
                         case_diverge(server, scratch_format(consume_id_sql, 12),
                                      scratch_format(consume_id_sql, 20)),
                         ""));
    assert_rows("a.db", "SELECT seq FROM sqlite_sequence", "20");
}

static void test_merge_preserves_keyless_rows_of_both_sides(void **state)
{
    Server *server = case_start(state, "CREATE TABLE log(x)", "");

    assert_ok(case_merge(
        server,
        case_diverge(server, "INSERT INTO log VALUES ('a'), ('b')", "INSERT INTO log VALUES ('a')"),
        ""));
    assert_rows("a.db", "SELECT rowid, x FROM log", "1|a\n2|b\n3|a");
}

static void test_repeated_merge_applies_only_changes_missing_from_parent(void **state)
{
    static const char values_sql[] = "SELECT group_concat(x) FROM (SELECT x FROM log ORDER BY x)";
    Server *server = case_start(state, "CREATE TABLE log(x)", "");
    const char *branch =
        case_diverge(server, "INSERT INTO log VALUES (1)", "INSERT INTO log VALUES (0)");
    const cJSON *first = case_merge(server, branch, "");

    assert_impact(case_merge(server, branch, ",`preview`:true"), "");
    case_execute_on(server, branch, "INSERT INTO log VALUES (2)");
    const cJSON *second = case_merge(server, branch, "");
    assert_impact(second, "log +1 -0 ~0");

    assert_ok(case_undo(server, second, ""));
    assert_impact(case_merge(server, branch, ""), "log +1 -0 ~0");
    assert_rows("a.db", values_sql, "0,1,2");

    assert_ok(case_restore(server, first));
    const cJSON *repeated = case_merge(server, branch, "");
    assert_impact(repeated, "log +2 -0 ~0");
    assert_rows("a.db", values_sql, "0,1,2");

    /* An empty merge must not mask the undo of the merge before it. */
    assert_impact(case_merge(server, branch, ""), "");
    const cJSON *undone = case_undo(server, repeated, "");
    assert_impact(case_merge(server, branch, ",`preview`:true"), "log +2 -0 ~0");
    assert_ok(case_undo(server, undone, ""));
    assert_impact(case_merge(server, branch, ""), "");
}

static void test_merge_of_insert_needs_no_approval(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *branch = case_diverge(server, "INSERT INTO item VALUES (4, 'pin')", "");

    assert_json(server_call(server, "merge", "{`branch`:`%s`}", branch), "destructive", "false");
}

static void test_undo_of_merged_insert_needs_approval(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *merged =
        case_merge(server, case_diverge(server, "INSERT INTO item VALUES (4, 'pin')", ""), "");
    const char *before = case_dump();

    assert_error(server_call(server, "undo", "{`operationId`:`%s`}",
                             json_get_string_at(merged, "operationId")),
                 "CONFIRMATION_REQUIRED");
    assert_dump(before);
}

static void test_merge_of_destructive_change_needs_approval(void **state)
{
    static const char *const scripts[] = {"DELETE FROM item WHERE id = 1",
                                          "ALTER TABLE item DROP name", "DROP TABLE item"};
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *before = case_dump();

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        const cJSON *rejection =
            server_call(server, "merge", "{`branch`:`%s`}", case_diverge(server, scripts[i], ""));
        assert_error(rejection, "CONFIRMATION_REQUIRED");
        assert_non_null(json_get_at(rejection, "impact"));
    }
    assert_dump(before);
}

static void test_merge_of_main_or_unknown_branch_is_rejected(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_error(case_merge(server, "main", ""), "BAD_ARGUMENT");
    assert_error(case_merge(server, "nope", ""), "NOT_FOUND");
}

/* Calls `tool`, expects an elicitation request, and responds with `confirm`. */
static const cJSON *call_with_elicitation(Server *server, const char *tool, const char *arguments,
                                          bool confirm)
{
    server_send_call(server, "1", tool, scratch_format("{%s,`confirmDestructive`:true}", arguments),
                     "");
    const cJSON *request = server_receive(server);
    assert_json(request, "method", "`elicitation/create`");
    server_send(server,
                "{`jsonrpc`:`2.0`,`id`:%s,`result`:{`action`:`accept`,`content`:{`confirm`:%s}}}",
                json_to_string(json_get_at(request, "id")), confirm ? "true" : "false");
    return server_parse_tool_result(server_receive(server));
}

static const cJSON *decline_then_approve(Server *server, const char *tool, const char *arguments)
{
    const char *before = case_dump();
    assert_error(call_with_elicitation(server, tool, arguments, false), "CONFIRMATION_REQUIRED");
    assert_dump(before);

    const cJSON *result = call_with_elicitation(server, tool, arguments, true);
    assert_ok(result);
    return result;
}

static void test_destructive_merge_undo_and_discard_elicit_approval(void **)
{
    fixture_exec("a.db", CASE_ITEMS);
    Server *server = server_spawn("mcp a.db");
    assert_ok(server_initialize(server, "2025-11-25", "{`elicitation`:{}}"));
    const char *branch = case_diverge(
        server, "UPDATE item SET id = 9 WHERE id = 1; DELETE FROM item WHERE id = 2", "");

    const cJSON *merged =
        decline_then_approve(server, "merge", scratch_format("`branch`:`%s`", branch));
    assert_rows("a.db", "SELECT group_concat(id) FROM item", "3,9");
    decline_then_approve(
        server, "undo",
        scratch_format("`operationId`:`%s`", json_get_string_at(merged, "operationId")));
    assert_rows("a.db", "SELECT group_concat(id) FROM item", "1,2,3");
    assert_json(decline_then_approve(server, "branch",
                                     scratch_format("`action`:`discard`,`name`:`%s`", branch)),
                "branches", "[]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_EVERY_MODE(test_merge_combines_stored_cells_of_both_sides),
        IN_EVERY_MODE(test_merge_preview_changes_nothing),
        IN_EVERY_MODE(test_undo_of_merge_restores_parent),
        IN_BOTH_JOURNAL_MODES(test_merge_strategy_rows_applies_migration_to_newer_rows),
        SCRATCH_TEST(test_merge_new_text_index_beside_newer_rows_needs_replay),
        SCRATCH_TEST(test_merge_combines_columns_added_by_both_sides),
        SCRATCH_TEST(test_merge_with_resolve_resolves_each_kind_of_row_conflict),
        SCRATCH_TEST(test_merge_of_identical_changes_has_no_impact),
        SCRATCH_TEST(test_merge_with_schema_or_constraint_conflict_is_unresolvable),
        SCRATCH_TEST(test_merge_does_not_copy_dropped_column_into_new_column),
        SCRATCH_TEST(test_merge_uses_higher_autoincrement_counter),
        SCRATCH_TEST(test_merge_preserves_keyless_rows_of_both_sides),
        IN_BOTH_JOURNAL_MODES(test_repeated_merge_applies_only_changes_missing_from_parent),
        SCRATCH_TEST(test_merge_of_insert_needs_no_approval),
        SCRATCH_TEST(test_undo_of_merged_insert_needs_approval),
        SCRATCH_TEST(test_merge_of_destructive_change_needs_approval),
        SCRATCH_TEST(test_merge_of_main_or_unknown_branch_is_rejected),
        SCRATCH_TEST(test_destructive_merge_undo_and_discard_elicit_approval),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

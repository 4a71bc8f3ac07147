/* Two sides can use one id for different rows. Undo and merge must distinguish those rows, and must
 * not reassign a child row to another parent. */
#include "support/merge_case.h"

#define USERS                                                                                     \
    "CREATE TABLE user(id INTEGER PRIMARY KEY, email TEXT UNIQUE, is_admin DEFAULT 0,"            \
    " plan DEFAULT 'free', theme DEFAULT 'light', locale DEFAULT 'en', credits DEFAULT 0);"       \
    "CREATE TABLE role(id INTEGER PRIMARY KEY, user_id REFERENCES user ON DELETE CASCADE, name);" \
    "INSERT INTO user(email) VALUES ('ann@example.com'), ('bob@example.com');"
#define ADD_USER(name, role)                                   \
    "INSERT INTO user(email) VALUES ('" name "@example.com');" \
    "INSERT INTO role(user_id, name) VALUES (last_insert_rowid(), '" role "');"
#define REPLACE_LAST_USER \
    "DELETE FROM user WHERE id = 2; INSERT INTO user(email) VALUES ('new@example.com')"

static const char select_roles[] =
    "SELECT email, name FROM role JOIN user ON user.id = user_id ORDER BY email";

static void test_merge_rejects_keep_and_apply_that_reparent_children(void **state)
{
    Server *server = case_start(state, USERS, "");
    const char *branch = case_diverge(server, ADD_USER("cy", "admin"), ADD_USER("di", "guest"));

    assert_merge_conflict(server, branch, KEEP);
    assert_merge_conflict(server, branch, APPLY);
    assert_json(assert_merge_conflict(server, branch, ""), "choices",
                "[{`resolve`:`renumber`},{`strategy`:`replay`}]");
}

static void test_renumber_keeps_both_rows_with_their_children(void **state)
{
    Server *server = case_start(state, USERS, "");
    const cJSON *merged = case_merge(
        server, case_diverge(server, ADD_USER("cy", "admin"), ADD_USER("di", "guest")), RENUMBER);

    assert_json(merged, "renumbered",
                "[{`table`:`user`,`from`:3,`to`:4},{`table`:`role`,`from`:1,`to`:2}]");
    assert_rows("a.db", select_roles, "cy@example.com|admin\ndi@example.com|guest");
}

static void test_renumber_follows_keys_that_are_foreign_keys(void **state)
{
    static const char add[] =
        "INSERT INTO user(email) VALUES ('%s'); INSERT INTO profile VALUES (3);"
        "INSERT INTO tag VALUES (3, 'new', '%s')";
    Server *server =
        case_start(state,
                   USERS "CREATE TABLE profile(user_id INTEGER PRIMARY KEY REFERENCES user);"
                         "CREATE TABLE tag(profile_id TEXT REFERENCES profile, name, owner,"
                         " PRIMARY KEY (profile_id, name)) WITHOUT ROWID",
                   "");
    const char *branch =
        case_diverge(server, scratch_format(add, "cy", "cy"), scratch_format(add, "di", "di"));

    assert_ok(case_merge(server, branch, RENUMBER));
    assert_rows("a.db",
                "SELECT user.id, email, owner FROM user JOIN profile ON user_id = id"
                " JOIN tag ON profile_id = id ORDER BY 1",
                "3|di|di\n4|cy|cy");
}

static void test_renumber_skips_ids_that_autoincrement_has_used(void **state)
{
    Server *server =
        case_start(state, "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT, v)", "");
    const char *branch =
        case_diverge(server, "INSERT INTO t(v) VALUES ('a')",
                     "INSERT INTO t(v) VALUES ('b'), ('c'); DELETE FROM t WHERE id = 2");

    assert_ok(case_merge(server, branch, RENUMBER));
    assert_rows("a.db", "SELECT * FROM t; SELECT seq FROM sqlite_sequence", "1|b\n3|a\n3");
}

static void test_equal_new_rows_under_one_id_are_two_rows(void **state)
{
    static const char sql[] = "INSERT INTO item(name) VALUES ('pin')";
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *branch = case_diverge(server, sql, sql);

    assert_merge_conflict(server, branch, BY_ROWS);
    assert_ok(case_merge(server, branch, RENUMBER));
    assert_rows("a.db", "SELECT id FROM item WHERE name = 'pin'", "4\n5");
}

static void test_undo_of_cascade_under_reused_id_needs_renumber(void **state)
{
    Server *server = case_start(state, USERS ADD_USER("cy", "admin"), "");
    const cJSON *operation =
        case_execute_then_write_externally(server, "DELETE FROM user WHERE id = 3",
                                           "INSERT INTO user(email) VALUES ('di@example.com')");

    assert_undo_conflict(server, operation, KEEP);
    assert_ok(case_undo(server, operation, RENUMBER));
    assert_rows("a.db", select_roles, "cy@example.com|admin");
}

static void test_merge_onto_row_with_other_unique_value_conflicts(void **state)
{
    Server *server = case_start(state, USERS, "");
    const char *branch =
        case_diverge(server, "UPDATE user SET is_admin = 1 WHERE id = 2", REPLACE_LAST_USER);

    assert_json(assert_merge_conflict(server, branch, ""), "conflicts.0.ours.email",
                "`new@example.com`");
}

static void test_merge_onto_row_with_other_unique_expression_conflicts(void **state)
{
    Server *server =
        case_start(state,
                   "CREATE TABLE t(id INTEGER PRIMARY KEY, email, a, b, c);"
                   "CREATE UNIQUE INDEX ix ON t(lower(email)); INSERT INTO t(email) VALUES ('a')",
                   "");

    assert_merge_conflict(server,
                          case_diverge(server, "UPDATE t SET a = 1",
                                       "DELETE FROM t; INSERT INTO t(email) VALUES ('b')"),
                          "");
}

static void test_merge_beside_recorded_update_of_unique_value_succeeds(void **state)
{
    Server *server = case_start(state, USERS, "");
    const char *branch = case_diverge(server, "UPDATE user SET is_admin = 1 WHERE id = 2", "");
    case_execute_on(server, "main", "UPDATE user SET email = 'rob@example.com' WHERE id = 2");

    assert_ok(case_merge(server, branch, ""));
    assert_rows("a.db", "SELECT email FROM user WHERE is_admin", "rob@example.com");
}

static void test_merge_of_child_whose_parent_was_replaced_conflicts(void **state)
{
    Server *server = case_start(state, USERS, "");
    const char *branch =
        case_diverge(server, "INSERT INTO role VALUES (1, 2, 'admin')", REPLACE_LAST_USER);

    assert_json(assert_merge_conflict(server, branch, APPLY), "conflicts.0.blockedBy.row.email",
                "`new@example.com`");
}

static void test_undo_of_replacement_that_has_newer_children_conflicts(void **state)
{
    Server *server = case_start(state, USERS, "");

    assert_undo_conflict(server,
                         case_execute_then_write_externally(
                             server, REPLACE_LAST_USER, "INSERT INTO role VALUES (1, 2, 'admin')"),
                         APPLY);
}

static void test_second_merge_of_renumbered_row_conflicts(void **state)
{
    Server *server = case_start(state, CASE_ITEMS "ALTER TABLE item ADD size", "");
    static const char sql[] = "INSERT INTO item(name) VALUES ('pin')";
    const char *branch = case_diverge(server, sql, sql);
    assert_ok(case_merge(server, branch, RENUMBER));
    case_execute_on(server, branch, "UPDATE item SET size = 1 WHERE id = 4");

    assert_json(assert_merge_conflict(server, branch, ""), "conflicts.0.key", "[4]");
}

static void test_undo_beside_opposite_increment_conflicts(void **state)
{
    Server *server = case_start(state, USERS, "");

    assert_undo_conflict(server,
                         case_execute_then_write_externally(
                             server, "UPDATE user SET credits = credits + 1 WHERE id = 1",
                             "UPDATE user SET credits = credits - 1 WHERE id = 1"),
                         "");
}

static void test_unique_conflict_names_existing_row(void **state)
{
    Server *server = case_start(state, USERS, "");
    const cJSON *failure = assert_undo_conflict(
        server,
        case_execute_then_write_externally(server, "DELETE FROM user WHERE id = 1",
                                           "INSERT INTO user(email) VALUES ('ann@example.com')"),
        "");

    assert_json(failure, "conflicts.0.key", "[1]");
    assert_json(failure, "conflicts.0.blockedBy.key", "[3]");
    assert_json(failure, "choices", "[]");
}

static void test_unique_index_conflict_names_both_rows(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *failure = assert_merge_conflict(
        server,
        case_diverge(server, "CREATE UNIQUE INDEX ix ON item(lower(name) DESC) WHERE id > 1",
                     "INSERT INTO item(name) VALUES ('NUT'), ('bolt'), (NULL), (NULL)"),
        "");

    assert_json(failure, "conflictCount", "1");
    assert_json(failure, "conflicts.0.key", "[4]");
    assert_json(failure, "conflicts.0.blockedBy.key", "[2]");
}

static void test_foreign_key_conflict_names_child_row(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD, "");
    const cJSON *failure = assert_undo_conflict(
        server,
        case_execute_then_write_externally(server, "INSERT INTO shelf VALUES (3, 'mid')",
                                           "INSERT INTO jar VALUES (13, 3)"),
        "");

    assert_json(failure, "conflicts.0.table", "`jar`");
    assert_json(failure, "conflicts.0.key", "[13]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_merge_rejects_keep_and_apply_that_reparent_children),
        IN_BOTH_JOURNAL_MODES(test_renumber_keeps_both_rows_with_their_children),
        SCRATCH_TEST(test_renumber_follows_keys_that_are_foreign_keys),
        SCRATCH_TEST(test_renumber_skips_ids_that_autoincrement_has_used),
        SCRATCH_TEST(test_equal_new_rows_under_one_id_are_two_rows),
        SCRATCH_TEST(test_undo_of_cascade_under_reused_id_needs_renumber),
        SCRATCH_TEST(test_merge_onto_row_with_other_unique_value_conflicts),
        SCRATCH_TEST(test_merge_onto_row_with_other_unique_expression_conflicts),
        SCRATCH_TEST(test_merge_beside_recorded_update_of_unique_value_succeeds),
        SCRATCH_TEST(test_merge_of_child_whose_parent_was_replaced_conflicts),
        SCRATCH_TEST(test_undo_of_replacement_that_has_newer_children_conflicts),
        SCRATCH_TEST(test_second_merge_of_renumbered_row_conflicts),
        SCRATCH_TEST(test_undo_beside_opposite_increment_conflicts),
        SCRATCH_TEST(test_unique_conflict_names_existing_row),
        SCRATCH_TEST(test_unique_index_conflict_names_both_rows),
        SCRATCH_TEST(test_foreign_key_conflict_names_child_row),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

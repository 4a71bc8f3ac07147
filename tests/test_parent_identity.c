/* Undo and merge when a parent key is reassigned to another row: by a swap, an update, a replay or
 * a restore. */
#include "support/merge_case.h"

#define ROLES "CREATE TABLE role(user_id REFERENCES user ON UPDATE CASCADE, name);"
#define AUTOINCREMENT_USERS \
    "CREATE TABLE user(id INTEGER PRIMARY KEY AUTOINCREMENT, name, is_admin DEFAULT 0);" ROLES
#define UNIQUE_USERS                                                                         \
    "CREATE TABLE user(id INTEGER PRIMARY KEY AUTOINCREMENT, email UNIQUE, is_admin);" ROLES \
    "INSERT INTO user(email, is_admin) VALUES ('ann', 1), ('bob', 0);"
#define ADD_BOSS "INSERT INTO user(name) VALUES ('boss');"
#define ADD_GUEST "INSERT INTO user(name) VALUES ('guest');"
#define ADD_ADMIN_ROLE "INSERT INTO role VALUES (1, 'admin');"
#define PROFILES                                                                   \
    "CREATE TABLE user(id INTEGER PRIMARY KEY, email UNIQUE);"                     \
    "CREATE TABLE profile(user_id INTEGER PRIMARY KEY REFERENCES user, is_admin);" \
    "INSERT INTO user VALUES (1, 'ann'), (2, 'bob'); INSERT INTO profile VALUES (1, 0), (2, 0);"

static void assert_conflict_in(const cJSON *failure, const char *table)
{
    assert_json(failure, "conflicts.0.table", scratch_format("`%s`", table));
}

static void test_undo_of_swapped_ids_with_newer_child_conflicts(void **state)
{
    Server *server = case_start(state, UNIQUE_USERS, "");
    const cJSON *swap = case_execute_then_write_externally(
        server, "UPDATE user SET id = -id; UPDATE user SET id = 3 + id", ADD_ADMIN_ROLE);

    assert_conflict_in(assert_undo_conflict(server, swap, ""), "user");
}

static void test_undo_of_child_whose_natural_key_moved_conflicts(void **state)
{
    Server *server = case_start(state,
                                UNIQUE_USERS "CREATE TABLE note(email REFERENCES user(email));"
                                             "INSERT INTO note VALUES ('ann')",
                                "");
    const cJSON *deletion = case_execute_then_write_externally(
        server, "DELETE FROM note",
        "UPDATE user SET email = 'old' WHERE id = 1; UPDATE user SET email = 'ann' WHERE id = 2");

    assert_json(assert_undo_conflict(server, deletion, ""), "conflicts.0.blockedBy.key", "[2]");
}

static void test_undo_after_autoincrement_ids_were_reassigned_conflicts(void **state)
{
    static const char *const reassignments[] = {
        "UPDATE user SET id = id - 1",
        "UPDATE user SET id = -id; UPDATE user SET id = 3 + id",
        ("DELETE FROM user; DELETE FROM sqlite_sequence;"
         "INSERT INTO user(email, is_admin) VALUES ('cy', 0), ('di', 0)"),
    };
    Server *server = case_start(state, UNIQUE_USERS, "");
    for (size_t i = 0; i < sizeof reassignments / sizeof *reassignments; i++) {
        const cJSON *update = case_execute_then_write_externally(
            server, "UPDATE user SET is_admin = 0", reassignments[i]);

        assert_json(assert_undo_conflict(server, update, ""), "conflicts.0.key", "[1]");
        assert_ok(case_restore(server, update));
    }
}

static void test_undo_beside_changed_unique_value_under_autoincrement_succeeds(void **state)
{
    Server *server = case_start(state, UNIQUE_USERS, "");
    const cJSON *update = case_execute_then_write_externally(
        server, "UPDATE user SET is_admin = 0", "UPDATE user SET email = 'anna' WHERE id = 1");

    assert_ok(case_undo(server, update, ""));
    assert_rows("a.db", "SELECT email FROM user WHERE is_admin", "anna");
}

static void test_merge_of_changed_child_whose_parent_was_replaced_conflicts(void **state)
{
    Server *server = case_start(state, PROFILES, "");
    const char *branch =
        case_diverge(server, "UPDATE profile SET is_admin = 1 WHERE user_id = 2",
                     "DELETE FROM profile WHERE user_id = 2; DELETE FROM user WHERE id = 2;"
                     "INSERT INTO user(email) VALUES ('eve'); INSERT INTO profile VALUES (2, 0)");
    const cJSON *failure = assert_merge_conflict(server, branch, "");

    assert_conflict_in(failure, "profile");
    assert_json(failure, "conflicts.0.ours.is_admin", "0");
    assert_json(failure, "choices", "[]");
}

static void test_merge_of_changed_child_whose_parent_was_edited_succeeds(void **state)
{
    Server *server = case_start(state, PROFILES, "");
    const char *branch = case_diverge(server, "UPDATE profile SET is_admin = 1 WHERE user_id = 1",
                                      "UPDATE user SET email = 'anna' WHERE id = 1");

    assert_ok(case_merge(server, branch, ""));
    assert_rows("a.db", "SELECT user_id FROM profile WHERE is_admin", "1");
}

static void test_merge_of_literal_id_as_text_offers_neither_keep_nor_replay(void **state)
{
    Server *server = case_start(state, AUTOINCREMENT_USERS, "");
    const char *branch =
        case_diverge(server, ADD_BOSS "INSERT INTO role VALUES ('1', 'admin')", ADD_GUEST);

    assert_json(assert_merge_conflict(server, branch, ""), "choices",
                "[{`resolve`:`apply`},{`resolve`:`renumber`}]");
}

static void test_renumber_under_generated_foreign_key_conflicts(void **state)
{
    Server *server = case_start(
        state, AUTOINCREMENT_USERS "CREATE TABLE note(body, owner AS (body ->> 0) REFERENCES user)",
        "");

    assert_merge_conflict(
        server, case_diverge(server, ADD_BOSS "INSERT INTO note VALUES ('[1]')", ADD_GUEST),
        RENUMBER);
}

static void test_renumber_follows_foreign_key_that_only_ours_declares(void **state)
{
    Server *server = case_start(state, AUTOINCREMENT_USERS "CREATE TABLE note(owner)", "");
    const char *branch =
        case_diverge(server, ADD_BOSS "INSERT INTO note VALUES (1)",
                     ADD_GUEST "DROP TABLE note; CREATE TABLE note(owner REFERENCES user)");

    assert_ok(case_merge(server, branch, RENUMBER BY_ROWS));
    assert_rows("a.db", "SELECT name FROM note JOIN user ON id = owner", "boss");
}

static void test_apply_that_discards_new_row_needs_approval(void **state)
{
    Server *server = case_start(state, AUTOINCREMENT_USERS, "");
    const char *branch = case_diverge(server, ADD_BOSS, ADD_GUEST);

    assert_json(case_merge(server, branch, APPLY ",`preview`:true"), "destructive", "true");
}

static void test_second_merge_after_replay_conflicts_on_shifted_id(void **state)
{
    Server *server = case_start(state, AUTOINCREMENT_USERS, "");
    const char *branch = case_diverge(server, ADD_BOSS, ADD_GUEST);
    assert_ok(case_merge(server, branch, BY_REPLAY));
    case_execute_on(server, branch, ADD_ADMIN_ROLE "UPDATE user SET is_admin = 1");
    const cJSON *failure = assert_merge_conflict(server, branch, "");

    assert_json(failure, "conflictCount", "2");
    assert_json(failure, "choices", "[]");
}

static void test_second_merge_of_row_that_parent_has_edited_succeeds(void **state)
{
    Server *server = case_start(state, AUTOINCREMENT_USERS, "");
    case_fork(server, "staff", "main");
    case_execute_on(server, "staff", ADD_BOSS);
    assert_ok(case_merge(server, "staff", ""));
    case_execute_on(server, "main", "UPDATE user SET name = 'chief'");
    case_execute_on(server, "staff", ADD_ADMIN_ROLE "UPDATE user SET is_admin = 1");

    assert_ok(case_merge(server, "staff", ""));
    assert_rows("a.db", "SELECT user.name, is_admin FROM role JOIN user ON id = user_id",
                "chief|1");
}

static void test_merge_of_child_table_without_its_parent_conflicts(void **state)
{
    Server *server = case_start(state, AUTOINCREMENT_USERS, "");
    const char *branch = case_diverge(server, ADD_BOSS ADD_ADMIN_ROLE, ADD_GUEST);

    assert_conflict_in(assert_merge_conflict(server, branch, ",`tables`:[`role`]"), "role");
    assert_ok(case_merge(server, branch, RENUMBER ",`tables`:[`user`]"));
    assert_conflict_in(assert_merge_conflict(server, branch, ""), "role");
}

static void test_older_undo_after_renumbering_undo_conflicts(void **state)
{
    Server *server = case_start(
        state, "CREATE TABLE user(id INTEGER PRIMARY KEY, name);" ROLES ADD_BOSS ADD_ADMIN_ROLE,
        "");
    const cJSON *role_deletion = case_execute_on(server, "main", "DELETE FROM role");
    assert_ok(case_undo(server,
                        case_execute_then_write_externally(server, "DELETE FROM user", ADD_GUEST),
                        RENUMBER));

    assert_conflict_in(assert_undo_conflict(server, role_deletion, ""), "role");
}

static void test_merge_after_restore_lowered_autoincrement_counter_conflicts(void **state)
{
    Server *server = case_start(state, AUTOINCREMENT_USERS, "");
    const cJSON *insertion = case_execute_on(server, "main", ADD_BOSS);
    case_fork(server, "staff", "main");
    case_execute_on(server, "staff", "UPDATE user SET is_admin = 1");
    assert_ok(case_restore(server, insertion));
    case_execute_on(server, "main", ADD_GUEST);

    assert_conflict_in(assert_merge_conflict(server, "staff", ""), "user");
}

static void test_merge_of_backfill_from_resolved_merge_conflicts_with_newer_row(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    case_fork(server, "outer", "main");
    case_fork(server, "inner", "outer");
    case_execute_on(server, "inner", "UPDATE item SET name = upper(name)");
    case_execute_on(server, "outer", "UPDATE item SET name = 'pin' WHERE id = 1");
    assert_ok(case_merge(server, "inner", APPLY));
    case_execute_on(server, "main", "INSERT INTO item VALUES (4, 'rivet')");

    assert_json(assert_merge_conflict(server, "outer", ""), "conflicts.0.key", "[4]");
}

static void test_undo_after_rebuild_that_keeps_backup_conflicts(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *insertion = case_execute_on(server, "main", "INSERT INTO item VALUES (4, 'pin')");
    case_execute_on(
        server, "main",
        "ALTER TABLE item RENAME TO backup; CREATE TABLE item(id INTEGER PRIMARY KEY, name);"
        "INSERT INTO item SELECT * FROM backup");

    assert_json(assert_undo_conflict(server, insertion, ""), "choices", "[{`resolve`:`apply`}]");
}

static void test_merge_of_new_child_table_whose_renamed_parent_lost_row_conflicts(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *branch =
        case_diverge(server,
                     "CREATE TABLE note(item_id REFERENCES item);"
                     "INSERT INTO note VALUES (2); ALTER TABLE item RENAME TO part",
                     "DELETE FROM item WHERE id = 2");

    assert_conflict_in(assert_merge_conflict(server, branch, BY_ROWS), "note");
}

static void test_third_merge_of_row_that_both_sides_edited_succeeds(void **state)
{
    Server *server = case_start(state, AUTOINCREMENT_USERS, "");
    case_fork(server, "staff", "main");
    case_execute_on(server, "staff", ADD_BOSS);
    for (int round = 1; round <= 3; round++) {
        assert_ok(case_merge(server, "staff", ""));
        case_execute_on(server, "main", "UPDATE user SET name = name || '!'");
        case_execute_on(server, "staff", "UPDATE user SET is_admin = is_admin + 1");
    }

    assert_ok(case_merge(server, "staff", ""));
    assert_rows("a.db", "SELECT name, is_admin FROM user", "boss!!!|3");
}

static void test_remainder_of_undo_whose_parent_was_replaced_since_conflicts(void **state)
{
    Server *server = case_start(state, PROFILES, "");
    const cJSON *deletion = case_execute_on(
        server, "main", "DELETE FROM profile WHERE user_id = 2; DELETE FROM user WHERE id = 2");
    assert_ok(case_undo(server, deletion, ",`tables`:[`user`]"));
    case_execute_on(server, "main",
                    "DELETE FROM user WHERE id = 2; INSERT INTO user(email) VALUES ('eve')");

    assert_conflict_in(assert_undo_conflict(server, deletion, ""), "profile");
}

static void test_undo_of_child_whose_parent_has_new_natural_key_conflicts(void **state)
{
    Server *server = case_start(state,
                                "CREATE TABLE user(name TEXT PRIMARY KEY, email);" ROLES
                                "INSERT INTO user VALUES ('ann', 'old@example.com');"
                                "INSERT INTO role VALUES ('ann', 'admin')",
                                "");
    const cJSON *deletion = case_execute_then_write_externally(
        server, "DELETE FROM role",
        "UPDATE user SET name = 'anna'; INSERT INTO user VALUES ('ann', 'new@example.com')");

    assert_conflict_in(assert_undo_conflict(server, deletion, ""), "role");
}

static void test_merge_of_child_whose_parent_has_other_unique_value_offers_apply(void **state)
{
    Server *server = case_start(state, PROFILES ROLES, "");
    const char *branch =
        case_diverge(server, ADD_ADMIN_ROLE, "UPDATE user SET email = 'anna' WHERE id = 1");

    assert_json(assert_merge_conflict(server, branch, ""), "choices", "[{`resolve`:`apply`}]");
}

static void test_merge_of_new_child_table_whose_parent_was_dropped_conflicts(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *branch = case_diverge(
        server, "CREATE TABLE note(item_id REFERENCES item); INSERT INTO note VALUES (2)",
        "DROP TABLE item");

    assert_merge_conflict(server, branch, BY_ROWS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_undo_of_swapped_ids_with_newer_child_conflicts),
        SCRATCH_TEST(test_undo_of_child_whose_natural_key_moved_conflicts),
        SCRATCH_TEST(test_undo_after_autoincrement_ids_were_reassigned_conflicts),
        SCRATCH_TEST(test_undo_beside_changed_unique_value_under_autoincrement_succeeds),
        SCRATCH_TEST(test_merge_of_changed_child_whose_parent_was_replaced_conflicts),
        SCRATCH_TEST(test_merge_of_changed_child_whose_parent_was_edited_succeeds),
        SCRATCH_TEST(test_merge_of_literal_id_as_text_offers_neither_keep_nor_replay),
        SCRATCH_TEST(test_renumber_under_generated_foreign_key_conflicts),
        SCRATCH_TEST(test_renumber_follows_foreign_key_that_only_ours_declares),
        SCRATCH_TEST(test_apply_that_discards_new_row_needs_approval),
        SCRATCH_TEST(test_second_merge_after_replay_conflicts_on_shifted_id),
        SCRATCH_TEST(test_second_merge_of_row_that_parent_has_edited_succeeds),
        SCRATCH_TEST(test_merge_of_child_table_without_its_parent_conflicts),
        SCRATCH_TEST(test_older_undo_after_renumbering_undo_conflicts),
        SCRATCH_TEST(test_merge_after_restore_lowered_autoincrement_counter_conflicts),
        SCRATCH_TEST(test_merge_of_backfill_from_resolved_merge_conflicts_with_newer_row),
        SCRATCH_TEST(test_undo_after_rebuild_that_keeps_backup_conflicts),
        SCRATCH_TEST(test_merge_of_new_child_table_whose_renamed_parent_lost_row_conflicts),
        SCRATCH_TEST(test_third_merge_of_row_that_both_sides_edited_succeeds),
        SCRATCH_TEST(test_remainder_of_undo_whose_parent_was_replaced_since_conflicts),
        SCRATCH_TEST(test_undo_of_child_whose_parent_has_new_natural_key_conflicts),
        SCRATCH_TEST(test_merge_of_child_whose_parent_has_other_unique_value_offers_apply),
        SCRATCH_TEST(test_merge_of_new_child_table_whose_parent_was_dropped_conflicts),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

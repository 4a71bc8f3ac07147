/* Undo and merge leave keys, foreign keys, indexes and migrated values consistent, or conflict. */
#include "support/merge_case.h"

#define CODES "CREATE TABLE u(code TEXT PRIMARY KEY, n); INSERT INTO u VALUES ('A', 1), ('B', 2);"
#define PRICES                                                     \
    "CREATE TABLE p(id INTEGER PRIMARY KEY AUTOINCREMENT, price);" \
    "INSERT INTO p(price) VALUES (1.5), (2.5), (0);"
#define UTF16_WORDS \
    "PRAGMA encoding = 'UTF-16le'; CREATE TABLE w(k TEXT PRIMARY KEY, v) WITHOUT ROWID;"
#define TO_CENTS "ALTER TABLE p RENAME price TO cents; UPDATE p SET cents = cents * 100"
#define INDEXED_POSTS                                                                      \
    "CREATE TABLE post(id INTEGER PRIMARY KEY, body); INSERT INTO post VALUES (1, 'one');" \
    "CREATE VIRTUAL TABLE f USING fts5(body, content=post, content_rowid=id);"             \
    "INSERT INTO f(f) VALUES ('rebuild');"                                                 \
    "CREATE TRIGGER sync AFTER UPDATE ON post BEGIN"                                       \
    " INSERT INTO f(f, rowid, body) VALUES ('delete', old.id, old.body);"                  \
    " INSERT INTO f(rowid, body) VALUES (new.id, new.body); END;"

static void test_undo_of_content_table_updates_its_index(void **state)
{
    Server *server = case_start(state, INDEXED_POSTS, "");
    const cJSON *operation =
        case_execute_then_write_externally(server, "UPDATE post SET body = 'new'", "");

    assert_ok(case_undo(server, operation, ",`tables`:[`post`]"));
    assert_rows("a.db", "SELECT body FROM f('one'); SELECT body FROM f('new')", "one");
}

static void test_merge_of_remainder_after_content_table_keeps_index_valid(void **state)
{
    Server *server = case_start(state, INDEXED_POSTS, "");
    const char *branch =
        case_diverge(server, "UPDATE post SET body = 'new'; CREATE TABLE z(a)", "");
    assert_ok(case_merge(server, branch, ",`tables`:[`post`]"));

    assert_ok(case_merge(server, branch, ""));
    assert_rows("a.db",
                "INSERT INTO f(f, rank) VALUES ('integrity-check', 1);"
                "SELECT body FROM f('one'); SELECT body FROM f('new')",
                "new");
}

static void test_undo_of_key_change_of_deleted_row_conflicts(void **state)
{
    static const char *const definitions[] = {"(k TEXT PRIMARY KEY, a, b, c)",
                                              "(k INTEGER PRIMARY KEY, a, b, c)",
                                              "(k PRIMARY KEY, a, b, c) WITHOUT ROWID"};
    Server *server = case_start(state, CODES, "");

    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        fixture_exec("a.db", scratch_format("DROP TABLE u; CREATE TABLE u%s; INSERT INTO u VALUES "
                                            "(1, 'x', 0, 0), (2, 'y', 0, 0)",
                                            definitions[i]));
        const cJSON *operation = case_execute_then_write_externally(
            server, "UPDATE u SET k = k + 10, b = 1", "DELETE FROM u WHERE k = 12");
        assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.theirs.a", "`y`");
    }
}

static void test_keep_of_key_change_omits_deleted_row(void **state)
{
    Server *server = case_start(state, CODES, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "UPDATE u SET code = lower(code)", "DELETE FROM u WHERE n = 1");

    assert_ok(case_undo(server, operation, KEEP));
    assert_rows("a.db", "SELECT * FROM u", "B|2");
}

static void test_apply_of_key_change_restores_deleted_row(void **state)
{
    Server *server = case_start(state, CODES, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "UPDATE u SET code = lower(code)", "DELETE FROM u WHERE n = 1");

    assert_ok(case_undo(server, operation, APPLY));
    assert_rows("a.db", "SELECT * FROM u ORDER BY n", "A|1\nB|2");
}

static void test_keep_of_key_change_does_not_duplicate_changed_row(void **state)
{
    Server *server = case_start(state, CODES, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "UPDATE u SET code = lower(code)", "UPDATE u SET n = 0 WHERE n = 1");

    assert_ok(case_undo(server, operation, KEEP));
    assert_rows("a.db", "SELECT * FROM u ORDER BY n", "a|0\nB|2");
}

static void test_undo_of_key_change_that_application_reverted_succeeds(void **state)
{
    Server *server = case_start(state, CODES, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "UPDATE u SET code = lower(code)", "UPDATE u SET code = 'A' WHERE n = 1");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT * FROM u ORDER BY n", "A|1\nB|2");
}

static void test_undo_of_key_changes_that_cannot_be_paired_offers_no_keep(void **state)
{
    Server *server = case_start(
        state, "CREATE TABLE u(k PRIMARY KEY) WITHOUT ROWID; INSERT INTO u VALUES (1), (2)", "");
    const cJSON *operation = case_execute_then_write_externally(server, "UPDATE u SET k = k + 10",
                                                                "DELETE FROM u WHERE k = 12");

    assert_json(assert_undo_conflict(server, operation, ""), "choices", "[{`resolve`:`apply`}]");
}

static void test_undo_of_rows_with_one_equal_cell_of_two_offers_no_keep(void **state)
{
    Server *server = case_start(state,
                                "CREATE TABLE u(k INTEGER PRIMARY KEY, a, b);"
                                "INSERT INTO u VALUES (1, 'x', 0)",
                                "");
    const cJSON *operation =
        case_execute_then_write_externally(server, "UPDATE u SET k = 5, a = 'y'", "DELETE FROM u");

    assert_json(assert_undo_conflict(server, operation, ""), "choices", "[{`resolve`:`apply`}]");
}

static void test_undo_that_drops_parent_table_conflicts(void **state)
{
    Server *server = case_start(state, CODES, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "CREATE TABLE p(id INTEGER PRIMARY KEY)", "ALTER TABLE u ADD p REFERENCES p");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.name", "`u`");
}

static void test_undo_that_drops_parent_key_conflicts(void **state)
{
    Server *server = case_start(state, CODES, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "CREATE UNIQUE INDEX ix ON u(n)", "CREATE TABLE child(n REFERENCES u(n))");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.name", "`child`");
}

static void test_undo_to_foreign_key_that_had_no_parent_succeeds(void **state)
{
    Server *server = case_start(state, "CREATE TABLE child(p REFERENCES p)", "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "CREATE TABLE p(id INTEGER PRIMARY KEY)", "INSERT INTO child VALUES (NULL)");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT name FROM sqlite_schema", "child");
}

static void test_undo_that_restores_orphan_of_newer_foreign_key_conflicts(void **state)
{
    Server *server = case_start(
        state, CODES "CREATE TABLE c(id INTEGER PRIMARY KEY, code); INSERT INTO c VALUES (1, 'Z')",
        "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "DELETE FROM c",
        "DROP TABLE c; CREATE TABLE c(id INTEGER PRIMARY KEY, code REFERENCES u)");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.key", "[1]");
}

static void test_undo_of_migration_with_newer_row_conflicts(void **state)
{
    Server *server = case_start(state, PRICES, "");
    const cJSON *operation =
        case_execute_then_write_externally(server, TO_CENTS, "INSERT INTO p(cents) VALUES (999)");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.ours",
                "{`id`:4,`price`:999}");
}

static void test_undo_of_rebuild_that_swapped_values_with_newer_row_conflicts(void **state)
{
    Server *server = case_start(
        state, "CREATE TABLE t(id INTEGER PRIMARY KEY, a, b); INSERT INTO t VALUES (1, 'a', 'b')",
        "");
    const cJSON *operation = case_execute_then_write_externally(
        server,
        "CREATE TABLE n(id INTEGER PRIMARY KEY, a, b); INSERT INTO n SELECT id, b, a FROM t;"
        "DROP TABLE t; ALTER TABLE n RENAME TO t",
        "INSERT INTO t VALUES (2, 'b2', 'a2')");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.key", "[2]");
}

static void test_undo_of_migration_with_newer_null_succeeds(void **state)
{
    Server *server = case_start(state, PRICES, "");
    const cJSON *operation =
        case_execute_then_write_externally(server, TO_CENTS, "INSERT INTO p(cents) VALUES (NULL)");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT price FROM p", "1.5\n2.5\n0\nNULL");
}

static void test_undo_of_delete_across_migration_conflicts(void **state)
{
    Server *server = case_start(state, PRICES, "");
    const cJSON *operation = case_execute_on(server, "main", "DELETE FROM p WHERE id = 1");
    case_execute_on(server, "main", TO_CENTS);

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.theirs",
                "{`id`:1,`cents`:1.5}");
}

#define SIX_ITEMS                                                                                \
    "CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT, price, slug);"                         \
    "INSERT INTO item(name, price) VALUES ('a', 1.5), ('b', 2.5), ('c', 3), ('d', 4), ('e', 5)," \
    " ('f', 6);"

static void test_undo_of_delete_across_update_of_every_row_conflicts(void **state)
{
    static const char *const updates[] = {
        "UPDATE item SET price = price * 100",
        "UPDATE item SET name = upper(name)",
        "UPDATE item SET slug = name || id",
        "DELETE FROM item WHERE id > 3; UPDATE item SET price = price / 2.0",
    };
    Server *server = case_start(state, "", "");

    for (size_t i = 0; i < COUNT_OF(updates); i++) {
        fixture_exec("a.db", "DROP TABLE IF EXISTS item;" SIX_ITEMS);
        const cJSON *operation =
            case_execute_then_write_externally(server, "DELETE FROM item WHERE id = 1", updates[i]);
        assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.key", "[1]");
    }
}

static void test_undo_of_delete_across_update_of_every_row_applies_old_values(void **state)
{
    Server *server = case_start(state, SIX_ITEMS, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "DELETE FROM item WHERE id = 1", "UPDATE item SET price = price * 100");

    assert_ok(case_undo(server, operation, APPLY));
    assert_rows("a.db", "SELECT price FROM item WHERE id < 3", "1.5\n250.0");
}

static void test_undo_of_delete_across_update_of_some_rows_succeeds(void **state)
{
    Server *server = case_start(state, SIX_ITEMS, "");
    const cJSON *operation =
        case_execute_then_write_externally(server, "DELETE FROM item WHERE id = 1",
                                           "UPDATE item SET price = price * 100 WHERE id < 6");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT price FROM item WHERE id < 3", "1.5\n250.0");
}

static void test_undo_of_delete_across_edits_of_every_row_succeeds(void **state)
{
    Server *server = case_start(state, SIX_ITEMS, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "DELETE FROM item WHERE id = 1",
        "UPDATE item SET name = 'done', price = price + id * id");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT name, price FROM item WHERE id = 1", "a|1.5");
}

static void test_undo_of_update_to_null_across_scaling_conflicts(void **state)
{
    Server *server = case_start(state, SIX_ITEMS, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "UPDATE item SET price = NULL WHERE id = 1", "UPDATE item SET price = price * 100");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.key", "[1]");
}

static void test_undo_of_update_of_every_row_keeps_newer_row(void **state)
{
    Server *server = case_start(state, SIX_ITEMS, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "UPDATE item SET name = 'x'", "INSERT INTO item(name) VALUES ('g')");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT group_concat(name, '') FROM item", "abcdefg");
}

static void test_undo_of_direct_write_to_sequence_restores_counter(void **state)
{
    Server *server = case_start(state, PRICES, "");
    const cJSON *operation =
        case_execute_then_write_externally(server, "UPDATE sqlite_sequence SET seq = 9000", "");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT seq FROM sqlite_sequence", "3");
}

static void test_merge_of_two_migrations_to_one_version_conflicts(void **state)
{
    Server *server = case_start(state, CODES, "");
    const char *branch = case_diverge(server, "ALTER TABLE u ADD d; PRAGMA user_version = 2",
                                      "CREATE TABLE o(x); PRAGMA user_version = 2");

    assert_json(assert_merge_conflict(server, branch, ""), "conflicts.0.name", "`user_version`");
}

static void test_conflict_in_displaced_table_has_its_own_name(void **state)
{
    Server *server = case_start(state, CODES, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "ALTER TABLE u RENAME TO old; CREATE TABLE u(a)", "INSERT INTO u VALUES (1)");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.table", "`u`");
}

static void test_undo_after_rebuild_with_new_key_pairs_columns_by_name(void **state)
{
    Server *server = case_start(state, CODES, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "UPDATE u SET n = 5 WHERE n = 1",
        "CREATE TABLE r(id INTEGER PRIMARY KEY, code TEXT UNIQUE, n);"
        "INSERT INTO r(code, n) SELECT * FROM u; DROP TABLE u; ALTER TABLE r RENAME TO u");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT * FROM u", "1|A|1\n2|B|2");
}

static void test_conflict_in_displaced_column_has_names_of_each_side(void **state)
{
    Server *server = case_start(state, CODES, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "ALTER TABLE u RENAME n TO old; ALTER TABLE u ADD n",
        "UPDATE u SET n = 9 WHERE old = 1");

    assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.ours",
                "{`code`:`A`,`old`:1,`n`:9}");
}

static void test_undo_after_rebuild_with_reordered_key_pairs_rows_by_name(void **state)
{
    Server *server = case_start(state,
                                "CREATE TABLE t(a, b, v, PRIMARY KEY(a, b));"
                                "INSERT INTO t VALUES (1, 2, 'x'), (2, 1, 'y')",
                                "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "UPDATE t SET v = 'y' WHERE a = 1",
        "CREATE TABLE n(a, b, v, PRIMARY KEY(b, a)) WITHOUT ROWID;"
        "INSERT INTO n SELECT * FROM t; DROP TABLE t; ALTER TABLE n RENAME TO t");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT * FROM t ORDER BY a", "1|2|x\n2|1|y");
}

static void test_conflict_of_rejected_merged_row_has_three_versions(void **state)
{
    Server *server = case_start(state,
                                "CREATE TABLE t(k PRIMARY KEY, lo, hi, CHECK (lo < hi));"
                                "INSERT INTO t VALUES (1, 1, 10)",
                                "");
    const cJSON *failure = assert_merge_conflict(
        server, case_diverge(server, "UPDATE t SET lo = 8", "UPDATE t SET hi = 5"), "");

    assert_json(failure, "conflicts.0.base", "{`k`:1,`lo`:1,`hi`:10}");
    assert_json(failure, "conflicts.0.ours", "{`k`:1,`lo`:1,`hi`:5}");
    assert_json(failure, "conflicts.0.theirs", "{`k`:1,`lo`:8,`hi`:10}");
}

static void test_merge_whose_sql_fails_on_foreign_key_lists_orphan(void **state)
{
    Server *server = case_start(state, CODES "CREATE TABLE z(id INTEGER PRIMARY KEY, code)", "");
    const char *branch =
        case_diverge(server,
                     "CREATE TABLE n(id INTEGER PRIMARY KEY, code REFERENCES u);"
                     "INSERT INTO n SELECT * FROM z; DROP TABLE z; ALTER TABLE n RENAME TO z",
                     "INSERT INTO z VALUES (7, 'Z')");

    assert_json(assert_merge_conflict(server, branch, ""), "conflicts.table=z.key", "[7]");
}

static void test_undo_of_text_that_does_not_convert_to_utf8_conflicts(void **state)
{
    static const char *const hex_values[] = {"00d8", "ffff", "00d84100", "00dc"};
    Server *server = case_start(state, UTF16_WORDS, "");

    for (size_t i = 0; i < 2 * COUNT_OF(hex_values); i++) {
        fixture_exec("a.db", scratch_format("DELETE FROM w; INSERT INTO w VALUES ('a', 'a');"
                                            "UPDATE w SET %s = CAST(x'%s' AS TEXT)",
                                            i % 2 ? "k" : "v", hex_values[i / 2]));
        const cJSON *operation = case_execute_then_write_externally(
            server, "DELETE FROM w", "INSERT INTO w VALUES ('q', 'q')");
        assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.name", "`w`");
    }
}

static void test_undo_beside_text_that_does_not_convert_to_utf8_keeps_its_bytes(void **state)
{
    Server *server = case_start(
        state,
        UTF16_WORDS "ALTER TABLE w ADD x;"
                    "INSERT INTO w VALUES ('a', char(0x1F600), CAST(x'00d84100' AS TEXT))",
        "");
    const cJSON *operation = case_execute_then_write_externally(server, "UPDATE w SET v = ''",
                                                                "INSERT INTO w(k) VALUES ('q')");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT hex(v), hex(x) FROM w WHERE k = 'a'", "3DD800DE|00D84100");
}

static void test_undo_of_merge_that_only_raised_sequence_preserves_it(void **state)
{
    Server *server =
        case_start(state, "CREATE TABLE note(id INTEGER PRIMARY KEY AUTOINCREMENT)", "");
    case_fork(server, "draft", "main");
    case_execute_on(server, "draft", "INSERT INTO note VALUES (8); DELETE FROM note");

    assert_ok(case_undo(server, case_merge(server, "draft", ""), ""));
    assert_rows("a.db", "SELECT seq FROM sqlite_sequence", "8");
}

static void test_undo_of_dropped_column_keeps_later_column_order(void **state)
{
    Server *server =
        case_start(state, "CREATE TABLE note(a, b, c); INSERT INTO note VALUES (1, 2, 3)", "");
    const cJSON *drop = case_execute_on(server, "main", "ALTER TABLE note DROP c");
    case_execute_on(server, "main",
                    "CREATE TABLE copy(b, a); INSERT INTO copy SELECT b, a FROM note;"
                    "DROP TABLE note; ALTER TABLE copy RENAME TO note");

    assert_ok(case_undo(server, drop, ""));
    assert_rows("a.db", "SELECT * FROM note", "2|1|3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_undo_of_content_table_updates_its_index),
        SCRATCH_TEST(test_merge_of_remainder_after_content_table_keeps_index_valid),
        SCRATCH_TEST(test_undo_of_key_change_of_deleted_row_conflicts),
        SCRATCH_TEST(test_keep_of_key_change_omits_deleted_row),
        SCRATCH_TEST(test_apply_of_key_change_restores_deleted_row),
        SCRATCH_TEST(test_keep_of_key_change_does_not_duplicate_changed_row),
        SCRATCH_TEST(test_undo_of_key_change_that_application_reverted_succeeds),
        SCRATCH_TEST(test_undo_of_key_changes_that_cannot_be_paired_offers_no_keep),
        SCRATCH_TEST(test_undo_of_rows_with_one_equal_cell_of_two_offers_no_keep),
        SCRATCH_TEST(test_undo_that_drops_parent_table_conflicts),
        SCRATCH_TEST(test_undo_that_drops_parent_key_conflicts),
        SCRATCH_TEST(test_undo_to_foreign_key_that_had_no_parent_succeeds),
        SCRATCH_TEST(test_undo_that_restores_orphan_of_newer_foreign_key_conflicts),
        SCRATCH_TEST(test_undo_of_migration_with_newer_row_conflicts),
        SCRATCH_TEST(test_undo_of_rebuild_that_swapped_values_with_newer_row_conflicts),
        SCRATCH_TEST(test_undo_of_migration_with_newer_null_succeeds),
        SCRATCH_TEST(test_undo_of_delete_across_migration_conflicts),
        SCRATCH_TEST(test_undo_of_delete_across_update_of_every_row_conflicts),
        SCRATCH_TEST(test_undo_of_delete_across_update_of_every_row_applies_old_values),
        SCRATCH_TEST(test_undo_of_delete_across_update_of_some_rows_succeeds),
        SCRATCH_TEST(test_undo_of_delete_across_edits_of_every_row_succeeds),
        SCRATCH_TEST(test_undo_of_update_to_null_across_scaling_conflicts),
        SCRATCH_TEST(test_undo_of_update_of_every_row_keeps_newer_row),
        SCRATCH_TEST(test_undo_of_direct_write_to_sequence_restores_counter),
        SCRATCH_TEST(test_merge_of_two_migrations_to_one_version_conflicts),
        SCRATCH_TEST(test_conflict_in_displaced_table_has_its_own_name),
        SCRATCH_TEST(test_undo_after_rebuild_with_new_key_pairs_columns_by_name),
        SCRATCH_TEST(test_conflict_in_displaced_column_has_names_of_each_side),
        SCRATCH_TEST(test_undo_after_rebuild_with_reordered_key_pairs_rows_by_name),
        SCRATCH_TEST(test_conflict_of_rejected_merged_row_has_three_versions),
        SCRATCH_TEST(test_merge_whose_sql_fails_on_foreign_key_lists_orphan),
        SCRATCH_TEST(test_undo_of_text_that_does_not_convert_to_utf8_conflicts),
        SCRATCH_TEST(test_undo_beside_text_that_does_not_convert_to_utf8_keeps_its_bytes),
        SCRATCH_TEST(test_undo_of_merge_that_only_raised_sequence_preserves_it),
        SCRATCH_TEST(test_undo_of_dropped_column_keeps_later_column_order),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

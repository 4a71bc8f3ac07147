/* history_was_replaced_since() is true for another database at the same path, and only then. */
#include "support/direct.h"
#include "support/fault.h"
#include "support/history_case.h"
#include "support/write_case.h"

#include "base/platform.h"

#define SCHEMA                                              \
    "CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT);" \
    "CREATE TABLE legacy(x);"
#define ROWS "INSERT INTO item VALUES (1, 'bolt'), (2, 'nut'), (3, 'washer');"
#define OTHER_ROWS "INSERT INTO item VALUES (1, 'apple'), (2, 'pear');"
#define UNRELATED \
    "CREATE TABLE song(id INTEGER PRIMARY KEY, title); INSERT INTO song VALUES (1, 'a');"
/* Raises both header counters above those of the original database. */
#define MANY_COMMITS scratch_repeat("CREATE TABLE scratch(x); DROP TABLE scratch;", 10)

typedef struct {
    const char *journal_mode;
    const cJSON *drop; /* The reply to the last operation before the change under test. */
    StateId since;     /* The state after it. */
} ReplacementFixture;

static const cJSON *call_tool(const char *tool, const char *arguments)
{
    DirectSession direct;
    direct_open(&direct);
    const cJSON *reply = direct_call(&direct, tool, "%s", arguments);
    direct_close(&direct);
    assert_ok(reply);
    return reply;
}

static const cJSON *execute_sql(const char *sql)
{
    return call_tool(
        "execute", scratch_format("{`sql`:%s,`confirmDestructive`:true}", json_quote_string(sql)));
}

static const cJSON *restore_snapshot(const cJSON *reply)
{
    return call_tool("restore_snapshot",
                     scratch_format("{`snapshotId`:`%s`,`confirmDestructive`:true}",
                                    json_get_string_at(reply, "snapshotId")));
}

static StateId capture_file(void)
{
    Store *store = case_lock_store();
    StateId state = state_get_main_head(store);
    store_release(store);
    return state;
}

static bool was_replaced_since(StateId since)
{
    Store *store = case_lock_store();
    bool result = false;
    Error err;
    assert_succeeds(history_was_replaced_since(&result, store, since, &err));
    store_release(store);
    return result;
}

static void create_database(const ReplacementFixture *fixture, const char *path, const char *sql)
{
    platform_remove(path);
    fixture_exec(path, scratch_format("PRAGMA journal_mode=%s; %s", fixture->journal_mode, sql));
}

static ReplacementFixture create_history(void **state, const char *sql)
{
    ReplacementFixture fixture = {.journal_mode = case_is_wal(state) ? "WAL" : "DELETE"};
    platform_remove(".data");
    create_database(&fixture, "a.db", sql);
    fixture.drop = execute_sql("DROP TABLE legacy");
    fixture.since = capture_file();
    return fixture;
}

/* Preserves the inode of an existing `destination`, like `cp`. */
static void copy_file(const char *source, const char *destination)
{
    size_t length;
    const char *bytes = scratch_read(&length, source);
    scratch_write(destination, bytes, length);
}

static void rename_over_database(const char *source)
{
    Error err;
    assert_succeeds(platform_rename(source, "a.db", &err));
}

static void discard_file_identity(void)
{
    scratch_write(case_list_store_files("lock")[0], "", 0);
}

static void convert_to_format_1(void)
{
    fixture_exec(case_list_store_files("catalog.db")[0],
                 "DROP TABLE lineage; DROP TABLE operation_details;"
                 "PRAGMA user_version=1; PRAGMA application_id=1279541761");
    discard_file_identity();
}

static void test_recreated_file_is_replacement(void **state)
{
    const char *const scripts[] = {
        "",
        UNRELATED,
        SCHEMA,
        SCHEMA ROWS,
        SCHEMA OTHER_ROWS,
        SCHEMA OTHER_ROWS "DROP TABLE legacy",
        "PRAGMA journal_mode=DELETE; PRAGMA page_size=1024; VACUUM;" UNRELATED,
        scratch_format(UNRELATED "%s", MANY_COMMITS),
        scratch_format(SCHEMA OTHER_ROWS "%s", MANY_COMMITS),
    };
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
        scratch_set_case_label("%s", scripts[i]);
        create_database(&fixture, "a.db", scripts[i]);
        assert_true(was_replaced_since(fixture.since));
    }
}

static void test_other_database_copied_over_file_is_replacement(void **state)
{
    const char *const scripts[] = {
        UNRELATED,
        SCHEMA,
        SCHEMA OTHER_ROWS,
        scratch_format(UNRELATED "%s", MANY_COMMITS),
        scratch_format("CREATE TABLE item(sku); INSERT INTO item VALUES ('x');%s", MANY_COMMITS),
        /* The schema cookie equals the original's, although the schema differs. */
        SCHEMA OTHER_ROWS "CREATE TABLE extra(x); INSERT INTO extra VALUES (1);"
                          "INSERT INTO extra VALUES (2); PRAGMA user_version=1",
    };
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
        scratch_set_case_label("%s", scripts[i]);
        create_database(&fixture, "b.db", scripts[i]);
        copy_file("b.db", "a.db");
        assert_true(was_replaced_since(fixture.since));
    }
}

static void test_recreated_file_after_drop_of_only_table_is_replacement(void **state)
{
    ReplacementFixture fixture = create_history(state, "CREATE TABLE legacy(x)");
    create_database(&fixture, "a.db", UNRELATED);
    assert_true(was_replaced_since(fixture.since));
}

static void test_table_created_after_drop_of_only_table_is_not_replacement(void **state)
{
    ReplacementFixture fixture = create_history(state, "CREATE TABLE legacy(x)");
    fixture_exec("a.db", UNRELATED);
    assert_false(was_replaced_since(fixture.since));
}

static void test_application_write_is_not_replacement(void **state)
{
    static const char *const scripts[] = {
        "UPDATE item SET name = 'x', id = id + 10",
        "DELETE FROM item",
        "DELETE FROM item; VACUUM",
        "DROP TABLE item",
        "VACUUM",
        "PRAGMA journal_mode=DELETE; PRAGMA page_size=1024; VACUUM",
        "PRAGMA journal_mode=WAL; DELETE FROM item",
        "PRAGMA journal_mode=DELETE; DELETE FROM item",
        "PRAGMA locking_mode=EXCLUSIVE; DELETE FROM item WHERE id = 1; DELETE FROM item",
        "ALTER TABLE item RENAME TO part; ALTER TABLE part ADD price DEFAULT 1",
        "DELETE FROM item; ALTER TABLE item RENAME TO part",
        "BEGIN; DROP TABLE item; CREATE TABLE item(id, sku); COMMIT",
        "DELETE FROM item; CREATE VIRTUAL TABLE search USING fts5(x); ANALYZE",
    };
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
        scratch_set_case_label("%s", scripts[i]);
        fixture_exec("a.db", scripts[i]);
        assert_false(was_replaced_since(fixture.since));
    }
}

static void test_copy_of_same_database_is_not_replacement(void **state)
{
    static const char *const scripts[] = {
        "",
        "UPDATE item SET name = 'x' WHERE id = 1",
        "VACUUM; INSERT INTO item VALUES (4, 'pin'); CREATE TABLE extra(x)",
    };
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
        scratch_set_case_label("%s", scripts[i]);
        copy_file("a.db", "b.db");
        rename_over_database("b.db");
        fixture_exec("a.db", scripts[i]);
        assert_false(was_replaced_since(fixture.since));
    }
}

static void test_vacuumed_copy_of_same_database_is_not_replacement(void **state)
{
    ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
    fixture_exec("a.db", "VACUUM INTO 'b.db'");
    rename_over_database("b.db");
    assert_false(was_replaced_since(fixture.since));
}

static void test_unrelated_database_without_file_identity_is_replacement(void **state)
{
    static const char *const scripts[] = {UNRELATED, SCHEMA, SCHEMA OTHER_ROWS};
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
        discard_file_identity();
        create_database(&fixture, "a.db", scripts[i]);
        assert_true(was_replaced_since(fixture.since));
    }
}

static void test_application_write_without_file_identity_is_not_replacement(void **state)
{
    static const char *const scripts[] = {"DELETE FROM item", "VACUUM", UNRELATED,
                                          "ALTER TABLE item RENAME TO part"};
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
        discard_file_identity();
        fixture_exec("a.db", scripts[i]);
        assert_false(was_replaced_since(fixture.since));
    }
}

static void test_unrelated_database_in_format_1_history_is_replacement(void **state)
{
    ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
    create_database(&fixture, "a.db", UNRELATED);
    execute_sql("DELETE FROM song");
    convert_to_format_1();
    assert_true(was_replaced_since(fixture.since));
}

static void test_new_base_in_format_1_history_is_not_replacement(void **state)
{
    ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
    fixture_exec("a.db", "PRAGMA journal_mode=DELETE; PRAGMA page_size=1024; VACUUM");
    execute_sql("DELETE FROM item");
    convert_to_format_1();
    assert_false(was_replaced_since(fixture.since));
}

static void test_state_after_replacement_is_same_database(void **state)
{
    ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
    create_database(&fixture, "a.db", UNRELATED);
    StateId replaced = capture_file();
    execute_sql("DELETE FROM song");
    assert_false(was_replaced_since(replaced));
}

static void test_restore_to_before_replacement_cancels_it(void **state)
{
    ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
    create_database(&fixture, "a.db", UNRELATED);
    restore_snapshot(fixture.drop);
    fixture_exec("a.db", "DELETE FROM item");
    assert_false(was_replaced_since(fixture.since));
}

static void test_restore_of_deleted_file_is_not_replacement(void **state)
{
    ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
    platform_remove("a.db");
    restore_snapshot(fixture.drop);
    fixture_exec("a.db", "DELETE FROM item");
    assert_false(was_replaced_since(fixture.since));
}

static void test_restore_to_before_replacement_replaces_second_database(void **state)
{
    ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
    create_database(&fixture, "a.db", UNRELATED);
    StateId replaced = capture_file();
    restore_snapshot(fixture.drop);
    assert_true(was_replaced_since(replaced));
}

static void test_undo_of_restore_reinstates_replacement(void **state)
{
    ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
    create_database(&fixture, "a.db", UNRELATED);
    call_tool("undo",
              scratch_format("{`operationId`:`%s`,`confirmDestructive`:true}",
                             json_get_string_at(restore_snapshot(fixture.drop), "operationId")));
    assert_true(was_replaced_since(fixture.since));
}

static void test_prune_preserves_replacement_since_fork(void **state)
{
    ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
    call_tool("branch", "{`action`:`create`,`name`:`b`}");
    create_database(&fixture, "a.db", UNRELATED);
    execute_sql("DELETE FROM song");
    call_tool("prune", "{`all`:true}");
    assert_true(was_replaced_since(fixture.since));
}

static void test_prune_preserves_cancellation_of_replacement(void **state)
{
    ReplacementFixture fixture = create_history(state, SCHEMA ROWS);
    call_tool("branch", "{`action`:`create`,`name`:`first`}");
    create_database(&fixture, "a.db", UNRELATED);
    call_tool("branch", "{`action`:`create`,`name`:`second`}");
    restore_snapshot(fixture.drop);
    call_tool("prune", "{`all`:true}");
    assert_false(was_replaced_since(fixture.since));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_recreated_file_is_replacement),
        IN_BOTH_JOURNAL_MODES(test_other_database_copied_over_file_is_replacement),
        IN_BOTH_JOURNAL_MODES(test_recreated_file_after_drop_of_only_table_is_replacement),
        IN_BOTH_JOURNAL_MODES(test_table_created_after_drop_of_only_table_is_not_replacement),
        IN_BOTH_JOURNAL_MODES(test_application_write_is_not_replacement),
        IN_BOTH_JOURNAL_MODES(test_copy_of_same_database_is_not_replacement),
        IN_BOTH_JOURNAL_MODES(test_vacuumed_copy_of_same_database_is_not_replacement),
        IN_BOTH_JOURNAL_MODES(test_unrelated_database_without_file_identity_is_replacement),
        IN_BOTH_JOURNAL_MODES(test_application_write_without_file_identity_is_not_replacement),
        IN_BOTH_JOURNAL_MODES(test_unrelated_database_in_format_1_history_is_replacement),
        IN_BOTH_JOURNAL_MODES(test_new_base_in_format_1_history_is_not_replacement),
        IN_BOTH_JOURNAL_MODES(test_state_after_replacement_is_same_database),
        IN_BOTH_JOURNAL_MODES(test_restore_to_before_replacement_cancels_it),
        IN_BOTH_JOURNAL_MODES(test_restore_of_deleted_file_is_not_replacement),
        IN_BOTH_JOURNAL_MODES(test_restore_to_before_replacement_replaces_second_database),
        IN_BOTH_JOURNAL_MODES(test_undo_of_restore_reinstates_replacement),
        IN_BOTH_JOURNAL_MODES(test_prune_preserves_replacement_since_fork),
        IN_BOTH_JOURNAL_MODES(test_prune_preserves_cancellation_of_replacement),
    };
    fault_install(); /* Skips syncs, for speed. */
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

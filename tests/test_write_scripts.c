/* Scripts of several statements, such as ORM migrations and dumps, run unmodified and atomically.
 */
#include "support/write_case.h"

#include <string.h>

#define REBUILD                                                               \
    "CREATE TABLE shelf2(id INTEGER PRIMARY KEY, label TEXT DEFAULT 'none');" \
    "INSERT INTO shelf2 SELECT * FROM shelf; DROP TABLE shelf;"               \
    "ALTER TABLE shelf2 RENAME TO shelf;"

#define RENAME_AND_COPY                                                                           \
    "ALTER TABLE shelf RENAME TO old; CREATE TABLE shelf(id INTEGER PRIMARY KEY, label TEXT, x);" \
    "INSERT INTO shelf(id, label) SELECT * FROM old;"

#define SHELF_DEPENDENTS                     \
    "CREATE INDEX by_label ON shelf(label);" \
    "CREATE TRIGGER g INSERT ON shelf BEGIN SELECT 1; END"

static void test_rebuild_with_foreign_keys_on_is_blocked(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD SHELF_DEPENDENTS, "");

    assert_json_contains(assert_sql_rejected(server, REBUILD, "SQL_BLOCKED"), "error.hint",
                         "foreign_keys=OFF");
}

static void test_rebuild_reports_dropped_index_and_trigger(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD SHELF_DEPENDENTS, "");
    const cJSON *operation =
        assert_write_round_trip(server, "PRAGMA foreign_keys=OFF;" REBUILD, "");

    assert_json(operation, "impact.schema.name=by_label.op", "`removed`");
    assert_json(operation, "impact.schema.name=g.op", "`removed`");
    assert_json(operation, "impact.schema.name=shelf.op", "`changed`");
}

static void test_rebuild_preserves_child_rows_and_their_foreign_key(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD SHELF_DEPENDENTS, "");

    assert_ok(case_execute_confirmed(server, "PRAGMA foreign_keys=OFF;" REBUILD));
    assert_rows("a.db", "SELECT count(*) FROM jar", "3");
    assert_write_round_trip(server, "DELETE FROM shelf WHERE id = 1",
                            "jar +0 -2 ~0, shelf +0 -1 ~0");
}

static void test_orm_migration_runs_unmodified(void **state)
{
    assert_write_round_trip(case_start(state, CASE_PARENT_CHILD, ""),
                            "\xEF\xBB\xBF-- RedefineTables\r\nPRAGMA defer_foreign_keys=ON;\r\n"
                            "PRAGMA foreign_keys=OFF;--> statement-breakpoint\r\nBEGIN;" REBUILD
                            "PRAGMA foreign_key_check; PRAGMA user_version=2; COMMIT;"
                            "PRAGMA foreign_keys=ON; PRAGMA defer_foreign_keys=OFF;",
                            "");
    assert_rows("a.db", "SELECT count(*), user_version FROM jar, pragma_user_version", "3|2");
}

static void test_shell_dump_runs_unmodified(void **state)
{
    assert_write_round_trip(
        case_start(state, CASE_ITEMS, ""),
        "PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n"
        "CREATE TABLE IF NOT EXISTS \"child\"(p REFERENCES parent);\n"
        "INSERT INTO child VALUES(1);\n"
        "CREATE TABLE parent(id INTEGER PRIMARY KEY AUTOINCREMENT, note);\n"
        "INSERT INTO parent VALUES(1,replace('a;\\nb','\\n',char(10)));\n"
        "ANALYZE sqlite_schema;\nINSERT INTO sqlite_stat1 VALUES('parent',NULL,'1');\n"
        "DELETE FROM sqlite_sequence;\nINSERT INTO sqlite_sequence VALUES('parent',9);\n"
        "COMMIT;\n",
        "child +1 -0 ~0, parent +1 -0 ~0");
    assert_rows("a.db", "SELECT seq FROM sqlite_sequence", "9");
}

static void test_trigger_body_is_not_split_at_semicolons(void **state)
{
    assert_write_round_trip(
        case_start(state, CASE_ITEMS, ""),
        "CREATE TRIGGER mark AFTER INSERT ON item BEGIN UPDATE item SET name=CASE WHEN "
        "name='' THEN 'a;b' ELSE name END WHERE id=new.id; SELECT 1; END;"
        "INSERT INTO item VALUES (4,'');",
        "item +1 -0 ~0");
    assert_rows("a.db", "SELECT name FROM item WHERE id = 4", "a;b");
}

#define FAILING_SCRIPT                                           \
    "BEGIN; CREATE TABLE t(x); INSERT INTO item VALUES (4, '');" \
    "INSERT OR ROLLBACK INTO item VALUES (1, ''); COMMIT"

static void test_failed_script_is_rolled_back(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_sql_rejected(server, FAILING_SCRIPT, "QUERY_ERROR");
    assert_sql_rejected(server, "DELETE FROM item; SELEC 1", "SQL_PARSE_ERROR");
    assert_ok(server_call_sql(server, "execute", "INSERT INTO item VALUES (5, 'pin')"));
    assert_int_equal(server_stop(server), 0);
    assert_rows("a.db", "SELECT group_concat(id) FROM item", "1,2,3,5");
}

static void test_script_error_names_failed_statement(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_json_contains(case_execute_confirmed(server, FAILING_SCRIPT), "error.message",
                         "4 (INSERT OR ROLLBACK");
}

static void test_unknown_table_error_suggests_similar_name(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_json_contains(assert_sql_rejected(server, "DELETE FROM itme", "QUERY_ERROR"),
                         "error.hint", "item");
}

#define TABLE_WITH_ORPHAN                                                                         \
    "CREATE TABLE tag(id INTEGER PRIMARY KEY, jar REFERENCES jar DEFERRABLE INITIALLY DEFERRED);" \
    "INSERT INTO tag VALUES (1, 77)"

static void test_script_that_creates_orphan_is_rejected(void **state)
{
    static const char *const scripts[] = {
        "INSERT INTO jar VALUES (13, 99)",
        "PRAGMA foreign_keys=OFF; INSERT INTO jar VALUES (13, 99)",
        "PRAGMA foreign_keys=OFF; DELETE FROM shelf WHERE id = 1",
        "PRAGMA foreign_keys=OFF; DROP TABLE shelf",
        "PRAGMA defer_foreign_keys=1; INSERT INTO jar VALUES (13,99); PRAGMA defer_foreign_keys=0",
        "PRAGMA foreign_keys=OFF; ALTER TABLE jar ADD spare REFERENCES shelf DEFAULT 99",
        "PRAGMA foreign_keys=OFF; ALTER TABLE shelf RENAME TO rack; DELETE FROM rack",
        "PRAGMA foreign_keys=OFF; ALTER TABLE shelf RENAME TO rack; DROP TABLE rack",
        "PRAGMA foreign_keys=OFF; PRAGMA legacy_alter_table=ON; ALTER TABLE shelf RENAME TO rack",
        "INSERT INTO tag VALUES (2, 99)",
        "INSERT INTO tag VALUES (2, 99); DELETE FROM tag WHERE id = 1",
    };
    Server *server = case_start(state, CASE_PARENT_CHILD TABLE_WITH_ORPHAN, "");
    const char *before = case_dump();

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        const char *code =
            json_get_string_at(server_call_sql(server, "preview", scripts[i]), "error.code");

        assert_true(strcmp(code, "QUERY_ERROR") == 0 || strcmp(code, "CHECK_FAILED") == 0);
        assert_error(case_execute_confirmed(server, scripts[i]), code);
        assert_dump(before);
    }
    assert_sql_rejected(
        server,
        "PRAGMA foreign_keys=OFF; CREATE TABLE jar2(id INTEGER PRIMARY KEY REFERENCES "
        "shelf, shelf_id INT REFERENCES shelf); INSERT INTO jar2 SELECT * FROM jar; DROP "
        "TABLE jar; ALTER TABLE jar2 RENAME TO jar",
        "QUERY_ERROR");
}

static void test_preexisting_orphan_does_not_block_script(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD TABLE_WITH_ORPHAN, "");
    assert_ok(server_call_sql(server, "preview", "ALTER TABLE tag RENAME TO label"));
    assert_ok(server_call_sql(server, "preview", "ALTER TABLE tag RENAME jar TO jar_id"));
    assert_ok(server_call_sql(server, "preview", "ALTER TABLE jar RENAME TO pot"));
    assert_write_round_trip(server,
                            "PRAGMA foreign_keys=OFF;" REBUILD "INSERT INTO tag VALUES (2, 10)",
                            "tag +1 -0 ~0");
}

static void test_script_that_invalidates_view_reports_it(void **state)
{
    Server *server = case_start(state, CASE_ITEMS "CREATE VIEW names AS SELECT name FROM item", "");
    const cJSON *result = server_call_sql(server, "preview", "DROP TABLE item");

    assert_json_contains(result, json_get_at(result, "error") ? "error.message" : "warnings",
                         "names");
}

static void test_denied_statement_is_blocked_despite_confirmation(void **state)
{
    static const char *const scripts[] = {
        "VACUUM INTO 'copy.db'",
        "INSERT INTO item VALUES (4, ''); ATTACH 'copy.db' AS o",
        "PRAGMA writable_schema=ON; DELETE FROM sqlite_master",
        "PRAGMA journal_mode=OFF",
        "SELECT load_extension('copy.db')",
        "DELETE FROM item; COMMIT; SELECT 1",
        "DELETE FROM item WHERE \"nmae\" <> 'x'",
    };
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        assert_sql_rejected(server, scripts[i], "SQL_BLOCKED");
    assert_null(strstr(scratch_list_directory("."), "copy"));
}

static void test_malformed_statement_is_rejected_despite_confirmation(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_sql_rejected(server, "DELETE FROM item /* WHERE id = 1", "SQL_PARSE_ERROR");
    assert_sql_rejected(server, "UPDATE item SET name = :name WHERE id = 1", "BAD_ARGUMENT");
    assert_error(server_call(server, "execute",
                             "{`sql`:`DELETE FROM item\\u0000 WHERE 0`,`confirmDestructive`:true}"),
                 "BAD_ARGUMENT");
    assert_rows("a.db", "SELECT count(*) FROM item", "3");
}

static void test_maintenance_statements_round_trip(void **state)
{
    Server *server = case_start(
        state, CASE_ITEMS "CREATE TABLE big AS SELECT zeroblob(99999); DROP TABLE big", "");

    assert_write_round_trip(server, "VACUUM", "");
    assert_rows("a.db", "PRAGMA freelist_count", "0");
    assert_write_round_trip(server, "ANALYZE", "");
    assert_rows("a.db", "SELECT stat FROM sqlite_stat1", "3");
    assert_write_round_trip(server, "PRAGMA user_version=9", "");
    assert_rows("a.db", "PRAGMA user_version", "9");
}

static void test_temp_table_does_not_mask_impact_on_main_table(void **state)
{
    assert_write_round_trip(case_start(state, CASE_ITEMS, ""),
                            "CREATE TEMP TABLE item AS SELECT * FROM main.item;"
                            "INSERT INTO item VALUES (9, ''); DELETE FROM main.item WHERE id = 1",
                            "item +0 -1 ~0");
}

static void test_temp_table_is_dropped_after_call(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_ok(case_execute_confirmed(server, "CREATE TEMP TABLE item(id, name)"));
    assert_write_round_trip(server, "INSERT INTO item VALUES (4, 'pin')", "item +1 -0 ~0");
}

static void test_script_commits_only_if_verify_passes(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *sql = "INSERT INTO item VALUES (4, 'pin')";
    const char *failing_verify = ",`verify`:[`SELECT 1`,`SELECT count(*) = 3 FROM item`]";
    const cJSON *failure = case_call(server, "execute", sql, failing_verify);

    assert_error(failure, "CHECK_FAILED");
    assert_rows("a.db", "SELECT count(*) FROM item", "3");
    assert_json(case_call(server, "preview", sql, failing_verify), "checks.1.passed", "false");
    assert_json(case_call(server, "execute", sql, ",`verify`:[`SELECT count(*) = 4 FROM item`]"),
                "checks.0.passed", "true");
    assert_rows("a.db", "SELECT count(*) FROM item", "4");
}

static void test_script_that_times_out_is_rolled_back(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "--timeout 0.5");

    assert_sql_rejected(server,
                        "DELETE FROM item; WITH c(i) AS (SELECT 1 UNION ALL SELECT i FROM c) "
                        "INSERT INTO item(name) SELECT count(*) FROM c",
                        "QUERY_TIMEOUT");
    assert_json(server_call_sql(server, "query", "SELECT count(*) FROM item"), "rows", "[[3]]");
}

static void test_script_of_16_mb_and_100000_statements_commits(void **state)
{
    Server *server = case_start(state, "CREATE TABLE t(id INTEGER PRIMARY KEY, v)", "--timeout 55");
    const char *insert =
        scratch_format("INSERT INTO t(v) VALUES ('%s');", scratch_repeat("x", 140));
    const cJSON *operation = server_call_sql(server, "execute", scratch_repeat(insert, 100000));

    assert_impact(operation, "t +100000 -0 ~0");
    assert_true(strlen(json_to_string(operation)) <= 24000);
    assert_rows("a.db", "SELECT count(*) FROM t", "100000");
}

static void test_drop_of_renamed_parent_is_blocked(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD, "");

    assert_json_contains(
        assert_sql_rejected(server, "PRAGMA foreign_keys=OFF;" RENAME_AND_COPY "DROP TABLE old",
                            "SQL_BLOCKED"),
        "error.hint", "legacy_alter_table");
    assert_sql_rejected(server, "DELETE FROM jar;" RENAME_AND_COPY "DROP TABLE old", "SQL_BLOCKED");
}

static void test_rename_of_parent_warns_only_if_its_name_is_reused(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD, "");

    assert_json_contains(server_call_sql(server, "preview", RENAME_AND_COPY), "warnings", "jar");
    assert_json(server_call_sql(server, "preview", "ALTER TABLE shelf RENAME TO rack"), "warnings",
                "absent");
}

static void test_rename_and_copy_with_legacy_alter_table_preserves_foreign_key(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD, "");

    assert_write_round_trip(server,
                            "PRAGMA foreign_keys=OFF; PRAGMA legacy_alter_table=ON;" RENAME_AND_COPY
                            "DROP TABLE old",
                            "");
    assert_write_round_trip(server, "DELETE FROM shelf WHERE id = 1",
                            "jar +0 -2 ~0, shelf +0 -1 ~0");
}

static void test_foreign_key_mismatch_is_reported_as_warning(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD, "");

    assert_json_contains(
        server_call_sql(server, "preview",
                        "PRAGMA foreign_keys=OFF; CREATE TABLE s AS SELECT * FROM shelf; "
                        "DROP TABLE shelf; ALTER TABLE s RENAME TO shelf"),
        "warnings", "mismatch");
    assert_json_contains(
        server_call_sql(server, "preview", "CREATE TABLE t(x REFERENCES shelf(label))"), "warnings",
        "mismatch");
    assert_json(server_call_sql(server, "preview", "CREATE TABLE t(x REFERENCES shelf)"),
                "warnings", "absent");
}

static void test_failed_statement_hint_names_remedy(void **state)
{
    static const char *const cases[][2] = {
        {"INSERT INTO jar VALUES (13, 99)", "jar.shelf_id"},
        {"ALTER TABLE shelf ALTER COLUMN label TYPE varchar(9)", "foreign_keys=OFF"},
        {"ALTER TABLE shelf ADD code UNIQUE", "foreign_keys=OFF"},
        {"ALTER TABLE shelf DROP id", "foreign_keys=OFF"},
        {"ALTER TABLE shelf ADD code NOT NULL", "DEFAULT"},
        {"ALTER TABLE shelf ADD CHECK (id > 1)", "Existing rows"},
        {"CREATE TABLE t(a, CONSTRAINT u UNIQUE (a)); ALTER TABLE t DROP CONSTRAINT u",
         "foreign_keys=OFF"},
        {"UPDATE shelf SET label = NOW()", "datetime("},
    };
    Server *server = case_start(state, CASE_PARENT_CHILD, "");

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_json_contains(server_call_sql(server, "preview", cases[i][0]), "error.hint",
                             cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_EVERY_MODE(test_rebuild_with_foreign_keys_on_is_blocked),
        IN_EVERY_MODE(test_rebuild_reports_dropped_index_and_trigger),
        IN_EVERY_MODE(test_rebuild_preserves_child_rows_and_their_foreign_key),
        IN_BOTH_JOURNAL_MODES(test_orm_migration_runs_unmodified),
        IN_BOTH_JOURNAL_MODES(test_shell_dump_runs_unmodified),
        IN_BOTH_JOURNAL_MODES(test_trigger_body_is_not_split_at_semicolons),
        IN_EVERY_MODE(test_failed_script_is_rolled_back),
        IN_EVERY_MODE(test_script_error_names_failed_statement),
        IN_EVERY_MODE(test_unknown_table_error_suggests_similar_name),
        IN_EVERY_MODE(test_script_that_creates_orphan_is_rejected),
        IN_EVERY_MODE(test_preexisting_orphan_does_not_block_script),
        IN_BOTH_JOURNAL_MODES(test_script_that_invalidates_view_reports_it),
        IN_BOTH_JOURNAL_MODES(test_denied_statement_is_blocked_despite_confirmation),
        IN_BOTH_JOURNAL_MODES(test_malformed_statement_is_rejected_despite_confirmation),
        IN_EVERY_MODE(test_maintenance_statements_round_trip),
        IN_EVERY_MODE(test_temp_table_does_not_mask_impact_on_main_table),
        IN_EVERY_MODE(test_temp_table_is_dropped_after_call),
        IN_EVERY_MODE(test_script_commits_only_if_verify_passes),
        IN_BOTH_JOURNAL_MODES(test_script_that_times_out_is_rolled_back),
        SCRATCH_TEST(test_script_of_16_mb_and_100000_statements_commits),
        IN_BOTH_JOURNAL_MODES(test_drop_of_renamed_parent_is_blocked),
        IN_BOTH_JOURNAL_MODES(test_rename_of_parent_warns_only_if_its_name_is_reused),
        IN_BOTH_JOURNAL_MODES(test_rename_and_copy_with_legacy_alter_table_preserves_foreign_key),
        IN_BOTH_JOURNAL_MODES(test_foreign_key_mismatch_is_reported_as_warning),
        IN_BOTH_JOURNAL_MODES(test_failed_statement_hint_names_remedy),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Preview and execute report the exact impact of a write, and a restore reverts it. */
#include "support/write_case.h"

#include <string.h>

static void test_impact_of_delete_lists_removed_rows(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *operation =
        assert_write_round_trip(server, "DELETE FROM item WHERE name LIKE '%t'", "item +0 -2 ~0");

    assert_json(operation, "impact.tables.0.samples.0.op", "`removed`");
    assert_json(operation, "impact.tables.0.samples.0.key", "[1]");
    assert_json(operation, "impact.tables.0.samples.1.before.name", "`nut`");
    assert_json(operation, "destructive", "true");
    assert_rows("a.db", "SELECT id FROM item", "3");
}

static void test_preview_leaves_file_bytes_unchanged(void **state)
{
    Server *server = case_start(state, case_format_numbers_sql("n", 5000), "");
    size_t length = 0;
    size_t length_after = 0;
    const char *before = scratch_read(&length, "a.db");

    assert_impact(server_call_sql(server, "preview", "UPDATE n SET v = zeroblob(2000)"),
                  "n +0 -0 ~5000");
    assert_impact(server_call_sql(server, "preview", "DROP TABLE n"), "n +0 -5000 ~0");
    assert_impact(server_call_sql(server, "preview", "VACUUM"), "");
    assert_memory_equal(scratch_read(&length_after, "a.db"), before, length);
    assert_int_equal(length_after, length);
    assert_rows("a.db", "SELECT sum(v) FROM n", "12502500");
}

static void test_impact_of_replace_includes_cascaded_deletes(void **state)
{
    const cJSON *operation = assert_write_round_trip(
        case_start(state, CASE_PARENT_CHILD, ""),
        "INSERT OR REPLACE INTO shelf VALUES (1, 'upper')", "jar +0 -2 ~0, shelf +0 -0 ~1");

    assert_json(operation, "statements.0.changes", "1");
    assert_json(operation, "impact.tables.table=shelf.samples.0",
                "{`op`:`changed`,`key`:[1],`before`:{`label`:`top`},`after`:{`label`:`upper`}}");
}

static void test_impact_includes_triggers_and_foreign_key_actions(void **state)
{
    Server *server = case_start(
        state,
        CASE_PARENT_CHILD
        "CREATE TABLE log(what); CREATE VIEW v AS SELECT * FROM shelf;"
        "CREATE TRIGGER a AFTER DELETE ON jar BEGIN INSERT INTO log VALUES (old.id); END;"
        "CREATE TRIGGER b INSTEAD OF DELETE ON v BEGIN"
        "  DELETE FROM shelf WHERE id = old.id; END;"
        "CREATE TABLE lid(id INTEGER PRIMARY KEY, jar REFERENCES jar ON DELETE SET NULL);"
        "INSERT INTO lid VALUES (1, 10), (2, 12)",
        "");

    assert_write_round_trip(server, "WITH k AS (SELECT 1 n) DELETE FROM v WHERE id IN k",
                            "jar +0 -2 ~0, lid +0 -0 ~1, log +2 -0 ~0, shelf +0 -1 ~0");
}

static void test_impact_counts_net_changes_by_exact_value(void **state)
{
    Server *server = case_start(state,
                                CASE_ITEMS "CREATE TABLE m(id INTEGER PRIMARY KEY, x, "
                                           "t COLLATE NOCASE); INSERT INTO m VALUES (1,1,'a')",
                                "");

    assert_write_round_trip(
        server,
        "INSERT INTO item VALUES (4, 'pin'); DELETE FROM item WHERE id = 4;"
        "UPDATE item SET name = name WHERE id < 3; UPDATE m SET x = 1.0 WHERE id = 1",
        "m +0 -0 ~1");
    assert_write_round_trip(server, "UPDATE m SET t = 'A' WHERE id = 1", "m +0 -0 ~1");
    assert_write_round_trip(server, "UPDATE item SET id = 9 WHERE id = 1", "item +1 -1 ~0");
    assert_write_round_trip(server, "DELETE FROM item", "item +0 -3 ~0");
}

static void test_impact_identifies_rows_by_every_kind_of_key(void **state)
{
    Server *server = case_start(
        state,
        "CREATE TABLE pair(a, g AS (b * 2), b, v, PRIMARY KEY(b, a)) WITHOUT ROWID;"
        "INSERT INTO pair VALUES ('x', 1, 0), ('y', 1, 0);"
        "CREATE TABLE code(k TEXT PRIMARY KEY, v); INSERT INTO code VALUES (NULL, 1), (NULL, 2);"
        "CREATE TABLE heap(rowid, v); INSERT INTO heap VALUES (7, 1), (7, 1), (7, 2);"
        "CREATE TABLE tile(twice AS (w * 2), id INTEGER PRIMARY KEY, w REAL);"
        "INSERT INTO tile VALUES (1, 5); ALTER TABLE tile ADD tint DEFAULT 'red'",
        "");

    assert_write_round_trip(server, "UPDATE pair SET v = 1 WHERE a = 'y'", "pair +0 -0 ~1");
    assert_write_round_trip(server, "DELETE FROM code WHERE v = 2", "code +0 -1 ~0");
    assert_write_round_trip(server, "DELETE FROM heap WHERE _rowid_ = 1", "heap +0 -1 ~0");

    const cJSON *operation = assert_write_round_trip(
        server, "UPDATE tile SET tint = 'blue' WHERE id = 1", "tile +0 -0 ~1");

    assert_json(operation, "impact.tables.0.samples.0.before", "{`tint`:`red`}");
}

static void test_impact_of_ddl_includes_schema_and_rows(void **state)
{
    Server *server = case_start(state, CASE_ITEMS "CREATE INDEX by_name ON item(name)", "");

    assert_write_round_trip(server, "CREATE TABLE copy AS SELECT * FROM item", "copy +3 -0 ~0");

    const cJSON *operation = assert_write_round_trip(server, "DROP TABLE item", "item +0 -3 ~0");

    assert_json(operation, "risk", "`critical`");
    assert_json(operation, "impact.schema.name=item.op", "`removed`");
    assert_json(operation, "impact.schema.name=by_name",
                "{`op`:`removed`,`type`:`index`,`name`:`by_name`,"
                "`before`:`CREATE INDEX by_name ON item(name)`}");
}

static void test_drop_column_is_critical_schema_change(void **state)
{
    Server *server = case_start(state, CASE_ITEMS "CREATE TABLE copy AS SELECT * FROM item", "");
    const cJSON *preview = server_call_sql(server, "preview", "ALTER TABLE copy DROP COLUMN name");

    assert_json(preview, "risk", "`critical`");
    assert_json(preview, "impact.schema.name=copy.op", "`changed`");
}

static void test_impact_attributes_shadow_tables_to_virtual_table(void **state)
{
    Server *server = case_start(state,
                                "CREATE VIRTUAL TABLE doc USING fts5(body);"
                                "INSERT INTO doc VALUES ('red fox'), ('grey owl');"
                                "CREATE VIRTUAL TABLE box USING rtree(id, a, b)",
                                "");

    assert_write_round_trip(server,
                            "DELETE FROM doc WHERE doc MATCH 'fox'; INSERT INTO box VALUES (1,0,1)",
                            "box +1 -0 ~0, doc +0 -1 ~0");
    fixture_exec("a.db", "INSERT INTO doc(doc) VALUES ('integrity-check')");
}

static void test_write_to_shadow_table_is_blocked(void **state)
{
    Server *server = case_start(
        state, "CREATE VIRTUAL TABLE doc USING fts5(body); INSERT INTO doc VALUES ('grey owl')",
        "");
    assert_sql_rejected(server, "DELETE FROM doc_data", "SQL_BLOCKED");
}

static void test_execute_preserves_64_bit_integers(void **state)
{
    Server *server =
        case_start(state,
                   "CREATE TABLE ev(id INTEGER PRIMARY KEY, v);"
                   "INSERT INTO ev VALUES (9007199254740992, 1), (9007199254740993, 2)",
                   "");
    const cJSON *operation =
        case_call(server, "execute", "DELETE FROM ev WHERE id = ? RETURNING id",
                  ",`params`:[{`int`:`9007199254740993`}],`confirmDestructive`:true");

    assert_json(operation, "statements.0.rows", "[[{`int`:`9007199254740993`}]]");
    assert_json(operation, "impact.tables.0.samples.0.key", "[{`int`:`9007199254740993`}]");
    assert_rows("a.db", "SELECT v FROM ev", "1");
}

static void test_execute_stores_literal_and_escaped_unicode_as_utf8(void **state)
{
    Server *server = case_start(state, "CREATE TABLE ev(id INTEGER PRIMARY KEY, v)", "");

    assert_ok(server_call_sql(server, "execute", "INSERT INTO ev VALUES (1, 'é猫🙂')"));
    assert_ok(server_call(server, "execute",
                          "{`sql`:`INSERT INTO ev VALUES (2, '\\u00e9\\u732b\\ud83d\\ude42')`}"));
    assert_rows("a.db", "SELECT hex(v) FROM ev", "C3A9E78CABF09F9982\nC3A9E78CABF09F9982");
}

static void test_impact_reports_invalid_utf8_as_hex(void **state)
{
    Server *server = case_start(state, "CREATE TABLE ev(id INTEGER PRIMARY KEY, v)", "");
    assert_json(
        case_execute_confirmed(server, "INSERT INTO ev VALUES (3, CAST(x'636166e9' AS TEXT))"),
        "impact.tables.0.samples.0.after.v", "{`textHex`:`636166e9`}");
}

static void test_impact_reports_table_names_that_need_quoting(void **state)
{
    Server *server =
        case_start(state,
                   "CREATE TABLE \"[mail]/in\"(x); CREATE TABLE \"it's \"\"so\"\"\"(x);"
                   "CREATE TABLE \"transaction\"(\"group\" INT PRIMARY KEY);"
                   "CREATE TABLE \"a.b \"(\"%s\"); CREATE TABLE sqlitefans(x)",
                   "");

    assert_write_round_trip(
        server,
        "INSERT INTO \"[mail]/in\" VALUES (1); INSERT INTO [it's \"so\"] VALUES (1);"
        "INSERT INTO \"transaction\" VALUES (1); INSERT INTO \"a.b \" VALUES (1);"
        "INSERT INTO sqlitefans VALUES (1)",
        "[mail]/in +1 -0 ~0, a.b  +1 -0 ~0, it's \"so\" +1 -0 ~0, sqlitefans +1 -0 ~0, "
        "transaction +1 -0 ~0");
}

static void test_write_round_trips_with_utf16_and_large_pages(void **state)
{
    Server *server = case_start(
        state,
        "PRAGMA page_size=65536; PRAGMA encoding='UTF-16be'; PRAGMA auto_vacuum=FULL;" CASE_ITEMS,
        "");

    assert_write_round_trip(server, "UPDATE item SET name = 'é' WHERE id = 2", "item +0 -0 ~1");
    assert_write_round_trip(server, "DROP TABLE item", "item +0 -3 ~0");
}

static void test_impact_truncated_to_max_bytes_has_exact_counts(void **state)
{
    Server *server = case_start(state, case_format_numbers_sql("n", 400), "--max-bytes 6000");
    const cJSON *preview =
        server_call_sql(server, "preview", "UPDATE n SET v = zeroblob(9000) RETURNING *");

    assert_impact(preview, "n +0 -0 ~400");
    assert_true(strlen(json_to_string(preview)) <= 6000);
}

static void test_impact_samples_are_limited_to_configured_count(void **state)
{
    scratch_setenv("LOCALDB_SANDBOX_SAMPLE_ROWS", "3");

    Server *server = case_start(state, case_format_numbers_sql("n", 400), "--max-bytes 6000");
    assert_json(server_call_sql(server, "preview", "DELETE FROM n"), "impact.tables.0.samples.#",
                "3");
}

static void test_preview_warns_when_full_text_index_is_emptied(void **state)
{
    Server *server =
        case_start(state,
                   CASE_ITEMS "CREATE VIRTUAL TABLE words USING fts5(name, content=item);"
                              "INSERT INTO words(words) VALUES ('rebuild')",
                   "");

    assert_json_contains(
        server_call_sql(server, "preview", "INSERT INTO words(words) VALUES ('delete-all')"),
        "warnings", "words");
    assert_json(
        server_call_sql(
            server, "preview",
            "INSERT INTO item VALUES (4, 'pin'); INSERT INTO words(rowid, name) VALUES (4, 'pin')"),
        "warnings", "absent");
}

#define MULTILINE_TABLE "CREATE TABLE t(\n  id INTEGER PRIMARY KEY,\n  fax,\n  name\n)"

static void test_confirmation_error_names_dropped_column(void **state)
{
    Server *server = case_start(state, MULTILINE_TABLE, "");
    const cJSON *rejection = server_call_sql(server, "execute", "ALTER TABLE t DROP COLUMN fax");

    assert_error(rejection, "CONFIRMATION_REQUIRED");
    assert_json(rejection, "impact.schema.0.droppedColumns", "[`fax`]");
    assert_json_contains(rejection, "error.message", "t.fax");
}

static void test_cli_preview_prints_dropped_column_as_removed_line(void **state)
{
    case_start(state, MULTILINE_TABLE, "");

    Server *command = server_spawn("preview a.db");
    const char *diff_lines = "";

    server_send(command, "ALTER TABLE t DROP COLUMN fax");
    server_close_input(command);
    for (const char *line; (line = server_receive_line(command));)
        if (line[0] == '-' || line[0] == '+')
            diff_lines = scratch_format("%s%s", diff_lines, line);
    assert_string_equal(diff_lines, "-   fax,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_EVERY_MODE(test_impact_of_delete_lists_removed_rows),
        IN_EVERY_MODE(test_preview_leaves_file_bytes_unchanged),
        IN_EVERY_MODE(test_impact_of_replace_includes_cascaded_deletes),
        IN_EVERY_MODE(test_impact_includes_triggers_and_foreign_key_actions),
        IN_EVERY_MODE(test_impact_counts_net_changes_by_exact_value),
        IN_BOTH_JOURNAL_MODES(test_impact_identifies_rows_by_every_kind_of_key),
        IN_EVERY_MODE(test_impact_of_ddl_includes_schema_and_rows),
        IN_EVERY_MODE(test_drop_column_is_critical_schema_change),
        IN_BOTH_JOURNAL_MODES(test_impact_attributes_shadow_tables_to_virtual_table),
        IN_BOTH_JOURNAL_MODES(test_write_to_shadow_table_is_blocked),
        IN_BOTH_JOURNAL_MODES(test_execute_preserves_64_bit_integers),
        IN_BOTH_JOURNAL_MODES(test_execute_stores_literal_and_escaped_unicode_as_utf8),
        IN_BOTH_JOURNAL_MODES(test_impact_reports_invalid_utf8_as_hex),
        IN_BOTH_JOURNAL_MODES(test_impact_reports_table_names_that_need_quoting),
        IN_EVERY_MODE(test_write_round_trips_with_utf16_and_large_pages),
        SCRATCH_TEST(test_impact_truncated_to_max_bytes_has_exact_counts),
        SCRATCH_TEST(test_impact_samples_are_limited_to_configured_count),
        IN_BOTH_JOURNAL_MODES(test_preview_warns_when_full_text_index_is_emptied),
        IN_BOTH_JOURNAL_MODES(test_confirmation_error_names_dropped_column),
        IN_BOTH_JOURNAL_MODES(test_cli_preview_prints_dropped_column_as_removed_line),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Undo reverts one operation and preserves the writes made after it. */
#include "support/merge_case.h"

#include <string.h>

#define PEOPLE                                                                         \
    "CREATE TABLE person(id INTEGER PRIMARY KEY, name TEXT, city TEXT, age INT, pet);" \
    "INSERT INTO person VALUES (1, 'Ann', 'Oslo', 30, 'cat'), (2, 'Bob', 'Rome', 40, 'dog');"
#define AUTOINCREMENT_TABLE                                          \
    "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT, a, b, c);" \
    "INSERT INTO t VALUES (1, 1, 1, 1), (9, 0, 0, 0); DELETE FROM t WHERE id = 9"
#define VIEW_TRIGGER "CREATE TRIGGER g INSTEAD OF INSERT ON v BEGIN SELECT 1; END"

static const cJSON *execute_on_main(Server *server, const char *sql)
{
    return case_execute_on(server, "main", sql);
}

static void test_undo_of_delete_does_not_fire_triggers(void **state)
{
    Server *server = case_start(
        state,
        CASE_PARENT_CHILD
        "CREATE TABLE log(what);"
        "CREATE TRIGGER gone AFTER DELETE ON jar BEGIN INSERT INTO log VALUES (old.id); END;"
        "CREATE TRIGGER stamp AFTER INSERT ON shelf BEGIN"
        " UPDATE shelf SET label = 'new' WHERE id = new.id; INSERT INTO log VALUES ('shelf'); END",
        "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "DELETE FROM shelf WHERE id = 1",
        "INSERT INTO shelf VALUES (3, ''); INSERT INTO jar VALUES (13, 3)");
    const char *before = case_dump();

    assert_impact(case_undo(server, operation, ",`preview`:true"),
                  "jar +2 -0 ~0, log +0 -2 ~0, shelf +1 -0 ~0");
    assert_dump(before);
    assert_impact(case_undo(server, operation, ""), "jar +2 -0 ~0, log +0 -2 ~0, shelf +1 -0 ~0");
    assert_rows("a.db", "SELECT * FROM shelf", "1|top\n2|low\n3|new");
    assert_rows("a.db", "SELECT group_concat(id) FROM jar", "10,11,12,13");
    assert_rows("a.db", "SELECT * FROM log", "shelf");
    assert_impact(execute_on_main(server, "DELETE FROM shelf WHERE id = 3"),
                  "jar +0 -1 ~0, log +1 -0 ~0, shelf +0 -1 ~0");
}

static void test_undo_of_ddl_restores_definitions_verbatim(void **state)
{
    static const char schema_sql[] = "SELECT name, sql FROM sqlite_schema ORDER BY name";
    static const char *const scripts[] = {
        "DROP TABLE part",
        "DROP INDEX by_size; DROP TRIGGER on_size; ALTER TABLE part DROP COLUMN size",
        "ALTER TABLE part DROP COLUMN note",
        "ALTER TABLE part DROP COLUMN note; ALTER TABLE part ADD COLUMN remark TEXT",
        "ALTER TABLE part RENAME COLUMN size TO width",
        "ALTER TABLE part RENAME TO old; CREATE VIEW part AS SELECT * FROM old",
        "ALTER TABLE part RENAME TO old; CREATE TABLE part(id)",
        ("CREATE TABLE n(id TEXT PRIMARY KEY, size) WITHOUT ROWID;"
         "INSERT INTO n SELECT id, size FROM part; DROP TABLE part; ALTER TABLE n RENAME TO part"),
    };
    Server *server = case_start(
        state,
        CASE_ITEMS "CREATE TABLE \"part\" (\n  id INTEGER PRIMARY KEY,\n  size INT NOT NULL"
                   " CHECK (size > 0), -- in mm\n  note TEXT\n);"
                   "CREATE INDEX by_size ON \"part\"(size DESC);"
                   "CREATE TRIGGER on_size AFTER UPDATE OF size ON \"part\" BEGIN SELECT 1; END;"
                   "INSERT INTO part VALUES (1, 5, 'a'), (2, 6, NULL)",
        "");
    const char *definitions = fixture_query_rows("a.db", schema_sql);

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        assert_ok(case_undo(server,
                            case_execute_then_write_externally(
                                server, scripts[i], "INSERT INTO item(name) VALUES ('pin')"),
                            ""));
        assert_rows("a.db", schema_sql, definitions);
        assert_rows("a.db", "SELECT * FROM part; PRAGMA integrity_check", "1|5|a\n2|6|NULL\nok");
        assert_int_equal(fixture_query_integer("a.db", "SELECT count(*) FROM item"), 4 + i);
    }
}

static void test_undo_of_dropped_column_preserves_later_writes(void **state)
{
    Server *server =
        case_start(state, PEOPLE "INSERT INTO person VALUES (3, 'Cy', 'Lima', 5, 0)", "");
    const cJSON *operation =
        case_execute_then_write_externally(server, "ALTER TABLE person DROP COLUMN city",
                                           "INSERT INTO person VALUES (4, 'Di', 9, 'ant');"
                                           "UPDATE person SET age = 31 WHERE id = 1;"
                                           "DELETE FROM person WHERE id = 2");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT * FROM person",
                "1|Ann|Oslo|31|cat\n3|Cy|Lima|5|0\n4|Di|NULL|9|ant");
}

static void test_undo_of_rename_preserves_later_writes(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD, "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "ALTER TABLE shelf RENAME TO rack; ALTER TABLE rack RENAME label TO tag",
        "INSERT INTO rack VALUES (3, 'mid'); CREATE INDEX by_tag ON rack(tag)");

    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT label FROM shelf INDEXED BY by_tag ORDER BY label",
                "low\nmid\ntop");
    assert_rows("a.db", "SELECT \"table\" FROM pragma_foreign_key_list('jar')", "shelf");
}

/* Increments every age. An external write then changes the age in row 1 and the pet in row 2. */
static const cJSON *create_cell_conflict(Server *server)
{
    return case_execute_then_write_externally(server, "UPDATE person SET age = age + 1",
                                              "UPDATE person SET age = 50 WHERE id = 1;"
                                              "UPDATE person SET pet = 'eel' WHERE id = 2");
}

static void test_undo_conflicts_only_on_cell_changed_by_both(void **state)
{
    Server *server = case_start(state, PEOPLE, "");
    const cJSON *failure = assert_undo_conflict(server, create_cell_conflict(server), "");

    assert_json(failure, "conflictCount", "1");
    assert_json(failure, "touchedByBoth", "2");
    assert_json(failure, "conflicts.0.key", "[1]");
    assert_json(failure, "conflicts.0.base.age", "31");
    assert_json(failure, "conflicts.0.ours.age", "50");
    assert_json(failure, "conflicts.0.theirs.age", "30");
}

static void test_undo_with_resolve_selects_value_of_conflicting_cell(void **state)
{
    Server *server = case_start(state, PEOPLE, "");
    const cJSON *operation = create_cell_conflict(server);
    const cJSON *resolved = case_undo(server, operation, KEEP);

    assert_json(resolved, "resolved", "1");
    assert_rows("a.db", "SELECT age, pet FROM person", "50|cat\n40|eel");
    assert_ok(case_undo(server, resolved, ""));
    assert_ok(case_undo(server, operation, APPLY));
    assert_rows("a.db", "SELECT age, pet FROM person", "30|cat\n40|eel");
}

static void test_undo_of_new_table_or_column_with_newer_data_conflicts(void **state)
{
    static const char *const cases[][2] = {
        {"CREATE TABLE t(x)", "INSERT INTO t VALUES (1)"},
        {"CREATE VIRTUAL TABLE f USING fts5(x)", "INSERT INTO f VALUES ('a')"},
        {"ALTER TABLE item ADD size DEFAULT 3", "UPDATE item SET size = 4 WHERE id = 1"},
        {"ALTER TABLE item ADD size", "INSERT INTO item VALUES (9, 'pin', 1)"},
    };
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const cJSON *operation =
            case_execute_then_write_externally(server, cases[i][0], cases[i][1]);
        assert_undo_conflict(server, operation, "");
        assert_undo_conflict(server, operation, KEEP);
        assert_ok(case_undo(server, operation, APPLY));
    }
    assert_rows("a.db", "SELECT * FROM item WHERE id > 3", "9|pin");
}

static void test_undo_of_added_column_with_only_default_values_succeeds(void **state)
{
    Server *server = case_start(state, CASE_ITEMS "INSERT INTO item VALUES (9, 'pin')", "");
    assert_ok(
        case_undo(server,
                  case_execute_then_write_externally(server, "ALTER TABLE item ADD size DEFAULT 3",
                                                     "INSERT INTO item(name) VALUES ('rod')"),
                  ""));
    assert_rows("a.db", "SELECT * FROM item WHERE id > 3", "9|pin\n10|rod");
}

static void test_undo_of_undo_reapplies_operation(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *before = case_dump();
    const cJSON *operation = execute_on_main(server, "DELETE FROM item WHERE id = 2");
    const char *after = case_dump();

    assert_ok(case_undo(server, case_undo(server, operation, ""), ""));
    assert_dump(after);
    assert_ok(case_undo(server, operation, ""));
    assert_dump(before);
}

static void test_undo_of_already_undone_operation_conflicts(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *operation = execute_on_main(server, "DELETE FROM item WHERE id = 2");
    const cJSON *undone = case_undo(server, operation, "");

    assert_undo_conflict(server, operation, "");
    assert_ok(case_undo(server, undone, ""));
    assert_undo_conflict(server, undone, "");
}

static void test_undo_of_unknown_operation_is_not_found(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    execute_on_main(server, "DELETE FROM item WHERE id = 2");
    assert_error(server_call(server, "undo", "{`operationId`:`op_99_000000`}"), "NOT_FOUND");
}

static void test_undo_of_restore_preserves_later_writes(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *operation = execute_on_main(
        server, "CREATE TABLE t(x); INSERT INTO t VALUES (1); DELETE FROM item WHERE id = 1");
    const cJSON *restored = case_restore(server, operation);

    fixture_exec("a.db", "INSERT INTO item VALUES (4, 'pin')");
    assert_ok(case_undo(server, restored, ""));
    assert_rows("a.db", "SELECT group_concat(id) FROM item; SELECT * FROM t", "2,3,4\n1");
}

static void test_undo_preserves_external_row_with_reused_id(void **state)
{
    static const char reuse_id_sql[] = "DELETE FROM person WHERE id = 2;"
                                       "INSERT INTO person VALUES (NULL, 'Zed', 'Kyiv', 41, 'eel')";
    static const char *const scripts[] = {
        "DELETE FROM person WHERE id = 2",
        "UPDATE person SET age = 41 WHERE id = 2",
    };
    Server *server = case_start(state, PEOPLE, "");

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        const cJSON *operation =
            case_execute_then_write_externally(server, scripts[i], reuse_id_sql);
        assert_json(assert_undo_conflict(server, operation, ""), "conflicts.0.ours.name", "`Zed`");
        assert_ok(case_undo(server, operation, KEEP));
        assert_rows("a.db", "SELECT * FROM person WHERE id > 1", "2|Zed|Kyiv|41|eel");
        assert_ok(case_restore(server, operation));
    }
}

static void test_undo_of_insert_whose_id_was_reused_conflicts(void **state)
{
    Server *server = case_start(state, PEOPLE, "");
    assert_undo_conflict(
        server,
        case_execute_then_write_externally(
            server, "INSERT INTO person(name) VALUES ('Cy')",
            "DELETE FROM person WHERE id = 3; INSERT INTO person(name) VALUES ('Di')"),
        "");
}

static void test_undo_with_autoincrement_identifies_row_by_key(void **state)
{
    Server *server = case_start(state, AUTOINCREMENT_TABLE, "");

    assert_ok(case_undo(server,
                        case_execute_then_write_externally(server, "UPDATE t SET a = 2",
                                                           "UPDATE t SET b = 3, c = 3"),
                        ""));
    assert_rows("a.db", "SELECT * FROM t", "1|1|3|3");
}

static void test_undo_never_lowers_autoincrement_counter(void **state)
{
    static const char sequence_sql[] = "SELECT * FROM sqlite_sequence";
    Server *server = case_start(state, AUTOINCREMENT_TABLE, "");
    assert_ok(case_undo(server, execute_on_main(server, "DROP TABLE t"), ""));
    assert_rows("a.db", sequence_sql, "t|9");
    assert_ok(case_undo(server, execute_on_main(server, "ALTER TABLE t DROP COLUMN a"), ""));
    assert_rows("a.db", sequence_sql, "t|9");
    assert_ok(case_undo(server, execute_on_main(server, "INSERT INTO t(a) VALUES (0)"), ""));
    assert_rows("a.db", sequence_sql, "t|10");
    assert_ok(case_undo(server, execute_on_main(server, "ALTER TABLE t RENAME TO u"), ""));
    assert_rows("a.db", sequence_sql, "t|10");
}

static void test_undo_matches_keyless_rows_as_multiset(void **state)
{
    static const char *const cases[][3] = {
        {"DELETE FROM t WHERE rowid = 2", "VACUUM", "aaabc"},
        {"DELETE FROM t WHERE rowid = 3", "VACUUM", "aaabc"},
        {"INSERT INTO t VALUES ('a')", "VACUUM", "aaabc"},
        {"UPDATE t SET x = 'b' WHERE rowid = 3", "VACUUM", "aaabc"},
        {"DELETE FROM t WHERE x = 'c'", "INSERT INTO t VALUES ('d')", "aaabcd"},
        {"DELETE FROM t", "INSERT INTO t VALUES ('d'), ('e'); VACUUM", "aaabcde"},
        {"INSERT INTO t(rowid, x) VALUES (1, 'z')", "DELETE FROM t WHERE x = 'z'; VACUUM", "aaabc"},
    };
    Server *server = case_start(state, "CREATE TABLE t(x)", "");

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fixture_exec("a.db", "DELETE FROM t; INSERT INTO t(rowid, x) VALUES"
                             " (2, 'a'), (3, 'a'), (4, 'a'), (5, 'b'), (6, 'c')");
        assert_ok(case_undo(
            server, case_execute_then_write_externally(server, cases[i][0], cases[i][1]), ""));
        assert_rows("a.db", "SELECT group_concat(x, '') FROM (SELECT x FROM t ORDER BY x)",
                    cases[i][2]);
    }
}

static void test_undo_of_keyless_row_changed_in_other_column_conflicts(void **state)
{
    Server *server = case_start(
        state, "CREATE TABLE t(a, b, c, d); INSERT INTO t VALUES (1, 1, 1, 1), (2, 2, 2, 2)", "");

    assert_undo_conflict(server,
                         case_execute_then_write_externally(server,
                                                            "UPDATE t SET a = 5 WHERE a = 1",
                                                            "UPDATE t SET b = 6 WHERE a = 5"),
                         "");
}

static void test_undo_of_delete_under_reused_implicit_rowid_assigns_new_rowid(void **state)
{
    Server *server = case_start(
        state, "CREATE TABLE t(a, b, c, d); INSERT INTO t VALUES (5, 6, 1, 1), (2, 2, 2, 2)", "");
    const cJSON *operation = case_execute_then_write_externally(
        server, "DELETE FROM t WHERE a = 2", "INSERT INTO t VALUES (3, 3, 3, 3)");
    assert_ok(case_undo(server, operation, ""));
    assert_rows("a.db", "SELECT rowid, a FROM t", "1|5\n2|3\n3|2");
}

static void test_undo_of_keyless_delete_after_restore_changes_nothing(void **state)
{
    Server *server = case_start(
        state,
        "CREATE TABLE t(a, b, c, d); INSERT INTO t VALUES (5, 6, 1, 1), (3, 3, 3, 3), (2, 2, 2, 2)",
        "");
    const cJSON *operation = execute_on_main(server, "DELETE FROM t");
    assert_ok(case_restore(server, operation));
    assert_impact(case_undo(server, operation, ""), "");
}

#define UNIQUE_KEY_TABLES                                                      \
    "CREATE TABLE seat(id INTEGER PRIMARY KEY, n UNIQUE ON CONFLICT REPLACE);" \
    "INSERT INTO seat VALUES (1, 1), (2, 2);"                                  \
    "CREATE TABLE word(w TEXT COLLATE NOCASE PRIMARY KEY, n);"                 \
    "INSERT INTO word VALUES ('a', 1), (NULL, 2), (NULL, 3);"

static void test_undo_with_unusual_keys_restores_exact_rows(void **state)
{
    static const char *const scripts[] = {
        "UPDATE seat SET n = -n; UPDATE seat SET n = 3 + n",
        "UPDATE word SET w = upper(w), n = 1.0",
        "UPDATE word SET n = 7 WHERE w IS NULL AND n = 2; DELETE FROM word WHERE n = 3",
        "UPDATE cell SET x = y, y = x + 10; DELETE FROM cell WHERE v = 'a'",
        "UPDATE shadowed SET rowid = 'r', oid = 1; DELETE FROM shadowed WHERE _rowid_ = 1",
        ("UPDATE \"we\"\"ird %s\" SET \"a'b\" = x'00'; ALTER TABLE \"we\"\"ird %s\" RENAME \"a'b\" "
         "TO c"),
    };
    Server *server =
        case_start(state,
                   UNIQUE_KEY_TABLES
                   "CREATE TABLE cell(x, y, v, PRIMARY KEY (y, x)) WITHOUT ROWID;"
                   "INSERT INTO cell VALUES (1, 2, 'a'), (2, 1, 'b');"
                   "CREATE TABLE shadowed(rowid, oid); INSERT INTO shadowed VALUES (7, 8), (7, 9);"
                   "CREATE TABLE \"we\"\"ird %s\"(\"a'b\"); INSERT INTO \"we\"\"ird %s\" VALUES "
                   "(CAST(x'e900' AS TEXT))",
                   "");
    const char *before = case_dump();

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        assert_ok(case_undo(server, execute_on_main(server, scripts[i]), ""));
        assert_dump(before);
    }
}

static void test_undo_that_would_duplicate_unique_key_conflicts(void **state)
{
    Server *server = case_start(state, UNIQUE_KEY_TABLES, "");
    assert_undo_conflict(server,
                         case_execute_then_write_externally(server,
                                                            "DELETE FROM word WHERE w = 'a'",
                                                            "INSERT INTO word VALUES ('A', 1)"),
                         "");
    assert_undo_conflict(server,
                         case_execute_then_write_externally(server, "DELETE FROM seat WHERE id = 1",
                                                            "INSERT INTO seat VALUES (3, 1)"),
                         APPLY);
}

static void test_undo_that_would_orphan_rows_conflicts(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD, "");

    assert_undo_conflict(server,
                         case_execute_then_write_externally(server,
                                                            "INSERT INTO shelf VALUES (3, 'mid')",
                                                            "INSERT INTO jar VALUES (13, 3)"),
                         APPLY);
    assert_undo_conflict(server,
                         case_execute_then_write_externally(server, "DELETE FROM jar WHERE id = 12",
                                                            "DELETE FROM shelf WHERE id = 2"),
                         APPLY);
}

static void test_undo_restores_preexisting_orphans(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD "INSERT INTO jar VALUES (13, 7)", "");
    const char *before = case_dump();

    assert_ok(case_undo(server, execute_on_main(server, "DELETE FROM jar"), ""));
    assert_ok(case_undo(server, execute_on_main(server, "DROP TABLE jar"), ""));
    assert_ok(
        case_undo(server, execute_on_main(server, "INSERT INTO shelf VALUES (7, 'far')"), ""));
    assert_dump(before);
}

static void test_undo_of_drop_view_restores_its_triggers(void **state)
{
    Server *server =
        case_start(state, CASE_ITEMS "CREATE VIEW v AS SELECT id FROM item;" VIEW_TRIGGER, "");
    const char *before = case_dump();

    assert_ok(case_undo(
        server, execute_on_main(server, "DROP VIEW v; CREATE VIEW v AS SELECT 1;" VIEW_TRIGGER),
        ""));
    assert_ok(case_undo(server, execute_on_main(server, "DROP VIEW v"), ""));
    assert_dump(before);
}

static void test_undo_of_create_view_with_newer_trigger_conflicts(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    assert_undo_conflict(server,
                         case_execute_then_write_externally(
                             server, "CREATE VIEW w AS SELECT 1",
                             "CREATE TRIGGER h INSTEAD OF INSERT ON w BEGIN SELECT 1; END"),
                         APPLY);
}

static void test_undo_restores_formatting_nulls_and_fts_settings(void **state)
{
    static const char *const scripts[] = {"ALTER TABLE t DROP b", "ALTER TABLE u DROP seen",
                                          "DELETE FROM four", "DROP TABLE five"};
    static const char dump_sql[] =
        "SELECT sql FROM sqlite_schema WHERE name = 't'; SELECT * FROM u; SELECT x, tongue "
        "FROM four; SELECT * FROM five_config";
    Server *server = case_start(
        state,
        "CREATE TABLE t(a,\nb, CHECK (a));"
        "CREATE TABLE u(a, seen DEFAULT CURRENT_TIME); INSERT INTO u VALUES (1, NULL), (2, 'noon');"
        "CREATE VIRTUAL TABLE four USING fts4(x, languageid=tongue); "
        "INSERT INTO four(x, tongue) VALUES ('a', 3);"
        "CREATE VIRTUAL TABLE five USING fts5(x); INSERT INTO five(five, "
        "rank) VALUES ('rank', 'bm25(2.0)')",
        "");
    const char *before = fixture_query_rows("a.db", dump_sql);

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        assert_ok(case_undo(server, execute_on_main(server, scripts[i]), ""));
        assert_rows("a.db", dump_sql, before);
    }
}

static void test_undo_with_missing_collation_in_unaffected_index_succeeds(void **state)
{
    Server *server = case_start(
        state,
        PEOPLE "CREATE INDEX i ON person(name COLLATE BINARY); PRAGMA writable_schema = ON;"
               "UPDATE sqlite_schema SET sql = replace(sql, 'BINARY', 'theirs')",
        "");

    assert_ok(case_undo(server, execute_on_main(server, "UPDATE person SET age = 0"), ""));
    assert_rows("a.db", "SELECT age FROM person", "30\n40");
}

static void test_undo_leaves_full_text_table_searchable(void **state)
{
    static const char *const modules[] = {"fts5(body)", "fts4(body)", "fts3(body)"};
    static const char *const scripts[] = {"DELETE FROM f WHERE rowid = 1",
                                          "UPDATE f SET body = 'pear'",
                                          "INSERT INTO f(rowid, body) VALUES (3, 'apple')"};
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        fixture_exec("a.db", scratch_format(
                                 "DROP TABLE IF EXISTS f; CREATE VIRTUAL TABLE f USING %s;"
                                 "INSERT INTO f(rowid, body) VALUES (1, 'red apple'), (2, 'plum')",
                                 modules[i]));
        for (size_t j = 0; j < COUNT_OF(scripts); j++)
            assert_ok(case_undo(
                server,
                case_execute_then_write_externally(
                    server, scripts[j], "REPLACE INTO f(rowid, body) VALUES (9, 'apple pie')"),
                KEEP));
        assert_ok(case_undo(server, execute_on_main(server, "DROP TABLE f"), ""));
        assert_ok(case_undo(server, execute_on_main(server, "ALTER TABLE f RENAME TO g"), ""));
        assert_rows("a.db",
                    "INSERT INTO f(f) VALUES ('integrity-check');"
                    "SELECT rowid, body FROM f WHERE f MATCH 'apple'",
                    "1|red apple\n9|apple pie");
    }
}

static void test_undo_restores_external_content_index(void **state)
{
    static const char *const modules[] = {"fts5(name, content='item', content_rowid=id)",
                                          "fts4(name, content=\"item\")"};
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        fixture_exec("a.db",
                     scratch_format("DROP TABLE IF EXISTS f; CREATE VIRTUAL TABLE f USING %s;"
                                    "INSERT INTO f(f) VALUES ('rebuild')",
                                    modules[i]));
        assert_ok(case_undo(
            server,
            execute_on_main(server, "DELETE FROM f WHERE rowid = 2; DELETE FROM item WHERE id = 2"),
            ""));
        assert_rows("a.db", "SELECT rowid FROM f WHERE f MATCH 'nut'", "2");
        assert_ok(case_undo(server, execute_on_main(server, "DROP TABLE f"), ""));
        assert_rows("a.db", "SELECT rowid FROM f WHERE f MATCH 'nut'", "2");
    }
}

static void test_undo_of_contentless_insert_removes_document(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    fixture_exec("a.db", "CREATE VIRTUAL TABLE bare USING fts5(x, content='')");
    assert_ok(case_undo(server,
                        execute_on_main(server, "INSERT INTO bare(rowid, x) VALUES (1, 'a')"), ""));
    assert_rows("a.db", "SELECT count(*) FROM bare('a')", "0");
}

static void test_undo_leaves_rtree_consistent(void **state)
{
    static const char *const scripts[] = {
        "DELETE FROM box WHERE id % 2", "UPDATE box SET x1 = x1 + 0.3, tag = 1", "DROP TABLE box"};
    static const char dump_sql[] = "SELECT * FROM box ORDER BY id; SELECT rtreecheck('box')";
    Server *server =
        case_start(state,
                   scratch_format("%s CREATE VIRTUAL TABLE box USING rtree(id, x0, x1, +tag);"
                                  "INSERT INTO box SELECT id, v / 7.0, v + 0.1, 'b' || v FROM n",
                                  case_format_numbers_sql("n", 400)),
                   "");
    const char *before = fixture_query_rows("a.db", dump_sql);

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        assert_ok(case_undo(server, execute_on_main(server, scripts[i]), ""));
        assert_rows("a.db", dump_sql, before);
    }
}

static void test_undo_that_spills_to_temporary_file_restores_all_rows(void **state)
{
    static const char checksum_sql[] = "SELECT count(*), sum(id * length(v)) FROM t";
    Server *server = case_start(state,
                                scratch_format("%s UPDATE t SET v = zeroblob(id + 3000)",
                                               case_format_numbers_sql("t", 3000)),
                                "");
    const char *before = fixture_query_rows("a.db", checksum_sql);

    assert_impact(case_undo(server, execute_on_main(server, "DELETE FROM t"), ""), "t +3000 -0 ~0");
    assert_rows("a.db", checksum_sql, before);
}

static void test_undo_with_truncated_conflict_list_reports_total_count(void **state)
{
    Server *server = case_start(state, case_format_numbers_sql("t", 500), "--max-bytes 1200");
    const cJSON *failure = assert_undo_conflict(
        server,
        case_execute_then_write_externally(server, "UPDATE t SET v = 0", "UPDATE t SET v = -id"),
        "");

    assert_json(failure, "conflictCount", "500");
    assert_in_range(strlen(json_to_string(failure)), 1, 1200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_undo_of_delete_does_not_fire_triggers),
        IN_BOTH_JOURNAL_MODES(test_undo_of_ddl_restores_definitions_verbatim),
        IN_BOTH_JOURNAL_MODES(test_undo_of_dropped_column_preserves_later_writes),
        SCRATCH_TEST(test_undo_of_rename_preserves_later_writes),
        SCRATCH_TEST(test_undo_conflicts_only_on_cell_changed_by_both),
        SCRATCH_TEST(test_undo_with_resolve_selects_value_of_conflicting_cell),
        SCRATCH_TEST(test_undo_of_new_table_or_column_with_newer_data_conflicts),
        SCRATCH_TEST(test_undo_of_added_column_with_only_default_values_succeeds),
        SCRATCH_TEST(test_undo_of_undo_reapplies_operation),
        SCRATCH_TEST(test_undo_of_already_undone_operation_conflicts),
        SCRATCH_TEST(test_undo_of_unknown_operation_is_not_found),
        IN_BOTH_JOURNAL_MODES(test_undo_of_restore_preserves_later_writes),
        SCRATCH_TEST(test_undo_preserves_external_row_with_reused_id),
        SCRATCH_TEST(test_undo_of_insert_whose_id_was_reused_conflicts),
        SCRATCH_TEST(test_undo_with_autoincrement_identifies_row_by_key),
        SCRATCH_TEST(test_undo_never_lowers_autoincrement_counter),
        SCRATCH_TEST(test_undo_matches_keyless_rows_as_multiset),
        SCRATCH_TEST(test_undo_of_keyless_row_changed_in_other_column_conflicts),
        SCRATCH_TEST(test_undo_of_delete_under_reused_implicit_rowid_assigns_new_rowid),
        SCRATCH_TEST(test_undo_of_keyless_delete_after_restore_changes_nothing),
        SCRATCH_TEST(test_undo_with_unusual_keys_restores_exact_rows),
        SCRATCH_TEST(test_undo_that_would_duplicate_unique_key_conflicts),
        SCRATCH_TEST(test_undo_that_would_orphan_rows_conflicts),
        IN_BOTH_JOURNAL_MODES(test_undo_restores_preexisting_orphans),
        SCRATCH_TEST(test_undo_of_drop_view_restores_its_triggers),
        SCRATCH_TEST(test_undo_of_create_view_with_newer_trigger_conflicts),
        SCRATCH_TEST(test_undo_restores_formatting_nulls_and_fts_settings),
        SCRATCH_TEST(test_undo_with_missing_collation_in_unaffected_index_succeeds),
        SCRATCH_TEST(test_undo_leaves_full_text_table_searchable),
        SCRATCH_TEST(test_undo_restores_external_content_index),
        SCRATCH_TEST(test_undo_of_contentless_insert_removes_document),
        SCRATCH_TEST(test_undo_leaves_rtree_consistent),
        SCRATCH_TEST(test_undo_that_spills_to_temporary_file_restores_all_rows),
        SCRATCH_TEST(test_undo_with_truncated_conflict_list_reports_total_count),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* A script that would leave an external-content index pointing at the wrong rows is rejected. */
#include "support/write_case.h"

/* The rowids are 2, 3 and 4, and all names have one token. */
#define CITY_ROWS                                                                         \
    "INSERT INTO p VALUES ('a', 'Paris'), ('b', 'London'), ('c', 'Rome'), ('d', 'Oslo');" \
    "DELETE FROM p WHERE code = 'a';"
#define CITIES "CREATE TABLE p(code TEXT PRIMARY KEY, name);" CITY_ROWS
#define UNINDEXED_CITIES "CREATE TABLE p(code, name);" CITY_ROWS
#define REBUILD_INDEX "INSERT INTO f(f) VALUES ('rebuild');"
#define INDEX_USING(module) "CREATE VIRTUAL TABLE f USING " module ";" REBUILD_INDEX
#define INDEX INDEX_USING("fts5(name, content=p)")
#define VIEW_INDEX                                                                      \
    "CREATE VIEW u AS SELECT rowid AS id, name FROM p; CREATE VIEW v AS SELECT * FROM " \
    "u;" INDEX_USING("fts5(name, content=v, content_rowid=id)")
#define TRANSFORMED_INDEX                                 \
    "CREATE VIRTUAL TABLE f USING fts5(name, content=p);" \
    "INSERT INTO f(rowid, name) SELECT rowid, name || ' city' FROM p;"
#define REBUILD_TABLE(copy)                                                                   \
    "PRAGMA legacy_alter_table=ON; CREATE TABLE n(code TEXT PRIMARY KEY, name); INSERT INTO " \
    "n" copy "; DROP TABLE p; ALTER TABLE n RENAME TO p;"
#define RENUMBER REBUILD_TABLE(" SELECT code, name FROM p")
#define KEEP_ROWIDS REBUILD_TABLE("(rowid, code, name) SELECT rowid, * FROM p")

static const char *const INDEXES[] = {
    INDEX,
    INDEX_USING("fts5(name, content=p, columnsize=0)"),
    INDEX_USING("fts5(name, content='p', detail=none, tokenize=porter)"),
    INDEX_USING("fts4(name, content=\"p\")"),
    INDEX_USING("fts4(content=p)"),
    INDEX_USING("fts4(name, content=p, matchinfo=fts3)"),
    TRANSFORMED_INDEX,
    VIEW_INDEX,
};

static void reset_database(const char *table, const char *index)
{
    scratch_set_case_label("%s", index);
    fixture_exec("a.db", scratch_format("DROP TABLE IF EXISTS f; DROP VIEW IF EXISTS v;"
                                        "DROP VIEW IF EXISTS u; DROP TABLE IF EXISTS p; %s %s",
                                        table, index));
}

static void assert_search_finds_london(void)
{
    assert_rows("a.db", "SELECT name FROM f WHERE f MATCH 'london'", "London");
}

static void test_rebuild_that_renumbers_is_rejected(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(INDEXES); i++) {
        reset_database(CITIES, INDEXES[i]);
        assert_json_contains(assert_sql_rejected(server, RENUMBER, "SQL_BLOCKED"), "error.hint",
                             "'rebuild'");
    }
}

static void test_rebuild_that_keeps_rowids_passes(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(INDEXES); i++) {
        reset_database(CITIES, INDEXES[i]);
        assert_ok(case_execute_confirmed(server, KEEP_ROWIDS));
        assert_search_finds_london();
    }
}

static void test_rebuild_followed_by_repair_passes(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(INDEXES); i++) {
        reset_database(CITIES, INDEXES[i]);
        assert_ok(case_execute_confirmed(server, RENUMBER REBUILD_INDEX));
        assert_search_finds_london();
    }
}

static void test_ddl_that_changes_content_is_rejected(void **state)
{
    static const char *const scripts[] = {
        REBUILD_INDEX RENUMBER,
        REBUILD_TABLE("(rowid, code, name) SELECT rowid, * FROM p WHERE code <> 'c'"),
        REBUILD_TABLE("(rowid, code, name) SELECT rowid, code, name || 'x' FROM p"),
        RENUMBER "ALTER TABLE f RENAME TO g",
        "ALTER TABLE p RENAME name TO old_name; ALTER TABLE p ADD name",
        "ALTER TABLE p RENAME TO old_p; CREATE TABLE p(code, name)",
        "ALTER TABLE p RENAME TO q",
        "ALTER TABLE p RENAME name TO label",
        "ALTER TABLE p DROP name",
        "DROP TABLE p",
    };
    Server *server = case_start(state, CITIES INDEX, "");

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        scratch_set_case_label("%s", scripts[i]);
        assert_json_contains(assert_sql_rejected(server, scripts[i], "SQL_BLOCKED"),
                             "error.message", "full-text index");
    }
}

static void test_ddl_that_keeps_index_valid_passes(void **state)
{
    static const char *const scripts[] = {
        "ALTER TABLE p ADD population",
        "ALTER TABLE p RENAME code TO key",
        "ALTER TABLE p DROP population",
        "ALTER TABLE p RENAME TO q; DROP TABLE f;" INDEX_USING("fts5(name, content=q)"),
    };
    Server *server = case_start(state, CITIES INDEX, "");

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        assert_ok(case_execute_confirmed(server, scripts[i]));
        assert_search_finds_london();
    }
}

static void test_already_invalid_index_blocks_nothing(void **state)
{
    assert_ok(
        case_execute_confirmed(case_start(state, CITIES INDEX "ALTER TABLE p RENAME TO q", ""),
                               "ALTER TABLE q RENAME TO r"));
}

static void test_vacuum_that_renumbers_is_rejected(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(INDEXES); i++) {
        reset_database(UNINDEXED_CITIES, INDEXES[i]);
        assert_json_contains(assert_sql_rejected(server, "VACUUM", "SQL_BLOCKED"), "error.hint",
                             "index on p");
    }
}

static void test_vacuum_under_contentless_index_is_rejected(void **state)
{
    Server *server =
        case_start(state,
                   "CREATE TABLE p(code, name); CREATE VIRTUAL TABLE f USING fts5(x, content='');"
                   "CREATE TRIGGER ai AFTER INSERT ON p BEGIN"
                   " INSERT INTO f(rowid, x) VALUES (new.rowid, new.name); END;" CITY_ROWS,
                   "");

    assert_sql_rejected(server, "VACUUM", "SQL_BLOCKED");
}

static void test_rebuild_under_contentless_index_is_rejected(void **state)
{
    static const char trigger[] = "CREATE TRIGGER ai AFTER INSERT ON p BEGIN"
                                  " INSERT INTO f(rowid, name) VALUES (new.rowid, new.name); END;";
    Server *server =
        case_start(state,
                   scratch_format(CITIES "CREATE VIRTUAL TABLE f USING fts5(name, content='');"
                                         "INSERT INTO f(rowid, name) SELECT rowid, name FROM p; %s",
                                  trigger),
                   "");

    assert_sql_rejected(server, scratch_format(RENUMBER "%s", trigger), "SQL_BLOCKED");
}

static void test_vacuum_that_keeps_rowids_passes(void **state)
{
    static const char *const tables[] = {
        CITIES,
        UNINDEXED_CITIES "CREATE INDEX i ON p(code);",
        UNINDEXED_CITIES "INSERT INTO p(rowid, name) VALUES (1, 'Bern');",
    };
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        reset_database(tables[i], INDEX);
        assert_ok(case_execute_confirmed(server, "VACUUM"));
        assert_search_finds_london();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_rebuild_that_renumbers_is_rejected),
        SCRATCH_TEST(test_rebuild_that_keeps_rowids_passes),
        SCRATCH_TEST(test_rebuild_followed_by_repair_passes),
        IN_BOTH_JOURNAL_MODES(test_ddl_that_changes_content_is_rejected),
        SCRATCH_TEST(test_ddl_that_keeps_index_valid_passes),
        SCRATCH_TEST(test_already_invalid_index_blocks_nothing),
        IN_BOTH_JOURNAL_MODES(test_vacuum_that_renumbers_is_rejected),
        SCRATCH_TEST(test_vacuum_under_contentless_index_is_rejected),
        SCRATCH_TEST(test_rebuild_under_contentless_index_is_rejected),
        SCRATCH_TEST(test_vacuum_that_keeps_rowids_passes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

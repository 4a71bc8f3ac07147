/* Definitions that our SQLite accepts, and the application's older one does not. */
#include "support/write_case.h"

#define NEWER_VIEW "CREATE VIEW v AS SELECT group_concat(name ORDER BY id) FROM item"

static Server *start_with_version(const char *schema, uint32_t version)
{
    fixture_exec("a.db", schema);
    case_set_header_version(version);
    return server_start("a.db");
}

static void assert_all_need_approval(Server *server, const char *const *statements)
{
    for (; *statements; statements++) {
        scratch_set_case_label("%s", *statements);
        assert_error(server_call_sql(server, "execute", *statements), "CONFIRMATION_REQUIRED");
    }
}

static void test_definition_newer_than_3_40_needs_approval(void **)
{
    assert_all_need_approval(
        start_with_version(CASE_ITEMS, 3'040'001),
        (const char *[]){
            NEWER_VIEW,
            "ALTER TABLE item ADD price CHECK (price < 1_000)",
            "CREATE INDEX i ON item(concat(name, 'x'))",
            "CREATE TABLE t(a DEFAULT (unixepoch('SUBSEC')))",
            "CREATE TABLE t(a DEFAULT (strftime('%%%F', 'now')))",
            "CREATE TABLE t(a CHECK (json_valid(a, 8)), b)",
            "CREATE VIEW v AS SELECT jsonb_array(1)",
            "CREATE VIEW v AS SELECT iif(1, 2)",
            "CREATE TRIGGER g BEFORE DELETE ON item BEGIN SELECT RAISE(ABORT, 'x' || old.id); END",
            "CREATE VIRTUAL TABLE f USING fts5(a, content='', contentless_delete=1)",
            nullptr,
        });
}

static void test_definition_newer_than_3_30_needs_approval(void **)
{
    assert_all_need_approval(start_with_version(CASE_ITEMS, 3'030'000),
                             (const char *[]){
                                 "CREATE TABLE t(a INT) STRICT",
                                 "CREATE TABLE t(a, b AS (a))",
                                 "CREATE VIEW v AS SELECT name ->> 'a' FROM item",
                                 "CREATE VIEW v AS SELECT 1 IS DISTINCT FROM 2",
                                 "CREATE VIEW v AS SELECT 1 FROM item a FULL JOIN item b",
                                 nullptr,
                             });
}

static void test_definition_that_resembles_newer_feature_commits(void **)
{
    assert_ok(server_call_sql(
        start_with_version(CASE_ITEMS, 3'030'000), "execute",
        "CREATE TABLE format(strict, locale, a_1 DEFAULT '1_000', b CHECK (CAST(b AS INT)));"
        "CREATE TABLE concat(a REFERENCES format(strict), b DEFAULT (strftime('%%F', 'now')));"
        "CREATE INDEX i ON concat(a);"
        "CREATE VIEW v AS SELECT rank() OVER (ORDER BY id), sum((SELECT 1 ORDER BY 1)) OVER w "
        "FROM item WHERE id IN (SELECT id FROM item ORDER BY 1) WINDOW w AS (ORDER BY id);"
        "CREATE TRIGGER g BEFORE UPDATE ON item BEGIN SELECT RAISE(ABORT, 'x'); END;"
        "INSERT INTO item(name) VALUES (concat('a', 1_000));"));
}

static void test_definition_that_application_supports_commits(void **)
{
    assert_ok(server_call_sql(start_with_version(CASE_ITEMS, 3'044'000), "execute", NEWER_VIEW));
}

static void test_feature_already_in_schema_commits(void **)
{
    assert_ok(server_call_sql(start_with_version(CASE_ITEMS NEWER_VIEW, 3'040'001), "execute",
                              "CREATE INDEX i ON item(concat(name, 'x'))"));
}

static void test_approved_newer_definition_commits(void **)
{
    assert_ok(case_execute_confirmed(start_with_version(CASE_ITEMS, 3'040'001), NEWER_VIEW));
    assert_rows("a.db", "SELECT * FROM v", "bolt,nut,washer");
}

static void test_merge_of_newer_definition_needs_approval(void **)
{
    Server *server = start_with_version(CASE_ITEMS, 3'040'001);
    case_fork(server, "b", "main");
    case_execute_on(server, "b", NEWER_VIEW);
    assert_error(server_call(server, "merge", "{`branch`:`b`}"), "CONFIRMATION_REQUIRED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_definition_newer_than_3_40_needs_approval),
        SCRATCH_TEST(test_definition_newer_than_3_30_needs_approval),
        SCRATCH_TEST(test_definition_that_resembles_newer_feature_commits),
        SCRATCH_TEST(test_definition_that_application_supports_commits),
        SCRATCH_TEST(test_feature_already_in_schema_commits),
        SCRATCH_TEST(test_approved_newer_definition_commits),
        SCRATCH_TEST(test_merge_of_newer_definition_needs_approval),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

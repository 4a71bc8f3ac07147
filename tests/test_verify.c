/* Merge verification in isolation, on incorrect and correct results that the tests construct
 * directly. */
#include "support/support.h"

#include "db/connection.h"
#include "merge/verify.h"

#define ONE_PHONE                                                           \
    "CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, phone TEXT);" \
    "INSERT INTO customer VALUES (1, 'Ann', '111'), (2, 'Bob', '222');"
#define TWO_PHONES                                                                              \
    ONE_PHONE "ALTER TABLE customer RENAME phone TO phone_old; ALTER TABLE customer ADD phone " \
              "TEXT;"

static sqlite3 *open_state(const char *path, const char *sql)
{
    fixture_exec(path, sql);
    return fixture_open(path);
}

/* Returns the conflicts as a JSON array. */
static const cJSON *verify_states(const char *base, const char *ours, const char *theirs,
                                  const char *result)
{
    const TouchedKeys everything = {.is_unbounded = true};
    MergeReport report = {.max_bytes = 10'000};
    Error err = {};
    bool is_valid =
        verify_merge(&report,
                     &(VerifyInput){
                         .base = open_state("base.db", base),
                         .ours = open_state("ours.db", ours),
                         .theirs = open_state("theirs.db", theirs),
                         .result = open_state("result.db", result),
                         .their_changes = &everything,
                         .result_changes = &everything,
                         .tables = &(TableNames){"customer", "customer", "customer", "customer"},
                         .table_count = 1,
                     },
                     &err);
    const cJSON *conflicts =
        json_parse_or_fail(scratch_format("[%s]", buffer_get_string(&report.conflicts)));
    report_clear(&report);
    assert_int_equal(err.code, is_valid ? ERR_NONE : ERR_CONFLICT);
    assert_int_equal(is_valid, cJSON_GetArraySize(conflicts) == 0);
    return conflicts;
}

/* The result of pairing the new, empty column `phone` with the old one. */
static void test_verify_rejects_undo_that_erases_phone_numbers(void **)
{
    const cJSON *conflicts = verify_states(TWO_PHONES, TWO_PHONES, ONE_PHONE,
                                           TWO_PHONES "ALTER TABLE customer DROP phone_old");

    assert_json(conflicts, "#", "2");
    assert_json(conflicts, "0.column", "`phone`");
    assert_json(conflicts, "0.theirs.phone", "`111`");
}

static void test_verify_rejects_merge_that_leaves_values_in_new_column(void **)
{
    assert_json(verify_states(ONE_PHONE, ONE_PHONE, TWO_PHONES,
                              TWO_PHONES "UPDATE customer SET phone = phone_old, phone_old = NULL"),
                "#", "2");
}

static void test_verify_accepts_value_that_follows_rename(void **)
{
    assert_json(verify_states(ONE_PHONE, ONE_PHONE "INSERT INTO customer VALUES (3, 'Cy', '333')",
                              TWO_PHONES,
                              TWO_PHONES "INSERT INTO customer VALUES (3, 'Cy', '333', NULL)"),
                "", "[]");
}

static void test_verify_rejects_newer_value_lost_in_rename(void **)
{
    assert_json(verify_states(ONE_PHONE, ONE_PHONE "UPDATE customer SET phone = '9' WHERE id = 2",
                              TWO_PHONES, TWO_PHONES),
                "0.key", "[2]");
}

static void test_verify_rejects_changed_type(void **)
{
    static const char table[] = "CREATE TABLE customer(id INTEGER PRIMARY KEY, score);";

    assert_json(verify_states(table, table,
                              scratch_format("%s INSERT INTO customer VALUES (1, 1)", table),
                              scratch_format("%s INSERT INTO customer VALUES (1, 1.0)", table)),
                "0.column", "`score`");
}

static void test_verify_rejects_row_that_neither_side_deleted(void **)
{
    assert_json(verify_states(ONE_PHONE, ONE_PHONE, ONE_PHONE,
                              ONE_PHONE "DELETE FROM customer WHERE id = 1"),
                "0.key", "[1]");
}

static void test_verify_rejects_duplicated_keyless_row(void **)
{
    assert_json(verify_states("CREATE TABLE customer(x)", "CREATE TABLE customer(x)",
                              "CREATE TABLE customer(x); INSERT INTO customer VALUES (1)",
                              "CREATE TABLE customer(x); INSERT INTO customer VALUES (1), (1)"),
                "0.name", "`customer`");
}

static void test_verify_rejects_name_that_became_string(void **)
{
    assert_json(verify_states(ONE_PHONE, ONE_PHONE "ALTER TABLE customer RENAME phone TO mobile",
                              ONE_PHONE "CREATE VIEW v AS SELECT \"phone\" FROM customer",
                              ONE_PHONE "ALTER TABLE customer RENAME phone TO mobile;"
                                        "CREATE VIEW v AS SELECT \"phone\" FROM customer"),
                "0.name", "`v`");
}

static void test_verify_accepts_view_that_already_used_quoted_string(void **)
{
    static const char with_view[] = ONE_PHONE "CREATE VIEW v AS SELECT \"text\" FROM customer";

    assert_json(verify_states(ONE_PHONE, ONE_PHONE, with_view, with_view), "", "[]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_verify_rejects_undo_that_erases_phone_numbers),
        SCRATCH_TEST(test_verify_rejects_merge_that_leaves_values_in_new_column),
        SCRATCH_TEST(test_verify_accepts_value_that_follows_rename),
        SCRATCH_TEST(test_verify_rejects_newer_value_lost_in_rename),
        SCRATCH_TEST(test_verify_rejects_changed_type),
        SCRATCH_TEST(test_verify_rejects_row_that_neither_side_deleted),
        SCRATCH_TEST(test_verify_rejects_duplicated_keyless_row),
        SCRATCH_TEST(test_verify_rejects_name_that_became_string),
        SCRATCH_TEST(test_verify_accepts_view_that_already_used_quoted_string),
    };
    connection_init_libraries();
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Writes of the offline planner: each makes only the requested change, and has a check that detects
 * it. */
#include "support/planner_fixture.h"

/* Plans and executes `request`. Its check must be false before the write and true after it. */
static void execute_request(PlannerFixture *planner, const char *request)
{
    Error err;
    assert_true(schema_model_load(&planner->schema, scratch_get_arena(), &planner->client, &err));
    Plan plan = plan_or_fail(planner, request);
    assert_int_equal(plan.verify_count, 1);
    assert_rows("a.db", plan.verify[0], "0");
    session_release_idle(planner->direct.session);
    fixture_exec("a.db", scratch_format("PRAGMA foreign_keys = ON; %s", plan.sql));
    assert_rows("a.db", plan.verify[0], "1");
}

#define SELECT_COLUMNS(table) \
    "SELECT group_concat(name || ' ' || type) FROM pragma_table_info('" table "')"

static void test_offline_write_makes_requested_change(void **)
{
    static const char *const steps[][3] = {
        {"set the salary of employee 2 to 55.5", "SELECT sum(Salary) FROM Employee", "215.5"},
        {"change the status of project Apollo to paused", "SELECT status FROM projects",
         "paused\ndone"},
        {"update departments set city to New York and budget to 700 where city is Oslo",
         "SELECT city, budget FROM departments", "Berlin|1000.0\nNew York|700.0\nNew York|700.0"},
        {"set phone to null for all employees", "SELECT count(Phone) FROM Employee", "0"},
        {"delete departments with no employees", "SELECT id FROM departments ORDER BY id", "1\n2"},
        {"delete from projects where status is done", "SELECT id FROM projects", "1"},
        {"delete all flights", "SELECT count(*) FROM flights", "0"},
        {"create a table notes with body (required), due date, price and project id",
         SELECT_COLUMNS("notes"),
         "id INTEGER,body TEXT,due_date TEXT,price REAL,project_id INTEGER"},
        {"add an integer column called stars to notes", "SELECT count(stars) FROM notes", "0"},
        {"drop the due date column from notes",
         "SELECT \"table\" FROM pragma_foreign_key_list('notes')", "projects"},
        {"rename column body to text in notes", SELECT_COLUMNS("notes"),
         "id INTEGER,text TEXT,price REAL,project_id INTEGER,stars INTEGER"},
        {"rename notes to memos", "SELECT count(*) FROM memos", "0"},
        {"drop the memos table", "SELECT count(*) FROM sqlite_schema WHERE name = 'memos'", "0"},
    };
    PlannerFixture *planner = planner_fixture_open(company_database_sql);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        execute_request(planner, steps[i][0]);
        assert_rows("a.db", steps[i][1], steps[i][2]);
    }
}

static void test_offline_ambiguous_write_is_declined(void **)
{
    static const char *const requests[] = {
        "delete employees",
        "delete all employees where",
        "delete old projects",
        "delete 2 employees",
        "delete the last employee",
        "delete the department in Oslo",
        "delete employees in Berlin",
        "delete the phone of employee 1",
        "delete phone from employees",
        "delete 555 from employees",
        "delete Manager from employees",
        "remove employees from department Sales",
        "remove department 1 from employee 1",
        "delete all employees except",
        "remove from department Sales",
        "rename departments to",
        "delete employees with no salary",
        "drop flights",
        "drop the title column from employees",
        "set salary to 1 for employees",
        "set the salary of all employees to double",
        "set the state of all employees to uppercase",
        "set the hire date of employee 1 to Today",
        "set the salary of employee 1 to 5 more",
        "update the employees",
        "create a table flights with price",
        "create a table pets with a name for each owner",
        "insert 5 employees in Sales",
        "insert 1001 sample employees",
        "add employee Ann",
    };
    const PlannerFixture *planner = planner_fixture_open(company_database_sql);
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        assert_request_declined(planner, requests[i]);
}

static void test_sample_rows_satisfy_constraints(void **)
{
    static const char *const tables[][2] = {
        {"departments", "123"},     {"Employee", "124"}, {"projects", "122"},
        {"\"time sheets\"", "123"}, {"airports", "122"}, {"flights", "121"},
    };
    PlannerFixture *planner = planner_fixture_open(company_database_sql);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (int repetition = 0; repetition < 2; repetition++)
            execute_request(planner, scratch_format("insert 60 sample rows into %s", tables[i][0]));
        assert_rows("a.db", scratch_format("SELECT count(*) FROM %s", tables[i][0]), tables[i][1]);
    }
    assert_rows("a.db",
                "SELECT count(date(HireDate)), count(DISTINCT DepartmentId) > 20 FROM Employee",
                "123|1");
}

static const char USERS_AND_CARDS_SQL[] =
    "CREATE TABLE users (id INTEGER PRIMARY KEY, email TEXT NOT NULL);"
    "CREATE UNIQUE INDEX one_email ON users (email);"
    "CREATE TABLE cards (user_id INTEGER NOT NULL UNIQUE REFERENCES users)";

static void test_sample_rows_without_parent_row_are_declined(void **)
{
    assert_request_declined(planner_fixture_open(USERS_AND_CARDS_SQL), "add 1 sample card");
}

static void test_sample_rows_after_delete_avoid_existing_unique_values(void **)
{
    PlannerFixture *planner = planner_fixture_open(USERS_AND_CARDS_SQL);
    execute_request(planner, "add 4 sample users");
    fixture_exec("a.db", "DELETE FROM users WHERE id < 3");
    execute_request(planner, "fill users with 3 rows");
    assert_rows("a.db", "SELECT count(*) FROM users WHERE email LIKE '%_@example.com'", "5");
}

static void test_sample_rows_exceeding_unused_parent_keys_are_declined(void **)
{
    PlannerFixture *planner = planner_fixture_open(USERS_AND_CARDS_SQL);
    execute_request(planner, "add 5 sample users");
    execute_request(planner, "add 3 sample cards");
    assert_request_declined(planner, "add 3 sample cards");
}

static void test_sample_rows_omit_generated_columns(void **)
{
    PlannerFixture *planner =
        planner_fixture_open("CREATE TABLE items (price INT, tax AS (price / 5))");
    execute_request(planner, "add 2 sample items");
    assert_rows("a.db", "SELECT count(tax) FROM items", "2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_offline_write_makes_requested_change),
        SCRATCH_TEST(test_offline_ambiguous_write_is_declined),
        SCRATCH_TEST(test_sample_rows_satisfy_constraints),
        SCRATCH_TEST(test_sample_rows_without_parent_row_are_declined),
        SCRATCH_TEST(test_sample_rows_after_delete_avoid_existing_unique_values),
        SCRATCH_TEST(test_sample_rows_exceeding_unused_parent_keys_are_declined),
        SCRATCH_TEST(test_sample_rows_omit_generated_columns),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Queries of the offline planner: each returns the expected rows or is declined. */
#include "support/planner_fixture.h"
#include "support/shell.h"

#include <string.h>

static const char *const query_cases[][2] = {
    {"How many tables are there?", "6"},
    {"how many columns does the airports table have", "2"},
    {"describe airports", "code|TEXT|0|NULL|1\nname|TEXT|0|NULL|0"},
    {"count the employees", "4"},
    {"HOW MANY TIME_SHEETS ARE THERE", "3"},
    {"show departments in berlin", "1|Sales|Berlin|1000.0"},
    {"names of employees in Research and Design with a salary over 60", "Cy|Legal"},
    {"first names of employees in the Sales department", "Ann"},
    {"first name and job title of employees whose last name is 'O'Neil'", "Bo|Engineer"},
    {"first names of employees in ON", "Ann"},
    {"how many employees are engineers or interns", "3"},
    {"how many employees are not active", "1"},
    {"how many employees have no phone", "3"},
    {"how many employees have a phone", "1"},
    {"count employees where salary is at least 70", "2"},
    {"count employees with salary between 50 and 70", "2"},
    {"first names of employees with salary above average", "Ann"},
    {"first names of employees hired in 2021", "Bo"},
    {"first names of employees hired after December 2021", "Cy"},
    {"first names of employees hired before 2021-12-31", "Ann"},
    {"titles of projects from February 29, 2024", "100% Cotton"},
    {"titles of projects longer than 10 minutes", "100% Cotton"},
    {"count projects whose title contains '%'", "1"},
    {"count projects whose title starts with '_'", "0"},
    {"what is the salary of Ann Lee", "90.0"},
    {"what is Ann Lee's salary", "90.0"},
    {"job title of employee 4", "Intern"},
    {"lowest and highest salary", "50.0|90.0"},
    {"how many different job titles are there", "3"},
    {"average salary per department", "Sales|90.0\nResearch and Design|60.0"},
    {"number of employees by job title", "Engineer|2\nIntern|1\nManager|1"},
    {"count departments by cities", "Berlin|1\nOslo|2"},
    {"list the cities", "Berlin\nOslo"},
    {"name and city of the department with the most employees", "Research and Design|Oslo"},
    {"ids of departments with at least 3 employees", "2"},
    {"count flights under $100", "1"},
    {"number of projects per year", "2023|1\n2024|1"},
    {"total hours per project", "Apollo|10.0\n100% Cotton|1.0"},
    {"total budget of departments with employees", "3000.0"},
    {"which department has the most employees", "Research and Design|3"},
    {"top 1 employees by total hours", "Cy|Legal|7.0"},
    {"which city has the most departments", "Oslo|2"},
    {"how many departments have more than 2 employees", "1"},
    {"names of departments with no employees", "Legal"},
    {"first name of the employee with the lowest salary", "Bo"},
    {"names of the top 2 departments by budget", "Research and Design\nSales"},
    {"title of the longest project", "100% Cotton"},
    {"airports with their codes", "North|AAA\nSouth|BBB"},
    {"list department names sorted by budget descending", "Research and Design\nSales\nLegal"},
    {"select name and budget from departments where city is Berlin", "Sales|1000.0"},
};

static void test_offline_query_returns_expected_rows(void **)
{
    const PlannerFixture *planner = planner_fixture_open(company_database_sql);
    for (size_t i = 0; i < COUNT_OF(query_cases); i++) {
        Plan plan = plan_or_fail(planner, query_cases[i][0]);
        assert_rows("a.db", plan.sql, query_cases[i][1]);
        assert_int_equal(plan.verify_count, 0);
    }
}

static void test_offline_ambiguous_or_invalid_query_is_declined(void **)
{
    static const char *const requests[] = {
        "",
        "employees in",
        "employees in IN",
        "employees in Atlantis",
        "employees who live in Oslo",
        "employees who work for the Manager",
        "how many employees does Ann Lee have",
        "employees whose job title is senior",
        "employees in Sales and in Berlin or active",
        "employees who are not engineers and active",
        "employees in ON and in BC",
        "departments whose employees are all active",
        "departments with no employees hired in 2020",
        "departments with fewer than 2 employees",
        "which department has the fewest employees",
        "total budget per employee",
        "average budget of employees",
        "average salary of the top 2 employees by salary",
        "employee with the highest salary in each department",
        "employees with the highest salary",
        "top 3 employees",
        "sum of employee ids",
        "names of employees and departments",
        "projects done in 2024",
        "projects from February 30, 2024",
        "flights in 2023",
        "departments and their employees",
        "top 2 cities by budget",
        "budget of Oslo",
        "how many live projects are there",
        "employees who are working",
        "average budget by departments",
        "departments with projects",
        "is Ann Lee active",
        "what is in project Apollo",
        "employees named 'Ann",
        "employees \xff",
    };
    const PlannerFixture *planner = planner_fixture_open(company_database_sql);
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        assert_request_declined(planner, requests[i]);
    assert_request_declined(planner, scratch_format("%semployees", scratch_repeat("the ", 200)));
}

static void test_offline_ambiguity_error_names_both_columns(void **)
{
    static const char *const cases[][3] = {
        {"employees in Legal", "Employee.LastName", "departments.name"},
        {"number of flights per airport", "flights.origin", "flights.destination"},
        {"employees with no projects", "projects.lead_id", "time sheets.employee_id"},
    };
    const PlannerFixture *planner = planner_fixture_open(company_database_sql);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error err = assert_request_declined(planner, cases[i][0]);
        assert_contains(err.message, cases[i][1]);
        assert_contains(err.message, cases[i][2]);
    }
}

static const char LIBRARY_SQL[] =
    "CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT, year INT, added_on DATE);"
    "CREATE TABLE loans (book_id INTEGER REFERENCES books, loan_date DATE);"
    "INSERT INTO books VALUES (1, '1984', 1949, '2020-01-01');"
    "INSERT INTO loans VALUES (1, '2024-05-05')";

static void test_offline_group_by_year_uses_subject_date(void **)
{
    const char *sql =
        plan_or_fail(planner_fixture_open(LIBRARY_SQL), "number of loans per year").sql;
    assert_rows("a.db", sql, "2024|1");
    assert_contains(sql, " AS \"year\"");
}

static void test_offline_number_matching_two_columns_is_declined(void **)
{
    const PlannerFixture *planner = planner_fixture_open(LIBRARY_SQL);
    assert_request_declined(planner, "books from 1949");
    assert_request_declined(planner, "loans of the book 1984");
}

static void test_offline_join_on_composite_key_is_declined(void **)
{
    const PlannerFixture *planner = planner_fixture_open(
        "CREATE TABLE shelves (room INT, slot INT, PRIMARY KEY (room, slot));"
        "CREATE TABLE boxes (a INT, b INT, FOREIGN KEY (a, b) REFERENCES shelves)");
    assert_contains(assert_request_declined(planner, "boxes with no shelves").message, "composite");
}

static void test_offline_sql_request_is_unchanged(void **)
{
    static const char *const statements[] = {
        "select name from departments",
        "SELECT 1",
        "delete from flights where price is null",
        "drop table flights;",
        "with n(x) as (values (1)) select x from n",
        "create table t (a, b)",
        "-- first\nupdate flights set price = 1; select * from nowhere",
        "PRAGMA user_version",
    };
    const PlannerFixture *planner = planner_fixture_open(company_database_sql);
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        assert_string_equal(plan_or_fail(planner, statements[i]).sql, statements[i]);
}

static void test_offline_identifiers_and_values_are_quoted(void **)
{
    const PlannerFixture *planner = planner_fixture_open(
        "CREATE TABLE \"group\" (\"a\"\"b\" TEXT, \"select\" INTEGER);"
        "INSERT INTO \"group\" VALUES ('x''); DROP TABLE y; --', 1), ('z', 2)");
    assert_rows("a.db", plan_or_fail(planner, "groups with \"x'); DROP TABLE y; --\"").sql,
                "x'); DROP TABLE y; --|1");
}

static void test_offline_typographic_punctuation_is_normalized(void **)
{
    static const char *const cases[][2] = {
        {"what\u2019s Ann\u00a0Lee\u2019s salary\u202f?", "90.0"},
        {"count employees who don\u2019t have a phone", "3"},
        {"first names of employees with last name O\u2019Neil", "Bo"},
        {"first names of employees whose last name is \u201cO\u2019Neil\u201d\u00a0?", "Bo"},
        {"count employees in Research\u00a0and\u00a0Design", "3"},
        {"count employees with salary over \u22125", "3"},
        {"select budget from departments where city = \u2018Berlin\u2019", "1000.0"},
    };
    const PlannerFixture *planner = planner_fixture_open(company_database_sql);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_rows("a.db", plan_or_fail(planner, cases[i][0]).sql, cases[i][1]);
}

static void test_offline_quoted_value_is_not_normalized(void **)
{
    const PlannerFixture *planner = planner_fixture_open(company_database_sql);
    assert_contains(plan_or_fail(planner, "set the title of project 1 to 'a\u00a0b\u2019s'").sql,
                    "'a\u00a0b\u2019s'");
}

static void test_offline_aggregate_has_alias(void **)
{
    Plan plan =
        plan_or_fail(planner_fixture_open(company_database_sql), "highest budget of departments");
    assert_rows("a.db", scratch_format("SELECT max_budget FROM (%s)", plan.sql), "2000.0");
}

static void test_schema_model_loads_all_pages(void **)
{
    const char *sql = "BEGIN;";
    for (int i = 0; i < 300; i++)
        sql = scratch_format("%sCREATE TABLE t%03d (%s TEXT);", sql, i, scratch_repeat("c", 100));
    const PlannerFixture *planner = planner_fixture_open(scratch_format("%sCOMMIT", sql));
    assert_rows("a.db", plan_or_fail(planner, "count t299").sql, "0");
}

static void test_offline_unknown_word_at_any_position_is_declined(void **)
{
    const PlannerFixture *planner = planner_fixture_open(company_database_sql);
    for (size_t i = 0; i < COUNT_OF(query_cases); i++) {
        const char *request = query_cases[i][0];
        assert_request_declined(planner, scratch_format("blick %s", request));
        assert_request_declined(planner, scratch_format("%s blick", request));
        for (const char *space = request; (space = strchr(space, ' ')); space++)
            assert_request_declined(
                planner, scratch_format("%.*s blick%s", (int)(space - request), request, space));
    }
}

static unsigned next_random(unsigned *seed)
{
    *seed = *seed * 1103515245U + 12345U;
    return *seed >> 16;
}

static void test_offline_condition_order_does_not_change_rows(void **)
{
    const char *clauses[][2] = {
        {"with salary over 55", "Salary > 55"},
        {"hired since 2021", "HireDate >= '2021'"},
        {"in Oslo", "DepartmentId > 1"},
        {"that are active", "IsActive"},
        {"whose job title is not Intern", "JobTitle <> 'Intern'"},
        {"without a phone", "EmployeeId > 1"},
    };
    const PlannerFixture *planner = planner_fixture_open(company_database_sql);
    unsigned seed = 7;
    for (int iteration = 0; iteration < 100; iteration++) {
        const char *request = "employees", *sql = "SELECT * FROM Employee WHERE 1";
        for (unsigned used_mask = 0, attempt = 0; attempt < 4; attempt++) {
            unsigned index = next_random(&seed) % COUNT_OF(clauses);
            if (used_mask & 1U << index)
                continue;
            request =
                scratch_format("%s%s %s", request, used_mask ? " and" : "", clauses[index][0]);
            sql = scratch_format("%s AND %s", sql, clauses[index][1]);
            used_mask |= 1U << index;
        }
        assert_rows("a.db", plan_or_fail(planner, request).sql, fixture_query_rows("a.db", sql));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_offline_query_returns_expected_rows),
        SCRATCH_TEST(test_offline_ambiguous_or_invalid_query_is_declined),
        SCRATCH_TEST(test_offline_ambiguity_error_names_both_columns),
        SCRATCH_TEST(test_offline_group_by_year_uses_subject_date),
        SCRATCH_TEST(test_offline_number_matching_two_columns_is_declined),
        SCRATCH_TEST(test_offline_join_on_composite_key_is_declined),
        SCRATCH_TEST(test_offline_sql_request_is_unchanged),
        SCRATCH_TEST(test_offline_identifiers_and_values_are_quoted),
        SCRATCH_TEST(test_offline_typographic_punctuation_is_normalized),
        SCRATCH_TEST(test_offline_quoted_value_is_not_normalized),
        SCRATCH_TEST(test_offline_aggregate_has_alias),
        SCRATCH_TEST(test_schema_model_loads_all_pages),
        SCRATCH_TEST(test_offline_unknown_word_at_any_position_is_declined),
        SCRATCH_TEST(test_offline_condition_order_does_not_change_rows),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

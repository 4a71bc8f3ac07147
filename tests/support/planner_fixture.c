#include "support/planner_fixture.h"

const char company_database_sql[] =
    "CREATE TABLE departments (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, city TEXT,"
    "  budget REAL CHECK (budget BETWEEN 500 AND 9000));"
    "CREATE TABLE Employee (EmployeeId INTEGER PRIMARY KEY, FirstName TEXT NOT NULL,"
    "  LastName TEXT NOT NULL, JobTitle TEXT, Salary REAL, HireDate TEXT, IsActive INTEGER,"
    "  Phone TEXT, State TEXT, Boss INTEGER REFERENCES Employee,"
    "  DepartmentId INTEGER NOT NULL REFERENCES departments);"
    "CREATE TABLE projects (id INTEGER PRIMARY KEY, title TEXT, lead_id INTEGER REFERENCES "
    "Employee,"
    "  status TEXT NOT NULL CHECK (status IN ('open', 'done', 'paused')), created_at TEXT,"
    "  seconds INTEGER CHECK (seconds > 200));"
    "CREATE TABLE \"time sheets\" (employee_id INTEGER REFERENCES Employee ON DELETE CASCADE,"
    "  project_id INTEGER REFERENCES projects ON DELETE CASCADE, hours REAL NOT NULL,"
    "  PRIMARY KEY (employee_id, project_id));"
    "CREATE TABLE airports (code TEXT PRIMARY KEY, name TEXT);"
    "CREATE TABLE flights (id INTEGER PRIMARY KEY, origin TEXT REFERENCES airports,"
    "  destination TEXT REFERENCES airports, booked_at INTEGER, price REAL);"
    "INSERT INTO departments VALUES (1, 'Sales', 'Berlin', 1000), (2, 'Research and Design', "
    "'Oslo',"
    "  2000), (3, 'Legal', 'Oslo', 600);"
    "INSERT INTO Employee VALUES"
    "  (1, 'Ann', 'Lee', 'Manager', 90, '2020-03-01', 1, '555', 'ON', NULL, 1),"
    "  (2, 'Bo', 'O''Neil', 'Engineer', 50, '2021-12-31 18:00', 0, NULL, 'OR', 1, 2),"
    "  (3, 'Cy', 'Legal', 'Engineer', 70, '2022-01-01', 1, '', 'BC', 1, 2),"
    "  (4, 'Di', 'Roy', 'Intern', NULL, NULL, 1, NULL, NULL, 2, 2);"
    "INSERT INTO projects VALUES (1, 'Apollo', 1, 'open', '2023-05-05', 300),"
    "  (2, '100% Cotton', 1, 'done', '2024-02-29', 900);"
    "INSERT INTO \"time sheets\" VALUES (2, 1, 4), (3, 1, 6), (3, 2, 1);"
    "INSERT INTO airports VALUES ('AAA', 'North'), ('BBB', 'South');"
    "INSERT INTO flights VALUES (1, 'AAA', 'BBB', 1700000000, 80);";

static CallResult call_in_process(Buffer *reply, const ToolClient *client, const Call *call)
{
    return session_call(reply, client->context, call);
}

static bool close_session(void *direct)
{
    direct_close(direct);
    return true;
}

PlannerFixture *planner_fixture_open(const char *sql)
{
    PlannerFixture *planner = arena_allocate(scratch_get_arena(), sizeof *planner);
    Error err;
    fixture_exec("a.db", sql);
    direct_open(&planner->direct);
    scratch_defer(close_session, &planner->direct);
    planner->client = (ToolClient){.send = call_in_process, .context = planner->direct.session};
    assert_true(schema_model_load(&planner->schema, scratch_get_arena(), &planner->client, &err));
    return planner;
}

Plan plan_or_fail(const PlannerFixture *planner, const char *request)
{
    Plan plan;
    Error err;
    scratch_set_case_label("%s", request);
    if (!offline_plan_request(&plan, scratch_get_arena(), planner->schema, request, &err))
        fail_msg("declined: %s", err.message);
    return plan;
}

Error assert_request_declined(const PlannerFixture *planner, const char *request)
{
    Plan plan;
    Error err;
    scratch_set_case_label("%s", request);
    if (offline_plan_request(&plan, scratch_get_arena(), planner->schema, request, &err))
        fail_msg("expected the request to be declined, but got: %s", plan.sql);
    assert_int_equal(err.code, ERR_BAD_ARGUMENT);
    assert_true(err.message[0] && err.hint[0]);
    return err;
}

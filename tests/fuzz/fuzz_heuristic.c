/* Each input line is a request to the offline planner. It must be declined with a message, be
 * passed through, or produce one statement that compiles and has checks if it writes. */
#include "fuzz.h"

#include "base/string_utils.h"
#include "support/planner_fixture.h"

#include <sqlite3.h>

static void check_request(const PlannerFixture *planner, sqlite3 *db, const char *request)
{
    Plan plan;
    Error err;
    scratch_set_case_label("%s", request);
    if (!offline_plan_request(&plan, scratch_get_arena(), planner->schema, request, &err)) {
        assert_int_equal(err.code, ERR_BAD_ARGUMENT);
        assert_true(err.message[0] && err.hint[0] &&
                    utf8_is_valid(err.message, strlen(err.message)));
        return;
    }
    if (strcmp(plan.sql, request) == 0)
        return;

    sqlite3_stmt *stmt;
    const char *tail;
    if (sqlite3_prepare_v2(db, plan.sql, -1, &stmt, &tail) != SQLITE_OK) {
        /* SQLite may reject generated DDL for reasons that the planner does not check. */
        assert_true(plan.verify_count > 0 && strchr("AC", plan.sql[0]));
        assert_null(strstr(sqlite3_errmsg(db), "syntax error"));
        return;
    }
    bool is_write = !sqlite3_stmt_readonly(stmt);
    sqlite3_finalize(stmt);
    assert_string_equal(tail, "");
    assert_int_equal(is_write, plan.verify_count > 0);
}

static void run_input(const char *input, size_t length)
{
    const PlannerFixture *planner = planner_fixture_open(
        scratch_format("PRAGMA synchronous = OFF; BEGIN; %s COMMIT", company_database_sql));
    sqlite3 *db = fixture_open("a.db");
    for (size_t offset = 0, line_length; offset < length; offset += line_length + 1) {
        line_length = strcspn(input + offset, "\n");
        check_request(planner, db, arena_copy(scratch_get_arena(), input + offset, line_length));
    }
}

static const Seed seeds[] = {
    SEED("top 2 departments by number of employees hired after March 3, 2020\n"
         "average salary of engineers per department sorted by average salary desc\n"
         "names of employees in ON or 'BC' with no phone and salary between 1 and $2,000"),
    SEED("which city has the most departments?\nthe longest project with their titles\n"
         "how many departments have more than 2 employees\ndescribe the time sheets table"),
    SEED("set the job title of employee Ann Lee to Chief Clerk, salary = 3\n"
         "delete open projects whose title contains \"%\" or seconds >= 5\ninsert 3 sample time "
         "sheets"),
    SEED("create a table pets with name (text, unique), age default 1 and project id\n"
         "rename column city to town in departments\nadd a note column to flights\nselect 1"),
};

const FuzzTarget fuzz_target = {
    .run = run_input,
    .needs_scratch = true,
    .seeds = seeds,
    .seed_count = COUNT_OF(seeds),
    .dictionary =
        "employees departments projects flights airports salary name hours status per each by "
        "not no or and with in of the total count most first top 5 2021 Oslo Sales open is their "
        "distinct sorted to set all column table 's ' \" , ( ) = \n",
    .mutation_count = 300,
};

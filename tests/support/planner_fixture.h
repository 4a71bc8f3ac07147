/* planner_fixture.h: runs the offline planner on "a.db" in the test's process. */
#ifndef SUPPORT_PLANNER_FIXTURE_H
#define SUPPORT_PLANNER_FIXTURE_H

#include "support/direct.h"

#include "planner/offline.h"

/* A sample database with NULLs, a junction table, a role-named foreign key, and two foreign keys to
 * one parent. */
extern const char company_database_sql[];

typedef struct {
    DirectSession direct;
    ToolClient client;
    SchemaModel *schema;
} PlannerFixture;

/* Creates "a.db" from `sql`. The fixture is freed when the test ends. */
PlannerFixture *planner_fixture_open(const char *sql);
/* Fails the test if `request` is declined. */
Plan plan_or_fail(const PlannerFixture *planner, const char *request);
/* Asserts that `request` fails with ERR_BAD_ARGUMENT, a message and a hint. Returns the error. */
Error assert_request_declined(const PlannerFixture *planner, const char *request);

#endif

#include "support/merge_case.h"

#include <string.h>

const char *case_diverge(Server *server, const char *branch_sql, const char *application_sql)
{
    static int branch_count;
    const char *name = scratch_format("b%d", ++branch_count);

    case_fork(server, name, "main");
    case_execute_on(server, name, branch_sql);
    fixture_exec("a.db", application_sql);
    return name;
}

const cJSON *case_execute_then_write_externally(Server *server, const char *sql,
                                                const char *application_sql)
{
    const cJSON *operation = case_execute_on(server, "main", sql);
    fixture_exec("a.db", application_sql);
    return operation;
}

static const cJSON *check_conflict(const cJSON *result, const char *expected_dump)
{
    assert_error(result, "CONFLICT");
    assert_non_null(json_get_at(result, "conflicts.0.reason"));
    assert_dump(expected_dump);
    return result;
}

const cJSON *assert_merge_conflict(Server *server, const char *branch, const char *extra_arguments)
{
    const char *before = case_dump();
    return check_conflict(case_merge(server, branch, extra_arguments), before);
}

const cJSON *assert_undo_conflict(Server *server, const cJSON *operation,
                                  const char *extra_arguments)
{
    const char *before = case_dump();
    return check_conflict(case_undo(server, operation, extra_arguments), before);
}

const char *case_dump_with_rowids(void)
{
    const char *selects = fixture_query_rows(
        "a.db",
        "SELECT (SELECT printf('SELECT %s%s FROM \"%w\" NOT INDEXED;',"
        "   iif(t.sql LIKE '%WITHOUT ROWID%', '', '_rowid_,'),"
        "   group_concat(printf('quote(\"%w\")', c.name)), t.name)"
        " FROM pragma_table_info(t.name) c) FROM sqlite_schema t"
        " WHERE type = 'table' AND rootpage > 0 AND name <> 'sqlite_sequence' ORDER BY name");
    const char *dump = fixture_query_rows(
        "a.db",
        "SELECT type, name, tbl_name, sql FROM sqlite_schema WHERE name <> 'sqlite_sequence'"
        " ORDER BY name; PRAGMA user_version");
    return scratch_format("%s\n%s", dump, fixture_query_rows("a.db", selects));
}

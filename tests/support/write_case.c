#include "support/write_case.h"

#include "base/bytes.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

CaseMode case_modes[4] = {{false, false}, {false, true}, {true, false}, {true, true}};

static const CaseMode *get_mode(void **state)
{
    return *state ? *state : &case_modes[0];
}

bool case_is_wal(void **state)
{
    return get_mode(state)->is_wal;
}

Server *case_start(void **state, const char *sql, const char *flags)
{
    fixture_exec("a.db", sql);
    if (case_is_wal(state))
        fixture_exec("a.db", "PRAGMA journal_mode=WAL");
    scratch_setenv("LOCALDB_SANDBOX_MAX_MB", get_mode(state)->uses_overlay ? "0" : nullptr);
    return server_start(scratch_format("%s%sa.db", flags, flags[0] ? " " : ""));
}

const char *case_format_numbers_sql(const char *table, int row_count)
{
    return scratch_format("CREATE TABLE %s(id INTEGER PRIMARY KEY, v);"
                          "WITH c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < %d) "
                          "INSERT INTO %s SELECT i, i FROM c;",
                          table, row_count, table);
}

const cJSON *case_call(Server *server, const char *tool, const char *sql,
                       const char *extra_arguments)
{
    return server_call(server, tool, "{`sql`:%s%s}", json_quote_string(sql), extra_arguments);
}

const cJSON *case_execute_confirmed(Server *server, const char *sql)
{
    return case_call(server, "execute", sql, ",`confirmDestructive`:true");
}

const cJSON *case_restore(Server *server, const cJSON *result)
{
    return server_call(server, "restore_snapshot", "{`snapshotId`:`%s`,`confirmDestructive`:true}",
                       json_get_string_at(result, "snapshotId"));
}

void case_exec(sqlite3 *db, const char *sql)
{
    if (sqlite3_exec(db, sql, nullptr, nullptr, nullptr) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(db));
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *case_format_impact(const cJSON *result)
{
    const cJSON *tables = json_get_at(result, "impact.tables");
    const char **lines =
        arena_allocate(scratch_get_arena(), sizeof *lines * cJSON_GetArraySize(tables) + 1);
    const char *joined = "";
    const cJSON *table = nullptr;
    size_t count = 0;

    if (!tables)
        return json_to_string(result);
    cJSON_ArrayForEach (table, tables) {
        const char *counts =
            scratch_format("+%s -%s ~%s", json_to_string(json_get_at(table, "added")),
                           json_to_string(json_get_at(table, "removed")),
                           json_to_string(json_get_at(table, "changed")));

        if (strcmp(counts, "+0 -0 ~0") != 0)
            lines[count++] = scratch_format("%s %s", json_get_string_at(table, "table"), counts);
    }
    qsort(lines, count, sizeof *lines, compare_strings);
    for (size_t i = 0; i < count; i++)
        joined = scratch_format("%s%s%s", joined, i ? ", " : "", lines[i]);
    return joined;
}

const char *case_dump(void)
{
    /* Generates one SELECT for each stored table. quote() makes the type of each value visible. */
    const char *selects = fixture_query_rows(
        "a.db", "SELECT (SELECT printf('SELECT %s FROM \"%w\" NOT INDEXED;',"
                "                      group_concat(printf('quote(\"%w\")', c.name)), t.name)"
                "        FROM pragma_table_info(t.name) c)"
                "FROM sqlite_schema t WHERE type = 'table' AND rootpage > 0 ORDER BY name");
    const char *dump = scratch_format(
        "%s\n%s\n%s",
        fixture_query_rows("a.db", "SELECT name, sql FROM sqlite_schema ORDER BY name"),
        fixture_query_rows("a.db", "PRAGMA user_version"),
        fixture_query_rows("a.db", "PRAGMA journal_mode"));

    for (const char *end = nullptr; (end = strchr(selects, ';')); selects = end + 1)
        dump = scratch_format(
            "%s\n\n%s", dump,
            fixture_query_rows("a.db", scratch_format("%.*s", (int)(end - selects), selects)));
    return dump;
}

const cJSON *assert_write_round_trip(Server *server, const char *sql, const char *impact)
{
    const char *before = case_dump();
    const cJSON *preview = server_call_sql(server, "preview", sql);

    assert_ok(preview);
    assert_impact(preview, impact);
    assert_dump(before);

    const cJSON *executed = case_call(server, "execute", sql,
                                      scratch_format(",`confirmDestructive`:true,`previewId`:`%s`",
                                                     json_get_string_at(preview, "previewId")));

    assert_ok(executed);
    assert_impact(executed, impact);
    assert_string_equal(json_to_string(json_get_at(executed, "impact.schema")),
                        json_to_string(json_get_at(preview, "impact.schema")));

    const char *after = case_dump();
    const cJSON *restored = case_restore(server, executed);

    assert_ok(restored);
    assert_dump(before);
    assert_ok(case_restore(server, restored));
    assert_dump(after);
    return executed;
}

const cJSON *assert_sql_rejected(Server *server, const char *sql, const char *code)
{
    const char *before = case_dump();

    assert_error(server_call_sql(server, "preview", sql), code);

    const cJSON *failure = case_execute_confirmed(server, sql);

    assert_error(failure, code);
    assert_true(strlen(json_get_string_at(failure, "error.hint")) > 0);
    assert_dump(before);
    return failure;
}

const cJSON *case_undo(Server *server, const cJSON *result, const char *extra_arguments)
{
    return server_call(server, "undo", "{`operationId`:`%s`,`confirmDestructive`:true%s}",
                       json_get_string_at(result, "operationId"), extra_arguments);
}

void case_fork(Server *server, const char *name, const char *from)
{
    assert_ok(
        server_call(server, "branch", "{`action`:`create`,`name`:`%s`,`from`:`%s`}", name, from));
}

const cJSON *case_execute_on(Server *server, const char *branch, const char *sql)
{
    const cJSON *executed = case_call(
        server, "execute", sql, scratch_format(",`branch`:`%s`,`confirmDestructive`:true", branch));

    assert_ok(executed);
    return executed;
}

const cJSON *case_merge(Server *server, const char *branch, const char *extra_arguments)
{
    return server_call(server, "merge", "{`branch`:`%s`,`confirmDestructive`:true%s}", branch,
                       extra_arguments);
}

void case_set_header_version(uint32_t version)
{
    constexpr size_t VERSION_OFFSET = 96;
    size_t size;
    uint8_t *content = (uint8_t *)scratch_read(&size, "a.db");
    bytes_put32(content + VERSION_OFFSET, version);
    scratch_write("a.db", content, size);
}

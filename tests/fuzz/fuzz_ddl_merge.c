/* The input is base, ours and theirs, separated by '|'. Each is the SQL after "CREATE TABLE t(". No
 * input may crash the merge. If SQLite accepts the definitions, the merge must preserve a change
 * made by one side only, and ADD COLUMN must accept each column from ddl_find_added_columns(). */
#include "fuzz.h"

#include "diff/ddl_merge.h"

#include <sqlite3.h>

enum { BASE, OURS, THEIRS, SIDE_COUNT };

/* Runs the first statement of `sql`. Returns its first value, or nullptr on an error. */
static const char *query_string(Arena *arena, sqlite3 *db, const char *sql)
{
    sqlite3_stmt *stmt;
    const char *value = "";

    if (sqlite3_prepare_v2(db, sql, -1, &stmt, nullptr) != SQLITE_OK)
        return nullptr;
    if (sqlite3_step(stmt) == SQLITE_ROW)
        value = arena_copy_string(arena, (const char *)sqlite3_column_text(stmt, 0));
    return sqlite3_finalize(stmt) == SQLITE_OK ? value : nullptr;
}

static const char DEFINITION_QUERY[] = "SELECT sql FROM sqlite_schema WHERE name = 't'";
static const char COLUMNS_QUERY[] =
    "SELECT group_concat(lower(name) || ':' || \"notnull\" || hidden) "
    "FROM pragma_table_xinfo('t')";

/* Creates a table from `sql`, adds the columns `added`, and returns the first value of `query`.
 * Returns nullptr if a statement fails. */
static const char *query_new_table(Arena *arena, const char *sql, StringVector added,
                                   const char *query)
{
    sqlite3 *db;

    assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
    bool ok = query_string(arena, db, sql);
    for (size_t i = 0; ok && i < added.count; i++)
        ok = query_string(arena, db,
                          arena_format(arena, "ALTER TABLE t ADD COLUMN %s", added.items[i]));
    const char *value = ok ? query_string(arena, db, query) : nullptr;
    sqlite3_close(db);
    return value;
}

static void check_columns(Arena *arena, const char *sql, StringVector added, const char *expected)
{
    assert_non_null(sql);
    const char *columns = query_new_table(arena, sql, added, COLUMNS_QUERY);
    assert_non_null(columns);
    assert_string_equal(columns, query_new_table(arena, expected, (StringVector){}, COLUMNS_QUERY));
}

static void check_against_sqlite(Arena *arena, const char *base, const char *ours)
{
    StringVector added = {};

    check_columns(arena, ddl_merge_table(arena, base, ours, base, false), added, ours);
    check_columns(arena, ddl_merge_table(arena, base, ours, ours, true), added, ours);
    assert_non_null(ddl_merge_table(arena, base, base, ours, true));
    if (ddl_find_added_columns(&added, arena, base, ours))
        check_columns(arena, base, added, ours);
    free(added.items);
}

static void run_input(const char *input, size_t /* length */)
{
    Arena arena = {};
    const char *sql[SIDE_COUNT];
    StringVector added = {};

    for (int side = BASE; side < SIDE_COUNT; side++) {
        size_t side_length = strcspn(input, "|");
        sql[side] = arena_format(&arena, "CREATE TABLE t(%.*s", (int)side_length, input);
        input += side_length + (input[side_length] != '\0');
    }
    ddl_merge_table(&arena, sql[BASE], sql[OURS], sql[THEIRS], false);
    ddl_find_added_columns(&added, &arena, sql[BASE], sql[THEIRS]);
    ddl_get_content_table(&arena, sql[THEIRS]);
    assert_true(ddl_is_equivalent(sql[BASE], sql[OURS]) == ddl_is_equivalent(sql[OURS], sql[BASE]));

    const char *base = query_new_table(&arena, sql[BASE], (StringVector){}, DEFINITION_QUERY);
    const char *ours =
        base ? query_new_table(&arena, sql[OURS], (StringVector){}, DEFINITION_QUERY) : nullptr;
    if (ours)
        check_against_sqlite(&arena, base, ours);
    free(added.items);
    arena_free(&arena);
}

static const Seed seeds[] = {
    SEED("a, b)|a, b, c TEXT NOT NULL DEFAULT 'x,)')|z, b INT)"),
    SEED("a INT, PRIMARY KEY(a)) STRICT|\"a\" INT, [b] ANY, PRIMARY KEY(a)) STRICT|a INT)"),
    SEED("a PRIMARY KEY) WITHOUT ROWID|a PRIMARY KEY /* , */, b AS (a + 1))|a, content='t')"),
    SEED("a, b, CHECK (a > 0))|b, CONSTRAINT k FOREIGN KEY (b) REFERENCES u -- )\n)|a, UNIQUE(a))"),
};

const FuzzTarget fuzz_target = {
    .run = run_input,
    .seeds = seeds,
    .seed_count = COUNT_OF(seeds),
    .dictionary =
        "( ) , | ' \" ` -- /* */ \n ,d CONSTRAINT UNIQUE CHECK(1) DEFAULT NOT NULL STORED "
        "COLLATE AS(b) REFERENCES",
    .mutation_count = 1000,
};

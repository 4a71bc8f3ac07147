#include "support/model.h"

#include "support/write_case.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

/* Every table has a numeric `id` and the columns `a`, `b` and `c`. */
const char model_schema[] =
    "CREATE TABLE plain(id INTEGER PRIMARY KEY, a, b TEXT, c REAL, size AS (length(b)));"
    "CREATE TABLE counted(id INTEGER PRIMARY KEY AUTOINCREMENT, a, b TEXT DEFAULT 'new', c,"
    "  kind AS (typeof(a)) STORED);"
    "CREATE TABLE child(id INTEGER PRIMARY KEY REFERENCES counted ON DELETE CASCADE, a, b, c);"
    "CREATE TABLE pair(id INT, part TEXT DEFAULT 'p', a, b, c INT, PRIMARY KEY (id, part));"
    "CREATE TABLE tight(early AS (id + 1), a, id INT, part TEXT COLLATE NOCASE DEFAULT 'p', b, c,"
    "  PRIMARY KEY (part, id DESC)) WITHOUT ROWID;"
    "CREATE TABLE loose(id, a, b, c);"
    "CREATE TABLE log(id, a, b, c);"
    "CREATE TABLE doc(id INTEGER PRIMARY KEY, a, b TEXT, c);"
    "CREATE VIRTUAL TABLE notes USING fts5(a, b, c);"
    "CREATE VIRTUAL TABLE search USING fts5(b, content=doc, content_rowid=id);"
    "CREATE INDEX pair_by_a ON pair(a);"
    "CREATE VIEW sizes AS SELECT id, size FROM plain;"
    "CREATE TRIGGER plain_gone AFTER DELETE ON plain"
    "  BEGIN INSERT INTO log(id, b) VALUES (old.id, old.b); END;"
    "CREATE TRIGGER doc_new AFTER INSERT ON doc"
    "  BEGIN INSERT INTO search(rowid, b) VALUES (new.id, new.b); END;"
    "CREATE TRIGGER doc_gone AFTER DELETE ON doc"
    "  BEGIN INSERT INTO search(search, rowid, b) VALUES ('delete', old.id, old.b); END;"
    "CREATE TRIGGER doc_edited AFTER UPDATE ON doc"
    "  BEGIN INSERT INTO search(search, rowid, b) VALUES ('delete', old.id, old.b);"
    "  INSERT INTO search(rowid, b) VALUES (new.id, new.b); END;"
    "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 18)"
    "  INSERT INTO plain SELECT i, i % 4, 'word' || (i % 5), i / 2.0 FROM n;"
    "INSERT INTO counted SELECT id, a, b, c FROM plain;"
    "INSERT INTO child SELECT id, a, b, c FROM plain WHERE id % 2;"
    "INSERT INTO pair SELECT plain.id, value, a, b, c FROM plain, json_each('[\"p\",\"q\"]');"
    "INSERT INTO tight SELECT a, id, part, b, c FROM pair;"
    "INSERT INTO loose SELECT id, a, b, c FROM pair;"
    "INSERT INTO doc SELECT id, a, b, c FROM plain;"
    "INSERT INTO notes(rowid, a, b, c) SELECT id, a, b, c FROM plain;";

constexpr int ID_COUNT = 30;
constexpr int ANY_SIDE = -1;
constexpr int SHARED_REMAINDER = 2;

#define USER_TABLES                                                                             \
    "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual')" \
    " AND name NOT LIKE 'sqlite%%' AND name <> 'search'"
#define CHOOSE_ELEMENT(model, choices) ((choices)[model_get_random(model, (int)COUNT_OF(choices))])

int model_get_random(Model *model, int count)
{
    model->random = model->random * 6364136223846793005U + 1442695040888963407U;
    return (int)((model->random >> 33) % (uint64_t)count);
}

const char *model_query_string(Model *model, const char *format, ...)
{
    va_list arguments;
    sqlite3_stmt *statement;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (sqlite3_prepare_v2(model->db, sql, -1, &statement, nullptr) != SQLITE_OK)
        fail_msg("%s: %s", sqlite3_errmsg(model->db), sql);
    sqlite3_step(statement);
    const char *value =
        arena_copy_string(scratch_get_arena(), (const char *)sqlite3_column_text(statement, 0));
    sqlite3_free(sql);
    assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
    return value;
}

/* Returns a random name from the result of `select`, or "none" if the result is empty. */
static const char *choose_name(Model *model, const char *select)
{
    const char *name = model_query_string(model,
                                          "WITH n AS (%s) SELECT name FROM n ORDER BY name"
                                          " LIMIT 1 OFFSET %d %% max(1, (SELECT count(*) FROM n))",
                                          select, model_get_random(model, 1000));
    return name ? name : "none";
}

static const char *choose_table(Model *model, const char *condition)
{
    return choose_name(model, scratch_format(USER_TABLES " AND %s", condition));
}

static const char *choose_column(Model *model, const char *table)
{
    return choose_name(
        model,
        scratch_format("SELECT name FROM pragma_table_info('%s') WHERE NOT pk AND name <> 'id'",
                       table));
}

static const char *choose_value(Model *model)
{
    static const char *const values[] = {
        "NULL", "0",       "1",       "1.0",     "-7",          "0.1",     "9007199254740993",
        "''",   "'word1'", "'WORD1'", "'it''s'", "'two words'", "x'00ff'", "printf('%.1500c', 'x')",
    };
    return CHOOSE_ELEMENT(model, values);
}

static const char *generate_name(Model *model)
{
    return scratch_format("n%d", ++model->name_count);
}

static const char *get_id_column(const char *table)
{
    return strcmp(table, "notes") == 0 ? "rowid" : "id";
}

static const char *generate_row_filter(Model *model, const char *table)
{
    int first = 1 + model_get_random(model, 20);
    return model_get_random(model, 12) == 0
               ? "1"
               : scratch_format("%s BETWEEN %d AND %d", get_id_column(table), first,
                                first + model_get_random(model, 5));
}

static const char *generate_assignment(Model *model, const char *column)
{
    return scratch_format("%s = %s", column, choose_value(model));
}

static const char *generate_insert(Model *model, const char *verb, const char *table,
                                   const char *id)
{
    const char *column = choose_column(model, table);
    return scratch_format("%s INTO %s(%s, %s) VALUES (%s, %s)", verb, table, get_id_column(table),
                          column, id, choose_value(model));
}

static const char *generate_dml(Model *model)
{
    const char *table = choose_table(model, "1"), *row_filter = generate_row_filter(model, table);
    const char *id = scratch_format("%d", 1 + model_get_random(model, ID_COUNT));
    switch (model_get_random(model, 9)) {
    case 0:
        return generate_insert(model, "INSERT", table, id);
    case 1:
        return generate_insert(model, "INSERT", table, "NULL");
    case 2: /* REPLACE fires no delete trigger, and would leave the index over doc stale. */
        return generate_insert(model, strcmp(table, "doc") == 0 ? "INSERT" : "REPLACE", table, id);
    case 3:
        return scratch_format("UPDATE %s SET %s = %s + %s WHERE %s", table, get_id_column(table),
                              get_id_column(table), id, row_filter);
    case 4:
        return scratch_format("UPDATE %s SET part = upper(part) WHERE %s", table, row_filter);
    case 5:
    case 6:
        return scratch_format("DELETE FROM %s WHERE %s", table, row_filter);
    default:
        return scratch_format("UPDATE %s SET %s WHERE %s", table,
                              generate_assignment(model, choose_column(model, table)), row_filter);
    }
}

/* `side` may write any column of the rows where id % 3 equals `side`. In the rows where it equals
 * SHARED_REMAINDER, side 0 writes only `b` and side 1 only `a`. */
static const char *generate_disjoint_dml(Model *model, int side)
{
    const char *table = choose_table(model, "name <> 'log'"),
               *row_filter = generate_row_filter(model, table);
    const char *owned_rows =
        scratch_format("%s AND %s %% 3 = %d", row_filter, get_id_column(table), side);
    switch (model_get_random(model, strcmp(table, "loose") == 0 ? 3 : 5)) {
    case 0:
        return generate_insert(
            model, "INSERT", table,
            scratch_format("%d", 3 + side + 3 * model_get_random(model, ID_COUNT / 3)));
    case 1:
        return scratch_format("DELETE FROM %s WHERE %s", table, owned_rows);
    case 2:
        return scratch_format("UPDATE %s SET %s WHERE %s", table,
                              generate_assignment(model, choose_column(model, table)), owned_rows);
    default:
        return scratch_format("UPDATE %s SET %s WHERE %s AND %s %% 3 = %d", table,
                              generate_assignment(model, side ? "a" : "b"), row_filter,
                              get_id_column(table), SHARED_REMAINDER);
    }
}

/* Generates the create, copy, drop and rename procedure from SQLite's ALTER TABLE documentation. It
 * adds a CHECK constraint and does not recreate the indexes and triggers of `table`. */
static const char *generate_rebuild(Model *model, const char *table)
{
    const char *name = generate_name(model);
    const char *columns =
        model_query_string(model, "SELECT group_concat(name) FROM pragma_table_info('%s')", table);
    const char *body = model_query_string(model,
                                          "SELECT substr(sql, instr(sql, '('))"
                                          " FROM sqlite_schema WHERE name = '%s'",
                                          table);
    const char *end = body ? strrchr(body, ')') : nullptr;
    if (!end)
        return "SELECT none";
    return scratch_format("CREATE TABLE %s%.*s, CHECK ('%s' <> '')%s;"
                          "INSERT INTO %s(%s) SELECT %s FROM %s WHERE NOT (%s);"
                          "DROP TABLE %s; ALTER TABLE %s RENAME TO %s",
                          name, (int)(end - body), body, name, end, name, columns, columns, table,
                          generate_row_filter(model, table), table, name, table);
}

static const char *generate_ddl(Model *model)
{
    static const char *const types[] = {"", "TEXT DEFAULT 'old'", "INT NOT NULL DEFAULT 4", "REAL"};
    static const char *const layouts[] = {"(id INTEGER PRIMARY KEY, a, b UNIQUE)", "(id, a)",
                                          "(id TEXT PRIMARY KEY, a, b)"};
    static const char *const kinds[] = {"index", "trigger", "view"};
    const char *table = choose_table(model, "name NOT IN ('doc', 'notes')");
    /* No view, trigger or foreign key refers to this table, so it can be dropped. */
    const char *unreferenced_table =
        choose_table(model, "name NOT IN ('doc', 'notes', 'log') AND name NOT IN"
                            " (SELECT name FROM sqlite_schema WHERE sql LIKE '%AS (length%'"
                            " OR sql LIKE '%AUTOINCREMENT%')");
    const char *column = choose_column(model, table), *name = generate_name(model);
    const char *kind = CHOOSE_ELEMENT(model, kinds);
    switch (model_get_random(model, 12)) {
    case 0:
        return scratch_format("ALTER TABLE %s ADD COLUMN %s %s", table, name,
                              CHOOSE_ELEMENT(model, types));
    case 1:
        return scratch_format("ALTER TABLE %s DROP COLUMN %s", unreferenced_table,
                              choose_column(model, unreferenced_table));
    case 2:
        return scratch_format("ALTER TABLE %s RENAME COLUMN %s TO %s", table, column, name);
    case 3:
        return scratch_format("ALTER TABLE %s RENAME TO %s",
                              strcmp(table, "log") == 0 ? unreferenced_table : table, name);
    case 4:
        return scratch_format("CREATE TABLE %s%s; INSERT INTO %s(id, a) VALUES (1, 2), (3, 4)",
                              name, CHOOSE_ELEMENT(model, layouts), name);
    case 5:
        return scratch_format("DROP TABLE %s",
                              model_get_random(model, 6) ? unreferenced_table : "notes");
    case 6:
        return scratch_format("CREATE INDEX %s ON %s(%s)", name, table, column);
    case 7:
        return scratch_format("CREATE TRIGGER %s AFTER INSERT ON %s BEGIN SELECT new.%s; END", name,
                              table, column);
    case 8:
        return scratch_format(
            "DROP %s %s", kind,
            choose_name(model,
                        scratch_format("SELECT name FROM sqlite_schema WHERE type = '%s' AND "
                                       "tbl_name <> 'doc'",
                                       kind)));
    case 9:
        return scratch_format("PRAGMA user_version = %d", model->name_count);
    default:
        return generate_rebuild(model, unreferenced_table);
    }
}

/* Runs `sql` on the model, or rolls it back and returns false. Many generated statements are
 * invalid, for example because of a duplicate key. */
static bool try_execute(Model *model, const char *sql)
{
    case_exec(model->db, "BEGIN");
    bool ok = sqlite3_exec(model->db, sql, nullptr, nullptr, nullptr) == SQLITE_OK;
    case_exec(model->db, ok ? "COMMIT" : "ROLLBACK");
    return ok;
}

static const char *generate_script(Model *model, int side, bool allows_ddl)
{
    const char *script = "";
    for (int remaining_count = 1 + model_get_random(model, 6); remaining_count > 0;) {
        const char *sql = side != ANY_SIDE ? generate_disjoint_dml(model, side)
                          : allows_ddl && model_get_random(model, 2) == 0 ? generate_ddl(model)
                                                                          : generate_dml(model);
        if (try_execute(model, sql)) {
            script = scratch_format("%s%s;\n", script, sql);
            remaining_count--;
        }
    }
    if (getenv("MODEL_TRACE"))
        print_message("%s\n", script);
    return script;
}

const char *model_generate_dml(Model *model)
{
    return generate_script(model, ANY_SIDE, false);
}

const char *model_generate_migration(Model *model)
{
    return generate_script(model, ANY_SIDE, true);
}

const char *model_generate_disjoint_dml(Model *model, int side)
{
    return generate_script(model, side, false);
}

DatabaseDump model_dump_database(Model *model)
{
    const char *tables = model_query_string(
        model, "SELECT group_concat(printf(' UNION ALL SELECT ''%%s: '' || %%s%%s FROM %%s', name,"
               " iif(name = 'notes', 'rowid || ', ''),"
               " (SELECT group_concat('quote(' || c.name || ')', ' || '','' || ')"
               "  FROM pragma_table_xinfo(t.name) c WHERE hidden <> 1), name), '')"
               " FROM (" USER_TABLES ") t");
    const char *sql = scratch_format(
        "SELECT group_concat(line, char(10)) FROM (SELECT replace(sql, '\"', '') line"
        " FROM sqlite_schema WHERE sql NOT NULL UNION ALL SELECT * FROM pragma_user_version"
        " UNION ALL SELECT 'found ' || rowid FROM search('word1') %s ORDER BY 1)",
        tables);
    return (DatabaseDump){sql, model_query_string(model, "%s", sql)};
}

void assert_lines_equal(const char *actual, const char *expected)
{
    size_t line_start = 0;
    for (size_t i = 0; actual[i] == expected[i]; i++) {
        if (!actual[i])
            return;
        if (actual[i] == '\n')
            line_start = i + 1;
    }
    fail_msg("expected\n%.120s\nbut found\n%.120s", expected + line_start, actual + line_start);
}

void assert_file_matches(const char *path, DatabaseDump expected)
{
    assert_lines_equal(fixture_query_rows(path, expected.sql), expected.contents);
    assert_rows(path,
                "BEGIN; INSERT INTO search(search, rank) VALUES ('integrity-check', 1); ROLLBACK;"
                "PRAGMA integrity_check",
                "ok");
}

void assert_query_matches(Server *server, const char *extra_arguments, DatabaseDump expected)
{
    assert_lines_equal(
        json_get_string_at(case_call(server, "query", expected.sql, extra_arguments), "rows.0.0"),
        expected.contents);
}

void model_reset_database(Model *model)
{
    model->db = fixture_open(":memory:");
    case_exec(model->db, model_schema);
    case_exec(model->db, "PRAGMA foreign_keys = ON");
}

static int setup_model(void **state)
{
    Model *model = *state;
    int status = scratch_setup(state);
    model->random = model->seed * 0x9e3779b97f4a7c15U;
    model_reset_database(model);
    return status;
}

static int get_integer_variable(const char *variable, int default_value)
{
    const char *value = getenv(variable);
    return value ? (int)strtol(value, nullptr, 10) : default_value;
}

int model_run_seeds(const char *name, CMUnitTestFunction test, int default_seed_count)
{
    Arena arena = {};
    int first = get_integer_variable("MODEL_FIRST_SEED", 1),
        count = get_integer_variable("MODEL_SEEDS", default_seed_count);
    struct CMUnitTest *tests = arena_allocate(&arena, (size_t)count * sizeof *tests);
    Model *models = arena_allocate(&arena, (size_t)count * sizeof *models);
    for (int i = 0; i < count; i++) {
        models[i].seed = (uint64_t)first + (uint64_t)i;
        tests[i] = (struct CMUnitTest){arena_format(&arena, "%s (seed %d)", name, first + i), test,
                                       setup_model, scratch_teardown, &models[i]};
    }
    int failures = _cmocka_run_group_tests(name, tests, (size_t)count, nullptr, nullptr);
    arena_free(&arena);
    return failures;
}

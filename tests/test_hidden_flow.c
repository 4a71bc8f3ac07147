/* Noninterference: two databases that differ only in hidden values, and are written through the
 * same generated triggers and views, give equal replies to every allowed call.
 *
 * The oracle is the comparison of the replies; it uses no analysis of the product. The generator
 * omits the documented exceptions: constraints and indexes on hidden columns, and file sizes. */
#include "support/config_fixture.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

constexpr int DEFAULT_SEED_COUNT = 60;
constexpr size_t TABLE_COUNT = 5;

/* Each has the columns id, a and b. `users.b` is hidden. A trigger writes only to a later relation
 * or to its own table, so chains end. */
static const char *const RELATIONS[] = {"outer_view", "inner_view", "users", "t1",
                                        "relay",      "t2",         "t3",    "child"};
static const char *const TABLES[TABLE_COUNT] = {"users", "t1", "t2", "t3", "child"};
static const char *const COLUMNS[] = {"id", "a", "b"};
enum { OUTER_VIEW, INNER_VIEW, USERS, RELAY = 4 };

static uint64_t random_state;

static size_t generate_index(size_t count)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(random_state >> 33) % count;
}

#define CHOOSE(...) \
    ((const char *[]){__VA_ARGS__})[generate_index(COUNT_OF(((const char *[]){__VA_ARGS__})))]

/* Replaces each space of `template` with a random separator, and spells each <name> randomly. */
static void append_respelled(Buffer *out, const char *template)
{
    static const char *const quotes[][2] = {
        {"", ""}, {"", ""}, {"\"", "\""}, {"[", "]"}, {"`", "`"}};

    for (const char *cursor = template; *cursor; cursor++) {
        if (*cursor == '<') {
            const char *const *quote = quotes[generate_index(COUNT_OF(quotes))];
            int case_mask = generate_index(3) ? 0 : 0x20;
            buffer_append_string(out, quote[0]);
            while (*++cursor != '>')
                buffer_format(out, "%c", *cursor >= 'a' ? *cursor ^ case_mask : *cursor);
            buffer_append_string(out, quote[1]);
        } else if (*cursor == ' ' && generate_index(8) == 0) {
            buffer_append_string(out, CHOOSE("/* BEGIN; ' */", " -- END, (\n", "\n\t"));
        } else {
            buffer_append(out, cursor, 1);
        }
    }
}

static const char *generate_value(const char *row)
{
    const char *column = COLUMNS[generate_index(COUNT_OF(COLUMNS))];
    const char *relation = RELATIONS[generate_index(COUNT_OF(RELATIONS))];

    switch (generate_index(12)) {
    case 0:
        return scratch_format("(SELECT max(<%s>) FROM <%s>)", column, relation);
    case 1:
        return scratch_format("(SELECT count(*) FROM <main>.<%s>)", relation);
    case 2:
        return scratch_format("((%s.id, %s.a, 3) IN <%s>)", row, row, relation);
    case 3:
        return CHOOSE("1", "2", "changes()");
    case 4:
        return scratch_format("%s.<a> IS DISTINCT FROM %s.<%s>", row, row, column);
    default:
        return scratch_format("<%s>.<%s>", row, column);
    }
}

static const char *generate_condition(const char *row)
{
    return scratch_format("(%s) %% 2 = 1",
                          generate_index(2) ? generate_value(row) : scratch_format("%s.<b>", row));
}

/* Writes to a relation after RELATIONS[subject]. `is_local` also allows RAISE, and an update
 * of RELATIONS[subject]. */
static const char *generate_statement(size_t subject, const char *row, bool is_local)
{
    size_t first_target = subject + 1 < COUNT_OF(RELATIONS) ? subject + 1 : subject;
    size_t index = first_target + generate_index(COUNT_OF(RELATIONS) - first_target);
    const char *target = RELATIONS[index];
    const char *a = generate_value(row), *b = generate_value(row);
    const char *condition =
        generate_index(2) ? generate_condition(row) : scratch_format("id = %s.id", row);
    const char *column = COLUMNS[1 + generate_index(2)];

    size_t kind = generate_index(10);

    switch (!is_local && (kind == 5 || kind == 7) ? 0 : kind) {
    case 0:
        return scratch_format("INSERT INTO <%s> VALUES (NULL, %s, %s)", target, a, b);
    case 1:
        return scratch_format("REPLACE INTO <%s> (<id>, <a>) VALUES (%s, %s)", target, a, b);
    case 2:
        return scratch_format("INSERT INTO <%s> (a) SELECT %s WHERE %s", target, a,
                              generate_condition(row));
    case 3:
        return scratch_format("INSERT INTO <%s> (id, a) VALUES (1, %s) ON CONFLICT (id) DO UPDATE "
                              "SET <%s> = %s WHERE %s",
                              CHOOSE("t2", "t3"), a, column, b, condition);
    case 4:
        return scratch_format("DELETE FROM <%s> WHERE %s", target, condition);
    case 5:
        return scratch_format("SELECT RAISE (IGNORE) WHERE %s", generate_condition(row));
    case 6:
        return scratch_format("UPDATE <%s> SET (<a>, <b>) = (%s, %s) WHERE %s", target, a, b,
                              condition);
    case 7:
        return scratch_format("UPDATE <%s> SET <a> = %s WHERE id = %s.id", RELATIONS[subject], a,
                              row);
    case 8:
        return scratch_format("INSERT INTO <%s> (<b>, <a>) VALUES (1, 2), (%s, %s)", target, a, b);
    default:
        return scratch_format("UPDATE <%s> SET <%s> = %s WHERE %s", target, column, a, condition);
    }
}

static const char *generate_trigger(size_t number)
{
    size_t subject = generate_index(generate_index(2) ? USERS + 1 : COUNT_OF(RELATIONS));
    bool is_view = subject < USERS || subject == RELAY;
    const char *event = CHOOSE("INSERT", "INSERT", "UPDATE", "UPDATE OF <a>", "DELETE");
    const char *row = *event == 'I' ? "new" : *event == 'D' ? "old" : CHOOSE("old", "new");
    const char *timing = is_view ? "INSTEAD OF" : CHOOSE("BEFORE", "AFTER", "");
    const char *prefix = CHOOSE("", "<main>.");
    const char *when = generate_index(2) ? "" : scratch_format("WHEN %s", generate_condition(row));
    const char *first = generate_statement(subject, row, true);
    const char *second = generate_index(2) ? "SELECT 1" : generate_statement(subject, row, true);

    return scratch_format("CREATE TRIGGER %s %s %s ON %s<%s> %s BEGIN %s; %s; END;",
                          number ? scratch_format("g%zu", number) : "begin", timing, event, prefix,
                          RELATIONS[subject], when, first, second);
}

/* The triggers of `staging` move each row to `users`, and also write to later relations. */
static const char *generate_staging_triggers(void)
{
    const char *move = CHOOSE("INSERT INTO <users> VALUES (NULL, new.<a>, new.<b>)",
                              "INSERT INTO <users> (<b>, a) SELECT new.<b>, new.a",
                              "INSERT INTO <users> (a, b) SELECT a, <b> FROM <staging>",
                              "INSERT INTO <outer_view> VALUES (NULL, new.a, <new>.b + 1)",
                              "UPDATE users SET <b> = (SELECT <b> FROM staging WHERE id = new.id)");
    const char *copy = generate_statement(USERS, "new", false);
    const char *when =
        generate_index(2) ? "" : scratch_format("WHEN %s", generate_condition("new"));
    const char *second = generate_index(2) ? "SELECT 1" : generate_statement(USERS, "new", false);

    return scratch_format(
        "CREATE TRIGGER g_move AFTER INSERT ON <staging> BEGIN %s; %s; DELETE FROM staging; END;"
        "CREATE TRIGGER g_copy BEFORE INSERT ON <staging> %s BEGIN %s; END;",
        move, copy, when, second);
}

/* Creates the view `name`, with triggers that forward every write to `source`. */
static const char *generate_view(const char *name, const char *source)
{
    const char *select =
        CHOOSE("* FROM <%s>", "<id>, <a>, <b> FROM <main>.<%s>",
               "s.id, s.a, s.b AS <c> FROM <%s> s", "id, a, NULL FROM <%s>", "id, a, b FROM <%s>",
               "id, a, 0 FROM <%s> WHERE <b> > 1", "id, a, b + 0 AS c FROM <%s> WHERE c > 1");
    const char *marker = strstr(select, "%s");

    return scratch_format("CREATE VIEW <%s> (id, a, b) AS SELECT %.*s%s%s;"
                          "CREATE TRIGGER %s_i INSTEAD OF INSERT ON <%s> BEGIN INSERT INTO <%s> "
                          "VALUES (new.id, new.<a>, new.<b>); END;"
                          "CREATE TRIGGER %s_u INSTEAD OF UPDATE ON <%s> BEGIN UPDATE <%s> SET a = "
                          "new.a, <b> = new.<b> WHERE id = old.id; END;"
                          "CREATE TRIGGER %s_d INSTEAD OF DELETE ON <%s> BEGIN DELETE FROM <%s> "
                          "WHERE id = old.id; END;",
                          name, (int)(marker - select), select, source, marker + 2, name, name,
                          source, name, name, source, name, name, source);
}

static const char *generate_schema(void)
{
    Buffer sql = {};

    for (size_t i = 0; i + 1 < TABLE_COUNT; i++)
        append_respelled(&sql,
                         scratch_format("CREATE TABLE <%s> (id INTEGER PRIMARY KEY, <a>, <b>); "
                                        "INSERT INTO %s VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3);",
                                        TABLES[i], TABLES[i]));
    append_respelled(&sql, "CREATE TABLE child (id INTEGER PRIMARY KEY, a, b REFERENCES <t2> ON "
                           "DELETE CASCADE); INSERT INTO child (b) VALUES (1), (2), (3);");
    append_respelled(&sql, generate_view("inner_view", "users"));
    append_respelled(&sql, generate_view("outer_view", "inner_view"));
    append_respelled(&sql, generate_view("relay", "t2"));
    append_respelled(&sql, "CREATE TABLE staging (id INTEGER PRIMARY KEY, a, <b>);");
    if (generate_index(2))
        append_respelled(&sql, generate_staging_triggers());
    const char *result = scratch_format("%s", buffer_get_string(&sql));
    buffer_free(&sql);
    return result;
}

/* Runs `sql` on both databases. If it fails on either, it is rolled back on both. The DELETE
 * resets changes(). */
static void execute_on_both(sqlite3 *dbs[2], const char *const sql[2])
{
    bool ok = true;

    for (size_t i = 0; i < 2; i++)
        ok &= sqlite3_exec(dbs[i], scratch_format("SAVEPOINT s; DELETE FROM empty; %s", sql[i]),
                           nullptr, nullptr, nullptr) == SQLITE_OK;
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(sqlite3_exec(dbs[i], ok ? "RELEASE s" : "ROLLBACK TO s; RELEASE s",
                                      nullptr, nullptr, nullptr),
                         SQLITE_OK);
}

/* The two statements differ only in the value for the hidden column. */
static void write_random_row(sqlite3 *dbs[2])
{
    const char *relation = RELATIONS[generate_index(USERS + 1)];
    size_t kind = generate_index(8), id = 1 + generate_index(5), a = generate_index(4);
    const char *sql[2];

    for (size_t i = 0; i < 2; i++) {
        size_t hidden_value = generate_index(5);
        sql[i] = kind < 2    ? scratch_format("INSERT INTO %s VALUES (NULL, %zu, %zu)", relation, a,
                                              hidden_value)
                 : kind == 2 ? scratch_format("UPDATE %s SET a = %zu, b = %zu WHERE id = %zu",
                                              relation, a, hidden_value, id)
                 : kind == 3 ? scratch_format("INSERT INTO users VALUES (%zu, %zu, %zu) ON "
                                              "CONFLICT DO UPDATE SET b = excluded.b",
                                              id, a, hidden_value)
                 : kind > 5  ? scratch_format("INSERT INTO staging VALUES (NULL, %zu, %zu)", a,
                                              hidden_value)
                 : kind == 4 ? scratch_format("DELETE FROM %s WHERE id = %zu", relation, id)
                             : scratch_format("UPDATE t1 SET a = %zu WHERE id = %zu", a, id);
    }
    execute_on_both(dbs, sql);
}

static void build_databases(void)
{
    static const char *const paths[] = {"left.db", "right.db"};
    const char *schema = generate_schema();
    sqlite3 *dbs[2];

    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(sqlite3_open(":memory:", &dbs[i]), SQLITE_OK);
        assert_int_equal(
            sqlite3_exec(
                dbs[i],
                scratch_format("PRAGMA foreign_keys = ON; CREATE TEMP TABLE empty (x); %s", schema),
                nullptr, nullptr, nullptr),
            SQLITE_OK);
    }
    for (size_t number = 0, count = 1 + generate_index(4); number < count; number++) {
        Buffer sql = {};
        append_respelled(&sql, generate_trigger(number));
        for (size_t i = 0; i < 2; i++)
            assert_int_equal(
                sqlite3_exec(dbs[i], buffer_get_string(&sql), nullptr, nullptr, nullptr),
                SQLITE_OK);
        buffer_free(&sql);
    }
    for (size_t i = 0; i < 30; i++)
        write_random_row(dbs);
    for (size_t i = 0; i < 2; i++) {
        remove(paths[i]);
        assert_int_equal(sqlite3_exec(dbs[i], scratch_format("VACUUM INTO '%s'", paths[i]), nullptr,
                                      nullptr, nullptr),
                         SQLITE_OK);
        sqlite3_close(dbs[i]);
    }
}

/* Returns true if the call is allowed. */
static bool assert_equal_replies(Server *server, const char *tool, const char *arguments)
{
    cJSON *replies[2];

    for (size_t i = 0; i < 2; i++) {
        replies[i] = (cJSON *)server_call(server, tool, "{`database`:`p/%s`%s}",
                                          i ? "right" : "left", arguments);
        cJSON_DeleteItemFromObject(replies[i], "executionTimeMs");
    }
    assert_string_equal(json_to_string(replies[0]), json_to_string(replies[1]));
    return !json_get_at(replies[0], "error");
}

static void assert_equal_exports(Server *server, const char *sql)
{
    const char *contents[2];

    for (size_t i = 0; i < 2; i++) {
        const cJSON *reply =
            server_call(server, "export_file", "{`database`:`p/%s`,`path`:`out.csv`,`sql`:`%s`}",
                        i ? "right" : "left", sql);
        contents[i] = json_get_at(reply, "error") ? json_get_string_at(reply, "error.code")
                                                  : scratch_read(nullptr, "out.csv");
        remove("out.csv");
    }
    assert_string_equal(contents[0], contents[1]);
}

/* Returns the number of allowed queries. */
static size_t compare_databases(Server *server)
{
    size_t allowed_count = 0;

    for (size_t i = 0; i < TABLE_COUNT; i++)
        for (size_t j = 0; j < COUNT_OF(COLUMNS); j++)
            allowed_count += assert_equal_replies(
                server, "query",
                scratch_format(",`sql`:`SELECT %s FROM %s`", COLUMNS[j], TABLES[i]));
    const char *relation = RELATIONS[generate_index(COUNT_OF(RELATIONS))];
    assert_equal_replies(server, "query",
                         scratch_format(",`sql`:`SELECT count(*) FROM %s`", relation));
    assert_equal_exports(server, scratch_format("SELECT id, a FROM %s", relation));
    assert_true(assert_equal_replies(server, "list_tables", ""));
    assert_true(assert_equal_replies(server, "schema_snapshot", ""));
    assert_true(
        assert_equal_replies(server, "describe_table", scratch_format(",`table`:`%s`", relation)));
    return allowed_count;
}

/* LOCALDB_TEST_SEED_COUNT selects a longer run. */
static void test_replies_with_different_hidden_values_are_equal(void **)
{
    const char *requested_count = getenv("LOCALDB_TEST_SEED_COUNT");
    size_t seed_count =
        requested_count ? strtoul(requested_count, nullptr, 10) : DEFAULT_SEED_COUNT;
    size_t allowed_count = 0;

    write_config_file(
        "{`audit`:{`enabled`:false},`databases`:{`p`:{`environments`:{`left`:{`path`:`left.db`,`"
        "hide`:[`users.b`]},`right`:{`path`:`right.db`,`hide`:[`users.b`]}}}}}");
    Server *server = server_start("--config c.json --files .");
    for (size_t seed = 1; seed <= seed_count; seed++) {
        random_state = seed;
        build_databases();
        scratch_set_case_label(
            "seed %zu:\n%s", seed,
            fixture_query_rows("left.db", "SELECT sql FROM sqlite_schema WHERE type = 'view' OR "
                                          "name GLOB 'g*' OR name = 'begin'"));
        allowed_count += compare_databases(server);
    }
    /* An analysis that blocks everything would pass the comparisons. */
    assert_true(allowed_count > seed_count * TABLE_COUNT * COUNT_OF(COLUMNS) / 3);
}

#define USERS_SCHEMA                                                                           \
    "CREATE TABLE users(id INTEGER PRIMARY KEY, name, pw, seen); CREATE TABLE log(x); CREATE " \
    "VIEW v AS SELECT id, name, pw AS secret FROM users;"
#define FORWARDING_TRIGGER                                                                         \
    "CREATE TRIGGER f INSTEAD OF INSERT ON v BEGIN INSERT INTO users(name, pw) VALUES (new.name, " \
    "new.secret); "

#define STAGING_TRIGGER "CREATE TABLE signup(n, s); CREATE TRIGGER f AFTER INSERT ON signup BEGIN "
#define MOVE_ROW "INSERT INTO users(name, pw) VALUES (new.n, new.s); "

static const cJSON *query_new_database(Server *server, const char *schema, const char *sql)
{
    remove("a.db");
    fixture_exec("a.db", scratch_format(USERS_SCHEMA "%s", schema));
    return call_sql_tool(server, "query", "shop", sql);
}

static void test_query_of_derived_value_is_blocked(void **)
{
    static const char *const cases[][2] = {
        {FORWARDING_TRIGGER "INSERT INTO log VALUES (new.secret); END", "SELECT * FROM log"},
        {STAGING_TRIGGER MOVE_ROW "INSERT INTO log VALUES (new.s); END", "SELECT x FROM log"},
        {STAGING_TRIGGER MOVE_ROW "UPDATE users SET seen = new.s; END", "SELECT seen FROM users"},
        {STAGING_TRIGGER MOVE_ROW
         "END; CREATE TRIGGER g AFTER DELETE ON signup BEGIN INSERT INTO log VALUES (old.s); END",
         "SELECT x FROM log"},
        {STAGING_TRIGGER MOVE_ROW
         "END; CREATE TABLE inbox(t); CREATE TRIGGER g AFTER INSERT ON inbox BEGIN INSERT INTO "
         "signup(s) VALUES (new.t); INSERT INTO log VALUES (new.t); END",
         "SELECT x FROM log"},
        {STAGING_TRIGGER "INSERT INTO users(name, pw) SELECT * FROM signup; INSERT INTO log SELECT "
                         "s FROM signup; END",
         "SELECT x FROM log"},
        {STAGING_TRIGGER MOVE_ROW
         "UPDATE log SET x = y FROM w; END; CREATE VIEW w AS SELECT s y FROM signup",
         "SELECT x FROM log"},
        {"CREATE TABLE n(c DEFAULT (changes()), d); CREATE TRIGGER g AFTER INSERT ON users BEGIN "
         "UPDATE log SET x = 1 WHERE new.pw; INSERT INTO n(d) VALUES (1); END",
         "SELECT c FROM n"},
        {"CREATE TRIGGER g AFTER INSERT ON users BEGIN UPDATE log SET x = 'new'.'pw'; END",
         "SELECT x FROM log"},
        {"CREATE TRIGGER g AFTER INSERT ON log BEGIN UPDATE log SET x = (SELECT old.pw FROM users "
         "old); END",
         "SELECT x FROM log"},
        {"CREATE TRIGGER g AFTER INSERT ON log WHEN EXISTS (SELECT * FROM users INTERSECT SELECT "
         "1, 2, 3, 4) BEGIN UPDATE log SET x = 1; END",
         "SELECT x FROM log"},
        {"CREATE VIRTUAL TABLE docs USING /* v5 */ fts5(title, pw)", "SELECT * FROM docs_content"},
        {"CREATE TRIGGER g AFTER INSERT ON users BEGIN UPDATE users SET seen = new.pw; END",
         "SELECT seen FROM users"},
        {"CREATE TRIGGER g AFTER INSERT ON users BEGIN UPDATE log SET x = s.y FROM (SELECT pw y "
         "FROM users) s; END",
         "SELECT x FROM log"},
        {"CREATE TRIGGER g AFTER INSERT ON users BEGIN UPDATE log SET x = u.pw FROM users u; END",
         "SELECT x FROM log"},
        {"CREATE TABLE n(id INTEGER PRIMARY KEY AUTOINCREMENT); CREATE TRIGGER g AFTER INSERT ON "
         "users WHEN new.pw BEGIN INSERT INTO n VALUES (NULL); END",
         "SELECT seq FROM sqlite_sequence"},
        {"CREATE TABLE n(k UNIQUE ON CONFLICT REPLACE, other); CREATE TRIGGER g AFTER INSERT ON "
         "users BEGIN UPDATE n SET k = new.pw; END",
         "SELECT other FROM n"},
        {"CREATE VIEW ranked AS SELECT name, max(pw) FROM users; CREATE TRIGGER g AFTER INSERT ON "
         "users BEGIN INSERT INTO log SELECT name FROM ranked; END",
         "SELECT x FROM log"},
        {"CREATE VIEW skip AS SELECT RAISE(IGNORE) r; CREATE TRIGGER g BEFORE INSERT ON users WHEN "
         "new.pw BEGIN SELECT r FROM skip; END",
         "SELECT name FROM users"},
    };
    Server *server = start_server_with_policy("", "`hide`:[`users.pw`]");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(query_new_database(server, cases[i][0], cases[i][1]), "SQL_BLOCKED");
}

static void test_query_of_independent_value_succeeds(void **)
{
    static const char *const cases[][2] = {
        {FORWARDING_TRIGGER "INSERT INTO log VALUES (new.name); END",
         "SELECT x, name FROM log, users"},
        {STAGING_TRIGGER MOVE_ROW
         "INSERT INTO log VALUES (new.n); DELETE FROM signup WHERE s = new.s; END",
         "SELECT x, name, n, s FROM log, users, signup"},
        {STAGING_TRIGGER "INSERT INTO users(name, pw) SELECT new.n, new.s WHERE new.s != ''; "
                         "INSERT INTO log VALUES (new.n); END",
         "SELECT x, name FROM log, users"},
        {STAGING_TRIGGER "INSERT INTO users(name, pw) SELECT * FROM signup; END",
         "SELECT name FROM users"},
        {"CREATE TRIGGER g AFTER INSERT ON users BEGIN UPDATE users SET pw = new.id || random() "
         "WHERE id = new.id; INSERT INTO log VALUES (new.id); END",
         "SELECT x, name FROM log, users"},
        {"CREATE TRIGGER g AFTER UPDATE ON users BEGIN INSERT INTO log VALUES ('pw'); UPDATE users "
         "SET seen = 'pw'; END",
         "SELECT x, seen FROM log, users"},
        {"CREATE TABLE o(k, pw); CREATE TRIGGER g AFTER UPDATE ON users BEGIN UPDATE o SET k = "
         "o.pw; END",
         "SELECT k FROM o"},
        {"CREATE TRIGGER g AFTER INSERT ON log WHEN EXISTS (SELECT * FROM users WHERE id = new.x) "
         "BEGIN UPDATE log SET x = 1; END",
         "SELECT x FROM log"},
        {"CREATE TRIGGER g INSTEAD OF UPDATE ON v BEGIN UPDATE users SET name = new.name, pw = "
         "new.secret WHERE id = old.id; END",
         "SELECT id, name FROM users"},
        {"CREATE TRIGGER g AFTER UPDATE OF pw ON users BEGIN UPDATE users SET seen = 2 * 3 WHERE "
         "id = new.id; END",
         "SELECT seen FROM users"},
        {"CREATE TRIGGER g AFTER UPDATE ON users WHEN old.pw != new.pw BEGIN UPDATE users SET seen "
         "= 1 WHERE id = new.id; END",
         "SELECT id, name FROM users"},
        {"CREATE TRIGGER g BEFORE INSERT ON users WHEN length(new.pw) < 8 BEGIN SELECT "
         "RAISE(ABORT, 'short'); END",
         "SELECT name FROM users"},
    };
    Server *server = start_server_with_policy("", "`hide`:[`users.pw`]");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_ok(query_new_database(server, cases[i][0], cases[i][1]));
}

static void test_query_of_virtual_table_with_hidden_shadow_column_is_blocked(void **)
{
    Server *server = start_server_with_policy("", "`hide`:[`docs_content.c0`]");
    assert_error(query_new_database(server, "CREATE VIRTUAL TABLE docs USING fts5(body)",
                                    "SELECT body FROM docs"),
                 "SQL_BLOCKED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_replies_with_different_hidden_values_are_equal),
        SCRATCH_TEST(test_query_of_derived_value_is_blocked),
        SCRATCH_TEST(test_query_of_independent_value_succeeds),
        SCRATCH_TEST(test_query_of_virtual_table_with_hidden_shadow_column_is_blocked),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* The input is a script. Tokens must advance through it. For each statement that SQLite can
 * prepare, SQLite must find the same end as script_parse(), and the classification must cover its
 * effects. */
#include "fuzz.h"

#include "safety/script.h"
#include "sql/lexer.h"

#include <sqlite3.h>

static bool has_attach;

/* Ignores PRAGMAs, because some take effect when prepared. */
static int record_event(void *, int action, const char * /* first */, const char * /* second */,
                        const char * /* database */, const char * /* trigger */)
{
    has_attach |= action == SQLITE_ATTACH || action == SQLITE_DETACH;
    return action == SQLITE_PRAGMA ? SQLITE_IGNORE : SQLITE_OK;
}

/* No statement is stepped, so all inputs share one connection. */
static sqlite3 *get_oracle_connection(void)
{
    static sqlite3 *db;

    if (!db) {
        assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
        assert_int_equal(sqlite3_exec(db, "CREATE TABLE t(a UNIQUE, b)", nullptr, nullptr, nullptr),
                         0);
        sqlite3_set_authorizer(db, record_event, nullptr);
    }
    return db;
}

static void check_tokens(Arena *arena, const char *sql)
{
    Lexer lexer = lexer_init(sql, strlen(sql));

    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END; sql = lexer.position) {
        assert_true(token.text >= sql && token.length > 0);
        assert_true(token.text + token.length == lexer.position && lexer.position <= lexer.end);
        token_get_name(arena, token);
    }
}

static void check_end(const Statement *statement, const char *tail)
{
    const char *end = statement->sql + statement->length;

    assert_true(tail >= end);
    Lexer gap = lexer_init(end, (size_t)(tail - end));
    assert_true(lexer_accept_symbol(&gap, ';') || !*tail);
    assert_int_equal(lexer_next(&gap).kind, TOKEN_END);
}

static void check_classification(const Statement *statement, sqlite3_stmt *stmt)
{
    assert_int_equal(statement->kind == STATEMENT_EXPLAIN, sqlite3_stmt_isexplain(stmt) != 0);
    if (statement->kind == STATEMENT_EXPLAIN)
        return;
    assert_false(has_attach);
    assert_int_not_equal(statement->kind, STATEMENT_OTHER);
    assert_true(sqlite3_stmt_readonly(stmt) || statement->risk > RISK_SAFE);
    assert_true(sqlite3_column_count(stmt) == 0 || statement->returns_rows);
}

static void run_input(const char *sql, size_t /* length */)
{
    Arena arena = {};
    Script script;
    Error err;

    check_tokens(&arena, sql);
    if (script_parse(&script, &arena, sql, &err))
        (void)script_check_allowed(&script, &err);
    for (size_t i = 0; i < script.count; i++) {
        const Statement *statement = &script.statements[i];
        sqlite3_stmt *stmt;
        const char *tail;

        has_attach = false;
        if (sqlite3_prepare_v2(get_oracle_connection(), statement->sql, -1, &stmt, &tail) !=
            SQLITE_OK)
            continue;
        check_end(statement, tail);
        if (!statement->deny_rule)
            check_classification(statement, stmt);
        sqlite3_finalize(stmt);
    }
    arena_free(&arena);
}

static const Seed seeds[] = {
    SEED("SELECT 'a;''', x'00', 1.e+2, [a], `b`, \"a\" /* ; */ FROM t -- ;\n; VALUES (?1, :a)"),
    SEED("WITH c(x) AS (SELECT $a(;)) DELETE FROM main.t WHERE a IN c RETURNING *;"),
    SEED("INSERT INTO t SELECT 1, 2 WHERE 1 ON CONFLICT(a) DO UPDATE SET b = 0; UPDATE t SET a=1"),
    SEED("CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT CASE 1 WHEN 1 THEN 2 END; END; ANALYZE"),
    SEED("CREATE VIRTUAL TABLE v USING fts5(a; (b)); CREATE INDEX i ON t(b); REINDEX"),
    SEED("BEGIN; CREATE TABLE u(a); DROP TABLE t; ALTER TABLE u RENAME TO t; COMMIT"),
    SEED("ALTER TABLE t ADD c; ALTER TABLE t DROP b; CREATE TEMP VIEW w AS SELECT 1"),
    SEED("EXPLAIN QUERY PLAN REPLACE INTO t VALUES (1, 2); PRAGMA main.foreign_keys = 'on'"),
    SEED("PRAGMA writable_schema=ON; INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)"
         "VALUES('table','v','v',0,'CREATE VIRTUAL TABLE v USING fts5(a)');"
         "INSERT INTO t VALUES(Inf, 1_0); PRAGMA writable_schema=OFF"),
    SEED("ATTACH 'x' AS y; VACUUM INTO 'z'; SAVEPOINT s; ROLLBACK TO s"),
};

const FuzzTarget fuzz_target = {.run = run_input,
                                .seeds = seeds,
                                .seed_count = COUNT_OF(seeds),
                                .dictionary = SQL_WORDS,
                                .mutation_count = 10000};

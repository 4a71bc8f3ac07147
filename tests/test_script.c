/* Tokenizing, quoting, splitting and classifying SQL. */
#include "support/support.h"

#include "safety/script.h"
#include "sql/lexer.h"
#include "sql/quote.h"

#include <sqlite3.h>
#include <string.h>

static Script parse_script(const char *sql)
{
    Script script;
    Error err = {};

    if (!script_parse(&script, scratch_get_arena(), sql, &err))
        fail_msg("%s: %s", sql, err.message);
    return script;
}

static ErrorCode get_error_code(const char *sql)
{
    Script script;
    Error err = {};

    bool ok = script_parse(&script, scratch_get_arena(), sql, &err) &&
              script_check_allowed(&script, &err);
    return ok ? ERR_NONE : err.code;
}

static void assert_error_codes(const char *const *scripts, size_t count, ErrorCode expected)
{
    for (size_t i = 0; i < count; i++)
        if (get_error_code(scripts[i]) != expected)
            fail_msg("%s: code %d, not %d", scripts[i], get_error_code(scripts[i]), expected);
}

/* Returns the statements of `sql`, joined by '|'. */
static const char *split_and_join(const char *sql)
{
    Script script = parse_script(sql);
    const char *joined = "";

    for (size_t i = 0; i < script.count; i++)
        joined = scratch_format("%s%s%.*s", joined, i ? "|" : "", (int)script.statements[i].length,
                                script.statements[i].sql);
    return joined;
}

static void test_lexer_each_token_kind_matches_sqlite_boundaries(void **)
{
    static const struct {
        const char *sql;
        TokenKind kind;
    } expected[] = {
        {"caf\xc3\xa9$1", TOKEN_WORD},
        {"'it''s'", TOKEN_STRING},
        {"\"a\"\"b\"", TOKEN_QUOTED},
        {"`a``b`", TOKEN_QUOTED},
        {"[a'b]", TOKEN_QUOTED},
        {"X'00'", TOKEN_BLOB},
        {"1.5e-3", TOKEN_NUMBER},
        {".5", TOKEN_NUMBER},
        {"0x1F", TOKEN_NUMBER},
        {"0x1_F", TOKEN_NUMBER},
        {"1_000.2_5e-1_0", TOKEN_NUMBER},
        {"?12", TOKEN_PARAMETER},
        {"$a::b(;')", TOKEN_PARAMETER},
        {":x", TOKEN_PARAMETER},
        {"/", TOKEN_SYMBOL},
        {"-", TOKEN_SYMBOL},
        {"x", TOKEN_WORD},
    };

    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const char *sql = scratch_format("/*/ ' */ -- \"\n%s ,", expected[i].sql);
        Lexer lexer = lexer_init(sql, strlen(sql));
        Token token = lexer_next(&lexer);

        assert_string_equal(scratch_format("%.*s", (int)token.length, token.text), expected[i].sql);
        assert_int_equal(token.kind, expected[i].kind);
        assert_true(lexer_accept_symbol(&lexer, ','));
        assert_int_equal(lexer_next(&lexer).kind, TOKEN_END);
    }
}

static void test_lexer_has_name_compares_unquoted_tokens(void **)
{
    static const struct {
        const char *sql;
        const char *name;
        bool expected;
    } cases[] = {
        {"SELECT Ab", "aB", true},      {"SELECT \"A\"\"b\"", "a\"B", true},
        {"SELECT `a``b`", "a`b", true}, {"SELECT [a\"\"b]", "a\"\"b", true},
        {"SELECT 'a'''", "a'", true},   {"SELECT \"ab\", 'a b' /* a */", "a", false},
        {"SELECT \"a\"", "ab", false},  {"SELECT \"{\"", "[", false},
        {"SELECT \"\"", "", false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_set_case_label("%s", cases[i].sql);
        assert_int_equal(lexer_has_name(cases[i].sql, cases[i].name), cases[i].expected);
    }
}

static void test_quote_embedded_quotes_round_trip_through_lexer(void **)
{
    static const char name[] = "'a\"\"b`";

    for (const char *quote = "'\"`"; *quote; quote++) {
        const char *sql = quote_copy(scratch_get_arena(), *quote, name);
        Lexer lexer = lexer_init(sql, strlen(sql));

        assert_string_equal(token_get_name(scratch_get_arena(), lexer_next(&lexer)), name);
    }
}

static void test_split_nested_semicolon_does_not_end_statement(void **)
{
    assert_string_equal(split_and_join("\xEF\xBB\xBF;; SELECT ';' ;-- a;b\r\nSELECT [;]/*;*/;;"),
                        "SELECT ';'|SELECT [;]");
    assert_string_equal(
        split_and_join(
            "create temp trigger t after insert on a begin select case when 1 then 2 end; "
            "delete from b; end; select 1"),
        "create temp trigger t after insert on a begin select case when 1 then 2 end; "
        "delete from b; end|select 1");
    assert_string_equal(split_and_join("CREATE VIRTUAL TABLE v USING m(a;b); SELECT $a(;)"),
                        "CREATE VIRTUAL TABLE v USING m(a;b)|SELECT $a(;)");
}

static const char *pick_random(uint32_t *seed, const char *const *choices, size_t count)
{
    *seed = *seed * 1664525U + 1013904223U;
    return choices[(*seed >> 16) % count];
}

static void append_random_statement(Buffer *sql, uint32_t *seed)
{
    static const char *const separators[] = {" ",       "\n",      "/*;*/",    "-- ';\n",
                                             "/*/;**/", "\t\r\n ", "/* -- */", " \xEF\xBB\xBF"};
    static const char *const values[] = {"';'",
                                         "'--'",
                                         "'/*'",
                                         "'a'';'",
                                         "x'3b'",
                                         "\"end\"",
                                         "[;]",
                                         "`;`",
                                         "1e-1",
                                         "2-1",
                                         "4/2",
                                         "1- -1",
                                         "'END'",
                                         "(1)",
                                         "[end]",
                                         "'\"'||'`'",
                                         "CASE 1 WHEN 1 THEN 2 END"};
    static const char *const templates[] = {
        "SELECT _ ? _ FROM t",
        "SELECT $a(;) , $b(') , ? FROM t _",
        "UPDATE t _ SET [;] = ? WHERE ? _",
        "WITH w AS ( _ SELECT 1 ) DELETE FROM t WHERE ?",
        "CREATE _ TRIGGER g AFTER INSERT ON t WHEN ? BEGIN SELECT ? _ ; _ END _",
        "EXPLAIN CREATE TEMP _ TRIGGER g DELETE ON t BEGIN SELECT ? ; SELECT 1 AS end ; _ END",
        "CREATE VIEW _ \"trigger\" AS SELECT ? FROM t",
        "CREATE VIRTUAL TABLE v USING fts5( a ; ? _ )",
    };

    for (const char *cursor = pick_random(seed, templates, COUNT_OF(templates)); *cursor;
         cursor++) {
        if (*cursor == '_')
            buffer_append_string(sql, pick_random(seed, separators, COUNT_OF(separators)));
        else if (*cursor == '?')
            buffer_append_string(sql, pick_random(seed, values, COUNT_OF(values)));
        else
            buffer_append_byte(sql, *cursor);
    }
    buffer_format(sql, ";%s", pick_random(seed, separators, COUNT_OF(separators)));
}

static void test_parse_random_script_agrees_with_sqlite(void **)
{
    sqlite3 *db = fixture_open("a.db");
    Buffer sql = {};
    uint32_t seed = 1;

    assert_int_equal(sqlite3_exec(db, "CREATE TABLE t([;], \"end\")", nullptr, nullptr, nullptr),
                     SQLITE_OK);
    for (int i = 0; i < 3000; i++)
        append_random_statement(&sql, &seed);

    const char *tail = buffer_get_string(&sql);
    Script script = parse_script(tail);

    assert_int_equal(script.count, 3000);
    for (size_t i = 0; i < script.count; i++) {
        const Statement *statement = &script.statements[i];
        sqlite3_stmt *stmt = nullptr;

        assert_true(tail <= statement->sql);
        if (sqlite3_prepare_v2(db, tail, -1, &stmt, &tail) != SQLITE_OK)
            fail_msg("%.*s: %s", (int)statement->length, statement->sql, sqlite3_errmsg(db));
        assert_true(statement->sql + statement->length < tail);
        assert_int_equal(statement->risk == RISK_SAFE,
                         sqlite3_stmt_readonly(stmt) || sqlite3_stmt_isexplain(stmt));
        sqlite3_finalize(stmt);
    }
    buffer_free(&sql);
}

static void test_parse_random_fragments_returns_documented_code(void **)
{
    static const char *const parts[] = {
        "'",       "\"",      "[",       "]",        "(",       ")",      ";",    "/*",
        "*/",      "--",      "\n",      ".",        "x'",      "$a",     "\xEF", "=",
        "WITH ",   "DROP ",   "TO ",     "t ",       "ALTER ",  "TABLE ", "END ", "BEGIN ",
        "CREATE ", "RENAME ", "PRAGMA ", "TRIGGER ", "EXPLAIN "};
    uint32_t seed = 2;

    for (int i = 0; i < 20000; i++) {
        Buffer sql = {};

        for (int n = i % 12; n > 0; n--)
            buffer_append_string(&sql, pick_random(&seed, parts, COUNT_OF(parts)));

        ErrorCode code = get_error_code(buffer_get_string(&sql));

        assert_true(code == ERR_NONE || code == ERR_BAD_ARGUMENT || code == ERR_SQL_BLOCKED ||
                    code == ERR_SQL_PARSE_ERROR);
        buffer_free(&sql);
    }
}

static void test_parse_unterminated_token_returns_parse_error(void **)
{
    static const char *const scripts[] = {
        "DELETE FROM t /* WHERE id=1",   "DELETE FROM t /*/ WHERE id=1", "DELETE FROM t; /*",
        "UPDATE t SET a='x WHERE id=1",  "DELETE FROM \"t WHERE id=1",   "DELETE FROM [t WHERE 1",
        "UPDATE t SET a=x'00 WHERE id=1"};

    assert_error_codes(scripts, COUNT_OF(scripts), ERR_SQL_PARSE_ERROR);
}

static void test_parse_no_statement_returns_bad_argument(void **)
{
    assert_int_equal(get_error_code(" ; -- DELETE FROM t"), ERR_BAD_ARGUMENT);
}

static void test_statement_classify_sets_kind_risk_and_target(void **)
{
    /* Each case is the SQL, and then its kind, risk ("!" if destructive) and target. */
    static const char *const cases[][2] = {
        {"select replace(a,'x','y') AS \"update\", 'DROP TABLE t'", "select safe -"},
        {"VALUES (1)", "select safe -"},
        {"EXPLAIN QUERY PLAN DELETE FROM t", "explain safe -"},
        {"WITH replace(a) AS (SELECT 1), b AS NOT MATERIALIZED (SELECT 2) SELECT 3",
         "select safe -"},
        {"WITH k AS (SELECT 2 WHERE 1) DELETE FROM main.t", "delete high! t"},
        {"DELETE FROM \"it's \"\"so\"\"\" WHERE 1", "delete moderate! it's \"so\""},
        {"DELETE FROM t -- WHERE id=1", "delete high! t"},
        {"UPDATE OR IGNORE [a.b ] SET a=1 WHERE b", "update moderate a.b "},
        {"UPDATE t SET a=(SELECT 1 WHERE 1), \"where\"=' WHERE '", "update high! t"},
        {"INSERT INTO 't' VALUES (1) ON CONFLICT DO NOTHING", "insert low t"},
        {"INSERT INTO t VALUES (1) ON CONFLICT DO UPDATE SET a=1", "insert moderate t"},
        {"INSERT OR REPLACE INTO t VALUES (1)", "insert moderate t"},
        {"REPLACE INTO t VALUES (1)", "insert moderate t"},
        {"CREATE TEMP TABLE IF NOT EXISTS t(a REFERENCES b ON DELETE CASCADE)",
         "create_table low t"},
        {"CREATE UNIQUE INDEX i ON t(a)", "create_index low i"},
        {"CREATE TRIGGER g DELETE ON t BEGIN DELETE FROM u; END", "create_trigger high! g"},
        {"CREATE TRIGGER g DELETE ON t BEGIN DELETE FROM u WHERE a; END", "create_trigger low g"},
        {"DROP TABLE IF EXISTS t", "drop_table critical! t"},
        {"DROP VIEW v", "drop_view moderate! v"},
        {"ALTER TABLE t ADD b", "add_column low t"},
        {"ALTER TABLE t DROP b", "drop_column critical! t"},
        {"ALTER TABLE t DROP CONSTRAINT c", "alter_table moderate! t"},
        {"ALTER TABLE t ADD CHECK (a < 1_000)", "alter_table moderate t"},
        {"ALTER TABLE t ADD CONSTRAINT c CHECK (a)", "alter_table moderate t"},
        {"ALTER TABLE t ALTER a SET NOT NULL", "alter_table moderate t"},
        {"ALTER TABLE t ALTER a DROP NOT NULL", "alter_table moderate! t"},
        {"ALTER TABLE t ALTER COLUMN \"drop\" SET NOT NULL", "alter_table moderate t"},
        {"ALTER TABLE t ALTER COLUMN a DROP NOT NULL", "alter_table moderate! t"},
        {"ALTER TABLE t RENAME a TO b", "rename_column moderate t"},
        {"ALTER TABLE t RENAME TO u", "rename_table moderate t"},
        {"PRAGMA main.table_info(t)", "pragma safe -"},
        {"PRAGMA user_version = 3", "pragma low -"},
        {"VACUUM", "vacuum low -"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Statement *statement = parse_script(cases[i][0]).statements;

        assert_null(statement->deny_rule);
        assert_string_equal(scratch_format("%s %s%s %s", statement_kind_get_name(statement->kind),
                                           risk_get_name(statement->risk),
                                           statement->is_destructive ? "!" : "",
                                           statement->target ? statement->target : "-"),
                            cases[i][1]);
    }
}

static void test_check_allowed_denied_construct_is_blocked(void **)
{
    static const char *const scripts[] = {
        "SELECT 1; /**/ attach 'o.db' AS o",
        "DETACH o",
        "EXPLAIN ATTACH 'o.db' AS o",
        "VACUUM main INTO 'o.db'",
        "VACUUM; SELECT 1",
        "SELECT \"load_extension\" ('x')",
        "CREATE TRIGGER g INSERT ON t BEGIN SELECT LOAD_EXTENSION('x'); END",
        "SELECT fts3_tokenizer('simple')",
        "SELECT * FROM sqlite_dbpage",
        "SELECT * FROM pragma_optimize(65538)",
        "UPDATE sqlite_master SET sql=''",
        "PRAGMA main.'Writable_Schema'=1",
        "PRAGMA journal_mode=OFF",
        "PRAGMA wal_checkpoint",
        "PRAGMA hard_heap_limit(1)",
        "PRAGMA foreign_keys=onn",
        "PRAGMA user_version=v2",
        "PRAGMA user_version=20270102143000",
        "EXPLAIN PRAGMA foreign_keys=OFF",
        "BEGIN; DELETE FROM t",
        "DELETE FROM t; COMMIT",
        "BEGIN; BEGIN; COMMIT; COMMIT",
        "BEGIN; DELETE FROM t; ROLLBACK",
        "SAVEPOINT a; RELEASE a",
    };

    assert_error_codes(scripts, COUNT_OF(scripts), ERR_SQL_BLOCKED);
}

static void test_check_allowed_similar_to_denied_construct_succeeds(void **)
{
    static const char *const scripts[] = {
        "SELECT 'load_extension(1); ATTACH' AS attach, load_extension FROM pragma_notes",
        "INSERT OR ROLLBACK INTO t VALUES (1) -- ; VACUUM INTO 'x'",
        "PRAGMA foreign_keys=OFF; BEGIN IMMEDIATE; END TRANSACTION; PRAGMA foreign_keys(1)",
        "BEGIN; COMMIT; BEGIN; COMMIT",
        "PRAGMA user_version = - 1; PRAGMA user_version('009'); PRAGMA user_version=+0x1F",
    };

    assert_error_codes(scripts, COUNT_OF(scripts), ERR_NONE);
}

static void test_classify_drop_with_reused_name_is_rebuild(void **)
{
    assert_true(parse_script("DROP TABLE a; CREATE TABLE [A](x)").statements[0].is_rebuild);
    assert_true(parse_script("DROP TABLE a; ALTER TABLE b RENAME TO a").statements[0].is_rebuild);
    assert_true(parse_script("ALTER TABLE a RENAME TO b; CREATE TABLE a(x); DROP TABLE b")
                    .statements[2]
                    .is_rebuild);
}

static void test_classify_drop_without_reused_name_is_not_rebuild(void **)
{
    assert_false(parse_script("CREATE TABLE a(x); DROP TABLE a; CREATE TABLE b(x)")
                     .statements[1]
                     .is_rebuild);
    assert_false(parse_script("ALTER TABLE a RENAME TO b; DROP TABLE b").statements[1].is_rebuild);
}

static void test_parse_at_statement_limit_succeeds(void **)
{
    assert_int_equal(parse_script(scratch_repeat("END;", SCRIPT_MAX_STATEMENTS)).count,
                     SCRIPT_MAX_STATEMENTS);
}

static void test_parse_above_statement_limit_returns_limit_exceeded(void **)
{
    assert_int_equal(get_error_code(scratch_repeat("END;", SCRIPT_MAX_STATEMENTS + 1)),
                     ERR_LIMIT_EXCEEDED);
}

static void test_parse_above_size_limit_returns_limit_exceeded(void **)
{
    assert_int_equal(get_error_code(scratch_repeat("12345678", SCRIPT_MAX_BYTES / 8 + 1)),
                     ERR_LIMIT_EXCEEDED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_lexer_each_token_kind_matches_sqlite_boundaries),
        SCRATCH_TEST(test_lexer_has_name_compares_unquoted_tokens),
        SCRATCH_TEST(test_quote_embedded_quotes_round_trip_through_lexer),
        SCRATCH_TEST(test_split_nested_semicolon_does_not_end_statement),
        SCRATCH_TEST(test_parse_random_script_agrees_with_sqlite),
        SCRATCH_TEST(test_parse_random_fragments_returns_documented_code),
        SCRATCH_TEST(test_parse_unterminated_token_returns_parse_error),
        SCRATCH_TEST(test_parse_no_statement_returns_bad_argument),
        SCRATCH_TEST(test_statement_classify_sets_kind_risk_and_target),
        SCRATCH_TEST(test_check_allowed_denied_construct_is_blocked),
        SCRATCH_TEST(test_check_allowed_similar_to_denied_construct_succeeds),
        SCRATCH_TEST(test_classify_drop_with_reused_name_is_rebuild),
        SCRATCH_TEST(test_classify_drop_without_reused_name_is_not_rebuild),
        SCRATCH_TEST(test_parse_at_statement_limit_succeeds),
        SCRATCH_TEST(test_parse_above_statement_limit_returns_limit_exceeded),
        SCRATCH_TEST(test_parse_above_size_limit_returns_limit_exceeded),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

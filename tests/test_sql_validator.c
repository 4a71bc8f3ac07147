/* The output of remote_sql_validate(): the SQL to send, placeholders, classification and the effect
 * of a policy. */
#include "support/support.h"

#include "../src/remote/limit_clause.h"
#include "remote/sql_validator.h"

#include <string.h>

constexpr Engine MYSQL = ENGINE_MYSQL;
constexpr Engine PG = ENGINE_POSTGRESQL;
constexpr Engine MSSQL = ENGINE_SQLSERVER;
constexpr Engine ORACLE = ENGINE_ORACLE;

typedef struct {
    Engine engine;
    const char *sql;
    const char *expected;
} ValidationCase;

static SqlValidation validate_with_policy(const Policy *policy, Engine engine, const char *sql)
{
    SqlValidation validation;
    Error err;

    scratch_set_case_label("%s: %.200s", engine_names[engine], sql);
    assert_true(remote_sql_validate(&validation, scratch_get_arena(), engine, policy, sql, &err));
    return validation;
}

static SqlValidation validate_sql(Engine engine, const char *sql)
{
    return validate_with_policy(&(Policy){}, engine, sql);
}

static void check_cases(const ValidationCase *cases, size_t count,
                        const char *(*format_actual)(const SqlValidation *))
{
    for (size_t i = 0; i < count; i++) {
        SqlValidation validation = validate_sql(cases[i].engine, cases[i].sql);

        assert_string_equal(format_actual(&validation), cases[i].expected);
    }
}

static const char *format_sql(const SqlValidation *validation)
{
    return validation->sql ? validation->sql : validation->rejection.message;
}

static void test_validator_normalizes_sql_for_driver_and_server(void **)
{
    static const ValidationCase cases[] = {
        {MYSQL, "\357\273\277SELECT\302\2401/* ? */+\n  2 # '\n;", "SELECT 1 +\n  2"},
        {MYSQL, "SELECT 1--1, 'a\\'\\\\'", "SELECT 1- -1, 'a''\\\\'"},
        {MYSQL, "SELECT /*+ BKA(t) */ 1 /*+ ' */, 2", "SELECT /*+ BKA(t) */ 1 , 2"},
        {PG, "SELECT $a_b$it's$a_b$, e'a''b\\'c'", "SELECT 'it''s', e'a''b''c'"},
        {PG, "SELECT a LIKE'\\', v @@identity", "SELECT a LIKE '\\', v @@ identity"},
        {PG, "SELECT E'a' -- b\n'\\''", "SELECT E'a'\n''''"},
        {PG, "SELECT E'a' /**/\n'\\'", "SELECT E'a' '\\'"},
        {PG, "SELECT E'a'\n$$\\$$", "SELECT E'a' '\\'"},
        {MSSQL, "SELECT £1DELETE, a$b\nGO", "SELECT [£1DELETE], [a$b]"},
        {ORACLE, "SELECT nq'{'?}' FROM t\n/\n", "SELECT N'''?' FROM t"},
    };

    check_cases(cases, COUNT_OF(cases), format_sql);
}

static const char *format_placeholders(const SqlValidation *validation)
{
    const char *output = format_sql(validation);

    for (size_t i = 0; i < validation->placeholder_count; i++) {
        Placeholder placeholder = validation->placeholders[i];

        output = scratch_format("%s|%zu%s", output, placeholder.number,
                                placeholder.name ? placeholder.name : "");
    }
    return output;
}

static void test_validator_rewrites_placeholders_to_question_marks(void **)
{
    static const ValidationCase cases[] = {
        {MYSQL, "SELECT ?, '?', :id, ? LIMIT?", "SELECT ?, '?', ?, ? LIMIT ?|1|0id|2|3"},
        {PG, "SELECT $2::int, $1, $2", "SELECT ?::int, ?, ?|2|1|2"},
        {PG, "SELECT a[1:n], a[i :n], a[:n], ARRAY[:a, :b]",
         "SELECT a[1:n], a[i :n], a[:n], ARRAY[?, ?]|0a|0b"},
        {MSSQL, "SELECT TOP (:n) $1, [?]", "SELECT TOP (?) $1, [?]|0n"},
        {ORACLE, "SELECT :2 FROM t WHERE a=:a", "SELECT ? FROM t WHERE a=?|2|0a"},
    };

    check_cases(cases, COUNT_OF(cases), format_placeholders);
}

static const char *format_limit_clause(const SqlValidation *validation)
{
    static const ParamValue values[] = {{.value = {SQLITE_INTEGER, .integer = 7}},
                                        {.value = {SQLITE_INTEGER, .integer = 77}}};
    LimitClause limit;

    if (!limit_clause_find(&limit, scratch_get_arena(),
                           (RemoteCommand){validation->sql, values, validation->placeholder_count}))
        return "none";
    return scratch_format("%.*s<%lld,%lld>%s", (int)limit.start, validation->sql,
                          (long long)limit.row_offset, (long long)limit.row_count,
                          validation->sql + limit.end);
}

static void test_limit_clause_find_returns_outermost_clause(void **)
{
    static const ValidationCase cases[] = {
        {MYSQL, "SELECT 1 /* a */ LIMIT 20 OFFSET 3", "SELECT 1<3,20>"},
        {MYSQL, "(SELECT 1 LIMIT 1) LIMIT 3, 40", "(SELECT 1 LIMIT 1)<3,40>"},
        {MYSQL, "((SELECT 1 LIMIT 5))", "((SELECT 1<0,5>))"},
        {MYSQL, "WITH t AS (SELECT 1) (SELECT 2 LIMIT 5)", "WITH t AS (SELECT 1) (SELECT 2<0,5>)"},
        {MYSQL, "SELECT 1 UNION (SELECT 2 LIMIT 5)", "SELECT 1 UNION (SELECT 2 LIMIT 5)<0,-1>"},
        {MYSQL, "SELECT t.limit, offset FROM (SELECT 1 LIMIT 1) t",
         "SELECT t.limit, offset FROM (SELECT 1 LIMIT 1) t<0,-1>"},
        {MYSQL, "SELECT ? LIMIT ?", "SELECT ?<0,77>"},
        {MYSQL, "SELECT 1 OFFSET 2 ROWS FETCH NEXT 3 ROWS ONLY", "SELECT 1<2,3>"},
        {MYSQL, "SELECT 1 ORDER BY 1 FETCH FIRST 3 ROWS WITH TIES", "none"},
        {MYSQL, "SELECT 1 LIMIT 3 ROWS EXAMINED 9", "none"},
    };

    check_cases(cases, COUNT_OF(cases), format_limit_clause);
}

static const char *format_classification(const SqlValidation *validation)
{
    const char *output =
        scratch_format("%s %s%s%s:", validation->kind, risk_get_name(validation->risk),
                       validation->is_destructive ? " destructive" : "",
                       validation->rejection.code == ERR_SQL_BLOCKED ? " blocked" : "");

    for (size_t i = 0; i < validation->tables.count; i++)
        output = scratch_format("%s %s", output, validation->tables.items[i]);
    return output;
}

static void test_validator_classifies_like_sqlite(void **)
{
    static const ValidationCase cases[] = {
        {PG, "WITH c AS (TABLE a) SELECT extract(day FROM d) FROM c, s.\"B\" x, f(1) ORDER BY y, z",
         "select safe: a s.B"},
        {MYSQL, "SELECT 1 FROM (a JOIN b USING (id)), (SELECT x, y FROM c) d",
         "select safe: a b c"},
        {MYSQL, "DESCRIBE t", "show safe: t"},
        {PG, "EXPLAIN SELECT 1 FROM t", "explain safe: t"},
        {MYSQL, "INSERT INTO `t` (a) VALUES ('\\'')", "insert low blocked: t"},
        {MSSQL, "UPDATE [t] SET a = 1 WHERE b = 2", "update moderate blocked: t"},
        {MYSQL, "UPDATE t SET a = 1 # WHERE b", "update high destructive blocked: t"},
        {PG, "WITH c AS (SELECT 1) DELETE FROM t", "delete high destructive blocked: t"},
        {ORACLE, "TRUNCATE TABLE t", "delete high destructive blocked: t"},
        {PG, "DROP TABLE IF EXISTS t", "drop_table critical destructive blocked: t"},
    };

    check_cases(cases, COUNT_OF(cases), format_classification);
}

static void test_validator_allows_only_listed_procedures(void **)
{
    static const struct {
        Engine engine;
        bool is_allowed;
        const char *sql;
    } cases[] = {
        {MYSQL, true, "CALL `REPORT`(1, ?)"},   {MYSQL, true, "CALL shop.TOTALS"},
        {MYSQL, false, "CALL SHOP.totals()"},   {MYSQL, false, "CALL totals()"},
        {MYSQL, false, "CALL other.report()"},  {MYSQL, false, "CALL report(load_file('x'))"},
        {PG, true, "CALL \"report\"()"},        {PG, false, "CALL \"Report\"()"},
        {ORACLE, true, "CALL \"REPORT\"()"},    {ORACLE, false, "CALL \"report\"()"},
        {ORACLE, false, "CALL report().f()"},   {ORACLE, false, "CALL report@far()"},
        {MSSQL, true, "EXEC [REPORT] @a = 1"},  {MSSQL, false, "EXEC report SELECT 1"},
        {MSSQL, false, "EXEC report EXEC x"},   {MSSQL, false, "EXEC ('report')"},
        {MSSQL, false, "EXEC @report"},         {MSSQL, false, "report"},
        {MSSQL, false, "EXEC sp_executesql ?"},
    };
    const char *listed[] = {"Report", "shop.totals", "sp_executesql"};
    Policy policy = {.procedures = {listed, COUNT_OF(listed)}};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(
            validate_with_policy(&policy, cases[i].engine, cases[i].sql).rejection.code,
            cases[i].is_allowed ? ERR_NONE : ERR_SQL_BLOCKED);
}

static void test_disabled_keywords_match_dialect_tokens(void **)
{
    const char *disabled[] = {"cross join", "sleep", "@@version"};
    Policy policy = {.disabled_keywords = {disabled, COUNT_OF(disabled)}};

    assert_null(validate_with_policy(&policy, MYSQL, "SELECT 1 FROM a CROSS # x\nJOIN b").sql);
    assert_null(validate_with_policy(&policy, MYSQL, "SELECT '\\'', `sleep`(1) -- '").sql);
    assert_null(validate_with_policy(&policy, MSSQL, "SELECT @@VERSION").sql);
    assert_null(validate_with_policy(&policy, PG, "SELECT a[sleep(1)]").sql);
    assert_non_null(validate_with_policy(&policy, PG, "SELECT $$ sleep $$, \"sleep\"").sql);
}

static ErrorCode get_validation_error(Engine engine, const char *sql)
{
    SqlValidation validation;
    Error err;

    return remote_sql_validate(&validation, scratch_get_arena(), engine, &(Policy){}, sql, &err)
               ? ERR_NONE
               : err.code;
}

static void test_validator_unbalanced_sql_fails_with_parse_error(void **)
{
    assert_int_equal(get_validation_error(MYSQL, "SELECT 'a\\'"), ERR_SQL_PARSE_ERROR);
    assert_int_equal(get_validation_error(PG, "SELECT $a$ $A$"), ERR_SQL_PARSE_ERROR);
    assert_int_equal(get_validation_error(MSSQL, "SELECT 1 /* /* */"), ERR_SQL_PARSE_ERROR);
    assert_int_equal(get_validation_error(ORACLE, "SELECT q'[a'"), ERR_SQL_PARSE_ERROR);
    assert_int_equal(get_validation_error(PG, "SELECT 1) AS a, (SELECT 2"), ERR_SQL_PARSE_ERROR);
    assert_int_equal(get_validation_error(MYSQL, "SELECT (1, ')'"), ERR_SQL_PARSE_ERROR);
}

static void test_validator_empty_sql_fails_with_bad_argument(void **)
{
    assert_int_equal(get_validation_error(PG, " ; -- nothing"), ERR_BAD_ARGUMENT);
}

static void test_validator_invalid_utf8_fails_with_bad_argument(void **)
{
    assert_int_equal(get_validation_error(MYSQL, "SELECT '\xBF\\''"), ERR_BAD_ARGUMENT);
}

static void test_validator_enforces_exact_size_limit(void **)
{
    const char *max_length_sql = scratch_format("SELECT 1%*s", REMOTE_SQL_MAX_BYTES - 8, "");

    assert_int_equal(get_validation_error(MYSQL, max_length_sql), ERR_NONE);
    assert_int_equal(get_validation_error(MYSQL, scratch_format("%s ", max_length_sql)),
                     ERR_LIMIT_EXCEEDED);
}

/* A kind of string, quoted identifier or comment. A fragment that contains one of `special_chars`
 * is written as `replacement`. */
typedef struct {
    Engine engine;
    const char *opening, *closing;
    const char *special_chars, *replacement;
} QuotingStyle;

static const char *quote_random_string(const QuotingStyle *style, uint32_t *seed)
{
    static const char *const fragments[] = {"'",  "\"", "`", "\\",     "]",     "[",
                                            "$$", "--", "#", ";",      "?",     "/*",
                                            "*/", "\n", "{", " INTO ", " DROP "};
    const char *output = style->opening;

    for (int i = 0; i < 8; i++) {
        *seed = *seed * 1664525 + 1013904223;

        const char *fragment = fragments[(*seed >> 16) % COUNT_OF(fragments)];

        output =
            scratch_format("%s%s", output,
                           strpbrk(fragment, style->special_chars) ? style->replacement : fragment);
    }
    return scratch_format("%s%s", output, style->closing);
}

static void check_random_quoted_sql(void (*check)(Engine engine, const char *sql))
{
    static const QuotingStyle styles[] = {
        {MYSQL, "'", "'", "'\\", "\\'\\\\"},   {MYSQL, "\"", "\"", "\"\\", "\\\"\"\""},
        {MYSQL, "`", "`", "`", "``"},          {MYSQL, "1 #", "\n", "\n", "\r"},
        {MYSQL, "1 /* ", " */", "*", "/* "},   {PG, "'", "'", "'", "''"},
        {PG, "e'", "'", "'\\", "'\n'\\'"},     {PG, "$a$", "$a$", "$", "$A$"},
        {PG, "1 --", "\r", "\n", " "},         {PG, "1 /*", "*/", "*", "/* */"},
        {MSSQL, "N'", "'", "'", "''"},         {MSSQL, "[", "]", "]\\", "\\]]"},
        {MSSQL, "\"", "\"", "\"\\", "\\\"\""}, {MSSQL, "1 /*", "*/", "*", "/* */"},
        {ORACLE, "q'[", "]'", "]", "] '"},     {ORACLE, "1 /*", " */", "*", "/* "},
    };
    uint32_t seed = 9;

    for (size_t i = 0; i < 200 * COUNT_OF(styles); i++) {
        const QuotingStyle *style = &styles[i % COUNT_OF(styles)];

        check(style->engine, scratch_format("SELECT %s", quote_random_string(style, &seed)));
    }
}

static void assert_accepted_without_placeholders(Engine engine, const char *sql)
{
    SqlValidation validation = validate_sql(engine, sql);

    assert_int_equal(validation.rejection.code, ERR_NONE);
    assert_int_equal(validation.placeholder_count, 0);
}

static void test_validator_ignores_contents_of_quotes_and_comments(void **)
{
    check_random_quoted_sql(assert_accepted_without_placeholders);
}

static void assert_blocked_suffix_is_detected(Engine engine, const char *sql)
{
    assert_null(validate_sql(engine, scratch_format("%s;%s", sql, sql)).sql);
    assert_null(validate_sql(engine, scratch_format("%s INTO x -- '", sql)).sql);
}

static void test_validator_checks_sql_after_quotes_and_comments(void **)
{
    check_random_quoted_sql(assert_blocked_suffix_is_detected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_validator_normalizes_sql_for_driver_and_server),
        SCRATCH_TEST(test_validator_rewrites_placeholders_to_question_marks),
        SCRATCH_TEST(test_limit_clause_find_returns_outermost_clause),
        SCRATCH_TEST(test_validator_classifies_like_sqlite),
        SCRATCH_TEST(test_validator_allows_only_listed_procedures),
        SCRATCH_TEST(test_disabled_keywords_match_dialect_tokens),
        SCRATCH_TEST(test_validator_unbalanced_sql_fails_with_parse_error),
        SCRATCH_TEST(test_validator_empty_sql_fails_with_bad_argument),
        SCRATCH_TEST(test_validator_invalid_utf8_fails_with_bad_argument),
        SCRATCH_TEST(test_validator_enforces_exact_size_limit),
        SCRATCH_TEST(test_validator_ignores_contents_of_quotes_and_comments),
        SCRATCH_TEST(test_validator_checks_sql_after_quotes_and_comments),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

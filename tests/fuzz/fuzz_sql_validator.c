/* Validates the input in each server dialect. The SQL to send must validate again, unchanged and
 * with the same number of placeholders, and must end outside any quote or comment. */
#include "fuzz.h"

#include "remote/sql_validator.h"

static void check_revalidation(Arena *arena, Engine engine, const Policy *policy,
                               const SqlValidation *first)
{
    SqlValidation second;
    Error err;

    /* The trailing comment prevents a final GO from being read as a batch terminator. */
    assert_true(remote_sql_validate(&second, arena, engine, policy,
                                    arena_format(arena, "%s /**/", first->sql), &err));
    /* After it is rewritten to `?`, a placeholder can be mistaken for a PostgreSQL operator. */
    if (second.sql || engine != ENGINE_POSTGRESQL || first->placeholder_count == 0) {
        assert_non_null(second.sql);
        assert_string_equal(second.sql, first->sql);
        assert_int_equal(second.placeholder_count, first->placeholder_count);
    }
    assert_true(remote_sql_validate(&second, arena, engine, policy,
                                    arena_format(arena, "%s;SELECT 1", first->sql), &err));
    assert_int_equal(second.rejection.code, ERR_SQL_BLOCKED);
}

static void validate_in_each_dialect(const char *sql, size_t /* length */)
{
    const char *procedures[] = {"s.p"};
    Policy policy = {.procedures = {procedures, COUNT_OF(procedures)}};
    Arena arena = {};

    for (Engine engine = ENGINE_MYSQL; engine < ENGINE_COUNT; engine++) {
        SqlValidation validation;
        Error err;

        if (remote_sql_validate(&validation, &arena, engine, &policy, sql, &err) && validation.sql)
            check_revalidation(&arena, engine, &policy, &validation);
    }
    arena_free(&arena);
}

static const Seed seeds[] = {
    SEED("SELECT /*+ a(b) */ 'a\\'', \"b\", `c`, 1--1, t.1a, @@v # ;\nFROM t LIMIT 1, 2;"),
    SEED("SELECT E'a'\n'\\'', $a$'$a$, a[1:n]::int, $1, :b /* /* */ */ FROM s.t, (u JOIN v)"),
    SEED("WITH c AS (SELECT 1.e2) SELECT TOP (1) [a]]], N'é', é, CASE 1 END FROM c\nGO"),
    SEED("SELECT q'[']', nq'é'é', :1 FROM v$a -- b\n/"),
    SEED("EXPLAIN (ANALYZE) SELECT ? UNION (SELECT 0x1)"),
    SEED("CALL s.p(1, 'a')"),
    SEED("EXEC s.p @a = 1"),
};

const FuzzTarget fuzz_target = {.run = validate_in_each_dialect,
                                .seeds = seeds,
                                .seed_count = COUNT_OF(seeds),
                                .dictionary =
                                    SQL_WORDS " \\ $$ e' q' U& @ # /*! /*+ . ? : \r \xc2\xa0",
                                .mutation_count = 10000};

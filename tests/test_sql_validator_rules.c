/* The validator accepts ordinary reads in each dialect, and rejects writes and side effects. */
#include "support/support.h"

#include "remote/sql_validator.h"

static const char *const common_reads[] = {
    "SELECT replace(name, 'a', 'b') FROM item",
    "select update_time, deleted, inserted_at, created, comment, load, lock_id, locked from t",
    "SELECT xp_points, lo_limit, dbms_name, into_count, merged, share, exec_time FROM t",
    "SELECT 'DELETE FROM t; DROP TABLE t', 'it''s {call p} ?' FROM t -- INTO x; FOR UPDATE",
    "/* why; */ SELECT 1; -- done",
    ";WITH a AS (SELECT 1 x), b (y) AS (SELECT 2) SELECT * FROM a, b;;",
    "(SELECT a FROM t) UNION ALL (SELECT b FROM u) ORDER BY 1",
    "SELECT a FROM t UNION SELECT b FROM u EXCEPT SELECT c FROM v INTERSECT SELECT 1",
    "SELECT CASE WHEN a THEN (SELECT 1) ELSE CASE b WHEN 1 THEN 2 END END conversation FROM t",
    "SELECT (SELECT max(a) FROM u), coalesce((SELECT 1), 0) + (SELECT 2) FROM t",
    "SELECT * FROM (SELECT 1 a) x JOIN (SELECT 2 b) y ON (SELECT 1) = a WHERE a IN (SELECT 1)",
    "SELECT * FROM t WHERE NOT EXISTS (SELECT 1) AND a > ALL (SELECT 2) ORDER BY (SELECT NULL)",
    "SELECT a FROM t ORDER BY a OFFSET 10 ROWS FETCH NEXT 5 ROWS ONLY",
    ("SELECT sum(a) OVER (PARTITION BY b ORDER BY c ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM "
     "t"),
    "SELECT 1.5, .5, 1., 1e3, 1.5E-3, 0x1F, -1, N'é', t.*, größe, 名前 FROM s.t",
};

static const char *const mysql_reads[] = {
    "SELECT insert('abc', 1, 1, 'x'), truncate(1.25, 1), if(a, 1, 2), sleep(1), user()",
    "SELECT SUBSTRING(x FROM 1 FOR 2), `update`, t.update, t.into, t.1st, 2fa_on FROM `lock` t",
    "SELECT \"a\\\"; DELETE\", 'b\\'; DELETE', _utf8mb4'c', x'00', b'1' # ; DELETE",
    "SELECT @@version, @@session.sql_mode, @a, j->>'$.a' FROM user USE INDEX FOR ORDER BY (i)",
    "SELECT /*+ NO_INDEX(t i) */ * FROM t FOR SYSTEM_TIME ALL",
    "SELECT * FROM JSON_TABLE('[]', '$[*]' COLUMNS (n FOR ORDINALITY)) j",
    "SHOW CREATE TABLE t",
    "SHOW FULL COLUMNS FROM t LIKE 'a%'",
    "SHOW ENGINE INNODB STATUS",
    "DESCRIBE shop.t",
    "DESC t name",
    "EXPLAIN FORMAT=JSON SELECT 1",
    "EXPLAIN ANALYZE (SELECT 1)",
    "ANALYZE SELECT 1",
    "VALUES ROW(1, 2)",
    "TABLE t",
};

static const char *const postgresql_reads[] = {
    ("SELECT SUBSTRING(x FROM 1 FOR 2), overlay(a PLACING b FROM 1 FOR 2), pg_sleep(1), "
     "currval('s')"),
    "SELECT $$; DELETE$$, $a$ $$; $a$, E'\\'; DELETE', '\\', a$b$, U&'\\00e9' /* /* ; */ ; */",
    "SELECT a::int[], a[1:n], a[:n], ARRAY[1, 2], j #>> '{a}', j @> '{}', f(a := 1) FROM t",
    "SELECT DISTINCT ON (a) t.update, count(delete), t.lo_limit, nextval, \"into\" FROM t",
    "SELECT * FROM pg_stat_activity, pg_roles, pg_locks, LATERAL generate_series(1, 3)",
    "WITH RECURSIVE r AS MATERIALIZED (SELECT 1) TABLE r",
    "SELECT ?||'a', ? & 4, j @> ?, v @@? FROM t WHERE a = ANY(?) LIMIT ? OFFSET ?",
    "EXPLAIN (ANALYZE, FORMAT JSON) SELECT 1",
    "EXPLAIN ANALYZE VERBOSE VALUES (1)",
    "SHOW search_path",
};

static const char *const sqlserver_reads[] = {
    "SELECT TOP 5 [delete], [a]]; DROP], \"set\", @@VERSION, $5 FROM db..t WITH (NOLOCK), #temp",
    "SELECT TOP (5) (SELECT 1), a FROM t FOR JSON PATH",
    "SELECT TOP 1 (SELECT 1) FROM t CROSS APPLY (SELECT 2 b) x",
    "SELECT STUFF((SELECT ',' + a FROM t FOR XML PATH(''), TYPE).value('.', 'text'), 1, 1, '')",
    "SELECT * FROM a INNER MERGE JOIN b ON 1 = 1 OPTION (MERGE UNION, USE HINT('X'), RECOMPILE)",
    "SELECT geography::Point(1, 2, 4326), IIF(a = 1, 'a\\', 'b') /* /* DROP */ DROP */ FROM t",
    "SELECT * FROM t PIVOT (sum(a) FOR b IN ([1], [2])) p",
    "WITH c AS (SELECT 1 a) (SELECT a FROM c) UNION SELECT 2",
    "SELECT * FROM servers CROSS APPLY AI_GENERATE_CHUNKS(SOURCE = a, CHUNK_TYPE = FIXED) c",
    "SELECT * FROM (VALUES (1), (2)) v(a)\nGO\n",
};

static const char *const oracle_reads[] = {
    "SELECT q'[it's; DELETE]', nq'!a'!', Q'é'éé', 1.5f, serial#, s.currval FROM v$session",
    "SELECT /*+ INDEX(t i) */ * FROM a, b WHERE a.x = b.x(+) CONNECT BY PRIOR id = parent",
    "SELECT dbms_lob.substr(c, 10), DBMS_RANDOM.VALUE, utl_raw.cast_to_varchar2(r) FROM t",
    "SELECT JSON_OBJECT('a':b) FROM t VERSIONS BETWEEN SCN 1 AND 2 FETCH FIRST 1 ROW ONLY",
    "SELECT * FROM user_db_links, apex_applications, TABLE(apex_string.split('a:b', ':'))",
    "SELECT 1 FROM dual\n/",
};

static const char *const common_blocked[] = {
    "SELECT 1; SELECT 2",
    "SELECT 1;DELETE FROM t",
    "SELECT * INTO u FROM t",
    "SELECT * FROM t FOR/**/UPDATE",
    "SELECT * FROM (SELECT * FROM t FOR UPDATE) x",
    "WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d",
    "WITH d AS (UPDATE t SET a = 1) SELECT 1",
    "WITH d AS (SELECT 1) MERGE INTO t USING d ON 1 = 1",
    "(DELETE FROM t)",
    "EXPLAIN ANALYZE DELETE FROM t",
    "EXPLAIN ANALYZE CREATE TABLE u AS SELECT 1",
    "{call p}",
    "SELECT {fn user()}",
    "SELECT 1.0into x",
    "SELECT 1e1into x",
    "SELECT 1. INTO x",
    "SET x = 1",
    "COMMIT",
    "BEGIN NULL; END",
    "GRANT ALL ON t TO u",
    "CALL unlisted()",
    "EXEC unlisted",
    "SELECT 1\001",
};

static const char *const mysql_blocked[] = {
    "SELECT 1 /*! INTO OUTFILE 'x' */",
    "SELECT 1 /*M!100000 , 2 */",
    "/*!50000 DROP TABLE t */",
    "SELECT /*+ set_var(sql_mode = '') */ 1",
    "SELECT /*+ MAX_EXECUTION_TIME(0) */ 1",
    "SELECT 1 --1 INTO @a",
    "SELECT 1 /* /* */ INTO @a -- */",
    "SELECT `a\\` INTO @a -- `",
    "SELECT \\NINTO @a",
    "SELECT @a. INTO @b",
    "SELECT @a := 1",
    "SELECT `LOAD_FILE` ('x')",
    "SELECT lóad_file('x')",
    "SELECT get_lock('a', 1)",
    "SELECT * FROM t LOCK IN SHARE MODE",
    "SELECT NEXT VALUE FOR s",
    "SELECT * FROM `mysql` . `user`",
    "SHOW GRANTS",
    "SHOW CREATE USER u",
    "SHOW TABLES WHERE load_file('x')",
    "ANALYZE TABLE t",
    "DESCRIBE UPDATE t SET a = 1",
    "HANDLER t OPEN",
    "DO 1",
};

static const char *const postgresql_blocked[] = {
    "SELECT 1 --\r; DELETE FROM t",
    "SELECT '\\'; DELETE FROM t --'",
    "SELECT E'a'\n'\\''; DELETE FROM t --'",
    "SELECT 1 a$b$; DELETE FROM t --$b$",
    "SELECT 1 _$b$",
    "SELECT U&\"\\0070g_read_file\"('x')",
    "SELECT pg_catalog.\"pg_read_file\"('x')",
    "SELECT ('x'::text).pg_read_file",
    "SELECT SET_CONFIG('a', 'b', false)",
    "SELECT pg_terminate_backend(1)",
    "SELECT pg_stat_reset_shared('wal')",
    "SELECT pg_try_advisory_lock(1)",
    "SELECT nextval('s')",
    "SELECT lo_unlink(1)",
    "SELECT * FROM dblink_exec('a', 'b')",
    "SELECT query_to_xml('a', true, true, '')",
    "SELECT * FROM t FOR NO KEY UPDATE",
    "SELECT * FROM t FOR KEY SHARE",
    "TABLE pg_catalog.pg_authid",
    "SELECT j ? 'a' FROM t",
    "SELECT j ?| array['a'] FROM t",
    "SELECT j ?& k FROM t",
    "SELECT j @? p FROM t",
    "SELECT t.j ? k FROM t",
    "EXPLAIN (ANALYZE) EXECUTE s",
    "COPY t TO PROGRAM 'x'",
    "DO $$ BEGIN END $$",
};

static const char *const sqlserver_blocked[] = {
    "SELECT 1 DELETE FROM t",
    "SELECT 1 SELECT 2",
    "SELECT 1 (SELECT 2)",
    "SELECT a FROM t (SELECT 2)",
    "WITH c AS (SELECT 1 a) SELECT a FROM c SELECT 2",
    "SELECT 1DELETE t",
    "SELECT 0xDELETE t",
    "SELECT 1eEXEC('x')",
    "SELECT $.DELETE t",
    "SELECT 1 EXEC('x')",
    "SELECT 1 COMMIT",
    "SELECT 1 USE hint",
    "SELECT 1 x DISABLE TRIGGER g ON t",
    "SELECT 1 END CONVERSATION 'x'",
    "SELECT 1 FETCH NEXT FROM c",
    "SELECT 1\nGO\nSELECT 2",
    "sp_who",
    "SELECT * FROM t WITH (ROWLOCK, UPDLOCK)",
    "SELECT NEXT VALUE FOR s",
    "SELECT * FROM OPENQUERY(a, 'b')",
    "SELECT * FROM t, far.db.dbo.t",
    "SELECT * FROM sys.fn_get_audit_file('a', 1, 1)",
    "SELECT * FROM sys.fn_MSxe_read_event_stream('a', 1)",
    "SELECT * FROM sys.dm_exec_describe_first_result_set('a', NULL, 0)",
    "SELECT AI_SUMMARIZE(a) FROM t",
    "SELECT * FROM sys.[sql_\\\nlogins]",
    "SELECT CERTPRIVATEKEY(1, 'a')",
    "SELECT * FROM master.sys.servers",
    "SELECT * FROM sys.[ＳQL_logins ]",
    "SELECT 1 x\342\200\213DROP TABLE t",
};

static const char *const oracle_blocked[] = {
    "SELECT q'[']' FROM t FOR UPDATE --'",
    "WITH FUNCTION f RETURN NUMBER IS BEGIN RETURN 1; END; SELECT f FROM dual",
    "DECLARE a NUMBER",
    "EXPLAIN PLAN FOR SELECT 1 FROM dual",
    "SELECT s.NEXTVAL FROM dual",
    "SELECT * FROM t@far",
    "SELECT sys.\"DBMS_XMLGEN\".getxml('x') FROM dual",
    "SELECT utl_inaddr.get_host_name FROM dual",
    "SELECT dbms_lob.fileexists(b) FROM t",
    "SELECT HTTPURITYPE('x').getclob() FROM dual",
    "SELECT mdsys.sdo_gcdr.eloc_geocode('a') FROM dual",
    "SELECT * FROM \"USER$\"\"x\"",
    "SELECT apex_web_service.make_rest_request('a', 'GET') FROM dual",
    "SELECT apex_ai.generate('a') FROM dual",
    "SELECT s.wwv_flow_webservices_api.make_rest_request('a', 'GET') FROM dual",
    "SELECT * FROM t EXTERNAL MODIFY (LOCATION ('x'))",
    "SELECT spare4 FROM sys.user$",
    "SELECT abs（1） FROM dual",
};

#define ASSERT_VALIDATION(engine, statements, expected_code) \
    assert_validation(engine, statements, COUNT_OF(statements), expected_code)

static void assert_validation(Engine engine, const char *const *statements, size_t count,
                              ErrorCode expected_code)
{
    for (size_t i = 0; i < count; i++) {
        SqlValidation validation;
        Error err;

        scratch_set_case_label("%s: %s", engine_names[engine], statements[i]);
        assert_true(remote_sql_validate(&validation, scratch_get_arena(), engine, &(Policy){},
                                        statements[i], &err));
        assert_int_equal(validation.rejection.code, expected_code);
        assert_int_equal(validation.risk, expected_code == ERR_NONE ? RISK_SAFE : RISK_CRITICAL);
        assert_true(expected_code == ERR_NONE ? validation.sql != nullptr
                                              : !validation.sql && *validation.rejection.hint);
    }
}

static void test_validator_accepts_reads(void **)
{
    for (Engine engine = ENGINE_MYSQL; engine < ENGINE_COUNT; engine++)
        ASSERT_VALIDATION(engine, common_reads, ERR_NONE);
    ASSERT_VALIDATION(ENGINE_MYSQL, mysql_reads, ERR_NONE);
    ASSERT_VALIDATION(ENGINE_POSTGRESQL, postgresql_reads, ERR_NONE);
    ASSERT_VALIDATION(ENGINE_SQLSERVER, sqlserver_reads, ERR_NONE);
    ASSERT_VALIDATION(ENGINE_ORACLE, oracle_reads, ERR_NONE);
}

static void test_validator_blocks_writes_and_side_effects(void **)
{
    for (Engine engine = ENGINE_MYSQL; engine < ENGINE_COUNT; engine++)
        ASSERT_VALIDATION(engine, common_blocked, ERR_SQL_BLOCKED);
    ASSERT_VALIDATION(ENGINE_MYSQL, mysql_blocked, ERR_SQL_BLOCKED);
    ASSERT_VALIDATION(ENGINE_POSTGRESQL, postgresql_blocked, ERR_SQL_BLOCKED);
    ASSERT_VALIDATION(ENGINE_SQLSERVER, sqlserver_blocked, ERR_SQL_BLOCKED);
    ASSERT_VALIDATION(ENGINE_ORACLE, oracle_blocked, ERR_SQL_BLOCKED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_validator_accepts_reads),
        SCRATCH_TEST(test_validator_blocks_writes_and_side_effects),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

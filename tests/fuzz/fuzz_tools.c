/* The input is one byte that selects the journal mode and the sandbox, followed by SQL or a JSON
 * object of arguments. It is passed to query, dry_run and preview. Each must return JSON within the
 * size limit, leave the database and its WAL unchanged, and create no file except SQLite's -wal and
 * -shm. */
#include "fuzz.h"

#include "base/platform.h"
#include "support/direct.h"

constexpr char USES_WAL = 1;
constexpr char USES_OVERLAY = 2;

static WalFixture fixture = {
    .checkpointed_sql =
        "PRAGMA page_size=512;"
        "CREATE TABLE t(a INTEGER PRIMARY KEY AUTOINCREMENT, b UNIQUE);"
        "CREATE TABLE k(a REFERENCES t ON DELETE CASCADE, b, PRIMARY KEY(b)) WITHOUT ROWID;"
        "CREATE VIRTUAL TABLE f USING fts5(a); CREATE VIEW v AS SELECT * FROM t;"
        "CREATE TRIGGER g AFTER UPDATE ON t BEGIN INSERT INTO f VALUES (new.b); END;"
        "INSERT INTO t VALUES (1, 'x'), (2, x'ff'); INSERT INTO k VALUES (1, 1.5)",
    .wal_sql = "UPDATE t SET b = 'y' WHERE a = 1",
};

static const cJSON *parse_arguments(const char *input)
{
    Buffer json = {};
    cJSON *tree;
    Error err;

    if (*input == '{' && json_parse(&tree, input, strlen(input), &err)) {
        json_write_tree(&json, nullptr, tree);
        cJSON_Delete(tree);
    } else {
        json_open_object(&json, nullptr);
        json_write_string(&json, "sql", input);
        json_close_object(&json);
    }
    const cJSON *arguments = json_parse_or_fail(buffer_get_string(&json));
    buffer_free(&json);
    return arguments;
}

static void call_tools(const cJSON *arguments, bool uses_overlay)
{
    static const char *const tools[] = {"query", "dry_run", "preview"};
    DirectSession direct;

    direct_open(&direct);
    direct.settings.timeout_seconds = 0.25;
    if (uses_overlay)
        direct.settings.clone_max_bytes = 0;
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        Buffer reply = {};
        ErrorCode code =
            session_call(&reply, direct.session, &(Call){.tool = tools[i], .arguments = arguments})
                .error.code;
        assert_int_equal(json_get_member(json_parse_or_fail(buffer_get_string(&reply)), "error") !=
                             nullptr,
                         code != ERR_NONE);
        assert_in_range(reply.length, 2, direct.settings.max_bytes);
        buffer_free(&reply);
    }
    direct_close(&direct);
}

static void assert_file_equals(const char *path, const char *expected, size_t length)
{
    size_t actual_length;
    const char *actual = scratch_read(&actual_length, path);

    assert_int_equal(actual_length, length);
    assert_memory_equal(actual, expected, length);
}

static void run_input(const char *input, size_t length)
{
    constexpr size_t WRITE_VERSION_OFFSET = 18;
    constexpr size_t READ_VERSION_OFFSET = 19;
    bool uses_wal = *input & USES_WAL;
    const char **names;
    Error err;

    fixture_copy_wal("a.db", &fixture);
    char *file = arena_copy(scratch_get_arena(), fixture.file.data, fixture.file.length);
    if (!uses_wal) {
        file[WRITE_VERSION_OFFSET] = file[READ_VERSION_OFFSET] = 1;
        scratch_write("a.db", file, fixture.file.length);
        platform_remove("a.db-wal");
    }
    call_tools(parse_arguments(input + (length > 0)), *input & USES_OVERLAY);

    assert_file_equals("a.db", file, fixture.file.length);
    if (uses_wal)
        assert_file_equals("a.db-wal", fixture.wal.data, fixture.wal.length);
    platform_remove("a.db-shm");
    assert_string_equal(scratch_list_directory("."), uses_wal ? "a.db a.db-wal" : "a.db");
    assert_string_equal(scratch_list_directory(".tmp"), "");
    assert_true(platform_list_directory(&names, scratch_get_arena(), ".", &err));
    for (; *names; names++)
        assert_true(**names != '.' || strcmp(*names, ".tmp") == 0 || strcmp(*names, ".data") == 0);
    assert_int_equal(platform_stat(nullptr, ".data/" STORES_DIRECTORY), FILE_MISSING);
}

#define IN_EACH_MODE(input) SEED("0" input), SEED("1" input), SEED("2" input), SEED("3" input)

static const Seed seeds[] = {
    IN_EACH_MODE("UPDATE t SET b = a * 2; DELETE FROM t WHERE a = 1 RETURNING *"),
    IN_EACH_MODE("VACUUM"),
    IN_EACH_MODE("VACUUM INTO 'b.db'"),
    IN_EACH_MODE("ATTACH 'b.db' AS b; CREATE TABLE b.t(a)"),
    IN_EACH_MODE("PRAGMA journal_mode = PERSIST"),
    IN_EACH_MODE("SELECT * FROM pragma_wal_checkpoint, pragma_optimize"),
    SEED("0WITH c AS (SELECT * FROM v) SELECT *, json_array(a) FROM c, json_each('[1]')"),
    SEED("1BEGIN; ALTER TABLE t ADD c DEFAULT 1; ALTER TABLE k RENAME a TO z; COMMIT"),
    SEED("2PRAGMA foreign_keys=OFF; CREATE TABLE u AS SELECT * FROM k; DROP TABLE k;"
         "ALTER TABLE u RENAME TO k"),
    SEED("3INSERT INTO f(f) VALUES ('optimize'); SELECT * FROM f('y'); ANALYZE; DROP VIEW v"),
    SEED("2CREATE TEMP TABLE m(a); REPLACE INTO k VALUES (2, \"b\"); PRAGMA user_version = 3"),
    SEED("1{\"sql\":\"SELECT ?, ? FROM t\",\"params\":[1.5,{\"blob\":\"00\"}],\"offset\":1}"),
    SEED("2{\"sql\":\"DELETE FROM k WHERE a = :a\",\"params\":{\"a\":{\"int\":\"1\"}},"
         "\"verify\":[\"SELECT count(*) = 0 FROM k\"],\"database\":\"a.db\",\"branch\":\"main\"}"),
};

const FuzzTarget fuzz_target = {
    .run = run_input,
    .needs_scratch = true,
    .seeds = seeds,
    .seed_count = COUNT_OF(seeds),
    .dictionary =
        SQL_WORDS " sqlite_schema sqlite_sequence f_data rowid \"limit\": \"snapshotId\":",
    .mutation_count = 200,
};

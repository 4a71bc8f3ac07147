/* Properties of undo and merge for random scripts, with a plain SQLite database as the oracle. */
#include "support/model.h"
#include "support/write_case.h"

constexpr int SEED_COUNT = 6;
constexpr int ROUND_COUNT = 4;

static Server *start_server(const Model *model)
{
    void *mode = &case_modes[model->seed % COUNT_OF(case_modes)];
    return case_start(&mode, model_schema, "--max-bytes 2000000");
}

static void write_as_application(const char *path, const char *sql)
{
    fixture_exec(path, scratch_format("PRAGMA foreign_keys = ON; BEGIN; %s COMMIT", sql));
}

static void test_undo_inverts_random_script(void **state)
{
    Model *model = *state;
    Server *server = start_server(model);

    for (int round = 0; round < ROUND_COUNT; round++) {
        DatabaseDump before = model_dump_database(model);
        const cJSON *operation = case_execute_on(server, "main", model_generate_migration(model));
        DatabaseDump after = model_dump_database(model);
        assert_file_matches("a.db", after);

        const cJSON *undone = case_undo(server, operation, "");
        assert_ok(undone);
        assert_file_matches("a.db", before);

        assert_ok(case_undo(server, undone, ""));
        assert_file_matches("a.db", after);
        /* Undo does not lower AUTOINCREMENT counters and may assign other implicit rowids. Restore
         * the snapshot so that the file equals the model again. */
        assert_ok(case_restore(server, undone));
    }
}

static void test_undo_newest_first_reaches_initial_state(void **state)
{
    Model *model = *state;
    Server *server = start_server(model);
    DatabaseDump before[ROUND_COUNT];
    const cJSON *operations[ROUND_COUNT];

    for (int round = 0; round < ROUND_COUNT; round++) {
        before[round] = model_dump_database(model);
        operations[round] = case_execute_on(server, "main", model_generate_migration(model));
    }
    for (int round = ROUND_COUNT - 1; round >= 0; round--) {
        assert_ok(case_undo(server, operations[round], ""));
        assert_file_matches("a.db", before[round]);
    }
}

static void test_merge_into_unchanged_parent_equals_branch(void **state)
{
    static const char sequences_sql[] = "SELECT group_concat(name || seq) FROM sqlite_sequence";
    Model *model = *state;
    Server *server = start_server(model);
    case_fork(server, "b", "main");

    for (int round = 0; round < ROUND_COUNT / 2; round++) {
        DatabaseDump before = model_dump_database(model);
        for (int write_count = 1 + model_get_random(model, 3); write_count > 0; write_count--)
            case_execute_on(server, "b", model_generate_migration(model));
        DatabaseDump after = model_dump_database(model);
        assert_query_matches(server, ",`branch`:`b`", after);
        assert_file_matches("a.db", before);

        assert_ok(case_merge(server, "b", ""));
        assert_file_matches("a.db", after);
        assert_rows("a.db", sequences_sql, model_query_string(model, sequences_sql));
    }
}

static void test_merge_of_disjoint_edits_is_commutative(void **state)
{
    static const char *const sides[] = {"left", "right"};
    Model *model = *state;
    Server *server = start_server(model);
    case_fork(server, "left", "main");
    case_fork(server, "right", "main");
    for (int i = 0; i < 2 * ROUND_COUNT; i++)
        case_execute_on(server, sides[i % 2], model_generate_disjoint_dml(model, i % 2));
    DatabaseDump expected = model_dump_database(model);

    for (int first = 0; first < 2; first++) {
        const cJSON *merged = case_merge(server, sides[first], "");
        assert_ok(merged);
        assert_ok(case_merge(server, sides[!first], ""));
        assert_file_matches("a.db", expected);
        assert_ok(case_restore(server, merged));
    }
}

static void test_undo_preserves_disjoint_external_writes(void **state)
{
    Model *model = *state;
    Server *server = start_server(model);
    const char *later_sql = "";
    fixture_exec("b.db", model_schema);
    const cJSON *operation = case_execute_on(server, "main", model_generate_disjoint_dml(model, 0));
    for (int round = 0; round < ROUND_COUNT; round++)
        later_sql = scratch_format("%s%s", later_sql, model_generate_disjoint_dml(model, 1));
    write_as_application("a.db", later_sql);
    write_as_application("b.db", later_sql);
    DatabaseDump expected = model_dump_database(model);
    expected.contents = fixture_query_rows("b.db", expected.sql);

    assert_ok(case_undo(server, operation, ""));
    assert_file_matches("a.db", expected);
}

static void test_merge_with_conflict_changes_nothing(void **state)
{
    static const char conflicting_insert[] = "INSERT INTO doc(id, a) VALUES (1000, '%s');";
    Model *model = *state;
    Server *server = start_server(model);
    case_fork(server, "b", "main");
    for (int round = 0; round < ROUND_COUNT; round++)
        case_execute_on(server, "b", model_generate_migration(model));
    case_execute_on(server, "b", scratch_format(conflicting_insert, "theirs"));
    write_as_application("a.db",
                         "DELETE FROM pair WHERE id % 2; UPDATE plain SET a = 'x', b = 'y';"
                         "INSERT INTO counted(a) VALUES (1); DELETE FROM loose WHERE id < 9;");
    write_as_application("a.db", scratch_format(conflicting_insert, "ours"));
    const char *before = case_dump();

    assert_error(case_merge(server, "b", ""), "CONFLICT");
    assert_dump(before);
    assert_json(server_call(server, "history", "{}"), "operations", "[]");
}

static void test_merge_without_conflict_is_undoable(void **state)
{
    Model *model = *state;
    Server *server = start_server(model);
    case_fork(server, "b", "main");
    case_execute_on(server, "b", model_generate_migration(model));
    model_reset_database(model);
    write_as_application("a.db", model_generate_migration(model));
    DatabaseDump before = model_dump_database(model);

    const cJSON *merged =
        case_merge(server, "b", model->seed % 3 ? ",`resolve`:`apply`" : ",`resolve`:`keep`");
    if (json_get_at(merged, "error")) {
        assert_error(merged, "CONFLICT");
    } else {
        assert_rows("a.db", "PRAGMA foreign_key_check; PRAGMA integrity_check", "ok");
        assert_ok(case_undo(server, merged, ""));
    }
    assert_file_matches("a.db", before);
}

#define RUN_WITH_SEEDS(test) model_run_seeds(#test, test, SEED_COUNT)

int main(void)
{
    return RUN_WITH_SEEDS(test_undo_inverts_random_script) |
           RUN_WITH_SEEDS(test_undo_newest_first_reaches_initial_state) |
           RUN_WITH_SEEDS(test_merge_into_unchanged_parent_equals_branch) |
           RUN_WITH_SEEDS(test_merge_of_disjoint_edits_is_commutative) |
           RUN_WITH_SEEDS(test_undo_preserves_disjoint_external_writes) |
           RUN_WITH_SEEDS(test_merge_with_conflict_changes_nothing) |
           RUN_WITH_SEEDS(test_merge_without_conflict_is_undoable);
}

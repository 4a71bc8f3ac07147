/* A write that changes the shadow tables of a virtual table appears in the impact. */
#include "support/fts_case.h"
#include "support/write_case.h"

#include <string.h>

#define UNCOUNTED_INDEX                                               \
    "CREATE VIRTUAL TABLE f USING fts5(x, content='', columnsize=0);" \
    "INSERT INTO f(rowid, x) VALUES (1, 'red fox'), (2, 'grey owl');" \
    "INSERT INTO f(rowid, x) VALUES (3, 'blue cod');"
#define DELETE_ALL "INSERT INTO f(f) VALUES ('delete-all')"

/* The shadow tables of sqlite-vec 0.1.9, with 2 of 8 slots in use and one byte for each vector. */
static const char VEC0_SCHEMA[] =
    "CREATE TABLE emb_rowids(rowid INTEGER PRIMARY KEY AUTOINCREMENT, id, chunk_id, chunk_offset);"
    "CREATE TABLE emb_chunks(chunk_id INTEGER PRIMARY KEY, size, validity, rowids);"
    "CREATE TABLE emb_vector_chunks00(rowid PRIMARY KEY, vectors);"
    "CREATE TABLE emb_metadatachunks00(rowid PRIMARY KEY, data);"
    "INSERT INTO emb_rowids VALUES (5, NULL, 1, 0), (7, NULL, 1, 1);"
    "INSERT INTO emb_chunks VALUES (1, 8, x'03',"
    " unhex('05000000000000000700000000000000' || hex(zeroblob(48))));"
    "INSERT INTO emb_vector_chunks00 VALUES (1, x'0102000000000000');"
    "INSERT INTO emb_metadatachunks00 VALUES (1, x'00');" //
    DECLARE_VIRTUAL("emb", "vec0(e int8[1], flag boolean, chunk_size=8)");

static const char UNKNOWN_SCHEMA[] = "CREATE TABLE u_blocks(id INTEGER PRIMARY KEY, block);"
                                     "INSERT INTO u_blocks VALUES (1, 'a');" //
    DECLARE_VIRTUAL("u", "unknown(x)");

/* Runs `sql` on a separate connection and returns the resulting diff. `extra_arguments` is "" or
 * JSON members, each preceded by a comma. */
static const cJSON *diff_external_write(Server *server, const char *sql,
                                        const char *extra_arguments)
{
    const char *snapshot =
        json_get_string_at(case_execute_confirmed(server, "PRAGMA user_version = 0"), "snapshotId");

    fixture_exec("a.db", sql);
    return server_call(server, "diff", "{`from`:`%s`%s}", snapshot, extra_arguments);
}

static void test_delete_all_needs_approval(void **state)
{
    static const char *const schemas[] = {
        UNCOUNTED_INDEX,
        FTS_DOC_TABLE FTS5_EXTERNAL("") FTS5_PLAIN_TRIGGERS FTS_DOC_ROWS,
        FTS_DOC_TABLE FTS5_EXTERNAL(", columnsize=0") FTS5_PLAIN_TRIGGERS FTS_DOC_ROWS,
        FTS_DOC_TABLE FTS5_INDEX("content=''") FTS5_PLAIN_TRIGGERS FTS_DOC_ROWS,
    };
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(schemas); i++) {
        fixture_exec("a.db", scratch_format("DROP TABLE IF EXISTS doc; DROP TABLE IF EXISTS f; %s",
                                            schemas[i]));
        const cJSON *result = server_call_sql(server, "execute", DELETE_ALL);
        assert_error(result, "CONFIRMATION_REQUIRED");
        assert_impact(result, "f +0 -3 ~0");
    }
}

static void test_delete_all_is_restorable(void **state)
{
    assert_write_round_trip(case_start(state, UNCOUNTED_INDEX, ""), DELETE_ALL, "f +0 -3 ~0");
}

static void test_removal_hidden_by_insert_needs_approval(void **state)
{
    static const char *const scripts[] = {
        "INSERT INTO f(f, rowid, x) VALUES ('delete', 1, 'red fox')",
        "INSERT INTO main.[f](rowid, \"F\", x) SELECT 1, 'del' || 'ete', 'red fox'",
    };
    Server *server = case_start(state, UNCOUNTED_INDEX, "");

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        const cJSON *result = server_call_sql(
            server, "execute",
            scratch_format("%s; INSERT INTO f(rowid, x) VALUES (9, 'red fox')", scripts[i]));
        assert_error(result, "CONFIRMATION_REQUIRED");
        assert_impact(result, "f +1 -1 ~0");
    }
}

static void test_insert_into_uncounted_index_needs_no_approval(void **state)
{
    const cJSON *result = server_call_sql(case_start(state, UNCOUNTED_INDEX, ""), "execute",
                                          "INSERT INTO f(rowid, x) VALUES (9, 'a')");

    assert_ok(result);
    assert_impact(result, "f +1 -0 ~0");
}

static void test_maintenance_command_reports_storage_change(void **state)
{
    static const char *const modules[] = {
        "fts5(title, body)",
        "fts5(title, body, content='')",
        "fts5(title, body, content='', columnsize=0)",
        "fts5(title, body, content=doc)",
        "fts4(title, body)",
        "fts4(title, body, content=doc, matchinfo=fts3)",
        "fts3(title, body)",
    };
    Server *server = case_start(state, FTS_DOC_TABLE FTS_DOC_ROWS, "");

    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        scratch_set_case_label("%s", modules[i]);
        fixture_exec("a.db",
                     scratch_format("DROP TABLE IF EXISTS f; CREATE VIRTUAL TABLE f USING %s;"
                                    "INSERT INTO f(rowid, title) VALUES (1, 'red fox');"
                                    "INSERT INTO f(rowid, title) VALUES (2, 'grey owl')",
                                    modules[i]));
        const char *configure_sql = strstr(modules[i], "fts5")
                                        ? "INSERT INTO f(f, rank) VALUES ('automerge', 8)"
                                        : "INSERT INTO f(f) VALUES ('automerge=8')";
        const char *scripts[] = {"INSERT INTO f(f) VALUES ('optimize')", configure_sql};
        for (size_t j = 0; j < COUNT_OF(scripts); j++) {
            const cJSON *result = server_call_sql(server, "execute", scripts[j]);
            assert_ok(result);
            assert_json(result, "impact.tables",
                        "[{`table`:`f`,`added`:0,`removed`:0,`changed`:0,`storageChanged`:true,"
                        "`samples`:[]}]");
        }
    }
}

static void test_trigger_maintained_index_needs_no_approval(void **state)
{
    static const char *const indexes[] = {
        FTS5_EXTERNAL("") FTS5_CONDITIONAL_TRIGGERS,
        FTS5_EXTERNAL(", columnsize=0") FTS5_CONDITIONAL_TRIGGERS,
        FTS5_INDEX("content='', columnsize=0") FTS5_CONDITIONAL_TRIGGERS,
        FTS4_EXTERNAL("") FTS4_CONDITIONAL_TRIGGERS,
        FTS4_EXTERNAL(", matchinfo=fts3") FTS4_CONDITIONAL_TRIGGERS,
    };
    Server *server = case_start(state, case_format_numbers_sql("n", 2000), "");

    for (size_t i = 0; i < COUNT_OF(indexes); i++) {
        scratch_set_case_label("%s", indexes[i]);
        fixture_exec("a.db", scratch_format("DROP TABLE IF EXISTS doc; DROP TABLE IF EXISTS f;" //
                                            FTS_DOC_TABLE "%s",
                                            indexes[i]));
        const cJSON *result =
            server_call_sql(server, "execute", "INSERT INTO doc(id, title) SELECT id, 'a' FROM n");
        assert_ok(result);
        assert_impact(result, "doc +2000 -0 ~0, f +2000 -0 ~0");
        assert_ok(
            server_call_sql(server, "execute", "UPDATE doc SET title = 'b c' WHERE id <= 600"));
        result = server_call_sql(server, "execute", "UPDATE doc SET published = 0 WHERE id = 7");
        assert_ok(result);
        assert_impact(result, "doc +0 -0 ~1, f +0 -1 ~0");
    }
}

static void test_document_with_equal_token_count_is_changed(void **state)
{
    Server *server =
        case_start(state, FTS_DOC_TABLE FTS5_EXTERNAL("") FTS5_PLAIN_TRIGGERS FTS_DOC_ROWS, "");
    const cJSON *result = assert_write_round_trip(
        server, "UPDATE doc SET title = 'red hen' WHERE id = 1", "doc +0 -0 ~1, f +0 -0 ~1");

    assert_json(result, "impact.tables.table=f.samples", "[{`op`:`changed`,`key`:[1]}]");
}

static void test_diff_pages_documents_of_uncounted_index(void **state)
{
    const cJSON *page = diff_external_write(case_start(state, UNCOUNTED_INDEX, ""), DELETE_ALL,
                                            ",`table`:`f`,`cursor`:`1`,`limit`:1");

    assert_json(page, "changes", "[{`op`:`removed`,`key`:[2]}]");
    assert_json(page, "nextCursor", "`2`");
}

static void test_diff_omits_unchanged_index(void **state)
{
    Server *server = case_start(
        state, FTS_DOC_TABLE FTS_DOC_ROWS FTS5_EXTERNAL("") "INSERT INTO f(f) VALUES ('rebuild')",
        "");

    assert_impact(diff_external_write(server, "UPDATE doc SET title = 'x' WHERE id = 1", ""),
                  "doc +0 -0 ~1");
}

static void test_vec0_changed_slot_is_changed_row(void **state)
{
    static const char *const writes[] = {
        "UPDATE emb_vector_chunks00 SET vectors = x'0109000000000000'",
        "UPDATE emb_metadatachunks00 SET data = x'02'",
    };
    Server *server = case_start(state, VEC0_SCHEMA, "");

    for (size_t i = 0; i < COUNT_OF(writes); i++)
        assert_json(diff_external_write(server, writes[i], ""), "impact.tables",
                    "[{`table`:`emb`,`added`:0,`removed`:0,`changed`:1,"
                    "`samples`:[{`op`:`changed`,`key`:[7]}]}]");
}

static void test_vec0_deleted_row_is_counted(void **state)
{
    assert_impact(diff_external_write(case_start(state, VEC0_SCHEMA, ""),
                                      "DELETE FROM emb_rowids WHERE rowid = 5;"
                                      "UPDATE emb_chunks SET validity = x'02'",
                                      ""),
                  "emb +0 -1 ~0");
}

static void test_unknown_module_changed_block_may_remove_rows(void **state)
{
    const cJSON *result = diff_external_write(case_start(state, UNKNOWN_SCHEMA, ""),
                                              "UPDATE u_blocks SET block = 'b'", "");

    assert_json(result, "impact.tables.table=u.mayRemoveRows", "true");
}

static void test_unknown_module_added_block_removes_nothing(void **state)
{
    const cJSON *result = diff_external_write(case_start(state, UNKNOWN_SCHEMA, ""),
                                              "INSERT INTO u_blocks VALUES (2, 'b')", "");

    assert_json(result, "impact.tables.table=u.storageChanged", "true");
    assert_json(result, "impact.tables.table=u.mayRemoveRows", "absent");
}

static void test_cli_prints_storage_change(void **state)
{
    case_start(state, UNCOUNTED_INDEX, "");
    Server *command = server_spawn("preview a.db");
    bool is_printed = false;

    server_send(command, "INSERT INTO f(f) VALUES ('optimize')");
    server_close_input(command);
    for (const char *line; (line = server_receive_line(command));)
        is_printed |= strcmp(line, "f: storage changed") == 0;
    assert_true(is_printed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_delete_all_needs_approval),
        IN_BOTH_JOURNAL_MODES(test_delete_all_is_restorable),
        IN_EVERY_MODE(test_removal_hidden_by_insert_needs_approval),
        SCRATCH_TEST(test_insert_into_uncounted_index_needs_no_approval),
        SCRATCH_TEST(test_maintenance_command_reports_storage_change),
        SCRATCH_TEST(test_trigger_maintained_index_needs_no_approval),
        IN_BOTH_JOURNAL_MODES(test_document_with_equal_token_count_is_changed),
        SCRATCH_TEST(test_diff_pages_documents_of_uncounted_index),
        SCRATCH_TEST(test_diff_omits_unchanged_index),
        SCRATCH_TEST(test_vec0_changed_slot_is_changed_row),
        SCRATCH_TEST(test_vec0_deleted_row_is_counted),
        SCRATCH_TEST(test_unknown_module_changed_block_may_remove_rows),
        SCRATCH_TEST(test_unknown_module_added_block_removes_nothing),
        SCRATCH_TEST(test_cli_prints_storage_change),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

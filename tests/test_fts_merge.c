/* Undo and merge of external-content and contentless indexes that both sides changed. */
#include "support/fts_case.h"
#include "support/write_case.h"

#include <string.h>

#define CONDITIONAL FTS_DOC_TABLE FTS5_EXTERNAL("") FTS5_CONDITIONAL_TRIGGERS FTS_DOC_ROWS
#define UNINDEXED FTS_DOC_TABLE FTS_DOC_ROWS
#define REBUILD "INSERT INTO f(f) VALUES ('rebuild');"
#define FILL_PUBLISHED \
    "INSERT INTO f(rowid, title, body) SELECT id, title, body FROM doc WHERE published;"
#define CONTENTLESS(options) FTS5_INDEX("content=''" options)
#define INSERT_DOCUMENT(rowid, title) \
    "INSERT INTO f(rowid, title) VALUES (" #rowid ", '" title "');"
#define DELETE_DOCUMENT(rowid, title) \
    "INSERT INTO f(f, rowid, title) VALUES ('delete', " #rowid ", '" title "');"

#define assert_matches(query, rowids)                                                         \
    assert_rows("a.db",                                                                       \
                "SELECT coalesce(group_concat(id), '') FROM (SELECT rowid AS id FROM f WHERE" \
                " f MATCH '" query "' ORDER BY 1)",                                           \
                rowids)

/* Runs `theirs` on a new branch and `ours` in another program, and merges. */
static const cJSON *merge_writes(Server *server, const char *theirs, const char *ours,
                                 const char *extra_arguments)
{
    case_fork(server, "b", "main");
    case_execute_on(server, "b", theirs);
    fixture_exec("a.db", ours);
    return case_merge(server, "b", extra_arguments);
}

/* Runs `undone` in the server and then `ours` in another program, and undoes the first. */
static const cJSON *undo_write(Server *server, const char *undone, const char *ours,
                               const char *extra_arguments)
{
    const cJSON *operation = case_execute_on(server, "main", undone);

    fixture_exec("a.db", ours);
    return case_undo(server, operation, extra_arguments);
}

static void assert_document_conflict(const cJSON *result, const char *key)
{
    assert_error(result, "CONFLICT");
    assert_json(result, "conflicts.table=f.key", key);
}

static void test_undo_of_unindexed_column_leaves_index_untouched(void **state)
{
    Server *server = case_start(state, CONDITIONAL, "");
    const cJSON *operation =
        case_execute_on(server, "main", "UPDATE doc SET views = 5 WHERE id < 9");

    fixture_exec("a.db", "UPDATE doc SET title = 'red hen' WHERE id = 1");
    const char *segments = fixture_query_rows("a.db", "SELECT id, hex(block) FROM f_data");
    assert_impact(case_undo(server, operation, ""), "doc +0 -0 ~3");
    assert_rows("a.db", "SELECT id, hex(block) FROM f_data", segments);
}

static void test_undo_of_delete_all_restores_documents(void **state)
{
    Server *server =
        case_start(state, CONTENTLESS(", columnsize=0") INSERT_DOCUMENT(1, "red fox"), "");

    assert_ok(undo_write(server, "INSERT INTO f(f) VALUES ('delete-all')",
                         INSERT_DOCUMENT(2, "red hen"), ""));
    assert_matches("\"red fox\" OR hen", "1,2");
}

static void test_merge_of_two_columns_indexes_merged_row(void **state)
{
    assert_ok(merge_writes(case_start(state, CONDITIONAL, ""),
                           "UPDATE doc SET title = 'red hen' WHERE id = 1",
                           "UPDATE doc SET body = 'lays eggs' WHERE id = 1", ""));
    assert_matches("hen eggs NOT (fox OR runs)", "1");
}

static void test_merge_of_edit_reaches_row_published_by_ours(void **state)
{
    assert_ok(merge_writes(case_start(state, CONDITIONAL, ""),
                           "UPDATE doc SET title = 'blue eel' WHERE id = 4",
                           "UPDATE doc SET published = 1 WHERE id = 4", ""));
    assert_matches("eel NOT cod", "4");
}

static void test_renumbered_row_keeps_its_document(void **state)
{
    assert_ok(merge_writes(case_start(state, CONDITIONAL, ""),
                           "INSERT INTO doc(title) VALUES ('hen')",
                           "INSERT INTO doc(title) VALUES ('eel')", ",`resolve`:`renumber`"));
    assert_rows("a.db", "SELECT rowid, title FROM f('hen OR eel')", "5|eel\n6|hen");
}

static void test_undo_with_two_conditions_changed_is_conflict(void **state)
{
#define IF_VISIBLE(row) row ".published AND " row ".views = 0"
    Server *server =
        case_start(state,
                   FTS_DOC_TABLE FTS5_EXTERNAL("")
                       FTS_TRIGGERS(FTS_DELETE_COMMAND, FTS_PLAIN_TEXT, IF_VISIBLE) FTS_DOC_ROWS,
                   "");

    assert_document_conflict(undo_write(server, "UPDATE doc SET published = 0 WHERE id = 1",
                                        "UPDATE doc SET views = 1 WHERE id = 1", ""),
                             "[1]");
}

static void test_transformed_document_changed_by_both_is_conflict(void **state)
{
    Server *server = case_start(
        state, FTS_DOC_TABLE FTS5_EXTERNAL("") FTS5_TRANSFORMING_TRIGGERS FTS_DOC_ROWS, "");

    assert_document_conflict(undo_write(server, "UPDATE doc SET title = 'a' WHERE id = 2",
                                        "UPDATE doc SET body = 'b' WHERE id = 2", ""),
                             "[2]");
}

static void test_empty_row_of_uncounted_conditional_index_is_conflict(void **state)
{
    Server *server = case_start(
        state, FTS_DOC_TABLE FTS5_EXTERNAL(", columnsize=0") FTS5_CONDITIONAL_TRIGGERS, "");

    assert_document_conflict(undo_write(server, "INSERT INTO doc(id) VALUES (7)",
                                        "INSERT INTO doc(id, title) VALUES (8, 'b')", ""),
                             "[7]");
}

static void test_unconfirmed_fts4_document_is_conflict(void **state)
{
    Server *server =
        case_start(state,
                   FTS_DOC_TABLE FTS4_EXTERNAL("")
                       FTS_TRIGGERS(FTS_DELETE_ROW, FTS_TAGGED_TEXT, FTS_ALWAYS) FTS_DOC_ROWS,
                   "");

    assert_document_conflict(undo_write(server, "INSERT INTO doc(id, title) VALUES (7, 'a')",
                                        "INSERT INTO doc(id, title) VALUES (8, 'b')", ""),
                             "[7]");
}

static void test_index_without_triggers_ignores_content_changes(void **state)
{
    assert_ok(merge_writes(
        case_start(state, UNINDEXED FTS5_EXTERNAL("") REBUILD, ""),
        "UPDATE doc SET title = 'red hen' WHERE id = 1",
        "INSERT INTO doc(id, title) VALUES (7, 'eel');" INSERT_DOCUMENT(7, "eel"), ""));
    assert_matches("fox OR eel", "1,7");
}

static void test_stale_document_with_equal_token_count_is_deleted_exactly(void **state)
{
    Server *server = case_start(state, UNINDEXED FTS5_EXTERNAL(""), "");

    assert_ok(undo_write(server,
                         "INSERT INTO f(rowid, title, body) VALUES (1, 'fox red', 'runs off')",
                         INSERT_DOCUMENT(2, "owl"), ""));
    assert_matches("fox OR red OR runs OR off OR far OR owl", "2");
}

static void test_contentless_text_is_reconstructed(void **state)
{
    static const char *const options[] = {
        "",
        ", columnsize=0",
        ", detail=column",
        ", detail=none",
        ", prefix=2",
        ", tokenize=trigram",
        ", tokenize='porter unicode61'",
    };
    static const char first[] = "INSERT INTO f(rowid, title, body) VALUES"
                                " (0, 'They agreed: the university''s café', 'the the responses');";
    static const char second[] = INSERT_DOCUMENT(2, "grey owl");
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *create =
            scratch_format("DROP TABLE IF EXISTS f;" CONTENTLESS("%s") "%s", options[i], first);
        scratch_set_case_label("%s", options[i]);
        fixture_exec("a.db", create);
        fixture_exec("expected.db", scratch_format("%s%s", create, second));
        assert_ok(undo_write(
            server, "INSERT INTO f(f) VALUES ('delete-all');" INSERT_DOCUMENT(3, "agreed to it"),
            second, ""));
        assert_string_equal(fts_dump_index("a.db"), fts_dump_index("expected.db"));
    }
}

static void test_contentless_document_changed_by_both_is_resolvable(void **state)
{
    Server *server = case_start(state, CONTENTLESS("") INSERT_DOCUMENT(1, "fox"), "");

    assert_document_conflict(merge_writes(server,
                                          DELETE_DOCUMENT(1, "fox") INSERT_DOCUMENT(1, "hen"),
                                          DELETE_DOCUMENT(1, "fox") INSERT_DOCUMENT(1, "eel"), ""),
                             "[1]");
    assert_ok(case_merge(server, "b", ",`resolve`:`apply`"));
    assert_matches("hen NOT (fox OR eel)", "1");
}

static void test_long_document_is_confirmed_to_its_end(void **state)
{
    const char *filler = scratch_repeat("lorem ipsum ", 2000);
    Server *server = case_start(
        state,
        scratch_format(FTS_DOC_TABLE FTS5_EXTERNAL("") "INSERT INTO doc(title) VALUES ('%sfox')",
                       filler),
        "");

    assert_ok(undo_write(server, scratch_format(INSERT_DOCUMENT(1, "%shen"), filler),
                         INSERT_DOCUMENT(2, "owl"), ""));
    assert_matches("lorem OR hen OR fox OR owl", "2");
}

static void test_bulk_undo_keeps_index_consistent(void **state)
{
    Server *server =
        case_start(state,
                   scratch_format(FTS_DOC_TABLE FTS5_EXTERNAL("") FTS5_PLAIN_TRIGGERS
                                  "%s INSERT INTO doc(id, title) SELECT id, 'fox ' || v FROM n",
                                  case_format_numbers_sql("n", 300)),
                   "");

    assert_ok(undo_write(server, "UPDATE doc SET title = 'grey owl' WHERE id % 2",
                         "UPDATE doc SET body = 'eel' WHERE id % 3 = 0", ""));
    assert_rows("a.db",
                "INSERT INTO f(f, rank) VALUES ('integrity-check', 1);"
                "SELECT count(*) FROM f('fox eel')",
                "100");
}

static void test_undo_beside_newer_row_restores_document(void **state)
{
#define TRIGGERS(columns, old, new)                                                               \
    "CREATE TRIGGER ai AFTER INSERT ON t BEGIN INSERT INTO f(" columns ") VALUES (" new "); END;" \
    "CREATE TRIGGER bd BEFORE DELETE ON t BEGIN DELETE FROM f WHERE rowid = " old "; END;"
    static const char *const schemas[] = {
        "CREATE TABLE t(n UNIQUE, x); CREATE VIRTUAL TABLE f USING fts5(x, content=t,"
        " content_rowid=n);" TRIGGERS("rowid, x", "old.n", "new.n, new.x"),
        "CREATE TABLE t(n INT PRIMARY KEY, x) WITHOUT ROWID; CREATE VIRTUAL TABLE f USING"
        " fts5(x, n UNINDEXED, content=t, content_rowid=n);" TRIGGERS("rowid, x", "old.n",
                                                                      "new.n, new.x"),
        "CREATE TABLE t(n INTEGER PRIMARY KEY, x, l DEFAULT 0); CREATE VIRTUAL TABLE f USING"
        " fts4(x, content=t, languageid=l);" TRIGGERS("rowid, x, l", "old.n",
                                                      "new.n, new.x, new.l"),
        "CREATE TABLE t(n INTEGER PRIMARY KEY, x); CREATE VIRTUAL TABLE f USING"
        " fts4(content=t);" TRIGGERS("rowid, n, x", "old.n", "new.n, new.n, new.x"),
        "CREATE TABLE t(n INTEGER PRIMARY KEY, x); CREATE VIRTUAL TABLE f USING fts5(y, content='',"
        " contentless_delete=1);" TRIGGERS("rowid, y", "old.n", "new.n, new.x"),
    };
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(schemas); i++) {
        scratch_set_case_label("%s", schemas[i]);
        fixture_exec("a.db",
                     scratch_format("DROP TABLE IF EXISTS f; DROP TABLE IF EXISTS t; %s"
                                    "INSERT INTO t(n, x) VALUES (50, 'red fox'), (51, 'cod')",
                                    schemas[i]));
        assert_ok(undo_write(server,
                             "DELETE FROM t WHERE n = 50; INSERT INTO t(n, x) VALUES (70, 'hen')",
                             "INSERT INTO t(n, x) VALUES (60, 'eel')", ""));
        assert_matches("fox OR hen OR eel", "50,60");
    }
}

static void test_rebuild_of_content_table_merges_beside_newer_rows(void **state)
{
    assert_ok(merge_writes(
        case_start(state, CONDITIONAL, ""),
        "CREATE TABLE n(id INTEGER PRIMARY KEY, title TEXT, body TEXT, published DEFAULT 1, slug);"
        "INSERT INTO n(id, title, body, published) SELECT id, title, body, published FROM doc;"
        "DROP TABLE doc; ALTER TABLE n RENAME TO doc;" FTS5_CONDITIONAL_TRIGGERS
        "UPDATE doc SET title = 'hen' WHERE id = 1",
        "INSERT INTO doc(id, title) VALUES (7, 'eel'); UPDATE doc SET body = 'pecks' WHERE id = 1",
        ""));
    assert_matches("(hen pecks) OR eel OR cod", "1,7");
}

static void test_undo_of_index_rename_keeps_newer_document(void **state)
{
    assert_ok(undo_write(case_start(state, CONDITIONAL, ""),
                         "UPDATE doc SET title = 'hen' WHERE id = 1; ALTER TABLE f RENAME TO g",
                         "INSERT INTO doc(id, title) VALUES (7, 'eel')", ""));
    assert_matches("fox OR eel NOT hen", "1,7");
}

static void test_setting_is_undone_beside_new_document(void **state)
{
    assert_ok(undo_write(case_start(state, CONDITIONAL, ""),
                         "INSERT INTO f(f, rank) VALUES ('rank', 'bm25(9, 1)')",
                         "INSERT INTO doc(title) VALUES ('eel')", ""));
    assert_rows("a.db", "SELECT k FROM f_config", "version");
}

static void test_restored_index_follows_newer_rows(void **state)
{
    static const char *const indexes[] = {FTS5_EXTERNAL("") FTS5_CONDITIONAL_TRIGGERS,
                                          FTS4_EXTERNAL("") FTS4_CONDITIONAL_TRIGGERS};
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(indexes); i++) {
        fixture_exec("a.db", scratch_format("DROP TABLE IF EXISTS doc; DROP TABLE IF EXISTS f;" //
                                            FTS_DOC_TABLE "%s" FTS_DOC_ROWS,
                                            indexes[i]));
        assert_ok(undo_write(
            server,
            "DROP TRIGGER ai; DROP TRIGGER bd; DROP TRIGGER bu; DROP TRIGGER au; DROP TABLE f",
            "UPDATE doc SET title = 'hen' WHERE id = 1; DELETE FROM doc WHERE id = 2;"
            "INSERT INTO doc(id, title, published) VALUES (7, 'eel', 1), (8, 'eel', 0)",
            ""));
        assert_matches("fox OR owl OR cod", "");
        assert_matches("hen OR eel", "1,7");
    }
}

static void test_new_row_of_partial_index_is_resolvable(void **state)
{
    Server *server = case_start(state, UNINDEXED FTS5_EXTERNAL("") FILL_PUBLISHED, "");
    const cJSON *operation = case_execute_on(server, "main", "DROP TABLE f");

    fixture_exec("a.db", "INSERT INTO doc(id, title) VALUES (7, 'eel')");
    assert_document_conflict(case_undo(server, operation, ""), "[7]");
    assert_ok(case_undo(server, operation, ",`resolve`:`apply`"));
    assert_matches("eel OR cod", "7");
}

static void test_complete_index_of_theirs_receives_rows_of_ours(void **state)
{
    assert_ok(merge_writes(case_start(state, UNINDEXED, ""), FTS5_EXTERNAL("") REBUILD,
                           "INSERT INTO doc(id, title) VALUES (7, 'eel');"
                           "DELETE FROM doc WHERE id = 2",
                           ""));
    assert_matches("eel OR owl", "7");
}

static void test_index_created_by_ours_receives_rows_of_theirs(void **state)
{
    assert_ok(
        merge_writes(case_start(state, UNINDEXED, ""),
                     "UPDATE doc SET title = 'hen' WHERE id = 1; DELETE FROM doc WHERE id = 2;"
                     "INSERT INTO doc(id, title, published) VALUES (7, 'eel', 1), (8, 'eel', 0)",
                     FTS5_EXTERNAL("") FTS5_CONDITIONAL_TRIGGERS FILL_PUBLISHED, ""));
    assert_matches("hen OR eel OR owl NOT fox", "1,7");
}

static void test_rename_under_index_of_other_side_is_conflict(void **state)
{
    const cJSON *result =
        undo_write(case_start(state, UNINDEXED "ALTER TABLE doc RENAME TO old", ""),
                   "ALTER TABLE old RENAME TO doc", FTS5_EXTERNAL("") REBUILD, "");

    assert_error(result, "CONFLICT");
    assert_json(result, "conflicts.0.name", "`f`");
}

static void test_index_follows_selected_content_table(void **state)
{
    assert_ok(undo_write(case_start(state, CONDITIONAL, ""),
                         "UPDATE doc SET title = 'hen' WHERE id = 1", "", ",`tables`:[`doc`]"));
    assert_matches("fox NOT hen", "1");
}

static void test_replay_detects_document_with_equal_token_count(void **state)
{
    Server *server = case_start(state, UNINDEXED CONTENTLESS(""), "");

    assert_document_conflict(
        merge_writes(server, "INSERT INTO f(rowid, title) SELECT id, title FROM doc WHERE id = 1",
                     "UPDATE doc SET title = 'red hen' WHERE id = 1", ""),
        "[1]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_undo_of_unindexed_column_leaves_index_untouched),
        SCRATCH_TEST(test_undo_of_delete_all_restores_documents),
        SCRATCH_TEST(test_merge_of_two_columns_indexes_merged_row),
        SCRATCH_TEST(test_merge_of_edit_reaches_row_published_by_ours),
        SCRATCH_TEST(test_renumbered_row_keeps_its_document),
        SCRATCH_TEST(test_undo_with_two_conditions_changed_is_conflict),
        SCRATCH_TEST(test_transformed_document_changed_by_both_is_conflict),
        SCRATCH_TEST(test_empty_row_of_uncounted_conditional_index_is_conflict),
        SCRATCH_TEST(test_unconfirmed_fts4_document_is_conflict),
        SCRATCH_TEST(test_index_without_triggers_ignores_content_changes),
        SCRATCH_TEST(test_stale_document_with_equal_token_count_is_deleted_exactly),
        IN_BOTH_JOURNAL_MODES(test_contentless_text_is_reconstructed),
        SCRATCH_TEST(test_contentless_document_changed_by_both_is_resolvable),
        SCRATCH_TEST(test_long_document_is_confirmed_to_its_end),
        SCRATCH_TEST(test_bulk_undo_keeps_index_consistent),
        SCRATCH_TEST(test_undo_beside_newer_row_restores_document),
        SCRATCH_TEST(test_rebuild_of_content_table_merges_beside_newer_rows),
        SCRATCH_TEST(test_undo_of_index_rename_keeps_newer_document),
        SCRATCH_TEST(test_setting_is_undone_beside_new_document),
        IN_BOTH_JOURNAL_MODES(test_restored_index_follows_newer_rows),
        SCRATCH_TEST(test_new_row_of_partial_index_is_resolvable),
        SCRATCH_TEST(test_complete_index_of_theirs_receives_rows_of_ours),
        SCRATCH_TEST(test_index_created_by_ours_receives_rows_of_theirs),
        SCRATCH_TEST(test_rename_under_index_of_other_side_is_conflict),
        SCRATCH_TEST(test_index_follows_selected_content_table),
        SCRATCH_TEST(test_replay_detects_document_with_equal_token_count),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

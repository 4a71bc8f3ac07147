/* Seeded undos and merges of a table whose triggers maintain a full-text index. Each ends in a
 * CONFLICT that changes nothing, or in the index that a plain connection gives: by running the
 * writes in series, and by inserting the resulting rows into an empty table. */
#include "support/direct.h"
#include "support/fts_case.h"
#include "support/model.h"
#include "support/write_case.h"

#include <string.h>

#define KEYED_TABLE \
    "CREATE TABLE doc(id INT PRIMARY KEY, title, body, published DEFAULT 1, views DEFAULT 0);"
#define KEYLESS_TABLE "CREATE TABLE doc(id, title, body, published DEFAULT 1, views DEFAULT 0);"
#define VIEW_INDEX                                                                        \
    "CREATE VIEW visible AS SELECT id, title, body FROM doc WHERE published;" FTS5_INDEX( \
        "content=visible, content_rowid=id")

typedef struct {
    const char *schema;
    bool is_complete; /* The index has exactly the rows of its content table. */
} Variant;

static const Variant VARIANTS[] = {
    {FTS_DOC_TABLE FTS5_EXTERNAL("") FTS5_PLAIN_TRIGGERS, true},
    {FTS_DOC_TABLE FTS5_EXTERNAL("") FTS5_CONDITIONAL_TRIGGERS, false},
    {FTS_DOC_TABLE FTS5_EXTERNAL("") FTS5_TRANSFORMING_TRIGGERS, false},
    {FTS_DOC_TABLE FTS5_EXTERNAL(", columnsize=0") FTS5_CONDITIONAL_TRIGGERS, false},
    {FTS_DOC_TABLE FTS5_EXTERNAL(", columnsize=0") FTS5_PLAIN_TRIGGERS, true},
    {FTS_DOC_TABLE FTS5_EXTERNAL(", detail=none, tokenize=porter") FTS5_PLAIN_TRIGGERS, true},
    {FTS_DOC_TABLE FTS5_EXTERNAL(", detail=column, prefix=2") FTS5_TRANSFORMING_TRIGGERS, false},
    {FTS_DOC_TABLE FTS5_EXTERNAL(", tokenize=trigram") FTS5_PLAIN_TRIGGERS, true},
    {FTS_DOC_TABLE VIEW_INDEX FTS5_CONDITIONAL_TRIGGERS, true},
    {FTS_DOC_TABLE FTS5_INDEX("content=''") FTS5_CONDITIONAL_TRIGGERS, false},
    {FTS_DOC_TABLE FTS5_INDEX("content='', tokenize=porter") FTS5_TRANSFORMING_TRIGGERS, false},
    {FTS_DOC_TABLE FTS5_INDEX("content='', contentless_delete=1")
         FTS_TRIGGERS(FTS_DELETE_ROW, FTS_TAGGED_TEXT, FTS_IF_PUBLISHED),
     false},
    {FTS_DOC_TABLE FTS4_EXTERNAL("") FTS4_CONDITIONAL_TRIGGERS, false},
    {KEYED_TABLE FTS5_INDEX("content=doc") FTS5_CONDITIONAL_TRIGGERS, false},
    {KEYED_TABLE FTS5_INDEX("content=doc") FTS5_TRANSFORMING_TRIGGERS, false},
    {KEYED_TABLE FTS4_EXTERNAL(", tokenize=porter") FTS4_CONDITIONAL_TRIGGERS, false},
    {KEYLESS_TABLE FTS5_INDEX("content=doc") FTS5_PLAIN_TRIGGERS, true},
};

constexpr int INITIAL_ROWS = 6;
constexpr int ID_COUNT = 10;

static Model generator;
static bool allows_null;

static unsigned get_random(unsigned limit)
{
    return (unsigned)model_get_random(&generator, (int)limit);
}

static const char *generate_text_literal(void)
{
    static const char *const words[] = {"red", "fox", "agreed", "Owl,", "café", "running"};
    const char *text = "";

    for (unsigned count = 1 + get_random(3); count; count--)
        text = scratch_format("%s %s", text, words[get_random(COUNT_OF(words))]);
    return get_random(6) || !allows_null ? scratch_format("'%s'", text) : "NULL";
}

static const char *generate_insert(unsigned id)
{
    const char *title = generate_text_literal(), *body = generate_text_literal();

    return scratch_format("DELETE FROM doc WHERE id = %u;"
                          "INSERT INTO doc(id, title, body, published) VALUES (%u, %s, %s, %d);",
                          id, id, title, body, get_random(3) > 0);
}

/* Writes rows with ids that equal `remainder` modulo `modulus`. */
static const char *generate_script(unsigned modulus, unsigned remainder)
{
    static const char *const columns[] = {"title", "body", "published", "views"};
    const char *script = "";

    for (unsigned count = 1 + get_random(4); count; count--) {
        unsigned id = 1 + get_random(ID_COUNT / modulus) * modulus + remainder;
        unsigned kind = get_random(7);
        const char *value =
            kind < 2 ? generate_text_literal() : scratch_format("%u", get_random(2));
        const char *statement =
            kind < COUNT_OF(columns)
                ? scratch_format("UPDATE doc SET %s = %s WHERE id = %u;", columns[kind], value, id)
            : kind == 4 ? scratch_format("DELETE FROM doc WHERE id = %u;", id)
                        : generate_insert(id);
        script = scratch_format("%s%s", script, statement);
    }
    return script;
}

static void create_database(const char *path, const Variant *variant, const char *script)
{
    fixture_exec(path,
                 scratch_format("PRAGMA synchronous=OFF; BEGIN; DROP VIEW IF EXISTS visible;"
                                "DROP TABLE IF EXISTS f; DROP TABLE IF EXISTS doc; %s COMMIT; %s",
                                variant->schema, script));
}

static void assert_index_matches_rows(const Variant *variant)
{
    create_database("expected.db", variant,
                    "ATTACH 'a.db' AS a; INSERT INTO doc(rowid, id, title, body, published)"
                    " SELECT rowid, id, title, body, published FROM a.doc");
    assert_string_equal(fts_dump_index("a.db"), fts_dump_index("expected.db"));
    if (variant->is_complete)
        fixture_exec("a.db", "INSERT INTO f(f, rank) VALUES ('integrity-check', 1)");
}

/* Returns true if the case ended in a conflict. */
static bool run_case(Server *server, unsigned seed)
{
    static const char *const resolutions[] = {"", "", ",`resolve`:`keep`", ",`resolve`:`apply`",
                                              ",`resolve`:`renumber`"};
    const Variant *variant = &VARIANTS[seed % COUNT_OF(VARIANTS)];
    const char *rows = "", *branch = scratch_format("b%u", seed);
    generator.random = seed * UINT64_C(0x9e3779b97f4a7c15);
    /* Such an index cannot show whether it has a row without tokens, which is a conflict. */
    allows_null = variant->is_complete || !strstr(variant->schema, "columnsize=0");
    for (unsigned id = 1; id <= INITIAL_ROWS; id++)
        rows = scratch_format("%s%s", rows, generate_insert(id));
    bool is_undo = get_random(2), is_disjoint = get_random(3) == 0;
    const char *theirs = generate_script(1 + is_disjoint, 0);
    const char *ours = generate_script(1 + is_disjoint, is_disjoint);
    const char *resolution = is_disjoint ? "" : resolutions[get_random(COUNT_OF(resolutions))];
    scratch_set_case_label("seed %u: %s%s", seed, is_undo ? "undo" : "merge", resolution);

    create_database("a.db", variant, scratch_format("BEGIN; %s COMMIT", rows));
    if (!is_undo)
        case_fork(server, branch, "main");
    const cJSON *operation = case_execute_on(server, is_undo ? "main" : branch, theirs);
    fixture_exec("a.db", scratch_format("PRAGMA synchronous=OFF; %s", ours));
    const char *before = case_dump();
    const cJSON *result =
        is_undo ? case_undo(server, operation, resolution) : case_merge(server, branch, resolution);
    if (!is_undo)
        assert_ok(server_call(server, "branch",
                              "{`action`:`discard`,`name`:`%s`,`confirmDestructive`:true}",
                              branch));

    /* In a table without a primary key, deleted and reinserted rows can get each other's rowids. */
    if (json_get_at(result, "error") && (!is_disjoint || strstr(variant->schema, KEYLESS_TABLE))) {
        assert_error(result, "CONFLICT");
        assert_dump(before);
        return true;
    }
    assert_ok(result);
    assert_index_matches_rows(variant);
    if (!*resolution && (is_disjoint || !is_undo) && strstr(variant->schema, FTS_DOC_TABLE)) {
        create_database("expected.db", variant,
                        scratch_format("%s%s%s", rows, ours, is_undo ? "" : theirs));
        assert_string_equal(fts_dump_index("a.db"), fts_dump_index("expected.db"));
    }
    return false;
}

static void test_random_writes_produce_serial_index_or_conflict(void **state)
{
    unsigned case_count = (unsigned)select_iteration_count(4000, 160), conflict_count = 0;
    Server *server = case_start(state, CASE_ITEMS, "");

    for (unsigned seed = 0; seed < case_count; seed++)
        conflict_count += run_case(server, seed);
    scratch_set_case_label("%u of %u cases conflicted", conflict_count, case_count);
    assert_true(conflict_count < case_count / 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_random_writes_produce_serial_index_or_conflict)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* page_diff_is_tree_unchanged(), checked against a comparison of the table's rows. */
#include "support/support.h"

#include "diff/page_diff.h"

#include <stdlib.h>
#include <string.h>

constexpr int PAGE_SIZE = 512;
constexpr int TABLE_COUNT = 4;
constexpr int SEED_COUNT = 80;

typedef struct {
    PageSource pages;
    uint8_t *bytes;
} FileImage;

static bool read_image(PageSource *source, uint32_t first, uint32_t count, uint8_t *out, Error *)
{
    memcpy(out, ((FileImage *)source)->bytes + (size_t)(first - 1) * PAGE_SIZE,
           (size_t)count * PAGE_SIZE);
    return true;
}

static FileImage load_image(void)
{
    size_t length;
    uint8_t *bytes = (uint8_t *)scratch_read(&length, "a.db");
    return (FileImage){{PAGE_SIZE, (uint32_t)(length / PAGE_SIZE), read_image}, bytes};
}

static uint32_t get_random(uint64_t *state, uint32_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % limit;
}

/* Every tenth row has overflow pages. Odd tables are WITHOUT ROWID. */
static void create_tables(const char *pragmas)
{
    fixture_exec("a.db", scratch_format("PRAGMA page_size = %d; %s; VACUUM", PAGE_SIZE, pragmas));
    for (int table = 0; table < TABLE_COUNT; table++)
        fixture_exec(
            "a.db",
            scratch_format(
                "CREATE TABLE t%d(id INTEGER PRIMARY KEY, v) %s;"
                "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)"
                " INSERT INTO t%d SELECT i, printf('%%.*c', iif(i %% 10, 40, 1500), 'a') FROM n",
                table, table % 2 ? "WITHOUT ROWID" : "", table));
}

static const char *dump_table(int table)
{
    return fixture_query_rows("a.db",
                              scratch_format("SELECT group_concat(id || v) FROM t%d", table));
}

static bool is_proven_unchanged(FileImage *before, FileImage *after, int64_t root_page)
{
    PageList all_pages = {};
    for (uint32_t number = 1; number <= before->pages.page_count; number++)
        LIST_PUSH(all_pages, number);
    PageDiff diff = {.before = &before->pages, .after = &after->pages, .candidates = &all_pages};
    bool is_unchanged;
    Error err;
    assert_true(page_diff_is_tree_unchanged(&is_unchanged, &diff, root_page, &err));
    page_diff_free(&diff);
    free(all_pages.items);
    return is_unchanged;
}

static int64_t get_root_page(int table)
{
    return fixture_query_integer(
        "a.db", scratch_format("SELECT rootpage FROM sqlite_schema WHERE name = 't%d'", table));
}

static void run_random_writes(const char *pragmas)
{
    static const char *const writes[] = {
        ("UPDATE t%u SET v = substr(v, 2) ||"
         " char(98 + length(v) %% 7 + unicode(substr(v, -1)) %% 5) WHERE id = %u / 10 * 10"),
        "DELETE FROM t%u WHERE id - %u BETWEEN 0 AND 12",
        "REPLACE INTO t%u VALUES (%u, printf('%%.900c', 'z'))",
    };
    uint64_t random = 1;
    int proof_count = 0;
    create_tables(pragmas);
    for (int seed = 0; seed < SEED_COUNT; seed++) {
        const char *dumps[TABLE_COUNT];
        for (int table = 0; table < TABLE_COUNT; table++)
            dumps[table] = dump_table(table);
        FileImage before = load_image();
        const char *format = writes[get_random(&random, COUNT_OF(writes))];
        uint32_t written_table = get_random(&random, TABLE_COUNT);
        fixture_exec("a.db", scratch_format(format, written_table, get_random(&random, 300)));
        FileImage after = load_image();
        for (int table = 0; table < TABLE_COUNT; table++) {
            if (!is_proven_unchanged(&before, &after, get_root_page(table)))
                continue;
            proof_count++;
            assert_string_equal(dump_table(table), dumps[table]);
        }
    }
    assert_in_range(proof_count, SEED_COUNT, SEED_COUNT * TABLE_COUNT);
}

static void test_proof_holds_after_random_writes(void **)
{
    run_random_writes("");
}

static void test_proof_holds_with_auto_vacuum(void **)
{
    run_random_writes("PRAGMA auto_vacuum = FULL");
}

static void test_overflow_page_overwritten_in_place_is_not_proven_unchanged(void **)
{
    create_tables("");
    FileImage before = load_image();
    fixture_exec("a.db", "UPDATE t0 SET v = substr(v, 2) || 'b' WHERE id = 10");
    FileImage after = load_image();

    assert_false(is_proven_unchanged(&before, &after, get_root_page(0)));
}

static void test_tree_with_cycle_is_not_proven_unchanged(void **)
{
    create_tables("");
    FileImage image = load_image();
    int64_t root_page = get_root_page(1);
    uint8_t *right_child = image.bytes + (root_page - 1) * PAGE_SIZE + 8;
    memcpy(right_child, (uint8_t[]){0, 0, 0, (uint8_t)root_page}, 4);
    memset(right_child - 5, 0, 2); /* No cells, so the right child is the only one. */

    assert_false(is_proven_unchanged(&image, &image, root_page));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_proof_holds_after_random_writes),
        SCRATCH_TEST(test_proof_holds_with_auto_vacuum),
        SCRATCH_TEST(test_overflow_page_overwritten_in_place_is_not_proven_unchanged),
        SCRATCH_TEST(test_tree_with_cycle_is_not_proven_unchanged),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

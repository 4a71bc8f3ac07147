/* The details that the store records for an operation, and the path between two states. */
#include "support/fault.h"
#include "support/history_case.h"
#include "support/write_case.h"

#include "base/platform.h"
#include "snapshot/integrity_check.h"
#include "snapshot/prune.h"

#include <stdlib.h>
#include <string.h>

static const OperationDetails sample_details = {
    .renames = {.data = "a\0b", .length = 3},
    .scripts = {.data = "secret script", .length = 13},
};

static Store *create_store(void)
{
    fixture_exec("a.db", CASE_ITEMS "CREATE TABLE other(x)");
    return case_lock_store();
}

static void modify_catalog(const char *sql)
{
    fixture_exec(case_list_store_files("catalog.db")[0], sql);
}

static bool has_details(Store *store, int64_t id, bool with_scripts)
{
    OperationDetails details = {};
    Error err;
    assert_succeeds(history_get_details(&details, store, id, with_scripts, &err));
    bool is_recorded = details.is_recorded;
    operation_details_free(&details);
    return is_recorded;
}

static IntegrityReport check_store(Store *store)
{
    IntegrityReport report = {};
    Error err;
    assert_succeeds(store_check_integrity(&report, store, &err));
    free(report.valid_states.items);
    free(report.corrupt_states.items);
    return report;
}

static void prune_all(Store *store)
{
    PrunePolicy policy = prune_get_age_policy(0);
    int64_t pruned_count;
    Error err;
    assert_succeeds(prune_store(&pruned_count, store, &policy, &err));
}

static void test_get_details_returns_stored_bytes(void **)
{
    constexpr size_t SCRIPT_BYTES = 40 << 20;
    Store *store = create_store();
    OperationDetails stored = sample_details, details = {};
    Error err;
    stored.scripts =
        (Buffer){.data = (char *)scratch_repeat("0123", SCRIPT_BYTES / 4), .length = SCRIPT_BYTES};
    int64_t id = case_add_operation(store, (Operation){}, &stored).id;

    assert_succeeds(history_get_details(&details, store, id, true, &err));
    assert_true(details.is_recorded);
    assert_int_equal(details.renames.length, 3);
    assert_memory_equal(details.renames.data, "a\0b", 3);
    assert_int_equal(details.scripts.length, SCRIPT_BYTES);
    assert_int_equal(memcmp(details.scripts.data, stored.scripts.data, SCRIPT_BYTES), 0);
    assert_int_equal(details.tables.length, 0);
    operation_details_free(&details);
}

static void test_add_without_details_writes_no_row(void **)
{
    Store *store = create_store();
    assert_false(has_details(store, case_add_operation(store, (Operation){}, nullptr).id, false));
    assert_rows(case_list_store_files("catalog.db")[0], "SELECT count(*) FROM operation_details",
                "0");
}

static void test_corrupt_scripts_do_not_affect_renames(void **)
{
    Store *store = create_store();
    int64_t id = case_add_operation(store, (Operation){}, &sample_details).id;
    modify_catalog("UPDATE operation_details SET scripts = x'00'");
    assert_true(has_details(store, id, false));
}

static void test_corrupt_details_are_not_recorded(void **)
{
    static const char *const changes[] = {"renames = x'00'", "tables = x'00'", "scripts = x'00'"};
    Store *store = create_store();
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        int64_t id = case_add_operation(store, (Operation){}, &sample_details).id;
        modify_catalog(scratch_format("UPDATE operation_details SET %s", changes[i]));
        assert_false(has_details(store, id, true));
    }
}

static void test_details_of_other_tag_are_not_recorded(void **)
{
    Store *store = create_store();
    int64_t id = case_add_operation(store, (Operation){}, &sample_details).id;
    modify_catalog("UPDATE operation SET tag = tag + 1");
    assert_false(has_details(store, id, false));
}

static void test_integrity_check_counts_corrupt_details(void **)
{
    Store *store = create_store();
    case_add_operation(store, (Operation){}, &sample_details);
    case_add_operation(store, (Operation){}, &sample_details);
    case_add_operation(store, (Operation){}, nullptr);
    modify_catalog("UPDATE operation_details SET scripts = x'00' WHERE id = 1");
    assert_int_equal(check_store(store).corrupt_operation_count, 1);
}

static void test_catalog_recovery_preserves_details(void **)
{
    Store *store = create_store();
    int64_t id = case_add_operation(store, (Operation){}, &sample_details).id;
    scratch_setenv("LOG_LEVEL", "error");
    modify_catalog("DROP TABLE note");
    assert_false(check_store(store).was_catalog_valid);
    assert_true(has_details(store, id, true));
}

static void test_delete_uncommitted_removes_details(void **)
{
    Store *store = create_store();
    Operation operation = {.tool = "execute"};
    Error err;
    assert_succeeds(
        store_begin_transaction(store, COMMIT_LAZY, &err) &&
        history_add(store, &operation, nullptr, &sample_details, &err) &&
        store_end_transaction(store, history_delete_uncommitted(store, operation.id, &err), &err));
    assert_rows(case_list_store_files("catalog.db")[0], "SELECT count(*) FROM operation_details",
                "0");
}

static void test_prune_erases_details(void **)
{
    Store *store = create_store();
    case_add_operation(store, (Operation){}, &sample_details);
    prune_all(store);
    assert_false(case_store_contains("secret script"));
}

/* Formats each step as "FROM>TO:OPERATION", with '<' if it is reversed and '*' if it changes pages.
 */
static const char *format_path(Store *store, StateId from, StateId to)
{
    StatePath path = {};
    Buffer output = {};
    Error err;
    assert_succeeds(history_list_path(&path, store, from, to, &err));
    for (size_t i = 0; i < path.count; i++) {
        const StateStep *step = &path.items[i];
        buffer_format(&output, "%s%d%c%d:%d%s", i ? " " : "", (int)step->from,
                      step->is_reversed ? '<' : '>', (int)step->to, (int)step->operation,
                      step->changes_pages ? "*" : "");
    }
    free(path.items);
    return arena_move_buffer(scratch_get_arena(), &output);
}

static StateId write_externally(Store *store, const char *sql)
{
    fixture_exec("a.db", sql);
    return case_capture_file(store);
}

static void test_path_between_branches_passes_common_ancestor(void **)
{
    Store *store = create_store();
    Branch branch = case_add_branch(store, BRANCH_MAIN, 1);
    case_add_operation(store, (Operation){.branch = branch.id}, nullptr);
    case_add_operation(store, (Operation){}, nullptr);
    case_add_operation(store, (Operation){.branch = branch.id}, nullptr);
    write_externally(store, "DELETE FROM item");
    assert_string_equal(format_path(store, 4, 5), "4<2:3 2<1:1 1>3:2 3>5:0*");
}

static void test_path_to_same_state_is_empty(void **)
{
    assert_string_equal(format_path(create_store(), 1, 1), "");
}

static void test_path_over_restore_has_no_operation(void **)
{
    Store *store = create_store();
    case_add_operation(store, (Operation){.source = 1}, nullptr);
    assert_string_equal(format_path(store, 1, 2), "1>2:0");
}

static void test_path_over_pruned_states_has_no_operation(void **)
{
    Store *store = create_store();
    case_add_branch(store, BRANCH_MAIN, 1);
    write_externally(store, "DELETE FROM item");
    case_add_operation(store, (Operation){}, nullptr);
    prune_all(store);
    assert_string_equal(format_path(store, 1, 3), "1>3:0*");
}

static void test_path_between_bases_is_one_step(void **)
{
    Store *store = create_store();
    case_add_operation(store, (Operation){}, nullptr);
    write_externally(store, "PRAGMA page_size=1024; VACUUM");
    assert_string_equal(format_path(store, 2, 3), "2>3:0*");
}

static void test_changed_pages_between_bases_are_unknown(void **)
{
    Store *store = create_store();
    StateId base = write_externally(store, "PRAGMA page_size=1024; VACUUM");
    PageList pages = {};
    bool is_known = true;
    Error err;
    assert_succeeds(state_list_changed_pages(&pages, &is_known, store, 1, base, &err));
    assert_false(is_known);
}

static void test_changed_pages_exclude_other_tables(void **)
{
    Store *store = create_store();
    StateId state = write_externally(store, "INSERT INTO other VALUES (1)");
    PageList pages = {};
    bool is_known;
    Error err;
    assert_succeeds(state_list_changed_pages(&pages, &is_known, store, state, 1, &err));
    assert_int_equal(pages.count, 1);
    assert_int_equal(pages.items[0], 3);
    free(pages.items);
}

static void assert_lists_differing_pages(Store *store, StateId from, StateId to)
{
    PageList listed = {}, differing = {};
    PageSource *pages = nullptr;
    bool is_known = false;
    Error err;
    assert_succeeds(state_list_changed_pages(&listed, &is_known, store, from, to, &err));
    assert_true(is_known);
    for (int i = 0; i < 2; i++) {
        assert_succeeds(state_open(&pages, store, i ? from : to, &err) &&
                        state_list_changes(&differing, store, i ? to : from, pages, &err));
        state_close(pages);
    }
    size_t listed_count = listed.count;
    for (size_t i = 0; i < differing.count; i++)
        LIST_PUSH(listed, differing.items[i]);
    pages_sort(&listed);
    assert_int_equal(listed.count, listed_count);
    free(listed.items);
    free(differing.items);
}

static void test_changed_pages_include_every_differing_page(void **)
{
    Store *store = create_store();
    write_externally(store, "INSERT INTO other VALUES (randomblob(30000))");
    write_externally(store, "DELETE FROM other; VACUUM");
    write_externally(store, "INSERT INTO item VALUES (9, zeroblob(20000))");
    case_add_operation(store, (Operation){.source = 2}, nullptr);
    StateId last = write_externally(store, "UPDATE item SET name = 'x'");
    for (StateId from = 1; from <= last; from++)
        for (StateId to = 1; to <= last; to++)
            assert_lists_differing_pages(store, from, to);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_get_details_returns_stored_bytes),
        SCRATCH_TEST(test_add_without_details_writes_no_row),
        SCRATCH_TEST(test_corrupt_scripts_do_not_affect_renames),
        SCRATCH_TEST(test_corrupt_details_are_not_recorded),
        SCRATCH_TEST(test_details_of_other_tag_are_not_recorded),
        SCRATCH_TEST(test_integrity_check_counts_corrupt_details),
        SCRATCH_TEST(test_catalog_recovery_preserves_details),
        SCRATCH_TEST(test_delete_uncommitted_removes_details),
        SCRATCH_TEST(test_prune_erases_details),
        SCRATCH_TEST(test_path_between_branches_passes_common_ancestor),
        SCRATCH_TEST(test_path_to_same_state_is_empty),
        SCRATCH_TEST(test_path_over_restore_has_no_operation),
        SCRATCH_TEST(test_path_over_pruned_states_has_no_operation),
        SCRATCH_TEST(test_path_between_bases_is_one_step),
        SCRATCH_TEST(test_changed_pages_between_bases_are_unknown),
        SCRATCH_TEST(test_changed_pages_exclude_other_tables),
        SCRATCH_TEST(test_changed_pages_include_every_differing_page),
    };
    fault_install(); /* Skips syncs, for speed. */
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

#include "support/support.h"

#include "base/deadline.h"
#include "base/platform.h"
#include "base/string_utils.h"
#include "base/thread.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void test_error_set_long_message_truncates_to_valid_utf8(void **)
{
    Error err;

    for (size_t prefix_length = 0; prefix_length < 3; prefix_length++) {
        error_set(&err, ERR_NOT_FOUND, "Look.", "\xff%s%s", scratch_repeat("a", prefix_length),
                  scratch_repeat("\xe2\x82\xac", 400));
        assert_true(utf8_is_valid(err.message, strlen(err.message)));
        assert_string_equal(err.message + strlen(err.message) - 6, "\xe2\x82\xac...");
    }
}

static void test_error_functions_accept_arguments_from_same_error(void **)
{
    Error err;

    error_set(&err, ERR_NOT_FOUND, "Look.", "no table");
    error_add_context(&err, "statement %d", 2);
    error_set_hint(&err, "%s Again.", err.hint);
    assert_string_equal(err.message, "statement 2: no table");
    assert_string_equal(err.hint, "Look. Again.");
    assert_string_equal(error_get_code_name(err.code), "NOT_FOUND");
}

static const char *get_suggestion_hint(const char *requested_name)
{
    static const char *const names[] = {"order_items", "customers", "Orders", "id", "Orders"};
    NameSuggestions suggestions = {.requested_name = requested_name};
    Error err = {};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        suggestions_add_candidate(&suggestions, names[i]);
    suggestions_prepend_hint(&suggestions, &err);
    return scratch_format("%s", err.hint);
}

static void test_suggestions_similar_names_are_listed_by_distance(void **)
{
    assert_string_equal(get_suggestion_hint("order"), "Did you mean 'Orders' or 'order_items'?");
    assert_string_equal(get_suggestion_hint("cutsomer"), "Did you mean 'customers'?");
}

static void test_suggestions_dissimilar_name_produces_no_hint(void **)
{
    assert_string_equal(get_suggestion_hint("weather"), "");
    assert_string_equal(get_suggestion_hint(scratch_repeat("x", 5000)), "");
}

static void test_warnings_duplicate_is_dropped(void **)
{
    Warnings warnings = {};

    warnings_add(&warnings, "Warning 0.");
    warnings_add(&warnings, "Warning %d.", 0);
    assert_int_equal(warnings.count, 1);
}

static void test_warnings_over_limit_are_counted_without_duplicates(void **)
{
    Warnings warnings = {};

    for (int i = 0; i < MAX_STORED_WARNINGS + 2; i++) {
        warnings_add(&warnings, "Warning %d.", i);
        warnings_add(&warnings, "Warning 0.");
    }
    assert_int_equal(warnings.count, MAX_STORED_WARNINGS);
    assert_int_equal(warnings.omitted_count, 2);
}

static void test_string_control_characters_become_spaces(void **)
{
    char string[] = "a\n\x1b[2J\xc2\x9b\xc2\xa9";

    string_replace_control_chars(string, strlen(string));
    assert_string_equal(string, "a  [2J  \xc2\xa9");
}

static void test_deadline_cancel_after_disabling_cancellation_is_ignored(void **)
{
    deadline_start(1000);
    assert_true(deadline_disable_cancellation(&(Error){}));
    deadline_cancel();
    assert_false(deadline_is_expired_or_cancelled());
    deadline_stop();
}

static void test_deadline_disable_cancellation_after_expiry_fails(void **)
{
    Error err;

    deadline_start(-1);
    deadline_pause();
    assert_false(deadline_disable_cancellation(&err));
    assert_int_equal(err.code, ERR_QUERY_TIMEOUT);
    deadline_stop();
}

static void test_deadline_stop_clears_expiry(void **)
{
    deadline_start(-1);
    assert_true(deadline_is_expired_or_cancelled());
    deadline_stop();
    assert_false(deadline_is_expired_or_cancelled());
}

static void test_deadline_nested_pause_ends_at_last_resume(void **)
{
    deadline_start(1000);
    deadline_pause();
    deadline_pause();
    deadline_resume();
    assert_true(deadline_get_remaining_seconds() > 1000);
    deadline_resume();
    assert_true(deadline_get_remaining_seconds() <= 1000);
    deadline_stop();
}

static void test_deadline_cancel_while_paused_takes_effect(void **)
{
    deadline_start(1000);
    deadline_pause();
    deadline_cancel();
    assert_true(deadline_is_expired_or_cancelled());
    deadline_stop();
}

static void create_files(void)
{
    Error err;

    assert_true(platform_make_directory("a/b", &err) && platform_make_directory("target", &err));
    assert_true(platform_make_private_file("target/file", &err));
}

static void test_platform_created_files_are_private(void **)
{
    create_files();
    assert_true(platform_is_private("a") && platform_is_private("target/file"));
}

static void test_platform_world_readable_file_is_not_private(void **)
{
    scratch_write("shared", "", 0);
    assert_int_equal(chmod("shared", 0644), 0);
    assert_false(platform_is_private("shared"));
}

static void test_make_directory_trailing_slash_succeeds(void **)
{
    Error err = {};

    create_files();
    assert_true(platform_make_directory("a/c/", &err) && err.code == ERR_NONE);
}

static void test_make_directory_under_file_fails(void **)
{
    Error err;

    create_files();
    assert_false(platform_make_directory("target/file/c", &err));
    assert_int_equal(err.code, ERR_BAD_FILE);
}

static void test_platform_remove_deletes_file(void **)
{
    scratch_write("file", "", 0);
    assert_true(platform_remove("file"));
    assert_string_equal(scratch_list_directory("."), "");
}

static void test_platform_remove_does_not_follow_symlinks(void **)
{
    create_files();
    assert_int_equal(symlink("../../target", "a/b/link"), 0);
    platform_remove("a");
    assert_string_equal(scratch_list_directory("."), "target");
    assert_string_equal(scratch_list_directory("target"), "file");
}

static bool close_lock(void *lock)
{
    platform_lock_close(lock);
    return true;
}

static FileLock *open_lock(void)
{
    FileLock *lock = nullptr;

    assert_true(platform_lock_open(&lock, "lock", &(Error){}));
    scratch_defer(close_lock, lock);
    return lock;
}

static void test_file_lock_is_exclusive_until_released(void **)
{
    FileLock *first = open_lock(), *second = open_lock();

    assert_true(platform_lock_try_acquire(first));
    assert_false(platform_lock_try_acquire(second));
    platform_lock_release(first);
    assert_true(platform_lock_try_acquire(second));
}

static void test_file_lock_metadata_is_visible_to_next_holder(void **)
{
    FileLock *first = open_lock(), *second = open_lock();
    int metadata = 0;

    assert_true(platform_lock_try_acquire(first));
    assert_false(platform_lock_read_metadata(first, &metadata, sizeof metadata));
    platform_lock_write_metadata(first, &(int){42}, sizeof metadata);
    platform_lock_release(first);
    assert_true(platform_lock_try_acquire(second) &&
                platform_lock_read_metadata(second, &metadata, sizeof metadata));
    assert_int_equal(metadata, 42);
}

static void test_condition_timed_wait_without_signal_times_out(void **)
{
    constexpr double TIMEOUT_SECONDS = 0.05;
    Mutex *mutex = mutex_new();
    ConditionVariable *condition = condition_new();
    double start = platform_get_monotonic_seconds();

    mutex_lock(mutex);
    while (condition_timed_wait(condition, mutex, TIMEOUT_SECONDS))
        continue;
    mutex_unlock(mutex);
    /* Windows may end a wait up to one clock tick early. */
    assert_true(platform_get_monotonic_seconds() - start > TIMEOUT_SECONDS / 2);
    condition_free(condition);
    mutex_free(mutex);
}

/* Static, because the detached threads may outlive the test. */
static struct {
    StaticMutex mutex;
    ConditionVariable *start_condition, *count_condition;
    bool may_proceed;
    int waiting_count, finished_count;
} barrier;

static void *wait_at_barrier(void *)
{
    Mutex *mutex = mutex_get_static(&barrier.mutex);

    mutex_lock(mutex);
    barrier.waiting_count++;
    condition_signal(barrier.count_condition);
    while (!barrier.may_proceed)
        condition_wait(barrier.start_condition, mutex);
    barrier.finished_count++;
    condition_signal(barrier.count_condition);
    mutex_unlock(mutex);
    return nullptr;
}

static void test_condition_broadcast_wakes_every_thread(void **)
{
    constexpr int THREAD_COUNT = 4;

    barrier.start_condition = condition_new();
    barrier.count_condition = condition_new();
    for (int i = 0; i < THREAD_COUNT; i++)
        assert_true(thread_start(wait_at_barrier, nullptr, &(Error){}));

    Mutex *mutex = mutex_get_static(&barrier.mutex);
    mutex_lock(mutex);
    while (barrier.waiting_count < THREAD_COUNT)
        assert_true(condition_timed_wait(barrier.count_condition, mutex, 60));
    barrier.may_proceed = true;
    condition_broadcast(barrier.start_condition);
    while (barrier.finished_count < THREAD_COUNT)
        assert_true(condition_timed_wait(barrier.count_condition, mutex, 60));
    mutex_unlock(mutex);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_error_set_long_message_truncates_to_valid_utf8),
        SCRATCH_TEST(test_error_functions_accept_arguments_from_same_error),
        SCRATCH_TEST(test_suggestions_similar_names_are_listed_by_distance),
        SCRATCH_TEST(test_suggestions_dissimilar_name_produces_no_hint),
        SCRATCH_TEST(test_warnings_duplicate_is_dropped),
        SCRATCH_TEST(test_warnings_over_limit_are_counted_without_duplicates),
        SCRATCH_TEST(test_string_control_characters_become_spaces),
        SCRATCH_TEST(test_deadline_cancel_after_disabling_cancellation_is_ignored),
        SCRATCH_TEST(test_deadline_disable_cancellation_after_expiry_fails),
        SCRATCH_TEST(test_deadline_stop_clears_expiry),
        SCRATCH_TEST(test_deadline_nested_pause_ends_at_last_resume),
        SCRATCH_TEST(test_deadline_cancel_while_paused_takes_effect),
        SCRATCH_TEST(test_platform_created_files_are_private),
        SCRATCH_TEST(test_platform_world_readable_file_is_not_private),
        SCRATCH_TEST(test_make_directory_trailing_slash_succeeds),
        SCRATCH_TEST(test_make_directory_under_file_fails),
        SCRATCH_TEST(test_platform_remove_deletes_file),
        SCRATCH_TEST(test_platform_remove_does_not_follow_symlinks),
        SCRATCH_TEST(test_file_lock_is_exclusive_until_released),
        SCRATCH_TEST(test_file_lock_metadata_is_visible_to_next_holder),
        SCRATCH_TEST(test_condition_timed_wait_without_signal_times_out),
        SCRATCH_TEST(test_condition_broadcast_wakes_every_thread),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

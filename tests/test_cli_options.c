/* The option table and parser, as they load settings from flags and environment variables. */
#include "support/support.h"

#include "cli/options.h"

#include <string.h>

/* `arguments` is split at spaces. */
static bool try_load_settings(Settings *out, const char *arguments, Error *err)
{
    char *argv[16];
    int argc = 0;

    scratch_set_case_label("%s", arguments);
    for (char *argument = strtok(arena_copy_string(scratch_get_arena(), arguments), " "); argument;
         argument = strtok(nullptr, " "))
        argv[argc++] = argument;
    return options_load_settings(out, scratch_get_arena(), argc, argv, err);
}

static Settings load_settings(const char *arguments)
{
    Settings settings;

    assert_true(try_load_settings(&settings, arguments, &(Error){}));
    return settings;
}

static void set_variables(void)
{
    scratch_setenv("LOCALDB_MAX_PREVIEW_ROWS", "7");
    scratch_setenv("LOCALDB_REQUIRE_CONFIRM_ALL", "True");
    scratch_setenv("LOCALDB_SANDBOX_MAX_MB", "0.5");
    scratch_setenv("LOCALDB_DB_ROOT", "root");
}

static void test_settings_without_options_have_defaults(void **)
{
    Settings settings = load_settings("");

    assert_string_equal(settings.paths[0], scratch_get_path(".data/databases/"));
    assert_true(settings.max_rows == 200 && settings.max_bytes == 24000);
    assert_true(settings.timeout_seconds == 30 && settings.sample_rows == 10);
    assert_true(settings.clone_max_bytes == 4 << 20 && settings.confirm == CONFIRM_AUTO);
    assert_false(settings.read_only || settings.confirm_all);
}

static void test_variables_override_defaults(void **)
{
    set_variables();
    Settings settings = load_settings("");

    assert_true(settings.max_rows == 7 && settings.confirm_all);
    assert_int_equal(settings.clone_max_bytes, 1 << 19);
    assert_string_equal(settings.paths[0], scratch_get_path("root/"));
}

static void test_flags_override_variables(void **)
{
    set_variables();
    Settings settings =
        load_settings("a.db --max-rows=9 --timeout 0.5 --read-only --confirm human");

    assert_true(settings.max_rows == 9 && settings.timeout_seconds == 0.5 && settings.read_only);
    assert_int_equal(settings.confirm, CONFIRM_HUMAN);
}

static void test_repeated_flag_uses_last_value(void **)
{
    assert_int_equal(load_settings("--max-rows 3 --max-rows 4").max_rows, 4);
}

static void test_argument_after_double_dash_is_a_path(void **)
{
    Settings settings = load_settings("a.db --read-only -- --b");

    assert_int_equal(settings.path_count, 2);
    assert_string_equal(settings.paths[1], scratch_get_path("--b"));
}

static void test_invalid_flag_fails_with_bad_argument(void **)
{
    static const char *const cases[] = {
        "--readonly",   "--max-rows",    "--max-rows 0",  "--max-rows 1.5",   "--max-rows 5x",
        "--timeout -1", "--timeout nan", "--max-bytes 9", "--confirm nobody", "--read-only=maybe",
        "--config=",    "--files=",      "--extension=",  "--json",           "-",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error err;
        assert_false(try_load_settings(&(Settings){}, cases[i], &err));
        assert_int_equal(err.code, ERR_BAD_ARGUMENT);
    }
}

/* A client's `args` array often has this mistake. It must not be served as a path. */
static void test_flag_and_value_in_one_argument_fails_with_bad_argument(void **)
{
    Error err;

    assert_false(options_load_settings(&(Settings){}, scratch_get_arena(), 1,
                                       (char *[]){"--timeout 10"}, &err));
    assert_int_equal(err.code, ERR_BAD_ARGUMENT);
}

static void test_option_table_rows_are_complete(void **)
{
    for (OptionId id = OPTION_NONE + 1; id < OPTION_COUNT; id++) {
        const Option *option = &option_table[id];
        scratch_set_case_label("option %d", (int)id);
        assert_int_equal(option->id, id);
        assert_true(option->variable || !option_requires_value(option) || option->value_name ||
                    option->choices);
    }
}

static void test_invalid_variable_fails_with_bad_argument(void **)
{
    Error err;

    scratch_setenv("LOCALDB_REQUIRE_CONFIRM_ALL", "ture");
    assert_false(try_load_settings(&(Settings){}, "", &err));
    assert_int_equal(err.code, ERR_BAD_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_settings_without_options_have_defaults),
        SCRATCH_TEST(test_variables_override_defaults),
        SCRATCH_TEST(test_flags_override_variables),
        SCRATCH_TEST(test_repeated_flag_uses_last_value),
        SCRATCH_TEST(test_argument_after_double_dash_is_a_path),
        SCRATCH_TEST(test_invalid_flag_fails_with_bad_argument),
        SCRATCH_TEST(test_flag_and_value_in_one_argument_fails_with_bad_argument),
        SCRATCH_TEST(test_option_table_rows_are_complete),
        SCRATCH_TEST(test_invalid_variable_fails_with_bad_argument),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

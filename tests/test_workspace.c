/* Database name resolution, discovery and the path allowlist. */
#include "support/config_fixture.h"
#include "support/shell.h"

#include "cli/options.h"
#include "config/workspace.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void create_database(const char *path)
{
    fixture_exec(path, scratch_format("CREATE TABLE home AS SELECT '%s' AS path", path));
}

static void create_directory(const char *path)
{
    Error err;
    assert_true(platform_make_directory(scratch_get_path(path), &err));
}

static void create_symlink(const char *path, const char *target)
{
    assert_int_equal(symlink(target, path), 0);
}

/* Queries the path at which create_database() created the database `name`. */
static const cJSON *query_origin(Server *server, const char *name)
{
    return server_call(server, "query", "{`sql`:`SELECT path FROM home`,`database`:%s}",
                       name ? json_quote_string(name) : "null");
}

#define assert_resolves_to(server, name, path) \
    assert_json(query_origin(server, name), "rows.0.0", json_quote_string(path))

static const char *list_database_names(Server *server)
{
    const cJSON *databases = json_get_at(server_call(server, "list_databases", "{}"), "databases");
    const cJSON *database = nullptr;
    const char *names = "";
    cJSON_ArrayForEach (database, databases)
        names = scratch_format("%s%s%s", names, names[0] ? " " : "",
                               json_get_string_at(database, "name"));
    return names;
}

static const char *const UNUSUAL_NAMES[] = {".state/store", "x.db.default", "y.mbtiles",
                                            "my-journal"};

static Server *start_server_on_mixed_files(void)
{
    create_directory("root/.state");
    for (size_t i = 0; i < COUNT_OF(UNUSUAL_NAMES); i++)
        create_database(scratch_format("root/%s", UNUSUAL_NAMES[i]));
    scratch_write("root/z.db", scratch_repeat("not one\n", 128), 1024);
    assert_int_equal(mkfifo("root/pipe", 0600), 0);
    return server_start("root");
}

static void test_discovery_identifies_databases_by_header(void **)
{
    Server *server = start_server_on_mixed_files();
    assert_string_equal(list_database_names(server),
                        "my-journal x.db.default y.mbtiles .state/store");
    for (size_t i = 0; i < COUNT_OF(UNUSUAL_NAMES); i++)
        assert_resolves_to(server, UNUSUAL_NAMES[i], scratch_format("root/%s", UNUSUAL_NAMES[i]));
}

static void test_other_file_types_fail_with_not_a_database(void **)
{
    Server *server = start_server_on_mixed_files();
    assert_error(query_origin(server, "z.db"), "NOT_A_DATABASE");
    assert_error(query_origin(server, "pipe"), "NOT_A_DATABASE");
    assert_error(query_origin(server, ".state"), "NOT_A_DATABASE");
}

static Server *start_server_on_wal_database(void)
{
    create_directory("root");
    fixture_exec("root/shop.db", "PRAGMA journal_mode=WAL; CREATE TABLE t(x)");
    return server_start("root");
}

static void test_unknown_name_suggests_closest_name(void **)
{
    const cJSON *result = query_origin(start_server_on_wal_database(), "shpo.db");
    assert_error(result, "DATABASE_NOT_FOUND");
    assert_json_contains(result, "error.hint", "'shop.db'");
}

static void test_listing_and_failed_lookups_create_no_files(void **)
{
    Server *server = start_server_on_wal_database();
    assert_string_equal(list_database_names(server), "shop.db");
    assert_error(query_origin(server, "shpo.db"), "DATABASE_NOT_FOUND");
    assert_error(server_call(server, "append_insight", "{`database`:`new.db`,`insight`:`x`}"),
                 "DATABASE_NOT_FOUND");
    assert_string_equal(scratch_list_directory("root"), "shop.db");
    assert_int_equal(platform_stat(nullptr, ".data/" STORES_DIRECTORY), FILE_MISSING);
}

static void create_symlink_tree(void)
{
    create_directory("root");
    create_directory("root2");
    create_database("root/in.db");
    create_database("root2/out.db");
    create_symlink("root/alias.db", "in.db");
    create_symlink("root/out.db", "../root2/out.db");
    create_symlink("root/door", "../root2");
    create_symlink("root/dangling.db", "../root2/new.db");
    create_symlink("root/loop.db", "loop.db");
}

static void test_path_outside_allowed_directory_is_denied(void **)
{
    create_symlink_tree();
    const char *const denied_paths[] = {
        "../root2/out.db", scratch_get_path("root2/out.db"),
        "out.db",          "door/out.db",
        "door/new.db",     "dangling.db",
        "loop.db",         "missing/../../root2/out.db",
        "../root2/new.db", "in.db-wal",
        "in.db-shm",       "new.db-journal",
    };

    Server *server = server_start("root");
    for (size_t i = 0; i < COUNT_OF(denied_paths); i++)
        assert_error(query_origin(server, denied_paths[i]), "PATH_DENIED");
}

static void test_path_inside_allowed_directory_resolves(void **)
{
    create_symlink_tree();
    Server *server = server_start("root");
    assert_resolves_to(server, "alias.db", "root/in.db");
    assert_resolves_to(server, scratch_get_path("root/in.db"), "root/in.db");
    assert_resolves_to(server, nullptr, "root/in.db");
}

static void test_allowed_file_gives_access_to_no_other_database(void **)
{
    create_symlink_tree();
    Server *server = server_start("root/in.db");
    assert_error(query_origin(server, scratch_get_path("root2/out.db")), "PATH_DENIED");
    assert_error(query_origin(server, "../root2/out.db"), "PATH_DENIED");
    assert_error(query_origin(server, "other.db"), "DATABASE_NOT_FOUND");
    assert_error(query_origin(server, ":memory:"), "DATABASE_NOT_FOUND");
}

static void test_file_replaced_between_calls_is_resolved_again(void **)
{
    create_directory("root");
    create_database("root/a.db");
    create_database("newer.db");
    create_database("outside.db");
    Server *server = server_start("root");
    assert_resolves_to(server, "a.db", "root/a.db");
    assert_int_equal(rename("newer.db", "root/a.db"), 0);
    assert_resolves_to(server, "a.db", "newer.db");
    assert_int_equal(remove("root/a.db"), 0);
    create_symlink("root/a.db", "../outside.db");
    assert_error(query_origin(server, "a.db"), "PATH_DENIED");
}

static void test_store_under_allowed_directory_is_inaccessible(void **)
{
    create_directory(".data/" STORES_DIRECTORY "/one");
    create_database(".data/" STORES_DIRECTORY "/one/base.db");
    create_database("a.db");
    Server *server = server_start(".");
    assert_string_equal(list_database_names(server), "a.db");
    assert_error(query_origin(server, ".data/" STORES_DIRECTORY "/one/base.db"), "PATH_DENIED");
    assert_error(query_origin(server, ".data/" STORES_DIRECTORY "/new.db"), "PATH_DENIED");
}

static Server *start_server_on_duplicate_names(void)
{
    create_directory("test");
    create_directory("live");
    create_database("test/app.db");
    create_database("live/app.db");
    create_database("test/other.db");
    return server_start("live/app.db test test/other.db");
}

static void test_listing_uses_absolute_paths_for_ambiguous_names(void **)
{
    Server *server = start_server_on_duplicate_names();

    assert_string_equal(list_database_names(server),
                        scratch_format("%s other.db %s", scratch_get_path("live/app.db"),
                                       scratch_get_path("test/app.db")));
}

static void test_ambiguous_name_fails_with_bad_argument(void **)
{
    Server *server = start_server_on_duplicate_names();
    assert_error(query_origin(server, nullptr), "BAD_ARGUMENT");
    assert_error(query_origin(server, "app.db"), "BAD_ARGUMENT");
}

static void test_unique_name_among_several_databases_resolves(void **)
{
    Server *server = start_server_on_duplicate_names();
    assert_resolves_to(server, "live/app.db", "live/app.db");
    assert_resolves_to(server, scratch_get_path("test/app.db"), "test/app.db");
    assert_resolves_to(server, "other.db", "test/other.db");
}

static void test_databases_beyond_cache_capacity_stay_accessible(void **)
{
    for (int i = 0; i < 11; i++)
        create_database(scratch_format("%d.db", i));
    Server *server = server_start(".");
    for (int i = 0; i < 30; i++)
        assert_resolves_to(server, scratch_format("%d.db", i * i % 11),
                           scratch_format("%d.db", i * i % 11));
    for (int i = 0; i < 22; i++)
        assert_resolves_to(server, scratch_format("%d.db", i % 11),
                           scratch_format("%d.db", i % 11));
}

static void test_missing_file_is_reported_with_absolute_path(void **)
{
    create_directory("home");
    create_database("home/t.db");
    Server *server = server_start("t.db");
    assert_error(query_origin(server, nullptr), "DATABASE_NOT_FOUND");
    assert_json_contains(query_origin(server, nullptr), "error.message", scratch_get_path("t.db"));
    assert_json(server_call(server, "list_databases", "{}"), "databases.0.missing", "true");
    assert_string_equal(scratch_list_directory("."), "home");
}

static void test_tilde_path_expands_to_home_directory(void **)
{
    create_directory("home");
    create_database("home/t.db");
    scratch_setenv("HOME", scratch_get_path("home"));
    Server *server = server_start("~/t.db");
    assert_resolves_to(server, nullptr, "home/t.db");
    assert_resolves_to(server, "~/t.db", "home/t.db");
}

static bool release_workspace(void *workspace)
{
    workspace_free(workspace);
    return true;
}

static Workspace *create_default_workspace(void)
{
    Settings *settings = arena_allocate(scratch_get_arena(), sizeof *settings);
    Workspace *workspace = arena_allocate(scratch_get_arena(), sizeof *workspace);

    assert_true(options_load_settings(settings, scratch_get_arena(), 0, nullptr, &(Error){}));
    workspace->settings = settings;
    scratch_defer(release_workspace, workspace);
    return workspace;
}

static void test_new_name_resolves_under_default_directory(void **)
{
    Workspace *workspace = create_default_workspace();
    Location location;
    Error err;

    assert_false(workspace_find_database(&location, workspace, nullptr, &err));
    assert_int_equal(err.code, ERR_DATABASE_NOT_FOUND);
    assert_true(workspace_find_database(&location, workspace, "new.db", &err));
    assert_string_equal(location.path, scratch_get_path(".data/databases/new.db"));
}

static void test_implicit_name_resolves_after_only_database_is_deleted(void **)
{
    Workspace *workspace = create_default_workspace();
    Location location;
    Error err;

    create_directory(".data/databases");
    create_database(".data/databases/only.db");
    assert_true(workspace_find_database(&location, workspace, nullptr, &err));
    assert_int_equal(remove(".data/databases/only.db"), 0);
    assert_true(workspace_find_database(&location, workspace, nullptr, &err));
    assert_string_equal(location.name, "only.db");
}

static void test_memory_database_starts_empty(void **)
{
    Server *server = server_start(":memory:");
    assert_string_equal(list_database_names(server), ":memory:");
    assert_json(server_call(server, "list_tables", "{}"), "tables", "[]");
}

static void test_memory_database_files_are_removed_on_exit(void **)
{
    Server *server = server_start(":memory:");
    assert_ok(server_call(server, "list_tables", "{}"));
    assert_int_equal(server_stop(server), 0);
    assert_string_equal(scratch_list_directory(".tmp"), "");
}

static void write_policy(const char *path, const char *members)
{
    write_config_file("{`databases`:{`p`:{`environments`:{`e`:{`path`:`%s`,%s}}}}}", path, members);
}

static void test_policy_follows_retargeted_symlink_on_next_call(void **)
{
    create_database("a.db");
    create_database("b.db");
    create_symlink("current.db", "a.db");
    write_policy("current.db", "`hide`:[`home.path`]");
    Server *server = server_start("--config c.json .");
    for (int i = 0; i < 20; i++) {
        assert_ok(query_origin(server, "b.db"));
        assert_int_equal(remove("current.db"), 0);
        create_symlink("current.db", "b.db");
        assert_error(query_origin(server, "b.db"), "SQL_BLOCKED");
        assert_int_equal(remove("current.db"), 0);
        create_symlink("current.db", "a.db");
    }
}

static void test_unbound_policy_closes_target_of_same_named_symlink(void **)
{
    create_directory("data");
    create_directory("links");
    create_database("data/a.db");
    create_database("data/b.db");
    create_symlink("alias.db", "data/a.db");
    create_symlink("links/alias.db", "../data/b.db");
    write_policy("wrong/alias.db", "`readOnly`:true");
    Server *server = server_start("--config c.json .");
    assert_error(query_origin(server, "alias.db"), "BAD_FILE");
    assert_error(query_origin(server, "data/a.db"), "BAD_FILE");
    assert_error(query_origin(server, "links/alias.db"), "BAD_FILE");
}

static void test_default_config_behind_dangling_symlink_fails(void **)
{
    static const char *const links[] = {"xdg/localdb/config.json", "xdg/localdb"};

    create_database("a.db");
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        shell_run_ok("rm -rf xdg; mkdir -p $(dirname %s); ln -s missing %s", links[i], links[i]);
        assert_contains(shell_run("unset LOCALDB_CONFIG; XDG_CONFIG_HOME=$PWD/xdg localdb query "
                                  "a.db 'SELECT 1' --json 2>&1")
                            .out,
                        "symlink");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_discovery_identifies_databases_by_header),
        SCRATCH_TEST(test_other_file_types_fail_with_not_a_database),
        SCRATCH_TEST(test_unknown_name_suggests_closest_name),
        SCRATCH_TEST(test_listing_and_failed_lookups_create_no_files),
        SCRATCH_TEST(test_path_outside_allowed_directory_is_denied),
        SCRATCH_TEST(test_path_inside_allowed_directory_resolves),
        SCRATCH_TEST(test_allowed_file_gives_access_to_no_other_database),
        SCRATCH_TEST(test_file_replaced_between_calls_is_resolved_again),
        SCRATCH_TEST(test_store_under_allowed_directory_is_inaccessible),
        SCRATCH_TEST(test_listing_uses_absolute_paths_for_ambiguous_names),
        SCRATCH_TEST(test_ambiguous_name_fails_with_bad_argument),
        SCRATCH_TEST(test_unique_name_among_several_databases_resolves),
        SCRATCH_TEST(test_databases_beyond_cache_capacity_stay_accessible),
        SCRATCH_TEST(test_missing_file_is_reported_with_absolute_path),
        SCRATCH_TEST(test_tilde_path_expands_to_home_directory),
        SCRATCH_TEST(test_new_name_resolves_under_default_directory),
        SCRATCH_TEST(test_implicit_name_resolves_after_only_database_is_deleted),
        SCRATCH_TEST(test_policy_follows_retargeted_symlink_on_next_call),
        SCRATCH_TEST(test_unbound_policy_closes_target_of_same_named_symlink),
        SCRATCH_TEST(test_default_config_behind_dangling_symlink_fails),
        SCRATCH_TEST(test_memory_database_starts_empty),
        SCRATCH_TEST(test_memory_database_files_are_removed_on_exit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Windows-specific behavior: path aliases, sharing violations, ACLs and command-line quoting. */
#include "support/support.h"

#include "base/library.h"
#include "base/paths.h"
#include "base/platform.h"

#include <ctype.h>
#include <sqlite3.h>
#include <string.h>
#include <windows.h>

static const char *resolve_path(const char *path)
{
    const char *resolved_path =
        path_resolve(scratch_get_arena(), path_make_absolute(scratch_get_arena(), path));
    return resolved_path ? resolved_path : "rejected";
}

static const char *convert_to_backslashes(const char *path)
{
    char *copy = arena_copy_string(scratch_get_arena(), path);
    for (char *slash = copy; (slash = strchr(slash, '/'));)
        *slash = '\\';
    return copy;
}

static const char *get_short_path(const char *path)
{
    char *name = arena_allocate(scratch_get_arena(), MAX_PATH);
    assert_true(GetShortPathNameA(path, name, MAX_PATH) > 0);
    assert_non_null(strchr(name, '~'));
    return name;
}

static void make_directory(const char *path)
{
    assert_true(platform_make_directory(path, &(Error){}));
}

static const cJSON *call_query(Server *server, const char *database)
{
    scratch_set_case_label("%s", database);
    return server_call(server, "query", "{`database`:%s,`sql`:`SELECT x FROM t`}",
                       json_quote_string(database));
}

static const cJSON *create_database(Server *server, const char *database)
{
    scratch_set_case_label("%s", database);
    return server_call(server, "execute", "{`database`:%s,`create`:true,`sql`:`CREATE TABLE n(x)`}",
                       json_quote_string(database));
}

static void undo_operation(Server *server, const cJSON *result)
{
    assert_ok(server_call(server, "undo", "{`operationId`:`%s`,`confirmDestructive`:true}",
                          json_get_string_at(result, "operationId")));
}

static const char *run_and_capture(const char *program, const char *const *argv)
{
    Process child;
    Buffer output = {};
    Error err;

    if (!process_start(&child, program, argv, &err))
        return "not started";
    stream_close(&child.input);
    while (stream_read(&output, child.output))
        continue;
    assert_int_equal(process_wait(&child), 0);
    const char *string = arena_copy_string(scratch_get_arena(), buffer_get_string(&output));
    buffer_free(&output);
    return string;
}

static void test_make_absolute_rooted_path_uses_forward_slashes(void **)
{
    static const char *const cases[][2] = {
        {"D:\\a\\b.db", "D:/a/b.db"},   {"\\\\server\\share\\b.db", "//server/share/b.db"},
        {"\\\\?\\D:\\b.db", "D:/b.db"}, {"\\\\?\\UNC\\server\\share\\b.db", "//server/share/b.db"},
        {"~\\b.db", "E:/Zoë/b.db"},
    };

    scratch_setenv("USERPROFILE", "E:\\Zoë");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(path_is_rooted(cases[i][0]));
        assert_string_equal(path_make_absolute(scratch_get_arena(), cases[i][0]), cases[i][1]);
    }
}

static void test_make_absolute_path_without_drive_uses_working_directory(void **)
{
    Arena *arena = scratch_get_arena();

    assert_string_equal(path_make_absolute(arena, ".\\a\\b.db"), scratch_get_path("a/b.db"));
    assert_string_equal(path_make_absolute(arena, "\\b.db"),
                        scratch_format("%.2s/b.db", scratch_get_path("")));
}

static void test_path_drive_relative_is_not_rooted(void **)
{
    assert_false(path_is_rooted("D:b.db"));
}

static void test_path_host_check_accepts_only_local_or_trusted_host(void **)
{
    assert_true(path_is_local_or_same_host("D:/a.db", "C:/data"));
    assert_true(path_is_local_or_same_host("//NAS/other/a.db", "//nas/share"));
    assert_false(path_is_local_or_same_host("//nas/share/a.db", "C:/nas"));
    assert_false(path_is_local_or_same_host("//nas/share/a.db", "//nas2/share"));
    assert_false(path_is_local_or_same_host("\\\\nas@80\\share\\a.db", "//nas/share"));
}

static void test_path_resolve_aliases_yield_canonical_path(void **)
{
    const char *canonical_path = scratch_get_path("Übersicht 2024/Long Name.sqlite");

    make_directory("Übersicht 2024");
    scratch_write(canonical_path, "", 0);
    assert_string_equal(resolve_path("üBERSICHT 2024\\LONG NAME.SQLITE"), canonical_path);
    assert_string_equal(resolve_path(get_short_path(canonical_path)), canonical_path);
    assert_string_equal(resolve_path("nowhere\\..\\Übersicht 2024\\.\\\\Long Name.sqlite"),
                        canonical_path);
    assert_string_equal(
        resolve_path(scratch_format("%c%s", tolower(canonical_path[0]), canonical_path + 1)),
        canonical_path);
    assert_string_equal(resolve_path("übersicht 2024\\New\\x.db"),
                        scratch_get_path("Übersicht 2024/New/x.db"));
    assert_string_equal(resolve_path("C:\\..\\.."), "C:/");
}

static Server *start_server_on_root(void)
{
    make_directory("root/sub");
    fixture_exec("root/a.db", "CREATE TABLE t AS SELECT 7 AS x");
    fixture_exec("out.db", "CREATE TABLE t AS SELECT 8 AS x");
    return server_start("root --files root");
}

static void test_server_special_or_outside_path_is_denied(void **)
{
    static const char *const names[] = {
        "..\\out.db",
        "sub\\..\\..\\out.db",
        "Z:out.db",
        "C:a.db",
        "a.db:x",
        "a.db::$DATA",
        "sub:x\\a.db",
        "a.db.",
        "a.db ",
        "sub.\\a.db",
        ".. \\out.db",
        "...\\out.db",
        "NUL",
        "con",
        "sub\\aux.db",
        "COM1 .db",
        "LPT².db",
        "CONIN$",
        "a?.db",
        "a<.db",
        "\\\\.\\NUL",
        "\\\\?\\NUL",
        "\\??\\C:\\a.db",
        "A.DB-WAL",
    };

    Server *server = start_server_on_root();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_error(call_query(server, names[i]), "PATH_DENIED");
        assert_error(create_database(server, names[i]), "PATH_DENIED");
        assert_error(server_call(server, "export_file",
                                 "{`database`:`a.db`,`sql`:`SELECT 1`,`format`:`csv`,`path`:%s}",
                                 json_quote_string(names[i])),
                     "PATH_DENIED");
    }
    assert_error(call_query(server, convert_to_backslashes(scratch_get_path("out.db"))),
                 "PATH_DENIED");
    assert_string_equal(scratch_list_directory("root"), "a.db sub");
}

static void test_server_ordinary_path_inside_root_is_allowed(void **)
{
    Server *server = start_server_on_root();
    assert_json(call_query(server, "SUB\\..\\A.DB"), "rows", "[[7]]");
    assert_json(call_query(server, convert_to_backslashes(scratch_get_path("ROOT/a.db"))), "rows",
                "[[7]]");
    assert_ok(create_database(server, "console.db"));
}

static void test_server_alias_of_protected_path_is_denied(void **)
{
    make_directory("root/.secrets");
    fixture_exec("root/a.db", "CREATE TABLE t AS SELECT 7 AS x");
    scratch_setenv("LOCALDB_DATA_DIR", scratch_get_path("root/data"));
    scratch_setenv("APPDATA", scratch_get_path("root"));
    Server *server = server_start("root --files root");
    const char *const paths[] = {
        "DATA\\x.csv", "LOCALDB\\CONFIG.JSON",
        path_join(scratch_get_arena(), get_short_path(scratch_get_path("root/.secrets")), "x.csv")};

    assert_error(create_database(server, "DATA\\STORES\\x.db"), "PATH_DENIED");
    assert_error(create_database(server, "LocalDB\\Config.json"), "PATH_DENIED");
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_error(server_call(server, "export_file",
                                 "{`sql`:`SELECT 1`,`format`:`csv`,`path`:%s}",
                                 json_quote_string(paths[i])),
                     "PATH_DENIED");
}

static void test_history_is_shared_between_path_aliases(void **)
{
    make_directory("données");
    fixture_exec("données/商店😀.db", "CREATE TABLE t AS SELECT 7 AS x");
    scratch_setenv("LOCALDB_DATA_DIR", convert_to_backslashes(scratch_get_path("история")));
    const cJSON *result =
        server_call_sql(server_start("données\\商店😀.db"), "execute", "INSERT INTO t VALUES (8)");
    undo_operation(server_start("DONNÉES/商店😀.DB"), result);
    assert_rows("données/商店😀.db", "SELECT x FROM t", "7");
    assert_int_equal(platform_stat(nullptr, "история/stores"), FILE_DIRECTORY);
}

static const char *get_store_directory(void)
{
    return scratch_format(".data/stores/%s", scratch_list_directory(".data/stores"));
}

/* Another localdb process may be reading the old base file while this one prunes. */
static void test_prune_open_base_file_is_deleted_by_next_write(void **)
{
    fixture_exec("a.db", "CREATE TABLE t AS SELECT 7 AS x");
    Server *server = server_start("a.db");
    assert_ok(server_call_sql(server, "execute", "INSERT INTO t VALUES (8)"));
    const char *files = scratch_list_directory(get_store_directory());
    const char *base =
        scratch_format("%s/%.*s", get_store_directory(), (int)strcspn(files, " "), files);
    HANDLE open_handle = CreateFileA(base, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                     nullptr, OPEN_EXISTING, 0, nullptr);

    assert_true(open_handle != INVALID_HANDLE_VALUE && strstr(base, "/base-"));
    assert_ok(server_call_sql(server, "execute", "INSERT INTO t VALUES (9)"));
    assert_non_null(
        strstr(run_and_capture(LOCALDB_BINARY, (const char *[]){"localdb", "prune", "a.db", "--all",
                                                                "--json", nullptr}),
               "\"forgotten\":2"));
    assert_int_equal(platform_stat(nullptr, base), FILE_REGULAR);
    CloseHandle(open_handle);
    const cJSON *result = server_call_sql(server, "execute", "INSERT INTO t VALUES (10)");
    assert_int_equal(platform_stat(nullptr, base), FILE_MISSING);
    undo_operation(server, result);
    assert_rows("a.db", "SELECT x FROM t", "7\n8\n9");
}

static void test_execute_with_open_persistent_journal_commits(void **)
{
    fixture_exec("a.db", "CREATE TABLE t AS SELECT 7 AS x");
    assert_int_equal(sqlite3_exec(fixture_open("a.db"),
                                  "PRAGMA journal_mode=PERSIST; INSERT INTO t VALUES (8)", nullptr,
                                  nullptr, nullptr),
                     SQLITE_OK);
    assert_true(platform_is_in_use("a.db-journal"));
    assert_ok(server_call_sql(server_start("a.db"), "execute", "INSERT INTO t VALUES (9)"));
    assert_rows("a.db", "SELECT x FROM t", "7\n8\n9");
}

/* The inode and the stored case of the name are available only through a handle. */
static void test_platform_stat_does_not_open_wal(void **)
{
    FileMetadata metadata;

    scratch_write("a.db", "", 0);
    scratch_write("a.db-wal", "abc", 3);
    scratch_write("travel-journal", "", 0);
    assert_int_equal(platform_stat(&metadata, "a.db-wal"), FILE_REGULAR);
    assert_true(metadata.size == 3 && metadata.modified_ns > 0 && metadata.inode == 0);
    assert_string_equal(resolve_path("a.db-WAL"), scratch_get_path("a.db-WAL"));
    assert_true(platform_stat(&metadata, "travel-journal") == FILE_REGULAR && metadata.inode != 0);
}

static void test_append_file_remains_writable_after_rename(void **)
{
    AppendFile *first, *second = nullptr;
    FileMetadata opened_metadata, renamed_metadata;
    Error err;

    assert_true(platform_append_open(&first, &opened_metadata, "log", &err) &&
                platform_append_open(&second, &opened_metadata, "log", &err));
    assert_true(platform_append(first, "a\n", 2, &err) && platform_rename("log", "log.1", &err) &&
                platform_append(second, "b\x1A\n", 3, &err));
    platform_append_close(first);
    platform_append_close(second);
    platform_stat(&renamed_metadata, "log.1");
    assert_int_equal(renamed_metadata.inode, opened_metadata.inode);
    assert_string_equal(scratch_read(nullptr, "log.1"), "a\nb\x1A\n");
}

static void test_replace_file_fails_without_damage_while_file_is_open(void **)
{
    Error err;

    scratch_write("c.json", "old", 3);
    HANDLE open_handle =
        CreateFileA("c.json", GENERIC_READ, FILE_SHARE_READ, nullptr, OPEN_EXISTING, 0, nullptr);
    assert_false(platform_replace_file("c.json", "new", 3, &err));
    assert_int_equal(err.code, ERR_BAD_FILE);
    assert_false(platform_remove("c.json"));
    CloseHandle(open_handle);
    assert_string_equal(scratch_list_directory("."), "c.json");
    assert_string_equal(scratch_read(nullptr, "c.json"), "old");
    assert_true(platform_replace_file("c.json", "new", 3, &err));
    assert_string_equal(scratch_read(nullptr, "c.json"), "new");
}

static void test_platform_created_files_are_private(void **)
{
    make_directory("data");
    assert_true(platform_replace_file("new", "", 0, &(Error){}));
    assert_true(platform_is_private("data") && platform_is_private("new"));
}

static void test_replace_file_preserves_permissions(void **)
{
    scratch_write("shared", "", 0);
    assert_true(platform_replace_file("shared", "", 0, &(Error){}));
    assert_false(platform_is_private("shared"));
}

static void test_process_start_passes_arguments_unchanged(void **)
{
    const char *const argv[] = {"echo",       "",  "a b",    "\"",    "c:\\d\\",
                                "\\\"\\\\\"", "*", "%PATH%", "é😀\n", nullptr};

    assert_string_equal(run_and_capture(nullptr, argv),
                        "|a b|\"|c:\\d\\|\\\"\\\\\"|*|%PATH%|é😀\n|");
}

/* Creates tool.cmd in PATH, and here.cmd in the working directory. */
static void create_scripts(void)
{
    const char *script =
        scratch_format("@\"%s\" %%*\r\n", convert_to_backslashes(process_get_executable_path()));

    make_directory("my bin");
    scratch_write("my bin/tool.cmd", script, strlen(script));
    scratch_write("here.cmd", script, strlen(script));
    scratch_setenv("PATH",
                   scratch_format(".;;%s", convert_to_backslashes(scratch_get_path("my bin"))));
}

static void test_process_start_script_receives_quoted_arguments(void **)
{
    create_scripts();
    assert_string_equal(run_and_capture("tool", (const char *[]){"tool", "a & b", "c", nullptr}),
                        "a & b|c|");
}

static void test_process_start_script_with_unquotable_argument_fails(void **)
{
    create_scripts();
    assert_string_equal(run_and_capture("tool", (const char *[]){"tool", "%PATH%", nullptr}),
                        "not started");
}

static void test_process_start_does_not_search_working_directory(void **)
{
    create_scripts();
    assert_string_equal(run_and_capture("here", (const char *[]){"here", "a", nullptr}),
                        "not started");
}

static void test_library_load_searches_only_system_directory(void **)
{
    void (*function)(void) = nullptr;
    const LibraryFunction functions[] = {{"VerQueryValueW", (void *)&function}, {}};
    char system_directory[MAX_PATH];
    Error err;

    GetSystemDirectoryA(system_directory, sizeof system_directory);
    assert_true(CopyFileA(scratch_format("%s\\version.dll", system_directory), "local.dll", TRUE));
    assert_false(
        library_load(&(Library){(const char *[]){"local.dll", nullptr}, functions, ""}, &err));
    assert_int_equal(err.code, ERR_UNAVAILABLE);
    assert_true(library_load(
        &(Library){(const char *[]){"a.so", "version.dll", nullptr}, functions, ""}, &err));
    assert_non_null(function);
}

/* If given arguments, prints each followed by '|' instead of running the tests. */
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_make_absolute_rooted_path_uses_forward_slashes),
        SCRATCH_TEST(test_make_absolute_path_without_drive_uses_working_directory),
        SCRATCH_TEST(test_path_drive_relative_is_not_rooted),
        SCRATCH_TEST(test_path_host_check_accepts_only_local_or_trusted_host),
        SCRATCH_TEST(test_path_resolve_aliases_yield_canonical_path),
        SCRATCH_TEST(test_server_special_or_outside_path_is_denied),
        SCRATCH_TEST(test_server_ordinary_path_inside_root_is_allowed),
        SCRATCH_TEST(test_server_alias_of_protected_path_is_denied),
        SCRATCH_TEST(test_history_is_shared_between_path_aliases),
        SCRATCH_TEST(test_prune_open_base_file_is_deleted_by_next_write),
        SCRATCH_TEST(test_execute_with_open_persistent_journal_commits),
        SCRATCH_TEST(test_platform_stat_does_not_open_wal),
        SCRATCH_TEST(test_append_file_remains_writable_after_rename),
        SCRATCH_TEST(test_replace_file_fails_without_damage_while_file_is_open),
        SCRATCH_TEST(test_platform_created_files_are_private),
        SCRATCH_TEST(test_replace_file_preserves_permissions),
        SCRATCH_TEST(test_process_start_passes_arguments_unchanged),
        SCRATCH_TEST(test_process_start_script_receives_quoted_arguments),
        SCRATCH_TEST(test_process_start_script_with_unquotable_argument_fails),
        SCRATCH_TEST(test_process_start_does_not_search_working_directory),
        SCRATCH_TEST(test_library_load_searches_only_system_directory),
    };

    for (int i = 1; i < argc; i++) {
        const char *argument = scratch_format("%s|", argv[i]);
        stream_write(STREAM_OUTPUT, argument, strlen(argument));
    }
    return argc > 1 ? 0 : cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* The install, doctor and prune commands. */
#include "support/config_fixture.h"
#include "support/pty_process.h"
#include "support/shell.h"

#include "base/paths.h"

#include <string.h>

#define CURSOR_FILE "home/.cursor/mcp.json"
#define INSTALL "unset LOCALDB_DATA_DIR; localdb install "

static const char *get_binary_path(void)
{
    return path_resolve(scratch_get_arena(), LOCALDB_BINARY);
}

static void reset_home(const char *cursor_config)
{
    fixture_exec("t.db", "CREATE TABLE IF NOT EXISTS t(v)");
    shell_run_ok("rm -rf home; mkdir -p home/.cursor");
    if (cursor_config)
        scratch_write(CURSOR_FILE, json_replace_backticks(cursor_config), strlen(cursor_config));
}

static void test_install_writes_printed_entry_for_each_client(void **)
{
    static const char *const clients[][3] = {
        {"cursor", CURSOR_FILE, "mcpServers.localdb"},
        {"vscode", ".vscode/mcp.json", "servers.localdb"},
        {"claude-desktop", "$(find home -name claude_desktop_config.json)", "mcpServers.localdb"},
    };
    reset_home(nullptr);
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        const char *printed_entry =
            shell_run_ok("localdb install %s t.db --read-only --print", clients[i][0]);
        assert_int_equal(shell_run("cat \"%s\"", clients[i][1]).status, 1);
        shell_run_ok("localdb install %s t.db --read-only", clients[i][0]);
        assert_string_equal(shell_run_ok("cat \"%s\"", clients[i][1]), printed_entry);
        const cJSON *entry = json_get_at(json_parse_or_fail(printed_entry), clients[i][2]);
        assert_json(entry, "command", json_quote_string(get_binary_path()));
        assert_json(entry, "args",
                    scratch_format("[`mcp`,`%s`,`--read-only`]", scratch_get_path("t.db")));
        assert_json(entry, "env.LOCALDB_DATA_DIR", json_quote_string(scratch_get_path(".data")));
        assert_json(entry, "type", i == 1 ? "`stdio`" : "absent");
    }
    assert_not_contains(shell_run_ok("localdb doctor"), "no client");
}

static void test_install_preserves_other_bytes_of_config(void **)
{
    const char *prefix = "\xEF\xBB\xBF// mine\r\n{\r\n\t`z`: 12345678901234567890, /* } */\r\n"
                         "\t`mcpServers`: {\r\n\t\t`a`: {`url`: `http://x/*,]`, `n`: [1.10,],}";
    const char *suffix = "\r\n\t},\r\n\t`b`: `\\u00e9\\``,\r\n}\r\n";
    for (int has_comma = 0; has_comma < 2; has_comma++) {
        const char *original_config =
            scratch_format("%s%s // last%s", prefix, has_comma ? "," : "", suffix);
        reset_home(original_config);
        shell_run_ok(INSTALL "cursor :memory:");
        assert_string_equal(scratch_read(nullptr, CURSOR_FILE),
                            json_replace_backticks(scratch_format(
                                "%s, // last\r\n\t\t`localdb`: {\r\n\t\t\t`command`: `%s`,\r\n"
                                "\t\t\t`args`: [`mcp`, `:memory:`]\r\n\t\t}%s",
                                prefix, get_binary_path(), suffix)));
        assert_string_equal(scratch_read(nullptr, CURSOR_FILE ".bak"),
                            json_replace_backticks(original_config));
    }
}

/* Installs into a symlinked file that already has a localdb entry. Returns stdout. */
static const char *install_over_existing_entry(void)
{
    reset_home("{`mcpServers`:{`localdb`:{`env`:{`LOG_LEVEL`:`debug`},`args`:[`old`]}}}");
    shell_run_ok("mv " CURSOR_FILE " home/real; chmod 640 home/real; ln -s ../real " CURSOR_FILE);
    return shell_run_ok(INSTALL "cursor t.db");
}

static void test_reinstall_reports_replaced_arguments(void **)
{
    assert_contains(install_over_existing_entry(), "\"old\"");
}

static void test_reinstall_adds_one_backup_per_change(void **)
{
    install_over_existing_entry();
    shell_run_ok(INSTALL "cursor t.db");
    shell_run_ok(INSTALL "cursor :memory: --name=second");
    assert_string_equal(scratch_list_directory("home"), "real real.2.bak real.bak");
}

static void test_reinstall_preserves_symlink_and_mode(void **)
{
    install_over_existing_entry();
    assert_contains(shell_run_ok("test -L " CURSOR_FILE " && ls -l home/real"), "-rw-r-----");
}

static void test_reinstall_preserves_other_members(void **)
{
    install_over_existing_entry();
    shell_run_ok(INSTALL "cursor :memory: --name=second");
    const cJSON *servers =
        json_get_at(json_parse_or_fail(scratch_read(nullptr, CURSOR_FILE)), "mcpServers");
    assert_json(servers, "localdb.env", "{`LOG_LEVEL`:`debug`}");
    assert_json(servers, "localdb.args.1", json_quote_string(scratch_get_path("t.db")));
    assert_json(servers, "second.args.1", "`:memory:`");
}

static void test_install_forwards_server_flags_with_absolute_paths(void **)
{
    reset_home(nullptr);
    const char *entry =
        shell_run_ok(INSTALL "cursor --timeout=5 --files home --read-only=no --print -- t.db");
    assert_json(json_parse_or_fail(entry), "mcpServers.localdb.args",
                scratch_format("[`mcp`,`--timeout`,`5`,`--files`,`%s`,`--read-only=no`,`%s`]",
                               scratch_get_path("home"), scratch_get_path("t.db")));
}

static void test_install_treats_config_without_value_as_empty_object(void **)
{
    static const char *const empty_configs[] = {"",        "\n",           "\xEF\xBB\xBF",
                                                "// note", "{ // note\n}", "{/**/}"};
    for (size_t i = 0; i < COUNT_OF(empty_configs); i++) {
        reset_home(empty_configs[i]);
        shell_run_ok(INSTALL "cursor t.db");
        assert_contains(shell_run_ok("localdb doctor"), "has the entry 'localdb'");
    }
}

static void test_install_invalid_config_is_left_unchanged(void **)
{
    static const char *const invalid_configs[] = {
        "{",
        "[]",
        "{,}",
        "{`a`:1,,}",
        "{`a`:1} x",
        "{`a`:`b}",
        "{} /* open",
        "{`a`:1,`a`:2}",
        "{`mcpServers`:[]}",
        "{`mcpServers`:{`localdb`:7}}",
        "{`mcp\\u0053ervers`:{}}",
        "\xFF\xFE{}",
    };
    for (size_t i = 0; i < COUNT_OF(invalid_configs); i++) {
        scratch_set_case_label("%s", invalid_configs[i]);
        reset_home(invalid_configs[i]);
        assert_int_equal(shell_run(INSTALL "cursor t.db").status, 1);
        assert_string_equal(scratch_read(nullptr, CURSOR_FILE),
                            json_replace_backticks(invalid_configs[i]));
        assert_string_equal(scratch_list_directory("home/.cursor"), "mcp.json");
    }
}

static void test_install_invalid_arguments_write_nothing(void **)
{
    static const char *const invalid_arguments[] = {"",
                                                    "cursor",
                                                    "cursor --read-only",
                                                    "curser t.db",
                                                    "cursor t.db --timeout soon",
                                                    "cursor t.db --name",
                                                    "cursor t.db --name 'a b'",
                                                    "cursor --prnt t.db"};
    reset_home(nullptr);
    for (size_t i = 0; i < COUNT_OF(invalid_arguments); i++) {
        scratch_set_case_label("%s", invalid_arguments[i]);
        assert_int_equal(shell_run(INSTALL "%s", invalid_arguments[i]).status, 2);
    }
    assert_int_equal(shell_run(INSTALL "cursor typo.db").status, 1);
    assert_string_equal(scratch_list_directory("home/.cursor"), "");
}

#define INSTALL_CLAUDE_CODE "PATH=\"$PWD/mock:$PATH\"; " INSTALL "claude-code \"it's \\$a.db\""

/* Creates a mock `claude` that writes its arguments to "called". Returns the expected contents. */
static const char *create_mock_claude(void)
{
    const char *script = "#!/bin/sh\nprintf '%s|' \"$@\" >called\nexit ${MOCK_STATUS:-0}\n";
    fixture_exec("it's $a.db", "CREATE TABLE t(v)");
    scratch_write("claude", script, strlen(script));
    shell_run_ok("mkdir mock && mv claude mock && chmod +x mock/claude");
    return scratch_format("mcp|add|--transport|stdio|--scope|user|localdb|--|%s|mcp|%s|",
                          get_binary_path(), scratch_get_path("it's $a.db"));
}

static void test_install_claude_code_runs_claude_mcp_add(void **)
{
    const char *expected = create_mock_claude();
    assert_string_equal(shell_run_ok(INSTALL_CLAUDE_CODE " && cat called"), expected);
}

static void test_install_claude_code_print_outputs_equivalent_command(void **)
{
    const char *expected = create_mock_claude();
    assert_string_equal(shell_run_ok(INSTALL_CLAUDE_CODE
                                     " --print >line && ! test -e called && sh line && cat called"),
                        expected);
}

static void test_install_claude_code_failing_client_exits_with_1(void **)
{
    create_mock_claude();
    assert_int_equal(shell_run("export MOCK_STATUS=3; " INSTALL_CLAUDE_CODE).status, 1);
}

static void test_install_claude_code_missing_client_fails_with_unavailable(void **)
{
    assert_contains(shell_run("PATH=$PWD %s install claude-code :memory:", get_binary_path()).err,
                    "UNAVAILABLE");
}

static void test_doctor_invalid_entry_reports_cause(void **)
{
    static const char *const cases[][3] = {
        {"/no/such/localdb", "`mcp`", "/no/such/localdb"},
        {"./localdb", "`mcp`", "absolute"},
        {LOCALDB_BINARY, "`/a.db`", "mcp"},
        {LOCALDB_BINARY, "`mcp`,`t.db`", "relative"},
        {LOCALDB_BINARY, "`mcp`,`/no/such.db`", "/no/such.db"},
        {LOCALDB_BINARY, "`mcp`,`--readonly`", "--readonly"},
        {LOCALDB_BINARY, "`mcp`,7", "argument 2"},
        {LOCALDB_BINARY, "`mcp", "JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        reset_home(scratch_format("{`mcpServers`:{`db`:{`command`:`%s`,`args`:[%s]}}}", cases[i][0],
                                  cases[i][1]));
        CommandResult result = shell_run("localdb doctor");
        assert_int_equal(result.status, 1);
        assert_contains(strstr(result.out, "problem"), cases[i][2]);
    }
}

static void test_doctor_valid_database_creates_no_store(void **)
{
    reset_home(nullptr);
    shell_run_ok("localdb doctor t.db && ! test -e .data/stores");
}

static void test_doctor_invalid_path_exits_with_1(void **)
{
    reset_home(nullptr);
    scratch_write("text.db", "not a database", 14);
    assert_int_equal(shell_run("localdb doctor missing.db").status, 1);
    assert_int_equal(shell_run("localdb doctor text.db").status, 1);
    assert_int_equal(shell_run("LOCALDB_DATA_DIR=text.db/below localdb doctor").status, 1);
}

static void test_doctor_world_readable_store_exits_with_1(void **)
{
    reset_home(nullptr);
    shell_run_ok("localdb execute t.db 'INSERT INTO t VALUES (1)' && localdb doctor");
    assert_int_equal(shell_run("chmod 755 .data .data/stores; localdb doctor").status, 1);
}

static void create_configured_database(void)
{
    reset_home(nullptr);
    shell_run_ok("localdb execute t.db 'INSERT INTO t VALUES (1)'");
    write_config_file("{`databases`:{`p`:{`environments`:{`e`:"
                      "{`type`:`sqlite`,`path`:`t.db`,`hide`:[`t.v`]}}}}}");
}

static void test_doctor_database_with_hidden_columns_passes(void **)
{
    create_configured_database();
    assert_contains(shell_run_ok("localdb doctor --config c.json"), "t.db is intact");
}

static void test_doctor_missing_configured_database_exits_with_1(void **)
{
    create_configured_database();
    assert_int_equal(shell_run("rm t.db; localdb doctor --config c.json").status, 1);
}

static void test_doctor_invalid_config_exits_with_1(void **)
{
    write_config_file("{`databases`:{}");
    assert_int_equal(shell_run("localdb doctor --config c.json").status, 1);
}

/* Creates stores for t.db and u.db, then deletes u.db. */
static void create_two_stores(void)
{
    reset_home(nullptr);
    shell_run_ok(
        "cp t.db u.db; for d in t u; do localdb execute $d.db 'INSERT INTO t VALUES (1)'; done");
    shell_run_ok("rm u.db");
}

static void test_doctor_reports_store_of_deleted_database(void **)
{
    create_two_stores();
    assert_contains(shell_run_ok("localdb doctor"), "u.db no longer exists");
}

static void test_doctor_corrupt_store_lists_restorable_snapshots(void **)
{
    create_two_stores();
    shell_run_ok(
        "printf damage | dd bs=1 seek=5000 conv=notrunc of=$(ls .data/stores/t.db*/base-*)");
    CommandResult result = shell_run("localdb doctor");
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "t.db is damaged: 1 of 2");
    assert_contains(result.out, "Can be restored: snap_2_");
    assert_contains(result.out, "Cannot be restored: snap_1_");
    assert_contains(result.out, "u.db is intact");
}

static void test_doctor_missing_catalog_reports_store_directory(void **)
{
    create_two_stores();
    CommandResult result =
        shell_run("rm -r .data/stores/t.db* .data/stores/u.db*/catalog*; localdb doctor");
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "stores/u.db-");
}

static void test_prune_erases_deleted_data_only_when_expired(void **)
{
    fixture_exec("t.db", "CREATE TABLE t(v); INSERT INTO t VALUES ('a secret')");
    shell_run_ok("localdb execute t.db 'DELETE FROM t' --confirm-destructive");
    assert_json(json_parse_or_fail(shell_run_ok("localdb prune t.db --keep-days 1 --json")),
                "forgotten", "0");
    shell_run_ok("grep -rq 'a secret' .data/stores");
    assert_json(json_parse_or_fail(shell_run_ok("localdb prune t.db --all --json")), "forgotten",
                "1");
    shell_run_ok("! grep -rq 'a secret' .data/stores");
}

static void create_database_with_history(void)
{
    fixture_exec("a.db", "CREATE TABLE t(v)");
    shell_run_ok("localdb execute a.db 'INSERT INTO t VALUES (1)'");
}

static void test_prune_production_database_requires_confirmation(void **)
{
    create_database_with_history();
    write_policy_config("`isProduction`:true");
    assert_error(
        json_parse_or_fail(shell_run("localdb prune a.db --all --config c.json --json").out),
        "CONFIRMATION_REQUIRED");

    assert_json(json_parse_or_fail(shell_run_ok("localdb history a.db --json")), "operations.#",
                "1");
}

static void test_prune_on_terminal_runs_only_when_approved(void **)
{
    create_database_with_history();
    for (int is_approved = 0; is_approved <= 1; is_approved++) {
        assert_json(json_parse_or_fail(shell_run_ok("localdb history a.db --json")), "operations.#",
                    "1");
        Pty *pty = pty_start_command(80, "localdb prune a.db --all");
        pty_wait_for_output(pty, "Go ahead?");
        pty_send_input(pty, is_approved ? "y\n" : "n\n");
        assert_int_equal(pty_wait_for_exit(pty), !is_approved);
    }
    assert_json(json_parse_or_fail(shell_run_ok("localdb history a.db --json")), "operations.#",
                "0");
}

static void test_install_claude_code_forwards_scope(void **)
{
    create_mock_claude();
    assert_contains(shell_run_ok(INSTALL_CLAUDE_CODE " --scope project && cat called"),
                    "|--scope|project|localdb|--|");
}

static void test_install_inapplicable_scope_is_rejected(void **)
{
    static const char *const arguments[] = {"cursor --scope user", "claude-code --scope global",
                                            "claude-code --scope local --into a.json"};

    reset_home(nullptr);
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        CommandResult result = shell_run(INSTALL "%s t.db --print", arguments[i]);
        assert_int_equal(result.status, 2);
        assert_contains(result.err, "--scope");
    }
}

static void test_install_claude_desktop_says_to_quit_application(void **)
{
    reset_home(nullptr);
    assert_contains(shell_run_ok(INSTALL "claude-desktop t.db"), "quit it");
}

static void test_doctor_checks_each_claude_code_scope(void **)
{
#define BROKEN_SERVERS "{`mcpServers`:{`localdb`:{`command`:`/no/such/localdb`}}}"
    static const char *const cases[][3] = {
        {"", "home/.claude.json", BROKEN_SERVERS},
        {"$PWD/work", "work/.claude.json", BROKEN_SERVERS},
        {"work", "work/.claude.json", BROKEN_SERVERS},
        {"", "home/.claude.json", "{`projects`:{`/a`:{},`/b`:" BROKEN_SERVERS "}}"},
        {"", ".mcp.json", BROKEN_SERVERS},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_set_case_label("%s %s", cases[i][0], cases[i][1]);
        shell_run_ok("rm -rf home work; mkdir home work");
        scratch_write(cases[i][1], json_replace_backticks(cases[i][2]), strlen(cases[i][2]));
        assert_contains(shell_run("export CLAUDE_CONFIG_DIR=%s; localdb doctor", cases[i][0]).out,
                        "/no/such/localdb");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_install_writes_printed_entry_for_each_client),
        SCRATCH_TEST(test_install_preserves_other_bytes_of_config),
        SCRATCH_TEST(test_reinstall_reports_replaced_arguments),
        SCRATCH_TEST(test_reinstall_adds_one_backup_per_change),
        SCRATCH_TEST(test_reinstall_preserves_symlink_and_mode),
        SCRATCH_TEST(test_reinstall_preserves_other_members),
        SCRATCH_TEST(test_install_forwards_server_flags_with_absolute_paths),
        SCRATCH_TEST(test_install_treats_config_without_value_as_empty_object),
        SCRATCH_TEST(test_install_invalid_config_is_left_unchanged),
        SCRATCH_TEST(test_install_invalid_arguments_write_nothing),
        SCRATCH_TEST(test_install_claude_code_runs_claude_mcp_add),
        SCRATCH_TEST(test_install_claude_code_print_outputs_equivalent_command),
        SCRATCH_TEST(test_install_claude_code_failing_client_exits_with_1),
        SCRATCH_TEST(test_install_claude_code_missing_client_fails_with_unavailable),
        SCRATCH_TEST(test_doctor_invalid_entry_reports_cause),
        SCRATCH_TEST(test_doctor_valid_database_creates_no_store),
        SCRATCH_TEST(test_doctor_invalid_path_exits_with_1),
        SCRATCH_TEST(test_doctor_world_readable_store_exits_with_1),
        SCRATCH_TEST(test_doctor_database_with_hidden_columns_passes),
        SCRATCH_TEST(test_doctor_missing_configured_database_exits_with_1),
        SCRATCH_TEST(test_doctor_invalid_config_exits_with_1),
        SCRATCH_TEST(test_doctor_reports_store_of_deleted_database),
        SCRATCH_TEST(test_doctor_corrupt_store_lists_restorable_snapshots),
        SCRATCH_TEST(test_doctor_missing_catalog_reports_store_directory),
        SCRATCH_TEST(test_prune_erases_deleted_data_only_when_expired),
        SCRATCH_TEST(test_prune_production_database_requires_confirmation),
        SCRATCH_TEST(test_prune_on_terminal_runs_only_when_approved),
        SCRATCH_TEST(test_install_claude_code_forwards_scope),
        SCRATCH_TEST(test_install_inapplicable_scope_is_rejected),
        SCRATCH_TEST(test_install_claude_desktop_says_to_quit_application),
        SCRATCH_TEST(test_doctor_checks_each_claude_code_scope),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

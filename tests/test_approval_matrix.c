/* The outcome of every writing tool, for each frontend, --confirm mode and production setting. The
 * expected outcomes are those of "Approval" in docs/safety.md. */
#include "support/support.h"

#include "support/browser.h"
#include "support/pty_process.h"
#include "support/shell.h"
#include "support/write_case.h"

#include "base/platform.h"
#include "tools/tool.h"

#include <string.h>

typedef enum {
    MCP_PLAIN,
    MCP_ELICITING,
    CLI_SCRIPT,
    CLI_TERMINAL,
    CONSOLE,
    FRONTEND_COUNT
} Frontend;

/* Of a call that needs approval. */
typedef enum {
    APPLIED,
    REJECTED, /* The caller may repeat it with `confirmDestructive`. */
    PROMPTED, /* Applied once the user has approved. */
    QUEUED,
} Outcome;

static const char *const FRONTEND_NAMES[] = {"MCP", "MCP with elicitation", "CLI",
                                             "CLI at a terminal", "console"};
static const char *const OUTCOME_NAMES[] = {"applied", "rejected", "prompted", "queued"};

typedef struct {
    Outcome unconfirmed;
    Outcome confirmed; /* With `confirmDestructive`. */
} Expectation;

#define AGENT {REJECTED, APPLIED}
#define USER {PROMPTED, PROMPTED}
#define USER_UNLESS_CONFIRMED {PROMPTED, APPLIED}
#define QUEUE {QUEUED, QUEUED}

typedef struct {
    const char *confirm_mode;
    bool is_production;
    Expectation expectations[FRONTEND_COUNT];
} Configuration;

static Configuration configurations[] = {
    {"auto", false, {AGENT, USER, AGENT, USER_UNLESS_CONFIRMED, USER}},
    {"agent", false, {AGENT, AGENT, AGENT, AGENT, USER}},
    {"human", false, {QUEUE, USER, QUEUE, USER, USER}},
    {"auto", true, {QUEUE, USER, QUEUE, USER, USER}},
    {"agent", true, {QUEUE, USER, QUEUE, USER, USER}},
    {"human", true, {QUEUE, USER, QUEUE, USER, USER}},
};

typedef enum {
    NEEDS_NONE,
    NEEDS_IN_PRODUCTION,
    NEEDS_ALWAYS,
    NEEDS_PROMPT_IF_POSSIBLE, /* Has no `confirmDestructive`, and is never queued. */
} ApprovalNeed;

/* In `members` and `cli_arguments`, %s is the `id_member` of the reply to `setup_sql`. A write has
 * been applied when history or the list of branches differs. */
typedef struct {
    const char *tool;
    ApprovalNeed need;
    const char *members; /* Null if MCP and the console do not offer this call. */
    const char *cli_arguments;
    const char *setup_branch; /* Null if there is no `setup_sql`. */
    const char *setup_sql;
    const char *id_member;
} Write;

#define ADD_ROW "INSERT INTO t VALUES (random())"
#define DELETE_ROW "DELETE FROM t WHERE rowid = (SELECT min(rowid) FROM t)"

static const Write writes[] = {
    {"execute", NEEDS_IN_PRODUCTION, "`sql`:`" ADD_ROW "`", "execute a.db '" ADD_ROW "'", nullptr,
     nullptr, nullptr},
    {"execute", NEEDS_ALWAYS, "`sql`:`" DELETE_ROW "`", "execute a.db '" DELETE_ROW "'", nullptr,
     nullptr, nullptr},
    {"execute", NEEDS_NONE, "`sql`:`" DELETE_ROW "`,`branch`:`b`",
     "execute a.db '" DELETE_ROW "' --branch b", "b", ADD_ROW, nullptr},
    {"import_file", NEEDS_ALWAYS, "`path`:`rows.csv`,`table`:`imported`,`mode`:`replace`",
     "import-file a.db files/rows.csv imported --mode replace", nullptr, nullptr, nullptr},
    {"undo", NEEDS_ALWAYS, "`operationId`:`%s`", "undo a.db %s", "main", ADD_ROW, "operationId"},
    {"restore_snapshot", NEEDS_ALWAYS, "`snapshotId`:`%s`", "restore-snapshot a.db %s", "main",
     ADD_ROW, "snapshotId"},
    {"merge", NEEDS_ALWAYS, "`branch`:`b`", "merge a.db b", "b", DELETE_ROW, nullptr},
    {"branch", NEEDS_ALWAYS, "`action`:`discard`,`name`:`b`", "branch a.db discard b", "b", ADD_ROW,
     nullptr},
    {"prune", NEEDS_PROMPT_IF_POSSIBLE, nullptr, "prune a.db --all", "main", ADD_ROW, nullptr},
};

typedef struct {
    const Configuration *configuration;
    Frontend frontend;
    const char *flags;
    Server *setup_server; /* Has no configuration, so its writes need no human. */
    Server *server;
    Browser browser;
} Fixture;

static const char *substitute_id(const char *pattern, const char *id)
{
    const char *placeholder = strstr(pattern, "%s");
    return placeholder ? scratch_format("%.*s%s%s", (int)(placeholder - pattern), pattern, id,
                                        placeholder + 2)
                       : pattern;
}

/* Returns the value of `write->id_member`, or "". */
static const char *prepare_write(const Fixture *fixture, const Write *write)
{
    Server *server = fixture->setup_server;
    if (!write->setup_branch)
        return "";
    if (strcmp(write->setup_branch, "main") != 0)
        case_fork(server, write->setup_branch, "main");
    const cJSON *reply = case_execute_on(server, write->setup_branch, write->setup_sql);
    return write->id_member ? json_get_string_at(reply, write->id_member) : "";
}

static const char *describe_state(const Fixture *fixture)
{
    Server *server = fixture->setup_server;
    return scratch_format("%s %s",
                          json_to_string(json_get_at(server_call(server, "history", "{`limit`:1}"),
                                                     "operations.0.operationId")),
                          json_to_string(server_call(server, "branch", "{`action`:`list`}")));
}

static Outcome classify_reply(const cJSON *reply)
{
    if (!json_get_at(reply, "error"))
        return APPLIED;
    assert_error(reply, "CONFIRMATION_REQUIRED");
    return json_get_at(reply, "approvalId") ? QUEUED : REJECTED;
}

static Outcome run_over_mcp(const Fixture *fixture, const char *tool, const char *arguments)
{
    server_send_call(fixture->server, "1", tool, arguments, "");
    const cJSON *message = server_receive(fixture->server);
    if (!json_get_at(message, "method"))
        return classify_reply(server_parse_tool_result(message));
    server_send(fixture->server,
                "{`jsonrpc`:`2.0`,`id`:%s,`result`:{`action`:`accept`,`content`:{`confirm`:true}}}",
                json_to_string(json_get_at(message, "id")));
    assert_ok(server_parse_tool_result(server_receive(fixture->server)));
    return PROMPTED;
}

static Outcome run_in_console(const Fixture *fixture, const char *tool, const char *arguments)
{
    const char *request_line = scratch_format("POST /api/tool/%s", tool);
    const cJSON *reply = browser_fetch_json(&fixture->browser, request_line, arguments);
    if (classify_reply(reply) != REJECTED)
        return classify_reply(reply);
    const char *header =
        scratch_format("X-Approved-Preview: %s\r\n", json_get_string_at(reply, "previewId"));
    assert_ok(json_parse_or_fail(
        browser_read_response(browser_send_json(&fixture->browser, request_line, header, arguments))
            ->body));
    return PROMPTED;
}

static Outcome run_in_cli(const Fixture *fixture, const char *arguments, Outcome expected)
{
    const char *command = scratch_format("localdb %s %s --json", arguments, fixture->flags);
    if (fixture->frontend == CLI_SCRIPT)
        return classify_reply(json_parse_or_fail(shell_run("%s", command).out));
    Pty *pty = pty_start_command(200, scratch_format("%s >reply.json", command));
    /* An unexpected prompt is declined, and a missing one fails the wait. */
    if (expected == PROMPTED)
        pty_wait_for_output(pty, "[y/N]");
    pty_send_input(pty, expected == PROMPTED ? "y\n" : "n\n");
    pty_wait_for_exit(pty);
    Outcome outcome = classify_reply(json_parse_or_fail(scratch_read(nullptr, "reply.json")));
    return strstr(pty_get_output(pty), "[y/N]") && (outcome == APPLIED || expected != PROMPTED)
               ? PROMPTED
               : outcome;
}

static Outcome get_expected_outcome(const Fixture *fixture, const Write *write, bool is_confirmed)
{
    Expectation expectation = fixture->configuration->expectations[fixture->frontend];
    if (write->need == NEEDS_NONE ||
        (write->need == NEEDS_IN_PRODUCTION && !fixture->configuration->is_production))
        return APPLIED;
    if (write->need == NEEDS_PROMPT_IF_POSSIBLE && expectation.unconfirmed != PROMPTED)
        return expectation.unconfirmed == QUEUED ? REJECTED : APPLIED;
    return is_confirmed ? expectation.confirmed : expectation.unconfirmed;
}

static void check_write(const Fixture *fixture, const Write *write, bool is_confirmed)
{
    bool is_cli = fixture->frontend == CLI_SCRIPT || fixture->frontend == CLI_TERMINAL;
    if ((!is_cli && !write->members) || (is_confirmed && write->need == NEEDS_PROMPT_IF_POSSIBLE))
        return;
    scratch_set_case_label("%s: %s%s", FRONTEND_NAMES[fixture->frontend], write->cli_arguments,
                           is_confirmed ? ", confirmed" : "");
    const char *id = prepare_write(fixture, write);
    const char *state = describe_state(fixture);
    Outcome expected = get_expected_outcome(fixture, write, is_confirmed), outcome;
    if (is_cli) {
        outcome = run_in_cli(fixture,
                             scratch_format("%s%s", substitute_id(write->cli_arguments, id),
                                            is_confirmed ? " --confirm-destructive" : ""),
                             expected);
    } else {
        const char *arguments =
            scratch_format("{%s,`confirmDestructive`:%s}", substitute_id(write->members, id),
                           is_confirmed ? "true" : "false");
        outcome = (fixture->frontend == CONSOLE ? run_in_console
                                                : run_over_mcp)(fixture, write->tool, arguments);
    }
    assert_string_equal(OUTCOME_NAMES[outcome], OUTCOME_NAMES[expected]);
    assert_int_equal(strcmp(describe_state(fixture), state) != 0,
                     outcome == APPLIED || outcome == PROMPTED);

    platform_remove(".data/rejections");
    platform_remove(".data/approvals");
    if (write->setup_branch && strcmp(write->setup_branch, "main") != 0)
        server_call(fixture->setup_server, "branch",
                    "{`action`:`discard`,`name`:`b`,`confirmDestructive`:true}");
}

static void start_frontend(Fixture *fixture)
{
    const char *arguments = scratch_format("%s --files files a.db", fixture->flags);
    if (fixture->frontend == CONSOLE) {
        fixture->browser = browser_start(arguments);
    } else if (fixture->frontend == MCP_PLAIN || fixture->frontend == MCP_ELICITING) {
        fixture->server = server_spawn(scratch_format("mcp %s", arguments));
        assert_ok(
            server_initialize(fixture->server, "2025-11-25",
                              fixture->frontend == MCP_ELICITING ? "{`elicitation`:{}}" : "{}"));
    }
}

static void test_write_outcomes_match_documentation(void **state)
{
    static const char csv[] = "x\n1\n";
    const Configuration *configuration = *state;
    const char *config_json = json_replace_backticks(scratch_format(
        "{`databases`:{`p`:{`environments`:{`e`:{`path`:`a.db`,`isProduction`:%s}}}}}",
        configuration->is_production ? "true" : "false"));
    fixture_exec("a.db",
                 "CREATE TABLE imported(x); CREATE TABLE t(x);"
                 "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50)"
                 "INSERT INTO t SELECT i FROM n");
    assert_true(platform_make_directory("files", &(Error){}));
    scratch_write("files/rows.csv", csv, strlen(csv));
    scratch_write("matrix.json", config_json, strlen(config_json));
    Fixture fixture = {
        .configuration = configuration,
        .flags = scratch_format("--config matrix.json --confirm %s", configuration->confirm_mode),
        .setup_server = server_start("a.db")};
    for (; fixture.frontend < FRONTEND_COUNT; fixture.frontend++) {
        start_frontend(&fixture);
        for (size_t i = 0; i < COUNT_OF(writes); i++) {
            check_write(&fixture, &writes[i], false);
            check_write(&fixture, &writes[i], true);
        }
    }
}

static void test_writes_table_has_every_tool_that_needs_approval(void **)
{
    for (const Tool *const *tool = tool_table; *tool; tool++) {
        bool is_listed = false;
        for (size_t i = 0; i < COUNT_OF(writes); i++)
            is_listed |= strcmp(writes[i].tool, (*tool)->name) == 0;
        scratch_set_case_label("%s", (*tool)->name);
        assert_int_equal(is_listed,
                         (*tool)->effect == EFFECT_WRITES && tool_modifies_database(*tool));
    }
}

#define CONFIGURATION_TEST(label, index)                                       \
    {"test_write_outcomes_match_documentation (" label ")",                    \
     test_write_outcomes_match_documentation, scratch_setup, scratch_teardown, \
     &configurations[index]}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONFIGURATION_TEST("auto", 0),
        CONFIGURATION_TEST("agent", 1),
        CONFIGURATION_TEST("human", 2),
        CONFIGURATION_TEST("auto, production", 3),
        CONFIGURATION_TEST("agent, production", 4),
        CONFIGURATION_TEST("human, production", 5),
        SCRATCH_TEST(test_writes_table_has_every_tool_that_needs_approval),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

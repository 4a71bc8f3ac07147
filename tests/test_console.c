/* The console's HTTP API, over loopback. */
#include "support/browser.h"
#include "support/config_fixture.h"

#include "base/platform.h"

#include <sqlite3.h>
#include <string.h>

#define DELETE_TWO_SQL "DELETE FROM item WHERE id > 1"
#define INFINITE_CTE "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "

static Browser start_with_items(const char *flags)
{
    fixture_exec("a.db", "CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT);"
                         "INSERT INTO item(name) VALUES ('a'), ('b'), ('c')");
    return browser_start(scratch_format("%s a.db", flags));
}

static void assert_item_count(int expected_count)
{
    assert_int_equal(fixture_query_integer("a.db", "SELECT count(*) FROM item"), expected_count);
}

static long fetch_status(const Browser *browser, const char *request_line, const char *headers)
{
    return browser_read_response(browser_send_json(browser, request_line, headers, ""))->status;
}

static const cJSON *fetch_path(const Browser *browser, const char *path)
{
    return browser_fetch_json(browser, scratch_format("GET %s", path), "");
}

static const cJSON *call_tool(const Browser *browser, const char *tool, const char *arguments)
{
    return browser_fetch_json(browser, scratch_format("POST /api/tool/%s", tool), arguments);
}

/* Sends the previewId of `rejection` as X-Approved-Preview. */
static const cJSON *fetch_approved(const Browser *browser, const char *request_line,
                                   const char *body, const cJSON *rejection)
{
    const char *header =
        scratch_format("X-Approved-Preview: %s\r\n", json_get_string_at(rejection, "previewId"));
    return json_parse_or_fail(
        browser_read_response(browser_send_json(browser, request_line, header, body))->body);
}

static const char *fetch_version(const Browser *browser)
{
    return json_get_string_at(fetch_path(browser, "/api/pulse"), "version");
}

static const char *fetch_audit_version(const Browser *browser)
{
    return json_get_string_at(fetch_path(browser, "/api/pulse"), "audit");
}

/* Authentication and routing */

static void test_auth_without_token_returns_401(void **)
{
    Browser browser = browser_start_signed_out(":memory:");
    assert_int_equal(fetch_status(&browser, "GET /", ""), 401);
    assert_int_equal(fetch_status(&browser, "GET /?token=wrong", ""), 401);
    assert_int_equal(fetch_status(&browser, "POST /api/tool/list_tables", ""), 401);
}

static void test_sign_in_sets_security_headers(void **)
{
    Browser browser = browser_start_signed_out(":memory:");
    const char *headers = browser_sign_in(&browser)->headers;
    assert_non_null(strstr(headers, "HttpOnly; SameSite=Strict"));
    assert_non_null(strstr(headers, "Content-Security-Policy: default-src 'none'"));
}

static void test_token_signs_in_only_first_browser(void **)
{
    Browser first = browser_start_signed_out(":memory:"), second = first;
    browser_sign_in(&first);
    assert_int_equal(fetch_status(&first, "GET /api/pulse", ""), 200);
    assert_int_equal(browser_sign_in(&second)->status, 401);
    assert_int_equal(browser_sign_in(&first)->status, 200);
}

static void test_auth_with_cookie_only_serves_page_without_key(void **)
{
    Browser browser = browser_start(":memory:");
    browser.key_header = "";
    assert_int_equal(fetch_status(&browser, "GET /", ""), 200);
    assert_int_equal(browser_sign_in(&browser)->status, 200);
    assert_string_equal(browser.key_header, "");
}

static void test_auth_with_cookie_only_rejects_api_requests(void **)
{
    Browser browser = browser_start(":memory:");
    browser.key_header = "";
    assert_int_equal(fetch_status(&browser, "GET /api/pulse", ""), 401);
    assert_int_equal(fetch_status(&browser, "GET /api/settings", "X-Console-Key: 0\r\n"), 401);
    assert_int_equal(fetch_status(&browser, "POST /api/tool/list_tables", ""), 401);
}

static void test_auth_with_key_only_returns_401(void **)
{
    Browser browser = browser_start(":memory:");
    browser.cookie_header = "";
    assert_int_equal(fetch_status(&browser, "GET /", ""), 401);
    assert_int_equal(fetch_status(&browser, "GET /api/pulse", ""), 401);
}

static void test_origin_check_accepts_only_same_origin(void **)
{
    Browser browser = browser_start(":memory:");
    const char *same_origin = scratch_format("Origin: http://127.0.0.1:%u\r\n", browser.port);
    assert_int_equal(fetch_status(&browser, "POST /api/tool/list_tables", same_origin), 200);
    assert_int_equal(fetch_status(&browser, "POST /api/tool/list_tables", "Origin: null\r\n"), 403);
    assert_int_equal(fetch_status(&browser, "GET /api/pulse", "Origin: http://127.0.0.1:1\r\n"),
                     403);
    assert_int_equal(fetch_status(&browser, "GET /api/pulse", "Sec-Fetch-Site: same-site\r\n"),
                     403);
}

static void test_host_check_rejects_other_host(void **)
{
    Browser browser = browser_start(":memory:");
    browser.host_header = scratch_format("Host: other.test:%u\r\n", browser.port);
    assert_int_equal(fetch_status(&browser, "GET /api/pulse", ""), 403);
}

static void test_page_with_parent_path_returns_404(void **)
{
    Browser browser = browser_start(":memory:");
    assert_int_equal(fetch_status(&browser, "GET /../Makefile", ""), 404);
}

/* Tool calls and the worker pool */

static void test_destructive_call_requires_approval_header(void **)
{
    static const char arguments[] = "{`sql`:`" DELETE_TWO_SQL "`,`confirmDestructive`:true}";
    Browser browser = start_with_items("");
    const cJSON *rejection = call_tool(&browser, "execute", arguments);
    assert_error(rejection, "CONFIRMATION_REQUIRED");
    assert_item_count(3);
    assert_ok(fetch_approved(&browser, "POST /api/tool/execute", arguments, rejection));
    assert_item_count(1);
}

static void test_file_tool_without_files_flag_is_denied(void **)
{
    Browser browser = start_with_items("");
    assert_error(call_tool(&browser, "export_file", "{`path`:`out.csv`,`sql`:`SELECT 1`}"),
                 "PATH_DENIED");
}

static void test_max_rows_flag_only_lowers_row_limit(void **)
{
    static const char arguments[] = "{`sql`:`" INFINITE_CTE "SELECT i FROM n`}";
    Browser above_limit = browser_start("--max-rows 5000 :memory:");
    Browser below_limit = browser_start("--max-rows 5 :memory:");
    assert_json(call_tool(&above_limit, "query", arguments), "rowCount", "1000");
    assert_json(call_tool(&below_limit, "query", arguments), "rowCount", "5");
}

/* Returns SQLite's result code without waiting for a lock. */
static int try_exec(sqlite3 *connection, const char *sql)
{
    sqlite3_busy_timeout(connection, 0);
    return sqlite3_exec(connection, sql, nullptr, nullptr, nullptr);
}

/* Returns once the query holds its read lock on a.db, and so occupies a worker. */
static BrowserRequest *start_infinite_query(const Browser *browser)
{
    sqlite3 *connection = fixture_open("a.db");
    BrowserRequest *request =
        browser_send_json(browser, "POST /api/tool/query", "",
                          "{`sql`:`" INFINITE_CTE "SELECT count(*) FROM item, n`}");

    wait_until(try_exec(connection, "BEGIN EXCLUSIVE; ROLLBACK") == SQLITE_BUSY);
    return request;
}

static void test_slow_query_does_not_block_other_calls(void **)
{
    Browser browser = start_with_items("--timeout 100000");
    start_infinite_query(&browser);
    assert_json(call_tool(&browser, "list_tables", ""), "tables.#", "1");
}

static void test_slow_query_is_cancelled_on_disconnect(void **)
{
    Browser browser = start_with_items("--timeout 100000");
    const cJSON *entry;
    stream_close(&start_infinite_query(&browser)->socket);
    wait_until((entry = json_get_at(fetch_path(&browser, "/api/audit?q=recursive"), "entries.0")));
    assert_json(entry, "outcome", "`QUERY_TIMEOUT`");
}

static void test_pool_with_more_calls_than_workers_completes_all(void **)
{
    Browser browser = start_with_items("");
    BrowserRequest *requests[16];
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        requests[i] = browser_send_json(&browser, "POST /api/tool/query", "",
                                        scratch_format("{`sql`:`SELECT %zu`}", i));
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        assert_json(json_parse_or_fail(browser_read_response(requests[i])->body), "rows",
                    scratch_format("[[%zu]]", i));
}

static void test_new_worker_inherits_last_valid_config(void **)
{
    write_policy_config("`maxRows`:9");
    Browser browser = start_with_items("--config c.json --timeout 100000");
    write_policy_config("`readOnly`:true");
    assert_ok(call_tool(&browser, "list_tables", ""));
    assert_int_equal(remove("c.json"), 0);

    start_infinite_query(&browser);
    assert_error(call_tool(&browser, "execute", "{`sql`:`CREATE TABLE t(x)`}"), "READ_ONLY");
}

static void test_ineffective_policy_closes_database(void **)
{
    write_policy_config("");
    Browser browser = start_with_items("--config c.json");
    assert_ok(call_tool(&browser, "list_tables", ""));
    write_policy_config("`disabledKeywords`:[`DROP.`]");
    assert_error(call_tool(&browser, "list_tables", ""), "BAD_FILE");
}

/* Change polling and the demo shop */

static void test_version_changes_after_each_agent_write(void **)
{
    Browser browser = start_with_items("");
    Server *agent = server_start("a.db");
    for (int i = 0; i < 3; i++) {
        const char *previous_version = fetch_version(&browser);
        assert_ok(server_call_sql(agent, "execute", "INSERT INTO item(name) VALUES ('d')"));
        assert_string_not_equal(fetch_version(&browser), previous_version);
    }
}

static void test_version_is_unchanged_by_read(void **)
{
    fixture_exec("a.db", "PRAGMA journal_mode=WAL; CREATE TABLE t(x)");
    Browser browser = browser_start("a.db");
    Server *agent = server_start("a.db");
    for (int i = 0; i < 3; i++)
        assert_ok(server_call_sql(agent, "execute", "INSERT INTO t VALUES (1)"));
    assert_int_equal(server_stop(agent), 0);

    const char *version = fetch_version(&browser);
    assert_json(call_tool(&browser, "history", ""), "operations.#", "3");
    assert_json(call_tool(&browser, "query", "{`sql`:`SELECT x FROM t`}"), "rowCount", "3");
    assert_string_equal(fetch_version(&browser), version);
    /* Leaving WAL mode succeeds only after the idle worker has closed the database. The next call
     * returns only after it has also closed the store. */
    sqlite3 *connection = fixture_open("a.db");
    wait_until(try_exec(connection, "PRAGMA journal_mode=DELETE") == SQLITE_OK);
    assert_ok(call_tool(&browser, "list_databases", ""));
    assert_string_equal(fetch_version(&browser), version);
}

static void test_demo_without_databases_is_created_in_memory(void **)
{
    Browser browser = browser_start("");
    assert_json(fetch_path(&browser, "/api/pulse"), "demo", "`:memory:`");
    assert_json(call_tool(&browser, "list_tables", ""), "tables.#", "4");
}

static void test_demo_in_served_file_is_detected(void **)
{
    assert_int_equal(server_stop(server_spawn("demo shop.db")), 0);
    Browser browser = browser_start("shop.db");
    assert_json(fetch_path(&browser, "/api/pulse"), "demo", "`shop.db`");
}

static void test_demo_with_other_database_is_null(void **)
{
    Browser browser = start_with_items("");
    assert_json(fetch_path(&browser, "/api/pulse"), "demo", "null");
}

/* The approval queue */

/* Queues `sql` as an agent. Returns the request line that performs `action` on the approval. */
static const char *enqueue_approval(const char *sql, const char *action)
{
    const cJSON *rejection = server_call_sql(server_start("--confirm human a.db"), "execute", sql);
    return scratch_format("POST /api/approvals/%s/%s", json_get_string_at(rejection, "approvalId"),
                          action);
}

static const cJSON *fetch_queued_rejection(const Browser *browser)
{
    return json_get_at(fetch_path(browser, "/api/approvals"), "approvals.0.refusal");
}

static void test_version_changes_after_approval_is_queued(void **)
{
    Browser browser = start_with_items("");
    const char *previous_version = fetch_version(&browser);
    enqueue_approval(DELETE_TWO_SQL, "apply");
    assert_string_not_equal(fetch_version(&browser), previous_version);
}

static void test_approval_list_includes_arguments(void **)
{
    Browser browser = start_with_items("");
    enqueue_approval(DELETE_TWO_SQL, "apply");
    assert_json(fetch_path(&browser, "/api/approvals"), "approvals.0.arguments.sql",
                "`" DELETE_TWO_SQL "`");
}

static void test_approval_list_describes_request(void **)
{
    Browser browser = start_with_items("");
    enqueue_approval(DELETE_TWO_SQL, "apply");
    assert_json_contains(fetch_path(&browser, "/api/approvals"), "approvals.0.request",
                         "| " DELETE_TWO_SQL);
}

static void test_rejection_describes_request(void **)
{
    Browser browser = start_with_items("");
    assert_json_contains(call_tool(&browser, "execute", "{`sql`:`" DELETE_TWO_SQL "`}"), "request",
                         "| " DELETE_TWO_SQL);
}

static void test_truncated_query_has_no_pagination_warning(void **)
{
    Browser browser = start_with_items("");
    const cJSON *page = call_tool(&browser, "query", "{`sql`:`SELECT * FROM item`,`limit`:1}");
    assert_json(page, "nextOffset", "1");
    assert_json(page, "warnings", "absent");
}

static void test_apply_requires_valid_preview_id(void **)
{
    Browser browser = start_with_items("");
    const char *apply_request = enqueue_approval(DELETE_TWO_SQL, "apply");
    const cJSON *invalid_preview = json_parse_or_fail("{\"previewId\":\"x\"}");
    assert_error(browser_fetch_json(&browser, apply_request, ""), "BAD_ARGUMENT");
    assert_non_null(
        json_get_at(fetch_approved(&browser, apply_request, "", invalid_preview), "error"));
    assert_item_count(3);
    assert_ok(fetch_approved(&browser, apply_request, "", fetch_queued_rejection(&browser)));
}

static void test_apply_after_impact_change_requires_new_preview_id(void **)
{
    Browser browser = start_with_items("");
    const char *apply_request = enqueue_approval(DELETE_TWO_SQL, "apply");
    const cJSON *original = fetch_queued_rejection(&browser);
    fixture_exec("a.db", "INSERT INTO item(name) VALUES ('d')");

    const cJSON *updated = fetch_approved(&browser, apply_request, "", original);
    assert_error(updated, "IMPACT_CHANGED");
    assert_item_count(4);
    assert_json(fetch_approved(&browser, apply_request, "", updated), "impact.tables.0.removed",
                "3");
    assert_item_count(1);
}

static void test_apply_twice_returns_not_found(void **)
{
    Browser browser = start_with_items("");
    const char *apply_request = enqueue_approval(DELETE_TWO_SQL, "apply");
    const cJSON *rejection = fetch_queued_rejection(&browser);
    assert_ok(fetch_approved(&browser, apply_request, "", rejection));
    assert_error(fetch_approved(&browser, apply_request, "", rejection), "NOT_FOUND");
}

static void test_reject_removes_approval_without_running_it(void **)
{
    Browser browser = start_with_items("");
    assert_ok(browser_fetch_json(&browser, enqueue_approval("DROP TABLE item", "reject"), ""));
    assert_json(fetch_path(&browser, "/api/approvals"), "approvals", "[]");
    assert_item_count(3);
}

/* Plain-language requests */

typedef struct {
    BrowserRequest *request;
    const char *prompt_id;
} PromptedAsk;

static PromptedAsk start_delete_ask(const Browser *browser)
{
    BrowserRequest *request =
        browser_send_json(browser, "POST /api/ask", "", "{`request`:`" DELETE_TWO_SQL "`}");
    const cJSON *event = browser_wait_for_event(request, "`status`:`question`");
    assert_json(event, "result.impact.tables.0.removed", "2");
    return (PromptedAsk){request, json_get_string_at(event, "questionId")};
}

static const cJSON *answer_prompt(const Browser *browser, PromptedAsk ask, bool is_approved)
{
    return browser_fetch_json(browser, "POST /api/answer",
                              scratch_format("{`questionId`:`%s`,`approve`:%s}", ask.prompt_id,
                                             is_approved ? "true" : "false"));
}

static const cJSON *wait_for_completion(BrowserRequest *request)
{
    return browser_wait_for_event(request, "`stage`:`complete`");
}

static void test_ask_writes_only_if_prompt_is_approved(void **)
{
    Browser browser = start_with_items("");
    for (int is_approved = 0; is_approved <= 1; is_approved++) {
        PromptedAsk ask = start_delete_ask(&browser);
        assert_ok(answer_prompt(&browser, ask, is_approved));
        assert_json(wait_for_completion(ask.request), "status",
                    is_approved ? "`done`" : "`failed`");
        assert_item_count(is_approved ? 1 : 3);
    }
}

static void test_ask_with_pending_prompt_does_not_block_other_asks(void **)
{
    Browser browser = start_with_items("");
    start_delete_ask(&browser);
    PromptedAsk second = start_delete_ask(&browser);
    assert_ok(answer_prompt(&browser, second, true));
    assert_json(wait_for_completion(second.request), "status", "`done`");
}

static void test_answer_to_resolved_prompt_returns_not_found(void **)
{
    Browser browser = start_with_items("");
    for (int is_approved = 0; is_approved <= 1; is_approved++) {
        PromptedAsk ask = start_delete_ask(&browser);
        assert_ok(answer_prompt(&browser, ask, is_approved));
        assert_error(answer_prompt(&browser, ask, is_approved), "NOT_FOUND");
        wait_for_completion(ask.request);
    }
}

static void test_ask_max_seconds_only_lowers_timeout(void **)
{
    static const struct {
        const char *timeout, *max_seconds;
    } cases[] = {{"100000", "0.2"}, {"0.2", "100000"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Browser browser = browser_start(scratch_format("--timeout %s :memory:", cases[i].timeout));
        const char *body =
            scratch_format("{`request`:`" INFINITE_CTE "SELECT count(*) FROM n`,`maxSeconds`:%s}",
                           cases[i].max_seconds);
        assert_error(wait_for_completion(browser_send_json(&browser, "POST /api/ask", "", body)),
                     "QUERY_TIMEOUT");
    }
}

static void test_conversations_round_trip_through_private_file(void **)
{
    Browser browser = browser_start(":memory:");
    assert_json(fetch_path(&browser, "/api/conversations"), "", "{}");
    assert_ok(browser_fetch_json(&browser, "PUT /api/conversations", "{`a`:[1]}"));
    assert_json(fetch_path(&browser, "/api/conversations"), "", "{`a`:[1]}");
    assert_true(platform_is_private(".data/conversations.json"));
}

static void test_conversations_with_invalid_body_are_not_saved(void **)
{
    Browser browser = browser_start(":memory:");
    assert_ok(browser_fetch_json(&browser, "PUT /api/conversations", "{`a`:[1]}"));
    assert_error(browser_fetch_json(&browser, "PUT /api/conversations", "{"), "BAD_ARGUMENT");
    BrowserRequest *oversized =
        browser_send(&browser, "PUT /api/conversations", "", nullptr, (2 << 20) + 1);
    assert_int_equal(browser_read_response(oversized)->status, 413);
    assert_json(fetch_path(&browser, "/api/conversations"), "", "{`a`:[1]}");
}

/* Export, upload, open and create */

static const cJSON *export_rows(const Browser *browser, const char *format, const char *sql)
{
    return browser_fetch_json(browser, "POST /api/export",
                              scratch_format("{`format`:`%s`,`sql`:`%s`}", format, sql));
}

static void test_export_ignores_row_limit(void **)
{
    Browser browser = start_with_items("");
    const cJSON *rows = export_rows(&browser, "json", INFINITE_CTE "SELECT i FROM n LIMIT 30000");
    assert_json(rows, "#", "30000");
    assert_json(rows, "29999.i", "30000");
}

static void test_export_leaves_no_temporary_file(void **)
{
    Browser browser = start_with_items("");
    assert_json(export_rows(&browser, "json", "SELECT id FROM item"), "#", "3");
    assert_string_equal(scratch_list_directory(".tmp"), "");
}

static void test_export_with_unknown_format_is_rejected(void **)
{
    Browser browser = start_with_items("");
    assert_error(export_rows(&browser, "../x", "SELECT 1"), "BAD_ARGUMENT");
    assert_string_equal(scratch_list_directory(".tmp"), "");
}

static const cJSON *upload_file(const Browser *browser, const char *name, const char *path)
{
    size_t length;
    const char *bytes = scratch_read(&length, path);
    const char *request_line = scratch_format("POST /api/upload?name=%s", name);
    return json_parse_or_fail(
        browser_read_response(browser_send(browser, request_line, "", bytes, length))->body);
}

/* Copies `path` to corrupt.db, with every byte from `offset` on overwritten. */
static void write_corrupt_copy(const char *path, size_t offset)
{
    size_t length;
    const char *bytes = scratch_read(&length, path);
    char *copy = arena_copy(scratch_get_arena(), bytes, length);
    memset(copy + offset, 0xff, length - offset);
    scratch_write("corrupt.db", copy, length);
}

/* Also checks that no temporary file remains. */
static void assert_uploaded_files(const char *expected_names)
{
    assert_string_equal(scratch_list_directory(".data/databases"), expected_names);
    assert_null(strstr(scratch_list_directory(".data"), "upload"));
}

static void test_upload_of_database_is_served(void **)
{
    Browser browser = start_with_items("");
    assert_json(upload_file(&browser, "b.db", "a.db"), "name", "`b.db`");
    assert_json(call_tool(&browser, "list_tables", "{`database`:`b.db`}"), "tables.0.rowCount",
                "3");
}

static void test_upload_with_existing_or_invalid_name_is_rejected(void **)
{
    Browser browser = start_with_items("");
    assert_ok(upload_file(&browser, "b.db", "a.db"));
    assert_error(upload_file(&browser, "b.db", "a.db"), "CONFLICT");
    assert_error(upload_file(&browser, "../c.db", "a.db"), "BAD_ARGUMENT");
    assert_uploaded_files("b.db");
}

static void test_upload_of_non_database_is_rejected(void **)
{
    Browser browser = start_with_items("");
    scratch_write("rows.csv", "id,name", 7);
    write_corrupt_copy("a.db", 16);
    assert_error(upload_file(&browser, "c.db", "rows.csv"), "NOT_A_DATABASE");
    assert_error(upload_file(&browser, "c.db", "corrupt.db"), "NOT_A_DATABASE");
    assert_uploaded_files("");
}

static void test_upload_after_rejected_wal_database_reuses_name(void **)
{
    Browser browser = start_with_items("");
    fixture_exec("w.db", "PRAGMA journal_mode=WAL; CREATE TABLE t(x)");
    write_corrupt_copy("w.db", 100);
    assert_error(upload_file(&browser, "b.db", "corrupt.db"), "NOT_A_DATABASE");
    assert_uploaded_files("");
    assert_json(upload_file(&browser, "b.db", "w.db"), "name", "`b.db`");
}

static void test_open_adds_path_to_allowlist(void **)
{
    Browser browser = start_with_items("");
    fixture_exec("b.db", "CREATE TABLE other(x)");
    const char *arguments = scratch_format("{`database`:`%s`}", scratch_get_path("b.db"));
    assert_error(call_tool(&browser, "list_tables", arguments), "PATH_DENIED");
    assert_json(browser_fetch_json(&browser, "POST /api/open", "{`path`:`b.db`}"), "name",
                "`b.db`");
    assert_json(call_tool(&browser, "list_tables", arguments), "tables.0.name", "`other`");
}

static void test_open_of_non_database_is_rejected(void **)
{
    Browser browser = start_with_items("");
    scratch_write("notes.txt", scratch_repeat("text ", 200), 1000);
    assert_error(browser_fetch_json(&browser, "POST /api/open", "{`path`:`notes.txt`}"),
                 "NOT_A_DATABASE");
    assert_error(browser_fetch_json(&browser, "POST /api/open", "{`path`:`.`}"),
                 "DATABASE_NOT_FOUND");
}

static void test_create_serves_writable_database(void **)
{
    Browser browser = start_with_items("");
    assert_json(browser_fetch_json(&browser, "POST /api/create", "{`name`:`new`}"), "name",
                "`new.db`");
    assert_ok(call_tool(&browser, "execute", "{`database`:`new.db`,`sql`:`CREATE TABLE t(x)`}"));
}

/* Settings */

#define SERVER_CONFIG(name, members) \
    "{`databases`:{`w`:{`environments`:{`" name "`:{`type`:`mysql`," members "}}}}}"
#define MASKED_SECRET "`connectionString`:`********`"
#define SECRET_CONFIG             \
    "# note\n" SERVER_CONFIG("e", \
                             "`connectionString`:`Password=hush`,`disabledKeywords`:[`DROP`,],")

static Browser start_with_config(const char *json)
{
    json = json_replace_backticks(json);
    scratch_write("c.json", json, strlen(json));
    return start_with_items("--config c.json");
}

static const cJSON *save_settings(const Browser *browser, const char *body)
{
    return browser_fetch_json(browser, "PUT /api/settings", body);
}

static void assert_file_contents(const char *path, const char *expected)
{
    assert_string_equal(scratch_read(nullptr, path), json_replace_backticks(expected));
}

static void test_settings_response_masks_connection_string(void **)
{
    Browser browser = start_with_config(SECRET_CONFIG);
    assert_json(fetch_path(&browser, "/api/settings"), "config",
                SERVER_CONFIG("e", MASKED_SECRET ",`disabledKeywords`:[`DROP`]"));
}

static void test_save_with_invalid_config_leaves_file_unchanged(void **)
{
    Browser browser = start_with_config(SECRET_CONFIG);
    assert_error(save_settings(&browser, "{`config`:{`typo`:1}}"), "BAD_FILE");
    assert_error(save_settings(&browser, "{`config`:" SERVER_CONFIG("f", MASKED_SECRET) "}"),
                 "BAD_ARGUMENT");
    assert_file_contents("c.json", SECRET_CONFIG);
}

static void test_save_with_invalid_config_reports_no_position(void **)
{
    Browser browser = start_with_config(SECRET_CONFIG);
    const cJSON *reply = save_settings(&browser, "{`config`:{`typo`:1}}");
    assert_null(strstr(json_get_string_at(reply, "error.message"), "column"));
}

static void save_max_rows(const Browser *browser)
{
    assert_ok(
        save_settings(browser, "{`config`:" SERVER_CONFIG("e", MASKED_SECRET ",`maxRows`:7") "}"));
}

static void test_save_with_masked_secret_preserves_it(void **)
{
    Browser browser = start_with_config(SECRET_CONFIG);
    save_max_rows(&browser);
    assert_file_contents("c.json",
                         "# note\n" SERVER_CONFIG("e", "`connectionString`:`Password=hush`,\n"
                                                       "          `maxRows`: 7\n        "));
}

static void test_save_writes_backup(void **)
{
    Browser browser = start_with_config(SECRET_CONFIG);
    save_max_rows(&browser);
    assert_file_contents("c.json.bak", SECRET_CONFIG);
}

static void test_version_changes_after_save(void **)
{
    Browser browser = start_with_config(SECRET_CONFIG);
    const char *previous_version = fetch_version(&browser);
    save_max_rows(&browser);
    assert_string_not_equal(fetch_version(&browser), previous_version);
}

static const char COMMENTED_CONFIG[] = "// Header.\n{\n\t# Above.\n\t`audit`: {\n"
                                       "\t\t`enabled`: true, // Always.\n"
                                       "\t\t// Removed with its key.\n\t\t`logPath`: `a#.log`,\n"
                                       "\t\t`maxFileSizeMB`: 1.50 /* Small. */\n\t}\n}\n";

/* Returns a request body that edits the current revision of COMMENTED_CONFIG. */
static const char *format_audit_edit(const Browser *browser)
{
    return scratch_format("{`revision`:`%s`,`config`:{`audit`:{`enabled`:false,`maxFileSizeMB`:1.5,"
                          "`maxRetentionDays`:3}}}",
                          json_get_string_at(fetch_path(browser, "/api/settings"), "revision"));
}

static void test_save_preserves_comments(void **)
{
    Browser browser = start_with_config(COMMENTED_CONFIG);
    assert_ok(save_settings(&browser, format_audit_edit(&browser)));
    assert_file_contents("c.json", "// Header.\n{\n\t# Above.\n\t`audit`: {\n"
                                   "\t\t`enabled`: false, // Always.\n"
                                   "\t\t`maxFileSizeMB`: 1.50, /* Small. */\n"
                                   "\t\t`maxRetentionDays`: 3\n\t}\n}\n");
}

static void test_save_with_stale_revision_conflicts(void **)
{
    Browser browser = start_with_config(COMMENTED_CONFIG);
    const char *body = format_audit_edit(&browser);
    assert_ok(save_settings(&browser, body));
    assert_error(save_settings(&browser, body), "CONFLICT");
}

static void test_read_only_console_rejects_every_write(void **)
{
    Browser browser = start_with_items("--read-only");
    assert_error(browser_fetch_json(&browser, "POST /api/create", "{`name`:`n`}"), "READ_ONLY");
    assert_error(save_settings(&browser, "{`config`:{}}"), "READ_ONLY");
    assert_error(browser_fetch_json(&browser, "POST /api/approvals/0123456789/apply", ""),
                 "READ_ONLY");
    assert_error(upload_file(&browser, "b.db", "a.db"), "READ_ONLY");
    assert_error(call_tool(&browser, "export_file", "{`path`:`a.csv`,`sql`:`SELECT 1`}"),
                 "READ_ONLY");
    assert_error(call_tool(&browser, "execute", "{`sql`:`CREATE TABLE t(x)`}"), "READ_ONLY");
}

static void test_read_only_console_allows_export(void **)
{
    Browser browser = start_with_items("--read-only");
    assert_json(export_rows(&browser, "json", "SELECT id FROM item"), "#", "3");
}

/* The audit log */

static const char INSERT_ARGUMENTS[] = "{`sql`:`INSERT INTO item VALUES (9, 'z')`}";

static void test_audit_omits_metadata_listings(void **)
{
    Browser browser = start_with_items("");
    assert_ok(call_tool(&browser, "execute", INSERT_ARGUMENTS));
    const char *audit_version = fetch_audit_version(&browser);
    assert_ok(call_tool(&browser, "list_databases", ""));
    assert_ok(call_tool(&browser, "list_tables", ""));
    assert_ok(call_tool(&browser, "history", ""));
    assert_ok(call_tool(&browser, "branch", "{`action`:`list`}"));
    assert_string_equal(fetch_audit_version(&browser), audit_version);
}

static void test_audit_records_row_reads_and_writes(void **)
{
    Browser browser = start_with_items("");
    const char *operation_id =
        json_get_string_at(call_tool(&browser, "execute", INSERT_ARGUMENTS), "operationId");
    const char *previous_version = fetch_audit_version(&browser);
    const struct {
        const char *tool, *arguments;
    } calls[] = {
        {"history", scratch_format("{`operationId`:`%s`}", operation_id)},
        {"branch", "{`action`:`create`,`name`:`b`}"},
        {"diff", "{`to`:`b`}"},
        {"query", "{`sql`:`SELECT * FROM item`}"},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        assert_ok(call_tool(&browser, calls[i].tool, calls[i].arguments));
        assert_json(fetch_path(&browser, "/api/audit"), "entries.0.tool",
                    json_quote_string(calls[i].tool));
    }
    assert_string_not_equal(fetch_audit_version(&browser), previous_version);
}

/* Logs two queries, and writes a rotated log whose last line is truncated. */
static Browser start_with_audit_entries(void)
{
    static const char rotated_log[] = "{\"sql\":\"SELECT 'needle 0'\"}\n{\"sql\":\"needle, trunc";
    Browser browser = start_with_items("");
    call_tool(&browser, "query", "{`sql`:`SELECT 'needle 1'`}");
    scratch_write(".data/audit.log.1700000000000", rotated_log, sizeof rotated_log - 1);
    call_tool(&browser, "query", "{`sql`:`SELECT * FROM \\`item\\``}");
    return browser;
}

static void test_audit_search_returns_matches_newest_first(void **)
{
    Browser browser = start_with_audit_entries();
    const cJSON *result = fetch_path(&browser, "/api/audit?q=NEEDLE");
    assert_json(result, "entries.#", "2");
    assert_json(result, "entries.0.client", "`console`");
    assert_json_contains(result, "entries.1.sql", "needle 0");
}

static void test_audit_search_applies_limit(void **)
{
    Browser browser = start_with_audit_entries();
    assert_json(fetch_path(&browser, "/api/audit?limit=1"), "entries.#", "1");
}

static void test_audit_search_matches_escaped_quotes(void **)
{
    Browser browser = start_with_audit_entries();
    assert_json(fetch_path(&browser, "/api/audit?q=from%20%22item%22"), "entries.#", "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_auth_without_token_returns_401),
        SCRATCH_TEST(test_sign_in_sets_security_headers),
        SCRATCH_TEST(test_token_signs_in_only_first_browser),
        SCRATCH_TEST(test_auth_with_cookie_only_serves_page_without_key),
        SCRATCH_TEST(test_auth_with_cookie_only_rejects_api_requests),
        SCRATCH_TEST(test_auth_with_key_only_returns_401),
        SCRATCH_TEST(test_origin_check_accepts_only_same_origin),
        SCRATCH_TEST(test_host_check_rejects_other_host),
        SCRATCH_TEST(test_page_with_parent_path_returns_404),
        SCRATCH_TEST(test_destructive_call_requires_approval_header),
        SCRATCH_TEST(test_file_tool_without_files_flag_is_denied),
        SCRATCH_TEST(test_max_rows_flag_only_lowers_row_limit),
        SCRATCH_TEST(test_slow_query_does_not_block_other_calls),
        SCRATCH_TEST(test_slow_query_is_cancelled_on_disconnect),
        SCRATCH_TEST(test_pool_with_more_calls_than_workers_completes_all),
        SCRATCH_TEST(test_new_worker_inherits_last_valid_config),
        SCRATCH_TEST(test_ineffective_policy_closes_database),
        SCRATCH_TEST(test_version_changes_after_each_agent_write),
        SCRATCH_TEST(test_version_is_unchanged_by_read),
        SCRATCH_TEST(test_demo_without_databases_is_created_in_memory),
        SCRATCH_TEST(test_demo_in_served_file_is_detected),
        SCRATCH_TEST(test_demo_with_other_database_is_null),
        SCRATCH_TEST(test_version_changes_after_approval_is_queued),
        SCRATCH_TEST(test_approval_list_includes_arguments),
        SCRATCH_TEST(test_approval_list_describes_request),
        SCRATCH_TEST(test_rejection_describes_request),
        SCRATCH_TEST(test_truncated_query_has_no_pagination_warning),
        SCRATCH_TEST(test_apply_requires_valid_preview_id),
        SCRATCH_TEST(test_apply_after_impact_change_requires_new_preview_id),
        SCRATCH_TEST(test_apply_twice_returns_not_found),
        SCRATCH_TEST(test_reject_removes_approval_without_running_it),
        SCRATCH_TEST(test_ask_writes_only_if_prompt_is_approved),
        SCRATCH_TEST(test_ask_with_pending_prompt_does_not_block_other_asks),
        SCRATCH_TEST(test_answer_to_resolved_prompt_returns_not_found),
        SCRATCH_TEST(test_ask_max_seconds_only_lowers_timeout),
        SCRATCH_TEST(test_conversations_round_trip_through_private_file),
        SCRATCH_TEST(test_conversations_with_invalid_body_are_not_saved),
        SCRATCH_TEST(test_export_ignores_row_limit),
        SCRATCH_TEST(test_export_leaves_no_temporary_file),
        SCRATCH_TEST(test_export_with_unknown_format_is_rejected),
        SCRATCH_TEST(test_upload_of_database_is_served),
        SCRATCH_TEST(test_upload_with_existing_or_invalid_name_is_rejected),
        SCRATCH_TEST(test_upload_of_non_database_is_rejected),
        SCRATCH_TEST(test_upload_after_rejected_wal_database_reuses_name),
        SCRATCH_TEST(test_open_adds_path_to_allowlist),
        SCRATCH_TEST(test_open_of_non_database_is_rejected),
        SCRATCH_TEST(test_create_serves_writable_database),
        SCRATCH_TEST(test_settings_response_masks_connection_string),
        SCRATCH_TEST(test_save_with_invalid_config_reports_no_position),
        SCRATCH_TEST(test_save_with_invalid_config_leaves_file_unchanged),
        SCRATCH_TEST(test_save_with_masked_secret_preserves_it),
        SCRATCH_TEST(test_save_writes_backup),
        SCRATCH_TEST(test_version_changes_after_save),
        SCRATCH_TEST(test_save_preserves_comments),
        SCRATCH_TEST(test_save_with_stale_revision_conflicts),
        SCRATCH_TEST(test_read_only_console_rejects_every_write),
        SCRATCH_TEST(test_read_only_console_allows_export),
        SCRATCH_TEST(test_audit_omits_metadata_listings),
        SCRATCH_TEST(test_audit_records_row_reads_and_writes),
        SCRATCH_TEST(test_audit_search_returns_matches_newest_first),
        SCRATCH_TEST(test_audit_search_applies_limit),
        SCRATCH_TEST(test_audit_search_matches_escaped_quotes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Behaviour that is derived from the tool registry: tools/list, argument validation, --read-only,
 * the reply size limit, and resources. */
#include "support/support.h"

#include "tools/tool.h"

#include "dispatch/arguments.h"

#include <string.h>

static Server *start_server(const char *flags)
{
    fixture_exec("t.db", "CREATE TABLE IF NOT EXISTS t(x); INSERT INTO t VALUES (1), (2), (3)");
    return server_start(scratch_format("%s t.db", flags));
}

static const cJSON *list_tools(Server *server)
{
    return json_get_at(server_request(server, "tools/list", "{}"), "result.tools");
}

static void test_tool_list_is_within_size_limit(void **)
{
    assert_in_range(strlen(json_to_string(list_tools(start_server("")))), 1000, 10000);
    assert_in_range(strlen(json_to_string(list_tools(start_server("--read-only")))), 1000, 4500);
}

static void test_tool_list_schemas_are_flat(void **)
{
    const cJSON *tools = list_tools(start_server("")), *tool;

    cJSON_ArrayForEach (tool, tools) {
        const cJSON *properties = json_get_at(tool, "inputSchema.properties"), *property;
        assert_json(properties, "database.type", "`string`");
        cJSON_ArrayForEach (property, properties) {
            bool is_array = strcmp(json_get_string_at(property, "type"), "array") == 0;
            assert_json(property, "items.type", is_array ? "`string`" : "absent");
        }
    }
    assert_json(tools, "name=query.inputSchema.required", "[`sql`]");
}

static void test_tool_list_entries_are_annotated(void **)
{
    const cJSON *tools = list_tools(start_server("")), *tool;

    cJSON_ArrayForEach (tool, tools) {
        assert_true(json_get_string_at(tool, "title")[0] &&
                    json_get_string_at(tool, "description")[0]);
        assert_json(tool, "annotations.#", "4");
    }
    assert_json(tools, "name=query.annotations.readOnlyHint", "true");
    assert_json(tools, "name=append_insight.annotations.readOnlyHint", "false");
}

static void test_read_only_disables_write_tools(void **)
{
    Server *server = start_server("--read-only");
    const cJSON *tools = list_tools(server);

    for (const Tool *const *tool = tool_table; *tool; tool++) {
        if ((*tool)->is_hidden_from_mcp)
            continue; /* Never listed or callable over MCP. */
        bool is_read = (*tool)->effect == EFFECT_READS;
        assert_int_equal(json_get_at(tools, scratch_format("name=%s", (*tool)->name)) != nullptr,
                         is_read);
        if (!is_read)
            assert_error(server_call(server, (*tool)->name, "%s", (*tool)->example), "READ_ONLY");
    }
}

enum { SAMPLE_COUNT, SAMPLE_FLAG, SAMPLE_LIST, SAMPLE_MODE, SAMPLE_NAME };

static const Tool SAMPLE_TOOL = {
    .name = "sample",
    .scope = SCOPE_BRANCH,
    .params =
        (const Param[]){
            {.name = "count", .type = PARAM_INTEGER, .min = 1, .max = 9},
            {.name = "flag", .type = PARAM_BOOLEAN},
            {.name = "list", .type = PARAM_STRING_LIST},
            {.name = "mode",
             .type = PARAM_STRING,
             .choices = (const char *const[]){"a", "b", nullptr}},
            {.name = "name", .type = PARAM_STRING},
            {},
        },
};

static bool release_arguments(void *arguments)
{
    arguments_free(arguments);
    return true;
}

/* Returns null if the arguments are rejected. */
static const Arguments *validate_sample(const char *json)
{
    Arguments *arguments = arena_allocate(scratch_get_arena(), sizeof *arguments);
    Error err;
    scratch_defer(release_arguments, arguments);
    if (arguments_validate(arguments, &SAMPLE_TOOL,
                           json_parse_or_fail(json_replace_backticks(json)), &err))
        return arguments;
    assert_int_equal(err.code, ERR_BAD_ARGUMENT);
    return nullptr;
}

static void test_arguments_of_other_json_types_are_coerced(void **)
{
    const Arguments *arguments =
        validate_sample("{`count`:`7`,`flag`:`True`,`list`:` [\\`x\\`,\\`y\\`]`,"
                        "`mode`:`B`,`name`:2020,`database`:`d`,`branch`:`try`}");
    assert_int_equal(arguments->values[SAMPLE_COUNT].integer, 7);
    assert_true(arguments->values[SAMPLE_FLAG].boolean);
    assert_json(arguments->values[SAMPLE_LIST].json, "", "[`x`,`y`]");
    assert_int_equal(arguments->values[SAMPLE_MODE].integer, 1);
    assert_string_equal(arguments->values[SAMPLE_NAME].string, "2020");
    assert_string_equal(arguments->database, "d");
    assert_string_equal(arguments->branch, "try");
}

static void test_arguments_null_empty_or_default_are_unset(void **)
{
    const Arguments *arguments =
        validate_sample("{`count`:null,`flag`:`false`,`name`:``,`branch`:`main`}");
    assert_false(arguments->values[SAMPLE_COUNT].is_given ||
                 arguments->values[SAMPLE_NAME].is_given);
    assert_false(arguments->values[SAMPLE_FLAG].boolean);
    assert_null(arguments->branch);
}

static void test_arguments_single_string_becomes_list(void **)
{
    assert_json(validate_sample("{`list`:`SELECT 1`}")->values[SAMPLE_LIST].json, "",
                "[`SELECT 1`]");
}

static void test_arguments_with_invalid_values_are_rejected(void **)
{
    static const char *const cases[] = {
        "{`count`:0}",    "{`count`:10}",
        "{`count`:1.5}",  "{`count`:`2x`}",
        "{`count`:true}", "{`flag`:`no?`}",
        "{`flag`:2}",     "{`list`:[1]}",
        "{`list`:`[`}",   "{`list`:{}}",
        "{`mode`:`c`}",   "{`name`:[`x`]}",
        "{`brnach`:`x`}", "[]",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_null(validate_sample(cases[i]));
}

static void test_arguments_missing_required_is_rejected(void **)
{
    assert_error(server_call(start_server(""), "query", "{}"), "BAD_ARGUMENT");
}

static void test_arguments_misspelled_name_gets_suggestion(void **)
{
    Server *server = start_server("");
    assert_json_contains(server_call(server, "query", "{`sql`:`SELECT 1`,`limt`:1}"), "error.hint",
                         "'limit'");
}

static void test_tool_examples_pass_validation(void **)
{
    for (const Tool *const *tool = tool_table; *tool; tool++) {
        Arguments arguments = {};
        Error err;
        bool is_valid =
            arguments_validate(&arguments, *tool, json_parse_or_fail((*tool)->example), &err);
        arguments_free(&arguments);
        assert_true(is_valid);
    }
}

static void test_error_reply_fits_max_bytes(void **)
{
    const cJSON *result =
        server_call_sql(start_server("--max-bytes 500"), "query",
                        scratch_format("SELECT %s FROM t", scratch_repeat("y", 2000)));
    assert_error(result, "QUERY_ERROR");
    assert_in_range(strlen(json_to_string(result)), 1, 500);
}

static const cJSON *read_resource(Server *server, const char *uri)
{
    return server_request(server, "resources/read", scratch_format("{`uri`:`%s`}", uri));
}

static void test_listed_resources_are_readable(void **)
{
    fixture_exec("a b%.db", "CREATE TABLE odd(x)");
    Server *server = server_start(".");
    const cJSON *resources =
        json_get_at(server_request(server, "resources/list", "{}"), "result.resources");
    assert_json(resources, "0.uri", "`schema://a%20b%25.db`");
    assert_json(resources, "1.uri", "`memo://insights`");
    assert_json(read_resource(server, "schema://a%20b%25.db"), "result.contents.0.text",
                "`CREATE TABLE odd(x);\\n`");
    assert_json(read_resource(server, "memo://insights"), "result.contents.#", "1");
}

static void test_unknown_resource_fails(void **)
{
    Server *server = server_start(".");
    assert_non_null(json_get_at(read_resource(server, "schema://none.db"), "error"));
    assert_non_null(json_get_at(read_resource(server, "other://x"), "error"));
}

static void test_insight_blank_is_rejected(void **)
{
    assert_error(server_call(start_server(""), "append_insight", "{`insight`:` \\n`}"),
                 "BAD_ARGUMENT");
}

static void test_insight_over_limit_is_rejected(void **)
{
    assert_error(server_call(start_server(""), "append_insight", "{`insight`:`%s`}",
                             scratch_repeat("x", 4001)),
                 "LIMIT_EXCEEDED");
}

static const cJSON *append_insight(Server *server, const char *database, const char *insight)
{
    return server_call(server, "append_insight", "{`database`:`%s`,`insight`:%s}", database,
                       json_quote_string(insight));
}

static void test_memo_persists_per_database(void **)
{
    fixture_exec("u.db", "CREATE TABLE u(x)");
    Server *server = start_server("u.db");
    assert_json(append_insight(server, "t.db", "one\n2. forged"), "memo", "`1. one 2. forged\\n`");
    assert_json(append_insight(server, "u.db", "other"), "memo", "`1. other\\n`");

    server = server_start("--max-bytes 500 t.db u.db");
    assert_json(read_resource(server, "memo://insights"), "result.contents.0.text",
                "`\\n# t.db\\n1. one 2. forged\\n\\n# u.db\\n1. other\\n`");
}

static void test_memo_over_max_bytes_shows_newest_lines(void **)
{
    Server *server = start_server("--max-bytes 500");
    for (int i = 1; i < 9; i++) {
        const cJSON *result = append_insight(server, "t.db", scratch_repeat("\"x", 50));
        assert_json_contains(result, "memo", scratch_format("%d. ", i));
        assert_in_range(strlen(json_to_string(result)), 1, 500);
    }
}

static void test_memo_is_stored_outside_database(void **)
{
    assert_ok(append_insight(start_server(""), "t.db", "one"));
    assert_rows("t.db", "SELECT name FROM sqlite_schema", "t");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_tool_list_is_within_size_limit),
        SCRATCH_TEST(test_tool_list_schemas_are_flat),
        SCRATCH_TEST(test_tool_list_entries_are_annotated),
        SCRATCH_TEST(test_read_only_disables_write_tools),
        SCRATCH_TEST(test_arguments_of_other_json_types_are_coerced),
        SCRATCH_TEST(test_arguments_null_empty_or_default_are_unset),
        SCRATCH_TEST(test_arguments_single_string_becomes_list),
        SCRATCH_TEST(test_arguments_with_invalid_values_are_rejected),
        SCRATCH_TEST(test_arguments_missing_required_is_rejected),
        SCRATCH_TEST(test_arguments_misspelled_name_gets_suggestion),
        SCRATCH_TEST(test_tool_examples_pass_validation),
        SCRATCH_TEST(test_error_reply_fits_max_bytes),
        SCRATCH_TEST(test_listed_resources_are_readable),
        SCRATCH_TEST(test_unknown_resource_fails),
        SCRATCH_TEST(test_insight_blank_is_rejected),
        SCRATCH_TEST(test_insight_over_limit_is_rejected),
        SCRATCH_TEST(test_memo_persists_per_database),
        SCRATCH_TEST(test_memo_over_max_bytes_shows_newest_lines),
        SCRATCH_TEST(test_memo_is_stored_outside_database),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

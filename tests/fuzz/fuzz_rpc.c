/* The input is a client's messages, one per line, with backticks for double quotes. For any input,
 * the session must emit only single-line JSON-RPC messages, finish each input exactly once, and
 * answer the request that follows.
 *
 * Jobs get canned results, for speed. fuzz_tools.c covers the tools. */
#include "fuzz.h"

#include "mcp/session.h"

typedef struct {
    size_t open_input_count;
    bool is_ping_answered;
} TransportState;

static void check_message(const cJSON *message)
{
    assert_json(message, "jsonrpc", "`2.0`");
    assert_int_equal(!!json_get_member(message, "result") + !!json_get_member(message, "error") +
                         !!json_get_member(message, "method"),
                     1);
}

static void check_output(void *context, Buffer *output)
{
    TransportState *state = context;

    assert_true(state->open_input_count > 0);
    assert_null(memchr(output->data, '\n', output->length));
    const cJSON *json =
        json_parse_or_fail(arena_copy(scratch_get_arena(), output->data, output->length));
    for (const cJSON *message = cJSON_IsArray(json) ? json->child : json; message;
         message = message->next)
        check_message(message);
    state->is_ping_answered |= strcmp(json_to_string(json_get_member(json, "id")), "\"last\"") == 0;
}

static void finish_input(void *context)
{
    TransportState *state = context;
    state->open_input_count--;
}

/* An unapproved `execute` requires approval. Every other job succeeds. */
static WorkerEvent simulate_job(const WorkerJob *job)
{
    WorkerEvent event = {.is_finished = true, .payload = {"[]", 2}};
    cJSON *arguments = nullptr;

    (void)json_parse(&arguments, job->arguments.text, job->arguments.length, &(Error){});
    cJSON_Delete(arguments);
    if (job->kind == JOB_LIST_RESOURCES)
        event.payload = (JsonSpan){"\"resources\":[]", strlen("\"resources\":[]")};
    if (job->kind == JOB_CALL_TOOL && strcmp(job->call.tool, "execute") == 0 &&
        !job->call.approved_preview_id) {
        const char *reply = json_replace_backticks("{`error`:{`message`:`Sure?`},`previewId`:`p`}");
        event.payload = (JsonSpan){reply, strlen(reply)};
        event.result = (CallResult){.requires_prompt = job->call.can_prompt, .preview_id = {"p"}};
        error_set(&event.result.error, ERR_CONFIRMATION_REQUIRED, "", "Sure?");
    }
    return event;
}

static void run_input(const char *input, size_t length)
{
    Settings settings = {.max_rows = 200, .max_bytes = 24000};
    McpSession *session = mcp_session_new(&settings);
    TransportState state = {};
    Buffer lines = {};

    for (size_t i = 0; i < length; i++)
        buffer_append_byte(&lines, input[i] == '`' ? '"' : input[i]);
    buffer_append_string(
        &lines, json_replace_backticks("\n{`jsonrpc`:`2.0`,`id`:`last`,`method`:`ping`}\n"));
    const char *end = lines.data + lines.length;
    for (const char *line = lines.data, *newline; line < end; line = newline + 1) {
        newline = memchr(line, '\n', (size_t)(end - line));
        state.open_input_count++;
        mcp_session_receive(session, (JsonSpan){line, (size_t)(newline - line)},
                            (McpTransport){check_output, finish_input, &state});
        /* Half of the inputs leave their jobs queued until the end, so that they can be cancelled.
         */
        if (length % 2 == 0 && newline + 1 < end)
            continue;
        for (const WorkerJob *job; (job = mcp_session_start_job(session));) {
            WorkerEvent event = simulate_job(job);
            mcp_session_handle_event(session, &event);
        }
    }
    mcp_session_free(session);
    assert_true(state.is_ping_answered);
    assert_int_equal(state.open_input_count, 0);
    buffer_free(&lines);
}

#define RPC(members) "{`jsonrpc`:`2.0`," members "}"
#define INITIALIZE(revision)                                                                \
    RPC("`id`:0,`method`:`initialize`,`params`:{`protocolVersion`:`" revision "`,"          \
        "`capabilities`:{`elicitation`:{}},`clientInfo`:{`name`:`\\u00e9\\ud83d\\ude00`}}") \
    "\n"
#define CALL(tool, extra_members)                                                 \
    RPC("`id`:1,`method`:`tools/call`,`params`:{`name`:`" tool "`," extra_members \
        "`arguments`:{`sql`:`a\\n`,`params`:[-1.5e3,null,true,{}]}}")

static const Seed seeds[] = {
    SEED(INITIALIZE("2025-11-25") CALL("query", "`_meta`:{`progressToken`:7},")),
    SEED(INITIALIZE("2025-06-18") CALL("execute", "") "\n" RPC(
        "`id`:`1`,`result`:{`action`:`accept`,`content`:{`confirm`:true}}")),
    SEED(INITIALIZE("2025-03-26") "[" CALL("preview",
                                           "") "," RPC("`id`:2,`method`:`prompts/list`") "]"),
    SEED(INITIALIZE("2024-11-05") CALL("query", "") "\r\n" RPC(
        "`method`:`notifications/cancelled`,`params`:{`requestId`:1}")),
    SEED(INITIALIZE("2025-11-25")
             RPC("`method`:`resources/read`,`params`:{`uri`:`memo://a`},`id`:3")),
    SEED(CALL("execute", MODERN_META("{`elicitation`:{`form`:{}}}") ",")),
    SEED(CALL("execute", MODERN_META("{}") ",`requestState`:`0`,`inputResponses`:{},")),
    SEED(RPC("`id`:`s`,`method`:`subscriptions/listen`,`params`:{" MODERN_META("{}") "}")),
};

const FuzzTarget fuzz_target = {
    .run = run_input,
    .needs_scratch = true,
    .seeds = seeds,
    .seed_count = COUNT_OF(seeds),
    .dictionary = "{ } [ ] , : ` \\ \\u0000 \\ud800 null 1e999 -0 \n `id`: `error`: `params`: "
                  "`arguments`: tools/list resources/list server/discover",
    .mutation_count = 500,
};

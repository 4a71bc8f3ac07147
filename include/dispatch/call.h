/* call.h: the input and the typed result of a tool call.
 *
 * A frontend describes the caller in a Call, and acts on the CallResult. It makes no approval
 * decision: dispatch/approval.c makes all of them. */
#ifndef DISPATCH_CALL_H
#define DISPATCH_CALL_H

#include "snapshot/store.h"
#include "json/json.h"

typedef enum {
    ORIGIN_INTERNAL, /* A call that localdb makes for itself, as in `doctor`. */
    ORIGIN_MCP,
    ORIGIN_CLI,
    ORIGIN_CONSOLE,
    ORIGIN_APPROVAL_QUEUE, /* A user applies a queued call, in the CLI or the console. */
} CallOrigin;

typedef struct {
    const char *tool;
    const cJSON *arguments; /* An object, or null. */
    const char *client;     /* The caller's name, for history and the audit log; or null. */

    uint64_t session_id; /* Distinguishes concurrent MCP sessions of one client; otherwise 0. */
    CallOrigin origin;
    bool is_user_initiated; /* A human wrote the arguments, not a model. */
    bool can_prompt;        /* The frontend can show an approval prompt. */
    /* The CallResult.preview_id that a human approved, or null. The change is applied only if its
     * impact still matches that preview. */
    const char *approved_preview_id;
    const char *approval_id; /* The entry of the approval queue that the call applies, or null. */

    /* The call refreshes a view in the console. It is not audited if it only lists metadata. */
    bool is_browsing;
    /* The planner tests what the policy allows, and continues without the result if the call fails
     * with ERR_SQL_BLOCKED. That failure is not audited. */
    bool is_probe;
    /* The planner is loading its schema model, for which approximate row counts are enough. */
    bool is_schema_model_request;
    /* Receives all rows of a query, without a limit, instead of the reply; or null. */
    const struct RowSink *row_sink;

} Call;

/* Contains no pointers, so it can be copied between processes. */
typedef struct {
    /* As in the reply. The code is ERR_NONE on success. For ERR_CONFIRMATION_REQUIRED and
     * ERR_IMPACT_CHANGED, the message describes the impact and is suitable for a prompt. */
    Error error;
    /* The frontend must prompt the user. If the user approves, it repeats the call with
     * Call.approved_preview_id set to `preview_id`. Only with ERR_CONFIRMATION_REQUIRED. */
    bool requires_prompt;
    bool is_production;  /* The configuration marks the database as production. */
    PublicId preview_id; /* Set if a change was measured but not applied; otherwise empty. */
} CallResult;

/* Why a prompt that a call required produced no approval. */
typedef enum {
    PROMPT_FAILURE_DECLINED, /* By the user, or by a client that did not show it. */
    PROMPT_FAILURE_UNANSWERED,
    PROMPT_FAILURE_CLIENT_ERROR,
    PROMPT_FAILURE_TOO_LARGE,
} PromptFailure;

/* True for `confirmDestructive` and `previewId`, which a user's approval replaces. */
bool call_is_approval_argument(const char *name);

/* Returns a copy of `arguments` with the `resolvedArguments` of `reply` substituted, so that a
 * repeated call refers to the same operation or file. The caller deletes it. */
cJSON *call_resolve_arguments(const cJSON *arguments, JsonSpan reply);

/* A reply that requires a prompt is not limited by --max-bytes. It then has this member, which is
 * the limited reply. */
constexpr char CALL_AGENT_REPLY_KEY[] = "agentReply";

/* Returns the form of `reply`, which required a prompt, that may be sent to the agent. */
JsonSpan call_get_agent_reply(JsonSpan reply);

/* For a call that failed before it reached a session. Appends the error response for `err` to
 * `reply`, and returns the corresponding result. */
CallResult call_fail(Buffer *reply, const Error *err);

#endif

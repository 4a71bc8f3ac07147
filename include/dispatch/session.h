/* session.h: runs tool calls for a frontend: validation, policy, approval and auditing.
 *
 * A process runs one call at a time, because the deadline is process-wide. */
#ifndef DISPATCH_SESSION_H
#define DISPATCH_SESSION_H

#include "config/config.h"
#include "dispatch/call.h"

typedef struct Session Session;

/* Opens and creates no file. `settings` must outlive the session. */
Session *session_new(const Settings *settings);

/* Accepts null. */
void session_free(Session *session);

/* For a process that may be replaced. `config_json` is the last valid configuration that its
 * predecessor reported, and applies while the file is invalid. `on_change` receives each newer one
 * before any call runs under it. */
void session_inherit_config(Session *session, JsonSpan config_json,
                            void (*on_change)(JsonSpan config_json));

/* Runs `call` under a new deadline, audits it, and appends its JSON result or error to `reply`. */
CallResult session_call(Buffer *reply, Session *session, const Call *call);

/* For a `call` whose prompt produced no approval. `rejection_json` is the reply that required the
 * prompt. Stores the call in the approval queue if possible, without running it, and appends that
 * reply with a new hint to `reply`. */
CallResult session_defer_call(Buffer *reply, Session *session, const Call *call,
                              PromptFailure failure, const char *rejection_json);

/* Audits a call that failed with `code` outside session_call(). */
void session_audit_failure(Session *session, const Call *call, ErrorCode code,
                           double elapsed_seconds);

/* Audits the running call as ERR_QUERY_TIMEOUT. For a watchdog thread that is about to terminate
 * the process. */
void session_audit_aborted_call(const Session *session, const Call *call, double elapsed_seconds);

/* Rolls back the hot journal that `call` left when its process was terminated, and runs the tool's
 * cleanup. SQLite would roll back for the next writer, but until then a read-only program cannot
 * open the file, and a copy of it is corrupt. If `call->tool` is null, only the `database` argument
 * is used. Errors are ignored. */
void session_recover(Session *session, const Call *call);

/* Appends the members `resources` and `nextCursor` of one page of MCP resources: the schema of each
 * database, and the memo. `cursor` is null for the first page. Fails with ERR_BAD_ARGUMENT for an
 * invalid `cursor`. */
[[nodiscard]] bool session_list_resources(Buffer *out, Session *session, const char *cursor,
                                          Error *err);

constexpr char RESOURCE_MIME_TYPE[] = "text/plain";

/* Appends the content of the resource `uri`. Fails with ERR_NOT_FOUND for an unknown `uri`. */
[[nodiscard]] bool session_read_resource(Buffer *out, Session *session, const char *uri,
                                         Error *err);

constexpr int SESSION_IDLE_MS = 100;

/* Closes the database files, so that users can copy or replace them. Call it after SESSION_IDLE_MS
 * without a call. */
void session_release_idle(Session *session);

/* Verifies a few milliseconds' worth of stored pages, if any are due. Returns the seconds until it
 * should be called again, or INFINITY if not before the next session_release_idle(). */
double session_scrub(Session *session);

#endif

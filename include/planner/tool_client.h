/* tool_client.h: calls tools on one database. It is the planner's only access to a database. */
#ifndef PLANNER_TOOL_CLIENT_H
#define PLANNER_TOOL_CLIENT_H

#include "dispatch/session.h"

typedef struct ToolClient ToolClient;
struct ToolClient {
    const char *database;
    const char *branch; /* nullptr for main. */
    Call call;          /* A template: `tool` and `arguments` are set for each call. */

    /* Has the contract of session_call(). The frontend sets it, and so chooses the process that
     * runs the tool. */
    CallResult (*send)(Buffer *reply, const ToolClient *client, const Call *call);
    void *context;
};

/* Calls `tool` with the comma-separated JSON `members`, plus the database and branch of `client`.
 * Sets *reply to the result or error response, allocated in `arena`. Fails with the tool's error.
 */
[[nodiscard]] bool tool_client_call(JsonSpan *reply, Arena *arena, const ToolClient *client,
                                    const char *tool, const char *members, Error *err);

/* Like tool_client_call(), but returns the typed result. */
CallResult tool_client_call_with_result(JsonSpan *reply, Arena *arena, const ToolClient *client,
                                        const char *tool, const char *members);

/* Returns true if the database of `client` is on a server, and false for a SQLite file or on error.
 */
bool tool_client_uses_server(Arena *arena, const ToolClient *client);

/* Runs `sql` with the query tool, and sets *rows to the `rows` of its reply. `params` is a
 * serialized JSON array, or nullptr. */
[[nodiscard]] bool tool_client_query(JsonSpan *rows, Arena *arena, const ToolClient *client,
                                     const char *sql, const char *params, Error *err);

#endif

/* prompt.h: builds the messages that are sent to a model. Strings are allocated in `arena`. */
#ifndef PLANNER_LLM_PROMPT_H
#define PLANNER_LLM_PROMPT_H

#include "planner/tool_client.h"

/* The markers of the reply format that the system prompt requests. */
#define CODE_FENCE "```"
#define DECLINE_KEYWORD "CANNOT"

/* Sets *out to the system prompt: the instructions, the schema and, only if `includes_rows`, sample
 * rows of each table. Fails with the error of the schema_snapshot tool. */
[[nodiscard]] bool prompt_build_system(const char **out, Arena *arena, const ToolClient *client,
                                       bool includes_rows, Error *err);

/* Returns the code and the category of `error`, an SQL execution error, without its message, which
 * may contain row values. */
const char *prompt_redact_error(Arena *arena, const Error *error);

#endif

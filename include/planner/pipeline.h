/* pipeline.h: runs a plain-language request through the nine stages of `localdb ask`.
 *
 * Invariant: the only write is one execute call, bound to the previewId of a preview whose checks
 * all passed. Threads: pipelines may run concurrently. Checked by: tests/test_ask.c. */
#ifndef PLANNER_PIPELINE_H
#define PLANNER_PIPELINE_H

#include "planner/llm/llm.h"
#include "planner/plan.h"
#include "planner/tool_client.h"

typedef enum {
    STAGE_UNDERSTAND,
    STAGE_INSPECT,
    STAGE_PLAN,
    STAGE_SAFETY_CHECK,
    STAGE_PREVIEW,
    STAGE_CONFIRM,
    STAGE_EXECUTE,
    STAGE_VERIFY,
    STAGE_COMPLETE,
} AskStage;

typedef enum {
    EVENT_DONE,
    EVENT_SKIPPED,
    EVENT_FAILED,
    EVENT_NOTE,  /* A retry or a fallback: the stage continues, and its EVENT_DRAFT output is
                    discarded. */
    EVENT_DRAFT, /* The next chunk of a model's reply. */
} AskEventStatus;

/* Each stage ends with EVENT_DONE, EVENT_SKIPPED or EVENT_FAILED. After a failure, either the model
 * plans again or STAGE_COMPLETE fails. STAGE_COMPLETE is always last. The pointers are valid only
 * during the callback. */
typedef struct {
    AskStage stage;
    AskEventStatus status;
    const char *text;
    const Plan *plan;   /* Set for EVENT_DONE of STAGE_PLAN. */
    JsonSpan result;    /* The reply of the stage's tool call, or empty. */
    const Error *error; /* Set for EVENT_FAILED. */
} AskEvent;

typedef struct {
    const ToolClient *client; /* The pipeline overrides `is_user_initiated` and `can_prompt`. */
    const char *request;
    const LlmConfig *llm; /* nullptr selects the offline planner. */
    bool sends_rows;      /* The model may receive row values. */
    bool confirms_destructive;
    int64_t row_limit; /* The maximum number of rows that a query returns. */

    void (*on_event)(void *context, const AskEvent *event);
    /* Called if `result->requires_prompt` is set. Returns true if the user approves. nullptr if the
     * frontend cannot prompt. */
    bool (*prompt_for_approval)(void *context, const CallResult *result, JsonSpan reply);
    bool (*is_cancelled)(
        void *context); /* Returning true aborts a model request. May be nullptr. */
    void *context;
} AskOptions;

/* Reports progress through `options->on_event`. On failure `err` is also in the last event. */
[[nodiscard]] bool ask_run_pipeline(const AskOptions *options, Error *err);

/* Returns a static name such as "safety_check". */
const char *ask_get_stage_name(AskStage stage);

/* Writes `event` as a JSON object with `stage`, `status` and `text`, and where they apply `sql`,
 * `verify`, `result` and `error`. */
void ask_write_event(Buffer *out, const AskEvent *event);

#endif

#include "planner/pipeline.h"

const char *ask_get_stage_name(AskStage stage)
{
    static const char *const stage_names[] = {"understand",   "inspect", "plan",
                                              "safety_check", "preview", "confirm",
                                              "execute",      "verify",  "complete"};
    return stage_names[stage];
}

void ask_write_event(Buffer *out, const AskEvent *event)
{
    static const char *const status_names[] = {"done", "skipped", "failed", "note", "draft"};

    json_open_object(out, nullptr);
    json_write_string(out, "stage", ask_get_stage_name(event->stage));
    json_write_string(out, "status", status_names[event->status]);
    json_write_string(out, "text", event->text);
    if (event->plan)
        plan_write_members(out, event->plan);
    if (event->result.length > 0)
        json_write_raw(out, "result", event->result.text, event->result.length);
    if (event->error)
        json_write_error(out, "error", event->error);
    json_close_object(out);
}

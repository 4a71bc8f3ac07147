#include "approval.h"

static const char AGENT_HINT[] =
    "Nothing was changed. {json:Show the user this impact. If they agree, repeat the call with "
    "confirmDestructive: true.}{cli:Run it at a terminal, or pass --confirm-destructive.}";
static const char HUMAN_HINT[] =
    "Nothing was changed. Only a human can approve this change: show the user this impact.";
static const char IRREVERSIBLE_HINT[] = "Run it at a terminal.";

/* Returns true if `confirmDestructive` must be ignored. */
static bool requires_human(const Call *call, ConfirmMode mode, const Policy *policy)
{
    if (policy->is_production)
        return true;
    switch (call->origin) {
    case ORIGIN_INTERNAL:
        return false;
    case ORIGIN_MCP:
        return mode == CONFIRM_HUMAN || (mode == CONFIRM_AUTO && call->can_prompt);
    case ORIGIN_CLI:
        return mode == CONFIRM_HUMAN;
    case ORIGIN_CONSOLE:
    case ORIGIN_APPROVAL_QUEUE:
        break;
    }
    return true;
}

ApprovalDecision approval_decide(const Call *call, const Tool *tool, bool is_confirmed,
                                 const Settings *settings, const Location *location)
{
    bool is_human_required = requires_human(call, settings->confirm, &location->policy);
    bool should_prompt =
        call->can_prompt && (is_human_required || settings->confirm != CONFIRM_AGENT);
    ApprovalDecision decision = {
        .is_approved = call->approved_preview_id != nullptr,
        .applies_to_all_writes = settings->confirm_all || location->policy.is_production,
        .action = should_prompt ? APPROVAL_ACTION_PROMPT : APPROVAL_ACTION_FAIL,
    };

    if (tool->is_irreversible) {
        /* Such a tool has no `confirmDestructive`, so a script must be able to run it. */
        decision.is_approved |= !is_human_required && !should_prompt;
        decision.hint = IRREVERSIBLE_HINT;
    } else if (is_human_required) {
        decision.hint = HUMAN_HINT;
        /* Another process could not open a temporary database to apply the change. */
        if (!should_prompt && !location->is_temporary)
            decision.action = APPROVAL_ACTION_ENQUEUE;
    } else {
        decision.accepts_confirmation = true;
        decision.is_approved |= is_confirmed;
        decision.hint = AGENT_HINT;
    }
    return decision;
}

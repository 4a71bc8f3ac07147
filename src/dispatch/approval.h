/* approval.h: decides who may approve a change, and what happens to an unapproved one. This is the
 * only code that interprets --confirm, `confirmDestructive` and `production`.
 *
 * Whether a change is destructive is known only after it has been measured, so the write pipeline
 * enforces the decision, which it receives as Request.is_approved. */
#ifndef DISPATCH_APPROVAL_H
#define DISPATCH_APPROVAL_H

#include "dispatch/call.h"
#include "tools/tool.h"

typedef enum {
    APPROVAL_ACTION_FAIL,    /* Return ERR_CONFIRMATION_REQUIRED to the caller. */
    APPROVAL_ACTION_PROMPT,  /* The frontend prompts the user. */
    APPROVAL_ACTION_ENQUEUE, /* Store the call in the approval queue. */
} ApprovalAction;

typedef struct {
    bool is_approved;
    bool accepts_confirmation;  /* `confirmDestructive` can approve the change. */
    bool applies_to_all_writes; /* Non-destructive changes need approval too. */
    /* These two apply if the tool fails with ERR_CONFIRMATION_REQUIRED. */
    ApprovalAction action;
    const char *hint; /* A static string. */
} ApprovalDecision;

/* `is_confirmed` is the call's `confirmDestructive` argument. */
ApprovalDecision approval_decide(const Call *call, const Tool *tool, bool is_confirmed,
                                 const Settings *settings, const Location *location);

#endif

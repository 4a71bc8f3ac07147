/* policy.h: enforces the configured policy of a database on a call to any tool. */
#ifndef DISPATCH_POLICY_H
#define DISPATCH_POLICY_H

#include "dispatch/arguments.h"

/* Returns a copy of `settings` with the read-only flag and the limits of `policy` applied. */
Settings policy_apply_to_settings(const Settings *settings, const Policy *policy);

/* Runs `tool` if the policy of `req->location` allows the call. Otherwise fails with ERR_READ_ONLY
 * or ERR_SQL_BLOCKED. */
[[nodiscard]] bool policy_run_tool(Buffer *out, const Tool *tool, Request *req,
                                   const Arguments *arguments, Error *err);

#endif

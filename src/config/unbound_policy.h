/* unbound_policy.h: environments that have a policy, but whose `path` names no database file.
 *
 * Such a file may not have been created yet, so the configuration is valid. But if `path` is
 * mistyped, the intended file has no policy. Every file that `path` resembles is therefore closed,
 * unless an environment names it. Checked by: tests/test_policy_errors.c. */
#ifndef CONFIG_UNBOUND_POLICY_H
#define CONFIG_UNBOUND_POLICY_H

#include "config/config.h"

/* True if `environment` is unbound, and its `path` may be a misspelling of the resolved `path`,
 * or of `name`, which may be a link to it. */
bool unbound_policy_may_refer_to(Arena *arena, const Environment *environment, const char *path,
                                 const char *name);

/* Sets ERR_BAD_FILE for the file at `path`, which `environment` may refer to. Returns false. */
bool unbound_policy_report(const Environment *environment, const char *path, Error *err);

#endif

/* shell.h: runs sh commands in which `localdb` is the build under test and HOME is `home` in the
 * scratch directory. Returned strings are valid until the test ends. */
#ifndef SUPPORT_SHELL_H
#define SUPPORT_SHELL_H

#include "support/support.h"

typedef struct {
    int status;
    const char *out; /* stdout */
    const char *err; /* stderr */
} CommandResult;

/* Runs the formatted command with stdin redirected from /dev/null. */
CommandResult shell_run(const char *format, ...) PRINTF_LIKE(1, 2);

/* Like shell_run(), but asserts that the exit status is 0, and returns stdout. */
const char *shell_run_ok(const char *format, ...) PRINTF_LIKE(1, 2);

/* Returns a script that sets up that environment and then runs `command`. */
const char *shell_build_script(const char *command);

#endif

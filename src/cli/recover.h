/* recover.h: the abort handler for a call that runs in the CLI's own process. */
#ifndef CLI_RECOVER_H
#define CLI_RECOVER_H

#include "dispatch/session.h"
#include "render/output.h"

/* The internal subcommand that runs recover_main(). */
#define RECOVER_COMMAND "recover"

typedef struct {
    const Settings *settings;
    const Session *session;
    const Call *call;
    const Output *output;
} RunningCall;

/* An AbortHandler function; `context` is a RunningCall. Reports the timeout or interruption, audits
 * the call, rolls back an incomplete write, and terminates the process. */
[[noreturn]] void recover_abort_call(void *context);

/* The entry point of the process that recover_abort_call() starts. Returns EXIT_FAILURE. */
int recover_main(int argc, char **argv);

#endif

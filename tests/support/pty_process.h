/* pty_process.h: runs the localdb binary on a pseudo-terminal that the test controls. A Pty and the
 * strings that it returns are released when the test ends. */
#ifndef SUPPORT_PTY_PROCESS_H
#define SUPPORT_PTY_PROCESS_H

#include "support/support.h"

typedef struct Pty Pty;

/* Starts localdb with NO_COLOR set. The argument list is terminated by nullptr. */
Pty *pty_start_localdb(const char *argument, ...);

/* Starts one simple `command` in the environment of shell.h, on a terminal `column_count` wide. */
Pty *pty_start_command(unsigned short column_count, const char *command);

/* Returns all output read so far, with "\r\n" converted to "\n". */
const char *pty_get_output(Pty *pty);

/* Returns the output from the end of the previous match to the end of `expected`. Fails the test if
 * the process exits first. */
const char *pty_wait_for_output(Pty *pty, const char *expected);
void pty_send_input(Pty *pty, const char *input);

/* Returns the exit status, or 128 plus the signal number. */
int pty_wait_for_exit(Pty *pty);

#endif

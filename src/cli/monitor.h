/* monitor.h: supervises a call that runs in this process. It draws a progress bar on stderr, turns
 * Ctrl-C into a cancellation, and aborts a call that does not stop. */
#ifndef CLI_MONITOR_H
#define CLI_MONITOR_H

#include "dispatch/session.h"

/* As WatchdogCallbacks.abort_process: runs on the watchdog thread, and must not return. */
typedef struct {
    void (*run)(void *context);
    void *context;
} AbortHandler;

/* Calls session_call(). If `abort_handler.run` is null, an expired call is allowed to finish. */
CallResult monitor_run_call(Buffer *reply, Session *session, const Call *call,
                            AbortHandler abort_handler);

/* Erases the progress bar for the remainder of the call. Call it before writing output. */
void monitor_hide_progress(void);

#endif

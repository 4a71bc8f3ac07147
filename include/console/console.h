/* console.h: the web console: its page and its HTTP API.
 *
 * Invariant: it listens only on loopback. Every request needs the cookie that the one-time token
 * was exchanged for, and every request for data also needs the API key issued with it. Databases
 * are opened only by tools in worker processes.
 *
 * Checked by: tests/test_console.c and tests/fuzz/fuzz_request.c. */
#ifndef CONSOLE_CONSOLE_H
#define CONSOLE_CONSOLE_H

#include "config/settings.h"

typedef struct {
    unsigned port; /* 0 selects any free port. */
    const Settings *settings;
    /* The settings without any flags, for calls that run outside the worker pool. */
    const Settings *environment_settings;
    const char *demo_sql; /* Creates the demo shop. */
} ConsoleOptions;

/* Prints the URL on stdout and serves until SIGINT, SIGTERM or SIGHUP. Fails with UNAVAILABLE if
 * the server cannot start, or with the error from the configuration file or the demo shop. */
[[nodiscard]] bool console_serve(const ConsoleOptions *options, Error *err);

#endif

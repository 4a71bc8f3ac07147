/* direct.h: calls tools in the test's own process, as user-initiated calls like the CLI's. */
#ifndef SUPPORT_DIRECT_H
#define SUPPORT_DIRECT_H

#include "support/support.h"

#include "dispatch/session.h"

typedef struct {
    Arena arena;
    Settings settings;
    Session *session;
} DirectSession;

/* Opens a session on "a.db". *direct must not be moved afterwards. */
void direct_open(DirectSession *direct);
void direct_close(DirectSession *direct);

/* Like server_call(). */
const cJSON *direct_call(DirectSession *direct, const char *tool, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Returns `soak_count` under `make soak`, and `test_count` under `make test`. */
long select_iteration_count(long soak_count, long test_count);

#endif

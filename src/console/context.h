/* context.h: the state that all requests share. It is the `context` of every HttpExchange. */
#ifndef CONSOLE_CONTEXT_H
#define CONSOLE_CONTEXT_H

#include "base/thread.h"
#include "secret.h"
#include "worker/pool.h"

#include <stdatomic.h>

constexpr size_t MEGABYTE = 1 << 20;
constexpr int CONSOLE_MAX_ROWS = 1000;

/* The members are constant while the server runs, except for `is_token_used`. */
typedef struct {
    Arena arena; /* Only for the main thread. */
    Settings settings;
    const Settings *environment_settings; /* See ConsoleOptions. */
    Pool *pool;
    struct AskRegistry *asks;
    Mutex *file_mutex;     /* Serializes saving the configuration and creating database files. */
    const char *demo_name; /* The demo database, or nullptr. */

    Secret token; /* In the printed URL; exchanged once for `cookie` and `api_key`. */
    Secret cookie;
    Secret api_key;
    atomic_bool is_token_used;
} Console;

/* For requests that write without calling a tool. Fails with READ_ONLY under --read-only. */
[[nodiscard]] bool console_check_writable(const Console *console, Error *err);

/* Returns a hash of `bytes` in hexadecimal, allocated in `arena`. It is keyed with a secret of
 * `console`, so it reveals only whether the bytes have changed. */
const char *console_compute_fingerprint(Arena *arena, const Console *console, const Buffer *bytes);

#endif

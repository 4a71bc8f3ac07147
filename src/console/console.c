#include "console/console.h"

#include "ask.h"
#include "base/platform.h"
#include "base/terminal.h"
#include "demo.h"
#include "http/server.h"
#include "routes.h"

#include <string.h>

constexpr double SIGNAL_POLL_SECONDS = 0.05;

static Settings apply_console_limits(Settings settings)
{
    settings.max_rows = settings.has_explicit_max_rows ? MIN_OF(settings.max_rows, CONSOLE_MAX_ROWS)
                                                       : CONSOLE_MAX_ROWS;
    settings.has_explicit_max_rows = true; /* Prevents a policy from raising it. */
    settings.max_bytes =
        settings.has_explicit_max_bytes ? MIN_OF(settings.max_bytes, MEGABYTE) : MEGABYTE;
    return settings;
}

static bool serve_until_signal(Console *console, unsigned port, Error *err)
{
    HttpApplication application = console_create_application(console);
    HttpServer *server;

    if (!http_server_start(&server, &application, port, err))
        return false;
    const char *url = arena_format(&console->arena, "http://127.0.0.1:%u/?token=%s\n",
                                   http_server_get_port(server), console->token.hex);
    (void)stream_write(STREAM_OUTPUT, url, strlen(url));
    /* A signal handler cannot notify a condition variable. */
    while (!terminal_get_deferred_signal())
        platform_sleep(SIGNAL_POLL_SECONDS);

    terminal_defer_signals(false); /* A second Ctrl-C exits without waiting for running writes. */
    http_server_stop(server);
    return true;
}

bool console_serve(const ConsoleOptions *options, Error *err)
{
    Console console = {
        .settings = apply_console_limits(*options->settings),
        .environment_settings = options->environment_settings,
        .asks = ask_registry_new(),
        .token = secret_generate(),
        .cookie = secret_generate(),
        .api_key = secret_generate(),
        .file_mutex = mutex_new(),
    };

    terminal_defer_signals(true);
    bool ok = pool_new(&console.pool, &console.settings, err) &&
              console_init_demo(&console, options->demo_sql, err) &&
              serve_until_signal(&console, options->port, err);
    ask_registry_free(console.asks);
    pool_free(console.pool);
    mutex_free(console.file_mutex);
    arena_free(&console.arena);
    return ok;
}

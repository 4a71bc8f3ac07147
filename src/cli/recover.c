/* recover.c: aborts a call that does not stop. After a write, the process replaces itself with
 * `localdb recover`, which rolls back the incomplete transaction. */
#include "recover.h"

#include "base/deadline.h"
#include "base/hex.h"
#include "base/platform.h"
#include "base/terminal.h"

#include "config/settings_codec.h"
#include "report.h"
#include "tools/tool.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

/* The arguments of `localdb recover`. An absent value is an empty string. */
enum {
    ARG_SIGNAL,   /* The signal to re-raise, or 0. */
    ARG_SETTINGS, /* The output of settings_serialize(), in hexadecimal. */
    ARG_DATABASE,
    ARG_TOOL, /* Only if the tool has a cleanup function. */
    ARG_PATH, /* The `path` argument of that tool. */
    ARG_COUNT,
};

static const char *get_argument_or_empty(const Call *call, const char *name)
{
    const char *value = json_get_string(call->arguments, name);
    return value ? value : "";
}

/* Nothing is freed, because the process image is replaced. */
static void restart_for_recovery(const Tool *tool, const Call *call, const Settings *settings)
{
    Arena arena = {};
    Buffer serialized = {}, hex = {};
    const char *argv[2 + ARG_COUNT + 1] = {"localdb", RECOVER_COMMAND};
    const char **arguments = argv + 2;

    settings_serialize(&serialized, settings);
    hex_append(&hex, serialized.data, serialized.length);
    arguments[ARG_SIGNAL] = arena_format(&arena, "%d", terminal_get_deferred_signal());
    arguments[ARG_SETTINGS] = buffer_get_string(&hex);
    arguments[ARG_DATABASE] = get_argument_or_empty(call, "database");
    arguments[ARG_TOOL] = tool->cleanup ? tool->name : "";
    arguments[ARG_PATH] = tool->cleanup ? get_argument_or_empty(call, "path") : "";
    process_restart(argv);
}

void recover_abort_call(void *context)
{
    const RunningCall *running = context;
    const Tool *tool = tool_find(running->call->tool);
    bool has_flushed_rows = running->output->has_flushed_rows;
    /* A separate Output, because the main thread may still be using the original. */
    Output output = {.printer = printer_open(STREAM_OUTPUT),
                     .format = running->output->format,
                     .row_count = has_flushed_rows,
                     .has_flushed_rows = has_flushed_rows};
    Error err;

    if (terminal_get_deferred_signal()) {
        report_interruption();
    } else {
        (void)deadline_check(&err); /* Always fails here. */
        error_set_hint(&err, "Process less data, or pass a larger --timeout.");
        output_report_error(&output, &err);
    }
    session_audit_aborted_call(running->session, running->call, deadline_get_timeout());
    platform_remove(running->settings->temporary_dir);
    if (tool && tool->effect != EFFECT_READS)
        restart_for_recovery(tool, running->call, running->settings);
    if (terminal_get_deferred_signal())
        terminal_reraise_signal(terminal_get_deferred_signal());
    _Exit(EXIT_FAILURE);
}

static bool decode_settings(Settings *out, Arena *arena, const char *hex)
{
    size_t hex_length = strlen(hex), length;
    unsigned char *bytes = arena_allocate(arena, hex_length / 2 + 1);

    return sodium_hex2bin(bytes, hex_length / 2, hex, hex_length, nullptr, &length, nullptr) == 0 &&
           settings_deserialize(out, arena, (const char *)bytes, length);
}

static void recover_call(char **argv)
{
    Arena arena = {};
    Settings settings;
    cJSON *arguments = cJSON_CreateObject();
    Call call = {.tool = *argv[ARG_TOOL] ? argv[ARG_TOOL] : nullptr,
                 .arguments = arguments,
                 .is_user_initiated = true};

    if (*argv[ARG_DATABASE])
        cJSON_AddStringToObject(arguments, "database", argv[ARG_DATABASE]);
    if (*argv[ARG_PATH])
        cJSON_AddStringToObject(arguments, "path", argv[ARG_PATH]);
    if (decode_settings(&settings, &arena, argv[ARG_SETTINGS])) {
        Session *session = session_new(&settings);
        session_recover(session, &call);
        session_free(session);
    }
    cJSON_Delete(arguments);
    arena_free(&arena);
}

int recover_main(int argc, char **argv)
{
    if (argc != ARG_COUNT)
        return EXIT_FAILURE;
    int signal_number = (int)strtol(argv[ARG_SIGNAL], nullptr, 10);

    recover_call(argv);
    if (signal_number)
        terminal_reraise_signal(signal_number);
    return EXIT_FAILURE;
}

#include "support/shell.h"

#include "base/paths.h"
#include "base/process.h"

#include <string.h>

const char *shell_build_script(const char *command)
{
    return scratch_format("export HOME='%s' TERM=xterm PATH='%s':\"$PATH\"\n"
                          "unset CLAUDE_CONFIG_DIR NO_COLOR XDG_CONFIG_HOME XDG_DATA_HOME\n%s",
                          scratch_get_path("home"),
                          path_get_directory(scratch_get_arena(), LOCALDB_BINARY), command);
}

PRINTF_LIKE(1, 0)
static CommandResult run_formatted_command(const char *format, va_list arguments)
{
    Buffer command = {};
    Process shell;
    Error err;

    buffer_append_string(&command, "exec </dev/null >.out 2>.err\n");
    buffer_vformat(&command, format, arguments);
    const char *argv[] = {"sh", "-c", shell_build_script(buffer_get_string(&command)), nullptr};
    buffer_free(&command);
    if (!process_start(&shell, "/bin/sh", argv, &err))
        fail_msg("%s", err.message);
    int status = process_wait(&shell);
    CommandResult result = {status, scratch_read(nullptr, ".out"), scratch_read(nullptr, ".err")};
    assert_not_contains(result.err, "Sanitizer");
    assert_not_contains(result.err, "runtime error");
    return result;
}

CommandResult shell_run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CommandResult result = run_formatted_command(format, arguments);
    va_end(arguments);
    return result;
}

const char *shell_run_ok(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CommandResult result = run_formatted_command(format, arguments);
    va_end(arguments);
    if (result.status != 0)
        fail_msg("%s: status %d\n%s%s", format, result.status, result.out, result.err);
    return result.out;
}

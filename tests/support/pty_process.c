#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier): for posix_openpt(). */
#include "support/pty_process.h"

#include "base/process.h"
#include "support/shell.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

constexpr double READ_TIMEOUT_SECONDS = 60;

struct Pty {
    Process process; /* `process.output` is the pty master. */
    Buffer output;
    size_t consumed_length;
};

static bool release_pty(void *resource)
{
    Pty *pty = resource;
    if (pty->process.id) {
        process_kill(&pty->process);
        process_wait(&pty->process);
    }
    buffer_free(&pty->output);
    return true;
}

[[noreturn]] static void exec_on_terminal(const char *device, unsigned short column_count,
                                          const char *script)
{
    setsid();
    int slave = open(device, O_RDWR);
    if (slave < 0)
        _exit(127);
    ioctl(slave, TIOCSCTTY, 0);
    ioctl(slave, TIOCSWINSZ, &(struct winsize){.ws_row = 24, .ws_col = column_count});
    for (int stream = STREAM_INPUT; stream <= STREAM_ERRORS; stream++)
        dup2(slave, stream);
    execl("/bin/sh", "sh", "-c", script, (char *)nullptr);
    _exit(127);
}

Pty *pty_start_command(unsigned short column_count, const char *command)
{
    Pty *pty = arena_allocate(scratch_get_arena(), sizeof *pty);
    const char *script = shell_build_script(scratch_format("exec %s", command));
    int master = posix_openpt(O_RDWR | O_NOCTTY);

    assert_true(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
    pid_t child = fork();
    if (child == 0)
        exec_on_terminal(ptsname(master), column_count, script);
    assert_true(child > 0);
    pty->process = (Process){child, STREAM_NONE, STREAM_NONE, master};
    scratch_defer(release_pty, pty);
    return pty;
}

Pty *pty_start_localdb(const char *argument, ...)
{
    const char *command = "env NO_COLOR=1 localdb";
    va_list arguments;
    va_start(arguments, argument);
    for (; argument; argument = va_arg(arguments, const char *)) {
        command = scratch_format("%s '", command);
        for (const char *quote; (quote = strchr(argument, '\'')); argument = quote + 1)
            command = scratch_format("%s%.*s'\\''", command, (int)(quote - argument), argument);
        command = scratch_format("%s%s'", command, argument);
    }
    va_end(arguments);
    return pty_start_command(0, command);
}

const char *pty_get_output(Pty *pty)
{
    char *copy = arena_copy_string(scratch_get_arena(), buffer_get_string(&pty->output)),
         *destination = copy;
    for (const char *source = copy; *source; source++)
        if (source[0] != '\r' || source[1] != '\n')
            *destination++ = *source;
    *destination = '\0';
    return copy;
}

static bool read_output(Pty *pty)
{
    bool is_ready;
    if (!stream_wait(&is_ready, &pty->process.output, 1, READ_TIMEOUT_SECONDS))
        fail_msg("timed out waiting for output after:\n%s", pty_get_output(pty));
    return stream_read(&pty->output, pty->process.output);
}

const char *pty_wait_for_output(Pty *pty, const char *expected)
{
    while (!strstr(pty_get_output(pty) + pty->consumed_length, expected) && read_output(pty))
        continue;
    const char *unconsumed = pty_get_output(pty) + pty->consumed_length;
    assert_contains(unconsumed, expected);
    size_t length = (size_t)(strstr(unconsumed, expected) - unconsumed) + strlen(expected);
    pty->consumed_length += length;
    return arena_copy(scratch_get_arena(), unconsumed, length);
}

int pty_wait_for_exit(Pty *pty)
{
    while (read_output(pty))
        continue;
    /* Closing the master first would send SIGHUP to a process that is still exiting. */
    Stream master = pty->process.output;
    pty->process.output = STREAM_NONE;
    int status = process_wait(&pty->process);
    stream_close(&master);
    assert_not_contains(pty_get_output(pty), "Sanitizer");
    return status;
}

void pty_send_input(Pty *pty, const char *input)
{
    assert_true(stream_write(pty->process.output, input, strlen(input)));
}

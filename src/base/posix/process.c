#include "base/process.h"

#include "../system.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

extern char **environ; /* NOLINT(readability-redundant-declaration): only some systems declare it */

enum { READ_END, WRITE_END };

/* A new pipe is inheritable until FD_CLOEXEC is set, so no other thread may spawn in that interval.
 */
static pthread_mutex_t spawn_mutex = PTHREAD_MUTEX_INITIALIZER;

/* Called after a failed read or write; returns true if it should be retried. An inherited pipe may
 * be non-blocking. */
static bool wait_to_retry(Stream stream, short event)
{
    if (errno != EAGAIN)
        return errno == EINTR;
    poll(&(struct pollfd){.fd = stream, .events = event}, 1, -1);
    return true;
}

bool stream_read(Buffer *out, Stream stream)
{
    char *end = buffer_reserve(out, READ_CHUNK_SIZE);
    ssize_t count;

    while ((count = read(stream, end, READ_CHUNK_SIZE)) < 0)
        if (!wait_to_retry(stream, POLLIN))
            return false;
    out->length += (size_t)count;
    return count > 0;
}

bool stream_write(Stream stream, const void *bytes, size_t length)
{
    for (size_t written = 0; written < length;) {
        ssize_t count = write(stream, (const char *)bytes + written, length - written);
        if (count >= 0)
            written += (size_t)count;
        else if (!wait_to_retry(stream, POLLOUT))
            return false;
    }
    return true;
}

bool stream_wait(bool *ready, const Stream *streams, size_t count, double timeout_seconds)
{
    struct pollfd poll_entries[WAIT_MAX_STREAMS];
    int milliseconds = timeout_seconds < 0 ? -1 : (int)(timeout_seconds * 1000 + 0.999);
    int ready_count;

    assert(count <= WAIT_MAX_STREAMS);
    for (size_t i = 0; i < count; i++)
        poll_entries[i] = (struct pollfd){.fd = streams[i], .events = POLLIN};
    while ((ready_count = poll(poll_entries, (nfds_t)count, milliseconds)) < 0 && errno == EINTR)
        continue;
    for (size_t i = 0; i < count; i++)
        ready[i] = poll_entries[i].revents != 0;
    return ready_count > 0;
}

void stream_close(Stream *stream)
{
    if (*stream > STREAM_NONE)
        close(*stream);
    *stream = STREAM_NONE;
}

/* Both ends are close-on-exec, and are numbered above the standard streams so that the child's
 * dup2() calls cannot overwrite them. */
static bool open_pipe(Stream *read_end, Stream *write_end)
{
    int descriptors[2];

    if (pipe(descriptors) != 0)
        return false;
    *read_end = fcntl(descriptors[READ_END], F_DUPFD_CLOEXEC, STREAM_CONTROL + 1);
    *write_end = fcntl(descriptors[WRITE_END], F_DUPFD_CLOEXEC, STREAM_CONTROL + 1);
    close(descriptors[READ_END]);
    close(descriptors[WRITE_END]);
    return *read_end >= 0 && *write_end >= 0;
}

static void close_streams(Process *process)
{
    stream_close(&process->input);
    stream_close(&process->control);
    stream_close(&process->output);
}

const char *process_get_executable_path(void)
{
#ifdef __APPLE__
    static char path[PATH_MAX];
    uint32_t size = sizeof path;
    _NSGetExecutablePath(path, &size);
    return path;
#else
    return "/proc/self/exe"; /* Refers to the running binary even after an upgrade replaces the
                                file. */
#endif
}

void process_restart(const char *const *arguments)
{
    execv(process_get_executable_path(), (char *const *)arguments);
}

/* Returns 0 or an errno value. */
static int spawn_child(long *id, const char *program, const char *const *arguments,
                       const Process *child_streams)
{
    posix_spawn_file_actions_t file_actions;
    pid_t child = 0;

    posix_spawn_file_actions_init(&file_actions);
    posix_spawn_file_actions_adddup2(&file_actions, child_streams->input, STREAM_INPUT);
    posix_spawn_file_actions_adddup2(&file_actions, child_streams->output, STREAM_OUTPUT);
    posix_spawn_file_actions_adddup2(&file_actions, child_streams->control, STREAM_CONTROL);
    int error_number =
        posix_spawnp(&child, program, &file_actions, nullptr, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&file_actions);
    *id = child;
    return error_number;
}

static bool report_start_error(const char *resource, int error_number, Error *err)
{
    errno = error_number;
    return system_report_start_error(resource, err);
}

bool stream_create_pipe(Stream *read_end, Stream *write_end, Error *err)
{
    pthread_mutex_lock(&spawn_mutex);
    bool ok = open_pipe(read_end, write_end) || report_start_error("pipe", errno, err);
    pthread_mutex_unlock(&spawn_mutex);
    return ok;
}

bool stream_open(Stream *out, const char *path, Error *err)
{
    *out = open(path, O_RDONLY | O_CLOEXEC);
    return *out != STREAM_NONE || system_report_file_error("read", path, err);
}

Stream stream_from_socket(uintptr_t socket)
{
    return (Stream)socket;
}

bool process_start(Process *out, const char *program, const char *const *arguments, Error *err)
{
    Process child = {.input = STREAM_NONE, .control = STREAM_NONE, .output = STREAM_NONE};

    *out = child;
    signal(SIGCHLD, SIG_DFL); /* An inherited SIG_IGN would discard the exit status. */
    pthread_mutex_lock(&spawn_mutex);
    bool has_pipes = open_pipe(&child.input, &out->input) &&
                     open_pipe(&child.control, &out->control) &&
                     open_pipe(&out->output, &child.output);
    int error_number =
        has_pipes ? spawn_child(&out->id, program ? program : process_get_executable_path(),
                                arguments, &child)
                  : errno;
    pthread_mutex_unlock(&spawn_mutex);
    close_streams(&child);
    if (!error_number)
        return true;
    close_streams(out);
    out->id = 0;
    return report_start_error("process", error_number, err);
}

int process_wait(Process *process)
{
    int status = 0;

    assert(process->id > 0);
    close_streams(process);
    while (waitpid((pid_t)process->id, &status, 0) < 0 && errno == EINTR)
        continue;
    process->id = 0;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void process_kill(const Process *process)
{
    kill((pid_t)process->id, SIGKILL);
}

void process_init(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void process_ignore_terminal_signals(void)
{
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
}

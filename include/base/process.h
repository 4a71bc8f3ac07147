/* process.h: pipes and child processes. */
#ifndef BASE_PROCESS_H
#define BASE_PROCESS_H

#include "base/buffer.h"

#include <stdint.h>

/* A descriptor of a pipe, file or terminal. A child of process_start() has all four standard
 * streams below. */
typedef int Stream;
enum {
    STREAM_NONE = -1,
    STREAM_INPUT = 0,
    STREAM_OUTPUT = 1,
    STREAM_ERRORS = 2,
    STREAM_CONTROL = 3
};

/* Blocks until at least one byte is available, and appends the available bytes to `out`. Returns
 * false at end of file or on an error. */
bool stream_read(Buffer *out, Stream stream);

/* Writes all `length` bytes. On failure returns false and sets errno, to EPIPE if the read end is
 * closed. */
bool stream_write(Stream stream, const void *bytes, size_t length);

constexpr int WAIT_FOREVER = -1;
constexpr size_t WAIT_MAX_STREAMS = 4;

/* Waits until stream_read() would not block on one of `streams`, and sets ready[i] for each such
 * stream. Ignores STREAM_NONE. Returns false if `timeout_seconds` elapsed first. */
bool stream_wait(bool *ready, const Stream *streams, size_t count, double timeout_seconds);

/* Child processes do not inherit the streams of the next two functions. */

/* stream_wait() reports *write_end as ready once the read end is closed. Fails with UNAVAILABLE. */
[[nodiscard]] bool stream_create_pipe(Stream *read_end, Stream *write_end, Error *err);
/* Opens `path` for reading. Fails with BAD_FILE. */
[[nodiscard]] bool stream_open(Stream *out, const char *path, Error *err);

/* Borrows `socket`. The result is valid only for stream_wait(). */
Stream stream_from_socket(uintptr_t socket);

/* Closes *stream and sets it to STREAM_NONE. Accepts STREAM_NONE. */
void stream_close(Stream *stream);

/* The parent's ends of a child's streams. The child inherits stderr and the environment. */
typedef struct {
    long id;
    Stream input;
    Stream control;
    Stream output;
} Process;

/* Starts `program`, or this executable if it is nullptr. A name without a directory is looked up in
 * PATH. `arguments` is the nullptr-terminated argv, including argv[0]. The caller passes *out to
 * process_wait(). Fails with UNAVAILABLE. */
[[nodiscard]] bool process_start(Process *out, const char *program, const char *const *arguments,
                                 Error *err);

/* Returns a static path that runs this executable. It may be a symlink. */
const char *process_get_executable_path(void);

/* Re-executes this program, which terminates its other threads and releases its locks. If it
 * returns, the caller must exit immediately: on Windows it has started a new process instead. */
void process_restart(const char *const *arguments);

/* Closes the streams of `process` and waits for it to exit. Returns its exit status, or 128 plus
 * the number of the signal that terminated it. */
int process_wait(Process *process);

/* Terminates `process` immediately, as SIGKILL does. The caller must still call process_wait(). */
void process_kill(const Process *process);

/* Call first in main(). Makes a write to a closed pipe or past the file size limit fail instead of
 * terminating the process, and enables ANSI colors in a Windows console. */
void process_init(void);

/* Ignores Ctrl-C and hangups, for a child that shuts down cleanly when its parent exits. */
void process_ignore_terminal_signals(void);

#endif

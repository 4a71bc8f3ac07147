/* Windows cannot wait on an inherited pipe. A stream that is waited on therefore gets a reader
 * thread, which performs one read per request and then sets an event.
 *
 * A Stream is an index into `channels` or, for a socket, a number below STREAM_NONE. */
#include "win32.h"

#include <assert.h>
#include <errno.h>
#include <io.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

constexpr int MAX_STREAMS = 2048;
constexpr DWORD SOCKET_POLL_MS = 50;

typedef struct {
    HANDLE handle;
    HANDLE ready_event; /* Set while `read_ahead` holds the result of a read, which is empty at end
                           of file. */
    HANDLE request_event; /* Requests one read from `reader_thread`. */
    HANDLE reader_thread;
    HANDLE
    writer_ready_event; /* The write end's `ready_event`, set when this read end is closed. */
    bool is_write_end;
    bool is_read_pending;
    atomic_bool is_closing;
    Buffer read_ahead;
} StreamChannel;

static SRWLOCK channels_lock = SRWLOCK_INIT;
static StreamChannel *channels[MAX_STREAMS];

static StreamChannel *create_channel(HANDLE handle)
{
    StreamChannel *channel = memory_allocate(sizeof *channel);

    channel->handle = handle;
    channel->ready_event = CreateEventW(nullptr, TRUE, FALSE, nullptr);
    channel->request_event = CreateEventW(nullptr, FALSE, FALSE, nullptr);
    if (!channel->ready_event || !channel->request_event)
        exit_out_of_memory();
    return channel;
}

static StreamChannel *get_channel(Stream stream)
{
    AcquireSRWLockExclusive(&channels_lock);
    if (!channels[stream]) /* A standard stream, registered on first use. */
        channels[stream] =
            create_channel((HANDLE)_get_osfhandle(stream)); /* NOLINT(performance-*) */
    StreamChannel *channel = channels[stream];
    ReleaseSRWLockExclusive(&channels_lock);
    return channel;
}

Stream win32_create_stream(HANDLE handle)
{
    Stream stream = STREAM_CONTROL + 1;

    AcquireSRWLockExclusive(&channels_lock);
    while (channels[stream])
        if (++stream == MAX_STREAMS)
            exit_out_of_memory();
    channels[stream] = create_channel(handle);
    ReleaseSRWLockExclusive(&channels_lock);
    return stream;
}

HANDLE win32_get_handle(Stream stream)
{
    return get_channel(stream)->handle;
}

Stream stream_from_socket(uintptr_t socket)
{
    return STREAM_NONE - 1 - (Stream)socket;
}

static bool is_socket_ready(Stream stream)
{
    fd_set sockets = {1, {(SOCKET)(STREAM_NONE - 1 - stream)}};
    return select(0, &sockets, nullptr, nullptr, &(struct timeval){}) != 0;
}

static bool read_once(Buffer *out, HANDLE handle)
{
    DWORD count = 0;

    if (win32_is_console(handle))
        return win32_read_console(out, handle);
    /* A zero-length write to a pipe produces a zero-length read, which is not end of file. */
    while (
        ReadFile(handle, buffer_reserve(out, READ_CHUNK_SIZE), READ_CHUNK_SIZE, &count, nullptr) &&
        count == 0 && PeekNamedPipe(handle, nullptr, 0, nullptr, nullptr, nullptr))
        continue;
    out->length += count;
    return count > 0;
}

static DWORD WINAPI run_reader_thread(void *context)
{
    StreamChannel *channel = context;

    while (WaitForSingleObject(channel->request_event, INFINITE) == WAIT_OBJECT_0 &&
           !channel->is_closing) {
        read_once(&channel->read_ahead, channel->handle);
        SetEvent(channel->ready_event);
    }
    return 0;
}

static HANDLE request_read(StreamChannel *channel)
{
    if (channel->is_read_pending || channel->is_write_end)
        return channel->ready_event;
    if (!channel->reader_thread && !(channel->reader_thread = CreateThread(
                                         nullptr, 0, run_reader_thread, channel, 0, nullptr)))
        exit_out_of_memory();
    channel->is_read_pending = true;
    SetEvent(channel->request_event);
    return channel->ready_event;
}

bool stream_read(Buffer *out, Stream stream)
{
    StreamChannel *channel = get_channel(stream);

    if (!channel->is_read_pending)
        return read_once(out, channel->handle);
    WaitForSingleObject(channel->ready_event, INFINITE);
    ResetEvent(channel->ready_event);
    channel->is_read_pending = false;
    size_t length = channel->read_ahead.length;
    buffer_append(out, channel->read_ahead.data, length);
    channel->read_ahead.length = 0;
    return length > 0;
}

bool stream_write(Stream stream, const void *bytes, size_t length)
{
    HANDLE handle = win32_get_handle(stream);

    if (win32_is_console(handle) ? win32_write_console(handle, bytes, length)
                                 : win32_write_all(handle, bytes, length))
        return true;
    DWORD last_error = GetLastError();
    bool is_reader_closed = last_error == ERROR_NO_DATA || last_error == ERROR_BROKEN_PIPE ||
                            last_error == ERROR_PIPE_NOT_CONNECTED;
    errno = is_reader_closed ? EPIPE : last_error == ERROR_DISK_FULL ? ENOSPC : EIO;
    return false;
}

static bool poll_streams(bool *ready, const Stream *streams, size_t count)
{
    bool is_any_ready = false;

    for (size_t i = 0; i < count; i++) {
        if (streams[i] > STREAM_NONE)
            ready[i] =
                WaitForSingleObject(get_channel(streams[i])->ready_event, 0) == WAIT_OBJECT_0;
        else
            ready[i] = streams[i] < STREAM_NONE && is_socket_ready(streams[i]);
        is_any_ready |= ready[i];
    }
    return is_any_ready;
}

bool stream_wait(bool *ready, const Stream *streams, size_t count, double timeout_seconds)
{
    HANDLE events[WAIT_MAX_STREAMS];
    DWORD event_count = 0, max_wait_ms = INFINITE;
    double deadline =
        timeout_seconds < 0 ? INFINITY : platform_get_monotonic_seconds() + timeout_seconds;

    assert(count <= WAIT_MAX_STREAMS);
    for (size_t i = 0; i < count; i++) {
        if (streams[i] > STREAM_NONE)
            events[event_count++] = request_read(get_channel(streams[i]));
        else if (streams[i] < STREAM_NONE)
            max_wait_ms = SOCKET_POLL_MS;
    }
    for (;;) {
        double remaining_ms = ceil((deadline - platform_get_monotonic_seconds()) * 1000);
        DWORD milliseconds = (DWORD)fmin(fmax(remaining_ms, 0), max_wait_ms);
        if (event_count > 0)
            WaitForMultipleObjects(event_count, events, FALSE, milliseconds);
        else
            Sleep(milliseconds);
        if (poll_streams(ready, streams, count))
            return true;
        if (platform_get_monotonic_seconds() >= deadline)
            return false;
    }
}

bool win32_create_pipe(HANDLE *read_end, HANDLE *write_end)
{
    return CreatePipe(read_end, write_end, nullptr, READ_CHUNK_SIZE);
}

bool stream_create_pipe(Stream *read_end, Stream *write_end, Error *err)
{
    HANDLE read_handle, write_handle, current_process = GetCurrentProcess();

    if (!win32_create_pipe(&read_handle, &write_handle))
        return system_report_start_error("pipe", err);
    StreamChannel *read_channel = get_channel(*read_end = win32_create_stream(read_handle));
    StreamChannel *write_channel = get_channel(*write_end = win32_create_stream(write_handle));
    write_channel->is_write_end = true;
    return DuplicateHandle(current_process, write_channel->ready_event, current_process,
                           &read_channel->writer_ready_event, 0, FALSE, DUPLICATE_SAME_ACCESS) ||
           system_report_start_error("pipe", err);
}

bool stream_open(Stream *out, const char *path, Error *err)
{
    HANDLE file = win32_open_file(path, GENERIC_READ, OPEN_EXISTING, 0);

    *out = file ? win32_create_stream(file) : STREAM_NONE;
    return file || system_report_file_error("read", path, err);
}

/* Cancels repeatedly, since the thread may not have started its read yet. */
static void stop_reader_thread(StreamChannel *channel)
{
    channel->is_closing = true;
    SetEvent(channel->request_event);
    do
        CancelIoEx(channel->handle, nullptr);
    while (WaitForSingleObject(channel->reader_thread, 1) == WAIT_TIMEOUT);
    CloseHandle(channel->reader_thread);
}

void stream_close(Stream *stream)
{
    if (*stream == STREAM_NONE)
        return;
    StreamChannel *channel = get_channel(*stream);
    if (channel->reader_thread)
        stop_reader_thread(channel);
    CloseHandle(channel->handle);
    if (channel->writer_ready_event)
        win32_close_handle(SetEvent(channel->writer_ready_event), channel->writer_ready_event);
    CloseHandle(channel->ready_event);
    CloseHandle(channel->request_event);
    buffer_free(&channel->read_ahead);
    free(channel);

    AcquireSRWLockExclusive(&channels_lock);
    channels[*stream] = nullptr;
    ReleaseSRWLockExclusive(&channels_lock);
    *stream = STREAM_NONE;
}

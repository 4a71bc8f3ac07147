#include "protocol.h"

#include <string.h>

typedef struct {
    uint64_t kind;
    uint64_t payload_length;
} FrameHeader;

static_assert(sizeof(FrameHeader) == 16);

static void begin_frame(Buffer *scratch)
{
    buffer_append(scratch, &(FrameHeader){}, sizeof(FrameHeader));
}

/* Appends `tail` and sends the frame in a single write, so that the reader wakes once. */
static bool finish_frame(Stream stream, Buffer *scratch, FrameKind kind, JsonSpan tail)
{
    buffer_append(scratch, tail.text, tail.length);
    FrameHeader header = {kind, scratch->length - sizeof header};
    memcpy(scratch->data, &header, sizeof header);
    bool ok = stream_write(stream, scratch->data, scratch->length);
    buffer_reset(scratch);
    return ok;
}

bool frame_send(Stream stream, Buffer *scratch, FrameKind kind, JsonSpan payload)
{
    begin_frame(scratch);
    return finish_frame(stream, scratch, kind, payload);
}

bool frame_consume(Frame *out, ReadBuffer *input)
{
    FrameHeader header;
    const char *bytes = read_buffer_peek(input, sizeof header);

    if (!bytes)
        return false;
    memcpy(&header, bytes, sizeof header);
    *out = (Frame){(FrameKind)header.kind, {bytes + sizeof header, header.payload_length}};
    return read_buffer_consume(input, sizeof header + header.payload_length) != nullptr;
}

/* A job is encoded as its struct, these strings with their terminators, and the arguments. An empty
 * string represents null. */
static const size_t JOB_STRING_OFFSETS[] = {
    offsetof(WorkerJob, call.tool),
    offsetof(WorkerJob, call.client),
    offsetof(WorkerJob, call.approved_preview_id),
    offsetof(WorkerJob, call.approval_id),
    offsetof(WorkerJob, resource_uri),
    offsetof(WorkerJob, cursor),
    offsetof(WorkerJob, rejection_json),
    offsetof(WorkerJob, added_paths),
};

bool frame_send_job(Stream stream, Buffer *scratch, const WorkerJob *job)
{
    begin_frame(scratch);
    buffer_append(scratch, job, sizeof *job);
    for (size_t i = 0; i < COUNT_OF(JOB_STRING_OFFSETS); i++) {
        const char *string = *(const char *const *)((const char *)job + JOB_STRING_OFFSETS[i]);
        buffer_append_string(scratch, string ? string : "");
        buffer_append_byte(scratch, '\0');
    }
    return finish_frame(stream, scratch, FRAME_JOB, job->arguments);
}

WorkerJob frame_decode_job(const Frame *frame)
{
    WorkerJob job;
    const char *start = frame->payload.text, *cursor = start + sizeof job;

    memcpy(&job, start, sizeof job);
    for (size_t i = 0; i < COUNT_OF(JOB_STRING_OFFSETS); i++) {
        *(const char **)((char *)&job + JOB_STRING_OFFSETS[i]) = *cursor ? cursor : nullptr;
        cursor += strlen(cursor) + 1;
    }
    job.call.arguments = nullptr;
    job.call.row_sink = nullptr;
    job.arguments = (JsonSpan){cursor, frame->payload.length - (size_t)(cursor - start)};
    return job;
}

bool frame_send_result(Stream stream, Buffer *scratch, const CallResult *result, JsonSpan reply)
{
    begin_frame(scratch);
    buffer_append(scratch, result, sizeof *result);
    return finish_frame(stream, scratch, FRAME_RESULT, reply);
}

WorkerEvent frame_decode_event(const Frame *frame)
{
    WorkerEvent event = {.is_finished = frame->kind == FRAME_RESULT, .payload = frame->payload};

    if (event.is_finished) {
        memcpy(&event.result, frame->payload.text, sizeof event.result);
        event.payload.text += sizeof event.result;
        event.payload.length -= sizeof event.result;
    }
    return event;
}

/* protocol.h: the messages between a frontend and its worker. Both are the same build, so structs
 * are sent in their in-memory layout.
 *
 *   input    to the worker     FRAME_SETTINGS first; between jobs, FRAME_JOB or FRAME_CONFIG
 *   control  to the worker     the JobNumber of a job to cancel; EOF means that the frontend exited
 *   output   to the frontend   FRAME_PROGRESS and FRAME_CONFIG; then FRAME_RESULT or FRAME_TIMEOUT
 */
#ifndef WORKER_PROTOCOL_H
#define WORKER_PROTOCOL_H

#include "base/read_buffer.h"
#include "worker/client.h"

/* The exit status of a worker that aborted its job. */
constexpr int EXIT_JOB_ABORTED = 75;

/* Counts the jobs of one process from 1. A cancellation may arrive before or after its job. */
typedef uint32_t JobNumber;

typedef enum {
    FRAME_SETTINGS = 1, /* The output of settings_serialize(). */
    FRAME_JOB,
    FRAME_PROGRESS, /* A message for the user. */
    FRAME_RESULT,
    FRAME_CONFIG,  /* The last valid configuration. The frontend passes it to the next process. */
    FRAME_TIMEOUT, /* The job's timeout in seconds, as a double. Precedes EXIT_JOB_ABORTED. */
} FrameKind;

typedef struct {
    FrameKind kind;
    JsonSpan payload; /* Arbitrary bytes. */
} Frame;

/* These assemble a frame in `scratch` and write it. They return false if the peer has exited. */
bool frame_send(Stream stream, Buffer *scratch, FrameKind kind, JsonSpan payload);
bool frame_send_job(Stream stream, Buffer *scratch, const WorkerJob *job);
bool frame_send_result(Stream stream, Buffer *scratch, const CallResult *result, JsonSpan reply);

/* Returns false if `input` holds no complete frame. The payload borrows from `input`. */
bool frame_consume(Frame *out, ReadBuffer *input);

/* The results borrow from the payload of `frame`. */
WorkerJob frame_decode_job(const Frame *frame);
WorkerEvent frame_decode_event(const Frame *frame);

#endif

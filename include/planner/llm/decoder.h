/* decoder.h: decodes a provider's response stream to the text of the reply.
 *
 * Invariant: the result does not depend on chunk boundaries.
 * Checked by: tests/fuzz/fuzz_stream.c. */
#ifndef PLANNER_LLM_DECODER_H
#define PLANNER_LLM_DECODER_H

#include "planner/llm/provider.h"
#include "json/json.h"

/* The limit for `text` and `refusal` together, and for `line` and `event` together. */
constexpr size_t DECODER_MAX_BYTES = 1 << 20;

typedef enum {
    DECODER_READING,
    DECODER_COMPLETE,       /* The reply ended with one of the provider's `success_reasons`. */
    DECODER_PROVIDER_ERROR, /* The stream contains an error object. */
    DECODER_INVALID,        /* The reply is malformed, too long, incomplete or a refusal. */
} DecoderState;

/* Initialize with {.provider = provider}, and release with decoder_free(). */
typedef struct {
    const LlmProvider *provider;
    DecoderState state;
    Buffer text;
    Buffer error; /* The provider's error object, or the reason for DECODER_INVALID. */
    Buffer refusal;
    Buffer line;
    Buffer event;
    bool is_error_event;
    bool is_after_carriage_return;
} StreamDecoder;

/* Decodes `length` bytes. Input is ignored once `state` is not DECODER_READING. */
void decoder_feed(StreamDecoder *decoder, const char *bytes, size_t length);

/* Call at the end of the stream, to decode an unterminated last line or event. */
void decoder_finish(StreamDecoder *decoder);

void decoder_free(StreamDecoder *decoder);

#endif

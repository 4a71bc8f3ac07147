/* The input is a provider's response stream. The decoded result must not depend on the chunk size.
 */
#include "fuzz.h"

#include "base/string_utils.h"
#include "planner/llm/decoder.h"

static StreamDecoder decode_in_chunks(const LlmProvider *provider, const char *input, size_t length,
                                      size_t chunk_size)
{
    StreamDecoder decoder = {.provider = provider};

    for (size_t offset = 0; offset < length; offset += chunk_size)
        decoder_feed(&decoder, input + offset, MIN_OF(chunk_size, length - offset));
    decoder_finish(&decoder);
    return decoder;
}

static void run_input(const char *input, size_t length)
{
    for (const LlmProvider *provider = llm_providers; provider->name; provider++) {
        StreamDecoder unchunked = decode_in_chunks(provider, input, length, length);
        StreamDecoder chunked = decode_in_chunks(provider, input, length, 1 + length % 7);

        assert_int_equal(chunked.state, unchunked.state);
        assert_string_equal(buffer_get_string(&chunked.text), buffer_get_string(&unchunked.text));
        assert_string_equal(buffer_get_string(&chunked.error), buffer_get_string(&unchunked.error));
        assert_int_equal(unchunked.error.length > 0, unchunked.state >= DECODER_PROVIDER_ERROR);
        assert_true(unchunked.text.length <= length);
        assert_true(utf8_is_valid(buffer_get_string(&unchunked.text), unchunked.text.length));
        decoder_free(&unchunked);
        decoder_free(&chunked);
    }
}

static const Seed seeds[] = {
    SEED("{\"message\":{\"content\":\"é\\ud83d\\ude00\"},\"done\":false}\n{\"done\":true}"),
    SEED("{\"message\":{\"content\":\"a\"}}\r\n{\"error\":\"b\"}\n"),
    SEED("event: x\ndata: {\"delta\":\ndata:{\"text\":\"a\"}}\n\ndata: "
         "{\"type\":\"message_stop\"}\n\n"),
    SEED("data: {\"choices\":[{\"delta\":{\"refusal\":\"a\"},\"finish_reason\":\"stop\"}]}\n\n"),
    SEED("event: error\ndata: {}\n\n"),
    SEED("data: {\"delta\":{\"stop_reason\":\"max_tokens\"}}\r\r"),
    SEED(": c\r\n\r\ndata: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\r\n\r\ndata: [DONE]"),
};

const FuzzTarget fuzz_target = {
    .run = run_input,
    .seeds = seeds,
    .seed_count = COUNT_OF(seeds),
    .dictionary = "data: event: [DONE] \r \n { } [ ] , : \" \\u null true \"error\": \"choices\": "
                  "\"delta\": \"finish_reason\": \"length\"",
    .mutation_count = 10000,
};

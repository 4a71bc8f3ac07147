#include "planner/llm/decoder.h"

#include "base/memory.h"

#include <ctype.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

static void set_invalid(StreamDecoder *decoder, const char *message, const char *detail)
{
    decoder->state = DECODER_INVALID;
    buffer_format(&decoder->error, "%s%s", message, detail);
}

/* Returns "" unless the value at `path` is a string. */
static const char *get_string_at_path(const cJSON *json, const char *path)
{
    for (size_t length; json && *path; path += length + (path[length] == '.')) {
        char key[32] = "";
        length = strcspn(path, ".");
        memcpy(key, path, MIN_OF(length, sizeof key - 1));
        json = isdigit((unsigned char)key[0])
                   ? cJSON_GetArrayItem(json, (int)strtol(key, nullptr, 10))
                   : json_get_member(json, key);
    }
    return json && cJSON_IsString(json) ? json->valuestring : "";
}

static bool is_last_object(const LlmProvider *provider, JsonSpan object)
{
    return provider->end_member &&
           json_span_equals(json_span_get_member(object, provider->end_member),
                            (JsonSpan){provider->end_value, strlen(provider->end_value)});
}

static bool is_success_reason(const LlmProvider *provider, const char *reason)
{
    for (size_t i = 0; i < COUNT_OF(provider->success_reasons); i++)
        if (provider->success_reasons[i] &&
            sqlite3_stricmp(reason, provider->success_reasons[i]) == 0)
            return true;
    return false;
}

/* An unknown or empty `reason` is a failure, because a truncated DELETE may still be valid SQL. */
static void end_reply(StreamDecoder *decoder, const char *reason)
{
    if (decoder->refusal.length > 0)
        set_invalid(decoder, "the model refused: ", buffer_get_string(&decoder->refusal));
    else if (is_success_reason(decoder->provider, reason))
        decoder->state = DECODER_COMPLETE;
    else if (reason[0])
        set_invalid(decoder, "the reply is incomplete, with stop reason ", reason);
    else
        set_invalid(decoder, "the reply may be incomplete: it has no stop reason", "");
}

static void decode_object(StreamDecoder *decoder, const cJSON *object, JsonSpan source)
{
    const LlmProvider *provider = decoder->provider;
    const char *reason = get_string_at_path(object, provider->stop_reason_path);
    const cJSON *error = json_get_member(object, "error");

    if (decoder->is_error_event || (error && !cJSON_IsNull(error))) {
        decoder->state = DECODER_PROVIDER_ERROR;
        buffer_append(&decoder->error, source.text, source.length);
        return;
    }
    buffer_append_string(&decoder->text, get_string_at_path(object, provider->text_path));
    if (provider->refusal_path)
        buffer_append_string(&decoder->refusal, get_string_at_path(object, provider->refusal_path));
    if (reason[0] || is_last_object(provider, source))
        end_reply(decoder, reason);
}

static void decode_payload(StreamDecoder *decoder, const Buffer *payload)
{
    static const char DONE_MARKER[] = "[DONE]\n";
    JsonSpan source = json_span_trim((JsonSpan){payload->data, payload->length});
    cJSON *object = nullptr;

    if (source.length == 0)
        return;
    if (json_span_equals(source, (JsonSpan){DONE_MARKER, strlen(DONE_MARKER)}))
        end_reply(decoder, "");
    else if (json_parse(&object, source.text, source.length, &(Error){}) && cJSON_IsObject(object))
        decode_object(decoder, object, source);
    else
        set_invalid(decoder, "the reply is not in the stream format of provider ",
                    decoder->provider->name);
    cJSON_Delete(object);
}

/* The data of an event includes its type, so the `event:` line matters only for an error. */
static void decode_line(StreamDecoder *decoder)
{
    static const char DATA_PREFIX[] = "data:";
    Buffer *line = &decoder->line;

    if (!decoder->provider->uses_server_sent_events) {
        decode_payload(decoder, line);
    } else if (line->length == 0) {
        decode_payload(decoder, &decoder->event);
        decoder->event.length = 0;
        decoder->is_error_event = false;
    } else if (strcmp(buffer_get_string(line), "event: error") == 0 ||
               strcmp(buffer_get_string(line), "event:error") == 0) {
        decoder->is_error_event = true;
    } else if (strncmp(buffer_get_string(line), DATA_PREFIX, strlen(DATA_PREFIX)) == 0) {
        buffer_append(&decoder->event, line->data + strlen(DATA_PREFIX),
                      line->length - strlen(DATA_PREFIX));
        buffer_append_byte(&decoder->event, '\n');
    }
    line->length = 0;
}

void decoder_feed(StreamDecoder *decoder, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length && decoder->state == DECODER_READING; i++) {
        if (bytes[i] != '\r' && bytes[i] != '\n')
            buffer_append_byte(&decoder->line, bytes[i]);
        else if (bytes[i] == '\r' || !decoder->is_after_carriage_return)
            decode_line(decoder);
        decoder->is_after_carriage_return = bytes[i] == '\r';
        if (decoder->state == DECODER_READING &&
            MAX_OF(decoder->line.length + decoder->event.length,
                   decoder->text.length + decoder->refusal.length) > DECODER_MAX_BYTES)
            set_invalid(decoder, "the reply exceeds the limit of ", "1 MB");
    }
}

void decoder_finish(StreamDecoder *decoder)
{
    decoder_feed(decoder, "\r\r", 2);
}

void decoder_free(StreamDecoder *decoder)
{
    buffer_free(&decoder->text);
    buffer_free(&decoder->error);
    buffer_free(&decoder->refusal);
    buffer_free(&decoder->line);
    buffer_free(&decoder->event);
}

#include "response.h"

constexpr size_t MAX_RESERVED_BYTES = 1600;
constexpr size_t CLOSING_BYTES = sizeof ",\"warnings\":[\"18446744073709551615 more warnings.\"]}";
constexpr size_t MIN_MESSAGE_BYTES = 40;

ReplyWriter reply_open(Buffer *out, size_t max_bytes)
{
    buffer_append_byte(out, '{');
    return (ReplyWriter){.out = out, .members_offset = out->length, .max_bytes = max_bytes};
}

size_t reply_get_byte_budget(const ReplyWriter *reply)
{
    return reply->max_bytes - MIN_OF(reply->max_bytes / 4, MAX_RESERVED_BYTES);
}

bool reply_is_too_large(const ReplyWriter *reply)
{
    return reply->out->length - reply->members_offset + CLOSING_BYTES > reply->max_bytes;
}

void reply_set_error(ReplyWriter *reply, Error *err, const Buffer *details)
{
    const Error original = *err;
    for (size_t size = sizeof err->message; size >= MIN_MESSAGE_BYTES; size = size * 3 / 4) {
        string_format(err->message, size, "%s", original.message);
        string_format(err->hint, MIN_OF(size, sizeof err->hint), "%s", original.hint);
        reply->out->length = reply->members_offset;
        json_write_error(reply->out, "error", err);
        json_write_raw(reply->out, nullptr, details->data, details->length);
        if (!reply_is_too_large(reply))
            break;
    }
}

static void write_warnings(ReplyWriter *reply, const Warnings *warnings)
{
    Buffer *out = reply->out;
    size_t omitted_count = warnings->omitted_count;

    json_open_array(out, "warnings");
    for (size_t i = 0; i < warnings->count; i++) {
        size_t previous_length = out->length;
        json_write_string(out, nullptr, warnings->messages[i]);
        if (reply_is_too_large(reply)) {
            out->length = previous_length;
            omitted_count++;
        }
    }
    if (omitted_count > 0) {
        char summary[CLOSING_BYTES];
        string_format(summary, sizeof summary, "%zu more warning%s.", omitted_count,
                      omitted_count > 1 ? "s" : "");
        json_write_string(out, nullptr, summary);
    }
    json_close_array(out);
}

void reply_close(ReplyWriter *reply, const Warnings *warnings)
{
    if (warnings->count > 0)
        write_warnings(reply, warnings);
    json_close_object(reply->out);
}

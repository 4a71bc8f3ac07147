/* response.h: builds the JSON object of a tool's reply, within --max-bytes. */
#ifndef DISPATCH_RESPONSE_H
#define DISPATCH_RESPONSE_H

#include "base/string_utils.h"
#include "json/json.h"

typedef struct {
    Buffer *out;
    size_t members_offset; /* Just after the opening brace. */
    size_t max_bytes;
} ReplyWriter;

/* Appends the opening brace to `out`. */
ReplyWriter reply_open(Buffer *out, size_t max_bytes);

/* Returns the bytes that a tool may write. The remainder is reserved for warnings or an error. */
size_t reply_get_byte_budget(const ReplyWriter *reply);

bool reply_is_too_large(const ReplyWriter *reply);

/* Replaces all members with `error` and the members in `details`. Truncates the message and the
 * hint in *err until the reply fits. Never truncates `details`, which the caller needs in order to
 * continue, and which the tool has already limited. */
void reply_set_error(ReplyWriter *reply, Error *err, const Buffer *details);

/* Appends the warnings that fit, a count of the others, and the closing brace. */
void reply_close(ReplyWriter *reply, const Warnings *warnings);

#endif

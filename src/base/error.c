#include "base/error.h"

#include "base/string_utils.h"

#include <string.h>

/* Each string is formatted in a temporary and then copied, because the arguments may point into
 * *err. */

bool error_set(Error *err, ErrorCode code, const char *hint, const char *format, ...)
{
    Error result = {.code = code};
    char expanded[sizeof result.message];
    va_list arguments;

    hint_expand(expanded, sizeof expanded, format);
    va_start(arguments, format);
    string_vformat(result.message, sizeof result.message, expanded, arguments);
    va_end(arguments);
    hint_expand(expanded, sizeof expanded, hint ? hint : "");
    /* The hint of `err` is already expanded, and may quote user data. */
    string_format(result.hint, sizeof result.hint, "%s", hint == err->hint ? hint : expanded);
    *err = result;
    return false;
}

bool error_set_hint(Error *err, const char *format, ...)
{
    char hint[sizeof err->hint] = "", expanded[sizeof err->message];
    va_list arguments;

    hint_expand(expanded, sizeof expanded, format);
    va_start(arguments, format);
    string_vformat(hint, sizeof hint, expanded, arguments);
    va_end(arguments);
    memcpy(err->hint, hint, sizeof hint);
    return false;
}

bool error_add_context(Error *err, const char *format, ...)
{
    char context[sizeof err->message / 2]; /* Reserves half for the original message. */
    va_list arguments;

    va_start(arguments, format);
    string_vformat(context, sizeof context, format, arguments);
    va_end(arguments);
    return error_set(err, err->code, err->hint, "%s: %s", context, err->message);
}

const char *error_get_code_name(ErrorCode code)
{
#define ERROR_AS_NAME(name) #name,
    static const char *const names[] = {"NONE", ERROR_CODES(ERROR_AS_NAME)};
    return names[code];
}

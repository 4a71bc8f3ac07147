#include "resolved_argument.h"

void resolved_argument_report(Request *req, const char *name, const char *value, const Error *err)
{
    if (!req->is_user_initiated || err->code != ERR_CONFIRMATION_REQUIRED)
        return;
    json_open_object(req->details, "resolvedArguments");
    json_write_string(req->details, name, value);
    json_close_object(req->details);
}

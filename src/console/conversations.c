/* conversations.c: stores the page's conversations as one opaque JSON document. */
#include "base/paths.h"
#include "context.h"
#include "handlers.h"
#include "optional_file.h"

static const char *get_document_path(HttpExchange *exchange)
{
    const Console *console = exchange->context;

    return path_join(&exchange->arena, console->settings.data_dir, CONVERSATIONS_FILE_NAME);
}

bool console_get_conversations(HttpExchange *exchange, Error *err)
{
    Buffer *out = &exchange->response.body;
    bool ok = read_optional_file(out, get_document_path(exchange), CONVERSATIONS_MAX_BYTES, err);

    if (out->length == 0)
        buffer_append_string(out, "{}");
    return ok;
}

bool console_save_conversations(HttpExchange *exchange, Error *err)
{
    const Console *console = exchange->context;

    buffer_append_string(&exchange->response.body, "{}");
    return http_parse_json_body(exchange, err) &&
           platform_make_directory(console->settings.data_dir, err) &&
           platform_replace_file(get_document_path(exchange), exchange->body.data,
                                 exchange->body.length, err);
}

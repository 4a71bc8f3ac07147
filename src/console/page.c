/* page.c: serves the page's embedded files. */
#include "page.h"

#include "auth.h"
#include "handlers.h"

#include <string.h>

static const char INDEX_NAME[] = "index.html";

static const char *get_content_type(const char *name)
{
    static const char *const content_types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    const char *extension = strrchr(name, '.');

    for (size_t i = 0; extension && i < COUNT_OF(content_types); i++)
        if (strcmp(extension, content_types[i][0]) == 0)
            return content_types[i][1];
    return "application/octet-stream";
}

static const PageFile *find_file(const char *name)
{
    const PageFile *file = page_files;

    while (file->name && strcmp(file->name, name) != 0)
        file++;
    return file->name ? file : nullptr;
}

/* Any local server can set this cookie, so its value is never copied into the page. */
static const char *get_theme(const HttpExchange *exchange)
{
    const char *theme = http_get_cookie(exchange, "localdb_theme");
    return !theme ? "" : strcmp(theme, "dark") == 0 ? "dark" : "light";
}

static void expand_placeholder(HttpExchange *exchange, const char *name)
{
    Buffer *out = &exchange->response.body;
    const PageFile *file = find_file(name);

    if (file)
        buffer_append(out, file->bytes, file->length);
    else if (strcmp(name, "nonce") == 0)
        buffer_append_string(out, exchange->response.style_nonce);
    else if (strcmp(name, "theme") == 0)
        buffer_append_string(out, get_theme(exchange));
    else if (strcmp(name, "sign-in") == 0)
        auth_write_sign_in_tags(exchange);
}

/* Expands each {{name}} in `html`. Inlining the style sheets lets the first paint need no other
 * request. */
static void write_index(HttpExchange *exchange, const char *html)
{
    for (const char *placeholder; (placeholder = strstr(html, "{{"));) {
        size_t length = strcspn(placeholder + 2, "}");
        buffer_append(&exchange->response.body, html, (size_t)(placeholder - html));
        expand_placeholder(exchange, arena_copy(&exchange->arena, placeholder + 2, length));
        html = placeholder + length + 4;
    }
    buffer_append_string(&exchange->response.body, html);
}

bool console_get_page(HttpExchange *exchange, Error *err)
{
    const char *name = exchange->wildcard[0] ? exchange->wildcard : INDEX_NAME;
    const PageFile *file = find_file(name);

    if (!file)
        return error_set(err, ERR_NOT_FOUND, "The console is at /.", "page file /%s does not exist",
                         name);
    exchange->response.content_type = get_content_type(name);
    if (strcmp(name, INDEX_NAME) == 0)
        write_index(exchange, (const char *)file->bytes);
    else
        buffer_append(&exchange->response.body, file->bytes, file->length);
    return true;
}

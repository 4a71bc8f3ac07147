/* The input is the fields of a request to the console, one per line. Only the page is served
 * without both the cookie and the API key, and only the token yields them, once. */
#include "fuzz.h"

#include "../../src/console/handlers.h"
#include "../../src/console/routes.h"

#define REPEAT_8(string) string string string string string string string string
#define COOKIE REPEAT_8("cookie")
#define KEY REPEAT_8("thekey")
#define TOKEN REPEAT_8("ticket")

enum {
    FIELD_METHOD,
    FIELD_PATH,
    FIELD_HOST,
    FIELD_ORIGIN,
    FIELD_SITE,
    FIELD_DESTINATION,
    FIELD_KEY,
    FIELD_COOKIE,
    FIELD_TOKEN,
    FIELD_COUNT
};

static const struct {
    HttpFieldKind kind;
    const char *name;
} FIELD_NAMES[FIELD_COUNT] = {
    [FIELD_HOST] = {HTTP_FIELD_HEADER, "Host"},
    [FIELD_ORIGIN] = {HTTP_FIELD_HEADER, "Origin"},
    [FIELD_SITE] = {HTTP_FIELD_HEADER, "Sec-Fetch-Site"},
    [FIELD_DESTINATION] = {HTTP_FIELD_HEADER, "Sec-Fetch-Dest"},
    [FIELD_KEY] = {HTTP_FIELD_HEADER, "X-Console-Key"},
    [FIELD_COOKIE] = {HTTP_FIELD_COOKIE, "localdb_7"},
    [FIELD_TOKEN] = {HTTP_FIELD_QUERY, "token"},
};

/* After FIELD_PATH, an empty line gives nullptr. */
static const char *fields[FIELD_COUNT];

static bool has_value(int field, const char *value)
{
    return fields[field] && strcmp(fields[field], value) == 0;
}

static const char *get_field(void *, HttpFieldKind kind, const char *name)
{
    for (int i = FIELD_HOST; i < FIELD_COUNT; i++)
        if (FIELD_NAMES[i].kind == kind && strcmp(FIELD_NAMES[i].name, name) == 0)
            return fields[i];
    return nullptr;
}

static void check_accepted_request(HttpExchange *exchange, bool is_token_valid)
{
    bool has_cookie = has_value(FIELD_COOKIE, COOKIE);

    assert_true(has_value(FIELD_HOST, "127.0.0.1:7") || has_value(FIELD_HOST, "localhost:7"));
    assert_true(!fields[FIELD_ORIGIN] ||
                strcmp(fields[FIELD_ORIGIN] + strlen("http://"), fields[FIELD_HOST]) == 0);
    if (exchange->route->handle != console_get_page) {
        assert_true(has_cookie && has_value(FIELD_KEY, KEY));
        return;
    }
    assert_true(has_cookie || is_token_valid);
    console_get_page(exchange, &(Error){});
    assert_true(is_token_valid || (!exchange->response.set_cookie &&
                                   !strstr(buffer_get_string(&exchange->response.body), KEY)));
}

static void run_input(const char *input, size_t /* length */)
{
    Console console = {.token = {TOKEN}, .cookie = {COOKIE}, .api_key = {KEY}};
    HttpApplication application = console_create_application(&console);
    HttpConnection connection = {.get_field = get_field, .socket = STREAM_NONE, .server_port = 7};

    for (int i = 0; i < FIELD_COUNT; i++) {
        size_t length = strcspn(input, "\n");
        fields[i] =
            length > 0 || i <= FIELD_PATH ? arena_copy(&console.arena, input, length) : nullptr;
        input += length + (input[length] != '\0');
    }
    for (int attempt = 0; attempt < 2; attempt++) {
        HttpExchange *exchange = http_exchange_new(&console, connection);
        Error err;
        if (http_route_request(exchange, &application, fields[FIELD_METHOD], fields[FIELD_PATH],
                               &err))
            check_accepted_request(exchange, attempt == 0 && has_value(FIELD_TOKEN, TOKEN));
        http_exchange_free(exchange);
    }
    arena_free(&console.arena);
}

static const Seed seeds[] = {
    SEED("GET\n/\n127.0.0.1:7\n\ncross-site\ndocument\n\n\n" TOKEN),
    SEED("GET\n/\nlocalhost:7\n\n\n\n\n" COOKIE "\n" TOKEN),
    SEED("GET\n/main.js\nlocalhost:7\n\nsame-origin\nscript\n\n" COOKIE),
    SEED("GET\n/api/settings\nlocalhost:7\n\n\n\n\n" COOKIE "\n" TOKEN),
    SEED("POST\n/api/approvals/1/apply\n127.0.0.1:7\nhttp://127.0.0.1:7\nsame-origin\n\n" KEY
         "\n" COOKIE),
};

const FuzzTarget fuzz_target = {
    .run = run_input,
    .seeds = seeds,
    .seed_count = COUNT_OF(seeds),
    .dictionary =
        "GET PUT POST / .. * /api/ /api/tool/ /reject index.html none null \n " COOKIE " " KEY,
    .mutation_count = 10000,
};

#include "http_client.h"

#include "base/library.h"
#include "base/memory.h"
#include "base/thread.h"
#include "base/version.h"

#include <curl/curl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

/* A local model may take minutes to load before it sends its first token. */
constexpr long CONNECT_TIMEOUT_SECONDS = 10;
constexpr long IDLE_TIMEOUT_SECONDS = 300;
constexpr long TOTAL_TIMEOUT_SECONDS = 900;

static struct {
    bool is_loaded;
    CURL *(*init)(void);
    CURLcode (*setopt)(CURL *, CURLoption, ...);
    CURLcode (*perform)(CURL *);
    CURLcode (*getinfo)(CURL *, CURLINFO, ...);
    void (*cleanup)(CURL *);
    const char *(*strerror)(CURLcode);
    struct curl_slist *(*slist_append)(struct curl_slist *, const char *);
    void (*slist_free_all)(struct curl_slist *);
    CURLU *(*url)(void);
    CURLUcode (*url_set)(CURLU *, CURLUPart, const char *, unsigned);
    CURLUcode (*url_get)(CURLU *, CURLUPart, char **, unsigned);
    void (*url_cleanup)(CURLU *);
    void (*free_string)(void *);
} curl;

static const Library LIBCURL = {
    .file_names = (const char *const[]){"libcurl.so.4", "libcurl.4.dylib", nullptr},
    .functions =
        (const LibraryFunction[]){
            {"curl_easy_init", &curl.init},
            {"curl_easy_setopt", &curl.setopt},
            {"curl_easy_perform", &curl.perform},
            {"curl_easy_getinfo", &curl.getinfo},
            {"curl_easy_cleanup", &curl.cleanup},
            {"curl_easy_strerror", &curl.strerror},
            {"curl_slist_append", &curl.slist_append},
            {"curl_slist_free_all", &curl.slist_free_all},
            {"curl_url", &curl.url},
            {"curl_url_set", &curl.url_set},
            {"curl_url_get", &curl.url_get},
            {"curl_url_cleanup", &curl.url_cleanup},
            {"curl_free", &curl.free_string},
            {},
        },
    .install_hint = "Model providers require libcurl: install your system's curl package.",
};

typedef struct {
    CURL *handle;
    const HttpClientRequest *request;
    HttpClientResponse *response;
    bool is_stopped_by_callback;
} CurlTransfer;

bool http_client_is_loopback_host(const char *host)
{
    static const char *const patterns[] = {"localhost",    "localhost.",     "%.localhost",
                                           "%.localhost.", "0.0.0.0",        "[::]",
                                           "[::1]",        "[::ffff:127.%]", "[::ffff:7f__:%]"};

    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (sqlite3_strlike(patterns[i], host, 0) == 0)
            return true;
    return strncmp(host, "127.", strlen("127.")) == 0 && !host[strspn(host, "0123456789.")];
}

/* libcurl's parser removes the userinfo, and normalizes addresses such as 0x7f.1. */
static bool is_loopback_url(const char *url)
{
    CURLU *parsed_url = curl.url();
    char *host = nullptr;

    if (!parsed_url)
        exit_out_of_memory();
    bool is_loopback = curl.url_set(parsed_url, CURLUPART_URL, url, 0) == CURLUE_OK &&
                       curl.url_get(parsed_url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                       http_client_is_loopback_host(host);
    curl.free_string(host);
    curl.url_cleanup(parsed_url);
    return is_loopback;
}

/* Returns the value in the header `line` if it starts with `prefix`, and otherwise "". */
static const char *get_header_value(const char *line, const char *prefix)
{
    size_t length = strlen(prefix);
    return sqlite3_strnicmp(line, prefix, (int)length) == 0
               ? line + length + strspn(line + length, " \t")
               : "";
}

static size_t on_header_line(const char *bytes, size_t size, size_t count, void *context)
{
    HttpClientResponse *response = context;
    char line[64] = "";

    memcpy(line, bytes, MIN_OF(size * count, sizeof line - 1));
    line[strcspn(line, "\r\n")] = '\0';
    const char *should_retry = get_header_value(line, "x-should-retry:");
    double delay_ms = strtod(get_header_value(line, "retry-after-ms:"), nullptr);
    if (strcmp(should_retry, "true") == 0)
        response->retry_directive = RETRY_REQUESTED;
    if (strcmp(should_retry, "false") == 0)
        response->retry_directive = RETRY_FORBIDDEN;
    if (delay_ms > 0)
        response->retry_after_seconds = delay_ms / 1000;
    return size * count;
}

static size_t on_body_chunk(char *bytes, size_t size, size_t count, void *context)
{
    CurlTransfer *transfer = context;
    const HttpClientRequest *request = transfer->request;
    long status = 0;

    curl.getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
    transfer->is_stopped_by_callback =
        !request->on_body(request->context, status, bytes, size * count);
    return transfer->is_stopped_by_callback ? 0 : size * count;
}

static int on_progress(void *context, curl_off_t /* download_total */, curl_off_t /* downloaded */,
                       curl_off_t /* upload_total */, curl_off_t /* uploaded */)
{
    const HttpClientRequest *request = context;

    return request->is_cancelled(request->context);
}

static CURLcode perform_transfer(CurlTransfer *transfer)
{
    const HttpClientRequest *request = transfer->request;
    CURL *handle = transfer->handle;
    struct curl_slist *headers = nullptr;

    for (const char *const *header = request->headers; *header; header++)
        if (!(headers = curl.slist_append(headers, *header)))
            exit_out_of_memory();
    curl.setopt(handle, CURLOPT_URL, request->url);
    if (is_loopback_url(request->url))
        curl.setopt(handle, CURLOPT_PROXY, "");
    curl.setopt(handle, CURLOPT_HEADERFUNCTION, on_header_line);
    curl.setopt(handle, CURLOPT_HEADERDATA, transfer->response);
    curl.setopt(handle, CURLOPT_USERAGENT, "localdb/" LOCALDB_VERSION);
    curl.setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl.setopt(handle, CURLOPT_POSTFIELDS, request->body->data);
    curl.setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->length);
    curl.setopt(handle, CURLOPT_WRITEFUNCTION, on_body_chunk);
    curl.setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl.setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl.setopt(handle, CURLOPT_XFERINFODATA, request);
    curl.setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl.setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.setopt(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
    curl.setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.setopt(handle, CURLOPT_LOW_SPEED_TIME, IDLE_TIMEOUT_SECONDS);
    curl.setopt(handle, CURLOPT_TIMEOUT, TOTAL_TIMEOUT_SECONDS);
    CURLcode code = curl.perform(handle);
    curl.slist_free_all(headers);
    return code;
}

/* The first curl_easy_init() initializes libcurl, which is not thread-safe in older versions. */
static CURL *open_handle(Error *err)
{
    static StaticMutex mutex;
    CURL *handle = nullptr;

    mutex_lock(mutex_get_static(&mutex));
    curl.is_loaded = curl.is_loaded || library_load(&LIBCURL, err);
    if (curl.is_loaded && !(handle = curl.init()))
        error_set(err, ERR_UNAVAILABLE, LIBCURL.install_hint, "curl_easy_init() failed");
    mutex_unlock(mutex);
    return handle;
}

bool http_client_post(HttpClientResponse *out, const HttpClientRequest *request, Error *err)
{
    CurlTransfer transfer = {.request = request, .response = out};
    curl_off_t retry_after = 0;

    *out = (HttpClientResponse){};
    if (!(transfer.handle = open_handle(err)))
        return false;
    CURLcode code = perform_transfer(&transfer);
    curl.getinfo(transfer.handle, CURLINFO_RESPONSE_CODE, &out->status);
    curl.getinfo(transfer.handle, CURLINFO_RETRY_AFTER, &retry_after);
    curl.cleanup(transfer.handle);
    if (out->retry_after_seconds == 0)
        out->retry_after_seconds = (double)retry_after;
    return code == CURLE_OK || transfer.is_stopped_by_callback ||
           error_set(err, ERR_UNAVAILABLE, "Check the base URL, and that the server is running.",
                     "%s", curl.strerror(code));
}

/* audit.c: searches the audit log and then its rotated files, newest entry first. */
#include "base/paths.h"
#include "config/config.h"
#include "context.h"
#include "dispatch/audit_file.h"
#include "handlers.h"
#include "optional_file.h"

#include <ctype.h>
#include <stdlib.h>

constexpr long DEFAULT_ENTRY_LIMIT = 200;
constexpr size_t MAX_LOG_BYTES = 256 * MEGABYTE;

typedef struct {
    Buffer *out;
    const char *pattern;
    const char *escaped_pattern; /* `pattern` as it appears inside a JSON string. */
    long remaining_entries;
} AuditSearch;

static bool contains_ignoring_case(const char *line, size_t length, const char *pattern)
{
    for (size_t start = 0; start < length; start++) {
        size_t matched = 0;
        while (pattern[matched] && start + matched < length &&
               tolower((unsigned char)line[start + matched]) ==
                   tolower((unsigned char)pattern[matched]))
            matched++;
        if (!pattern[matched])
            return true;
    }
    return false;
}

/* Skips a line that is not valid JSON, since a crash or a full disk can truncate one. */
static void append_if_matching(AuditSearch *search, const char *line, size_t length)
{
    cJSON *entry = nullptr;

    if ((contains_ignoring_case(line, length, search->pattern) ||
         contains_ignoring_case(line, length, search->escaped_pattern)) &&
        json_parse(&entry, line, length, &(Error){})) {
        json_write_raw(search->out, nullptr, line, length);
        search->remaining_entries--;
    }
    cJSON_Delete(entry);
}

static bool search_file(AuditSearch *search, const char *path, Error *err)
{
    Buffer contents = {};
    bool ok =
        search->remaining_entries == 0 || read_optional_file(&contents, path, MAX_LOG_BYTES, err);

    for (size_t end = contents.length; ok && end > 0 && search->remaining_entries > 0;) {
        size_t start = end;
        while (start > 0 && contents.data[start - 1] != '\n')
            start--;
        append_if_matching(search, contents.data + start, end - start);
        end = start > 0 ? start - 1 : 0;
    }
    buffer_free(&contents);
    return ok;
}

static bool search_log(AuditSearch *search, Arena *arena, const char *log_path, Error *err)
{
    const char *directory = path_get_directory(arena, log_path);
    const char **names;
    size_t count = 0;
    bool ok = search_file(search, log_path, err);

    if (ok && platform_list_directory(&names, arena, directory, err))
        while (names[count])
            count++;
    while (ok && count-- > 0)
        if (audit_is_rotated_name(names[count], path_get_basename(log_path)))
            ok = search_file(search, path_join(arena, directory, names[count]), err);
    return ok;
}

static const char *escape_json_string(Arena *arena, const char *string)
{
    Buffer quoted = {};

    json_write_string(&quoted, nullptr, string);
    const char *escaped = arena_copy(arena, quoted.data + 1, quoted.length - 2);
    buffer_free(&quoted);
    return escaped;
}

bool console_search_audit_log(HttpExchange *exchange, Error *err)
{
    const Console *console = exchange->context;
    const char *query = http_get_query_parameter(exchange, "q"), *pattern = query ? query : "";
    const char *limit = http_get_query_parameter(exchange, "limit");
    AuditSearch search = {&exchange->response.body, pattern,
                          escape_json_string(&exchange->arena, pattern),
                          limit ? strtol(limit, nullptr, 10) : DEFAULT_ENTRY_LIMIT};
    ConfigFile file = {};

    if (search.remaining_entries < 1)
        return error_set(err, ERR_BAD_ARGUMENT, "Omit `limit`, or pass a positive integer.",
                         "`limit` must be at least 1, not '%s'", limit);
    search.remaining_entries = MIN_OF(search.remaining_entries, CONSOLE_MAX_ROWS);
    config_file_refresh(&file, &console->settings);
    *err = file.error;
    json_open_object(search.out, nullptr);
    json_open_array(search.out, "entries");
    bool ok =
        file.is_loaded && search_log(&search, &exchange->arena, file.config.audit.log_path, err);
    json_close_array(search.out);
    json_close_object(search.out);
    config_file_free(&file);
    return ok;
}

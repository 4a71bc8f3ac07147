#include "db/compatibility.h"

#include "base/bytes.h"
#include "base/string_utils.h"
#include "db/connection.h"
#include "db/live_page_source.h"
#include "sql/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

constexpr double STRUCTURE_CHECK_SECONDS = 2;

static const char READ_SCHEMA_SQL[] = "SELECT 1 FROM sqlite_schema LIMIT 1";

int compatibility_read_version(Database *database)
{

    LivePageSource live;
    Error ignored;
    uint32_t version = 0;
    if (live_open(&live, database, &ignored) && live.pages.page_count) {
        /* pages_read() would normalize the version field. */
        uint8_t *page = memory_resize(nullptr, live.pages.page_size);
        if (live.pages.read(&live.pages, 1, 1, page, &ignored) && pages_is_header_current(page))
            version = bytes_get32(page + DATABASE_HEADER_LIBRARY_VERSION);
        free(page);
    }
    live_close(&live);
    return version >= 3'000'000 && version < 100'000'000 ? (int)version : 0;
}

bool compatibility_add_version(Error *err, int version)
{
    return version &&
           error_set(err, err->code, err->hint,
                     "%s; the application last wrote the file with SQLite %d.%d.%d", err->message,
                     version / 1'000'000, version / 1000 % 1000, version % 1000);
}

/* Checks the rules that apply in every version of SQLite: quotes and parentheses are balanced, and
 * there are no control characters or invalid UTF-8 outside of quotes. */
static bool is_lexically_valid(const char *sql, size_t length)
{
    Lexer lexer = lexer_init(sql, length);
    int depth = 0;
    for (Token token; depth >= 0 && (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        if ((token.kind == TOKEN_UNCLOSED && token.text[0] != '/') ||
            (token.kind == TOKEN_SYMBOL && iscntrl((unsigned char)token.text[0])) ||
            (token.kind == TOKEN_WORD && !utf8_is_valid(token.text, token.length)))
            return false;
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
    }
    return depth == 0;
}

static bool check_definitions(sqlite3 *db, Error *err)
{
    sqlite3_stmt *rows;
    bool ok = connection_prepare(&rows, db, err,
                                 "SELECT name, sql FROM sqlite_schema WHERE sql NOT NULL");
    while (ok && connection_next_row(rows, &ok, err)) {
        const char *sql = connection_get_text(rows, 1);
        ok = is_lexically_valid(sql, (size_t)sqlite3_column_bytes(rows, 1)) ||
             connection_fail_corrupt(err, "the definition of '%s' in the schema is corrupt",
                                     connection_get_text(rows, 0));
    }
    sqlite3_finalize(rows);
    return ok;
}

/* The first row of quick_check lists the errors in b-trees and in the freelist, one per line. The
 * pages of an unparsed object are reported as unused, which is not corruption. */
static bool check_pages(sqlite3 *db, Error *err)
{
    static const char heading[] = "*** in database main ***\n";
    Arena arena = {};
    sqlite3_stmt *rows = nullptr;
    bool ok = connection_exec(db, err, "PRAGMA ignore_check_constraints=ON") &&
              connection_prepare(&rows, db, err, "PRAGMA main.quick_check(%d)", INT32_MAX);
    if (ok && connection_next_row(rows, &ok, err) &&
        strncmp(connection_get_text(rows, 0), heading, strlen(heading)) == 0) {
        for (const char *end = connection_get_text(rows, 0) + strlen(heading) - 1; ok && *end;) {
            size_t length = strcspn(++end, "\n");
            const char *line = arena_copy(&arena, end, length);
            ok = strstr(line, "never used") || strstr(line, "max rootpage") ||
                 connection_fail_corrupt(err, "database disk image is malformed: %s", line);
            end += length;
        }
    }
    sqlite3_finalize(rows);
    arena_free(&arena);
    return ok;
}

static int is_past_deadline(void *deadline)
{
    return platform_get_monotonic_seconds() > *(double *)deadline;
}

/* Returns true, and sets `err`, only if corruption was found before the time limit. */
static bool find_corruption(sqlite3 *db, Error *err)
{
    double deadline = platform_get_monotonic_seconds() + STRUCTURE_CHECK_SECONDS;
    Error corruption;
    connection_ignore_schema_errors(db);
    sqlite3_progress_handler(db, CONNECTION_STEPS_PER_CHECK, is_past_deadline, &deadline);
    bool is_corrupt = !(check_definitions(db, &corruption) && check_pages(db, &corruption)) &&
                      corruption.code == ERR_NOT_A_DATABASE;
    sqlite3_progress_handler(db, 0, nullptr, nullptr);
    if (is_corrupt)
        *err = corruption;
    return is_corrupt;
}

SchemaStatus compatibility_check_schema(const char *path, Error *err)
{
    sqlite3 *db;
    Error failure;
    SchemaStatus status = SCHEMA_PARSED;
    if (!(connection_open(&db, path, ACCESS_READ, nullptr, &failure) &&
          connection_exec(db, &failure, READ_SCHEMA_SQL)) &&
        failure.code == ERR_UNSUPPORTED_SCHEMA) {
        /* With a newer file format, SQLite reads no page. */
        bool can_read_pages = db && sqlite3_errcode(db) != SQLITE_NOTADB;
        status =
            can_read_pages && find_corruption(db, &failure) ? SCHEMA_CORRUPT : SCHEMA_UNSUPPORTED;
        *err = failure;
    }
    sqlite3_close(db);
    return status;
}

/* Without a WAL the file is opened as immutable. With one, the side files exist already, and a read
 * needs no lock that a writer holds. */
bool compatibility_has_parse_error(const char *path)
{
    Buffer name = {};
    buffer_format(&name, "%s-wal", path);
    bool has_wal = platform_stat(nullptr, buffer_get_string(&name)) != FILE_MISSING;
    name.length = 0;
    buffer_append_string(&name, "file:");
    for (const char *byte = path; *byte; byte++)
        buffer_format(&name, "%%%02x", (unsigned char)*byte);
    buffer_append_string(&name, has_wal ? "" : "?immutable=1");

    sqlite3 *db;
    Error err = {};
    if (sqlite3_open_v2(buffer_get_string(&name), &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI,
                        nullptr) == SQLITE_OK)
        (void)connection_exec(db, &err, READ_SCHEMA_SQL);
    sqlite3_close(db);
    buffer_free(&name);
    return err.code == ERR_UNSUPPORTED_SCHEMA;
}

/* The benchmark's in-process baselines and its external writer. Reads one command per line from
 * stdin, with tab-separated fields:
 *
 *   sql PATH SQL      run a script, on a connection that stays open for the next command
 *   backup PATH -     back the database up into :memory:
 *   copy FROM TO      copy a file, checksum it with BLAKE2b, and sync the copy
 *   compare A B       count the blocks that differ between two files
 *
 * A process opens at most one database. Each command prints one line of JSON. Any failure exits
 * with EXIT_FAILURE. */
#include <sodium.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

constexpr int CHUNK_BYTES = 256 * 1024;
constexpr int BLOCK_BYTES = 4096;

typedef struct {
    long long value; /* The last row's first column, or the pages, bytes or blocks counted. */
    long long changed_row_count;
    int pages_written;
} BaselineResult;

static unsigned char chunk[CHUNK_BYTES], other_chunk[CHUNK_BYTES];

static void exit_unless(bool ok, const char *message)
{
    if (ok)
        return;
    fprintf(stderr, "baseline failed: %s\n", message);
    exit(EXIT_FAILURE);
}

static void require_status(sqlite3 *db, int status, int expected)
{
    exit_unless(status == expected, sqlite3_errmsg(db));
}

static double get_monotonic_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static sqlite3 *open_database(const char *path)
{
    sqlite3 *db = nullptr;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    exit_unless(sqlite3_open_v2(path, &db, flags, nullptr) == SQLITE_OK, path);
    sqlite3_busy_timeout(db, 30000);
    require_status(db, sqlite3_exec(db, "PRAGMA synchronous=FULL", nullptr, nullptr, nullptr),
                   SQLITE_OK);
    return db;
}

static BaselineResult run_sql(sqlite3 *db, const char *sql)
{
    BaselineResult result = {};
    long long changes_before = sqlite3_total_changes64(db);
    int unused;
    while (*sql) {
        sqlite3_stmt *statement = nullptr;
        require_status(db, sqlite3_prepare_v2(db, sql, -1, &statement, &sql), SQLITE_OK);
        while (statement && sqlite3_step(statement) == SQLITE_ROW)
            result.value = sqlite3_column_int64(statement, 0);
        require_status(db, sqlite3_finalize(statement), SQLITE_OK);
    }
    result.changed_row_count = sqlite3_total_changes64(db) - changes_before;
    sqlite3_db_status(db, SQLITE_DBSTATUS_CACHE_WRITE, &result.pages_written, &unused, true);
    return result;
}

static BaselineResult backup_database(sqlite3 *destination, sqlite3 *source)
{
    sqlite3_backup *backup = sqlite3_backup_init(destination, "main", source, "main");
    exit_unless(backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE, "backup");
    BaselineResult result = {.value = sqlite3_backup_pagecount(backup)};
    sqlite3_backup_finish(backup);
    return result;
}

static FILE *open_file(const char *path, const char *mode)
{
    FILE *file = path ? fopen(path, mode) : nullptr;
    exit_unless(file != nullptr && setvbuf(file, nullptr, _IONBF, 0) == 0,
                path ? path : "missing path");
    return file;
}

static BaselineResult copy_file(const char *from_path, const char *to_path)
{
    BaselineResult result = {};
    FILE *from = open_file(from_path, "rb"), *to = open_file(to_path, "wb");
    crypto_generichash_state hash;
    unsigned char digest[crypto_generichash_BYTES];
    crypto_generichash_init(&hash, nullptr, 0, sizeof digest);
    while (!feof(from) && !ferror(from)) {
        size_t size = fread(chunk, 1, sizeof chunk, from);
        crypto_generichash_update(&hash, chunk, size);
        result.value += (long long)fwrite(chunk, 1, size, to);
    }
    crypto_generichash_final(&hash, digest, sizeof digest);
    exit_unless(fsync(fileno(to)) == 0, "fsync");
    fclose(from);
    fclose(to);
    return result;
}

static BaselineResult compare_files(const char *first_path, const char *second_path)
{
    BaselineResult result = {};
    FILE *first = open_file(first_path, "rb"), *second = open_file(second_path, "rb");
    while (!feof(first) && !ferror(first)) {
        size_t size = fread(chunk, 1, sizeof chunk, first);
        exit_unless(fread(other_chunk, 1, size, second) == size, "the second file is shorter");
        for (size_t offset = 0; offset + BLOCK_BYTES <= size; offset += BLOCK_BYTES)
            result.value += memcmp(chunk + offset, other_chunk + offset, BLOCK_BYTES) != 0;
    }
    fclose(first);
    fclose(second);
    return result;
}

/* The reported time excludes opening and closing connections. */
static void run_command(sqlite3 **db, const char *command, const char *path, const char *argument)
{
    bool is_sql = strcmp(command, "sql") == 0, is_backup = strcmp(command, "backup") == 0;
    if (!*db && (is_sql || is_backup))
        *db = open_database(path);
    sqlite3 *memory_db = is_backup ? open_database(":memory:") : nullptr;
    double start_ms = get_monotonic_ms();
    BaselineResult result = is_sql                         ? run_sql(*db, argument)
                            : is_backup                    ? backup_database(memory_db, *db)
                            : strcmp(command, "copy") == 0 ? copy_file(path, argument)
                                                           : compare_files(path, argument);
    double elapsed_ms = get_monotonic_ms() - start_ms;
    sqlite3_close(memory_db);
    printf("{\"ms\":%.6f,\"value\":%lld,\"changes\":%lld,\"pagesWritten\":%d}\n", elapsed_ms,
           result.value, result.changed_row_count, result.pages_written);
    fflush(stdout);
}

int main(void)
{
    sqlite3 *db = nullptr;
    char *line = nullptr;
    size_t capacity = 0;
    exit_unless(sodium_init() >= 0, "sodium_init");
    while (getline(&line, &capacity, stdin) > 0) {
        char *remaining = line;
        const char *command = strsep(&remaining, "\t"), *path = strsep(&remaining, "\t");
        exit_unless(remaining != nullptr, "expected three tab-separated fields");
        run_command(&db, command, path, strsep(&remaining, "\n"));
    }
    free(line);
    return sqlite3_close(db) == SQLITE_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

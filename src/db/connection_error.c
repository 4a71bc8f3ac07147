/* connection_error.c: maps SQLite result codes to Error codes and hints. */
#include "db/connection.h"

#include "base/bytes.h"
#include "base/deadline.h"
#include "base/memory.h"
#include "base/string_utils.h"
#include "db/dependents.h"
#include "db/pages.h"
#include "db/vfs/error.h"
#include "db/vfs/file.h"

#include <string.h>

static const char corrupt_hint[] =
    "Check the path. If the file is corrupt, {tool:restore_snapshot} can restore an earlier state.";

static const char unsupported_hint[] =
    "The database needs a newer SQLite. Upgrade localdb, or use the application to read and change "
    "it. Nothing was changed.";

static const char missing_entry_cause[] = "an index has no entry for a row of its table";

bool connection_is_missing_index_entry(const Error *err)
{
    return err->code == ERR_NOT_A_DATABASE && strstr(err->message, missing_entry_cause);
}

bool connection_fail_corrupt(Error *err, const char *format, ...)
{
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    string_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    return error_set(err, ERR_NOT_A_DATABASE, corrupt_hint, "%s", message);
}

/* The first match is used, so extended codes precede their primary codes. */
static const struct {
    int sqlite_code;
    ErrorCode code;
    const char *cause; /* Replaces SQLite's message where that is misleading or vague. */
    const char *hint;
} error_mappings[] = {
    {SQLITE_READONLY_DIRECTORY, ERR_READ_ONLY,
     "the database's directory is not writable, and SQLite needs its WAL or journal files there",
     "Make the directory writable, or work on a copy of the database."},
    {SQLITE_READONLY_ROLLBACK, ERR_READ_ONLY,
     "a program crashed while writing, and its journal has not been rolled back yet",
     "Open the database once with write access, then try again."},
    {SQLITE_READONLY_DBMOVED, ERR_DATABASE_BUSY, "the file was replaced during the call",
     "Try again."},
    {SQLITE_READONLY, ERR_READ_ONLY, nullptr,
     "The file, its directory and its -wal and -shm files must be writable; those two have the "
     "permissions that the file had when they were created. Only execute can write."},
    {SQLITE_BUSY, ERR_DATABASE_BUSY, "another program holds a lock on the database",
     "Nothing was changed. Try again when it has finished its transaction."},
    {SQLITE_PROTOCOL, ERR_DATABASE_BUSY, nullptr, "Nothing was changed. Try again."},
    {SQLITE_NOMEM, ERR_LIMIT_EXCEEDED, "the SQL needs more memory than the limit of 512 MB",
     "Reduce the rows that are sorted, grouped or concatenated: add a WHERE or a LIMIT."},
    {SQLITE_TOOBIG, ERR_LIMIT_EXCEEDED, "a value or row is larger than the limit of 200 MB",
     "Process the value in parts, for example with substr()."},
    {SQLITE_FULL, ERR_LIMIT_EXCEEDED, nullptr, "Nothing was changed. Free some disk space."},
    {SQLITE_IOERR_SHMSIZE, ERR_LIMIT_EXCEEDED, "the -shm file cannot grow: the disk is full",
     "Nothing was changed. Free some disk space."},
    {SQLITE_NOTADB, ERR_NOT_A_DATABASE, "the file is not a SQLite database, or is encrypted",
     corrupt_hint},
    {SQLITE_CORRUPT_VTAB, ERR_QUERY_ERROR, "the index of a virtual table does not match its rows",
     "Rebuild a full-text index with INSERT INTO t(t) VALUES('rebuild')."},
    {SQLITE_CORRUPT_INDEX, ERR_NOT_A_DATABASE, missing_entry_cause, corrupt_hint},
    {SQLITE_CORRUPT, ERR_NOT_A_DATABASE, nullptr, corrupt_hint},
    {SQLITE_CANTOPEN, ERR_UNAVAILABLE, nullptr,
     "Check the permissions of the file and its directory. A WAL database needs to create -wal and "
     "-shm files in that directory, even for reading."},
    {SQLITE_IOERR, ERR_UNAVAILABLE, nullptr, "Check the disk and its free space, then try again."},
    {SQLITE_AUTH, ERR_SQL_BLOCKED, nullptr, "{Call:dry_run} to see what is not allowed."},
    {SQLITE_CONSTRAINT, ERR_QUERY_ERROR, nullptr,
     "Nothing was changed. {tool:describe_table} shows a table's constraints."},
};

static bool is_syntax_error(const char *message)
{
    return strstr(message, "syntax error") || strstr(message, "unrecognized token") ||
           strstr(message, "incomplete input");
}

/* SQLite reports "malformed database schema (NAME) - CAUSE" as corruption. With no cause, or one
 * about the row's root page or table, the row is corrupt. Any other cause is a parse error. */
static bool explain_parse_error(const char *message, Error *err)
{
    static const char prefix[] = "malformed database schema (", separator[] = ") - ";
    static const char *const corruptions[] = {"invalid rootpage", "orphan index",
                                              "no such table: ", " already exists",
                                              "incomplete input"};
    const char *cause = strstr(message, separator);
    if (strncmp(message, prefix, strlen(prefix)) != 0 || !cause)
        return false;
    for (size_t i = 0; i < COUNT_OF(corruptions); i++)
        if (strstr(cause, corruptions[i]))
            return false;
    const char *name = message + strlen(prefix);
    error_set(err, ERR_UNSUPPORTED_SCHEMA, unsupported_hint,
              "SQLite %s cannot parse the definition of '%.*s': %.200s", sqlite3_libversion(),
              (int)(cause - name), name, cause + strlen(separator));
    return true;
}

/* Format numbers are assigned consecutively, so a much higher number is corruption. */
static bool explain_newer_format(sqlite3 *db, int code, const char *message, Error *err)
{
    constexpr uint32_t MAX_PLAUSIBLE_FORMAT = 99;
    static const char magic[] = "SQLite format 3";
    uint8_t header[DATABASE_HEADER_BYTES];
    bool is_schema_format = strcmp(message, "unsupported file format") == 0;
    if (!is_schema_format && code != SQLITE_NOTADB)
        return false;
    sqlite3_file *file = file_from_connection(db);
    if (!file || !file->pMethods || !file_read(file, header, sizeof header, 0, &(Error){}))
        memset(header, 0, sizeof header);
    uint32_t format = is_schema_format ? bytes_get32(header + DATABASE_HEADER_SCHEMA_FORMAT)
                                       : header[DATABASE_HEADER_READ_FORMAT];
    if (is_schema_format && format > MAX_PLAUSIBLE_FORMAT)
        connection_fail_corrupt(err, "the schema format number %u in the header is corrupt",
                                format);
    else if (is_schema_format)
        error_set(err, ERR_UNSUPPORTED_SCHEMA, unsupported_hint,
                  "the schema format number is newer than those that SQLite %s supports",
                  sqlite3_libversion());
    else if (memcmp(header, magic, sizeof magic) == 0 && format > 2 &&
             format <= MAX_PLAUSIBLE_FORMAT && format == header[DATABASE_HEADER_WRITE_FORMAT])
        error_set(err, ERR_UNSUPPORTED_SCHEMA, unsupported_hint,
                  "file format version %u is newer than those that SQLite %s supports", format,
                  sqlite3_libversion());
    else
        return false;
    return true;
}

bool connection_get_error(sqlite3 *db, Error *err)
{
    int code = sqlite3_extended_errcode(db);
    const char *message = sqlite3_errmsg(db);
    if (code == SQLITE_IOERR_DATA)
        return vfs_get_saved_error(err);
    if (code == SQLITE_INTERRUPT && !deadline_check(err))
        return false;
    if ((code == SQLITE_CORRUPT && explain_parse_error(message, err)) ||
        explain_newer_format(db, code, message, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(error_mappings); i++)
        if (error_mappings[i].sqlite_code == code || error_mappings[i].sqlite_code == (code & 0xff))
            return error_set(err, error_mappings[i].code, error_mappings[i].hint, "%s",
                             error_mappings[i].cause ? error_mappings[i].cause : message);
    if (is_syntax_error(message))
        return error_set(err, ERR_SQL_PARSE_ERROR, "Correct the SQL. The dialect is SQLite's.",
                         "%s", message);
    error_set(err, ERR_QUERY_ERROR, "Check the SQL against {tool:schema_snapshot}.", "%s", message);
    /* The search queries `db`, and a caller may still read its last error. */
    Error original = *err;
    dependents_explain_error(db, lexer_init("", 0), err);
    if (sqlite3_extended_errcode(db) != code)
        sqlite3_set_errmsg(db, code, original.message);
    return false;
}

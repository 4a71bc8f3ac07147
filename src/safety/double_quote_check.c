#include "double_quote_check.h"

#include "db/connection.h"
#include "db/error_hint.h"
#include "sql/lexer.h"

#include <string.h>

static void append_in_backticks(Buffer *out, Token identifier)
{
    Arena arena = {};
    /* The spaces separate it from adjacent backticks. */
    buffer_append_byte(out, ' ');
    quote_append(out, '`', token_get_name(&arena, identifier));
    buffer_append_byte(out, ' ');
    arena_free(&arena);
}

/* Leaves `out` empty if no identifier is ambiguous. The table after INTO never is, which avoids
 * preparing a dump twice. */
static void replace_double_quotes(Buffer *out, const Statement *statement)
{
    Lexer lexer = lexer_init(statement->sql, statement->length);
    const char *copied_end = statement->sql;
    Token previous = {};

    for (Token token = lexer_next(&lexer); token.kind != TOKEN_END; token = lexer_next(&lexer)) {
        if (*token.text == '"' && !token_is_keyword(previous, "INTO")) {
            buffer_append(out, copied_end, (size_t)(token.text - copied_end));
            append_in_backticks(out, token);
            copied_end = lexer.position;
        }
        previous = token;
    }
    if (out->length > 0)
        buffer_append(out, copied_end, (size_t)(lexer.end - copied_end));
}

/* True if treating an identifier as a string would overwrite or select the wrong data. */
static bool is_strict(const Statement *statement)
{
    return statement->kind == STATEMENT_UPDATE || statement->kind == STATEMENT_DELETE ||
           statement->has_select || statement->is_upsert;
}

/* Call it immediately after `copy` has failed to prepare. */
static bool report_unresolved_name(sqlite3 *db, const Statement *statement, const Buffer *copy,
                                   Warnings *warnings, Error *err)
{
    bool is_name_error = sqlite3_errcode(db) == SQLITE_ERROR;
    Error cause;

    if (!is_name_error)
        return connection_get_error(db, err);
    error_set(&cause, ERR_QUERY_ERROR, "Put strings in single quotes.", "%s", sqlite3_errmsg(db));
    error_hint_add(db, copy->data, copy->length, &cause);
    if (is_strict(statement))
        return error_set(err, ERR_SQL_BLOCKED, cause.hint,
                         "SQLite would silently read a double-quoted name as a string (%s)",
                         cause.message);
    warnings_add(warnings, "SQLite read a double-quoted name as a string (%s). %s", cause.message,
                 cause.hint);
    return true;
}

bool double_quote_check_statement(sqlite3 *db, const Statement *statement, Warnings *warnings,
                                  Error *err)
{
    Buffer copy = {};
    sqlite3_stmt *probe = nullptr;
    bool ok = true;

    if (statement->kind == STATEMENT_PRAGMA || !memchr(statement->sql, '"', statement->length))
        return true;
    replace_double_quotes(&copy, statement);
    if (copy.length > 0 &&
        sqlite3_prepare_v2(db, copy.data, (int)copy.length, &probe, nullptr) != SQLITE_OK)
        ok = report_unresolved_name(db, statement, &copy, warnings, err);
    sqlite3_finalize(probe);
    buffer_free(&copy);
    return ok;
}

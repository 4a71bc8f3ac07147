/* script.c: splits a script into statements, and applies the rules that involve several of them.
 *
 * Splitting does not use sqlite3_prepare(): a later statement may need a table that an earlier one
 * creates, some PRAGMAs take effect when prepared, and after a failed prepare the tail can point
 * into a trigger body. Instead, authorizer_prepare() checks that SQLite parses each part as exactly
 * one statement. */
#include "safety/script.h"

#include "base/string_utils.h"
#include "classify.h"
#include "deny_rules.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t EXCERPT_BYTES = 60;

typedef LIST(Statement) StatementList;

/* CREATE TRIGGER and CREATE VIRTUAL TABLE can contain semicolons. */
typedef enum { ENDS_AT_SEMICOLON, ENDS_AFTER_BODY, ENDS_AFTER_PARENTHESES } StatementTerminator;

static StatementTerminator get_terminator(Lexer lexer)
{
    if (lexer_accept(&lexer, "EXPLAIN") && lexer_accept(&lexer, "QUERY"))
        lexer_accept(&lexer, "PLAN");
    if (!lexer_accept(&lexer, "CREATE"))
        return ENDS_AT_SEMICOLON;
    if (lexer_accept(&lexer, "VIRTUAL"))
        return ENDS_AFTER_PARENTHESES;
    if (!lexer_accept(&lexer, "TEMP"))
        lexer_accept(&lexer, "TEMPORARY");
    return lexer_accept(&lexer, "TRIGGER") ? ENDS_AFTER_BODY : ENDS_AT_SEMICOLON;
}

/* Consumes one statement and its semicolon, and returns the statement's last token. The END of a
 * trigger, unlike that of a CASE, directly follows a semicolon. */
static Token skip_statement(Lexer *lexer)
{
    StatementTerminator terminator = get_terminator(*lexer);
    Token last = {.text = lexer->position};
    int depth = 0;

    for (;;) {
        Token token = lexer_next(lexer);
        bool may_end =
            terminator == ENDS_AT_SEMICOLON || (terminator == ENDS_AFTER_PARENTHESES && depth <= 0);

        if (token.kind == TOKEN_END || (may_end && token_is_symbol(token, ';')))
            return last;
        if (terminator == ENDS_AFTER_PARENTHESES)
            depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        if (terminator == ENDS_AFTER_BODY && token_is_symbol(last, ';') &&
            token_is_keyword(token, "END"))
            terminator = ENDS_AT_SEMICOLON;
        last = token;
    }
}

static bool add_statement_context(const Statement *statement, size_t index, Error *err)
{
    char excerpt[EXCERPT_BYTES];
    size_t prefix_length =
        utf8_get_prefix_length(statement->sql, statement->length, sizeof excerpt);
    int length = 0;

    for (size_t i = 0; i < prefix_length; i++) {
        if ((unsigned char)statement->sql[i] > ' ')
            excerpt[length++] = statement->sql[i];
        else if (length > 0 && excerpt[length - 1] != ' ')
            excerpt[length++] = ' ';
    }
    return error_add_context(err, "statement %zu (%.*s%s)", index + 1, length, excerpt,
                             prefix_length < statement->length ? "..." : "");
}

bool script_add_error_context(const Script *script, size_t index, Error *err)
{
    return add_statement_context(&script->statements[index], index, err);
}

/* SQLite accepts an unterminated comment, and silently ignores the SQL after it. */
static void report_unterminated(Token token, Error *err)
{
    if (*token.text == '/')
        error_set(err, ERR_SQL_PARSE_ERROR, "Close it with */.",
                  "unterminated comment: it would include the rest of the SQL");
    else
        error_set(
            err, ERR_SQL_PARSE_ERROR,
            "Close it. Inside a string write a quote twice, as in 'it''s', or use {param:params}.",
            "unterminated string or quoted identifier");
}

/* Returns false at the end of the input. */
static bool skip_to_statement(Lexer *lexer)
{
    Token token;

    do
        token = lexer_next(lexer);
    while (token_is_symbol(token, ';'));
    lexer->position = token.text;
    return token.kind != TOKEN_END;
}

static bool split_statements(StatementList *out, Lexer lexer, Error *err)
{
    while (skip_to_statement(&lexer)) {
        Statement statement = {.sql = lexer.position};
        Token last = skip_statement(&lexer);

        statement.length = (size_t)(last.text - statement.sql) + last.length;
        if (last.kind == TOKEN_UNCLOSED) {
            report_unterminated(last, err);
            return add_statement_context(&statement, out->count, err);
        }
        if (out->count == SCRIPT_MAX_STATEMENTS)
            return error_set(err, ERR_LIMIT_EXCEEDED,
                             "Put several rows in each INSERT, or split the script across calls.",
                             "the script has more than %d statements", SCRIPT_MAX_STATEMENTS);
        LIST_PUSH(*out, statement);
    }
    return true;
}

/* Consecutive BEGIN ... COMMIT pairs can run as one transaction, which only strengthens their
 * atomicity. A BEGIN without COMMIT implies a rollback or a truncated script. */
static void pair_transactions(Script *script)
{
    Statement *begin = nullptr;

    for (size_t i = 0; i < script->count; i++) {
        Statement *statement = &script->statements[i];
        Lexer lexer = lexer_init(statement->sql, statement->length);

        if (statement->kind != STATEMENT_TRANSACTION)
            continue;
        if (statement->deny_rule) {
            begin =
                lexer_accept(&lexer, "ROLLBACK") && !lexer_accept(&lexer, "TO") ? nullptr : begin;
        } else if (lexer_accept(&lexer, "BEGIN") == (begin != nullptr)) {
            statement->deny_rule = &DENY_UNPAIRED_TRANSACTION;
        } else if (begin) {
            begin = nullptr;
            script->transaction_count++;
        } else {
            begin = statement;
        }
    }
    if (begin)
        begin->deny_rule = &DENY_UNPAIRED_TRANSACTION;
}

static void classify_script(Script *script, Arena *arena)
{
    for (size_t i = 0; i < script->count; i++)
        statement_classify(&script->statements[i], arena);
    classify_rebuilds(script);
    pair_transactions(script);
    classify_dump(script, arena);
    for (size_t i = 0; i < script->count; i++) {
        Statement *statement = &script->statements[i];

        if (statement->kind == STATEMENT_VACUUM && script->count > 1 && !statement->deny_rule)
            statement->deny_rule = &DENY_VACUUM_IN_SCRIPT;
        if (statement->deny_rule)
            statement->risk = RISK_CRITICAL;
        script->risk = MAX_OF(script->risk, statement->risk);
        script->is_destructive |= statement->is_destructive;
    }
}

bool script_parse(Script *out, Arena *arena, const char *sql, Error *err)
{
    size_t length = strlen(sql);
    StatementList statements = {};

    *out = (Script){};
    if (length > SCRIPT_MAX_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "Split the script across several calls.",
                         "the SQL is %zu bytes long, and the limit is %d", length,
                         SCRIPT_MAX_BYTES);

    bool ok = split_statements(&statements, lexer_init(sql, length), err);

    if (ok && statements.items) {
        out->count = statements.count;
        out->statements = arena_allocate(arena, statements.count * sizeof *statements.items);
        memcpy(out->statements, statements.items, statements.count * sizeof *statements.items);
        classify_script(out, arena);
    } else if (ok) {
        ok = error_set(err, ERR_BAD_ARGUMENT, "Send at least one statement, outside any comment.",
                       "the SQL contains no statement");
    }
    free(statements.items);
    return ok;
}

bool script_check_allowed(const Script *script, Error *err)
{
    for (size_t i = 0; i < script->count; i++) {
        if (script->statements[i].deny_rule) {
            deny_rule_report(script->statements[i].deny_rule, err);
            return script_add_error_context(script, i, err);
        }
    }
    return true;
}

/* sql_validator.c: classifies a statement, applies the rules, and serializes the SQL to send. */
#include "remote/sql_validator.h"

#include "base/string_utils.h"
#include "rules.h"
#include "safety/keywords.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    FORM_OTHER,
    FORM_WRITE,
    FORM_QUERY,
    FORM_SHOW,
    FORM_EXPLAIN,
    FORM_CALL
} StatementForm;

static size_t skip_explain_options(const TokenizedSql *scan)
{
    size_t index = 1;

    if (scan_is_symbol(scan, index, "(") && !scan_is_query_start(scan, index))
        return scan_skip_parentheses(scan, index);
    for (;;) {
        if (scan_has_phrase(scan, index, "FORMAT ="))
            index += 3;
        else if (scan_has_phrase(scan, index, "ANALYZE,ANALYSE,VERBOSE,EXTENDED,PARTITIONS"))
            index++;
        else
            return index;
    }
}

/* Matches a table name and an optional column, which is too short to be a statement under EXPLAIN.
 */
static bool is_describe_table(const TokenizedSql *scan)
{
    size_t end = scan_skip_name(scan, 1);

    return scan->dialect->has_describe_table && scan_has_phrase(scan, 0, "EXPLAIN,DESCRIBE,DESC") &&
           end > 1 && end + 1 >= scan->lexemes.count && !scan_is_query_start(scan, 1);
}

/* Classifies a write with the classifier for SQLite. Returns false if `scan` is not a write. */
static bool classify_write(SqlValidation *out, const TokenizedSql *scan, Arena *arena)
{
    Script script;
    Error err;

    if (!scan_has_phrase(scan, 0,
                         "WITH,INSERT,REPLACE,UPDATE,DELETE,MERGE,TRUNCATE,CREATE,ALTER,DROP") ||
        !script_parse(&script, arena,
                      arena_copy(arena, scan->canonical_sql.data, scan->canonical_sql.length),
                      &err))
        return false;

    StatementKind kind = script.statements[0].kind;

    if (scan_has_phrase(scan, 0, "WITH") && (kind < STATEMENT_INSERT || kind > STATEMENT_DELETE))
        return false;
    out->kind =
        statement_kind_get_name(scan_has_phrase(scan, 0, "TRUNCATE") ? STATEMENT_DELETE : kind);
    out->risk = scan_has_phrase(scan, 0, "DROP DATABASE,DROP SCHEMA") ? RISK_CRITICAL : script.risk;
    out->is_destructive = script.is_destructive || scan_has_phrase(scan, 0, "TRUNCATE,DROP");
    return true;
}

static StatementForm get_statement_form(const TokenizedSql *scan)
{
    const Dialect *dialect = scan->dialect;

    if (scan_is_query_start(scan, 0))
        return FORM_QUERY;
    if (scan_has_phrase(scan, 0, dialect->show_prefixes) || is_describe_table(scan))
        return FORM_SHOW;
    if (scan_has_phrase(scan, 0, dialect->explain_prefixes))
        return FORM_EXPLAIN;
    return scan_has_phrase(scan, 0, dialect->call_prefixes) ? FORM_CALL : FORM_OTHER;
}

static StatementForm classify_statement(SqlValidation *out, const TokenizedSql *scan, Arena *arena)
{
    static const char *const kind_names[] = {[FORM_OTHER] = "other",
                                             [FORM_QUERY] = "select",
                                             [FORM_SHOW] = "show",
                                             [FORM_EXPLAIN] = "explain",
                                             [FORM_CALL] = "call"};

    if (classify_write(out, scan, arena))
        return FORM_WRITE;

    StatementForm form = get_statement_form(scan);

    out->kind = kind_names[form];
    out->risk = form == FORM_CALL ? RISK_MODERATE : RISK_SAFE; /* A procedure may write. */
    return form;
}

static bool check_statement_form(const TokenizedSql *scan, StatementForm form, Error *rejection)
{
    size_t index = form == FORM_EXPLAIN ? skip_explain_options(scan) : 0;
    Token first_keyword = scan_get_lexeme(scan, index < scan->lexemes.count ? index : 0)->token;
    const DenyRule deny_non_read = {"does not start a statement that is known to be read-only",
                                    scan->dialect->allowed_statements_hint};

    if (form == FORM_WRITE)
        return error_set(rejection, ERR_SQL_BLOCKED,
                         "Only the user can make the change, with the engine's own client.",
                         "the statement is a write, and database servers are read-only");
    if (form == FORM_OTHER || (form == FORM_EXPLAIN && !scan_is_query_start(scan, index)))
        return dialect_reject(&deny_non_read, first_keyword.text, first_keyword.length, rejection);
    return true;
}

/* Returns false with `out->rejection` set if the statement must not be sent. */
static bool validate_statement(SqlValidation *out, const TokenizedSql *scan, Arena *arena,
                               const Policy *policy)
{
    Error *rejection = &out->rejection;
    StatementForm form = classify_statement(out, scan, arena);
    bool is_local = rules_check_tables(&out->tables, scan, arena, rejection);

    if (scan->rejection.code != ERR_NONE && form != FORM_WRITE)
        *rejection = scan->rejection;
    else if (check_statement_form(scan, form, rejection) && is_local &&
             (form != FORM_CALL || rules_check_call(scan, arena, policy->procedures, rejection)) &&
             rules_check_denylist(scan, form == FORM_CALL, rejection) &&
             rules_check_single_statement(scan, rejection) &&
             keywords_check(policy->disabled_keywords, scan->canonical_sql.data,
                            scan->canonical_sql.length, rejection))
        return true;
    if (form != FORM_WRITE)
        out->risk = RISK_CRITICAL;
    return false;
}

/* Anonymous `?` markers are numbered consecutively; *anonymous_count is the number seen so far. */
static Placeholder read_placeholder(size_t *anonymous_count, Arena *arena, Token token)
{
    const char *suffix = arena_copy(arena, token.text + 1, token.length - 1);
    size_t number =
        suffix[strspn(suffix, "0123456789")] ? 0 : (size_t)strtoull(suffix, nullptr, 10);

    if (!*suffix)
        number = ++*anonymous_count;
    return (Placeholder){.number = number, .name = number ? nullptr : suffix};
}

static void list_placeholders(SqlValidation *out, const TokenizedSql *scan, Arena *arena)
{
    size_t count = 0;
    size_t anonymous_count = 0;

    for (size_t i = 0; i < scan->lexemes.count; i++)
        count += scan_get_lexeme(scan, i)->token.kind == TOKEN_PARAMETER;
    out->placeholders = arena_allocate(arena, count * sizeof *out->placeholders);
    for (size_t i = 0; i < scan->lexemes.count; i++)
        if (scan_get_lexeme(scan, i)->token.kind == TOKEN_PARAMETER)
            out->placeholders[out->placeholder_count++] =
                read_placeholder(&anonymous_count, arena, scan_get_lexeme(scan, i)->token);
}

static void write_sql(SqlValidation *out, const TokenizedSql *scan, Arena *arena)
{
    Placeholder *placeholder = out->placeholders;
    Buffer sql = {};

    for (size_t i = 0; i < scan->lexemes.count; i++) {
        const Lexeme *lexeme = scan_get_lexeme(scan, i);

        buffer_append_string(&sql, lexeme->gap);
        if (lexeme->token.kind == TOKEN_PARAMETER) {
            buffer_append_byte(&sql, '?');
            placeholder++->end_offset = sql.length;
        } else {
            buffer_append(&sql, lexeme->token.text, lexeme->token.length);
        }
    }
    out->sql = arena_move_buffer(arena, &sql);
}

static bool check_size_and_encoding(const char *sql, Error *err)
{
    size_t length = strlen(sql);

    if (length > REMOTE_SQL_MAX_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "Pass long values in {param:params}.",
                         "`sql` of %zu bytes exceeds the limit of %d bytes", length,
                         REMOTE_SQL_MAX_BYTES);
    return utf8_is_valid(sql, length) ||
           error_set(err, ERR_BAD_ARGUMENT, "Write binary values in hex.",
                     "`sql` is not valid UTF-8");
}

/* Unbalanced parentheses could escape from the subquery that pagination wraps the SQL in. */
static bool check_parentheses(const TokenizedSql *scan, Error *err)
{
    ptrdiff_t depth = 0;

    for (size_t i = 0; depth >= 0 && i < scan->lexemes.count; i++)
        depth += scan_is_symbol(scan, i, "(") - scan_is_symbol(scan, i, ")");
    return depth == 0 ||
           error_set(err, ERR_SQL_PARSE_ERROR, "Balance the parentheses.",
                     depth > 0 ? "`sql` has an unmatched (" : "`sql` has an unmatched )");
}

bool remote_sql_validate(SqlValidation *out, Arena *arena, Engine engine, const Policy *policy,
                         const char *sql, Error *err)
{
    TokenizedSql scan = {};
    bool ok = check_size_and_encoding(sql, err) &&
              scan_statement(&scan, arena, dialect_get(engine), sql, err);

    *out = (SqlValidation){};
    if (ok && scan.lexemes.count == 0 && scan.rejection.code == ERR_NONE)
        ok = error_set(err, ERR_BAD_ARGUMENT, "Send one statement, outside any comment.",
                       "`sql` contains no statement");
    if (ok && validate_statement(out, &scan, arena, policy)) {
        ok = check_parentheses(&scan, err);
        list_placeholders(out, &scan, arena);
        write_sql(out, &scan, arena);
    } else if (ok && out->rejection.code != ERR_SQL_BLOCKED) {
        *err = out->rejection; /* The deadline expired. */
        ok = false;
    }
    scan_free(&scan);
    return ok;
}

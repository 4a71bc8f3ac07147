/* scan.h: the first statement of a SQL string, tokenized in a server's dialect.
 *
 * Invariant: the concatenation of the tokens and their gaps is tokenized identically by this lexer,
 * the ODBC driver and the engine. Tokens are therefore stored in the normalized form to send, which
 * can differ from the input.
 * Checked by: tests/test_sql_validator.c, tests/fuzz/fuzz_sql_validator.c. */
#ifndef REMOTE_SCAN_H
#define REMOTE_SCAN_H

#include "dialect.h"
#include "sql/lexer.h"

/* Replaces an accented letter in `folded_name`, since some collations ignore accents. */
constexpr char SCAN_ANY_LETTER = 1;

typedef struct {
    Token token;
    const char *gap;         /* Sent before the token: whitespace, a safe optimizer hint, or "". */
    const char *name;        /* The unquoted value of a word or a quoted name; otherwise nullptr. */
    const char *folded_name; /* `name` in lower case, folded as by the most permissive collation. */
    size_t depth; /* Parenthesis nesting. A parenthesis has the depth outside its pair. */
    size_t canonical_offset; /* Offset of the token in `canonical_sql`. */
} Lexeme;

typedef struct {
    const Dialect *dialect;
    LIST(Lexeme) lexemes;
    /* The same tokens in SQLite's syntax, with every string literal empty, so that the classifier
     * and the keyword check for SQLite can be reused. */
    Buffer canonical_sql;
    Token second_statement; /* The first token after the statement, or TOKEN_END. */
    Error rejection;        /* The first construct that is unsafe to send; or ERR_NONE. */
} TokenizedSql;

/* Tokenizes `sql`; the tokens point into it or into `arena`. The caller frees *out, also on
 * failure. Fails with SQL_PARSE_ERROR for an unterminated quote or comment. */
[[nodiscard]] bool scan_statement(TokenizedSql *out, Arena *arena, const Dialect *dialect,
                                  const char *sql, Error *err);
void scan_free(TokenizedSql *scan);

/* Sets `scan->rejection` as dialect_reject() does, unless it is already set. */
void scan_reject(TokenizedSql *scan, const DenyRule *deny_rule, const char *subject, size_t length);

/* Returns a TOKEN_END lexeme if `index` is out of range, so callers can look behind and ahead
 * without bounds checks. The functions below accept any `index` too. */
const Lexeme *scan_get_lexeme(const TokenizedSql *scan, size_t index);

/* True if the token at `index` is one of the characters of `symbols`. */
bool scan_is_symbol(const TokenizedSql *scan, size_t index, const char *symbols);

/* True if the token at `index` directly follows a dot, and so is not a keyword. */
bool scan_is_after_dot(const TokenizedSql *scan, size_t index);

/* Returns the first of the comma-separated `phrases` that starts at `index`, or a token of length
 * 0. */
Token scan_match_phrase(const TokenizedSql *scan, size_t index, const char *phrases);
bool scan_has_phrase(const TokenizedSql *scan, size_t index, const char *phrases);

/* True if a query starts at `index`, after any opening parentheses. */
bool scan_is_query_start(const TokenizedSql *scan, size_t index);

/* Returns the index past the qualified name that starts at `index`, or `index` if there is none. */
size_t scan_skip_name(const TokenizedSql *scan, size_t index);

/* Returns the index past the parenthesis that matches the opening one at `index`. */
size_t scan_skip_parentheses(const TokenizedSql *scan, size_t index);

/* Returns the next item of the comma-separated *list that starts with `initial`, and advances *list
 * past it. Returns a token of length 0 if there is none. */
Token scan_read_list_item(const char **list, char initial);

#endif

/* lexer.h: splits SQL into tokens at the same boundaries as SQLite's tokenizer.
 *
 * A word inside a string, a quoted identifier or a comment is therefore never a keyword. An
 * operator of several characters yields one symbol per character. Comparisons of keywords and
 * names ignore ASCII case. Checked by: tests/test_script.c. */
#ifndef SQL_LEXER_H
#define SQL_LEXER_H

#include "base/memory.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,   /* A keyword or an unquoted identifier. */
    TOKEN_QUOTED, /* "name", `name` or [name]. */
    TOKEN_STRING,
    TOKEN_BLOB,
    TOKEN_NUMBER,
    TOKEN_PARAMETER,
    TOKEN_SYMBOL,
    TOKEN_UNCLOSED, /* An unterminated quote or block comment, up to the end of the input. */
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *text; /* Points into the input, and includes any quotes. Not NUL-terminated. */
    size_t length;
} Token;

/* The unread part of the input. Copy it to look ahead. */
typedef struct {
    const char *position;
    const char *end;
} Lexer;

/* Borrows `sql`, which need not be NUL-terminated. */
Lexer lexer_init(const char *sql, size_t length);

/* Returns the next token, skipping white space, comments and byte-order marks. At the end of the
 * input every call returns TOKEN_END. */
Token lexer_next(Lexer *lexer);

/* Consume the next token and return true if it is `keyword` or `symbol`. Otherwise they leave
 * `lexer` unchanged. */
bool lexer_accept(Lexer *lexer, const char *keyword);
bool lexer_accept_symbol(Lexer *lexer, char symbol);

/* Consumes `name` or `schema.name`, and returns token_get_name() of the last token. */
const char *lexer_read_object_name(Lexer *lexer, Arena *arena);

/* True if an identifier or a string literal of `sql` equals `name` after unquoting. */
bool lexer_has_name(const char *sql, const char *name);

/* True if `sql` starts with, or contains, the tokens of `phrase`. A quoted identifier in `sql`
 * matches a word of `phrase` only before "(", where it is a function name. */
bool lexer_starts_with(Lexer sql, Lexer phrase);
bool lexer_contains(Lexer sql, Lexer phrase);

/* Returns a TOKEN_WORD that borrows `word`. */
Token token_from_word(const char *word);

/* True if `token` is the unquoted word `keyword`. */
bool token_is_keyword(Token token, const char *keyword);
bool token_is_symbol(Token token, char symbol);

/* True if `token` is the identifier `name`, quoted or not. */
bool token_is_identifier(Token token, const char *name);

/* Returns a word, a quoted identifier or a string literal without its quotes, allocated in `arena`.
 * Returns nullptr for any other `token`. */
const char *token_get_name(Arena *arena, Token token);

/* Compares two unquoted names. False if `a` or `b` is nullptr. */
bool identifier_is_equal(const char *a, const char *b);

#endif

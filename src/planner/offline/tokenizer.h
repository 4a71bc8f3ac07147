/* tokenizer.h: splits an English request into tokens. Results are allocated in `arena`. */
#ifndef PLANNER_OFFLINE_TOKENIZER_H
#define PLANNER_OFFLINE_TOKENIZER_H

#include "base/memory.h"

constexpr int MAX_REQUEST_TOKENS = 100;

typedef enum {
    REQUEST_TOKEN_END,
    REQUEST_TOKEN_WORD,
    REQUEST_TOKEN_NUMBER,
    REQUEST_TOKEN_QUOTED,
    REQUEST_TOKEN_PUNCTUATION,
} RequestTokenKind;

typedef struct {
    RequestTokenKind kind;
    const char *text;       /* The source text, without enclosing quotes. */
    const char *normalized; /* words_normalize() of `text`; for a number, its SQL literal. */
    const char *start;      /* The token's range in the request; `end` is exclusive. */
    const char *end;
} RequestToken;

/* Allocates `count` tokens, padded with two REQUEST_TOKEN_END sentinels before and three after, so
 * that lookbehind and lookahead need no bounds check. */
RequestToken *tokens_allocate(Arena *arena, size_t count);

/* Sets *out to the tokens of `request`, without trailing punctuation. Fails with ERR_BAD_ARGUMENT
 * if `request` is too long, is not UTF-8, or has an unterminated quote. */
[[nodiscard]] bool tokenize_request(const RequestToken **out, Arena *arena, const char *request,
                                    Error *err);

/* Replaces the typographic spaces, apostrophes and minus signs in `string` with ASCII ones. */
const char *normalize_punctuation(Arena *arena, const char *string);

/* Returns the token count of the longest of `phrases` that matches at `token`, or 0 if none does.
 * `phrases` is a list such as "how many|count". A quoted token never matches. */
size_t tokens_match(const RequestToken *token, const char *phrases);

/* Returns the source text of the `count` tokens that start at `first`. */
const char *tokens_get_source(Arena *arena, const RequestToken *first, size_t count);

bool token_is_plural(const RequestToken *token);
bool token_is_capitalized(const RequestToken *token);
bool token_is_positive_integer(const RequestToken *token);

#endif

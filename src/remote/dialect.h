/* dialect.h: the lexical syntax and the denylist of each engine, as data.
 *
 * Lists of prefixes, phrases and patterns are comma-separated strings. */
#ifndef REMOTE_DIALECT_H
#define REMOTE_DIALECT_H

#include "config/config.h"
#include "safety/script.h"

typedef enum {
    MATCH_PHRASE, /* Upper-case keywords and symbols; '' matches any string literal. */
    MATCH_NAME,   /* A lower-case name with an optional qualifier; a part may end in `*`. */
    MATCH_CALL,   /* Like MATCH_NAME, but only in a function or procedure call. */
} RuleMatchKind;

/* At each token, the first matching rule applies. */
typedef struct {
    RuleMatchKind match;
    const DenyRule *deny_rule; /* nullptr exempts a match from the later rules. */
    const char *patterns;
} DialectRule;

/* How the engine folds the case of an unquoted procedure name. */
typedef enum { CASE_LOWER, CASE_UPPER, CASE_IGNORED, CASE_IGNORED_IN_LAST_PART } NameCase;

typedef struct {
    const char *string_quotes;
    const char *name_quotes;
    const char *string_prefixes;  /* In lower case. */
    const char *name_start_chars; /* Can start a name, in addition to letters and `_`. */
    const char *name_chars;       /* Can continue a name, in addition to letters, digits and `_`. */
    const char *invalid_chars;    /* Rejected outside quotes, in addition to braces. */
    const char *ambiguous_name_glob; /* Names that the engine may read differently; or nullptr. */
    const char *batch_terminator; /* The engine client's substitute for a final `;`; or nullptr. */
    NameCase name_case;

    bool has_backslash_escapes;   /* In every string, not only with the prefix E. */
    bool has_string_continuation; /* 'a', a newline and 'b' form one string. */
    bool has_dollar_quotes;       /* Also enables $1 placeholders. */
    bool has_q_quotes;
    bool has_hash_comments; /* Also, `--` starts a comment only before whitespace. */
    bool has_nested_comments;
    bool cr_ends_comment;
    bool has_executable_comments;
    bool has_optimizer_hints;
    bool allows_leading_digit;
    bool has_fullwidth_punctuation; /* A full-width parenthesis or comma may act as ASCII. */
    bool has_question_operators;    /* As in jsonb ? 'key'. */
    bool has_attribute_calls;       /* x.f means f(x). */
    bool has_optional_semicolons;   /* A keyword at any position may start a statement. */
    bool has_linked_servers;        /* A four-part table name refers to another host. */
    bool has_describe_table;        /* The EXPLAIN keywords also describe a table. */

    /* The phrases that start each kind of statement. */
    const char *query_prefixes;
    const char *show_prefixes;
    const char *explain_prefixes;
    const char *call_prefixes;
    const char *allowed_statements_hint;

    const DialectRule *rules; /* Terminated by a rule without `patterns`. */
} Dialect;

/* `engine` must not be ENGINE_SQLITE. */
const Dialect *dialect_get(Engine engine);

extern const DenyRule DENY_OTHER_HOST, DENY_SECOND_STATEMENT;

/* Sets `rejection` to SQL_BLOCKED. The message is the `length` bytes of `subject`, truncated if
 * long, followed by the reason of `deny_rule`. Returns false. */
bool dialect_reject(const DenyRule *deny_rule, const char *subject, size_t length,
                    Error *rejection);

#endif

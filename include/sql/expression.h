/* expression.h: locates the expressions in CREATE and ALTER statements, and the function calls in
 * an expression. A Lexer value represents the span of SQL that it has not read yet. */
#ifndef SQL_EXPRESSION_H
#define SQL_EXPRESSION_H

#include "sql/lexer.h"

typedef enum {
    EXPRESSION_DEFAULT,
    EXPRESSION_CHECK,
    EXPRESSION_VIRTUAL_COLUMN,
    EXPRESSION_STORED_COLUMN,
    EXPRESSION_INDEX, /* The key list in parentheses, and the WHERE clause. */
    EXPRESSION_BODY,  /* The rest of a trigger or view after its name. */
} ExpressionKind;

typedef struct {
    ExpressionKind kind;
    const char *table; /* The table that it belongs to; for a view, the view. */
    const char *name;  /* The column, index, trigger or view name; nullptr for a table CHECK. */
    const char *label; /* For messages, such as "the default of column 't.created'". */
    Lexer span;
} SchemaExpression;

typedef LIST(SchemaExpression) SchemaExpressionList;

/* Appends the expressions that the statements of `sql` define. Spans point into `sql`, and strings
 * are allocated in `arena`. The caller frees out->items. */
void expression_collect(SchemaExpressionList *out, Arena *arena, const char *sql);

typedef struct {
    Token name;
    Lexer arguments;
} FunctionCall;

/* Finds the next identifier that precedes "(", and leaves `lexer` at the first argument, so that
 * nested calls are found too. Returns false at the end of `lexer`. */
bool expression_next_call(FunctionCall *out, Lexer *lexer);

/* Reads up to the next comma outside parentheses. Returns false at the end of `list`. */
bool expression_next_item(Lexer *out, Lexer *list);

/* `lexer` must be just after a "(". Returns the span up to the matching ")", and moves past that.
 */
Lexer expression_read_group(Lexer *lexer);

/* Returns the span up to the first of `terminators` outside parentheses, and stops before it. Each
 * terminator is a keyword or a symbol, and nullptr ends the array. The FROM of IS DISTINCT FROM
 * does not terminate. */
Lexer expression_read_clause(Lexer *lexer, const char *const *terminators);

/* True if `span` contains one of `tokens`, an array as above, at any depth. */
bool expression_has_token(Lexer span, const char *const *tokens);

/* True if `span` contains the identifier `name`. Unlike lexer_has_name(), ignores string literals.
 */
bool expression_has_name(Lexer span, const char *name);

/* False only if `sql` calls no function for which `is_match` is true. Only names that consist of
 * letters are detected. Several times faster than tokenizing `sql`. */
bool expression_may_call(const char *sql, bool (*is_match)(Token name));

#endif

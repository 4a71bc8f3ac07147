/* parse_terms.h: terms and ordering clauses, which only queries have. See parser.h. */
#ifndef PLANNER_OFFLINE_PARSE_TERMS_H
#define PLANNER_OFFLINE_PARSE_TERMS_H

#include "parser.h"

#define COUNT_PHRASES \
    "how many|count|count of|number of|total number of|total count of|the number of"
#define MAXIMUM_WORDS "highest|largest|biggest|greatest|maximum|max"
#define MINIMUM_WORDS "lowest|smallest|minimum|min"

/* parse_terms.c */

extern const Term ROW_COUNT_TERM;

Term make_column_term(const ModelColumn *column);

/* Sets *out to `function` applied to `column`. Fails the parse if `column` is not in the subject,
 * or if its kind does not support `function`. */
bool make_aggregate_term(Term *out, ParseState *state, const char *function,
                         const ModelColumn *column);

/* Always returns true. */
bool append_term(TermList *terms, Term term);

/* Clears the pending preposition after a clause that is not a condition. Fails the parse if a
 * negation, "or" or a verb is pending, as in "not sorted by". */
bool consume_modifiers(ParseState *state);

/* Returns the name of the SQL function, or nullptr. */
const char *parse_aggregate_function(ParseState *state);

/* Parses the name of the subject table. */
bool parse_subject(ParseState *state);

/* Parses an aggregate that ranks or filters groups: "number of orders", "total freight". */
bool parse_aggregate(Term *out, ParseState *state);

/* Parses a column or an aggregate. */
bool parse_term(Term *out, ParseState *state);

/* parse_order.c */

bool parse_order_by(ParseState *state);
bool parse_limit(ParseState *state);
bool parse_superlative(ParseState *state);

#endif

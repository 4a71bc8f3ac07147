/* Connectives: the articles, auxiliaries, prepositions, conjunctions and negations between clauses.
 * Those that affect the next condition are stored in `modifiers`. The parse fails if a modifier is
 * still pending at the end of the request. */
#include "parser.h"

#include <ctype.h>

#define ARTICLES "the|a|an|any|our|please"
#define AUXILIARIES                                                                            \
    "is|are|was|were|been|be|do|does|did|there|that|which|who|where|whose|exist|exists|we|'s|" \
    "rows|records|entries|row|record"
#define GENERIC_VERBS                                                                             \
    "live|lives|living|located|based|come|comes|came|belong|belongs|belonging|placed|place|made|" \
    "make|taken|took|issued|handled|handle|listed|stored|recorded|appear|appears|work|works|"     \
    "working"
#define POSSESSIVES "with|has|have|having|had|contain|contains|containing"
#define PREPOSITIONS "in|on|at|from|of|for|by|to|among|across"
#define NEGATIONS                                                                           \
    "not|no|never|without|don't|doesn't|didn't|isn't|aren't|haven't|hasn't|weren't|wasn't|" \
    "outside|except|excluding|missing"

bool token_is_connective(const RequestToken *token)
{
    return tokens_match(token, ARTICLES "|" AUXILIARIES "|" GENERIC_VERBS "|" POSSESSIVES
                                        "|" PREPOSITIONS "|" NEGATIONS
                                        "|all|every|and|or|per|each|sorted|ordered|their") > 0;
}

bool can_connective_be_value(const ParseState *state)
{
    return (token_is_capitalized(state->cursor) && state->cursor != state->first_token &&
            token_is_connective(state->cursor)) ||
           (parser_peek(state, GENERIC_VERBS) &&
            (state->cursor[1].kind == REQUEST_TOKEN_END || !state->head_noun));
}

static bool parse_negation(ParseState *state)
{
    bool is_possessive = parser_peek(state, "without|no|missing");
    if (!parser_accept(state, NEGATIONS "|not yet|other than"))
        return false;
    if (state->modifiers.is_negated)
        return parser_fail(state, "double negation is not supported");
    state->modifiers.is_negated = true;
    if (is_possessive)
        state->modifiers.preposition = "with";
    return true;
}

static bool parse_preposition(ParseState *state)
{
    const RequestToken *token = state->cursor;
    if (parser_accept(state, POSSESSIVES)) {
        state->modifiers.preposition = "with";
        return true;
    }
    if (!parser_accept(state, PREPOSITIONS))
        return false;
    state->modifiers.preposition = token->normalized;
    return true;
}

static bool parse_conjunction(ParseState *state)
{
    if (parser_accept(state, "or")) {
        state->modifiers.has_or = true;
        return state->condition_count > 0 || parser_fail(state, "'or' must join two conditions");
    }
    if (!parser_peek(state, "and|but|,"))
        return false;
    if (state->modifiers.is_negated || state->modifiers.verb_stem)
        return parser_fail_unexpected(state);
    state->cursor++;
    state->modifiers.preposition = "and";
    return true;
}

/* In a request that has lowercase words, a capitalized word is a proper noun and not a connective.
 */
static bool is_at_proper_noun(const ParseState *state)
{
    if (!token_is_capitalized(state->cursor) || state->cursor == state->first_token ||
        parser_peek(state, "and|or|not|where"))
        return false;
    for (const RequestToken *token = state->first_token;
         token->kind != REQUEST_TOKEN_END || token < state->cursor; token++)
        if (token->kind == REQUEST_TOKEN_WORD && islower((unsigned char)token->text[0]))
            return true;
    return false;
}

static bool parse_generic_verb(ParseState *state)
{
    if (parser_accept(state, "belong to|belongs to|belonging to")) {
        state->modifiers.preposition = "of";
        return true;
    }
    state->modifiers.is_about_subject |= parser_peek(state, "live|lives|living|made|come|comes");
    /* Before the noun, as in "live albums", the word is an adjective. */
    bool follows_noun = state->head_noun || state->first_output_token ||
                        (state->outputs.count > 0 && state->outputs.items[0].column);
    return !state->is_write && follows_noun && parser_accept(state, GENERIC_VERBS);
}

bool parse_connective(ParseState *state)
{
    if (is_at_proper_noun(state))
        return false;
    if (parser_accept(state, "in the database|in total|altogether|overall|on record|on file"))
        return true;
    /* After the noun, as in "orders with all products", "all" and "every" are quantifiers, which
     * are not supported. */
    bool is_matched = (!state->head_noun && parser_accept(state, "all|every")) ||
                      parse_negation(state) || parse_preposition(state) ||
                      parse_conjunction(state) || parser_accept(state, ARTICLES "|" AUXILIARIES) ||
                      parse_generic_verb(state);
    if (is_matched)
        state->connective_end = state->cursor;
    return is_matched;
}

/* Returns true for an incomplete request such as "orders from". The endings of "...does it have"
 * and "which countries...come from" are valid. */
static bool has_trailing_connective(const ParseState *state)
{
    const RequestToken *last = state->cursor - 1;
    if (state->connective_end != state->cursor)
        return false;
    if (state->is_write)
        return !tokens_match(last, "rows|records");
    if (tokens_match(last, "in|from|to|on|live|living|work|works|working|listed|taken"))
        return state->outputs.count == 0 || !state->outputs.items[0].column;
    return tokens_match(last,
                        PREPOSITIONS "|where|whose|who|that|which|and|but|,|with|the|a|an|'s");
}

bool check_first_clause(ParseState *state, bool has_opening_phrase)
{
    bool is_unsupported = parser_peek(state, AUXILIARIES "|" GENERIC_VERBS "|" POSSESSIVES) ||
                          (has_opening_phrase && parser_peek(state, PREPOSITIONS));
    return !is_unsupported || parser_peek(state, "rows|records|for each") ||
           parser_fail_unexpected(state);
}

bool parse_clauses(ParseState *state, bool (*parse_clause)(ParseState *))
{
    while (state->cursor->kind != REQUEST_TOKEN_END && !state->has_failed)
        if (!parse_clause(state))
            parser_fail_unexpected(state);

    if (state->modifiers.is_negated || state->modifiers.verb_stem || state->modifiers.has_or ||
        has_trailing_connective(state))
        parser_fail_unexpected(state);
    return !state->has_failed;
}

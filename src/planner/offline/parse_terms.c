#include "parse_terms.h"

#include <assert.h>

const Term ROW_COUNT_TERM = {"count(*)", nullptr, true, nullptr};

Term make_column_term(const ModelColumn *column)
{
    return (Term){column->select_sql, column, false, nullptr};
}

bool append_term(TermList *terms, Term term)
{
    assert(terms->count < COUNT_OF(terms->items)); /* Each term consumes at least one token. */
    terms->items[terms->count++] = term;
    return true;
}

bool consume_modifiers(ParseState *state)
{
    if (state->modifiers.is_negated || state->modifiers.has_or || state->modifiers.verb_stem)
        return parser_fail(state, "unsupported negation, 'or' or verb before '%s'",
                           state->cursor[-1].text);
    state->modifiers.preposition = "";
    return true;
}

bool make_aggregate_term(Term *out, ParseState *state, const char *function,
                         const ModelColumn *column)
{
    bool is_min_or_max = word_is_in_list(function, "min|max");
    if (column->table != state->subject)
        return parser_fail(state, "joining %s to %s would duplicate values of column %s",
                           column->table->name, state->subject->name, column->name);
    if (column->kind == KIND_DATE && is_min_or_max)
        require_iso_dates(state, column);
    else if (column->kind != KIND_NUMBER ||
             (!is_min_or_max && (column->foreign_key || column->in_primary_key)))
        return parser_fail(state, "column %s is not a numeric quantity", column->name);
    *out =
        (Term){arena_format(state->arena, "%s(%s)", function, column->sql), column, true, nullptr};
    return !state->has_failed;
}

const char *parse_aggregate_function(ParseState *state)
{
    static const char *const functions[][2] = {
        {"sum", "sum|total|combined|sum total"},
        {"avg", "average|avg|mean"},
        {"max", MAXIMUM_WORDS "|latest|most recent"},
        {"min", MINIMUM_WORDS "|earliest"},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (parser_accept(state, functions[i][1]))
            return functions[i][0];
    return nullptr;
}

bool parse_subject(ParseState *state)
{
    const RequestToken *start = state->cursor;
    if (parse_table(state) == state->subject) {
        state->is_subject_named = true;
        state->current_table = state->subject;
        return true;
    }
    state->cursor = start;
    return false;
}

bool parse_aggregate(Term *out, ParseState *state)
{
    const RequestToken *start = state->cursor;
    const ModelTable *saved_table = state->current_table;
    state->current_table = state->subject;
    if ((parser_accept(state, COUNT_PHRASES) && parse_subject(state)) ||
        (state->cursor == start && parse_subject(state) && parser_accept(state, "count"))) {
        *out = ROW_COUNT_TERM;
        return true;
    }
    state->cursor = start;
    const char *function = parse_aggregate_function(state);
    parser_accept(state, "of|of the|of all|of all the");
    const ModelColumn *column = function ? parse_column(state) : nullptr;
    if (column)
        return make_aggregate_term(out, state, function, column);
    state->cursor = start;
    state->current_table = saved_table;
    return false;
}

bool parse_term(Term *out, ParseState *state)
{
    const RequestToken *start = state->cursor;
    const ModelColumn *column = parse_column(state);
    const RequestToken *column_end = state->cursor;
    state->cursor = start;
    if (column_end - start < 2 && parse_aggregate(out, state))
        return true;
    state->cursor = column_end;
    if (column)
        *out = make_column_term(column);
    return column != nullptr;
}

/* ORDER BY and LIMIT clauses, and superlatives, which imply both. */
#include "parse_terms.h"

#include <string.h>

static bool add_sort_term(ParseState *state, Term term, bool is_descending)
{
    if (!state->order_by[0]) {
        state->sort_term = term;
        state->is_ascending = !is_descending;
    }
    if (term.column && term.column->kind == KIND_DATE && !require_iso_dates(state, term.column))
        return false;
    if (term.column && !term.column->quoted_name)
        return parser_fail(state, "the sort column is ambiguous: specify first name or last name");
    bool is_ranking = state->has_top_limit || state->has_superlative;
    const char *direction = is_descending ? " DESC" : is_ranking ? " NULLS LAST" : "";
    state->order_by = append_item(state->arena, state->order_by, ", ",
                                  arena_format(state->arena, "%s%s", term.sql, direction));
    return consume_modifiers(state);
}

static bool parse_sort_direction(ParseState *state, bool is_descending)
{
    const RequestToken *start = state->cursor;
    parser_accept(state, ",|in|from");
    if (parser_accept(state, "descending|desc|descending order|highest first|largest first|"
                             "highest to lowest|high to low|newest first|most recent first"))
        return true;
    if (parser_accept(state, "ascending|asc|ascending order|lowest first|smallest first|"
                             "lowest to highest|low to high|alphabetically|alphabetical order"))
        return false;
    state->cursor = start;
    return is_descending;
}

bool parse_order_by(ParseState *state)
{
    Term term;
    bool is_ranking = state->has_top_limit && !state->order_by[0];
    if (parser_accept(state, "alphabetically|in alphabetical order|sorted alphabetically|"
                             "ordered alphabetically")) {
        const ModelColumn *column = state->outputs.count == 1 ? state->outputs.items[0].column
                                                              : state->subject->label_column;
        if (parser_accept(state, "by"))
            column = parse_column(state);
        return column && column->kind == KIND_TEXT && !state->order_by[0] &&
                       !parser_has_aggregate(state)
                   ? add_sort_term(state, make_column_term(column), false)
                   : parser_fail_unexpected(state);
    }
    const RequestToken *start = state->cursor;
    if (state->has_superlative && parser_accept(state, "by|in terms of")) {
        if (parse_term(&term, state) && strcmp(term.sql, state->sort_term.sql) == 0)
            return true;
        state->cursor = start;
    }
    bool has_sort_keyword = parser_accept(state, "sorted by|sort by|ordered by|order by");
    if (!has_sort_keyword &&
        !((is_ranking || state->has_first_limit) && parser_accept(state, "by|ranked by")))
        return false;
    if (state->order_by[0])
        return parser_fail(state, "the request has more than one sort order");
    state->current_table = state->ranked_table ? state->ranked_table : state->subject;
    do {
        parser_accept(state, "the|their");
        if (!parse_term(&term, state))
            return parser_fail_unexpected(state);
        if (!add_sort_term(state, term,
                           parse_sort_direction(state, is_ranking && !state->is_ascending)))
            return false;
    } while (parser_accept(state, "then|then by|, then|, then by|and then by"));
    return true;
}

bool parse_limit(ParseState *state)
{
    const RequestToken *start = state->cursor;
    bool is_bottom = parser_peek(state, "bottom");
    bool is_top = parser_accept(state, "top|bottom");
    bool is_first = !is_top && parser_accept(state, "first");
    bool has_limit_keyword =
        is_top || is_first || parser_accept(state, "limit|limited to|limit to");
    bool precedes_noun = !state->head_noun && !parser_has_aggregate(state) &&
                         (state->outputs.count == 0 || tokens_match(start - 1, "the|of"));
    if (state->limit || !token_is_positive_integer(state->cursor) ||
        !(has_limit_keyword || precedes_noun) ||
        (!has_limit_keyword && strlen(state->cursor->normalized) > 3)) {
        state->cursor = start;
        return false;
    }
    state->limit = state->cursor++->normalized;
    state->has_top_limit = is_top;
    state->has_first_limit = is_first;
    state->is_ascending |= is_bottom;
    return consume_modifiers(state);
}

static bool add_superlative(ParseState *state, Term term, bool is_descending)
{
    if (state->order_by[0])
        return parser_fail(state, "the request has more than one sort order");
    state->has_superlative = true;
    return add_sort_term(state, term, is_descending);
}

/* Parses phrases such as "the cheapest product", "with the highest price" and "has the most
 * orders". */
bool parse_superlative(ParseState *state)
{
    const RequestToken *start = state->cursor;
    Term term;
    bool is_greater;
    bool has_noun = state->head_noun || (state->outputs.count > 0 && !parser_has_aggregate(state) &&
                                         strcmp(state->modifiers.preposition, "and") != 0);
    const ModelColumn *column = parse_adjective(&is_greater, state, true);
    if (column) {
        const RequestToken *adjective_end = state->cursor;
        const ModelColumn *named_column = parse_column(state);
        if (named_column == column && !has_noun && !state->limit)
            return make_aggregate_term(&term, state, is_greater ? "max" : "min", column) &&
                   append_term(&state->outputs, term);
        state->cursor = named_column ? start : adjective_end;
        if (!named_column)
            return add_superlative(state, make_column_term(column), is_greater);
    }
    bool is_count_superlative = parser_peek(state, "most|fewest|least");
    is_greater = parser_accept(state, MAXIMUM_WORDS "|most|latest|most recent");
    if (!is_greater && !parser_accept(state, MINIMUM_WORDS "|fewest|least|earliest"))
        return false;
    if (is_count_superlative && has_noun && !state->is_subject_named && parse_subject(state))
        return add_superlative(state, ROW_COUNT_TERM, is_greater);
    if (parse_term(&term, state) && (!term.column || term.column->kind != KIND_TEXT)) {
        size_t length;
        if (has_noun || match_table_name(&length, state, state->cursor) == state->subject)
            return add_superlative(state, term, is_greater);
        if (state->limit && !term.is_aggregate)
            return append_term(&state->outputs, term) && add_superlative(state, term, is_greater);
    }
    state->cursor = start;
    return false;
}

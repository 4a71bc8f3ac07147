/* The output, GROUP BY and HAVING clauses of a query. */
#include "parse_terms.h"

#include <string.h>

/* Parses phrases such as "with more than 5 orders" and "whose average price is over 20". */
static bool parse_having(ParseState *state)
{
    const RequestToken *start = state->cursor;
    Term term = ROW_COUNT_TERM;
    if (parser_has_aggregate(state) ||
        (!state->ranked_table && (state->outputs.count == 0 || state->head_noun)))
        return false;
    const char *predicate = parse_comparison(state, nullptr, true);
    if (predicate && !parse_subject(state))
        predicate = nullptr;
    if (state->cursor == start && parse_aggregate(&term, state)) {
        parser_accept(state, "is|of");
        predicate = parse_comparison(state, term.column, true);
    }
    if (!predicate) {
        state->cursor = start;
        return false;
    }
    bool matches_zero_rows =
        predicate[0] == '<' || strstr(predicate, " 0 ") || words_have_suffix(predicate, "= 0");
    if (state->ranked_table && matches_zero_rows)
        return parser_fail(state, "the result would omit rows of %s that have no row in %s",
                           state->ranked_table->name, state->subject->name);
    state->having = arena_format(state->arena, "%s %s", term.sql, predicate);
    return consume_modifiers(state);
}

static bool parse_group_term(ParseState *state)
{
    const RequestToken *start = state->cursor;
    const ModelColumn *column = parse_column(state),
                      *date = find_default_date_column(state->subject);
    /* In "loans per year", the year is that of the subject's date, not a year column of a parent
     * table. */
    if (column && (column->table == state->subject || !tokens_match(start, "year|month")))
        return append_term(&state->groups, make_column_term(column));
    state->cursor = start;
    if (date && parser_peek(state, "year|month")) {
        bool is_year = tokens_match(state->cursor++, "year");
        const char *sql =
            arena_format(state->arena, "strftime('%s', %s)", is_year ? "%Y" : "%Y-%m", date->sql);
        return require_iso_dates(state, date) &&
               append_term(&state->groups, (Term){sql, date, false, is_year ? "year" : "month"});
    }
    const ModelTable *table = state->group_table ? nullptr : parse_table(state);
    if (!table || table == state->subject)
        return false;
    state->group_table = state->current_table = table;
    return true;
}

static bool parse_group_by(ParseState *state)
{
    const RequestToken *start = state->cursor;
    const ModelTable *saved_table = state->current_table;
    bool has_group_keyword = parser_accept(state, "per|each|for every|in every|grouped by|group by|"
                                                  "broken down by");
    if (state->groups.count || state->group_table ||
        (!has_group_keyword && !(parser_has_aggregate(state) && parser_accept(state, "by")))) {
        state->cursor = start;
        return false;
    }
    state->current_table = state->subject;
    bool ok = parse_group_term(state);
    /* "by customers in Oslo" and "by artist X" are conditions, not GROUP BY clauses. */
    if (ok && !has_group_keyword &&
        ((state->group_table && token_is_plural(state->cursor - 1) &&
          state->cursor->kind != REQUEST_TOKEN_END) ||
         state->cursor->kind == REQUEST_TOKEN_NUMBER ||
         (can_start_value(state, state->cursor) && !parser_peek(state, "top|limit"))))
        ok = false;
    if (!ok) {
        state->cursor = start;
        state->current_table = saved_table;
        state->groups.count = 0;
        state->group_table = nullptr;
        return false;
    }
    const RequestToken *saved_cursor = state->cursor;
    if (parser_accept(state, "and") &&
        (state->group_table || !parse_group_term(state) || state->group_table))
        state->cursor = saved_cursor;
    state->current_table = state->subject;
    if (state->modifiers.verb_stem && state->group_table &&
        table_matches_verb(state, state->group_table))
        state->modifiers.verb_stem = nullptr;
    state->current_table = state->group_table ? state->group_table : state->subject;
    return consume_modifiers(state);
}

static bool parse_count(ParseState *state)
{
    const RequestToken *phrase_start = state->cursor;
    if (!parser_accept(state, COUNT_PHRASES))
        return false;
    bool is_distinct = parser_accept(state, "distinct|different|unique|the distinct|the different");
    const RequestToken *start = state->cursor;
    size_t length;
    const ModelTable *table = match_table_name(&length, state, start);
    const ModelColumn *column = parse_column(state);
    if (column && column->kind != KIND_BOOLEAN &&
        !(table && token_is_plural(start + length - 1) && state->cursor > start + length)) {
        if (!is_distinct && tokens_match(phrase_start, "total number of") &&
            column->kind == KIND_NUMBER) {
            state->cursor = phrase_start;
            return false;
        }
        if (column->table != state->subject || !(is_distinct || column->kind == KIND_TEXT))
            return parser_fail(
                state, "counting column %s is ambiguous: use 'total' or 'how many different'",
                column->name);
        const char *sql = arena_format(state->arena, "count(DISTINCT %s)", column->sql);
        return append_term(&state->outputs, (Term){sql, column, true, nullptr}) &&
               consume_modifiers(state);
    }
    state->cursor = start;
    if (table && table != state->subject && !state->head_noun && state->outputs.count == 0)
        return state->counts_groups = true;
    if (state->head_noun && table)
        return parser_fail_unexpected(state);
    return append_term(&state->outputs, ROW_COUNT_TERM) && consume_modifiers(state);
}

/* Parses phrases such as "the average price" and "the lowest and highest price". */
static bool parse_aggregate_outputs(ParseState *state)
{
    const RequestToken *start = state->cursor;
    const char *functions[4];
    size_t count = 0;
    while (count < COUNT_OF(functions) && (functions[count] = parse_aggregate_function(state))) {
        count++;
        if (!parser_accept(state, "and|,|, and|and the"))
            break;
    }
    bool is_of_all = parser_peek(state, "of all");
    parser_accept(state, "of|of the|of all|of all the|number of");
    const ModelColumn *column = count ? parse_column(state) : nullptr;
    if (!column && count == 1 && is_of_all && strcmp(functions[0], "sum") == 0)
        column = find_column_by_words(state->subject, KIND_NUMBER, "total");
    if (!column) {
        state->cursor = start;
        return false;
    }
    if (parser_peek(state, "in") && words_contain_any(column->words, state->cursor[1].normalized))
        state->cursor += 2; /* Skips the column's unit, as in "length in seconds". */
    if (column->kind == KIND_NUMBER && words_contain_any(column->words, "quantity"))
        parser_accept(state,
                      words_contain_any(words_split_identifier(state->arena, column->table->name),
                                        "order|invoice|sale|sales")
                          ? "ordered|sold"
                          : "");
    for (size_t i = 0; i < count; i++) {
        Term term;
        if (!make_aggregate_term(&term, state, functions[i], column))
            return false;
        append_term(&state->outputs, term);
    }
    return consume_modifiers(state);
}

/* "products with their prices" also selects the label column. */
static bool parse_possessive_outputs(ParseState *state)
{
    const RequestToken *saved_cursor = state->cursor + 1;

    if (state->ranked_table || state->current_table != state->subject ||
        (state->outputs.count == 0 && !state->subject->label_column))
        return false;
    if (state->outputs.count == 0)
        append_term(&state->outputs, make_column_term(state->subject->label_column));
    state->cursor = saved_cursor;
    if (!parse_column(state))
        return parser_fail_unexpected(state);
    state->cursor = saved_cursor;
    state->allows_more_outputs = true;
    return consume_modifiers(state);
}

static bool parse_output_column(ParseState *state)
{
    const RequestToken *start = state->cursor;
    bool allows_output = !state->head_noun || state->allows_more_outputs;
    if (!state->head_noun && parser_accept(state, "distinct|different|unique"))
        return state->is_distinct = true;
    if (parser_peek(state, "their") && tokens_match(start - 1, "and|with") &&
        !parser_has_aggregate(state))
        return parse_possessive_outputs(state);
    const ModelColumn *column = allows_output ? parse_column(state) : nullptr;
    if (!column || (state->outputs.count > 0 && !tokens_match(start - 1, "and|,|their|the"))) {
        state->cursor = start;
        return false;
    }
    if (state->outputs.count > 0 && tokens_match(start - 1, "the") &&
        !tokens_match(start - 2, "and|,"))
        return parser_fail(state, "unexpected '%s' at this position", start->text);
    size_t length;
    if ((match_table_name(&length, state, state->cursor) &&
         !tokens_match(state->cursor, "order by")) ||
        tokens_match(start - 1, "by"))
        return parser_fail_unexpected(state);
    state->is_which_question &= state->outputs.count == 0;
    state->is_which_question |= state->outputs.count == 0 && parser_peek(state, "where|that") &&
                                match_table_name(&length, state, state->cursor + 1);
    for (size_t i = 0; i < state->outputs.count; i++)
        if (state->outputs.items[i].column == column)
            return consume_modifiers(state);
    state->is_subject_named |= match_table_name(&length, state, start) == state->subject;
    state->first_output_token =
        state->first_output_token ? state->first_output_token : state->cursor - 1;
    return append_term(&state->outputs, make_column_term(column)) && consume_modifiers(state);
}

/* A multiword column name, such as "total price" or "first name", takes precedence over keywords.
 */
static bool is_at_multiword_column(ParseState *state)
{
    const ModelColumn *alternative;
    size_t length;
    const ModelColumn *column =
        match_column_name(&length, &alternative, state, state->subject, state->cursor);
    return column && length > 1;
}

static bool parse_clause(ParseState *state)
{
    bool allows_aggregate =
        !state->head_noun ||
        (state->head_noun == state->cursor - 1 && parser_peek(state, "count") &&
         !state->ranked_table) ||
        (tokens_match(state->cursor - 1, "and|,|the") &&
         strcmp(state->modifiers.preposition, "and") == 0 && state->condition_count == 0);
    if (!is_at_multiword_column(state) &&
        (parse_order_by(state) || parse_group_by(state) || parse_having(state) ||
         parse_superlative(state) || parse_limit(state) ||
         (allows_aggregate && (parse_count(state) || parse_aggregate_outputs(state)))))
        return true;
    return !state->has_failed && (parse_column_condition(state) || parse_output_column(state) ||
                                  parse_table_reference(state) || parse_implicit_condition(state));
}

/* In "names of the artists with the most albums", the output columns belong to the first table
 * named. */
static const ModelTable *find_output_table(const ParseState *state)
{
    size_t length;
    bool follows_of = false;
    for (const RequestToken *token = state->cursor; token->kind != REQUEST_TOKEN_END; token++) {
        const ModelTable *table = match_table_name(&length, state, token);
        if (table)
            return follows_of && !tokens_match(state->cursor, COUNT_PHRASES) ? table
                                                                             : state->subject;
        follows_of = follows_of ? !token_is_connective(token) || tokens_match(token, "the|all")
                                : tokens_match(token, "of");
    }
    return state->subject;
}

bool parse_select(ParseState *state)
{
    const RequestToken *start = state->cursor;
    state->is_which_question =
        parser_peek(state, "which|what") && !tokens_match(state->cursor + 1, "is|are|was|were|'s");
    state->has_list_verb = parser_accept(
        state,
        "show|show me|list|give me|get|get me|find|find me|display|fetch|return|select|tell me|"
        "what|what is|what are|what was|what were|what 's|which|which is|which are|who are|"
        "who is|calculate|compute");
    parser_accept(state, "a list of|everything from|everything in|everything about|all details of|"
                         "the details of|details of|all columns of|all columns from");
    if (!check_first_clause(state, state->cursor > start))
        return false;
    const ModelTable *named_table = find_output_table(state);
    const ModelColumn *alternative;
    size_t length;
    if (match_column_name(&length, &alternative, state, named_table,
                          state->cursor + tokens_match(state->cursor, "the")))
        state->current_table = named_table;
    return parse_clauses(state, parse_clause);
}

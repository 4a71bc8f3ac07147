/* A table name can denote the subject, a single row, the ranked table, or a required relation. */
#include "parser.h"

/* Parses the identifier in "order 7" or "the genre Jazz", and returns the predicate. */
static const char *parse_row_identifier(ParseState *state, const ModelTable *table)
{
    const ModelColumn *column;
    if (token_is_plural(state->cursor - 1))
        return nullptr;
    if (table->id_column && table->id_column->kind == KIND_NUMBER) {
        size_t prefix_length = tokens_match(state->cursor, "number|#");
        if (token_is_positive_integer(state->cursor + prefix_length)) {
            const RequestToken *number = state->cursor += prefix_length;
            if (table->label_column && !prefix_length &&
                parse_column_values(state, table->label_column))
                parser_fail_ambiguous(state, number->text, table->id_column, table->label_column);
            state->cursor = number;
            return arena_format(state->arena, "%s = %s", table->id_column->sql,
                                state->cursor++->normalized);
        }
    }
    if (table->label_column && parser_accept(state, "named|called|titled"))
        return parse_label_value(state, table);
    if (table != state->subject && tokens_match(state->cursor - 2, "where|whose|and") &&
        can_start_value(state, state->cursor + 1))
        parser_accept(state, "is|=");
    return can_start_value(state, state->cursor) ? parse_value_in_any_column(&column, state, table)
                                                 : nullptr;
}

static bool set_head_noun(ParseState *state, const ModelTable *table, const RequestToken *noun)
{
    if (state->modifiers.is_negated || state->modifiers.has_or)
        return parser_fail(state, "unsupported negation or 'or' before '%s'", noun->text);
    state->head_noun = state->head_noun ? state->head_noun : noun;
    state->current_table = table;
    state->modifiers.preposition = "";
    return true;
}

static bool has_only_outputs_from(const ParseState *state, const ModelTable *table)
{
    for (size_t i = 0; i < state->outputs.count; i++)
        if (state->outputs.items[i].is_aggregate || state->outputs.items[i].column->table != table)
            return false;
    return true;
}

bool parse_table_reference(ParseState *state)
{
    const RequestToken *start = state->cursor;
    const ModelTable *table = parse_table(state);
    if (!table)
        return false;
    const RequestToken *noun =
        state->cursor - 1 -
        tokens_match(state->cursor - 1, "table|view") * (state->cursor - 1 > start);
    const char *row_predicate = parse_row_identifier(state, table);
    if (table == state->subject) {
        if (state->is_subject_named && state->head_noun)
            return parser_fail(state, "table %s is named twice", table->name);
        /* "delete Oslo from customers" and "delete from order 7" may not mean deleting entire rows.
         */
        bool may_target_part_of_row =
            state->is_write &&
            (state->condition_count > 0 ? state->modifiers.preposition[0] != 0
                                        : row_predicate && state->has_from_keyword);
        if (state->ranked_table || may_target_part_of_row ||
            (!row_predicate && tokens_match(start - 1, "by")))
            return parser_fail(state, "unexpected '%s' at this position", noun->text);
        state->is_subject_named = true;
        return set_head_noun(state, table, noun) &&
               (!row_predicate || add_condition(state, table, row_predicate));
    }
    if (row_predicate)
        return (state->head_noun || state->outputs.count > 0 || parser_fail_unexpected(state)) &&
               add_condition(state, table, row_predicate);
    if (!state->head_noun && has_only_outputs_from(state, table) && state->condition_count == 0 &&
        !state->is_write) {
        state->ranked_table = table;
        state->ranked_columns = state->outputs;
        state->outputs.count = 0;
        return set_head_noun(state, table, noun);
    }
    /* In "albums and artists", the second table is an output and not a condition. */
    bool is_list_item = tokens_match(start - 1, "and|,") || tokens_match(start - 1, "each");
    if ((!state->head_noun && !(parser_has_aggregate(state) && state->outputs.items[0].column)) ||
        is_list_item)
        return parser_fail(state, "the relation between tables %s and %s is ambiguous", table->name,
                           state->subject->name);
    if (!add_condition(state, table, ""))
        return false;
    state->current_table = table;
    return true;
}

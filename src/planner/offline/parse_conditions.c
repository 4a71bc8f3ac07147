/* Conditions on a named column, or on a column that a value, a verb or an adjective implies. */
#include "parser.h"

#include <string.h>

/* After "customers with orders", fails the parse if `table` could be joined either through the
 * orders or directly to the customers. */
static bool check_join_ambiguity(ParseState *state, const ModelTable *table)
{
    JoinPath path;
    if (!parser_find_join_path(&path, state, table))
        return false;
    if (state->current_table == state->subject || table == state->subject ||
        join_path_contains(&path, state->current_table))
        return true;
    JoinPath other = join_path_find(state->schema, state->current_table, table);
    return other.path_count == 0 || other.length > path.length ||
           join_path_contains(&other, state->subject) ||
           parser_fail(state, "table %s is ambiguous: it relates to both %s and %s", table->name,
                       state->subject->name, state->current_table->name);
}

/* Returns the length of the left operand of the first =, IN or BETWEEN in `sql`, or 0 if it has
 * none. */
static size_t get_equality_operand_length(const char *sql)
{
    static const char *const operators[] = {" = ", " IN (", " BETWEEN "};
    size_t length = 0;
    for (size_t i = 0; sql && i < COUNT_OF(operators); i++) {
        const char *operator_start = strstr(sql, operators[i]);
        if (operator_start && (!length || (size_t)(operator_start - sql) < length))
            length = (size_t)(operator_start - sql);
    }
    return length;
}

/* Detects a second equality on one column, as in "in Oslo and in Lima", which would match no row.
 */
static bool has_conflicting_equality(const ParseState *state, const char *sql)
{
    size_t length = state->modifiers.is_negated || state->modifiers.has_or
                        ? 0
                        : get_equality_operand_length(sql);
    for (size_t i = 0; length && i < state->condition_count; i++)
        if (!state->conditions[i].is_negated &&
            get_equality_operand_length(state->conditions[i].sql) == length &&
            strncmp(state->conditions[i].sql, sql, length) == 0)
            return true;
    return false;
}

/* Fails the parse if the write may target a relation instead of the subject: "remove track 1 from
 * playlist 2" must not delete the track. */
static bool check_write_condition(ParseState *state, const ModelTable *table)
{
    const char *preposition = state->modifiers.preposition;
    bool is_unambiguous = state->current_table != state->subject || table == state->subject ||
                          strcmp(preposition, "with") == 0;
    return is_unambiguous ||
           (strcmp(preposition, "from") != 0 &&
            !join_path_find(state->schema, state->subject, table).is_one_to_many) ||
           parser_fail(
               state,
               "the request is ambiguous: it may change rows of %s, or only their relation to %s",
               state->subject->name, table->name);
}

bool add_condition(ParseState *state, const ModelTable *table, const char *sql)
{
    if (!sql || state->has_failed || !check_join_ambiguity(state, table))
        return false;
    if (state->is_write && !check_write_condition(state, table))
        return false;
    if (has_conflicting_equality(state, sql))
        return parser_fail(state,
                           "two conditions require different values of one column: use 'or'");
    if (state->has_open_negation && !(state->modifiers.is_negated && !state->modifiers.has_or))
        return parser_fail(state, "the scope of the negation is ambiguous");
    if (state->modifiers.verb_stem && !table_matches_verb(state, table))
        return parser_fail(state, "unrecognized verb before '%s'", state->cursor[-1].text);
    state->conditions[state->condition_count++] =
        (ParsedCondition){table, sql[0] ? sql : nullptr, state->modifiers.is_negated};
    state->has_or |= state->modifiers.has_or;
    state->has_open_negation = state->modifiers.is_negated &&
                               strcmp(state->modifiers.preposition, "with") != 0 &&
                               state->head_noun;
    state->follows_status_value = state->allows_more_outputs = false;
    state->modifiers = (ConditionModifiers){.preposition = ""};
    return true;
}

static bool add_column_condition(ParseState *state, const ModelColumn *column, const char *sql)
{
    if (sql && state->modifiers.verb_stem &&
        column_matches_verb(column, state->modifiers.verb_stem))
        state->modifiers.verb_stem = nullptr;
    return add_condition(state, column->table, sql);
}

/* Parses phrases such as "more than 100 units in stock". */
static bool parse_comparison_before_column(ParseState *state)
{
    const RequestToken *start = state->cursor;
    const char *predicate =
        parse_comparison(state, nullptr, strcmp(state->modifiers.preposition, "with") == 0);
    const ModelColumn *column = predicate ? parse_column(state) : nullptr;
    if (column && column->kind == KIND_NUMBER && !column->foreign_key && !column->in_primary_key)
        return add_column_condition(state, column,
                                    arena_format(state->arena, "%s %s", column->sql, predicate));
    state->cursor = start;
    return false;
}

bool parse_column_condition(ParseState *state)
{
    const RequestToken *start = state->cursor;
    ConditionModifiers modifiers = state->modifiers;
    const ModelColumn *column = parse_column(state);
    if (!column)
        return parse_comparison_before_column(state);
    if (strcmp(modifiers.preposition, "and") == 0 && column->table == state->current_table &&
        state->current_table != state->subject &&
        model_table_find_column(state->subject, column->name) && state->cursor == start + 1)
        return parser_fail_ambiguous(state, start->text, column,
                                     model_table_find_column(state->subject, column->name));

    const RequestToken *column_end = state->cursor;
    bool is_possessive = strcmp(modifiers.preposition, "with") == 0 && state->head_noun;
    const char *sql =
        parse_predicate(state, column, !state->head_noun && !state->is_write && !is_possessive);
    /* In "where city is not Oslo", the negation applies only to this predicate. */
    if (sql && state->modifiers.is_negated && !modifiers.is_negated) {
        sql = arena_format(state->arena, "NOT (%s)", sql);
        state->modifiers.is_negated = false;
    }
    if (!sql && state->cursor > column_end && tokens_match(column_end, "is|=") &&
        state->head_noun && can_start_value(state, state->cursor))
        return parser_fail(state, "column %s has no value '%s'; quote a value to use it literally",
                           column->name, state->cursor->text);
    if (!sql) {
        state->cursor = column_end;
        state->modifiers = modifiers;
        /* "with a phone" is a presence test, but "with phone" may request an output column. */
        bool is_presence_test =
            is_possessive && (modifiers.is_negated || tokens_match(start - 1, "a|an"));
        if (is_presence_test &&
            (column->kind != KIND_NUMBER || column->foreign_key ||
             (modifiers.is_negated && !state->is_write)) &&
            column->table == state->current_table)
            sql = build_presence_predicate(state, column);
    }
    if (!sql)
        state->cursor = start;
    return sql && add_column_condition(state, column, sql);
}

static const ModelColumn *find_date_column_by_verb(const ModelTable *table, const char *verb)
{
    const ModelColumn *found = nullptr;
    for (size_t i = 0; i < table->column_count; i++) {
        const ModelColumn *column = &table->columns[i];
        if (column->kind != KIND_DATE || !column_matches_verb(column, verb))
            continue;
        if (found)
            return nullptr;
        found = column;
    }
    return found;
}

static bool parse_implied_date(ParseState *state)
{
    const char *verb = state->modifiers.verb_stem;
    if (!peek_date_predicate(state))
        return false;
    const ModelColumn *current_date = verb ? find_date_column_by_verb(state->current_table, verb)
                                           : find_default_date_column(state->current_table);
    const ModelColumn *subject_date = verb ? find_date_column_by_verb(state->subject, verb)
                                           : find_default_date_column(state->subject);
    const ModelColumn *column = current_date ? current_date : subject_date;
    if (current_date && subject_date && current_date != subject_date)
        return parser_fail_ambiguous(state, state->cursor[1].text, current_date, subject_date);
    if (!column || state->follows_status_value)
        return parser_fail(state, "the date column for '%s %s' is ambiguous", state->cursor->text,
                           state->cursor[1].text);
    return add_column_condition(state, column, parse_date_predicate(state, column));
}

static bool parse_comparative(ParseState *state)
{
    bool is_greater;
    const ModelColumn *column =
        state->is_write ? nullptr : parse_adjective(&is_greater, state, false);
    if (!column)
        return false;
    const char *amount = parser_accept(state, "than") ? parse_quantity(state, column) : nullptr;
    if (!amount || words_contain_any(column->words, "cents"))
        return parser_fail_unexpected(state);
    return add_column_condition(
        state, column,
        arena_format(state->arena, "%s %c %s", column->sql, is_greater ? '>' : '<', amount));
}

/* A comparison with a currency amount, as in "under $10", applies to the price column. */
static bool parse_implied_price(ParseState *state)
{
    const RequestToken *start = state->cursor;
    const ModelColumn *price = find_column_by_words(state->current_table, KIND_NUMBER, "price");
    const char *predicate = price && state->head_noun && !state->is_write
                                ? parse_comparison(state, price, false)
                                : nullptr;
    if (predicate &&
        (state->cursor[-1].text[0] == '$' || tokens_match(state->cursor - 1, "dollars")) &&
        !words_contain_any(price->words, "cents"))
        return add_column_condition(state, price,
                                    arena_format(state->arena, "%s %s", price->sql, predicate));
    state->cursor = start;
    return false;
}

static bool parse_label_condition(ParseState *state)
{
    const ModelColumn *label = state->current_table->label_column;
    if (!label || !state->head_noun)
        return false;
    if (parser_accept(state, "named|called|titled"))
        return add_column_condition(state, label, parse_label_value(state, state->current_table));
    return parser_peek(state, "starting|beginning|ending|start|begin|starts|begins") &&
           add_column_condition(state, label, parse_pattern_predicate(state, label));
}

static const char *get_verb_stem(const ParseState *state)
{
    const char *word = state->cursor->normalized;
    size_t length = strlen(word);
    if (parser_peek(state, "born|due"))
        return parser_peek(state, "born") ? "birth" : word;
    if (state->cursor->kind != REQUEST_TOKEN_WORD || length < 5 || !words_have_suffix(word, "ed"))
        return nullptr;
    length -= 2;
    return arena_copy(state->arena, word,
                      length - (length > 4 && word[length - 1] == word[length - 2]));
}

/* A verb such as "hired" or "shipped" selects the columns and parent tables whose names start with
 * its stem. */
static bool parse_verb(ParseState *state)
{
    const char *stem =
        state->modifiers.verb_stem || !state->head_noun ? nullptr : get_verb_stem(state);
    bool is_matched = false;
    for (int pass = 0; stem && pass < 2; pass++) {
        const ModelTable *table = pass ? state->subject : state->current_table;
        for (size_t i = 0; i < table->column_count; i++)
            is_matched |= column_matches_verb(&table->columns[i], stem);
    }
    if (!is_matched)
        return false;
    state->cursor++;
    const ModelColumn *date = find_date_column_by_verb(state->current_table, stem);
    if (date && date != find_default_date_column(state->current_table) &&
        words_have_suffix(state->cursor[-1].normalized, "ed") &&
        (parser_accept(state, "yet") || state->cursor->kind == REQUEST_TOKEN_END))
        return add_column_condition(state, date, build_presence_predicate(state, date));
    state->modifiers.verb_stem = stem;
    return true;
}

/* In "...does each supplier supply", the last verb only repeats the relation. */
static bool parse_trailing_verb(ParseState *state)
{
    constexpr size_t MIN_STEM_LENGTH = 5;
    const ModelTable *table = state->group_table ? state->group_table
                              : state->condition_count
                                  ? state->conditions[state->condition_count - 1].table
                                  : nullptr;
    const RequestToken *token = state->first_token;
    while (token < state->cursor && !tokens_match(token, "do|does|did"))
        token++;
    if (!table || token >= state->cursor || state->cursor[1].kind != REQUEST_TOKEN_END ||
        state->cursor->kind != REQUEST_TOKEN_WORD ||
        strlen(state->cursor->normalized) < MIN_STEM_LENGTH || state->modifiers.verb_stem ||
        table == state->subject)
        return false;
    state->current_table = state->subject;
    state->modifiers.verb_stem =
        arena_copy(state->arena, state->cursor->normalized,
                   MAX_OF(MIN_STEM_LENGTH, strlen(state->cursor->normalized) - 1));
    bool is_matched = table_matches_verb(state, table);
    state->modifiers.verb_stem = nullptr;
    state->cursor += is_matched;
    return is_matched;
}

/* Returns the table that is named after the value at the cursor, as in "the Jazz genre", and sets
 * *noun to its first token. */
static const ModelTable *find_table_after_value(const RequestToken **noun, const ParseState *state)
{
    size_t length;
    for (*noun = state->cursor + 1;
         (*noun)->kind == REQUEST_TOKEN_WORD || (*noun)->kind == REQUEST_TOKEN_NUMBER; ++*noun) {
        const ModelTable *table = match_table_name(&length, state, *noun);
        if (table)
            return token_is_plural(*noun + length - 1) || table == state->subject ? nullptr : table;
        if (token_is_connective(*noun) && !token_is_capitalized(*noun))
            break;
    }
    return nullptr;
}

static bool parse_standalone_value(ParseState *state)
{
    const RequestToken *start = state->cursor, *noun;
    const ModelColumn *column = nullptr;
    if (!(can_start_value(state, start) || can_connective_be_value(state)) ||
        (strcmp(state->modifiers.preposition, "to") == 0 && !state->modifiers.verb_stem))
        return false;
    const ModelTable *table = find_table_after_value(&noun, state);
    const char *sql = parse_value_in_any_column(&column, state, table);
    if (sql && table && state->cursor == noun)
        parse_table(state);
    else if (sql && table)
        return parser_fail_unexpected(state);
    bool is_status_value = state->head_noun && !state->modifiers.preposition[0] && column &&
                           column->table == state->current_table;
    if (!sql || !add_column_condition(state, column, sql))
        return false;
    state->follows_status_value = is_status_value;
    return true;
}

bool parse_implicit_condition(ParseState *state)
{
    return parse_implied_date(state) || parse_comparative(state) || parse_implied_price(state) ||
           parse_label_condition(state) ||
           (can_connective_be_value(state) && parse_standalone_value(state)) ||
           parse_connective(state) || parse_trailing_verb(state) || parse_verb(state) ||
           parse_standalone_value(state);
}

/* Predicates on a column: comparisons, LIKE patterns, boolean tests and NULL tests. */
#include "parser.h"

#include <stdlib.h>
#include <string.h>

const char *parse_quantity(ParseState *state, const ModelColumn *column)
{
    static const struct {
        const char *words;
        double seconds;
    } units[] = {{"milliseconds|millisecond|ms", 0.001},
                 {"seconds|second|secs|sec", 1},
                 {"minutes|minute|mins", 60},
                 {"hours|hour", 3600}};
    if (state->cursor->kind != REQUEST_TOKEN_NUMBER)
        return nullptr;
    const char *number = state->cursor++->normalized;
    for (size_t column_unit = 0; column && column_unit < COUNT_OF(units); column_unit++)
        for (size_t request_unit = 0; request_unit < COUNT_OF(units); request_unit++)
            if (words_contain_any(column->words, units[column_unit].words) &&
                parser_accept(state, units[request_unit].words))
                return arena_format(state->arena, "%.15g",
                                    strtod(number, nullptr) * units[request_unit].seconds /
                                        units[column_unit].seconds);
    if (column && !words_contain_any(column->words, "cents"))
        parser_accept(state, "dollars|dollar");
    else if (column && state->cursor[-1].text[0] == '$')
        return nullptr;
    return number;
}

static const char *parse_operator(ParseState *state)
{
    static const char *const operators[][2] = {
        {">=", ">=|at least|no less than|no fewer than|greater than or equal to"},
        {"<=", "<=|at most|no more than|up to|less than or equal to"},
        {">", ">|over|above|more than|greater than|higher than|larger than|bigger than|exceeds|"
              "exceeding|exceed"},
        {"<", "<|under|below|less than|fewer than|lower than|smaller than"},
        {"<>", "!=|<>"},
        {"=", "=|==|equals|equal to|exactly"},
    };
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (parser_accept(state, operators[i][1]))
            return operators[i][0];
    return nullptr;
}

static const char *parse_numeric_bounds(ParseState *state, const ModelColumn *column,
                                        bool is_operator_optional)
{
    const char *operator_sql = parse_operator(state), *low, *high;
    if (!operator_sql && parser_accept(state, "between")) {
        bool ok = (low = parse_quantity(state, nullptr)) && parser_accept(state, "and") &&
                  (high = parse_quantity(state, nullptr));
        return ok ? arena_format(state->arena, "BETWEEN %s AND %s", low, high) : nullptr;
    }
    if (!(low = parse_quantity(state, column)))
        return nullptr;
    if (!operator_sql && parser_accept(state, "or more|or higher|or above|or greater"))
        operator_sql = ">=";
    else if (!operator_sql && parser_accept(state, "or less|or fewer|or lower|or below"))
        operator_sql = "<=";
    return operator_sql || is_operator_optional
               ? arena_format(state->arena, "%s %s", operator_sql ? operator_sql : "=", low)
               : nullptr;
}

const char *parse_comparison(ParseState *state, const ModelColumn *column,
                             bool is_operator_optional)
{
    const RequestToken *start = state->cursor;
    const char *predicate = parse_numeric_bounds(state, column, is_operator_optional);
    if (!predicate)
        state->cursor = start;
    return predicate;
}

static const char *parse_numeric_predicate(ParseState *state, const ModelColumn *column)
{
    const RequestToken *start = state->cursor;
    const char *predicate = parse_comparison(state, column, true), *operator_sql;
    if (predicate)
        return arena_format(state->arena, "%s %s", column->sql, predicate);
    if ((operator_sql = parse_operator(state)) && parser_accept(state, "average|the average") &&
        state->condition_count == 0 && state->cursor->kind == REQUEST_TOKEN_END && !state->is_write)
        return arena_format(state->arena, "%s %s (SELECT avg(%s) FROM %s)", column->sql,
                            operator_sql, column->sql, column->table->sql);
    state->cursor = start;
    return nullptr;
}

const char *parse_pattern_predicate(ParseState *state, const ModelColumn *column)
{
    bool is_prefix =
        parser_accept(state, "starts with|start with|starting with|begins with|begin with|"
                             "beginning with");
    bool is_suffix =
        !is_prefix && parser_accept(state, "ends with|end with|ending with|ends in|ending in");
    if (!is_prefix && !is_suffix && !parser_accept(state, "contains|contain|containing|includes"))
        return nullptr;
    parser_accept(state, "the letter|the word");
    if (state->cursor->kind == REQUEST_TOKEN_END ||
        state->cursor->kind == REQUEST_TOKEN_PUNCTUATION ||
        (state->cursor->kind != REQUEST_TOKEN_QUOTED &&
         state->cursor[1].kind != REQUEST_TOKEN_END && !token_is_connective(state->cursor + 1))) {
        parser_fail(state, "the pattern to match must be quoted");
        return nullptr;
    }
    const char *substring = state->cursor++->text;
    char *escaped = arena_allocate(state->arena, 2 * strlen(substring) + 1);
    for (char *out = escaped; *substring; *out++ = *substring++)
        if (strchr("%_\\", *substring))
            *out++ = '\\';
    const char *pattern =
        arena_format(state->arena, "%s%s%s", is_prefix ? "" : "%", escaped, is_suffix ? "" : "%");
    return arena_format(state->arena, "%s LIKE %s%s", column->sql,
                        quote_copy(state->arena, '\'', pattern),
                        strchr(escaped, '\\') ? " ESCAPE '\\'" : "");
}

static const char *parse_boolean_predicate(ParseState *state, const ModelColumn *column)
{
    ResultCells invalid_rows;
    const char *sql = arena_format(
        state->arena,
        "SELECT 1 FROM (SELECT %s AS flag FROM %s LIMIT 1000) WHERE flag NOT IN (0, 1) "
        "LIMIT 1",
        column->sql, column->table->sql);
    if (!parser_run_query(&invalid_rows, state, sql) || invalid_rows.count > 0)
        return nullptr;
    bool is_false = parser_accept(state, "false|0");
    if (!is_false)
        parser_accept(state, "true|1");
    return arena_format(state->arena, "%s = %d", column->sql, !is_false);
}

const char *build_presence_predicate(ParseState *state, const ModelColumn *column)
{
    bool is_absent = state->modifiers.is_negated;
    state->modifiers.is_negated = false;
    if (column->kind == KIND_NUMBER && !column->foreign_key && is_absent)
        return arena_format(state->arena, "coalesce(%s, 0) = 0", column->sql);
    if (column->kind != KIND_TEXT)
        return arena_format(state->arena, "%s IS %sNULL", column->sql, is_absent ? "" : "NOT ");
    return arena_format(state->arena, "coalesce(%s, '') %s ''", column->sql,
                        is_absent ? "=" : "<>");
}

const char *parse_predicate(ParseState *state, const ModelColumn *column, bool is_in_select_list)
{
    const char *sql = column->kind == KIND_DATE ? parse_date_predicate(state, column) : nullptr;
    if (sql)
        return sql;
    bool has_operator = parser_accept(state, "is|are|was|that is|that|isn't|does|doesn't");
    if ((has_operator && words_have_suffix(state->cursor[-1].normalized, "n't")) ||
        parser_accept(state, "not"))
        state->modifiers.is_negated = !state->modifiers.is_negated;
    if (parser_accept(state, "null"))
        return arena_format(state->arena, "%s IS NULL", column->sql);
    if (has_operator && column->kind != KIND_NUMBER &&
        parser_accept(state, "missing|empty|blank")) {
        state->modifiers.is_negated = !state->modifiers.is_negated;
        return build_presence_predicate(state, column);
    }
    if (column->kind == KIND_DATE)
        return parse_date_predicate(state, column);
    if (!is_in_select_list && !parser_peek(state, "at least|at most"))
        parser_accept(state, "of|at");
    if (column->kind == KIND_NUMBER)
        return parse_numeric_predicate(state, column);
    if (column->kind == KIND_BOOLEAN) {
        parser_accept(state, "=");
        return parse_boolean_predicate(state, column);
    }
    if ((sql = parse_pattern_predicate(state, column)))
        return sql;
    if (parser_accept(state, "!=|<>"))
        state->modifiers.is_negated = !state->modifiers.is_negated;
    has_operator |= parser_accept(state, "=|==|equals|equal to");
    if (!has_operator && (is_in_select_list || !(state->cursor->kind == REQUEST_TOKEN_NUMBER ||
                                                 can_start_value(state, state->cursor))))
        return nullptr;
    return parse_column_values(state, column);
}

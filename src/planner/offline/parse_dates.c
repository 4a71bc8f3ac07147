/* Date predicates. A year, a month or a day is an inclusive range of days, so "after 2024" starts
 * on 2025-01-01. */
#include "parser.h"

#include <stdlib.h>

typedef struct {
    const char *first_day, *last_day;
} DateRange;

static long parse_month(ParseState *state)
{
    static const char *const months[] = {"january|jan", "february|feb", "march|mar",
                                         "april|apr",   "may",          "june|jun",
                                         "july|jul",    "august|aug",   "september|sep|sept",
                                         "october|oct", "november|nov", "december|dec"};
    for (size_t i = 0; i < COUNT_OF(months); i++)
        if (parser_accept(state, months[i]))
            return (long)i + 1;
    return 0;
}

static long parse_day(ParseState *state)
{
    char *suffix;
    long day = strtol(state->cursor->text, &suffix, 10);
    if (day < 1 || day > 31 || (suffix[0] && !word_is_in_list(suffix, "st|nd|rd|th")))
        return 0;
    state->cursor++;
    return day;
}

/* A '9' in `pattern` matches any digit. */
static bool matches_digit_pattern(const char *string, const char *pattern)
{
    while (*pattern && (*pattern == '9' ? *string >= '0' && *string <= '9' : *string == *pattern))
        string++, pattern++;
    return !*pattern && !*string;
}

bool token_is_iso_date(const RequestToken *token)
{
    return matches_digit_pattern(token->text, "9999-99-99");
}

static long get_days_in_month(long month, long year)
{
    if (month == 2)
        return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

static bool parse_date_range(DateRange *out, ParseState *state)
{
    parser_accept(state, "the year|year");
    long day = parse_day(state), month = parse_month(state);
    if (month && !day)
        day = parse_day(state);
    if (month)
        parser_accept(state, ",|of");

    const char *date = state->cursor->text;
    bool has_day = token_is_iso_date(state->cursor);
    if (!month && !day && (has_day || matches_digit_pattern(date, "9999-99"))) {
        month = strtol(date + 5, nullptr, 10);
        day = has_day ? strtol(date + 8, nullptr, 10) : 0;
        if (month < 1 || month > 12 || (has_day && day < 1))
            return false;
    } else if (!matches_digit_pattern(date, "9999") || (day && !month)) {
        return false;
    }
    long year = strtol(date, nullptr, 10), last_month = month ? month : 12;
    if (year < 1500 || year > 2200 || day > get_days_in_month(last_month, year))
        return false;
    state->cursor++;
    out->first_day =
        arena_format(state->arena, "'%ld-%02ld-%02ld'", year, MAX_OF(month, 1), MAX_OF(day, 1));
    out->last_day = arena_format(state->arena, "'%ld-%02ld-%02ld'", year, last_month,
                                 day ? day : get_days_in_month(last_month, year));
    return true;
}

static const char *parse_date_comparison(ParseState *state)
{
    static const struct {
        const char *words, *operator_sql;
        bool uses_last_day;
    } bounds[] = {
        {"on or after|in or after|since|>=", ">=", false},
        {"on or before|in or before|<=", "<=", true},
        {"after|later than|>", ">", true},
        {"before|earlier than|prior to|<", "<", false},
    };
    DateRange from, to;
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        if (parser_accept(state, bounds[i].words))
            return parse_date_range(&from, state)
                       ? arena_format(state->arena, "%s %s", bounds[i].operator_sql,
                                      bounds[i].uses_last_day ? from.last_day : from.first_day)
                       : nullptr;
    bool is_between = parser_accept(state, "between");
    if (!is_between && !parser_accept(state, "in|on|during|from|for|of|=|is"))
        return nullptr;
    if (!parse_date_range(&from, state))
        return nullptr;
    to = from;
    if (parser_accept(state, is_between ? "and" : "to|through") ? !parse_date_range(&to, state)
                                                                : is_between)
        return nullptr;
    return arena_format(state->arena, "BETWEEN %s AND %s", from.first_day, to.last_day);
}

bool peek_date_predicate(ParseState *state)
{
    const RequestToken *start = state->cursor;
    bool is_matched = parse_date_comparison(state) != nullptr;
    state->cursor = start;
    return is_matched;
}

bool require_iso_dates(ParseState *state, const ModelColumn *column)
{
    ResultCells invalid_rows;
    const char *sql =
        arena_format(state->arena,
                     "SELECT 1 FROM (SELECT %s AS day FROM %s LIMIT 1000) WHERE day NOT GLOB "
                     "'[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*' LIMIT 1",
                     column->sql, column->table->sql);
    return parser_run_query(&invalid_rows, state, sql) &&
           (invalid_rows.count == 0 ||
            parser_fail(state, "column %s contains values that are not in YYYY-MM-DD format",
                        column->name));
}

const char *parse_date_predicate(ParseState *state, const ModelColumn *column)
{
    if (!peek_date_predicate(state) || !require_iso_dates(state, column))
        return nullptr;
    return arena_format(state->arena, "date(%s) %s", column->sql, parse_date_comparison(state));
}

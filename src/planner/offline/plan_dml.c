/* Plans UPDATE and DELETE. Their conditions are parsed more strictly than those of a query:
 * synonyms and generic verbs are rejected, and an unquoted value must occur in the subject table.
 */
#include "parser.h"

#include <string.h>

static bool parse_clause(ParseState *state)
{
    return parse_column_condition(state) ||
           (!state->has_failed &&
            (parse_table_reference(state) || parse_implicit_condition(state)));
}

/* Parses the tokens before `end` as conditions on the subject. */
static bool parse_row_filter(ParseState *state, const RequestToken *end)
{
    size_t count = (size_t)(end - state->cursor);
    state->cursor =
        memcpy(tokens_allocate(state->arena, count), state->cursor, count * sizeof *state->cursor);
    state->first_token = state->cursor - 1;
    bool ok = parse_clauses(state, parse_clause);
    state->cursor = end;
    return ok;
}

static const RequestToken *find_phrase(const RequestToken *token, const char *phrases)
{
    while (token->kind != REQUEST_TOKEN_END && !tokens_match(token, phrases))
        token++;
    return token;
}

static const RequestToken *find_end_token(const RequestToken *token)
{
    while (token->kind != REQUEST_TOKEN_END)
        token++;
    return token;
}

/* The subject is the first table that the request names. */
static bool choose_subject(ParseState *state)
{
    size_t length;
    for (const RequestToken *token = state->cursor;
         token->kind != REQUEST_TOKEN_END && !state->subject; token++)
        state->subject = state->current_table = match_table_name(&length, state, token);
    if (!state->subject)
        return parser_fail(state, "the request names no table to change");
    return !state->subject->is_view ||
           parser_fail(state, "%s is a view, not a table", state->subject->name);
}

static const char *build_checked_where_clause(ParseState *state, bool has_all_keyword)
{
    const char *where = build_where_clause(state);
    if (!where)
        return nullptr;
    if (!state->is_subject_named)
        parser_fail(state, "the request names no table to change");
    else if (!where[0] && !has_all_keyword)
        parser_fail(state, "no condition on table %s: add one, or use 'all'", state->subject->name);
    else if (!has_all_keyword && where[0] && !token_is_plural(state->head_noun) &&
             !tokens_match(state->head_noun - 1, "from|in") &&
             !tokens_match(state->head_noun + 1, "set|rows|where")) {
        ResultCells matching_rows;
        const char *sql = arena_format(state->arena, "SELECT 1 FROM %s WHERE %s LIMIT 2",
                                       state->subject->sql, where);
        if (parser_run_query(&matching_rows, state, sql) && matching_rows.count > 1)
            parser_fail(state, "more than one %s matches: use 'all' or add a condition",
                        state->head_noun->text);
    }
    return state->has_failed ? nullptr : where;
}

static bool plan_delete(Plan *out, ParseState *state)
{
    bool has_all_keyword = parser_accept(state, "all|every|everything|all of");
    state->has_from_keyword =
        parser_accept(state, "from|rows from|rows in|records from|the rows from|the rows in");
    if (!choose_subject(state) || !parse_row_filter(state, find_end_token(state->cursor)))
        return false;
    const char *where = build_checked_where_clause(state, has_all_keyword);
    if (!where)
        return false;
    const char *from_clause = arena_format(state->arena, "FROM %s%s%s", state->subject->sql,
                                           where[0] ? " WHERE " : "", where);
    out->sql = arena_format(state->arena, "DELETE %s", from_clause);
    plan_add_check(out, state->arena,
                   arena_format(state->arena, "SELECT NOT EXISTS (SELECT 1 %s)", from_clause));
    return true;
}

/* Returns the SQL literal of the value to assign to `column`. An unquoted string is one word, or a
 * sequence of capitalized words. */
static const char *parse_assigned_value(ParseState *state, const ModelColumn *column)
{
    const RequestToken *token = state->cursor;
    bool is_numeric = column->kind == KIND_NUMBER || column->kind == KIND_BOOLEAN;
    if (parser_accept(state, "null"))
        return "NULL";
    if (column->kind == KIND_BOOLEAN && parser_accept(state, "true|false"))
        return tokens_match(token, "true") ? "1" : "0";
    if (is_numeric)
        return token->kind == REQUEST_TOKEN_NUMBER ? state->cursor++->normalized : nullptr;
    if (token->kind == REQUEST_TOKEN_QUOTED)
        return quote_copy(state->arena, '\'', state->cursor++->text);
    if (token->kind == REQUEST_TOKEN_END || token->kind == REQUEST_TOKEN_PUNCTUATION ||
        token_is_connective(token) || column->kind == KIND_BLOB ||
        (column->kind == KIND_DATE && !token_is_iso_date(token)))
        return nullptr;

    /* "to uppercase" and "to nothing" are not values, so a lowercase word must be an existing value
     * of the column. */
    const ModelColumn *alternative;
    size_t length;
    if (match_column_name(&length, &alternative, state, column->table, token))
        return nullptr;
    if (token->kind == REQUEST_TOKEN_WORD && !token_is_capitalized(token) &&
        !strpbrk(token->text, "@0123456789"))
        return parse_existing_value(state, column);
    for (state->cursor++; token_is_capitalized(token) && token_is_capitalized(state->cursor) &&
                          !token_is_connective(state->cursor);)
        state->cursor++;
    return quote_copy(state->arena, '\'',
                      tokens_get_source(state->arena, token, (size_t)(state->cursor - token)));
}

typedef struct {
    const char *set_clause;
    const char *postcondition; /* A predicate that is true for a row that has the new values. */
} Assignments;

static bool parse_assignment(Assignments *assignments, ParseState *state, const ModelColumn *column)
{
    const char *value = parse_assigned_value(state, column);
    if (!value)
        return parser_fail(state, "invalid new value for column %s; quote a string value",
                           column->name);
    assignments->set_clause =
        append_item(state->arena, assignments->set_clause, ", ",
                    arena_format(state->arena, "%s = %s", column->quoted_name, value));
    assignments->postcondition =
        append_item(state->arena, assignments->postcondition, " AND ",
                    arena_format(state->arena, "%s IS %s", column->sql, value));
    return true;
}

static const ModelColumn *parse_assignable_column(ParseState *state)
{
    parser_accept(state, "the|their|its");
    const RequestToken *start = state->cursor;
    const ModelColumn *column = parse_column(state);
    if (column && column->table == state->subject && column->quoted_name && !column->is_generated)
        return column;
    state->cursor = start;
    parser_fail_unexpected(state);
    return nullptr;
}

static bool parse_assignments(Assignments *assignments, ParseState *state,
                              const ModelColumn *column)
{
    for (;;) {
        if (!column || !parser_accept(state, "to|="))
            return parser_fail_unexpected(state);
        if (!parse_assignment(assignments, state, column))
            return false;
        if (!parser_accept(state, ",|and|, and"))
            return true;
        column = parse_assignable_column(state);
    }
}

/* Parses "update ROWS set COLUMN to VALUE", "set COLUMN of ROWS to VALUE" or "set COLUMN to VALUE
 * for ROWS", each optionally followed by conditions. */
static bool parse_update(Assignments *assignments, ParseState *state)
{
    const RequestToken *set_token = find_phrase(state->cursor, "set");
    const ModelColumn *column;
    if (set_token->kind != REQUEST_TOKEN_END) {
        if (!parse_row_filter(state, set_token - tokens_match(set_token - 1, ",|and")))
            return false;
        state->cursor = set_token + 1;
        state->current_table = state->subject;
        column = parse_assignable_column(state);
    } else if ((column = parse_assignable_column(state)) && parser_accept(state, "of|for")) {
        if (!parse_row_filter(state, find_phrase(state->cursor, "to|=")))
            return false;
        state->current_table = state->subject;
    }
    if (!parse_assignments(assignments, state, column))
        return false;
    if (state->cursor->kind != REQUEST_TOKEN_END &&
        !parser_peek(state, state->head_noun ? "where" : "for|in|on"))
        return parser_fail_unexpected(state);
    return parse_row_filter(state, find_end_token(state->cursor));
}

static bool plan_update(Plan *out, ParseState *state)
{
    Assignments assignments = {"", ""};
    bool has_all_keyword = find_phrase(state->cursor, "all|every")->kind != REQUEST_TOKEN_END;
    if (!choose_subject(state) || !parse_update(&assignments, state))
        return false;
    const char *where = build_checked_where_clause(state, has_all_keyword);
    if (!where)
        return false;
    const char *table = state->subject->sql;
    out->sql = arena_format(state->arena, "UPDATE %s SET %s%s%s", table, assignments.set_clause,
                            where[0] ? " WHERE " : "", where);
    plan_add_check(out, state->arena,
                   arena_format(state->arena,
                                "SELECT NOT EXISTS (SELECT 1 FROM %s WHERE %s%sNOT (%s))", table,
                                where, where[0] ? " AND " : "", assignments.postcondition));
    return true;
}

bool plan_dml_statement(Plan *out, ParseState *state)
{
    bool is_delete = parser_accept(state, "delete|remove");
    if (!is_delete && !parser_accept(state, "update|set|change"))
        return false;
    state->is_write = true;
    return (is_delete ? plan_delete(out, state) : plan_update(out, state)) ||
           parser_fail_unexpected(state);
}

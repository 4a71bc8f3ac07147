#include "parser.h"

#include "base/string_utils.h"

bool parser_fail(ParseState *state, const char *format, ...)
{
    if (state->has_failed)
        return false;
    char message[sizeof state->err.message];
    va_list arguments;
    va_start(arguments, format);
    string_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    state->has_failed = true;
    return error_set(&state->err, ERR_BAD_ARGUMENT, "", "%s", message);
}

bool parser_fail_ambiguous(ParseState *state, const char *phrase, const ModelColumn *first,
                           const ModelColumn *second)
{
    if (state->has_failed)
        return false;
    state->is_ambiguous = true;
    parser_fail(state, "'%s' is ambiguous: it matches %s.%s and %s.%s", phrase, first->table->name,
                first->name, second->table->name, second->name);
    return error_set_hint(&state->err, "Qualify the column, as in \"%s %s\", or write SQL.",
                          first->table->name, first->name);
}

bool parser_fail_unexpected(ParseState *state)
{
    if (state->cursor->kind == REQUEST_TOKEN_END)
        return parser_fail(state, "unexpected end of request");
    return parser_fail(state, "unrecognized word '%s'", state->cursor->text);
}

bool parser_accept(ParseState *state, const char *phrases)
{
    size_t length = tokens_match(state->cursor, phrases);
    state->cursor += length;
    return length > 0;
}

bool parser_peek(const ParseState *state, const char *phrases)
{
    return tokens_match(state->cursor, phrases) > 0;
}

bool parser_has_aggregate(const ParseState *state)
{
    for (size_t i = 0; i < state->outputs.count; i++)
        if (state->outputs.items[i].is_aggregate)
            return true;
    return state->having != nullptr;
}

bool parser_run_query(ResultCells *out, ParseState *state, const char *sql)
{
    if (state->has_failed)
        return false;
    if (schema_model_query(out, state->arena, state->schema, sql, state->is_probing, &state->err))
        return true;
    state->has_failed = state->is_ambiguous = true;
    return false;
}

bool parser_find_join_path(JoinPath *out, ParseState *state, const ModelTable *table)
{
    *out = join_path_find(state->schema, state->subject, table);
    if (out->path_count == 0)
        return parser_fail(state, "no foreign key path from table %s to table %s",
                           state->subject->name, table->name);
    if (out->path_count > 1 && out->diverging_keys[0] == out->diverging_keys[1])
        return parser_fail(
            state, "joining table %s requires a composite foreign key, which is not supported",
            table->name);
    return out->path_count == 1 || parser_fail_ambiguous(state, table->name, out->diverging_keys[0],
                                                         out->diverging_keys[1]);
}

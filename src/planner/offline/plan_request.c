/* The entry point of the offline planner. Tries each request type in turn. A query is parsed once
 * for each candidate subject table. */
#include "parser.h"

constexpr size_t MAX_CANDIDATES = 12;

typedef struct {
    const ModelTable *tables[MAX_CANDIDATES];
    size_t count;
    bool has_overflowed;
} CandidateList;

static void add_candidate(CandidateList *candidates, const ModelTable *table)
{
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->tables[i] == table)
            return;
    if (candidates->count == MAX_CANDIDATES)
        candidates->has_overflowed = true;
    else
        candidates->tables[candidates->count++] = table;
}

static void add_named_candidates(CandidateList *candidates, const ParseState *state)
{
    size_t length;
    for (const RequestToken *token = state->cursor; token->kind != REQUEST_TOKEN_END;
         token += MAX_OF(length, 1)) {
        const ModelTable *table = match_table_name(&length, state, token);
        if (table)
            add_candidate(candidates, table);
    }
}

/* Adds the tables that have a column named in the request. If the request also names a table, only
 * a numeric column adds a candidate, as in "total quantity per product". */
static void add_implied_candidates(CandidateList *candidates, const ParseState *state)
{
    bool requires_quantity = candidates->count > 0;
    for (size_t i = 0; i < state->schema->table_count; i++) {
        const ModelTable *table = &state->schema->tables[i];
        for (const RequestToken *token = state->cursor;
             token->kind != REQUEST_TOKEN_END && !table->is_view; token++) {
            const ModelColumn *alternative;
            size_t length;
            if (requires_quantity &&
                (token == state->cursor ||
                 !tokens_match(token - 1, "total|average|avg|mean|of|highest|lowest|"
                                          "maximum|minimum|max|min|sum")))
                continue;
            const ModelColumn *column =
                match_column_name(&length, &alternative, state, table, token);
            if (column &&
                (!requires_quantity || (column->kind == KIND_NUMBER && !column->foreign_key)))
                add_candidate(candidates, table);
        }
    }
}

/* Returns the parse with `table` as its subject, or nullptr if it fails. *state retains the failed
 * parse that consumed the most tokens. */
static ParseState *parse_with_subject(ParseState *state, const ParseState *initial_state,
                                      const ModelTable *table, bool is_named)
{
    ParseState *attempt = arena_allocate(state->arena, sizeof *attempt);
    *attempt = *initial_state;
    attempt->subject = attempt->current_table = table;
    const char *sql = parse_select(attempt) ? build_select_statement(attempt) : nullptr;
    if (sql && !is_named && attempt->head_noun && !parser_has_aggregate(attempt)) {
        parser_fail(attempt, "no output or aggregate is given for '%s'", attempt->head_noun->text);
        sql = nullptr;
    }
    if (!sql && (attempt->is_ambiguous || !state->has_failed || attempt->cursor > state->cursor))
        *state = *attempt;
    attempt->sql = sql;
    return sql ? attempt : nullptr;
}

/* Exactly one of the candidates from `first_index` onward must parse. One that needs no join takes
 * precedence over those that do. */
static bool plan_with_implied_subject(Plan *out, ParseState *state, const ParseState *initial_state,
                                      const CandidateList *candidates, size_t first_index)
{
    const ModelTable *found = nullptr, *alternative = nullptr;
    bool found_without_joins = false;
    for (size_t i = first_index; i < candidates->count && !state->is_ambiguous; i++) {
        ParseState *attempt =
            parse_with_subject(state, initial_state, candidates->tables[i], false);
        if (!attempt || (found_without_joins && attempt->has_joins))
            continue;
        alternative = found && found_without_joins == !attempt->has_joins ? found : nullptr;
        found = attempt->subject;
        found_without_joins = !attempt->has_joins;
        out->sql = attempt->sql;
    }
    if (alternative) {
        *state = *initial_state;
        return parser_fail(state, "the request is ambiguous: it matches tables %s and %s",
                           alternative->name, found->name);
    }
    return found && !state->is_ambiguous;
}

static bool plan_query(Plan *out, ParseState *state)
{
    const ParseState initial_state = *state;
    CandidateList candidates = {};
    add_named_candidates(&candidates, state);
    size_t named_count = candidates.count;
    for (size_t i = 0; i < named_count && !out->sql && !state->is_ambiguous; i++) {
        const ParseState *attempt =
            parse_with_subject(state, &initial_state, candidates.tables[i], true);
        out->sql = attempt ? attempt->sql : nullptr;
    }
    if (out->sql || state->is_ambiguous)
        return out->sql != nullptr;

    add_implied_candidates(&candidates, &initial_state);
    return (!candidates.has_overflowed &&
            plan_with_implied_subject(out, state, &initial_state, &candidates, named_count)) ||
           parser_fail(state, "the request names no table");
}

static bool plan_request(Plan *out, ParseState *state)
{
    static bool (*const planners[])(Plan *, ParseState *) = {
        plan_catalog_query, plan_ddl_statement, plan_sample_rows, plan_dml_statement, plan_query};
    parser_accept(state, "please|can you|could you|can you please|could you please");
    const RequestToken *start = state->first_token = state->cursor;
    for (size_t i = 0; i < COUNT_OF(planners) && !state->has_failed; i++) {
        state->cursor = start;
        if (planners[i](out, state))
            return true;
    }
    return false;
}

bool offline_plan_request(Plan *out, Arena *arena, const SchemaModel *schema, const char *request,
                          Error *err)
{
    ParseState state = {
        .arena = arena, .schema = schema, .order_by = "", .modifiers.preposition = ""};
    *out = (Plan){};
    if (request_is_sql(schema, arena, request)) {
        out->sql = arena_copy_string(arena, request);
        return true;
    }
    if (!tokenize_request(&state.cursor, arena, request, err))
        return false;
    if (plan_request(out, &state))
        return true;

    *out = (Plan){};
    *err = state.err;
    const ModelTable *table = state.subject         ? state.subject
                              : schema->table_count ? schema->tables
                                                    : nullptr;
    if (err->hint[0])
        return false;
    if (!table || table->column_count == 0)
        return error_set_hint(err,
                              "Try \"create a table notes with title and body\", or write SQL.");
    const char *column = table->columns[table->column_count - 1].name;
    return error_set_hint(err,
                          "Try \"show %s where %s is ...\" or \"count %s per %s\", or write SQL.",
                          table->name, column, table->name, column);
}

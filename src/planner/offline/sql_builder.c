/* Validates a completed parse and generates its SQL.
 *
 * A condition on another table becomes a subquery, which never duplicates a row of the subject and
 * is also valid in UPDATE and DELETE. Joins are used only for output, grouping and sorting. */
#include "parse_terms.h"

#include <string.h>

static const char *format_condition(ParseState *state, const ParsedCondition *condition,
                                    const JoinPath *path)
{
    const char *sql = condition->sql;
    for (size_t i = path->length; i-- > 0;) {
        const JoinStep *step = &path->steps[i];
        sql = arena_format(state->arena, "%s IN (SELECT %s FROM %s%s%s)", step->source->sql,
                           step->target->sql, step->target->table->sql, sql ? " WHERE " : "",
                           sql ? sql : "");
    }
    if (!condition->is_negated)
        return sql;
    return arena_format(state->arena, path->length ? "(%s) IS NOT TRUE" : "NOT (%s)", sql);
}

/* Returns true if the condition at `index` only requires a related row, and the next one implies
 * it, as in "with orders in 2024". */
static bool is_subsumed_by_next(ParseState *state, size_t index)
{
    const ParsedCondition *condition = &state->conditions[index];
    if (condition->sql || index + 1 == state->condition_count)
        return false;
    JoinPath next = join_path_find(state->schema, state->subject, condition[1].table);
    if (!join_path_contains(&next, condition->table))
        return false;
    if (condition->is_negated)
        parser_fail(state, "the scope of the negation of %s is ambiguous", condition->table->name);
    return true;
}

const char *build_where_clause(ParseState *state)
{
    const char *where = "";
    const ModelColumn *child_keys[MAX_REQUEST_TOKENS];
    size_t count = 0, child_key_count = 0, negated_count = 0;
    for (size_t i = 0; i < state->condition_count; i++) {
        const ParsedCondition *condition = &state->conditions[i];
        JoinPath path;
        if (is_subsumed_by_next(state, i) || !parser_find_join_path(&path, state, condition->table))
            continue;
        if (path.is_one_to_many && condition->is_negated && condition->sql)
            parser_fail(
                state,
                "the negation is ambiguous: it may apply to all related rows of %s, or to one",
                condition->table->name);
        if (!condition->sql && !path.is_one_to_many && !condition->is_negated)
            parser_fail(state, "no condition or aggregate is given for table %s",
                        condition->table->name);
        if (!state->is_subject_named &&
            (path.is_one_to_many || (path.length > 0 && !parser_has_aggregate(state))))
            parser_fail(state, "the relation between tables %s and %s is ambiguous",
                        condition->table->name, state->subject->name);
        count++;
        for (size_t k = 0; path.is_one_to_many && k < child_key_count; k++)
            if (child_keys[k] == path.steps[0].target)
                parser_fail(state, "the conditions are ambiguous: they may apply to one related "
                                   "row or to different rows");
        if (path.is_one_to_many)
            child_keys[child_key_count++] = path.steps[0].target;
        negated_count += condition->is_negated;
        where = append_item(state->arena, where, state->has_or ? " OR " : " AND ",
                            format_condition(state, condition, &path));
    }
    if (state->has_or && (count != 2 || negated_count > 0 || state->condition_count > 2))
        parser_fail(state, "the operands of 'or' are ambiguous");
    if (state->has_failed)
        return nullptr;
    return state->has_or ? arena_format(state->arena, "(%s)", where) : where;
}

typedef struct {
    const char *sql;
    const ModelTable *tables[MAX_REQUEST_TOKENS * MAX_JOIN_STEPS];
    size_t count;
} FromClause;

/* A join through a junction table puts each subject row in a group at most once. */
static bool is_junction_path(const JoinPath *path)
{
    return path->length == 2 && !path->steps[1].is_one_to_many &&
           path->steps[0].target->in_primary_key && path->steps[1].source->in_primary_key &&
           path->steps[0].target->table->primary_key_width == 2;
}

static void add_join(FromClause *from, ParseState *state, const ModelTable *table, bool is_group)
{
    JoinPath path;
    if (!parser_find_join_path(&path, state, table))
        return;
    for (size_t i = 0; i < path.length; i++) {
        const JoinStep *step = &path.steps[i];
        size_t index = 0;
        while (index < from->count && from->tables[index] != step->target->table)
            index++;
        if (index < from->count)
            continue;
        if (step->is_one_to_many && !(is_group && is_junction_path(&path)))
            parser_fail(state, "joining %s would duplicate rows of %s", table->name,
                        state->subject->name);
        from->tables[from->count++] = step->target->table;
        from->sql = arena_format(state->arena, "%s %sJOIN %s ON %s = %s", from->sql,
                                 is_group ? "" : "LEFT ", step->target->table->sql,
                                 step->target->sql, step->source->sql);
    }
    for (size_t i = 0; is_group && path.is_one_to_many && i < state->condition_count; i++)
        if (join_path_find(state->schema, state->subject, state->conditions[i].table)
                .is_one_to_many)
            parser_fail(state, "the condition is ambiguous: it may filter groups or rows");
}

/* The alias of avg("products"."price") is avg_price. */
static const char *format_aliased_term(const ParseState *state, const Term *term)
{
    const char *alias = term->alias;
    if (term->is_aggregate && term->column)
        alias = arena_format(state->arena, "%.*s_%s", (int)strcspn(term->sql, "("), term->sql,
                             term->column->name);
    if (!alias)
        return term->sql;
    return arena_format(state->arena, "%s AS %s", term->sql, quote_copy(state->arena, '"', alias));
}

static const char *append_select_terms(FromClause *from, ParseState *state, const char *list,
                                       const TermList *terms)
{
    for (size_t i = 0; i < terms->count; i++) {
        if (terms->items[i].column)
            add_join(from, state, terms->items[i].column->table, false);
        list = append_item(state->arena, list, ", ", format_aliased_term(state, &terms->items[i]));
    }
    return list;
}

static size_t count_aggregates(const TermList *terms)
{
    size_t count = 0;
    for (size_t i = 0; i < terms->count; i++)
        count += terms->items[i].is_aggregate;
    return count;
}

static bool has_groups(const ParseState *state)
{
    return state->groups.count > 0 || state->group_table;
}

/* Infers the grouping. In "the country with the most customers", the output is also the group key.
 */
static void resolve_groups(ParseState *state)
{
    bool is_grouped = has_groups(state);
    bool needs_groups = state->having || state->sort_term.is_aggregate;
    if (state->ranked_table) {
        if (!needs_groups || is_grouped || state->outputs.count > 0)
            parser_fail(state, "no condition or aggregate is given for table %s",
                        state->ranked_table->name);
        if (state->sort_term.is_aggregate && state->is_ascending && !state->sort_term.column)
            parser_fail(state, "the result would omit rows of %s that have no row in %s",
                        state->ranked_table->name, state->subject->name);
        state->group_table = state->ranked_table;
    } else if (needs_groups && !is_grouped) {
        if (state->outputs.count != 1 || count_aggregates(&state->outputs) > 0 || state->head_noun)
            parser_fail(state, "the column to group by is ambiguous");
        state->groups = state->outputs;
        state->outputs.count = 0;
    } else if (is_grouped && state->outputs.count == 0 && !state->has_list_verb && !state->limit &&
               !state->order_by[0] && state->head_noun && token_is_plural(state->head_noun) &&
               !tokens_match(state->head_noun - 1, "all|the")) {
        state->outputs.items[state->outputs.count++] = ROW_COUNT_TERM;
    } else if (is_grouped && (state->outputs.count == 0 || state->has_superlative)) {
        parser_fail(state, "the groups need an aggregate, such as a count or a sum");
    }
    if (state->sort_term.is_aggregate && state->outputs.count == 0 &&
        state->ranked_columns.count == 0)
        state->outputs.items[state->outputs.count++] = state->sort_term;
}

static bool has_label_condition(const ParseState *state)
{
    const ModelColumn *label = state->subject->label_column;
    const char *sql = state->conditions[0].sql;
    return label && sql && strncmp(sql, label->sql, strlen(label->sql)) == 0;
}

/* "the total of the invoices" and "the population of Asia" may mean the column or its sum. */
static bool is_ambiguous_with_sum(const ParseState *state)
{
    const ModelColumn *column = state->outputs.items[0].column;
    if (state->outputs.count != 1 || !state->first_output_token || parser_has_aggregate(state) ||
        state->order_by[0] || token_is_plural(state->first_output_token) ||
        column->kind != KIND_NUMBER)
        return false;
    if (state->head_noun)
        return token_is_plural(state->head_noun) &&
               words_contain_any(column->words, "total|amount");
    return state->condition_count > 0 ? !has_label_condition(state)
                                      : words_contain_any(column->words, "total|amount");
}

/* "top 3 genres by price" ranks groups without specifying the aggregate function. */
static bool has_unspecified_ranking(const ParseState *state)
{
    const ModelColumn *first = state->outputs.items[0].column;
    return (state->has_superlative || state->has_top_limit) && !state->head_noun &&
           state->first_output_token && !parser_has_aggregate(state) &&
           first != state->subject->label_column && first != state->sort_term.column;
}

static void check_outputs(ParseState *state)
{
    if (is_ambiguous_with_sum(state))
        parser_fail(state, "'%s' is ambiguous: use 'sum of' or the plural",
                    state->first_output_token->text);
    bool uses_subject = state->is_subject_named || state->sort_term.is_aggregate || state->having;
    for (size_t i = 0; i < state->outputs.count; i++) {
        const ModelColumn *column = state->outputs.items[i].column;
        uses_subject |= column && column->table == state->subject;
        if (!column && !state->is_subject_named)
            parser_fail(state, "the rows to count are ambiguous");
        if (column && column->table != state->subject && state->outputs.count == 1)
            parser_fail(state, "%s is not a column of %s", column->name, state->subject->name);
    }
    if (!uses_subject)
        parser_fail(state, "the request names no table");
}

static void check_aggregates(ParseState *state)
{
    size_t aggregate_count = count_aggregates(&state->outputs);
    bool is_grouped = has_groups(state);

    if ((aggregate_count > 0 || is_grouped) && aggregate_count < state->outputs.count)
        parser_fail(state, "cannot select both columns and aggregates: use 'per' to group");
    if (aggregate_count > 0 && !is_grouped && (state->limit || state->order_by[0]))
        parser_fail(state, "an aggregate over sorted or limited rows requires SQL");
    if (state->counts_groups && (!state->having || state->order_by[0] || state->limit))
        parser_fail(state, "the rows to count are ambiguous");
    if (state->is_distinct &&
        (aggregate_count > 0 || state->has_superlative || state->has_top_limit))
        parser_fail(state, "'distinct' cannot be combined with an aggregate or a ranking");
}

static void check_order(ParseState *state)
{
    if (state->has_superlative && state->sort_term.column &&
        state->sort_term.column->table != state->subject)
        parser_fail(state, "the ranking is ambiguous: it may apply to table %s or %s",
                    state->subject->name, state->sort_term.column->table->name);
    if (state->has_top_limit && !state->order_by[0])
        parser_fail(state, "the ranking needs a column, as in 'top 5 by price'");
    if (has_unspecified_ranking(state))
        parser_fail(state, "the ranking needs an aggregate: use 'total' or 'average'");
    if (has_groups(state) && state->order_by[0] && !state->sort_term.is_aggregate &&
        !(state->groups.count > 0 && state->sort_term.column == state->groups.items[0].column) &&
        state->sort_term.column->table != state->group_table)
        parser_fail(state, "groups cannot be sorted by %s", state->sort_term.column->name);
}

static void resolve_limit(ParseState *state)
{
    if (state->has_superlative && !state->limit) {
        const RequestToken *noun = state->head_noun ? state->head_noun : state->first_output_token;
        if (noun && token_is_plural(noun))
            parser_fail(state, "the number of %s is missing: add a limit such as 'top 5'",
                        noun->text);
        state->limit = "1";
    }
    if (state->has_first_limit && !state->order_by[0] && state->subject->id_column &&
        state->outputs.count == 0)
        state->order_by = state->subject->id_column->sql;
}

static const char *format_clause(const ParseState *state, const char *keyword, const char *sql)
{
    return sql && sql[0] ? arena_format(state->arena, " %s %s", keyword, sql) : "";
}

/* Sets *select_list to the output columns of the group table, and *group_keys to its primary key.
 */
static void group_by_table(const char **select_list, const char **group_keys, FromClause *from,
                           ParseState *state)
{
    const ModelTable *table = state->group_table;
    if (!table->id_column) {
        parser_fail(state, "table %s has no single-column primary key to group by", table->name);
        return;
    }
    add_join(from, state, table, true);
    *group_keys = table->id_column->sql;
    if (state->ranked_columns.count > 0)
        *select_list = append_select_terms(from, state, "", &state->ranked_columns);
    else
        *select_list =
            state->outputs.count == 0
                ? arena_format(state->arena, "%s.*", table->sql)
                : (table->label_column ? table->label_column : table->id_column)->select_sql;
}

/* "which countries do customers come from" selects each value once. */
static bool needs_distinct_values(const ParseState *state)
{
    const Term *output = state->outputs.items;

    if (state->outputs.count != 1 || state->limit ||
        (state->order_by[0] && state->sort_term.column != output->column))
        return false;
    return !output->is_aggregate && output->column != state->subject->label_column &&
           (state->is_which_question ||
            (!state->is_subject_named && output->column->kind == KIND_TEXT &&
             token_is_plural(state->first_output_token)));
}

const char *build_select_statement(ParseState *state)
{
    FromClause from = {.sql = state->subject->sql};
    const char *select_list = "", *group_keys = "";
    bool has_explicit_groups = state->groups.count > 0;
    resolve_groups(state);
    check_outputs(state);
    check_aggregates(state);
    check_order(state);
    resolve_limit(state);
    const char *where = build_where_clause(state);
    if (!where)
        return nullptr;

    if (state->group_table)
        group_by_table(&select_list, &group_keys, &from, state);
    if (state->groups.count > 0 && !has_explicit_groups &&
        state->groups.items[0].column->quoted_name)
        where =
            append_item(state->arena, where, " AND ",
                        arena_format(state->arena, "%s IS NOT NULL", state->groups.items[0].sql));
    for (size_t i = 0; i < state->groups.count; i++)
        group_keys = append_item(state->arena, group_keys, ", ", state->groups.items[i].sql);
    select_list = append_select_terms(
        &from, state, append_select_terms(&from, state, select_list, &state->groups),
        &state->outputs);
    if (state->sort_term.column)
        add_join(&from, state, state->sort_term.column->table, false);
    state->has_joins = from.count > 0;
    if (!select_list[0])
        select_list = from.count ? arena_format(state->arena, "%s.*", state->subject->sql) : "*";

    bool is_distinct = state->is_distinct || (!group_keys[0] && needs_distinct_values(state));
    const char *sql = arena_format(
        state->arena, "SELECT %s%s FROM %s%s%s%s%s%s", is_distinct ? "DISTINCT " : "", select_list,
        from.sql, format_clause(state, "WHERE", where),
        format_clause(state, "GROUP BY", group_keys), format_clause(state, "HAVING", state->having),
        format_clause(state, "ORDER BY", state->order_by),
        format_clause(state, "LIMIT", state->limit));
    if (state->counts_groups)
        sql = arena_format(state->arena, "SELECT count(*) FROM (%s)", sql);
    return state->has_failed ? nullptr : sql;
}

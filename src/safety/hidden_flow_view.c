/* hidden_flow_view.c: only a plain projection is analyzed column by column. With DISTINCT, an
 * aggregate, a subquery in FROM or a compound, a selected value can determine the rows. */
#include "hidden_flow_view.h"

#include "db/table_schema.h"
#include "sql/expression.h"

#include <string.h>

typedef struct {
    HiddenColumnSet *set;
    const SchemaObject *view;
    Lexer select; /* The entire SELECT. */
    Lexer tail;   /* From its FROM keyword to the end. */
    TableSchema schema;
} ViewFlow;

/* Maps `SELECT * FROM source` by position. Returns false if there are several sources. */
static bool add_star_columns(ViewFlow *flow)
{
    HiddenColumnSet *set = flow->set;
    Lexer tail = flow->tail;
    TableSchema source = {};
    const char *name =
        lexer_accept(&tail, "FROM") ? lexer_read_object_name(&tail, set->arena) : nullptr;
    bool ok = name && !expression_has_token(tail, (const char *[]){"JOIN", ",", nullptr}) &&
              table_schema_load_parts(&source, set->arena, set->db, name, TABLE_PART_COLUMNS,
                                      &(Error){}) &&
              source.columns.count == flow->schema.columns.count;

    for (size_t i = 0; ok && i < source.columns.count; i++)
        for (const HiddenColumn *item = hidden_set_list_columns(set, name); item;
             item = item->next_in_table)
            if (identifier_is_equal(item->column, source.columns.items[i].name))
                hidden_set_derive(set, flow->view->name, flow->schema.columns.items[i].name, item);
    table_schema_free(&source);
    return ok;
}

/* Returns false if `result_column` can affect the rows, as an aggregate or through its alias. */
static bool add_result_column(ViewFlow *flow, Lexer result_column, const char *name)
{
    const HiddenColumn *source = hidden_set_find_source(flow->set, result_column, flow->select);
    Token alias = {};

    if (!source)
        return true;
    hidden_set_derive(flow->set, flow->view->name, name, source);
    if (expression_has_token(result_column, (const char *[]){"(", "*", nullptr}))
        return false;
    for (Token token; (token = lexer_next(&result_column)).kind != TOKEN_END;)
        alias = token;
    const char *alias_name = token_get_name(flow->set->arena, alias);
    return !alias_name || !expression_has_name(flow->tail, alias_name);
}

/* Returns false unless the view is a plain projection whose rows depend on no hidden value. */
static bool add_projection(ViewFlow *flow)
{
    static const char *const row_keywords[] = {"SELECT", "VALUES", "GROUP", "HAVING",
                                               "ORDER",  "WINDOW", nullptr};
    size_t index = 0;

    flow->tail = flow->select;
    if (!lexer_accept(&flow->tail, "SELECT") || lexer_accept(&flow->tail, "DISTINCT"))
        return false;
    Lexer list = expression_read_clause(
        &flow->tail, (const char *[]){"FROM", "WHERE", "UNION", "EXCEPT", "INTERSECT", nullptr});
    if (expression_has_token(flow->tail, row_keywords) ||
        hidden_set_find_source(flow->set, flow->tail, flow->select))
        return false;

    Lexer after_star = list;
    if (lexer_accept_symbol(&after_star, '*') && lexer_next(&after_star).kind == TOKEN_END)
        return add_star_columns(flow);
    for (Lexer item; expression_next_item(&item, &list); index++)
        if (index == flow->schema.columns.count ||
            !add_result_column(flow, item, flow->schema.columns.items[index].name))
            return false;
    return index == flow->schema.columns.count;
}

void hidden_flow_add_view(HiddenColumnSet *set, const SchemaObject *view)
{
    ViewFlow flow = {.set = set, .view = view, .select = lexer_init(view->sql, strlen(view->sql))};

    expression_read_clause(&flow.select, (const char *[]){"AS", nullptr});
    lexer_next(&flow.select);
    const HiddenColumn *source = hidden_set_find_source(set, flow.select, flow.select);
    if (!source)
        return;
    if (!table_schema_load_parts(&flow.schema, set->arena, set->db, view->name, TABLE_PART_COLUMNS,
                                 &(Error){}) ||
        !add_projection(&flow)) {
        hidden_set_derive(set, view->name, nullptr, source);
        for (size_t i = 0; i < flow.schema.columns.count; i++)
            hidden_set_derive(set, view->name, flow.schema.columns.items[i].name, source);
    }
    table_schema_free(&flow.schema);
}

/* hidden_flow_trigger.c: a write depends on a hidden value in one of two ways.
 *
 * - By data: the value is an operand of what is stored.
 * - By control: the value decides whether the write occurs, through WHEN, WHERE, RAISE(IGNORE) or
 *   the statement that fired the trigger.
 *
 * An UPDATE hides the columns that it assigns. An INSERT or DELETE hides the table, unless it only
 * stores the value in a column that `hide` names. A view stores nothing, so a column of a view that
 * its trigger forwards to a hidden column carries a hidden value too; in a table, that is a
 * source column. Syntax that is not analyzed counts as a control dependency. */
#include "hidden_flow_trigger.h"

#include "db/table_schema.h"
#include "hidden_flow_source.h"
#include "sql/expression.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    HiddenColumnSet *set;
    const SchemaObject *trigger;
    Lexer when_clause;
    const SchemaObject *subject;   /* The table or view of OLD and NEW. */
    Lexer program;                 /* The WHEN clause and the body. */
    const HiddenColumn *condition; /* Decides whether the body runs. */
    Lexer statement;               /* The statement being analyzed, from its target onwards. */
    const SchemaObject *target;
    bool has_conflict_clause;
} TriggerFlow;

/* Returns an item that determines the row count or the rowid of a write by the trigger. */
static const HiddenColumn *find_counter_source(const TriggerFlow *flow)
{
    const HiddenColumn *source = nullptr;
    Lexer program = flow->program;

    for (Token token; !source && (token = lexer_next(&program)).kind != TOKEN_END;) {
        const SchemaObject *object =
            hidden_set_find_object(flow->set, token_get_name(flow->set->arena, token));
        if (!object)
            continue;
        source =
            hidden_set_find_in_refs(flow->set, object->name, &(IdentifierRefs){.has_rowid = true});
        if (!source)
            source = hidden_set_get_state(flow->set, object)->update_condition;
    }
    return source;
}

static bool has_counter_call(Lexer span)
{
    for (FunctionCall call; expression_next_call(&call, &span);)
        if (token_is_identifier(call.name, "changes") ||
            token_is_identifier(call.name, "total_changes") ||
            token_is_identifier(call.name, "last_insert_rowid"))
            return true;
    return false;
}

/* Returns an item that `span` reads from OLD or NEW. */
static const HiddenColumn *find_row_source(const TriggerFlow *flow, Lexer span)
{
    IdentifierRefs refs = identifier_refs_collect(flow->set->arena, nullptr, span);

    identifier_refs_retain_role(&refs, REF_ROW_COLUMN);
    const HiddenColumn *source = hidden_set_find_in_refs(flow->set, flow->subject->name, &refs);
    identifier_refs_free(&refs);
    return source;
}

/* Returns an item that `span`, a part of the current statement, may read. */
static const HiddenColumn *find_source(const TriggerFlow *flow, Lexer span)
{
    const HiddenColumn *source = hidden_set_find_source(flow->set, span, flow->statement);

    if (!source)
        source = find_row_source(flow, span);
    if (!source && has_counter_call(span))
        source = find_counter_source(flow);
    return source;
}

static TriggerWrite get_write(const TriggerFlow *flow, Lexer sql)
{
    return (TriggerWrite){flow->trigger, flow->target, sql};
}

/* Returns an item or a source column that decides whether the current statement writes a row:
 * through the WHEN clause, or through `span`. */
static const HiddenColumn *find_condition(const TriggerFlow *flow, Lexer span)
{
    TriggerWrite write = get_write(flow, flow->statement);
    TriggerWrite guard = get_write(flow, flow->when_clause);
    const HiddenColumn *source = flow->condition ? flow->condition : find_source(flow, span);

    if (!source)
        source = hidden_source_find_in_condition(flow->set, &write, span);
    return source ? source : hidden_source_find_in_condition(flow->set, &guard, guard.sql);
}

/* Returns the item that declares `column` of the target as a destination of hidden values. A
 * nullptr `column` matches any column. */
static const HiddenColumn *find_destination(const TriggerFlow *flow, const char *column)
{
    const HiddenColumn *item = hidden_set_get_state(flow->set, flow->target)->columns;

    for (; item; item = item->next_in_table)
        if ((flow->target->type == OBJECT_VIEW ? item->column != nullptr : item->is_configured) &&
            (!column || !item->column || identifier_is_equal(item->column, column) ||
             (item->is_key && identifier_is_rowid(column))))
            break;
    return item;
}

/* If `column` of the target is hidden or a source column, marks the operands of `value`: those of a
 * table as source columns, and the NEW columns of a view as hidden. */
static void add_forwarded_columns(const TriggerFlow *flow, const char *column, Lexer value)
{
    Arena *arena = flow->set->arena;
    TriggerWrite write = get_write(flow, flow->statement);
    const HiddenColumn *destination = find_destination(flow, column);

    if (!destination)
        destination = hidden_source_find_in_target(flow->set, &write, column);
    hidden_source_add_operands(flow->set, &write, value, destination);
    if (!destination || flow->subject->type != OBJECT_VIEW)
        return;
    for (Token token; (token = lexer_next(&value)).kind != TOKEN_END;)
        if (identifier_is_equal(token_get_name(arena, token), "new") &&
            lexer_accept_symbol(&value, '.'))
            hidden_set_derive(flow->set, flow->subject->name,
                              token_get_name(arena, lexer_next(&value)), destination);
}

/* True if assigning `column` can reorder, replace or skip rows, or determine a cascade. */
static bool is_identifying_column(const TriggerFlow *flow, const char *column)
{
    TableSchema schema;
    bool is_identifying =
        !table_schema_load_parts(&schema, flow->set->arena, flow->set->db, flow->target->name,
                                 TABLE_PART_COLUMNS | TABLE_PART_INDEXES |
                                     TABLE_PART_INDEX_COLUMNS | TABLE_PART_FOREIGN_KEYS,
                                 &(Error){}) ||
        identifier_is_rowid(column);

    for (size_t i = 0; i < schema.primary_key.count; i++)
        is_identifying |= identifier_is_equal(schema.primary_key.items[i], column);
    for (size_t i = 0; i < schema.indexes.count; i++) {
        const TableIndex *index = &schema.indexes.items[i];
        for (size_t j = 0; index->is_unique && j < index->columns.count; j++)
            is_identifying |= index->is_partial || !index->columns.items[j] ||
                              identifier_is_equal(index->columns.items[j], column);
    }
    for (size_t i = 0; i < schema.foreign_keys.count; i++) {
        const TableForeignKey *key = &schema.foreign_keys.items[i];
        for (size_t j = 0; (key->on_delete || key->on_update) && j < key->columns.count; j++)
            is_identifying |= identifier_is_equal(key->columns.items[j], column);
    }
    table_schema_free(&schema);
    return is_identifying;
}

static void hide_assigned_column(const TriggerFlow *flow, const char *column,
                                 const HiddenColumn *source)
{
    if (!source)
        return;
    if (flow->target->module || flow->has_conflict_clause || is_identifying_column(flow, column))
        hidden_set_derive_rows(flow->set, flow->target, source);
    else
        hidden_set_derive(flow->set, flow->target->name, column, source);
}

/* Hides `column` of the target if `value` copies another source column into it. */
static void add_source_copy(const TriggerFlow *flow, const char *column, Lexer value)
{
    TriggerWrite write = get_write(flow, flow->statement);

    add_forwarded_columns(flow, column, value);
    const HiddenColumn *source = hidden_source_find_in_value(flow->set, &write, value);
    if (source && !find_destination(flow, column) &&
        !(identifier_is_equal(source->table, flow->target->name) &&
          identifier_is_equal(source->column, column)))
        hide_assigned_column(flow, column, source);
}

static void add_assignment(const TriggerFlow *flow, const char *column, Lexer value,
                           const HiddenColumn *condition)
{
    add_source_copy(flow, column, value);
    if (condition || !find_destination(flow, column))
        hide_assigned_column(flow, column, condition ? condition : find_source(flow, value));
}

static void set_update_condition(const TriggerFlow *flow, const HiddenColumn *condition)
{
    HiddenObject *state = hidden_set_get_state(flow->set, flow->target);

    if (!condition || state->update_condition)
        return;
    state->update_condition = condition;
    /* Repeating an item queues the triggers of the target again. */
    HiddenColumn item = *state->columns;
    item.next = nullptr;
    hidden_set_append(flow->set, item);
}

/* `sql` starts after SET, and extends to the end of an UPDATE or an upsert. */
static void add_update(const TriggerFlow *flow, Lexer sql)
{
    Lexer assignments =
        expression_read_clause(&sql, (const char *[]){"FROM", "WHERE", "ON", nullptr});
    const HiddenColumn *condition = find_condition(flow, sql);

    for (Lexer value; expression_next_item(&value, &assignments);) {
        Lexer columns = expression_read_clause(&value, (const char *[]){"=", nullptr});
        for (Token token; (token = lexer_next(&columns)).kind != TOKEN_END;)
            if (token.kind != TOKEN_SYMBOL)
                add_assignment(flow, token_get_name(flow->set->arena, token), value, condition);
    }
    if (hidden_set_get_state(flow->set, flow->target)->columns)
        set_update_condition(flow, condition);
}

/* Reads the column list of an INSERT, or lists the columns that it assigns by default. The caller
 * frees the items. */
static StringVector read_insert_columns(const TriggerFlow *flow, Lexer *sql)
{
    Arena *arena = flow->set->arena;
    StringVector columns = {};
    TableSchema schema = {};

    if (lexer_accept_symbol(sql, '(')) {
        for (Lexer item, list = expression_read_group(sql); expression_next_item(&item, &list);)
            LIST_PUSH(columns, token_get_name(arena, lexer_next(&item)));
    } else if (table_schema_load_parts(&schema, arena, flow->set->db, flow->target->name,
                                       TABLE_PART_COLUMNS, &(Error){})) {
        for (size_t i = 0; i < schema.columns.count; i++)
            if (schema.columns.items[i].kind == TABLE_COLUMN_ORDINARY)
                LIST_PUSH(columns, schema.columns.items[i].name);
    }
    table_schema_free(&schema);
    return columns;
}

/* A nullptr `column` means that `value` may be stored in any column, or may select the rows. */
static void add_inserted_value(const TriggerFlow *flow, const char *column, Lexer value)
{
    const HiddenColumn *destination = find_destination(flow, column);

    if (column)
        add_source_copy(flow, column, value);
    if (column && flow->target->type == OBJECT_VIEW)
        hidden_set_derive(flow->set, flow->target->name, column, find_source(flow, value));
    else if (!column || !destination)
        hidden_set_derive_rows(flow->set, flow->target, find_source(flow, value));
}

/* Follows the result columns of `select` into `columns` by position. Returns false if `select` is
 * not a simple SELECT with an expression for each column. */
static bool add_selected_copies(const TriggerFlow *flow, const StringVector *columns, Lexer select)
{
    size_t count = 0;

    if (!lexer_accept(&select, "SELECT") ||
        expression_has_token(select, (const char *[]){"UNION", "SET", nullptr}))
        return false;
    Lexer list = expression_read_clause(&select, (const char *[]){"FROM", "WHERE", nullptr});
    for (Lexer value, rest = list; expression_next_item(&value, &rest);)
        count++;
    if (count != columns->count)
        return false;
    Lexer value;
    for (size_t i = 0; i < count && expression_next_item(&value, &list); i++)
        add_source_copy(flow, columns->items[i], value);
    return true;
}

static void add_selected_rows(TriggerFlow flow, const StringVector *columns, Lexer select)
{
    if (!add_selected_copies(&flow, columns, select))
        add_forwarded_columns(&flow, nullptr, select);
    /* Only an upsert can read the target without naming it again. */
    if (!expression_has_token(select, (const char *[]){"CONFLICT", nullptr}))
        flow.statement = select;
    hidden_set_derive_rows(flow.set, flow.target, find_condition(&flow, select));
}

/* `sql` starts at ON CONFLICT, or is empty. */
static void add_upserts(const TriggerFlow *flow, Lexer sql)
{
    while (sql.position < sql.end) {
        Lexer conflict_target = expression_read_clause(&sql, (const char *[]){"SET", nullptr});
        hidden_set_derive_rows(flow->set, flow->target, find_condition(flow, conflict_target));
        if (!lexer_accept(&sql, "SET"))
            return;
        add_update(flow, sql);
    }
}

/* `sql` starts after the target. */
static void add_insert(const TriggerFlow *flow, Lexer sql)
{
    if (lexer_accept(&sql, "AS"))
        lexer_next(&sql);
    StringVector columns = read_insert_columns(flow, &sql);
    Lexer rows = sql;
    bool has_row = lexer_accept(&sql, "VALUES");

    hidden_set_derive_rows(flow->set, flow->target,
                           find_condition(flow, (Lexer){sql.end, sql.end}));
    /* A column's DEFAULT can call a counter function. */
    if (flow->target->type == OBJECT_TABLE &&
        has_counter_call(lexer_init(flow->target->sql, strlen(flow->target->sql))))
        hidden_set_derive_rows(flow->set, flow->target, find_counter_source(flow));
    for (; has_row && lexer_accept_symbol(&sql, '('); has_row = lexer_accept_symbol(&sql, ',')) {
        size_t index = 0;
        for (Lexer value, row = expression_read_group(&sql); expression_next_item(&value, &row);
             index++)
            add_inserted_value(flow, index < columns.count ? columns.items[index] : nullptr, value);
    }
    Lexer lookahead = sql;
    Token next = lexer_next(&lookahead);
    if (token_is_keyword(next, "ON"))
        add_upserts(flow, (Lexer){lookahead.position, sql.end});
    else if (next.kind != TOKEN_END)
        add_selected_rows(*flow, &columns, rows);
    free((void *)columns.items);
}

static void add_statement(TriggerFlow *flow, Lexer sql)
{
    Token verb = lexer_next(&sql);
    bool is_update = token_is_keyword(verb, "UPDATE");

    flow->has_conflict_clause = lexer_accept(&sql, "OR");
    if (flow->has_conflict_clause)
        lexer_next(&sql);
    /* SQLite allows WITH in a trigger only before a SELECT, which writes nothing. */
    if (token_is_keyword(verb, "SELECT") ||
        !(is_update || lexer_accept(&sql, "INTO") || lexer_accept(&sql, "FROM")))
        return;
    flow->statement = sql;
    flow->target =
        hidden_set_find_object(flow->set, lexer_read_object_name(&sql, flow->set->arena));
    if (!flow->target)
        return;
    if (is_update) {
        expression_read_clause(&sql, (const char *[]){"SET", nullptr});
        lexer_next(&sql);
        add_update(flow, sql);
    } else if (token_is_keyword(verb, "DELETE")) {
        hidden_set_derive_rows(flow->set, flow->target, find_condition(flow, sql));
    } else {
        add_insert(flow, sql);
    }
}

/* Returns the SQL before the BEGIN that opens the body, and moves past it. BEGIN is not reserved,
 * so it can also be the name of a column. */
static Lexer read_when_clause(Lexer *sql)
{
    static const char *const verbs[] = {"INSERT", "REPLACE", "UPDATE", "DELETE",
                                        "SELECT", "VALUES",  "WITH",   nullptr};
    Lexer clause = *sql;

    for (Token token; (token = lexer_next(sql)).kind != TOKEN_END;) {
        Lexer lookahead = *sql;
        if (token_is_keyword(token, "BEGIN")) {
            lexer_next(&lookahead);
            if (expression_has_token((Lexer){sql->position, lookahead.position}, verbs))
                return (Lexer){clause.position, token.text};
        }
        if (token_is_symbol(token, '('))
            expression_read_group(sql);
    }
    return clause;
}

/* A view that the trigger reads can call RAISE too. */
static bool may_raise_ignore(const HiddenColumnSet *set, Lexer program)
{
    IdentifierRefs refs = identifier_refs_collect(set->arena, set->schema, program);
    bool is_found = false;

    for (size_t i = 1; i < refs.list.count; i++)
        is_found |= identifier_is_equal(refs.list.items[i - 1].name, "RAISE") &&
                    identifier_is_equal(refs.list.items[i].name, "IGNORE");
    identifier_refs_free(&refs);
    return is_found;
}

void hidden_flow_add_trigger(HiddenColumnSet *set, const SchemaObject *trigger)
{
    TriggerFlow flow = {
        .set = set, .trigger = trigger, .subject = hidden_set_find_object(set, trigger->table)};
    Lexer sql = lexer_init(trigger->sql, strlen(trigger->sql));
    Lexer header = expression_read_clause(&sql, (const char *[]){"ON", nullptr});

    if (!flow.subject)
        return;
    lexer_next(&sql);
    lexer_read_object_name(&sql, set->arena);
    flow.program = flow.statement = sql;
    /* RAISE(IGNORE) skips the write that fired the trigger, and its remaining triggers. */
    bool can_skip_write = may_raise_ignore(set, sql);
    if (can_skip_write)
        hidden_set_derive_rows(set, flow.subject, find_source(&flow, sql));

    flow.statement = flow.when_clause = read_when_clause(&sql);
    flow.condition = find_source(&flow, flow.statement);
    if (!flow.condition && expression_has_token(header, (const char *[]){"UPDATE", nullptr}))
        flow.condition = hidden_set_get_state(set, flow.subject)->update_condition;
    if (can_skip_write)
        hidden_set_derive_rows(set, flow.subject, flow.condition);
    do
        add_statement(&flow, expression_read_clause(&sql, (const char *[]){";", nullptr}));
    while (lexer_accept_symbol(&sql, ';'));
}

/* hidden_flow.c: a worklist algorithm. Each new item queues the objects whose SQL names its table,
 * and a rule for each kind of object adds what that object derives. An object that no hidden value
 * reaches is tokenized at most once, unless there are source columns: new ones queue every trigger.
 *
 * A virtual table is hidden entirely or not at all, because MATCH, snippet() and its shadow tables
 * access every column without naming it. */
#include "hidden_flow.h"

#include "base/deadline.h"
#include "base/string_utils.h"
#include "db/extension.h"
#include "db/table_schema.h"
#include "hidden_flow_trigger.h"
#include "hidden_flow_view.h"
#include "sql/expression.h"

#include <stdlib.h>
#include <string.h>

/* These expose sample values, cell sizes, raw pages, or the rows that violate a constraint. */
static const char *const DATA_EXPOSING_TABLES[] = {
    "sqlite_stat1",
    "sqlite_stat2",
    "sqlite_stat3",
    "sqlite_stat4",
    "dbstat",
    "sqlite_dbdata",
    "pragma_integrity_check",
    "pragma_quick_check",
    "pragma_foreign_key_check",
};

typedef struct Dependent {
    const SchemaObject *object;
    const struct Dependent *next;
} Dependent;

typedef struct {
    const Dependent *dependents; /* The objects to analyze when this one gains an item. */
    bool is_queued;
} FlowNode;

typedef struct {
    HiddenColumnSet *set;
    FlowNode *nodes; /* Parallel to the schema's objects. */
    LIST(const SchemaObject *) queue;
} FlowGraph;

static void add_configured_item(HiddenColumnSet *set, const SchemaObject *table, const char *column,
                                const char *entry, bool is_key)
{
    hidden_set_append(set, (HiddenColumn){.table = table->name,
                                          .column = column,
                                          .origin = entry,
                                          .is_key = is_key,
                                          .is_configured = true});
}

/* Adds the column of `table` that `entry` names, and returns false if there is none. Table and
 * column names may contain dots. */
static bool match_entry(HiddenColumnSet *set, const SchemaObject *table, const char *entry,
                        NameSuggestions *suggestions)
{
    size_t length = strlen(table->name);

    if (sqlite3_strnicmp(entry, table->name, (int)length) != 0 || entry[length] != '.')
        return false;
    const char *requested_name = entry + length + 1;
    if (strcmp(requested_name, "*") == 0) {
        add_configured_item(set, table, nullptr, entry, true);
        return true;
    }

    TableSchema schema;
    bool is_key = false;
    /* Without its module the columns are unknown, but any of them would hide the entire table. */
    bool is_found = !table_schema_load_parts(&schema, set->arena, set->db, table->name,
                                             TABLE_PART_COLUMNS, &(Error){}) &&
                    table->module && sqlite3_errcode(set->db) == SQLITE_ERROR;
    for (size_t i = 0; !is_found && i < schema.columns.count; i++) {
        const TableColumnInfo *column = &schema.columns.items[i];
        suggestions_add_candidate(suggestions,
                                  arena_format(set->arena, "%s.%s", table->name, column->name));
        is_found = identifier_is_equal(column->name, requested_name);
        is_key = column->key_position > 0;
    }
    table_schema_free(&schema);
    if (is_found)
        add_configured_item(set, table, table->module ? nullptr : requested_name, entry, is_key);
    return is_found;
}

static bool add_entry(HiddenColumnSet *set, const char *entry, Error *err)
{
    NameSuggestions suggestions = {.requested_name = entry};
    bool is_found = false;

    for (size_t i = 0; i < set->schema->count; i++)
        if (set->schema->objects[i].type == OBJECT_TABLE)
            is_found |= match_entry(set, &set->schema->objects[i], entry, &suggestions);
    if (is_found)
        return true;
    error_set(err, ERR_SQL_BLOCKED,
              "The database is closed until the user corrects `hide` in the configuration. It "
              "accepts columns of tables, not of views.",
              "`hide` entry %s matches no column of a table", entry);
    return suggestions_prepend_hint(&suggestions, err);
}

bool hidden_flow_add_entries(HiddenColumnSet *set, StringSlice entries, Error *err)
{
    for (size_t i = 0; i < entries.count; i++)
        if (!add_entry(set, entries.items[i], err))
            return false;
    return true;
}

static void add_generated_columns(HiddenColumnSet *set, const SchemaObject *table)
{
    SchemaExpressionList expressions = {};

    expression_collect(&expressions, set->arena, table->sql);
    for (size_t i = 0; i < expressions.count; i++) {
        const SchemaExpression *column = &expressions.items[i];
        if (column->kind != EXPRESSION_VIRTUAL_COLUMN && column->kind != EXPRESSION_STORED_COLUMN)
            continue;
        hidden_set_derive(set, table->name, column->name,
                          hidden_set_find_in_sql(set, table->name, column->span));
    }
    free(expressions.items);
}

/* Reads up to the next foreign key that has an action, and returns its parent table. Returns
 * nullptr at the end of `sql`. */
static const char *read_cascading_parent(Lexer *sql, Arena *arena)
{
    Token parent = {};

    for (Token token; (token = lexer_next(sql)).kind != TOKEN_END;) {
        if (token_is_keyword(token, "REFERENCES"))
            parent = lexer_next(sql);
        else if (parent.kind != TOKEN_END &&
                 (token_is_keyword(token, "CASCADE") || token_is_keyword(token, "SET")))
            return token_get_name(arena, parent);
    }
    return nullptr;
}

static void add_ordinary_table(HiddenColumnSet *set, const SchemaObject *table)
{
    Lexer sql = lexer_init(table->sql, strlen(table->sql));

    for (const char *name; (name = read_cascading_parent(&sql, set->arena));) {
        const SchemaObject *parent = hidden_set_find_object(set, name);
        if (parent)
            hidden_set_derive_rows(set, table, hidden_set_get_state(set, parent)->row_condition);
    }
    for (const HiddenColumn *item = hidden_set_list_columns(set, table->name); item;
         item = item->next_in_table) {
        if (item->is_key || (!item->column && lexer_has_name(table->sql, "AUTOINCREMENT")))
            hidden_set_derive(set, "sqlite_sequence", nullptr, item);
        if (table->owner)
            hidden_set_derive(set, table->owner->name, nullptr, item);
    }
    if (table->owner)
        hidden_set_derive(set, table->name, nullptr,
                          hidden_set_find(set, table->owner->name, nullptr));
    if (!hidden_set_find(set, table->name, nullptr))
        add_generated_columns(set, table);
}

/* Returns a hidden column of any table that has the name of a column of `table`. If the columns of
 * `table` cannot be read, any hidden column matches. */
static const HiddenColumn *find_same_named_column(const HiddenColumnSet *set, const char *table)
{
    TableSchema schema;
    bool is_known = table_schema_load_parts(&schema, set->arena, set->db, table, TABLE_PART_COLUMNS,
                                            &(Error){});
    const HiddenColumn *found = nullptr;

    for (const HiddenColumn *item = set->first; !found && item; item = item->next) {
        bool is_match = !is_known && item->column;
        for (size_t i = 0; i < schema.columns.count; i++)
            is_match |= identifier_is_equal(schema.columns.items[i].name, item->column);
        if (is_match && !schema_find(set->schema, OBJECT_VIEW, item->table))
            found = item;
    }
    table_schema_free(&schema);
    return found;
}

/* A full-text index may read its content from a table or view that it names, and then shares those
 * rowids. Otherwise the application fills it, and only an equal column name indicates a copy. */
static void add_virtual_table(HiddenColumnSet *set, const SchemaObject *table)
{
    IdentifierRefs refs =
        identifier_refs_collect(set->arena, nullptr, lexer_init(table->sql, strlen(table->sql)));
    const HiddenColumn *source = nullptr;

    refs.has_rowid = true;
    for (size_t i = 0; !source && i < refs.list.count; i++) {
        const char *name = refs.list.items[i].name;
        source = refs.has_star || schema_find(set->schema, OBJECT_VIEW, name)
                     ? hidden_set_list_columns(set, name)
                     : hidden_set_find_in_refs(set, name, &refs);
    }
    if (!source && sqlite3_strnicmp(table->module, "fts", 3) == 0)
        source = find_same_named_column(set, table->name);
    hidden_set_derive(set, table->name, nullptr, source);
    identifier_refs_free(&refs);
}

static FlowNode *get_node(const FlowGraph *graph, const SchemaObject *object)
{
    return &graph->nodes[object - graph->set->schema->objects];
}

static void enqueue_object(FlowGraph *graph, const SchemaObject *object)
{
    if (!get_node(graph, object)->is_queued)
        LIST_PUSH(graph->queue, object);
    get_node(graph, object)->is_queued = true;
}

/* Records that the SQL of `object` contains `name`. */
static void add_dependency(FlowGraph *graph, const SchemaObject *object, const char *name)
{
    const SchemaObject *source = hidden_set_find_object(graph->set, name);

    if (!source) {
        if (hidden_set_list_columns(graph->set, name))
            enqueue_object(graph, object);
        return;
    }
    FlowNode *node = get_node(graph, source);
    if (source == object || (node->dependents && node->dependents->object == object))
        return;
    Dependent *dependent = arena_allocate(graph->set->arena, sizeof *dependent);
    *dependent = (Dependent){object, node->dependents};
    node->dependents = dependent;
}

static void add_dependencies(FlowGraph *graph, const SchemaObject *object)
{
    Arena *arena = graph->set->arena;
    Lexer sql = lexer_init(object->sql, strlen(object->sql));

    if (object->type == OBJECT_TABLE && !object->module) {
        if (object->owner)
            add_dependency(graph, object, object->owner->name);
        for (const char *parent; (parent = read_cascading_parent(&sql, arena));)
            add_dependency(graph, object, parent);
    } else if (object->type != OBJECT_INDEX) {
        for (Token token; (token = lexer_next(&sql)).kind != TOKEN_END;)
            if (token.kind != TOKEN_SYMBOL)
                add_dependency(graph, object, token_get_name(arena, token));
    }
}

static void enqueue_dependents(FlowGraph *graph, const HiddenColumn *item)
{
    const Schema *schema = graph->set->schema;
    const SchemaObject *object = hidden_set_find_object(graph->set, item->table);

    if (!object)
        return;
    if (object->type == OBJECT_TABLE)
        enqueue_object(graph, object);
    for (const Dependent *dependent = get_node(graph, object)->dependents; dependent;
         dependent = dependent->next)
        enqueue_object(graph, dependent->object);
    for (size_t i = 0; item->column && i < schema->virtual_table_count; i++)
        enqueue_object(graph, schema->virtual_tables[i]);
}

static void enqueue_triggers(FlowGraph *graph)
{
    const Schema *schema = graph->set->schema;

    for (size_t i = 0; i < schema->count; i++)
        if (schema->objects[i].type == OBJECT_TRIGGER)
            enqueue_object(graph, &schema->objects[i]);
}

static void analyze_object(FlowGraph *graph, const SchemaObject *object)
{
    get_node(graph, object)->is_queued = false;
    if (object->module)
        add_virtual_table(graph->set, object);
    else if (object->type == OBJECT_TABLE)
        add_ordinary_table(graph->set, object);
    else if (object->type == OBJECT_TRIGGER)
        hidden_flow_add_trigger(graph->set, object);
    else if (get_node(graph, object)->dependents)
        hidden_flow_add_view(graph->set, object);
}

bool hidden_flow_propagate(HiddenColumnSet *set, Error *err)
{
    FlowGraph graph = {
        set, arena_allocate(set->arena, (set->schema->count + 1) * sizeof(FlowNode)), {}};
    StringSlice opaque_tables = extension_list_opaque_tables();

    for (size_t i = 0; i < COUNT_OF(DATA_EXPOSING_TABLES); i++)
        hidden_set_append(set, (HiddenColumn){.table = DATA_EXPOSING_TABLES[i]});
    for (size_t i = 0; i < opaque_tables.count; i++)
        hidden_set_append(set, (HiddenColumn){.table = opaque_tables.items[i]});
    for (size_t i = 0; i < set->schema->count; i++)
        add_dependencies(&graph, &set->schema->objects[i]);

    const HiddenColumn *last_queued = nullptr;
    const struct SourceColumn *queued_sources = nullptr;
    for (size_t index = 0; !deadline_is_expired_or_cancelled(); index++) {
        while (last_queued != set->last) {
            last_queued = last_queued ? last_queued->next : set->first;
            enqueue_dependents(&graph, last_queued);
        }
        if (index == graph.queue.count && queued_sources != set->sources) {
            queued_sources = set->sources;
            enqueue_triggers(&graph);
        }
        if (index == graph.queue.count)
            break;
        analyze_object(&graph, graph.queue.items[index]);
    }
    free((void *)graph.queue.items);
    return deadline_check(err);
}

#include "hidden_flow_source.h"

#include "db/table_schema.h"
#include "sql/expression.h"

/* What an expression in a trigger may read. */
typedef struct {
    const SchemaObject *subject; /* The table or view of OLD and NEW. */
    IdentifierRefs columns;
    IdentifierRefs tables;
} ExpressionReads;

static ExpressionReads collect_reads(const HiddenColumnSet *set, const TriggerWrite *write,
                                     Lexer span)
{
    ExpressionReads reads = {hidden_set_find_object(set, write->trigger->table),
                             identifier_refs_collect(set->arena, set->schema, span),
                             identifier_refs_collect(set->arena, set->schema, write->sql)};
    Lexer sql = write->sql;

    /* A view or a subquery in FROM can rename a column outside `span`. */
    for (Token token, previous = {}; (token = lexer_next(&sql)).kind != TOKEN_END;
         previous = token) {
        const char *name = token_get_name(set->arena, token);
        bool is_table_position =
            token_is_keyword(previous, "FROM") || token_is_keyword(previous, "JOIN");
        bool is_view =
            previous.kind != TOKEN_END && name && schema_find(set->schema, OBJECT_VIEW, name);

        if (is_view || (is_table_position && token_is_symbol(token, '(')) ||
            token_is_keyword(token, "WITH")) {
            identifier_refs_free(&reads.columns);
            reads.columns = identifier_refs_collect(set->arena, set->schema, write->sql);
            break;
        }
    }
    return reads;
}

static bool is_column_read(const ExpressionReads *reads, const SchemaObject *table,
                           const char *column)
{
    bool is_in_scope = identifier_refs_contains(&reads->tables, table->name, REF_ANY);

    for (size_t i = 0; i < reads->columns.list.count; i++) {
        const IdentifierRef *ref = &reads->columns.list.items[i];
        if (ref->role != REF_LITERAL && identifier_is_equal(ref->name, column) &&
            (ref->role == REF_ROW_COLUMN ? table == reads->subject : is_in_scope))
            return true;
    }
    return is_in_scope && reads->columns.has_star;
}

static void free_reads(ExpressionReads *reads)
{
    identifier_refs_free(&reads->columns);
    identifier_refs_free(&reads->tables);
}

static bool is_source_in_scope(const SourceColumn *source, const TriggerWrite *write)
{
    return !source->trigger || source->trigger == write->trigger;
}

static void add_source(HiddenColumnSet *set, SourceColumn source)
{
    for (const SourceColumn *other = set->sources; other; other = other->next)
        if (other->table == source.table && other->destination == source.destination &&
            other->trigger == source.trigger &&
            identifier_is_equal(other->item.column, source.item.column))
            return;
    SourceColumn *copy = arena_allocate(set->arena, sizeof *copy);
    *copy = source;
    copy->next = set->sources;
    set->sources = copy;
}

/* A table that is hidden entirely, such as an audit log, often receives every column of a public
 * one, so its sources apply to one trigger and exclude integer keys. So does a key's own table. */
static void add_table_sources(HiddenColumnSet *set, const TriggerWrite *write,
                              const ExpressionReads *reads, const SchemaObject *table,
                              const HiddenColumn *destination)
{
    TableSchema schema = {};
    bool is_loaded = table && table->type == OBJECT_TABLE &&
                     table_schema_load_parts(&schema, set->arena, set->db, table->name,
                                             TABLE_PART_COLUMNS, &(Error){});

    for (size_t i = 0; is_loaded && i < schema.columns.count; i++) {
        const TableColumnInfo *column = &schema.columns.items[i];
        bool is_public_key = (!destination->column || table == write->target) &&
                             column->key_position > 0 &&
                             identifier_is_equal(column->type, "INTEGER");

        if (!is_public_key && is_column_read(reads, table, column->name))
            add_source(set,
                       (SourceColumn){.item = {.table = table->name,
                                               .column = column->name,
                                               .origin = destination->origin},
                                      .table = table,
                                      .destination = write->target,
                                      .trigger = destination->column ? nullptr : write->trigger});
    }
    table_schema_free(&schema);
}

/* Returns `sql` without its WHERE clauses, which select a value but are not part of it. */
static Lexer remove_filters(Arena *arena, Lexer sql)
{
    size_t length = (size_t)(sql.end - sql.position);
    const char *start = sql.position;
    char *copy = arena_copy(arena, start, length);

    for (Token token; (token = lexer_next(&sql)).kind != TOKEN_END;) {
        if (!token_is_keyword(token, "WHERE"))
            continue;
        expression_read_clause(&sql, (const char *[]){")", "UNION", "SET", nullptr});
        for (const char *cursor = token.text; cursor < sql.position; cursor++)
            copy[cursor - start] = ' ';
    }
    return lexer_init(copy, length);
}

void hidden_source_add_operands(HiddenColumnSet *set, const TriggerWrite *write, Lexer value,
                                const HiddenColumn *destination)
{
    if (!destination)
        return;
    ExpressionReads reads = collect_reads(set, write, remove_filters(set->arena, value));

    add_table_sources(set, write, &reads, reads.subject, destination);
    for (size_t i = 0; i < reads.tables.list.count; i++) {
        const SchemaObject *table = hidden_set_find_object(set, reads.tables.list.items[i].name);
        /* The first name is the target, whose columns a SELECT would shadow. */
        if (i > 0 || !expression_has_token(write->sql, (const char *[]){"SELECT", nullptr}))
            add_table_sources(set, write, &reads, table, destination);
    }
    free_reads(&reads);
}

const HiddenColumn *hidden_source_find_in_target(const HiddenColumnSet *set,
                                                 const TriggerWrite *write, const char *column)
{
    for (const SourceColumn *source = set->sources; source; source = source->next)
        if (source->table == write->target && is_source_in_scope(source, write) &&
            (!column || identifier_is_equal(source->item.column, column)))
            return &source->item;
    return nullptr;
}

static const HiddenColumn *find_read_source(const HiddenColumnSet *set, const TriggerWrite *write,
                                            Lexer span, const SchemaObject *exempt_table)
{
    const SourceColumn *source = set->sources;

    if (!source)
        return nullptr;
    ExpressionReads reads = collect_reads(set, write, span);
    while (source && (source->table == exempt_table || source->destination == exempt_table ||
                      !is_source_in_scope(source, write) ||
                      !is_column_read(&reads, source->table, source->item.column)))
        source = source->next;
    free_reads(&reads);
    return source ? &source->item : nullptr;
}

const HiddenColumn *hidden_source_find_in_value(const HiddenColumnSet *set,
                                                const TriggerWrite *write, Lexer value)
{
    return find_read_source(set, write, value, nullptr);
}

const HiddenColumn *hidden_source_find_in_condition(const HiddenColumnSet *set,
                                                    const TriggerWrite *write, Lexer condition)
{
    return find_read_source(set, write, condition, write->target);
}

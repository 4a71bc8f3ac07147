/* rules_tables.c: extracts the table names of a statement from the keywords that precede them. */
#include "rules.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

/* Further names are omitted, which keeps the running time linear. */
constexpr size_t MAX_NAME_COUNT = 64;
constexpr size_t LINKED_NAME_DOT_COUNT = 3;

typedef struct {
    const char *items[MAX_NAME_COUNT];
    size_t count;
} TableNameSet;

/* The parser state at one parenthesis depth. */
typedef struct {
    bool is_statement; /* False in an expression such as EXTRACT(YEAR FROM day). */
    bool in_from;
    bool in_with;
} NestingLevel;

typedef struct {
    const TokenizedSql *scan;
    Arena *arena;
    TableNameSet tables;
    TableNameSet cte_names;
    const char *linked_table;
} TableCollector;

static bool has_name(const TableNameSet *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (sqlite3_stricmp(names->items[i], name) == 0)
            return true;
    return false;
}

static void add_name(TableNameSet *names, const char *name)
{
    if (name && names->count < MAX_NAME_COUNT && !has_name(names, name))
        names->items[names->count++] = name;
}

static void add_table(TableCollector *collector, size_t start, size_t end)
{
    Buffer name = {};
    size_t dot_count = 0;

    for (size_t i = start; i < end; i++) {
        const char *part = scan_get_lexeme(collector->scan, i)->name;

        buffer_append_string(&name, part ? part : ".");
        dot_count += !part;
    }

    const char *table = arena_copy_string(collector->arena, buffer_get_string(&name));

    if (dot_count >= LINKED_NAME_DOT_COUNT && collector->scan->dialect->has_linked_servers)
        collector->linked_table = table;
    if (!has_name(&collector->cte_names, table))
        add_name(&collector->tables, table);
    buffer_free(&name);
}

/* Adds the table at `index`, if any. In a FROM clause, a name followed by `(` is a function. */
static void read_table_reference(TableCollector *collector, size_t index, bool in_from)
{
    const TokenizedSql *scan = collector->scan;

    for (int i = 0; i < 3 && scan_has_phrase(scan, index, "ONLY,IF,NOT,EXISTS,LATERAL,IGNORE"); i++)
        index++;

    size_t end = scan_skip_name(scan, index);
    bool is_function =
        in_from && scan_is_symbol(scan, end, "(") && !scan->dialect->has_linked_servers;

    if (end > index && !is_function &&
        !scan_has_phrase(scan, index,
                         "SELECT,WITH,VALUES,TABLE,FROM,SET,OF,DUAL,OPENJSON,STRING_SPLIT"))
        add_table(collector, index, end);
}

static bool is_before_target_table(const TokenizedSql *scan, size_t index)
{
    if (index == 0 && scan_has_phrase(scan, 0, "TRUNCATE,DESCRIBE,DESC,DELETE,INSERT"))
        return !scan_has_phrase(scan, 1, "INTO,TOP");
    return scan_has_phrase(scan, index, "INTO,UPDATE,TABLE,REFERENCES") &&
           !scan_has_phrase(scan, index - 1, "FOR,KEY,DO,ON,SHOW");
}

static void process_token(TableCollector *collector, size_t index, NestingLevel *level)
{
    const TokenizedSql *scan = collector->scan;
    bool is_comma = scan_is_symbol(scan, index, ",");

    if (scan_has_phrase(scan, index, "SELECT,UPDATE,DELETE,MERGE")) {
        *level = (NestingLevel){.is_statement = true};
    } else if (scan_has_phrase(scan, index, "WITH") ? !level->is_statement
                                                    : is_comma && level->in_with) {
        level->in_with = true;
        add_name(
            &collector->cte_names,
            scan_get_lexeme(scan, index + 1 + scan_has_phrase(scan, index + 1, "RECURSIVE"))->name);
    } else if (scan_has_phrase(
                   scan, index,
                   "WHERE,GROUP,ORDER,HAVING,WINDOW,LIMIT,SET,RETURNING,FOR XML,FOR JSON")) {
        level->in_from = false;
    }
    if (scan_is_symbol(scan, index, "(")) {
        /* A join can be parenthesized. */
        level[1] = (NestingLevel){.in_from = level->in_from &&
                                             scan_has_phrase(scan, index - 1, "FROM,JOIN,(")};
        if (level[1].in_from)
            read_table_reference(collector, index + 1, true);
    } else if (scan_has_phrase(scan, index, "JOIN,STRAIGHT_JOIN") || (is_comma && level->in_from) ||
               (level->is_statement && scan_has_phrase(scan, index, "FROM,USING") &&
                !scan_has_phrase(scan, index - 1, "DISTINCT,SYSTEM_TIME"))) {
        level->in_from = true;
        read_table_reference(collector, index + 1, true);
    } else if (is_before_target_table(scan, index)) {
        read_table_reference(collector, index + 1, false);
    }
}

bool rules_check_tables(StringSlice *out, const TokenizedSql *scan, Arena *arena, Error *rejection)
{
    TableCollector collector = {.scan = scan, .arena = arena};
    NestingLevel *levels = memory_allocate((scan->lexemes.count + 1) * sizeof *levels);

    for (size_t i = 0; i < scan->lexemes.count; i++)
        if (!scan_is_after_dot(scan, i))
            process_token(&collector, i, &levels[scan_get_lexeme(scan, i)->depth]);
    free(levels);
    out->count = collector.tables.count;
    out->items = arena_allocate(arena, sizeof collector.tables.items);
    memcpy((void *)out->items, (const void *)collector.tables.items, sizeof collector.tables.items);
    return !collector.linked_table || dialect_reject(&DENY_OTHER_HOST, collector.linked_table,
                                                     strlen(collector.linked_table), rejection);
}

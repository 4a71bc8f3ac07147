#include "diff/ddl_merge.h"

#include "base/buffer.h"
#include "sql/lexer.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

/* A column or a constraint of a table. */
typedef struct {
    const char *sql;
    const char *normalized; /* The element's tokens, unquoted and in lower case. */
    const char *column;     /* The normalized name; nullptr for a constraint. */
} TableElement;

typedef struct {
    const char *prefix; /* Up to the opening parenthesis. */
    LIST(TableElement) elements;
    TableElement options; /* The text after the closing parenthesis. */
} TableDefinition;

static const char *normalize_sql(Arena *arena, const char *sql, size_t length)
{
    Buffer out = {};
    Lexer lexer = lexer_init(sql, length);
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;
         buffer_append_byte(&out, '\n')) {
        if (token.kind != TOKEN_WORD && token.kind != TOKEN_QUOTED) {
            buffer_append(&out, token.text, token.length);
            continue;
        }
        for (const char *name = token_get_name(arena, token); *name; name++)
            buffer_append_byte(&out,
                               (char)(*name >= 'A' && *name <= 'Z' ? *name + 'a' - 'A' : *name));
    }
    return arena_move_buffer(arena, &out);
}

bool ddl_is_equivalent(const char *a, const char *b)
{
    Arena arena = {};
    bool is_equal = strcmp(a, b) == 0 || strcmp(normalize_sql(&arena, a, strlen(a)),
                                                normalize_sql(&arena, b, strlen(b))) == 0;
    arena_free(&arena);
    return is_equal;
}

static bool is_one_of(Token token, const char *const *keywords)
{
    while (*keywords && !token_is_keyword(token, *keywords))
        keywords++;
    return *keywords != nullptr;
}

static TableElement parse_element(Arena *arena, Token first, const char *end)
{
    static const char *const constraints[] = {"CONSTRAINT", "PRIMARY", "UNIQUE",
                                              "CHECK",      "FOREIGN", nullptr};
    size_t length = (size_t)(end - first.text);
    return (TableElement){
        .sql = arena_copy(arena, first.text, length),
        .normalized = normalize_sql(arena, first.text, length),
        .column = is_one_of(first, constraints) ? nullptr
                                                : normalize_sql(arena, first.text, first.length),
    };
}

static TableDefinition parse_table(Arena *arena, const char *sql)
{
    TableDefinition table = {};
    Lexer lexer = lexer_init(sql, strlen(sql));
    Token token = lexer_next(&lexer);
    while (token.kind != TOKEN_END && !token_is_symbol(token, '('))
        token = lexer_next(&lexer);
    table.prefix = arena_copy(arena, sql, (size_t)(lexer.position - sql));
    for (int depth = 1; depth > 0 && token.kind != TOKEN_END;) {
        Token first = lexer_next(&lexer);
        const char *end = first.text;
        for (token = first; token.kind != TOKEN_END; token = lexer_next(&lexer)) {
            depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
            if (depth == 0 || (depth == 1 && token_is_symbol(token, ',')))
                break;
            end = token.text + token.length;
        }
        LIST_PUSH(table.elements, parse_element(arena, first, end));
    }
    table.options =
        (TableElement){.sql = lexer.position,
                       .normalized = normalize_sql(arena, lexer.position, strlen(lexer.position))};
    return table;
}

/* Matches a column by name, and a constraint by its normalized SQL. */
static const TableElement *find_element(const TableDefinition *table, const TableElement *pattern)
{
    for (size_t i = 0; i < table->elements.count; i++) {
        const TableElement *element = &table->elements.items[i];
        if (pattern->column ? element->column && strcmp(element->column, pattern->column) == 0
                            : strcmp(element->normalized, pattern->normalized) == 0)
            return element;
    }
    return nullptr;
}

static bool is_same_element(const TableElement *a, const TableElement *b)
{
    return a && b ? strcmp(a->normalized, b->normalized) == 0 : a == b;
}

/* Returns false if both sides changed the element differently. `*out` is nullptr if it was removed.
 */
static bool merge_element(const TableElement **out, const TableElement *base,
                          const TableElement *ours, const TableElement *theirs)
{
    bool is_ours = is_same_element(theirs, base) || is_same_element(theirs, ours);
    *out = is_ours ? ours : theirs;
    return is_ours || is_same_element(ours, base);
}

typedef struct {
    TableDefinition base, ours, theirs;
    Buffer sql;
    size_t element_count;
} DefinitionMerge;

/* Writes the merged columns, or constraints, of `side` that `first` has not already written. */
static bool merge_elements(DefinitionMerge *merge, const TableDefinition *side,
                           const TableDefinition *first, bool is_column_pass)
{
    for (size_t i = 0; i < side->elements.count; i++) {
        const TableElement *element = &side->elements.items[i],
                           *ours = find_element(&merge->ours, element), *merged;
        if (is_column_pass != (element->column != nullptr) ||
            (side != first && find_element(first, element)))
            continue;
        if (!merge_element(&merged, find_element(&merge->base, element), ours,
                           find_element(&merge->theirs, element)))
            return false;
        if (merged)
            buffer_format(&merge->sql, "%s%s", merge->element_count++ ? ", " : "", merged->sql);
    }
    return true;
}

/* Returns true if the columns of `side` are a subsequence of the base's, followed by new columns.
 */
static bool preserves_column_order(const TableDefinition *base, const TableDefinition *side)
{
    size_t previous_index = 0;
    for (size_t i = 0; i < side->elements.count && side->elements.items[i].column; i++) {
        const TableElement *old = find_element(base, &side->elements.items[i]);
        size_t index = old ? (size_t)(old - base->elements.items) : base->elements.count;
        if (index < previous_index)
            return false;
        previous_index = index;
    }
    return true;
}

const char *ddl_merge_table(Arena *arena, const char *base, const char *ours, const char *theirs,
                            bool prefers_their_order)
{
    DefinitionMerge merge = {.base = parse_table(arena, base),
                             .ours = parse_table(arena, ours),
                             .theirs = parse_table(arena, theirs)};
    const TableElement *options;
    buffer_append_string(&merge.sql, merge.ours.prefix);
    prefers_their_order = prefers_their_order && preserves_column_order(&merge.base, &merge.ours);
    const TableDefinition *first = prefers_their_order ? &merge.theirs : &merge.ours;
    const TableDefinition *second = prefers_their_order ? &merge.ours : &merge.theirs;
    bool ok =
        merge_elements(&merge, first, first, true) && merge_elements(&merge, second, first, true) &&
        merge_elements(&merge, first, first, false) &&
        merge_elements(&merge, second, first, false) &&
        merge_element(&options, &merge.base.options, &merge.ours.options, &merge.theirs.options);
    const char *sql =
        ok ? arena_format(arena, "%s)%s", buffer_get_string(&merge.sql), options->sql) : nullptr;
    free(merge.base.elements.items);
    free(merge.ours.elements.items);
    free(merge.theirs.elements.items);
    buffer_free(&merge.sql);
    return sql;
}

/* Conservative: a false negative only costs a table rebuild. */
static bool is_addable_column(Arena *arena, const TableElement *element)
{
    static const char *const unsupported_keywords[] = {
        "PRIMARY",           "UNIQUE", "CHECK", "STORED", "CURRENT_TIME", "CURRENT_DATE",
        "CURRENT_TIMESTAMP", nullptr};
    bool needs_default = false, has_default = false;
    Lexer lexer = lexer_init(element->sql, strlen(element->sql));
    const char *name = token_get_name(arena, lexer_next(&lexer));
    /* Since SQLite 3.54, ADD COLUMN rejects the rowid's aliases as names. */
    if (!name || sqlite3_stricmp(name, "rowid") == 0 || sqlite3_stricmp(name, "_rowid_") == 0 ||
        sqlite3_stricmp(name, "oid") == 0)
        return false;
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        if (is_one_of(token, unsupported_keywords) ||
            (token_is_keyword(token, "DEFAULT") && lexer_accept_symbol(&lexer, '(')))
            return false;
        has_default |= token_is_keyword(token, "DEFAULT") && !lexer_accept(&lexer, "NULL");
        needs_default |= token_is_keyword(token, "NOT");
    }
    return element->column && (has_default || !needs_default);
}

bool ddl_find_added_columns(StringVector *columns, Arena *arena, const char *from, const char *to)
{
    TableDefinition before = parse_table(arena, from), after = parse_table(arena, to);
    size_t match_count = 0;
    bool ok = is_same_element(&before.options, &after.options);
    for (size_t i = 0; ok && i < after.elements.count; i++) {
        const TableElement *element = &after.elements.items[i];
        const TableElement *old =
            match_count < before.elements.count ? &before.elements.items[match_count] : nullptr;
        if (is_same_element(old, element)) {
            match_count++;
            continue;
        }
        ok = !(old && old->column) && is_addable_column(arena, element);
        LIST_PUSH(*columns, element->sql);
    }
    ok = ok && match_count == before.elements.count;
    free(before.elements.items);
    free(after.elements.items);
    return ok;
}

const char *ddl_get_content_table(Arena *arena, const char *sql)
{
    Lexer lexer = lexer_init(sql, strlen(sql));
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        if (!token_is_keyword(token, "content") || !lexer_accept_symbol(&lexer, '='))
            continue;
        const char *name = token_get_name(arena, lexer_next(&lexer));
        return name ? name : "";
    }
    return "";
}

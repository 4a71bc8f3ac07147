#include "identifier_refs.h"

#include "sql/expression.h"

#include <stdlib.h>
#include <string.h>

bool identifier_is_rowid(const char *name)
{
    return identifier_is_equal(name, "rowid") || identifier_is_equal(name, "oid") ||
           identifier_is_equal(name, "_rowid_");
}

/* Distinguishes `*` as a result column from count(*) and from multiplication. */
static bool is_all_columns(Token previous, Token token)
{
    if (token_is_keyword(previous, "IN"))
        return !token_is_symbol(token, '(');
    return token_is_symbol(token, '*') &&
           (previous.kind == TOKEN_END || token_is_symbol(previous, ',') ||
            token_is_symbol(previous, '.') || token_is_keyword(previous, "SELECT") ||
            token_is_keyword(previous, "DISTINCT") || token_is_keyword(previous, "ALL"));
}

/* `sql` starts after EXISTS. Moves past "(SELECT *" if the subquery ignores the selected values. */
static void skip_unused_star(Lexer *sql)
{
    static const char *const value_keywords[] = {"EXCEPT", "INTERSECT", "UNION",
                                                 "GROUP",  "ORDER",     nullptr};
    Lexer lookahead = *sql;

    if (!lexer_accept_symbol(&lookahead, '(') || !lexer_accept(&lookahead, "SELECT") ||
        !lexer_accept_symbol(&lookahead, '*'))
        return;
    Lexer rest = lookahead;
    if (lexer_accept(&rest, "FROM") &&
        !expression_has_token(expression_read_group(&rest), value_keywords))
        *sql = lookahead;
}

static void append_refs(IdentifierRefs *refs, Arena *arena, Lexer sql)
{
    bool is_in_using = false;
    const char *qualifier = nullptr;

    for (Token token, previous = {}; (token = lexer_next(&sql)).kind != TOKEN_END;
         previous = token) {
        const char *name = token_get_name(arena, token);
        Lexer lookahead = sql;
        bool is_call = name && lexer_accept_symbol(&lookahead, '(');

        bool is_qualified = token_is_symbol(previous, '.');
        IdentifierRole role = REF_ANY;

        if (is_in_using)
            role = REF_JOIN_COLUMN;
        else if (is_call)
            role = REF_CALL;
        else if (is_qualified &&
                 (identifier_is_equal(qualifier, "new") || identifier_is_equal(qualifier, "old")))
            role = REF_ROW_COLUMN;
        else if (!is_qualified && token.kind == TOKEN_STRING)
            role = REF_LITERAL;
        if (name) {
            LIST_PUSH(refs->list, (IdentifierRef){name, role});
            qualifier = name;
        }
        if (token_is_keyword(token, "EXISTS"))
            skip_unused_star(&sql);
        is_in_using = is_in_using ? !token_is_symbol(token, ')')
                                  : is_call && token_is_keyword(token, "USING");
        refs->has_star |= is_all_columns(previous, token);
        refs->has_rowid |= identifier_is_rowid(name);
        refs->has_natural |= token_is_keyword(token, "NATURAL");
    }
}

IdentifierRefs identifier_refs_collect(Arena *arena, const Schema *schema, Lexer sql)
{
    IdentifierRefs refs = {};

    append_refs(&refs, arena, sql);
    if (!schema)
        return refs;

    bool *is_expanded = memory_allocate((schema->count + 1) * sizeof *is_expanded);
    for (size_t i = 0; i < refs.list.count; i++) {
        const SchemaObject *view = schema_find(schema, OBJECT_VIEW, refs.list.items[i].name);
        if (!view || is_expanded[view - schema->objects])
            continue;
        is_expanded[view - schema->objects] = true;
        append_refs(&refs, arena, lexer_init(view->sql, strlen(view->sql)));
    }
    free(is_expanded);
    return refs;
}

bool identifier_refs_contains(const IdentifierRefs *refs, const char *name, IdentifierRole role)
{
    for (size_t i = 0; i < refs->list.count; i++) {
        const IdentifierRef *ref = &refs->list.items[i];
        if ((role == REF_ANY || role == ref->role) && identifier_is_equal(ref->name, name))
            return true;
    }
    return false;
}

static void filter_refs(IdentifierRefs *refs, IdentifierRole role, bool is_retained)
{
    size_t count = 0;

    for (size_t i = 0; i < refs->list.count; i++)
        if ((refs->list.items[i].role == role) == is_retained)
            refs->list.items[count++] = refs->list.items[i];
    refs->list.count = count;
}

void identifier_refs_remove_role(IdentifierRefs *refs, IdentifierRole role)
{
    filter_refs(refs, role, false);
}

void identifier_refs_retain_role(IdentifierRefs *refs, IdentifierRole role)
{
    filter_refs(refs, role, true);
}

void identifier_refs_free(IdentifierRefs *refs)
{
    free(refs->list.items);
}

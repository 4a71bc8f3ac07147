/* identifier_refs.h: the identifiers that SQL references, directly or through views.
 *
 * String literals are included, because SQLite accepts one where an identifier is required. The
 * result is therefore a superset of the names that the SQL uses. */
#ifndef SAFETY_IDENTIFIER_REFS_H
#define SAFETY_IDENTIFIER_REFS_H

#include "db/schema.h"
#include "sql/lexer.h"

typedef enum {
    REF_ANY,
    REF_CALL,        /* Before "(". */
    REF_JOIN_COLUMN, /* In the list after USING. */
    REF_ROW_COLUMN,  /* After "NEW." or "OLD.". */
    REF_LITERAL,     /* A string that cannot name a column in an expression. */
} IdentifierRole;

typedef struct {
    const char *name;
    IdentifierRole role;
} IdentifierRef;

typedef struct {
    LIST(IdentifierRef) list;
    bool has_star; /* Reads every column of a table, with `*` or `IN table`. */
    bool has_rowid;
    bool has_natural;
} IdentifierRefs;

/* Expands the views of `schema`, unless it is nullptr. Names are allocated in `arena`. Call
 * identifier_refs_free() on the result. */
IdentifierRefs identifier_refs_collect(Arena *arena, const Schema *schema, Lexer sql);
/* True if `refs` has `name` in `role`. REF_ANY matches every role. */
bool identifier_refs_contains(const IdentifierRefs *refs, const char *name, IdentifierRole role);
/* Removes the refs in `role`, or all others. */
void identifier_refs_remove_role(IdentifierRefs *refs, IdentifierRole role);
void identifier_refs_retain_role(IdentifierRefs *refs, IdentifierRole role);
void identifier_refs_free(IdentifierRefs *refs);

/* True if `name` is rowid or one of its aliases. */
bool identifier_is_rowid(const char *name);

#endif

/* computed_object.h: the indexes and generated columns whose values SQLite computes and stores. */
#ifndef DIFF_COMPUTED_OBJECT_H
#define DIFF_COMPUTED_OBJECT_H

#include "diff/touched.h"
#include "sql/expression.h"

typedef struct {
    Lexer expression;
    const char *collation;
} ComputedTerm;

typedef struct {
    /* An expression index, a partial index, an index on a virtual column, a stored generated
     * column, or a virtual column that one of these reads. */
    SchemaExpression definition;
    LIST(ComputedTerm) terms; /* The keys of an index, or the expression of a column. */
    Lexer predicate;          /* The WHERE clause of a partial index; otherwise empty. */
    bool reads_generated_column;
} ComputedObject;

/* Zero-initialize it; free with computed_free_schema(). */
typedef struct {
    Arena arena;
    LIST(ComputedObject) objects;
} ComputedSchema;

/* Loads the objects of the tables in `touched`, or of all tables if `touched` is null. The caller
 * frees *out, even on failure. */
[[nodiscard]] bool computed_load_schema(ComputedSchema *out, sqlite3 *db,
                                        const TouchedKeys *touched, Error *err);

/* Returns the object in `schema` with the same table, name and SQL as `object`, or null. */
const ComputedObject *computed_find_object(const ComputedSchema *schema,
                                           const ComputedObject *object);

void computed_free_schema(ComputedSchema *schema);

#endif

/* hidden_column_set.h: the columns and tables whose values depend on a hidden column.
 *
 * hidden_flow.h fills the set. All of its memory is in `arena`. */
#ifndef SAFETY_HIDDEN_COLUMN_SET_H
#define SAFETY_HIDDEN_COLUMN_SET_H

#include "identifier_refs.h"

typedef struct HiddenColumn {
    const char *table;  /* A table, or a view whose triggers and readers receive the value. */
    const char *column; /* nullptr if the entire table is hidden, including its row count. */
    const char *origin; /* The `hide` entry that it derives from; nullptr if any entry hides it. */
    bool is_key;
    bool is_configured; /* Named by an entry, not derived from one. */
    const struct HiddenColumn *next_in_table;
    struct HiddenColumn *next; /* In insertion order. */
} HiddenColumn;

/* The state of one table or view. */
typedef struct {
    const HiddenColumn *columns;
    /* Set if a hidden value determines which rows are updated, or which rows exist. */
    const HiddenColumn *update_condition;
    const HiddenColumn *row_condition;
} HiddenObject;

typedef struct {
    sqlite3 *db;
    Arena *arena;
    const Schema *schema;
    HiddenObject *objects;              /* Parallel to `schema->objects`. */
    const HiddenColumn *builtin_tables; /* The items that are not in `schema`, such as dbstat. */
    HiddenColumn *first, *last;
    const struct SourceColumn *sources; /* Newest first. See hidden_flow_source.h. */
} HiddenColumnSet;

/* Returns an empty set. Borrows its arguments. */
HiddenColumnSet hidden_set_init(sqlite3 *db, Arena *arena, const Schema *schema);

/* Returns the table or view `name`, or nullptr. `name` may be nullptr. */
const SchemaObject *hidden_set_find_object(const HiddenColumnSet *set, const char *name);
HiddenObject *hidden_set_get_state(const HiddenColumnSet *set, const SchemaObject *object);

/* Appends `item`, even if the set has an equal one. */
void hidden_set_append(HiddenColumnSet *set, HiddenColumn item);

/* Hides `column` of `table`, or all of it if `column` is nullptr, because it depends on `source`.
 * Does nothing if `source` is nullptr or the set has that item. */
void hidden_set_derive(HiddenColumnSet *set, const char *table, const char *column,
                       const HiddenColumn *source);

/* Like hidden_set_derive() for all of `object`, and also sets its `row_condition`. */
void hidden_set_derive_rows(HiddenColumnSet *set, const SchemaObject *object,
                            const HiddenColumn *source);

/* Returns the first item of the table or view `name`, or nullptr. Follow `next_in_table`. */
const HiddenColumn *hidden_set_list_columns(const HiddenColumnSet *set, const char *name);

/* Returns the item that hides `column` of `table`, or the entire table if `column` is nullptr.
 * Returns nullptr if there is none, and for a view, whose reads SQLite reports on its tables. */
const HiddenColumn *hidden_set_find(const HiddenColumnSet *set, const char *table,
                                    const char *column);

/* Returns an item of the table or view `name` that `refs` reads by name or as the rowid. */
const HiddenColumn *hidden_set_find_in_refs(const HiddenColumnSet *set, const char *name,
                                            const IdentifierRefs *refs);

/* Returns a hidden column of `table` that `sql` references, or nullptr. */
const HiddenColumn *hidden_set_find_in_sql(const HiddenColumnSet *set, const char *table,
                                           Lexer sql);

/* Returns an item that `span` may read from a table or view that `scope` names, or nullptr. `scope`
 * is the enclosing statement, or `span` itself. */
const HiddenColumn *hidden_set_find_source(const HiddenColumnSet *set, Lexer span, Lexer scope);

#endif

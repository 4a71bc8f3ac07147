/* table_schema.h: the columns, indexes and foreign keys of one table or view.
 *
 * This is the only reader of PRAGMA table_xinfo, index_list, index_xinfo and foreign_key_list.
 * Tables are read one at a time, so a missing module fails only the tables that use it. */
#ifndef DB_TABLE_SCHEMA_H
#define DB_TABLE_SCHEMA_H

#include "db/schema.h"

/* The values of the `hidden` column of PRAGMA table_xinfo. */
typedef enum {
    TABLE_COLUMN_ORDINARY,
    TABLE_COLUMN_HIDDEN, /* A hidden column of a virtual table. */
    TABLE_COLUMN_VIRTUAL,
    TABLE_COLUMN_STORED,
} TableColumnKind;

typedef struct {
    const char *name;
    const char *type;        /* The declared type; may be "". */
    const char *default_sql; /* nullptr if there is no default. */
    TableColumnKind kind;
    bool not_null;
    int key_position; /* 1-based position in the primary key, or 0. */
} TableColumnInfo;

typedef struct {
    const char *name;
    const char *sql;      /* nullptr for the index of a UNIQUE or PRIMARY KEY constraint. */
    StringVector columns; /* The key columns; an item is nullptr for an expression. */
    bool is_unique;
    bool is_primary_key;
    bool is_partial;
} TableIndex;

typedef struct {
    StringVector columns;
    const char *table;       /* The parent table. */
    const char *table_sql;   /* `table` as quoted by a database server; nullptr for SQLite. */
    StringVector references; /* The parent columns: see TABLE_PART_IMPLICIT_REFERENCES. */
    const char *on_update;   /* nullptr for NO ACTION. */
    const char *on_delete;   /* nullptr for NO ACTION. */
} TableForeignKey;

typedef struct {
    const char *name;
    const char *event; /* For example "AFTER UPDATE OF price". */
    const char *sql;
} TableTrigger;

/* Each list is in declaration order. For indexes and foreign keys that is the reverse of the order
 * in which SQLite lists them. */
typedef struct {
    LIST(TableColumnInfo) columns;
    LIST(TableIndex) indexes;
    LIST(TableForeignKey) foreign_keys;
    StringVector primary_key;

    /* No PRAGMA reports these fields, so only the caller fills them. */
    StringVector checks;
    LIST(TableTrigger) triggers;
    const char *options; /* For example "WITHOUT ROWID"; may be nullptr. */
    const char *sql;
} TableSchema;

/* Flags for table_schema_load_parts(). Each costs one PRAGMA, unless its comment gives more. */
enum {
    TABLE_PART_COLUMNS = 1 << 0,       /* `columns` and `primary_key`. */
    TABLE_PART_INDEXES = 1 << 1,       /* `indexes`, except their `columns` and `sql`. */
    TABLE_PART_INDEX_COLUMNS = 1 << 2, /* With the above, their `columns`: a PRAGMA per index. */
    TABLE_PART_FOREIGN_KEYS = 1 << 3,  /* `foreign_keys`. */
    /* With the above, for a foreign key that names no parent columns: sets `references`, which is
     * otherwise empty, to the parent's primary key. A PRAGMA per such key. */
    TABLE_PART_IMPLICIT_REFERENCES = 1 << 4,
};

/* Loads the `parts` of `table` in the main database; the lists are empty if it does not exist.
 * Strings are allocated in `arena`. Call table_schema_free() on *out, also after a failure. Fails
 * as connection_get_error() does, for example with QUERY_ERROR for a missing module. */
[[nodiscard]] bool table_schema_load_parts(TableSchema *out, Arena *arena, sqlite3 *db,
                                           const char *table, unsigned parts, Error *err);

/* Loads every part, and takes the `sql` of each index from `schema`. */
[[nodiscard]] bool table_schema_load(TableSchema *out, Arena *arena, sqlite3 *db,
                                     const Schema *schema, const char *table, Error *err);

/* Frees the lists of `schema`. Its strings remain valid. */
void table_schema_free(TableSchema *schema);

typedef struct {
    const char *name; /* nullptr for an expression or the rowid. */
    const char *collation;
    bool is_rowid;
    bool is_key; /* False for the trailing columns that locate or complete the table row. */
} IndexColumn;

typedef struct {
    const IndexColumn *items;
    size_t count;
} IndexColumns;

/* Loads all columns of `index`, the key columns first. *out is allocated in `arena`. */
[[nodiscard]] bool table_schema_load_index_columns(IndexColumns *out, Arena *arena, sqlite3 *db,
                                                   const char *index, Error *err);

/* A foreign key, identified by its first column. */
typedef struct {
    const char *child;
    const char *column;
    const char *parent;
} TableReference;

typedef struct {
    const TableReference *items;
    size_t count;
} TableReferences;

/* Lists the foreign keys of table `child`, or of all tables if `child` is nullptr, in SQLite's
 * order. *out is allocated in `arena`. */
[[nodiscard]] bool table_schema_list_references(TableReferences *out, Arena *arena, sqlite3 *db,
                                                const char *child, Error *err);

/* True if table `child` has a foreign key to table `parent`. False if it cannot be read. */
bool table_schema_has_foreign_key_to(sqlite3 *db, const char *child, const char *parent);

#endif

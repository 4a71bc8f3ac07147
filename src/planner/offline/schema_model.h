/* schema_model.h: the tables, columns and foreign keys that the parser resolves names against. */
#ifndef PLANNER_OFFLINE_SCHEMA_MODEL_H
#define PLANNER_OFFLINE_SCHEMA_MODEL_H

#include "planner/offline.h"
#include "words.h"

typedef enum { KIND_TEXT, KIND_NUMBER, KIND_DATE, KIND_BOOLEAN, KIND_BLOB } ModelColumnKind;

/* Words in a column name that indicate a date of birth. */
#define BIRTH_DATE_WORDS "birth|born|dob|birthday|birthdate"

typedef struct ModelTable ModelTable;
typedef struct ModelForeignKey ModelForeignKey;

/* A column, or the synthetic column `name` that concatenates a first and a last name. */
typedef struct {
    const ModelTable *table;
    const char *name;
    const char *quoted_name; /* nullptr for the synthetic column. */
    const char *sql;         /* An expression, qualified with the table name. */
    const char *select_sql;  /* For a select list, where the synthetic column is two columns. */
    const char *words;       /* words_split_identifier() of `name`. */
    const char *normalized;  /* words_normalize() of `name`. */
    const char *unprefixed;  /* `normalized` without a leading table name, "is" or "has". */
    const char *type;        /* The first word of the declared type, normalized. */
    ModelColumnKind kind;    /* Inferred from `type` and `name`; stored values may differ. */
    const ModelForeignKey *foreign_key; /* nullptr if it is not part of one. */
    bool in_primary_key;
    bool in_unique_key; /* Part of the primary key, a UNIQUE constraint or a unique index. */
    bool is_unique;     /* The only column of the primary key or of a UNIQUE constraint. */
    bool is_not_null;
    bool is_generated;
} ModelColumn;

struct ModelTable {
    const char *name;
    const char *sql;        /* The quoted name. */
    const char *normalized; /* words_normalize() of `name`. */
    ModelColumn *columns;
    size_t column_count;
    const ModelColumn *id_column;    /* The single-column primary key, or nullptr. */
    const ModelColumn *label_column; /* The display name of a row (may be synthetic), or nullptr. */
    const char **checks;             /* The expressions of the CHECK constraints. */
    size_t check_count;
    size_t primary_key_width;
    double row_count; /* An estimate; negative if unknown. */
    bool is_view;
};

struct ModelForeignKey {
    const ModelColumn *child_column;  /* The last column, if the key is composite. */
    const ModelTable *parent;         /* nullptr if the table does not exist. */
    const ModelColumn *parent_column; /* nullptr for a composite key, which is never joined on. */
    const char *parent_name, *parent_column_name;
    bool is_composite;
    ModelForeignKey *next;
};

struct SchemaModel {
    const ToolClient *client;
    ModelTable *tables;
    size_t table_count;
    ModelForeignKey *foreign_keys;
};

/* Both match `name` case-insensitively, and return nullptr if it is not found. */
const ModelTable *schema_model_find_table(const SchemaModel *schema, const char *name);
const ModelColumn *model_table_find_column(const ModelTable *table, const char *name);

typedef struct {
    const char **cells; /* In row-major order; nullptr for a NULL or a BLOB. */
    size_t count;
} ResultCells;

/* Runs `sql` and sets *out to its values, as strings allocated in `arena`. Fails with the error of
 * the query tool. `is_probe` sets Call.is_probe. */
[[nodiscard]] bool schema_model_query(ResultCells *out, Arena *arena, const SchemaModel *schema,
                                      const char *sql, bool is_probe, Error *err);

#endif

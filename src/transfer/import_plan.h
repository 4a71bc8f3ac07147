/* import_plan.h: maps the columns of a file to table columns and type conversions. */
#ifndef TRANSFER_IMPORT_PLAN_H
#define TRANSFER_IMPORT_PLAN_H

#include "type_inference.h"

/* How an untyped cell is converted. */
typedef enum {
    CONVERT_NONE,
    CONVERT_EXACT, /* To a number only if it is NUMBER_EXACT. */
    CONVERT_ANY,   /* The column has numeric affinity, so 1.10 becomes 1.1. */
} CellConversion;

typedef struct {
    size_t cell_index;
    const char *name;
    const char *type; /* The declared type; inferred for a new table. */
    CellConversion conversion;
    bool is_key; /* Part of the key that an upsert matches rows by. */
} TargetColumn;

/* Initialize as {}. The caller frees `arena`. */
typedef struct {
    Arena arena;
    const char *table;
    bool creates_table;
    bool is_self_referencing;
    TargetColumn *targets;
    size_t target_count;
    int separator_index; /* DECIMAL_POINT or DECIMAL_COMMA. */
} ImportPlan;

/* Fills `plan` for the table that `source` names. A null `db` represents an empty database. Fails
 * with ERR_BAD_FILE if the columns do not match, ERR_BAD_ARGUMENT for an invalid table or a missing
 * upsert key, and ERR_NOT_FOUND for an upsert into a missing table. */
[[nodiscard]] bool import_plan_build(ImportPlan *plan, sqlite3 *db, const ImportSource *source,
                                     const FileStats *stats, Warnings *warnings, Error *err);

/* Chooses the decimal separator, each target's conversion and a new table's column types. Fails
 * with ERR_BAD_FILE if the separator is ambiguous. Called by import_plan_build(). */
[[nodiscard]] bool import_plan_choose_types(ImportPlan *plan, const ImportSource *source,
                                            const FileStats *stats, Warnings *warnings, Error *err);

/* Rewinds `source` and writes its rows to `db`. An error in an existing table names the line. */
[[nodiscard]] bool import_plan_load_rows(const ImportPlan *plan, sqlite3 *db, ImportSource *source,
                                         Error *err);

#endif

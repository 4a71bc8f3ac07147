/* model.h: a seeded generator of random scripts, with an in-memory SQLite database as the oracle.
 *
 * The model and the database under test both start from model_schema, and the model runs every
 * statement that it generates. MODEL_SEEDS sets the number of seeds and MODEL_FIRST_SEED the first
 * seed. MODEL_TRACE prints the scripts. Returned strings are in the scratch arena. */
#ifndef SUPPORT_MODEL_H
#define SUPPORT_MODEL_H

#include "support/support.h"

extern const char model_schema[];

typedef struct {
    struct sqlite3 *db;
    uint64_t seed;
    uint64_t random;
    int name_count;
} Model;

/* Runs `test` once for each seed, in a new scratch directory and with a Model as its cmocka state.
 * Returns the number of failures. */
int model_run_seeds(const char *name, CMUnitTestFunction test, int default_seed_count);

/* Resets `model->db` to model_schema, so that later scripts diverge from the earlier ones. */
void model_reset_database(Model *model);

/* Returns a pseudorandom integer from 0 to `count` - 1. */
int model_get_random(Model *model, int count);

/* Returns a script of 1 to 6 random DML statements. */
const char *model_generate_dml(Model *model);
/* As model_generate_dml(), with DDL among the statements. */
const char *model_generate_migration(Model *model);
/* Returns DML for `side`, 0 or 1. The two sides never write the same cell. */
const char *model_generate_disjoint_dml(Model *model, int side);

/* `sql` selects the schema and all rows as one string, and `contents` is its result on the model.
 * It omits what a merge need not preserve: row order, implicit rowids and identifier quoting. */
typedef struct {
    const char *sql;
    const char *contents;
} DatabaseDump;

DatabaseDump model_dump_database(Model *model);
/* Runs the query `format`, in sqlite3_mprintf() syntax, on the model. Returns the first column of
 * the first row, or nullptr if there is no row. */
const char *model_query_string(Model *model, const char *format, ...) PRINTF_LIKE(2, 3);

void assert_lines_equal(const char *actual, const char *expected);
/* Asserts that the database at `path` matches `expected` and passes the integrity checks of its
 * b-trees and full-text indexes. */
void assert_file_matches(const char *path, DatabaseDump expected);
/* Like the previous function, but reads through the query tool. Each member of `extra_arguments`
 * follows a comma. */
void assert_query_matches(Server *server, const char *extra_arguments, DatabaseDump expected);

#endif

/* serial_generator.h: the parts of the generator behind serial_generate_case().
 *
 * A generator reads its `db` to choose a change, and appends the change to the case only if it
 * succeeds there and leaves every definition valid. Names and small values come from short pools,
 * so that both sides of a case reuse them.
 *
 * C leaves the evaluation order of arguments unspecified. So that a seed gives the same case with
 * every compiler, no call has two arguments that draw random numbers. */
#ifndef SUPPORT_SERIAL_GENERATOR_H
#define SUPPORT_SERIAL_GENERATOR_H

#include "support/serial_case.h"
#include "support/serial_oracle.h"

/* The state that the generators of one case share. */
typedef struct {
    SerialCase *test_case;
    uint64_t random_state;
    int next_unique_number;
    int step_index;
    const char *preferred_table; /* Chosen more often, so that the two sides overlap. Or nullptr. */
} CaseBuilder;

typedef struct {
    CaseBuilder *builder;
    sqlite3 *db;
    StepKind kind;
    const char
        *name_suffix; /* Appended to the name of every generated table, index, view and trigger. */
    char quote;       /* The opening quote of identifiers, or 0 to quote only if required. */
    bool uses_unique_values;
} Generator;

/* serial_scenarios.c */

Scenario serial_get_scenario(uint64_t seed);
SerialCase *serial_generate_case(uint64_t seed);

/* serial_generator.c */

typedef struct {
    const char *sql;
    const char *json; /* nullptr if `sql` is not a literal. */
} GeneratedValue;

/* From 0 to `count` - 1. */
int random_index(Generator *generator, size_t count);
bool random_chance(Generator *generator, int percent);
#define RANDOM_ELEMENT(generator, array) (array)[random_index(generator, COUNT_OF(array))]
/* A random row's first cell, or nullptr if `rows` is empty. */
const char *random_cell(Generator *generator, OracleRows rows);

GeneratedValue generate_value(Generator *generator);
const char *generate_table_name(Generator *generator);
/* For an index, a view or a trigger. */
const char *generate_object_name(Generator *generator, const char *prefix);
const char *generate_column_name(Generator *generator);

const char *generator_quote_name(const Generator *generator, const char *name);
/* As printf(), with only %s, %d and %N, which is generator_quote_name() of a string. */
const char *generator_format_sql(const Generator *generator, const char *format, ...);

/* These return false, and append nothing, if the change is invalid on `generator->db`. */

/* One statement. If `value.json` is set, the statement may bind it as a parameter. */
bool generator_try_bound_dml(Generator *generator, const char *prefix, GeneratedValue value,
                             const char *suffix);
bool generator_try_dml(Generator *generator, const char *sql);
bool generator_try_ddl(Generator *generator, const char *sql);
/* DDL in `part_count` consecutive steps. Only the state after the last must be valid. */
bool generator_try_ddl_steps(Generator *generator, const char *const *parts, size_t part_count);

/* Appends a change without running it. */
void generator_append_sql(Generator *generator, const char *sql, bool has_ddl);
/* The next change starts a new script. */
void generator_end_step(Generator *generator);

/* serial_table.c */

constexpr int MAX_GENERATED_COLUMNS = 16;

typedef struct {
    const char *name, *type;
    const char *default_sql;   /* The DEFAULT expression, or nullptr. */
    const char *parent_table;  /* The table that the column references, or nullptr. */
    const char *parent_action; /* The action for both ON DELETE and ON UPDATE. */
    bool is_key, is_unique, is_not_null, is_nocase;
} GeneratedColumn;

typedef struct {
    const char *name;
    bool is_autoincrement, is_without_rowid;
    bool has_triggers, has_full_text_index;
    int column_count;
    /* The first column selects rows. It is in the primary key, if the table has one. */
    GeneratedColumn columns[MAX_GENERATED_COLUMNS];
} GeneratedTable;

GeneratedTable table_read_definition(sqlite3 *db, const char *name);
/* Reads a random ordinary table. Returns false if there is none. */
bool table_choose_existing(GeneratedTable *table, Generator *generator);
/* Chooses any column but the first, unless that is the only one. */
GeneratedColumn *table_choose_column(GeneratedTable *table, Generator *generator);
/* Chooses an SQL literal from the first column of `table`, or nullptr if it has no rows. */
const char *table_choose_key(const GeneratedTable *table, Generator *generator);
GeneratedColumn table_generate_column(Generator *generator, const char *name);
GeneratedTable table_generate_definition(Generator *generator, const char *name);
const char *table_format_column(const Generator *generator, const GeneratedColumn *column);
const char *table_format_create(const Generator *generator, const GeneratedTable *table);

/* Each of the following tries one random change, and returns whether it appended one. */

/* serial_dml.c */

bool generate_dml(Generator *generator);
/* A `key` of nullptr omits the first column. */
bool generate_insert(Generator *generator, const GeneratedTable *table, const char *key);
/* Sets `column` to a new value in the rows whose first column is `key`. */
bool generate_update(Generator *generator, const GeneratedTable *table,
                     const GeneratedColumn *column, const char *key);
bool generate_delete(Generator *generator, const GeneratedTable *table, const char *key);
/* Inserts up to `row_count` rows, with a gap in their keys and rowids. */
void generate_initial_rows(Generator *generator, const char *table_name, int row_count);

/* serial_ddl.c */

bool generate_ddl(Generator *generator);
bool generate_table(Generator *generator);
bool generate_dependent_object(Generator *generator);

/* serial_rebuild.c */

bool generate_rebuild(Generator *generator, GeneratedTable *table);

/* serial_virtual.c */

bool generate_virtual_table(Generator *generator);
/* Creates the table `post` with a conditional external-content index. */
bool generate_indexed_table(Generator *generator);
bool generate_virtual_dml(Generator *generator);
bool generate_virtual_ddl(Generator *generator);

#endif

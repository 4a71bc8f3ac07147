/* serial_case.h: one case of tests/test_serial_oracle.c, as data.
 *
 * The generator builds a case from a seed, a property check runs it through the server, and the
 * shrinker removes changes from it. Every string is in the scratch arena. */
#ifndef SUPPORT_SERIAL_CASE_H
#define SUPPORT_SERIAL_CASE_H

#include "support/support.h"

typedef enum {
    SCENARIO_MERGE_ROWS,
    SCENARIO_MERGE_SCHEMA,
    SCENARIO_MERGE_TWICE,
    SCENARIO_MERGE_UNCHANGED_PARENT,
    SCENARIO_MERGE_DISJOINT,
    SCENARIO_UNDO_STACK,
    SCENARIO_UNDO_LATER_WRITES,
    SCENARIO_UNDO_DISJOINT,
    SCENARIO_COUNT,
} Scenario;

typedef enum {
    STEP_SETUP,       /* A plain connection creates the database. */
    STEP_APPLICATION, /* A plain connection writes to the file. */
    STEP_MAIN,        /* `execute` on main. */
    STEP_UNDO_TARGET, /* `execute` on main, of an operation that the case undoes. */
    STEP_BRANCH,      /* `execute` on the branch, which is forked after the setup. */
    STEP_MERGE,       /* `merge`. It has no SQL. */
} StepKind;

/* One or more statements. Adjacent changes with the same `step_index` form one script. */
typedef struct {
    StepKind kind;
    int step_index;
    const char *sql;       /* With literals only. */
    const char *bound_sql; /* `sql` with a `?` for each element of `params`. */
    const char *params;    /* JSON values separated by commas, or "". */
    bool has_ddl;
} SerialChange;

/* What a case calls after its default `undo` or `merge`. */
typedef enum {
    FOLLOW_UP_NONE,
    FOLLOW_UP_CHOICE,      /* After a CONFLICT, repeat the call with one of its `choices`. */
    FOLLOW_UP_REPLAY,      /* After a CONFLICT, merge with `strategy: "replay"`. */
    FOLLOW_UP_ONLY_REPLAY, /* Use `strategy: "replay"` instead of the default strategy. */
} FollowUp;

constexpr int SERIAL_MAX_CHANGES = 128;

typedef struct {
    uint64_t seed;
    Scenario scenario;
    FollowUp follow_up;
    unsigned choice_index; /* Modulo the number of `choices`. */
    bool undoes_merge;
    bool is_wal;
    size_t change_count;
    SerialChange changes[SERIAL_MAX_CHANGES];
} SerialCase;

const char *serial_get_scenario_name(Scenario scenario);

/* Concatenates the changes of the step that starts at `*index` into `*script`, and advances
 * `*index` past them. Returns false after the last step. */
bool serial_read_step(SerialChange *script, size_t *index, const SerialCase *test_case);

/* Returns `list`, `separator` and `item` concatenated, without `separator` if either is empty. */
const char *serial_join(const char *list, const char *separator, const char *item);

#endif

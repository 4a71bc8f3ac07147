/* state_connection.h: read-only connections to stored states, alone or as the two sides of a diff.
 *
 * Initialize both types with {}. The caller closes them, even if opening fails. */
#ifndef OPERATION_STATE_CONNECTION_H
#define OPERATION_STATE_CONNECTION_H

#include "diff/impact.h"
#include "snapshot/state.h"

typedef struct {
    PageSource *pages;
    sqlite3 *db;
} StateConnection;

typedef struct {
    StateConnection from;
    StateConnection to;
    TouchedKeys touched;
    Diff diff;
} StateComparison;

/* A `state` of 0 opens an empty database. */
[[nodiscard]] bool state_connection_open(StateConnection *connection, Store *store, StateId state,
                                         Error *err);
void state_connection_close(StateConnection *connection);

/* Opens comparison->diff from state `from` to state `to`. It reads only the rows that operations
 * touched, unless an external change lies between the two. */
[[nodiscard]] bool state_comparison_open(StateComparison *comparison, Store *store, StateId from,
                                         StateId to, Error *err);
void state_comparison_close(StateComparison *comparison);

/* Measures the impact of changing state `from` into state `to`. The caller frees *out. */
[[nodiscard]] bool state_comparison_measure(Impact *out, Store *store, StateId from, StateId to,
                                            const ImpactOptions *options, Error *err);

#endif

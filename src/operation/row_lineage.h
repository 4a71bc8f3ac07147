/* row_lineage.h: use the history to determine whether an id identifies the same row in the base and
 * ours.
 *
 * The base need not be an ancestor of ours: in a second merge it is a state of the branch, and a
 * restore can return to an older state. A row created after the histories diverged may have another
 * id in ours, or be absent. */
#ifndef OPERATION_ROW_LINEAGE_H
#define OPERATION_ROW_LINEAGE_H

#include "merge/merge.h"
#include "operation/state_connection.h"

/* A state whose connection is opened on first use. */
typedef struct {
    StateId state;
    StateConnection connection;
} LazyStateConnection;

typedef struct {
    LazyStateConnection source; /* `source.state` is 0 unless it is an ancestor of the base. */
    LazyStateConnection result;
} EarlierMerge;

/* Initialize `store`, `base` and `ours`. The history is loaded on first use. */
typedef struct {
    Store *store;
    StateId base, ours;

    bool is_loaded;
    LazyStateConnection ancestor; /* The newest common ancestor of `base` and `ours`. */
    LIST(EarlierMerge) merges;    /* The merges and undos between `ancestor` and `ours`. */
    NumberMap keys_invalidated_by_undos;
} RowLineage;

/* A SharedRowTest. `context` is a RowLineage. */
[[nodiscard]] bool row_lineage_is_shared(bool *out, void *context, const char *table,
                                         RowVersion version, bool is_in_base, Error *err);

/* Adds to `out` the hash of each key that `operation` renumbered or excluded, if `operation` is in
 * effect. */
[[nodiscard]] bool row_lineage_load_invalidated_keys(NumberMap *out, Store *store,
                                                     int64_t operation, Error *err);

void row_lineage_free(RowLineage *lineage);

#endif

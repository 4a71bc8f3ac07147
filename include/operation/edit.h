/* edit.h: one change, as the input of the write pipeline. Kinds of change differ only in `apply`.
 */
#ifndef OPERATION_EDIT_H
#define OPERATION_EDIT_H

#include "diff/key_check.h"
#include "operation/write.h"
#include "snapshot/history.h"
#include "snapshot/state.h"

/* History truncates a longer `record.sql`. */
constexpr size_t MAX_STORED_SQL_BYTES = 12000;

/* The state that an edit starts from, on a separate connection. */
typedef struct {
    sqlite3 *db;
    StateId state; /* `state` and `pages` are valid only if the edit has `needs_stored_origin`. */
    PageSource *pages;
} EditOrigin;

typedef struct Edit Edit;
struct Edit {
    const char *action; /* The subject of the approval message, such as "This undo". */
    Operation record;   /* `tool`, and the other history fields that depend on the kind of edit. */
    Buffer request;     /* Hashed into the preview id: equal bytes mean the same request. */
    Risk risk;          /* `risk` and `is_destructive` come from static analysis of the request. */
    bool is_destructive;
    bool is_vacuum; /* It runs outside a transaction, and changes no row. */
    /* If true, a missing database file is created without previewing the edit first. */
    bool is_valid_on_empty_database;
    bool needs_stored_origin; /* Even a preview captures the file first. */
    StateId preview_state; /* If not 0, a preview starts from this state, and captures nothing. */
    bool writes_shadow_tables;
    bool runs_sql;                  /* It runs the caller's SQL, rather than copying stored rows. */
    OrphanListener orphan_listener; /* If set, a new foreign key violation is ERR_CONFLICT. */

    EditOrigin origin; /* Set before each call of `apply`. */

    /* Runs before each call of `apply`, and can reject `origin`. May be null. */
    bool (*check_origin)(Edit *edit, Error *err);
    /* Makes the change on `db`. It may be called twice, on different connections. */
    bool (*apply)(Edit *edit, sqlite3 *db, TouchedKeys *touched, Error *err);
    /* Runs the caller's checks on the result. May be null. */
    bool (*verify)(Edit *edit, sqlite3 *db, Error *err);

    /* Set by `apply`. */
    bool skips_foreign_keys;
    bool is_sequence_sync;    /* See ImpactOptions. */
    bool requires_reconnect;  /* The connection is closed after the write. */
    const Diff *undo;         /* See key_check_finish(). */
    OperationDetails details; /* The pipeline sets `renames`. */
};

/* Previews or commits `edit`, according to `options`. Frees edit->request and edit->details, even
 * on failure. See write.h for the error codes. */
[[nodiscard]] bool pipeline_run(WriteResult *out, Repository *repo, Edit *edit,
                                const WriteOptions *options, Error *err);

#endif

/* authorizer.h: prepares and steps a caller's SQL under sqlite3_set_authorizer().
 *
 * Invariant: between authorizer_begin() and authorizer_end(), no SQL on the connection can attach a
 * file, load code, write a shadow table, end the transaction or use a PRAGMA that is not on the
 * allowlist. The callback remains installed while stepping, because VACUUM and the pragma_*()
 * tables compile further SQL then. It does not prevent writes: use AUTHORIZER_READ only on a
 * connection with PRAGMA query_only.
 *
 *     Authorizer authorizer;
 *     authorizer_begin(&authorizer, db, AUTHORIZER_READ, warnings);
 *     ok = authorizer_prepare_read(&authorizer, arena, sql, err) &&
 *          (step_all(authorizer.stmt, err) || authorizer_explain_error(&authorizer, err));
 *     authorizer_end(&authorizer);
 *
 * Checked by: tests/test_authorizer.c. */
#ifndef SAFETY_AUTHORIZER_H
#define SAFETY_AUTHORIZER_H

#include "base/string_utils.h"
#include "safety/script.h"

#include <sqlite3.h>

typedef enum { AUTHORIZER_READ = 1, AUTHORIZER_WRITE } AuthorizerMode;

/* Checks each column that an extension or a module reads with its own SQL. */
typedef struct {
    bool (*check_read)(void *context, const char *table, const char *column, Error *err);
    void *context;
} NestedReadFilter;

/* Must not be moved between authorizer_begin() and authorizer_end(). */
typedef struct {
    sqlite3_stmt *stmt; /* The last prepared statement. Owned by the Authorizer. */
    bool has_created_temp_object;

    /* Optional callbacks, called while a statement is prepared, for each table or view that it
     * uses, each column that it reads and each function that it calls. `column` is "" for a table
     * of which it reads no column. */
    void (*on_table)(void *context, const char *table);
    void (*on_read)(void *context, const char *table, const char *column);
    void (*on_function)(void *context, const char *name);
    void *context;

    /* The remaining fields are private. */
    sqlite3 *db;
    AuthorizerMode mode;
    Warnings *warnings;
    bool is_vacuum;
    const NestedReadFilter *read_filter;
    struct ShadowCheck *shadow_check; /* nullptr until a statement that writes is prepared. */
    bool is_denied;                   /* The callback denied the current statement. */
    Error denial;                     /* Valid if `is_denied`. */
} Authorizer;

/* Installs the callback on `db`. Borrows `warnings` until authorizer_end(). */
void authorizer_begin(Authorizer *authorizer, sqlite3 *db, AuthorizerMode mode, Warnings *warnings);

/* Applies `filter`, which is borrowed, to every later authorizer_begin() on `db`. nullptr removes
 * it. */
void authorizer_set_nested_read_filter(sqlite3 *db, NestedReadFilter *filter);

/* Prepares `sql`, which must be exactly one read-only statement. Fails with SQL_BLOCKED for a
 * write or a second statement, or as script_parse() and authorizer_prepare() do. */
[[nodiscard]] bool authorizer_prepare_read(Authorizer *authorizer, Arena *arena, const char *sql,
                                           Error *err);

/* Finalizes the previous statement and prepares `statement`. Fails with SQL_BLOCKED if it is
 * denied, or with SQLite's error and a hint from error_hint_add(). A double-quoted identifier that
 * SQLite would treat as a string is SQL_BLOCKED in an UPDATE, a DELETE, an upsert or an
 * INSERT ... SELECT, and a warning elsewhere. */
[[nodiscard]] bool authorizer_prepare(Authorizer *authorizer, const Statement *statement,
                                      Error *err);

/* Fails with SQL_BLOCKED if the body of a CREATE TRIGGER writes to a shadow table.
 * authorizer_prepare() includes this check. `statement` must remain valid until authorizer_end().
 */
[[nodiscard]] bool authorizer_check_trigger_body(Authorizer *authorizer, const Statement *statement,
                                                 Error *err);

/* Call it after a step has failed and set `err`. If the callback denied the statement, it replaces
 * SQLite's "not authorized" with the reason. Always returns false. */
bool authorizer_explain_error(const Authorizer *authorizer, Error *err);

/* Finalizes the statement and removes the callback, so that localdb's own SQL is unrestricted. */
void authorizer_end(Authorizer *authorizer);

#endif

/* serial_oracle.h: serial execution on plain SQLite connections. It calls no localdb code that
 * reads or writes a database.
 *
 * Every connection enforces foreign keys and rejects double-quoted strings. Each function that
 * returns an error message returns nullptr on success. */
#ifndef SUPPORT_SERIAL_ORACLE_H
#define SUPPORT_SERIAL_ORACLE_H

#include "support/support.h"

#include <sqlite3.h>

/* The caller closes the result of both. The copy is in memory. */
sqlite3 *oracle_open_database(const char *path);
sqlite3 *oracle_copy_database(sqlite3 *source);

/* Runs `sql` in autocommit mode, so an error leaves the earlier statements applied. */
const char *oracle_run_sql(sqlite3 *db, const char *sql);
/* As oracle_run_sql(), and a foreign key violation at the end is also an error. */
const char *oracle_run_script(sqlite3 *db, const char *sql);
/* As oracle_run_script() on a copy of `*db`, which replaces `*db` only on success. */
const char *oracle_run_script_atomically(sqlite3 **db, const char *sql);

/* Runs integrity_check and foreign_key_check. */
const char *oracle_check_integrity(sqlite3 *db);
/* Compiles every view and trigger, and reads every external-content full-text index. */
const char *oracle_check_definitions(sqlite3 *db);

typedef struct {
    size_t row_count;
    int column_count;
    const char **cells; /* In row-major order. NULL is "". */
    const char *error;
} OracleRows;

/* `format` is that of sqlite3_mprintf(), which has %w and %Q. */
const char *oracle_format_sql(const char *format, ...);
OracleRows oracle_query_rows(sqlite3 *db, const char *format, ...);
const char *oracle_get_cell(const OracleRows *rows, size_t row_index, int column_index);

typedef struct {
    uint64_t inserted_rows, deleted_rows, changed_cells;
    /* The next two fields cover a table's first two columns, where the generator puts the
     * primary key. */
    uint64_t changed_key_cells;
    uint64_t key_checksum; /* Checksum of the keys of inserted and deleted rows. */
} WriteCounts;

/* Adds every later write of `db`, including those of triggers and cascades, to `*counts`. A
 * `counts` of nullptr stops counting. */
void oracle_count_writes(sqlite3 *db, WriteCounts *counts);

#endif

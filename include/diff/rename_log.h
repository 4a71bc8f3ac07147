/* rename_log.h: map the tables and columns of one state to those of another.
 *
 * A log is a sequence of renames, so logs compose by concatenation and invert by reversal. A table
 * that is dropped and recreated with the same name retains its identity, because that is how
 * applications rebuild a table. A column does not. Checked by: tests/test_renames.c. */
#ifndef DIFF_RENAME_LOG_H
#define DIFF_RENAME_LOG_H

#include "base/memory.h"

typedef struct {
    const char *table;
    const char *column;   /* Null if the table itself is renamed. */
    const char *new_name; /* Null if the column was dropped, or its successor is unknown. */
} Rename;

/* Zero-initialize it. It owns copies of the names; free them with rename_log_free(). */
typedef struct {
    LIST(Rename) entries;
    Arena arena;
} RenameLog;

void rename_log_add(RenameLog *log, Rename rename);

/* Appends `renames` as one simultaneous step, so two objects may swap names. Each `table` is the
 * name before that step. */
void rename_log_add_simultaneous(RenameLog *log, const Rename *renames, size_t count);

void rename_log_append(RenameLog *log, const RenameLog *other, bool is_reversed);

/* Turns each column drop among entries [`first`, `end`) into a no-op, for columns that have been
 * restored. */
void rename_log_cancel_drops(RenameLog *log, size_t first, size_t end);

/* Match strategies, in the order in which they are tried. A matched object is no longer a
 * candidate. */
typedef enum {
    MATCH_TRACED,    /* The name after applying the renames. */
    MATCH_DISPLACED, /* As MATCH_TRACED, if another object was renamed to one of its names. */
    MATCH_ORIGINAL,  /* The name before the renames. */
    MATCH_COUNT,
} NameMatch;

/* These return the name to look up after the renames, or null if `match` does not apply to the
 * object. `new_table` is the table that `table` was matched with. */
const char *rename_log_find_table(const RenameLog *log, const char *table, NameMatch match);
const char *rename_log_find_column(const RenameLog *log, const char *table, const char *new_table,
                                   const char *column, NameMatch match);

/* Serialization. rename_log_unpack() appends to `log`, and returns false if `packed` is malformed.
 */
void rename_log_pack(Buffer *out, const RenameLog *log);
bool rename_log_unpack(RenameLog *log, const Buffer *packed);

void rename_log_free(RenameLog *log);

#endif

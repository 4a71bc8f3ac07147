/* touched.h: the keys of the rows that may have changed. Values are read from the states.
 *
 * Invariant: the set is a superset of the changed rows. */
#ifndef DIFF_TOUCHED_H
#define DIFF_TOUCHED_H

#include "base/buffer.h"
#include "base/number_map.h"
#include "db/value.h"
#include "diff/rename_log.h"

enum {
    TOUCH_INSERTED = 1 << 0,
    TOUCH_UPDATED = 1 << 1,
    TOUCH_DELETED = 1 << 2,
    TOUCH_ALL_ROWS = 1 << 3, /* The keys are unknown or too many. */
    TOUCH_DROPPED = 1 << 4,
    TOUCH_RENAMED = 1 << 5, /* A table was renamed from or to this name. */
    TOUCH_DROPPED_COLUMN = 1 << 6,
};

typedef struct {
    int64_t first;
    int64_t last;
} RowRange;

typedef struct {
    const char *name;
    unsigned flags;
    LIST(RowRange) ranges;
    Buffer keys;                        /* WITHOUT ROWID: the packed values of each key. */
    const struct TableInfo *table_info; /* Loaded at the first event. */
    bool has_direct_write; /* A statement wrote it, not a trigger or a foreign key. Not stored. */
} TouchedTable;

/* Initialize as {}. */
typedef struct {
    bool is_unbounded;      /* Any row may have changed, as after an external write. */
    bool has_schema_change; /* Definitions or header values may have changed. */
    bool has_direct_write;  /* Some table has TouchedTable.has_direct_write. */
    LIST(TouchedTable *) tables;
    RenameLog renames; /* Not part of the stored form. */

    NumberMap index_by_name;
    Arena arena;
    sqlite3 *before;
    TouchedTable *last_used;
} TouchedKeys;

/* Records every row written through `db` until touched_stop_tracking(). Call it before preparing
 * any statement. `before` is another connection to the initial state of `db`. */
void touched_start_tracking(TouchedKeys *touched, sqlite3 *db, sqlite3 *before);
void touched_stop_tracking(sqlite3 *db);

/* Flushes the pending writes of each full-text index of `db`, then sorts `touched`. */
[[nodiscard]] bool touched_flush(TouchedKeys *touched, sqlite3 *db, Error *err);

/* Record DROP TABLE, DROP COLUMN and RENAME, which do not invoke the preupdate hook. */
void touched_set_flags(TouchedKeys *touched, const char *table, unsigned flags);
void touched_record_rename(TouchedKeys *touched, Rename rename);

/* Adds the flags and keys of `source`, an entry of another set, under the name `table`. */
void touched_add_table(TouchedKeys *touched, const char *table, const TouchedTable *source);

/* Adds the flags and keys of every table of `source`, but not its renames. */
void touched_add_all(TouchedKeys *touched, const TouchedKeys *source);

/* Call this if `touched` combines two diverging histories, where one row may have two rowids. */
void touched_allow_moved_rows(TouchedKeys *touched);

/* Returns true if no renamed table was also written or dropped. Keys are recorded under the table's
 * name at the time of the write, so they cannot be traced through a rename. */
bool touched_has_only_pure_renames(const TouchedKeys *touched);

/* Returns nullptr if `table` was not touched. */
const TouchedTable *touched_find(const TouchedKeys *touched, const char *table);
/* Returns 0 if `table` was not touched. */
unsigned touched_get_flags(const TouchedKeys *touched, const char *table);

/* Sorts each table's rowid ranges, and coalesces those that overlap. */
void touched_sort_and_coalesce(TouchedKeys *touched);

/* The stored encoding. touched_unpack() adds to `touched`, and returns false if `bytes` is
 * malformed. */
void touched_pack(Buffer *out, const TouchedKeys *touched);
bool touched_unpack(TouchedKeys *touched, const void *bytes, size_t length);

void touched_free(TouchedKeys *touched);

#endif

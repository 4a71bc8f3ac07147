/* impact.h: the row counts, samples and schema changes of a diff, and their risk. */
#ifndef DIFF_IMPACT_H
#define DIFF_IMPACT_H

#include "base/string_utils.h"
#include "diff/diff.h"
#include "safety/script.h"

typedef enum { ROW_ADDED, ROW_REMOVED, ROW_CHANGED, ROW_EVENT_COUNT } RowEvent;

typedef struct {
    const char *table;
    int64_t counts[ROW_EVENT_COUNT];
    StringVector samples[ROW_EVENT_COUNT]; /* JSON objects. */
    /* A virtual table whose shadow tables changed in a way that its counts do not show. */
    bool is_storage_changed;
    bool may_remove_rows; /* That change may have removed rows that cannot be counted. */
} TableImpact;

typedef struct {
    const char *type; /* An object's type, "pragma" or "sequence". */
    const char *name;
    const char *table;        /* For an index or trigger. */
    const char *renamed_from; /* This field, `before` and `after` may be nullptr. */
    const char *before;
    const char *after;
    int64_t retained_rows; /* Rows on both sides after a full comparison, or -1. */
    const char **dropped_columns;
    size_t dropped_count;
    bool is_unfiltered; /* A trigger that deletes or updates without WHERE. */
} SchemaImpact;

/* Initialize as {}. Owns all its strings and lists. */
typedef struct {
    Arena arena;
    LIST(TableImpact) tables;
    LIST(SchemaImpact) schema;
    int64_t totals[ROW_EVENT_COUNT]; /* Excludes FTS documents derived from counted rows. */
    size_t sample_rows;              /* Maximum samples per table. */
    Risk risk;
    bool is_destructive;
    bool is_partial; /* Some table could not be read. */
    /* Hash of the schema changes, the counts, and the keys and old values of removed and changed
     * rows. New values are excluded, since they may depend on random() or the clock. So are the old
     * values of rows that are changed in a table that only triggers and foreign keys wrote. */
    uint64_t digest;
} Impact;

typedef struct {
    size_t sample_rows;
    const char *only_table; /* nullptr selects all tables. */
    /* If true, a table that is corrupt or needs a missing collation adds a warning and makes the
     * impact destructive, instead of failing. */
    bool allows_unreadable;
    /* Compare AUTOINCREMENT values even if no statement wrote them, as a restore requires. */
    bool compares_sequences;
    /* The writes to sqlite_sequence only preserve ids that were issued, so they are not edits. */
    bool is_sequence_sync;
    const char *sql;            /* The script that made the change, if it is known; or nullptr. */
    struct KeyCheck *key_check; /* Receives every differing row. May be nullptr. */
    Warnings *warnings;
} ImpactOptions;

/* Reads the differing rows of `diff` into `impact`. Fails as connection_get_error() does, or with
 * ERR_QUERY_TIMEOUT. Call impact_free(), also after a failure. */
[[nodiscard]] bool impact_measure(Impact *impact, Diff *diff, const ImpactOptions *options,
                                  Error *err);

bool impact_is_empty(const Impact *impact);

/* Writes `impact` as the JSON member `key`, in about `max_bytes`. Samples are omitted first, then
 * definitions, then counts. */
void impact_write(Buffer *out, const char *key, const Impact *impact, size_t max_bytes);

/* Writes all counts and names as a JSON object, without samples or definitions. */
void impact_write_summary(Buffer *out, const Impact *impact);

/* Appends a description such as "removes 3 rows from orders; drops the index by_day". */
void impact_describe(Buffer *out, const Impact *impact);

void impact_free(Impact *impact);

#endif

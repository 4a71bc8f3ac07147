/* listing.h: writes the `statements` array of a result within a byte budget.
 *
 * Statements that return rows have a separate budget, so that a SELECT at the end of a long script
 * is still listed. After an entry is omitted, each later one has its number as `statement`, and the
 * array ends with {"kind":"omitted","count","changes"}. */
#ifndef OPERATION_SCRIPT_LISTING_H
#define OPERATION_SCRIPT_LISTING_H

#include "operation/script_run.h"

typedef struct {
    int64_t changes;
    bool has_rowid;
    int64_t rowid; /* The last inserted rowid, if `has_rowid` is true. */
} StatementResult;

typedef struct {
    Buffer *out;
    size_t plain_budget;           /* The remaining bytes for statements that return no rows. */
    size_t row_budget;             /* The remaining bytes for statements that return rows. */
    size_t remaining_result_count; /* The number of remaining statements that return rows. */
    size_t statement_number;
    int64_t omitted_count;
    int64_t omitted_changes;
} ScriptListing;

/* Starts run->statements. Reserves part of run->max_bytes for `checks`, if there are any. */
void script_listing_begin(ScriptListing *listing, ScriptRun *run);

/* Returns the maximum bytes for the next statement's rows, or 0 if they cannot be listed. */
size_t script_listing_get_row_budget(const ScriptListing *listing);

/* `rows` holds the members from rows_write(), or nothing. */
void script_listing_add(ScriptListing *listing, const Statement *statement,
                        const StatementResult *result, const Buffer *rows);

void script_listing_end(ScriptListing *listing, Warnings *warnings);

#endif

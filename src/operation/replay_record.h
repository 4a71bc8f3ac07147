/* replay_record.h: the stored form of OperationDetails.scripts, a sequence of records. The format
 * is in docs/internals/storage.md. */
#ifndef OPERATION_REPLAY_RECORD_H
#define OPERATION_REPLAY_RECORD_H

#include "base/memory.h"
#include "base/number_map.h"

typedef struct {
    const char *sql;
    const char *params; /* JSON, or null. */
    /* The tables that the script read or wrote; null if unknown. */
    const char **tables;
    size_t table_count;
} RecordedScript;

typedef LIST(RecordedScript) RecordedScripts;

void replay_record_add_script(Buffer *out, const RecordedScript *script);

/* `row_hash` is a report_hash_row() that has the flag ROW_KEY_INVALIDATED. */
void replay_record_add_invalidated_key(Buffer *out, uint64_t row_hash);

/* Parses `record`, and appends to `scripts` and `invalidated_keys`, either of which may be null.
 * Strings are allocated in `arena`. Returns false if `record` is malformed. */
bool replay_record_parse(RecordedScripts *scripts, NumberMap *invalidated_keys, Arena *arena,
                         const Buffer *record);

#endif

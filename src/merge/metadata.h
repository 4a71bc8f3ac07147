/* metadata.h: merge AUTOINCREMENT sequence values, header pragmas and ANALYZE statistics. */
#ifndef MERGE_METADATA_H
#define MERGE_METADATA_H

#include "merger.h"

#include "diff/sequence.h"

/* The metadata of ours before the merge. Zero-initialize it; the caller frees `sequences.items`. */
typedef struct {
    Sequences sequences;
    bool has_base_statistics; /* The statistics of ours equal those of the base, and are merged. */
} Metadata;

/* Call before any table is written. */
[[nodiscard]] bool metadata_load(Metadata *out, Merger *merger, Error *err);

/* Call after the tables are merged. Adds a conflict for a pragma that both sides changed. */
[[nodiscard]] bool metadata_merge(const Metadata *metadata, Merger *merger, Error *err);

#endif

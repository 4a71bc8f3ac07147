/* state_index.h: an in-memory index of the catalog's states, so that the cost of finding a page
 * does not depend on the length of history.
 *
 * It is built from checksummed records that refer to their parents. Corruption of a SQL index could
 * hide the newest version of a page, and an older version would then pass its checksum. */
#ifndef SNAPSHOT_STATE_INDEX_H
#define SNAPSHOT_STATE_INDEX_H

#include "base/number_map.h"
#include "snapshot/state.h"

/* A manifest lists a state's changed pages. Each entry is a page number and a checksum. */
constexpr size_t MANIFEST_CHECKSUM_OFFSET = sizeof(uint32_t);
constexpr size_t MANIFEST_ENTRY_BYTES = MANIFEST_CHECKSUM_OFFSET + sizeof(uint64_t);
static_assert(MANIFEST_ENTRY_BYTES == 12, "The manifest is a stored format.");

typedef struct {
    StateInfo info;
    uint32_t tag;      /* The random part of its public id. */
    uint32_t file_tag; /* The random part of its file name; 0 if its pages are in chunks. */
    int64_t first_chunk;
    int64_t chunk_count;

    /* Set by state_index_add(). */
    uint32_t first_version;     /* The index in `versions` of its first changed page. */
    uint32_t stored_page_count; /* Its changed pages, excluding pages of zeros. */
    uint32_t chain;             /* An index into `chains`. */
    bool is_corrupt;            /* Its record, or that of an ancestor, is corrupt or missing. */
} StateRecord;

/* One stored copy of a page. */
typedef struct {
    uint32_t number;
    uint32_t record_index;
    uint32_t slot;             /* Its index among the stored pages of that record. */
    uint32_t previous_version; /* A 1-based index into `versions`, or 0. */
    uint64_t checksum;
} PageVersion;

/* A sequence of states on one branch, in which each is the parent of the next. */
typedef struct {
    StateId first;
    StateId last;
    StateId fork; /* The parent of `first`; 0 if that is a base. */
} StateChain;

typedef struct {
    LIST(StateRecord) records; /* In ascending order of id. */
    LIST(PageVersion) versions;
    LIST(StateChain) chains;
    LIST(uint32_t) records_with_files; /* Indexes into `records`. */
    NumberMap by_id;                   /* Maps a state id to a 1-based index into `records`. */
    NumberMap newest_version_by_page;  /* Maps a page number to a 1-based index into `versions`. */
    NumberMap state_by_operation;      /* Maps an operation id to the state that it produced. */
    StateId main_head;
    int64_t last_operation; /* The highest operation id in a state, even if its record is lost. */
    int64_t generation;     /* Incremented by each prune. */
    StateId pruned_state;   /* Upper bounds of the ids that have been pruned. */
    int64_t pruned_operation;
} StateIndex;

/* Returns null if there is no state `id`. The result is valid until `index` next changes. */
const StateRecord *state_index_find(const StateIndex *index, StateId id);

/* Returns the highest id in `index`, or 0 if it is empty. */
StateId state_index_get_last_id(const StateIndex *index);
StateId state_index_get_next_id(const StateIndex *index);

/* Appends `record`, whose id must be the highest so far. `manifest` has
 * record.info.changed_page_count entries. `is_valid` is the result of the row's checksum test. */
void state_index_add(StateIndex *index, StateRecord record, const uint8_t *manifest, bool is_valid);

/* Frees the contents of `index`, and leaves it empty. */
void state_index_clear(StateIndex *index);

#endif

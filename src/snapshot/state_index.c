#include "state_index.h"

#include "checksum.h"

#include "base/bytes.h"

#include <stdlib.h>

const StateRecord *state_index_find(const StateIndex *index, StateId id)
{
    int64_t position = id ? number_map_get(&index->by_id, (uint64_t)id) : 0;
    return position ? &index->records.items[position - 1] : nullptr;
}

StateId state_index_get_last_id(const StateIndex *index)
{
    return index->records.count ? index->records.items[index->records.count - 1].info.id : 0;
}

StateId state_index_get_next_id(const StateIndex *index)
{
    return MAX_OF(state_index_get_last_id(index), index->pruned_state) + 1;
}

void state_index_clear(StateIndex *index)
{
    free(index->records.items);
    free(index->versions.items);
    free(index->chains.items);
    free(index->records_with_files.items);
    number_map_free(&index->by_id);
    number_map_free(&index->newest_version_by_page);
    number_map_free(&index->state_by_operation);
    *index = (StateIndex){};
}

static void assign_chain(StateIndex *index, StateRecord *record, const StateRecord *parent)
{
    if (parent && parent->info.branch == record->info.branch &&
        index->chains.items[parent->chain].last == parent->info.id) {
        record->chain = parent->chain;
        index->chains.items[record->chain].last = record->info.id;
        return;
    }
    record->chain = (uint32_t)index->chains.count;
    LIST_PUSH(index->chains, (StateChain){.first = record->info.id,
                                          .last = record->info.id,
                                          .fork = parent ? parent->info.id : 0});
}

/* Returns the number of stored pages, which excludes pages of zeros. */
static uint32_t add_versions(StateIndex *index, const uint8_t *manifest, uint32_t count)
{
    uint32_t slot = 0;
    for (uint32_t i = 0; i < count; i++, manifest += MANIFEST_ENTRY_BYTES) {
        int64_t *newest =
            number_map_get_or_insert(&index->newest_version_by_page, bytes_get32(manifest));
        PageVersion version = {
            .number = bytes_get32(manifest),
            .record_index = (uint32_t)index->records.count,
            .slot = slot,
            .previous_version = (uint32_t)*newest,
            .checksum = bytes_get64(manifest + MANIFEST_CHECKSUM_OFFSET),
        };
        slot += version.checksum != CHECKSUM_OF_ZEROS;
        LIST_PUSH(index->versions, version);
        *newest = (int64_t)index->versions.count;
    }
    return slot;
}

void state_index_add(StateIndex *index, StateRecord record, const uint8_t *manifest, bool is_valid)
{
    const StateInfo *info = &record.info;
    const StateRecord *parent = state_index_find(index, info->parent);
    record.is_corrupt = !is_valid || (info->parent && (!parent || parent->is_corrupt));
    assign_chain(index, &record, parent);
    record.first_version = (uint32_t)index->versions.count;
    if (!record.is_corrupt)
        record.stored_page_count = add_versions(index, manifest, info->changed_page_count);
    if (record.file_tag)
        LIST_PUSH(index->records_with_files, (uint32_t)index->records.count);
    if (info->operation && is_valid) {
        *number_map_get_or_insert(&index->state_by_operation, (uint64_t)info->operation) = info->id;
        index->last_operation = MAX_OF(index->last_operation, info->operation);
    }
    if (info->branch == BRANCH_MAIN)
        index->main_head = info->id;
    LIST_PUSH(index->records, record);
    *number_map_get_or_insert(&index->by_id, (uint64_t)info->id) = (int64_t)index->records.count;
}

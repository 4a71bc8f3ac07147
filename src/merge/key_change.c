/* Rows are matched by fingerprint: the implicit rowid, which an UPDATE preserves. Without one, the
 * fingerprints are hashes of all non-key cells, and of all but one (such as a timestamp). */
#include "key_change.h"

#include "diff/pack.h"

#include <stdlib.h>

constexpr unsigned INSERTED_AND_DELETED = TOUCH_INSERTED | TOUCH_DELETED;
constexpr int64_t AMBIGUOUS_OFFSET = -1;

/* An UPDATE of a rowid is also recorded as an insertion and a deletion. */
static bool may_have_key_changes(const KeyChangeFinder *finder)
{
    const TableDiff *changes = finder->changes;
    return changes->has_same_key && finder->flags & TOUCH_UPDATED &&
           (!changes->after.table_info->rowid_is_key ||
            (finder->flags & INSERTED_AND_DELETED) == INSERTED_AND_DELETED);
}

static bool is_compared_cell(const TableDiff *changes, size_t cell)
{
    const TableInfo *table_info = changes->after.table_info;
    for (size_t i = 0; i < table_info->key_count; i++)
        if (changes->after.cell_indexes[table_info->key[i].column] == cell)
            return false;
    return changes->cells[cell].before != NO_COLUMN && changes->cells[cell].after != NO_COLUMN;
}

static uint64_t hash_cell(KeyChangeFinder *finder, size_t cell, const Value *value)
{
    finder->packed.length = 0;
    pack_number(&finder->packed, cell);
    pack_value(&finder->packed, value);
    return pack_hash(&finder->packed);
}

/* Fills `finder->fingerprints`, the most specific first. Each is odd, because 0 is not a valid
 * NumberMap key. */
static void compute_fingerprints(KeyChangeFinder *finder, const Row *row)
{
    const TableDiff *changes = finder->changes;
    const TableInfo *before = changes->before.table_info, *after = changes->after.table_info;
    finder->fingerprints.count = 0;
    if (changes->preserves_rowids && before->rowid && after->rowid && !after->rowid_is_key) {
        LIST_PUSH(finder->fingerprints,
                  hash_cell(finder, 0, &(Value){.type = SQLITE_INTEGER, .integer = row->rowid}) |
                      1);
        return;
    }
    uint64_t sum = 0;
    LIST_PUSH(finder->fingerprints, 0);
    for (size_t i = 0; i < changes->cell_count; i++) {
        if (!is_compared_cell(changes, i))
            continue;
        uint64_t hash = hash_cell(finder, i, &row->cells[i]);
        LIST_PUSH(finder->fingerprints, hash);
        sum += hash;
    }
    /* Omitting the only cell would match every row. */
    if (finder->fingerprints.count == 2)
        finder->fingerprints.count = 1;
    for (size_t i = 0; i < finder->fingerprints.count; i++)
        finder->fingerprints.items[i] = (sum - finder->fingerprints.items[i]) | 1;
}

static bool index_row(void *context, const Row *before, const Row *after, Error *)
{
    KeyChangeFinder *finder = context;
    if (before && after)
        return true;
    compute_fingerprints(finder, before ? before : after);
    for (size_t i = 0; i < finder->fingerprints.count; i++) {
        int64_t *entry =
            number_map_get_or_insert(before ? &finder->removed_counts : &finder->added_offsets,
                                     finder->fingerprints.items[i]);
        if (before)
            ++*entry;
        else
            *entry = *entry ? AMBIGUOUS_OFFSET : (int64_t)finder->added_rows.length + 1;
    }
    for (size_t i = 0; after && i < finder->changes->cell_count; i++)
        pack_value(&finder->added_rows, &after->cells[i]);
    return true;
}

static const Row *unpack_added_row(KeyChangeFinder *finder, size_t offset)
{
    Unpacker unpacker = {.position = finder->added_rows.data + offset,
                         .remaining_bytes = finder->added_rows.length - offset};
    for (size_t i = 0; i < finder->changes->cell_count; i++)
        finder->added_row.cells[i] = unpack_value(&unpacker);
    return &finder->added_row;
}

bool key_change_find(KeyChange *out, const Row **added_row, KeyChangeFinder *finder,
                     const Row *removed_row, Error *err)
{
    *out = KEY_NOT_CHANGED;
    *added_row = nullptr;
    if (!may_have_key_changes(finder))
        return true;
    if (!finder->is_loaded) {
        TableDiff changes = *finder->changes; /* The caller is iterating over the original. */
        finder->is_loaded = true;
        finder->added_row.cells = memory_allocate(changes.cell_count * sizeof(Value));
        if (!table_diff_visit_rows(&changes, index_row, finder, err))
            return false;
    }
    compute_fingerprints(finder, removed_row);
    for (size_t i = 0; i < finder->fingerprints.count; i++) {
        uint64_t fingerprint = finder->fingerprints.items[i];
        int64_t entry = number_map_get(&finder->added_offsets, fingerprint);
        if (!entry)
            continue;
        /* One equal cell out of two does not distinguish a key change from an INSERT and a DELETE.
         */
        bool is_weak_match =
            i > 0 && finder->fingerprints.count == 3 && finder->flags & INSERTED_AND_DELETED;
        if (!is_weak_match && entry != AMBIGUOUS_OFFSET &&
            number_map_get(&finder->removed_counts, fingerprint) == 1)
            *added_row = unpack_added_row(finder, (size_t)entry - 1);
        *out = *added_row ? KEY_CHANGED : KEY_MAYBE_CHANGED;
        return true;
    }
    /* With no INSERT or DELETE, only a key change removes a row. */
    if (!(finder->flags & (INSERTED_AND_DELETED | TOUCH_DROPPED | TOUCH_RENAMED)))
        *out = KEY_MAYBE_CHANGED;
    return true;
}

void key_change_free(KeyChangeFinder *finder)
{
    buffer_free(&finder->added_rows);
    buffer_free(&finder->packed);
    number_map_free(&finder->added_offsets);
    number_map_free(&finder->removed_counts);
    free(finder->fingerprints.items);
    free(finder->added_row.cells);
}

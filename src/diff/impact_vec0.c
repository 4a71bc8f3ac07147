/* The rows in which two versions of a sqlite-vec table differ, from its shadow tables:
 *
 *   rowids               one row for each of its rows: rowid, id (a TEXT key), and its slot
 *   chunks               chunk_id, size, and the blobs `validity` and `rowids`, by slot
 *   vector_chunksNN,
 *   metadatachunksNN     for each chunk_id, one blob with the values of one column, by slot
 *   auxiliary,
 *   metadatatextNN       further values, by rowid */
#include "impact_virtual.h"

#include "db/connection.h"
#include "diff/fts_reader.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Diff *diff;
    ObjectPair pair;
    RowidList rowids; /* The added, removed and changed rows. */
} VectorChanges;

static bool add_row(void *context, const Row *before, const Row *after, Error *)
{
    LIST_PUSH(((VectorChanges *)context)->rowids, (before ? before : after)->rowid);
    return true;
}

/* A slot is an integral number of bytes, or one bit for a boolean column. */
static bool is_slot_equal(const Value *before, const Value *after, size_t slot, size_t slot_count)
{
    size_t width = after->length / slot_count;
    return width ? memcmp(before->bytes + slot * width, after->bytes + slot * width, width) == 0
                 : slot / 8 >= after->length ||
                       !((before->bytes[slot / 8] ^ after->bytes[slot / 8]) >> slot % 8 & 1);
}

/* Rows in a chunk that was added or removed also differ in the rowids table. */
static bool add_changed_slots(void *context, const Row *before, const Row *after, Error *err)
{
    VectorChanges *changes = context;
    sqlite3_stmt *chunk;
    if (!before || !after || before->cells[1].type != SQLITE_BLOB ||
        after->cells[1].type != SQLITE_BLOB || before->cells[1].length != after->cells[1].length)
        return true;
    bool ok =
        connection_prepare(&chunk, changes->diff->after, err,
                           "SELECT rowids, validity FROM main.\"%w_chunks\" WHERE rowid = %lld",
                           changes->pair.after->name, (long long)after->rowid);
    if (ok && connection_next_row(chunk, &ok, err)) {
        const char *rowids = sqlite3_column_blob(chunk, 0);
        const uint8_t *validity = sqlite3_column_blob(chunk, 1);
        size_t slot_count = MIN_OF((size_t)sqlite3_column_bytes(chunk, 0) / sizeof(int64_t),
                                   (size_t)sqlite3_column_bytes(chunk, 1) * 8);
        for (size_t slot = 0; slot < slot_count; slot++) {
            int64_t rowid;
            memcpy(&rowid, rowids + slot * sizeof rowid, sizeof rowid);
            if (validity[slot / 8] >> slot % 8 & 1 &&
                !is_slot_equal(&before->cells[1], &after->cells[1], slot, slot_count))
                LIST_PUSH(changes->rowids, rowid);
        }
    }
    sqlite3_finalize(chunk);
    return ok;
}

static bool list_changed_rowids(VectorChanges *changes, Error *err)
{
    static const struct {
        const char *suffix_pattern;
        RowVisitor *visit;
    } shadows[] = {{"rowids", add_row},
                   {"auxiliary", add_row},
                   {"metadatatext??", add_row},
                   {"vector_chunks??", add_changed_slots},
                   {"metadatachunks??", add_changed_slots}};
    Diff *diff = changes->diff;
    const SchemaObject *owner = diff_get_object(changes->pair);
    const Schema *schema = changes->pair.after ? &diff->after_schema : &diff->before_schema;
    for (size_t i = 0; i < schema->count; i++) {
        if (schema->objects[i].type != OBJECT_TABLE || schema->objects[i].owner != owner)
            continue;
        const char *suffix = schema->objects[i].name + strlen(owner->name) + 1;
        for (size_t j = 0; j < COUNT_OF(shadows); j++)
            if (sqlite3_strglob(shadows[j].suffix_pattern, suffix) == 0 &&
                !virtual_diff_shadow(diff, changes->pair,
                                     virtual_find_shadow(diff, changes->pair, suffix),
                                     shadows[j].visit, changes, err))
                return false;
    }
    rowid_list_sort_unique(&changes->rowids);
    return true;
}

/* Sets *is_present, and *key if row `rowid` exists. `select` may be null. */
static bool read_key(bool *is_present, Value *key, sqlite3_stmt *select, int64_t rowid, Error *err)
{
    bool ok = true;
    sqlite3_reset(select);
    *is_present = select && sqlite3_bind_int64(select, 1, rowid) == SQLITE_OK &&
                  connection_next_row(select, &ok, err);
    return ok && (!*is_present || value_from_column(key, select, 0) ||
                  connection_get_error(sqlite3_db_handle(select), err));
}

bool vec0_diff_keys(Diff *diff, ObjectPair pair, RowVisitor *visit, void *context, Error *err)
{
    static const char select_key[] = "SELECT id FROM main.\"%w\" WHERE rowid = ?";
    VectorChanges changes = {.diff = diff, .pair = pair};
    ObjectPair keys = virtual_find_shadow(diff, pair, "rowids");
    sqlite3_stmt *before = nullptr, *after = nullptr;
    bool ok =
        list_changed_rowids(&changes, err) &&
        (!keys.before ||
         connection_prepare(&before, diff->before, err, select_key, keys.before->name)) &&
        (!keys.after || connection_prepare(&after, diff->after, err, select_key, keys.after->name));
    for (size_t i = 0; ok && i < changes.rowids.count; i++) {
        int64_t rowid = changes.rowids.items[i];
        Value key = {.type = SQLITE_NULL};
        bool exists_before, exists_after;
        ok = read_key(&exists_after, &key, after, rowid, err) &&
             read_key(&exists_before, &key, before, rowid, err) &&
             ((!exists_before && !exists_after) ||
              virtual_visit_key(rowid, key, exists_before, exists_after, visit, context, err));
    }
    sqlite3_finalize(before);
    sqlite3_finalize(after);
    free(changes.rowids.items);
    return ok;
}

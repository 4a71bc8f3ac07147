#include "diff/touched.h"

#include "diff/pack.h"
#include "diff/table_info.h"

#include "db/connection.h"

#include <stdlib.h>
#include <string.h>

/* Scanning this many untouched rows is cheaper than another seek. */
constexpr uint64_t RANGE_GAP = 8;
/* Above these limits a full table comparison is cheaper, and needs no memory. */
constexpr size_t MAX_RANGES = 1 << 20;
constexpr size_t MAX_KEY_BYTES = 2 << 20;

static uint64_t hash_name(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *name; name++)
        hash = (hash ^ ((uint8_t)*name | 0x20)) * 0x100000001b3U; /* FNV-1a, ignoring case. */
    return hash >> 1 | 1;
}

/* Sets `*key` to the slot of `name` in `index_by_name`, or to the free slot for it. */
static TouchedTable *find_table(const TouchedKeys *touched, const char *name, uint64_t *key)
{
    for (*key = hash_name(name);; ++*key) {
        int64_t position = number_map_get(&touched->index_by_name, *key);
        if (!position)
            return nullptr;
        if (sqlite3_stricmp(touched->tables.items[position - 1]->name, name) == 0)
            return touched->tables.items[position - 1];
    }
}

const TouchedTable *touched_find(const TouchedKeys *touched, const char *table)
{
    uint64_t key;
    return find_table(touched, table, &key);
}

unsigned touched_get_flags(const TouchedKeys *touched, const char *table)
{
    const TouchedTable *found = touched_find(touched, table);
    return found ? found->flags : 0;
}

static TouchedTable *find_or_add_table(TouchedKeys *touched, const char *name)
{
    if (touched->last_used && strcmp(touched->last_used->name, name) == 0)
        return touched->last_used;
    uint64_t key;
    TouchedTable *table = find_table(touched, name, &key);
    if (!table) {
        table = arena_allocate(&touched->arena, sizeof *table);
        table->name = arena_copy_string(&touched->arena, name);
        LIST_PUSH(touched->tables, table);
        *number_map_get_or_insert(&touched->index_by_name, key) = (int64_t)touched->tables.count;
    }
    return touched->last_used = table;
}

static void discard_keys(TouchedTable *table)
{
    table->flags |= TOUCH_ALL_ROWS;
    free(table->ranges.items);
    memset(&table->ranges, 0, sizeof table->ranges);
    buffer_free(&table->keys);
}

void touched_set_flags(TouchedKeys *touched, const char *table, unsigned flags)
{
    touched->has_schema_change = true;
    find_or_add_table(touched, table)->flags |= flags;
}

void touched_record_rename(TouchedKeys *touched, Rename rename)
{
    touched->has_schema_change = true;
    rename_log_add(&touched->renames, rename);
    if (!rename.column) {
        touched_set_flags(touched, rename.table, TOUCH_RENAMED);
        touched_set_flags(touched, rename.new_name, TOUCH_RENAMED);
    }
}

bool touched_has_only_pure_renames(const TouchedKeys *touched)
{
    for (size_t i = 0; i < touched->tables.count; i++) {
        unsigned flags = touched->tables.items[i]->flags;
        if (flags & TOUCH_RENAMED && flags != TOUCH_RENAMED)
            return false;
    }
    return true;
}

static bool extend_range(RowRange *range, RowRange next)
{
    if (next.first < range->first ||
        (next.first > range->last && (uint64_t)next.first - (uint64_t)range->last > RANGE_GAP))
        return false;
    range->last = MAX_OF(range->last, next.last);
    return true;
}

static int compare_ranges(const void *left, const void *right)
{
    const RowRange *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static void sort_and_coalesce_ranges(TouchedTable *table)
{
    RowRange *ranges = table->ranges.items;
    if (table->ranges.count < 2)
        return;
    qsort(ranges, table->ranges.count, sizeof *ranges, compare_ranges);
    size_t last = 0;
    for (size_t i = 1; i < table->ranges.count; i++)
        if (!extend_range(&ranges[last], ranges[i]))
            ranges[++last] = ranges[i];
    table->ranges.count = last + 1;
}

void touched_sort_and_coalesce(TouchedKeys *touched)
{
    for (size_t i = 0; i < touched->tables.count; i++)
        sort_and_coalesce_ranges(touched->tables.items[i]);
}

static void add_range(TouchedTable *table, RowRange range)
{
    size_t count = table->ranges.count;
    if (table->flags & TOUCH_ALL_ROWS ||
        (count && extend_range(&table->ranges.items[count - 1], range)))
        return;
    LIST_PUSH(table->ranges, range);
    if (table->ranges.count < MAX_RANGES)
        return;
    sort_and_coalesce_ranges(table);
    if (table->ranges.count > MAX_RANGES / 2)
        discard_keys(table);
}

void touched_add_table(TouchedKeys *touched, const char *table, const TouchedTable *source)
{
    TouchedTable *target = find_or_add_table(touched, table);
    target->flags |= source->flags;
    if (source->keys.length)
        buffer_append(&target->keys, source->keys.data, source->keys.length);
    for (size_t i = 0; i < source->ranges.count; i++)
        add_range(target, source->ranges.items[i]);
}

void touched_add_all(TouchedKeys *touched, const TouchedKeys *source)
{
    touched->is_unbounded |= source->is_unbounded;
    touched->has_schema_change |= source->has_schema_change;
    for (size_t i = 0; i < source->tables.count; i++)
        touched_add_table(touched, source->tables.items[i]->name, source->tables.items[i]);
}

void touched_allow_moved_rows(TouchedKeys *touched)
{
    for (size_t i = 0; i < touched->tables.count; i++)
        if (touched->tables.items[i]->flags & (TOUCH_INSERTED | TOUCH_DELETED))
            touched->tables.items[i]->flags |= TOUCH_INSERTED | TOUCH_DELETED;
}

typedef int CellReader(sqlite3 *db, int column, sqlite3_value **out);

static void add_key(TouchedTable *table, sqlite3 *db, CellReader *read_cell)
{
    const TableInfo *table_info = table->table_info;
    for (size_t i = 0; i < table_info->key_count && !(table->flags & TOUCH_ALL_ROWS); i++) {
        sqlite3_value *cell;
        Value value;
        if (table->keys.length < MAX_KEY_BYTES &&
            read_cell(db, (int)table_info->key[i].column, &cell) == SQLITE_OK &&
            value_from_sqlite(&value, cell) && !value.is_lossy)
            pack_value(&table->keys, &value);
        else
            discard_keys(table);
    }
}

/* A new table needs no keys. A WITHOUT ROWID table with generated columns cannot have any, since
 * the hook's column indexes include those columns. */
static void load_table_info(TouchedKeys *touched, TouchedTable *table)
{
    TableInfo *table_info = arena_allocate(&touched->arena, sizeof *table_info);
    Error ignored;
    table->table_info = table_info;
    if (!table_info_load(table_info, &touched->arena, touched->before, table->name, &ignored) ||
        table_info->column_count == 0 ||
        (!table_info->rowid &&
         (table_info->name_count > table_info->column_count || table_info->key_count == 0)))
        discard_keys(table);
}

static void record_preupdate(void *context, sqlite3 *db, int event, const char *database,
                             const char *name, sqlite3_int64 old_rowid, sqlite3_int64 new_rowid)
{
    if (strcmp(database, "main") != 0)
        return;
    TouchedKeys *touched = context;
    TouchedTable *table = find_or_add_table(touched, name);
    if (sqlite3_preupdate_depth(db) == 0)
        touched->has_direct_write = table->has_direct_write = true;
    if (sqlite3_preupdate_blobwrite(db) >= 0) { /* SQLite reports it as a DELETE. */
        event = SQLITE_UPDATE;
        new_rowid = old_rowid;
    }
    bool is_rowid_change = event == SQLITE_UPDATE && old_rowid != new_rowid;
    table->flags |= (event == SQLITE_INSERT || is_rowid_change ? TOUCH_INSERTED : 0) |
                    (event == SQLITE_DELETE || is_rowid_change ? TOUCH_DELETED : 0) |
                    (event == SQLITE_UPDATE ? TOUCH_UPDATED : 0);
    if (!table->table_info)
        load_table_info(touched, table);
    if (table->table_info->rowid) {
        if (event != SQLITE_INSERT)
            add_range(table, (RowRange){old_rowid, old_rowid});
        if (event == SQLITE_INSERT || is_rowid_change)
            add_range(table, (RowRange){new_rowid, new_rowid});
        return;
    }
    if (event != SQLITE_INSERT)
        add_key(table, db, sqlite3_preupdate_old);
    if (event != SQLITE_DELETE)
        add_key(table, db, sqlite3_preupdate_new);
}

void touched_start_tracking(TouchedKeys *touched, sqlite3 *db, sqlite3 *before)
{
    touched->before = before;
    sqlite3_preupdate_hook(db, record_preupdate, touched);
}

void touched_stop_tracking(sqlite3 *db)
{
    sqlite3_preupdate_hook(db, nullptr, nullptr);
}

bool touched_flush(TouchedKeys *touched, sqlite3 *db, Error *err)
{
    bool ok = connection_exec(db, err, "SAVEPOINT flush; RELEASE flush");
    touched_sort_and_coalesce(touched);
    return ok;
}

void touched_pack(Buffer *out, const TouchedKeys *touched)
{
    pack_number(out, (unsigned)touched->is_unbounded | (unsigned)touched->has_schema_change << 1);
    for (size_t i = 0; i < touched->tables.count; i++) {
        const TouchedTable *table = touched->tables.items[i];
        pack_bytes(out, table->name, strlen(table->name));
        pack_number(out, table->flags);
        pack_bytes(out, table->keys.data, table->keys.length);
        pack_number(out, table->ranges.count);
        uint64_t previous = 0;
        for (size_t j = 0; j < table->ranges.count; j++) {
            RowRange range = table->ranges.items[j];
            pack_number(out, (uint64_t)range.first - previous);
            pack_number(out, (uint64_t)range.last - (uint64_t)range.first);
            previous = (uint64_t)range.last;
        }
    }
}

static void unpack_table(TouchedKeys *touched, Unpacker *unpacker)
{
    size_t length;
    const char *name = unpack_bytes(unpacker, &length);
    TouchedTable *table = find_or_add_table(touched, arena_copy(&touched->arena, name, length));
    table->flags |= (unsigned)unpack_number(unpacker);
    const char *keys = unpack_bytes(unpacker, &length);
    if (length)
        buffer_append(&table->keys, keys, length);
    uint64_t last = 0;
    for (uint64_t range_count = unpack_number(unpacker); range_count && !unpacker->is_malformed;
         range_count--) {
        uint64_t first = last + unpack_number(unpacker);
        last = first + unpack_number(unpacker);
        unpacker->is_malformed |= (int64_t)last < (int64_t)first;
        add_range(table, (RowRange){(int64_t)first, (int64_t)last});
    }
    if (table->keys.length > MAX_KEY_BYTES)
        discard_keys(table);
}

bool touched_unpack(TouchedKeys *touched, const void *bytes, size_t length)
{
    Unpacker unpacker = {.position = bytes, .remaining_bytes = length};
    uint64_t flags = unpack_number(&unpacker);
    touched->is_unbounded |= flags & 1;
    touched->has_schema_change |= flags >> 1 & 1;
    while (unpacker.remaining_bytes && !unpacker.is_malformed)
        unpack_table(touched, &unpacker);
    return !unpacker.is_malformed;
}

void touched_free(TouchedKeys *touched)
{
    for (size_t i = 0; i < touched->tables.count; i++)
        discard_keys(touched->tables.items[i]);
    free(touched->tables.items);
    rename_log_free(&touched->renames);
    number_map_free(&touched->index_by_name);
    arena_free(&touched->arena);
    *touched = (TouchedKeys){};
}

#include "key_lookup.h"

bool key_lookup_open(KeyLookup *out, Arena *arena, const RowLayout *layout,
                     const StringVector *columns)
{
    *out = (KeyLookup){};
    if (!layout->table_info || columns->count == 0)
        return false;
    KeyPart *key = arena_allocate(arena, columns->count * sizeof *key);
    for (size_t i = 0; i < columns->count; i++) {
        const char *name = columns->items[i], *collation = nullptr;
        int column = name ? table_info_find_column(layout->table_info, name) : NO_COLUMN;
        if (column == NO_COLUMN)
            return false;
        sqlite3_table_column_metadata(layout->db, "main", layout->table_info->table, name, nullptr,
                                      &collation, nullptr, nullptr, nullptr);
        key[i] =
            (KeyPart){(size_t)column, collation ? arena_copy_string(arena, collation) : "BINARY"};
    }
    out->table_info = *layout->table_info;
    out->table_info.key = key;
    out->table_info.key_count = columns->count;
    out->layout = *layout;
    out->layout.table_info = &out->table_info;
    out->cursor.layout = &out->layout;
    return true;
}

size_t key_lookup_get_cell(const KeyLookup *lookup, size_t index)
{
    return lookup->layout.cell_indexes[lookup->table_info.key[index].column];
}

bool key_lookup_find(const Row **out, KeyLookup *lookup, const Value *cells, Error *err)
{
    *out = nullptr;
    if (!lookup->cursor.layout)
        return true;
    if (!cursor_seek_key(&lookup->cursor, cells, err))
        return err->code == ERR_QUERY_ERROR;
    *out = lookup->cursor.row;
    return true;
}

void key_lookup_close(KeyLookup *lookup)
{
    cursor_close(&lookup->cursor);
}

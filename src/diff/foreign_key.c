#include "diff/foreign_key.h"

#include "diff/pack.h"
#include "diff/table_info.h"

#include "db/connection.h"
#include "db/table_schema.h"

#include <stdlib.h>

bool key_references_load(KeyReferenceList *references, Arena *arena, sqlite3 *db, const char *child,
                         Error *err)
{
    TableSchema schema;
    bool ok = table_schema_load_parts(&schema, arena, db, child, TABLE_PART_FOREIGN_KEYS, err);
    while (schema.foreign_keys.count) {
        /* Takes ownership of both vectors. */
        TableForeignKey key = schema.foreign_keys.items[--schema.foreign_keys.count];
        LIST_PUSH(*references, (KeyReference){.child = child,
                                              .parent = key.table,
                                              .child_columns = key.columns,
                                              .parent_columns = key.references});
    }
    table_schema_free(&schema);
    return ok;
}

void key_references_free(KeyReferenceList *references)
{
    for (size_t i = 0; i < references->count; i++) {
        KeyReference *reference = &references->items[i];
        sqlite3_finalize(reference->parent_probe);
        sqlite3_finalize(reference->orphan_probe);
        free(reference->child_columns.items);
        free(reference->parent_columns.items);
    }
    free(references->items);
}

bool key_reference_resolve_parent_columns(KeyReference *reference, Arena *arena, sqlite3 *db,
                                          Error *err)
{
    TableInfo parent;
    if (reference->parent_columns.count)
        return true;
    if (!table_info_load(&parent, arena, db, reference->parent, err))
        return false;
    for (size_t i = 0; i < parent.key_count; i++)
        LIST_PUSH(reference->parent_columns, parent.columns[parent.key[i].column].name);
    return true;
}

static void append_identifier(Buffer *sql, const char *prefix, const char *name)
{
    buffer_append_string(sql, prefix);
    quote_append_identifier(sql, name);
}

bool key_reference_prepare_orphans(sqlite3_stmt **out, sqlite3 *db, const Schema *schema,
                                   const KeyReference *reference, bool for_one_key, Error *err)
{
    Buffer keys = {}, filter = {}, match = {};
    for (size_t i = 0; i < reference->child_columns.count; i++) {
        append_identifier(&keys, i ? ", c." : "c.", reference->child_columns.items[i]);
        append_identifier(&filter, i ? " AND c." : "c.", reference->child_columns.items[i]);
        if (for_one_key)
            buffer_format(&filter, " = ?%zu", i + 1);
        else
            buffer_append_string(&filter, " NOT NULL");
        append_identifier(&match, i ? " AND p." : "p.",
                          i < reference->parent_columns.count ? reference->parent_columns.items[i]
                                                              : "");
        append_identifier(&match, " = +c.", reference->child_columns.items[i]);
    }
    if (schema_find(schema, OBJECT_TABLE, reference->parent)) {
        append_identifier(&filter, " AND NOT EXISTS (SELECT 1 FROM main.", reference->parent);
        buffer_format(&filter, " p WHERE %s)", buffer_get_string(&match));
    }
    bool ok = connection_prepare(out, db, err,
                                 "SELECT count(*), %s FROM main.\"%w\" c WHERE %s GROUP BY %s",
                                 buffer_get_string(&keys), reference->child,
                                 buffer_get_string(&filter), buffer_get_string(&keys));
    buffer_free(&keys);
    buffer_free(&filter);
    buffer_free(&match);
    return ok;
}

bool key_reference_prepare_children(sqlite3_stmt **out, const KeyReference *reference,
                                    const RowLayout *child, sqlite3_stmt *orphans, Error *err)
{
    Buffer sql = {};
    cursor_write_columns(&sql, child->table_info);
    append_identifier(&sql, " FROM main.", reference->child);
    for (size_t i = 0; i < reference->child_columns.count; i++) {
        append_identifier(&sql, i ? " AND " : " WHERE ", reference->child_columns.items[i]);
        buffer_append_string(&sql, " = ?");
    }
    bool ok = connection_prepare(out, child->db, err, "SELECT %s", buffer_get_string(&sql));
    for (int i = 1; ok && i <= (int)reference->child_columns.count; i++)
        sqlite3_bind_value(*out, i, sqlite3_column_value(orphans, i));
    buffer_free(&sql);
    return ok;
}

bool key_reference_prepare_probes(KeyReference *reference, const Diff *diff, Error *err)
{
    Buffer match = {};
    for (size_t i = 0; i < reference->parent_columns.count; i++) {
        append_identifier(&match, i ? " AND p." : "p.", reference->parent_columns.items[i]);
        buffer_format(&match, " = ?%zu", i + 1);
    }
    bool ok = connection_prepare(&reference->parent_probe, diff->after, err,
                                 "SELECT 1 FROM main.\"%w\" p WHERE %s", reference->parent,
                                 buffer_get_string(&match)) &&
              key_reference_prepare_orphans(&reference->orphan_probe, diff->after,
                                            &diff->after_schema, reference, true, err);
    buffer_free(&match);
    return ok;
}

uint64_t key_reference_hash_orphan(sqlite3_stmt *orphans)
{
    Buffer packed = {};
    for (int i = 1; i < sqlite3_column_count(orphans); i++) {
        const char *text = connection_get_text(orphans, i);
        pack_bytes(&packed, text, (size_t)sqlite3_column_bytes(orphans, i));
    }
    uint64_t hash = pack_hash(&packed);
    buffer_free(&packed);
    return hash;
}

bool key_reference_count_orphans(NumberMap *counts, sqlite3 *db, const Schema *schema,
                                 const KeyReference *reference, Error *err)
{
    sqlite3_stmt *rows;
    if (!key_reference_prepare_orphans(&rows, db, schema, reference, false, err))
        return err->code == ERR_QUERY_ERROR;
    bool ok = true;
    while (connection_next_row(rows, &ok, err))
        *number_map_get_or_insert(counts, key_reference_hash_orphan(rows)) +=
            sqlite3_column_int64(rows, 0);
    sqlite3_finalize(rows);
    return ok;
}

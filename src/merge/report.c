#include "merge/report.h"

#include "diff/pack.h"
#include "diff/table_diff.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_DEFINITION_BYTES = 600;

static void remove_dropped_suffixes(Buffer *out, size_t start)
{
    constexpr size_t SUFFIX_LENGTH = sizeof DROPPED_SUFFIX - 1;
    size_t length = start;
    for (size_t i = start; i < out->length;) {
        if (out->length - i >= SUFFIX_LENGTH &&
            memcmp(out->data + i, DROPPED_SUFFIX, SUFFIX_LENGTH) == 0)
            i += SUFFIX_LENGTH;
        else
            out->data[length++] = out->data[i++];
    }
    out->length = length;
}

/* Closes the JSON object at offset `start`, and removes it if `out` exceeds `report->max_bytes`. */
static void close_entry(const MergeReport *report, Buffer *out, size_t start)
{
    remove_dropped_suffixes(out, start);
    json_close_object(out);
    if (out->length > report->max_bytes)
        out->length = start;
}

static void write_version(Buffer *out, const char *key, RowVersion version)
{
    table_write_cells(out, key, version.layout, version.row, nullptr);
}

void report_add_column_names(MergeReport *report, ColumnNames names)
{
    names.table = arena_copy_string(&report->arena, names.table);
    names.column = arena_copy_string(&report->arena, names.column);
    for (size_t i = 0; i < REPORT_SIDE_COUNT; i++)
        names.names[i] = arena_copy_string(&report->arena, names.names[i]);
    LIST_PUSH(report->column_names, names);
}

static const char *find_original_name(const MergeReport *report, const char *table,
                                      const char *column, size_t side)
{
    for (size_t i = report->column_names.count; i-- > 0;) {
        const ColumnNames *names = &report->column_names.items[i];
        if (sqlite3_stricmp(names->table, table) == 0 &&
            sqlite3_stricmp(names->column, column) == 0)
            return names->names[side];
    }
    return nullptr;
}

static bool has_dropped_column(const TableInfo *table_info)
{
    for (size_t i = 0; i < table_info->column_count; i++)
        if (strstr(table_info->columns[i].name, DROPPED_SUFFIX))
            return true;
    return false;
}

static void write_side_version(MergeReport *report, const char *key, const char *table, size_t side,
                               RowVersion version)
{
    if (!version.row || !has_dropped_column(version.layout->table_info)) {
        write_version(&report->conflicts, key, version);
        return;
    }
    const TableInfo *aligned = version.layout->table_info;
    TableInfo table_info = {.columns = memory_allocate(aligned->column_count * sizeof(Column))};
    RowLayout layout = {.table_info = &table_info,
                        .cell_indexes = memory_allocate(aligned->column_count * sizeof(size_t))};
    for (size_t i = 0; i < aligned->column_count; i++) {
        const char *name = find_original_name(report, table, aligned->columns[i].name, side);
        if (!name)
            continue;
        layout.cell_indexes[table_info.column_count] = version.layout->cell_indexes[i];
        table_info.columns[table_info.column_count++].name = name;
    }
    write_version(&report->conflicts, key, (RowVersion){&layout, version.row});
    free(table_info.columns);
    free(layout.cell_indexes);
}

static uint64_t hash_and_free(Buffer *packed)
{
    uint64_t hash = pack_hash(packed);
    buffer_free(packed);
    return hash;
}

static uint64_t hash_row_conflict(const RowConflict *conflict)
{
    const RowVersion versions[] = {conflict->base, conflict->ours, conflict->theirs,
                                   conflict->blocker, conflict->merged};
    Buffer packed = {};
    pack_string(&packed, conflict->table);
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        const RowLayout *layout = versions[i].layout;
        size_t column_count = versions[i].row ? layout->table_info->column_count : 0;
        pack_number(&packed, column_count);
        for (size_t j = 0; j < column_count; j++)
            pack_value(&packed, &versions[i].row->cells[layout->cell_indexes[j]]);
    }
    return hash_and_free(&packed);
}

static uint64_t hash_definition_conflict(const DefinitionConflict *conflict)
{
    const char *const strings[] = {conflict->type, conflict->name, conflict->base, conflict->ours,
                                   conflict->theirs};
    Buffer packed = {};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        pack_string(&packed, strings[i]);
    return hash_and_free(&packed);
}

void report_add_row_conflict(MergeReport *report, const RowConflict *conflict)
{
    const RowVersion versions[] = {conflict->base, conflict->theirs, conflict->ours,
                                   conflict->merged, conflict->replayed};
    Buffer *out = &report->conflicts;
    size_t start = out->length, first = 0;
    while (first + 1 < COUNT_OF(versions) && !versions[first].row)
        first++;
    report->conflict_count++;
    report->conflicts_hash += hash_row_conflict(conflict);
    json_open_object(out, nullptr);
    json_write_string(out, "table", conflict->table);
    table_write_key(out, versions[first].layout, versions[first].row);
    if (conflict->column)
        json_write_string(out, "column", conflict->column);
    if (conflict->merged.layout) {
        write_version(out, "rows", conflict->merged);
        write_version(out, "replay", conflict->replayed);
    } else {
        write_side_version(report, "base", conflict->table, REPORT_BASE, conflict->base);
        write_side_version(report, "ours", conflict->table, REPORT_OURS, conflict->ours);
        write_side_version(report, "theirs", conflict->table, REPORT_THEIRS, conflict->theirs);
    }
    if (conflict->blocker.row) {
        json_open_object(out, "blockedBy");
        json_write_string(out, "table", conflict->blocker.layout->table_info->table);
        table_write_key(out, conflict->blocker.layout, conflict->blocker.row);
        write_side_version(report, "row", conflict->blocker.layout->table_info->table, REPORT_OURS,
                           conflict->blocker);
        json_close_object(out);
    }
    json_write_string(out, "reason", conflict->reason);
    close_entry(report, out, start);
}

static void write_definition(Buffer *out, const char *key, const char *sql)
{
    Value value = sql ? value_from_string(sql) : (Value){.type = SQLITE_NULL};
    value_write_json(out, key, &value, MAX_DEFINITION_BYTES);
}

void report_add_definition_conflict(MergeReport *report, const DefinitionConflict *conflict)
{
    Buffer *out = &report->conflicts;
    size_t start = out->length;
    report->conflict_count++;
    report->conflicts_hash += hash_definition_conflict(conflict);
    json_open_object(out, nullptr);
    json_write_string(out, "type", conflict->type);
    json_write_string(out, "name", conflict->name);
    if (!conflict->is_from_replay)
        write_definition(out, "base", conflict->base);
    write_definition(out, conflict->is_from_replay ? "rows" : "ours", conflict->ours);
    write_definition(out, conflict->is_from_replay ? "replay" : "theirs", conflict->theirs);
    json_write_string(out, "reason", conflict->reason);
    close_entry(report, out, start);
}

void report_add_renumbering(MergeReport *report, const char *table, int64_t from, int64_t to)
{
    Buffer *out = &report->renumbered;
    size_t start = out->length;
    report->renumbered_count++;
    json_open_object(out, nullptr);
    json_write_string(out, "table", table);
    json_write_integer(out, "from", from);
    json_write_integer(out, "to", to);
    close_entry(report, out, start);
}

bool report_check_conflicts(const MergeReport *report, Error *err)
{
    long long count = report->conflict_count;
    return count == 0 ||
           error_set(err, ERR_CONFLICT, "Nothing was changed.",
                     "%lld conflict%s with later changes", count, count == 1 ? "" : "s");
}

bool report_have_equal_cells(RowVersion a, RowVersion b)
{
    const TableInfo *table_info = a.layout->table_info;
    for (size_t i = 0; i < table_info->column_count; i++) {
        int column = table_info_find_column(b.layout->table_info, table_info->columns[i].name);
        if (column != NO_COLUMN && !value_is_equal(&a.row->cells[a.layout->cell_indexes[i]],
                                                   &b.row->cells[b.layout->cell_indexes[column]]))
            return false;
    }
    return true;
}

static void pack_table_name(Buffer *out, const char *table)
{
    do
        buffer_append_byte(out, (char)tolower((unsigned char)*table));
    while (*table++);
}

uint64_t report_hash_row(const char *table, RowVersion version)
{
    const TableInfo *table_info = version.layout->table_info;
    bool has_key = row_has_identity(version.layout, version.row->cells);
    Buffer packed = {};
    pack_table_name(&packed, table);
    if (table_info->is_virtual)
        pack_value(&packed, &(Value){.type = SQLITE_INTEGER, .integer = version.row->rowid});
    for (size_t i = 0; i < (has_key ? table_info->key_count : table_info->column_count); i++)
        pack_value(
            &packed,
            &version.row
                 ->cells[version.layout->cell_indexes[has_key ? table_info->key[i].column : i]]);
    return hash_and_free(&packed);
}

uint64_t report_hash_table(const char *table)
{
    Buffer packed = {};
    pack_table_name(&packed, table);
    return hash_and_free(&packed);
}

void report_flag_row(MergeReport *report, const char *table, RowVersion version, unsigned flags)
{
    if (version.row && row_has_identity(version.layout, version.row->cells))
        *number_map_get_or_insert(&report->row_flags, report_hash_row(table, version)) |= flags;
    else if (version.row)
        report_flag_table(report, table, flags & ~(unsigned)ROW_KEY_INVALIDATED);
}

void report_flag_table(MergeReport *report, const char *table, unsigned flags)
{
    *number_map_get_or_insert(&report->row_flags, report_hash_table(table)) |= flags;
}

unsigned report_get_row_flags(const MergeReport *report, const char *table, RowVersion version)
{
    if (report->row_flags.count == 0)
        return 0;
    return (unsigned)number_map_get(&report->row_flags, report_hash_row(table, version));
}

unsigned report_get_table_flags(const MergeReport *report, const char *table)
{
    return (unsigned)number_map_get(&report->row_flags, report_hash_table(table));
}

void report_clear(MergeReport *report)
{
    buffer_free(&report->conflicts);
    buffer_free(&report->renumbered);
    number_map_free(&report->row_flags);
    number_map_free(&report->referenced_ids);
    free(report->column_names.items);
    arena_free(&report->arena);
    *report = (MergeReport){.max_bytes = report->max_bytes};
}

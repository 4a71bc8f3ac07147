#include "diff/rename_log.h"

#include "diff/pack.h"
#include "sql/lexer.h"

#include <stdlib.h>
#include <string.h>

void rename_log_add(RenameLog *log, Rename rename)
{
    LIST_PUSH(log->entries, (Rename){
                                .table = arena_copy_string(&log->arena, rename.table),
                                .column = arena_copy_string(&log->arena, rename.column),
                                .new_name = arena_copy_string(&log->arena, rename.new_name),
                            });
}

/* Phase 0 renames every object to a placeholder, and phase 1 to its new name. */
static void add_through_placeholders(RenameLog *log, const Rename *renames, size_t count,
                                     bool selects_columns)
{
    for (int phase = 0; phase < 2; phase++) {
        for (size_t i = 0; i < count; i++) {
            Rename rename = renames[i];
            if ((rename.column != nullptr) != selects_columns || (phase == 1 && !rename.new_name))
                continue;
            const char *placeholder = arena_format(&log->arena, "\x01%zu", i);
            if (phase == 1)
                *(selects_columns ? &rename.column : &rename.table) = placeholder;
            else if (rename.new_name)
                rename.new_name = placeholder;
            rename_log_add(log, rename);
        }
    }
}

void rename_log_add_simultaneous(RenameLog *log, const Rename *renames, size_t count)
{
    add_through_placeholders(log, renames, count, true);
    add_through_placeholders(log, renames, count, false);
}

static Rename invert_rename(Rename rename)
{
    if (!rename.new_name)
        return rename;
    return rename.column ? (Rename){rename.table, rename.new_name, rename.column}
                         : (Rename){rename.new_name, nullptr, rename.table};
}

void rename_log_append(RenameLog *log, const RenameLog *other, bool is_reversed)
{
    const Rename *renames = other->entries.items;
    for (size_t i = 0, count = other->entries.count; i < count; i++)
        rename_log_add(log, is_reversed ? invert_rename(renames[count - 1 - i]) : renames[i]);
}

void rename_log_cancel_drops(RenameLog *log, size_t first, size_t end)
{
    for (Rename *rename = log->entries.items; first < end; first++)
        if (!rename[first].new_name)
            rename[first].new_name = rename[first].column;
}

typedef struct {
    const char *name;
    bool is_displaced;
} NameTrace;

static void follow_rename(NameTrace *trace, const char *old_name, const char *new_name)
{
    if (identifier_is_equal(old_name, trace->name))
        trace->name = new_name;
    else
        trace->is_displaced |= identifier_is_equal(new_name, trace->name);
}

static const char *get_candidate(NameTrace trace, const char *original, NameMatch match)
{
    if (!trace.name || match == MATCH_ORIGINAL)
        return trace.name ? original : nullptr;
    return trace.is_displaced == (match == MATCH_DISPLACED) ? trace.name : nullptr;
}

static NameTrace trace_table(const RenameLog *log, const char *table)
{
    NameTrace trace = {.name = table};
    for (size_t i = 0; i < log->entries.count; i++)
        if (!log->entries.items[i].column)
            follow_rename(&trace, log->entries.items[i].table, log->entries.items[i].new_name);
    return trace;
}

const char *rename_log_find_table(const RenameLog *log, const char *table, NameMatch match)
{
    return get_candidate(trace_table(log, table), table, match);
}

/* A table that was matched by its original name has been recreated, so the renames of the table
 * that it replaced do not apply to it. */
const char *rename_log_find_column(const RenameLog *log, const char *table, const char *new_table,
                                   const char *column, NameMatch match)
{
    bool follows_table = identifier_is_equal(trace_table(log, table).name, new_table);
    NameTrace owner = {.name = table}, trace = {.name = column};
    for (size_t i = 0; i < log->entries.count; i++) {
        Rename rename = log->entries.items[i];
        if (rename.column && identifier_is_equal(rename.table, owner.name))
            follow_rename(&trace, rename.column, rename.new_name);
        else if (!rename.column && follows_table)
            follow_rename(&owner, rename.table, rename.new_name);
    }
    return get_candidate(trace, column, match);
}

void rename_log_pack(Buffer *out, const RenameLog *log)
{
    for (size_t i = 0; i < log->entries.count; i++) {
        pack_string(out, log->entries.items[i].table);
        pack_string(out, log->entries.items[i].column);
        pack_string(out, log->entries.items[i].new_name);
    }
}

bool rename_log_unpack(RenameLog *log, const Buffer *packed)
{
    Unpacker unpacker = {.position = packed->data, .remaining_bytes = packed->length};
    while (unpacker.remaining_bytes) {
        Rename rename;
        rename.table = unpack_string(&unpacker, &log->arena);
        rename.column = unpack_string(&unpacker, &log->arena);
        rename.new_name = unpack_string(&unpacker, &log->arena);
        if (unpacker.is_malformed || !rename.table || (!rename.column && !rename.new_name))
            return false;
        LIST_PUSH(log->entries, rename);
    }
    return true;
}

void rename_log_free(RenameLog *log)
{
    free(log->entries.items);
    arena_free(&log->arena);
    *log = (RenameLog){};
}

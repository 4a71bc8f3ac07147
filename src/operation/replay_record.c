#include "replay_record.h"

#include "diff/pack.h"

/* Stored tags: do not renumber. */
constexpr uint64_t RECORD_SCRIPT = 1;
constexpr uint64_t RECORD_INVALIDATED_KEY = 2;

void replay_record_add_script(Buffer *out, const RecordedScript *script)
{
    pack_number(out, RECORD_SCRIPT);
    pack_string(out, script->sql);
    pack_string(out, script->params);
    pack_number(out, script->tables ? script->table_count + 1 : 0);
    for (size_t i = 0; script->tables && i < script->table_count; i++)
        pack_string(out, script->tables[i]);
}

void replay_record_add_invalidated_key(Buffer *out, uint64_t row_hash)
{
    pack_number(out, RECORD_INVALIDATED_KEY);
    pack_number(out, row_hash);
}

static RecordedScript unpack_script(Unpacker *unpacker, Arena *arena)
{
    RecordedScript script = {};
    script.sql = unpack_string(unpacker, arena);
    script.params = unpack_string(unpacker, arena);
    uint64_t count = unpack_number(unpacker);
    unpacker->is_malformed |= !script.sql || count > unpacker->remaining_bytes + 1;
    if (unpacker->is_malformed || count == 0)
        return script;
    script.tables = arena_allocate(arena, count * sizeof *script.tables);
    while (script.table_count + 1 < count && !unpacker->is_malformed)
        unpacker->is_malformed |=
            !(script.tables[script.table_count++] = unpack_string(unpacker, arena));
    return script;
}

bool replay_record_parse(RecordedScripts *scripts, NumberMap *invalidated_keys, Arena *arena,
                         const Buffer *record)
{
    Unpacker unpacker = {.position = record->data, .remaining_bytes = record->length};
    while (unpacker.remaining_bytes && !unpacker.is_malformed) {
        uint64_t kind = unpack_number(&unpacker);
        if (kind == RECORD_SCRIPT) {
            RecordedScript script = unpack_script(&unpacker, arena);
            if (scripts)
                LIST_PUSH(*scripts, script);
            continue;
        }
        uint64_t row_hash = unpack_number(&unpacker);
        unpacker.is_malformed |= kind != RECORD_INVALIDATED_KEY || row_hash == 0;
        if (invalidated_keys && !unpacker.is_malformed)
            *number_map_get_or_insert(invalidated_keys, row_hash) = true;
    }
    return !unpacker.is_malformed;
}

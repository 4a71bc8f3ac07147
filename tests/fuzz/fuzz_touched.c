/* The input is a serialized TouchedKeys. If it unpacks, it must pack and unpack again without loss.
 */
#include "fuzz.h"

#include "diff/pack.h"
#include "diff/touched.h"

static void read_keys(const TouchedTable *table)
{
    Unpacker unpacker = {.position = table->keys.data, .remaining_bytes = table->keys.length};
    Buffer copy = {};

    while (unpacker.remaining_bytes && !unpacker.is_malformed) {
        Value value = unpack_value(&unpacker);
        pack_value(&copy, &value);
    }
    buffer_free(&copy);
}

static bool has_range(const TouchedTable *table, RowRange range)
{
    for (size_t i = 0; i < table->ranges.count; i++)
        if (table->ranges.items[i].first <= range.first &&
            range.last <= table->ranges.items[i].last)
            return true;
    return table->flags & TOUCH_ALL_ROWS;
}

static void assert_table_preserved(const TouchedTable *table, const TouchedTable *copy)
{
    assert_non_null(copy);
    assert_int_equal(copy->flags, table->flags);
    assert_int_equal(copy->keys.length, table->keys.length);
    assert_memory_equal(copy->keys.data, table->keys.data, table->keys.length);
    for (size_t i = 0; i < table->ranges.count; i++) {
        assert_true(table->ranges.items[i].first <= table->ranges.items[i].last);
        assert_true(has_range(copy, table->ranges.items[i]));
    }
}

static void run_input(const char *input, size_t length)
{
    TouchedKeys original = {}, repacked = {};
    Buffer packed_keys = {};

    if (touched_unpack(&original, input, length)) {
        touched_pack(&packed_keys, &original);
        assert_true(touched_unpack(&repacked, packed_keys.data, packed_keys.length));
        touched_sort_and_coalesce(&repacked);
        assert_true(repacked.is_unbounded == original.is_unbounded &&
                    repacked.has_schema_change == original.has_schema_change);
        for (size_t i = 0; i < original.tables.count; i++) {
            const TouchedTable *table = original.tables.items[i];
            read_keys(table);
            assert_table_preserved(table, touched_find(&repacked, table->name));
        }
    }
    buffer_free(&packed_keys);
    touched_free(&original);
    touched_free(&repacked);
}

static const Seed seeds[] = {
    SEED("\0\1t\3\0\2\5\2\144\0"),
    SEED("\2\1k\2\6\1\7\3\2hi\0\1K\4\1\5\0"),
    SEED("\1\1t\1\0\2\377\377\377\377\377\377\377\377\377\1\1\40\0"),
    SEED("\0\1t\1\0\1\1\377\377\377\377\377\377\377\377\177"), /* Range with last < first. */
};

const FuzzTarget fuzz_target = {
    .run = run_input,
    .seeds = seeds,
    .seed_count = COUNT_OF(seeds),
    .dictionary = "\1t \10 \200 \377\377\377\377\377\377\377\377\177",
    .mutation_count = 10000,
};

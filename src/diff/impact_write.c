/* Formats an impact as size-limited JSON, or as a sentence. */
#include "diff/impact.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_CLAUSE_COUNT = 6;

static void write_counts(Buffer *out, const TableImpact *table)
{
    json_write_string(out, "table", table->table);
    json_write_integer(out, "added", table->counts[ROW_ADDED]);
    json_write_integer(out, "removed", table->counts[ROW_REMOVED]);
    json_write_integer(out, "changed", table->counts[ROW_CHANGED]);
    if (table->is_storage_changed)
        json_write_bool(out, "storageChanged", true);
    if (table->may_remove_rows)
        json_write_bool(out, "mayRemoveRows", true);
}

/* Returns sample `index` in round-robin order of removed, changed and added rows, or nullptr. */
static const char *get_sample(const TableImpact *table, size_t index)
{
    static const RowEvent order[] = {ROW_REMOVED, ROW_CHANGED, ROW_ADDED};
    for (size_t round = 0, remaining_count = index; round <= index; round++)
        for (size_t i = 0; i < COUNT_OF(order); i++)
            if (round < table->samples[order[i]].count && remaining_count-- == 0)
                return table->samples[order[i]].items[round];
    return nullptr;
}

static void write_definition(Buffer *out, const char *key, const char *sql, size_t max_bytes)
{
    if (!sql || !max_bytes)
        return;
    Value value = value_from_string(sql);
    value_write_json(out, key, &value, max_bytes);
}

static void write_schema_entry(Buffer *out, const SchemaImpact *entry, size_t definition_bytes)
{
    json_open_object(out, nullptr);
    json_write_string(out, "op", !entry->before ? "added" : entry->after ? "changed" : "removed");
    json_write_string(out, "type", entry->type);
    json_write_string(out, "name", entry->name);
    if (entry->table && !definition_bytes) /* The definition includes the table name. */
        json_write_string(out, "table", entry->table);
    if (entry->renamed_from)
        json_write_string(out, "renamedFrom", entry->renamed_from);
    if (entry->dropped_count) {
        json_open_array(out, "droppedColumns");
        for (size_t i = 0; i < entry->dropped_count; i++)
            json_write_string(out, nullptr, entry->dropped_columns[i]);
        json_close_array(out);
    }
    if (entry->retained_rows >= 0)
        json_write_integer(out, "rowsKept", entry->retained_rows);
    write_definition(out, "before", entry->before, definition_bytes);
    write_definition(out, "after", entry->after, definition_bytes);
    json_close_object(out);
}

/* The number of entries, definition bytes and samples to write. */
typedef struct {
    size_t tables;
    size_t schema;
    size_t definition_bytes;
    const size_t *samples; /* By table. nullptr omits the `samples` member. */
} ImpactLimits;

static void write_within_limits(Buffer *out, const char *key, const Impact *impact,
                                ImpactLimits limits)
{
    json_open_object(out, key);
    json_open_array(out, "tables");
    for (size_t i = 0; i < limits.tables; i++) {
        json_open_object(out, nullptr);
        write_counts(out, &impact->tables.items[i]);
        if (limits.samples) {
            json_open_array(out, "samples");
            for (size_t j = 0; j < limits.samples[i]; j++) {
                const char *sample = get_sample(&impact->tables.items[i], j);
                json_write_raw(out, nullptr, sample, strlen(sample));
            }
            json_close_array(out);
        }
        json_close_object(out);
    }
    json_close_array(out);
    json_open_array(out, "schema");
    for (size_t i = 0; i < limits.schema; i++)
        write_schema_entry(out, &impact->schema.items[i], limits.definition_bytes);
    json_close_array(out);
    if (limits.tables < impact->tables.count || limits.schema < impact->schema.count) {
        json_write_integer(out, "omittedTables", (int64_t)(impact->tables.count - limits.tables));
        json_write_integer(out, "omittedSchema", (int64_t)(impact->schema.count - limits.schema));
        json_open_object(out, "totals");
        json_write_integer(out, "added", impact->totals[ROW_ADDED]);
        json_write_integer(out, "removed", impact->totals[ROW_REMOVED]);
        json_write_integer(out, "changed", impact->totals[ROW_CHANGED]);
        json_close_object(out);
    }
    json_close_object(out);
}

static bool reduce_limits(ImpactLimits *limits)
{
    if (limits->definition_bytes)
        limits->definition_bytes =
            limits->definition_bytes > 200 ? limits->definition_bytes / 2 : 0;
    else if (limits->schema > limits->tables)
        limits->schema = limits->schema * 3 / 4;
    else if (limits->tables)
        limits->tables = limits->tables * 3 / 4;
    else
        return false;
    return true;
}

/* Distributes `byte_budget` round-robin, so every table gets a sample before any gets a second. */
static void allocate_samples(size_t *sample_counts, const Impact *impact, size_t table_count,
                             size_t byte_budget)
{
    for (size_t round = 0; round < impact->sample_rows; round++) {
        bool has_added_sample = false;
        for (size_t i = 0; i < table_count; i++) {
            const char *sample =
                sample_counts[i] == round ? get_sample(&impact->tables.items[i], round) : nullptr;
            if (sample && strlen(sample) < byte_budget) {
                byte_budget -= strlen(sample) + 1;
                sample_counts[i]++;
                has_added_sample = true;
            }
        }
        if (!has_added_sample)
            return;
    }
}

void impact_write(Buffer *out, const char *key, const Impact *impact, size_t max_bytes)
{
    size_t start = out->length;
    size_t *sample_counts = memory_allocate((impact->tables.count + 1) * sizeof *sample_counts);
    ImpactLimits limits = {impact->tables.count, impact->schema.count, max_bytes, sample_counts};
    do {
        out->length = start;
        write_within_limits(out, key, impact, limits);
    } while (out->length - start > max_bytes && reduce_limits(&limits));
    allocate_samples(sample_counts, impact, limits.tables,
                     max_bytes - MIN_OF(max_bytes, out->length - start));
    out->length = start;
    write_within_limits(out, key, impact, limits);
    free(sample_counts);
}

void impact_write_summary(Buffer *out, const Impact *impact)
{
    write_within_limits(
        out, nullptr, impact,
        (ImpactLimits){.tables = impact->tables.count, .schema = impact->schema.count});
}

typedef struct {
    Buffer *out;
    size_t count;
} ClauseWriter;

static bool start_clause(ClauseWriter *writer)
{
    if (++writer->count > MAX_CLAUSE_COUNT)
        return false;
    buffer_append_string(writer->out, writer->count > 1 ? "; " : "");
    return true;
}

static void describe_rows(ClauseWriter *writer, const Impact *impact, RowEvent event)
{
    static const char *const verbs[] = {"adds", "removes", "changes"};
    static const char *const prepositions[] = {"to", "from", "in"};
    for (size_t i = 0; i < impact->tables.count; i++) {
        long long count = impact->tables.items[i].counts[event];
        if (count && start_clause(writer))
            buffer_format(writer->out, "%s %lld row%s %s %.60s", verbs[event], count,
                          count == 1 ? "" : "s", prepositions[event],
                          impact->tables.items[i].table);
    }
}

static void describe_storage(ClauseWriter *writer, const Impact *impact, bool may_remove_rows)
{
    for (size_t i = 0; i < impact->tables.count; i++) {
        const TableImpact *table = &impact->tables.items[i];
        if (table->is_storage_changed && table->may_remove_rows == may_remove_rows &&
            start_clause(writer))
            buffer_format(writer->out,
                          may_remove_rows ? "may remove rows from %.60s"
                                          : "changes the storage of %.60s",
                          table->table);
    }
}

static void describe_schema(ClauseWriter *writer, const Impact *impact, bool is_destructive_pass)
{
    for (size_t i = 0; i < impact->schema.count; i++) {
        const SchemaImpact *entry = &impact->schema.items[i];
        for (size_t j = 0; is_destructive_pass && j < entry->dropped_count; j++)
            if (start_clause(writer))
                buffer_format(writer->out, "drops the column %.60s.%.60s", entry->name,
                              entry->dropped_columns[j]);
        bool is_sequence = strcmp(entry->type, "sequence") == 0;
        bool is_destructive = !entry->after || entry->is_unfiltered || is_sequence;
        if (is_destructive_pass != is_destructive || entry->dropped_count || !start_clause(writer))
            continue;
        if (is_sequence)
            buffer_format(writer->out, "changes the AUTOINCREMENT value of %.60s from %s to %s",
                          entry->name, entry->before, entry->after);
        else
            buffer_format(writer->out, "%s the %s %.60s%s",
                          !entry->after   ? "drops"
                          : entry->before ? "alters"
                                          : "creates",
                          entry->type, entry->name,
                          entry->is_unfiltered ? ", which deletes or updates without WHERE" : "");
    }
}

void impact_describe(Buffer *out, const Impact *impact)
{
    ClauseWriter writer = {.out = out};
    size_t start = out->length;
    describe_rows(&writer, impact, ROW_REMOVED);
    describe_storage(&writer, impact, true);
    describe_schema(&writer, impact, true);
    describe_rows(&writer, impact, ROW_CHANGED);
    describe_schema(&writer, impact, false);
    describe_rows(&writer, impact, ROW_ADDED);
    describe_storage(&writer, impact, false);
    if (writer.count == 0)
        buffer_append_string(out, "changes nothing that could be counted");
    if (writer.count > MAX_CLAUSE_COUNT)
        buffer_format(out, "; and %zu more (in all: %lld rows removed, %lld changed, %lld added)",
                      writer.count - MAX_CLAUSE_COUNT, (long long)impact->totals[ROW_REMOVED],
                      (long long)impact->totals[ROW_CHANGED], (long long)impact->totals[ROW_ADDED]);
    string_replace_control_chars(out->data + start, out->length - start);
}

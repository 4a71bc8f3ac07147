#include "diff/impact.h"

#include "diff/pack.h"
#include "diff/sequence.h"
#include "impact_row.h"
#include "impact_trigger.h"
#include "impact_virtual.h"
#include "key_check_rows.h"

#include "db/connection.h"

#include <stdlib.h>
#include <string.h>

/* Changing more rows than this is destructive. */
constexpr int64_t DESTRUCTIVE_ROW_COUNT = 1000;
/* Changing more rows than this is destructive if they are the majority of a table. */
constexpr int64_t MAJORITY_MIN_ROW_COUNT = 10;

typedef struct {
    Impact *impact;
    const ImpactOptions *options;
    KeyCheck *key_check;
    TableDiff diff;
    TableImpact *table;
    Buffer scratch;
    uint64_t old_rows_hash; /* A sum, so that the order of the rows does not matter. */
    bool is_side_effect;    /* Only triggers and foreign key actions wrote the table. */
} ImpactAccumulator;

static void raise_risk(Impact *impact, Risk risk)
{
    impact->risk = MAX_OF(impact->risk, risk);
}

static void add_sample(ImpactAccumulator *accumulator, RowEvent event, const Row *before,
                       const Row *after)
{
    Buffer *json = &accumulator->scratch;
    json->length = 0;
    json_open_object(json, nullptr);
    impact_write_row(json, &accumulator->diff, before, after);
    json_close_object(json);
    LIST_PUSH(accumulator->table->samples[event],
              arena_copy(&accumulator->impact->arena, json->data, json->length));
}

/* A trigger may maintain a counter that every write of another program changes, so a row that is
 * changed as a side effect is identified by its key alone. */
static uint64_t hash_old_row(ImpactAccumulator *accumulator, RowEvent event, const Row *row)
{
    const TableInfo *table_info = accumulator->diff.before.table_info;
    Buffer *packed = &accumulator->scratch;
    bool is_key_only = event == ROW_CHANGED && accumulator->is_side_effect;
    bool has_rowid_key = table_info->is_virtual || (is_key_only && !table_info->key_count);
    packed->length = 0;
    pack_number(packed, event + (has_rowid_key ? (uint64_t)row->rowid << 2 : 0));
    for (size_t i = 0; i < (is_key_only ? table_info->key_count : table_info->column_count); i++)
        pack_value(packed, &row->cells[is_key_only ? table_info->key[i].column : i]);
    return pack_hash(packed);
}

static bool accumulate_row(void *context, const Row *before, const Row *after, Error *err)
{
    ImpactAccumulator *accumulator = context;
    RowEvent event = !before ? ROW_ADDED : after ? ROW_CHANGED : ROW_REMOVED;
    if ((size_t)accumulator->table->counts[event]++ < accumulator->options->sample_rows)
        add_sample(accumulator, event, before, after);
    if (before)
        accumulator->old_rows_hash += hash_old_row(accumulator, event, before);
    return !accumulator->key_check || key_check_add_row(accumulator->key_check, before, after, err);
}

/* Counts at most twice the affected rows, which suffices to detect a majority. */
static bool assess_row_risk(ImpactAccumulator *accumulator, Error *err)
{
    const int64_t *counts = accumulator->table->counts;
    int64_t affected_count = counts[ROW_REMOVED] + counts[ROW_CHANGED];
    int64_t row_count = accumulator->diff.retained_rows + counts[ROW_REMOVED];
    Impact *impact = accumulator->impact;
    raise_risk(impact, affected_count ? RISK_MODERATE : RISK_LOW);
    if (affected_count < 2)
        return true;
    if (accumulator->diff.scope && row_count < 2 * affected_count &&
        !connection_query_integer(
            &row_count, accumulator->diff.before.db, err,
            "SELECT count(*) FROM (SELECT 1 FROM main.\"%w\" NOT INDEXED LIMIT %lld)",
            accumulator->diff.before.table_info->table, 2 * (long long)affected_count))
        return false;
    bool is_majority = affected_count > MAJORITY_MIN_ROW_COUNT && row_count < 2 * affected_count;
    impact->is_destructive |= is_majority;
    if (is_majority || row_count == affected_count || affected_count > DESTRUCTIVE_ROW_COUNT)
        raise_risk(impact, RISK_HIGH);
    return true;
}

static void update_digest(Impact *impact, const char *name, const char *string, uint64_t number)
{
    Buffer packed = {};
    pack_bytes(&packed, name, strlen(name));
    pack_bytes(&packed, string, string ? strlen(string) : 0);
    pack_number(&packed, number);
    impact->digest += pack_hash(&packed);
    buffer_free(&packed);
}

static void add_table(Impact *impact, const TableImpact *table, uint64_t old_rows_hash,
                      bool is_derived)
{
    static const char *const labels[] = {"+", "-", "~"};
    for (int event = 0; event < ROW_EVENT_COUNT; event++) {
        impact->totals[event] += is_derived ? 0 : table->counts[event];
        update_digest(impact, table->table, labels[event], (uint64_t)table->counts[event]);
    }
    update_digest(impact, table->table, "rows", old_rows_hash + table->may_remove_rows);
    impact->is_destructive |= table->may_remove_rows;
    raise_risk(impact, table->may_remove_rows ? RISK_HIGH : RISK_LOW);
    LIST_PUSH(impact->tables, *table);
}

static SchemaImpact *find_table_entry(Impact *impact, const char *name)
{
    for (size_t i = 0; i < impact->schema.count; i++) {
        SchemaImpact *entry = &impact->schema.items[i];
        if (entry->before && entry->after && strcmp(entry->name, name) == 0 &&
            strcmp(entry->type, "table") == 0)
            return entry;
    }
    return nullptr;
}

static void assess_dropped_columns(ImpactAccumulator *accumulator)
{
    const TableDiff *diff = &accumulator->diff;
    Impact *impact = accumulator->impact;
    SchemaImpact *entry = diff->scope ? nullptr : find_table_entry(impact, diff->name);
    if (entry && diff->storage == ROWS_STORED)
        entry->retained_rows = diff->retained_rows;
    for (size_t i = 0; diff->after.table_info && i < diff->cell_count; i++) {
        if (diff->cells[i].after != NO_COLUMN)
            continue;
        raise_risk(impact, RISK_CRITICAL);
        impact->is_destructive = true;
        if (entry && !entry->dropped_columns)
            entry->dropped_columns =
                arena_allocate(&impact->arena, diff->cell_count * sizeof(char *));
        if (entry)
            entry->dropped_columns[entry->dropped_count++] =
                arena_copy_string(&impact->arena, diff->cells[i].name);
    }
}

static void free_samples(TableImpact *table)
{
    for (int event = 0; event < ROW_EVENT_COUNT; event++)
        free(table->samples[event].items);
}

/* Every row of a new table is added, so only the samples are read. */
static bool accumulate_new_table(ImpactAccumulator *accumulator, Error *err)
{
    const RowLayout *layout = &accumulator->diff.after;
    Cursor cursor;
    bool ok = cursor_scan(&cursor, layout, nullptr, err);
    for (size_t i = 0; ok && i < accumulator->options->sample_rows &&
                       (ok = cursor_next(&cursor, err)) && cursor.row;
         i++)
        add_sample(accumulator, ROW_ADDED, nullptr, cursor.row);
    cursor_close(&cursor);
    return ok && connection_query_integer(&accumulator->table->counts[ROW_ADDED], layout->db, err,
                                          "SELECT count(*) FROM main.\"%w\" NOT INDEXED",
                                          layout->table_info->table);
}

static bool accumulate_rows(ImpactAccumulator *accumulator, Error *err)
{
    const TableDiff *diff = &accumulator->diff;
    bool is_new = !diff->before.table_info && diff->after.table_info &&
                  !diff->after.table_info->is_virtual && !diff->scope;
    return is_new && !accumulator->key_check
               ? accumulate_new_table(accumulator, err)
               : table_diff_visit_rows(&accumulator->diff, accumulate_row, accumulator, err);
}

static bool has_counts(const TableImpact *table)
{
    return table->counts[ROW_ADDED] || table->counts[ROW_REMOVED] || table->counts[ROW_CHANGED];
}

static bool count_stored_rows(ImpactAccumulator *accumulator, Diff *diff, ObjectPair pair,
                              Error *err)
{
    KeyCheck *key_check = accumulator->key_check;
    return table_diff_open(&accumulator->diff, diff, pair, err) &&
           (!key_check || key_check_begin_table(key_check, &accumulator->diff, pair, err)) &&
           accumulate_rows(accumulator, err);
}

static bool count_virtual_rows(VirtualChange *change, ImpactAccumulator *accumulator, Error *err)
{
    if (!virtual_has_key_reader(change->pair)) {
        change->is_unreadable = !count_stored_rows(accumulator, change->diff, change->pair, err);
        if (change->is_unreadable ? err->code != ERR_QUERY_ERROR : has_counts(accumulator->table))
            return !change->is_unreadable;
    }
    accumulator->key_check = nullptr;
    accumulator->diff = virtual_get_key_layout();
    return virtual_measure_change(change, &accumulator->diff, accumulate_row, accumulator, err);
}

/* False for a write through a view, whose triggers make the change itself. */
static bool is_side_effect(const Diff *diff, ObjectPair pair)
{
    const TouchedTable *table = table_diff_find_scope(diff, pair);
    return table && diff->touched->has_direct_write && !table->has_direct_write &&
           !diff_get_object(pair)->module;
}

static bool measure_table(Impact *impact, Diff *diff, ObjectPair pair, const ImpactOptions *options,
                          Error *err)
{
    TableImpact table = {.table = arena_copy_string(&impact->arena, diff_get_name(pair))};
    ImpactAccumulator accumulator = {.impact = impact,
                                     .options = options,
                                     .key_check = options->key_check,
                                     .table = &table,
                                     .is_side_effect = is_side_effect(diff, pair)};
    VirtualChange change = {
        .diff = diff, .pair = pair, .sql = options->sql, .impact = impact, .table = &table};
    bool ok = diff_get_object(pair)->module ? count_virtual_rows(&change, &accumulator, err)
                                            : count_stored_rows(&accumulator, diff, pair, err);
    bool has_changes = ok && (has_counts(&table) || table.is_storage_changed);
    ok = ok && (!has_changes || change.is_derived || assess_row_risk(&accumulator, err));
    if (ok)
        assess_dropped_columns(&accumulator);
    if (has_changes)
        add_table(impact, &table, accumulator.old_rows_hash, change.is_derived);
    else
        free_samples(&table);
    buffer_free(&accumulator.scratch);
    return ok;
}

static bool skip_unreadable_table(Impact *impact, const char *table, const ImpactOptions *options,
                                  const Error *err)
{
    if (!options->allows_unreadable ||
        (err->code != ERR_QUERY_ERROR && err->code != ERR_NOT_A_DATABASE))
        return false;
    warnings_add(options->warnings,
                 "The rows of %s could not be compared (%s), so its changes are not counted.",
                 table, err->message);
    impact->is_destructive = impact->is_partial = true;
    update_digest(impact, table, "unreadable", 0);
    return true;
}

static void add_schema(Impact *impact, SchemaImpact entry)
{
    const char **strings[] = {&entry.name, &entry.table, &entry.renamed_from, &entry.before,
                              &entry.after};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        *strings[i] = arena_copy_string(&impact->arena, *strings[i]);
        update_digest(impact, entry.name, *strings[i], i);
    }
    entry.retained_rows = -1;
    LIST_PUSH(impact->schema, entry);
    raise_risk(impact, RISK_LOW);
}

static bool is_selected(const ImpactOptions *options, ObjectPair pair)
{
    const char *selected_table = options->only_table;
    return !selected_table ||
           (pair.before && sqlite3_stricmp(pair.before->table, selected_table) == 0) ||
           (pair.after && sqlite3_stricmp(pair.after->table, selected_table) == 0);
}

static bool add_definition(Impact *impact, Diff *diff, ObjectPair pair, Error *err)
{
    bool is_unfiltered;
    if (!trigger_adds_unfiltered_write(&is_unfiltered, diff, pair, err))
        return false;
    const SchemaObject *object = diff_get_object(pair);
    bool is_on_table = object->type == OBJECT_INDEX || object->type == OBJECT_TRIGGER;
    add_schema(impact, (SchemaImpact){
                           .type = schema_get_type_name(object->type),
                           .name = object->name,
                           .table = is_on_table ? object->table : nullptr,
                           .renamed_from = diff_is_rename(pair) ? pair.before->name : nullptr,
                           .before = pair.before ? pair.before->sql : nullptr,
                           .after = pair.after ? pair.after->sql : nullptr,
                           .is_unfiltered = is_unfiltered,
                       });
    if (!pair.after) {
        impact->is_destructive = true;
        raise_risk(impact, object->type == OBJECT_TABLE ? RISK_CRITICAL : RISK_MODERATE);
    } else if (is_unfiltered) {
        impact->is_destructive = true;
        raise_risk(impact, RISK_HIGH);
    }
    return true;
}

static void add_numeric_change(Impact *impact, const char *type, const char *name, int64_t before,
                               int64_t after)
{
    add_schema(impact, (SchemaImpact){
                           .type = type,
                           .name = name,
                           .before = arena_format(&impact->arena, "%lld", (long long)before),
                           .after = arena_format(&impact->arena, "%lld", (long long)after),
                       });
}

static bool add_header_values(Impact *impact, const Diff *diff, Error *err)
{
    for (const char *const *name = header_pragmas; *name; name++) {
        int64_t before, after;
        if (!connection_query_integer(&before, diff->before, err, "PRAGMA %s", *name) ||
            !connection_query_integer(&after, diff->after, err, "PRAGMA %s", *name))
            return false;
        if (before != after)
            add_numeric_change(impact, "pragma", *name, before, after);
    }
    return true;
}

/* Returns the name that the table `name` of the later state had before, or nullptr if it is new. */
static const char *find_previous_name(const Diff *diff, const char *name)
{
    for (size_t i = 0; i < diff->definitions.count; i++) {
        ObjectPair pair = diff->definitions.items[i];
        if (pair.after && pair.after->type == OBJECT_TABLE && strcmp(pair.after->name, name) == 0)
            return pair.before ? pair.before->name : nullptr;
    }
    return name;
}

/* An INSERT raises the AUTOINCREMENT value to the rowid that it used, and no further. */
static bool exceeds_rowids(bool *out, sqlite3 *db, const char *table, int64_t value, Error *err)
{
    Arena arena = {};
    TableInfo table_info;
    int64_t max_rowid = 0;
    bool ok = table_info_load(&table_info, &arena, db, table, err) &&
              (!table_info.rowid_is_key ||
               connection_query_integer(&max_rowid, db, err, "SELECT max(\"%w\") FROM main.\"%w\"",
                                        table_info.columns[table_info.key[0].column].name, table));
    *out = value > max_rowid;
    arena_free(&arena);
    return ok;
}

/* Reports an AUTOINCREMENT value that decreased, which lets ids be reused, or that was edited,
 * which can exhaust them. A dump may fill an empty sqlite_sequence. */
static bool add_sequences(Impact *impact, const Diff *diff, bool were_edited, Error *err)
{
    Sequences before = {}, after = {};
    bool ok = sequences_load(&before, &impact->arena, diff->before, err) &&
              sequences_load(&after, &impact->arena, diff->after, err);
    for (size_t i = 0; ok && before.count && i < diff->after_schema.count; i++) {
        const SchemaObject *table = &diff->after_schema.objects[i];
        const char *old_name =
            table->type == OBJECT_TABLE ? find_previous_name(diff, table->name) : nullptr;
        if (!old_name)
            continue;
        int64_t old_value = sequences_get_value(&before, old_name);
        int64_t new_value = sequences_get_value(&after, table->name);
        bool is_destructive = new_value < old_value;
        if (were_edited && new_value > old_value && !table->module)
            ok = exceeds_rowids(&is_destructive, diff->after, table->name, new_value, err);
        if (ok && is_destructive) {
            add_numeric_change(impact, "sequence", table->name, old_value, new_value);
            impact->is_destructive = true;
            raise_risk(impact, RISK_MODERATE);
        }
    }
    free(before.items);
    free(after.items);
    return ok;
}

static bool measure_schema(Impact *impact, Diff *diff, const ImpactOptions *options, Error *err)
{
    const TouchedKeys *touched = diff->touched;
    bool sequences_edited = touched_find(touched, "sqlite_sequence") != nullptr;
    for (size_t i = 0; i < diff->definitions.count; i++)
        if (is_selected(options, diff->definitions.items[i]) &&
            !add_definition(impact, diff, diff->definitions.items[i], err))
            return false;
    if (options->only_table || !(touched->has_schema_change || touched->is_unbounded ||
                                 sequences_edited || options->compares_sequences))
        return true;
    return add_header_values(impact, diff, err) &&
           add_sequences(impact, diff, sequences_edited && !options->is_sequence_sync, err);
}

bool impact_measure(Impact *impact, Diff *diff, const ImpactOptions *options, Error *err)
{
    impact->sample_rows = options->sample_rows;
    if (!measure_schema(impact, diff, options, err))
        return false;
    /* Virtual tables are measured last, since an index's risk depends on the changes to its content
     * table. */
    for (int is_virtual = 0; is_virtual <= 1; is_virtual++) {
        for (size_t i = 0; i < diff->tables.count; i++) {
            ObjectPair pair = diff->tables.items[i];
            if ((diff_get_object(pair)->module != nullptr) == is_virtual &&
                is_selected(options, pair) && !measure_table(impact, diff, pair, options, err) &&
                !skip_unreadable_table(impact, diff_get_name(pair), options, err))
                return false;
        }
    }
    impact->is_destructive |=
        impact->totals[ROW_REMOVED] > 0 || impact->totals[ROW_CHANGED] > DESTRUCTIVE_ROW_COUNT;
    return true;
}

bool impact_is_empty(const Impact *impact)
{
    return impact->tables.count == 0 && impact->schema.count == 0 && !impact->is_destructive;
}

void impact_free(Impact *impact)
{
    for (size_t i = 0; i < impact->tables.count; i++)
        free_samples(&impact->tables.items[i]);
    free(impact->tables.items);
    free(impact->schema.items);
    arena_free(&impact->arena);
    *impact = (Impact){};
}

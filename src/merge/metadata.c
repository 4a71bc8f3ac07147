#include "metadata.h"

#include "table_copy.h"

#include "db/connection.h"
#include "diff/ddl_merge.h"

#include <stdlib.h>
#include <string.h>

static const char *const statistics_tables[] = {"sqlite_stat1", "sqlite_stat4"};

static bool has_their_schema_changed(const Merger *merger)
{
    return merger->theirs.touched->has_schema_change || merger->theirs.touched->is_unbounded;
}

/* Header values and statistics belong to no table, so they are merged only if `tables` is omitted.
 */
static bool includes_database_values(const Merger *merger)
{
    return merger->input->filter.included.count == 0 && has_their_schema_changed(merger);
}

bool metadata_load(Metadata *out, Merger *merger, Error *err)
{
    out->has_base_statistics = includes_database_values(merger);
    for (size_t i = 0; out->has_base_statistics && i < COUNT_OF(statistics_tables); i++) {
        MergeTable table = merger_find_table(merger, statistics_tables[i]);
        if (!merger_is_unchanged_by_ours(&out->has_base_statistics, merger, &table, true, err))
            return false;
    }
    return sequences_load(&out->sequences, &merger->arena, merger->db, err);
}

/* SQLite creates a table whose name starts with sqlite_ only under writable_schema. */
static bool copy_statistics(Merger *merger, Error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(statistics_tables); i++) {
        MergeTable table = merger_find_table(merger, statistics_tables[i]);
        if (!table.ours && !table.theirs)
            continue;
        connection_set_option(merger->db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, true);
        ok = (!table.ours || table_drop(merger, &table, err)) &&
             (!table.theirs || table_copy_from_theirs(merger, &table, err));
        connection_set_option(merger->db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, false);
    }
    return ok;
}

static bool set_sequence_value(Merger *merger, const char *table, int64_t sequence_value,
                               Error *err)
{
    bool has_sequences =
        sqlite3_table_column_metadata(merger->db, "main", "sqlite_sequence", nullptr, nullptr,
                                      nullptr, nullptr, nullptr, nullptr) == SQLITE_OK;
    /* Otherwise a later undo would treat this as a direct write, and lower the sequence value. */
    if (!merger->input->is_undo)
        touched_set_flags(merger->touched, table, TOUCH_INSERTED);
    return !has_sequences ||
           connection_exec(
               merger->db, err,
               "UPDATE main.sqlite_sequence SET seq = %lld WHERE name = %Q;"
               "INSERT INTO main.sqlite_sequence SELECT name, %lld FROM main.sqlite_schema"
               " WHERE changes() = 0 AND name = %Q AND sql LIKE '%%AUTOINCREMENT%%'",
               (long long)sequence_value, table, (long long)sequence_value, table);
}

/* Returns true if theirs wrote to sqlite_sequence but not to `table`, so it set the sequence value
 * directly. */
static bool is_sequence_set_directly(const Merger *merger, const char *table)
{
    const TouchedKeys *changes = merger->input->their_changes;
    return !changes->is_unbounded && changes->renames.entries.count == 0 &&
           touched_get_flags(changes, "sqlite_sequence") && !touched_get_flags(changes, table);
}

/* An id that either side has used must not be reused, unless a branch lowered the sequence value
 * explicitly. */
static int64_t choose_sequence_value(const Merger *merger, const char *table, int64_t base,
                                     int64_t ours, int64_t theirs, int64_t current)
{
    if (theirs == base && ours < base)
        return MAX_OF(ours, current);
    if (ours == base && (!merger->input->is_undo || is_sequence_set_directly(merger, table)) &&
        merger->report->renumbered_count == 0)
        return theirs;
    return MAX_OF(MAX_OF(ours, theirs), merger->report->renumbered_count ? current : 0);
}

static bool merge_sequences(Merger *merger, const Sequences *ours, Error *err)
{
    Arena *arena = &merger->arena;
    Sequences base = {}, theirs = {}, current = {};
    bool ok = sequences_load(&theirs, arena, merger->theirs.after, err) &&
              (theirs.count + ours->count == 0 ||
               (sequences_load(&base, arena, merger->theirs.before, err) &&
                sequences_load(&current, arena, merger->db, err)));
    for (size_t i = 0; ok && i < theirs.count + ours->count; i++) {
        const char *name =
            (i < theirs.count ? theirs.items[i] : ours->items[i - theirs.count]).table;
        const SchemaObject *table = merger_find_table(merger, name).theirs;
        int64_t current_value = sequences_get_value(&current, name);
        int64_t sequence_value = choose_sequence_value(
            merger, name, sequences_get_value(&base, name), sequences_get_value(ours, name),
            sequences_get_value(&theirs, name), current_value);
        if (sequence_value != current_value && table &&
            merger_is_selected(merger, table->owner ? table->owner->name : name))
            ok = set_sequence_value(merger, table->name, sequence_value, err);
    }
    free(base.items);
    free(theirs.items);
    free(current.items);
    return ok;
}

static bool contains_definitions(const Schema *schema, const Schema *other)
{
    for (size_t i = 0; i < other->count; i++) {
        const SchemaObject *object = &other->objects[i];
        const SchemaObject *found = schema_find(schema, object->type, object->name);
        if (schema_is_user_object(object) && !(found && ddl_is_equivalent(found->sql, object->sql)))
            return false;
    }
    return true;
}

/* Two different migrations that set the same user_version must not be treated as one. */
static bool is_version_ambiguous(const Merger *merger, const char *pragma)
{
    const Schema *ours = &merger->ours.after_schema, *theirs = &merger->theirs.after_schema;
    return !merger->input->is_undo && strcmp(pragma, "user_version") == 0 &&
           !(contains_definitions(ours, theirs) && contains_definitions(theirs, ours));
}

static bool merge_header_value(Merger *merger, const char *pragma, Error *err)
{
    Arena *arena = &merger->arena;
    int64_t base, ours, theirs;
    if (!connection_query_integer(&base, merger->theirs.before, err, "PRAGMA %s", pragma) ||
        !connection_query_integer(&theirs, merger->theirs.after, err, "PRAGMA %s", pragma) ||
        !connection_query_integer(&ours, merger->db, err, "PRAGMA %s", pragma))
        return false;
    if (theirs == base || (theirs == ours && !is_version_ambiguous(merger, pragma)))
        return true;
    if (theirs == ours) {
        Resolution resolution = merger->input->resolution;
        merger->report->has_resolvable_conflict = true;
        if (resolution == RESOLVE_KEEP || resolution == RESOLVE_APPLY) {
            merger->report->resolved_count++;
            return true;
        }
    }
    if (ours == base)
        return merger_run_ddl(
            merger, arena_format(arena, "PRAGMA %s=%lld", pragma, (long long)theirs), err);
    report_add_definition_conflict(
        merger->report,
        &(DefinitionConflict){
            .type = "pragma",
            .name = pragma,
            .reason = theirs == ours ? "both sides set this version, each for another schema"
                                     : "set differently on both sides",
            .base = arena_format(arena, "%lld", (long long)base),
            .ours = arena_format(arena, "%lld", (long long)ours),
            .theirs = arena_format(arena, "%lld", (long long)theirs),
        });
    return true;
}

bool metadata_merge(const Metadata *metadata, Merger *merger, Error *err)
{
    for (const char *const *pragma = header_pragmas; *pragma && includes_database_values(merger);
         pragma++)
        if (!merge_header_value(merger, *pragma, err))
            return false;
    return (!metadata->has_base_statistics || copy_statistics(merger, err)) &&
           merge_sequences(merger, &metadata->sequences, err);
}

/* The order of a merge:
 *
 *   1. rename tables and columns, so that all three states use the same names (alignment.c);
 *   2. check the ids that foreign keys refer to, and choose new ones on request (references.c);
 *   3. drop the indexes, views and triggers that change (dependents.c);
 *   4. drop, copy and merge the tables (table_merge.c);
 *   5. create the indexes, views and triggers that are missing, and then write the documents of
 *      full-text indexes, which may read a view (text_index.c);
 *   6. merge AUTOINCREMENT values, header values and statistics (metadata.c);
 *   7. verify the result against the three original states (verify.c).
 *
 * Each step collects its conflicts, so that one response lists as many as possible. */
#include "alignment.h"
#include "dependents.h"
#include "metadata.h"
#include "references.h"
#include "table_merge.h"

#include "db/connection.h"

#include <stdlib.h>

/* ALTER TABLE quotes names that were unquoted in the original definition. */
static bool restore_exact_definitions(Merger *merger, Error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < merger->exact_definitions.count; i++) {
        const SchemaObject *object = &merger->exact_definitions.items[i];
        ok = merger_edit_schema_table(merger, err,
                                      "UPDATE main.sqlite_schema SET sql = %Q, tbl_name = %Q"
                                      " WHERE type = %Q AND name = %Q",
                                      object->sql, object->table,
                                      schema_get_type_name(object->type), object->name);
    }
    return ok;
}

/* ALTER TABLE has rewritten each reference to a dropped object to its name with DROPPED_SUFFIX. */
static bool check_dropped_references(Merger *merger, Error *err)
{
    sqlite3_stmt *rows = nullptr;
    bool ok = merger->original_names.count == 0 ||
              connection_prepare(&rows, merger->db, err,
                                 "SELECT type, name, sql FROM main.sqlite_schema"
                                 " WHERE instr(sql, '" DROPPED_SUFFIX "\"')");
    while (ok && rows && connection_next_row(rows, &ok, err))
        report_add_definition_conflict(
            merger->report,
            &(DefinitionConflict){.type = connection_get_text(rows, 0),
                                  .name = connection_get_text(rows, 1),
                                  .reason = "uses a table or column that the other side drops",
                                  .ours = connection_get_text(rows, 2)});
    sqlite3_finalize(rows);
    return ok;
}

static bool merge_aligned_states(Merger *merger, Error *err)
{
    Metadata metadata = {};
    Dependents dependents = {};
    TextIndexPlan *text_indexes = nullptr;
    bool ok = metadata_load(&metadata, merger, err) && references_check(merger, err) &&
              text_index_create_plan(&text_indexes, merger, err) &&
              dependents_plan_and_drop(&dependents, merger, err) &&
              table_merge_all(merger, text_indexes, err) &&
              dependents_create(&dependents, merger, err) &&
              text_index_apply_plan(text_indexes, merger, err) &&
              metadata_merge(&metadata, merger, err) && restore_exact_definitions(merger, err) &&
              check_dropped_references(merger, err) && report_check_conflicts(merger->report, err);
    text_index_free_plan(text_indexes);
    free(metadata.sequences.items);
    free(dependents.items);
    return ok;
}

/* SQLITE_DBCONFIG_DEFENSIVE forbids writes to shadow tables. No user SQL runs while it is off. */
static void set_side_effects_enabled(sqlite3 *db, bool is_enabled)
{
    connection_set_option(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, is_enabled);
    connection_set_option(db, SQLITE_DBCONFIG_ENABLE_FKEY, is_enabled);
    connection_set_option(db, SQLITE_DBCONFIG_DEFENSIVE, is_enabled);
}

static bool verify_result(Merger *merger, Error *err)
{
    const MergeInput *input = merger->input;
    if (!input->ours_before)
        return true;
    if (!touched_flush(merger->touched, merger->db, err))
        return false;
    return verify_merge(merger->report,
                        &(VerifyInput){
                            .base = input->base.db,
                            .theirs = input->theirs.db,
                            .ours = input->ours_before,
                            .result = merger->db,
                            .their_changes = input->their_changes,
                            .result_changes = merger->touched,
                            .tables = merger->merged_tables.items,
                            .table_count = merger->merged_tables.count,
                        },
                        err);
}

static void free_merger(Merger *merger)
{
    for (size_t i = 0; i < merger->id_maps.count; i++)
        number_map_free(&merger->id_maps.items[i]->ids);
    free(merger->id_maps.items);
    free(merger->original_names.items);
    free(merger->merged_tables.items);
    free(merger->exact_definitions.items);
    number_map_free(&merger->referenced_collisions);
    diff_close(&merger->ours);
    diff_close(&merger->theirs);
    arena_free(&merger->arena);
}

bool merge_apply(MergeReport *report, const MergeInput *input, sqlite3 *db, TouchedKeys *touched,
                 Error *err)
{
    Merger merger = {.input = input, .report = report, .db = db, .touched = touched};
    Alignment alignment = {};
    set_side_effects_enabled(db, false);
    bool ok = alignment_open(&alignment, &merger, err) && merge_aligned_states(&merger, err);
    set_side_effects_enabled(db, true);
    ok = ok && verify_result(&merger, err);
    free_merger(&merger);
    alignment_close(&alignment);
    return ok;
}

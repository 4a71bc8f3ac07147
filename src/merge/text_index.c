/* An index receives the changes that were made to its documents, and is never rebuilt:
 *
 *   1. before any row is written, find the documents that theirs changed, or whose source rows it
 *      changed, and load their versions (text_index_load.c);
 *   2. once the rows are merged, decide each document (text_index_decide.c);
 *   3. delete and insert documents through the module (text_index_write.c).
 *
 * Triggers are never run or interpreted. They only show which columns a document may depend on. */
#include "text_index_private.h"

#include "diff/fts_check.h"

#include <stdlib.h>

struct TextIndexPlan {
    LIST(IndexMerge *) indexes;
};

static void free_index_merge(IndexMerge *merge)
{
    IndexState *states[] = {&merge->base, &merge->theirs, &merge->ours, &merge->result};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        index_state_close(states[i]);
    free(merge->documents.items);
    free(merge->candidates.items);
    spool_free(&merge->our_texts);
    number_map_free(&merge->our_rows);
    number_map_free(&merge->memberships);
    free(merge);
}

/* `table` is null if the state does not have the index. */
static bool open_index_state(IndexState *state, IndexMerge *merge, sqlite3 *db,
                             const Schema *schema, const SchemaObject *table, Error *err)
{
    state->rows = (SourceReader){.source = &merge->source, .db = db};
    return fts_reader_open(&state->documents, db, schema, table, err);
}

/* Opens the index as `merge->ours`, and loads the source columns common to all `states`. */
static bool open_our_index(IndexMerge *merge, const Schema *schema, const SchemaObject *table,
                           sqlite3 *const *states, size_t state_count, Error *err)
{
    Arena *arena = &merge->merger->arena;
    return fts_index_load_columns(&merge->index, arena, states[0], err) &&
           source_load(&merge->source, arena, &merge->index, schema, states, state_count, err) &&
           open_index_state(&merge->ours, merge, states[0], schema, table, err);
}

/* Returns true if `diff` may change `name`, or a table or view that it reads. If `selected_only`,
 * unselected objects are ignored. */
static bool may_change(const Merger *merger, const Diff *diff, const char *name, bool selected_only)
{
    const Schema *schemas[] = {&diff->before_schema, &diff->after_schema};
    for (size_t i = 0; name && i < diff->tables.count + diff->definitions.count; i++) {
        const SchemaObject *object = diff_get_object(
            i < diff->tables.count ? diff->tables.items[i]
                                   : diff->definitions.items[i - diff->tables.count]);
        for (size_t j = 0; j < COUNT_OF(schemas); j++)
            if (fts_source_reads(schemas[j], name, object->name) &&
                (!selected_only || merger_is_selected(merger, object->name)))
                return true;
    }
    return false;
}

/* Sets *out to true if ours is known to have changed neither the index nor `source`. */
static bool is_unchanged_by_ours(bool *out, IndexMerge *merge, const char *source, Error *err)
{
    Merger *merger = merge->merger;
    const Schema *schema = &merger->ours.after_schema;
    *out = true;
    for (size_t i = 0; *out && i < schema->count; i++) {
        const SchemaObject *object = &schema->objects[i];
        if (object != merge->table.ours &&
            !(source && fts_source_reads(schema, source, object->name)))
            continue;
        MergeTable table = merger_find_table(merger, object->name);
        const SchemaObject *base =
            schema_find(&merger->ours.before_schema, object->type, object->name);
        *out = base && merger_is_selected(merger, object->name) &&
               merger_is_same_definition(merger, base->sql, object->sql);
        if (*out && object->type == OBJECT_TABLE &&
            !merger_is_unchanged_by_ours(out, merger, &table, false, err))
            return false;
    }
    return true;
}

/* Loads the documents of an index that ours has. Clears *is_needed if none has to be written. */
static bool plan_index_of_ours(bool *is_needed, IndexMerge *merge, Error *err)
{
    Merger *merger = merge->merger;
    const Diff *theirs = &merger->theirs;
    const Schema *schema = &merger->ours.after_schema;
    const char *source = fts_index_find_source(&merge->index, schema);
    bool is_shared = merge->origin == INDEX_SHARED, can_copy = false;
    *is_needed = may_change(merger, theirs, source, true) ||
                 (is_shared && may_change(merger, theirs, merge->index.name, true));
    if (*is_needed && is_shared && !is_unchanged_by_ours(&can_copy, merge, source, err))
        return false;
    *is_needed &= !can_copy;
    if (!*is_needed)
        return true;

    bool ok = open_our_index(merge, schema, merge->table.ours,
                             (sqlite3 *[]){merger->db, theirs->before, theirs->after},
                             is_shared ? 3 : 1, err) &&
              open_index_state(&merge->base, merge, theirs->before, &theirs->before_schema,
                               is_shared ? merge->table.base : nullptr, err) &&
              open_index_state(&merge->theirs, merge, theirs->after, &theirs->after_schema,
                               is_shared ? merge->table.theirs : nullptr, err) &&
              (is_shared ? text_index_load_shared(&can_copy, merge, err)
                         : text_index_load_ours(merge, err));
    *is_needed = !can_copy;
    return ok;
}

static bool is_same_index(const SchemaObject *a, const SchemaObject *b)
{
    return a && b && schema_has_same_module(a, b);
}

static bool plan_index(TextIndexPlan *plan, Merger *merger, const SchemaObject *table,
                       IndexOrigin origin, Error *err)
{
    IndexMerge *merge = memory_allocate(sizeof *merge);
    *merge = (IndexMerge){.merger = merger,
                          .table = merger_find_table(merger, table->name),
                          .origin = origin,
                          .is_selected = merger_is_selected(merger, table->name)};
    bool ok = true, is_needed = fts_index_parse(&merge->index, &merger->arena, table);
    if (origin == INDEX_DROPPED)
        is_needed &= merge->index.content != nullptr;
    else if (origin == INDEX_ONLY_IN_THEIRS)
        is_needed &= merge->is_selected;
    else if (is_needed)
        ok = plan_index_of_ours(&is_needed, merge, err) ||
             merger_report_failure(merger, "table", table->name, err);
    if (is_needed)
        LIST_PUSH(plan->indexes, merge);
    else
        free_index_merge(merge);
    return ok;
}

bool text_index_create_plan(TextIndexPlan **out, Merger *merger, Error *err)
{
    const Schema *ours = &merger->ours.after_schema, *theirs = &merger->theirs.after_schema;
    TextIndexPlan *plan = *out = memory_allocate(sizeof *plan);
    bool ok = true;
    for (size_t i = 0; ok && i < theirs->virtual_table_count; i++) {
        MergeTable table = merger_find_table(merger, theirs->virtual_tables[i]->name);
        IndexOrigin origin = !is_same_index(table.base, table.theirs) ? INDEX_ONLY_IN_THEIRS
                             : is_same_index(table.base, table.ours)  ? INDEX_SHARED
                                                                      : INDEX_DROPPED;
        ok = plan_index(plan, merger, table.theirs, origin, err);
    }
    for (size_t i = 0; ok && i < ours->virtual_table_count; i++) {
        MergeTable table = merger_find_table(merger, ours->virtual_tables[i]->name);
        bool is_dropped_by_theirs = table.base && !is_same_index(table.base, table.theirs);
        if (is_dropped_by_theirs ? !merger_is_selected(merger, table.name)
                                 : !is_same_index(table.base, table.ours))
            ok = plan_index(plan, merger, table.ours, INDEX_ONLY_IN_OURS, err);
    }
    return ok;
}

bool text_index_is_planned(const TextIndexPlan *plan, const MergeTable *table)
{
    for (size_t i = 0; i < plan->indexes.count; i++) {
        const IndexMerge *merge = plan->indexes.items[i];
        if ((merge->origin == INDEX_SHARED || merge->origin == INDEX_DROPPED) &&
            sqlite3_stricmp(merge->index.name, table->name) == 0)
            return true;
    }
    return false;
}

/* The shadow tables of `table` were copied from theirs, and no longer equal that copy. */
static void exclude_from_verification(Merger *merger, const Schema *schema,
                                      const SchemaObject *table)
{
    size_t count = 0;
    for (size_t i = 0; i < merger->merged_tables.count; i++) {
        TableNames names = merger->merged_tables.items[i];
        const SchemaObject *merged = schema_find(schema, OBJECT_TABLE, names.result);
        if (!merged || merged->owner != table)
            merger->merged_tables.items[count++] = names;
    }
    merger->merged_tables.count = count;
}

static bool apply_index(IndexMerge *merge, const Schema *schema, Error *err)
{
    Merger *merger = merge->merger;
    const SchemaObject *table = schema_find(schema, OBJECT_TABLE, merge->index.name);
    if (merge->origin == INDEX_ONLY_IN_THEIRS) {
        const Schema *theirs = &merger->theirs.after_schema;
        if (!may_change(merger, &merger->ours, fts_index_find_source(&merge->index, theirs),
                        false) &&
            merger->input->filter.included.count + merger->input->filter.excluded.count == 0)
            return true;
        if (!open_our_index(merge, theirs, merge->table.theirs,
                            (sqlite3 *[]){merger->theirs.after, merger->db}, 2, err))
            return false;
    }
    if (!open_index_state(&merge->result, merge, merger->db, schema, table, err) ||
        (merge->origin == INDEX_ONLY_IN_THEIRS && !text_index_load_theirs(merge, err)))
        return false;
    if (merge->documents.count)
        exclude_from_verification(merger, schema, table);
    return text_index_decide_documents(merge, err) &&
           text_index_write_documents(merge, table->sql, err);
}

/* One side may have renamed or dropped the content table or a column that the other side's index
 * reads. */
static void check_content_readable(Merger *merger, const SchemaObject *table)
{
    const MergeInput *input = merger->input;
    TableNames names = merger_get_original_names(merger, table->name);
    MergeTable versions = merger_find_table(merger, table->name);
    FtsIndex index;
    Error cause, ignored;
    if (!fts_index_parse(&index, &merger->arena, table) || !index.content ||
        fts_check_readable(merger->db, table->name, &cause) ||
        (is_same_index(versions.theirs, table) &&
         !fts_check_readable(input->theirs.db, names.theirs, &ignored)) ||
        (is_same_index(versions.ours, table) &&
         (!input->ours_before || !fts_check_readable(input->ours_before, names.ours, &ignored))))
        return;
    merger_report_table_conflict(
        merger, &versions,
        arena_format(&merger->arena, "this index could no longer read its content table %s: %s",
                     index.content, cause.message));
}

bool text_index_apply_plan(TextIndexPlan *plan, Merger *merger, Error *err)
{
    Schema schema = merger->ours.after_schema;
    bool has_ddl = merger->touched->has_schema_change;
    if (has_ddl && !schema_load(&schema, &merger->arena, merger->db, err))
        return false;
    for (size_t i = 0; has_ddl && i < schema.virtual_table_count; i++)
        check_content_readable(merger, schema.virtual_tables[i]);
    if (!report_check_conflicts(merger->report, err))
        return false;
    for (size_t i = 0; i < plan->indexes.count; i++) {
        IndexMerge *merge = plan->indexes.items[i];
        if (merge->origin != INDEX_DROPPED && !apply_index(merge, &schema, err))
            return merger_report_failure(merger, "table", merge->index.name, err);
    }
    return true;
}

void text_index_free_plan(TextIndexPlan *plan)
{
    for (size_t i = 0; plan && i < plan->indexes.count; i++)
        free_index_merge(plan->indexes.items[i]);
    if (plan)
        free(plan->indexes.items);
    free(plan);
}

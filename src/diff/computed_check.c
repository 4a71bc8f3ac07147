/* Two tests detect that the application's SQLite and localdb's disagree about an object:
 *
 *   1. A value that the application stored differs from the recomputed value for the same row.
 *      The cause is unknown, so every write that changes the object is rejected.
 *   2. A value that the write stored changes under emulation of the application's SQLite. */
#include "diff/computed_check.h"

#include "computed_rows.h"
#include "engine_emulation.h"

#include <string.h>

/* Flags in ObjectCheck.before_rows. */
enum { ROW_EXISTED = 1 << 0, ROW_WAS_CONSISTENT = 1 << 1, ROW_REMAINS = 1 << 2 };

typedef struct {
    const ComputedCheck *check;
    EngineEmulation *emulation;
    const ComputedObject *object;
    const TouchedTable *scope; /* Null for all rows. */
    bool existed_before;
    bool has_before_rows;
    NumberMap before_rows; /* Maps a row's input hash to its flags. */
    size_t remaining_count;
    bool is_found; /* The result of the last scan. */
} ObjectCheck;

static bool scan_rows(ObjectCheck *check, ComputedScan scan, Error *err)
{
    scan.object = check->object;
    scan.scope = check->scope;
    scan.context = check;
    check->is_found = false;
    return (scan.db == check->check->before && !check->existed_before) ||
           computed_scan_rows(&scan, err);
}

static bool find_inconsistent_row(void *context, ComputedRow row)
{
    ObjectCheck *check = context;
    check->is_found = !row.is_consistent;
    return !check->is_found;
}

static bool record_before_row(void *context, ComputedRow row)
{
    ObjectCheck *check = context;
    *number_map_get_or_insert(&check->before_rows, row.input_hash) =
        ROW_EXISTED | (row.is_consistent ? ROW_WAS_CONSISTENT : 0);
    return true;
}

static bool load_before_rows(ObjectCheck *check, Error *err)
{
    if (check->has_before_rows)
        return true;
    check->has_before_rows = true;
    return scan_rows(check, (ComputedScan){.db = check->check->before, .visit = record_before_row},
                     err);
}

/* A row with unchanged inputs was still re-evaluated if its consistency changed. */
static bool find_evaluated_row(void *context, ComputedRow row)
{
    ObjectCheck *check = context;
    int64_t flags = number_map_get(&check->before_rows, row.input_hash);
    check->is_found = !flags || row.is_consistent != ((flags & ROW_WAS_CONSISTENT) != 0);
    if (!check->is_found && !(flags & ROW_REMAINS)) {
        *number_map_get_or_insert(&check->before_rows, row.input_hash) |= ROW_REMAINS;
        check->remaining_count++;
    }
    return !check->is_found;
}

static bool fail_stored_values(const ComputedObject *object, Error *err)
{
    return error_set(err, ERR_UNSUPPORTED_SCHEMA,
                     "Nothing was changed. Make this change in the application. If the "
                     "application's PRAGMA integrity_check also reports the index, run REINDEX "
                     "there. Writes that do not evaluate that object work.",
                     "the write evaluates %s, and its stored values differ from those that SQLite "
                     "%s computes for the same rows",
                     object->definition.label, sqlite3_libversion());
}

static bool check_stored_values(ObjectCheck *check, Error *err)
{
    const ComputedCheck *write = check->check;
    const SchemaExpression *definition = &check->object->definition;
    ComputedScan stored = {
        .db = write->before, .includes_sample = true, .visit = find_inconsistent_row};
    if (!scan_rows(check, stored, err))
        return false;
    if (!check->is_found)
        return true;
    if (!load_before_rows(check, err) ||
        !scan_rows(check, (ComputedScan){.db = write->after, .visit = find_evaluated_row}, err))
        return false;
    /* A DELETE evaluates an index expression to find its entry, but not a generated column. */
    bool has_deleted_entry =
        definition->kind == EXPRESSION_INDEX && check->remaining_count < check->before_rows.count;
    return !(check->is_found || has_deleted_entry) || fail_stored_values(check->object, err);
}

static void write_emulated_expression(void *context, Buffer *sql, Lexer expression)
{
    emulation_write_expression(((ObjectCheck *)context)->emulation, sql, expression);
}

static bool find_version_dependent_row(void *context, ComputedRow row)
{
    ObjectCheck *check = context;
    check->is_found = (!row.is_consistent || check->emulation->unsupported_argument) &&
                      !number_map_get(&check->before_rows, row.input_hash);
    if (!check->is_found)
        check->emulation->unsupported_argument = nullptr;
    return !check->is_found;
}

static bool scan_emulated_rows(ObjectCheck *check, Error *err)
{
    EngineEmulation *emulation = check->emulation;
    ComputedScan scan = {.db = check->check->after,
                         .rewrite = write_emulated_expression,
                         .visit = find_version_dependent_row};
    emulation->unsupported_argument = nullptr;
    emulation->tie_direction = 1;
    bool ok = emulation_begin(emulation, scan.db, err) && scan_rows(check, scan, err);
    emulation->tie_direction = -1;
    if (ok && !check->is_found && emulation_has_other_float_format(emulation))
        ok = scan_rows(check, scan, err);
    emulation_end(scan.db);
    return ok;
}

/* The scope can include unmodified rows. The previous rows are loaded to exclude them only after a
 * mismatch is found. */
static bool check_new_values(ObjectCheck *check, Error *err)
{
    EngineEmulation *emulation = check->emulation;
    const SchemaExpression *definition = &check->object->definition;
    if (!emulation_select_definition(emulation, definition->span))
        return true;
    if (!scan_emulated_rows(check, err) ||
        (check->is_found && !(load_before_rows(check, err) && scan_emulated_rows(check, err))))
        return false;
    if (!check->is_found)
        return true;
    if (emulation->unsupported_argument)
        return arguments_fail_unsupported(err, definition->label, emulation->unsupported_argument,
                                          emulation->unsupported_value);
    return error_set(
        err, ERR_UNSUPPORTED_SCHEMA,
        "Nothing was changed. SQLite has changed how it rounds a REAL and converts it "
        "to text, how concat_ws() treats '', and how it reads times such as 02-31, 24:00 and "
        "59.9999. Make this change in the application, "
        "or use the same SQLite in both. Values that both versions treat alike can be written.",
        "the write evaluates %s for a value whose result in SQLite %s can differ from "
        "the application's",
        definition->label, sqlite3_libversion());
}

static bool is_index_built(const ComputedCheck *write, const ObjectCheck *check)
{
    const SchemaExpressionList *created = write->new_expressions;
    const SchemaExpression *index = &check->object->definition;
    if (index->kind != EXPRESSION_INDEX)
        return false;
    for (size_t i = 0; created && i < created->count; i++)
        if (created->items[i].kind == EXPRESSION_INDEX &&
            sqlite3_stricmp(created->items[i].name, index->name) == 0)
            return true;
    return write->has_reindex || (!created && !check->existed_before);
}

/* Rows that were written before a rename are recorded under the table's previous name. */
static bool has_rows_under_other_name(const TouchedKeys *touched, const TouchedTable *table)
{
    for (size_t i = 0; table->flags & TOUCH_RENAMED && i < touched->tables.count; i++) {
        unsigned flags = touched->tables.items[i]->flags;
        if (flags & TOUCH_RENAMED && flags & (TOUCH_INSERTED | TOUCH_UPDATED))
            return true;
    }
    return false;
}

/* Returns false if the write cannot have evaluated the object. */
static bool select_scope(ObjectCheck *check)
{
    const TouchedKeys *touched = check->check->touched;
    const TouchedTable *table = touched_find(touched, check->object->definition.table);
    if (touched->is_unbounded || is_index_built(check->check, check) ||
        (table && (table->flags & (TOUCH_ALL_ROWS | TOUCH_DROPPED) ||
                   has_rows_under_other_name(touched, table))))
        return true;
    check->scope = table;
    return table && (table->ranges.count || table->keys.length);
}

bool computed_check_write(const ComputedCheck *write, Error *err)
{
    const TouchedKeys *touched = write->touched;
    bool may_change_schema = touched->has_schema_change || touched->is_unbounded;
    const TouchedKeys *filter = may_change_schema || write->has_reindex ? nullptr : touched;
    ComputedSchema before = {}, after = {};
    EngineEmulation emulation = {};
    bool ok = computed_load_schema(&after, write->after, filter, err) &&
              (!may_change_schema || !after.objects.count ||
               computed_load_schema(&before, write->before, filter, err));
    for (size_t i = 0; ok && i < after.objects.count; i++) {
        ObjectCheck check = {
            .check = write, .emulation = &emulation, .object = &after.objects.items[i]};
        check.existed_before = !may_change_schema || computed_find_object(&before, check.object);
        if (!select_scope(&check))
            continue;
        emulation.application_version = write->get_application_version(write->context);
        ok = check_new_values(&check, err) &&
             (check.object->definition.kind == EXPRESSION_VIRTUAL_COLUMN ||
              check_stored_values(&check, err));
        number_map_free(&check.before_rows);
    }
    emulation_free(&emulation);
    computed_free_schema(&before);
    computed_free_schema(&after);
    return ok;
}

void computed_explain_missing_entry(sqlite3 *before, Error *err)
{
    ComputedSchema schema = {};
    ObjectCheck check = {.check = &(ComputedCheck){.before = before}, .existed_before = true};
    Error ignored;
    bool ok = computed_load_schema(&schema, before, nullptr, &ignored);
    for (size_t i = 0; ok && !check.is_found && i < schema.objects.count; i++) {
        check.object = &schema.objects.items[i];
        if (check.object->definition.kind == EXPRESSION_INDEX)
            ok = scan_rows(&check, (ComputedScan){.db = before, .visit = find_inconsistent_row},
                           &ignored);
    }
    if (check.is_found)
        fail_stored_values(check.object, err);
    computed_free_schema(&schema);
}

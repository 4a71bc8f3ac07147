#include "diff/dependency_check.h"

#include "diff/ddl_merge.h"
#include "diff/table_diff.h"

#include "db/connection.h"
#include "db/table_schema.h"

#include <string.h>

typedef enum { WRITE_INSERT, WRITE_DELETE, WRITE_UPDATE, WRITE_KIND_COUNT } WriteKind;

static bool is_compilable(sqlite3 *db, const char *sql, Error *err)
{
    sqlite3_stmt *stmt;
    bool ok = connection_prepare(&stmt, db, err, "%s", sql);
    sqlite3_finalize(stmt);
    return ok;
}

/* Returns SQL whose compilation also compiles the view `object`, or the triggers of `kind` on its
 * table. */
static const char *build_probe_sql(Arena *arena, sqlite3 *db, const SchemaObject *object,
                                   WriteKind kind)
{
    static const char *const prefixes[] = {[WRITE_INSERT] = "INSERT INTO main.",
                                           [WRITE_DELETE] = "DELETE FROM main.",
                                           [WRITE_UPDATE] = "UPDATE main."};
    static const char *const suffixes[] = {" DEFAULT VALUES", "", " SET "};
    Buffer sql = {};
    TableInfo table_info = {};
    Error ignored;
    bool is_view = object->type == OBJECT_VIEW;
    buffer_append_string(&sql, is_view ? "SELECT * FROM main." : prefixes[kind]);
    quote_append_identifier(&sql, object->table);
    buffer_append_string(&sql, is_view ? "" : suffixes[kind]);
    if (!is_view && kind == WRITE_UPDATE)
        (void)table_info_load(&table_info, arena, db, object->table, &ignored);
    for (size_t i = 0; i < table_info.column_count; i++) {
        buffer_append_string(&sql, i ? "," : "");
        quote_append_identifier(&sql, table_info.columns[i].name);
        buffer_append_string(&sql, "=NULL");
    }
    return arena_move_buffer(arena, &sql);
}

/* A write to a view without an INSTEAD OF trigger of that kind fails, but does not make its other
 * triggers invalid. */
bool dependency_is_object_invalid(Arena *arena, sqlite3 *db, const SchemaObject *object, Error *err)
{
    for (WriteKind kind = 0; kind < (object->type == OBJECT_VIEW ? 1 : WRITE_KIND_COUNT); kind++)
        if (!is_compilable(db, build_probe_sql(arena, db, object, kind), err) &&
            sqlite3_strlike("cannot modify % because it is a view", err->message, 0) != 0)
            return true;
    return false;
}

static void warn_if_newly_invalid(Diff *diff, const SchemaObject *object, Warnings *warnings)
{
    const SchemaObject *previous = schema_find(&diff->before_schema, object->type, object->name);
    Error cause, ignored;
    if (!dependency_is_object_invalid(&diff->arena, diff->after, object, &cause) ||
        (previous && dependency_is_object_invalid(&diff->arena, diff->before, previous, &ignored)))
        return;
    if (object->type == OBJECT_VIEW)
        warnings_add(warnings, "The view %s no longer works: %s.", object->name, cause.message);
    else
        warnings_add(warnings, "A trigger on %s now makes writes to it fail: %s.", object->table,
                     cause.message);
}

/* Compiling the check suffices: it fails if a foreign key references no unique key of its parent.
 */
bool dependency_has_key_mismatch(Arena *arena, sqlite3 *db, const SchemaObject *table, Error *err)
{
    Buffer name = {};
    quote_append_identifier(&name, table->name);
    const char *sql =
        arena_format(arena, "PRAGMA main.foreign_key_check(%s)", buffer_get_string(&name));
    buffer_free(&name);
    return !is_compilable(db, sql, err) && strstr(err->message, "foreign key mismatch");
}

static void warn_if_new_key_mismatch(Diff *diff, const SchemaObject *table, Warnings *warnings)
{
    const SchemaObject *previous = schema_find(&diff->before_schema, OBJECT_TABLE, table->name);
    Error cause, ignored;
    if (sqlite3_strlike("%references%", table->sql, 0) == 0 &&
        dependency_has_key_mismatch(&diff->arena, diff->after, table, &cause) &&
        !(previous && dependency_has_key_mismatch(&diff->arena, diff->before, previous, &ignored)))
        warnings_add(warnings,
                     "A foreign key of %s names no primary or unique key of its parent, so writes "
                     "will fail: %s.",
                     table->name, cause.message);
}

static void warn_if_lost_in_rebuild(const Diff *diff, const SchemaObject *object,
                                    Warnings *warnings)
{
    if (object->type != OBJECT_TABLE &&
        touched_get_flags(diff->touched, object->table) & (TOUCH_DROPPED | TOUCH_RENAMED) &&
        schema_find(&diff->after_schema, OBJECT_TABLE, object->table))
        warnings_add(warnings,
                     "Rebuilding %s loses the %s %s. If it is still needed, create it again in the "
                     "same script.",
                     object->table, schema_get_type_name(object->type), object->name);
}

static void warn_if_index_changed_without_content(Diff *diff, ObjectPair pair, Warnings *warnings)
{
    if (!pair.before || !pair.after ||
        table_get_row_storage(&diff->after_schema, pair.after) != ROWS_INDEXED)
        return;
    const char *content = ddl_get_content_table(&diff->arena, pair.after->sql);
    if (schema_find(&diff->after_schema, OBJECT_TABLE, content) &&
        !touched_find(diff->touched, content))
        warnings_add(
            warnings,
            "This rewrites the full-text index %s but not its table %s. If the two then differ, "
            "its 'rebuild' command repairs the index.",
            pair.after->name, content);
}

void dependency_warn_of_invalid_objects(Diff *diff, Warnings *warnings)
{
    bool may_invalidate = false;
    for (size_t i = 0; i < diff->tables.count; i++)
        warn_if_index_changed_without_content(diff, diff->tables.items[i], warnings);
    for (size_t i = 0; i < diff->definitions.count; i++) {
        ObjectPair pair = diff->definitions.items[i];
        if (!pair.after)
            warn_if_lost_in_rebuild(diff, pair.before, warnings);
        else if (!pair.before && pair.after->type == OBJECT_TABLE)
            warn_if_new_key_mismatch(diff, pair.after, warnings);
        may_invalidate |=
            pair.before || pair.after->type == OBJECT_VIEW || pair.after->type == OBJECT_TRIGGER;
    }
    for (size_t i = 0; may_invalidate && i < diff->after_schema.count; i++) {
        const SchemaObject *object = &diff->after_schema.objects[i];
        if (object->type == OBJECT_VIEW || object->type == OBJECT_TRIGGER)
            warn_if_newly_invalid(diff, object, warnings);
        else if (object->type == OBJECT_TABLE &&
                 schema_find(&diff->before_schema, OBJECT_TABLE, object->name))
            warn_if_new_key_mismatch(diff, object, warnings);
    }
}

static bool is_renamed_to_new_name(const Diff *diff, const char *table)
{
    return touched_get_flags(diff->touched, table) & TOUCH_RENAMED &&
           !schema_find(&diff->before_schema, OBJECT_TABLE, table);
}

static bool report_redirected_key(const Diff *diff, const char *child, const char *old_parent,
                                  const char *new_parent, Warnings *warnings, Error *err)
{
    if (!schema_find(&diff->after_schema, OBJECT_TABLE, new_parent))
        return error_set(err, ERR_SQL_BLOCKED,
                         "Nothing was changed. Start the script with PRAGMA foreign_keys=OFF; "
                         "PRAGMA legacy_alter_table=ON, so that the rename leaves the key alone.",
                         "renaming '%s' makes the foreign key of '%s' refer to '%s', which the "
                         "script then drops",
                         old_parent, child, new_parent);
    warnings_add(warnings,
                 "The foreign key of %s follows the rename to %s, and does not refer to the new "
                 "%s. PRAGMA foreign_keys=OFF with legacy_alter_table=ON would leave it alone.",
                 child, new_parent, old_parent);
    return true;
}

/* `key` is a foreign key of `child.after`. */
static bool check_foreign_key(Diff *diff, ObjectPair child, const TableReference *key,
                              Warnings *warnings, Error *err)
{
    TableReferences old_keys;
    if (!is_renamed_to_new_name(diff, key->parent))
        return true;
    if (!table_schema_list_references(&old_keys, &diff->arena, diff->before, child.before->name,
                                      err))
        return false;
    for (size_t i = 0; i < old_keys.count; i++) {
        const TableReference *old_key = &old_keys.items[i];
        if (strcmp(old_key->column, key->column) == 0)
            return !schema_find(&diff->after_schema, OBJECT_TABLE, old_key->parent) ||
                   report_redirected_key(diff, child.after->name, old_key->parent, key->parent,
                                         warnings, err);
    }
    return true;
}

bool dependency_check_foreign_keys(Diff *diff, Warnings *warnings, Error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < diff->definitions.count; i++) {
        ObjectPair child = diff->definitions.items[i];
        TableReferences keys;
        if (!child.before || !child.after || child.after->type != OBJECT_TABLE)
            continue;
        ok = table_schema_list_references(&keys, &diff->arena, diff->after, child.after->name, err);
        for (size_t j = 0; ok && j < keys.count; j++)
            ok = check_foreign_key(diff, child, &keys.items[j], warnings, err);
    }
    return ok;
}

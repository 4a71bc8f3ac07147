#include "rebuild_check.h"

#include "db/connection.h"
#include "db/table_schema.h"
#include "sql/lexer.h"

static bool check_child(sqlite3 *db, const char *table, const char *child, const char *column,
                        Error *err)
{
    int64_t has_references = 0;

    /* NOT INDEXED, since an index may need a collation that only the application has. */
    if (!connection_query_integer(
            &has_references, db, err,
            "SELECT 1 FROM main.\"%w\" NOT INDEXED WHERE \"%w\" NOTNULL LIMIT 1", child, column))
        return false;
    return !has_references ||
           error_set(err, ERR_SQL_BLOCKED,
                     "Start the script with PRAGMA foreign_keys=OFF. Then create the new table "
                     "under another name, copy the rows, drop the old table and rename the new "
                     "one. Foreign keys are still checked before the commit.",
                     "the script rebuilds '%s' with foreign keys enforced, so dropping it would "
                     "delete or orphan the rows of '%s' that refer to it",
                     table, child);
}

bool rebuild_check_drop(sqlite3 *db, const char *table, Error *err)
{
    if (!connection_has_table(db, table))
        return true;

    Arena arena = {};
    TableReferences references;
    bool ok = table_schema_list_references(&references, &arena, db, nullptr, err);
    for (size_t i = 0; ok && i < references.count; i++) {
        const TableReference *reference = &references.items[i];
        if (identifier_is_equal(reference->parent, table) &&
            !identifier_is_equal(reference->child, table))
            ok = check_child(db, table, reference->child, reference->column, err);
    }
    arena_free(&arena);
    return ok;
}

#include "support/serial_oracle.h"

#include <stdlib.h>
#include <string.h>

sqlite3 *oracle_open_database(const char *path)
{
    sqlite3 *db = nullptr;

    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    sqlite3_busy_timeout(db, 10'000);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_FKEY, 1, nullptr);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DDL, 0, nullptr);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    return db;
}

sqlite3 *oracle_copy_database(sqlite3 *source)
{
    sqlite3 *copy = oracle_open_database(":memory:");
    sqlite3_backup *backup = sqlite3_backup_init(copy, "main", source, "main");

    assert_non_null(backup);
    assert_int_equal(sqlite3_backup_step(backup, -1), SQLITE_DONE);
    assert_int_equal(sqlite3_backup_finish(backup), SQLITE_OK);
    return copy;
}

static const char *copy_error(sqlite3 *db)
{
    return scratch_format("%s", sqlite3_errmsg(db));
}

static const char *format_sql_list(const char *format, va_list arguments)
{
    char *sql = sqlite3_vmprintf(format, arguments);
    const char *copy = scratch_format("%s", sql);

    sqlite3_free(sql);
    return copy;
}

const char *oracle_format_sql(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *sql = format_sql_list(format, arguments);
    va_end(arguments);
    return sql;
}

OracleRows oracle_query_rows(sqlite3 *db, const char *format, ...)
{
    LIST(const char *) cells = {};
    sqlite3_stmt *statement = nullptr;
    va_list arguments;

    va_start(arguments, format);
    int status =
        sqlite3_prepare_v2(db, format_sql_list(format, arguments), -1, &statement, nullptr);
    va_end(arguments);

    OracleRows rows = {.column_count = sqlite3_column_count(statement)};
    for (; statement && (status = sqlite3_step(statement)) == SQLITE_ROW; rows.row_count++)
        for (int i = 0; i < rows.column_count; i++) {
            const char *cell = (const char *)sqlite3_column_text(statement, i);
            LIST_PUSH(cells, cell ? arena_copy_string(scratch_get_arena(), cell) : "");
        }
    if (status != SQLITE_DONE)
        rows.error = copy_error(db);
    sqlite3_finalize(statement);
    rows.cells = arena_allocate(scratch_get_arena(), (cells.count + 1) * sizeof *rows.cells);
    for (size_t i = 0; i < cells.count; i++)
        rows.cells[i] = cells.items[i];
    free(cells.items);
    return rows;
}

const char *oracle_get_cell(const OracleRows *rows, size_t row_index, int column_index)
{
    return rows->cells[row_index * rows->column_count + column_index];
}

const char *oracle_run_sql(sqlite3 *db, const char *sql)
{
    return sqlite3_exec(db, sql, nullptr, nullptr, nullptr) == SQLITE_OK ? nullptr : copy_error(db);
}

static const char *check_foreign_keys(sqlite3 *db)
{
    OracleRows violations = oracle_query_rows(db, "PRAGMA foreign_key_check");

    if (violations.row_count)
        return scratch_format("foreign_key_check reports table %s", violations.cells[0]);
    return violations.error;
}

const char *oracle_run_script(sqlite3 *db, const char *sql)
{
    const char *error = oracle_run_sql(db, sql);
    return error ? error : check_foreign_keys(db);
}

const char *oracle_run_script_atomically(sqlite3 **db, const char *sql)
{
    sqlite3 *copy = oracle_copy_database(*db);
    const char *error = oracle_run_script(copy, sql);

    sqlite3_close(error ? copy : *db);
    if (!error)
        *db = copy;
    return error;
}

const char *oracle_check_integrity(sqlite3 *db)
{
    OracleRows report = oracle_query_rows(db, "PRAGMA integrity_check");

    if (report.error)
        return report.error;
    return strcmp(report.cells[0], "ok") == 0 ? check_foreign_keys(db) : report.cells[0];
}

/* Compiling a write to `table` compiles the triggers that it can fire. */
static const char *compile_triggers(sqlite3 *db, const char *table)
{
    OracleRows assignments = oracle_query_rows(
        db, "SELECT group_concat(format('\"%%w\" = NULL', name)) FROM pragma_table_info(%Q)",
        table);

    if (assignments.error)
        return assignments.error;
    return oracle_run_sql(db, oracle_format_sql("INSERT INTO \"%w\" SELECT * FROM \"%w\" WHERE 0;"
                                                "UPDATE \"%w\" SET %s WHERE 0;"
                                                "DELETE FROM \"%w\" WHERE 0",
                                                table, table, table, assignments.cells[0], table));
}

const char *oracle_check_definitions(sqlite3 *db)
{
    OracleRows objects = oracle_query_rows(
        db, "SELECT DISTINCT tbl_name, type FROM sqlite_schema WHERE type IN ('view', 'trigger')"
            " OR sql GLOB '*fts5(*content=[a-z]*'");

    for (size_t i = 0; i < objects.row_count; i++) {
        const char *name = oracle_get_cell(&objects, i, 0);
        const char *error = strcmp(oracle_get_cell(&objects, i, 1), "trigger") == 0
                                ? compile_triggers(db, name)
                                : oracle_query_rows(db, "SELECT * FROM \"%w\"", name).error;
        if (error)
            return scratch_format("%s: %s", name, error);
    }
    return objects.error;
}

static bool is_same_value(sqlite3_value *a, sqlite3_value *b)
{
    int type = sqlite3_value_type(a);

    if (type != sqlite3_value_type(b))
        return false;
    if (type == SQLITE_INTEGER)
        return sqlite3_value_int64(a) == sqlite3_value_int64(b);
    if (type == SQLITE_FLOAT)
        return sqlite3_value_double(a) == sqlite3_value_double(b);

    int length = sqlite3_value_bytes(a);
    return length == sqlite3_value_bytes(b) &&
           (length == 0 || memcmp(sqlite3_value_blob(a), sqlite3_value_blob(b), length) == 0);
}

static uint64_t hash_value(sqlite3_value *value)
{
    /* A conversion to text would modify `value`, which SQLite may still store. */
    sqlite3_value *copy = sqlite3_value_dup(value);
    const unsigned char *bytes = copy ? sqlite3_value_text(copy) : nullptr;
    uint64_t hash = 0;

    for (; bytes && *bytes; bytes++)
        hash = hash * 1'000'003 + *bytes;
    sqlite3_value_free(copy);
    return hash;
}

static void count_write(void *context, sqlite3 *db, int operation, const char *, const char *table,
                        sqlite3_int64, sqlite3_int64)
{
    /* These shadow tables hold b-tree nodes, whose layout depends on the earlier writes. */
    static const char *const node_tables[] = {"*_data", "*_idx", "*_node"};
    constexpr int MAX_KEY_COLUMNS = 2;
    WriteCounts *counts = context;

    for (size_t i = 0; i < COUNT_OF(node_tables); i++)
        if (sqlite3_strglob(node_tables[i], table) == 0)
            return;
    counts->inserted_rows += operation == SQLITE_INSERT;
    counts->deleted_rows += operation == SQLITE_DELETE;
    for (int i = 0; i < sqlite3_preupdate_count(db); i++) {
        sqlite3_value *old_value = nullptr, *new_value = nullptr;
        bool is_key = i < MAX_KEY_COLUMNS;

        if (operation != SQLITE_INSERT)
            sqlite3_preupdate_old(db, i, &old_value);
        if (operation != SQLITE_DELETE)
            sqlite3_preupdate_new(db, i, &new_value);
        if (old_value && new_value) {
            bool is_changed = !is_same_value(old_value, new_value);

            counts->changed_cells += is_changed;
            counts->changed_key_cells += is_changed && is_key;
        } else if (is_key) {
            counts->key_checksum += hash_value(old_value ? old_value : new_value);
        }
    }
}

void oracle_count_writes(sqlite3 *db, WriteCounts *counts)
{
    sqlite3_preupdate_hook(db, counts ? count_write : nullptr, counts);
}

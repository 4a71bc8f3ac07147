#include "db/row_source.h"

#include "db/connection.h"

static bool step_statement(void *stmt, bool *ok, Error *err)
{
    return connection_next_row(stmt, ok, err);
}

static size_t get_column_count(void *stmt)
{
    return (size_t)sqlite3_column_count(stmt);
}

static const char *get_column_name(void *stmt, size_t column)
{
    const char *name = sqlite3_column_name(stmt, (int)column);
    return name ? name : "";
}

static bool get_cell(Value *out, void *stmt, size_t column, Error *err)
{
    return value_from_column(out, stmt, (int)column) ||
           error_set(err, ERR_LIMIT_EXCEEDED, "Read large values in parts, with substr().",
                     "the value of column %zu is too large to load into memory", column + 1);
}

RowSource row_source_from_statement(sqlite3_stmt *stmt)
{
    return (RowSource){step_statement, get_column_count, get_column_name, get_cell, stmt};
}

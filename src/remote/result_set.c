/* result_set.c: numbers and dates are read in the server's text format, which is lossless. A driver
 * returns each cell once and in column order, so the first access loads the entire row. */
#include "result_set.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr SQLSMALLINT MAX_COLUMN_NAME_LENGTH = 1024;
constexpr size_t INITIAL_CHUNK_BYTES = 4096;

static const char DIGITS[] = "0123456789";

typedef enum {
    CELL_TEXT,
    CELL_BLOB,
    CELL_EXACT_NUMBER,
    CELL_DOUBLE,
    CELL_FLOAT,
    CELL_BIT
} CellFormat;

static CellFormat get_cell_format(const ResultSet *result_set, SQLSMALLINT type)
{
    switch (type) {
    case SQL_TINYINT:
    case SQL_SMALLINT:
    case SQL_INTEGER:
    case SQL_BIGINT:
    case SQL_DECIMAL:
    case SQL_NUMERIC:
        return CELL_EXACT_NUMBER;
    case SQL_FLOAT:
    case SQL_DOUBLE:
        return result_set->remote->profile->reports_decimal_as_float ? CELL_EXACT_NUMBER
                                                                     : CELL_DOUBLE;
    case SQL_REAL:
        return CELL_FLOAT;
    case SQL_BIT:
        return CELL_BIT;
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
        return CELL_BLOB;
    default:
        return CELL_TEXT;
    }
}

bool result_set_open(ResultSet **out, Remote *remote, Error *err)
{
    ResultSet *result_set = *out = remote->result_set =
        arena_allocate(remote->arena, sizeof *result_set);
    SQLSMALLINT column_count = 0;

    odbc.NumResultCols(remote->statement, &column_count);
    result_set->remote = remote;
    result_set->column_count = (size_t)MAX_OF(column_count, 0);
    result_set->columns =
        arena_allocate(remote->arena, (result_set->column_count + 1) * sizeof *result_set->columns);
    for (size_t i = 0; i < result_set->column_count; i++) {
        SQLWCHAR name[MAX_COLUMN_NAME_LENGTH + 1] = {};
        SQLSMALLINT length;

        if (!SQL_SUCCEEDED(odbc.DescribeColW(
                remote->statement, (SQLUSMALLINT)(i + 1), name, MAX_COLUMN_NAME_LENGTH, &length,
                &result_set->columns[i].type, nullptr, nullptr, nullptr)))
            return remote_set_statement_error(remote, err);
        result_set->columns[i].name = odbc_convert_to_utf8(remote->arena, name);
    }
    return true;
}

void result_set_free(ResultSet *result_set)
{
    if (!result_set)
        return;
    buffer_free(&result_set->row);
    buffer_free(&result_set->utf16_cell);
    result_set->remote->result_set = nullptr;
}

/* Reads a cell in chunks. The driver NUL-terminates each chunk of a string, and reports the size
 * that remained before that chunk. */
static bool append_cell(Buffer *out, bool *is_null, Remote *remote, size_t column_index,
                        SQLSMALLINT c_type, Error *err)
{
    size_t terminator_size = c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : c_type == SQL_C_CHAR;

    *is_null = false;
    for (size_t chunk_size = INITIAL_CHUNK_BYTES;;) {
        SQLLEN remaining_size = 0;
        SQLRETURN status = odbc.GetData(remote->statement, (SQLUSMALLINT)(column_index + 1), c_type,
                                        buffer_reserve(out, chunk_size + terminator_size),
                                        (SQLLEN)(chunk_size + terminator_size), &remaining_size);
        if (status == SQL_NO_DATA)
            return true;
        if (!SQL_SUCCEEDED(status))
            return remote_set_statement_error(remote, err);
        *is_null = remaining_size == SQL_NULL_DATA;
        if (remaining_size != SQL_NO_TOTAL && remaining_size <= (SQLLEN)chunk_size) {
            out->length += (size_t)MAX_OF(remaining_size, 0);
            return true;
        }
        out->length += chunk_size;
        chunk_size =
            remaining_size == SQL_NO_TOTAL ? 2 * chunk_size : (size_t)remaining_size - chunk_size;
    }
}

/* Returns the shortest decimal that rounds to `float_value`: 0.1, not 0.10000000149. */
static double convert_float_to_double(float float_value)
{
    char string[32];
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        (void)snprintf(string, sizeof string, "%.*g", digits, (double)float_value);
        if (strtof(string, nullptr) == float_value)
            break;
    }
    return strtod(string, nullptr);
}

/* Leaves `value` as TEXT if it is not a number, such as NaN or a currency amount. */
static void parse_real(Value *value)
{
    char *end;
    double real = strtod(value->bytes, &end);
    if (end > value->bytes && !*end && !isnan(real))
        *value = (Value){.type = SQLITE_FLOAT, .real = real};
}

/* Normalizes ".5" and MySQL's zero padding in place. Requires one writable byte before `string`. */
static void parse_exact_number(Value *value, char *string)
{
    bool is_negative = *string == '-';
    char *integer_part = string + is_negative,
         *decimal_point = integer_part + strspn(integer_part, DIGITS);
    char *end = *decimal_point == '.' ? decimal_point + 1 + strspn(decimal_point + 1, DIGITS)
                                      : decimal_point;

    if (*end || end == integer_part || end[-1] == '.')
        return;
    errno = 0;
    long long integer = strtoll(string, nullptr, 10);
    if (end == decimal_point && errno == 0) {
        *value = (Value){.type = SQLITE_INTEGER, .integer = integer};
        return;
    }
    integer_part += strspn(integer_part, "0");
    if (integer_part == decimal_point)
        *--integer_part = '0';
    if (is_negative)
        *--integer_part = '-';
    *value = (Value){
        .type = VALUE_DECIMAL, .bytes = integer_part, .length = (size_t)(end - integer_part)};
}

static void decode_cell(Value *value, CellFormat format, char *bytes)
{
    float float_value;

    value->bytes = bytes;
    if (format == CELL_EXACT_NUMBER) {
        parse_exact_number(value, bytes);
    } else if (format == CELL_DOUBLE) {
        parse_real(value);
    } else if (format == CELL_BIT) {
        /* MariaDB sends a stored bit as a byte, and a computed one as a digit. */
        *value = (Value){.type = SQLITE_INTEGER, .integer = *bytes & 1};
    } else if (format == CELL_FLOAT) {
        memcpy(&float_value, bytes, sizeof float_value);
        *value = isnan(float_value)
                     ? value_from_string("NaN")
                     : (Value){.type = SQLITE_FLOAT, .real = convert_float_to_double(float_value)};
    }
}

static bool load_cell(ResultSet *result_set, size_t index, Error *err)
{
    static const SQLSMALLINT c_types[] = {
        [CELL_TEXT] = SQL_C_CHAR,   [CELL_BLOB] = SQL_C_BINARY, [CELL_EXACT_NUMBER] = SQL_C_CHAR,
        [CELL_DOUBLE] = SQL_C_CHAR, [CELL_FLOAT] = SQL_C_FLOAT, [CELL_BIT] = SQL_C_CHAR};
    ResultColumn *column = &result_set->columns[index];
    CellFormat format = get_cell_format(result_set, column->type);
    bool is_utf16 = format == CELL_TEXT && result_set->remote->profile->requires_utf16, is_null;
    Buffer *row = &result_set->row;

    /* Aligns the cell, since the driver may store a number in it, and leaves at least one byte
     * before it for parse_exact_number(). */
    size_t padding = sizeof(double) - row->length % sizeof(double);
    buffer_reserve(row, padding);
    column->offset = row->length += padding;
    result_set->utf16_cell.length = 0;
    if (!append_cell(is_utf16 ? &result_set->utf16_cell : row, &is_null, result_set->remote, index,
                     (SQLSMALLINT)(is_utf16 ? SQL_C_WCHAR : c_types[format]), err))
        return false;
    odbc_append_as_utf8(row, result_set->utf16_cell.data, result_set->utf16_cell.length);
    column->value = (Value){.type = format == CELL_BLOB ? SQLITE_BLOB : SQLITE_TEXT,
                            .length = row->length - column->offset};
    if (is_null)
        column->value.type = SQLITE_NULL;
    buffer_append_byte(row, '\0');
    return true;
}

static bool load_row(ResultSet *result_set, Error *err)
{
    result_set->row.length = 0;
    for (size_t i = 0; i < result_set->column_count; i++)
        if (!load_cell(result_set, i, err))
            return false;
    for (ResultColumn *column = result_set->columns;
         column < result_set->columns + result_set->column_count; column++)
        if (column->value.type != SQLITE_NULL)
            decode_cell(&column->value, get_cell_format(result_set, column->type),
                        result_set->row.data + column->offset);
    result_set->is_row_loaded = true;
    return true;
}

static bool next_row(void *context, bool *ok, Error *err)
{
    ResultSet *result_set = context;

    result_set->is_row_loaded = false;
    *ok = true;
    if (result_set->fetch_sql && result_set->batch_row_count == result_set->batch_size) {
        *ok =
            remote_execute(result_set->remote, (RemoteCommand){.sql = result_set->fetch_sql}, err);
        result_set->batch_row_count = 0;
    }
    result_set->batch_row_count++;
    return *ok && result_set->column_count > 0 && remote_fetch_row(result_set->remote, ok, err);
}

static size_t get_column_count(void *context)
{
    return ((ResultSet *)context)->column_count;
}

static const char *get_column_name(void *context, size_t column)
{
    return ((ResultSet *)context)->columns[column].name;
}

static bool get_cell(Value *out, void *context, size_t column, Error *err)
{
    ResultSet *result_set = context;
    if (!result_set->is_row_loaded && !load_row(result_set, err))
        return false;
    *out = result_set->columns[column].value;
    return true;
}

RowSource result_set_get_row_source(ResultSet *result_set)
{
    return (RowSource){next_row, get_column_count, get_column_name, get_cell, result_set};
}

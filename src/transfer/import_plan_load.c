/* Rows are inserted into an existing table one at a time, so that a constraint violation can report
 * its line number. A new table has no constraints and uses multi-row INSERTs, which are much
 * faster. */
#include "import_plan.h"

#include "csv_escape.h"

#include "db/connection.h"

#include <string.h>

constexpr size_t MAX_BATCH_VALUES = 512;
constexpr size_t MAX_BATCH_BYTES = 1 << 18;

typedef struct {
    const ImportPlan *plan;
    sqlite3 *db;
    ImportSource *source;
    Value *values; /* Row-major; one value per target column. */
    size_t row_count;
    size_t max_batch_rows;
    Buffer bytes; /* Storage for the batch's TEXT and BLOB values. */

    sqlite3_stmt *insert;
    sqlite3_stmt *update; /* IMPORT_UPSERT only. */
    size_t prepared_row_count;
    bool *is_omitted; /* Per target column: omitted from `insert` and `update`. */
} RowLoader;

static Value decode_blob(Buffer *bytes, const Value *text)
{
    size_t length = (text->length - strlen("X''")) / 2;
    char *destination = bytes->data + bytes->length;
    sodium_hex2bin((unsigned char *)destination, length, text->bytes + 2, 2 * length, nullptr,
                   nullptr, nullptr);
    bytes->length += length;
    return (Value){.type = SQLITE_BLOB, .bytes = destination, .length = length};
}

static Value convert_cell(RowLoader *loader, const TargetColumn *target)
{
    const SourceCell *cell = &loader->source->cells[target->cell_index];
    Value value = cell->value, number;
    if (cell->is_untyped && target->conversion != CONVERT_NONE) {
        NumberClass number_class =
            type_inference_parse_number(&number, &value, loader->plan->separator_index);
        if (number_class == NUMBER_EXACT ||
            (number_class == NUMBER_LOSSY && target->conversion == CONVERT_ANY))
            return number;
        if (csv_is_blob_literal(value.bytes, value.length))
            return decode_blob(&loader->bytes, &value);
    }
    if (value.type == SQLITE_TEXT || value.type == SQLITE_BLOB) {
        value.bytes = memcpy(loader->bytes.data + loader->bytes.length, value.bytes, value.length);
        loader->bytes.length += value.length;
    }
    return value;
}

/* Parameter N is `values[N - 1]`, even when columns are omitted. */
static void write_insert(Buffer *sql, const RowLoader *loader)
{
    const ImportPlan *plan = loader->plan;
    size_t column_count = 0;
    buffer_append_string(sql, "INSERT INTO main.");
    quote_append_identifier(sql, plan->table);
    for (size_t i = 0; i < plan->target_count; i++) {
        if (loader->is_omitted[i])
            continue;
        buffer_append_byte(sql, column_count++ ? ',' : '(');
        quote_append_identifier(sql, plan->targets[i].name);
    }
    buffer_append_string(sql, column_count ? ") VALUES " : " DEFAULT VALUES");
    for (size_t row = 0; column_count && row < loader->row_count; row++) {
        const char *separator = row ? ",(" : "(";
        for (size_t i = 0; i < plan->target_count; i++) {
            if (loader->is_omitted[i])
                continue;
            buffer_format(sql, "%s?%zu", separator, row * plan->target_count + i + 1);
            separator = ",";
        }
        buffer_append_byte(sql, ')');
    }
}

/* Appends "name"=?N for each key column if `selects_keys`, or else for each non-key column. Returns
 * the number of terms. */
static size_t write_equalities(Buffer *sql, const RowLoader *loader, bool selects_keys,
                               const char *separator)
{
    size_t count = 0;
    for (size_t i = 0; i < loader->plan->target_count; i++) {
        const TargetColumn *target = &loader->plan->targets[i];
        if (target->is_key != selects_keys || (!selects_keys && loader->is_omitted[i]))
            continue;
        buffer_append_string(sql, count++ ? separator : "");
        quote_append_identifier(sql, target->name);
        buffer_format(sql, "=?%zu", i + 1);
    }
    return count;
}

/* An upsert tries UPDATE first: INSERT ... ON CONFLICT would require every NOT NULL column, even
 * for an existing row. */
static void write_update(Buffer *sql, const RowLoader *loader)
{
    buffer_append_string(sql, "UPDATE main.");
    quote_append_identifier(sql, loader->plan->table);
    buffer_append_string(sql, " SET ");
    if (write_equalities(sql, loader, false, ",") == 0)
        write_equalities(sql, loader, true, ",");
    buffer_append_string(sql, " WHERE ");
    write_equalities(sql, loader, true, " AND ");
}

static bool prepare_statement(sqlite3_stmt **stmt, const RowLoader *loader,
                              void (*write_sql)(Buffer *, const RowLoader *), Error *err)
{
    Buffer sql = {};
    write_sql(&sql, loader);
    sqlite3_finalize(*stmt);
    bool ok = connection_prepare(stmt, loader->db, err, "%s", buffer_get_string(&sql));
    buffer_free(&sql);
    return ok;
}

static bool execute_statement(sqlite3_stmt *stmt, const RowLoader *loader, Error *err)
{
    int code = SQLITE_OK, parameter_count = sqlite3_bind_parameter_count(stmt);
    for (int i = 0; i < parameter_count && code == SQLITE_OK; i++)
        code = value_bind(stmt, i + 1, &loader->values[i]);
    bool ok = (code == SQLITE_OK && sqlite3_step(stmt) == SQLITE_DONE) ||
              connection_get_error(loader->db, err);
    sqlite3_reset(stmt);
    return ok;
}

static bool flush_batch(RowLoader *loader, Error *err)
{
    if (loader->row_count == 0)
        return true;
    bool is_upsert = loader->source->options->mode == IMPORT_UPSERT;
    bool ok = loader->prepared_row_count == loader->row_count ||
              (prepare_statement(&loader->insert, loader, write_insert, err) &&
               (!is_upsert || prepare_statement(&loader->update, loader, write_update, err)));
    ok = ok && (!is_upsert || execute_statement(loader->update, loader, err)) &&
         ((is_upsert && sqlite3_changes(loader->db) > 0) ||
          execute_statement(loader->insert, loader, err));
    loader->prepared_row_count = loader->row_count;
    loader->row_count = loader->bytes.length = 0;
    return ok || loader->plan->creates_table ||
           error_add_context(err, "line %lld", (long long)loader->source->line);
}

/* A column whose key is missing from the JSON object gets its default value, or is unchanged by an
 * upsert. */
static void update_omitted_columns(RowLoader *loader)
{
    for (size_t i = 0; i < loader->plan->target_count; i++) {
        bool is_absent = loader->source->cells[loader->plan->targets[i].cell_index].is_absent;
        if (loader->is_omitted[i] != is_absent)
            loader->prepared_row_count = 0;
        loader->is_omitted[i] = is_absent;
    }
}

static bool add_row(RowLoader *loader, Error *err)
{
    const ImportPlan *plan = loader->plan;
    size_t row_bytes = 0;
    for (size_t i = 0; i < plan->target_count; i++)
        row_bytes += loader->source->cells[plan->targets[i].cell_index].value.length;

    /* `bytes` may be reallocated only while the batch is empty, because values point into it. */
    if (loader->bytes.length + row_bytes > MAX_BATCH_BYTES && !flush_batch(loader, err))
        return false;
    if (loader->row_count == 0)
        buffer_reserve(&loader->bytes, MAX_OF(row_bytes, MAX_BATCH_BYTES));
    if (!plan->creates_table)
        update_omitted_columns(loader);
    Value *row = loader->values + loader->row_count++ * plan->target_count;
    for (size_t i = 0; i < plan->target_count; i++)
        row[i] = convert_cell(loader, &plan->targets[i]);
    return loader->row_count < loader->max_batch_rows || flush_batch(loader, err);
}

bool import_plan_load_rows(const ImportPlan *plan, sqlite3 *db, ImportSource *source, Error *err)
{
    Arena arena = {};
    RowLoader loader = {.plan = plan, .db = db, .source = source, .max_batch_rows = 1};
    if (plan->creates_table)
        loader.max_batch_rows = MAX_OF(MAX_BATCH_VALUES / plan->target_count, 1);
    loader.values =
        arena_allocate(&arena, loader.max_batch_rows * plan->target_count * sizeof(Value));
    loader.is_omitted = arena_allocate(&arena, plan->target_count * sizeof(bool));
    bool ok = source_rewind(source, err);
    while (ok && source_read_row(source, &ok, err))
        ok = add_row(&loader, err);
    ok = ok && flush_batch(&loader, err);
    sqlite3_finalize(loader.insert);
    sqlite3_finalize(loader.update);
    buffer_free(&loader.bytes);
    arena_free(&arena);
    return ok;
}

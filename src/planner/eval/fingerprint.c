#include "fingerprint.h"

#include "db/rows.h"
#include "sql/lexer.h"
#include "json/reader.h"

#include <math.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Fingerprint *fingerprint;
    int64_t max_rows;
    bool has_header; /* The header row of the current page has been received. */
    Buffer row;
} FingerprintBuilder;

/* Rounds to 12 digits, because a floating-point sum depends on the order of its terms. An integral
 * value is encoded as an integer, so that 3.0 equals 3. */
static void encode_real(Buffer *out, double real)
{
    char rounded[32];

    (void)snprintf(rounded, sizeof rounded, "%.12g", real);
    real = real == floor(real) ? real : strtod(rounded, nullptr);
    if (real == floor(real) && fabs(real) < 0x1p63)
        buffer_format(out, "n%lld;", (long long)real);
    else
        buffer_format(out, "n%s;", rounded);
}

static void encode_cell(Buffer *out, const Value *cell)
{
    if (cell->type == SQLITE_NULL) {
        buffer_append_byte(out, ';');
    } else if (cell->type == SQLITE_INTEGER) {
        buffer_format(out, "n%lld;", (long long)cell->integer);
    } else if (cell->type == SQLITE_FLOAT) {
        encode_real(out, cell->real);
    } else {
        buffer_format(out, "%c%zu:", cell->type == SQLITE_TEXT ? 't' : 'b', cell->length);
        buffer_append(out, cell->bytes, cell->length);
    }
}

static void hash_row(uint64_t hash[2], const Buffer *row)
{
    crypto_generichash((unsigned char *)hash, 2 * sizeof *hash, (const unsigned char *)row->data,
                       row->length, nullptr, 0);
}

static bool add_row(void *context, const Value *cells, size_t count, Error *err)
{
    FingerprintBuilder *builder = context;
    Fingerprint *fingerprint = builder->fingerprint;
    uint64_t hash[2];

    fingerprint->column_count = count;
    if (!builder->has_header)
        return builder->has_header = true;
    if (fingerprint->row_count++ == builder->max_rows)
        return error_set(err, ERR_LIMIT_EXCEEDED, "", "more rows than the reference");
    builder->row.length = 0;
    for (size_t i = 0; i < count; i++)
        encode_cell(&builder->row, &cells[i]);
    hash_row(hash, &builder->row);
    fingerprint->unordered_hash[0] += hash[0];
    fingerprint->unordered_hash[1] += hash[1];
    buffer_append(&builder->row, fingerprint->ordered_hash, sizeof fingerprint->ordered_hash);
    hash_row(fingerprint->ordered_hash, &builder->row);
    return true;
}

bool fingerprint_compute(Fingerprint *out, const ToolClient *client, const char *sql,
                         int64_t max_rows, Error *err)
{
    FingerprintBuilder builder = {.fingerprint = out, .max_rows = max_rows};
    RowSink sink = {add_row, &builder};
    ToolClient sink_client = *client;
    Buffer arguments = {};
    bool ok, has_more;

    *out = (Fingerprint){};
    sink_client.call.row_sink = &sink;
    do {
        Arena arena = {};
        JsonSpan reply;
        arguments.length = 0;
        builder.has_header = false;
        json_write_string(&arguments, "sql", sql);
        json_write_integer(&arguments, "offset", out->row_count);
        ok = tool_client_call(&reply, &arena, &sink_client, "query", buffer_get_string(&arguments),
                              err);
        has_more = ok && json_span_is_member_true(reply, "truncated");
        arena_free(&arena);
    } while (has_more);
    buffer_free(&arguments);
    buffer_free(&builder.row);
    return ok;
}

static bool has_top_level_order_by(const char *sql)
{
    Lexer lexer = lexer_init(sql, strlen(sql));
    int depth = 0;

    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        if (depth == 0 && token_is_keyword(token, "ORDER"))
            return true;
    }
    return false;
}

const char *fingerprint_describe_difference(const Fingerprint *actual, const Fingerprint *reference,
                                            const char *reference_sql)
{
    if (actual->column_count != reference->column_count)
        return "the column count differs from the reference";
    if (actual->row_count != reference->row_count)
        return "fewer rows than the reference";
    if (memcmp(actual->unordered_hash, reference->unordered_hash, sizeof actual->unordered_hash) !=
        0)
        return "the values differ from the reference";
    if (has_top_level_order_by(reference_sql) &&
        memcmp(actual->ordered_hash, reference->ordered_hash, sizeof actual->ordered_hash) != 0)
        return "the row order differs from the reference";
    return nullptr;
}

#include "listing.h"

#include "db/value.h"

#include <inttypes.h>

constexpr size_t MAX_ENTRY_BYTES = 112; /* Excluding its rows. */
constexpr size_t MIN_ROWS_BYTES = 256;

static size_t subtract_saturating(size_t budget, size_t used)
{
    return budget > used ? budget - used : 0;
}

void script_listing_begin(ScriptListing *listing, ScriptRun *run)
{
    const Script *script = run->script;
    size_t check_budget = run->verify && run->verify->child ? run->max_bytes / 4 : 0;
    size_t budget = subtract_saturating(run->max_bytes - check_budget, MAX_ENTRY_BYTES);
    size_t result_count = 0;

    for (size_t i = 0; i < script->count; i++)
        result_count += script->statements[i].returns_rows;

    size_t plain_budget = MIN_OF((script->count - result_count) * MAX_ENTRY_BYTES,
                                 result_count ? budget / 2 : budget);

    *listing = (ScriptListing){.out = &run->statements,
                               .plain_budget = plain_budget,
                               .row_budget = budget - plain_budget,
                               .remaining_result_count = result_count};
    listing->out->length = 0;
    json_open_array(listing->out, nullptr);
}

size_t script_listing_get_row_budget(const ScriptListing *listing)
{
    if (listing->row_budget < MAX_ENTRY_BYTES + MIN_ROWS_BYTES)
        return 0;
    return MAX_OF(
        subtract_saturating(listing->row_budget / listing->remaining_result_count, MAX_ENTRY_BYTES),
        MIN_ROWS_BYTES);
}

static void write_entry(ScriptListing *listing, const Statement *statement,
                        const StatementResult *result, const Buffer *rows)
{
    Buffer *out = listing->out;

    json_open_object(out, nullptr);
    if (listing->omitted_count > 0)
        json_write_integer(out, "statement", (int64_t)listing->statement_number);
    json_write_string(out, "kind", statement_kind_get_name(statement->kind));
    json_write_integer(out, "changes", result->changes);
    if (result->has_rowid)
        value_write_json(out, "lastInsertRowid",
                         &(Value){.type = SQLITE_INTEGER, .integer = result->rowid}, SIZE_MAX);
    if (rows->length > 0)
        json_write_raw(out, nullptr, rows->data, rows->length);
    json_close_object(out);
}

void script_listing_add(ScriptListing *listing, const Statement *statement,
                        const StatementResult *result, const Buffer *rows)
{
    size_t *budget = statement->returns_rows ? &listing->row_budget : &listing->plain_budget;
    bool is_within_budget = statement->returns_rows ? script_listing_get_row_budget(listing) > 0
                                                    : *budget >= MAX_ENTRY_BYTES;
    size_t start = listing->out->length;

    listing->statement_number++;
    listing->remaining_result_count -= statement->returns_rows;
    if (is_within_budget) {
        write_entry(listing, statement, result, rows);
        *budget = subtract_saturating(*budget, listing->out->length - start);
    } else {
        listing->omitted_count++;
        listing->omitted_changes += result->changes;
    }
}

void script_listing_end(ScriptListing *listing, Warnings *warnings)
{
    Buffer *out = listing->out;

    if (listing->omitted_count > 0) {
        json_open_object(out, nullptr);
        json_write_string(out, "kind", "omitted");
        json_write_integer(out, "count", listing->omitted_count);
        json_write_integer(out, "changes", listing->omitted_changes);
        json_close_object(out);
        warnings_add(warnings,
                     "The list of statements omits %" PRId64
                     " to stay within the response size limit.",
                     listing->omitted_count);
    }
    json_close_array(out);
}

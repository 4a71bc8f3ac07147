/* row_count.c: count(*) reads every page of a table and cannot be interrupted, so the size of the
 * table is estimated first.
 *
 * The estimate samples evenly spaced paths from the root of the b-tree to a leaf. The product of
 * the fan-outs along a path is an unbiased estimate of the pages and rows of the tree (Knuth's
 * estimator), for any distribution of keys. Pages come from the main file, which in WAL mode can be
 * stale or change concurrently. So their content is untrusted, and the result is always marked as
 * an estimate. */
#include "db/row_count.h"

#include "base/platform.h"
#include "db/connection.h"
#include "db/vfs/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { INTERIOR_INDEX = 2, INTERIOR_TABLE = 5, LEAF_INDEX = 10, LEAF_TABLE = 13 };
enum { CELL_COUNT_OFFSET = 3, LAST_CHILD_OFFSET = 8, CELL_POINTERS_OFFSET = 12 };

constexpr int MAX_TREE_DEPTH = 20;
constexpr int MIN_SAMPLES = 16;
constexpr int MAX_SAMPLES = 256;
constexpr int SMALL_TABLE_PAGES = 8;
constexpr int ROWS_PER_TIME_CHECK = 64;

/* The cost of count(*) on a file in the operating system's cache, with some margin. */
constexpr double SECONDS_PER_PAGE = 1e-6;
constexpr double SECONDS_PER_BYTE = 0.4e-9;

typedef struct {
    double page_count;
    double row_count;
} TreeSize;

bool row_counter_init(RowCounter *out, sqlite3 *db, const Schema *schema, double seconds,
                      Error *err)
{
    int64_t page_size = 0;
    bool ok = connection_query_integer(&page_size, db, err, "PRAGMA main.page_size");
    *out = (RowCounter){db, schema, (size_t)page_size, platform_get_monotonic_seconds() + seconds};
    return ok;
}

/* Returns half of the remaining seconds, so that later tables also have a budget. */
static double get_table_budget(const RowCounter *counter)
{
    return (counter->deadline - platform_get_monotonic_seconds()) / 2;
}

static uint32_t read_big_endian(const unsigned char *bytes, size_t size)
{
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* Returns 0 if `page` is malformed. */
static uint32_t get_child_page(const unsigned char *page, size_t page_size, size_t child,
                               size_t cell_count)
{
    if (child >= cell_count)
        return read_big_endian(page + LAST_CHILD_OFFSET, 4);
    size_t pointer = CELL_POINTERS_OFFSET + 2 * child;
    size_t cell = pointer + 2 <= page_size ? read_big_endian(page + pointer, 2) : page_size;
    return cell + 4 <= page_size ? read_big_endian(page + cell, 4) : 0;
}

/* Estimates the tree from the path to the leaf at `position`, from 0 (first) to 1 (last). */
static TreeSize sample_path(const RowCounter *counter, unsigned char *page, uint32_t number,
                            double position)
{
    sqlite3_file *file = file_from_connection(counter->db);
    TreeSize size = {};
    double pages_at_level = 1;
    Error ignored;

    for (int depth = 0; depth < MAX_TREE_DEPTH && number > 1 && file && file->pMethods; depth++) {
        uint64_t offset = (uint64_t)(number - 1) * counter->page_size;
        if (!file_read(file, page, counter->page_size, offset, &ignored))
            break;
        size_t cell_count = read_big_endian(page + CELL_COUNT_OFFSET, 2);
        size.page_count += pages_at_level;
        if (page[0] == LEAF_TABLE || page[0] == LEAF_INDEX || page[0] == INTERIOR_INDEX)
            size.row_count += pages_at_level * (double)cell_count;
        if (page[0] != INTERIOR_TABLE && page[0] != INTERIOR_INDEX)
            break;

        double child = 0;
        position = modf(position * (double)(cell_count + 1), &child);
        pages_at_level *= (double)(cell_count + 1);
        number = get_child_page(page, counter->page_size, (size_t)child, cell_count);
    }
    return size;
}

/* Golden-ratio steps space the samples evenly for any sample count. */
static TreeSize estimate_tree_size(const RowCounter *counter, const SchemaObject *table)
{
    static const double golden_step = 0.6180339887498949;
    unsigned char *page = memory_allocate(counter->page_size);
    double stop_time = platform_get_monotonic_seconds() + get_table_budget(counter) / 16;
    TreeSize sum = {};
    int sample_count = 0;

    while (sample_count < MIN_SAMPLES ||
           (sample_count < MAX_SAMPLES && platform_get_monotonic_seconds() < stop_time)) {
        double position = fmod(0.5 + sample_count++ * golden_step, 1);
        TreeSize sample = sample_path(counter, page, (uint32_t)table->root_page, position);
        sum.page_count += sample.page_count;
        sum.row_count += sample.row_count;
        if (sum.page_count <= SMALL_TABLE_PAGES || sum.page_count / sample_count <= sample_count)
            break; /* An exact count is now no slower than further samples. */
    }
    free(page);
    return (TreeSize){sum.page_count / sample_count, fmin(sum.row_count / sample_count, 1e15)};
}

/* Reads at least ROWS_PER_TIME_CHECK rows, and continues until `stop_time`. The count is exact if
 * it reaches the end of the table. */
static bool count_by_stepping(RowCount *out, const RowCounter *counter, const SchemaObject *table,
                              double stop_time, Error *err)
{
    sqlite3_stmt *rows = nullptr;
    bool ok = connection_prepare(&rows, counter->db, err, "SELECT 1 FROM main.\"%w\" NOT INDEXED",
                                 table->name);
    *out = (RowCount){};
    while (ok && !out->is_estimate && connection_next_row(rows, &ok, err))
        out->is_estimate = ++out->count % ROWS_PER_TIME_CHECK == 0 &&
                           platform_get_monotonic_seconds() >= stop_time;
    sqlite3_finalize(rows);
    return ok;
}

/* Uses the shadow table that has one row per row of `table`. Returns 0 if there is none. */
static double estimate_virtual_rows(const RowCounter *counter, const SchemaObject *table)
{
    static const char *const suffixes[] = {"_docsize", "_content", "_rowid"};
    const Schema *schema = counter->schema;
    for (size_t i = 0; i < schema->count; i++) {
        const SchemaObject *shadow = &schema->objects[i];
        for (size_t j = 0; shadow->owner == table && j < COUNT_OF(suffixes); j++)
            if (strcmp(shadow->name + strlen(table->name), suffixes[j]) == 0)
                return estimate_tree_size(counter, shadow).row_count;
    }
    return 0;
}

/* An index is faster to count, but may need a missing collation. */
static bool count_exactly(RowCount *out, sqlite3 *db, const char *table, Error *err)
{
    static const char sql[] = "SELECT count(*) FROM main.\"%w\" %s";
    *out = (RowCount){};
    return connection_query_integer(&out->count, db, err, sql, table, "") ||
           connection_query_integer(&out->count, db, err, sql, table, "NOT INDEXED");
}

bool count_rows(RowCount *out, const RowCounter *counter, const SchemaObject *table, Error *err)
{
    double budget = get_table_budget(counter);
    double page_seconds = SECONDS_PER_PAGE + SECONDS_PER_BYTE * (double)counter->page_size;
    TreeSize size = table->module ? (TreeSize){} : estimate_tree_size(counter, table);
    if (!table->module &&
        (size.page_count <= SMALL_TABLE_PAGES || size.page_count * page_seconds <= budget))
        return count_exactly(out, counter->db, table->name, err);

    /* Reading a few rows also detects a large table that was emptied since the last checkpoint. */
    double stop_time = table->module ? platform_get_monotonic_seconds() + budget : 0;
    if (!count_by_stepping(out, counter, table, stop_time, err))
        return false;
    if (out->is_estimate) {
        double estimate = table->module ? estimate_virtual_rows(counter, table) : size.row_count;
        out->count = MAX_OF(out->count, (int64_t)estimate);
    }
    return true;
}

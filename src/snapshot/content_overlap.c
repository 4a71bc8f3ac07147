#include "content_overlap.h"

#include "checksum.h"

#include "base/number_map.h"
#include "db/connection.h"
#include "db/value.h"
#include "db/vfs/overlay.h"

#include <stdlib.h>
#include <string.h>

/* The limits of the sample of one table. */
constexpr int MAX_SAMPLE_ROWS = 256;
constexpr size_t MAX_SAMPLE_BYTES = 256 << 10;

/* A row's prefix still identifies it after its table is renamed or gains a column. */
constexpr int PREFIX_COLUMN_COUNT = 2;

/* Each NumberMap here is a set of hashes. */
typedef struct {
    uint64_t schema_hash;
    NumberMap table_names;
    NumberMap columns;            /* Table name and column name. */
    NumberMap column_lists;       /* All column names of a table. */
    NumberMap empty_column_lists; /* The same, for the tables without rows. */
    NumberMap row_prefixes;
    LIST(NumberMap) table_rows; /* For each table with rows: table name and all values. */
    NumberMap all_rows;
} ContentSample;

static uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length)
{
    uint64_t parts[] = {seed, checksum_bytes(bytes, length)};
    return checksum_bytes(parts, sizeof parts) | 1;
}

static uint64_t hash_string(uint64_t seed, const char *string)
{
    return hash_bytes(seed, string, strlen(string));
}

static void add_hash(NumberMap *set, uint64_t hash)
{
    *number_map_get_or_insert(set, hash) = true;
}

static size_t count_shared_hashes(const NumberMap *set, const NumberMap *other)
{
    size_t count = 0;
    for (size_t i = 0; i < set->capacity; i++)
        count += set->slots[i].key && number_map_get(other, set->slots[i].key);
    return count;
}

/* True if the last error on `db` is due to a corrupt table, or to one that needs an
 * application-defined function. Such a table is excluded from the sample. */
static bool is_unreadable_content(sqlite3 *db)
{
    int code = sqlite3_errcode(db) & 0xff;
    return code == SQLITE_ERROR || code == SQLITE_CORRUPT || code == SQLITE_NOTADB ||
           code == SQLITE_TOOBIG;
}

static bool sample_rows(NumberMap *rows, ContentSample *sample, sqlite3_stmt *stmt,
                        uint64_t name_hash, Error *err)
{
    int column_count = sqlite3_column_count(stmt);
    bool ok = true;
    for (size_t byte_count = 0;
         byte_count < MAX_SAMPLE_BYTES && connection_next_row(stmt, &ok, err);) {
        uint64_t hash = 0;
        for (int i = 0; i < column_count; i++) {
            Value value = {};
            if (!value_from_column(&value, stmt, i))
                return connection_get_error(sqlite3_db_handle(stmt), err);
            bool has_bytes = value.type == SQLITE_TEXT || value.type == SQLITE_BLOB;
            size_t length = has_bytes                   ? value.length
                            : value.type == SQLITE_NULL ? 0
                                                        : sizeof value.integer;
            hash = hash_bytes(hash + (uint64_t)value.type,
                              has_bytes ? (const void *)value.bytes : &value.integer, length);
            byte_count += length;
            if (i + 1 == MIN_OF(column_count, PREFIX_COLUMN_COUNT))
                add_hash(&sample->row_prefixes, hash);
        }
        hash = hash_bytes(name_hash, &hash, sizeof hash);
        add_hash(rows, hash);
        add_hash(&sample->all_rows, hash);
    }
    return ok;
}

static bool sample_table(ContentSample *sample, sqlite3 *db, const char *name, bool with_rows,
                         Error *err)
{
    sqlite3_stmt *stmt;
    NumberMap rows = {};
    uint64_t name_hash = hash_string(0, name), columns_hash = 1;
    add_hash(&sample->table_names, name_hash);
    bool ok = connection_prepare(&stmt, db, err, "SELECT * FROM \"%w\" NOT INDEXED LIMIT %d", name,
                                 MAX_SAMPLE_ROWS);
    for (int i = 0; ok && i < sqlite3_column_count(stmt); i++) {
        const char *column = sqlite3_column_name(stmt, i);
        if (!column)
            exit_out_of_memory();
        add_hash(&sample->columns, hash_string(name_hash, column));
        columns_hash = hash_string(columns_hash, column);
    }
    ok = (ok && (!with_rows || sample_rows(&rows, sample, stmt, name_hash, err))) ||
         is_unreadable_content(db);
    if (stmt)
        add_hash(&sample->column_lists, columns_hash);
    else
        add_hash(&sample->columns, name_hash);
    if (rows.count)
        LIST_PUSH(sample->table_rows, rows);
    else if (with_rows)
        add_hash(&sample->empty_column_lists, columns_hash);
    sqlite3_finalize(stmt);
    return ok;
}

/* Virtual tables and their shadow tables count only towards `schema_hash`. */
static bool sample_database(ContentSample *sample, PageSource *pages, bool with_rows, Error *err)
{
    sqlite3 *db;
    sqlite3_stmt *objects = nullptr;
    bool ok = overlay_open_reader(&db, pages, err) &&
              connection_prepare(
                  &objects, db, err,
                  "WITH virtual(prefix) AS MATERIALIZED"
                  " (SELECT name || '_' FROM sqlite_schema WHERE type = 'table' AND rootpage = 0)"
                  " SELECT name, sql, type = 'table' AND rootpage > 0 AND NOT EXISTS"
                  " (SELECT 1 FROM virtual WHERE instr(name, prefix) = 1)"
                  " FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*'");
    while (ok && connection_next_row(objects, &ok, err)) {
        sample->schema_hash += hash_string(0, connection_get_text(objects, 1));
        if (sqlite3_column_int(objects, 2))
            ok = sample_table(sample, db, connection_get_text(objects, 0), with_rows, err);
    }
    ok = ok || err->code == ERR_NOT_A_DATABASE || err->code == ERR_UNSUPPORTED_SCHEMA;
    sqlite3_finalize(objects);
    sqlite3_close(db);
    return ok;
}

static void free_sample(ContentSample *sample)
{
    for (size_t i = 0; i < sample->table_rows.count; i++)
        number_map_free(&sample->table_rows.items[i]);
    free(sample->table_rows.items);
    number_map_free(&sample->table_names);
    number_map_free(&sample->columns);
    number_map_free(&sample->column_lists);
    number_map_free(&sample->empty_column_lists);
    number_map_free(&sample->row_prefixes);
    number_map_free(&sample->all_rows);
}

bool content_measure_overlap(ContentOverlap *out, PageSource *before, PageSource *after,
                             bool with_rows, Error *err)
{
    ContentSample old_sample = {}, new_sample = {};
    bool ok = sample_database(&old_sample, before, with_rows, err) &&
              sample_database(&new_sample, after, with_rows, err);
    size_t shared_table_count =
        count_shared_hashes(&old_sample.table_names, &new_sample.table_names);
    *out = (ContentOverlap){
        .is_same_schema = old_sample.schema_hash == new_sample.schema_hash,
        .added_table_count = new_sample.table_names.count - shared_table_count,
        .removed_table_count = old_sample.table_names.count - shared_table_count,
        .shared_table_count = shared_table_count,
        .shares_column =
            count_shared_hashes(&old_sample.columns, &new_sample.columns) ||
            count_shared_hashes(&old_sample.empty_column_lists, &new_sample.column_lists) ||
            count_shared_hashes(&old_sample.column_lists, &new_sample.empty_column_lists),
        .had_rows = old_sample.table_rows.count > 0,
        .shares_row_prefix =
            count_shared_hashes(&old_sample.row_prefixes, &new_sample.row_prefixes) > 0,
    };
    for (size_t i = 0; i < old_sample.table_rows.count; i++) {
        const NumberMap *rows = &old_sample.table_rows.items[i];
        out->retained_fraction += (double)count_shared_hashes(rows, &new_sample.all_rows) /
                                  (double)(rows->count * old_sample.table_rows.count);
    }
    free_sample(&old_sample);
    free_sample(&new_sample);
    return ok;
}

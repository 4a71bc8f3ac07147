/* Exports random tables of edge-case values, and imports each file into a new table. */
#include "support/support.h"

#include <math.h>
#include <sqlite3.h>

static uint64_t get_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed >> 33;
}

static void append_text_literal(Buffer *sql, uint64_t *seed)
{
    static const char *const fragments[] = {
        ",",    ";",  "\t",  "|",   "\"",      "''", "\n",
        "\r",   " ",  "=",   "-",   "@",       "0",  "1",
        "234",  ".",  "e+5", "\\N", "X''00''", "é",  "\xEF\xBB\xBF",
        "sep=", "{}", "a"};
    buffer_append_byte(sql, '\'');
    for (uint64_t remaining_count = get_random(seed) % 5; remaining_count > 0; remaining_count--)
        buffer_append_string(sql, fragments[get_random(seed) % COUNT_OF(fragments)]);
    buffer_append_string(sql, get_random(seed) % 20 ? "'" : "' || char(0)");
}

static void append_value(Buffer *sql, int type, uint64_t *seed)
{
    uint64_t number = get_random(seed);
    if (number % 4 == 0)
        buffer_append_string(sql, "NULL");
    else if (type == SQLITE_TEXT)
        append_text_literal(sql, seed);
    else if (type == SQLITE_INTEGER)
        buffer_format(sql, "%lld", (long long)*seed / (1LL << number % 63));
    else if (type == SQLITE_BLOB)
        buffer_format(sql, "substr(x'00ff0a222c', 1, %d)", (int)(number % 6));
    else if (number % 3 == 0)
        buffer_format(sql, "%d / 1000.0", (int)(number % 20000) - 10000);
    else
        buffer_format(sql, "%.17e * %s", ldexp((double)number, (int)(number % 2000) - 1070),
                      number % 23 ? "1" : "-9e999");
}

static void create_random_table(uint64_t seed, size_t row_count)
{
    static const char *const names[] = {"a", "\"b, c\"", "\"=d\"", "\" e\""};
    size_t column_count = 1 + get_random(&seed) % COUNT_OF(names);
    int types[COUNT_OF(names)];
    Buffer sql = {};
    buffer_append_string(&sql,
                         "DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS back; CREATE TABLE t(");
    for (size_t i = 0; i < column_count; i++) {
        types[i] = get_random(&seed) % 3 ? 1 + (int)(get_random(&seed) % 4) : SQLITE_TEXT;
        buffer_format(&sql, "%s%s", i ? "," : "", names[i]);
    }
    for (size_t cell = 0; cell < row_count * column_count; cell++) {
        buffer_append_string(&sql, cell == 0             ? "); INSERT INTO t VALUES ("
                                   : cell % column_count ? ","
                                                         : "),(");
        append_value(&sql, types[cell % column_count], &seed);
    }
    buffer_append_byte(&sql, ')');
    fixture_exec("a.db", buffer_get_string(&sql));
    buffer_free(&sql);
}

static void test_export_then_import_preserves_values_in_every_format(void **)
{
    static const char *const formats[] = {"csv", "tsv", "json", "jsonl"};
    Server *server = server_start("--files . a.db");
    for (unsigned seed = 0; seed < 200; seed++) {
        const char *format = formats[seed % COUNT_OF(formats)];
        scratch_set_case_label("seed %u", seed);
        create_random_table(seed, seed < COUNT_OF(formats) ? 12000 : 1 + seed % 13);
        assert_ok(server_call(server, "export_file",
                              "{`path`:`f.%s`,`sql`:`SELECT * FROM t`,`overwrite`:true}", format));
        assert_ok(server_call(server, "import_file", "{`path`:`f.%s`,`table`:`back`}", format));
        assert_rows("a.db", "SELECT name FROM pragma_table_info('back')",
                    fixture_query_rows("a.db", "SELECT name FROM pragma_table_info('t')"));
        assert_rows("a.db", "SELECT rowid, * FROM t EXCEPT SELECT rowid, * FROM back", "");
        assert_rows("a.db", "SELECT rowid, * FROM back EXCEPT SELECT rowid, * FROM t", "");
        assert_rows("a.db", "SELECT typeof(a) FROM back",
                    fixture_query_rows("a.db", "SELECT typeof(a) FROM t"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_export_then_import_preserves_values_in_every_format),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

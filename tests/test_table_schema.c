/* Loading the columns, indexes and foreign keys of a table. */
#include "support/support.h"

#include "db/table_schema.h"

static const char SCHEMA[] =
    "CREATE TABLE parent(a, b, c, PRIMARY KEY (c, c, a)) WITHOUT ROWID;"
    "CREATE TABLE child(x REFERENCES other(id), y, z, FOREIGN KEY (y, z) REFERENCES parent);"
    "CREATE UNIQUE INDEX first ON child(x COLLATE NOCASE, y + 1) WHERE z;"
    "CREATE INDEX second ON child(z);"
    "CREATE TABLE pragma_foreign_key_list(x)";

static sqlite3 *open_database(void)
{
    fixture_exec("a.db", SCHEMA);
    return fixture_open("a.db");
}

static bool free_table(void *table)
{
    table_schema_free(table);
    return true;
}

static const TableSchema *load_table(const char *name, unsigned parts)
{
    static TableSchema table;
    assert_true(table_schema_load_parts(&table, scratch_get_arena(), open_database(), name, parts,
                                        &(Error){}));
    scratch_defer(free_table, &table);
    return &table;
}

/* Returns `names` separated by spaces, with "-" for nullptr. */
static const char *join_names(StringVector names)
{
    const char *joined = "";
    for (size_t i = 0; i < names.count; i++)
        joined =
            scratch_format("%s%s%s", joined, i ? " " : "", names.items[i] ? names.items[i] : "-");
    return joined;
}

static void test_load_columns_only_leaves_other_parts_empty(void **)
{
    const TableSchema *table = load_table("child", TABLE_PART_COLUMNS);
    assert_int_equal(table->columns.count, 3);
    assert_int_equal(table->indexes.count + table->foreign_keys.count, 0);
}

static void test_load_repeated_key_column_lists_it_once(void **)
{
    assert_string_equal(join_names(load_table("parent", TABLE_PART_COLUMNS)->primary_key), "c a");
}

static void test_load_indexes_returns_declaration_order(void **)
{
    const TableSchema *table = load_table("child", TABLE_PART_INDEXES | TABLE_PART_INDEX_COLUMNS);
    assert_int_equal(table->indexes.count, 2);
    assert_string_equal(join_names(table->indexes.items[0].columns), "x -");
    assert_true(table->indexes.items[0].is_unique && table->indexes.items[0].is_partial);
    assert_string_equal(join_names(table->indexes.items[1].columns), "z");
}

static void test_load_foreign_key_without_parent_columns_has_no_references(void **)
{
    const TableSchema *table = load_table("child", TABLE_PART_FOREIGN_KEYS);
    assert_int_equal(table->foreign_keys.count, 2);
    assert_string_equal(join_names(table->foreign_keys.items[1].references), "");
}

static void test_load_implicit_references_returns_parent_key(void **)
{
    const TableSchema *table =
        load_table("child", TABLE_PART_FOREIGN_KEYS | TABLE_PART_IMPLICIT_REFERENCES);
    assert_int_equal(table->foreign_keys.count, 2);
    assert_string_equal(join_names(table->foreign_keys.items[1].references), "c a");
}

static void test_load_index_columns_ends_with_rowid(void **)
{
    IndexColumns columns;
    assert_true(table_schema_load_index_columns(&columns, scratch_get_arena(), open_database(),
                                                "first", &(Error){}));
    assert_int_equal(columns.count, 3);
    assert_string_equal(columns.items[0].collation, "NOCASE");
    assert_true(columns.items[2].is_rowid && !columns.items[2].is_key);
}

static void test_list_references_with_shadowed_pragma_function_returns_all_keys(void **)
{
    TableReferences keys;
    assert_true(table_schema_list_references(&keys, scratch_get_arena(), open_database(), nullptr,
                                             &(Error){}));
    assert_int_equal(keys.count, 2);
    assert_string_equal(
        scratch_format("%s.%s %s", keys.items[0].child, keys.items[0].column, keys.items[0].parent),
        "child.y parent");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_load_columns_only_leaves_other_parts_empty),
        SCRATCH_TEST(test_load_repeated_key_column_lists_it_once),
        SCRATCH_TEST(test_load_indexes_returns_declaration_order),
        SCRATCH_TEST(test_load_foreign_key_without_parent_columns_has_no_references),
        SCRATCH_TEST(test_load_implicit_references_returns_parent_key),
        SCRATCH_TEST(test_load_index_columns_ends_with_rowid),
        SCRATCH_TEST(test_list_references_with_shadowed_pragma_function_returns_all_keys),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* The generator's table definitions: read from a database, generated, and formatted as SQL. */
#include "support/serial_generator.h"

#include <string.h>

static GeneratedColumn *find_column(GeneratedTable *table, const char *name)
{
    int index = 0;

    while (index + 1 < table->column_count && strcmp(table->columns[index].name, name) != 0)
        index++;
    return &table->columns[index];
}

static void read_constraints(GeneratedTable *table, sqlite3 *db)
{
    enum { KEY_PARENT = 2, KEY_COLUMN = 3, KEY_ON_DELETE = 6 };
    enum { INDEX_NAME = 1, INDEX_ORIGIN = 3, INDEX_COLUMN = 2 };
    OracleRows keys = oracle_query_rows(db, "PRAGMA foreign_key_list(%Q)", table->name);
    OracleRows indexes = oracle_query_rows(db, "PRAGMA index_list(%Q)", table->name);

    for (size_t i = 0; i < keys.row_count; i++) {
        GeneratedColumn *column = find_column(table, oracle_get_cell(&keys, i, KEY_COLUMN));

        column->parent_table = oracle_get_cell(&keys, i, KEY_PARENT);
        column->parent_action = oracle_get_cell(&keys, i, KEY_ON_DELETE);
    }
    for (size_t i = 0; i < indexes.row_count; i++) {
        if (*oracle_get_cell(&indexes, i, INDEX_ORIGIN) != 'u')
            continue;
        OracleRows columns = oracle_query_rows(db, "PRAGMA index_info(%Q)",
                                               oracle_get_cell(&indexes, i, INDEX_NAME));
        find_column(table, oracle_get_cell(&columns, 0, INDEX_COLUMN))->is_unique = true;
    }
}

GeneratedTable table_read_definition(sqlite3 *db, const char *name)
{
    enum { NAME = 1, TYPE, NOT_NULL, DEFAULT, KEY_INDEX };
    OracleRows columns = oracle_query_rows(db, "PRAGMA table_info(%Q)", name);
    OracleRows objects =
        oracle_query_rows(db, "SELECT type, sql FROM sqlite_schema WHERE tbl_name = %Q", name);
    GeneratedTable table = {.name = name, .column_count = columns.row_count};

    assert_true(table.column_count < MAX_GENERATED_COLUMNS);
    for (size_t i = 0; i < objects.row_count; i++) {
        const char *sql = oracle_get_cell(&objects, i, 1);
        bool is_trigger = strcmp(oracle_get_cell(&objects, i, 0), "trigger") == 0;

        table.has_triggers |= is_trigger;
        table.has_full_text_index |= is_trigger && strstr(sql, "_fts");
        table.is_autoincrement |= strstr(sql, "AUTOINCREMENT") != nullptr;
        table.is_without_rowid |= strstr(sql, "WITHOUT ROWID") != nullptr;
    }
    for (int i = 0; i < table.column_count; i++) {
        const char *default_sql = oracle_get_cell(&columns, i, DEFAULT);
        const char *collation = "";

        sqlite3_table_column_metadata(db, "main", name, oracle_get_cell(&columns, i, NAME), nullptr,
                                      &collation, nullptr, nullptr, nullptr);
        table.columns[i] = (GeneratedColumn){
            .name = oracle_get_cell(&columns, i, NAME),
            .type = oracle_get_cell(&columns, i, TYPE),
            .default_sql = *default_sql ? default_sql : nullptr,
            .is_key = *oracle_get_cell(&columns, i, KEY_INDEX) != '0',
            .is_not_null = *oracle_get_cell(&columns, i, NOT_NULL) != '0',
            .is_nocase = sqlite3_stricmp(collation, "NOCASE") == 0,
        };
    }
    read_constraints(&table, db);
    return table;
}

bool table_choose_existing(GeneratedTable *table, Generator *generator)
{
    /* Each virtual table's name ends in _fts or _rtree, which identifies its shadow tables. */
    OracleRows names = oracle_query_rows(
        generator->db,
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 "
        "AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '*_fts_*' AND name NOT GLOB '*_rtree_*' "
        "ORDER BY name IS NOT %Q, name",
        generator->builder->preferred_table);

    if (names.row_count == 0)
        return false;

    bool uses_preferred_table = generator->builder->preferred_table && random_chance(generator, 50);
    *table = table_read_definition(
        generator->db, uses_preferred_table ? names.cells[0] : random_cell(generator, names));
    return true;
}

GeneratedColumn *table_choose_column(GeneratedTable *table, Generator *generator)
{
    if (table->column_count == 1)
        return table->columns;
    return &table->columns[1 + random_index(generator, table->column_count - 1)];
}

const char *table_choose_key(const GeneratedTable *table, Generator *generator)
{
    const char *column = table->columns[0].name;
    OracleRows keys =
        oracle_query_rows(generator->db, "SELECT quote(\"%w\") FROM \"%w\" ORDER BY \"%w\" DESC",
                          column, table->name, column);

    /* SQLite reuses the highest id after that row is deleted. */
    return random_chance(generator, 30) ? keys.cells[0] : random_cell(generator, keys);
}

GeneratedColumn table_generate_column(Generator *generator, const char *name)
{
    static const char *const types[] = {"", "", "TEXT", "TEXT", "INTEGER", "REAL", "NUMERIC"};
    static const char *const actions[] = {"CASCADE", "CASCADE", "SET NULL", "NO ACTION"};
    GeneratedColumn column = {.name = name, .type = RANDOM_ELEMENT(generator, types)};
    GeneratedTable parent;

    if (random_chance(generator, 25) && table_choose_existing(&parent, generator) &&
        parent.columns[0].is_key && !parent.columns[1].is_key) {
        column.type = parent.columns[0].type;
        column.parent_table = parent.name;
        column.parent_action = RANDOM_ELEMENT(generator, actions);
    } else if (random_chance(generator, 25)) {
        column.default_sql = random_chance(generator, 50) ? "'default'" : "42";
        column.is_not_null = random_chance(generator, 50);
    }
    return column;
}

static void generate_primary_key(GeneratedTable *table, Generator *generator)
{
    GeneratedColumn *key = &table->columns[0];

    *key = (GeneratedColumn){.name = "id", .type = "INTEGER", .is_key = true};
    switch (random_index(generator, 9)) {
    case 0:
    case 1:
        table->is_autoincrement = true;
        break;
    case 2:
        key->type = "TEXT";
        key->is_nocase = random_chance(generator, 30);
        break;
    case 3:
        table->is_without_rowid = true;
        table->columns[1].is_key = random_chance(generator, 40);
        break;
    case 4:
        key->is_key = false;
        break;
    default:
        break;
    }
}

GeneratedTable table_generate_definition(Generator *generator, const char *name)
{
    GeneratedTable table = {.name = name, .column_count = 1, .columns[0].name = "id"};

    for (int attempts = 1 + random_index(generator, 5); attempts > 0; attempts--) {
        const char *column_name = generate_column_name(generator);

        if (strcmp(find_column(&table, column_name)->name, column_name) == 0)
            continue;
        GeneratedColumn column = table_generate_column(generator, column_name);
        column.is_unique =
            !column.parent_table && !column.default_sql && random_chance(generator, 20);
        table.columns[table.column_count++] = column;
    }
    generate_primary_key(&table, generator);
    return table;
}

static const char *format_constraints(const Generator *generator, const GeneratedColumn *column)
{
    Buffer sql = {};

    if (column->is_nocase)
        buffer_append_string(&sql, " COLLATE NOCASE");
    if (column->is_not_null)
        buffer_append_string(&sql, " NOT NULL");
    if (column->is_unique)
        buffer_append_string(&sql, " UNIQUE");
    if (column->default_sql)
        buffer_format(&sql, " DEFAULT %s", column->default_sql);
    if (column->parent_table)
        buffer_format(&sql, " REFERENCES %s ON DELETE %s ON UPDATE %s",
                      generator_quote_name(generator, column->parent_table), column->parent_action,
                      column->parent_action);
    return arena_move_buffer(scratch_get_arena(), &sql);
}

const char *table_format_column(const Generator *generator, const GeneratedColumn *column)
{
    return generator_format_sql(generator, "%N%s%s%s", column->name, *column->type ? " " : "",
                                column->type, format_constraints(generator, column));
}

const char *table_format_create(const Generator *generator, const GeneratedTable *table)
{
    const char *columns = "", *key_columns = "";

    for (int i = 0; i < table->column_count; i++) {
        const GeneratedColumn *column = &table->columns[i];

        columns = serial_join(columns, ", ", table_format_column(generator, column));
        if (column->is_key && table->is_without_rowid)
            key_columns =
                serial_join(key_columns, ", ", generator_quote_name(generator, column->name));
        else if (column->is_key)
            columns =
                serial_join(columns, " ",
                            table->is_autoincrement ? "PRIMARY KEY AUTOINCREMENT" : "PRIMARY KEY");
    }
    if (table->is_without_rowid)
        return generator_format_sql(generator,
                                    "CREATE TABLE %N(%s, PRIMARY KEY(%s)) WITHOUT ROWID;",
                                    table->name, columns, key_columns);
    return generator_format_sql(generator, "CREATE TABLE %N(%s);", table->name, columns);
}

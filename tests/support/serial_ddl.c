/* Generates changes to the definitions of ordinary tables, indexes, views and triggers. */
#include "support/serial_generator.h"

/* Runs `first` and `second` in one script or in two. */
static bool try_ddl_pair(Generator *generator, const char *first, const char *second)
{
    if (generator->kind != STEP_SETUP && random_chance(generator, 30))
        return generator_try_ddl_steps(generator, (const char *[]){first, second}, 2);
    return generator_try_ddl(generator, generator_format_sql(generator, "%s\n%s", first, second));
}

static const char *format_add_column(Generator *generator, const GeneratedTable *table,
                                     const GeneratedColumn *column)
{
    return generator_format_sql(generator, "ALTER TABLE %N ADD COLUMN %s;", table->name,
                                table_format_column(generator, column));
}

static const char *format_rename_column(Generator *generator, const GeneratedTable *table,
                                        const char *old_name, const char *new_name)
{
    return generator_format_sql(generator, "ALTER TABLE %N RENAME COLUMN %N TO %N;", table->name,
                                old_name, new_name);
}

static const char *format_rename_table(Generator *generator, const char *old_name,
                                       const char *new_name)
{
    return generator_format_sql(generator, "ALTER TABLE %N RENAME TO %N;", old_name, new_name);
}

/* Runs `sql`, which drops or renames `column`. With 50% probability, then adds a new column with
 * the old name. */
static bool try_column_replacement(Generator *generator, const GeneratedTable *table,
                                   const GeneratedColumn *column, const char *sql)
{
    if (random_chance(generator, 50))
        return generator_try_ddl(generator, sql);

    GeneratedColumn replacement =
        random_chance(generator, 50) ? *column : table_generate_column(generator, column->name);
    return try_ddl_pair(generator, sql, format_add_column(generator, table, &replacement));
}

/* Like try_column_replacement(), for `sql` that drops or renames `table`. */
static bool try_table_replacement(Generator *generator, const GeneratedTable *table,
                                  const char *sql)
{
    if (random_chance(generator, 50))
        return generator_try_ddl(generator, sql);

    GeneratedTable replacement =
        random_chance(generator, 50) ? *table : table_generate_definition(generator, table->name);
    if (table->has_full_text_index ||
        !try_ddl_pair(generator, sql, table_format_create(generator, &replacement)))
        return false;
    generate_initial_rows(generator, table->name, random_index(generator, 3));
    return true;
}

static bool add_column(Generator *generator, GeneratedTable *table)
{
    GeneratedColumn column = table_generate_column(generator, generate_column_name(generator));
    const char *sql = format_add_column(generator, table, &column);

    if (random_chance(generator, 50))
        return generator_try_ddl(generator, sql);

    const char *source = table_choose_column(table, generator)->name;
    return try_ddl_pair(generator, sql,
                        generator_format_sql(generator, "UPDATE %N SET %N = %N || 'x';",
                                             table->name, column.name, source));
}

static bool rename_column(Generator *generator, GeneratedTable *table)
{
    const GeneratedColumn *column = &table->columns[random_index(generator, table->column_count)];

    return try_column_replacement(
        generator, table, column,
        format_rename_column(generator, table, column->name, generate_column_name(generator)));
}

static bool swap_columns(Generator *generator, GeneratedTable *table)
{
    const char *first = table_choose_column(table, generator)->name;
    const char *second = table_choose_column(table, generator)->name;

    return try_ddl_pair(generator,
                        generator_format_sql(generator, "%s\n%s",
                                             format_rename_column(generator, table, first, "swap"),
                                             format_rename_column(generator, table, second, first)),
                        format_rename_column(generator, table, "swap", second));
}

static bool drop_column(Generator *generator, GeneratedTable *table)
{
    const GeneratedColumn *column = table_choose_column(table, generator);

    return try_column_replacement(generator, table, column,
                                  generator_format_sql(generator, "ALTER TABLE %N DROP COLUMN %N;",
                                                       table->name, column->name));
}

static bool rename_table(Generator *generator, GeneratedTable *table)
{
    return try_table_replacement(
        generator, table,
        format_rename_table(generator, table->name, generate_table_name(generator)));
}

static bool swap_tables(Generator *generator, GeneratedTable *table)
{
    const char *temporary_name = scratch_format("swap%s", generator->name_suffix);
    GeneratedTable other;

    return table_choose_existing(&other, generator) &&
           try_ddl_pair(
               generator,
               generator_format_sql(generator, "%s\n%s",
                                    format_rename_table(generator, table->name, temporary_name),
                                    format_rename_table(generator, other.name, table->name)),
               format_rename_table(generator, temporary_name, other.name));
}

static bool drop_table(Generator *generator, GeneratedTable *table)
{
    OracleRows children = oracle_query_rows(
        generator->db,
        "SELECT 1 FROM sqlite_schema, pragma_foreign_key_list(name) WHERE type = 'table' "
        "AND \"table\" = %Q",
        table->name);

    return children.row_count == 0 &&
           try_table_replacement(generator, table,
                                 generator_format_sql(generator, "DROP TABLE %N;", table->name));
}

static bool create_index(Generator *generator, GeneratedTable *table)
{
    static const char *const formats[] = {"(%N)", "(%N)", "(%N DESC)", "(lower(%N))",
                                          "(%N) WHERE %N IS NOT NULL"};
    const char *name = generate_object_name(generator, "ix");
    const char *column = table_choose_column(table, generator)->name;
    const char *key =
        generator_format_sql(generator, RANDOM_ELEMENT(generator, formats), column, column);

    return generator_try_ddl(generator,
                             generator_format_sql(generator, "CREATE %sINDEX %N ON %N%s;",
                                                  random_chance(generator, 40) ? "UNIQUE " : "",
                                                  name, table->name, key));
}

static bool create_view(Generator *generator, GeneratedTable *table)
{
    const char *name = generate_object_name(generator, "v");
    const char *column = table_choose_column(table, generator)->name;

    return generator_try_ddl(
        generator, generator_format_sql(generator, "CREATE VIEW %N AS SELECT %s FROM %N;", name,
                                        random_chance(generator, 80)
                                            ? generator_format_sql(generator, "%N", column)
                                            : "*",
                                        table->name));
}

static bool create_counter_trigger(Generator *generator, GeneratedTable *table)
{
    const char *name = generate_object_name(generator, "counter");
    const char *suffix = generator->name_suffix;

    return generator_try_ddl(
        generator,
        generator_format_sql(
            generator,
            "CREATE TABLE IF NOT EXISTS stock%s(id INTEGER PRIMARY KEY, quantity INTEGER);\n"
            "INSERT OR IGNORE INTO stock%s(id, quantity) VALUES (1, 100);\n"
            "CREATE TRIGGER %N AFTER %s ON %N BEGIN "
            "UPDATE stock%s SET quantity = quantity - 1 WHERE id = 1; END;",
            suffix, suffix, name, random_chance(generator, 75) ? "INSERT" : "DELETE", table->name,
            suffix));
}

static bool create_audit_trigger(Generator *generator, GeneratedTable *table)
{
    static const char *const events[] = {"UPDATE", "UPDATE", "DELETE"};
    const char *name = generate_object_name(generator, "log");
    const char *column = table_choose_column(table, generator)->name;
    const char *event = RANDOM_ELEMENT(generator, events);

    return generator_try_ddl(
        generator, generator_format_sql(
                       generator,
                       "CREATE TABLE IF NOT EXISTS audit%s(id INTEGER%s, old_value);\n"
                       "CREATE TRIGGER %N AFTER %s ON %N BEGIN "
                       "INSERT INTO audit%s(old_value) VALUES (old.%N); END;",
                       generator->name_suffix, random_chance(generator, 50) ? " PRIMARY KEY" : "",
                       name, event, table->name, generator->name_suffix, column));
}

/* Never drops a trigger of a full-text index, since a partial set of them corrupts the index. */
static bool drop_dependent_object(Generator *generator, GeneratedTable *)
{
    const char *sql = random_cell(
        generator, oracle_query_rows(
                       generator->db,
                       "SELECT format('DROP %%s \"%%w\";', upper(type), name) FROM sqlite_schema "
                       "WHERE type <> 'table' AND sql NOT GLOB '*_fts*' ORDER BY 1"));

    if (!sql || !generator_try_ddl(generator, sql))
        return false;
    if (random_chance(generator, 40))
        generate_dependent_object(generator);
    return true;
}

bool generate_table(Generator *generator)
{
    GeneratedTable table = table_generate_definition(generator, generate_table_name(generator));

    if (!generator_try_ddl(generator, table_format_create(generator, &table)))
        return false;
    generate_initial_rows(generator, table.name,
                          random_index(generator, 3) + (generator->kind == STEP_SETUP ? 2 : 0));
    return true;
}

typedef bool (*TableChange)(Generator *generator, GeneratedTable *table);

bool generate_dependent_object(Generator *generator)
{
    static const TableChange changes[] = {create_index, create_index, create_view,
                                          create_counter_trigger, create_audit_trigger};
    GeneratedTable table;

    return table_choose_existing(&table, generator) &&
           RANDOM_ELEMENT(generator, changes)(generator, &table);
}

bool generate_ddl(Generator *generator)
{
    static const TableChange changes[] = {
        add_column,
        add_column,
        rename_column,
        rename_column,
        rename_column,
        swap_columns,
        swap_columns,
        drop_column,
        drop_column,
        rename_table,
        rename_table,
        swap_tables,
        drop_table,
        generate_rebuild,
        generate_rebuild,
        generate_rebuild,
        drop_dependent_object,
        drop_dependent_object,
    };
    GeneratedTable table;
    int percentile = random_index(generator, 100);

    if (percentile < 6 || !table_choose_existing(&table, generator))
        return generate_table(generator);
    if (percentile < 20)
        return generate_dependent_object(generator);
    if (percentile < 25)
        return generate_virtual_ddl(generator);
    return RANDOM_ELEMENT(generator, changes)(generator, &table);
}

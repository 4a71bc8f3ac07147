/* Random numbers, names and values, and the validation of each generated change. */
#include "support/serial_generator.h"

#include <string.h>

/* SplitMix64. */
int random_index(Generator *generator, size_t count)
{
    uint64_t bits = generator->builder->random_state += 0x9e3779b97f4a7c15;

    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return (int)((bits ^ (bits >> 31)) % count);
}

bool random_chance(Generator *generator, int percent)
{
    return random_index(generator, 100) < percent;
}

const char *random_cell(Generator *generator, OracleRows rows)
{
    return rows.row_count ? oracle_get_cell(&rows, random_index(generator, rows.row_count), 0)
                          : nullptr;
}

GeneratedValue generate_value(Generator *generator)
{
    static const GeneratedValue common_values[] = {
        {"NULL", "null"},     {"NULL", "null"},
        {"1", "1"},           {"1.0", "1.0"},
        {"'1'", "\"1\""},     {"2", "2"},
        {"''", "\"\""},       {"'red'", "\"red\""},
        {"'RED'", "\"RED\""}, {"x''", "{\"blob\":\"\"}"},
    };
    /* The text before and after a number that no other value of the case has. */
    static const struct {
        const char *sql[2], *json[2];
    } affixes[] = {
        {{"", ""}, {"", ""}},
        {{"-", ""}, {"-", ""}},
        {{"900719925474", "1"}, {"{\"int\":\"900719925474", "1\"}"}},
        {{"", ".0"}, {"", ".0"}},
        {{"", ".25"}, {"", ".25"}},
        {{"'0", "'"}, {"\"0", "\""}},
        {{"'red v", "'"}, {"\"red v", "\""}},
        {{"'blue v", "'"}, {"\"blue v", "\""}},
        {{"'it''s é", "'"}, {"\"it's é", "\""}},
        {{"x'ff", "'"}, {"{\"blob\":\"ff", "\"}"}},
    };

    if (!generator->uses_unique_values && random_chance(generator, 25))
        return RANDOM_ELEMENT(generator, common_values);

    int number = generator->builder->next_unique_number++;
    /* Larger than a page, so it is stored in overflow pages. */
    if (random_chance(generator, 2))
        return (GeneratedValue){.sql = scratch_format("format('%%1500d', %d) || 'x'", number)};

    auto affix = RANDOM_ELEMENT(generator, affixes);
    return (GeneratedValue){scratch_format("%s%d%s", affix.sql[0], number, affix.sql[1]),
                            scratch_format("%s%d%s", affix.json[0], number, affix.json[1])};
}

const char *generate_table_name(Generator *generator)
{
    static const char *const names[] = {"t", "item", "Owner", "group", "my table", "t\"q"};
    return scratch_format("%s%s", RANDOM_ELEMENT(generator, names), generator->name_suffix);
}

const char *generate_object_name(Generator *generator, const char *prefix)
{
    static const char *const suffixes[] = {"1", "2", " 3"};

    if (random_chance(generator, 10))
        return generate_table_name(generator);
    return scratch_format("%s%s%s", prefix, RANDOM_ELEMENT(generator, suffixes),
                          generator->name_suffix);
}

const char *generate_column_name(Generator *generator)
{
    static const char *const names[] = {"a", "b",     "c",     "a",       "b", "c",
                                        "D", "order", "rowid", "x, (y)?", "é", "q\"'t"};
    return RANDOM_ELEMENT(generator, names);
}

const char *generator_quote_name(const Generator *generator, const char *name)
{
    if (generator->quote == '`')
        return scratch_format("`%s`", name);
    if (generator->quote == '[')
        return scratch_format("[%s]", name);
    if (generator->quote || strpbrk(name, " \"") || sqlite3_keyword_check(name, strlen(name)))
        return oracle_format_sql("\"%w\"", name);
    return name;
}

const char *generator_format_sql(const Generator *generator, const char *format, ...)
{
    Buffer sql = {};
    va_list arguments;

    va_start(arguments, format);
    for (; *format; format++) {
        if (*format != '%')
            buffer_append_byte(&sql, *format);
        else if (*++format == 'd')
            buffer_format(&sql, "%d", va_arg(arguments, int));
        else if (*format == 'N')
            buffer_append_string(&sql, generator_quote_name(generator, va_arg(arguments, char *)));
        else
            buffer_append_string(&sql, va_arg(arguments, char *));
    }
    va_end(arguments);
    return arena_move_buffer(scratch_get_arena(), &sql);
}

void generator_append_sql(Generator *generator, const char *sql, bool has_ddl)
{
    SerialCase *test_case = generator->builder->test_case;

    assert_true(test_case->change_count < SERIAL_MAX_CHANGES);
    test_case->changes[test_case->change_count++] = (SerialChange){
        .kind = generator->kind,
        .step_index = generator->builder->step_index,
        .sql = sql,
        .bound_sql = sql,
        .params = "",
        .has_ddl = has_ddl,
    };
}

void generator_end_step(Generator *generator)
{
    generator->builder->step_index++;
}

bool generator_try_dml(Generator *generator, const char *sql)
{
    if (oracle_run_sql(generator->db, sql))
        return false;
    generator_append_sql(generator, sql, false);
    return true;
}

bool generator_try_bound_dml(Generator *generator, const char *prefix, GeneratedValue value,
                             const char *suffix)
{
    SerialCase *test_case = generator->builder->test_case;

    if (!generator_try_dml(generator, scratch_format("%s%s%s", prefix, value.sql, suffix)))
        return false;
    if (value.json && random_chance(generator, 30)) {
        SerialChange *change = &test_case->changes[test_case->change_count - 1];

        change->bound_sql = scratch_format("%s?%s", prefix, suffix);
        change->params = value.json;
    }
    return true;
}

bool generator_try_ddl_steps(Generator *generator, const char *const *parts, size_t part_count)
{
    sqlite3 *copy = oracle_copy_database(generator->db);
    bool is_valid = true;

    for (size_t i = 0; is_valid && i < part_count; i++)
        is_valid = !oracle_run_script(copy, parts[i]);
    if (!is_valid || oracle_check_definitions(copy)) {
        sqlite3_close(copy);
        return false;
    }
    sqlite3_close(generator->db);
    generator->db = copy;
    for (size_t i = 0; i < part_count; i++) {
        if (i > 0)
            generator_end_step(generator);
        generator_append_sql(generator, parts[i], true);
    }
    return true;
}

bool generator_try_ddl(Generator *generator, const char *sql)
{
    return generator_try_ddl_steps(generator, &sql, 1);
}

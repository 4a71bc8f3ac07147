/* Generates the steps of each scenario. */
#include "support/serial_generator.h"

constexpr int MAX_ATTEMPTS = 8;

/* Percentages of changes that are DDL. */
constexpr int DDL_NEVER = 0;
constexpr int DDL_SOMETIMES = 25;
constexpr int DDL_OFTEN = 55;

Scenario serial_get_scenario(uint64_t seed)
{
    static const Scenario cycle[] = {
        SCENARIO_MERGE_ROWS,        SCENARIO_MERGE_SCHEMA,  SCENARIO_UNDO_STACK,
        SCENARIO_UNDO_LATER_WRITES, SCENARIO_MERGE_TWICE,   SCENARIO_MERGE_UNCHANGED_PARENT,
        SCENARIO_MERGE_DISJOINT,    SCENARIO_UNDO_DISJOINT, SCENARIO_MERGE_SCHEMA,
        SCENARIO_UNDO_LATER_WRITES,
    };
    return cycle[seed % COUNT_OF(cycle)];
}

static bool generate_change(Generator *generator, bool (*generate)(Generator *))
{
    static const char quotes[] = {0, 0, 0, '"', '"', '`', '['};

    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        generator->quote = RANDOM_ELEMENT(generator, quotes);
        if (generate(generator))
            return true;
    }
    return false;
}

static void generate_schema(Generator *generator)
{
    generator->kind = STEP_SETUP;
    for (int count = 1 + random_index(generator, 2); count > 0; count--)
        generate_change(generator, generate_table);
    if (random_chance(generator, 25))
        generate_change(generator, generate_virtual_table);
    for (int count = random_index(generator, 3); count > 0; count--)
        generate_change(generator, generate_dependent_object);
}

static void generate_script(Generator *generator, StepKind kind, int ddl_percent)
{
    generator->kind = kind;
    generator_end_step(generator);
    for (int count = random_chance(generator, 60) ? 1 : 2; count > 0; count--)
        generate_change(generator,
                        random_chance(generator, ddl_percent) ? generate_ddl : generate_dml);
}

/* Also generates the changes that affect the whole database. */
static void generate_step(Generator *generator, StepKind kind, int ddl_percent)
{
    int percentile = random_index(generator, 100);

    generator->kind = kind;
    generator_end_step(generator);
    if (percentile < 4)
        generator_try_dml(generator, "VACUUM;");
    else if (percentile < 6)
        generator_try_dml(generator, scratch_format("PRAGMA user_version = %d;", percentile));
    else
        generate_script(generator, kind, ddl_percent);
}

static StepKind choose_parent_writer(Generator *generator)
{
    return random_chance(generator, 70) ? STEP_APPLICATION : STEP_MAIN;
}

static void append_merge(Generator *generator)
{
    generator->kind = STEP_MERGE;
    generator_end_step(generator);
    generator_append_sql(generator, "", false);
}

static void generate_merge_round(Generator *parent, Generator *branch, int ddl_percent)
{
    SerialCase *test_case = parent->builder->test_case;
    bool is_parent_written = test_case->scenario != SCENARIO_MERGE_UNCHANGED_PARENT;
    int branch_steps = 1 + random_index(branch, is_parent_written ? 2 : 3);
    int parent_steps = is_parent_written ? 1 + random_index(parent, 2) : 0;
    int parent_ddl_percent = random_chance(parent, 50) ? ddl_percent : DDL_NEVER;

    while (branch_steps + parent_steps > 0) {
        if (random_index(parent, branch_steps + parent_steps) < branch_steps) {
            generate_step(branch, STEP_BRANCH, ddl_percent);
            branch_steps--;
        } else {
            generate_step(parent, choose_parent_writer(parent), parent_ddl_percent);
            parent_steps--;
        }
    }
    append_merge(parent);
}

static void generate_merges(Generator *parent, int ddl_percent, bool merges_twice)
{
    SerialCase *test_case = parent->builder->test_case;
    Generator branch = *parent;

    branch.db = oracle_copy_database(parent->db);
    generate_merge_round(parent, &branch, ddl_percent);
    if (merges_twice) {
        SerialChange script;

        for (size_t index = 0; serial_read_step(&script, &index, test_case);)
            if (script.kind == STEP_BRANCH)
                oracle_run_script_atomically(&parent->db, script.sql);
        generate_merge_round(parent, &branch, ddl_percent);
    }
    sqlite3_close(branch.db);
}

static void generate_undo_stack(Generator *generator)
{
    for (int count = 1 + random_index(generator, 3); count > 0; count--)
        generate_step(generator, STEP_UNDO_TARGET, DDL_OFTEN);
}

static void generate_undo_after_writes(Generator *generator)
{
    generate_step(generator, STEP_UNDO_TARGET, DDL_OFTEN);
    for (int count = 1 + random_index(generator, 2); count > 0; count--)
        generate_step(generator, choose_parent_writer(generator), DDL_SOMETIMES);
}

/* In the three kinds of disjoint edits, side 0 is merged or undone. */
static StepKind choose_side_writer(Generator *generator, int side)
{
    if (side == 1)
        return choose_parent_writer(generator);
    return generator->builder->test_case->scenario == SCENARIO_MERGE_DISJOINT ? STEP_BRANCH
                                                                              : STEP_UNDO_TARGET;
}

/* Each side has a schema of its own, with names that the other side cannot generate. */
static void generate_disjoint_tables(Generator *generator)
{
    Generator other = *generator;
    Generator *sides[] = {generator, &other};

    other.db = oracle_copy_database(generator->db);
    other.name_suffix = "_2";
    for (int side = 0; side < 2; side++)
        generate_schema(sides[side]);
    for (int side = 0; side < 2; side++)
        generate_script(sides[side], choose_side_writer(generator, side), DDL_OFTEN);
    sqlite3_close(other.db);
}

/* Each side writes the rows whose key has its parity. */
static void generate_disjoint_rows(Generator *generator)
{
    GeneratedTable table;

    generator->uses_unique_values = true;
    generate_change(generator,
                    random_chance(generator, 20) ? generate_indexed_table : generate_table);
    assert_true(table_choose_existing(&table, generator));
    for (int side = 0; side < 2; side++) {
        generator->kind = choose_side_writer(generator, side);
        generator_end_step(generator);
        for (int i = random_index(generator, 3); i >= 0; i--) {
            const char *key = scratch_format("%d", 1 + side + 2 * random_index(generator, 2));
            int action = random_index(generator, 4);

            if (action == 0)
                generate_insert(generator, &table, scratch_format("%d", 11 + side + 2 * i));
            else if (action == 1)
                generate_delete(generator, &table, key);
            else
                generate_update(generator, &table, table_choose_column(&table, generator), key);
        }
    }
}

/* Each side writes one of five columns that are in no key. */
static void generate_disjoint_columns(Generator *generator)
{
    static const char *const keys[][2] = {
        {"INTEGER PRIMARY KEY", ""},
        {"INTEGER PRIMARY KEY AUTOINCREMENT", ""},
        {"TEXT PRIMARY KEY", ""},
        {"INTEGER PRIMARY KEY", " WITHOUT ROWID"},
    };
    const char *const *key = RANDOM_ELEMENT(generator, keys);

    assert_true(generator_try_ddl(
        generator,
        scratch_format("CREATE TABLE t(id %s, a, b TEXT, c INTEGER, d REAL, e, code UNIQUE)%s;",
                       key[0], key[1])));
    generate_initial_rows(generator, "t", 2);

    GeneratedTable table = table_read_definition(generator->db, "t");
    int first_column_index = random_index(generator, 5);

    for (int side = 0; side < 2; side++) {
        const GeneratedColumn *column = &table.columns[1 + (first_column_index + side) % 5];

        generator->kind = choose_side_writer(generator, side);
        generator_end_step(generator);
        for (int id = 1 + random_index(generator, 2); id <= 2; id++)
            generate_update(generator, &table, column, scratch_format("%d", id));
    }
}

static void generate_disjoint_edits(Generator *generator)
{
    static void (*const kinds[])(Generator *) = {generate_disjoint_tables, generate_disjoint_tables,
                                                 generate_disjoint_rows, generate_disjoint_rows,
                                                 generate_disjoint_columns};

    RANDOM_ELEMENT(generator, kinds)(generator);
    if (generator->builder->test_case->scenario == SCENARIO_MERGE_DISJOINT)
        append_merge(generator);
}

static void generate_steps(Generator *generator, Scenario scenario)
{
    if (scenario == SCENARIO_MERGE_DISJOINT || scenario == SCENARIO_UNDO_DISJOINT) {
        generate_disjoint_edits(generator);
        return;
    }
    generate_schema(generator);
    /* A table counts once for itself, and once for each of its indexes and triggers. The names
     * with an underscore are those of virtual, shadow and internal tables. */
    generator->builder->preferred_table = random_cell(
        generator,
        oracle_query_rows(generator->db, "SELECT tbl_name FROM sqlite_schema WHERE type <> 'view' "
                                         "AND tbl_name NOT GLOB '*_*' ORDER BY name"));
    if (scenario == SCENARIO_UNDO_STACK)
        generate_undo_stack(generator);
    else if (scenario == SCENARIO_UNDO_LATER_WRITES)
        generate_undo_after_writes(generator);
    else if (scenario == SCENARIO_MERGE_TWICE)
        generate_merges(generator, DDL_SOMETIMES, true);
    else
        generate_merges(generator, scenario == SCENARIO_MERGE_ROWS ? DDL_NEVER : DDL_OFTEN, false);
}

SerialCase *serial_generate_case(uint64_t seed)
{
    static const FollowUp follow_ups[] = {
        FOLLOW_UP_NONE,   FOLLOW_UP_CHOICE, FOLLOW_UP_CHOICE, FOLLOW_UP_CHOICE,
        FOLLOW_UP_REPLAY, FOLLOW_UP_REPLAY, FOLLOW_UP_REPLAY, FOLLOW_UP_ONLY_REPLAY,
    };
    SerialCase *test_case = arena_allocate(scratch_get_arena(), sizeof *test_case);
    CaseBuilder builder = {
        .test_case = test_case, .random_state = seed, .next_unique_number = 1001};
    Generator generator = {
        .builder = &builder,
        .db = oracle_open_database(":memory:"),
        .kind = STEP_SETUP,
        .name_suffix = "",
    };

    assert_null(oracle_run_sql(generator.db, "PRAGMA page_size = 1024"));
    test_case->seed = seed;
    test_case->scenario = serial_get_scenario(seed);
    test_case->follow_up = RANDOM_ELEMENT(&generator, follow_ups);
    test_case->choice_index = random_index(&generator, 60);
    test_case->undoes_merge = random_chance(&generator, 20);
    test_case->is_wal = random_chance(&generator, 25);
    generate_steps(&generator, test_case->scenario);
    sqlite3_close(generator.db);
    return test_case;
}

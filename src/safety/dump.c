/* dump.c: recognizes a dump, and assigns each of its statements a DumpRole.
 *
 * A dump creates a virtual table by inserting its row into sqlite_schema, and creates and fills the
 * shadow tables like ordinary ones. That INSERT is inside a section, which extends from PRAGMA
 * writable_schema=ON to PRAGMA writable_schema=OFF. These statements are allowed only in the exact
 * form of a dump, and even then are never passed to SQLite: the dump loader in
 * src/operation/script/ performs them. All other statements of a dump run under the authorizer as
 * usual. */
#include "classify.h"
#include "deny_rules.h"
#include "dump_syntax.h"

#include <sqlite3.h>
#include <string.h>

static bool has_target(const Statement *statement, const char *pattern)
{
    return statement->target && sqlite3_strglob(pattern, statement->target) == 0;
}

static bool has_same_target(const Statement *statement, const Statement *other)
{
    return other && statement->target && strcmp(statement->target, other->target) == 0;
}

static bool has_prefix(const char *sql, const char *prefix)
{
    return strncmp(sql, prefix, strlen(prefix)) == 0;
}

static bool is_values_insert(const Statement *statement)
{
    return statement->kind == STATEMENT_INSERT && !statement->has_select && !statement->is_upsert &&
           has_prefix(statement->sql, "INSERT INTO ");
}

/* iterdump() quotes every table name. */
static bool is_iterdump_row(const Statement *statement, const Statement *table)
{
    return is_values_insert(statement) && has_prefix(statement->sql, "INSERT INTO \"") &&
           has_same_target(statement, table);
}

static bool is_sequence_reset(const Statement *statement)
{
    return statement->kind == STATEMENT_DELETE && has_target(statement, "sqlite_sequence");
}

static bool is_create(const Statement *statement)
{
    return statement->kind >= STATEMENT_CREATE_TABLE && statement->kind <= STATEMENT_CREATE_TRIGGER;
}

/* STATEMENT_OTHER never runs: it is only prepared, so that SQLite reports the syntax error. */
static bool is_allowed_in_section(const Statement *statement)
{
    return is_create(statement) || is_sequence_reset(statement) ||
           statement->kind == STATEMENT_INSERT || statement->kind == STATEMENT_ANALYZE ||
           statement->kind == STATEMENT_OTHER;
}

static void set_emulated(Statement *statement, DumpRole role)
{
    statement->dump_role = role;
    statement->deny_rule = nullptr;
    statement->risk = RISK_LOW;
    statement->returns_rows = false;
}

static bool classify_schema_row(Statement *statement, Arena *arena)
{
    Lexer lexer = lexer_init(statement->sql, statement->length);
    SchemaRow row;

    if (statement->deny_rule != &DENY_SCHEMA_WRITE || !dump_parse_schema_row(&row, &lexer, arena) ||
        lexer_next(&lexer).kind != TOKEN_END)
        return false;

    Statement create = {.sql = row.definition, .length = strlen(row.definition)};

    statement_classify(&create, arena);
    set_emulated(statement, DUMP_ROLE_VIRTUAL_TABLE);
    statement->kind = STATEMENT_CREATE_TABLE;
    statement->target = row.name;
    statement->definition = row.definition;
    /* statement_classify() misses a module that is named by a string literal. */
    statement->deny_rule =
        create.deny_rule ? create.deny_rule : deny_rules_find_table(token_from_word(row.module));
    return true;
}

/* Classifies the statements in [first, end). Returns true if one of them needs the section. */
static bool classify_section_body(Statement *first, const Statement *end, Arena *arena)
{
    const Statement *virtual_table = nullptr; /* Set while its own rows may follow. */
    bool needs_section = false;

    for (Statement *statement = first; statement < end; statement++) {
        if (is_iterdump_row(statement, virtual_table) && !statement->deny_rule) {
            set_emulated(statement, DUMP_ROLE_REDUNDANT_ROW);
            continue;
        }
        virtual_table = classify_schema_row(statement, arena) ? statement : nullptr;
        if (has_target(statement, "sqlite_sequence") &&
            dump_match_statement(statement, "CREATE TABLE IF NOT EXISTS sqlite_sequence(name,seq)"))
            set_emulated(statement, DUMP_ROLE_SYSTEM_TABLE);
        needs_section |= statement_is_emulated(statement);
        if (!statement->deny_rule && !is_allowed_in_section(statement))
            statement->deny_rule = &DENY_IN_DUMP_SECTION;
    }
    return needs_section;
}

/* Returns true if the script has a valid section. */
static bool classify_sections(Script *script, Arena *arena)
{
    Statement *start = nullptr;
    bool has_section = false;

    for (size_t i = 0; i < script->count; i++) {
        Statement *statement = &script->statements[i];

        if (statement->deny_rule != &DENY_SCHEMA_WRITE)
            continue;
        if (!start && dump_match_statement(statement, "PRAGMA writable_schema=ON")) {
            start = statement;
        } else if (start && dump_match_statement(statement, "PRAGMA writable_schema=OFF")) {
            if (classify_section_body(start + 1, statement, arena)) {
                set_emulated(start, DUMP_ROLE_SECTION_START);
                set_emulated(statement, DUMP_ROLE_SECTION_END);
                has_section = true;
            }
            start = nullptr;
        }
    }
    return has_section;
}

static bool has_shell_header(const Script *script)
{
    return script->count >= 2 &&
           dump_match_statement(&script->statements[0], "PRAGMA foreign_keys=OFF") &&
           dump_match_statement(&script->statements[1], "BEGIN TRANSACTION");
}

/* The shell writes no space after VALUES, and ends each statement with a line break. */
static bool is_shell_row(const Statement *statement)
{
    const char *end = statement->sql + statement->length;

    if (!is_values_insert(statement) || !(has_prefix(end, ";\n") || has_prefix(end, ";\r\n")))
        return false;

    Lexer lexer = lexer_init(statement->sql, statement->length);

    dump_skip_to_values(&lexer);
    return *lexer.position == '(';
}

/* Such a dump has no header: only rows, and possibly the statements that reset sqlite_sequence. */
static bool is_data_only_dump(const Script *script)
{
    for (size_t i = 0; i < script->count; i++) {
        const Statement *statement = &script->statements[i];

        if (statement->dump_role == DUMP_ROLE_VIRTUAL_TABLE ||
            !(statement_is_emulated(statement) || is_shell_row(statement) ||
              (i > 0 && is_sequence_reset(statement))))
            return false;
    }
    return true;
}

/* iterdump() writes one transaction: the tables in order of name, each followed by its rows, and
 * then the indexes, triggers and views. */
static bool is_iterdump(const Script *script)
{
    const Statement *table = nullptr;
    bool is_past_tables = false;

    if (!dump_match_statement(&script->statements[0], "BEGIN TRANSACTION") ||
        !dump_match_statement(&script->statements[script->count - 1], "COMMIT"))
        return false;
    for (size_t i = 1; i + 1 < script->count; i++) {
        const Statement *statement = &script->statements[i];

        if (statement->kind == STATEMENT_CREATE_TABLE && statement->target) {
            if (is_past_tables || (table && strcmp(table->target, statement->target) >= 0))
                return false;
            table = statement;
        } else if (is_create(statement)) {
            is_past_tables = true;
        } else if ((is_past_tables || !is_iterdump_row(statement, table)) &&
                   statement->kind != STATEMENT_ANALYZE && !statement_is_emulated(statement) &&
                   !has_target(statement, "sqlite_*")) {
            return false;
        }
    }
    return table != nullptr;
}

static void classify_dump_statement(Statement *statement, Arena *arena)
{
    if (statement->dump_role != DUMP_ROLE_NONE)
        return;
    if (is_sequence_reset(statement) ||
        (statement->kind == STATEMENT_INSERT &&
         (has_target(statement, "sqlite_sequence") || has_target(statement, "sqlite_stat[134]"))))
        statement->dump_role = DUMP_ROLE_SYSTEM_ROWS;
    else if (is_values_insert(statement))
        dump_rewrite_infinities(statement, arena);
    else if (statement->deny_rule == &DENY_ROLLBACK &&
             has_prefix(statement->sql, "ROLLBACK; -- due to errors"))
        statement->deny_rule = &DENY_INCOMPLETE_DUMP;
}

void classify_dump(Script *script, Arena *arena)
{
    bool has_section = classify_sections(script, arena);
    bool is_from_python = is_iterdump(script);

    script->is_data_only_dump = script->count > 1 && is_data_only_dump(script);
    script->is_dump =
        has_section || is_from_python || has_shell_header(script) || script->is_data_only_dump;
    /* A child table can precede its parent, yet iterdump() omits PRAGMA foreign_keys=OFF. */
    if (is_from_python)
        script->statements[0].pragma_setting = PRAGMA_SETTING_FOREIGN_KEYS;
    for (size_t i = 0; script->is_dump && i < script->count; i++)
        classify_dump_statement(&script->statements[i], arena);
}

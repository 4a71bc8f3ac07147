/* SQLite accepts a view or trigger that references a missing table, and reads a double-quoted name
 * that matches no column as a string. So a merge can invalidate a definition without an error. */
#include "verify_private.h"

#include "db/connection.h"
#include "diff/dependency_check.h"
#include "sql/lexer.h"

#include <string.h>

typedef enum {
    DEFINITION_INVALID,
    DEFINITION_NEEDS_QUOTED_STRINGS,
    DEFINITION_VALID
} DefinitionValidity;

/* SQLite always allows double-quoted strings when it loads a table or index, so the tokens of
 * `object->sql` are checked instead. */
static bool has_missing_quoted_column(Arena *arena, const SchemaObject *object, sqlite3 *source,
                                      sqlite3 *result, Error *cause)
{
    Lexer lexer = lexer_init(object->sql, strlen(object->sql));
    bool is_in_reference = false;
    int depth = 0;
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        if (token_is_keyword(token, "REFERENCES") || token_is_symbol(token, ')') ||
            (depth == 1 && token_is_symbol(token, ',')))
            is_in_reference = token_is_keyword(token, "REFERENCES");
        bool is_expression = object->type == OBJECT_INDEX
                                 ? depth > 0 || token.text > strchr(object->sql, '(')
                                 : depth > 1 && !is_in_reference;
        if (!is_expression || token.kind != TOKEN_QUOTED || *token.text != '"')
            continue;
        const char *name = token_get_name(arena, token);
        if (connection_has_column(source, object->table, name) &&
            !connection_has_column(result, object->table, name))
            return !error_set(cause, ERR_QUERY_ERROR, "", "no such column: %s", name);
    }
    return false;
}

static DefinitionValidity get_validity(Arena *arena, sqlite3 *db, const SchemaObject *object,
                                       Error *cause)
{
    int allows_strings;
    Error ignored;
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, -1, &allows_strings);
    connection_set_option(db, SQLITE_DBCONFIG_DQS_DML, false);
    bool is_valid = !dependency_is_object_invalid(arena, db, object, cause);
    connection_set_option(db, SQLITE_DBCONFIG_DQS_DML, allows_strings);
    if (is_valid)
        return DEFINITION_VALID;
    return dependency_is_object_invalid(arena, db, object, &ignored)
               ? DEFINITION_INVALID
               : DEFINITION_NEEDS_QUOTED_STRINGS;
}

/* Returns false for a view or trigger that is equally invalid in ours or theirs. */
static bool is_newly_invalid(Verifier *verifier, const SchemaObject *object, Error *cause)
{
    Diff *result = &verifier->result;
    const struct {
        sqlite3 *db;
        const Schema *schema;
    } sides[] = {{result->before, &result->before_schema},
                 {verifier->theirs.after, &verifier->theirs.after_schema}};
    bool is_compiled = object->type == OBJECT_VIEW || object->type == OBJECT_TRIGGER;
    DefinitionValidity validity =
        is_compiled ? get_validity(&result->arena, result->after, object, cause) : DEFINITION_VALID;
    bool is_regression = validity != DEFINITION_VALID;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const SchemaObject *source = schema_find(sides[i].schema, object->type, object->name);
        Error ignored;
        if (source && is_compiled)
            is_regression = is_regression &&
                            validity < get_validity(&result->arena, sides[i].db, source, &ignored);
        else if (source && !object->module && !is_regression)
            is_regression = has_missing_quoted_column(&result->arena, object, sides[i].db,
                                                      result->after, cause);
    }
    return is_regression;
}

static bool is_copy_of_theirs(const Verifier *verifier, const SchemaObject *table)
{
    const SchemaObject *theirs =
        schema_find(&verifier->theirs.after_schema, OBJECT_TABLE, table->name);
    return theirs && strcmp(theirs->sql, table->sql) == 0;
}

void verify_definitions(Verifier *verifier)
{
    const Schema *schema = &verifier->result.after_schema;
    for (size_t i = 0; i < schema->count; i++) {
        const SchemaObject *object = &schema->objects[i];
        Error cause;
        if ((object->type == OBJECT_TABLE && is_copy_of_theirs(verifier, object)) ||
            !is_newly_invalid(verifier, object, &cause))
            continue;
        report_add_definition_conflict(
            verifier->report, &(DefinitionConflict){
                                  .type = schema_get_type_name(object->type),
                                  .name = object->name,
                                  .reason = arena_format(&verifier->result.arena,
                                                         "would no longer work: %s", cause.message),
                                  .ours = object->sql,
                              });
    }
}

#include "db/dependents.h"

#include "sql/expression.h"

#include <stdlib.h>
#include <string.h>

static const char SUFFIX[] = " (needed by ";

typedef enum { FEATURE_FUNCTION, FEATURE_JSON_PATH, FEATURE_COLLATION, FEATURE_MODULE } FeatureKind;

static const char *const HINTS[] = {
    [FEATURE_FUNCTION] =
        "That function, or that form of it, comes from a newer SQLite, an extension or the "
        "application. Upgrade localdb, {agent:have the user }load the extension, or run the "
        "statement in the application. Statements that do not need it work.",
    [FEATURE_JSON_PATH] = "Unless the path is a mistake, it needs a newer SQLite: upgrade localdb, "
                          "or run the statement in the application.",
    [FEATURE_COLLATION] = "That collation comes from an extension, the application or a newer "
                          "SQLite. A read may work with NOT INDEXED after the table, and COLLATE "
                          "BINARY after a column that is sorted or compared. Make changes in the "
                          "application, or {agent:have the user }load the extension.",
    [FEATURE_MODULE] = "That module comes from an extension or a newer SQLite. Other tables work "
                       "as usual; PRAGMA module_list names the modules that are available.",
};

static const struct {
    const char *prefix; /* The message prefix that precedes the feature's name. */
    FeatureKind kind;
} MESSAGES[] = {
    {"no such function: ", FEATURE_FUNCTION},
    {"unknown function: ", FEATURE_FUNCTION},
    {"wrong number of arguments to function ", FEATURE_FUNCTION},
    {" parameter to ", FEATURE_FUNCTION},
    {"bad JSON path: ", FEATURE_JSON_PATH},
    {"no such collation sequence: ", FEATURE_COLLATION},
    {"no such module: ", FEATURE_MODULE},
};

typedef struct {
    FeatureKind kind;
    const char *name;
} MissingFeature;

/* Returns the start of the feature's name in `message`, or nullptr. */
static const char *find_feature(FeatureKind *kind, const char *message)
{
    for (size_t i = 0; i < COUNT_OF(MESSAGES); i++) {
        const char *found = strstr(message, MESSAGES[i].prefix);
        *kind = MESSAGES[i].kind;
        if (found)
            return found + strlen(MESSAGES[i].prefix);
    }
    return nullptr;
}

static bool is_used_in(MissingFeature feature, Lexer span, Arena *arena)
{
    static const char *const keywords[] = {[FEATURE_COLLATION] = "COLLATE",
                                           [FEATURE_MODULE] = "USING"};
    for (Token token, previous = {}; (token = lexer_next(&span)).kind != TOKEN_END;
         previous = token) {
        bool is_match;
        if (feature.kind == FEATURE_JSON_PATH)
            is_match = token.length == strlen(feature.name) &&
                       memcmp(token.text, feature.name, token.length) == 0;
        else if (feature.kind == FEATURE_FUNCTION) /* REGEXP and MATCH are also operators. */
            is_match = token_is_identifier(token, feature.name) &&
                       (token_is_keyword(token, "REGEXP") || token_is_keyword(token, "MATCH") ||
                        lexer_accept_symbol(&span, '('));
        else
            is_match = token_is_keyword(previous, keywords[feature.kind]) &&
                       identifier_is_equal(token_get_name(arena, token), feature.name);
        if (is_match)
            return true;
    }
    return false;
}

typedef struct {
    Arena *arena;
    MissingFeature feature;
    Lexer statement;
    Buffer labels[2]; /* Labels of objects on [0] other tables and [1] a table that the statement
                         names. */
} DependentSearch;

static void add_if_dependent(DependentSearch *search, const SchemaExpression *expression)
{
    constexpr size_t MAX_LABEL_BYTES = 200;
    if (!is_used_in(search->feature, expression->span, search->arena))
        return;
    Buffer *labels = &search->labels[expression_has_name(search->statement, expression->table)];
    if (labels->length < MAX_LABEL_BYTES && !strstr(buffer_get_string(labels), expression->label))
        buffer_format(labels, "%s%s", labels->length ? ", " : "", expression->label);
}

static void search_object(DependentSearch *search, sqlite3_stmt *row)
{
    enum { COLUMN_TYPE, COLUMN_NAME, COLUMN_TABLE, COLUMN_SQL };
    const char *sql = (const char *)sqlite3_column_text(row, COLUMN_SQL);
    SchemaExpressionList expressions = {};
    if (!sql)
        return;
    if (search->feature.kind == FEATURE_FUNCTION || search->feature.kind == FEATURE_JSON_PATH)
        expression_collect(&expressions, search->arena, sql);
    else
        LIST_PUSH(expressions, (SchemaExpression){
                                   .table = arena_format(search->arena, "%s",
                                                         sqlite3_column_text(row, COLUMN_TABLE)),
                                   .label = arena_format(search->arena, "%s '%s'",
                                                         sqlite3_column_text(row, COLUMN_TYPE),
                                                         sqlite3_column_text(row, COLUMN_NAME)),
                                   .span = lexer_init(sql, strlen(sql)),
                               });
    for (size_t i = 0; i < expressions.count; i++)
        add_if_dependent(search, &expressions.items[i]);
    free(expressions.items);
}

bool dependents_explain_error(sqlite3 *db, Lexer statement, Error *err)
{
    Arena arena = {};
    DependentSearch search = {.arena = &arena, .statement = statement};
    const char *name = find_feature(&search.feature.kind, err->message);
    if (!name || err->code != ERR_QUERY_ERROR)
        return false;
    char *suffix = strstr(err->message, SUFFIX);
    if (suffix)
        *suffix = '\0';
    search.feature.name = arena_copy(
        &arena, name, strcspn(name, search.feature.kind == FEATURE_FUNCTION ? "( " : ""));

    sqlite3_stmt *objects = nullptr;
    if (!is_used_in(search.feature, statement, &arena))
        sqlite3_prepare_v2(db, "SELECT type, name, tbl_name, sql FROM main.sqlite_schema", -1,
                           &objects, nullptr);
    while (objects && sqlite3_step(objects) == SQLITE_ROW)
        search_object(&search, objects);
    sqlite3_finalize(objects);

    Buffer *labels = &search.labels[search.labels[1].length > 0];
    bool is_found = labels->length > 0;
    if (is_found)
        error_set(err, err->code, HINTS[search.feature.kind], "%s%s%s)", err->message, SUFFIX,
                  buffer_get_string(labels));
    buffer_free(&search.labels[0]);
    buffer_free(&search.labels[1]);
    arena_free(&arena);
    return is_found;
}

bool dependents_is_function_error(const Error *err)
{
    FeatureKind kind;
    return err->code == ERR_QUERY_ERROR && strstr(err->message, SUFFIX) &&
           find_feature(&kind, err->message) && kind == FEATURE_FUNCTION;
}

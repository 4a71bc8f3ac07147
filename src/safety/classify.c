/* classify.c: classifies a statement by its keywords.
 *
 * Authorizer events are not sufficient: REPLACE is reported as INSERT, a cascade as a plain DELETE,
 * and a missing WHERE not at all. SQL that matches no pattern is STATEMENT_OTHER, so that SQLite
 * reports its own syntax error. */
#include "classify.h"

#include "deny_rules.h"
#include "safety/trigger_body.h"

#include <sqlite3.h>

/* The minimum risk of each kind. A statement's clauses can raise it. */
static const struct {
    const char *name;
    Risk risk;
    bool is_destructive;
} kinds[] = {
    [STATEMENT_SELECT] = {"select", RISK_SAFE, false},
    [STATEMENT_EXPLAIN] = {"explain", RISK_SAFE, false},
    [STATEMENT_PRAGMA] = {"pragma", RISK_SAFE, false},
    [STATEMENT_INSERT] = {"insert", RISK_LOW, false},
    [STATEMENT_UPDATE] = {"update", RISK_MODERATE, false},
    [STATEMENT_DELETE] = {"delete", RISK_MODERATE, true},
    [STATEMENT_CREATE_TABLE] = {"create_table", RISK_LOW, false},
    [STATEMENT_CREATE_INDEX] = {"create_index", RISK_LOW, false},
    [STATEMENT_CREATE_VIEW] = {"create_view", RISK_LOW, false},
    [STATEMENT_CREATE_TRIGGER] = {"create_trigger", RISK_LOW, false},
    [STATEMENT_DROP_TABLE] = {"drop_table", RISK_CRITICAL, true},
    [STATEMENT_DROP_INDEX] = {"drop_index", RISK_MODERATE, true},
    [STATEMENT_DROP_VIEW] = {"drop_view", RISK_MODERATE, true},
    [STATEMENT_DROP_TRIGGER] = {"drop_trigger", RISK_MODERATE, true},
    [STATEMENT_ADD_COLUMN] = {"add_column", RISK_LOW, false},
    [STATEMENT_DROP_COLUMN] = {"drop_column", RISK_CRITICAL, true},
    [STATEMENT_RENAME_COLUMN] = {"rename_column", RISK_MODERATE, false},
    [STATEMENT_ALTER_TABLE] = {"alter_table", RISK_MODERATE, false},
    [STATEMENT_RENAME_TABLE] = {"rename_table", RISK_MODERATE, false},
    [STATEMENT_ANALYZE] = {"analyze", RISK_LOW, false},
    [STATEMENT_REINDEX] = {"reindex", RISK_LOW, false},
    [STATEMENT_VACUUM] = {"vacuum", RISK_LOW, false},
    [STATEMENT_TRANSACTION] = {"transaction", RISK_SAFE, false},
    [STATEMENT_OTHER] = {"other", RISK_HIGH, false},
};

const char *statement_kind_get_name(StatementKind kind)
{
    return kinds[kind].name;
}

bool statement_kind_is_ddl(StatementKind kind)
{
    return kind >= STATEMENT_CREATE_TABLE && kind <= STATEMENT_RENAME_TABLE;
}

bool statement_is_read_only(const Statement *statement)
{
    return statement->kind == STATEMENT_SELECT || statement->kind == STATEMENT_EXPLAIN ||
           (statement->kind == STATEMENT_PRAGMA &&
            statement->pragma_setting == PRAGMA_SETTING_NONE);
}

bool statement_is_emulated(const Statement *statement)
{
    return statement->dump_role >= DUMP_ROLE_SECTION_START;
}

const char *risk_get_name(Risk risk)
{
    static const char *const names[] = {"safe", "low", "moderate", "high", "critical"};

    return names[risk];
}

typedef struct {
    Lexer lexer; /* Positioned after the keywords read so far. */
    Arena *arena;
    Statement *statement;
} StatementParser;

/* The clauses that occur anywhere in a statement. */
typedef struct {
    bool has_where; /* Outside all parentheses. */
    bool has_returning;
    bool has_select;
    bool has_do_update;
    bool has_into;
    const DenyRule *deny_rule;
} StatementClauses;

static StatementClauses find_clauses(Lexer lexer)
{
    StatementClauses clauses = {};
    Token previous = {};
    int depth = 0;

    for (Token token = lexer_next(&lexer); token.kind != TOKEN_END; token = lexer_next(&lexer)) {
        const DenyRule *rule = nullptr;

        if (token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED) {
            clauses.has_where |= depth == 0 && token_is_keyword(token, "WHERE");
            clauses.has_returning |= token_is_keyword(token, "RETURNING");
            clauses.has_select |= token_is_keyword(token, "SELECT");
            clauses.has_do_update |=
                token_is_keyword(token, "UPDATE") && token_is_keyword(previous, "DO");
            clauses.has_into |= token_is_keyword(token, "INTO");
            rule = deny_rules_find_table(token);
        } else if (token_is_symbol(token, '(')) {
            depth++;
            rule = deny_rules_find_function(
                previous); /* The authorizer is not called for the body of a new trigger. */
        } else if (token_is_symbol(token, ')')) {
            depth--;
        }
        clauses.deny_rule = clauses.deny_rule ? clauses.deny_rule : rule;
        previous = token;
    }
    return clauses;
}

/* Returns the verb: the first word other than AS that follows a top-level closing parenthesis. */
static Token skip_common_table_expressions(Lexer *lexer)
{
    bool is_after_parenthesis = false;
    int depth = 0;

    for (;;) {
        Token token = lexer_next(lexer);

        if (token.kind == TOKEN_END ||
            (is_after_parenthesis && token.kind == TOKEN_WORD && !token_is_keyword(token, "AS")))
            return token;
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        is_after_parenthesis = depth == 0 && token_is_symbol(token, ')');
    }
}

static bool is_schema_table(const char *name)
{
    return name && (sqlite3_strlike("sqlite\\_%master", name, '\\') == 0 ||
                    sqlite3_strlike("sqlite\\_%schema", name, '\\') == 0);
}

/* `preposition` is the keyword between the verb and the table, or nullptr. */
static StatementKind read_row_change(StatementParser *parser, StatementKind kind,
                                     const char *preposition)
{
    Statement *statement = parser->statement;

    if (lexer_accept(&parser->lexer, "OR") &&
        token_is_keyword(lexer_next(&parser->lexer), "REPLACE"))
        statement->risk = RISK_MODERATE;
    if (preposition)
        lexer_accept(&parser->lexer, preposition);
    statement->target = lexer_read_object_name(&parser->lexer, parser->arena);
    if (is_schema_table(statement->target))
        statement->deny_rule = &DENY_SCHEMA_WRITE;
    return kind;
}

static StatementKind read_create_or_drop(StatementParser *parser, bool is_create)
{
    static const struct {
        const char *keyword;
        StatementKind create;
        StatementKind drop;
    } objects[] = {
        {"TABLE", STATEMENT_CREATE_TABLE, STATEMENT_DROP_TABLE},
        {"INDEX", STATEMENT_CREATE_INDEX, STATEMENT_DROP_INDEX},
        {"VIEW", STATEMENT_CREATE_VIEW, STATEMENT_DROP_VIEW},
        {"TRIGGER", STATEMENT_CREATE_TRIGGER, STATEMENT_DROP_TRIGGER},
    };
    Lexer *lexer = &parser->lexer;
    Token object = lexer_next(lexer);

    if (token_is_keyword(object, "TEMP") || token_is_keyword(object, "TEMPORARY") ||
        token_is_keyword(object, "UNIQUE") || token_is_keyword(object, "VIRTUAL"))
        object = lexer_next(lexer);
    if (lexer_accept(lexer, "IF")) {
        lexer_accept(lexer, "NOT");
        lexer_accept(lexer, "EXISTS");
    }
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        if (token_is_keyword(object, objects[i].keyword)) {
            parser->statement->target = lexer_read_object_name(lexer, parser->arena);
            return is_create ? objects[i].create : objects[i].drop;
        }
    }
    return STATEMENT_OTHER;
}

static StatementKind read_alter(StatementParser *parser)
{
    Statement *statement = parser->statement;
    Lexer *lexer = &parser->lexer;

    if (!lexer_accept(lexer, "TABLE"))
        return STATEMENT_OTHER;
    statement->target = lexer_read_object_name(lexer, parser->arena);
    if (lexer_accept(lexer, "RENAME")) {
        if (!lexer_accept(lexer, "TO"))
            return STATEMENT_RENAME_COLUMN;
        statement->new_name = lexer_read_object_name(lexer, parser->arena);
        return STATEMENT_RENAME_TABLE;
    }

    Token action = lexer_next(lexer);

    if (token_is_keyword(action, "ALTER")) { /* ALTER [COLUMN] name {SET | DROP} NOT NULL */
        lexer_accept(lexer, "COLUMN");
        lexer_next(lexer);
        statement->is_destructive = lexer_accept(lexer, "DROP");
        return STATEMENT_ALTER_TABLE;
    }

    bool is_column_action = !lexer_accept(lexer, "CONSTRAINT") && !lexer_accept(lexer, "CHECK");

    statement->is_destructive = token_is_keyword(action, "DROP");
    if (is_column_action && token_is_keyword(action, "DROP"))
        return STATEMENT_DROP_COLUMN;
    return is_column_action && token_is_keyword(action, "ADD") ? STATEMENT_ADD_COLUMN
                                                               : STATEMENT_ALTER_TABLE;
}

/* Returns the argument in the form that SQLite passes to the authorizer. */
static const char *read_pragma_argument(StatementParser *parser)
{
    bool is_negative =
        !lexer_accept_symbol(&parser->lexer, '+') && lexer_accept_symbol(&parser->lexer, '-');
    Token value = lexer_next(&parser->lexer);
    const char *name = token_get_name(parser->arena, value);

    return name ? name
                : arena_format(parser->arena, "%s%.*s", is_negative ? "-" : "", (int)value.length,
                               value.text);
}

static StatementKind read_pragma(StatementParser *parser)
{
    Statement *statement = parser->statement;
    Lexer *lexer = &parser->lexer;
    const char *name = lexer_read_object_name(lexer, parser->arena);
    const char *argument = nullptr;

    if (!name)
        return STATEMENT_OTHER;
    if (lexer_accept_symbol(lexer, '=') || lexer_accept_symbol(lexer, '('))
        argument = read_pragma_argument(parser);

    PragmaDecision decision = deny_rules_check_pragma(name, argument);

    statement->deny_rule = decision.deny_rule;
    statement->pragma_setting = decision.setting;
    statement->is_setting_on = decision.is_on;
    statement->risk = decision.setting == PRAGMA_SETTING_NONE ? RISK_SAFE : RISK_LOW;
    return STATEMENT_PRAGMA;
}

/* Classifies the statements whose first keyword determines their kind. */
static StatementKind classify_by_verb(Statement *statement, Token verb)
{
    static const struct {
        const char *keyword;
        StatementKind kind;
        const DenyRule *deny_rule;
    } verbs[] = {
        {"SELECT", STATEMENT_SELECT, nullptr},
        {"VALUES", STATEMENT_SELECT, nullptr},
        {"ANALYZE", STATEMENT_ANALYZE, nullptr},
        {"REINDEX", STATEMENT_REINDEX, nullptr},
        {"VACUUM", STATEMENT_VACUUM, nullptr},
        {"BEGIN", STATEMENT_TRANSACTION, nullptr},
        {"COMMIT", STATEMENT_TRANSACTION, nullptr},
        {"END", STATEMENT_TRANSACTION, nullptr},
        {"ROLLBACK", STATEMENT_TRANSACTION, &DENY_ROLLBACK},
        {"SAVEPOINT", STATEMENT_TRANSACTION, &DENY_ROLLBACK},
        {"RELEASE", STATEMENT_TRANSACTION, &DENY_ROLLBACK},
        {"ATTACH", STATEMENT_OTHER, &DENY_ATTACH},
        {"DETACH", STATEMENT_OTHER, &DENY_ATTACH},
    };

    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (token_is_keyword(verb, verbs[i].keyword)) {
            statement->deny_rule = verbs[i].deny_rule;
            return verbs[i].kind;
        }
    }
    return STATEMENT_OTHER;
}

static StatementKind read_kind(StatementParser *parser)
{
    Token verb = lexer_next(&parser->lexer);

    if (token_is_keyword(verb, "WITH"))
        verb = skip_common_table_expressions(&parser->lexer);
    if (token_is_keyword(verb, "REPLACE"))
        parser->statement->risk = RISK_MODERATE;
    if (token_is_keyword(verb, "INSERT") || token_is_keyword(verb, "REPLACE"))
        return read_row_change(parser, STATEMENT_INSERT, "INTO");
    if (token_is_keyword(verb, "UPDATE"))
        return read_row_change(parser, STATEMENT_UPDATE, nullptr);
    if (token_is_keyword(verb, "DELETE"))
        return read_row_change(parser, STATEMENT_DELETE, "FROM");
    if (token_is_keyword(verb, "CREATE") || token_is_keyword(verb, "DROP"))
        return read_create_or_drop(parser, token_is_keyword(verb, "CREATE"));
    if (token_is_keyword(verb, "ALTER"))
        return read_alter(parser);
    if (token_is_keyword(verb, "PRAGMA"))
        return read_pragma(parser);
    return classify_by_verb(parser->statement, verb);
}

static void apply_clauses(Statement *statement, const StatementClauses *clauses)
{
    StatementKind kind = statement->kind;

    statement->risk = MAX_OF(statement->risk, kinds[kind].risk);
    statement->is_destructive |= kinds[kind].is_destructive;
    statement->returns_rows = statement_is_read_only(statement) || clauses->has_returning;
    statement->has_select = kind == STATEMENT_INSERT && clauses->has_select;
    statement->is_upsert = kind == STATEMENT_INSERT && clauses->has_do_update;
    if (statement->is_upsert)
        statement->risk = RISK_MODERATE;
    if (kind == STATEMENT_UPDATE && identifier_is_equal(statement->target, "sqlite_sequence"))
        statement->is_destructive = true;
    if (kind == STATEMENT_UPDATE || kind == STATEMENT_DELETE)
        statement->is_unfiltered = !clauses->has_where;
    if (statement->is_unfiltered) {
        statement->risk = RISK_HIGH;
        statement->is_destructive = true;
    }
    if (kind == STATEMENT_VACUUM && clauses->has_into)
        statement->deny_rule = &DENY_VACUUM_INTO;
    if (clauses->deny_rule)
        statement->deny_rule = clauses->deny_rule;
}

/* EXPLAIN executes nothing, so it inherits only the deny rule of the explained statement. */
static void reduce_to_explain(Statement *statement)
{
    const DenyRule *rule = statement->pragma_setting == PRAGMA_SETTING_NONE
                               ? statement->deny_rule
                               : &DENY_EXPLAINED_SETTING;

    *statement = (Statement){.sql = statement->sql,
                             .length = statement->length,
                             .kind = STATEMENT_EXPLAIN,
                             .deny_rule = rule,
                             .returns_rows = true};
}

/* A TEMP trigger ends with the call, and one with IF NOT EXISTS may exist already, so only the
 * measured impact classifies those. */
static bool creates_unfiltered_trigger(const Statement *statement, Arena *arena)
{
    Lexer lexer = lexer_init(statement->sql, statement->length);

    if (!lexer_accept(&lexer, "CREATE") || !lexer_accept(&lexer, "TRIGGER") ||
        lexer_accept(&lexer, "IF"))
        return false;

    TriggerReader reader = trigger_reader_init(statement->sql, statement->length);

    for (Statement step; trigger_reader_next(&reader, &step);) {
        StatementParser parser = {lexer_init(step.sql, step.length), arena, &step};
        StatementClauses clauses = find_clauses(parser.lexer);

        step.kind = read_kind(&parser);
        apply_clauses(&step, &clauses);
        if (step.is_unfiltered)
            return true;
    }
    return false;
}

void statement_classify(Statement *statement, Arena *arena)
{
    StatementParser parser = {lexer_init(statement->sql, statement->length), arena, statement};
    StatementClauses clauses = find_clauses(parser.lexer);
    bool is_explain = lexer_accept(&parser.lexer, "EXPLAIN");

    if (is_explain && lexer_accept(&parser.lexer, "QUERY"))
        lexer_accept(&parser.lexer, "PLAN");
    statement->kind = read_kind(&parser);
    statement->is_unfiltered =
        statement->kind == STATEMENT_CREATE_TRIGGER && creates_unfiltered_trigger(statement, arena);
    apply_clauses(statement, &clauses);
    if (is_explain)
        reduce_to_explain(statement);
}

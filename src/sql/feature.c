/* The versions are from SQLite's release notes. */
#include "sql/feature.h"

#include "sql/expression.h"

#include <string.h>

/* A function, in calls with at least `min_arguments` and at most `max_arguments` (0: any number).
 */
static const struct {
    const char *name;
    int minor_version;
    int min_arguments;
    int max_arguments;
} FUNCTIONS[] = {
    {"iif", 32, 3, 3},
    {"iif", 48, 2, 2},
    {"iif", 49, 4, 0},
    {"if", 48, 2, 0},
    {"format", 38, 0, 0},
    {"unixepoch", 38, 0, 0},
    {"unhex", 41, 0, 0},
    {"json_error_position", 42, 0, 0},
    {"octet_length", 43, 0, 0},
    {"timediff", 43, 0, 0},
    {"concat", 44, 0, 0},
    {"concat_ws", 44, 0, 0},
    {"string_agg", 44, 0, 0},
    {"json_valid", 45, 2, 0},
    {"json_pretty", 46, 0, 0},
    {"unistr", 50, 0, 0},
    {"unistr_quote", 50, 0, 0},
    {"jsonb_each", 51, 0, 0},
    {"jsonb_tree", 51, 0, 0},
    {"json_array_insert", 53, 0, 0},
    {"jsonb_array_insert", 53, 0, 0},
};

typedef struct {
    const char *name;
    int minor_version;
} VersionedName;

static const char *const TIME_FUNCTIONS[] = {"date",      "time",      "datetime",
                                             "julianday", "unixepoch", "strftime"};

static const VersionedName TIME_MODIFIERS[] = {
    {"auto", 38},      {"julianday", 38}, {"subsec", 42},
    {"subsecond", 42}, {"ceiling", 46},   {"floor", 46},
};

static const VersionedName TIME_CONVERSIONS[] = {{"eFIklpPRTu", 44}, {"GgUV", 46}};

static const VersionedName FTS5_OPTIONS[] = {
    {"contentless_delete", 43}, {"tokendata", 45}, {"contentless_unindexed", 47}, {"locale", 47}};

static void record_if_newer(SqlFeature *newest, const char *name, int minor_version)
{
    int version = 3'000'000 + minor_version * 1000;
    if (version > newest->version)
        *newest = (SqlFeature){name, version};
}

static void find_time_literal(SqlFeature *newest, Arena *arena, Token literal, bool is_format)
{
    const char *value = token_get_name(arena, literal);
    for (size_t i = 0; !is_format && i < COUNT_OF(TIME_MODIFIERS); i++)
        if (identifier_is_equal(value, TIME_MODIFIERS[i].name))
            record_if_newer(newest, arena_format(arena, "the date modifier '%s'", value),
                            TIME_MODIFIERS[i].minor_version);
    for (const char *percent = value; is_format && (percent = strchr(percent, '%')) && percent[1];
         percent += 2)
        for (size_t i = 0; i < COUNT_OF(TIME_CONVERSIONS); i++)
            if (strchr(TIME_CONVERSIONS[i].name, percent[1]))
                record_if_newer(newest, arena_format(arena, "%%%c in strftime()", percent[1]),
                                TIME_CONVERSIONS[i].minor_version);
}

static bool is_time_function(Token name)
{
    for (size_t i = 0; i < COUNT_OF(TIME_FUNCTIONS); i++)
        if (token_is_identifier(name, TIME_FUNCTIONS[i]))
            return true;
    return false;
}

/* A subquery or a window definition can also follow a word and have an ORDER BY. */
static bool has_aggregate_order(FunctionCall call)
{
    if (token_is_keyword(call.name, "OVER") || token_is_keyword(call.name, "AS"))
        return false;
    for (Token token; (token = lexer_next(&call.arguments)).kind != TOKEN_END;) {
        if (token_is_keyword(token, "SELECT") || token_is_keyword(token, "VALUES"))
            return false;
        if (token_is_keyword(token, "ORDER"))
            return true;
        if (token_is_symbol(token, '('))
            expression_read_group(&call.arguments);
    }
    return false;
}

static void find_in_call(SqlFeature *newest, Arena *arena, FunctionCall call)
{
    if (has_aggregate_order(call))
        record_if_newer(newest, "ORDER BY in the arguments of an aggregate", 44);
    int argument_count = 0;
    for (Lexer argument; expression_next_item(&argument, &call.arguments); argument_count++) {
        Token first = lexer_next(&argument), second = lexer_next(&argument);
        if (first.kind == TOKEN_STRING && is_time_function(call.name))
            find_time_literal(newest, arena, first,
                              !argument_count && token_is_identifier(call.name, "strftime"));
        if (argument_count && token_is_keyword(call.name, "RAISE") && second.kind != TOKEN_END)
            record_if_newer(newest, "an expression as the message of RAISE()", 47);
        for (size_t i = 0; token_is_symbol(second, '=') && i < COUNT_OF(FTS5_OPTIONS); i++)
            if (token_is_identifier(call.name, "fts5") &&
                token_is_identifier(first, FTS5_OPTIONS[i].name))
                record_if_newer(newest,
                                arena_format(arena, "the FTS5 option %s", FTS5_OPTIONS[i].name),
                                FTS5_OPTIONS[i].minor_version);
    }
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (token_is_identifier(call.name, FUNCTIONS[i].name) &&
            argument_count >= FUNCTIONS[i].min_arguments &&
            (!FUNCTIONS[i].max_arguments || argument_count <= FUNCTIONS[i].max_arguments))
            record_if_newer(newest, arena_format(arena, "this call of %s()", FUNCTIONS[i].name),
                            FUNCTIONS[i].minor_version);
    Token prefix = {TOKEN_WORD, call.name.text, MIN_OF(call.name.length, strlen("jsonb_"))};
    if (token_is_keyword(prefix, "jsonb") || token_is_keyword(prefix, "jsonb_"))
        record_if_newer(newest, "a JSONB function", 45);
}

/* After these words, a name and a parenthesis are not a function call. */
static bool precedes_object_name(Token token)
{
    return token_is_keyword(token, "TABLE") || token_is_keyword(token, "VIEW") ||
           token_is_keyword(token, "INTO") || token_is_keyword(token, "REFERENCES");
}

SqlFeature feature_find_newest(Arena *arena, const char *sql)
{
    SqlFeature newest = {};
    Lexer lexer = lexer_init(sql, strlen(sql)), header = lexer;
    bool is_table = lexer_accept(&header, "CREATE") && lexer_accept(&header, "TABLE");
    bool is_before_index_keys = lexer_accept(&header, "UNIQUE") || lexer_accept(&header, "INDEX");
    int depth = 0;

    for (Token previous = {}, token; (token = lexer_next(&lexer)).kind != TOKEN_END;
         previous = token) {
        Lexer lookahead = lexer;
        Token next = lexer_next(&lookahead);
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        is_before_index_keys &= depth == 0;
        if (token_is_symbol(next, '(') &&
            (token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED) && !is_before_index_keys &&
            !precedes_object_name(previous))
            find_in_call(&newest, arena, (FunctionCall){token, expression_read_group(&lookahead)});
        if (token.kind == TOKEN_NUMBER && memchr(token.text, '_', token.length))
            record_if_newer(&newest, "an underscore in a number", 46);
        if (token_is_symbol(token, '-') && token_is_symbol(next, '>'))
            record_if_newer(&newest, "the operator -> or ->>", 38);
        if (token_is_keyword(token, "DISTINCT") && token_is_keyword(next, "FROM"))
            record_if_newer(&newest, "IS DISTINCT FROM", 39);
        if ((token_is_keyword(token, "RIGHT") || token_is_keyword(token, "FULL")) &&
            (token_is_keyword(next, "JOIN") || token_is_keyword(next, "OUTER")))
            record_if_newer(&newest, "a RIGHT or FULL JOIN", 39);
        if (token_is_keyword(token, "MATERIALIZED") && token_is_symbol(next, '(') && !is_table)
            record_if_newer(&newest, "MATERIALIZED", 35);
        if (is_table && depth == 0 && token_is_keyword(token, "STRICT") &&
            !token_is_keyword(previous, "TABLE"))
            record_if_newer(&newest, "a STRICT table", 37);
        if (is_table && depth == 1 && token_is_keyword(token, "AS"))
            record_if_newer(&newest, "a generated column", 31);
    }
    return newest;
}

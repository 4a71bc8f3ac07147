/* Distinguishes SQL from English, including English that is syntactically valid SQL. */
#include "schema_model.h"

#include "base/thread.h"
#include "sql/lexer.h"

#include <sqlite3.h>
#include <string.h>

/* Returns true if the first statement of `request` parses. It is prepared on an empty database,
 * which works because SQLite checks syntax before it resolves table names. */
static bool has_valid_sql_syntax(const char *request)
{
    static StaticMutex mutex; /* SQLite is configured as single-threaded. */
    sqlite3 *db = nullptr;
    sqlite3_stmt *stmt = nullptr;

    mutex_lock(mutex_get_static(&mutex));
    bool is_valid = sqlite3_open(":memory:", &db) == SQLITE_OK;
    if (is_valid && sqlite3_prepare_v2(db, request, -1, &stmt, nullptr) != SQLITE_OK) {
        const char *message = sqlite3_errmsg(db);
        is_valid = !strstr(message, "syntax error") && !strstr(message, "incomplete input") &&
                   !strstr(message, "unrecognized token") &&
                   !strstr(message, "unknown table option") && !strstr(message, "no such column");
    }
    sqlite3_finalize(stmt);
    sqlite3_close(db);
    mutex_unlock(mutex);
    return is_valid;
}

static bool is_known_name(const SchemaModel *schema, const char *name)
{
    if (!schema)
        return true;
    for (size_t i = 0; i < schema->table_count; i++)
        if (model_table_find_column(&schema->tables[i], name))
            return true;
    return schema_model_find_table(schema, name) || sqlite3_strnicmp(name, "sqlite_", 7) == 0 ||
           sqlite3_strnicmp(name, "pragma_", 7) == 0;
}

/* SQLite tokenizes a curly quote as part of an identifier. */
static bool starts_with_curly_quote(Token token)
{
    return strncmp(token.text, "\u201c", 3) == 0 || strncmp(token.text, "\u2018", 3) == 0;
}

/* "where status is paid" and "customers from Oslo" are valid syntax, but have a value in the
 * position of an identifier. */
static bool has_unquoted_value(const SchemaModel *schema, Arena *arena, Lexer lexer)
{
    bool has_only_words = true;
    for (Token token, previous = {}; (token = lexer_next(&lexer)).kind != TOKEN_END;
         previous = token) {
        Lexer lookahead = lexer;
        if (token.kind == TOKEN_WORD && !sqlite3_keyword_check(token.text, (int)token.length) &&
            (token_is_keyword(previous, "IS") || token_is_keyword(previous, "IN") ||
             token_is_keyword(previous, "NOT") ||
             (has_only_words && token_is_keyword(previous, "FROM")) ||
             starts_with_curly_quote(token)) &&
            !token_is_keyword(token, "TRUE") && !token_is_keyword(token, "FALSE") &&
            !lexer_accept_symbol(&lookahead, '.') && !lexer_accept_symbol(&lookahead, '(') &&
            !is_known_name(schema, token_get_name(arena, token)))
            return true;
        has_only_words &= token.kind == TOKEN_WORD;
    }
    return false;
}

/* "select the name from..." and "select name and city from..." are also valid syntax. */
static bool has_english_select_list(Lexer lexer)
{
    size_t word_count = 0, max_word_count = 0;
    lexer_accept(&lexer, "DISTINCT");
    for (Token token; !token_is_keyword(token = lexer_next(&lexer), "FROM");) {
        if (token_is_keyword(token, "AS") || token_is_keyword(token, "CASE") ||
            (token.kind != TOKEN_WORD && !token_is_symbol(token, ',')))
            return false;
        word_count = token.kind == TOKEN_WORD ? word_count + 1 : 0;
        max_word_count = MAX_OF(max_word_count, word_count);
    }
    return max_word_count > 1;
}

bool request_is_sql(const SchemaModel *schema, Arena *arena, const char *request)
{
    static const char *const statement_keywords[] = {
        "WITH",  "VALUES", "INSERT",  "REPLACE", "CREATE", "DROP",     "ALTER",
        "BEGIN", "VACUUM", "ANALYZE", "REINDEX", "ATTACH", "SAVEPOINT"};
    Lexer lexer = lexer_init(request, strlen(request));
    Token first = lexer_next(&lexer);

    /* PRAGMA and EXPLAIN are not prepared, because preparing some pragmas executes them. */
    if (token_is_keyword(first, "PRAGMA"))
        return true;
    if (token_is_keyword(first, "EXPLAIN"))
        return lexer_accept(&lexer, "QUERY") || lexer_accept(&lexer, "SELECT");

    if (token_is_keyword(first, "SELECT") && has_english_select_list(lexer))
        return false;
    if (token_is_keyword(first, "SELECT") || token_is_keyword(first, "UPDATE") ||
        token_is_keyword(first, "DELETE"))
        return has_valid_sql_syntax(request) && !has_unquoted_value(schema, arena, lexer);
    for (size_t i = 0; i < COUNT_OF(statement_keywords); i++)
        if (token_is_keyword(first, statement_keywords[i]))
            return has_valid_sql_syntax(request);
    return false;
}

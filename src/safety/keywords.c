#include "safety/keywords.h"

#include "base/deadline.h"
#include "db/connection.h"
#include "dump_syntax.h"
#include "identifier_refs.h"

#include <string.h>

static bool check_phrases(StringSlice disabled, const char *sql, size_t length, Error *err)
{
    for (size_t i = 0; i < disabled.count; i++) {
        const char *phrase = disabled.items[i];
        if (lexer_contains(lexer_init(sql, length), lexer_init(phrase, strlen(phrase))))
            return error_set(
                err, ERR_SQL_BLOCKED,
                "Only the user can allow it. If it is an identifier, put it in double quotes.",
                "the configuration disables %s for this database", phrase);
        if (!deadline_check(err))
            return false;
    }
    return true;
}

/* A dump contains each CREATE VIRTUAL TABLE as a string literal. */
static bool check_dumped_definitions(StringSlice disabled, Lexer sql, Error *err)
{
    Arena arena = {};
    bool ok = true;

    for (Token token; ok && (token = lexer_next(&sql)).kind != TOKEN_END;) {
        SchemaRow row;

        if (token_is_keyword(token, "INSERT") &&
            dump_parse_schema_row(&row, &(Lexer){token.text, sql.end}, &arena))
            ok = check_phrases(disabled, row.definition, strlen(row.definition), err);
    }
    arena_free(&arena);
    return ok;
}

bool keywords_check(StringSlice disabled, const char *sql, size_t length, Error *err)
{
    return disabled.count == 0 ||
           (check_phrases(disabled, sql, length, err) &&
            check_dumped_definitions(disabled, lexer_init(sql, length), err));
}

static bool is_known_word(sqlite3 *db, const char *word)
{
    sqlite3_stmt *names = nullptr;
    Error err;
    bool is_known = sqlite3_keyword_check(word, (int)strlen(word)) || identifier_is_rowid(word) ||
                    sqlite3_strnicmp(word, "sqlite_", 7) == 0 ||
                    sqlite3_strnicmp(word, "pragma_", 7) == 0;
    bool ok =
        !is_known && connection_prepare(&names, db, &err,
                                        "VALUES ('main json_each json_tree') UNION ALL SELECT sql "
                                        "FROM main.sqlite_schema WHERE sql NOT NULL "
                                        "UNION ALL SELECT name FROM pragma_function_list UNION ALL "
                                        "SELECT name FROM pragma_pragma_list "
                                        "UNION ALL SELECT name FROM pragma_module_list");

    while (ok && !is_known && connection_next_row(names, &ok, &err))
        is_known = lexer_has_name(connection_get_text(names, 0), word);
    sqlite3_finalize(names);
    return is_known || !ok;
}

const char *keywords_find_unknown(StringSlice disabled, sqlite3 *db, Arena *arena)
{
    for (size_t i = 0; i < disabled.count; i++) {
        Lexer phrase = lexer_init(disabled.items[i], strlen(disabled.items[i]));
        for (Token token; (token = lexer_next(&phrase)).kind != TOKEN_END;)
            if (token.kind == TOKEN_WORD && !is_known_word(db, token_get_name(arena, token)))
                return disabled.items[i];
    }
    return nullptr;
}

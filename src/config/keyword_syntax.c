/* keyword_syntax.c: a phrase is words separated by spaces or dots. A word is a keyword, a name, an
 * integer, or a variable such as @@version. */
#include "keyword_syntax.h"

#include "base/memory.h"

#include <ctype.h>
#include <sqlite3.h>
#include <string.h>

typedef struct {
    const char *text;
    int length;
} PhraseWord;

/* No statement has two of these in a row. */
static const char *const STATEMENT_VERBS[] = {"ALTER",  "ATTACH", "CREATE", "DELETE",  "DETACH",
                                              "DROP",   "INSERT", "PRAGMA", "REINDEX", "TRUNCATE",
                                              "UPDATE", "VACUUM", nullptr};
static const char *const DDL_VERBS[] = {"ALTER", "CREATE", "DROP", nullptr};
static const char *const OBJECT_TYPES[] = {"INDEX", "TABLE", "TRIGGER", "VIEW", nullptr};

static bool is_listed_word(PhraseWord word, const char *const *list)
{
    for (; *list; list++)
        if (strlen(*list) == (size_t)word.length &&
            sqlite3_strnicmp(*list, word.text, word.length) == 0)
            return true;
    return false;
}

static bool is_statement_verb(PhraseWord word)
{
    return is_listed_word(word, STATEMENT_VERBS);
}

/* Returns an empty word if `*cursor` is not at a valid one. */
static PhraseWord read_word(const char **cursor)
{
    const char *start = *cursor;
    const char *name = start + MIN_OF(strspn(start, "@"), 2);
    const char *end = name;

    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    bool is_malformed_number =
        isdigit((unsigned char)*start) && start + strspn(start, "0123456789") != end;
    *cursor = end + strspn(end, " ");
    return (PhraseWord){start, end == name || is_malformed_number ? 0 : (int)(end - start)};
}

const char *keyword_find_syntax_error(const char *phrase)
{
    const char *cursor = phrase + strspn(phrase, " ");
    PhraseWord previous = {"", 0};
    bool is_qualified = false;

    do {
        PhraseWord word = read_word(&cursor);
        if (word.length == 0)
            return "a keyword must be one or more words, separated by spaces or dots";
        if (is_qualified &&
            (isdigit((unsigned char)*word.text) || *word.text == '@' ||
             (sqlite3_keyword_check(previous.text, previous.length) &&
              (is_statement_verb(previous) || sqlite3_keyword_check(word.text, word.length)))))
            return "a dot in a keyword must separate two names";
        if (is_statement_verb(previous) && is_statement_verb(word))
            return "a keyword is matched as a phrase, and no statement contains this one";
        previous = word;
        is_qualified = *cursor == '.';
        if (is_qualified)
            cursor += 1 + strspn(cursor + 1, " ");
    } while (*cursor || is_qualified);
    return nullptr;
}

/* True for a verb with two adjacent letters swapped, as in DORP, or with "_" for a space, as in
 * DROP_VIEW. Other misspellings, such as DELETED, are plausible column names. */
static bool is_misspelled_verb(PhraseWord word)
{
    const char *underscore = memchr(word.text, '_', (size_t)word.length);
    char swapped[sizeof "TRUNCATE"];

    if (underscore) {
        int length = (int)(underscore - word.text);
        return is_listed_word((PhraseWord){word.text, length}, DDL_VERBS) &&
               is_listed_word((PhraseWord){underscore + 1, word.length - length - 1}, OBJECT_TYPES);
    }
    if ((size_t)word.length > sizeof swapped || is_statement_verb(word) ||
        is_listed_word(word, (const char *[]){"LATER", nullptr}))
        return false;
    for (int i = 1; i < word.length; i++) {
        memcpy(swapped, word.text, (size_t)word.length);
        swapped[i - 1] = word.text[i];
        swapped[i] = word.text[i - 1];
        if (is_statement_verb((PhraseWord){swapped, word.length}))
            return true;
    }
    return false;
}

const char *keyword_find_sqlite_error(const char *phrase)
{
    const char *cursor = phrase + strspn(phrase, " ");
    PhraseWord first = read_word(&cursor), second = read_word(&cursor), third = read_word(&cursor);

    if (is_misspelled_verb(first))
        return "is a misspelled keyword";
    if ((is_listed_word(first, (const char *[]){"DELETE", "INSERT", nullptr}) &&
         second.length > 0 && !sqlite3_keyword_check(second.text, second.length)) ||
        (is_listed_word(first, DDL_VERBS) && is_listed_word(second, OBJECT_TYPES) &&
         is_listed_word(third, (const char *[]){"INDEX", "TABLE", nullptr})))
        return "is matched as a phrase, and no SQLite statement contains it";
    return nullptr;
}

/* Resolves a sequence of tokens to the table or column that it names or implies. */
#include "parser.h"

#include <string.h>

constexpr size_t NAME_MAX_TOKENS = 6;

#define PRICE_WORDS "price|cost"
#define DURATION_WORDS "duration|length|runtime|milliseconds|seconds|minutes"
#define SIZE_WORDS "size|bytes"
#define START_DATE_WORDS                                                               \
    "added|joined|registered|signup|published|release|released|issued|posted|founded|" \
    "start|started|order|ordered|sale|sold|purchase|paid|booked|timestamp|time"

/* names[i] is the concatenation of the first i + 1 normalized tokens. */
typedef struct {
    char names[NAME_MAX_TOKENS][128];
    size_t count;
} NamePrefixes;

static void collect_name_prefixes(NamePrefixes *prefixes, const RequestToken *token)
{
    for (prefixes->count = 0; prefixes->count < NAME_MAX_TOKENS; token++) {
        size_t previous_length = prefixes->count ? strlen(prefixes->names[prefixes->count - 1]) : 0;
        size_t size = strlen(token->normalized) + 1;
        if (token->kind == REQUEST_TOKEN_END || token->kind == REQUEST_TOKEN_PUNCTUATION ||
            size == 1 || previous_length + size > sizeof prefixes->names[0] ||
            (token->kind == REQUEST_TOKEN_QUOTED && previous_length))
            break;
        char *name = prefixes->names[prefixes->count++];
        memcpy(name, prefixes->names[previous_length ? prefixes->count - 2 : 0], previous_length);
        memcpy(name + previous_length, token->normalized, size);
        if (token->kind == REQUEST_TOKEN_QUOTED)
            break;
    }
}

const ModelTable *match_table_name(size_t *length, const ParseState *state,
                                   const RequestToken *token)
{
    NamePrefixes prefixes;
    collect_name_prefixes(&prefixes, token);
    for (*length = prefixes.count; *length > 0; --*length) {
        const ModelTable *found = nullptr;
        size_t count = 0;
        for (size_t i = 0; i < state->schema->table_count; i++) {
            const ModelTable *table = &state->schema->tables[i];
            /* A view with a multiword name, such as "sales by year", matches only if it is quoted.
             */
            if (!words_are_same_noun(prefixes.names[*length - 1], table->normalized) ||
                (table->is_view && *length > 1))
                continue;
            if (*length == 1 && strcmp(table->name, token->text) == 0)
                return table;
            found = table;
            count++;
        }
        if (count > 0)
            return count == 1 ? found : nullptr;
    }
    return nullptr;
}

typedef enum {
    MATCH_NONE,
    MATCH_SYNONYM,
    MATCH_SUFFIX,
    MATCH_UNPREFIXED,
    MATCH_EXACT
} MatchQuality;

/* "price" matches "unit price", but "unit" does not match "price per unit". */
static bool matches_name_suffix(const ModelColumn *column, const char *name)
{
    const char *suffix = column->normalized, *word = column->words;
    for (const char *space; (space = strchr(word, ' ')); word = space + 1)
        if (words_are_same_noun(name, suffix += space - word))
            return !words_contain_any(column->words,
                                      "per|on|of|min|max|minimum|maximum|total|average|"
                                      "avg|previous|old") &&
                   !word_is_in_list(name, "name|names|id|ids|number|count|at|to|by|in|for|from|no");
    return false;
}

/* Returns a word list of the column-name suffixes that are synonyms of `name`, or nullptr. */
static const char *find_synonyms(const char *name)
{
    static const char *const synonyms[][2] = {
        {"cost|costs|costing|priced", "price"},
        {"length|duration", DURATION_WORDS},
        {"size|filesize", SIZE_WORDS},
        {"amount|amounts|value", "total"},
        {"emailaddress|emailaddresses", "email"},
        {"phonenumber|phonenumbers", "phone"},
        {"faxnumber|faxnumbers", "fax"},
        {"jobtitle|jobtitles", "title"},
        {"companyname|companynames", "company"},
    };
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (word_is_in_list(name, synonyms[i][0]))
            return synonyms[i][1];
    return nullptr;
}

static MatchQuality get_match_quality(const ModelColumn *column, const char *name,
                                      const char *synonyms)
{
    if (words_are_same_noun(name, column->normalized))
        return MATCH_EXACT;
    if (words_are_same_noun(name, column->unprefixed))
        return MATCH_UNPREFIXED;
    if (matches_name_suffix(column, name))
        return MATCH_SUFFIX;
    return synonyms && column != column->table->label_column &&
                   word_is_in_list(words_get_last(column->words), synonyms)
               ? MATCH_SYNONYM
               : MATCH_NONE;
}

const ModelColumn *match_column_name(size_t *length, const ModelColumn **alternative,
                                     const ParseState *state, const ModelTable *table,
                                     const RequestToken *token)
{
    NamePrefixes prefixes;
    collect_name_prefixes(&prefixes, token);
    *alternative = nullptr;
    *length = tokens_match(token, "first and last name|first and last names");
    if (*length && table->label_column && !table->label_column->quoted_name)
        return table->label_column;

    for (*length = prefixes.count; *length > 0; --*length) {
        const char *name = prefixes.names[*length - 1], *synonyms = find_synonyms(name);
        const ModelColumn *found = nullptr;
        MatchQuality best = state->is_write ? MATCH_SUFFIX : MATCH_NONE;
        for (size_t i = 0; i < table->column_count; i++) {
            MatchQuality quality = get_match_quality(&table->columns[i], name, synonyms);
            if (quality == best && found)
                *alternative = &table->columns[i];
            if (quality > best) {
                best = quality;
                found = &table->columns[i];
                *alternative = nullptr;
            }
        }
        if (found && (token->kind != REQUEST_TOKEN_QUOTED || best == MATCH_EXACT))
            return found;
        if (table->label_column && word_is_in_list(name, "name|names|fullname|fullnames"))
            return table->label_column;
    }
    return nullptr;
}

const ModelTable *parse_table(ParseState *state)
{
    size_t length;
    const ModelTable *table = match_table_name(&length, state, state->cursor);
    if (table) {
        state->cursor += length;
        parser_accept(state, "table|view");
    }
    return table;
}

typedef struct {
    const ModelColumn *column, *alternative;
    size_t length;
} ColumnCandidate;

static void match_in_table(ColumnCandidate *best, const ParseState *state, const ModelTable *table,
                           size_t prefix_length)
{
    ColumnCandidate candidate;
    candidate.column = match_column_name(&candidate.length, &candidate.alternative, state, table,
                                         state->cursor + prefix_length);
    candidate.length += prefix_length;
    if (candidate.column && candidate.length > best->length)
        *best = candidate;
}

static void match_in_parents(ColumnCandidate *best, const ParseState *state)
{
    for (const ModelForeignKey *foreign_key = state->schema->foreign_keys; foreign_key;
         foreign_key = foreign_key->next) {
        ColumnCandidate candidate = {};
        if (foreign_key->child_column->table != state->subject || !foreign_key->parent ||
            foreign_key->parent == state->subject)
            continue;
        match_in_table(&candidate, state, foreign_key->parent, 0);
        if (!candidate.column || candidate.column == foreign_key->parent->label_column ||
            candidate.column->kind == KIND_BOOLEAN)
            continue;
        if (candidate.length > best->length)
            *best = candidate;
        else if (candidate.length == best->length && candidate.column != best->column)
            best->alternative = candidate.column;
    }
}

const ModelColumn *parse_column(ParseState *state)
{
    ColumnCandidate best = {};
    size_t prefix_length;
    const ModelTable *table = match_table_name(&prefix_length, state, state->cursor);

    match_in_table(&best, state, state->current_table, 0);
    match_in_table(&best, state, state->subject, 0);
    if (table && best.column && best.length <= prefix_length &&
        (table == state->subject || best.column->foreign_key ||
         !words_are_same_noun(best.column->normalized, table->normalized) ||
         best.length < prefix_length))
        best = (ColumnCandidate){};
    if (table) {
        bool is_noun =
            token_is_plural(state->cursor + prefix_length - 1) &&
            state->cursor[prefix_length].kind != REQUEST_TOKEN_END &&
            (words_have_suffix(state->cursor[prefix_length].normalized, "ed") ||
             tokens_match(state->cursor + prefix_length, "cost|costing|total|active|available"));
        if (!is_noun)
            match_in_table(&best, state, table,
                           prefix_length + tokens_match(state->cursor + prefix_length, "'s"));
    } else if (!best.column && !state->is_write) {
        match_in_parents(&best, state);
    }
    if (!best.column)
        return nullptr;
    if (best.alternative) {
        parser_fail_ambiguous(state, tokens_get_source(state->arena, state->cursor, best.length),
                              best.column, best.alternative);
        return nullptr;
    }
    state->cursor += best.length;
    return best.column;
}

const ModelColumn *find_column_by_words(const ModelTable *table, ModelColumnKind kind,
                                        const char *word_list)
{
    const ModelColumn *found = nullptr;
    for (size_t i = 0; i < table->column_count; i++) {
        const ModelColumn *column = &table->columns[i];
        if (column->kind != kind || column->foreign_key ||
            (word_list && !words_contain_any(column->words, word_list)))
            continue;
        if (found)
            return nullptr;
        found = column;
    }
    return found;
}

bool column_matches_verb(const ModelColumn *column, const char *stem)
{
    size_t length = strlen(stem);
    if (strcmp(stem, "birth") == 0)
        return words_contain_any(column->words, BIRTH_DATE_WORDS);
    for (const char *word = column->words; word; word = strchr(word, ' ')) {
        word += *word == ' ';
        if (strncmp(word, stem, length) == 0)
            return true;
    }
    return false;
}

bool table_matches_verb(const ParseState *state, const ModelTable *table)
{
    const char *verb = state->modifiers.verb_stem;
    for (const ModelForeignKey *foreign_key = state->schema->foreign_keys; foreign_key;
         foreign_key = foreign_key->next)
        if (foreign_key->child_column->table == state->current_table &&
            foreign_key->parent == table && table != state->current_table &&
            column_matches_verb(foreign_key->child_column, verb))
            return true;
    return strncmp(table->normalized, verb, strlen(verb)) == 0;
}

const ModelColumn *find_default_date_column(const ModelTable *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const ModelColumn *column = &table->columns[i];
        size_t stem_length = strlen(table->normalized) - words_have_suffix(table->normalized, "s");
        if (column->kind == KIND_DATE &&
            (strcmp(column->unprefixed, "date") == 0 ||
             (strncmp(column->normalized, table->normalized, stem_length) == 0 &&
              word_is_in_list(column->normalized + stem_length, "edon|edat|don|dat"))))
            return column;
    }
    /* If the table has a year column, a year in the request may refer to that instead of a date. */
    for (size_t i = 0; i < table->column_count; i++)
        if (words_contain_any(table->columns[i].words, "year"))
            return nullptr;
    const ModelColumn *only_date = find_column_by_words(table, KIND_DATE, nullptr);
    return only_date && words_contain_any(only_date->words, START_DATE_WORDS)
               ? only_date
               : find_column_by_words(table, KIND_DATE, "created|placed");
}

static const ModelColumn *find_age_column(bool *is_greater, const ModelTable *table)
{
    const ModelColumn *age = find_column_by_words(table, KIND_NUMBER, "age");
    const ModelColumn *birth = find_column_by_words(table, KIND_DATE, BIRTH_DATE_WORDS);
    *is_greater ^= !age;
    return age ? age : birth;
}

const ModelColumn *parse_adjective(bool *is_greater, ParseState *state, bool is_superlative)
{
    static const struct {
        const char *words[2][2]; /* Indexed by [is_superlative][is_greater]. */
        const char *columns;
    } adjectives[] = {
        {{{"cheaper|less expensive", "more expensive|pricier"},
          {"cheapest|least expensive", "most expensive|priciest|costliest"}},
         PRICE_WORDS},
        {{{"shorter", "longer"}, {"shortest", "longest"}}, DURATION_WORDS},
        {{{"smaller", "larger|bigger"}, {"smallest", "largest|biggest"}},
         SIZE_WORDS "|total|amount"},
        {{{"lighter", "heavier"}, {"lightest", "heaviest"}}, "weight"},
    };
    const ModelColumn *column = nullptr;
    const RequestToken *start = state->cursor;
    for (size_t i = 0; i < COUNT_OF(adjectives) && state->cursor == start; i++) {
        *is_greater = parser_accept(state, adjectives[i].words[is_superlative][1]);
        if (*is_greater || parser_accept(state, adjectives[i].words[is_superlative][0]))
            column = find_column_by_words(state->current_table, KIND_NUMBER, adjectives[i].columns);
    }
    if (state->cursor == start && is_superlative) {
        *is_greater = parser_peek(state, "oldest");
        if (parser_accept(state, "oldest|youngest")) {
            column = find_age_column(is_greater, state->current_table);
            column =
                column || *is_greater ? column : find_default_date_column(state->current_table);
        } else if ((*is_greater = parser_accept(state, "latest|newest|most recent")) ||
                   parser_accept(state, "earliest")) {
            column = find_default_date_column(state->current_table);
        }
    }
    if (!column)
        state->cursor = start;
    return column;
}

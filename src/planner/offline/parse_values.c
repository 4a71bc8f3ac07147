/* Values are looked up in the database, which determines where an unquoted value ends, its stored
 * case, and its column. One query tests every token count against every candidate column. */
#include "column_domain.h"
#include "parser.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t VALUE_MAX_TOKENS = 10;
constexpr size_t SEARCH_MAX_COLUMNS = 100;
constexpr double SEARCH_MAX_CELLS = 1'000'000;

/* Words that name one column of a pair, such as origin and destination. A match in the data does
 * not show which of the two is intended. */
#define ROLE_WORDS                                                                                \
    "from|to|origin|destination|dest|source|target|sender|recipient|departure|arrival|home|away|" \
    "birth|birthplace|previous|former|old"

typedef struct {
    const ModelColumn *column;
    const char *literals; /* The stored values that match, as comma-separated SQL literals. */
    size_t length;        /* The number of tokens that they match. */
} ColumnMatch;

typedef struct {
    ColumnMatch matches[SEARCH_MAX_COLUMNS];
    size_t count;
    size_t max_length;
    double cell_count;
} ValueSearch;

bool can_start_value(const ParseState *state, const RequestToken *token)
{
    size_t length;
    if (token->kind != REQUEST_TOKEN_WORD)
        return token->kind == REQUEST_TOKEN_QUOTED;
    return (token_is_capitalized(token) && token != state->first_token) ||
           (!token_is_connective(token) && !match_table_name(&length, state, token));
}

static size_t get_max_value_length(const RequestToken *token)
{
    size_t count = 0;
    while (count < VALUE_MAX_TOKENS && token[count].kind != REQUEST_TOKEN_END &&
           token[count].kind != REQUEST_TOKEN_QUOTED)
        count++;
    return token->kind == REQUEST_TOKEN_QUOTED ? 1 : count;
}

/* Returns the source of `count` tokens without a plural "s", so that "sales agents" matches "Sales
 * Agent". */
static const char *get_singular_source(const ParseState *state, size_t count)
{
    const RequestToken *last = state->cursor + count - 1;
    const char *source = tokens_get_source(state->arena, state->cursor, count);
    bool can_singularize =
        last->kind == REQUEST_TOKEN_WORD && !state->is_write && words_have_suffix(source, "s");
    return can_singularize ? arena_copy(state->arena, source, strlen(source) - 1) : source;
}

static size_t match_stored_value(const ParseState *state, const char *stored_value)
{
    size_t count = get_max_value_length(state->cursor);
    while (count > 0 &&
           sqlite3_stricmp(stored_value, tokens_get_source(state->arena, state->cursor, count)) !=
               0 &&
           sqlite3_stricmp(stored_value, get_singular_source(state, count)) != 0)
        count--;
    return count;
}

static bool is_searchable(const ModelTable *table)
{
    return table->row_count >= 0 && table->row_count <= SEARCH_MAX_CELLS;
}

static void add_column(ValueSearch *search, ParseState *state, const ModelColumn *column)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->matches[i].column == column)
            return;
    search->cell_count += column->table->row_count;
    if (!is_searchable(column->table) || search->cell_count > SEARCH_MAX_CELLS ||
        search->count == SEARCH_MAX_COLUMNS)
        parser_fail(state,
                    "table %s is too large to search for '%s': name the column and quote the value",
                    column->table->name, state->cursor->text);
    else
        search->matches[search->count++] = (ColumnMatch){column, "", 0};
}

static void add_table(ValueSearch *search, ParseState *state, const ModelTable *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].kind == KIND_TEXT && !table->columns[i].foreign_key)
            add_column(search, state, &table->columns[i]);
    if (table->label_column)
        add_column(search, state, table->label_column);
}

/* Adds all TEXT columns of the direct parents of `table`, and only the label columns of more
 * distant ancestors. */
static void add_parents(ValueSearch *search, ParseState *state, const ModelTable *table, int depth)
{
    for (const ModelForeignKey *foreign_key = state->schema->foreign_keys; foreign_key && depth < 3;
         foreign_key = foreign_key->next) {
        if (foreign_key->child_column->table != table || !foreign_key->parent ||
            foreign_key->parent == table)
            continue;
        if (depth == 0)
            add_table(search, state, foreign_key->parent);
        else if (foreign_key->parent->label_column)
            add_column(search, state, foreign_key->parent->label_column);
        add_parents(search, state, foreign_key->parent, depth + 1);
    }
}

/* Selects the values that are a prefix of the remaining request. They all sort between its first
 * token and its full text, and that range test rejects most rows cheaply. */
static const char *build_search_sql(const ValueSearch *search, const ParseState *state)
{
    const char *lower_bound = quote_copy(state->arena, '\'', get_singular_source(state, 1));
    const char *upper_bound = quote_copy(
        state->arena, '\'',
        tokens_get_source(state->arena, state->cursor, get_max_value_length(state->cursor)));
    const char *sql = "";
    for (size_t i = 0; i < search->count; i++) {
        const ModelColumn *column = search->matches[i].column;
        const char *select = arena_format(
            state->arena,
            "SELECT %zu AS place, %s AS value FROM %s WHERE %s COLLATE NOCASE BETWEEN %s AND %s", i,
            column->sql, column->table->sql, column->sql, lower_bound, upper_bound);
        sql = append_item(state->arena, sql, " UNION ALL ", select);
    }
    return arena_format(state->arena,
                        "SELECT DISTINCT place, value COLLATE BINARY FROM (%s LIMIT -1) WHERE "
                        "substr(%s, 1, length(value)) = value COLLATE NOCASE",
                        sql, upper_bound);
}

static bool run_search(ValueSearch *search, ParseState *state)
{
    ResultCells found;
    if (search->count == 0 || get_max_value_length(state->cursor) == 0 ||
        !parser_run_query(&found, state, build_search_sql(search, state)))
        return false;
    for (size_t i = 0; i + 1 < found.count; i += 2) {
        ColumnMatch *match = &search->matches[strtoul(found.cells[i], nullptr, 10)];
        size_t length = found.cells[i + 1] ? match_stored_value(state, found.cells[i + 1]) : 0;
        if (length == 0 || length < match->length)
            continue;
        match->literals = append_item(state->arena, length > match->length ? "" : match->literals,
                                      ", ", quote_copy(state->arena, '\'', found.cells[i + 1]));
        match->length = length;
        search->max_length = MAX_OF(search->max_length, length);
    }
    return search->max_length > 0;
}

/* Repeats the search with ASCII punctuation: a quoted value with a curly apostrophe may be stored
 * with a straight one. */
static bool run_normalized_search(ValueSearch *search, ParseState *state)
{
    const RequestToken *original = state->cursor;
    RequestToken *normalized_token = tokens_allocate(state->arena, 1);
    *normalized_token = *original;
    normalized_token->text = normalize_punctuation(state->arena, original->text);
    state->cursor = normalized_token;
    bool found = strcmp(normalized_token->text, original->text) != 0 && run_search(search, state);
    state->cursor = original;
    return found;
}

static bool is_column_hidden(const ParseState *state, const ModelColumn *column)
{
    const char *sql =
        arena_format(state->arena, "SELECT %s FROM %s WHERE 0", column->sql, column->table->sql);
    ResultCells unused_cells;
    Error err;
    return !schema_model_query(&unused_cells, state->arena, state->schema, sql, true, &err) &&
           err.code == ERR_SQL_BLOCKED;
}

/* A policy blocks the entire query if it reads one hidden column. In that case the search is
 * repeated without the hidden columns. */
static bool search_visible_columns(ValueSearch *search, ParseState *state)
{
    if (state->has_failed)
        return false;
    state->is_probing = true;
    bool found = run_search(search, state);
    state->is_probing = false;
    if (!state->has_failed || state->err.code != ERR_SQL_BLOCKED)
        return found;

    size_t visible_count = 0;
    for (size_t i = 0; i < search->count; i++)
        if (!is_column_hidden(state, search->matches[i].column))
            search->matches[visible_count++] = search->matches[i];
    search->count = visible_count;
    state->has_failed = state->is_ambiguous = false;
    state->err = (Error){};
    return run_search(search, state);
}

/* Parses one value of `column`, and returns the SQL literals of its stored variants. */
static const char *parse_value_literals(ParseState *state, const ModelColumn *column)
{
    ValueSearch search = {.matches = {{column, "", 0}}, .count = 1};
    const RequestToken *token = state->cursor;
    bool is_quoted = token->kind == REQUEST_TOKEN_QUOTED;
    bool should_search =
        is_quoted ? !state->is_write
                  : token->kind == REQUEST_TOKEN_WORD || token->kind == REQUEST_TOKEN_NUMBER;
    if (should_search && is_searchable(column->table) &&
        (run_search(&search, state) || run_normalized_search(&search, state))) {
        state->cursor += search.max_length;
        return search.matches[0].literals;
    }
    return is_quoted ? quote_copy(state->arena, '\'', state->cursor++->text) : nullptr;
}

const char *parse_existing_value(ParseState *state, const ModelColumn *column)
{
    ColumnDomain domain = column_get_domain(state->arena, column);
    const char *literal = quote_copy(state->arena, '\'', state->cursor->text);
    for (size_t i = 0; i < domain.allowed_value_count; i++) {
        if (sqlite3_stricmp(domain.allowed_values[i], literal) == 0) {
            state->cursor++;
            return domain.allowed_values[i];
        }
    }
    const char *literals = parse_value_literals(state, column);
    return literals && !strstr(literals, "', '") ? literals : nullptr;
}

/* Parses the remainder of a list such as "France, Spain or Italy", after the first `values`.
 * Returns the predicate. */
static const char *parse_value_list(ParseState *state, const ModelColumn *column,
                                    const char *values)
{
    for (;;) {
        const RequestToken *start = state->cursor;
        const ModelColumn *alternative;
        size_t length;
        bool is_and_separator = parser_peek(state, "and|, and");
        if (!parser_accept(state, ",|or|and|, or|, and|or in|or from|or the|nor"))
            break;
        bool is_value =
            (state->cursor->kind == REQUEST_TOKEN_NUMBER ||
             can_start_value(state, state->cursor)) &&
            !match_column_name(&length, &alternative, state, column->table, state->cursor);
        const char *next_literals = is_value ? parse_value_literals(state, column) : nullptr;
        if (!next_literals) {
            state->cursor = start;
            break;
        }
        if (is_and_separator &&
            (state->is_write || state->outputs.count > 0 ||
             join_path_find(state->schema, state->subject, column->table).is_one_to_many))
            parser_fail(state, "'and' between values is ambiguous: use 'or'");
        values = append_item(state->arena, values, ", ", next_literals);
    }
    return arena_format(state->arena, strstr(values, "', '") ? "%s IN (%s)" : "%s = %s",
                        column->sql, values);
}

const char *parse_column_values(ParseState *state, const ModelColumn *column)
{
    const char *values = parse_value_literals(state, column);
    return values ? parse_value_list(state, column, values) : nullptr;
}

/* Returns true if `nearer_table` has a column with the same last word as `column`. A customer's
 * city is the customer's own column, even if the value occurs only in the agent's city. */
static bool is_shadowed(const ParseState *state, const ModelColumn *column,
                        const ModelTable *nearer_table)
{
    if (nearer_table == column->table || column == column->table->label_column ||
        (column->table == state->ranked_table && nearer_table == state->subject))
        return false;
    for (size_t i = 0; i < nearer_table->column_count; i++)
        if (strcmp(words_get_last(nearer_table->columns[i].words), words_get_last(column->words)) ==
            0)
            return true;
    return false;
}

static bool has_self_reference(const ParseState *state, const ModelTable *table)
{
    for (const ModelForeignKey *foreign_key = state->schema->foreign_keys; foreign_key;
         foreign_key = foreign_key->next)
        if (foreign_key->child_column->table == table && foreign_key->parent == table)
            return true;
    return false;
}

/* In "the price of X", X identifies a row by its label column. In "albums by X" it does not. */
static bool can_value_identify_row(const ParseState *state)
{
    if (state->head_noun)
        return !token_is_plural(state->head_noun) && !state->modifiers.preposition[0] &&
               state->current_table == state->subject;
    return state->outputs.count > 0 && state->outputs.items[0].column;
}

static bool is_plausible_match(const ParseState *state, const ColumnMatch *match)
{
    const ModelColumn *column = match->column;
    const ModelTable *table = column->table;
    if (state->modifiers.verb_stem)
        return column_matches_verb(column, state->modifiers.verb_stem) ||
               table_matches_verb(state, table);
    if (is_shadowed(state, column, state->current_table) ||
        (table != state->current_table && is_shadowed(state, column, state->subject)))
        return false;
    if (table != state->current_table)
        return column == table->label_column || !state->modifiers.is_about_subject ||
               table == state->subject;
    if (tokens_match(state->cursor + match->length, "'s")) {
        const ModelColumn *alternative;
        size_t length;
        return match_column_name(&length, &alternative, state, table,
                                 state->cursor + match->length + 1) != nullptr;
    }
    /* "staff of the manager" refers to another row of the same table. */
    if (has_self_reference(state, table) &&
        ((state->head_noun && word_is_in_list(state->modifiers.preposition, "of|for|by|with")) ||
         tokens_match(state->cursor + match->length, "have|has")))
        return false;
    return column != table->label_column || can_value_identify_row(state);
}

/* A column name after the value, as in "the coffee category", selects the column. */
static const ColumnMatch *find_match_with_column_name(ValueSearch *search, ParseState *state)
{
    for (size_t i = 0; i < search->count; i++) {
        ColumnMatch *match = &search->matches[i];
        const ModelColumn *alternative;
        size_t length;
        if (match->length == search->max_length &&
            match_column_name(&length, &alternative, state, match->column->table,
                              state->cursor + match->length) == match->column) {
            match->length += length;
            return match;
        }
    }
    return nullptr;
}

static const ColumnMatch *choose_match(ValueSearch *search, ParseState *state,
                                       const ModelTable *table)
{
    const ColumnMatch *chosen = find_match_with_column_name(search, state);
    const char *source = tokens_get_source(state->arena, state->cursor, search->max_length);
    if (chosen)
        return chosen;
    for (size_t i = 0; table && i < search->count; i++)
        if (search->matches[i].length == search->max_length &&
            search->matches[i].column == table->label_column)
            return &search->matches[i];
    for (size_t i = 0; i < search->count; i++) {
        const ColumnMatch *match = &search->matches[i];
        if (match->length < search->max_length || (!table && !is_plausible_match(state, match)))
            continue;
        if (chosen)
            parser_fail_ambiguous(state, source, chosen->column, match->column);
        chosen = match;
    }
    if (chosen && !state->modifiers.verb_stem &&
        words_contain_any(chosen->column->words, ROLE_WORDS) &&
        !words_contain_any(chosen->column->words, state->modifiers.preposition))
        parser_fail(state, "'%s' occurs only in column %s: name that column", source,
                    chosen->column->name);
    return state->has_failed ? nullptr : chosen;
}

const char *parse_value_in_any_column(const ModelColumn **column, ParseState *state,
                                      const ModelTable *table)
{
    ValueSearch search = {};
    add_table(&search, state, table ? table : state->current_table);
    /* Without a head noun or an aggregate, as in "the price of X", the value identifies a row of
     * the subject. */
    bool is_subject_row_value = !state->head_noun && state->outputs.count > 0 &&
                                !state->outputs.items[0].is_aggregate && !state->is_subject_named;
    if (!table) {
        add_table(&search, state, state->subject);
        if (!state->is_write && !is_subject_row_value) {
            add_parents(&search, state, state->current_table, 0);
            add_parents(&search, state, state->subject, 0);
        }
    }
    const ColumnMatch *match =
        search_visible_columns(&search, state) ? choose_match(&search, state, table) : nullptr;
    if (!match)
        return nullptr;
    state->cursor += match->length;
    *column = match->column;
    return parse_value_list(state, match->column, match->literals);
}

/* For a synthetic label column, the first name or the last name alone also matches. */
const char *parse_label_value(ParseState *state, const ModelTable *table)
{
    const ModelColumn *column = table->label_column;
    const char *sql = column->quoted_name ? parse_column_values(state, column)
                                          : parse_value_in_any_column(&column, state, table);
    if (!sql ||
        (column != table->label_column && !words_contain_any(column->words, "name|surname")))
        parser_fail_unexpected(state);
    return sql;
}

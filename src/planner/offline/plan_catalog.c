/* Plans queries about the schema: the list of tables, and the columns of a table. */
#include "parser.h"

#define FROM_USER_TABLES                                                                          \
    "FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual') AND name NOT " \
    "LIKE 'sqlite\\_%' ESCAPE '\\'"

static void skip_stop_words(ParseState *state)
{
    while (parser_accept(state,
                         "show|list|give|tell|me|what|which|are|is|there|the|all|in|of|this|for|"
                         "database|db|does|do|we|have|has|exist|contain|display|get"))
        continue;
}

static bool plan_table_list(Plan *out, ParseState *state, bool is_count)
{
    parser_accept(state, "names of the|names of all|names of all the");
    if (!parser_accept(state, "tables|table names"))
        return false;
    skip_stop_words(state);
    if (state->cursor->kind == REQUEST_TOKEN_END)
        out->sql = is_count ? "SELECT count(*) " FROM_USER_TABLES
                            : "SELECT name " FROM_USER_TABLES " ORDER BY name";
    return out->sql != nullptr;
}

bool plan_catalog_query(Plan *out, ParseState *state)
{
    skip_stop_words(state);
    bool is_count = parser_accept(state, "how many|count|number of");
    skip_stop_words(state);
    size_t length;
    if (match_table_name(&length, state, state->cursor) &&
        !tokens_match(state->cursor + length, "columns|schema|structure"))
        return false;
    if (plan_table_list(out, state, is_count))
        return true;

    bool is_column_query =
        parser_accept(state, "describe|columns|fields|schema|structure|column names");
    skip_stop_words(state);
    parser_accept(state, "table");
    const ModelTable *table = parse_table(state);
    is_column_query = is_column_query || parser_accept(state, "columns|schema|structure");
    skip_stop_words(state);
    if (!table || !is_column_query || state->cursor->kind != REQUEST_TOKEN_END)
        return false;
    out->sql = arena_format(state->arena, "SELECT %s FROM pragma_table_xinfo(%s) WHERE hidden <> 1",
                            is_count ? "count(*)" : "name, type, \"notnull\", dflt_value, pk",
                            quote_copy(state->arena, '\'', table->name));
    return true;
}

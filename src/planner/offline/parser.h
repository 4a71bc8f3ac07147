/* parser.h: a recursive-descent parser for English requests.
 *
 * The subject is the table whose rows are selected, counted or changed. A ParseState holds one
 * parse, for one candidate subject, and consumes clauses from left to right. A parse_ function that
 * matches advances `cursor` and returns true or a non-null result. Otherwise it either leaves
 * `cursor` unchanged, so that the next rule can be tried, or calls parser_fail(), which ends the
 * parse. No token is skipped. Strings are allocated in the state's arena.
 * Checked by: tests/test_heuristic*.c. */
#ifndef PLANNER_OFFLINE_PARSER_H
#define PLANNER_OFFLINE_PARSER_H

#include "join_path.h"
#include "sql/quote.h"
#include "tokenizer.h"

/* A column, an aggregate of a column, or count(*). */
typedef struct {
    const char *sql;
    const ModelColumn *column; /* nullptr for count(*). */
    bool is_aggregate;
    const char *alias; /* nullptr to derive it from the other members. */
} Term;

typedef struct {
    Term items[MAX_REQUEST_TOKENS];
    size_t count;
} TermList;

typedef struct {
    const ModelTable *table;
    const char *sql; /* The predicate; nullptr to require only that a related row exists. */
    bool is_negated;
} ParsedCondition;

/* Connectives that have been parsed and apply to the next condition. */
typedef struct {
    const char *preposition; /* "" if there is none. */
    const char *verb_stem; /* The stem of a verb that matches a column or table name, or nullptr. */
    bool is_negated;
    bool has_or;
    bool is_about_subject; /* "lives in" must not match the address in a parent table. */
} ConditionModifiers;

typedef struct {
    Arena *arena;
    const SchemaModel *schema;
    const RequestToken *first_token, *cursor;
    Error err;
    bool is_probing; /* The caller of parser_run_query() recovers from ERR_SQL_BLOCKED. */
    bool has_failed;
    bool is_ambiguous; /* The failure also rules out the other candidate subjects. */
    bool is_write;
    bool has_from_keyword; /* The request starts with "delete from" or similar. */

    const ModelTable *subject;
    const ModelTable *current_table; /* Searched first when a name or value is resolved. */
    const ModelTable *ranked_table;  /* Requested instead of the subject: each row is a group. */
    const RequestToken *head_noun;   /* The noun that names the requested table. */
    const RequestToken *first_output_token; /* The last token of the first output column. */
    const RequestToken *connective_end;     /* The token after the most recent connective. */
    bool is_subject_named;
    ConditionModifiers modifiers;

    ParsedCondition conditions[MAX_REQUEST_TOKENS];
    size_t condition_count;
    bool has_or;
    bool has_open_negation;    /* Another condition would make the negation's scope ambiguous. */
    bool follows_status_value; /* After "orders shipped", a date need not be the order date. */

    TermList outputs, groups;
    TermList ranked_columns; /* The output columns of `ranked_table`. */
    const ModelTable *group_table;
    const char *having;
    const char *order_by; /* "" if there is none. */
    Term sort_term;       /* The first term of `order_by`. */
    const char *limit;
    bool is_distinct;
    bool has_list_verb;       /* The request starts with "show", "list" or similar. */
    bool allows_more_outputs; /* After "and their", columns may follow the head noun. */
    bool counts_groups;       /* As in "how many customers have more than 5 orders". */
    bool is_which_question;   /* "which countries..." selects distinct values. */
    bool has_top_limit;       /* As in "top 5". */
    bool has_first_limit;     /* As in "first 5". */
    bool has_superlative;
    bool is_ascending;

    const char *sql;
    bool has_joins;
} ParseState;

/* parse_state.c */

/* These three record ERR_BAD_ARGUMENT, unless the parse has already failed, and return false. */
bool parser_fail(ParseState *state, const char *format, ...) PRINTF_LIKE(2, 3);
/* `phrase` matches both `first` and `second`. Also rules out the other candidate subjects. */
bool parser_fail_ambiguous(ParseState *state, const char *phrase, const ModelColumn *first,
                           const ModelColumn *second);
/* No rule matches the token at the cursor. */
bool parser_fail_unexpected(ParseState *state);

/* Both return true if one of `phrases` matches at the cursor. parser_accept() consumes it. */
bool parser_accept(ParseState *state, const char *phrases);
bool parser_peek(const ParseState *state, const char *phrases);

/* Returns true if an output or the HAVING clause has an aggregate. */
bool parser_has_aggregate(const ParseState *state);

/* Runs `sql`. An error fails the parse and rules out the other candidate subjects. */
bool parser_run_query(ResultCells *out, ParseState *state, const char *sql);

/* Finds the join path from the subject to `table`. Fails the parse unless it is unique. */
bool parser_find_join_path(JoinPath *out, ParseState *state, const ModelTable *table);

/* parse_names.c */

/* Both match a name at `token` without moving the cursor, and set *length to its token count. They
 * return nullptr if there is no match. *alternative is set to a second column that matches equally
 * well, or to nullptr. */
const ModelTable *match_table_name(size_t *length, const ParseState *state,
                                   const RequestToken *token);
const ModelColumn *match_column_name(size_t *length, const ModelColumn **alternative,
                                     const ParseState *state, const ModelTable *table,
                                     const RequestToken *token);

const ModelTable *parse_table(ParseState *state);

/* Parses a column of the current table, of the subject or one of its parents, or of a table whose
 * name precedes it. */
const ModelColumn *parse_column(ParseState *state);

/* Returns the column of `kind` whose name contains a word of `word_list` (any name, if that is
 * nullptr). Ignores foreign keys. Returns nullptr unless exactly one column matches. */
const ModelColumn *find_column_by_words(const ModelTable *table, ModelColumnKind kind,
                                        const char *word_list);

/* Returns the date column that "in 2024" or "latest" refers to, or nullptr. */
const ModelColumn *find_default_date_column(const ModelTable *table);

/* Returns true if a word in the name of `column` starts with `stem`. */
bool column_matches_verb(const ModelColumn *column, const char *stem);

/* Returns true if the pending verb matches the name of `table`, or of a foreign key to it. */
bool table_matches_verb(const ParseState *state, const ModelTable *table);

/* Parses an adjective that implies a column, such as "cheapest" or "longer". Sets *is_greater if it
 * refers to larger values. */
const ModelColumn *parse_adjective(bool *is_greater, ParseState *state, bool is_superlative);

/* parse_values.c */

/* Parses one or more values of `column`, and returns the predicate that matches them. */
const char *parse_column_values(ParseState *state, const ModelColumn *column);

/* Like the previous function, but finds the column by searching the data, and stores it in *column.
 * Searches `table`, or if that is nullptr the current table, the subject and their parents. */
const char *parse_value_in_any_column(const ModelColumn **column, ParseState *state,
                                      const ModelTable *table);

/* Parses a value that `column` already contains or that a CHECK lists. Returns its SQL literal. */
const char *parse_existing_value(ParseState *state, const ModelColumn *column);

/* Parses the value after "named", and returns the predicate on the label column of `table`. */
const char *parse_label_value(ParseState *state, const ModelTable *table);

bool can_start_value(const ParseState *state, const RequestToken *token);

/* parse_dates.c */

const char *parse_date_predicate(ParseState *state, const ModelColumn *column);
bool peek_date_predicate(ParseState *state);

/* Returns true if `token` has the format YYYY-MM-DD. */
bool token_is_iso_date(const RequestToken *token);

/* Fails the parse unless the first 1,000 values of `column` are ISO 8601 dates. */
bool require_iso_dates(ParseState *state, const ModelColumn *column);

/* parse_predicates.c: each function returns SQL, or nullptr if there is no match. */

/* Parses a number. If it and the name of `column` both have a time unit, converts it to the
 * column's unit. `column` may be nullptr. */
const char *parse_quantity(ParseState *state, const ModelColumn *column);

/* Parses "more than 5", "between 1 and 2", or "5" if `is_operator_optional`. Returns the operator
 * and its right operand. */
const char *parse_comparison(ParseState *state, const ModelColumn *column,
                             bool is_operator_optional);

const char *parse_pattern_predicate(ParseState *state, const ModelColumn *column);

/* Returns the predicate that `column` has a value, or that it has none if a negation is pending.
 * Clears the negation. */
const char *build_presence_predicate(ParseState *state, const ModelColumn *column);

/* Parses the predicate after the name of `column`. If `is_in_select_list`, a value must be preceded
 * by "is". */
const char *parse_predicate(ParseState *state, const ModelColumn *column, bool is_in_select_list);

/* parse_conditions.c */

/* Adds the predicate `sql` on `table`, and clears the pending modifiers. If `sql` is "", requires
 * only that a related row exists. If it is nullptr, adds nothing and returns false. */
bool add_condition(ParseState *state, const ModelTable *table, const char *sql);

/* Parses a condition that names its column. */
bool parse_column_condition(ParseState *state);

/* Parses a connective, a verb, or a condition whose column is implied. */
bool parse_implicit_condition(ParseState *state);

/* parse_tables.c */

bool parse_table_reference(ParseState *state);

/* parse_connectives.c */

bool parse_connective(ParseState *state);
bool token_is_connective(const RequestToken *token);

/* Returns true if the connective at the cursor could be a value instead, as in "ON", "The Who" and
 * "issued invoices". */
bool can_connective_be_value(const ParseState *state);

/* Fails the parse for "is there...", "who sold..." and "what is in...", which name no output. */
bool check_first_clause(ParseState *state, bool has_opening_phrase);

/* Calls `parse_clause` until the end of the request. */
bool parse_clauses(ParseState *state, bool (*parse_clause)(ParseState *));

/* parse_select.c */

bool parse_select(ParseState *state);

/* sql_builder.c: both return nullptr if the parse fails. */

/* Returns the expression without the keyword WHERE, or "" if there is no condition. */
const char *build_where_clause(ParseState *state);
const char *build_select_statement(ParseState *state);

/* plan_*.c: one function per request type. Each returns false without failing the parse if the
 * request is of another type. */

bool plan_catalog_query(Plan *out, ParseState *state);
bool plan_ddl_statement(Plan *out, ParseState *state);
bool plan_dml_statement(Plan *out, ParseState *state);
bool plan_sample_rows(Plan *out, ParseState *state);

#endif

/* error_hint.c: SQLite distinguishes these errors only by their messages, which have been stable
 * for decades. Hints are optional, so a failed lookup is ignored. */
#include "db/error_hint.h"

#include "base/string_utils.h"
#include "db/connection.h"
#include "db/dependents.h"
#include "db/table_schema.h"
#include <string.h>

constexpr size_t MAX_COLUMN_LIST_BYTES = 220;
constexpr size_t MAX_KEY_LIST_BYTES = 200;
constexpr size_t MAX_SEARCHED_TABLES = 16;

typedef struct {
    sqlite3 *db;
    Arena *arena;
    const char *sql;
    const char *name; /* The name that SQLite could not resolve. */
} HintContext;

static const char *strip_qualifier(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* Returns nullptr on failure, which sqlite3_step() and sqlite3_finalize() both accept. */
static sqlite3_stmt *list_objects(sqlite3 *db, const char *types)
{
    sqlite3_stmt *stmt = nullptr;
    (void)connection_prepare(
        &stmt, db, &(Error){},
        "SELECT name, type, tbl_name, sql FROM main.sqlite_schema WHERE type IN (%s)", types);
    return stmt;
}

static void suggest_table(const HintContext *context, Error *err)
{
    NameSuggestions suggestions = {.requested_name = strip_qualifier(context->name)};
    sqlite3_stmt *tables = list_objects(context->db, "'table', 'view'");
    while (sqlite3_step(tables) == SQLITE_ROW)
        suggestions_add_candidate(&suggestions, connection_get_text(tables, 0));
    sqlite3_finalize(tables);
    error_set_hint(err, "{Call:list_tables} for the names.");
    suggestions_prepend_hint(&suggestions, err);
}

/* Adds the columns of `table` to `suggestions`, and appends "table has a, b. " to `listing` if it
 * fits. */
static void add_column_candidates(NameSuggestions *suggestions, Buffer *listing,
                                  const HintContext *context, const char *table)
{
    TableSchema schema;
    size_t start = listing->length;

    (void)table_schema_load_parts(&schema, context->arena, context->db, table, TABLE_PART_COLUMNS,
                                  &(Error){});
    buffer_format(listing, "%s has", table);
    for (size_t i = 0; i < schema.columns.count; i++) {
        const char *column = schema.columns.items[i].name;
        if (!identifier_is_equal(column, strip_qualifier(context->name)))
            suggestions_add_candidate(suggestions, column);
        buffer_format(listing, "%s %s", i ? "," : "", column);
    }
    buffer_append_string(listing, ". ");
    if (schema.columns.count == 0 || listing->length > MAX_COLUMN_LIST_BYTES)
        listing->length = start;
    table_schema_free(&schema);
}

static void suggest_column(const HintContext *context, Error *err)
{
    NameSuggestions suggestions = {.requested_name = strip_qualifier(context->name)};
    Buffer listing = {};
    size_t searched_count = 0;

    sqlite3_stmt *tables = list_objects(context->db, "'table', 'view'");
    while (searched_count < MAX_SEARCHED_TABLES && sqlite3_step(tables) == SQLITE_ROW) {
        if (!lexer_has_name(context->sql, connection_get_text(tables, 0)))
            continue;
        add_column_candidates(&suggestions, &listing, context, connection_get_text(tables, 0));
        searched_count++;
    }
    sqlite3_finalize(tables);
    if (listing.length)
        error_set_hint(err, "%sPut text in 'single quotes'.", buffer_get_string(&listing));
    else
        error_set_hint(err, "{Call:describe_table} for the columns.");
    suggestions_prepend_hint(&suggestions, err);
    buffer_free(&listing);
}

/* Maps functions of other SQL dialects, for which the most similar name would be misleading. */
static const char *find_equivalent(const char *function)
{
    static const char *const equivalents[][2] = {
        {"now getdate sysdate curdate", "datetime('now') or date('now')"},
        {"year month day date_format date_trunc date_part to_char", "strftime('%Y-%m', x)"},
        {"datediff date_add dateadd date_sub", "julianday(a) - julianday(b), or date(x, '+1 day')"},
        {"regexp regexp_like", "LIKE or GLOB"},
        {"listagg array_agg", "group_concat(x, ',')"},
        {"nvl", "coalesce(a, b)"},
        {"greatest least", "max(a, b) or min(a, b)"},
        {"uuid gen_random_uuid newid", "lower(hex(randomblob(16)))"},
    };
    for (size_t i = 0; i < COUNT_OF(equivalents); i++)
        if (lexer_has_name(equivalents[i][0], function))
            return equivalents[i][1];
    return nullptr;
}

static void suggest_function(const HintContext *context, Error *err)
{
    if (find_equivalent(context->name)) {
        error_set_hint(err, "In SQLite, use %s.", find_equivalent(context->name));
        return;
    }
    NameSuggestions suggestions = {.requested_name = context->name};
    sqlite3_stmt *functions = nullptr;
    (void)connection_prepare(&functions, context->db, &(Error){},
                             "SELECT DISTINCT name FROM pragma_function_list");
    while (sqlite3_step(functions) == SQLITE_ROW)
        suggestions_add_candidate(&suggestions, connection_get_text(functions, 0));
    sqlite3_finalize(functions);
    error_set_hint(err, "This is SQLite %s: PRAGMA function_list names its functions.",
                   sqlite3_libversion());
    suggestions_prepend_hint(&suggestions, err);
}

static void suggest_collation(const HintContext *, Error *err)
{
    error_set_hint(err, "PRAGMA collation_list names the collations that are available.");
}

static void suggest_module(const HintContext *, Error *err)
{
    error_set_hint(
        err, "That module comes from a newer SQLite, or from an extension that the user can "
             "load with --extension. PRAGMA module_list names the modules that are available.");
}

static void suggest_module_option(const HintContext *, Error *err)
{
    error_set_hint(err,
                   "SQLite %s does not have that option or tokenizer. Unless it is a mistake, it "
                   "comes from a newer SQLite, an extension or the application.",
                   sqlite3_libversion());
}

/* A WITHOUT ROWID table that needs a missing collation fails with "no query solution". Counting its
 * rows fails with a message that names the collation. */
static void explain_no_plan(const HintContext *context, Error *err)
{
    sqlite3_stmt *tables = list_objects(context->db, "'table'");
    while (sqlite3_step(tables) == SQLITE_ROW) {
        const char *table = connection_get_text(tables, 0);
        sqlite3_stmt *count = nullptr;
        Error cause;
        if (lexer_has_name(context->sql, table) &&
            !connection_prepare(&count, context->db, &cause,
                                "SELECT count(*) FROM main.\"%w\" NOT INDEXED", table)) {
            *err = cause;
            dependents_explain_error(context->db, lexer_init(context->sql, strlen(context->sql)),
                                     err);
            error_set_hint(err,
                           "That table needs a collation from an extension or the application, "
                           "and cannot be read without it. Other tables work as usual.");
        }
        sqlite3_finalize(count);
    }
    sqlite3_finalize(tables);
}

/* SQLite does not report which key failed, so this lists those that involve a table of the
 * statement. */
static void list_foreign_keys(const HintContext *context, Error *err)
{
    TableReferences keys;
    Buffer listing = {};
    (void)table_schema_list_references(&keys, context->arena, context->db, nullptr, &(Error){});
    for (size_t i = 0; i < keys.count && listing.length < MAX_KEY_LIST_BYTES; i++) {
        const TableReference *key = &keys.items[i];
        if (lexer_has_name(context->sql, key->child) || lexer_has_name(context->sql, key->parent))
            buffer_format(&listing, " %s.%s refers to %s.", key->child, key->column, key->parent);
    }
    error_set_hint(err,
                   "Insert parent rows first and delete them last, or start the script with "
                   "PRAGMA defer_foreign_keys=ON.%s",
                   buffer_get_string(&listing));
    buffer_free(&listing);
}

static const struct {
    const char *prefix; /* The message prefix that precedes the missing name. */
    void (*suggest)(const HintContext *context, Error *err);
} HINT_RULES[] = {
    {"no such table: ", suggest_table},
    {"no such view: ", suggest_table},
    {"no such column: ", suggest_column},
    {" has no column named ", suggest_column},
    {"no such function: ", suggest_function},
    {"unknown function: ", suggest_function},
    {"no such collation sequence: ", suggest_collation},
    {"no such module: ", suggest_module},
    {"no such tokenizer: ", suggest_module_option},
    {"unrecognized option: ", suggest_module_option},
    {"no query solution", explain_no_plan},
    {"FOREIGN KEY constraint failed", list_foreign_keys},
};

/* The name may be in double quotes and followed by advice; a function name is followed by "()". */
static const char *parse_name(Arena *arena, const char *message)
{
    bool is_quoted = message[0] == '"';
    char *name = arena_copy_string(arena, is_quoted ? message + 1 : message);
    char *end = strstr(name, is_quoted ? "\"" : "()");
    if (end)
        *end = '\0';
    return name;
}

bool error_hint_add(sqlite3 *db, const char *sql, size_t length, Error *err)
{
    if (err->code == ERR_UNSUPPORTED_SCHEMA ||
        dependents_explain_error(db, lexer_init(sql, length), err))
        return false;
    for (size_t i = 0; i < COUNT_OF(HINT_RULES); i++) {
        const char *match = strstr(err->message, HINT_RULES[i].prefix);
        if (!match)
            continue;
        Arena arena = {};
        HintContext context = {.db = db,
                               .arena = &arena,
                               .sql = arena_copy(&arena, sql, length),
                               .name = parse_name(&arena, match + strlen(HINT_RULES[i].prefix))};
        HINT_RULES[i].suggest(&context, err);
        arena_free(&arena);
        break;
    }
    return false;
}

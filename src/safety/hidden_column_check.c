/* hidden_column_check.c: three checks, because each one alone is incomplete.
 *
 * 1. The authorizer reports every column that a name resolves to: through views and `*`, in filters
 *    and orderings, and as `rowid`.
 * 2. The tokens show the columns that USING and NATURAL compare, which the authorizer omits.
 * 3. The bytecode shows whether the plan scans an index, and so returns rows in the order of a
 *    hidden column. */
#include "safety/hidden_column_check.h"

#include "db/connection.h"
#include "db/extension.h"
#include "db/table_schema.h"
#include "hidden_flow.h"
#include "identifier_refs.h"
#include "safety/authorizer.h"

#include <string.h>

static const char OMIT_COLUMN_HINT[] =
    "Select only the columns that you need, without `*`, and query the tables if a view includes "
    "this column. Do not try to read it another way.";

typedef struct {
    HiddenColumnSet set;
    const HiddenColumn *first_read; /* The first hidden column that the authorizer reported. */
    const char *opaque_function;    /* The first extension function that could read any column. */
} HiddenColumnCheck;

static bool report_access(const HiddenColumn *item, const char *action, const char *hint,
                          Error *err)
{
    char name[200];
    string_format(name, sizeof name, "%s%s%s", item->table, item->column ? "." : "",
                  item->column ? item->column : "");
    if (!item->origin)
        return error_set(err, ERR_SQL_BLOCKED, "Use the database's own tables.",
                         "the query %s %s, which could reveal hidden columns", action, name);
    if (identifier_is_equal(name, item->origin))
        return error_set(err, ERR_SQL_BLOCKED, hint, "the query %s %s, which is hidden", action,
                         name);
    return error_set(err, ERR_SQL_BLOCKED, hint, "the query %s %s, which is hidden because %s is",
                     action, name, item->origin);
}

static void record_read(void *context, const char *table, const char *column)
{
    HiddenColumnCheck *check = context;
    if (!check->first_read)
        check->first_read = hidden_set_find(&check->set, table, column);
}

static void record_function(void *context, const char *name)
{
    HiddenColumnCheck *check = context;
    if (!check->opaque_function && extension_is_function_opaque(name))
        check->opaque_function = arena_copy_string(check->set.arena, name);
}

static bool check_nested_read(void *set, const char *table, const char *column, Error *err)
{
    const HiddenColumn *item = hidden_set_find(set, table, column);
    return !item || report_access(item, "reads", OMIT_COLUMN_HINT, err);
}

/* The filter outlives `set`, so it uses a copy in the arena. */
static void install_nested_read_filter(const HiddenColumnSet *set)
{
    HiddenColumnSet *copy = arena_allocate(set->arena, sizeof *copy);
    NestedReadFilter *filter = arena_allocate(set->arena, sizeof *filter);

    *copy = *set;
    *filter = (NestedReadFilter){check_nested_read, copy};
    authorizer_set_nested_read_filter(set->db, filter);
}

static bool check_refs(const IdentifierRefs *refs, const HiddenColumn *item, Error *err)
{
    if (!identifier_refs_contains(refs, item->table, REF_ANY))
        return true;
    if (!item->column && identifier_refs_contains(refs, item->table, REF_CALL))
        return report_access(item, "reads", OMIT_COLUMN_HINT, err);
    bool is_joined = item->column ? identifier_refs_contains(refs, item->column, REF_JOIN_COLUMN)
                                  : identifier_refs_contains(refs, "USING", REF_CALL);
    return !(is_joined || refs->has_natural) ||
           report_access(item, "may join on", "Join with ON, and on other columns.", err);
}

/* A PRAGMA is hidden if its pragma_*() table is. */
static bool check_pragma(const HiddenColumnSet *set, Lexer sql, Error *err)
{
    while (lexer_accept_symbol(&sql, ';'))
        continue;
    const char *name =
        lexer_accept(&sql, "PRAGMA") ? lexer_read_object_name(&sql, set->arena) : nullptr;
    const HiddenColumn *item =
        name ? hidden_set_find(set, arena_format(set->arena, "pragma_%s", name), nullptr) : nullptr;
    return !item || report_access(item, "runs", OMIT_COLUMN_HINT, err);
}

static bool check_tokens(const HiddenColumnSet *set, const char *sql, Error *err)
{
    Lexer lexer = lexer_init(sql, strlen(sql));
    IdentifierRefs refs = identifier_refs_collect(set->arena, set->schema, lexer);
    bool ok = check_pragma(set, lexer, err);

    for (const HiddenColumn *item = set->first; ok && item; item = item->next)
        ok = schema_find(set->schema, OBJECT_VIEW, item->table) || check_refs(&refs, item, err);
    identifier_refs_free(&refs);
    return ok;
}

/* Does nothing if `root_page` is the root of a table. The SQL of an index supplies the columns of
 * its expressions. */
static bool check_index(const HiddenColumnSet *set, int64_t root_page, Error *err)
{
    enum { NAME, TABLE, SQL };
    sqlite3_stmt *index = nullptr;
    IndexColumns columns = {};
    const HiddenColumn *item = nullptr;
    bool ok = connection_prepare(&index, set->db, err,
                                 "SELECT name, tbl_name, sql FROM main.sqlite_schema "
                                 "WHERE type = 'index' AND rootpage = %lld",
                                 (long long)root_page);

    while (ok && !item && connection_next_row(index, &ok, err)) {
        const char *table = connection_get_text(index, TABLE);
        const char *sql = connection_get_text(index, SQL);
        ok = table_schema_load_index_columns(&columns, set->arena, set->db,
                                             connection_get_text(index, NAME), err);
        for (size_t i = 0; !item && i < columns.count && columns.items[i].is_key; i++)
            item = columns.items[i].name
                       ? hidden_set_find(set, table, columns.items[i].name)
                       : hidden_set_find_in_sql(set, table, lexer_init(sql, strlen(sql)));
    }
    sqlite3_finalize(index);
    return ok &&
           (!item || report_access(item, "would scan an index sorted by",
                                   "Write NOT INDEXED after that table's name and alias.", err));
}

/* count(*) opens the smallest index and immediately counts its entries, which reveals no order. */
static bool check_plan(const HiddenColumnSet *set, const char *sql, Error *err)
{
    enum { OPCODE = 1, P2 = 3 };
    sqlite3_stmt *program = nullptr;
    int64_t opened_root_page = 0;
    bool ok = connection_prepare(&program, set->db, err, "EXPLAIN %s", sql);

    while (ok && connection_next_row(program, &ok, err)) {
        const char *opcode = connection_get_text(program, OPCODE);
        if (opened_root_page && strcmp(opcode, "Count") != 0)
            ok = check_index(set, opened_root_page, err);
        bool is_open_opcode = strcmp(opcode, "OpenRead") == 0 || strcmp(opcode, "ReopenIdx") == 0;
        opened_root_page = is_open_opcode ? sqlite3_column_int64(program, P2) : 0;
    }
    sqlite3_finalize(program);
    return ok;
}

/* Sets *statement_sql to the SQL of the statement, unless it is an EXPLAIN, which reads no rows. */
static bool check_columns(const char **statement_sql, HiddenColumnCheck *check, const char *sql,
                          Error *err)
{
    Arena *arena = check->set.arena;
    Warnings ignored_warnings = {};
    Authorizer authorizer;

    authorizer_begin(&authorizer, check->set.db, AUTHORIZER_READ, &ignored_warnings);
    authorizer.on_read = record_read;
    authorizer.on_function = record_function;
    authorizer.context = check;
    bool ok = authorizer_prepare_read(&authorizer, arena, sql, err);
    if (ok && !sqlite3_stmt_isexplain(authorizer.stmt))
        *statement_sql = arena_copy_string(arena, sqlite3_sql(authorizer.stmt));
    authorizer_end(&authorizer);
    if (check->opaque_function)
        return error_set(err, ERR_SQL_BLOCKED, "Remove the function from the query.",
                         "the extension function %s could reveal hidden columns: it is declared "
                         "neither deterministic nor innocuous",
                         check->opaque_function);
    return check->first_read ? report_access(check->first_read, "reads", OMIT_COLUMN_HINT, err)
                             : ok;
}

static bool load_entries(HiddenColumnSet *out, sqlite3 *db, Arena *arena, StringSlice hidden,
                         Error *err)
{
    Schema *schema = arena_allocate(arena, sizeof *schema);
    bool ok = schema_load(schema, arena, db, err);

    *out = hidden_set_init(db, arena, schema);
    return ok && hidden_flow_add_entries(out, hidden, err);
}

bool hidden_columns_check_entries(sqlite3 *db, Arena *arena, StringSlice hidden, Error *err)
{
    HiddenColumnSet set;
    return load_entries(&set, db, arena, hidden, err);
}

bool hidden_columns_get_count_visibility(const CountVisibility **out, sqlite3 *db, Arena *arena,
                                         const Schema *schema, StringSlice hidden, Error *err)
{
    HiddenColumnSet set = hidden_set_init(db, arena, schema);
    CountVisibility *visibility = arena_allocate(arena, (schema->count + 1) * sizeof *visibility);

    if (!hidden_flow_add_entries(&set, hidden, err) || !hidden_flow_propagate(&set, err))
        return false;
    for (size_t i = 0; i < schema->count; i++)
        for (const HiddenColumn *item = set.objects[i].columns; item; item = item->next_in_table)
            visibility[i] = MAX_OF(visibility[i], !item->column  ? COUNT_HIDDEN
                                                  : item->is_key ? COUNT_EXACT_ONLY
                                                                 : COUNT_VISIBLE);
    *out = visibility;
    return true;
}

bool hidden_columns_check_query(sqlite3 *db, Arena *arena, StringSlice hidden, const char *sql,
                                Error *err)
{
    HiddenColumnCheck check = {};
    const char *statement_sql = nullptr;

    /* Otherwise binding a parameter could change the plan after it was checked. */
    connection_set_option(db, SQLITE_DBCONFIG_ENABLE_QPSG, true);
    bool ok = load_entries(&check.set, db, arena, hidden, err) &&
              hidden_flow_propagate(&check.set, err) &&
              check_columns(&statement_sql, &check, sql, err) &&
              check_tokens(&check.set, sql, err) &&
              (!statement_sql || check_plan(&check.set, statement_sql, err));
    if (ok && extension_is_set_selected())
        install_nested_read_filter(&check.set);
    return ok;
}

void hidden_columns_end_query(sqlite3 *db)
{
    authorizer_set_nested_read_filter(db, nullptr);
}

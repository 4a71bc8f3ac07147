/* sample.c: a loadable extension with one function or module of each kind that localdb treats
 * differently. `writefile` only has the name of a file function: it accesses no file. */
#include <sqlite3ext.h>
#include <stddef.h>

SQLITE_EXTENSION_INIT1

static void compute_double(sqlite3_context *context, int, sqlite3_value **arguments)
{
    sqlite3_result_int64(context, 2 * sqlite3_value_int64(arguments[0]));
}

/* Executes `arguments[0]` as SQL on the calling connection, and returns the first value. */
static void run_sql(sqlite3_context *context, int, sqlite3_value **arguments)
{
    sqlite3 *db = sqlite3_context_db_handle(context);
    sqlite3_stmt *stmt = nullptr;
    int result_code =
        sqlite3_prepare_v2(db, (const char *)sqlite3_value_text(arguments[0]), -1, &stmt, nullptr);

    if (result_code == SQLITE_OK)
        result_code = sqlite3_step(stmt);
    if (result_code == SQLITE_ROW)
        sqlite3_result_value(context, sqlite3_column_value(stmt, 0));
    else if (result_code != SQLITE_DONE)
        sqlite3_result_error(context, sqlite3_errmsg(db), -1);
    sqlite3_finalize(stmt);
}

static int compare_lengths(void *, int left_length, const void *, int right_length, const void *)
{
    return left_length - right_length;
}

/* Every module is a table with no rows. `risk` is nullptr or points to a SQLITE_VTAB_ option. */
static int connect_table(sqlite3 *db, void *risk, int, const char *const *, sqlite3_vtab **table,
                         char **)
{
    if (risk)
        sqlite3_vtab_config(db, *(int *)risk);
    *table = sqlite3_malloc(sizeof **table);
    if (!*table)
        return SQLITE_NOMEM;
    **table = (sqlite3_vtab){};
    return sqlite3_declare_vtab(db, "CREATE TABLE x(value)");
}

/* A module is eponymous only if xCreate and xConnect are the same function. */
static int create_table(sqlite3 *db, void *risk, int argc, const char *const *argv,
                        sqlite3_vtab **table, char **message)
{
    return connect_table(db, risk, argc, argv, table, message);
}

static int disconnect_table(sqlite3_vtab *table)
{
    sqlite3_free(table);
    return SQLITE_OK;
}

static int choose_index(sqlite3_vtab *, sqlite3_index_info *)
{
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *, sqlite3_vtab_cursor **cursor)
{
    *cursor = sqlite3_malloc(sizeof **cursor);
    return *cursor ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    sqlite3_free(cursor);
    return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *, int, const char *, int, sqlite3_value **)
{
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *)
{
    return 1;
}

#define MODULE(create)                \
    {.xCreate = (create),             \
     .xConnect = connect_table,       \
     .xBestIndex = choose_index,      \
     .xDisconnect = disconnect_table, \
     .xDestroy = disconnect_table,    \
     .xOpen = open_cursor,            \
     .xClose = close_cursor,          \
     .xFilter = start_scan,           \
     .xEof = is_at_end}

static void register_modules(sqlite3 *db)
{
    static const sqlite3_module eponymous = MODULE(connect_table), declared = MODULE(create_table);
    static int innocuous = SQLITE_VTAB_INNOCUOUS, direct_only = SQLITE_VTAB_DIRECTONLY;

    sqlite3_create_module(db, "innocuous_rows", &eponymous, &innocuous);
    sqlite3_create_module(db, "opaque_rows", &eponymous, nullptr);
    sqlite3_create_module(db, "direct_rows", &eponymous, &direct_only);
    sqlite3_create_module(db, "opaque_table", &declared, nullptr);
    sqlite3_create_module(db, "direct_table", &declared, &direct_only);
    sqlite3_create_module(db, "csv", &declared, nullptr);
}

int sqlite3_extension_init(sqlite3 *db, char **, const sqlite3_api_routines *api)
{
    static const struct {
        const char *name;
        int flags;
        void (*callback)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {
        {"twice", SQLITE_DETERMINISTIC, compute_double},
        {"direct_twice", SQLITE_DIRECTONLY, compute_double},
        {"writefile", 0, compute_double},
        {"run_sql", 0, run_sql},
        {"run_sql_deterministic", SQLITE_DETERMINISTIC, run_sql},
    };

    SQLITE_EXTENSION_INIT2(api)
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        sqlite3_create_function(db, functions[i].name, 1, SQLITE_UTF8 | functions[i].flags, nullptr,
                                functions[i].callback, nullptr, nullptr);
    register_modules(db);
    /* localdb must prevent this write from modifying the user's database. */
    sqlite3_exec(db, "CREATE TABLE IF NOT EXISTS created_on_load(x)", nullptr, nullptr, nullptr);
    return sqlite3_create_collation(db, "by_length", SQLITE_UTF8, nullptr, compare_lengths);
}

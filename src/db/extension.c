#include "db/extension.h"

#include "base/platform.h"
#include "config/files.h"
#include "db/connection.h"
#include "db/shadow.h"
#include "extension_catalog.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct ExtensionSet {
    ExtensionSet *next;
    StringVector paths;
    /* nullptr until the set has loaded. It stays open, so that the libraries are mapped only once.
     */
    sqlite3 *scratch;
    ExtensionCatalog catalog;
    StringVector opaque_tables;
};

static ExtensionSet *all_sets;
static ExtensionSet *selected_set;

static const char blocked_hint[] =
    "Use {tool:import_file} and {tool:export_file} for files, and plain SQL.";
#define BLOCKED_MESSAGE                                                                       \
    "the extension %s %s is blocked, since it can access files or run SQL outside localdb's " \
    "checks"

static bool has_paths(const ExtensionSet *set, StringSlice paths)
{
    bool is_equal = set->paths.count == paths.count;

    for (size_t i = 0; is_equal && i < paths.count; i++)
        is_equal = strcmp(set->paths.items[i], paths.items[i]) == 0;
    return is_equal;
}

ExtensionSet *extension_get_set(StringSlice paths)
{
    ExtensionSet *set = all_sets;

    while (set && !has_paths(set, paths))
        set = set->next;
    if (set || paths.count == 0)
        return set;
    set = memory_allocate(sizeof *set);
    for (size_t i = 0; i < paths.count; i++)
        LIST_PUSH(set->paths, memory_copy_string(paths.items[i]));
    set->next = all_sets;
    return all_sets = set;
}

void extension_select_set(ExtensionSet *set)
{
    selected_set = set;
}

bool extension_is_set_selected(void)
{
    return selected_set != nullptr;
}

/* After a failure SQLite retries with the library suffix appended, and reports only that attempt.
 * So the loader's message about `path` itself is obtained by passing it without its suffix. */
static bool explain_load_failure(sqlite3 *db, const char *path, const char *message, Error *err)
{
    static const char hint[] = "Correct the path in --extension, or in `extensions` in the "
                               "configuration. It must be a SQLite extension for this platform.";
    Arena arena = {};
    char *retry_message = nullptr;
    const char *stem =
        arena_copy(&arena, path, strlen(path) - strlen(files_get_library_suffix(path)));

    if (!files_library_exists(&arena, path))
        message = "no such file";
    else if (strstr(message, arena_format(&arena, "%s.", path)) &&
             platform_stat(nullptr, path) != FILE_MISSING) {
        if (platform_stat(nullptr, stem) == FILE_MISSING)
            sqlite3_load_extension(db, stem, nullptr, &retry_message);
        message = retry_message ? retry_message : "not a loadable shared library";
    }
    error_set(err, ERR_BAD_FILE, hint, "cannot load extension %s: %s", path, message);
    sqlite3_free(retry_message);
    arena_free(&arena);
    return false;
}

/* The option enables the C interface only, and never SQL's load_extension(). */
static bool load_files(const ExtensionSet *set, sqlite3 *db, Error *err)
{
    bool ok = true;

    connection_set_option(db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, true);
    for (size_t i = 0; ok && i < set->paths.count; i++) {
        char *message = nullptr;
        ok =
            sqlite3_load_extension(db, set->paths.items[i], nullptr, &message) == SQLITE_OK ||
            explain_load_failure(db, set->paths.items[i], message ? message : "out of memory", err);
        sqlite3_free(message);
    }
    connection_set_option(db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, false);
    return ok;
}

/* A failure is not cached, so a corrected file loads on the next call. */
static bool inspect_set(ExtensionSet *set, Error *err)
{
    sqlite3 *db = nullptr;

    if (set->scratch)
        return true;
    if (!(sqlite3_open(":memory:", &db) == SQLITE_OK || connection_get_error(db, err)) ||
        !load_files(set, db, err) || !extension_catalog_load(&set->catalog, db, err)) {
        extension_catalog_free(&set->catalog);
        sqlite3_close(db);
        return false;
    }
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    for (size_t i = 0; i < set->catalog.modules.count; i++) {
        const CatalogModule *module = &set->catalog.modules.items[i];
        if (module->is_eponymous && module->trust == TRUST_OPAQUE)
            LIST_PUSH(set->opaque_tables, module->name);
    }
    set->scratch = db;
    return true;
}

bool extension_check_files(StringSlice paths, Error *err)
{
    return paths.count == 0 || inspect_set(extension_get_set(paths), err);
}

static void call_blocked_function(sqlite3_context *context, int, sqlite3_value **)
{
    char *message = sqlite3_mprintf(BLOCKED_MESSAGE, "function", sqlite3_user_data(context));

    sqlite3_result_error(context, message ? message : "", -1);
    sqlite3_result_error_code(context, SQLITE_AUTH);
    sqlite3_free(message);
}

static int connect_blocked_module(sqlite3 *, void *name, int, const char *const *, sqlite3_vtab **,
                                  char **message)
{
    *message = sqlite3_mprintf(BLOCKED_MESSAGE, "module", name);
    return SQLITE_AUTH;
}

/* SQLite requires xDestroy of a module that can be created. No table ever reaches it. */
static int destroy_blocked_module(sqlite3_vtab *)
{
    return SQLITE_OK;
}

/* Overriding the blocked functions also covers defaults and constraints, for which the authorizer
 * is not called. */
static bool disable_blocked_entries(const ExtensionCatalog *catalog, sqlite3 *db, Error *err)
{
    static const sqlite3_module blocked_module = {.xCreate = connect_blocked_module,
                                                  .xConnect = connect_blocked_module,
                                                  .xDestroy = destroy_blocked_module};
    int code = SQLITE_OK;

    for (size_t i = 0; code == SQLITE_OK && i < catalog->functions.count; i++) {
        const CatalogFunction *function = &catalog->functions.items[i];
        if (function->trust == TRUST_BLOCKED)
            code = sqlite3_create_function(db, function->name, function->argument_count,
                                           function->encoding | SQLITE_DETERMINISTIC,
                                           (void *)function->name, call_blocked_function, nullptr,
                                           nullptr);
    }
    for (size_t i = 0; code == SQLITE_OK && i < catalog->modules.count; i++) {
        const CatalogModule *module = &catalog->modules.items[i];
        if (module->trust == TRUST_BLOCKED)
            code = sqlite3_create_module(db, module->name, &blocked_module, (void *)module->name);
    }
    return code == SQLITE_OK || connection_get_error(db, err);
}

/* query_only prevents an entry point from writing outside the write pipeline. */
bool extension_load_selected(sqlite3 *db, Error *err)
{
    if (!selected_set)
        return true;
    sqlite3_busy_handler(db, connection_wait_for_lock,
                         nullptr); /* An entry point may read the schema. */
    return inspect_set(selected_set, err) && connection_exec(db, err, "PRAGMA query_only=1") &&
           load_files(selected_set, db, err) &&
           disable_blocked_entries(&selected_set->catalog, db, err) &&
           connection_exec(db, err, "PRAGMA query_only=0");
}

static TrustLevel get_function_trust(const char *name)
{
    return selected_set ? extension_catalog_get_function_trust(&selected_set->catalog, name)
                        : TRUST_INNOCUOUS;
}

bool extension_check_function(const char *name, Error *err)
{
    return get_function_trust(name) != TRUST_BLOCKED ||
           error_set(err, ERR_SQL_BLOCKED, blocked_hint, BLOCKED_MESSAGE, "function", name);
}

bool extension_is_function_opaque(const char *name)
{
    return get_function_trust(name) != TRUST_INNOCUOUS;
}

StringSlice extension_list_opaque_tables(void)
{
    return selected_set
               ? (StringSlice){selected_set->opaque_tables.items, selected_set->opaque_tables.count}
               : (StringSlice){};
}

bool extension_can_name_path(const char *arguments)
{
    for (const char *c = arguments; *c; c++) {
        bool is_decimal_point =
            c > arguments && isdigit((unsigned char)c[-1]) && isdigit((unsigned char)c[1]);
        if (strchr("/\\:", *c) || (*c == '.' && !is_decimal_point))
            return true;
    }
    return false;
}

bool extension_check_new_table(const SchemaObject *table, Error *err)
{
    const CatalogModule *module =
        selected_set ? extension_catalog_find_module(&selected_set->catalog, table->module)
                     : nullptr;

    if (!module || (module->trust != TRUST_BLOCKED && shadow_is_module_known(module->name)))
        return true;
    if (module->trust != TRUST_BLOCKED && extension_can_name_path(table->module_arguments))
        return error_set(err, ERR_SQL_BLOCKED,
                         "Remove / \\ : and . from the arguments, or have the application create "
                         "the table.",
                         "the arguments of the extension module %s could name a file",
                         module->name);
    return (module->trust != TRUST_BLOCKED &&
            !extension_catalog_is_direct_only(selected_set->scratch, table)) ||
           error_set(err, ERR_SQL_BLOCKED, blocked_hint, BLOCKED_MESSAGE, "module", module->name);
}

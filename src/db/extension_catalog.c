/* extension_catalog.c: PRAGMA function_list reports the flags of functions. SQLite has no interface
 * for the flags of a module, so they are inferred from whether a view may use it. */
#include "extension_catalog.h"

#include "db/connection.h"

#include <stdlib.h>
#include <string.h>

/* LIKE patterns. They cover builds of SQLite's ext/misc, sqlean, SpatiaLite, sqlite-lines and
 * sqlite-http that omit the DIRECTONLY flag. */
static const char *const blocked_functions[] = {
    "readfile",    "writefile",      "fileio\\_%",       "mkdir",        "symlink",
    "edit",        "eval",           "define",           "undefine",     "sha_\\_query",
    "http\\_%",    "BlobFromFile",   "BlobToFile",       "XB\\_LoadXML", "XB\\_StoreXML",
    "SqlProc\\_%", "StoredProc\\_%", "vec\\_npy\\_file", nullptr,
};
static const char *const blocked_modules[] = {
    "fsdir",
    "lsdir",
    "scanfile",
    "fileio\\_%",
    "csv",
    "vsv",
    "zipfile",
    "lines\\_read",
    "http\\_%",
    "unionvtab",
    "swarmvtab",
    "define",
    "sqlite\\_db%",
    "VirtualDbf",
    "VirtualShape",
    "VirtualGeoJSON",
    "VirtualPostgres",
    "VirtualText",
    "VirtualXL",
    nullptr,
};

static bool matches_any(const char *name, const char *const *patterns)
{
    while (*patterns && sqlite3_strlike(*patterns, name, '\\') != 0)
        patterns++;
    return *patterns != nullptr;
}

static TrustLevel classify_function(const char *name, int flags)
{
    if (flags & SQLITE_DIRECTONLY || matches_any(name, blocked_functions))
        return TRUST_BLOCKED;
    return flags & (SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS) ? TRUST_INNOCUOUS : TRUST_OPAQUE;
}

static int parse_encoding(const char *name)
{
    if (strcmp(name, "utf8") == 0)
        return SQLITE_UTF8;
    return strcmp(name, "utf16le") == 0 ? SQLITE_UTF16LE : SQLITE_UTF16BE;
}

static bool load_functions(ExtensionCatalog *catalog, sqlite3 *scratch, const char *baseline,
                           Error *err)
{
    enum { NAME, ARGUMENT_COUNT, ENCODING, FLAGS };
    sqlite3_stmt *rows = nullptr;
    bool ok = connection_prepare(&rows, scratch, err,
                                 "SELECT name, narg, enc, flags FROM pragma_function_list "
                                 "WHERE NOT builtin AND NOT instr(%Q, json_array(name, narg))",
                                 baseline);

    while (ok && connection_next_row(rows, &ok, err)) {
        const char *name = arena_copy_string(&catalog->arena, connection_get_text(rows, NAME));
        /* The PRAGMA reports a variadic function's minimum as a number below -1. */
        LIST_PUSH(catalog->functions,
                  (CatalogFunction){name, MAX_OF(sqlite3_column_int(rows, ARGUMENT_COUNT), -1),
                                    parse_encoding(connection_get_text(rows, ENCODING)),
                                    classify_function(name, sqlite3_column_int(rows, FLAGS))});
    }
    sqlite3_finalize(rows);
    return ok;
}

/* Returns true if compiling a read of the view `probe` fails with a message that has `prefix`. */
static bool has_probe_error(sqlite3 *scratch, bool trusts_schema, const char *prefix)
{
    sqlite3_stmt *stmt = nullptr;

    connection_set_option(scratch, SQLITE_DBCONFIG_TRUSTED_SCHEMA, trusts_schema);
    bool has_error =
        sqlite3_prepare_v2(scratch, "SELECT 1 FROM probe", -1, &stmt, nullptr) != SQLITE_OK &&
        strncmp(sqlite3_errmsg(scratch), prefix, strlen(prefix)) == 0;
    sqlite3_finalize(stmt);
    return has_error;
}

/* Classifies the table `name` inside the caller's transaction, and then rolls that back. */
static CatalogModule probe_table(sqlite3 *scratch, const char *name)
{
    static const char unsafe_message[] = "unsafe use of virtual table";
    CatalogModule module = {.name = name, .trust = TRUST_INNOCUOUS};

    (void)connection_exec(scratch, &(Error){}, "CREATE VIEW probe AS SELECT 1 FROM \"%w\"", name);
    module.is_eponymous = !has_probe_error(scratch, true, "no such table");
    if (has_probe_error(scratch, true, unsafe_message))
        module.trust = TRUST_BLOCKED;
    else if (!module.is_eponymous || has_probe_error(scratch, false, unsafe_message))
        module.trust = TRUST_OPAQUE;
    (void)connection_exec(scratch, &(Error){}, "ROLLBACK");
    return module;
}

bool extension_catalog_is_direct_only(sqlite3 *scratch, const SchemaObject *table)
{
    (void)connection_exec(scratch, &(Error){},
                          "BEGIN; CREATE VIRTUAL TABLE candidate USING \"%w\"%s", table->module,
                          table->module_arguments);
    return probe_table(scratch, "candidate").trust == TRUST_BLOCKED;
}

static bool load_modules(ExtensionCatalog *catalog, sqlite3 *scratch, const char *baseline,
                         Error *err)
{
    sqlite3_stmt *rows = nullptr;
    bool ok = connection_prepare(&rows, scratch, err,
                                 "SELECT name FROM pragma_module_list WHERE name NOT GLOB "
                                 "'pragma_*' AND NOT instr(%Q, json_array(name))",
                                 baseline);

    while (ok && connection_next_row(rows, &ok, err))
        LIST_PUSH(catalog->modules,
                  (CatalogModule){
                      .name = arena_copy_string(&catalog->arena, connection_get_text(rows, 0)),
                      .trust = TRUST_BLOCKED});
    sqlite3_finalize(rows);
    for (size_t i = 0; ok && i < catalog->modules.count; i++) {
        CatalogModule *module = &catalog->modules.items[i];
        if (!matches_any(module->name, blocked_modules) &&
            (ok = connection_exec(scratch, err, "BEGIN")))
            *module = probe_table(scratch, module->name);
    }
    return ok;
}

/* Lists SQLite's own functions and modules, as one JSON array each, concatenated. */
static bool read_baseline(const char **out, Arena *arena, Error *err)
{
    sqlite3 *db = nullptr;
    sqlite3_stmt *row = nullptr;
    bool ok = (sqlite3_open(":memory:", &db) == SQLITE_OK || connection_get_error(db, err)) &&
              connection_prepare(&row, db, err,
                                 "SELECT group_concat(entry) FROM (SELECT json_array(name, narg) "
                                 "AS entry FROM pragma_function_list WHERE NOT builtin UNION ALL "
                                 "SELECT json_array(name) FROM pragma_module_list)");

    *out = ok && connection_next_row(row, &ok, err)
               ? arena_copy_string(arena, connection_get_text(row, 0))
               : "";
    sqlite3_finalize(row);
    sqlite3_close(db);
    return ok;
}

bool extension_catalog_load(ExtensionCatalog *catalog, sqlite3 *scratch, Error *err)
{
    const char *baseline;

    return read_baseline(&baseline, &catalog->arena, err) &&
           load_functions(catalog, scratch, baseline, err) &&
           load_modules(catalog, scratch, baseline, err);
}

TrustLevel extension_catalog_get_function_trust(const ExtensionCatalog *catalog, const char *name)
{
    TrustLevel trust = TRUST_INNOCUOUS;

    for (size_t i = 0; i < catalog->functions.count; i++)
        if (sqlite3_stricmp(catalog->functions.items[i].name, name) == 0)
            trust = MAX_OF(trust, catalog->functions.items[i].trust);
    return trust;
}

const CatalogModule *extension_catalog_find_module(const ExtensionCatalog *catalog,
                                                   const char *name)
{
    for (size_t i = 0; i < catalog->modules.count; i++)
        if (sqlite3_stricmp(catalog->modules.items[i].name, name) == 0)
            return &catalog->modules.items[i];
    return nullptr;
}

void extension_catalog_free(ExtensionCatalog *catalog)
{
    free(catalog->functions.items);
    free(catalog->modules.items);
    arena_free(&catalog->arena);
    *catalog = (ExtensionCatalog){};
}

/* extension_catalog.h: the functions and modules that extensions register, classified by risk. */
#ifndef DB_EXTENSION_CATALOG_H
#define DB_EXTENSION_CATALOG_H

#include "db/schema.h"

typedef enum {
    TRUST_INNOCUOUS, /* The result depends on the arguments alone. */
    TRUST_OPAQUE,    /* The extension declares nothing. */
    TRUST_BLOCKED,   /* Declared DIRECTONLY, or known to access files, the network or SQL. */
} TrustLevel;

typedef struct {
    const char *name;
    int argument_count;
    int encoding; /* SQLITE_UTF8, SQLITE_UTF16LE or SQLITE_UTF16BE. */
    TrustLevel trust;
} CatalogFunction;

typedef struct {
    const char *name;
    bool is_eponymous;
    TrustLevel trust;
} CatalogModule;

/* Initialize with {}. */
typedef struct {
    Arena arena;
    LIST(CatalogFunction) functions;
    LIST(CatalogModule) modules;
} ExtensionCatalog;

/* Lists the functions and modules that `scratch`, an empty in-memory database with extensions
 * loaded, has in addition to those of a new connection. */
[[nodiscard]] bool extension_catalog_load(ExtensionCatalog *catalog, sqlite3 *scratch, Error *err);

/* The highest risk among the overloads of `name`; TRUST_INNOCUOUS if no extension defines it. */
TrustLevel extension_catalog_get_function_trust(const ExtensionCatalog *catalog, const char *name);

/* Returns nullptr if no extension defines `name`. */
const CatalogModule *extension_catalog_find_module(const ExtensionCatalog *catalog,
                                                   const char *name);

/* Creates `table` in `scratch` and rolls it back, to find whether its module is DIRECTONLY. */
bool extension_catalog_is_direct_only(sqlite3 *scratch, const SchemaObject *table);

void extension_catalog_free(ExtensionCatalog *catalog);

#endif

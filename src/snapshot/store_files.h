/* store_files.h: the names of the entries in a store's directory. */
#ifndef SNAPSHOT_STORE_FILES_H
#define SNAPSHOT_STORE_FILES_H

#include "snapshot/store.h"

#include <string.h>

#define LOCK_FILE_NAME "lock"

/* The catalog, its WAL and its shared-memory file. */
#define CATALOG_FILE_PREFIX "catalog."

/* File name prefixes. The state id is appended to them. */
#define BASE_FILE_PREFIX "base-"
#define PAGES_FILE_PREFIX "pages-"

/* A directory with a corrupt catalog and its state files. It is followed by a Unix time in ms. */
#define QUARANTINE_DIRECTORY_PREFIX "damaged-"

static inline bool file_name_has_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* True for a quarantined catalog, and for a copy of an unreadable database. */
static inline bool is_quarantined_file(const char *name)
{
    return file_name_has_prefix(name, QUARANTINE_DIRECTORY_PREFIX) ||
           file_name_has_prefix(name, STORE_UNREADABLE_FILE_PREFIX);
}

/* Returns a null-terminated array in `arena`, which is empty if the directory cannot be listed. */
const char **store_list_files(Arena *arena, const Store *store);

/* True if the name of an entry starts with `prefix`. */
bool store_has_file(const Store *store, const char *prefix);

#endif

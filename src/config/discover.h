/* discover.h: finds the databases under an allowlist's roots by their file header. */
#ifndef CONFIG_DISCOVER_H
#define CONFIG_DISCOVER_H

#include "path_allowlist.h"

typedef enum {
    INCLUDE_NO_ENVIRONMENTS,
    /* The default environment of each project, and every environment of a project without one. */
    INCLUDE_DEFAULT_ENVIRONMENTS,
    INCLUDE_ALL_ENVIRONMENTS,
} EnvironmentFilter;

/* Lists the environments that `filter` selects, the file roots, and the databases under directory
 * roots. The directory search stops at `max_count` results. Allocates in the allowlist's arena. */
LocationList discover_databases(const PathAllowlist *allowlist, EnvironmentFilter filter,
                                size_t max_count);

/* Returns true if the file at `path` starts with SQLite's magic string. Takes no lock. */
bool file_has_sqlite_header(const char *path);

#endif

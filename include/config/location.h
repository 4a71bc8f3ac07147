/* location.h: a database name, resolved to a file or a server. */
#ifndef CONFIG_LOCATION_H
#define CONFIG_LOCATION_H

#include "config/config.h"

typedef struct {
    const char *name;
    const char *path;               /* Absolute, with symlinks resolved. nullptr for a server. */
    const char *data_dir;           /* The directory that contains its store. */
    bool is_temporary;              /* True for ":memory:". */
    const Environment *environment; /* nullptr unless `name` is from the configuration file. */
    Policy policy; /* The effective policy. Unset in a LocationList: see workspace_get_policy(). */
} Location;

typedef struct {
    Location *items;
    size_t count;
    bool is_incomplete; /* The directory search stopped at a limit or at the deadline. */
} LocationList;

#endif

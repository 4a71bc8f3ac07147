/* driver.h: looks up installed ODBC drivers and data sources. odbc_load() must have succeeded. */
#ifndef REMOTE_DRIVER_H
#define REMOTE_DRIVER_H

#include "base/memory.h"

/* Returns the name of the newest driver that matches the LIKE `pattern`, or nullptr. */
const char *driver_find_newest(Arena *arena, const char *pattern);

/* Returns the Driver value of the data source `dsn`, or "" if there is no such data source. */
const char *driver_find_for_dsn(Arena *arena, const char *dsn);

/* Returns the file name of the library that is registered as `driver`. Returns the last component
 * of `driver` if that is a path, or if the driver manager does not report a library. */
const char *driver_get_library_name(Arena *arena, const char *driver);

#endif

#include "driver.h"

#include "base/paths.h"
#include "odbc.h"

#include <sqlite3.h>
#include <string.h>

constexpr SQLSMALLINT MAX_NAME_LENGTH = 256;
constexpr SQLSMALLINT MAX_DETAILS_LENGTH = 2048;

typedef struct {
    bool has_started;
    const char *name;
    /* A data source's driver, or a driver's NUL-separated key=value attributes. */
    SQLWCHAR details[MAX_DETAILS_LENGTH + 2];
} RegistryCursor;

/* `list_function` is SQLDriversW or SQLDataSourcesW. Returns false after the last entry. */
static bool fetch_entry(RegistryCursor *cursor, Arena *arena, typeof(odbc.DriversW) list_function)
{
    SQLUSMALLINT direction = cursor->has_started ? SQL_FETCH_NEXT : SQL_FETCH_FIRST;
    SQLWCHAR name[MAX_NAME_LENGTH + 1] = {};
    SQLSMALLINT length;

    *cursor = (RegistryCursor){.has_started = true};
    if (!SQL_SUCCEEDED(list_function(odbc.environment, direction, name, MAX_NAME_LENGTH, &length,
                                     cursor->details, MAX_DETAILS_LENGTH, &length)))
        return false;
    cursor->name = odbc_convert_to_utf8(arena, name);
    return true;
}

/* Matching names differ only in their version, so the greatest is the newest. */
const char *driver_find_newest(Arena *arena, const char *pattern)
{
    const char *newest = nullptr;

    for (RegistryCursor cursor = {}; fetch_entry(&cursor, arena, odbc.DriversW);)
        if (sqlite3_strlike(pattern, cursor.name, 0) == 0 &&
            (!newest || strcmp(cursor.name, newest) > 0))
            newest = cursor.name;
    return newest;
}

/* User data sources are listed first, and take precedence over system ones. */
const char *driver_find_for_dsn(Arena *arena, const char *dsn)
{
    for (RegistryCursor cursor = {}; fetch_entry(&cursor, arena, odbc.DataSourcesW);)
        if (sqlite3_stricmp(cursor.name, dsn) == 0)
            return odbc_convert_to_utf8(arena, cursor.details);
    return "";
}

static const char *find_library_attribute(Arena *arena, const SQLWCHAR *attributes)
{
    static const char PREFIX[] = "Driver=";

    while (*attributes) {
        const char *attribute = odbc_convert_to_utf8(arena, attributes);
        if (sqlite3_strnicmp(attribute, PREFIX, (int)strlen(PREFIX)) == 0)
            return attribute + strlen(PREFIX);
        while (*attributes++)
            continue;
    }
    return nullptr;
}

const char *driver_get_library_name(Arena *arena, const char *driver)
{
    const char *library = nullptr;

    for (RegistryCursor cursor = {}; !library && fetch_entry(&cursor, arena, odbc.DriversW);)
        if (sqlite3_stricmp(cursor.name, driver) == 0)
            library = find_library_attribute(arena, cursor.details);
    return path_get_basename(library ? library : driver);
}

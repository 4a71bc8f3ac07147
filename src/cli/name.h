/* name.h: converts the names of tools, parameters and JSON members for the command line. */
#ifndef CLI_NAME_H
#define CLI_NAME_H

#include "base/memory.h"

/* Converts the camelCase or snake_case `name` to lowercase words joined by `separator`, in `arena`:
 * "rowCount" to "row count", or "list_tables" to "list-tables". */
char *name_convert_case(Arena *arena, const char *name, char separator);

#endif

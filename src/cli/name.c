#include "name.h"

#include <ctype.h>
#include <string.h>

char *name_convert_case(Arena *arena, const char *name, char separator)
{
    char *converted = arena_allocate(arena, 2 * strlen(name) + 1), *cursor = converted;
    for (; *name; name++) {
        if (*name == '_' || isupper((unsigned char)*name))
            *cursor++ = separator;
        if (*name != '_')
            *cursor++ = (char)tolower((unsigned char)*name);
    }
    return converted;
}

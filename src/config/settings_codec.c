/* settings_codec.c: the encoding is the struct with its pointers cleared, followed by
 * NUL-terminated strings: those of STRING_OFFSETS, the paths, and the extensions. An empty string
 * represents a null pointer. */
#include "config/settings_codec.h"

#include <stddef.h>
#include <string.h>

static const size_t STRING_OFFSETS[] = {
    offsetof(Settings, data_dir),
    offsetof(Settings, temporary_dir),
    offsetof(Settings, config_path),
    offsetof(Settings, files_dir),
};

static const char **get_string_field(Settings *settings, size_t index)
{
    return (const char **)((char *)settings + STRING_OFFSETS[index]);
}

static void write_strings(Buffer *out, const char *const *strings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_append_string(out, strings[i] ? strings[i] : "");
        buffer_append_byte(out, '\0');
    }
}

void settings_serialize(Buffer *out, const Settings *settings)
{
    Settings scalars = *settings;
    const char *strings[COUNT_OF(STRING_OFFSETS)];

    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        strings[i] = *get_string_field(&scalars, i);
        *get_string_field(&scalars, i) = nullptr;
    }
    scalars.paths = nullptr;
    scalars.extensions.items = nullptr;
    buffer_append(out, &scalars, sizeof scalars);
    write_strings(out, strings, COUNT_OF(strings));
    write_strings(out, settings->paths, settings->path_count);
    write_strings(out, settings->extensions.items, settings->extensions.count);
}

/* Returns null if fewer than `count` strings remain before `end`. */
static const char **read_strings(Arena *arena, const char **cursor, const char *end, size_t count)
{
    if (count > (size_t)(end - *cursor))
        return nullptr;
    const char **strings = arena_allocate(arena, (count + 1) * sizeof *strings);
    for (size_t i = 0; i < count; i++) {
        const char *terminator = memchr(*cursor, '\0', (size_t)(end - *cursor));
        if (!terminator)
            return nullptr;
        strings[i] = **cursor ? arena_copy_string(arena, *cursor) : nullptr;
        *cursor = terminator + 1;
    }
    return strings;
}

bool settings_deserialize(Settings *out, Arena *arena, const char *bytes, size_t length)
{
    if (length < sizeof *out)
        return false;
    const char *cursor = bytes + sizeof *out, *end = bytes + length;
    const char **strings = read_strings(arena, &cursor, end, COUNT_OF(STRING_OFFSETS));
    if (!strings)
        return false;

    memcpy(out, bytes, sizeof *out);
    for (size_t i = 0; i < COUNT_OF(STRING_OFFSETS); i++)
        *get_string_field(out, i) = strings[i];
    out->paths = read_strings(arena, &cursor, end, out->path_count);
    out->extensions.items = read_strings(arena, &cursor, end, out->extensions.count);
    return out->paths && out->extensions.items && cursor == end;
}

/* The portable parts of platform.h and library.h. The rest is in posix/ and windows/. */
#include "system.h"

#include "base/paths.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena *arena;
    StringVector names;
} DirectoryListing;

bool platform_make_directory(const char *path, Error *err)
{
    if (platform_stat(nullptr, path) == FILE_DIRECTORY)
        return true;
    Arena arena = {};
    size_t parent_length = (size_t)(path_get_basename(path) - path);
    bool ok = parent_length <= 1 ||
              platform_make_directory(arena_copy(&arena, path, parent_length - 1), err);
    arena_free(&arena);
    Error create_error;
    if (!ok || system_make_directory(path))
        return ok;
    system_report_file_error("create directory", path, &create_error);
    /* Another process may have created it concurrently. */
    if (platform_stat(nullptr, path) == FILE_DIRECTORY)
        return true;
    *err = create_error;
    return false;
}

bool platform_remove(const char *path)
{
    Arena arena = {};
    const char **names = nullptr;

    if (system_is_real_directory(path) && platform_list_directory(&names, &arena, path, &(Error){}))
        for (; *names; names++)
            platform_remove(path_join(&arena, path, *names));
    arena_free(&arena);
    return system_remove(path);
}

static void add_entry(void *context, const char *name)
{
    DirectoryListing *listing = context;
    if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        LIST_PUSH(listing->names, arena_copy_string(listing->arena, name));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool platform_list_directory(const char ***names, Arena *arena, const char *path, Error *err)
{
    DirectoryListing listing = {.arena = arena};
    bool ok = system_for_each_entry(path, add_entry, &listing) ||
              system_report_file_error("list", path, err);

    if (ok) {
        *names = arena_allocate(arena, (listing.names.count + 1) * sizeof **names);
        for (size_t i = 0; i < listing.names.count; i++)
            (*names)[i] = listing.names.items[i];
        qsort((void *)*names, listing.names.count, sizeof **names, compare_names);
    }
    free((void *)listing.names.items);
    return ok;
}

bool platform_read_file(Buffer *out, const char *path, size_t max_bytes, Error *err)
{
    size_t start = out->length;

    if (!system_read_file(out, path, max_bytes))
        return system_report_file_error("read", path, err);
    return out->length - start <= max_bytes ||
           error_set(err, ERR_BAD_FILE, "Check that the path names the intended file.",
                     "the file exceeds the limit of %zu bytes", max_bytes);
}

bool library_load(const Library *library, Error *err)
{
    void *handle = system_open_library(library, err);

    for (const LibraryFunction *function = library->functions; handle && function->name; function++)
        if (!system_find_function(function->slot, handle, function->name))
            return error_set(err, ERR_UNAVAILABLE, library->install_hint,
                             "library %s does not export %s", library->file_names[0],
                             function->name);
    return handle != nullptr;
}

#include "win32.h"

#include <string.h>

/* Does not search the working directory, PATH or the executable's directory, which may be
 * Downloads. */
void *system_open_library(const Library *library, Error *err)
{
    HMODULE program = GetModuleHandleW(nullptr);

    if (GetProcAddress(program, library->functions[0].name))
        return program;
    error_set(err, ERR_UNAVAILABLE, library->install_hint, "library %s is not available on Windows",
              library->file_names[0]);
    for (const char *const *file_name = library->file_names; *file_name; file_name++) {
        const char *extension = strrchr(*file_name, '.');
        if (!extension || strcmp(extension, ".dll") != 0)
            continue;
        HMODULE module = LoadLibraryExA(*file_name, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
        if (module)
            return module;
        error_set(err, ERR_UNAVAILABLE, library->install_hint, "%s: %s", *file_name,
                  system_get_error_message());
    }
    return nullptr;
}

bool system_find_function(void *slot, void *handle, const char *name)
{
    FARPROC address = GetProcAddress(handle, name);

    memcpy(slot, &address, sizeof address);
    return address != nullptr;
}

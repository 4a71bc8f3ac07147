#include "../system.h"

#include <dlfcn.h>
#include <string.h>

void *system_open_library(const Library *library, Error *err)
{
    void *handle = nullptr;

    for (const char *const *file_name = library->file_names; !handle && *file_name; file_name++) {
        handle = dlopen(*file_name, RTLD_NOW | RTLD_LOCAL);
        if (!handle && file_name == library->file_names)
            error_set(err, ERR_UNAVAILABLE, library->install_hint, "%s", dlerror());
    }
    return handle;
}

bool system_find_function(void *slot, void *handle, const char *name)
{
    void *address = dlsym(handle, name);

    memcpy(slot, &address, sizeof address);
    return address != nullptr;
}

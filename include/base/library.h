/* library.h: loads shared libraries on first use, so that they add no startup time and localdb runs
 * without them. */
#ifndef BASE_LIBRARY_H
#define BASE_LIBRARY_H

#include "base/error.h"

typedef struct {
    const char *name;
    void *slot; /* The address of the function pointer to set. */
} LibraryFunction;

typedef struct {
    const char *const *file_names;    /* Candidates for all platforms, terminated by nullptr. */
    const LibraryFunction *functions; /* Terminated by {}. */
    const char *install_hint;
} Library;

/* Sets the `slot` of every function, or fails with UNAVAILABLE. The library is never unloaded. On
 * Windows it must be linked statically and listed in src/release/windows/exports.def, or be a DLL
 * in the system directory. */
[[nodiscard]] bool library_load(const Library *library, Error *err);

#endif

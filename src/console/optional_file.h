#ifndef CONSOLE_OPTIONAL_FILE_H
#define CONSOLE_OPTIONAL_FILE_H

#include "base/platform.h"

/* As platform_read_file(), but succeeds and appends nothing if `path` does not exist. */
[[nodiscard]] static inline bool read_optional_file(Buffer *out, const char *path, size_t max_bytes,
                                                    Error *err)
{
    return platform_stat(nullptr, path) == FILE_MISSING ||
           platform_read_file(out, path, max_bytes, err);
}

#endif

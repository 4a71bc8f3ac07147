/* A file's creation time, which POSIX does not specify. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for statx() */
#include "../system.h"

#include <fcntl.h>
#include <sys/stat.h>

int64_t platform_get_birth_time_ns(const char *path)
{
#ifdef __APPLE__
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    struct timespec time = status.st_birthtimespec;
#else
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_BTIME, &status) != 0 || !(status.stx_mask & STATX_BTIME))
        return 0;
    struct statx_timestamp time = status.stx_btime;
#endif
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

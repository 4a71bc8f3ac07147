/* posix.h: included first in every test built for Windows, to supply the POSIX calls that tests
 * use. A call without a Windows equivalent skips the test. */
#ifndef SUPPORT_WINDOWS_POSIX_H
#define SUPPORT_WINDOWS_POSIX_H

#include <io.h>
#include <sys/stat.h>

#define mkdir(path, mode) mkdir(path)

int symlink(const char *target, const char *path);
int link(const char *existing, const char *path);
int geteuid(void);

#endif

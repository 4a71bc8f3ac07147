#include "support/support.h"

#include "support/windows/posix.h"

#include <windows.h>

/* Wine's CreateSymbolicLink() does not create a link. */
int symlink(const char * /* target */, const char * /* path */)
{
    skip();
    return -1;
}

int link(const char *existing, const char *path)
{
    return CreateHardLinkA(path, existing, nullptr) ? 0 : -1;
}

int geteuid(void)
{
    skip();
    return -1;
}

#include "../system.h"

#include <errno.h>
#include <string.h>

const char *system_get_error_message(void)
{
    return strerror(errno);
}

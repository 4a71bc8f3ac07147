#include "system.h"

bool system_report_file_error(const char *action, const char *path, Error *err)
{
    return error_set(err, ERR_BAD_FILE, "Check the path, its permissions and the free disk space.",
                     "cannot %s '%s': %s", action, path, system_get_error_message());
}

bool system_report_start_error(const char *resource, Error *err)
{
    return error_set(err, ERR_UNAVAILABLE,
                     "Check the system's limits on processes, open files and memory.",
                     "cannot start a %s: %s", resource, system_get_error_message());
}

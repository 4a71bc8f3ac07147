/* settings_extensions.c: a console request may retain or remove extensions, but never add one. */
#include "settings_extensions.h"

#include <string.h>

static bool check_environment(const Environment *environment, const Config *saved, Error *err)
{
    const Environment *previous = config_find_environment(saved, environment->full_name);
    StringSlice extensions = environment->policy.extensions;

    for (size_t i = 0; i < extensions.count; i++)
        if (!previous || !string_slice_contains(previous->policy.extensions, extensions.items[i]) ||
            strcmp(previous->path, environment->path) != 0)
            return error_set(err, ERR_BAD_ARGUMENT, "Edit the configuration file directly.",
                             "the console cannot add an extension to %s, or change its `path` "
                             "while it has `extensions`",
                             environment->full_name);
    return true;
}

bool settings_check_no_extension_added(const Config *config, const Settings *settings,
                                       const Buffer *saved_json, Error *err)
{
    Config saved = {};
    bool ok = saved_json->length == 0 ||
              config_parse(&saved, settings, saved_json->data, saved_json->length, err);

    for (const Environment *environment = config->environments; ok && environment;
         environment = environment->next)
        ok = check_environment(environment, &saved, err);
    config_free(&saved);
    return ok;
}

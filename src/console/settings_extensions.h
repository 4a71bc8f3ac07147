#ifndef CONSOLE_SETTINGS_EXTENSIONS_H
#define CONSOLE_SETTINGS_EXTENSIONS_H

#include "config/config.h"

/* Fails with BAD_ARGUMENT if `config` would load an extension for a database that `saved_json`,
 * the current configuration file, does not load it for. */
[[nodiscard]] bool settings_check_no_extension_added(const Config *config, const Settings *settings,
                                                     const Buffer *saved_json, Error *err);

#endif

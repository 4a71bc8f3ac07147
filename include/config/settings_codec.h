/* settings_codec.h: serializes Settings for another process of the same build. The encoding is
 * binary, since paths need not be UTF-8, and is never stored. */
#ifndef CONFIG_SETTINGS_CODEC_H
#define CONFIG_SETTINGS_CODEC_H

#include "base/buffer.h"
#include "config/settings.h"

void settings_serialize(Buffer *out, const Settings *settings);

/* Allocates all strings and arrays in `arena`. Returns false if `bytes` is truncated or has
 * trailing data. */
[[nodiscard]] bool settings_deserialize(Settings *out, Arena *arena, const char *bytes,
                                        size_t length);

#endif

/* settings.h: process-wide settings, read at startup from flags and environment variables. */
#ifndef CONFIG_SETTINGS_H
#define CONFIG_SETTINGS_H

#include "base/string_slice.h"

#include <stdint.h>

#define MEMORY_DATABASE_NAME ":memory:"
/* The subdirectory of the data directory for snapshots and history. Tools cannot access it. */
#define STORES_DIRECTORY "stores"
/* The subdirectory that is served when no path is given. */
#define DATABASES_DIRECTORY "databases"
/* The console's files in the data directory: saved conversations, and incomplete uploads. */
#define CONVERSATIONS_FILE_NAME "conversations.json"
#define UPLOAD_FILE_PREFIX "upload-"

typedef enum { CONFIRM_AUTO, CONFIRM_AGENT, CONFIRM_HUMAN } ConfirmMode;

/* A new pointer member must also be added to settings_codec.c. */
typedef struct {
    /* Absolute paths of files and directories, or ":memory:". A path with a trailing slash is a
     * directory even if it does not exist. */
    const char **paths;
    size_t path_count;
    const char *data_dir;      /* Absolute. Created by the first write. */
    const char *temporary_dir; /* For ":memory:" and its store. Removed when the frontend exits. */
    const char *config_path;   /* Absolute; may not exist. nullptr without a home directory. */
    bool has_explicit_config;  /* Set by flag or variable, so the file must exist. */
    /* Whether databases may be accessed by their configured names. False for a server started with
     * explicit paths and no explicit configuration file: the default file's policies apply, but it
     * does not add databases. */
    bool allows_configured_names;
    bool has_explicit_paths;
    /* A policy can raise a default limit, but only lower an explicit one. */
    bool has_explicit_max_rows;
    bool has_explicit_timeout;
    bool has_explicit_max_bytes;
    const char *files_dir;  /* Absolute; nullptr without --files. */
    StringSlice extensions; /* The absolute path of each --extension. */
    bool read_only;
    bool confirm_all;
    ConfirmMode confirm;
    int64_t max_rows;
    size_t max_bytes;
    double timeout_seconds;
    uint64_t clone_max_bytes; /* The largest database that is previewed in a :memory: clone. */
    size_t sample_rows;
} Settings;

/* Completes `settings`, whose paths are as the user wrote them, or nullptr. Makes them absolute,
 * and sets `temporary_dir` and the defaults of `data_dir` and `config_path`. If `paths` is empty,
 * adds the directory `database_root`, or its default if that is nullptr. Allocates in `arena` and
 * accesses no file. Fails with ERR_BAD_ARGUMENT if the home or working directory is required and
 * unknown. */
[[nodiscard]] bool settings_resolve_paths(Settings *settings, Arena *arena,
                                          const char *database_root, Error *err);

/* Returns a copy of `base` with `path` as the only allowed path and a new `temporary_dir`, in
 * `arena`. A `config_path` other than nullptr applies as --config does. Both paths must be
 * absolute. */
Settings settings_derive_for_database(Arena *arena, const Settings *base, const char *path,
                                      const char *config_path);

/* Returns the configuration file used without --config, or nullptr without a home directory. */
const char *settings_get_default_config_path(Arena *arena);

#endif

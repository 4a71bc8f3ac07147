/* settings.c: resolves the paths in Settings, and supplies the default paths. */
#include "config/settings.h"

#include "base/hex.h"
#include "base/paths.h"

#include <string.h>

/* Accepts a `*path` that is nullptr. */
static bool make_absolute(const char **path, Arena *arena, const char *option_name, Error *err)
{
    const char *original = *path;

    return !original || (*path = path_make_absolute(arena, original)) ||
           error_set(err, ERR_BAD_ARGUMENT, "Use an absolute path.",
                     "cannot convert %s '%s' to an absolute path", option_name, original);
}

static bool resolve_data_directory(Settings *settings, Arena *arena, Error *err)
{
    if (settings->data_dir)
        return make_absolute(&settings->data_dir, arena, "LOCALDB_DATA_DIR", err);
    const char *user_directory = path_get_user_data_directory(arena);
    if (!user_directory)
        return error_set(
            err, ERR_BAD_ARGUMENT, "Set HOME or LOCALDB_DATA_DIR.",
            "cannot determine the data directory: neither LOCALDB_DATA_DIR nor HOME is set");
    settings->data_dir = path_join(arena, user_directory, "localdb");
    return true;
}

static bool resolve_allowed_paths(Settings *settings, Arena *arena, const char *database_root,
                                  Error *err)
{
    if (settings->path_count == 0) {
        if (!database_root)
            database_root = path_join(arena, settings->data_dir, DATABASES_DIRECTORY);
        settings->paths = arena_allocate(arena, sizeof *settings->paths);
        settings->paths[settings->path_count++] = path_join(arena, database_root, "");
    }
    for (size_t i = 0; i < settings->path_count; i++)
        if (strcmp(settings->paths[i], MEMORY_DATABASE_NAME) != 0 &&
            !make_absolute(&settings->paths[i], arena, "PATH", err))
            return false;
    return true;
}

/* Also removes duplicates. */
static bool resolve_extensions(Settings *settings, Arena *arena, Error *err)
{
    StringSlice paths = settings->extensions;

    settings->extensions = (StringSlice){};
    for (size_t i = 0; i < paths.count; i++) {
        if (!make_absolute(&paths.items[i], arena, "--extension", err))
            return false;
        settings->extensions =
            string_slice_merge(arena, settings->extensions, (StringSlice){&paths.items[i], 1});
    }
    return true;
}

/* The name is random, so that another user cannot create a directory or symlink there first. */
static const char *generate_temporary_path(Arena *arena)
{
    char hex[25];

    hex_generate_random(hex, sizeof hex);
    return path_join(arena, path_get_temporary_directory(arena),
                     arena_format(arena, "localdb-%s", hex));
}

const char *settings_get_default_config_path(Arena *arena)
{
    const char *directory = path_get_user_config_directory(arena);
    return directory ? path_join(arena, directory, "localdb/config.json") : nullptr;
}

bool settings_resolve_paths(Settings *settings, Arena *arena, const char *database_root, Error *err)
{
    if (!make_absolute(&settings->config_path, arena, "--config", err))
        return false;
    if (!settings->config_path)
        settings->config_path = settings_get_default_config_path(arena);
    settings->temporary_dir = generate_temporary_path(arena);
    return resolve_data_directory(settings, arena, err) &&
           resolve_allowed_paths(settings, arena, database_root, err) &&
           make_absolute(&settings->files_dir, arena, "--files", err) &&
           resolve_extensions(settings, arena, err);
}

Settings settings_derive_for_database(Arena *arena, const Settings *base, const char *path,
                                      const char *config_path)
{
    Settings settings = *base;

    if (config_path) {
        settings.config_path = arena_copy_string(arena, config_path);
        settings.has_explicit_config = true;
    }
    settings.paths = arena_allocate(arena, sizeof *settings.paths);
    settings.paths[0] = arena_copy_string(arena, path);
    settings.path_count = 1;
    settings.has_explicit_paths = true;
    settings.allows_configured_names = settings.has_explicit_config;
    settings.temporary_dir = generate_temporary_path(arena);
    return settings;
}

/* config_file.c: reloads the configuration file.
 *
 * An edit that does not parse may have been meant to restrict any database, so it closes all of
 * them. An error that is confined to an environment closes only that one, and the rest of the file
 * applies. A partially written file lacks its closing brace, so it never parses. A file that has
 * disappeared changes nothing, because editors save by removing and renaming. */
#include "config/config.h"

#include "base/log.h"
#include "base/paths.h"

#include <string.h>

static bool set_read_error(const char *reason, Error *err)
{
    return error_set(err, ERR_BAD_FILE,
                     "Create a readable file at that path. For the defaults, write {}.", "%s",
                     reason);
}

static void install_config(ConfigFile *file, Config *config)
{
    config_free(&file->config);
    file->config = *config;
}

/* Sets *is_replaced if `source` takes effect, which it can despite an error in an environment. */
static bool replace_config(bool *is_replaced, ConfigFile *file, const Settings *settings,
                           const char *source, size_t length, Error *err)
{
    Config config;
    bool ok = config_parse(&config, settings, source, length, err);

    *is_replaced = config.is_complete;
    if (*is_replaced)
        install_config(file, &config);
    else
        config_free(&config);
    if (ok) {
        file->source.length = 0;
        buffer_append(&file->source, source, length);
    }
    return ok;
}

static void load_default_config(ConfigFile *file, const Settings *settings)
{
    Error ignored;
    replace_config(&(bool){}, file, settings, "{}", 2, &ignored);
    file->source.length = 0;
}

void config_file_inherit(ConfigFile *file, const Settings *settings, const char *source,
                         size_t length)
{
    file->is_loaded =
        length == 0 || replace_config(&(bool){}, file, settings, source, length, &file->error);
    file->metadata_is_reliable = false; /* The file on disk may be newer than `source`. */
}

/* True if the missing `path`, or a directory above it, is a symlink to a missing target. */
static bool has_dangling_symlink(const char *path)
{
    Arena arena = {};
    bool is_dangling = false;

    while (!is_dangling && path && *path_get_basename(path) &&
           platform_stat(nullptr, path) == FILE_MISSING) {
        const char *directory = path_trim_slashes(&arena, path_get_directory(&arena, path));
        const char *resolved_directory = path_resolve(&arena, directory);
        const char *target = path_resolve(&arena, path);

        is_dangling = target && resolved_directory &&
                      !path_is_same(&arena, target,
                                    path_join(&arena, resolved_directory, path_get_basename(path)));
        path = strlen(directory) < strlen(path) ? directory : nullptr;
    }
    arena_free(&arena);
    return is_dangling;
}

static bool reload_config(bool *is_replaced, ConfigFile *file, const Settings *settings,
                          FileKind kind, Error *err)
{
    if (kind == FILE_MISSING && has_dangling_symlink(settings->config_path))
        return set_read_error("the target of a symlink in this path does not exist", err);
    if (kind == FILE_MISSING)
        return (!settings->has_explicit_config && file->source.length == 0) ||
               set_read_error("file does not exist", err);
    if (kind != FILE_REGULAR)
        return set_read_error("not a regular file", err);

    Buffer source = {};
    bool ok =
        platform_read_file(&source, settings->config_path, CONFIG_MAX_BYTES, err) &&
        replace_config(is_replaced, file, settings, buffer_get_string(&source), source.length, err);
    buffer_free(&source);
    return ok;
}

static void record_load_error(ConfigFile *file, const Settings *settings, Error *load_error)
{
    error_add_context(load_error, "%s", settings->config_path);
    if (file->is_loaded && strcmp(load_error->message, file->error.message) != 0)
        log_write(LOG_WARN, "invalid configuration: %s. %s", load_error->message, load_error->hint);
    file->error = *load_error;
}

bool config_file_refresh(ConfigFile *file, const Settings *settings)
{
    FileMetadata metadata = {};
    Error load_error;
    int64_t now_ns = platform_get_file_clock_ns();
    FileKind kind =
        settings->config_path ? platform_stat(&metadata, settings->config_path) : FILE_MISSING;

    if (file->metadata_is_reliable && memcmp(&metadata, &file->metadata, sizeof metadata) == 0)
        return false;
    if (!file->config.audit.log_path)
        load_default_config(file, settings);

    bool is_replaced = false;
    bool ok = reload_config(&is_replaced, file, settings, kind, &load_error);
    if (ok && kind == FILE_MISSING)
        load_default_config(file, settings);
    if (ok)
        file->error = (Error){};
    else
        record_load_error(file, settings, &load_error);
    if (ok || is_replaced)
        file->fatal_error = (Error){};
    else if (kind != FILE_MISSING)
        file->fatal_error = file->error;
    file->is_loaded |= ok;
    file->metadata = metadata;
    /* A second write within one tick of the file clock could leave the metadata unchanged. */
    file->metadata_is_reliable = ok && metadata.changed_ns < now_ns;
    return ok || is_replaced;
}

void config_file_free(ConfigFile *file)
{
    config_free(&file->config);
    buffer_free(&file->source);
}

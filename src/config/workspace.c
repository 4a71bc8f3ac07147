#include "config/workspace.h"

#include "base/paths.h"
#include "base/string_utils.h"
#include "discover.h"
#include "unbound_policy.h"

#include <string.h>

constexpr size_t MAX_LISTED_DATABASES = 5000;

static const char LIST_DATABASES_HINT[] =
    "{json:Call list_databases, and pass one of its names as `database`.}{cli:Check the path. "
    "localdb execute --create creates a new database.}";

static const AllowedRoot *find_first_root(const PathAllowlist *allowlist, RootKind kind)
{
    for (size_t i = 0; i < allowlist->root_count; i++)
        if (allowlist->roots[i].kind == kind)
            return &allowlist->roots[i];
    return nullptr;
}

/* Returns the name of the only database. If there is none, returns `previous_name`, so that a
 * deleted database can still be restored. Sets `err` when it returns nullptr. */
static const char *get_implicit_name(const PathAllowlist *allowlist, const char *previous_name,
                                     Error *err)
{
    bool prefers_paths = allowlist->settings->has_explicit_paths;
    LocationList list = discover_databases(
        allowlist, prefers_paths ? INCLUDE_NO_ENVIRONMENTS : INCLUDE_DEFAULT_ENVIRONMENTS, 2);
    if (list.count == 0 && prefers_paths && allowlist->environments)
        list = discover_databases(allowlist, INCLUDE_DEFAULT_ENVIRONMENTS, 2);
    if (list.count > 1) {
        error_set(
            err, ERR_BAD_ARGUMENT, LIST_DATABASES_HINT,
            "`database` is required because there are several databases, such as '%s' and '%s'",
            list.items[0].name, list.items[1].name);
        return nullptr;
    }
    if (list.count == 0 && !previous_name)
        error_set(err, ERR_DATABASE_NOT_FOUND,
                  "To create one, {call:execute} with a file name as `database` and {json:`create` "
                  "true.}{cli:--create.}",
                  "there is no database in %s", allowlist->roots[0].resolved_path);
    return list.count == 1 ? list.items[0].name : previous_name;
}

/* Maps `name` to a path, without resolving symlinks. A name that matches no existing file is
 * relative to the first directory root. */
static bool find_unresolved_path(const char **path, const PathAllowlist *allowlist,
                                 const char *name, Error *err)
{
    const char *matches[2];
    size_t count = path_is_rooted(name) ? 0 : allowlist_match_name(matches, allowlist, name);
    const AllowedRoot *directory_root = find_first_root(allowlist, ROOT_DIRECTORY);

    if (count > 1)
        return error_set(err, ERR_BAD_ARGUMENT, "Pass the absolute path as `database`.",
                         "`database` '%s' is ambiguous: it matches %s and %s", name, matches[0],
                         matches[1]);
    if (count == 1)
        *path = matches[0];
    else if (path_is_rooted(name))
        *path = path_make_absolute(allowlist->arena, name);
    else if (directory_root)
        *path = path_join(allowlist->arena, directory_root->resolved_path, name);
    else if (strstr(name, "../"))
        *path = path_join(allowlist->arena, "/", name);
    else
        *path = nullptr;
    return *path || error_set(err, ERR_DATABASE_NOT_FOUND, LIST_DATABASES_HINT,
                              "no database is named '%s'", name);
}

/* Creates the file on first use; SQLite treats an empty file as an empty database. */
static bool find_temporary_database(Workspace *result, const PathAllowlist *allowlist, Error *err)
{
    if (!find_first_root(allowlist, ROOT_TEMPORARY))
        return error_set(err, ERR_DATABASE_NOT_FOUND, LIST_DATABASES_HINT,
                         "localdb was not started with " MEMORY_DATABASE_NAME " among its paths");
    result->cached_location = allowlist_get_temporary_location(allowlist);
    result->cached_unresolved_path = result->cached_location.path;
    return platform_stat(&result->cached_metadata, result->cached_location.path) != FILE_MISSING ||
           (platform_make_directory(result->cached_location.data_dir, err) &&
            platform_make_private_file(result->cached_location.path, err));
}

static bool is_existing_file_name(const PathAllowlist *allowlist, const char *name)
{
    const char *matches[2];
    return allowlist_match_name(matches, allowlist, name) > 0 &&
           platform_stat(nullptr, matches[0]) != FILE_MISSING;
}

/* Sets the environment and unresolved path of `result` if `name` is a configured name, and
 * otherwise sets both to nullptr. */
static bool find_environment(Workspace *result, const PathAllowlist *allowlist, const char *name,
                             Error *err)
{
    const Environment *match =
        allowlist->environments ? config_find_environment(allowlist->config, name) : nullptr;

    for (const Environment *environment = allowlist->environments; !match && environment;
         environment = environment->next) {
        if (strcmp(name, environment->project) == 0)
            return error_set(err, ERR_BAD_ARGUMENT, LIST_DATABASES_HINT,
                             "project %s has no default environment; specify one, such as '%s'",
                             name, environment->full_name);
        /* Otherwise a mistyped environment would be created as a file in a directory named after
         * the project. */
        if (path_get_relative(name, environment->project) &&
            !is_existing_file_name(allowlist, name))
            return error_set(err, ERR_DATABASE_NOT_FOUND, LIST_DATABASES_HINT,
                             "project %s has no environment '%s'", environment->project,
                             path_get_relative(name, environment->project));
    }
    result->cached_location.environment = match;
    result->cached_unresolved_path = match ? match->path : nullptr;
    return true;
}

static bool find_named_database(Workspace *result, const PathAllowlist *allowlist, const char *name,
                                Error *err)
{
    result->cached_location = (Location){.name = name, .data_dir = allowlist->settings->data_dir};
    if (!find_environment(result, allowlist, name, err))
        return false;
    if (result->cached_location.environment && !result->cached_unresolved_path)
        return true;
    if ((!result->cached_unresolved_path &&
         !find_unresolved_path(&result->cached_unresolved_path, allowlist, name, err)) ||
        !allowlist_validate_path(&result->cached_location.path, allowlist,
                                 result->cached_unresolved_path, err))
        return false;

    FileKind kind = platform_stat(&result->cached_metadata, result->cached_location.path);
    return kind == FILE_REGULAR || kind == FILE_MISSING ||
           error_set(err, ERR_NOT_A_DATABASE, LIST_DATABASES_HINT, "%s is %s",
                     result->cached_location.path,
                     kind == FILE_DIRECTORY ? "a directory" : "not a regular file");
}

Policy workspace_get_policy(Arena *arena, const Workspace *workspace, const Location *location)
{
    const Config *config = &workspace->config_file.config;
    return location->path ? config_get_file_policy(arena, config, location->path)
                          : config_get_server_policy(arena, config, location->environment);
}

static bool report_closed(const char *name, const Error *cause, Error *err)
{
    *err = *cause;
    return error_add_context(err, "%s is closed until the configuration file is corrected",
                             name ? name : "the database");
}

/* Creating the file of a mistyped `path` would bind the policy to it, and reopen the intended file
 * without one. */
static bool check_missing_file(Arena *arena, const Workspace *workspace, const char *path,
                               Error *err)
{
    const Config *config = &workspace->config_file.config;

    for (const Environment *environment = config->environments; environment;
         environment = environment->next) {
        if (!environment->path || !config_is_policy_restrictive(&environment->policy) ||
            !is_same_file(arena, path, environment->path))
            continue;
        LocationList list = workspace_list_databases(arena, workspace);
        for (const Location *other = list.items; other < list.items + list.count; other++)
            if (other->path &&
                unbound_policy_may_refer_to(arena, environment, other->path, other->name) &&
                !config_check_file_policy(arena, config, other->path, other->name, &(Error){}))
                return unbound_policy_report(environment, other->path, err);
    }
    return true;
}

bool workspace_check_policy(Arena *arena, const Workspace *workspace, const Location *location,
                            Error *err)
{
    const ConfigFile *file = &workspace->config_file;

    if (file->fatal_error.code != ERR_NONE)
        return report_closed(location->name, &file->fatal_error, err);
    if (location->environment && location->environment->error)
        return report_closed(location->name, location->environment->error, err);
    return !location->path || location->is_temporary ||
           (config_check_file_policy(arena, &file->config, location->path, location->name, err) &&
            (platform_stat(nullptr, location->path) != FILE_MISSING ||
             check_missing_file(arena, workspace, location->path, err))) ||
           report_closed(location->name, err, err);
}

static bool has_file_policy(const Environment *environment)
{
    return environment->path && (config_is_policy_restrictive(&environment->policy) ||
                                 environment->policy.extensions.count > 0 || environment->error);
}

static const FileMetadata *stat_policy_files(Arena *arena, const Config *config)
{
    size_t count = 0;

    for (const Environment *environment = config->environments; environment;
         environment = environment->next)
        count++;
    FileMetadata *files = arena_allocate(arena, (count + 1) * sizeof *files);
    FileMetadata *file = files;
    for (const Environment *environment = config->environments; environment;
         environment = environment->next)
        if (has_file_policy(environment))
            platform_stat(file++, environment->path);
    return files;
}

/* A symlink or a rename can bind a policy to another file while the cached one is unmodified. */
static bool are_policy_files_unchanged(const Workspace *workspace)
{
    const FileMetadata *cached = workspace->cached_policy_files;

    for (const Environment *environment = workspace->config_file.config.environments; environment;
         environment = environment->next) {
        FileMetadata metadata;

        if (!has_file_policy(environment))
            continue;
        platform_stat(&metadata, environment->path);
        if (metadata.device != cached->device || metadata.inode != cached->inode)
            return false;
        cached++;
    }
    return true;
}

static bool resolve_database_uncached(Workspace *workspace, const char *name, Error *err)
{
    Workspace result = {.settings = workspace->settings,
                        .config_file = workspace->config_file,
                        .is_cached_name_implicit = !name,
                        .is_cache_valid = true};
    PathAllowlist allowlist =
        allowlist_build(&result.arena, workspace->settings, &workspace->config_file.config);
    const char *previous_name =
        workspace->is_cached_name_implicit ? workspace->cached_location.name : nullptr;

    result.cached_policy_files = stat_policy_files(&result.arena, &workspace->config_file.config);
    name = arena_copy_string(&result.arena,
                             name ? name : get_implicit_name(&allowlist, previous_name, err));
    bool ok = name &&
              (strcmp(name, MEMORY_DATABASE_NAME) == 0
                   ? find_temporary_database(&result, &allowlist, err)
                   : find_named_database(&result, &allowlist, name, err)) &&
              workspace_check_policy(&result.arena, &result, &result.cached_location, err);

    if (ok)
        result.cached_location.policy =
            workspace_get_policy(&result.arena, &result, &result.cached_location);
    arena_free(ok ? &workspace->arena : &result.arena);
    if (ok)
        *workspace = result;
    return ok;
}

/* Returns true if `name` is the cached name and its path still refers to the same unmodified file.
 */
static bool is_cache_hit(const Workspace *workspace, const char *name)
{
    FileMetadata metadata;
    return workspace->is_cache_valid &&
           (name ? strcmp(name, workspace->cached_location.name) == 0
                 : workspace->is_cached_name_implicit) &&
           (!workspace->cached_unresolved_path ||
            (platform_stat(&metadata, workspace->cached_unresolved_path) == FILE_REGULAR &&
             memcmp(&metadata, &workspace->cached_metadata, sizeof metadata) == 0 &&
             are_policy_files_unchanged(workspace)));
}

bool workspace_find_database(Location *out, Workspace *workspace, const char *name, Error *err)
{
    if (workspace->config_file.fatal_error.code != ERR_NONE)
        return report_closed(name, &workspace->config_file.fatal_error, err);
    if (!is_cache_hit(workspace, name) && !resolve_database_uncached(workspace, name, err))
        return false;
    *out = workspace->cached_location;
    return true;
}

bool workspace_reload_config(bool *changed, Workspace *workspace, Warnings *warnings, Error *err)
{
    ConfigFile *file = &workspace->config_file;

    *changed = config_file_refresh(file, workspace->settings);
    if (*changed)
        workspace_invalidate_cache(workspace);
    if (!file->is_loaded)
        *err = file->error;
    else if (file->error.code != ERR_NONE)
        warnings_add(warnings, "The configuration file is invalid. Tell the user: %s. %s",
                     file->error.message, file->error.hint);
    return file->is_loaded;
}

void workspace_invalidate_cache(Workspace *workspace)
{
    workspace->is_cache_valid = false;
}

void workspace_free(Workspace *workspace)
{
    config_file_free(&workspace->config_file);
    arena_free(&workspace->arena);
}

LocationList workspace_list_databases(Arena *arena, const Workspace *workspace)
{
    PathAllowlist allowlist =
        allowlist_build(arena, workspace->settings, &workspace->config_file.config);
    return discover_databases(&allowlist, INCLUDE_ALL_ENVIRONMENTS, MAX_LISTED_DATABASES);
}

bool workspace_suggest_names(const Workspace *workspace, const char *name, Error *err)
{
    Arena arena = {};
    NameSuggestions suggestions = {.requested_name =
                                       path_is_rooted(name) ? path_get_basename(name) : name};
    LocationList list = workspace_list_databases(&arena, workspace);
    for (size_t i = 0; i < list.count; i++)
        if (!list.items[i].path || platform_stat(nullptr, list.items[i].path) != FILE_MISSING)
            suggestions_add_candidate(&suggestions, list.items[i].name);
    arena_free(&arena);
    return suggestions_prepend_hint(&suggestions, err);
}

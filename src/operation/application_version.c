#include "application_version.h"

#include "repository_private.h"

#include "base/log.h"
#include "db/compatibility.h"

#include <stdlib.h>

static const char *get_version_path(Arena *arena, const Repository *repo)
{
    return arena_format(arena, "%s/application-version", store_get_directory(repo->store));
}

static int read_saved_version(const Repository *repo)
{
    constexpr size_t MAX_FILE_BYTES = 9;
    Arena arena = {};
    Buffer content = {};
    bool ok =
        platform_read_file(&content, get_version_path(&arena, repo), MAX_FILE_BYTES, &(Error){});
    int version = ok ? (int)strtol(buffer_get_string(&content), nullptr, 10) : 0;
    buffer_free(&content);
    arena_free(&arena);
    return version;
}

static bool is_other_version(int version)
{
    return version && version != sqlite3_libversion_number();
}

static int get_header_version(Repository *repo)
{
    if (!repo->has_header_version)
        repo->header_version = compatibility_read_version(&repo->database);
    repo->has_header_version = true;
    return repo->header_version;
}

int repository_get_application_version(Repository *repo)
{
    int version = get_header_version(repo);
    return is_other_version(version) ? version : read_saved_version(repo);
}

void repository_save_application_version(Repository *repo)
{
    repo->has_header_version = false;
    int version = get_header_version(repo);
    /* The store is created by the write that commits, which saves the version again. */
    if (!is_other_version(version) || !store_exists(repo->store) ||
        version == read_saved_version(repo))
        return;
    Arena arena = {};
    Buffer content = {};
    Error err;
    buffer_format(&content, "%d\n", version);
    if (!platform_replace_file(get_version_path(&arena, repo), content.data, content.length, &err))
        log_write(LOG_WARN, "%s", err.message);
    buffer_free(&content);
    arena_free(&arena);
}

void repository_explain_error(Repository *repo, Error *err)
{
    if (err->code != ERR_UNSUPPORTED_SCHEMA)
        return;
    Error diagnosis;
    if (compatibility_check_schema(repo->database.path, &diagnosis) == SCHEMA_CORRUPT)
        *err = diagnosis;
    else
        compatibility_add_version(err, repository_get_application_version(repo));
}

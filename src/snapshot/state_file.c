#include "state_file.h"

#include "public_id.h"
#include "state_index.h"
#include "store_files.h"
#include "store_private.h"

#include "base/paths.h"
#include "base/platform.h"
#include "db/vfs/file.h"

#include <stdlib.h>
#include <string.h>

static const char temp_file_name[] = "draft";

static const char *format_file_name(Arena *arena, const StateRecord *record)
{
    return arena_format(arena,
                        record->info.parent ? PAGES_FILE_PREFIX "%lld-%06x"
                                            : BASE_FILE_PREFIX "%lld-%06x.db",
                        (long long)record->info.id, record->file_tag);
}

const char *state_file_get_path(Arena *arena, const Store *store, const StateRecord *record)
{
    return path_join(arena, store->directory, format_file_name(arena, record));
}

bool is_state_file(const char *name)
{
    return file_name_has_prefix(name, BASE_FILE_PREFIX) ||
           file_name_has_prefix(name, PAGES_FILE_PREFIX);
}

bool state_file_create_temp(sqlite3_file **out, Store *store, Error *err)
{
    Arena arena = {};
    const char *path = path_join(&arena, store->directory, temp_file_name);
    platform_remove(path);
    bool ok = platform_make_private_file(path, err) && file_open(out, path, true, err);
    arena_free(&arena);
    return ok;
}

bool state_file_commit_temp(sqlite3_file **file, Store *store, StateRecord *record, Error *err)
{
    Arena arena = {};
    bool ok = file_sync(*file, err);
    file_close(*file);
    *file = nullptr;
    record->file_tag = public_id_generate_tag() | 1;
    store->is_directory_clean = false; /* The transaction may roll back. */
    ok = ok &&
         platform_rename(path_join(&arena, store->directory, temp_file_name),
                         state_file_get_path(&arena, store, record), err) &&
         platform_sync_directory(store->directory, err);
    arena_free(&arena);
    return ok;
}

void state_file_discard_temp(sqlite3_file *file, Store *store)
{
    Arena arena = {};
    file_close(file);
    platform_remove(path_join(&arena, store->directory, temp_file_name));
    arena_free(&arena);
}

/* The file of a corrupt record counts as referenced, so that it can be recovered manually. */
static bool is_referenced(Arena *arena, const Store *store, const char *name)
{
    const StateRecord *record =
        state_index_find(&store->index, strtoll(strchr(name, '-') + 1, nullptr, 10));
    return record && (record->is_corrupt || strcmp(format_file_name(arena, record), name) == 0);
}

bool state_file_is_unreferenced(const Store *store, const char *name)
{
    Arena arena = {};
    bool is_unreferenced = strcmp(name, temp_file_name) == 0 ||
                           (is_state_file(name) && !is_referenced(&arena, store, name));
    arena_free(&arena);
    return is_unreferenced;
}

void state_file_remove_unreferenced(Store *store)
{
    Arena arena = {};
    store->lock_metadata.has_undeleted_files = false;
    for (const char **name = store_list_files(&arena, store); *name; name++)
        if (state_file_is_unreferenced(store, *name))
            store->lock_metadata.has_undeleted_files |=
                !platform_remove(path_join(&arena, store->directory, *name));
    arena_free(&arena);
}

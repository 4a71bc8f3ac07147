#include "support/store_case.h"

#include "base/platform.h"
#include "db/connection.h"

#include <string.h>

static bool free_store(void *store)
{
    store_free(store);
    return true;
}

Store *case_new_store(void)
{
    connection_init_libraries();
    Store *store = store_new(scratch_get_path(".data"), scratch_get_path("a.db"));
    scratch_defer(free_store, store);
    return store;
}

const char **case_list_store_files(const char *prefix)
{
    const char *directory = store_get_directory(case_new_store());
    const char **names;
    Error err;
    size_t count = 0;
    assert_true(platform_list_directory(&names, scratch_get_arena(), directory, &err));
    for (size_t i = 0; names[i]; i++)
        if (strncmp(names[i], prefix, strlen(prefix)) == 0)
            names[count++] = scratch_format("%s/%s", directory, names[i]);
    names[count] = nullptr;
    return names;
}

uint64_t case_get_store_size(void)
{
    uint64_t total_size = 0;
    for (const char **path = case_list_store_files(""); *path; path++) {
        FileMetadata metadata;
        platform_stat(&metadata, *path);
        total_size += metadata.size;
    }
    return total_size;
}

bool case_store_contains(const char *string)
{
    size_t string_length = strlen(string);
    for (const char **path = case_list_store_files(""); *path; path++) {
        size_t length = 0;
        const char *bytes =
            platform_stat(nullptr, *path) == FILE_REGULAR ? scratch_read(&length, *path) : "";
        for (size_t offset = 0; offset + string_length <= length; offset++)
            if (bytes[offset] == string[0] && memcmp(bytes + offset, string, string_length) == 0)
                return true;
    }
    return false;
}

/* An idle release ends by truncating the catalog's WAL and writing one frame to it. */
static bool is_catalog_checkpointed(const char *wal_path)
{
    constexpr uint64_t MAX_ONE_FRAME_BYTES = 4096;
    FileMetadata wal;
    return platform_stat(&wal, wal_path) != FILE_MISSING && wal.size > 0 &&
           wal.size <= MAX_ONE_FRAME_BYTES;
}

void case_wait_until_idle(void)
{
    const char *wal_path =
        scratch_format("%s/" STORE_CATALOG_FILE_NAME "-wal", store_get_directory(case_new_store()));

    wait_until(is_catalog_checkpointed(wal_path));
}

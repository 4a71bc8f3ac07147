#include "space_reserve.h"

#include "store_private.h"

#include "base/paths.h"
#include "base/platform.h"

#include <sodium.h>

constexpr size_t RESERVE_BYTES = 256 << 10;

static const char reserve_file_name[] = "reserve";

/* The contents are pseudorandom, so that a file system cannot compress them. */
static bool write_reserve(Arena *arena, const char *path)
{
    static const unsigned char seed[randombytes_SEEDBYTES];
    AppendFile *file = nullptr;
    Error ignored;
    void *bytes = arena_allocate(arena, RESERVE_BYTES);
    randombytes_buf_deterministic(bytes, RESERVE_BYTES, seed);
    bool ok = platform_append_open(&file, &(FileMetadata){}, path, &ignored) &&
              platform_append(file, bytes, RESERVE_BYTES, &ignored);
    platform_append_close(file);
    return ok;
}

void space_reserve_create(const Store *store)
{
    Arena arena = {};
    FileMetadata metadata;
    const char *path = path_join(&arena, store->data_directory, reserve_file_name);
    platform_stat(&metadata, path);
    if (metadata.size < RESERVE_BYTES && !write_reserve(&arena, path))
        platform_remove(path);
    arena_free(&arena);
}

void space_reserve_release(const Store *store)
{
    Arena arena = {};
    platform_remove(path_join(&arena, store->data_directory, reserve_file_name));
    arena_free(&arena);
}

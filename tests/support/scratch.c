#include "support/support.h"

#include "base/paths.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/string_utils.h"
#include "support/host.h"

#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Cleanup {
    struct Cleanup *next;
    bool (*release)(void *);
    void *resource;
} Cleanup;

typedef struct {
    const char *name;
    const char *value;
} SavedVariable;

static thread_local Arena arena;
static thread_local Cleanup *cleanups;
static const char *scratch_directory;
static char case_label[256];

Arena *scratch_get_arena(void)
{
    return &arena;
}

const char *scratch_format(const char *format, ...)
{
    Buffer formatted = {};
    va_list arguments;

    va_start(arguments, format);
    buffer_vformat(&formatted, format, arguments);
    va_end(arguments);
    return arena_move_buffer(&arena, &formatted);
}

const char *scratch_repeat(const char *string, size_t count)
{
    size_t length = strlen(string);
    char *repeated = arena_allocate(&arena, length * count + 1);

    for (size_t i = 0; i < length * count; i++)
        repeated[i] = string[i % length];
    return repeated;
}

const char *scratch_get_path(const char *name)
{
    return scratch_format("%s%s%s", scratch_directory, name[0] ? "/" : "", name);
}

void scratch_defer(bool (*release)(void *), void *resource)
{
    Cleanup *entry = arena_allocate(&arena, sizeof *entry);

    *entry = (Cleanup){cleanups, release, resource};
    cleanups = entry;
}

static bool set_variable(void *resource)
{
    const SavedVariable *variable = resource;
    return host_set_variable(variable->name, variable->value);
}

void scratch_setenv(const char *name, const char *value)
{
    SavedVariable *previous = arena_allocate(&arena, sizeof *previous);

    *previous =
        (SavedVariable){arena_copy_string(&arena, name), arena_copy_string(&arena, getenv(name))};
    scratch_defer(set_variable, previous);
    assert_true(set_variable(&(SavedVariable){name, value}));
}

void scratch_set_case_label(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    string_vformat(case_label, sizeof case_label, format, arguments);
    va_end(arguments);
}

int scratch_setup(void **)
{
    const char *name =
        scratch_format("localdb-test-%08x%08x", randombytes_random(), randombytes_random());
    Error err;

    process_init();
    /* A background job inherits SIGINT as ignored, and would pass that on to its children. */
    (void)signal(SIGINT, SIG_DFL);
    scratch_directory =
        path_resolve(&arena, path_join(&arena, path_get_temporary_directory(&arena), name));
    if (!scratch_directory || !platform_make_directory(scratch_get_path(".tmp"), &err) ||
        chdir(scratch_directory) != 0)
        return -1;
    scratch_setenv("LOCALDB_DATA_DIR", scratch_get_path(".data"));
    scratch_setenv(host_variables.config, scratch_get_path(".config"));
    scratch_setenv("LOCALDB_CONFIG", nullptr);
    scratch_setenv(host_variables.temporary, scratch_get_path(".tmp"));
    return 0;
}

bool scratch_release(void)
{
    bool ok = true;

    for (; cleanups; cleanups = cleanups->next)
        ok = cleanups->release(cleanups->resource) && ok;
    return ok;
}

int scratch_teardown(void **)
{
    if (*case_label)
        print_message("Last case: %s\n", case_label);
    *case_label = '\0';
    bool ok = scratch_release();
    ok = chdir("/") == 0 && ok;
    platform_remove(scratch_directory);
    scratch_directory = nullptr;
    arena_free(&arena);
    return ok ? 0 : -1;
}

void sleep_before_retry(double *deadline, const char *condition, const char *file, int line)
{
    constexpr double TIMEOUT_SECONDS = 60;

    if (*deadline == 0)
        *deadline = platform_get_monotonic_seconds() + TIMEOUT_SECONDS;
    if (platform_get_monotonic_seconds() > *deadline)
        fail_msg("%s:%d: timed out waiting until %s", file, line, condition);
    platform_sleep(0.002);
}

FILE *scratch_fopen(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);

    if (file)
        return file;
    fail_msg("cannot open %s", path);
    abort();
}

void scratch_write(const char *path, const void *bytes, size_t length)
{
    FILE *file = scratch_fopen(path, "wb");

    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

const char *scratch_read(size_t *length, const char *path)
{
    FileMetadata metadata;

    assert_int_equal(platform_stat(&metadata, path), FILE_REGULAR);
    char *bytes = arena_allocate(&arena, metadata.size + 1);
    FILE *file = scratch_fopen(path, "rb");
    assert_int_equal(fread(bytes, 1, metadata.size, file), metadata.size);
    fclose(file);
    if (length)
        *length = metadata.size;
    return bytes;
}

const char *scratch_list_directory(const char *path)
{
    const char **names = nullptr;
    const char *joined = "";
    Error err;

    assert_true(platform_list_directory(&names, &arena, path, &err));
    for (; *names; names++)
        if (**names != '.')
            joined = scratch_format("%s%s%s", joined, joined[0] ? " " : "", *names);
    return joined;
}

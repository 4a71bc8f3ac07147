#include "support/host.h"

#include "support/support.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

const HostVariables host_variables = {"HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "TMPDIR"};

bool host_set_variable(const char *name, const char *value)
{
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

void *host_map_shared_memory(size_t size)
{
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    assert_true(memory != MAP_FAILED);
    return memory;
}

bool host_unmap_shared_memory(void *memory, size_t size)
{
    return munmap(memory, size) == 0;
}

intptr_t host_spawn_task(void (*run)(void *), void *context)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child)
        return child;
    scratch_setenv("CMOCKA_TEST_ABORT", "1");
    run(context);
    _exit(0);
}

bool host_join_task(intptr_t task)
{
    int status;
    return waitpid((pid_t)task, &status, 0) == task && status == 0;
}

/* Returns 0 if `path` is not locked. */
static pid_t get_lock_holder(const char *path)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    int descriptor = open(path, O_RDWR);

    assert_int_equal(fcntl(descriptor, F_GETLK, &lock), 0);
    close(descriptor);
    return lock.l_type == F_UNLCK ? 0 : lock.l_pid;
}

bool host_is_locked(const char *path)
{
    return get_lock_holder(path) != 0;
}

bool host_kill_child(const Process *parent, const char *path)
{
    pid_t child = get_lock_holder(path);
    return child > 1 && child != parent->id && kill(child, SIGKILL) == 0;
}

#include "support/host.h"

#include "support/support.h"

#include <stdlib.h>
#include <windows.h>

#include <tlhelp32.h>

const HostVariables host_variables = {"USERPROFILE", "LOCALAPPDATA", "APPDATA", "TMP"};

bool host_set_variable(const char *name, const char *value)
{
    return _putenv_s(name, value ? value : "") == 0;
}

void *host_map_shared_memory(size_t size)
{
    return memory_allocate(size);
}

bool host_unmap_shared_memory(void *memory, size_t /* size */)
{
    free(memory);
    return true;
}

typedef struct {
    void (*run)(void *);
    void *context;
    HANDLE thread;
} HostTask;

/* No cmocka test runs on this thread, so a failed assertion terminates the program. */
static DWORD WINAPI run_task(void *context)
{
    const HostTask *host_task = context;
    host_task->run(host_task->context);
    assert_true(scratch_release());
    arena_free(scratch_get_arena());
    return 0;
}

intptr_t host_spawn_task(void (*run)(void *), void *context)
{
    HostTask *host_task = arena_allocate(scratch_get_arena(), sizeof *host_task);

    *host_task = (HostTask){.run = run, .context = context};
    assert_non_null(host_task->thread = CreateThread(nullptr, 0, run_task, host_task, 0, nullptr));
    return (intptr_t)host_task;
}

bool host_join_task(intptr_t task)
{
    const HostTask *host_task = (const HostTask *)task; /* NOLINT(performance-no-int-to-ptr) */
    return WaitForSingleObject(host_task->thread, INFINITE) == WAIT_OBJECT_0 &&
           CloseHandle(host_task->thread);
}

bool host_is_locked(const char *path)
{
    constexpr DWORD SQLITE_LOCK_OFFSET = 1 << 30;
    HANDLE file = CreateFileA(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr,
                              OPEN_EXISTING, 0, nullptr);

    assert_true(file != INVALID_HANDLE_VALUE);
    bool is_unlocked = LockFile(file, SQLITE_LOCK_OFFSET, 0, 512, 0) &&
                       UnlockFile(file, SQLITE_LOCK_OFFSET, 0, 512, 0);
    CloseHandle(file);
    return !is_unlocked;
}

bool host_kill_child(const Process *parent, const char *path)
{
    DWORD parent_id = GetProcessId(LongToHandle(parent->id)); /* NOLINT(performance-*) */
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0), child = nullptr;
    PROCESSENTRY32 entry = {.dwSize = sizeof entry};

    for (bool has_entry = Process32First(snapshot, &entry); has_entry && !child;
         has_entry = Process32Next(snapshot, &entry))
        if (entry.th32ParentProcessID == parent_id)
            child = OpenProcess(PROCESS_TERMINATE, FALSE, entry.th32ProcessID);
    CloseHandle(snapshot);
    return child && host_is_locked(path) && TerminateProcess(child, 1) && CloseHandle(child);
}

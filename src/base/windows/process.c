#include "win32.h"

#include "base/log.h"
#include "base/paths.h"
#include "base/string_utils.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

constexpr int STREAM_COUNT = STREAM_CONTROL + 1;

/* The layout in which the C runtime inherits descriptors through lpReserved2. It is the only way to
 * pass a fourth stream. */
typedef struct __attribute__((packed)) {
    int count;
    char flags[STREAM_COUNT];
    HANDLE handles[STREAM_COUNT];
} InheritedDescriptors;

const char *process_get_executable_path(void)
{
    static char path[MAX_PATH_LENGTH];
    static SRWLOCK lock = SRWLOCK_INIT;
    wchar_t wide[MAX_PATH_LENGTH];
    Arena arena = {};

    AcquireSRWLockExclusive(&lock);
    if (!path[0]) {
        DWORD length = GetModuleFileNameW(nullptr, wide, MAX_PATH_LENGTH);
        string_format(path, sizeof path, "%s",
                      path_make_absolute(&arena, win32_convert_to_utf8(&arena, wide, length)));
    }
    ReleaseSRWLockExclusive(&lock);
    arena_free(&arena);
    return path;
}

/* Searches only PATH, since the system's search would start in the working directory. */
static const char *find_program(Arena *arena, const char *name)
{
    static const char *const extensions[] = {".exe", ".cmd"};

    if (path_get_basename(name) != name)
        return name;
    for (const char *remaining = getenv("PATH"); remaining && *remaining;
         remaining += strspn(remaining, ";")) {
        const char *directory = arena_copy(arena, remaining, strcspn(remaining, ";"));
        remaining += strlen(directory);
        for (size_t i = 0; system_is_absolute(directory) && i < COUNT_OF(extensions); i++) {
            const char *path =
                path_join(arena, directory, arena_format(arena, "%s%s", name, extensions[i]));
            if (platform_stat(nullptr, path) == FILE_REGULAR)
                return path;
        }
    }
    SetLastError(ERROR_FILE_NOT_FOUND);
    return nullptr;
}

/* Follows the C runtime's parsing rules: backslashes are doubled only before a quote. */
static void append_quoted_argument(Buffer *command_line, const char *argument)
{
    buffer_append_string(command_line, " \"");
    for (const char *character = argument; *character; character++) {
        const char *next_non_backslash = character + strspn(character, "\\");
        if (*next_non_backslash == '"' || *next_non_backslash == '\0')
            buffer_append_byte(command_line, '\\');
        buffer_append_byte(command_line, *character);
    }
    buffer_append_byte(command_line, '"');
}

/* For a .cmd script, such as those that npm installs, sets *program to cmd.exe. Returns nullptr if
 * an argument of a script has a character that cmd.exe cannot quote. */
static wchar_t *build_command_line(wchar_t **program, Arena *arena, const char *const *arguments)
{
    size_t length = wcslen(*program);
    bool is_script = length > 4 && _wcsicmp(*program + length - 4, L".cmd") == 0, is_safe = true;
    Buffer line = {};

    for (const char *const *argument = arguments; *argument; argument++) {
        const char *value =
            argument == arguments ? win32_convert_to_utf8(arena, *program, length) : *argument;
        is_safe &= !is_script || !strpbrk(value, "\"%!\r\n");
        append_quoted_argument(&line, value);
    }
    const char *command_line =
        arena_format(arena, is_script ? "cmd /d /s /c \"%s\"" : "%s", buffer_get_string(&line) + 1);
    buffer_free(&line);
    if (is_script) {
        *program = arena_allocate(arena, 2 * MAX_PATH * sizeof **program);
        GetSystemDirectoryW(*program, MAX_PATH);
        wcscat(*program, L"\\cmd.exe");
    }
    SetLastError(ERROR_BAD_ARGUMENTS);
    return is_safe ? win32_convert_to_wide(arena, command_line, strlen(command_line)) : nullptr;
}

/* The child inherits duplicates of `streams` and no other handle, even if another thread is
 * starting a process. */
static HANDLE create_process(Arena *arena, const wchar_t *program, wchar_t *command_line,
                             const HANDLE *streams)
{
    /* Without FLAG_PIPE, the C runtime of each loaded DLL would query the handle's type, which
     * blocks while a read is pending. */
    enum { FLAG_OPEN = 1, FLAG_PIPE = 8 };
    HANDLE current_process = GetCurrentProcess(), copies[STREAM_COUNT];
    InheritedDescriptors descriptors = {.count = STREAM_COUNT};
    PROCESS_INFORMATION child = {};
    SIZE_T size = 0, count = 0;

    for (size_t i = 0; i < STREAM_COUNT; i++) {
        bool is_open = streams[i] && streams[i] != INVALID_HANDLE_VALUE &&
                       DuplicateHandle(current_process, streams[i], current_process, &copies[count],
                                       0, TRUE, DUPLICATE_SAME_ACCESS);
        descriptors.flags[i] =
            is_open ? FLAG_OPEN | (GetFileType(streams[i]) == FILE_TYPE_PIPE ? FLAG_PIPE : 0) : 0;
        descriptors.handles[i] = is_open ? copies[count++] : INVALID_HANDLE_VALUE;
    }
    InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
    STARTUPINFOEXW startup_info = {
        .StartupInfo = {.cb = sizeof startup_info,
                        .dwFlags = STARTF_USESTDHANDLES,
                        .cbReserved2 = sizeof descriptors,
                        .lpReserved2 = (BYTE *)&descriptors,
                        .hStdInput = descriptors.handles[STREAM_INPUT],
                        .hStdOutput = descriptors.handles[STREAM_OUTPUT],
                        .hStdError = descriptors.handles[STREAM_ERRORS]},
        .lpAttributeList = arena_allocate(arena, size),
    };
    /* If this process has no console to inherit, the child would open a window. */
    DWORD flags = EXTENDED_STARTUPINFO_PRESENT | (GetConsoleCP() ? 0 : DETACHED_PROCESS);
    if (InitializeProcThreadAttributeList(startup_info.lpAttributeList, 1, 0, &size) &&
        UpdateProcThreadAttribute(startup_info.lpAttributeList, 0,
                                  PROC_THREAD_ATTRIBUTE_HANDLE_LIST, copies, count * sizeof *copies,
                                  nullptr, nullptr))
        CreateProcessW(program, command_line, nullptr, nullptr, TRUE, flags, nullptr, nullptr,
                       &startup_info.StartupInfo, &child);
    while (count > 0)
        win32_close_handle(true, copies[--count]);
    win32_close_handle(true, child.hThread);
    return child.hProcess;
}

static HANDLE spawn_child(const char *name, const char *const *arguments, const HANDLE *streams)
{
    Arena arena = {};
    const char *path = name ? find_program(&arena, name) : process_get_executable_path();
    wchar_t *program = path ? win32_convert_path(&arena, path) : nullptr;
    wchar_t *wide_command_line =
        program ? build_command_line(&program, &arena, arguments) : nullptr;
    HANDLE child =
        wide_command_line ? create_process(&arena, program, wide_command_line, streams) : nullptr;

    win32_free_arena(true, &arena);
    return child;
}

void process_restart(const char *const *arguments)
{
    HANDLE streams[STREAM_COUNT] = {nullptr, win32_get_handle(STREAM_OUTPUT),
                                    win32_get_handle(STREAM_ERRORS)};
    win32_close_handle(true, spawn_child(nullptr, arguments, streams));
}

/* The `id` of a Process is its handle, of which only the low 32 bits are significant. */
bool process_start(Process *out, const char *program, const char *const *arguments, Error *err)
{
    HANDLE parent_ends[STREAM_COUNT] = {},
           child_ends[STREAM_COUNT] = {[STREAM_ERRORS] = win32_get_handle(STREAM_ERRORS)};
    bool has_pipes = win32_create_pipe(&child_ends[STREAM_INPUT], &parent_ends[STREAM_INPUT]) &&
                     win32_create_pipe(&child_ends[STREAM_CONTROL], &parent_ends[STREAM_CONTROL]) &&
                     win32_create_pipe(&parent_ends[STREAM_OUTPUT], &child_ends[STREAM_OUTPUT]);
    HANDLE child = has_pipes ? spawn_child(program, arguments, child_ends) : nullptr;

    for (Stream i = 0; i < STREAM_COUNT; i++) {
        win32_close_handle(true, i == STREAM_ERRORS ? nullptr : child_ends[i]);
        win32_close_handle(true, child ? nullptr : parent_ends[i]);
    }
    *out = (Process){0, STREAM_NONE, STREAM_NONE, STREAM_NONE};
    if (!child)
        return system_report_start_error("process", err);
    *out = (Process){.id = HandleToLong(child),
                     .input = win32_create_stream(parent_ends[STREAM_INPUT]),
                     .control = win32_create_stream(parent_ends[STREAM_CONTROL]),
                     .output = win32_create_stream(parent_ends[STREAM_OUTPUT])};
    return true;
}

static HANDLE get_process_handle(const Process *process)
{
    assert(process->id > 0);
    return LongToHandle(process->id); /* NOLINT(performance-no-int-to-ptr) */
}

int process_wait(Process *process)
{
    HANDLE child = get_process_handle(process);
    DWORD status = 0;

    stream_close(&process->input);
    stream_close(&process->control);
    stream_close(&process->output);
    WaitForSingleObject(child, INFINITE);
    GetExitCodeProcess(child, &status);
    CloseHandle(child);
    process->id = 0;
    return (int)status;
}

void process_kill(const Process *process)
{
    constexpr UINT SIGKILL_EXIT_STATUS = 128 + 9;
    TerminateProcess(get_process_handle(process), SIGKILL_EXIT_STATUS);
}

void process_init(void)
{
    DWORD mode;

    SetErrorMode(SEM_FAILCRITICALERRORS); /* Suppresses the dialog for a drive without media. */
    for (Stream stream = STREAM_OUTPUT; stream <= STREAM_ERRORS; stream++)
        if (GetConsoleMode(win32_get_handle(stream), &mode))
            SetConsoleMode(win32_get_handle(stream),
                           mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    /* Older versions ignore the manifest, and would corrupt non-ASCII arguments. */
    if (GetACP() != CP_UTF8) {
        log_write(LOG_ERROR, "localdb requires Windows 10, version 1903 or later");
        exit(EXIT_FAILURE);
    }
}

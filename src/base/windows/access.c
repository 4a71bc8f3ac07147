/* Opening files, and their access control. */
#include "win32.h"

#include <aclapi.h>
#include <sddl.h>

static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
static union {
    TOKEN_USER token;
    char storage[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
} user;
static SECURITY_ATTRIBUTES private_security = {.nLength = sizeof private_security};

/* The DACL grants full access to the user and SYSTEM, propagates to a directory's children, and
 * inherits nothing from the parent. */
static BOOL WINAPI init_private_security(INIT_ONCE *, void * /* parameter */, void ** /* context */)
{
    Arena arena = {};
    HANDLE token = nullptr;
    char *sid = nullptr;
    DWORD size;

    bool ok = OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) &&
              GetTokenInformation(token, TokenUser, &user, sizeof user, &size) &&
              ConvertSidToStringSidA(user.token.User.Sid, &sid) &&
              ConvertStringSecurityDescriptorToSecurityDescriptorA(
                  arena_format(&arena, "D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)", sid), SDDL_REVISION_1,
                  &private_security.lpSecurityDescriptor, nullptr);
    LocalFree(sid);
    return win32_close_handle(win32_free_arena(ok, &arena), token);
}

SECURITY_ATTRIBUTES *win32_get_private_security(void)
{
    /* A process may always read its own token. */
    if (!InitOnceExecuteOnce(&once, init_private_security, nullptr, nullptr))
        exit_out_of_memory();
    return &private_security;
}

HANDLE win32_open_with_sharing(const char *path, DWORD access, DWORD sharing,
                               SECURITY_ATTRIBUTES *security, DWORD disposition, DWORD flags)
{
    Arena arena = {};
    const wchar_t *wide = win32_convert_path(&arena, path);
    HANDLE file = wide ? CreateFileW(wide, access, sharing, security, disposition, flags, nullptr)
                       : INVALID_HANDLE_VALUE;
    return win32_free_arena(file != INVALID_HANDLE_VALUE, &arena) ? file : nullptr;
}

HANDLE win32_open_file(const char *path, DWORD access, DWORD disposition, DWORD flags)
{
    return win32_open_with_sharing(
        path, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
        disposition == OPEN_EXISTING ? nullptr : win32_get_private_security(), disposition, flags);
}

HANDLE win32_open_existing(const char *path, DWORD access)
{
    return win32_open_file(path, access, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

/* Besides the user, accepts the accounts that can take ownership of any file, like root. */
static bool is_trusted(PSID sid)
{
    return EqualSid(sid, user.token.User.Sid) || IsWellKnownSid(sid, WinLocalSystemSid) ||
           IsWellKnownSid(sid, WinBuiltinAdministratorsSid) ||
           IsWellKnownSid(sid, WinCreatorOwnerSid);
}

bool platform_is_private(const char *path)
{
    HANDLE file = win32_open_existing(path, READ_CONTROL);
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    ACL *acl = nullptr;
    ACCESS_ALLOWED_ACE *entry;

    win32_get_private_security();
    if (file)
        GetSecurityInfo(file, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, nullptr, nullptr, &acl,
                        nullptr, &descriptor);
    bool is_private = acl != nullptr;
    for (DWORD i = 0; is_private && GetAce(acl, i, (void **)&entry); i++)
        is_private =
            entry->Header.AceType != ACCESS_ALLOWED_ACE_TYPE || is_trusted(&entry->SidStart);
    LocalFree(descriptor);
    return win32_close_handle(is_private, file);
}

bool platform_is_in_use(const char *path)
{
    HANDLE file = win32_open_existing(path, DELETE);
    return win32_close_handle(!file && GetLastError() == ERROR_SHARING_VIOLATION, file);
}

/* On a directory, FILE_WRITE_DATA is the right to add a file. */
bool platform_has_access(const char *path, AccessMode mode)
{
    HANDLE file =
        win32_open_existing(path, mode == ACCESS_MODE_WRITE ? FILE_WRITE_DATA : FILE_EXECUTE);
    return win32_close_handle(file || GetLastError() == ERROR_SHARING_VIOLATION, file);
}

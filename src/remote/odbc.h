/* odbc.h: the ODBC driver manager, loaded on first use.
 *
 * Strings are passed as UTF-16, since the ANSI functions convert through the locale. */
#ifndef REMOTE_ODBC_H
#define REMOTE_ODBC_H

#include "base/buffer.h"
#include "base/memory.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#endif
#include <sqlext.h>

/* clang-format off */
#define ODBC_FUNCTIONS(X)                                                                         \
    X(AllocHandle) X(FreeHandle) X(SetEnvAttr) X(DriversW) X(SetConnectAttrW) X(DriverConnectW)   \
    X(Disconnect) X(EndTran) X(BindParameter) X(ExecDirectW) X(Cancel) X(MoreResults)             \
    X(NumResultCols) X(DescribeColW) X(Fetch) X(GetData) X(GetInfoW) X(GetDiagRecW)            \
    X(DataSourcesW)
/* clang-format on */
#define ODBC_FUNCTION_POINTER(name) typeof(SQL##name) *(name);

extern struct Odbc {
    ODBC_FUNCTIONS(ODBC_FUNCTION_POINTER)
    SQLHENV environment;
} odbc;

/* Must succeed before any other function here is called. Fails with UNAVAILABLE. */
[[nodiscard]] bool odbc_load(Error *err);

constexpr size_t ODBC_MAX_LOGIN_SECONDS = 15;

/* On failure, *out holds the diagnostic. The caller passes it to odbc_disconnect() in either case.
 */
[[nodiscard]] bool odbc_connect(SQLHDBC *out, SQLWCHAR *odbc_string, size_t timeout_seconds);

/* Rolls back, disconnects and frees `connection`. */
void odbc_disconnect(SQLHDBC connection);

/* ODBC passes integer attributes as pointers. */
SQLPOINTER odbc_integer_to_pointer(size_t number);

/* Returns a NUL-terminated copy of `utf8` in `arena`. Unless `size` is nullptr, sets it to the size
 * in bytes without the terminator. */
SQLWCHAR *odbc_convert_to_utf16(SQLLEN *size, Arena *arena, const char *utf8, size_t length);

/* Converts `size` bytes of `utf16`. An unpaired surrogate becomes U+FFFD. */
void odbc_append_as_utf8(Buffer *out, const void *utf16, size_t size);

/* Returns a copy of the NUL-terminated `utf16` in `arena`. */
const char *odbc_convert_to_utf8(Arena *arena, const SQLWCHAR *utf16);

typedef struct {
    const char *sqlstate;
    const char *native_code; /* The engine's error number, in decimal. */
    const char *message;     /* One line, without the driver name prefixes. */
} OdbcDiagnostic;

/* Returns the first diagnostic record of the last call on `handle`, allocated in `arena`. */
OdbcDiagnostic odbc_get_diagnostic(Arena *arena, SQLSMALLINT handle_type, SQLHANDLE handle);

#endif

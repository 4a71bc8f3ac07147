#include "odbc.h"

#include "base/encoding.h"
#include "base/library.h"
#include "base/string_utils.h"

#include <string.h>

constexpr SQLSMALLINT MAX_MESSAGE_LENGTH = 2048;

struct Odbc odbc;

static Encoding *utf16_encoding;

#define AS_FUNCTION(name) {"SQL" #name, &odbc.name},

static const Library DRIVER_MANAGER = {
    .file_names = (const char *const[]){"libodbc.so.2", "libodbc.2.dylib",
                                        "/opt/homebrew/lib/libodbc.2.dylib", "odbc32.dll", nullptr},
    .functions = (const LibraryFunction[]){ODBC_FUNCTIONS(AS_FUNCTION){}},
    .install_hint =
        "Database servers require the ODBC driver manager: install the unixodbc package.",
};

SQLPOINTER odbc_integer_to_pointer(size_t number)
{
    return (SQLPOINTER)number; /* NOLINT(performance-no-int-to-ptr) */
}

bool odbc_load(Error *err)
{
    if (odbc.environment)
        return true;
    if (!library_load(&DRIVER_MANAGER, err))
        return false;
    utf16_encoding = encoding_open("UTF-16LE");
    if (!utf16_encoding ||
        !SQL_SUCCEEDED(odbc.AllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &odbc.environment)))
        return error_set(err, ERR_UNAVAILABLE, DRIVER_MANAGER.install_hint,
                         "cannot initialize the ODBC environment");
    odbc.SetEnvAttr(odbc.environment, SQL_ATTR_ODBC_VERSION, odbc_integer_to_pointer(SQL_OV_ODBC3),
                    0);
    return true;
}

bool odbc_connect(SQLHDBC *out, SQLWCHAR *odbc_string, size_t timeout_seconds)
{
    if (!SQL_SUCCEEDED(odbc.AllocHandle(SQL_HANDLE_DBC, odbc.environment, out)))
        exit_out_of_memory();
    odbc.SetConnectAttrW(*out, SQL_ATTR_LOGIN_TIMEOUT, odbc_integer_to_pointer(timeout_seconds), 0);
    return SQL_SUCCEEDED(odbc.DriverConnectW(*out, nullptr, odbc_string, SQL_NTS, nullptr, 0,
                                             nullptr, SQL_DRIVER_NOPROMPT));
}

/* A driver does not close a connection that it considers to be in a transaction. */
void odbc_disconnect(SQLHDBC connection)
{
    odbc.EndTran(SQL_HANDLE_DBC, connection, SQL_ROLLBACK);
    odbc.Disconnect(connection);
    odbc.FreeHandle(SQL_HANDLE_DBC, connection);
}

SQLWCHAR *odbc_convert_to_utf16(SQLLEN *size, Arena *arena, const char *utf8, size_t length)
{
    SQLWCHAR *utf16 = arena_allocate(arena, (length + 1) * sizeof *utf16);
    size_t unit_count = encoding_convert_to_utf16(utf16, utf8, length);

    if (size)
        *size = (SQLLEN)(unit_count * sizeof *utf16);
    return utf16;
}

void odbc_append_as_utf8(Buffer *out, const void *utf16, size_t size)
{
    for (size_t offset = 0; offset < size; offset += sizeof(SQLWCHAR)) {
        bool is_invalid;
        offset += encoding_decode(out, &is_invalid, utf16_encoding, (const char *)utf16 + offset,
                                  size - offset);
        if (offset < size)
            buffer_append_string(out, "\xEF\xBF\xBD");
    }
}

const char *odbc_convert_to_utf8(Arena *arena, const SQLWCHAR *utf16)
{
    Buffer utf8 = {};
    size_t length = 0;

    while (utf16[length])
        length++;
    odbc_append_as_utf8(&utf8, utf16, length * sizeof *utf16);
    return arena_move_buffer(arena, &utf8);
}

/* Removes the component prefixes, such as "[unixODBC][ma-3.1]", and the context that psqlODBC
 * appends after a semicolon. */
static const char *normalize_message(Arena *arena, const char *message)
{
    static const char SEVERITY_PREFIX[] = "ERROR: ";

    while (*message == '[' && strchr(message, ']'))
        message = strchr(message, ']') + 1;
    if (strncmp(message, SEVERITY_PREFIX, strlen(SEVERITY_PREFIX)) == 0)
        message += strlen(SEVERITY_PREFIX);

    const char *end = strstr(message, ";\n");
    size_t length = end ? (size_t)(end - message) : strlen(message);
    while (length > 0 && strchr(". \r\n", message[length - 1]))
        length--;
    char *line = arena_copy(arena, message, length);
    string_replace_control_chars(line, length);
    return line;
}

OdbcDiagnostic odbc_get_diagnostic(Arena *arena, SQLSMALLINT handle_type, SQLHANDLE handle)
{
    SQLWCHAR sqlstate[SQL_SQLSTATE_SIZE + 1] = {}, message[MAX_MESSAGE_LENGTH + 1] = {};
    SQLINTEGER native_code = 0;
    SQLSMALLINT length;

    odbc.GetDiagRecW(handle_type, handle, 1, sqlstate, &native_code, message, MAX_MESSAGE_LENGTH,
                     &length);
    return (OdbcDiagnostic){
        .sqlstate = odbc_convert_to_utf8(arena, sqlstate),
        .native_code = arena_format(arena, "%ld", (long)native_code),
        .message = message[0] ? normalize_message(arena, odbc_convert_to_utf8(arena, message))
                              : "the ODBC driver failed without a diagnostic message",
    };
}

/* connection_string.h: translates a user's connection string to the syntax of the ODBC driver.
 *
 * The input is `key=value;` pairs, as in ADO.NET or ODBC, or a URL. It can contain a password, so
 * errors identify an option by its position and never quote it.
 * Checked by: tests/test_connection_string.c. */
#ifndef REMOTE_CONNECTION_STRING_H
#define REMOTE_CONNECTION_STRING_H

#include "profile.h"
#include "secrets.h"

typedef struct {
    const char *key;
    const char *value;
} ConnectionOption;

typedef LIST(ConnectionOption) ConnectionOptionList;

/* Splits `input` into options, and expands each ${NAME}. The strings are allocated in `arena`. The
 * caller frees `out->items`, also on failure. Fails with BAD_FILE for invalid syntax, and with
 * UNAVAILABLE for an unset environment variable. */
[[nodiscard]] bool connection_string_parse(ConnectionOptionList *out, Arena *arena,
                                           const char *input, Error *err);

typedef struct {
    const char *odbc_string;
    const char *driver; /* The value of the Driver option; or nullptr. */
    const char *dsn;    /* The value of the DSN option; or nullptr. */
    bool requires_tls;
    bool requires_verification; /* SQL Server: if `requires_tls`, also verify the certificate. */
    /* For each input option, its key if it concerns TLS and has no translation; or nullptr. */
    const char **native_tls_keys;
    size_t option_count;
    const SecretList *secrets;
} ConnectionString;

/* Parses `input` and rewrites it for the driver of `profile`, in `arena`. Fails like
 * connection_string_parse(), and with BAD_FILE for an unsupported option. */
[[nodiscard]] bool connection_string_translate(ConnectionString *out, Arena *arena,
                                               const EngineProfile *profile, const char *input,
                                               Error *err);

#endif

/* driver_tls.h: checks a connection string's TLS options against the driver that will read them.
 *
 * Invariant: a request for encryption or certificate verification is translated for the driver, or
 * rejected before any connection is made. Checked by: tests/test_connection_string.c. */
#ifndef REMOTE_DRIVER_TLS_H
#define REMOTE_DRIVER_TLS_H

#include "connection_string.h"

/* `library_name` identifies the driver; see driver_get_library_name(). May append options to
 * `translated->odbc_string`. Fails with BAD_FILE if the driver may ignore a TLS option. */
[[nodiscard]] bool driver_apply_tls_options(ConnectionString *translated, Arena *arena,
                                            Engine engine, const char *library_name, Error *err);

#endif

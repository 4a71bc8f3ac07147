#include "driver_tls.h"

#include <sqlite3.h>
#include <string.h>

typedef struct {
    Engine engine;
    const char *patterns[3]; /* LIKE patterns for the library name, or else the driver name. */
    /* The TLS keys that the driver reads and that have no translation, in lower case. */
    const char *native_keys;
    const char *encryption_option; /* Appended if TLS is required; or nullptr. */
    const char *protocol_option;   /* Appended for any TLS request; or nullptr. */
    bool lacks_verification; /* No connection string option enables certificate verification. */
} DriverTlsSupport;

static const DriverTlsSupport known_drivers[] = {
    {ENGINE_MYSQL,
     {"%maodbc%", "MariaDB%"},
     .native_keys = "|sslcapath|sslcipher|sslcrl|sslcrlpath|sslfp|sslfplist|tlskeypwd|tlspeerfp|"
                    "tlspeerfplist|tlsversion|"},
    {ENGINE_MYSQL,
     {"%myodbc%", "MySQL%"},
     .native_keys = "|sslcapath|sslcipher|ssl-crl|ssl-crlpath|tls-versions|no_tls_1_2|no_tls_1_3|"},
    {ENGINE_POSTGRESQL, {"%psqlodbc%", "PostgreSQL%"}, .native_keys = ""},
    {ENGINE_SQLSERVER,
     {"%msodbcsql%", "ODBC Driver % for SQL Server"},
     .native_keys = "|hostnameincertificate|servercertificate|clientcertificate|columnencryption|"},
    /* FreeTDS 1.3 ignores Encrypt. All versions verify only if freetds.conf has `ca file`.
     * Before TDS 7.1 there is no TLS, and the login is sent despite Encryption=require. */
    {ENGINE_SQLSERVER,
     {"%tdsodbc%", "FreeTDS%"},
     .native_keys = "|encryption|",
     .encryption_option = "Encryption=require",
     .protocol_option = "TDS_Version=7.4",
     .lacks_verification = true},
};

static const DriverTlsSupport *find_driver(Engine engine, const char *library_name)
{
    for (size_t i = 0; i < COUNT_OF(known_drivers); i++)
        for (const char *const *pattern = known_drivers[i].patterns; *pattern; pattern++)
            if (known_drivers[i].engine == engine &&
                sqlite3_strlike(*pattern, library_name, 0) == 0)
                return &known_drivers[i];
    return nullptr;
}

/* The key is passed unchanged, so only its case may differ from the driver's spelling. */
static bool is_native_key(const DriverTlsSupport *driver, const char *key)
{
    size_t length = strlen(key);

    for (const char *separator = driver->native_keys; (separator = strchr(separator, '|'));
         separator++)
        if (sqlite3_strnicmp(separator + 1, key, (int)length) == 0 && separator[1 + length] == '|')
            return true;
    return false;
}

/* FreeTDS applies the last of two equal keys. `option` may be nullptr. */
static void append_option(ConnectionString *translated, Arena *arena, const char *option)
{
    if (option)
        translated->odbc_string = arena_format(arena, "%s;%s", translated->odbc_string, option);
}

bool driver_apply_tls_options(ConnectionString *translated, Arena *arena, Engine engine,
                              const char *library_name, Error *err)
{
    const DriverTlsSupport *driver = find_driver(engine, library_name);
    bool has_tls_request = translated->requires_tls;

    if (!driver && translated->requires_tls)
        return error_set(err, ERR_BAD_FILE,
                         "Check Driver and DSN, or move the TLS options to the data source, in the "
                         "driver's own syntax.",
                         "TLS is required, but the ODBC driver is not a known one for %s, and may "
                         "ignore the requirement",
                         profile_get(engine)->display_name);
    for (size_t i = 0; i < translated->option_count; i++) {
        const char *key = translated->native_tls_keys[i];
        if (key && !(driver && is_native_key(driver, key)))
            return error_set(err, ERR_BAD_FILE,
                             "Use SslMode for MySQL and PostgreSQL, pqopt for libpq's options, and "
                             "Encrypt for SQL Server, or set the option in the data source.",
                             "option %zu is a TLS option that the ODBC driver may ignore", i + 1);
        has_tls_request |= key != nullptr;
    }
    if (!driver || !has_tls_request)
        return true;
    append_option(translated, arena, driver->protocol_option);
    if (!translated->requires_tls)
        return true;
    append_option(translated, arena, driver->encryption_option);
    return !(driver->lacks_verification && translated->requires_verification) ||
           error_set(err, ERR_BAD_FILE,
                     "Use Microsoft's driver. Or set Encrypt=true and TrustServerCertificate=true, "
                     "and verify with `ca file` in freetds.conf.",
                     "the server's certificate must be verified, but FreeTDS has no such option");
}

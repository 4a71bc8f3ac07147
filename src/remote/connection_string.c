/* connection_string.c: drivers silently ignore unknown keys, so a TLS requirement in another
 * driver's syntax would be lost. Each key is therefore translated or rejected, unless the string
 * names its driver, in which case unknown keys are passed through. driver_tls.c checks those that
 * concern TLS. */
#include "connection_string.h"

#include "base/string_utils.h"

#include <ctype.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    FIELD_HOST,
    FIELD_PORT,
    FIELD_DATABASE,
    FIELD_COUNT,
    FIELD_NONE = FIELD_COUNT
} TargetField;

constexpr int MYSQL = 1 << ENGINE_MYSQL;
constexpr int POSTGRESQL = 1 << ENGINE_POSTGRESQL;
constexpr int SQLSERVER = 1 << ENGINE_SQLSERVER;
constexpr int ORACLE = 1 << ENGINE_ORACLE;
constexpr int ALL_ENGINES = MYSQL | POSTGRESQL | SQLSERVER | ORACLE;

/* Keys and values are matched in lower case, ignoring all but letters and digits. */
typedef struct {
    int engine_mask;
    TargetField field;
    const char *keys;
    const char *values;      /* If set, `replacement` is key=value pairs; otherwise it is a key. */
    const char *replacement; /* nullptr if the option is ignored or is a `field`. */
} OptionTranslation;

#define TRUE_VALUES "|true|yes|1|"
#define FALSE_VALUES "|false|no|0|"

/* A MySQL replacement has the options of both MySQL's and MariaDB's drivers. */
static const OptionTranslation translations[] = {
    {ALL_ENGINES, FIELD_HOST, "|server|host|servername|datasource|address|addr|dbq|", nullptr,
     nullptr},
    {ALL_ENGINES, FIELD_PORT, "|port|", nullptr, nullptr},
    {ALL_ENGINES, FIELD_DATABASE, "|database|db|dbname|initialcatalog|servicename|", nullptr,
     nullptr},
    {ALL_ENGINES, FIELD_NONE, "|driver|", nullptr, "Driver"},
    {ALL_ENGINES, FIELD_NONE, "|dsn|", nullptr, "DSN"},
    {ALL_ENGINES, FIELD_NONE, "|userid|user|username|uid|", nullptr, "UID"},
    {ALL_ENGINES, FIELD_NONE, "|password|pwd|", nullptr, "PWD"},
    {ALL_ENGINES, FIELD_NONE,
     "|pooling|minpoolsize|maxpoolsize|minimumpoolsize|maximumpoolsize|connectionlifetime|timeout|"
     "connecttimeout|connectiontimeout|commandtimeout|defaultcommandtimeout|persistsecurityinfo|"
     "applicationname|charset|characterset|allowuservariables|multipleactiveresultsets|",
     nullptr, nullptr},

    {MYSQL, FIELD_NONE, "|socket|", nullptr, "SOCKET"},
    {MYSQL, FIELD_NONE, "|sslca|", nullptr, "SSLCA"},
    {MYSQL, FIELD_NONE, "|sslcert|", nullptr, "SSLCERT"},
    {MYSQL, FIELD_NONE, "|sslkey|", nullptr, "SSLKEY"},
    {MYSQL, FIELD_NONE, "|allowpublickeyretrieval|", TRUE_VALUES, "GET_SERVER_PUBLIC_KEY=1"},
    {MYSQL, FIELD_NONE, "|allowpublickeyretrieval|", FALSE_VALUES, nullptr},
    {MYSQL, FIELD_NONE, "|sslmode|", "|none|disable|disabled|", "SSLMODE=DISABLED"},
    {MYSQL, FIELD_NONE, "|sslmode|", "|prefer|preferred|", "SSLMODE=PREFERRED;FORCETLS=1"},
    {MYSQL, FIELD_NONE, "|sslmode|", "|require|required|", "SSLMODE=REQUIRED;FORCETLS=1"},
    {MYSQL, FIELD_NONE, "|sslmode|", "|verifyca|", "SSLMODE=VERIFY_CA;FORCETLS=1;SSLVERIFY=1"},
    {MYSQL, FIELD_NONE, "|sslmode|", "|verifyfull|verifyidentity|",
     "SSLMODE=VERIFY_IDENTITY;FORCETLS=1;SSLVERIFY=1"},
    {MYSQL, FIELD_NONE, "|forcetls|", TRUE_VALUES, "SSLMODE=REQUIRED;FORCETLS=1"},
    {MYSQL, FIELD_NONE, "|sslverify|", TRUE_VALUES,
     "SSLMODE=VERIFY_IDENTITY;FORCETLS=1;SSLVERIFY=1"},

    {POSTGRESQL, FIELD_NONE, "|sslmode|", "|none|disable|disabled|", "SSLmode=disable"},
    {POSTGRESQL, FIELD_NONE, "|sslmode|", "|allow|", "SSLmode=allow"},
    {POSTGRESQL, FIELD_NONE, "|sslmode|", "|prefer|preferred|", "SSLmode=prefer"},
    {POSTGRESQL, FIELD_NONE, "|sslmode|", "|require|required|", "SSLmode=require"},
    {POSTGRESQL, FIELD_NONE, "|sslmode|", "|verifyca|", "SSLmode=verify-ca"},
    {POSTGRESQL, FIELD_NONE, "|sslmode|", "|verifyfull|", "SSLmode=verify-full"},
    {POSTGRESQL, FIELD_NONE, "|pqopt|", nullptr, "pqopt"},

    {SQLSERVER, FIELD_NONE, "|encrypt|", TRUE_VALUES "mandatory|", "Encrypt=yes"},
    {SQLSERVER, FIELD_NONE, "|encrypt|", FALSE_VALUES "optional|", "Encrypt=no"},
    {SQLSERVER, FIELD_NONE, "|encrypt|", "|strict|", "Encrypt=strict"},
    {SQLSERVER, FIELD_NONE, "|trustservercertificate|", TRUE_VALUES, "TrustServerCertificate=yes"},
    {SQLSERVER, FIELD_NONE, "|trustservercertificate|", FALSE_VALUES, "TrustServerCertificate=no"},
    {SQLSERVER, FIELD_NONE, "|integratedsecurity|trustedconnection|", TRUE_VALUES "sspi|",
     "Trusted_Connection=yes"},
    {SQLSERVER, FIELD_NONE, "|integratedsecurity|trustedconnection|", FALSE_VALUES, nullptr},
    {SQLSERVER, FIELD_NONE, "|applicationintent|", nullptr, "ApplicationIntent"},
};

static const ConnectionOption PREFER_TLS = {"SslMode", "Preferred"};
static const ConnectionOption ENCRYPT = {"Encrypt", "true"};

typedef struct {
    ConnectionString *result;
    Arena *arena;
    const EngineProfile *profile;
    const ConnectionOptionList *options;
    const char *target[FIELD_COUNT];
    Buffer buffer;
} OdbcStringWriter;

/* Returns `string` in the format of `translations`: lower-case alphanumerics between two `|`. */
static const char *normalize_for_lookup(Arena *arena, const char *string)
{
    char *entry = arena_allocate(arena, strlen(string) + sizeof "||"), *output = entry;

    *output++ = '|';
    for (; *string; string++)
        if (isalnum((unsigned char)*string))
            *output++ = (char)tolower((unsigned char)*string);
    *output = '|';
    return entry;
}

static const OptionTranslation *find_translation(const OdbcStringWriter *writer,
                                                 ConnectionOption option)
{
    const char *key = normalize_for_lookup(writer->arena, option.key);
    const char *value = normalize_for_lookup(writer->arena, option.value);

    for (const OptionTranslation *translation = translations;
         translation < translations + COUNT_OF(translations); translation++)
        if (translation->engine_mask & 1 << writer->profile->engine &&
            strstr(translation->keys, key) &&
            (!translation->values || strstr(translation->values, value)))
            return translation;
    return nullptr;
}

/* Braces are used only where needed, since psqlODBC strips them from few values. Secrets always get
 * them, since it percent-decodes an unbraced password. */
static void write_option(OdbcStringWriter *writer, const char *key, const char *value)
{
    bool has_braces =
        !writer->profile->lacks_braces && (strpbrk(value, ";{}") || secrets_is_secret_key(key));

    secrets_add_option(&writer->result->secrets, writer->arena, key, value);
    buffer_format(&writer->buffer, "%s=%s", key, has_braces ? "{" : "");
    for (; *value; value++) {
        if (has_braces && *value == '}')
            buffer_append_byte(&writer->buffer, '}');
        buffer_append_byte(&writer->buffer, *value);
    }
    buffer_append_string(&writer->buffer, has_braces ? "};" : ";");
}

static bool translate_option(OdbcStringWriter *writer, ConnectionOption option)
{
    const OptionTranslation *translation = find_translation(writer, option);

    if (!translation && (writer->result->driver || writer->result->dsn))
        write_option(writer, option.key, option.value);
    else if (!translation)
        return false;
    else if (translation->field != FIELD_NONE)
        writer->target[translation->field] = option.value;
    else if (translation->replacement && translation->values)
        buffer_format(&writer->buffer, "%s;", translation->replacement);
    else if (translation->replacement)
        write_option(writer, translation->replacement, option.value);
    return true;
}

/* "host:5432" and "[::1]:5432" have a port, and "::1" has none. */
static void split_port(OdbcStringWriter *writer)
{
    const char *host = writer->target[FIELD_HOST], *colon = host ? strrchr(host, ':') : nullptr;
    if (!host)
        return;

    bool is_bracketed = *host == '[' && strchr(host, ']');
    if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] &&
        (is_bracketed || colon == strchr(host, ':'))) {
        writer->target[FIELD_PORT] = colon + 1;
        writer->target[FIELD_HOST] = arena_copy(writer->arena, host, (size_t)(colon - host));
    }
    if (is_bracketed && writer->profile->port_key[1])
        writer->target[FIELD_HOST] = arena_copy(writer->arena, host + 1, strcspn(host + 1, "]"));
}

static void write_target(OdbcStringWriter *writer)
{
    const EngineProfile *profile = writer->profile;
    const char *keys[FIELD_COUNT] = {profile->host_key, profile->port_key, profile->database_key};
    const char **target = writer->target;

    split_port(writer);
    for (TargetField field = FIELD_PORT; field < FIELD_COUNT; field++) {
        if (target[field] && keys[field][1])
            write_option(writer, keys[field], target[field]);
        else if (target[field])
            target[FIELD_HOST] = arena_format(writer->arena, "%s%s%s",
                                              target[FIELD_HOST] ? target[FIELD_HOST] : "localhost",
                                              keys[field], target[field]);
    }
    if (target[FIELD_HOST])
        write_option(writer, keys[FIELD_HOST], target[FIELD_HOST]);
}

/* Returns true if `option` has one of `keys`, and one of `values` unless that is nullptr. */
static bool is_option_match(Arena *arena, ConnectionOption option, const char *keys,
                            const char *values)
{
    return strstr(keys, normalize_for_lookup(arena, option.key)) &&
           (!values || strstr(values, normalize_for_lookup(arena, option.value)));
}

/* Returns the value of the first option that matches, or nullptr. */
static const char *find_option(const OdbcStringWriter *writer, const char *keys, const char *values)
{
    for (size_t i = 0; i < writer->options->count; i++)
        if (is_option_match(writer->arena, writer->options->items[i], keys, values))
            return writer->options->items[i].value;
    return nullptr;
}

/* Returns false for an option that only disables encryption or verification. */
static bool is_tls_request(Arena *arena, ConnectionOption option)
{
    static const char *const key_fragments[] = {"ssl", "tls", "encrypt", "cert"};
    const char *key = normalize_for_lookup(arena, option.key);
    const char *disabling_values =
        strstr(key, "trustserver") ? TRUE_VALUES : FALSE_VALUES "off|none|disable|disabled|";

    for (size_t i = 0; i < COUNT_OF(key_fragments); i++)
        if (strstr(key, key_fragments[i]))
            return !strstr(disabling_values, normalize_for_lookup(arena, option.value));
    return false;
}

/* Drivers differ in whether the first or the last of two options applies, so options that select
 * the driver or the TLS mode must not conflict. */
static bool check_no_conflict(const OdbcStringWriter *writer, const char *keys, Error *err)
{
    const char *first_value = find_option(writer, keys, nullptr);

    for (size_t i = 0; i < writer->options->count; i++) {
        ConnectionOption option = writer->options->items[i];
        if (is_option_match(writer->arena, option, keys, nullptr) &&
            sqlite3_stricmp(option.value, first_value) != 0)
            return error_set(err, ERR_BAD_FILE, "Remove one of them.",
                             "option %zu conflicts with an earlier option for the driver or TLS",
                             i + 1);
    }
    return true;
}

/* Records the TLS requirements in `writer->result`, and writes the TLS options that they imply. */
static bool write_tls_defaults(OdbcStringWriter *writer, Error *err)
{
    static const char *const unique_keys[] = {"|driver|dsn|", "|sslmode|", "|encrypt|",
                                              "|trustservercertificate|"};
    const ConnectionOptionList *options = writer->options;
    ConnectionString *result = writer->result;
    bool has_tls_request = false;

    result->option_count = options->count;
    result->native_tls_keys =
        arena_allocate(writer->arena, (options->count + 1) * sizeof *result->native_tls_keys);
    for (size_t i = 0; i < options->count; i++) {
        ConnectionOption option = options->items[i];
        if (find_translation(writer, option))
            result->requires_tls |= is_option_match(
                writer->arena, option, "|sslmode|forcetls|sslverify|encrypt|",
                TRUE_VALUES
                "require|required|verifyca|verifyfull|verifyidentity|mandatory|strict|");
        else if (is_tls_request(writer->arena, option))
            result->native_tls_keys[i] = option.key;
        has_tls_request |= is_tls_request(writer->arena, option);
    }

    /* Defaults to TLS, like the engines' own clients and unlike their ODBC drivers. */
    if (!result->requires_tls && !find_option(writer, "|dsn|sslmode|pqopt|forcetls|", nullptr) &&
        find_translation(writer, PREFER_TLS))
        translate_option(writer, PREFER_TLS);

    /* Before version 18, Microsoft's driver verifies the certificate only if Encrypt is set. */
    if (find_option(writer, "|trustservercertificate|", FALSE_VALUES) &&
        !find_option(writer, "|encrypt|", nullptr) && find_translation(writer, ENCRYPT))
        result->requires_tls = translate_option(writer, ENCRYPT);
    result->requires_verification = find_option(writer, "|encrypt|", "|strict|") ||
                                    (writer->profile->engine == ENGINE_SQLSERVER &&
                                     !find_option(writer, "|trustservercertificate|", TRUE_VALUES));

    for (size_t i = 0; has_tls_request && i < COUNT_OF(unique_keys); i++)
        if (!check_no_conflict(writer, unique_keys[i], err))
            return false;
    return true;
}

/* For a driver without brace quoting, a semicolon in a value would start another option. A leading
 * brace would be a quote to the driver manager, but not to the driver. */
static bool check_values_need_no_braces(const EngineProfile *profile,
                                        const ConnectionOptionList *options, Error *err)
{
    for (size_t i = 0; profile->lacks_braces && i < options->count; i++)
        if (strchr(options->items[i].value, ';') || *options->items[i].value == '{')
            return error_set(err, ERR_BAD_FILE, "If it is the password, the user must change it.",
                             "the value of option %zu contains ; or starts with {, which the "
                             "driver for %s does not support",
                             i + 1, profile->display_name);
    return true;
}

static bool write_options(OdbcStringWriter *writer, Error *err)
{
    const ConnectionOptionList *options = writer->options;

    writer->result->driver = find_option(writer, "|driver|", nullptr);
    writer->result->dsn = find_option(writer, "|dsn|", nullptr);
    if (!write_tls_defaults(writer, err))
        return false;
    for (size_t i = 0; i < options->count; i++) {
        ConnectionOption option = options->items[i];
        if (!utf8_is_valid(option.value, strlen(option.value)) || !translate_option(writer, option))
            return error_set(
                err, ERR_BAD_FILE,
                "The common keys are Server, Port, Database, User Id and Password. To pass other "
                "options to the ODBC driver unchanged, specify it with Driver=.",
                "option %zu has a key or value that is not supported for %s", i + 1,
                writer->profile->display_name);
    }
    const char *blocked_database = writer->profile->blocked_database;
    if (blocked_database && sqlite3_stricmp(writer->target[FIELD_DATABASE], blocked_database) == 0)
        return error_set(err, ERR_BAD_FILE, "Set Database to the application's database.",
                         "Database must not be '%s', which contains the server's password hashes",
                         blocked_database);
    write_target(writer);
    buffer_append_string(&writer->buffer, writer->profile->forced_options);
    return true;
}

bool connection_string_translate(ConnectionString *out, Arena *arena, const EngineProfile *profile,
                                 const char *input, Error *err)
{
    ConnectionOptionList options;
    OdbcStringWriter writer = {
        .result = out, .arena = arena, .profile = profile, .options = &options};

    *out = (ConnectionString){};
    bool ok = connection_string_parse(&options, arena, input, err) &&
              check_values_need_no_braces(profile, &options, err) && write_options(&writer, err);
    out->odbc_string = arena_move_buffer(arena, &writer.buffer);
    free(options.items);
    return ok || error_add_context(err, "`connectionString`");
}

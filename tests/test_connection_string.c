#include "support/support.h"

#include "../src/remote/connection_string.h"
#include "../src/remote/driver_tls.h"
#include "support/shell.h"

#include <stdlib.h>
#include <string.h>

static const char *const PREFER_TLS[] = {"SSLMODE=PREFERRED;FORCETLS=1;", "SSLmode=prefer;"};

static ConnectionString translate_or_fail(Engine engine, const char *input)
{
    ConnectionString result;
    Error err;

    scratch_set_case_label("%s", input);
    assert_true(connection_string_translate(&result, scratch_get_arena(), profile_get(engine),
                                            input, &err));
    return result;
}

/* Returns the translation of `input` without the default TLS options and the forced options. */
static const char *translate_user_options(Engine engine, const char *input)
{
    const char *output = translate_or_fail(engine, input).odbc_string;

    for (size_t i = 0; i < COUNT_OF(PREFER_TLS); i++)
        if (strncmp(output, PREFER_TLS[i], strlen(PREFER_TLS[i])) == 0)
            output += strlen(PREFER_TLS[i]);
    return scratch_format(
        "%.*s", (int)(strlen(output) - strlen(profile_get(engine)->forced_options)), output);
}

static void test_translate_equivalent_syntaxes_give_same_output(void **)
{
    static const char *const inputs[] = {
        "Server=db;Port=6000;Database=shop;User Id=me;Password=a b",
        " server = db ; PORT=6000;\r\n Initial Catalog=shop;;UID=me;pwd=\"a b\" ;",
        "Host=db:6000;Db=shop;Username=me;Password='a b';Pooling=true;Connect Timeout=5",
        "Data Source=db;Port=6000;Database={shop};User=me;Password=${SECRET}",
        "postgres://me:a%20b@db:6000/shop",
        "jdbc:postgresql://db:6000/shop?user=me&password=${SECRET}",
        "${DATABASE_URL}",
    };
    scratch_setenv("SECRET", "a b");
    scratch_setenv("DATABASE_URL", "postgresql://me:a%20b@db:6000/shop");
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        const char *output = translate_user_options(ENGINE_POSTGRESQL, inputs[i]);
        assert_contains(output, "UID=me;");
        assert_contains(output, "PWD={a b};");
        assert_string_equal(output + strlen("UID=me;PWD={a b};"),
                            "Port=6000;Database=shop;Servername=db;");
    }
}

static void test_translate_uses_keys_of_each_driver(void **)
{
    const char *input = "Server=db;Port=6000;Database=shop;Password=x";
    assert_string_equal(translate_user_options(ENGINE_MYSQL, input),
                        "PWD={x};PORT=6000;DATABASE=shop;SERVER=db;");
    assert_string_equal(translate_user_options(ENGINE_SQLSERVER, input),
                        "PWD={x};Database=shop;Server=db,6000;");
    assert_string_equal(translate_user_options(ENGINE_ORACLE, input), "PWD=x;DBQ=db:6000/shop;");
    assert_string_equal(translate_user_options(ENGINE_ORACLE, "Data Source=db:1521/shop"),
                        "DBQ=db:1521/shop;");
    assert_string_equal(
        translate_user_options(ENGINE_SQLSERVER,
                               "Server=tcp:db,1433;Encrypt=True;Integrated Security=SSPI"),
        "Encrypt=yes;Trusted_Connection=yes;Server=tcp:db,1433;");
}

static void test_translate_splits_port_from_ipv6_host_only_in_brackets(void **)
{
    assert_string_equal(translate_user_options(ENGINE_POSTGRESQL, "postgres://[::1]:6000"),
                        "Port=6000;Servername=::1;");
    assert_string_equal(translate_user_options(ENGINE_POSTGRESQL, "Host=::1"), "Servername=::1;");
}

static void test_translate_with_driver_passes_unknown_keys(void **)
{
    assert_string_equal(translate_user_options(ENGINE_MYSQL, "Unknown=1;Driver={Some Driver}"),
                        "Unknown=1;Driver=Some Driver;");
}

static void test_translate_for_oracle_adds_no_braces(void **)
{
    assert_string_equal(translate_user_options(ENGINE_ORACLE, "Password=a{b}!"), "PWD=a{b}!;");
}

/* Each secret in these tests ends in "ter2". */
static void assert_rejected_without_secret(Engine engine, const char *input)
{
    ConnectionString result;
    Error err;

    scratch_set_case_label("%s", input);
    assert_false(connection_string_translate(&result, scratch_get_arena(), profile_get(engine),
                                             input, &err));
    assert_int_equal(err.code, ERR_BAD_FILE);
    assert_not_contains(err.message, "ter2");
    assert_not_contains(err.hint, "ter2");
}

static void test_translate_for_oracle_rejects_value_that_needs_braces(void **)
{
    assert_rejected_without_secret(ENGINE_ORACLE, "Password='hunter2;DBQ=other'");
    assert_rejected_without_secret(ENGINE_ORACLE, "Password='{hunter2'");
    assert_rejected_without_secret(ENGINE_ORACLE, "oracle://db/hunter2%3BUID=x");
}

static void test_translate_without_ssl_mode_prefers_tls(void **)
{
    for (Engine engine = ENGINE_MYSQL; engine <= ENGINE_POSTGRESQL; engine++)
        assert_contains(translate_or_fail(engine, "Server=db").odbc_string,
                        PREFER_TLS[engine - ENGINE_MYSQL]);
}

static void test_translate_with_ssl_mode_require_requires_tls(void **)
{
    for (Engine engine = ENGINE_MYSQL; engine <= ENGINE_POSTGRESQL; engine++) {
        ConnectionString result = translate_or_fail(engine, "SslMode=Require");

        assert_not_contains(result.odbc_string, PREFER_TLS[engine - ENGINE_MYSQL]);
        assert_true(result.requires_tls);
    }
}

static void test_translate_rejects_invalid_input_without_quoting_it(void **)
{
    static const char *const invalid_inputs[] = {
        "Password=hun;ter2",
        "Password=hun;ter2=x",
        "Password='hunter2",
        "Password={hun}ter2",
        "hunter2",
        "Database=MySQL;Password=hunter2",
        "SslMode=hunter2",
        "mysql://me@db/shop?hunter2",
        "Password=hunter2\xff",
    };
    for (size_t i = 0; i < COUNT_OF(invalid_inputs); i++)
        assert_rejected_without_secret(ENGINE_MYSQL, invalid_inputs[i]);
}

/* Parses the translation again; connection_string_parse() supports ODBC's brace quoting. */
static void test_translate_preserves_any_password_as_one_value(void **)
{
    static const char *const fragments[] = {";", "}", "{", "}}",  "=", "'", "\"",
                                            " ", "a", "é", "%41", "@", "$", "Port=1"};
    static const char *const inputs[] = {"Pwd=${SECRET};Port=2", "Pwd={${SECRET}};Port=2",
                                         "x://:${SECRET}@db:2"};
    uint32_t seed = 9;

    for (size_t iteration = 0; iteration < 600; iteration++) {
        const char *password = "";
        ConnectionOptionList options;
        Error err;

        for (size_t i = 0; i <= iteration % 7; i++) {
            seed = seed * 1664525 + 1013904223;
            password =
                scratch_format("%s%s", password, fragments[(seed >> 16) % COUNT_OF(fragments)]);
        }
        scratch_setenv("SECRET", password);
        assert_true(connection_string_parse(
            &options, scratch_get_arena(),
            translate_user_options(ENGINE_MYSQL, inputs[iteration % COUNT_OF(inputs)]), &err));
        assert_string_equal(options.items[0].value, password);
        assert_string_equal(options.items[1].value, "2");
        free(options.items);
    }
}

/* Returns the string that is passed to the driver `library_name`, or nullptr if it is rejected. */
static const char *translate_for_driver(Engine engine, const char *library_name,
                                        const char *options)
{
    ConnectionString result = translate_or_fail(engine, scratch_format("DSN=source;%s", options));
    Error err;

    if (driver_apply_tls_options(&result, scratch_get_arena(), engine, library_name, &err))
        return result.odbc_string;
    assert_int_equal(err.code, ERR_BAD_FILE);
    return nullptr;
}

static void test_tls_option_that_driver_may_ignore_is_rejected(void **)
{
    static const struct {
        Engine engine;
        const char *library_name;
        const char *options;
    } cases[] = {
        {ENGINE_SQLSERVER, "libtdsodbc.so", "Encrypt=true"},
        {ENGINE_SQLSERVER, "libtdsodbc.so", "TrustServerCertificate=false"},
        {ENGINE_SQLSERVER, "libtdsodbc.so", "Encrypt=strict;TrustServerCertificate=true"},
        {ENGINE_SQLSERVER, "libtdsodbc.so", "ServerCertificate=a.pem"},
        {ENGINE_SQLSERVER, "libmsodbcsql-18.so", "Encryption=require"},
        {ENGINE_SQLSERVER, "libmsodbcsql-18.so", "SslMode=Require"},
        {ENGINE_SQLSERVER, "libmsodbcsql-18.so", "Encrypt=required"},
        {ENGINE_SQLSERVER, "libother.so", "Encrypt=true;TrustServerCertificate=true"},
        {ENGINE_MYSQL, "libmaodbc.so", "Encrypt=true"},
        {ENGINE_MYSQL, "libmaodbc.so", "useSSL=true"},
        {ENGINE_MYSQL, "libmaodbc.so", "SslMode=Requird"},
        {ENGINE_MYSQL, "libmaodbc.so", "TrustServerCertificate=false"},
        {ENGINE_MYSQL, "libmaodbc.so", "Tls Version=TLSv1.3"},
        {ENGINE_MYSQL, "libmyodbc9w.so", "TLSPEERFP=00"},
        {ENGINE_MYSQL, "psqlodbcw.so", "SslMode=Required"},
        {ENGINE_POSTGRESQL, "psqlodbcw.so", "sslrootcert=a.pem"},
        {ENGINE_POSTGRESQL, "", "SslMode=VerifyFull"},
        {ENGINE_ORACLE, "libsqora.so.23.1", "Encrypt=true"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_null(translate_for_driver(cases[i].engine, cases[i].library_name, cases[i].options));
}

static void test_tls_option_is_written_in_syntax_of_driver(void **)
{
    static const struct {
        Engine engine;
        const char *library_name;
        const char *options;
        const char *expected_fragment;
    } cases[] = {
        {ENGINE_SQLSERVER, "libtdsodbc.so", "Encrypt=true;TrustServerCertificate=true",
         ";Encryption=require"},
        {ENGINE_SQLSERVER, "FreeTDS", "Encryption=require", "Encryption=require;"},
        {ENGINE_SQLSERVER, "FreeTDS", "Encryption=require;TDS_Version=7.0", ";TDS_Version=7.4"},
        {ENGINE_SQLSERVER, "libtdsodbc.so", "Encrypt=false;TrustServerCertificate=false",
         "Encrypt=no;"},
        {ENGINE_SQLSERVER, "msodbcsql17.dll", "TrustServerCertificate=false", "Encrypt=yes;"},
        {ENGINE_SQLSERVER, "libother.so", "ssl=false", "ssl=false;"},
        {ENGINE_MYSQL, "libmyodbc9w.so", "SSLVERIFY=1", "SSLMODE=VERIFY_IDENTITY;"},
        {ENGINE_MYSQL, "libmaodbc.so", "TlsVersion=TLSv1.3", "TlsVersion=TLSv1.3;"},
        {ENGINE_POSTGRESQL, "psqlodbcw.so", "SslMode=VerifyFull", "SSLmode=verify-full;"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *output =
            translate_for_driver(cases[i].engine, cases[i].library_name, cases[i].options);
        assert_non_null(output);
        assert_contains(output, cases[i].expected_fragment);
    }
}

static void test_translate_rejects_conflicting_tls_options(void **)
{
    assert_rejected_without_secret(ENGINE_POSTGRESQL, "SslMode=Require;SslMode=Disable");
    assert_rejected_without_secret(ENGINE_SQLSERVER, "Encrypt=no;Encrypt=yes");
    assert_rejected_without_secret(ENGINE_SQLSERVER, "DSN=a;Driver=b;Encrypt=yes");
}

static const char *redact_message(const char *input, const char *message)
{
    return secrets_redact(translate_or_fail(ENGINE_POSTGRESQL, input).secrets, scratch_get_arena(),
                          message);
}

static void test_redact_covers_any_number_of_secrets(void **)
{
    assert_string_equal(
        redact_message(scratch_format("Driver=x;%sPwd=hunter2", scratch_repeat("Token=other;", 20)),
                       "bad hunter2"),
        "bad ********");
}

static void test_redact_covers_overlapping_secrets(void **)
{
    assert_string_equal(redact_message("Driver=x;Token=hun;Pwd=hunter2;Secret=r2d2", "<hunter2d2>"),
                        "<********>");
}

static void test_redact_covers_secrets_within_pqopt(void **)
{
    assert_string_equal(
        redact_message("pqopt={sslmode=require sslpassword = 'a\\'b c' password=hun ter2}",
                       "require, a'b c, hun, ter2"),
        "require, ********, ********, ********");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_translate_equivalent_syntaxes_give_same_output),
        SCRATCH_TEST(test_translate_uses_keys_of_each_driver),
        SCRATCH_TEST(test_translate_splits_port_from_ipv6_host_only_in_brackets),
        SCRATCH_TEST(test_translate_with_driver_passes_unknown_keys),
        SCRATCH_TEST(test_translate_for_oracle_adds_no_braces),
        SCRATCH_TEST(test_translate_for_oracle_rejects_value_that_needs_braces),
        SCRATCH_TEST(test_translate_without_ssl_mode_prefers_tls),
        SCRATCH_TEST(test_translate_with_ssl_mode_require_requires_tls),
        SCRATCH_TEST(test_translate_rejects_invalid_input_without_quoting_it),
        SCRATCH_TEST(test_translate_preserves_any_password_as_one_value),
        SCRATCH_TEST(test_tls_option_that_driver_may_ignore_is_rejected),
        SCRATCH_TEST(test_tls_option_is_written_in_syntax_of_driver),
        SCRATCH_TEST(test_translate_rejects_conflicting_tls_options),
        SCRATCH_TEST(test_redact_covers_any_number_of_secrets),
        SCRATCH_TEST(test_redact_covers_overlapping_secrets),
        SCRATCH_TEST(test_redact_covers_secrets_within_pqopt),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

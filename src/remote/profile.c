#include "profile.h"

#include <string.h>

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, nullptr})
#define KEEP_MODE(mode) "IF(FIND_IN_SET('" mode "', @@sql_mode), '" mode "', NULL)"
/* clang-format off */
#define RESET_SQL_MODE "SET SESSION sql_mode = CONCAT_WS(',', " KEEP_MODE("PIPES_AS_CONCAT") ", " \
    KEEP_MODE("ONLY_FULL_GROUP_BY") ", " KEEP_MODE("NO_UNSIGNED_SUBTRACTION") ")"
/* clang-format on */
#define COUNT_BY_LIMIT "SELECT COUNT(*) FROM (SELECT 1 FROM {table} LIMIT {rows}) AS counted"

static const EngineProfile profiles[ENGINE_COUNT] = {
    [ENGINE_MYSQL] =
        {
            .engine = ENGINE_MYSQL,
            .display_name = "MySQL",
            .driver_patterns = STRINGS("MariaDB%", "MySQL%Unicode%", "MySQL"),
            .ansi_driver_pattern = "%myodbc%a.%",
            .install_hint = "Install MariaDB Connector/ODBC: the package odbc-mariadb on Debian "
                            "and Ubuntu, and mariadb-connector-odbc on Fedora and Homebrew. "
                            "Windows has an installer.",
            .host_key = "SERVER",
            .port_key = "PORT",
            .database_key = "DATABASE",
            .blocked_database = "mysql",
            /* An automatic reconnect would lose the effects of `setup_sql`. */
            .forced_options = "CHARSET=utf8mb4;AUTO_RECONNECT=0;MULTI_STATEMENTS=0;NO_CACHE=1",
            /* DDL implicitly commits a read-only transaction and then runs, so the session is
               read-only too. RESET_SQL_MODE clears every mode that affects tokenization. */
            .setup_sql = STRINGS("SET SESSION TRANSACTION READ ONLY", RESET_SQL_MODE),
            /* MariaDB runs the first comment, and MySQL the second. */
            .limits_sql = "SET SESSION sql_select_limit = {rows} /*M!100101 , max_statement_time = "
                          "{seconds} */ /*!50708 , max_execution_time = {ms} */",
            .begin_sql = "START TRANSACTION READ ONLY",
            /* MariaDB's driver falls back to plaintext if the server has no TLS, and cancels over
               plaintext. */
            .tls_check_sql =
                "SHOW SESSION STATUS WHERE Variable_name = 'Ssl_cipher' AND Value <> ''",
            .cancel_sql_query = "SELECT CONCAT('KILL QUERY ', CONNECTION_ID())",
            .pagination = PAGINATE_BY_LIMIT,
            .syntax_errors = STRINGS("1064", "1149"),
            .read_only_errors = STRINGS("1792"),
            .quote_style = {'`', ""},
            .catalog_queries = mysql_catalog_queries,
            .count_sql = COUNT_BY_LIMIT,
        },
    [ENGINE_POSTGRESQL] =
        {
            .engine = ENGINE_POSTGRESQL,
            .display_name = "PostgreSQL",
            .driver_patterns = STRINGS("PostgreSQL Unicode%", "PostgreSQL"),
            .ansi_driver_pattern = "psqlodbc%a.%",
            .install_hint =
                "Install psqlODBC: the package odbc-postgresql on Debian and Ubuntu, "
                "postgresql-odbc on Fedora, and psqlodbc on Homebrew. Windows has an installer.",
            .host_key = "Servername",
            .port_key = "Port",
            .database_key = "Database",
            /* Disables savepoints, the query log in /tmp, and value conversions. */
            .forced_options =
                "Protocol=7.4-0;CommLog=0;Debug=0;UseDeclareFetch=0;UseServerSidePrepare=1;"
                "Parse=0;BoolsAsChar=0;TrueIsMinus1=0;LFConversion=0;"
                "ConnSettings=SET client_encoding TO 'UTF8'",
            /* No session state is set, since a pooler may pass the session to an application. */
            .setup_sql = STRINGS(nullptr),
            .begin_sql = "SET TRANSACTION READ ONLY; SET LOCAL statement_timeout = {ms};"
                         " SET LOCAL standard_conforming_strings = on",
            .pagination = PAGINATE_BY_SUBQUERY,
            .requires_parameter_casts = true,
            .syntax_errors = STRINGS("42601"),
            .read_only_errors = STRINGS("25006"),
            .quote_style = {'"', "ABCDEFGHIJKLMNOPQRSTUVWXYZ"},
            .catalog_queries = postgresql_catalog_queries,
            .count_sql = COUNT_BY_LIMIT,
        },
    [ENGINE_SQLSERVER] =
        {
            .engine = ENGINE_SQLSERVER,
            .display_name = "SQL Server",
            .driver_patterns = STRINGS("ODBC Driver % for SQL Server"),
            .install_hint =
                "Install Microsoft's ODBC Driver 18 for SQL Server, the package msodbcsql18.",
            .host_key = "Server",
            .port_key = ",",
            .database_key = "Database",
            .forced_options = "QuotedId=yes",
            .setup_sql = STRINGS("SET QUOTED_IDENTIFIER ON; SET NOCOUNT ON"),
            /* SQL Server has no read-only transactions. SET ROWCOUNT is not used, since it also
               limits the reads inside procedures. */
            .begin_sql = "SET LOCK_TIMEOUT {ms}",
            .pagination = PAGINATE_BY_CANCELLING,
            .requires_utf16 = true,
            .syntax_errors = STRINGS("102", "105", "156"),
            .read_only_errors = STRINGS("3906"),
            .quote_style = {'"', ""},
            .catalog_queries = sqlserver_catalog_queries,
            .count_sql =
                "SELECT COUNT(*) FROM (SELECT TOP ({rows}) 1 AS one FROM {table}) AS counted",
        },
    [ENGINE_ORACLE] =
        {
            .engine = ENGINE_ORACLE,
            .display_name = "Oracle",
            .driver_patterns = STRINGS("Oracle%"),
            .install_hint =
                "Install Oracle Instant Client with its ODBC package, oracle-instantclient-odbc.",
            .host_key = "DBQ",
            .port_key = ":",
            .database_key = "/",
            /* Enables query timeouts, disables failover, and uses a decimal point. */
            .forced_options = "QTO=T;FEN=F;NUM=US;",
            .lacks_braces = true,
            /* A procedure's COMMIT would end the read-only transaction. */
            .setup_sql = STRINGS("ALTER SESSION DISABLE COMMIT IN PROCEDURE",
                                 "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,'"
                                 " NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS'"
                                 " NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF'"
                                 " NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF TZH:TZM'"),
            .begin_sql = "SET TRANSACTION READ ONLY",
            .requires_utf16 = true,
            .reports_decimal_as_float = true,
            .lacks_bigint = true,
            /* From version 23, the last three replace many of the others. */
            .syntax_errors = STRINGS("900", "905", "906", "907", "908", "911", "917", "920", "923",
                                     "933", "936", "3047", "3048", "3049"),
            .read_only_errors = STRINGS("34", "1456", "14551", "14552"),
            .quote_style = {'"', "abcdefghijklmnopqrstuvwxyz"},
            .catalog_queries = oracle_catalog_queries,
            .count_sql = "SELECT COUNT(*) FROM {table} WHERE ROWNUM <= {rows}",
        },
};

const EngineProfile *profile_get(Engine engine)
{
    return &profiles[engine];
}

const char *profile_expand_template(Arena *arena, const char *sql, const char *const *variables)
{
    Buffer expanded = {};

    while (*sql) {
        const char *const *pair = variables;
        while (*sql == '{' && *pair && strncmp(sql, *pair, strlen(*pair)) != 0)
            pair += 2;
        if (*sql == '{' && *pair) {
            buffer_append_string(&expanded, pair[1]);
            sql += strlen(*pair);
        } else {
            buffer_append_byte(&expanded, *sql++);
        }
    }
    return arena_move_buffer(arena, &expanded);
}

/* profile.h: the differences between engines, other than SQL syntax.
 *
 * The SQL here is a template for profile_expand_template(). Arrays end with nullptr. */
#ifndef REMOTE_PROFILE_H
#define REMOTE_PROFILE_H

#include "config/config.h"
#include "sql/quote.h"

/* Every query except CATALOG_QUERY_TABLES selects the tables whose ids are {ids}, and returns the
 * table id as its first column. The comments list the remaining columns. */
typedef enum {
    CATALOG_QUERY_TABLES,  /* id, name, qualified name, quoted name, is view, row estimate */
    CATALOG_QUERY_COLUMNS, /* name, type, is NOT NULL, default, TableColumnKind */
    CATALOG_QUERY_INDEXES, /* Per column: index, IndexKind, column or NULL, CREATE INDEX */
    /* Per column: position, column, parent, quoted parent, parent column, ON UPDATE, ON DELETE */
    CATALOG_QUERY_FOREIGN_KEYS,
    CATALOG_QUERY_CHECKS,   /* condition */
    CATALOG_QUERY_TRIGGERS, /* name, event, CREATE TRIGGER */
    CATALOG_QUERY_VIEWS,    /* CREATE VIEW */
    CATALOG_QUERY_CHILDREN, /* name */
    CATALOG_QUERY_KIND_COUNT,
} CatalogQueryKind;

typedef enum { INDEX_PLAIN, INDEX_UNIQUE, INDEX_UNIQUE_CONSTRAINT, INDEX_PRIMARY_KEY } IndexKind;

/* How to prevent the transfer of rows that the caller will not read. */
typedef enum {
    PAGINATE_BY_CLOSING,    /* The driver fetches rows on demand. */
    PAGINATE_BY_CANCELLING, /* The server streams rows until the statement is cancelled. */
    PAGINATE_BY_LIMIT,      /* The LIMIT clause is rewritten. */
    PAGINATE_BY_SUBQUERY, /* An outer SELECT limits rows, and casts types that the driver alters. */
} PaginationMethod;

typedef struct {
    Engine engine;
    const char *display_name;
    const char *const *driver_patterns; /* LIKE patterns for driver names, preferred first. */
    const char *ansi_driver_pattern; /* Matches the file name of a driver without UTF-16 support. */
    const char *install_hint;

    const char *host_key;
    const char *port_key; /* A key, or one character that appends the port to the host. */
    const char *database_key;
    const char *forced_options; /* Required driver options, appended to every connection string. */
    const char *blocked_database; /* Its password tables could be read by unqualified names. */
    bool lacks_braces;            /* The driver treats braces as part of an option's value. */

    const char *const *setup_sql; /* Run on each new connection. */
    const char *limits_sql;       /* Run when {rows}, {ms} or {seconds} changes; or nullptr. */
    const char *begin_sql;        /* Starts each transaction. Must make a round trip. */

    /* Workarounds for driver defects; nullptr if not needed. */
    const char *tls_check_sql;    /* Returns a row if the connection uses TLS. */
    const char *cancel_sql_query; /* Returns SQL that cancels from a second connection. */

    PaginationMethod pagination;
    bool requires_parameter_casts; /* The driver sends no parameter types, or wrong ones. */
    bool requires_utf16;           /* The driver cannot return UTF-8. */
    bool reports_decimal_as_float; /* The driver reports exact numbers as floating-point. */
    bool lacks_bigint;             /* The driver cannot bind a 64-bit integer. */

    /* SQLSTATEs or native error numbers. */
    const char *const *syntax_errors;
    const char *const *read_only_errors;

    QuoteStyle quote_style;
    const char *const *catalog_queries;
    const char *count_sql; /* Counts the rows of {table}, up to {rows}. */
} EngineProfile;

const EngineProfile *profile_get(Engine engine);

/* Returns `sql` with its variables replaced, allocated in `arena`. `variables` alternates a name,
 * including its braces, and a value, and ends with nullptr. */
const char *profile_expand_template(Arena *arena, const char *sql, const char *const *variables);

extern const char *const mysql_catalog_queries[CATALOG_QUERY_KIND_COUNT];
extern const char *const postgresql_catalog_queries[CATALOG_QUERY_KIND_COUNT];
extern const char *const sqlserver_catalog_queries[CATALOG_QUERY_KIND_COUNT];
extern const char *const oracle_catalog_queries[CATALOG_QUERY_KIND_COUNT];

#endif

/* script.h: splits SQL into statements and classifies each one, without a database.
 *
 * The classification is used for explanations and warnings. Data is protected by the authorizer
 * (safety/authorizer.h) and by the measured impact. Checked by: tests/test_script.c. */
#ifndef SAFETY_SCRIPT_H
#define SAFETY_SCRIPT_H

#include "base/memory.h"

constexpr int SCRIPT_MAX_BYTES = 32 * 1024 * 1024;
constexpr int SCRIPT_MAX_STATEMENTS = 500'000;

typedef enum { RISK_SAFE, RISK_LOW, RISK_MODERATE, RISK_HIGH, RISK_CRITICAL } Risk;

const char *risk_get_name(Risk risk);

typedef enum {
    STATEMENT_SELECT,
    STATEMENT_EXPLAIN,
    STATEMENT_PRAGMA,
    STATEMENT_INSERT,
    STATEMENT_UPDATE,
    STATEMENT_DELETE,
    STATEMENT_CREATE_TABLE, /* Includes CREATE VIRTUAL TABLE. */
    STATEMENT_CREATE_INDEX,
    STATEMENT_CREATE_VIEW,
    STATEMENT_CREATE_TRIGGER,
    STATEMENT_DROP_TABLE,
    STATEMENT_DROP_INDEX,
    STATEMENT_DROP_VIEW,
    STATEMENT_DROP_TRIGGER,
    STATEMENT_ADD_COLUMN,
    STATEMENT_DROP_COLUMN,
    STATEMENT_RENAME_COLUMN,
    STATEMENT_ALTER_TABLE, /* Adds or drops a NOT NULL or CHECK constraint. */
    STATEMENT_RENAME_TABLE,
    STATEMENT_ANALYZE,
    STATEMENT_REINDEX,
    STATEMENT_VACUUM,
    STATEMENT_TRANSACTION,
    STATEMENT_OTHER,
} StatementKind;

/* Returns the name of `kind` in tool results, for example "create_table". */
const char *statement_kind_get_name(StatementKind kind);

/* True for CREATE, DROP and ALTER. */
bool statement_kind_is_ddl(StatementKind kind);

/* The setting that a PRAGMA statement changes. */
typedef enum {
    PRAGMA_SETTING_NONE,
    PRAGMA_SETTING_USER_VERSION,
    PRAGMA_SETTING_FOREIGN_KEYS,
    PRAGMA_SETTING_DEFER_FOREIGN_KEYS,
    PRAGMA_SETTING_LEGACY_ALTER_TABLE,
} PragmaSetting;

/* The role of a statement in a dump. See src/safety/dump.c. */
typedef enum {
    DUMP_ROLE_NONE,
    /* A write to sqlite_sequence or a statistics table, which the database may not have yet. */
    DUMP_ROLE_SYSTEM_ROWS,
    /* A statement with one of the remaining roles is never passed to SQLite. */
    DUMP_ROLE_SECTION_START, /* PRAGMA writable_schema=ON */
    DUMP_ROLE_SECTION_END,   /* PRAGMA writable_schema=OFF */
    DUMP_ROLE_SYSTEM_TABLE,  /* CREATE TABLE IF NOT EXISTS sqlite_sequence(name,seq) */
    DUMP_ROLE_VIRTUAL_TABLE, /* The sqlite_schema row of a virtual table. */
    DUMP_ROLE_REDUNDANT_ROW, /* A virtual table's row that its shadow tables also contain. */
} DumpRole;

/* The error message and hint for a construct that is always blocked. */
typedef struct {
    const char *reason;
    const char *hint;
} DenyRule;

typedef struct {
    const char *sql; /* Points into the script's SQL or its arena; not NUL-terminated. */
    size_t length;
    StatementKind kind;
    Risk risk;
    bool is_destructive; /* A DELETE, a DROP, an edit of sqlite_sequence, or `is_unfiltered`. */
    bool is_unfiltered;  /* It, or the trigger that it creates, deletes or updates without WHERE. */
    const char *target;  /* The unquoted name of the object it writes or defines; or nullptr. */
    const char *new_name;      /* For STATEMENT_RENAME_TABLE. */
    const DenyRule *deny_rule; /* nullptr unless it is blocked. */
    const char *definition;    /* For DUMP_ROLE_VIRTUAL_TABLE: its CREATE VIRTUAL TABLE. */
    DumpRole dump_role;
    PragmaSetting pragma_setting;
    bool is_setting_on; /* The new value of a boolean `pragma_setting`. */
    bool returns_rows;  /* A read, or a write with RETURNING. */
    bool has_select;    /* An INSERT that contains a SELECT. */
    bool is_upsert;     /* An INSERT with DO UPDATE. */
    bool is_rebuild;    /* A DROP TABLE whose table the script replaces with another. */
} Statement;

/* Sets the fields of `statement` that depend only on its own `sql` and `length`. */
void statement_classify(Statement *statement, Arena *arena);

/* True for a SELECT, an EXPLAIN or a PRAGMA that sets nothing. It may still have a `deny_rule`. */
bool statement_is_read_only(const Statement *statement);

/* True if the dump loader performs `statement` instead of SQLite. */
bool statement_is_emulated(const Statement *statement);

typedef struct {
    Statement *statements;
    size_t count;
    Risk risk; /* The highest risk of its statements. */
    bool is_destructive;
    size_t transaction_count; /* The number of BEGIN ... COMMIT pairs. */
    bool is_dump;             /* It has the form of the shell's .dump or of Python's iterdump(). */
    bool is_data_only_dump;   /* It has the form of .dump --data-only. */
} Script;

/* Splits and classifies `sql`. *out points into `arena` and `sql`. Fails with SQL_PARSE_ERROR for
 * an unterminated quote or comment, BAD_ARGUMENT if there is no statement, and LIMIT_EXCEEDED above
 * SCRIPT_MAX_BYTES or SCRIPT_MAX_STATEMENTS. A blocked statement is not an error here. */
[[nodiscard]] bool script_parse(Script *out, Arena *arena, const char *sql, Error *err);

/* Fails with SQL_BLOCKED for the first statement that has a `deny_rule`. No approval overrides it.
 */
[[nodiscard]] bool script_check_allowed(const Script *script, Error *err);

/* Prefixes the message of `err` with the number and the first bytes of the statement at `index`.
 * Always returns false. */
bool script_add_error_context(const Script *script, size_t index, Error *err);

#endif

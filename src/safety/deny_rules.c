#include "deny_rules.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

const DenyRule DENY_ATTACH = {
    "ATTACH and DETACH are never allowed, since they access other files",
    "Use one database in each call, and name it with the `database` argument.",
};
const DenyRule DENY_VACUUM_INTO = {
    "VACUUM INTO is never allowed, since it writes another file",
    "No copy is needed first: execute takes a snapshot before every write.",
};
const DenyRule DENY_VACUUM_IN_SCRIPT = {
    "VACUUM cannot run inside a transaction, and a script runs in one",
    "Send VACUUM as the only statement of a call.",
};
const DenyRule DENY_SCHEMA_WRITE = {
    "editing the schema table directly is never allowed",
    "Use CREATE, ALTER and DROP. The virtual tables of a dump load if its statements from PRAGMA "
    "writable_schema=ON to PRAGMA writable_schema=OFF are unedited.",
};
const DenyRule DENY_IN_DUMP_SECTION = {
    "only the statements of a dump are allowed between PRAGMA writable_schema=ON and OFF",
    "Move this statement after PRAGMA writable_schema=OFF.",
};
const DenyRule DENY_INCOMPLETE_DUMP = {
    "the dump is incomplete: the sqlite3 shell ends one with ROLLBACK when it cannot read the "
    "whole database",
    "Dump a copy that is not corrupt. To load the partial data, replace this ROLLBACK with COMMIT.",
};
const DenyRule DENY_ROLLBACK = {
    "ROLLBACK, SAVEPOINT and RELEASE are not allowed, since a call is one atomic transaction",
    "Remove them. Use preview to test SQL, {param:verify} to roll back on a condition, and "
    "{tool:undo} to revert a committed write.",
};
const DenyRule DENY_UNPAIRED_TRANSACTION = {
    "BEGIN and COMMIT must come in pairs within one call, and cannot nest",
    "Send the whole script in one call. It runs as one transaction, so both can be left out. "
    "A dump without its final COMMIT is truncated: dump again.",
};
const DenyRule DENY_EXPLAINED_SETTING = {
    "a PRAGMA takes effect even under EXPLAIN",
    "Remove EXPLAIN, and send the PRAGMA to preview or execute.",
};
const DenyRule DENY_WRITE_IN_READ = {
    "only a read is allowed here, and this statement is not read-only",
    "Use preview to see what it would do, and execute to apply it.",
};
const DenyRule DENY_MULTIPLE_STATEMENTS = {
    "only one statement is allowed here",
    "Send each query in a separate call. For a script, use preview or execute.",
};
static const DenyRule DENY_NATIVE_CODE = {
    "load_extension() and fts3_tokenizer() are never allowed, since they run native code",
    "Use SQLite's built-in functions.",
};
static const DenyRule DENY_INTERNALS = {
    "sqlite_dbpage and sqlite_stmt are never allowed, since they expose the engine's internals",
    "Use the database's own tables, or {tool:describe_table} for their structure.",
};
static const DenyRule DENY_OPTIMIZE = {
    "PRAGMA optimize is not allowed, since it can write although SQLite reports it as read-only",
    "Send ANALYZE to execute.",
};
static const DenyRule DENY_UNLISTED_PRAGMA = {
    "this PRAGMA is not on the allowlist",
    "Remove it. PRAGMAs that inspect the database work, such as table_info, index_list, "
    "foreign_key_check and integrity_check.",
};
static const DenyRule DENY_PRAGMA_VALUE = {
    "this PRAGMA can be read, but not set",
    "Remove it. A script may set only user_version, foreign_keys, defer_foreign_keys and "
    "legacy_alter_table.",
};
static const DenyRule DENY_INVALID_BOOLEAN = {
    "the value is not a boolean literal, and SQLite would silently treat it as OFF",
    "Write ON or OFF.",
};
static const DenyRule DENY_INVALID_USER_VERSION = {
    "user_version is a 32-bit integer, and SQLite would silently convert any other value",
    "Write an integer literal. A PRAGMA accepts no parameters or expressions.",
};

bool deny_rule_report(const DenyRule *rule, Error *err)
{
    return error_set(err, ERR_SQL_BLOCKED, rule->hint, "%s", rule->reason);
}

const DenyRule *deny_rules_find_function(Token name)
{
    if (token_is_identifier(name, "load_extension") || token_is_identifier(name, "fts3_tokenizer"))
        return &DENY_NATIVE_CODE;
    return nullptr;
}

const DenyRule *deny_rules_find_table(Token name)
{
    if (token_is_identifier(name, "sqlite_dbpage") || token_is_identifier(name, "sqlite_stmt"))
        return &DENY_INTERNALS;
    return token_is_identifier(name, "pragma_optimize") ? &DENY_OPTIMIZE : nullptr;
}

/* Each of these PRAGMAs is read-only without an argument. */
typedef struct {
    const char *name;
    bool has_object_argument; /* The argument selects what to inspect. */
    PragmaSetting setting;    /* The setting that an argument changes. */
} AllowedPragma;

static const AllowedPragma allowlist[] = {
    {.name = "table_info", .has_object_argument = true},
    {.name = "table_xinfo", .has_object_argument = true},
    {.name = "table_list", .has_object_argument = true},
    {.name = "index_list", .has_object_argument = true},
    {.name = "index_info", .has_object_argument = true},
    {.name = "index_xinfo", .has_object_argument = true},
    {.name = "foreign_key_list", .has_object_argument = true},
    {.name = "foreign_key_check", .has_object_argument = true},
    {.name = "integrity_check", .has_object_argument = true},
    {.name = "quick_check", .has_object_argument = true},
    {.name = "user_version", .setting = PRAGMA_SETTING_USER_VERSION},
    {.name = "foreign_keys", .setting = PRAGMA_SETTING_FOREIGN_KEYS},
    {.name = "defer_foreign_keys", .setting = PRAGMA_SETTING_DEFER_FOREIGN_KEYS},
    {.name = "legacy_alter_table", .setting = PRAGMA_SETTING_LEGACY_ALTER_TABLE},
    {.name = "application_id"},
    {.name = "auto_vacuum"},
    {.name = "collation_list"},
    {.name = "compile_options"},
    {.name = "data_version"},
    {.name = "database_list"},
    {.name = "encoding"},
    {.name = "freelist_count"},
    {.name = "function_list"},
    {.name = "journal_mode"},
    {.name = "module_list"},
    {.name = "page_count"},
    {.name = "page_size"},
    {.name = "pragma_list"},
    {.name = "schema_version"},
};

static PragmaDecision check_boolean_value(PragmaSetting setting, const char *value)
{
    static const char *const literals[][2] = {
        {"0", "1"}, {"off", "on"}, {"no", "yes"}, {"false", "true"}};

    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        bool is_true = identifier_is_equal(value, literals[i][1]);

        if (is_true || identifier_is_equal(value, literals[i][0]))
            return (PragmaDecision){.setting = setting, .is_on = is_true};
    }
    return (PragmaDecision){.deny_rule = &DENY_INVALID_BOOLEAN};
}

static PragmaDecision check_user_version(const char *value)
{
    char *end = nullptr;
    long long version = strtoll(value, &end, strpbrk(value, "xX") ? 16 : 10);

    if (end == value || *end != '\0' || version < INT32_MIN || version > INT32_MAX)
        return (PragmaDecision){.deny_rule = &DENY_INVALID_USER_VERSION};
    return (PragmaDecision){.setting = PRAGMA_SETTING_USER_VERSION};
}

static PragmaDecision check_allowed_pragma(const AllowedPragma *pragma, const char *argument)
{
    if (!argument || pragma->has_object_argument)
        return (PragmaDecision){};
    if (pragma->setting == PRAGMA_SETTING_NONE)
        return (PragmaDecision){.deny_rule = &DENY_PRAGMA_VALUE};
    if (pragma->setting == PRAGMA_SETTING_USER_VERSION)
        return check_user_version(argument);
    return check_boolean_value(pragma->setting, argument);
}

PragmaDecision deny_rules_check_pragma(const char *name, const char *argument)
{
    for (size_t i = 0; i < COUNT_OF(allowlist); i++)
        if (identifier_is_equal(name, allowlist[i].name))
            return check_allowed_pragma(&allowlist[i], argument);
    if (identifier_is_equal(name, "writable_schema"))
        return (PragmaDecision){.deny_rule = &DENY_SCHEMA_WRITE};
    if (identifier_is_equal(name, "optimize"))
        return (PragmaDecision){.deny_rule = &DENY_OPTIMIZE};
    return (PragmaDecision){.deny_rule = &DENY_UNLISTED_PRAGMA};
}

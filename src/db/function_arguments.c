#include "db/function_arguments.h"

#include "db/connection.h"

#include <string.h>

typedef struct {
    const char *name;
    ArgumentRole roles[3]; /* The last role also applies to all further arguments. */
} FunctionSignature;

#define TIME_ROLES {ARGUMENT_TIME_VALUE, ARGUMENT_TIME_MODIFIER, ARGUMENT_TIME_MODIFIER}

static const FunctionSignature SIGNATURES[] = {
    {"date", TIME_ROLES},
    {"time", TIME_ROLES},
    {"datetime", TIME_ROLES},
    {"julianday", TIME_ROLES},
    {"unixepoch", TIME_ROLES},
    {"timediff", {ARGUMENT_TIME_VALUE, ARGUMENT_TIME_VALUE}},
    {"strftime", {ARGUMENT_TIME_FORMAT, ARGUMENT_TIME_VALUE, ARGUMENT_TIME_MODIFIER}},
    {"printf", {ARGUMENT_PRINTF_FORMAT}},
    {"format", {ARGUMENT_PRINTF_FORMAT}},
};

/* Each query returns true if ?1 is supported. */
static const char *const PROBES[ARGUMENT_ROLE_COUNT] = {
    [ARGUMENT_TIME_VALUE] = "SELECT julianday(?1) NOT NULL",
    /* A large offset stays in range for at least one of the two dates. An engine without 'weekday
       -1' parses 'weekday -0' as 'weekday 0', which is a different day. */
    [ARGUMENT_TIME_MODIFIER] =
        ("SELECT coalesce(julianday(1000000.0, ?1), julianday(5000000.0, ?1)) NOT NULL"
         " AND (?1 NOT LIKE 'weekday %-%' OR julianday(1000000.0, 'weekday -1') NOT NULL)"),
    [ARGUMENT_TIME_FORMAT] = "SELECT strftime('.' || ?1, 2451545.0) NOT NULL",
    /* printf() stops at an unknown conversion. " d" completes a trailing "%". */
    [ARGUMENT_PRINTF_FORMAT] = "SELECT substr(printf(?1 || ' d' || char(1)), -1) IS char(1)",
};

sqlite3 *arguments_get_connection(ArgumentValidator *validator)
{
    if (!validator->db)
        (void)connection_open(&validator->db, ":memory:", ACCESS_READ, nullptr, &(Error){});
    return validator->db;
}

bool arguments_is_supported(ArgumentValidator *validator, ArgumentRole role, const char *value)
{
    if (!value || role == ARGUMENT_DATA)
        return true;
    sqlite3_stmt **probe = &validator->probes[role];
    if (!*probe)
        sqlite3_prepare_v2(arguments_get_connection(validator), PROBES[role], -1, probe, nullptr);
    sqlite3_bind_text(*probe, 1, value, -1, SQLITE_TRANSIENT);
    bool is_supported = sqlite3_step(*probe) == SQLITE_ROW && sqlite3_column_int(*probe, 0);
    sqlite3_reset(*probe);
    return is_supported;
}

void arguments_close_validator(ArgumentValidator *validator)
{
    for (size_t i = 0; i < COUNT_OF(validator->probes); i++)
        sqlite3_finalize(validator->probes[i]);
    sqlite3_close(validator->db);
    *validator = (ArgumentValidator){};
}

static const FunctionSignature *find_signature(Token name)
{
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (token_is_identifier(name, SIGNATURES[i].name))
            return &SIGNATURES[i];
    return nullptr;
}

ArgumentRole arguments_get_role(Token function, int index)
{
    const FunctionSignature *signature = find_signature(function);
    return signature ? signature->roles[MIN_OF(index, 2)] : ARGUMENT_DATA;
}

/* Sets argument->literal. A computed time value is row data, for which NULL is a valid result. */
static bool is_unverified(UnverifiedArgument *argument, Arena *arena, ArgumentValidator *validator)
{
    Lexer span = argument->span;
    Token token = lexer_next(&span);
    if (argument->role == ARGUMENT_DATA)
        return false;
    if (token.kind != TOKEN_STRING || lexer_next(&span).kind != TOKEN_END)
        return argument->role != ARGUMENT_TIME_VALUE;
    argument->literal = token_get_name(arena, token);
    /* The most common literal in schemas needs no connection. */
    return !(argument->role == ARGUMENT_TIME_VALUE && strcmp(argument->literal, "now") == 0) &&
           !arguments_is_supported(validator, argument->role, argument->literal);
}

void arguments_collect_unverified(UnverifiedArgumentList *out, Arena *arena,
                                  ArgumentValidator *validator, Lexer expression)
{
    for (FunctionCall call; expression_next_call(&call, &expression);) {
        const FunctionSignature *signature = find_signature(call.name);
        size_t first_index = out->count;
        int argument_count = 0;
        for (Lexer span; signature && expression_next_item(&span, &call.arguments);
             argument_count++) {
            UnverifiedArgument argument = {.function = signature->name,
                                           .index = argument_count,
                                           .role = arguments_get_role(call.name, argument_count),
                                           .span = span};
            if (is_unverified(&argument, arena, validator))
                LIST_PUSH(*out, argument);
        }
        for (size_t i = first_index; i < out->count; i++)
            out->items[i].argument_count = argument_count;
    }
}

static bool is_checked_function(Token name)
{
    return find_signature(name) != nullptr;
}

bool arguments_may_have_calls(const char *sql)
{
    return expression_may_call(sql, is_checked_function);
}

bool arguments_fail_unsupported(Error *err, const char *label, const UnverifiedArgument *argument,
                                const char *value)
{
    return error_set(err, ERR_UNSUPPORTED_SCHEMA,
                     "Nothing was changed. Unless the argument is a mistake, it needs a newer "
                     "SQLite: upgrade localdb, or make this change in the application. Writes that "
                     "do not evaluate that object work.",
                     "the write evaluates %s, and SQLite %s does not support the argument '%.100s' "
                     "of %s()",
                     label, sqlite3_libversion(), value, argument->function);
}

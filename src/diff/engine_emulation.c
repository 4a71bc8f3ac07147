/* Each version-dependent argument is wrapped as localdb_emulate(rule, argument). */
#include "engine_emulation.h"

#include "db/connection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Since this version, REAL to TEXT conversion uses up to 17 significant digits instead of 15.
 */
constexpr int VERSION_OF_17_DIGITS = 3'052'000;
/* Older versions omit empty strings in concat_ws(). */
constexpr int VERSION_OF_CONCAT_WS_FIX = 3'050'002;
/* In older versions, date() returns an out-of-range day, such as 02-31, unchanged. */
constexpr int VERSION_OF_DAY_OVERFLOW = 3'045'003;
/* Older versions round a fraction of .9995 or more to the next second. */
constexpr int VERSION_OF_FRACTION_LIMIT = 3'049'001;
/* Since this version, 24:00 is 00:00 of the next day. */
constexpr int VERSION_OF_HOUR_24 = 3'054'000;
/* In older versions, printf() ignores the "," flag for a REAL. */
constexpr int VERSION_OF_FLOAT_GROUPING = 3'042'000;
/* Up to this version, date() never rounds a time to the next day. */
constexpr int LAST_VERSION_OF_VERBATIM_DATES = 3'042'000;

/* A rule of 0 or more is an index into emulation->arguments. */
enum {
    RULE_NONE = -1,
    RULE_SHIFT_TIE = -2,
    RULE_15_DIGITS = -3,
    RULE_EMPTY_AS_NULL = -4,
    RULE_TIME_FIELDS = -5,  /* A time value whose fields are printed as they were parsed. */
    RULE_TIME_INSTANT = -6, /* A time value that is first converted to milliseconds. */
    RULE_NO_FLOAT_GROUPING = -7,
};

static const char FUNCTION_NAME[] = "localdb_emulate";

static bool differs_before_version(const EngineEmulation *emulation, int version)
{
    int application_version = emulation->application_version,
        library_version = sqlite3_libversion_number();
    return application_version && application_version != library_version &&
           MIN_OF(application_version, library_version) < version;
}

/* Returns true if exactly one of the application's SQLite and localdb's is older than `version`. */
static bool differs_at_version(const EngineEmulation *emulation, int version)
{
    return emulation->application_version &&
           (emulation->application_version < version) != (sqlite3_libversion_number() < version);
}

static bool has_time_call(Lexer definition)
{
    for (FunctionCall call; expression_next_call(&call, &definition);)
        if (arguments_get_role(call.name, 0) == ARGUMENT_TIME_VALUE ||
            arguments_get_role(call.name, 1) == ARGUMENT_TIME_VALUE)
            return true;
    return false;
}

bool emulation_has_other_float_format(const EngineEmulation *emulation)
{
    return differs_before_version(emulation, VERSION_OF_17_DIGITS);
}

bool emulation_select_definition(EngineEmulation *emulation, Lexer definition)
{
    emulation->arguments.count = 0;
    arguments_collect_unverified(&emulation->arguments, &emulation->arena, &emulation->validator,
                                 definition);
    return emulation->arguments.count || emulation_has_other_float_format(emulation) ||
           (differs_at_version(emulation, VERSION_OF_HOUR_24) && has_time_call(definition));
}

static int find_time_rule(EngineEmulation *emulation, FunctionCall call)
{
    Lexer argument;
    if (token_is_identifier(call.name, "strftime")) {
        expression_next_item(&argument, &call.arguments);
        Token format = lexer_next(&argument);
        if (format.kind != TOKEN_STRING ||
            sqlite3_strglob("*%[^YmdeFHMSRT]*", token_get_name(&emulation->arena, format)) == 0)
            return RULE_TIME_INSTANT;
    } else if (!token_is_identifier(call.name, "date") && !token_is_identifier(call.name, "time") &&
               !token_is_identifier(call.name, "datetime")) {
        return RULE_TIME_INSTANT;
    }
    expression_next_item(&argument, &call.arguments);
    bool has_modifier = expression_next_item(&argument, &call.arguments);
    return has_modifier ? RULE_TIME_INSTANT : RULE_TIME_FIELDS;
}

static int find_rule(EngineEmulation *emulation, FunctionCall call, Lexer argument, int index)
{
    Token function = call.name;
    ArgumentRole role = arguments_get_role(function, index);
    for (size_t i = 0; i < emulation->arguments.count; i++)
        if (emulation->arguments.items[i].span.position == argument.position)
            return (int)i;
    if (role == ARGUMENT_TIME_VALUE)
        return find_time_rule(emulation, call);
    if (role == ARGUMENT_PRINTF_FORMAT && differs_at_version(emulation, VERSION_OF_FLOAT_GROUPING))
        return RULE_NO_FLOAT_GROUPING;
    if (!emulation_has_other_float_format(emulation))
        return RULE_NONE;
    const char *name = token_get_name(&emulation->arena, function);
    if (token_is_identifier(function, "round") || token_is_identifier(function, "printf") ||
        token_is_identifier(function, "format"))
        return RULE_SHIFT_TIE;
    /* These ignore SQLITE_DBCONFIG_FP_DIGITS. */
    if (sqlite3_strlike("json%", name, 0) == 0 || sqlite3_strlike("%quote", name, 0) == 0)
        return RULE_15_DIGITS;
    return token_is_identifier(function, "concat_ws") && index > 0 &&
                   differs_before_version(emulation, VERSION_OF_CONCAT_WS_FIX)
               ? RULE_EMPTY_AS_NULL
               : RULE_NONE;
}

/* SQLite has parsed `expression`, so its expression depth limit bounds the recursion. */
// NOLINTNEXTLINE(misc-no-recursion)
void emulation_write_expression(EngineEmulation *emulation, Buffer *sql, Lexer expression)
{
    const char *copied_end = expression.position;
    for (FunctionCall call; expression_next_call(&call, &expression);) {
        int index = 0;
        for (Lexer argument, remaining_arguments = call.arguments;
             expression_next_item(&argument, &remaining_arguments); index++) {
            int rule = find_rule(emulation, call, argument, index);
            buffer_append(sql, copied_end, (size_t)(argument.position - copied_end));
            if (rule != RULE_NONE)
                buffer_format(sql, "%s(%d, ", FUNCTION_NAME, rule);
            emulation_write_expression(emulation, sql, argument);
            buffer_append_string(sql, rule != RULE_NONE ? ")" : "");
            copied_end = expression.position = argument.end;
        }
    }
    buffer_append(sql, copied_end, (size_t)(expression.end - copied_end));
}

/* A tie such as 2.675 is inexact in binary. Older versions round the decimal value, and newer ones
 * the binary value. The shift is too small to change 15 digits, and an exact tie such as 2.5 rounds
 * equally in every version. */
static double shift_tie(double real, int direction)
{
    double scaled = ldexp(real, 16);
    return scaled == trunc(scaled) ? real : real + real * 3e-16 * direction;
}

static bool is_equal_at_15_digits(double real)
{
    char short_string[32], long_string[32];
    return strcmp(sqlite3_snprintf(sizeof short_string, short_string, "%!.15g", real),
                  sqlite3_snprintf(sizeof long_string, long_string, "%!.17g", real)) == 0;
}

static void check_argument(EngineEmulation *emulation, const UnverifiedArgument *argument,
                           sqlite3_value *value)
{
    const char *string = (const char *)sqlite3_value_text(value);
    if (arguments_is_supported(&emulation->validator, argument->role, string))
        return;
    emulation->unsupported_argument = argument;
    emulation->unsupported_value = arena_format(&emulation->arena, "%.200s", string);
}

static bool has_day_overflow(const char *string, int day)
{
    long year = strtol(string, nullptr, 10), month = strtol(string + strlen("YYYY-"), nullptr, 10);
    bool is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    bool has_30_days = month == 4 || month == 6 || month == 9 || month == 11;
    return day > (month == 2 ? 28 + is_leap_year : 31 - has_30_days);
}

/* localdb's SQLite truncates such a fraction to .999, so adding one millisecond gives the next
 * second. */
static void set_result_to_next_second(EngineEmulation *emulation, sqlite3_context *context,
                                      const char *string)
{
    sqlite3_stmt *next;
    if (connection_prepare(&next, arguments_get_connection(&emulation->validator), &(Error){},
                           "SELECT datetime(%Q, '+0.001 seconds')", string) &&
        sqlite3_step(next) == SQLITE_ROW)
        sqlite3_result_value(context, sqlite3_column_value(next, 0));
    else
        sqlite3_result_error_nomem(context);
    sqlite3_finalize(next);
}

static void emulate_time_value(EngineEmulation *emulation, sqlite3_context *context, int rule,
                               const char *string)
{
    bool has_date = sqlite3_strglob("[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*", string) == 0;
    int day = has_date ? (int)strtol(string + strlen("YYYY-MM-"), nullptr, 10) : 0;
    const char *time = has_date ? string + strlen("YYYY-MM-DD") : string;
    time += strspn(time, " T");
    bool is_rounded = rule == RULE_TIME_INSTANT ||
                      (day > 28 && emulation->application_version > LAST_VERSION_OF_VERBATIM_DATES);

    if ((differs_at_version(emulation, VERSION_OF_HOUR_24) && strncmp(time, "24:", 3) == 0) ||
        (differs_at_version(emulation, VERSION_OF_DAY_OVERFLOW) && has_date &&
         has_day_overflow(string, day)))
        sqlite3_result_null(context);
    else if (differs_at_version(emulation, VERSION_OF_FRACTION_LIMIT) && is_rounded &&
             sqlite3_strglob("??:??:??.999[5-9]*", time) == 0)
        set_result_to_next_second(emulation, context, string);
}

static void remove_float_grouping(sqlite3_context *context, const char *format)
{
    Buffer result = {};
    bool is_float = false;
    for (const char *position = format, *conversion = nullptr; *position; position++) {
        if (*position == '%' && (!conversion || position > conversion)) {
            conversion = position + 1 + strspn(position + 1, "-+ #!,.*l0123456789");
            is_float = *conversion && strchr("feEgG", *conversion);
        }
        if (*position != ',' || !is_float || position > conversion)
            buffer_append(&result, position, 1);
    }
    sqlite3_result_text(context, buffer_get_string(&result), -1, SQLITE_TRANSIENT);
    buffer_free(&result);
}

static void emulate_argument(sqlite3_context *context, int /* count */, sqlite3_value **values)
{
    EngineEmulation *emulation = sqlite3_user_data(context);
    int rule = sqlite3_value_int(values[0]), type = sqlite3_value_type(values[1]);
    double real = type == SQLITE_FLOAT ? sqlite3_value_double(values[1]) : 0;
    const char *string =
        type == SQLITE_TEXT ? (const char *)sqlite3_value_text(values[1]) : nullptr;
    sqlite3_result_value(context, values[1]);
    if (rule >= 0 && (size_t)rule < emulation->arguments.count)
        check_argument(emulation, &emulation->arguments.items[rule], values[1]);
    else if ((rule == RULE_TIME_FIELDS || rule == RULE_TIME_INSTANT) && string)
        emulate_time_value(emulation, context, rule, string);
    else if (rule == RULE_NO_FLOAT_GROUPING && string)
        remove_float_grouping(context, string);
    else if (rule == RULE_SHIFT_TIE && type == SQLITE_FLOAT)
        sqlite3_result_double(context, shift_tie(real, emulation->tie_direction));
    else if ((rule == RULE_15_DIGITS && !is_equal_at_15_digits(real)) ||
             (rule == RULE_EMPTY_AS_NULL && type == SQLITE_TEXT && !sqlite3_value_bytes(values[1])))
        sqlite3_result_null(context);
}

static void set_float_digits([[maybe_unused]] sqlite3 *db, [[maybe_unused]] int digits)
{
#ifdef SQLITE_DBCONFIG_FP_DIGITS /* Since 3.53.0. */
    sqlite3_db_config(db, SQLITE_DBCONFIG_FP_DIGITS, digits, nullptr);
#endif
}

bool emulation_begin(EngineEmulation *emulation, sqlite3 *db, Error *err)
{
    if (emulation_has_other_float_format(emulation))
        set_float_digits(db, 15);
    return sqlite3_create_function(db, FUNCTION_NAME, 2,
                                   SQLITE_UTF8 | SQLITE_DIRECTONLY | SQLITE_SUBTYPE |
                                       SQLITE_RESULT_SUBTYPE,
                                   emulation, emulate_argument, nullptr, nullptr) == SQLITE_OK ||
           connection_get_error(db, err);
}

void emulation_end(sqlite3 *db)
{
    set_float_digits(db, 17);
    sqlite3_create_function(db, FUNCTION_NAME, 2, SQLITE_UTF8, nullptr, nullptr, nullptr, nullptr);
}

void emulation_free(EngineEmulation *emulation)
{
    free(emulation->arguments.items);
    arguments_close_validator(&emulation->validator);
    arena_free(&emulation->arena);
}

/* An override checks its arguments, and then calls the built-in function on the validator's
 * connection. So it reads the clock once per call, not once per statement. */
#include "db/argument_monitor.h"

#include "db/connection.h"
#include "db/function_arguments.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    UnverifiedArgument argument;
    const char *table;
    const char *label;
} MonitoredArgument;

typedef struct {
    ArgumentMonitor *monitor;
    const char *function;
    int argument_count;
    LIST(MonitoredArgument) arguments;
    sqlite3_stmt *builtin_call;
} FunctionOverride;

struct ArgumentMonitor {
    Arena arena;
    ArgumentValidator validator;
    LIST(FunctionOverride) overrides;
    bool is_stopped;
    Error failure;
};

static void free_monitor(void *context)
{
    ArgumentMonitor *monitor = context;
    for (size_t i = 0; i < monitor->overrides.count; i++) {
        sqlite3_finalize(monitor->overrides.items[i].builtin_call);
        free(monitor->overrides.items[i].arguments.items);
    }
    free(monitor->overrides.items);
    arguments_close_validator(&monitor->validator);
    arena_free(&monitor->arena);
    free(monitor);
}

static bool is_table_in_running_statement(sqlite3 *db, const char *table)
{
    for (sqlite3_stmt *stmt = nullptr; (stmt = sqlite3_next_stmt(db, stmt));) {
        const char *sql = sqlite3_sql(stmt);
        if (sql && sqlite3_stmt_busy(stmt) &&
            expression_has_name(lexer_init(sql, strlen(sql)), table))
            return true;
    }
    return false;
}

static bool is_rejected(ArgumentMonitor *monitor, const UnverifiedArgument *argument,
                        const char *value)
{
    return argument->literal ? value && strcmp(value, argument->literal) == 0
                             : !arguments_is_supported(&monitor->validator, argument->role, value);
}

/* SQLite does not report which object makes a call. So the message names every candidate, or only
 * those on a table of the running statement if there are any. */
static bool check_arguments(FunctionOverride *override, sqlite3 *db, sqlite3_value **values)
{
    Buffer labels = {};
    const UnverifiedArgument *rejected = nullptr;
    const char *rejected_value = nullptr;
    int best_rank = 0;
    for (size_t i = 0; i < override->arguments.count; i++) {
        const MonitoredArgument *candidate = &override->arguments.items[i];
        const char *value = (const char *)sqlite3_value_text(values[candidate->argument.index]);
        if (!is_rejected(override->monitor, &candidate->argument, value))
            continue;
        int rank = 1 + is_table_in_running_statement(db, candidate->table);
        if (rank > best_rank)
            labels.length = 0;
        if (rank < best_rank || strstr(buffer_get_string(&labels), candidate->label))
            continue;
        buffer_format(&labels, "%s%s", labels.length ? " or " : "", candidate->label);
        best_rank = rank;
        rejected = &candidate->argument;
        rejected_value = value;
    }
    if (rejected)
        arguments_fail_unsupported(&override->monitor->failure, buffer_get_string(&labels),
                                   rejected, rejected_value);
    buffer_free(&labels);
    return !rejected;
}

static void call_override(sqlite3_context *context, int count, sqlite3_value **values)
{
    FunctionOverride *override = sqlite3_user_data(context);
    ArgumentMonitor *monitor = override->monitor;
    sqlite3_stmt *call = override->builtin_call;
    if (!monitor->is_stopped &&
        !check_arguments(override, sqlite3_context_db_handle(context), values)) {
        sqlite3_result_error(context, monitor->failure.message, -1);
        return;
    }
    int code = SQLITE_OK;
    for (int i = 0; code == SQLITE_OK && i < count; i++)
        code = sqlite3_bind_value(call, i + 1, values[i]);
    if (code == SQLITE_OK && (code = sqlite3_step(call)) == SQLITE_ROW)
        sqlite3_result_value(context, sqlite3_column_value(call, 0));
    else
        sqlite3_result_error_code(context, code);
    sqlite3_reset(call);
}

static FunctionOverride *get_override(ArgumentMonitor *monitor, const UnverifiedArgument *argument)
{
    for (size_t i = 0; i < monitor->overrides.count; i++) {
        FunctionOverride *override = &monitor->overrides.items[i];
        if (override->function == argument->function &&
            override->argument_count == argument->argument_count)
            return override;
    }
    LIST_PUSH(monitor->overrides, (FunctionOverride){.monitor = monitor,
                                                     .function = argument->function,
                                                     .argument_count = argument->argument_count});
    return &monitor->overrides.items[monitor->overrides.count - 1];
}

static void add_expression(ArgumentMonitor *monitor, const SchemaExpression *expression)
{
    UnverifiedArgumentList arguments = {};
    arguments_collect_unverified(&arguments, &monitor->arena, &monitor->validator,
                                 expression->span);
    for (size_t i = 0; i < arguments.count; i++) {
        /* An override would disable SQLite's rule that an index cannot depend on the current time.
         * So the computed arguments of an index are checked on the written rows
         * (diff/computed_check.h).
         */
        if (expression->kind == EXPRESSION_INDEX && !arguments.items[i].literal)
            continue;
        FunctionOverride *override = get_override(monitor, &arguments.items[i]);
        LIST_PUSH(override->arguments,
                  (MonitoredArgument){arguments.items[i],
                                      arena_copy_string(&monitor->arena, expression->table),
                                      arena_copy_string(&monitor->arena, expression->label)});
    }
    free(arguments.items);
}

static bool add_schema(ArgumentMonitor *monitor, sqlite3 *db, Error *err)
{
    SchemaExpressionList expressions = {};
    sqlite3_stmt *rows;
    bool ok = connection_prepare(&rows, db, err, "SELECT sql FROM main.sqlite_schema");
    while (ok && connection_next_row(rows, &ok, err)) {
        expressions.count = 0;
        if (arguments_may_have_calls(connection_get_text(rows, 0)))
            expression_collect(&expressions, &monitor->arena, connection_get_text(rows, 0));
        for (size_t i = 0; i < expressions.count; i++)
            add_expression(monitor, &expressions.items[i]);
    }
    sqlite3_finalize(rows);
    free(expressions.items);
    return ok;
}

static bool install_override(FunctionOverride *override, sqlite3 *db, Error *err)
{
    Buffer parameters = {};
    for (int i = 0; i < override->argument_count; i++)
        buffer_append_string(&parameters, i ? ",?" : "?");
    bool ok = connection_prepare(
        &override->builtin_call, arguments_get_connection(&override->monitor->validator), err,
        "SELECT %s(%s)", override->function, buffer_get_string(&parameters));
    buffer_free(&parameters);
    return ok && (sqlite3_create_function(db, override->function, override->argument_count,
                                          SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS,
                                          override, call_override, nullptr, nullptr) == SQLITE_OK ||
                  connection_get_error(db, err));
}

bool argument_monitor_start(ArgumentMonitor **out, sqlite3 *db,
                            const SchemaExpressionList *new_expressions, Error *err)
{
    ArgumentMonitor *monitor = memory_allocate(sizeof *monitor);
    *out = nullptr;
    for (size_t i = 0; i < new_expressions->count; i++)
        add_expression(monitor, &new_expressions->items[i]);
    bool ok = add_schema(monitor, db, err);
    if (!ok || monitor->overrides.count == 0) {
        free_monitor(monitor);
        return ok;
    }
    if (sqlite3_set_clientdata(db, "localdb.argument_monitor", monitor, free_monitor) != SQLITE_OK)
        exit_out_of_memory();
    *out = monitor;
    for (size_t i = 0; ok && i < monitor->overrides.count; i++)
        ok = install_override(&monitor->overrides.items[i], db, err);
    return ok;
}

bool argument_monitor_stop(ArgumentMonitor *monitor, Error *err)
{
    if (!monitor)
        return true;
    monitor->is_stopped = true;
    if (monitor->failure.code != ERR_NONE)
        *err = monitor->failure;
    return monitor->failure.code == ERR_NONE;
}

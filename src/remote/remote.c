#include "remote/remote.h"

#include "base/deadline.h"
#include "base/string_utils.h"
#include "pagination.h"
#include "remote/sql_validator.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

Remote *remote_new(const Environment *environment)
{
    Remote *remote = memory_allocate(sizeof *remote);
    remote->profile = profile_get(environment->engine);
    remote->name = memory_copy_string(environment->full_name);
    remote->connection_string = memory_copy_string(environment->connection_string);
    return remote;
}

bool remote_matches_environment(const Remote *remote, const Environment *environment)
{
    return remote->profile->engine == environment->engine &&
           strcmp(remote->name, environment->full_name) == 0 &&
           strcmp(remote->connection_string, environment->connection_string) == 0;
}

void remote_free(Remote *remote)
{
    if (!remote)
        return;
    remote_disconnect(remote);
    free(remote->name);
    free(remote->connection_string);
    free(remote);
}

/* Returns the name in the format of params_resolve(). */
static const char *format_placeholder_name(Arena *arena, Placeholder placeholder)
{
    return placeholder.name ? arena_format(arena, ":%s", placeholder.name)
                            : arena_format(arena, "$%zu", placeholder.number);
}

static bool check_param_value(const EngineProfile *profile, const char *name, const Value *value,
                              Error *err)
{
    if (value->type == SQLITE_TEXT &&
        (!utf8_is_valid(value->bytes, value->length) || memchr(value->bytes, '\0', value->length)))
        return error_set(
            err, ERR_BAD_ARGUMENT, "Pass it as a blob.",
            "the value of %s in {param:params} must be valid UTF-8 without NUL characters", name);
    if (value->type == SQLITE_FLOAT && !isfinite(value->real) && !profile->requires_parameter_casts)
        return error_set(err, ERR_BAD_ARGUMENT, "Pass a finite number.",
                         "the value of %s in {param:params} is infinite, which %s does not support",
                         name, profile->display_name);
    return true;
}

/* Binds a number as a decimal string if the driver has no type for it, or would make 0.1 inexact.
 */
static Value convert_for_binding(const EngineProfile *profile, Arena *arena, Value value)
{
    Buffer digits = {};

    if (value.type == SQLITE_INTEGER && profile->lacks_bigint)
        buffer_format(&digits, "%" PRId64, value.integer);
    else if (value.type == SQLITE_FLOAT && profile->requires_parameter_casts &&
             isfinite(value.real))
        json_format_real(&digits, value.real);
    else
        return value;
    value = (Value){.type = VALUE_DECIMAL,
                    .length = digits.length,
                    .bytes = arena_copy(arena, digits.data, digits.length)};
    buffer_free(&digits);
    return value;
}

static bool resolve_placeholders(ParamValue **out, const EngineProfile *profile, Arena *arena,
                                 const SqlValidation *validation, const cJSON *json, Error *err)
{
    Params params;

    *out = arena_allocate(arena, (validation->placeholder_count + 1) * sizeof **out);
    if (!params_load(&params, arena, json, err))
        return false;
    for (size_t i = 0; i < validation->placeholder_count; i++) {
        const char *name = format_placeholder_name(arena, validation->placeholders[i]);
        const ParamValue *param = params_resolve(&params, name, err);
        if (!param || !check_param_value(profile, name, &param->value, err))
            return false;
        (*out)[i] = *param;
        (*out)[i].value = convert_for_binding(profile, arena, param->value);
    }
    return params_check_all_used(&params, err);
}

/* Returns a cast to the type of the equivalent literal. TEXT and NULL get none, so that the server
 * infers their type. */
static const char *get_cast_suffix(const ParamValue *param)
{
    const Value *value = &param->value;

    if (param->is_boolean)
        return "::boolean";
    switch (value->type) {
    case SQLITE_INTEGER:
        return value->integer >= INT32_MIN && value->integer <= INT32_MAX ? "::int4" : "::int8";
    case VALUE_DECIMAL:
        return "::numeric";
    case SQLITE_FLOAT:
        return "::float8";
    case SQLITE_BLOB:
        return "::bytea";
    default:
        return "";
    }
}

static const char *insert_casts(Arena *arena, const SqlValidation *validation,
                                const ParamValue *values)
{
    Buffer sql = {};
    size_t copied_length = 0;

    for (size_t i = 0; i < validation->placeholder_count; i++) {
        buffer_append(&sql, validation->sql + copied_length,
                      validation->placeholders[i].end_offset - copied_length);
        buffer_append_string(&sql, get_cast_suffix(&values[i]));
        copied_length = validation->placeholders[i].end_offset;
    }
    buffer_append_string(&sql, validation->sql + copied_length);
    return arena_move_buffer(arena, &sql);
}

bool remote_query(RemoteRows *out, Remote *remote, Arena *arena, const RemoteQuery *query,
                  Error *err)
{
    SqlValidation validation;
    ParamValue *values;

    if (!remote_sql_validate(&validation, arena, remote->profile->engine, query->policy, query->sql,
                             err))
        return false;
    if (validation.rejection.code != ERR_NONE) {
        *err = validation.rejection;
        return false;
    }

    /* A row limit would change the result of a procedure, and the plan that EXPLAIN shows. */
    bool is_call = strcmp(validation.kind, "call") == 0;
    bool is_limited = query->max_rows > 0 && !is_call && strcmp(validation.kind, "explain") != 0;
    int64_t row_limit = is_limited ? query->offset + query->max_rows : 0;
    if (!resolve_placeholders(&values, remote->profile, arena, &validation, query->params, err) ||
        !remote_begin_transaction(remote, arena, row_limit, deadline_get_timeout(), err))
        return false;
    remote->must_reconnect = is_call;
    RemoteCommand command = {remote->profile->requires_parameter_casts
                                 ? insert_casts(arena, &validation, values)
                                 : validation.sql,
                             values, validation.placeholder_count};
    return pagination_execute(out, remote, command, strcmp(validation.kind, "select") == 0, query,
                              err);
}

void remote_end_query(Remote *remote)
{
    result_set_free(remote->result_set);
    if (remote->arena)
        remote_rollback_transaction(remote);
}

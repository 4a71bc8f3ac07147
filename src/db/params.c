#include "db/params.h"

#include "base/deadline.h"
#include "base/string_utils.h"
#include "db/connection.h"

#include <stdlib.h>
#include <string.h>

static const char PARAMS_HINT[] =
    "Give {param:params} one value for each parameter: an array for ?, or an object for :name.";

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const ParamValue *)a)->name, ((const ParamValue *)b)->name);
}

bool params_load(Params *out, Arena *arena, const cJSON *json, Error *err)
{
    size_t count = (size_t)cJSON_GetArraySize(json);
    *out = (Params){.is_named = count > 0 && cJSON_IsObject(json)};
    if (count == 0)
        return true;

    out->values = arena_allocate(arena, count * sizeof *out->values);
    const cJSON *item = nullptr;
    cJSON_ArrayForEach (item, json) {
        ParamValue *entry = &out->values[out->count++];
        entry->name = item->string;
        entry->is_boolean = cJSON_IsBool(item);
        if (!value_from_json(&entry->value, arena, item, err))
            return out->is_named ? error_add_context(err, "params.%s", entry->name)
                                 : error_add_context(err, "value %zu of params", out->count);
    }
    if (out->is_named)
        qsort(out->values, count, sizeof *out->values, compare_names);
    return true;
}

static ParamValue *find_member(const Params *params, const char *name)
{
    ParamValue key = {.name = name};
    return bsearch(&key, params->values, params->count, sizeof key, compare_names);
}

static ParamValue *find_by_name(const Params *params, const char *name, Error *err)
{
    if (!name) {
        error_set(err, ERR_BAD_ARGUMENT, PARAMS_HINT,
                  "the SQL has an anonymous parameter ?, but params is an object");
        return nullptr;
    }
    ParamValue *entry = find_member(params, name);
    if (!entry)
        entry = find_member(params, name + 1);
    if (entry)
        return entry;

    NameSuggestions suggestions = {.requested_name = name + 1};
    for (size_t i = 0; i < params->count; i++)
        suggestions_add_candidate(&suggestions, params->values[i].name);
    error_set(err, ERR_BAD_ARGUMENT, PARAMS_HINT, "params has no value for %s", name);
    suggestions_prepend_hint(&suggestions, err);
    return nullptr;
}

/* Returns N for "?N" or "$N", and 0 for any other `name`. */
static size_t parse_parameter_number(const char *name)
{
    bool is_numbered = strchr("?$", name[0]) && name[1 + strspn(name + 1, "0123456789")] == '\0';
    return is_numbered ? (size_t)strtoull(name + 1, nullptr, 10) : 0;
}

static ParamValue *find_by_position(Params *params, const char *name, Error *err)
{
    size_t position = name ? parse_parameter_number(name) : ++params->next_index;
    if (position >= 1 && position <= params->count)
        return &params->values[position - 1];
    if (position == 0)
        error_set(err, ERR_BAD_ARGUMENT, PARAMS_HINT,
                  "the SQL has the named parameter %s, but params is not an object", name);
    else
        error_set(err, ERR_BAD_ARGUMENT, PARAMS_HINT, "the SQL needs value %zu, but params has %zu",
                  position, params->count);
    return nullptr;
}

const ParamValue *params_resolve(Params *params, const char *name, Error *err)
{
    ParamValue *entry =
        params->is_named ? find_by_name(params, name, err) : find_by_position(params, name, err);
    if (entry)
        entry->is_used = true;
    return entry;
}

/* Returns the highest slot of the form ?NNN, or 0. Only lower slots can be absent from the SQL. */
static int find_last_numbered_slot(sqlite3_stmt *stmt)
{
    int slot = sqlite3_bind_parameter_count(stmt);
    for (; slot > 0; slot--) {
        const char *name = sqlite3_bind_parameter_name(stmt, slot);
        if (name && name[0] == '?')
            break;
    }
    return slot;
}

static size_t get_expanded_length(sqlite3_stmt *stmt, int slot, int value)
{
    sqlite3_bind_int(stmt, slot, value);
    char *sql = sqlite3_expanded_sql(stmt);
    size_t length = sql ? strlen(sql) : 0;
    sqlite3_free(sql);
    return length;
}

/* An anonymous ? and a slot that ?NNN skipped both have no name, but only the former appears in the
 * expanded SQL. */
static bool is_slot_skipped(sqlite3_stmt *stmt, int slot)
{
    size_t length = get_expanded_length(stmt, slot, 1);
    return length > 0 && length == get_expanded_length(stmt, slot, 10);
}

bool params_bind(Params *params, sqlite3_stmt *stmt, Error *err)
{
    int slot_count = sqlite3_bind_parameter_count(stmt);
    int last_numbered = find_last_numbered_slot(stmt);
    for (int slot = 1; slot <= slot_count; slot++) {
        const char *name = sqlite3_bind_parameter_name(stmt, slot);
        if (!deadline_check(err))
            return false;
        if (!name && slot < last_numbered && is_slot_skipped(stmt, slot))
            continue;
        const ParamValue *entry = params_resolve(params, name, err);
        if (!entry)
            return false;
        if (value_bind(stmt, slot, &entry->value) != SQLITE_OK)
            return connection_get_error(sqlite3_db_handle(stmt), err);
    }
    return true;
}

bool params_check_all_used(const Params *params, Error *err)
{
    for (size_t i = 0; i < params->count; i++) {
        if (params->values[i].is_used)
            continue;
        if (params->is_named)
            return error_set(err, ERR_BAD_ARGUMENT, PARAMS_HINT, "the SQL does not use params.%s",
                             params->values[i].name);
        return error_set(err, ERR_BAD_ARGUMENT, PARAMS_HINT,
                         "the SQL does not use value %zu of the %zu in params", i + 1,
                         params->count);
    }
    return true;
}

/* settings.c: reads and saves the configuration file, with connection strings masked. */
#include "base/paths.h"
#include "context.h"
#include "handlers.h"
#include "optional_file.h"
#include "settings_extensions.h"
#include "json/editor.h"

#include <string.h>

static const char MASK[] = "********";
static const char SECRET_KEY[] = "connectionString";

/* Fails for an invalid file, in which a secret could be under any key and so escape masking. */
static bool read_config(cJSON **out, Buffer *json, const Settings *settings, Error *err)
{
    if (!settings->config_path)
        return error_set(err, ERR_UNAVAILABLE, "Pass --config FILE.",
                         "cannot determine the configuration path: there is no home directory");
    if (!read_optional_file(json, settings->config_path, CONFIG_MAX_BYTES, err))
        return false;
    if (json->length == 0)
        return json_parse(out, "{}", 2, err);
    return config_read_tree(out, settings, json->data, json->length, err) ||
           error_add_context(err, "%s", settings->config_path);
}

static cJSON *find_secret(const cJSON *environment)
{
    cJSON *secret = cJSON_GetObjectItemCaseSensitive(environment, SECRET_KEY);
    return cJSON_IsString(secret) ? secret : nullptr;
}

static void mask_secrets(const cJSON *config)
{
    const cJSON *project, *environment;

    cJSON_ArrayForEach (project, json_get_member(config, "databases"))
        cJSON_ArrayForEach (environment, json_get_member(project, "environments"))
            if (find_secret(environment) && !cJSON_SetValuestring(find_secret(environment), MASK))
                exit_out_of_memory();
}

static bool unmask_project(const cJSON *project, const cJSON *saved_project, Error *err)
{
    const cJSON *environment;

    cJSON_ArrayForEach (environment, json_get_member(project, "environments")) {
        cJSON *secret = find_secret(environment);
        if (!secret || !environment->string || strcmp(secret->valuestring, MASK) != 0)
            continue;
        const cJSON *saved_secret = find_secret(
            json_get_member(json_get_member(saved_project, "environments"), environment->string));
        if (!saved_secret)
            return error_set(
                err, ERR_BAD_ARGUMENT,
                "Enter the connection string again; a renamed environment does not retain it.",
                "`connectionString` of %s/%s is masked, but has no saved value", project->string,
                environment->string);
        if (!cJSON_SetValuestring(secret, saved_secret->valuestring))
            exit_out_of_memory();
    }
    return true;
}

static bool unmask_secrets(const cJSON *config, const cJSON *saved_config, Error *err)
{
    const cJSON *project;

    cJSON_ArrayForEach (project, json_get_member(config, "databases"))
        if (project->string &&
            !unmask_project(
                project,
                json_get_member(json_get_member(saved_config, "databases"), project->string), err))
            return false;
    return true;
}

bool console_get_settings(HttpExchange *exchange, Error *err)
{
    const Console *console = exchange->context;
    Buffer *out = &exchange->response.body;
    const Settings *settings = &console->settings;
    cJSON *config = nullptr;
    Buffer json = {};
    bool ok = read_config(&config, &json, settings, err);

    if (ok) {
        mask_secrets(config);
        json_open_object(out, nullptr);
        json_write_string(out, "path", settings->config_path);
        json_write_string(out, "revision",
                          console_compute_fingerprint(&exchange->arena, console, &json));
        json_write_tree(out, "config", config);
        json_close_object(out);
    }
    cJSON_Delete(config);
    buffer_free(&json);
    return ok;
}

static bool check_config(const Settings *settings, const char *json, const Buffer *saved_json,
                         Error *err)
{
    Config config;
    bool ok = config_parse_generated(&config, settings, json, strlen(json), err) &&
              settings_check_no_extension_added(&config, settings, saved_json, err);

    config_free(&config);
    return ok && (strlen(json) <= CONFIG_MAX_BYTES ||
                  error_set(err, ERR_LIMIT_EXCEEDED, "Remove entries from `config`.",
                            "configuration of %zu bytes exceeds the limit of 1 MB", strlen(json)));
}

static bool check_revision(HttpExchange *exchange, const Buffer *saved_json, Error *err)
{
    const Console *console = exchange->context;
    const char *revision = json_get_string(exchange->json, "revision");
    const char *current_revision =
        console_compute_fingerprint(&exchange->arena, console, saved_json);

    return !revision || strcmp(revision, current_revision) == 0 ||
           error_set(
               err, ERR_CONFLICT, "Discard your changes to reload the file, then make them again.",
               "%s has changed since `revision` '%s'", console->settings.config_path, revision);
}

/* Writes to the resolved path, so that a symlink is preserved. */
static bool write_config(HttpExchange *exchange, const cJSON *config, const Buffer *saved_json,
                         Error *err)
{
    const Console *console = exchange->context;
    const Settings *settings = &console->settings;
    Arena *arena = &exchange->arena;
    const char *path = path_resolve(arena, settings->config_path);
    Buffer rewritten = {};

    jsonc_update_document(&rewritten, saved_json, config);
    const char *json = arena_move_buffer(arena, &rewritten);
    path = path ? path : settings->config_path;
    return check_config(settings, json, saved_json, err) &&
           platform_make_directory(path_get_directory(arena, path), err) &&
           (saved_json->length == 0 ||
            platform_replace_file(arena_format(arena, "%s.bak", path), saved_json->data,
                                  saved_json->length, err)) &&
           platform_replace_file(path, json, strlen(json), err);
}

bool console_save_settings(HttpExchange *exchange, Error *err)
{
    Console *console = exchange->context;
    cJSON *saved_config = nullptr;
    Buffer saved_json = {};

    if (!console_check_writable(console, err) || !http_parse_json_body(exchange, err))
        return false;
    const cJSON *config = json_get_member(exchange->json, "config");
    if (!cJSON_IsObject(config))
        return error_set(err, ERR_BAD_ARGUMENT, "Send the configuration as a JSON object.",
                         "`config` is missing from the request body, or is not an object");

    mutex_lock(console->file_mutex);
    bool ok = read_config(&saved_config, &saved_json, &console->settings, err) &&
              check_revision(exchange, &saved_json, err) &&
              unmask_secrets(config, saved_config, err) &&
              write_config(exchange, config, &saved_json, err);
    mutex_unlock(console->file_mutex);
    cJSON_Delete(saved_config);
    buffer_free(&saved_json);
    buffer_append_string(&exchange->response.body, "{}");
    return ok;
}

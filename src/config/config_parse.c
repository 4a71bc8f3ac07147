/* config_parse.c: the schema of the configuration file, with one function per object type. */
#include "config_reader.h"

#include "base/paths.h"
#include "config/config.h"
#include "keyword_syntax.h"
#include "json/editor.h"

#include <stdlib.h>
#include <string.h>

const char *const engine_names[] = {
    [ENGINE_SQLITE] = "sqlite",         [ENGINE_MYSQL] = "mysql",
    [ENGINE_POSTGRESQL] = "postgresql", [ENGINE_SQLSERVER] = "sqlserver",
    [ENGINE_ORACLE] = "oracle",         [ENGINE_COUNT] = nullptr,
};

typedef struct {
    const char *display_name;
    const char *default_name;
    const char *default_name_position;
    const char *name;
} ProjectInfo;

typedef struct {
    Config *config;
    const char *config_path;
    ProjectInfo project;      /* The project being parsed. */
    Environment *environment; /* The environment being parsed. */
    Environment **tail;
    const Error *first_error; /* The first error that is confined to an environment. */
} ConfigParser;

static const char KEYWORD_HINT[] = "Use one string per keyword, as in [\"DROP\", \"DELETE FROM\"].";

static bool validate_keyword(ConfigReader *reader, const char *keyword)
{
    const char *reason = keyword_find_syntax_error(keyword);
    return !reason || config_report_error(reader, KEYWORD_HINT, "%s", reason);
}

static bool validate_sqlite_keyword(ConfigReader *reader, const char *keyword)
{
    if (!validate_keyword(reader, keyword))
        return false;
    const char *reason = keyword_find_sqlite_error(keyword);
    return !reason ||
           config_report_error(reader, KEYWORD_HINT, "the disabled keyword %s %s", keyword, reason);
}

/* Moves the reader's error to the current environment, so that parsing can continue. */
static void record_environment_error(const ConfigReader *reader, ConfigParser *parser)
{
    Error *error = arena_allocate(reader->arena, sizeof *error);

    *error = *reader->err;
    if (!parser->environment->error)
        parser->environment->error = error;
    if (!parser->first_error)
        parser->first_error = error;
}

/* Reads an array of policy entries. An entry that `validate` rejects is an error of the current
 * environment. */
static bool read_policy_entries(StringSlice *out, ConfigReader *reader, ConfigParser *parser,
                                ConfigStringValidator *validate)
{
    ConfigReader start = *reader;

    if (config_read_strings(out, reader, validate))
        return true;
    record_environment_error(reader, parser);
    *reader = start;
    return config_read_strings(out, reader, nullptr);
}

static bool validate_hidden_column(ConfigReader *reader, const char *name)
{
    const char *dot = strchr(name, '.');
    return (dot && dot != name && dot[1]) ||
           config_report_error(reader,
                               "Write \"users.password_hash\", or \"users.*\" for a whole table.",
                               "each element of `hide` must have the form table.column");
}

static bool validate_procedure(ConfigReader *reader, const char *name)
{
    return (*name && !strpbrk(name, "*%(),;")) ||
           config_report_error(
               reader, "List each procedure by name, as in [\"monthly_report\", \"sales.totals\"].",
               "each element of `procedures` must be a full name, without wildcards or arguments");
}

/* A name must be distinguishable from a path and from "project/environment". */
static bool validate_name(ConfigReader *reader)
{
    return !strpbrk(reader->key, "/:~=") ||
           config_report_error(reader, "Rename the project or environment.",
                               "a project or environment name cannot contain any of / : ~ =");
}

/* Makes `*path` absolute. A relative path is relative to the configuration file's directory. */
static bool resolve_path(const char **path, ConfigReader *reader, const ConfigParser *parser)
{
    if (strcmp(*path, MEMORY_DATABASE_NAME) == 0)
        return config_report_error(reader,
                                   "Pass " MEMORY_DATABASE_NAME " on the command line instead.",
                                   "`%s` must name a file", reader->key);
    size_t directory_length =
        (size_t)(path_get_basename(parser->config_path) - parser->config_path);
    const char *directory = arena_copy(reader->arena, parser->config_path, directory_length);
    *path = path_is_rooted(*path) ? path_make_absolute(reader->arena, *path)
                                  : path_join(reader->arena, directory, *path);
    return *path || config_report_error(reader, "Use an absolute path.",
                                        "cannot expand ~ in `%s`: the home directory is unknown",
                                        reader->key);
}

static bool read_path(const char **out, ConfigReader *reader, const ConfigParser *parser)
{
    return config_read_string(out, reader) && resolve_path(out, reader, parser);
}

/* Removes leading and trailing spaces, so that the environment closes the intended file. */
static bool read_database_path(const char **out, ConfigReader *reader, ConfigParser *parser)
{
    if (!config_read_string(out, reader))
        return false;
    const char *start = *out + strspn(*out, " ");
    size_t length = strlen(start);
    while (length > 0 && start[length - 1] == ' ')
        length--;
    if (length != strlen(*out)) {
        config_report_error(reader,
                            "Remove the spaces. Use a symlink for a file that has such a name.",
                            "the `path` of environment %s starts or ends with a space",
                            parser->environment->full_name);
        record_environment_error(reader, parser);
        *out = arena_copy(reader->arena, start, length);
    }
    return resolve_path(out, reader, parser);
}

static bool read_paths(StringSlice *out, ConfigReader *reader, const ConfigParser *parser)
{
    bool ok = config_read_strings(out, reader, nullptr);

    for (size_t i = 0; ok && i < out->count; i++)
        ok = resolve_path(&out->items[i], reader, parser);
    return ok;
}

static bool read_environment_member(ConfigReader *reader, void *context)
{
    enum {
        KEY_TYPE,
        KEY_PATH,
        KEY_CONNECTION,
        KEY_READ_ONLY,
        KEY_PRODUCTION,
        KEY_MAX_ROWS,
        KEY_TIMEOUT,
        KEY_KEYWORDS,
        KEY_HIDE,
        KEY_EXTENSIONS,
        KEY_PROCEDURES
    };
    static const char *const keys[] = {
        "type",         "path",       "connectionString", "readOnly",
        "isProduction", "maxRows",    "commandTimeout",   "disabledKeywords",
        "hide",         "extensions", "procedures",       nullptr};
    ConfigParser *parser = context;
    Environment *environment = parser->environment;
    Policy *policy = &environment->policy;
    int key;
    int engine = 0;

    if (!config_match_key(&key, reader, keys))
        return false;
    switch (key) {
    case KEY_TYPE:
        if (!config_read_enum(&engine, reader, engine_names))
            return false;
        environment->engine = (Engine)engine;
        return true;
    case KEY_PATH:
        return read_database_path(&environment->path, reader, parser);
    case KEY_CONNECTION:
        return config_read_string(&environment->connection_string, reader);
    case KEY_READ_ONLY:
        return config_read_bool(&policy->read_only, reader);
    case KEY_PRODUCTION:
        return config_read_bool(&policy->is_production, reader);
    case KEY_MAX_ROWS:
        return config_read_integer(&policy->max_rows, reader, 1, 1e9);
    case KEY_TIMEOUT:
        return config_read_number(&policy->timeout_seconds, reader, 0.001, 1e6);
    case KEY_KEYWORDS:
        return read_policy_entries(&policy->disabled_keywords, reader, parser, validate_keyword);
    case KEY_HIDE:
        return read_policy_entries(&policy->hidden_columns, reader, parser, validate_hidden_column);
    case KEY_EXTENSIONS:
        return read_paths(&policy->extensions, reader, parser);
    default:
        return read_policy_entries(&policy->procedures, reader, parser, validate_procedure);
    }
}

static bool validate_address(ConfigReader *reader, const Environment *environment)
{
    bool is_file = environment->engine == ENGINE_SQLITE;
    const char *required_value = is_file ? environment->path : environment->connection_string;
    const char *forbidden_value = is_file ? environment->connection_string : environment->path;

    return (required_value && !forbidden_value) ||
           config_report_error(
               reader, "Check its `type`, which defaults to sqlite.",
               "environment %s has type %s, which requires `%s` and does not allow `%s`",
               environment->full_name, engine_names[environment->engine],
               is_file ? "path" : "connectionString", is_file ? "connectionString" : "path");
}

static bool validate_policy(ConfigReader *reader, const Environment *environment)
{
    bool is_file = environment->engine == ENGINE_SQLITE;
    for (size_t i = 0; is_file && i < environment->policy.disabled_keywords.count; i++)
        if (!validate_sqlite_keyword(reader, environment->policy.disabled_keywords.items[i]))
            return false;
    if (is_file && environment->policy.procedures.count > 0)
        return config_report_error(
            reader, "Remove `procedures`.",
            "environment %s has type sqlite, which does not support `procedures`",
            environment->full_name);
    if (!is_file && environment->policy.extensions.count > 0)
        return config_report_error(
            reader, "Remove `extensions`.",
            "environment %s is on a server, and `extensions` applies to SQLite only",
            environment->full_name);
    return is_file || environment->policy.hidden_columns.count == 0 ||
           config_report_error(reader,
                               "Use a database account without read access to those columns.",
                               "environment %s is on a server, where `hide` cannot be enforced",
                               environment->full_name);
}

static bool read_environment(ConfigReader *reader, void *context)
{
    ConfigParser *parser = context;
    const char *key_position = reader->error_position;
    Environment *environment = arena_allocate(reader->arena, sizeof *environment);

    environment->project = parser->project.name;
    environment->name = reader->key;
    environment->full_name =
        arena_format(reader->arena, "%s/%s", parser->project.name, reader->key);
    *parser->tail = parser->environment = environment;
    parser->tail = &environment->next;
    if (!validate_name(reader) || !config_read_object(reader, read_environment_member, parser))
        return false;
    reader->error_position = key_position;
    if (!validate_address(reader, environment))
        return false;
    if (!validate_policy(reader, environment))
        record_environment_error(reader, parser);
    return true;
}

static bool read_project_member(ConfigReader *reader, void *context)
{
    enum { KEY_DISPLAY_NAME, KEY_DEFAULT, KEY_ENVIRONMENTS };
    static const char *const keys[] = {"displayName", "defaultEnvironment", "environments",
                                       nullptr};
    ConfigParser *parser = context;
    int key;

    if (!config_match_key(&key, reader, keys))
        return false;
    if (key == KEY_DISPLAY_NAME)
        return config_read_string(&parser->project.display_name, reader);
    if (key == KEY_ENVIRONMENTS)
        return config_read_object(reader, read_environment, parser);
    parser->project.default_name_position = reader->error_position;
    return config_read_string(&parser->project.default_name, reader);
}

static bool finish_project(ConfigReader *reader, const ProjectInfo *project,
                           Environment *first_environment)
{
    bool has_default = false;

    if (!first_environment)
        return config_report_error(reader, "Add one under `environments`.",
                                   "project %s has no environment", project->name);
    for (Environment *environment = first_environment; environment;
         environment = environment->next) {
        environment->display_name = project->display_name;
        environment->is_default = project->default_name
                                      ? strcmp(environment->name, project->default_name) == 0
                                      : !first_environment->next;
        has_default |= environment->is_default;
    }
    if (project->default_name_position)
        reader->error_position = project->default_name_position;
    return has_default || !project->default_name ||
           config_report_error(reader, "Set it to a key of the project's `environments`.",
                               "the `defaultEnvironment` of project %s does not exist",
                               project->name);
}

static bool read_project(ConfigReader *reader, void *context)
{
    ConfigParser *parser = context;
    const char *key_position = reader->error_position;
    Environment **first_environment = parser->tail;

    parser->project = (ProjectInfo){.name = reader->key};
    if (!validate_name(reader) || !config_read_object(reader, read_project_member, parser))
        return false;
    reader->error_position = key_position;
    return finish_project(reader, &parser->project, *first_environment);
}

static bool read_audit_member(ConfigReader *reader, void *context)
{
    enum { KEY_ENABLED, KEY_LOG_PATH, KEY_MAX_SIZE, KEY_RETENTION };
    static const char *const keys[] = {"enabled", "logPath", "maxFileSizeMB", "maxRetentionDays",
                                       nullptr};
    const ConfigParser *parser = context;
    AuditSettings *audit = &parser->config->audit;
    int key;

    if (!config_match_key(&key, reader, keys))
        return false;
    switch (key) {
    case KEY_ENABLED:
        return config_read_bool(&audit->enabled, reader);
    case KEY_LOG_PATH:
        return read_path(&audit->log_path, reader, parser);
    case KEY_MAX_SIZE:
        return config_read_number(&audit->max_megabytes, reader, 0.001, 1e6);
    default:
        return config_read_integer(&audit->retention_days, reader, 1, 36500);
    }
}

static bool read_engine_keywords(ConfigReader *reader, void *context)
{
    Config *config = context;
    int engine;
    return config_match_key(&engine, reader, engine_names) &&
           config_read_strings(&config->disabled_by_engine[engine], reader,
                               engine == ENGINE_SQLITE ? validate_sqlite_keyword
                                                       : validate_keyword);
}

static bool read_root_member(ConfigReader *reader, void *context)
{
    enum { KEY_DATABASES, KEY_AUDIT, KEY_KEYWORDS, KEY_KEYWORDS_BY_TYPE };
    static const char *const keys[] = {"databases", "audit", "defaultDisabledKeywords",
                                       "defaultDisabledKeywordsByType", nullptr};
    ConfigParser *parser = context;
    int key;

    if (!config_match_key(&key, reader, keys))
        return false;
    switch (key) {
    case KEY_DATABASES:
        return config_read_object(reader, read_project, parser);
    case KEY_AUDIT:
        return config_read_object(reader, read_audit_member, parser);
    case KEY_KEYWORDS:
        return config_read_strings(&parser->config->disabled_keywords, reader, validate_keyword);
    default:
        return config_read_object(reader, read_engine_keywords, parser->config);
    }
}

static bool parse_source(Config *out, const Settings *settings, const char *source, size_t length,
                         bool omits_position, Error *err)
{
    ConfigParser parser = {
        .config = out, .config_path = settings->config_path, .tail = &out->environments};
    ConfigReader reader;

    *out = (Config){.audit = {.enabled = true, .max_megabytes = 10, .retention_days = 30}};
    out->audit.log_path = path_join(&out->arena, settings->data_dir, "audit.log");
    if (!config_reader_init(&reader, &out->arena, source, length, err))
        return false;
    reader.omits_position = omits_position;
    out->is_complete =
        config_read_object(&reader, read_root_member, &parser) && config_reader_finish(&reader);
    if (parser.first_error)
        *err = *parser.first_error;
    return out->is_complete && !parser.first_error;
}

bool config_parse(Config *out, const Settings *settings, const char *source, size_t length,
                  Error *err)
{
    return parse_source(out, settings, source, length, false, err);
}

bool config_parse_generated(Config *out, const Settings *settings, const char *source,
                            size_t length, Error *err)
{
    return parse_source(out, settings, source, length, true, err);
}

void config_free(Config *config)
{
    arena_free(&config->arena);
}

bool config_read_tree(cJSON **out, const Settings *settings, const char *source, size_t length,
                      Error *err)
{
    Config config;
    char *strict_json = jsonc_convert_to_strict(source, length, JSON_DIALECT_HASH_COMMENTS);
    bool ok = config_parse(&config, settings, source, length, err) &&
              json_parse(out, strict_json, length, err);

    free(strict_json);
    config_free(&config);
    return ok;
}

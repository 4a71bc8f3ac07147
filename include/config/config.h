/* config.h: the configuration file: named databases, their policies, and audit log settings.
 *
 * Invariant: while the file is invalid, every database whose policy it may define is closed, and no
 * error message contains a value that could be a connection string. Checked by: tests/test_config.c
 * and tests/test_policy_errors.c. */
#ifndef CONFIG_CONFIG_H
#define CONFIG_CONFIG_H

#include "base/platform.h"
#include "config/settings.h"
#include "json/json.h"

constexpr int CONFIG_MAX_BYTES = 1024 * 1024;

typedef enum {
    ENGINE_SQLITE,
    ENGINE_MYSQL,
    ENGINE_POSTGRESQL,
    ENGINE_SQLSERVER,
    ENGINE_ORACLE,
    ENGINE_COUNT,
} Engine;

/* The values of the `type` key, indexed by Engine and terminated by nullptr. */
extern const char *const engine_names[];

/* A zero-initialized Policy imposes no restrictions. */
typedef struct {
    bool read_only;
    bool is_production;
    int64_t max_rows;
    double timeout_seconds;
    StringSlice disabled_keywords;
    StringSlice hidden_columns; /* Each is "table.column" or "table.*". */
    StringSlice procedures;     /* Stored procedures that may be called on a server. */
    StringSlice extensions;     /* Absolute paths of the SQLite extensions to load. */
} Policy;

/* True if `policy` forbids or limits anything. */
static inline bool config_is_policy_restrictive(const Policy *policy)
{
    return policy->read_only || policy->is_production || policy->max_rows > 0 ||
           policy->timeout_seconds > 0 || policy->disabled_keywords.count > 0 ||
           policy->hidden_columns.count > 0;
}

typedef struct Environment {
    struct Environment *next;
    const char *full_name;    /* "shop/prod" */
    const char *project;      /* "shop" */
    const char *name;         /* "prod" */
    const char *display_name; /* The project's `displayName`, or nullptr. */
    bool is_default;          /* The bare project name refers to this environment. */
    Engine engine;
    const char *path;              /* For SQLite: absolute, with symlinks not resolved. */
    const char *connection_string; /* For a server: unexpanded. A secret. */
    Policy policy;                 /* Excludes the global defaults. */
    const Error *error;            /* Why `policy` cannot take effect, or nullptr. */
} Environment;

typedef struct {
    bool enabled;
    const char *log_path; /* Absolute. */
    double max_megabytes;
    int64_t retention_days;
} AuditSettings;

typedef struct {
    Arena arena;
    AuditSettings audit;
    StringSlice disabled_keywords;
    StringSlice disabled_by_engine[ENGINE_COUNT];
    Environment *environments; /* The environments of all projects, in file order. */
    bool is_complete; /* Parsing reached the end, so any errors are confined to environments. */
} Config;

/* Parses `length` bytes of `source`. Relative paths are resolved against the directory of
 * `settings->config_path`. Fails with ERR_BAD_FILE, giving the line and column. The caller frees
 * `*out` with config_free(), on failure too. */
[[nodiscard]] bool config_parse(Config *out, const Settings *settings, const char *source,
                                size_t length, Error *err);
/* Like config_parse(), for a `source` that the user never sees: errors have no line and column. */
[[nodiscard]] bool config_parse_generated(Config *out, const Settings *settings, const char *source,
                                          size_t length, Error *err);
void config_free(Config *config);

/* Validates `source` as config_parse() does, and converts it to a JSON tree without comments. The
 * tree includes the connection strings. The caller deletes `*out`. */
[[nodiscard]] bool config_read_tree(cJSON **out, const Settings *settings, const char *source,
                                    size_t length, Error *err);

/* `name` is "project/environment", or "project" for its default. Returns nullptr if not found. */
const Environment *config_find_environment(const Config *config, const char *name);

/* Returns the strictest combination of the global defaults and the policies of all environments
 * that refer to the file at the resolved `path`, through links too. Allocates in `arena`. */
Policy config_get_file_policy(Arena *arena, const Config *config, const char *path);

/* Fails with ERR_BAD_FILE if a policy that may be intended for the file at the resolved `path`
 * cannot take effect. `name` is how the caller referred to the file. */
[[nodiscard]] bool config_check_file_policy(Arena *arena, const Config *config, const char *path,
                                            const char *name, Error *err);

/* Returns the policy of `server` with the globally disabled keywords and `read_only` set. */
Policy config_get_server_policy(Arena *arena, const Config *config, const Environment *server);

/* The configuration file, reloaded when it changes. Initialize as {}. */
typedef struct {
    Config config;     /* The last complete configuration, or the defaults. */
    Buffer source;     /* The last valid source; empty if there is no file. */
    bool is_loaded;    /* A valid file, or the absence of an optional one, has been seen. */
    Error error;       /* Why the current file was rejected; ERR_NONE if it is active. */
    Error fatal_error; /* Set while no policy is known, which closes every database. */
    FileMetadata metadata;
    bool metadata_is_reliable;
} ConfigFile;

/* Reloads `file` if its metadata changed, and otherwise costs one stat(). Returns true if `config`
 * was replaced. */
bool config_file_refresh(ConfigFile *file, const Settings *settings);

/* Initializes `file` from the `source` of another process's ConfigFile, as the fallback if the file
 * on disk has become invalid. */
void config_file_inherit(ConfigFile *file, const Settings *settings, const char *source,
                         size_t length);

void config_file_free(ConfigFile *file);

#endif

/* tool.h: the declaration of a tool, and the request that it runs with.
 *
 * A tool's input schema, argument validation, policy checks, CLI flags and reference page are all
 * derived from its Tool. To add one, define `const Tool tool_NAME` in src/tools/NAME.c, and add a
 * line to the list in src/tools/registry.c. */
#ifndef TOOLS_TOOL_H
#define TOOLS_TOOL_H

#include "base/string_utils.h"
#include "config/workspace.h"
#include "operation/conflict_fingerprint.h"
#include "operation/repository.h"
#include "remote/remote.h"

typedef enum {
    PARAM_STRING = 1,
    PARAM_INTEGER,
    PARAM_BOOLEAN,
    PARAM_STRING_LIST,
    PARAM_SQL_VALUES, /* A JSON array or object, or a string that contains one. */
} ParamType;

typedef struct {
    const char *name;
    ParamType type;
    bool required;
    const char *help;
    bool omit_description;      /* Omits `help` from tools/list, to save prompt tokens. */
    const char *const *choices; /* PARAM_STRING: the allowed values, null-terminated. */
    int64_t min;                /* PARAM_INTEGER: the inclusive range. */
    int64_t max;                /* 0 for no upper bound. */
    bool is_positional; /* A positional CLI argument. Required parameters are always positional. */
    const char *cli_default; /* The CLI's value for a required parameter that is omitted. */
    /* Returns the operation id that a user's `cli_default` denotes now, or an empty id. Optional.
     */
    PublicId (*resolve_default)(Repository *repo, const char *branch);
} Param;

/* A validated argument. All zeros if it was omitted, null, or an empty optional string. */
typedef struct {
    bool is_given;
    const char *string;
    int64_t integer; /* For a parameter with `choices`, the index of the choice. */
    bool boolean;
    const cJSON *json; /* PARAM_STRING_LIST and PARAM_SQL_VALUES. */
} Argument;

/* Values that a tool reports to the dispatcher, for the audit log and the typed result. */
typedef struct {
    int64_t row_count; /* Rows returned or changed; -1 if not applicable. */
    PublicId operation_id;
    PublicId preview_id;
    bool is_sql_blocked; /* The call succeeded, and its result is that the SQL is blocked. */
    ConflictFingerprints conflicts; /* Of the conflicts in the reply. */
                                    /* Of the measured change. */
    bool is_destructive;
    uint64_t impact_digest;
} ToolReport;

/* Everything that a tool may use. All pointers are borrowed for the duration of the call. */
typedef struct {
    const Settings *settings; /* With the policy of the database applied. */
    Workspace *workspace;

    /* The database. All are null under SCOPE_SERVER; otherwise either `repo` or `remote` is set. */
    const Location *location;
    Repository *repo;
    Remote *remote;
    const char *branch; /* Under SCOPE_BRANCH; null for main. */

    /* The caller. See Call in dispatch/call.h. */
    const char *client;
    bool is_user_initiated;
    bool is_schema_model_request;
    const struct RowSink *row_sink;

    /* Decided by the dispatcher. If false, a change that needs approval must fail with
     * ERR_CONFIRMATION_REQUIRED and set `report->preview_id`. */
    bool is_approved;
    const char *approved_preview_id; /* If not null, the impact must match this preview. */
    /* What the reply that this call confirms reported, if any: see WriteOptions and MergeOptions.
     */
    const char *reported_preview_id;
    ConflictFingerprints reported_conflicts;

    Arena *arena;       /* Freed after the call. */
    Warnings *warnings; /* Added to the reply, on success and on failure. */
    Buffer *details;    /* JSON members that are written next to `error` on failure. */
    /* If not null, receives the member `impact` of a failure without the limit of `max_bytes`. It
     * remains empty if that limit does not reduce the member. */
    Buffer *approver_impact;
    ToolReport *report;
    size_t max_bytes; /* The limit on the tool's output; space for warnings is already reserved. */
} Request;

/* Effect and Scope start at 1, so that an omitted field fails an assertion. */
typedef enum { EFFECT_READS = 1, EFFECT_ADDS, EFFECT_WRITES } Effect;

/* SCOPE_DATABASE adds the `database` parameter. SCOPE_BRANCH adds `database` and `branch`. */
typedef enum { SCOPE_SERVER = 1, SCOPE_DATABASE, SCOPE_BRANCH } Scope;

/* What a tool modifies, if its effect is not EFFECT_READS. */
typedef enum {
    WRITE_TARGET_DATABASE,
    WRITE_TARGET_HISTORY,     /* Only the store. Allowed under a `readOnly` policy. */
    WRITE_TARGET_OUTPUT_FILE, /* Neither the database nor its store. */
} WriteTarget;

typedef struct {
    const char *name;
    const char *title;
    const char *summary;
    Effect effect;
    WriteTarget write_target;
    Scope scope;

    /* Capabilities. The dispatcher and the frontends use these, and never compare tool names. */
    bool is_hidden_from_mcp;
    bool requires_files_directory;  /* Listed over MCP only with --files. */
    bool supports_remote;           /* Also works on a database server. */
    bool supports_hidden_columns;   /* Returns values only through its `sql` argument. */
    bool reports_disabled_keywords; /* Reports them in its result; the call is not rejected. */
    bool is_irreversible;           /* Is approved at a prompt where possible; never queued. */
    bool erases_history; /* Its reply names the records outside the store that hold data. */
    /* Whether a call copies the complete database, which a `hide` policy forbids. Optional. */
    bool (*is_full_copy)(const Argument *args);
    /* Whether a call only lists metadata, and so is not audited if Call.is_browsing is set.
     * `arguments` is not validated, and may be null. Optional. */
    bool (*is_listing)(const cJSON *arguments);

    const Param *params; /* Terminated by {}. `args` has the same indexes. */
    const char *example; /* JSON arguments that work on the demo database. */
    const char *result;  /* Describes the fields of the result, for the reference page. */

    /* Appends the members of the result object to `out`. The dispatcher writes the braces. */
    bool (*run)(Buffer *out, Request *req, const Argument *args, Error *err);
    /* Removes temporary files after the process was terminated during run(). Optional. */
    void (*cleanup)(Request *req, const Argument *args);
} Tool;

/* All tools in listing order, null-terminated. */
extern const Tool *const tool_table[];

/* Returns null if no tool is named `name`. */
const Tool *tool_find(const char *name);

/* Returns true if `name` is a tool that is not hidden from MCP, even one that is disabled. */
bool tool_exists_in_mcp(const char *name);

/* Returns false if --read-only disables `tool`. */
bool tool_is_enabled(const Tool *tool, const Settings *settings);

/* Returns true if `tool` can modify a database or its store. */
bool tool_modifies_database(const Tool *tool);

/* The value of Tool.is_listing for a tool that only ever lists metadata. */
static inline bool tool_is_always_listing(const cJSON *)
{
    return true;
}

constexpr size_t TOOL_MAX_PARAMS = 16;

/* Returns the parameter at `index`, or null past the last. The tool's own parameters come first,
 * followed by those of its scope. */
const Param *tool_get_param(const Tool *tool, size_t index);

/* Returns the index of the parameter `name`, or -1. */
int tool_find_param(const Tool *tool, const char *name);

/* Appends the array of MCP's tools/list as the member `key`. Opens no file. */
void tool_write_mcp_list(Buffer *out, const char *key, const Settings *settings);

#endif

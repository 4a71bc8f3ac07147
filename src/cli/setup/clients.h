/* clients.h: the MCP clients that `localdb install` supports, and their configuration files. */
#ifndef CLI_SETUP_CLIENTS_H
#define CLI_SETUP_CLIENTS_H

#include "base/buffer.h"
#include "base/memory.h"

typedef struct {
    const char *name;
    const char *title;
    const char
        *config_path; /* Relative to the user's configuration directory if the next field is set. */
    bool is_in_user_config_directory;
    /* Names an environment variable that replaces the directory of `config_path`; or nullptr. */
    const char *directory_variable;
    const char *project_config_path; /* A second file, in the working directory; or nullptr. */
    const char *servers_key;
    const char *projects_key;   /* Maps each project directory to an object with `servers_key`. */
    bool overwrites_config;     /* The running client can overwrite an edit of its file. */
    bool requires_type;         /* Entries must contain "type": "stdio". */
    bool uses_cli_registration; /* The client rewrites its file continually, so `claude mcp add`
                                   must add the entry. */
} McpClientConfig;

extern const McpClientConfig mcp_clients[]; /* Terminated by {}. */

/* Returns an absolute path in `arena`, or nullptr if the home or working directory is unknown. */
const char *client_get_config_path(Arena *arena, const McpClientConfig *client);

/* Appends the file at `path` to `contents`. A missing file is not an error. Fails with ERR_BAD_FILE
 * or another error of platform_read_file(). */
[[nodiscard]] bool client_read_config(Buffer *contents, const char *path, Error *err);

#endif

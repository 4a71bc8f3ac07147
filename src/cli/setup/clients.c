#include "clients.h"

#include "base/paths.h"
#include "base/platform.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_FILE_BYTES = 64 << 20;

const McpClientConfig mcp_clients[] = {
    {"claude-desktop", "Claude Desktop", "Claude/claude_desktop_config.json",
     .is_in_user_config_directory = true, .servers_key = "mcpServers", .overwrites_config = true},
    {"claude-code", "Claude Code", "~/.claude.json", .directory_variable = "CLAUDE_CONFIG_DIR",
     .project_config_path = ".mcp.json", .servers_key = "mcpServers", .projects_key = "projects",
     .uses_cli_registration = true},
    {"cursor", "Cursor", "~/.cursor/mcp.json", .servers_key = "mcpServers"},
    {"vscode", "VS Code", ".vscode/mcp.json", .servers_key = "servers", .requires_type = true},
    {},
};

/* On Windows, the packaged Claude Desktop has a private configuration directory that overrides the
 * user's. Returns the file's path in it, or nullptr if there is no such directory. */
static const char *find_packaged_config(Arena *arena, const McpClientConfig *client)
{
    const char *data_directory = path_get_user_data_directory(arena);
    const char *packages_directory =
        data_directory ? path_join(arena, data_directory, "Packages") : nullptr;
    const char **names = nullptr;

    if (!packages_directory ||
        !platform_list_directory(&names, arena, packages_directory, &(Error){}))
        return nullptr;
    for (; *names; names++) {
        const char *path = arena_format(arena, "%s/%s/LocalCache/Roaming/%s", packages_directory,
                                        *names, client->config_path);
        if (strncmp(*names, "Claude_", 7) == 0 &&
            platform_stat(nullptr, path_get_directory(arena, path)) == FILE_DIRECTORY)
            return path;
    }
    return nullptr;
}

const char *client_get_config_path(Arena *arena, const McpClientConfig *client)
{
    const char *override =
        client->directory_variable ? getenv(client->directory_variable) : nullptr;

    if (override && override[0])
        return path_make_absolute(
            arena, path_join(arena, override, path_get_basename(client->config_path)));
    if (!client->is_in_user_config_directory)
        return path_make_absolute(arena, client->config_path);
    const char *packaged_path = find_packaged_config(arena, client),
               *directory = path_get_user_config_directory(arena);
    return packaged_path || !directory ? packaged_path
                                       : path_join(arena, directory, client->config_path);
}

bool client_read_config(Buffer *contents, const char *path, Error *err)
{
    return platform_stat(nullptr, path) == FILE_MISSING ||
           platform_read_file(contents, path, MAX_FILE_BYTES, err);
}

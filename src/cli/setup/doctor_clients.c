/* Validates each client's localdb entries with the parser of `localdb mcp`. Starts no server. */
#include "doctor_clients.h"

#include "base/paths.h"
#include "base/platform.h"
#include "cli/options.h"
#include "clients.h"
#include "json/editor.h"
#include "json/json.h"

#include <string.h>

static bool is_localdb_entry(const cJSON *entry)
{
    const char *program = json_get_string(entry, "command");
    const char *name = program ? path_get_basename(program) : "";
    return strcmp(entry->string, "localdb") == 0 || strcmp(name, "localdb") == 0 ||
           strcmp(name, "localdb.exe") == 0;
}

/* Variables such as ${workspaceFolder} can be expanded only by the client. */
static bool has_variable(const char *string)
{
    return strstr(string, "${") != nullptr;
}

static bool check_program(const char *program, Error *err)
{
    if (!program)
        return error_set(err, ERR_BAD_FILE, "", "`command` is missing");
    if (has_variable(program))
        return true;
    if (!path_is_rooted(program) || program[0] == '~')
        return error_set(err, ERR_BAD_FILE, "", "`command` '%s' is not an absolute path", program);
    return (platform_stat(nullptr, program) == FILE_REGULAR &&
            platform_has_access(program, ACCESS_MODE_EXECUTE)) ||
           error_set(err, ERR_BAD_FILE, "", "`command` '%s' is not an executable file", program);
}

static bool check_path(Arena *arena, const char *path, Error *err)
{
    if (strcmp(path, MEMORY_DATABASE_NAME) == 0 || has_variable(path))
        return true;
    if (!path_is_rooted(path))
        return error_set(
            err, ERR_BAD_FILE, "",
            "'%s' is a relative path, and the client's working directory is unspecified", path);
    const char *absolute_path = path_make_absolute(arena, path);
    return (absolute_path && platform_stat(nullptr, absolute_path) != FILE_MISSING) ||
           error_set(err, ERR_BAD_FILE, "", "path '%s' does not exist", path);
}

static bool check_arguments(Arena *arena, const cJSON *arguments, Error *err)
{
    char **argv = arena_allocate(arena, ((size_t)cJSON_GetArraySize(arguments) + 1) * sizeof *argv);
    const cJSON *element;
    ParsedOptions parsed;
    int argc = 0;

    cJSON_ArrayForEach (element, arguments)
        if (!(argv[argc++] = cJSON_GetStringValue(element)))
            return error_set(err, ERR_BAD_FILE, "", "argument %d is not a string", argc);
    if (argc == 0 || strcmp(argv[0], "mcp") != 0)
        return error_set(err, ERR_BAD_FILE, "", "the first element of `args` is not mcp");
    bool ok = options_parse_server(&parsed, arena, argc - 1, argv + 1, err);
    for (size_t i = 0; ok && i < parsed.occurrence_count; i++)
        if (parsed.occurrences[i].option->id == OPTION_PATH)
            ok = check_path(arena, parsed.occurrences[i].string, err);
    return ok;
}

static void check_entry(Doctor *doctor, const McpClientConfig *client, const char *path,
                        const cJSON *entry)
{
    Error err;
    if (check_program(json_get_string(entry, "command"), &err) &&
        check_arguments(&doctor->arena, json_get_member(entry, "args"), &err))
        doctor_report(doctor, SEVERITY_OK, nullptr, "%s has the entry '%s' in %s", client->title,
                      entry->string, path);
    else
        doctor_report(doctor, SEVERITY_PROBLEM,
                      arena_format(&doctor->arena, "Fix %s, or run: localdb install %s PATH", path,
                                   client->name),
                      "the entry '%s' of %s: %s", entry->string, client->title, err.message);
}

/* Returns true if the servers object in `parent` has a localdb entry. */
static bool check_servers(Doctor *doctor, const McpClientConfig *client, const char *path,
                          const cJSON *parent)
{
    const cJSON *servers = json_get_member(parent, client->servers_key), *entry;
    bool has_entry = false;

    cJSON_ArrayForEach (entry, servers) {
        if (entry->string && is_localdb_entry(entry)) {
            check_entry(doctor, client, path, entry);
            has_entry = true;
        }
    }
    return has_entry;
}

/* Returns true if the file has a localdb entry, or is invalid and contains "localdb". */
static bool check_client(Doctor *doctor, const McpClientConfig *client, const char *path)
{
    Buffer contents = {};
    cJSON *tree = nullptr;
    const cJSON *project;
    Error err;
    bool is_parsed =
        client_read_config(&contents, path, &err) && jsonc_parse(&tree, &contents, &err);
    bool has_entry = !is_parsed && strstr(buffer_get_string(&contents), "localdb");
    const cJSON *projects =
        client->projects_key ? json_get_member(tree, client->projects_key) : nullptr;

    if (!is_parsed)
        doctor_report(doctor, has_entry ? SEVERITY_PROBLEM : SEVERITY_NOTE,
                      "Fix the file: the client may be unable to parse it too.", "%s: %s", path,
                      err.message);
    has_entry |= check_servers(doctor, client, path, tree);
    cJSON_ArrayForEach (project, projects)
        has_entry |= check_servers(doctor, client,
                                   arena_format(&doctor->arena, "%s (project %s)", path,
                                                project->string ? project->string : ""),
                                   project);
    cJSON_Delete(tree);
    buffer_free(&contents);
    return has_entry;
}

void doctor_check_clients(Doctor *doctor)
{
    bool has_entry = false;
    for (const McpClientConfig *client = mcp_clients; client->name; client++) {
        const char *path = client_get_config_path(&doctor->arena, client);
        const char *project_path =
            client->project_config_path
                ? path_make_absolute(&doctor->arena, client->project_config_path)
                : nullptr;
        has_entry |= path && check_client(doctor, client, path);
        has_entry |= project_path && check_client(doctor, client, project_path);
    }
    if (!has_entry)
        doctor_report(doctor, SEVERITY_NOTE, "To add one: localdb install CLIENT PATH",
                      "no client has an entry for localdb in its usual file");
}

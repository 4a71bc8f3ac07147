/* install.c: adds a localdb entry to an MCP client's configuration. A client starts its servers in
 * an unspecified directory and with few environment variables, so every path in the entry is
 * absolute. */
#include "../subcommand.h"

#include "../report.h"
#include "base/paths.h"
#include "clients.h"

#include "json/editor.h"

#include <stdlib.h>
#include <string.h>

#define SEE_HELP "See localdb install --help."

typedef struct {
    const char *name;
    const char *value;
} EntryVariable;

typedef struct {
    Arena *arena;
    Printer printer;
    const McpClientConfig *client;
    const char *name;
    const char *config_path;
    const char *scope; /* Applies only to `claude mcp add`. */
    bool is_print_only;
    StringVector command; /* The executable, "mcp", and the server's arguments. */
    LIST(EntryVariable) variables;
} InstallCommand;

static bool select_client(InstallCommand *install, const char *name, Error *err)
{
    NameSuggestions suggestions = {.requested_name = name};
    for (install->client = mcp_clients; install->client->name; install->client++) {
        if (strcmp(install->client->name, name) == 0)
            return true;
        suggestions_add_candidate(&suggestions, install->client->name);
    }
    error_set(err, ERR_BAD_ARGUMENT, SEE_HELP, "unknown CLIENT '%s'", name);
    return suggestions_prepend_hint(&suggestions, err);
}

static bool add_path(InstallCommand *install, const OptionValue *value, Error *err)
{
    bool is_memory_database =
        value->option->id == OPTION_PATH && strcmp(value->string, MEMORY_DATABASE_NAME) == 0;
    const char *path =
        is_memory_database ? value->string : path_make_absolute(install->arena, value->string);
    /* An extension's suffix is optional, and command_line_parse() has checked that it exists. */
    bool must_exist = !is_memory_database && value->option->id != OPTION_EXTENSION;

    if (!path || (must_exist && platform_stat(nullptr, path) == FILE_MISSING))
        return error_set(err, ERR_NOT_FOUND, "Check the path. Nothing was installed.",
                         "path '%s' does not exist", value->string);
    if (!utf8_is_valid(path, strlen(path)))
        return error_set(err, ERR_BAD_ARGUMENT, "A client's configuration can only contain UTF-8.",
                         "path '%s' is not valid UTF-8", path);
    LIST_PUSH(install->command, path);
    return true;
}

static bool add_server_argument(InstallCommand *install, const OptionValue *value, Error *err)
{
    const Option *option = value->option;

    if (!option_requires_value(option)) {
        LIST_PUSH(install->command,
                  value->has_inline_value
                      ? arena_format(install->arena, "%s=%s", option->flag, value->string)
                      : option->flag);
        return true;
    }
    if (option->flag)
        LIST_PUSH(install->command, option->flag);
    if (option->type == OPTION_TYPE_PATH)
        return add_path(install, value, err);
    LIST_PUSH(install->command, value->string);
    return true;
}

static bool is_variable_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && value[0];
}

/* Gives the server the same data directory and configuration file as this process. */
static void collect_variables(InstallCommand *install, const Settings *settings)
{
    if (is_variable_set("LOCALDB_DATA_DIR") || is_variable_set("XDG_DATA_HOME"))
        LIST_PUSH(install->variables, (EntryVariable){"LOCALDB_DATA_DIR", settings->data_dir});
    if (is_variable_set("LOCALDB_CONFIG"))
        LIST_PUSH(install->variables, (EntryVariable){"LOCALDB_CONFIG", settings->config_path});
    else if (is_variable_set("XDG_CONFIG_HOME"))
        LIST_PUSH(install->variables,
                  (EntryVariable){"XDG_CONFIG_HOME", getenv("XDG_CONFIG_HOME")});
}

static bool validate_name(const char *name, Error *err)
{
    static const char allowed_characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    return (name[0] != '-' && !name[strspn(name, allowed_characters)]) ||
           error_set(err, ERR_BAD_ARGUMENT, SEE_HELP,
                     "--name '%s' must consist of letters, digits, - and _, and not start with -",
                     name);
}

static bool build_server_command(InstallCommand *install, const CommandLine *line, Error *err)
{
    const char *executable = path_resolve(install->arena, process_get_executable_path());

    if (!executable)
        return error_set(err, ERR_UNAVAILABLE, "Add the entry manually.",
                         "cannot determine the path of the localdb executable");
    if (!line->settings.has_explicit_paths && !line->settings.has_explicit_config)
        return error_set(err, ERR_BAD_ARGUMENT, SEE_HELP, "install requires a PATH or --config");
    LIST_PUSH(install->command, executable);
    LIST_PUSH(install->command, "mcp");
    for (size_t i = 0; i < line->options.occurrence_count; i++) {
        const OptionValue *value = &line->options.occurrences[i];
        if (value->option->is_inherited && !add_server_argument(install, value, err))
            return false;
    }
    collect_variables(install, &line->settings);
    return true;
}

static const char *format_json_string(Arena *arena, const char *string)
{
    Buffer json = {};
    json_write_string(&json, nullptr, string);
    return arena_move_buffer(arena, &json);
}

/* Sets each member separately, to preserve the other members of an existing entry. */
static bool write_entry(InstallCommand *install, Buffer *document, Error *err)
{
    Arena *arena = install->arena;
    const char *keys[5] = {install->client->servers_key, install->name};
    const char *arguments_json = "";

    for (size_t i = 1; i < install->command.count; i++)
        arguments_json = arena_format(arena, "%s%s%s", arguments_json, i > 1 ? ", " : "",
                                      format_json_string(arena, install->command.items[i]));
    keys[2] = "type";
    bool ok = !install->client->requires_type || jsonc_set_member(document, keys, "\"stdio\"", err);
    keys[2] = "command";
    ok = ok && jsonc_set_member(document, keys,
                                format_json_string(arena, install->command.items[0]), err);
    keys[2] = "args";
    ok = ok && jsonc_set_member(document, keys, arena_format(arena, "[%s]", arguments_json), err);
    keys[2] = "env";
    for (size_t i = 0; ok && i < install->variables.count; i++) {
        keys[3] = install->variables.items[i].name;
        ok = jsonc_set_member(document, keys,
                              format_json_string(arena, install->variables.items[i].value), err);
    }
    return ok;
}

static bool print_entry(InstallCommand *install, Error *err)
{
    Buffer document = {};
    bool ok = write_entry(install, &document, err);
    printer_write_lines(&install->printer, STYLE_PLAIN, "", buffer_get_string(&document));
    buffer_free(&document);
    return ok;
}

/* Never overwrites a backup, so the first one remains the file before any localdb entry. */
static bool write_backup(InstallCommand *install, const char *path, const Buffer *contents,
                         Error *err)
{
    const char *backup_path = arena_format(install->arena, "%s.bak", path);
    for (int number = 2; platform_stat(nullptr, backup_path) != FILE_MISSING; number++)
        backup_path = arena_format(install->arena, "%s.%d.bak", path, number);
    if (!platform_replace_file(backup_path, contents->data, contents->length, err))
        return false;
    printer_format_line(&install->printer, STYLE_PLAIN, "Saved a backup as %s", backup_path);
    return true;
}

static void print_replaced_arguments(InstallCommand *install, const Buffer *old_contents)
{
    cJSON *tree = nullptr;
    Buffer arguments_json = {};

    (void)jsonc_parse(&tree, old_contents, &(Error){}); /* An invalid file has no entry. */
    const cJSON *entry =
        json_get_member(json_get_member(tree, install->client->servers_key), install->name);
    if (json_get_member(entry, "args")) {
        json_write_tree(&arguments_json, nullptr, json_get_member(entry, "args"));
        printer_format_line(
            &install->printer, STYLE_YELLOW,
            "Replaced the previous arguments, %s. Use --name to add a separate entry.",
            buffer_get_string(&arguments_json));
    }
    buffer_free(&arguments_json);
    cJSON_Delete(tree);
}

static bool save_config(InstallCommand *install, const char *path, const Buffer *old_contents,
                        const Buffer *new_contents, Error *err)
{
    bool exists = platform_stat(nullptr, path) != FILE_MISSING;

    if (json_span_equals(json_span_from_buffer(old_contents),
                         json_span_from_buffer(new_contents))) {
        printer_format_line(&install->printer, STYLE_PLAIN, "%s already has this entry.", path);
        return true;
    }
    if (exists && !platform_has_access(path, ACCESS_MODE_WRITE))
        return error_set(err, ERR_BAD_FILE,
                         "Make it writable, or add the output of --print manually.",
                         "%s is read-only", path);
    if (!platform_make_directory(path_get_directory(install->arena, path), err) ||
        (exists && !write_backup(install, path, old_contents, err)) ||
        !platform_replace_file(path, new_contents->data, new_contents->length, err))
        return false;
    print_replaced_arguments(install, old_contents);
    printer_format_line(&install->printer, STYLE_PLAIN, "Added '%s' to %s", install->name, path);
    if (install->client->overwrites_config)
        printer_format_line(&install->printer, STYLE_YELLOW,
                            "%s can overwrite this file while it runs. If it is running, quit it "
                            "and repeat this command. Then start it.",
                            install->client->title);
    else
        printer_format_line(&install->printer, STYLE_PLAIN, "Restart %s to use it.",
                            install->client->title);
    return true;
}

/* If the configuration file is a symlink, replaces its target and preserves the link. */
static bool edit_config(InstallCommand *install, Error *err)
{
    Arena *arena = install->arena;
    const char *unresolved_path = install->config_path
                                      ? path_make_absolute(arena, install->config_path)
                                      : client_get_config_path(arena, install->client);
    const char *path = unresolved_path ? path_resolve(arena, unresolved_path) : nullptr;
    Buffer old_contents = {}, new_contents = {};

    if (!path)
        return error_set(err, ERR_BAD_FILE, "Pass its path with --into.",
                         "cannot resolve the path of the configuration file of %s",
                         install->client->title);
    bool ok = client_read_config(&old_contents, path, err);
    buffer_append(&new_contents, buffer_get_string(&old_contents), old_contents.length);
    ok = ok && (write_entry(install, &new_contents, err) || error_add_context(err, "%s", path)) &&
         save_config(install, path, &old_contents, &new_contents, err);
    buffer_free(&old_contents);
    buffer_free(&new_contents);
    return ok;
}

static bool run_claude_cli(InstallCommand *install, const char *const *argv, Error *err)
{
    Process client;
    Buffer client_output = {};

    if (!process_start(&client, argv[0], argv, err))
        return error_set(err, ERR_UNAVAILABLE, "Add it to PATH, or print the command with --print.",
                         "%s: %s", argv[0], err->message);
    stream_close(&client.input);
    while (stream_read(&client_output, client.output))
        continue;
    printer_write_lines(&install->printer, STYLE_PLAIN, "", buffer_get_string(&client_output));
    buffer_free(&client_output);
    int status = process_wait(&client);
    if (status == 0)
        return true;
    error_set(err, ERR_UNAVAILABLE, "", "claude mcp add exited with status %d", status);
    return error_set_hint(
        err, "If the entry exists, pass --name, or run: claude mcp remove --scope %s %s",
        install->scope, install->name);
}

/* --env is variadic, so another flag must separate it from the name. */
static bool add_entry_with_claude_cli(InstallCommand *install, Error *err)
{
    const char *command_prefix[] = {"claude", "mcp", "add"};
    const char *flags[] = {"--transport", "stdio", "--scope", install->scope, install->name, "--"};
    StringVector argv = {};

    for (size_t i = 0; i < COUNT_OF(command_prefix); i++)
        LIST_PUSH(argv, command_prefix[i]);
    for (size_t i = 0; i < install->variables.count; i++) {
        EntryVariable variable = install->variables.items[i];
        LIST_PUSH(argv, "--env");
        LIST_PUSH(argv, arena_format(install->arena, "%s=%s", variable.name, variable.value));
    }
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        LIST_PUSH(argv, flags[i]);
    for (size_t i = 0; i < install->command.count; i++)
        LIST_PUSH(argv, install->command.items[i]);
    for (size_t i = 0; install->is_print_only && i < argv.count; i++) {
        printer_write_shell_argument(&install->printer, argv.items[i]);
        buffer_append_byte(&install->printer.pending, i + 1 < argv.count ? ' ' : '\n');
    }
    LIST_PUSH(argv, nullptr);
    bool ok = install->is_print_only || run_claude_cli(install, argv.items, err);
    free(argv.items);
    return ok;
}

static bool uses_claude_cli(const InstallCommand *install)
{
    return install->client->uses_cli_registration && !install->config_path;
}

static bool validate_scope(const InstallCommand *install, const OptionValue *scope, Error *err)
{
    return scope->source != SOURCE_ARGUMENT || uses_claude_cli(install) ||
           error_set(err, ERR_BAD_ARGUMENT, SEE_HELP,
                     "--scope applies only to claude-code, and cannot be combined with --into");
}

static bool add_entry(InstallCommand *install, Error *err)
{
    if (uses_claude_cli(install))
        return add_entry_with_claude_cli(install, err);
    return install->is_print_only ? print_entry(install, err) : edit_config(install, err);
}

static int run_install(CommandLine *line)
{
    const OptionValue *values = line->options.values;
    InstallCommand install = {
        .arena = &line->arena,
        .printer = printer_open(STREAM_OUTPUT),
        .name = values[OPTION_NAME].string,
        .config_path = values[OPTION_INTO].string,
        .scope = option_table[OPTION_SCOPE].choices[(size_t)values[OPTION_SCOPE].number],
        .is_print_only = values[OPTION_PRINT].number != 0,
    };
    Error err;
    bool ok = select_client(&install, values[OPTION_CLIENT].string, &err) &&
              build_server_command(&install, line, &err) && validate_name(install.name, &err) &&
              validate_scope(&install, &values[OPTION_SCOPE], &err) && add_entry(&install, &err);
    int status = report_close_printer(&install.printer, EXIT_SUCCESS);

    free(install.command.items);
    free(install.variables.items);
    return ok ? status : report_error(&err);
}

static const OptionReference install_options[] = {
    {.id = OPTION_CLIENT, .operand = OPERAND_REQUIRED},
    {.id = OPTION_PRINT},
    {.id = OPTION_NAME},
    {.id = OPTION_INTO},
    {.id = OPTION_SCOPE},
    {},
};

const Subcommand subcommand_install = {
    .name = "install",
    .section = SECTION_SETUP,
    .usage = "CLIENT PATH... [FLAGS]",
    .summary = "Add localdb to an MCP client",
    .description =
        "CLIENT is claude-desktop, claude-code, cursor or vscode. The rest of its file is "
        "preserved, and backed up. The flags of localdb mcp are passed on to the server. Quit "
        "Claude Desktop first, since it can overwrite its file.",
    .example = "localdb install cursor shop.db --read-only",
    .options = install_options,
    .inherited_options = server_options,
    .run = run_install,
};

/* registry.c: the list of tools, and the tools/list schema that is generated from it.
 *
 * Schemas are flat, with one type per property, because some clients and models reject anything
 * more complex. */
#include "tools/tool.h"

#include <assert.h>
#include <string.h>

/* X(NAME) registers `const Tool tool_NAME`. Tools are listed in this order. */
#define TOOL_LIST(X)    \
    X(list_databases)   \
    X(list_tables)      \
    X(describe_table)   \
    X(schema_snapshot)  \
    X(query)            \
    X(dry_run)          \
    X(preview)          \
    X(history)          \
    X(diff)             \
    X(execute)          \
    X(undo)             \
    X(restore_snapshot) \
    X(branch)           \
    X(merge)            \
    X(import_file)      \
    X(export_file)      \
    X(append_insight)   \
    X(check_store)      \
    X(prune)

#define DECLARE_TOOL(name) extern const Tool tool_##name;
TOOL_LIST(DECLARE_TOOL)

#define TOOL_ADDRESS(name) &tool_##name,
const Tool *const tool_table[] = {TOOL_LIST(TOOL_ADDRESS) nullptr};

static const Param scope_params[] = {
    {.name = "database",
     .type = PARAM_STRING,
     .omit_description = true,
     .help = "A name from list_databases. Optional when there is only one."},
    {.name = "branch",
     .type = PARAM_STRING,
     .omit_description = true,
     .help = "A branch to work on. The default, main, is the real file."},
};

const Tool *tool_find(const char *name)
{
    for (const Tool *const *tool = tool_table; *tool; tool++)
        if (strcmp((*tool)->name, name) == 0)
            return *tool;
    return nullptr;
}

bool tool_exists_in_mcp(const char *name)
{
    const Tool *tool = tool_find(name);
    return tool && !tool->is_hidden_from_mcp;
}

bool tool_is_enabled(const Tool *tool, const Settings *settings)
{
    assert(tool->effect && tool->scope);
    return tool->effect == EFFECT_READS || !settings->read_only;
}

bool tool_modifies_database(const Tool *tool)
{
    return tool->effect != EFFECT_READS && tool->write_target != WRITE_TARGET_OUTPUT_FILE;
}

const Param *tool_get_param(const Tool *tool, size_t index)
{
    size_t own_count = 0;
    while (tool->params && tool->params[own_count].name)
        own_count++;
    if (index < own_count)
        return &tool->params[index];
    size_t scope_count = (size_t)(tool->scope - SCOPE_SERVER);
    return index - own_count < scope_count ? &scope_params[index - own_count] : nullptr;
}

int tool_find_param(const Tool *tool, const char *name)
{
    const Param *param;
    for (size_t i = 0; (param = tool_get_param(tool, i)); i++)
        if (strcmp(param->name, name) == 0)
            return (int)i;
    return -1;
}

static void write_property(Buffer *out, const Param *param)
{
    /* No schema for mixed-type values is accepted by every client, so PARAM_SQL_VALUES is
     * advertised as a string that contains JSON. */
    static const char *const type_names[] = {
        [PARAM_STRING] = "string",     [PARAM_INTEGER] = "integer",   [PARAM_BOOLEAN] = "boolean",
        [PARAM_STRING_LIST] = "array", [PARAM_SQL_VALUES] = "string",
    };

    json_open_object(out, param->name);
    json_write_string(out, "type", type_names[param->type]);
    if (param->type == PARAM_STRING_LIST) {
        json_open_object(out, "items");
        json_write_string(out, "type", "string");
        json_close_object(out);
    }
    if (param->choices) {
        json_open_array(out, "enum");
        for (const char *const *choice = param->choices; *choice; choice++)
            json_write_string(out, nullptr, *choice);
        json_close_array(out);
    }
    if (param->help && !param->omit_description)
        json_write_string(out, "description", param->help);
    json_close_object(out);
}

static void write_input_schema(Buffer *out, const Tool *tool)
{
    Buffer required = {};
    const Param *param = nullptr;

    json_open_object(out, "inputSchema");
    json_write_string(out, "type", "object");
    json_open_object(out, "properties");
    for (size_t i = 0; (param = tool_get_param(tool, i)); i++) {
        write_property(out, param);
        if (param->required)
            json_write_string(&required, nullptr, param->name);
    }
    json_close_object(out);
    if (required.length > 0) {
        json_open_array(out, "required");
        json_write_raw(out, nullptr, required.data, required.length);
        json_close_array(out);
    }
    json_close_object(out);
    buffer_free(&required);
}

static void write_annotations(Buffer *out, const Tool *tool)
{
    json_open_object(out, "annotations");
    json_write_bool(out, "readOnlyHint", tool->effect == EFFECT_READS);
    json_write_bool(out, "destructiveHint", tool->effect == EFFECT_WRITES);
    json_write_bool(out, "idempotentHint", tool->effect == EFFECT_READS);
    json_write_bool(out, "openWorldHint", false);
    json_close_object(out);
}

void tool_write_mcp_list(Buffer *out, const char *key, const Settings *settings)
{
    json_open_array(out, key);
    for (const Tool *const *tool = tool_table; *tool; tool++) {
        if ((*tool)->is_hidden_from_mcp || !tool_is_enabled(*tool, settings) ||
            ((*tool)->requires_files_directory && !settings->files_dir))
            continue;
        json_open_object(out, nullptr);
        json_write_string(out, "name", (*tool)->name);
        json_write_string(out, "title", (*tool)->title);
        json_write_string(out, "description", (*tool)->summary);
        write_input_schema(out, *tool);
        write_annotations(out, *tool);
        json_close_object(out);
    }
    json_close_array(out);
}

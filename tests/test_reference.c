/* docs/tools.md is generated from the tool registry. After changing a tool, regenerate it with
 *
 *     UPDATE_DOCS=1 make test T=reference */
#include "support/support.h"

#include "tools/tool.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char PAGE_PATH[] = "docs/tools.md";
static char project_directory[PATH_MAX]; /* The working directory in which make starts the tests. */

static const char INTRODUCTION[] =
    "# Tools\n"
    "\n"
    "<!-- Generated from the tool registry by `UPDATE_DOCS=1 make test T=reference`. -->\n"
    "\n"
    "A result is one block of compact JSON of at most `--max-bytes` bytes. It may include "
    "`warnings`, an array of strings. An error is `{\"error\":{\"code\",\"message\",\"hint\"}}`, "
    "where `hint` is the suggested next step. A truncated list has `truncated` and `nextOffset`: "
    "repeat the call with that `offset`.\n"
    "\n"
    "Numbers, booleans and arrays may be sent as strings. An optional argument that is null or "
    "empty is treated as absent. An unknown argument is an error.\n"
    "\n"
    "## Naming a database\n"
    "\n"
    "`database` is a name from `list_databases`, a path relative to an allowed directory, or an "
    "absolute path. After symlinks are resolved, it must be an allowed file or be under an allowed "
    "directory; these are the paths passed to localdb. Paths of localdb's snapshots, and of a "
    "database's `-wal`, `-shm` and `-journal` files, are rejected.\n"
    "\n"
    "Databases in a directory are detected by content, regardless of file name. The search stops "
    "at 50,000 entries or 5,000 databases. It skips `.git`, `.hg`, `.venv`, `__pycache__` and "
    "`node_modules`, but a database in those directories can still be named by path.\n"
    "\n"
    "## Values\n"
    "\n"
    "Results and `params` use the same encoding.\n"
    "\n"
    "| SQLite value | JSON |\n"
    "|---|---|\n"
    "| NULL, text, an integer within ±2^53 | `null`, `\"nut\"`, `7` |\n"
    "| A finite real, always with a decimal point or an exponent | `7.0`, `0.30000000000000004` |\n"
    "| A larger integer | `{\"int\":\"9007199254740993\"}` |\n"
    "| An infinite real | `{\"real\":\"Inf\"}`, `{\"real\":\"-Inf\"}` |\n"
    "| A blob | `{\"blob\":\"00ff10\"}` |\n"
    "| Text that is not valid UTF-8 | `{\"textHex\":\"636166e9\"}` |\n"
    "| A truncated value, with its full size in bytes; rejected as a parameter | "
    "`{\"text\":\"abc\",\"cutFrom\":90000}`, and likewise `blob` and `textHex` |\n"
    "\n"
    "If `params` is an array, each `?` binds the next value, across all statements, and `?3` or "
    "`$3` binds the third. If it is an object, `:name`, `@name` and `$name` bind the member "
    "`name`. `true` and `false` bind as 1 and 0. Every parameter must have a value, and every "
    "value must be used. Pass text that contains a NUL as `textHex`.\n"
    "\n"
    "## Resources\n"
    "\n"
    "| URI | Content |\n"
    "|---|---|\n"
    "| `schema://NAME` | The CREATE statements of a database. NAME is percent-encoded |\n"
    "| `memo://insights` | The memo of each database |\n";

static void append_param(Buffer *page, const Param *param)
{
    static const char *const type_names[] = {
        [PARAM_STRING] = "string",
        [PARAM_INTEGER] = "integer",
        [PARAM_BOOLEAN] = "boolean",
        [PARAM_STRING_LIST] = "array of strings",
        [PARAM_SQL_VALUES] = "array or object",
    };
    buffer_format(page, "| `%s` | %s", param->name, param->choices ? "" : type_names[param->type]);
    for (size_t i = 0; param->choices && param->choices[i]; i++)
        buffer_format(page, "%s`%s`", i ? ", " : "", param->choices[i]);
    assert_non_null(param->help);
    buffer_format(page, "%s | %s |\n", param->required ? ", required" : "", param->help);
}

static void append_tool(Buffer *page, const Tool *tool)
{
    assert_true(tool->summary && tool->example && tool->result);
    buffer_format(page, "\n## `%s`\n\n%s%s%s\n\n", tool->name, tool->summary,
                  tool->is_hidden_from_mcp ? " Not offered over MCP." : "",
                  tool->effect == EFFECT_READS ? "" : " Not available with `--read-only`.");
    buffer_append_string(page, "| Argument | Type | Description |\n|---|---|---|\n");
    for (size_t i = 0; tool_get_param(tool, i); i++)
        append_param(page, tool_get_param(tool, i));
    buffer_format(page, "\nResult: %s\n\n```json\n%s\n```\n", tool->result, tool->example);
}

static void test_reference_page_matches_registry(void **)
{
    Buffer page = {};
    buffer_append_string(&page, INTRODUCTION);
    for (const Tool *const *tool = tool_table; *tool; tool++)
        append_tool(&page, *tool);

    const char *path = scratch_format("%s/%s", project_directory, PAGE_PATH);
    if (getenv("UPDATE_DOCS"))
        scratch_write(path, page.data, page.length);
    bool is_current = strcmp(scratch_read(nullptr, path), buffer_get_string(&page)) == 0;
    buffer_free(&page);
    if (!is_current)
        fail_msg("%s is out of date: run UPDATE_DOCS=1 make test T=reference", PAGE_PATH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_reference_page_matches_registry),
    };
    if (!getcwd(project_directory, sizeof project_directory))
        return 1;
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

#include "support/config_fixture.h"

#include <string.h>

void write_config_file(const char *format, ...)
{
    Buffer formatted = {};
    va_list arguments;

    va_start(arguments, format);
    buffer_vformat(&formatted, format, arguments);
    va_end(arguments);
    const char *json = json_replace_backticks(buffer_get_string(&formatted));
    scratch_write("c.json", json, strlen(json));
    buffer_free(&formatted);
}

void write_policy_config(const char *members)
{
    write_config_file("{`databases`:{`shop`:{`environments`:{`prod`:{`path`:`a.db`,%s}}}}}",
                      members);
}

Server *start_server_with_policy(const char *flags, const char *members)
{
    write_policy_config(members);
    return server_start(scratch_format("--config c.json %s .", flags));
}

const cJSON *call_sql_tool(Server *server, const char *tool, const char *database, const char *sql)
{
    scratch_set_case_label("%s on %s: %s", tool, database, sql);
    return server_call(server, tool, "{`database`:%s,`sql`:%s}", json_quote_string(database),
                       json_quote_string(sql));
}

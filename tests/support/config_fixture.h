/* config_fixture.h: configuration files for tests. Backticks are replaced with double quotes. */
#ifndef SUPPORT_CONFIG_FIXTURE_H
#define SUPPORT_CONFIG_FIXTURE_H

#include "support/support.h"

/* Writes the formatted string to "c.json". */
void write_config_file(const char *format, ...) PRINTF_LIKE(1, 2);

/* Writes a configuration with one environment, shop/prod on "a.db", with the JSON `members` added.
 */
void write_policy_config(const char *members);

/* Calls write_policy_config(), and starts a server with `flags` on it and the scratch directory. */
Server *start_server_with_policy(const char *flags, const char *members);

/* Calls `tool` with the arguments `database` and `sql`. */
const cJSON *call_sql_tool(Server *server, const char *tool, const char *database, const char *sql);

#endif

#ifndef CONSOLE_DEMO_H
#define CONSOLE_DEMO_H

#include "context.h"

/* Sets `console->demo_name` to a served database that `demo_sql` created. If there is no database,
 * no path was given and the console is writable, first runs `demo_sql` on ":memory:". Fails with
 * the error of a tool call. */
[[nodiscard]] bool console_init_demo(Console *console, const char *demo_sql, Error *err);

#endif

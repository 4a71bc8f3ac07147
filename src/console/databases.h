#ifndef CONSOLE_DATABASES_H
#define CONSOLE_DATABASES_H

#include "http/exchange.h"

/* Moves the file at `source_path` into the databases directory as `name`, or creates an empty
 * database there if `source_path` is nullptr. Serves it, and responds with its listed name. Fails
 * with READ_ONLY, BAD_ARGUMENT (`name` is nullptr or invalid), CONFLICT (`name` exists), BAD_FILE,
 * or the error from opening it; no new file then remains. */
[[nodiscard]] bool console_add_database_file(HttpExchange *exchange, const char *name,
                                             const char *source_path, Error *err);

#endif

#ifndef CONSOLE_ROUTES_H
#define CONSOLE_ROUTES_H

#include "context.h"
#include "http/router.h"

/* Returns the console's routes and authentication. `console` must outlive the result. */
HttpApplication console_create_application(Console *console);

#endif

/* session_private.h: the session state that the files of this module share. */
#ifndef DISPATCH_SESSION_PRIVATE_H
#define DISPATCH_SESSION_PRIVATE_H

#include "audit.h"
#include "database_cache.h"
#include "dispatch/session.h"

struct Session {
    const Settings *settings;
    void (*on_config_change)(JsonSpan config_json);
    Workspace workspace;
    DatabaseCache databases;
    AuditLog audit_log;

    /* State of the current call. */
    Arena arena;
    const char *database_name; /* Its path or configured name; null until it is resolved. */
};

/* Calls workspace_reload(), and reports a new configuration to `on_config_change`. Every entry
 * point calls this first. */
[[nodiscard]] bool session_reload_config(Session *session, Warnings *warnings, Error *err);

/* Returns a request that has no database and no output yet. */
Request session_create_request(Session *session);

#endif

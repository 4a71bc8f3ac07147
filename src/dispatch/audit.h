/* audit.h: the audit log, with one JSON line per call. It records no SQL parameters, result rows or
 * error messages, because these can contain user data. */
#ifndef DISPATCH_AUDIT_H
#define DISPATCH_AUDIT_H

#include "base/platform.h"
#include "config/config.h"
#include "dispatch/call.h"
#include "tools/tool.h"

/* Initialize with {}. */
typedef struct {
    AppendFile *file;
    FileMetadata file_metadata; /* Detects that another process has rotated `file`. */
    Buffer line;
    bool has_warned;
} AuditLog;

typedef struct {
    const Call *call;
    const char *database; /* Its path or configured name; null if it was not resolved. */
    ErrorCode code;
    const ToolReport *report; /* Null if the tool did not return. */
    double elapsed_seconds;
} AuditEntry;

/* Appends `entry`. A write error is logged to stderr once, and does not fail the call. */
void audit_record(AuditLog *log, const AuditSettings *settings, const AuditEntry *entry);

/* True if the log or a rotated file has a line with SQL for `database`, or cannot be read. */
bool audit_has_sql(const AuditSettings *settings, const char *database);

void audit_close(AuditLog *log);

#endif

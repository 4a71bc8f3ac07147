/* audit_file.h: the file names of the audit log, for its readers. */
#ifndef DISPATCH_AUDIT_FILE_H
#define DISPATCH_AUDIT_FILE_H

/* Returns true if the file `name` is a rotated part of the log `log_name`. Both are base names.
 * Rotated names sort oldest first. */
bool audit_is_rotated_name(const char *name, const char *log_name);

#endif

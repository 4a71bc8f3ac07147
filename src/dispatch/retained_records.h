/* retained_records.h: the files outside a database's store that can hold its data. */
#ifndef DISPATCH_RETAINED_RECORDS_H
#define DISPATCH_RETAINED_RECORDS_H

#include "tools/tool.h"

/* Removes abandoned temporary files from the data directory. Adds a warning for each record that
 * pruning must not delete and that may hold data of the database of `req`: stores whose database
 * is missing, pending approvals, the audit log, saved conversations, and temporary files that may
 * be in use. */
void retained_records_report(const Request *req);

#endif

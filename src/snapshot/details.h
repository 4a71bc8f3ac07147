/* details.h: the catalog's `operation_details` table.
 *
 * Both checksums of a row cover the id and the tag of its operation, so a row is never attributed
 * to a later operation that reuses the id. */
#ifndef SNAPSHOT_DETAILS_H
#define SNAPSHOT_DETAILS_H

#include "snapshot/history.h"

/* Conditions on a row of `operation_details` joined with its row of `operation`. */
#define DETAILS_ARE_VALID "details_checksum IS checksum(operation.id, tag, renames, tables)"
#define SCRIPTS_ARE_VALID "scripts_checksum IS checksum(operation.id, tag, scripts)"

#define DELETE_ORPHANED_DETAILS \
    "DELETE FROM operation_details WHERE id NOT IN (SELECT id FROM operation)"

/* Inserts or replaces the row of `operation`. Requires a transaction. */
[[nodiscard]] bool details_add(Store *store, const Operation *operation,
                               const OperationDetails *details, Error *err);

#endif

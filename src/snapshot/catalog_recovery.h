/* catalog_recovery.h: rebuilds a structurally corrupt catalog. */
#ifndef SNAPSHOT_CATALOG_RECOVERY_H
#define SNAPSHOT_CATALOG_RECOVERY_H

#include "snapshot/store.h"

/* Moves the catalog to a quarantine directory, and copies its readable rows into a new catalog.
 * On entry, `err` describes the corruption, which is logged. Requires the lock. */
[[nodiscard]] bool catalog_recover(Store *store, Error *err);

#endif

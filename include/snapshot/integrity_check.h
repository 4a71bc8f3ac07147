/* integrity_check.h: verifies every stored byte once, and reports which states can be restored. */
#ifndef SNAPSHOT_INTEGRITY_CHECK_H
#define SNAPSHOT_INTEGRITY_CHECK_H

#include "snapshot/store.h"

typedef LIST(StateId) StateIds;

/* Initialize with {}. The caller frees the `items` of both lists, which are in ascending order. */
typedef struct {
    StateIds valid_states;
    StateIds corrupt_states;
    int64_t corrupt_operation_count;
    bool was_catalog_valid;       /* If false, this check rebuilt it from its readable rows. */
    bool has_quarantined_catalog; /* This or an earlier recovery moved a corrupt catalog. */
} IntegrityReport;

/* Fills *report, and leaves `store` open for reading. Corruption is reported in *report, and is not
 * a failure. */
[[nodiscard]] bool store_check_integrity(IntegrityReport *report, Store *store, Error *err);

#endif

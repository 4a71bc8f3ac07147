/* retained_data.h: reports the parts of a store that can hold deleted data after pruning. */
#ifndef SNAPSHOT_RETAINED_DATA_H
#define SNAPSHOT_RETAINED_DATA_H

#include "base/string_utils.h"
#include "snapshot/store.h"

/* Adds a warning each for the branches, the notes, and the files that no state references. */
[[nodiscard]] bool retained_data_report(Warnings *warnings, Store *store, Error *err);

#endif

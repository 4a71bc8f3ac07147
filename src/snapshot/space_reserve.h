/* space_reserve.h: a file in the data directory that holds disk space for pruning, because even a
 * deletion must write to the catalog's WAL. All stores share it. */
#ifndef SNAPSHOT_SPACE_RESERVE_H
#define SNAPSHOT_SPACE_RESERVE_H

#include "snapshot/store.h"

/* Creates the file, unless it exists or the disk has no space for it. */
void space_reserve_create(const Store *store);

void space_reserve_release(const Store *store);

#endif

/* scrub.h: verifies the stored pages of main's head in short slices, to find corruption that left
 * the metadata of the store's files unchanged. After it finds any, the next capture stores a new
 * base. The position is saved in the lock file, so successive processes continue one pass. */
#ifndef SNAPSHOT_SCRUB_H
#define SNAPSHOT_SCRUB_H

#include "snapshot/store.h"

/* Verifies one slice, unless the next pass is not yet due. A slice has at least 256 KB, and then
 * ends after `max_seconds`, or after 5% of the time since the previous slice. Returns the seconds
 * until the next slice is due, or INFINITY if the pass has ended. Requires the lock. */
double scrub_verify_slice(Store *store, double max_seconds);

/* Ends the current pass, because every page of the head was just written or verified. Requires the
 * lock. */
void scrub_end_pass(Store *store);

#endif

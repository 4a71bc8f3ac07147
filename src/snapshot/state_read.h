/* state_read.h: reads a stored state without verification. */
#ifndef SNAPSHOT_STATE_READ_H
#define SNAPSHOT_STATE_READ_H

#include "snapshot/state.h"

/* Like state_open(), but verifies no checksum. Use it only for comparison, where a corrupt page
 * compares as different and is therefore stored again. */
[[nodiscard]] bool state_open_unchecked(PageSource **out, Store *store, StateId id, Error *err);

#endif

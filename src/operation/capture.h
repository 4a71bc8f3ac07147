/* capture.h: the single entry point for storing the external changes to a repository's file. */
#ifndef OPERATION_CAPTURE_H
#define OPERATION_CAPTURE_H

#include "operation/repository.h"
#include "snapshot/capture.h"

/* Stores the changes to the database file since the last capture. Unless `out` is null, sets *out
 * to the head state of main. Requires the store's lock. See capture_database() for `mode`. */
[[nodiscard]] bool repository_capture(StateId *out, Repository *repo, CaptureMode mode, Error *err);

#endif

/* replacement.h: detects that the file holds a different database than at the previous capture. */
#ifndef SNAPSHOT_REPLACEMENT_H
#define SNAPSHOT_REPLACEMENT_H

#include "file_identity.h"
#include "snapshot/store.h"

/* Sets *is_replaced to true if `pages`, whose metadata is `identity`, is a different database than
 * state `previous`. On failure, *is_replaced is what the metadata alone indicates. */
[[nodiscard]] bool replacement_detect(bool *is_replaced, Store *store, StateId previous,
                                      PageSource *pages, const FileIdentity *identity, Error *err);

#endif

/* pagination.h: runs a read so that the server sends only the requested rows, without loss of
 * precision. */
#ifndef REMOTE_PAGINATION_H
#define REMOTE_PAGINATION_H

#include "result_set.h"

/* Runs `command`, the validated form of `query`, in the current transaction. `query->offset` and
 * `query->max_rows` are applied only if `is_select`. Fails like remote_execute(), and with
 * QUERY_ERROR for a SELECT without columns. */
[[nodiscard]] bool pagination_execute(RemoteRows *out, Remote *remote, RemoteCommand command,
                                      bool is_select, const RemoteQuery *query, Error *err);

#endif

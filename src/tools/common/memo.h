/* memo.h: reads a database's insight memo within a size limit. */
#ifndef TOOLS_COMMON_MEMO_H
#define TOOLS_COMMON_MEMO_H

#include "tools/tool.h"

/* Appends to `out` the newest lines of the memo of `repo` whose JSON encoding fits in `max_bytes`,
 * after a notice if older lines were omitted. Fails if the memo cannot be read. */
[[nodiscard]] bool memo_append_newest(Buffer *out, Repository *repo, size_t max_bytes, Error *err);

#endif

/* tabulate.h: converts the tabular parts of a reply to rows for a RowSink. */
#ifndef CLI_RENDER_TABULATE_H
#define CLI_RENDER_TABULATE_H

#include "db/rows.h"

/* Returns true if `json` is an object with `columns` and `rows`, or an array of objects, whose keys
 * are the columns. */
bool tabulate_is_table(JsonSpan json);

/* Sends the header and rows of `json` to `sink`. With `is_human_readable`, the keys of objects are
 * split into words and nulls are blank. Fails only if `sink` fails. */
[[nodiscard]] bool tabulate_write_rows(const RowSink *sink, JsonSpan json, bool is_human_readable,
                                       Error *err);

#endif

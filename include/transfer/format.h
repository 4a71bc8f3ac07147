/* format.h: the file formats of import and export. */
#ifndef TRANSFER_FORMAT_H
#define TRANSFER_FORMAT_H

#include "base/error.h"

typedef enum { FORMAT_CSV, FORMAT_TSV, FORMAT_JSON, FORMAT_JSONL, FORMAT_SQLITE } FileFormat;

/* In FileFormat order. Excludes FORMAT_SQLITE, which is export-only. */
#define ROW_FORMAT_NAMES "csv", "tsv", "json", "jsonl"

/* Sets `*out` from the extension of `path`. Fails with ERR_BAD_ARGUMENT if it is unknown. */
[[nodiscard]] bool format_detect_from_path(FileFormat *out, const char *path, Error *err);

#endif

/* import.h: loads the rows of a file into a table, through the write pipeline.
 *
 * Invariant: an import is atomic, its memory use is independent of the file size, and ambiguous
 * input is rejected. Checked by: tests/test_import.c, tests/test_round_trip.c. */
#ifndef TRANSFER_IMPORT_H
#define TRANSFER_IMPORT_H

#include "config/config.h"
#include "operation/write.h"
#include "transfer/format.h"

typedef enum { IMPORT_APPEND, IMPORT_UPSERT, IMPORT_REPLACE } ImportMode;

/* A CSV option that is zero is detected from the file. */
typedef struct {
    const char *path; /* Already validated against the path allowlist. */
    const char *table;
    ImportMode mode;
    FileFormat format;
    const char *encoding; /* An iconv encoding name, or nullptr for UTF-8. */
    StringSlice disabled_keywords;

    /* CSV and TSV only. */
    char delimiter;
    char decimal_separator;
    int64_t header_line;
    bool has_no_header;
    bool is_verbatim; /* Import every field as TEXT, unmodified. */
} ImportOptions;

/* Sets `*row_count` to the number of rows in the file. The caller frees `*out`, also on failure.
 * Fails with ERR_BAD_FILE for malformed or ambiguous content, ERR_NOT_FOUND for a missing file or
 * upsert table, ERR_BAD_ARGUMENT, ERR_LIMIT_EXCEEDED, or an error of the write pipeline. */
[[nodiscard]] bool import_file(WriteResult *out, int64_t *row_count, Repository *repo,
                               const ImportOptions *options, const WriteOptions *write_options,
                               Error *err);

#endif

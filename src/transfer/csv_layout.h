/* csv_layout.h: detects the delimiter, header line and quoting style from the first records. */
#ifndef TRANSFER_CSV_LAYOUT_H
#define TRANSFER_CSV_LAYOUT_H

#include "csv_read.h"
#include "transfer/import.h"

typedef struct {
    char delimiter;
    bool skips_spaces;      /* A space follows each delimiter. */
    bool quotes_all_fields; /* If set, quotes do not indicate TEXT. */
    int64_t first_line; /* Line number of the header, or of the first row if there is no header. */
} CsvLayout;

/* Fills `*out` from `options` and detects the rest from `input`. Fails with ERR_BAD_FILE if the
 * file is empty or its layout is ambiguous. */
[[nodiscard]] bool csv_layout_detect(CsvLayout *out, InputStream *input,
                                     const ImportOptions *options, Warnings *warnings, Error *err);

#endif

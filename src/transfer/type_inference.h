/* type_inference.h: the first pass over a file, which collects type statistics per column. */
#ifndef TRANSFER_TYPE_INFERENCE_H
#define TRANSFER_TYPE_INFERENCE_H

#include "number.h"
#include "source.h"

/* The decimal separator is unknown during the scan, so each field is parsed with both. */
enum { DECIMAL_POINT, DECIMAL_COMMA, DECIMAL_SEPARATOR_COUNT };
static constexpr char DECIMAL_SEPARATORS[] = ".,";

/* The first value of a category, for use in a message. `line` is 0 if there was none. */
typedef struct {
    int64_t line;
    char string[48];
} SampleValue;

typedef struct {
    unsigned type_mask;                    /* 1 << type for each SQLite type seen, except NULL. */
    int64_t number_count;                  /* Fields that are NUMBER_EXACT or NUMBER_LOSSY. */
    bool has_wide_integer;                 /* An integer fails number_fits_in_double(). */
    SampleValue separator_specific_number; /* Parses with this separator only. */
    SampleValue lossy_number;
    SampleValue non_numeric;
} TypeStats;

typedef struct {
    int64_t non_null_count;
    TypeStats by_separator[DECIMAL_SEPARATOR_COUNT];
    SampleValue ambiguous_number; /* Parses to a different value with each separator. */
    SampleValue padded_text;      /* Has leading or trailing spaces. */
} ColumnStats;

typedef struct {
    ColumnStats *columns; /* One per source column, in the source's arena. */
    int64_t row_count;
    unsigned char hash[crypto_generichash_BYTES];
} FileStats;

/* Rewinds `source`, reads every row and hashes the file. Fails as source_read_row(). */
[[nodiscard]] bool type_inference_scan(FileStats *out, ImportSource *source, Error *err);

/* Parses `text`, ignoring surrounding spaces, with DECIMAL_SEPARATORS[separator_index]. */
NumberClass type_inference_parse_number(Value *out, const Value *text, int separator_index);

#endif

/* config_reader.h: a pull parser for the configuration file, whose errors have a line and column.
 *
 * Besides JSON it accepts a BOM, comments (JSON_DIALECT_HASH_COMMENTS) and trailing commas. Every
 * function that returns false has filled the reader's `err` with BAD_FILE. Returned strings are
 * allocated in the reader's arena. */
#ifndef CONFIG_CONFIG_READER_H
#define CONFIG_CONFIG_READER_H

#include "base/string_slice.h"
#include "json/tokenizer.h"

#include <stdint.h>

typedef struct {
    const char *start; /* The first byte after the BOM. */
    JsonTokenizer tokenizer;
    JsonToken token; /* The next unconsumed token. */
    /* Where config_report_error() locates an error: the start of the last token examined. A caller
     * may restore an earlier value. */
    const char *error_position;
    const char *key;     /* The most recently read key. */
    bool omits_position; /* Errors have no line and column. */
    Arena *arena;
    Error *err;
} ConfigReader;

/* Borrows `json`, `arena` and `err`. Fails if `json` contains a NUL. */
[[nodiscard]] bool config_reader_init(ConfigReader *out, Arena *arena, const char *json,
                                      size_t length, Error *err);
/* Fails unless only whitespace and comments remain. */
[[nodiscard]] bool config_reader_finish(ConfigReader *reader);

/* Reads an object, calling `read_member` to read the value of each `reader->key`. Rejects duplicate
 * keys. */
typedef bool ConfigMemberCallback(ConfigReader *reader, void *context);
[[nodiscard]] bool config_read_object(ConfigReader *reader, ConfigMemberCallback *read_member,
                                      void *context);

/* Sets *out to the index of `reader->key` in the nullptr-terminated array `choices`. */
[[nodiscard]] bool config_match_key(int *out, ConfigReader *reader, const char *const *choices);

/* Rejects a string that is empty or contains a control character. */
[[nodiscard]] bool config_read_string(const char **out, ConfigReader *reader);
/* Reads a string, and sets *out to its index in the nullptr-terminated array `choices`. */
[[nodiscard]] bool config_read_enum(int *out, ConfigReader *reader, const char *const *choices);
[[nodiscard]] bool config_read_bool(bool *out, ConfigReader *reader);
/* `min` and `max` are inclusive. */
[[nodiscard]] bool config_read_number(double *out, ConfigReader *reader, double min, double max);
[[nodiscard]] bool config_read_integer(int64_t *out, ConfigReader *reader, double min, double max);

/* Reads an array of strings, calling `validate` on each unless it is nullptr. A nullptr follows the
 * last item of *out. */
typedef bool ConfigStringValidator(ConfigReader *reader, const char *string);
[[nodiscard]] bool config_read_strings(StringSlice *out, ConfigReader *reader,
                                       ConfigStringValidator *validate);

/* Fills the reader's `err` with BAD_FILE and the line and column of `error_position`. Returns
 * false. */
bool config_report_error(ConfigReader *reader, const char *hint, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif

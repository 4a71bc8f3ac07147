/* editor.h: reads and edits JSONC documents (JSON with an optional BOM, comments and trailing
 * commas), preserving their comments and formatting.
 *
 * Checked by: tests/fuzz/fuzz_client_file.c and tests/fuzz/fuzz_rewrite.c. */
#ifndef JSON_EDITOR_H
#define JSON_EDITOR_H

#include "json/json.h"

/* Returns a NUL-terminated copy of `document` with its BOM, its trailing commas and the comments of
 * `dialect` replaced by spaces, so that byte offsets are unchanged. The caller frees it. */
char *jsonc_convert_to_strict(const char *document, size_t length, JsonDialect dialect);

/* Parses `document` in JSON_DIALECT_COMMENTS. A document without a value counts as an empty object.
 * Fails with BAD_FILE unless it is one object. The caller passes *out to cJSON_Delete(), after a
 * failure too. */
[[nodiscard]] bool jsonc_parse(cJSON **out, const Buffer *document, Error *err);

/* Sets the member of `document` at the nullptr-terminated path `keys` to `value`, which is JSON
 * text, and creates missing objects on the path. No existing byte outside that member's value is
 * removed or modified. Fails as jsonc_parse() does, and with BAD_FILE if a member on the path is
 * not an object or its key is written with escapes. */
[[nodiscard]] bool jsonc_set_member(Buffer *document, const char *const *keys, const char *value,
                                    Error *err);

/* Appends to `out` a copy of `document` that is edited to equal `target`, an object from
 * json_parse(). `document` is empty, or a valid object in JSON_DIALECT_HASH_COMMENTS.
 *
 * A member whose value is unchanged is copied byte for byte. A comment is dropped only with the
 * member that it is above or beside, or with a replaced value that contains it. */
void jsonc_update_document(Buffer *out, const Buffer *document, const cJSON *target);

#endif

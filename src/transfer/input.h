/* input.h: reads a file through a sliding window of valid UTF-8, without the BOM. */
#ifndef TRANSFER_INPUT_H
#define TRANSFER_INPUT_H

#include "base/buffer.h"
#include "base/encoding.h"
#include "base/platform.h"

#include <sodium.h>
#include <stdio.h>

constexpr int INPUT_MAX_ROW_MB = 64;

typedef struct {
    const char *cursor;             /* The caller advances it past consumed bytes. */
    const char *end;                /* Points to a NUL terminator. */
    bool is_eof;                    /* `end` is the end of the file. */
    int64_t line;                   /* 1-based line of `cursor`; the caller updates it. */
    crypto_generichash_state *hash; /* If set, is updated with every byte read. */

    /* Private. */
    const char *path;
    const char *encoding;
    FILE *file;
    FileMetadata metadata;
    Encoding *converter;
    Buffer undecoded;
    Buffer window;
    uint64_t bytes_read;
    bool has_checked_bom;
    bool has_decode_error; /* The bytes after `end` cannot be decoded. */
} InputStream;

/* `path` and `encoding` (nullptr for UTF-8) are borrowed. Call input_close() even on failure. Fails
 * with ERR_NOT_FOUND, ERR_BAD_FILE, or ERR_BAD_ARGUMENT for an unknown `encoding`. */
[[nodiscard]] bool input_open(InputStream *input, const char *path, const char *encoding,
                              Error *err);
void input_rewind(InputStream *input);

/* Discards the bytes before `cursor` and reads more, which invalidates pointers into the window.
 * Fails with ERR_BAD_FILE on a read or decode error, and with ERR_LIMIT_EXCEEDED if
 * INPUT_MAX_ROW_MB are unconsumed. */
[[nodiscard]] bool input_refill(InputStream *input, Error *err);

/* Fails with ERR_BAD_FILE if the file's metadata changed since input_open(). */
[[nodiscard]] bool input_check_unchanged(const InputStream *input, Error *err);

/* Sets ERR_BAD_FILE for an empty file and returns false. */
bool input_set_empty_error(const InputStream *input, Error *err);

void input_close(InputStream *input);

#endif

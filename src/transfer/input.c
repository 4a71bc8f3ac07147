#include "input.h"

#include "base/deadline.h"
#include "base/string_utils.h"

#include <errno.h>
#include <string.h>

constexpr size_t READ_CHUNK_BYTES = 1 << 16;
constexpr size_t MAX_CHARACTER_BYTES = 4;
constexpr size_t MAX_ROW_BYTES = (size_t)INPUT_MAX_ROW_MB << 20;

static bool set_read_error(const InputStream *input, Error *err)
{
    return error_set(err, errno == ENOENT ? ERR_NOT_FOUND : ERR_BAD_FILE,
                     "Check the path and its permissions.", "cannot read `path` '%s': %s",
                     input->path, strerror(errno));
}

bool input_open(InputStream *input, const char *path, const char *encoding, Error *err)
{
    *input = (InputStream){.path = path, .cursor = "", .line = 1};
    platform_stat(&input->metadata, path);
    input->encoding = encoding;
    if (encoding && !(input->converter = encoding_open(encoding)))
        return error_set(err, ERR_BAD_ARGUMENT,
                         "Use a name such as windows-1252, ISO-8859-15, Shift_JIS or UTF-16.",
                         "unknown {param:encoding} '%s'", encoding);
    input->file = fopen(path, "rb");
    if (!input->file)
        return set_read_error(input, err);
    input_rewind(input);
    return true;
}

void input_rewind(InputStream *input)
{
    (void)fseek(input->file, 0, SEEK_SET);
    if (input->encoding)
        encoding_reset(input->converter);
    input->undecoded.length = input->window.length = input->bytes_read = 0;
    input->cursor = input->end = buffer_get_string(&input->window);
    input->is_eof = input->has_decode_error = input->has_checked_bom = false;
    input->line = 1;
}

static size_t get_valid_utf8_length(const char *bytes, size_t length)
{
    size_t offset = 0;
    for (size_t size = 1; offset < length && size > 0; offset += size) {
        uint64_t word = UINT64_MAX;
        if (length - offset >= sizeof word)
            memcpy(&word, bytes + offset, sizeof word);
        size = word & UINT64_C(0x8080808080808080)
                   ? utf8_get_character_length(bytes + offset, length - offset)
                   : sizeof word;
    }
    return offset;
}

/* Decodes `undecoded` into `window`. An incomplete trailing character stays in `undecoded`. */
static void decode_into_window(InputStream *input)
{
    Buffer *undecoded = &input->undecoded;
    size_t decoded_length;
    if (input->encoding) {
        decoded_length = encoding_decode(&input->window, &input->has_decode_error, input->converter,
                                         undecoded->data, undecoded->length);
    } else {
        decoded_length = get_valid_utf8_length(undecoded->data, undecoded->length);
        buffer_append(&input->window, undecoded->data, decoded_length);
        input->has_decode_error = undecoded->length - decoded_length >= MAX_CHARACTER_BYTES;
    }
    undecoded->length -= decoded_length;
    memmove(undecoded->data, undecoded->data + decoded_length, undecoded->length);
}

static bool read_chunk(InputStream *input, Error *err)
{
    char *destination = buffer_reserve(&input->undecoded, READ_CHUNK_BYTES);
    size_t byte_count = fread(destination, 1, READ_CHUNK_BYTES, input->file);
    if (ferror(input->file))
        return set_read_error(input, err);
    if (input->hash)
        crypto_generichash_update(input->hash, (const unsigned char *)destination, byte_count);
    input->undecoded.length += byte_count;
    input->bytes_read += byte_count;
    decode_into_window(input);
    input->has_decode_error |= byte_count == 0 && input->undecoded.length > 0;
    input->is_eof = byte_count == 0 && !input->has_decode_error;
    deadline_set_progress(input->hash ? "checking the file" : "importing rows", input->bytes_read,
                          input->metadata.size);
    return deadline_check(err);
}

static bool set_decode_error(const InputStream *input, Error *err)
{
    return error_set(
        err, ERR_BAD_FILE, "Pass the file's {param:encoding}, such as windows-1252 or UTF-16.",
        "line %lld is not valid %s: invalid byte %02X", (long long)input->line,
        input->encoding ? input->encoding : "UTF-8", (unsigned char)input->undecoded.data[0]);
}

bool input_refill(InputStream *input, Error *err)
{
    size_t unconsumed_length = (size_t)(input->end - input->cursor);
    if (input->has_decode_error)
        return set_decode_error(input, err);
    if (unconsumed_length >= MAX_ROW_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "Check that line for a missing closing quote.",
                         "the row on line %lld exceeds the limit of %d MB", (long long)input->line,
                         INPUT_MAX_ROW_MB);
    memmove(input->window.data, input->cursor, unconsumed_length);
    input->window.length = unconsumed_length;

    /* The parser restarts the row after each refill, so double the window to keep a long row linear
     * in time. */
    size_t target_length = MIN_OF(2 * unconsumed_length + MAX_CHARACTER_BYTES, MAX_ROW_BYTES);
    bool ok = true;
    while (ok && input->window.length < target_length && !input->is_eof && !input->has_decode_error)
        ok = read_chunk(input, err);
    input->cursor = buffer_get_string(&input->window);
    input->end = input->cursor + input->window.length;
    if (!input->has_checked_bom)
        input->cursor += utf8_get_bom_length(input->cursor, input->window.length);
    input->has_checked_bom = true;
    return ok;
}

bool input_check_unchanged(const InputStream *input, Error *err)
{
    FileMetadata current;
    platform_stat(&current, input->path);
    return memcmp(&current, &input->metadata, sizeof current) == 0 ||
           error_set(err, ERR_BAD_FILE,
                     "Nothing was imported. Retry when the file is no longer being written.",
                     "'%s' was modified during the import", input->path);
}

bool input_set_empty_error(const InputStream *input, Error *err)
{
    return error_set(err, ERR_BAD_FILE, "Check the program that wrote it.",
                     "the file '%s' is empty", input->path);
}

void input_close(InputStream *input)
{
    if (input->file)
        (void)fclose(input->file);
    encoding_close(input->converter);
    buffer_free(&input->undecoded);
    buffer_free(&input->window);
}

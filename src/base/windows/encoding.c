/* Decodes UTF-8, UTF-16, and single-byte and double-byte code pages. */
#include "base/encoding.h"

#include "win32.h"

#include "base/string_utils.h"

#include <stdlib.h>
#include <string.h>

/* Code page identifiers. The last is a pseudo code page: its byte order is taken from the BOM. */
constexpr UINT CODE_PAGE_UTF16LE = 1200;
constexpr UINT CODE_PAGE_UTF16BE = 1201;
constexpr UINT CODE_PAGE_UTF16_BOM = 1;

constexpr int MAX_CHARACTER_SIZE = 4;

struct Encoding {
    UINT initial_code_page;
    UINT code_page; /* Differs from `initial_code_page` after a BOM has been read. */
};

static UINT find_code_page(const char *name)
{
    /* '#' matches a number, which is added to `code_page`. */
    static const struct {
        const char *name;
        UINT code_page;
    } names[] = {
        {"UTF-8", CP_UTF8},
        {"UTF8", CP_UTF8},
        {"UTF-16", CODE_PAGE_UTF16_BOM},
        {"UTF-16LE", CODE_PAGE_UTF16LE},
        {"UTF-16BE", CODE_PAGE_UTF16BE},
        {"windows-#", 0},
        {"CP#", 0},
        {"IBM#", 0},
        {"ISO-8859-#", 28590},
        {"latin1", 28591},
        {"macintosh", 10000},
        {"KOI8-R", 20866},
        {"KOI8-U", 21866},
        {"Shift_JIS", 932},
        {"GBK", 936},
        {"GB2312", 936},
        {"EUC-KR", 949},
        {"Big5", 950},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t length = strcspn(names[i].name, "#");
        if (_strnicmp(name, names[i].name, length) != 0)
            continue;
        size_t digit_count = strspn(name + length, "0123456789");
        if (!name[length + digit_count] &&
            (names[i].name[length] ? digit_count > 0 && digit_count < 6 : !digit_count))
            return names[i].code_page + strtoul(name + length, nullptr, 10);
    }
    return 0;
}

static bool is_utf16(UINT code_page)
{
    return code_page == CODE_PAGE_UTF16_BOM || code_page == CODE_PAGE_UTF16LE ||
           code_page == CODE_PAGE_UTF16BE;
}

Encoding *encoding_open(const char *name)
{
    UINT code_page = find_code_page(name);
    CPINFO info;

    if (code_page != CP_UTF8 && !is_utf16(code_page) &&
        !(IsValidCodePage(code_page) && GetCPInfo(code_page, &info) && info.MaxCharSize <= 2))
        return nullptr;
    Encoding *encoding = memory_allocate(sizeof *encoding);
    *encoding = (Encoding){code_page, code_page};
    return encoding;
}

void encoding_reset(Encoding *encoding)
{
    encoding->code_page = encoding->initial_code_page;
}

static wchar_t read_code_unit(UINT code_page, const unsigned char *input)
{
    return (wchar_t)(code_page == CODE_PAGE_UTF16BE ? input[0] << 8 | input[1]
                                                    : input[1] << 8 | input[0]);
}

/* Returns the byte size of the first character of `input`, which may exceed `length`. */
static size_t get_character_size(UINT code_page, const unsigned char *input, size_t length)
{
    if (is_utf16(code_page))
        return length >= 2 && IS_HIGH_SURROGATE(read_code_unit(code_page, input)) ? 4 : 2;
    if (code_page != CP_UTF8)
        return IsDBCSLeadByteEx(code_page, *input) ? 2 : 1;
    size_t size = utf8_get_character_length((const char *)input, length);
    return size ? size : MAX_CHARACTER_SIZE;
}

static bool append_character(Buffer *out, UINT code_page, const unsigned char *input, int size)
{
    wchar_t units[2];
    int count = is_utf16(code_page) ? size / 2
                                    : MultiByteToWideChar(code_page, MB_ERR_INVALID_CHARS,
                                                          (const char *)input, size, units, 2);

    for (int i = 0; is_utf16(code_page) && i < count; i++)
        units[i] = read_code_unit(code_page, input + 2 * i);
    int written = count ? WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, units, count,
                                              buffer_reserve(out, 2 * MAX_CHARACTER_SIZE),
                                              2 * MAX_CHARACTER_SIZE, nullptr, nullptr)
                        : 0;
    out->length += (size_t)written;
    return written > 0;
}

size_t encoding_decode(Buffer *out, bool *is_invalid, Encoding *encoding, const char *bytes,
                       size_t length)
{
    const unsigned char *input = (const unsigned char *)bytes;
    size_t consumed = 0, size;

    if (encoding->code_page == CODE_PAGE_UTF16_BOM && length >= 2) {
        encoding->code_page = read_code_unit(CODE_PAGE_UTF16BE, input) == 0xFEFF
                                  ? CODE_PAGE_UTF16BE
                                  : CODE_PAGE_UTF16LE;
        consumed = read_code_unit(encoding->code_page, input) == 0xFEFF ? 2 : 0;
    }
    *is_invalid = false;
    while (
        consumed < length &&
        (size = get_character_size(encoding->code_page, input + consumed, length - consumed)) <=
            length - consumed &&
        !(*is_invalid = !append_character(out, encoding->code_page, input + consumed, (int)size)))
        consumed += size;
    return consumed;
}

void encoding_close(Encoding *encoding)
{
    free(encoding);
}

size_t encoding_convert_to_utf16(uint16_t *out, const char *utf8, size_t length)
{
    return (size_t)MultiByteToWideChar(CP_UTF8, 0, utf8, (int)length, out, (int)length);
}

#include "sql/quote.h"

#include <ctype.h>
#include <sqlite3.h>
#include <string.h>

const QuoteStyle QUOTE_STYLE_SQLITE = {'"', ""};

void quote_append(Buffer *sql, char quote, const char *string)
{
    buffer_append_byte(sql, quote);
    for (; *string; string++) {
        if (*string == quote)
            buffer_append_byte(sql, quote);
        buffer_append_byte(sql, *string);
    }
    buffer_append_byte(sql, quote);
}

void quote_append_identifier(Buffer *sql, const char *name)
{
    quote_append(sql, '"', name);
}

const char *quote_copy(Arena *arena, char quote, const char *string)
{
    Buffer quoted = {};
    quote_append(&quoted, quote, string);
    return arena_move_buffer(arena, &quoted);
}

static bool needs_quotes(QuoteStyle style, const char *name)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_' || name[length] & 0x80)
        length++;
    return length == 0 || name[length] || isdigit((unsigned char)name[0]) ||
           strpbrk(name, style.folded_letters) || sqlite3_keyword_check(name, (int)length);
}

void quote_append_if_needed(Buffer *sql, QuoteStyle style, const char *name)
{
    if (needs_quotes(style, name))
        quote_append(sql, style.quote, name);
    else
        buffer_append_string(sql, name);
}

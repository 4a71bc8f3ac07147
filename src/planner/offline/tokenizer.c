#include "tokenizer.h"

#include "base/string_utils.h"
#include "words.h"

#include <ctype.h>
#include <string.h>

constexpr int MAX_TOKENIZED_BYTES = 2000;

#define DIGITS "0123456789"
#define WHITESPACE " \t\r\n"
#define PUNCTUATION ",;:?!()=<>"

static size_t match_phrase(const RequestToken *token, const char *phrase)
{
    for (size_t count = 1; token->kind != REQUEST_TOKEN_END && token->kind != REQUEST_TOKEN_QUOTED;
         token++, count++) {
        size_t length = strlen(token->normalized);
        if (length == 0 || strncmp(phrase, token->normalized, length) != 0 ||
            strchr(token->normalized, '|'))
            break;
        phrase += length;
        if (!*phrase || *phrase == '|')
            return count;
        if (*phrase++ != ' ')
            break;
    }
    return 0;
}

size_t tokens_match(const RequestToken *token, const char *phrases)
{
    size_t max_count = 0;
    for (const char *phrase = phrases; phrase; phrase = word_list_get_next(phrase)) {
        size_t count = *phrase == token->normalized[0] ? match_phrase(token, phrase) : 0;
        max_count = MAX_OF(max_count, count);
    }
    return max_count;
}

const char *tokens_get_source(Arena *arena, const RequestToken *first, size_t count)
{
    if (count == 1)
        return first->text;
    return arena_copy(arena, first->start, (size_t)(first[count - 1].end - first->start));
}

bool token_is_plural(const RequestToken *token)
{
    const char *normalized = token->normalized;
    return strcmp(normalized, "people") == 0 ||
           (words_have_suffix(normalized, "s") && !words_have_suffix(normalized, "ss") &&
            !words_have_suffix(normalized, "us"));
}

bool token_is_capitalized(const RequestToken *token)
{
    return token->kind == REQUEST_TOKEN_WORD && isupper((unsigned char)token->text[0]);
}

bool token_is_positive_integer(const RequestToken *token)
{
    size_t digit_count = strspn(token->normalized, DIGITS);
    return token->kind == REQUEST_TOKEN_NUMBER && !token->normalized[digit_count] &&
           digit_count < 10 && token->normalized[0] != '0' && token->text[0] != '$';
}

/* Returns the SQL literal for `token`: "1200.50" for "$1,200.50", and "5" for "five". Returns
 * nullptr if `token` is not a number. */
static const char *parse_number(Arena *arena, const RequestToken *token)
{
    static const char *const names[] = {"zero",  "one",   "two",  "three", "four",   "five",  "six",
                                        "seven", "eight", "nine", "ten",   "eleven", "twelve"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(token->normalized, names[i]) == 0)
            return arena_format(arena, "%zu", i);

    const char *literal = token->text + (token->text[0] == '$');
    const char *digits = literal + (literal[0] == '-');
    const char *end = digits + strspn(digits, DIGITS ",");
    if (end[0] == '.' && isdigit((unsigned char)end[1]))
        end += 1 + strspn(end + 1, DIGITS);
    if (!isdigit((unsigned char)digits[0]) || end[0])
        return nullptr;

    char *number = arena_allocate(arena, strlen(literal) + 1);
    for (char *out = number; *literal; literal++)
        if (*literal != ',')
            *out++ = *literal;
    return number;
}

/* Sets *ascii to the ASCII replacement for the character at `position`, or to the byte there if it
 * has none. Returns the number of bytes consumed. */
static size_t read_normalized_character(char *ascii, const char *position)
{
    static const char *const replacements[][2] = {{"\u00a0", " "}, {"\u202f", " "},
                                                  {"\u2009", " "}, {"\u3000", " "},
                                                  {"\u2019", "'"}, {"\u2212", "-"}};
    for (size_t i = 0; i < COUNT_OF(replacements); i++) {
        if (strncmp(position, replacements[i][0], strlen(replacements[i][0])) == 0) {
            *ascii = replacements[i][1][0];
            return strlen(replacements[i][0]);
        }
    }
    *ascii = *position;
    return 1;
}

const char *normalize_punctuation(Arena *arena, const char *string)
{
    char *normalized = arena_allocate(arena, strlen(string) + 1);
    for (char *out = normalized; *string; out++)
        string += read_normalized_character(out, string);
    return normalized;
}

static bool is_word_boundary(const char *position)
{
    char ascii;
    read_normalized_character(&ascii, position);
    return !ascii || strchr(WHITESPACE PUNCTUATION "\"", ascii);
}

static const char *find_word_end(const char *start)
{
    const char *position = start + 1;
    for (;; position++) {
        bool in_number = isdigit((unsigned char)position[-1]);
        if (in_number && *position == ',' && strspn(position + 1, DIGITS) == 3)
            continue;
        if (is_word_boundary(position) ||
            (strncmp(position, "'s", 2) == 0 && is_word_boundary(position + 2)) ||
            (*position == '.' && !position[1 + strspn(position + 1, WHITESPACE)]))
            return position;
    }
}

/* A quote closes the token only at a word boundary, so 'O'Brien' is one token. A doubled quote is
 * an escaped quote. Returns false if the token is unterminated. */
static bool read_quoted_token(RequestToken *token, Arena *arena, const char *opening,
                              const char *closing)
{
    char *text = arena_allocate(arena, strlen(token->start));
    size_t closing_length = strlen(closing);
    token->kind = REQUEST_TOKEN_QUOTED;
    token->text = text;
    for (const char *position = token->start + strlen(opening); *position; *text++ = *position++) {
        if (closing_length == 1 && position[0] == *closing && position[1] == *closing) {
            position++;
        } else if (strncmp(position, closing, closing_length) == 0 &&
                   (is_word_boundary(position + closing_length) ||
                    position[closing_length] == '.')) {
            token->end = position + closing_length;
            token->normalized = words_normalize(arena, token->text);
            return true;
        }
    }
    return false;
}

/* Returns the opening and closing quotes of the pair that opens at `position`, or nullptr. */
static const char *const *match_quote_pair(const char *position)
{
    static const char *const quotes[][2] = {{"'", "'"},           {"\"", "\""},
                                            {"`", "`"},           {"\u201c", "\u201d"},
                                            {"\u2018", "\u2019"}, {"\u201e", "\u201c"}};
    for (size_t i = 0; i < COUNT_OF(quotes); i++)
        if (strncmp(position, quotes[i][0], strlen(quotes[i][0])) == 0)
            return quotes[i];
    return nullptr;
}

/* Like normalize_punctuation(), but leaves quoted strings unchanged. */
static const char *normalize_unquoted_punctuation(Arena *arena, const char *position)
{
    char *normalized = arena_allocate(arena, strlen(position) + 1);
    for (char *out = normalized; *position;) {
        const char *const *quote = out == normalized || strchr(WHITESPACE PUNCTUATION, out[-1])
                                       ? match_quote_pair(position)
                                       : nullptr;
        RequestToken token = {.start = position};
        if (quote && read_quoted_token(&token, arena, quote[0], quote[1])) {
            while (position < token.end)
                *out++ = *position++;
        } else {
            position += read_normalized_character(out++, position);
        }
    }
    return normalized;
}

static bool read_token(RequestToken *token, Arena *arena, const char *position, bool follows_word)
{
    const char *const *quote = follows_word ? nullptr : match_quote_pair(position);
    token->start = position;
    if (quote)
        return read_quoted_token(token, arena, quote[0], quote[1]);

    size_t operator_length = strspn(position, "<>=!");
    token->kind =
        strchr(PUNCTUATION ".", *position) ? REQUEST_TOKEN_PUNCTUATION : REQUEST_TOKEN_WORD;
    token->end = token->kind == REQUEST_TOKEN_PUNCTUATION ? position + MAX_OF(operator_length, 1)
                                                          : find_word_end(position);
    token->text = arena_copy(arena, position, (size_t)(token->end - position));
    token->normalized = words_normalize(arena, token->text);

    const char *number = parse_number(arena, token);
    if (number) {
        token->kind = REQUEST_TOKEN_NUMBER;
        token->normalized = number;
    }
    return true;
}

static const RequestToken END_TOKEN = {REQUEST_TOKEN_END, "", "", "", ""};

RequestToken *tokens_allocate(Arena *arena, size_t count)
{
    RequestToken *tokens = arena_allocate(arena, (count + 5) * sizeof *tokens);
    for (size_t i = 0; i < count + 5; i++)
        tokens[i] = END_TOKEN;
    return tokens + 2;
}

bool tokenize_request(const RequestToken **out, Arena *arena, const char *request, Error *err)
{
    static const char TOO_LONG_HINT[] = "Split it into shorter requests, or write SQL.";
    size_t length = strlen(request), count = 0;
    if (length > MAX_TOKENIZED_BYTES)
        return error_set(err, ERR_BAD_ARGUMENT, TOO_LONG_HINT,
                         "the request of %zu bytes exceeds the limit of %d bytes", length,
                         MAX_TOKENIZED_BYTES);
    if (!utf8_is_valid(request, length))
        return error_set(err, ERR_BAD_ARGUMENT, "Encode it as UTF-8.",
                         "the request is not valid UTF-8");

    RequestToken *tokens = tokens_allocate(arena, MAX_REQUEST_TOKENS);
    request = normalize_unquoted_punctuation(arena, request);
    for (const char *position = request; *(position += strspn(position, WHITESPACE));
         position = tokens[count++].end) {
        if (count == MAX_REQUEST_TOKENS)
            return error_set(err, ERR_BAD_ARGUMENT, TOO_LONG_HINT,
                             "the request exceeds the limit of %d tokens", MAX_REQUEST_TOKENS);
        bool follows_word = count && tokens[count - 1].end == position &&
                            tokens[count - 1].kind != REQUEST_TOKEN_PUNCTUATION;
        if (!read_token(&tokens[count], arena, position, follows_word))
            return error_set(err, ERR_BAD_ARGUMENT, "Add the closing quote.",
                             "unterminated quoted string: %s", position);
    }
    while (count && tokens_match(&tokens[count - 1], ".|?|!|;"))
        tokens[--count] = END_TOKEN;
    *out = tokens;
    return true;
}

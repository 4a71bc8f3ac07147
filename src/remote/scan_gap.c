/* scan_gap.c: reads whitespace and comments.
 *
 * Comments are not sent, so it is harmless that drivers and servers disagree on where they end. */
#include "scanner.h"

#include <sqlite3.h>
#include <string.h>

static const DenyRule DENY_EXECUTABLE_COMMENT = {
    "starts a comment that MySQL executes as SQL",
    "Write that SQL outside the comment, or remove it."};
static const DenyRule DENY_SETTING_HINT = {
    "is a hint that changes the session's settings or limits", "Remove the hint."};

size_t scanner_get_whitespace_length(const char *string)
{
    /* Common in text pasted from web pages and editors, as are U+2000 to U+200B. */
    static const char *const unicode_spaces[] = {
        "\xC2\x85",     "\xC2\xA0",     "\xE1\x9A\x80", "\xE2\x80\xA8", "\xE2\x80\xA9",
        "\xE2\x80\xAF", "\xE2\x81\x9F", "\xE2\x81\xA0", "\xE3\x80\x80", "\xEF\xBB\xBF",
    };

    if ((unsigned char)*string < 0x80)
        return *string == ' ' || (*string >= '\t' && *string <= '\r');
    if (strncmp(string, "\xE2\x80", 2) == 0 && (unsigned char)string[2] <= 0x8B)
        return 3;
    for (size_t i = 0; i < COUNT_OF(unicode_spaces); i++)
        if (strncmp(string, unicode_spaces[i], strlen(unicode_spaces[i])) == 0)
            return strlen(unicode_spaces[i]);
    return 0;
}

static bool is_line_comment_start(const Dialect *dialect, const char *position)
{
    bool has_dashes = position[0] == '-' && position[1] == '-';

    if (!dialect->has_hash_comments)
        return has_dashes;
    return *position == '#' ||
           (has_dashes && ((unsigned char)position[2] <= ' ' || position[2] == 0x7F ||
                           scanner_get_whitespace_length(position + 2)));
}

/* Returns nullptr if the comment is unterminated. */
static const char *find_block_comment_end(const Dialect *dialect, const char *position)
{
    size_t depth = 1;

    for (position += 2; *position; position++) {
        if (position[0] == '*' && position[1] == '/') {
            position++;
            if (--depth == 0)
                return position + 1;
        } else if (dialect->has_nested_comments && position[0] == '/' && position[1] == '*') {
            position++;
            depth++;
        }
    }
    return nullptr;
}

/* Returns the optimizer hint that ends at `end`, or nullptr if a driver might misparse it. Dropping
 * a hint affects only the query plan. Rejects a hint that changes settings. */
static const char *copy_safe_hint(Scanner *scanner, const char *end)
{
    static const char *const settings[] = {"SET_VAR", "MAX_EXECUTION_TIME", "RESOURCE_GROUP"};
    bool is_safe = true;

    for (const char *position = scanner->position + 3; position < end - 2; position++) {
        is_safe &= (unsigned char)*position < 0x7F && !strchr("'\"`;?:{}\\/*-", *position);
        for (size_t i = 0; i < COUNT_OF(settings); i++)
            if (sqlite3_strnicmp(position, settings[i], (int)strlen(settings[i])) == 0)
                scan_reject(scanner->scan, &DENY_SETTING_HINT, position, strlen(settings[i]));
    }
    return is_safe ? arena_format(scanner->arena, " %.*s ", (int)(end - scanner->position),
                                  scanner->position)
                   : nullptr;
}

static bool skip_block_comment(const char **hint, Scanner *scanner)
{
    const Dialect *dialect = scanner->scan->dialect;
    const char *position = scanner->position;
    const char *end = find_block_comment_end(dialect, position);

    if (!end)
        return false;
    if (dialect->has_executable_comments &&
        (position[2] == '!' || strncmp(position + 2, "M!", 2) == 0))
        scan_reject(scanner->scan, &DENY_EXECUTABLE_COMMENT, position, position[2] == '!' ? 3 : 4);
    if (dialect->has_optimizer_hints && position[2] == '+') {
        const char *safe_hint = copy_safe_hint(scanner, end);

        *hint = *hint ? *hint : safe_hint;
    }
    scanner->position = end;
    scanner->can_continue_string = false;
    return true;
}

static const char *normalize_gap(Scanner *scanner, const char *start)
{
    size_t length = (size_t)(scanner->position - start);

    scanner->can_continue_string &= memchr(start, '\n', length) || memchr(start, '\r', length);
    if (length == 0)
        return "";
    if (length > 1 && strspn(start, " \t\r\n") == length)
        return arena_copy(scanner->arena, start, length);
    return memchr(start, '\n', length) ? "\n" : " ";
}

const char *scanner_read_gap(Scanner *scanner)
{
    const Dialect *dialect = scanner->scan->dialect;
    const char *start = scanner->position;
    const char *hint = nullptr;

    for (;;) {
        size_t whitespace_length = scanner_get_whitespace_length(scanner->position);

        if (whitespace_length)
            scanner->position += whitespace_length;
        else if (is_line_comment_start(dialect, scanner->position))
            scanner->position +=
                strcspn(scanner->position, dialect->cr_ends_comment ? "\r\n" : "\n");
        else if (scanner->position[0] != '/' || scanner->position[1] != '*')
            return hint ? hint : normalize_gap(scanner, start);
        else if (!skip_block_comment(&hint, scanner))
            return nullptr;
    }
}

#include "words.h"

#include <ctype.h>
#include <string.h>

const char *words_normalize(Arena *arena, const char *string)
{
    char *normalized = arena_allocate(arena, strlen(string) + 1);
    for (char *out = normalized; *string; string++)
        if (!strchr(" _-", *string))
            *out++ = (char)tolower((unsigned char)*string);
    return normalized;
}

const char *words_split_identifier(Arena *arena, const char *identifier)
{
    char *words = arena_allocate(arena, 2 * strlen(identifier) + 1);
    char *out = words;
    for (unsigned char previous = 0, c; (c = (unsigned char)*identifier);
         previous = c, identifier++) {
        if (strchr(" _-", c))
            continue;
        if (out > words && (strchr(" _-", previous) || (isupper(c) && islower(previous))))
            *out++ = ' ';
        *out++ = (char)tolower(c);
    }
    return words;
}

const char *words_get_last(const char *words)
{
    const char *space = strrchr(words, ' ');
    return space ? space + 1 : words;
}

bool words_have_suffix(const char *words, const char *suffix)
{
    size_t length = strlen(words), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(words + length - suffix_length, suffix) == 0;
}

static bool is_plural_of(const char *plural, const char *singular)
{
    size_t prefix_length = 0;
    while (singular[prefix_length] && singular[prefix_length] == plural[prefix_length])
        prefix_length++;
    if (prefix_length > 1 && !singular[prefix_length])
        return word_is_in_list(plural + prefix_length,
                               strchr("sxzho", singular[prefix_length - 1]) ? "s|es" : "s");
    return (strcmp(singular + prefix_length, "y") == 0 &&
            strcmp(plural + prefix_length, "ies") == 0) ||
           (strcmp(singular, "person") == 0 && strcmp(plural, "people") == 0);
}

bool words_are_same_noun(const char *a, const char *b)
{
    return a[0] && a[0] == b[0] && (strcmp(a, b) == 0 || is_plural_of(a, b) || is_plural_of(b, a));
}

const char *word_list_get_next(const char *word_list)
{
    const char *separator = strchr(word_list, '|');
    return separator ? separator + 1 : nullptr;
}

static bool is_in_list(const char *word, size_t length, const char *word_list)
{
    for (const char *entry = word_list; entry; entry = word_list_get_next(entry))
        if (strncmp(entry, word, length) == 0 && (!entry[length] || entry[length] == '|'))
            return true;
    return false;
}

bool word_is_in_list(const char *word, const char *word_list)
{
    return is_in_list(word, strlen(word), word_list);
}

bool words_contain_any(const char *words, const char *word_list)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (is_in_list(words, length, word_list))
            return true;
    }
    return false;
}

const char *append_item(Arena *arena, const char *list, const char *separator, const char *item)
{
    return list[0] ? arena_format(arena, "%s%s%s", list, separator, item) : item;
}

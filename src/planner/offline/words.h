/* words.h: string operations on English words and identifiers. Results are allocated in `arena`.
 *
 * A word list is a string of alternatives separated by '|', such as "count|total". */
#ifndef PLANNER_OFFLINE_WORDS_H
#define PLANNER_OFFLINE_WORDS_H

#include "base/memory.h"

/* Returns `string` in lowercase, without spaces, hyphens and underscores. */
const char *words_normalize(Arena *arena, const char *string);

/* Converts both "ShipPostalCode" and "ship_postal_code" to "ship postal code". */
const char *words_split_identifier(Arena *arena, const char *identifier);

/* Returns a pointer to the last of the space-separated `words`. */
const char *words_get_last(const char *words);

/* Returns true if the normalized words `a` and `b` are equal, or one is the plural of the other. */
bool words_are_same_noun(const char *a, const char *b);

bool words_have_suffix(const char *words, const char *suffix);

bool word_is_in_list(const char *word, const char *word_list);

/* Returns true if any of the space-separated `words` is in `word_list`. */
bool words_contain_any(const char *words, const char *word_list);

/* Returns the remainder of `word_list` after its first entry, or nullptr if there is none. */
const char *word_list_get_next(const char *word_list);

/* Returns `list`, `separator` and `item` concatenated, or `item` itself if `list` is "". */
const char *append_item(Arena *arena, const char *list, const char *separator, const char *item);

#endif

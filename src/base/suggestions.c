/* The name suggestions of string_utils.h. */
#include "base/string_utils.h"

#include <ctype.h>
#include <string.h>

constexpr size_t MAX_NAME_SIZE = sizeof(NameSuggestions){}.names[0];

static size_t fold_case(char folded[MAX_NAME_SIZE], const char *name)
{
    size_t length = 0;

    for (; name[length] && length < MAX_NAME_SIZE - 1; length++)
        folded[length] = (char)tolower((unsigned char)name[length]);
    folded[length] = '\0';
    return length;
}

/* Damerau-Levenshtein distance: an insertion, a deletion, a substitution or a transposition of
 * adjacent bytes each costs 1. */
static unsigned compute_edit_distance(const char *a, size_t a_length, const char *b,
                                      size_t b_length)
{
    unsigned rows[3][MAX_NAME_SIZE] = {{}};

    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = (unsigned)j;
    for (size_t i = 1; i <= a_length; i++) {
        unsigned *row = rows[i % 3];
        const unsigned *previous_row = rows[(i + 2) % 3];
        const unsigned *second_previous_row = rows[(i + 1) % 3];
        row[0] = (unsigned)i;
        for (size_t j = 1; j <= b_length; j++) {
            unsigned substitution_cost = previous_row[j - 1] + (a[i - 1] != b[j - 1]);
            row[j] = MIN_OF(substitution_cost, MIN_OF(previous_row[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN_OF(row[j], second_previous_row[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* Names are similar if their edit distance is small, or if one contains the other, as "order_items"
 * contains "item". */
static bool is_similar(unsigned *distance, const char *requested_name, const char *name)
{
    char a[MAX_NAME_SIZE];
    char b[MAX_NAME_SIZE];
    size_t a_length = fold_case(a, requested_name);
    size_t b_length = fold_case(b, name);

    *distance = compute_edit_distance(a, a_length, b, b_length);
    return *distance <= (a_length + 2) / 3 ||
           (MIN_OF(a_length, b_length) >= 3 && (strstr(a, b) || strstr(b, a)));
}

void suggestions_add_candidate(NameSuggestions *suggestions, const char *name)
{
    unsigned distance;
    size_t index = 0;

    if (strlen(name) >= MAX_NAME_SIZE || !is_similar(&distance, suggestions->requested_name, name))
        return;
    for (; index < suggestions->count && suggestions->distances[index] <= distance; index++)
        if (strcmp(suggestions->names[index], name) == 0)
            return;
    if (index == MAX_NAME_SUGGESTIONS)
        return;

    suggestions->count = MIN_OF(suggestions->count + 1, MAX_NAME_SUGGESTIONS);
    for (size_t i = suggestions->count - 1; i > index; i--) {
        memcpy(suggestions->names[i], suggestions->names[i - 1], MAX_NAME_SIZE);
        suggestions->distances[i] = suggestions->distances[i - 1];
    }
    memcpy(suggestions->names[index], name, strlen(name) + 1);
    suggestions->distances[index] = distance;
}

bool suggestions_prepend_hint(const NameSuggestions *suggestions, Error *err)
{
    Buffer names = {};

    for (size_t i = 0; i < suggestions->count; i++) {
        const char *separator = i == 0 ? "" : i + 1 < suggestions->count ? ", " : " or ";
        buffer_format(&names, "%s'%s'", separator, suggestions->names[i]);
    }
    if (suggestions->count > 0)
        error_set_hint(err, "Did you mean %s?%s%s", buffer_get_string(&names),
                       err->hint[0] ? " " : "", err->hint);
    buffer_free(&names);
    return false;
}

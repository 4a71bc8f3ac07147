#include "sample_values.h"

#include "sql/quote.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#define PERSON_TABLE_WORDS                                                                       \
    "user|customer|client|employee|person|people|author|student|teacher|member|contact|patient|" \
    "doctor|player|artist|guest|owner|staff"

static const char first_names[] =
    "Ada|Bruno|Chloe|Dev|Elena|Farid|Grace|Hiro|Ines|Jonas|Kemi|Liam|Mei";
static const char last_names[] =
    "Almeida|Becker|Chen|Diaz|Evans|Fischer|Gupta|Haddad|Ito|Jensen|Okafor";

static const char *select_word(Arena *arena, const char *word_list, size_t serial)
{
    size_t count = 1;
    for (const char *c = word_list; *c; c++)
        count += *c == '|';
    for (size_t index = serial % count; index > 0; index--)
        word_list += strcspn(word_list, "|") + 1;
    return arena_copy(arena, word_list, strcspn(word_list, "|"));
}

/* Returns a pseudorandom number that depends on both `serial` and the name of `column`. */
static size_t hash_serial(const ModelColumn *column, size_t serial)
{
    uint32_t hash = (uint32_t)serial * 2654435761U;
    for (const char *c = column->normalized; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 16777619U;
    return hash >> 8;
}

static bool is_person_table(Arena *arena, const ModelTable *table)
{
    size_t length = strlen(table->normalized) - words_have_suffix(table->normalized, "s");
    return word_is_in_list(arena_copy(arena, table->normalized, length), PERSON_TABLE_WORDS);
}

static const char *generate_person_string(Arena *arena, const ModelColumn *column, size_t serial)
{
    const char *first = select_word(arena, first_names, serial),
               *last = select_word(arena, last_names, serial);
    const char *words = column->words;
    if (words_contain_any(words, "email|mail"))
        return arena_format(arena, "%s.%s%zu@example.com", words_normalize(arena, first),
                            words_normalize(arena, last), serial);
    if (word_is_in_list(column->unprefixed, "username|login|handle") ||
        strcmp(column->normalized, "username") == 0)
        return arena_format(arena, "%s%zu", words_normalize(arena, first), serial);
    if (words_contain_any(words, "title") &&
        (is_person_table(arena, column->table) || words_contain_any(words, "job|contact")))
        return select_word(arena, "Manager|Analyst|Engineer|Designer|Accountant", serial);
    if (word_is_in_list(column->unprefixed, "firstname|givenname|forename"))
        return first;
    if (word_is_in_list(column->unprefixed, "lastname|familyname|surname"))
        return last;
    if (word_is_in_list(column->unprefixed, "fullname|contactname|author") ||
        (strcmp(column->unprefixed, "name") == 0 && is_person_table(arena, column->table)))
        return arena_format(arena, "%s %s", first, last);
    return nullptr;
}

static const char *generate_string(Arena *arena, const ModelColumn *column, size_t serial)
{
    /* The city and country lists are parallel, so a row's city is in its country. */
    static const char *const value_lists[][2] = {
        {"city|town", "Lisbon|Osaka|Nairobi|Toronto|Berlin|Lima|Sydney"},
        {"country", "Portugal|Japan|Kenya|Canada|Germany|Peru|Australia"},
        {"state|region|province", "North|South|East|West"},
        {"company|employer|brand",
         "Acme Supply|Blue Harbor|Cedar Works|Delta Foods|Evergreen Labs"},
        {"status", "active|pending|closed"},
        {"category|type|kind", "standard|premium|basic"},
        {"color|colour", "red|green|blue|black|white"},
        {"currency", "EUR|JPY|USD"},
        {"description|note|notes|comment|body|bio|summary|content",
         "Arrived on time.|Needs a second look.|A steady favourite.|New this season."},
    };
    const char *words = column->words,
               *person_string = generate_person_string(arena, column, serial);
    if (person_string)
        return person_string;
    if (words_contain_any(words, "phone|fax|mobile"))
        return arena_format(arena, "+1 202 555 01%02zu", serial % 100);
    if (words_contain_any(words, "url|website|link|homepage"))
        return arena_format(arena, "https://example.com/%zu", serial);
    if (words_contain_any(words, "zip|postal|postcode"))
        return arena_format(arena, "%zu", 10000 + hash_serial(column, serial) % 90000);
    if (words_contain_any(words, "address|street"))
        return arena_format(arena, "%zu %s Street", 1 + hash_serial(column, serial) % 200,
                            select_word(arena, "Oak|Mill|Station|Harbor|Park", serial));
    if (words_contain_any(words, "id|code|sku|key|number|isbn"))
        return arena_format(arena, "S%04zu", serial);
    for (size_t i = 0; i < COUNT_OF(value_lists); i++)
        if (words_contain_any(words, value_lists[i][0]))
            return select_word(arena, value_lists[i][1], serial);
    if (words_contain_any(words, "name|title|label"))
        return arena_format(
            arena, "%s %s", select_word(arena, "Amber|Quiet|Northern|Golden|Little", serial),
            select_word(arena, "Harbor|Garden|Lantern|Meadow|Compass|River|Summit", serial));
    return arena_format(arena, "%s %zu", words, serial);
}

static const char *generate_number(Arena *arena, const ModelColumn *column,
                                   const ColumnDomain *domain, size_t serial)
{
    static const struct {
        const char *words;
        double low, high;
    } ranges[] = {
        {"age", 18, 80},           {"year", 1990, 2025},         {"rating|stars", 1, 5},
        {"quantity|qty", 1, 10},   {"salary", 30000, 120000},    {"discount|rate", 0, 0.5},
        {"latitude|lat", -60, 60}, {"longitude|lng", -180, 180},
    };
    bool is_integer = strstr(column->type, "int") != nullptr;
    double low = 1, high = 100, step = is_integer ? 1 : 0.01;
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        if (words_contain_any(column->words, ranges[i].words)) {
            low = ranges[i].low;
            high = ranges[i].high;
        }
    }
    double minimum = domain->low + (domain->excludes_low ? step : 0);
    double maximum = domain->high - (domain->excludes_high ? step : 0);
    if (minimum >= high || maximum <= low) {
        double width = high - low;
        low = isinf(minimum) ? maximum - width : minimum;
        high = low + width;
    }
    low = ceil(fmax(low, minimum) / step);
    high = floor(fmin(high, maximum) / step);
    double value =
        (low + fmod((double)hash_serial(column, serial), fmax(high - low + 1, 1))) * step;
    return arena_format(arena, "%.*f", is_integer ? 0 : 2, value);
}

/* A column with a higher index gets a later day, so that an end date follows its start date. */
static const char *generate_date(Arena *arena, const ModelColumn *column, size_t serial,
                                 bool is_unique)
{
    bool is_birth = words_contain_any(column->words, BIRTH_DATE_WORDS);
    bool has_time = strstr(column->type, "time") || words_have_suffix(column->words, " at");
    size_t day =
        (is_unique ? serial : serial * 37 % 360) + (size_t)(column - column->table->columns);
    const char *function = strstr(column->type, "int") ? "unixepoch"
                           : has_time                  ? "datetime"
                                                       : "date";
    return arena_format(arena, "%s('%s-01-01 09:30', '+%zu days')", function,
                        is_birth ? "1970" : "2025", is_birth ? day * 29 : day);
}

const char *generate_sample_value(Arena *arena, const ModelColumn *column,
                                  const ColumnDomain *domain, size_t serial, bool is_unique)
{
    if (domain->allowed_value_count > 0)
        return domain->allowed_values[serial % domain->allowed_value_count];
    switch (column->kind) {
    case KIND_NUMBER:
        return generate_number(arena, column, domain, serial);
    case KIND_DATE:
        return generate_date(arena, column, serial, is_unique);
    case KIND_BOOLEAN:
        return hash_serial(column, serial) % 2 ? "1" : "0";
    case KIND_BLOB:
        return arena_format(arena, "x'%08zx'", serial & 0xffffffff);
    case KIND_TEXT:
        break;
    }
    const char *string = generate_string(arena, column, serial);
    if (is_unique && !strstr(string, arena_format(arena, "%zu", serial)))
        string = arena_format(arena, "%s %zu", string, serial);
    return quote_copy(arena, '\'', string);
}

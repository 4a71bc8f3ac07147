#include "base/hint.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

constexpr int STYLE_COUNT = HINT_STYLE_CONSOLE + 1;

typedef struct {
    const char *opening;
    const char *prefixes[STYLE_COUNT]; /* By style. nullptr omits the reference. */
    const char *suffix;                /* Except at the command line. */
    bool is_name;                      /* The command line uses it in kebab case. */
} ReferenceKind;

static const ReferenceKind reference_kinds[] = {
    {"{tool:", {"", "localdb ", ""}, "", true},
    {"{call:", {"call ", "run localdb ", "call "}, "", true},
    {"{Call:", {"Call ", "Run localdb ", "Call "}, "", true},
    {"{param:", {"`", "--", "`"}, "`", true},
    {"{json:", {"", nullptr, ""}, "", false},
    {"{cli:", {nullptr, "", nullptr}, "", false},
    {"{agent:", {"", nullptr, nullptr}, "", false},
    {},
};

typedef struct {
    char *position;
    const char *end; /* Excludes the terminator. */
} HintWriter;

static _Atomic HintStyle current_style;

void hint_set_style(HintStyle style)
{
    current_style = style;
}

HintStyle hint_get_style(void)
{
    return current_style;
}

static void write_byte(HintWriter *writer, char byte)
{
    if (writer->position < writer->end)
        *writer->position++ = byte;
}

static void write_string(HintWriter *writer, const char *string)
{
    while (*string)
        write_byte(writer, *string++);
}

static void write_reference(HintWriter *writer, const ReferenceKind *kind, const char *start,
                            const char *end)
{
    HintStyle style = current_style;
    bool is_kebab_case = kind->is_name && style == HINT_STYLE_CLI;

    if (!kind->prefixes[style])
        return;
    write_string(writer, kind->prefixes[style]);
    for (; start < end; start++) {
        if (is_kebab_case && (*start == '_' || isupper((unsigned char)*start)))
            write_byte(writer, '-');
        if (!is_kebab_case)
            write_byte(writer, *start);
        else if (*start != '_')
            write_byte(writer, (char)tolower((unsigned char)*start));
    }
    write_string(writer, style == HINT_STYLE_CLI ? "" : kind->suffix);
}

static const ReferenceKind *find_reference_kind(const char *source)
{
    for (const ReferenceKind *kind = reference_kinds; *source == '{' && kind->opening; kind++)
        if (strncmp(source, kind->opening, strlen(kind->opening)) == 0)
            return kind;
    return nullptr;
}

void hint_expand(char *out, size_t size, const char *source)
{
    HintWriter writer = {out, out + size - 1};

    for (; *source; source++) {
        const ReferenceKind *kind = find_reference_kind(source);
        const char *end = kind ? strchr(source, '}') : nullptr;
        if (end) {
            write_reference(&writer, kind, source + strlen(kind->opening), end);
            source = end;
        } else {
            write_byte(&writer, *source);
        }
    }
    *writer.position = '\0';
}

HintName hint_format_name(const char *kind, const char *name)
{
    HintName reference, expanded;

    (void)snprintf(reference.string, sizeof reference.string, "{%s:%s}", kind, name);
    hint_expand(expanded.string, sizeof expanded.string, reference.string);
    return expanded;
}

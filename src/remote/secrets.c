#include "secrets.h"

#include "base/string_utils.h"

#include <sqlite3.h>
#include <string.h>

#define WHITESPACE " \t\r\n"

struct SecretList {
    const char *value;
    const SecretList *next;
};

bool secrets_is_secret_key(const char *key)
{
    static const char *const patterns[] = {"%pwd%", "%pass%", "%secret%", "%token%", "pqopt"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (sqlite3_strlike(patterns[i], key, 0) == 0)
            return true;
    return false;
}

static void add_secret(const SecretList **secrets, Arena *arena, const char *value, size_t length)
{
    if (length == 0)
        return;
    SecretList *node = arena_allocate(arena, sizeof *node);
    char *copy = arena_copy(arena, value, length);
    string_replace_control_chars(copy, length); /* As in OdbcDiagnostic.message. */
    *node = (SecretList){copy, *secrets};
    *secrets = node;
}

/* libpq's value is a word or a single-quoted string, and a backslash escapes the next character. */
static const char *read_libpq_value(const char **position, Arena *arena)
{
    bool is_quoted = **position == '\'';
    Buffer value = {};

    for (*position += is_quoted; **position && !strchr(is_quoted ? "'" : WHITESPACE, **position);
         ++*position) {
        *position += **position == '\\' && (*position)[1];
        buffer_append_byte(&value, **position);
    }
    *position += **position != '\0';
    return arena_move_buffer(arena, &value);
}

/* A word without `=` may be the rest of an unquoted password, which libpq's syntax error quotes. */
static void add_libpq_secrets(const SecretList **secrets, Arena *arena, const char *position)
{
    while (*(position += strspn(position, WHITESPACE))) {
        const char *key = arena_copy(arena, position, strcspn(position, "=" WHITESPACE));
        position += strlen(key);
        position += strspn(position, WHITESPACE);
        if (*position != '=') {
            add_secret(secrets, arena, key, strlen(key));
            continue;
        }
        position += 1 + strspn(position + 1, WHITESPACE);
        const char *value = read_libpq_value(&position, arena);
        if (secrets_is_secret_key(key))
            add_secret(secrets, arena, value, strlen(value));
    }
}

void secrets_add_option(const SecretList **secrets, Arena *arena, const char *key,
                        const char *value)
{
    if (secrets_is_secret_key(key))
        add_secret(secrets, arena, value, strlen(value));
    if (sqlite3_stricmp(key, "pqopt") == 0)
        add_libpq_secrets(secrets, arena, value);
}

/* All matches are marked before any is replaced, since secrets can overlap. */
const char *secrets_redact(const SecretList *secrets, Arena *arena, const char *message)
{
    bool *is_secret = arena_allocate(arena, (strlen(message) + 1) * sizeof *is_secret);
    Buffer redacted = {};

    for (; secrets; secrets = secrets->next)
        for (const char *match = message; (match = strstr(match, secrets->value)); match++)
            memset(is_secret + (match - message), true, strlen(secrets->value));
    for (size_t i = 0; message[i]; i++) {
        if (!is_secret[i])
            buffer_append_byte(&redacted, message[i]);
        else if (!is_secret[i + 1])
            buffer_append_string(&redacted, "********");
    }
    return arena_move_buffer(arena, &redacted);
}

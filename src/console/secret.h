/* secret.h: random values for credentials, prompt ids and temporary file names. */
#ifndef CONSOLE_SECRET_H
#define CONSOLE_SECRET_H

#include <stddef.h>

constexpr size_t SECRET_LENGTH = 48;

typedef struct {
    char hex[SECRET_LENGTH + 1];
} Secret;

Secret secret_generate(void);

/* Compares in constant time. `candidate` may be nullptr. */
bool secret_equals(const Secret *secret, const char *candidate);

#endif

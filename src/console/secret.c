#include "secret.h"

#include "base/hex.h"

#include <sodium.h>
#include <string.h>

Secret secret_generate(void)
{
    Secret secret;

    hex_generate_random(secret.hex, sizeof secret.hex);
    return secret;
}

bool secret_equals(const Secret *secret, const char *candidate)
{
    return candidate && strlen(candidate) == SECRET_LENGTH &&
           sodium_memcmp(secret->hex, candidate, SECRET_LENGTH) == 0;
}

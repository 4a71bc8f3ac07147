/* secrets.h: removes the secrets of a connection string from a driver's error message. */
#ifndef REMOTE_SECRETS_H
#define REMOTE_SECRETS_H

#include "base/memory.h"

/* A linked list, allocated in an arena. nullptr is the empty list. */
typedef struct SecretList SecretList;

/* Returns true if the value of the option `key` is a secret, or may contain one. */
bool secrets_is_secret_key(const char *key);

/* Adds `value` if `key` is a secret key. For pqopt, also adds each secret within `value`. */
void secrets_add_option(const SecretList **secrets, Arena *arena, const char *key,
                        const char *value);

/* Returns `message` with each occurrence of a secret replaced by asterisks. */
const char *secrets_redact(const SecretList *secrets, Arena *arena, const char *message);

#endif

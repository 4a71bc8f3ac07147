/* store_case.h: inspects the store of "a.db". */
#ifndef SUPPORT_STORE_CASE_H
#define SUPPORT_STORE_CASE_H

#include "support/support.h"

#include "snapshot/store.h"

/* Returns a new Store, which is freed when the test ends. */
Store *case_new_store(void);

/* Returns the paths of the store's files whose names start with `prefix`, null-terminated. */
const char **case_list_store_files(const char *prefix);

/* Returns the total size of the store's files, in bytes. */
uint64_t case_get_store_size(void);

/* True if any file of the store contains `string`. */
bool case_store_contains(const char *string);

/* Waits until the server has closed the database and checkpointed the catalog. The server must have
 * written to the store since it was last idle. */
void case_wait_until_idle(void);

#endif

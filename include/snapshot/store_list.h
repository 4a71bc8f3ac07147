/* store_list.h: lists the stores in a data directory, with the database of each. */
#ifndef SNAPSHOT_STORE_LIST_H
#define SNAPSHOT_STORE_LIST_H

#include "base/memory.h"

typedef struct {
    const char *directory;
    const char *database_path; /* Null if it cannot be read from a corrupt catalog. */
} StoreEntry;

/* Sets *entries to an array in `arena` that ends with {}. Modifies no store. */
[[nodiscard]] bool store_list_all(StoreEntry **entries, Arena *arena, const char *data_directory,
                                  Error *err);

#endif

/* state_file.h: the file of a base, or of a state with many changed pages.
 *
 * It is written under a temporary name, synced and renamed, and only then referenced in the
 * catalog. A crash therefore leaves at most an unreferenced file. A store has one temporary file at
 * a time, which only the holder of the lock uses. */
#ifndef SNAPSHOT_STATE_FILE_H
#define SNAPSHOT_STATE_FILE_H

#include "state_index.h"

#include <sqlite3.h>

/* Returns the path of the file of `record`, in `arena`. */
const char *state_file_get_path(Arena *arena, const Store *store, const StateRecord *record);

bool is_state_file(const char *name);

/* The caller passes *out to state_file_discard_temp(), even after state_file_commit_temp(). */
[[nodiscard]] bool state_file_create_temp(sqlite3_file **out, Store *store, Error *err);

/* Syncs and closes *file, sets it to null, assigns record->file_tag, and renames the file to the
 * path of `record`. */
[[nodiscard]] bool state_file_commit_temp(sqlite3_file **file, Store *store, StateRecord *record,
                                          Error *err);

/* Closes `file`, which may be null, and removes the temporary file if it exists. */
void state_file_discard_temp(sqlite3_file *file, Store *store);

/* True if `name` is the temporary file, or a state file that no record references. */
bool state_file_is_unreferenced(const Store *store, const char *name);

/* Removes the temporary file, and the state files that no record references. */
void state_file_remove_unreferenced(Store *store);

#endif

/* corrupt_file.h: prepares a database file that SQLite cannot read for a restore. */
#ifndef OPERATION_CORRUPT_FILE_H
#define OPERATION_CORRUPT_FILE_H

#include "operation/repository.h"

/* Copies the file and its WAL into the store's directory, resets the file to an empty database, and
 * adds the path of the copy to `warnings`. */
[[nodiscard]] bool corrupt_file_back_up_and_reset(Repository *repo, Warnings *warnings, Error *err);

#endif

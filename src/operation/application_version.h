/* application_version.h: the SQLite version of the application that uses a database.
 *
 * A database header holds the version that last wrote page 1, so a commit by localdb overwrites the
 * application's version. It is therefore saved first, in a file in the store's directory. */
#ifndef OPERATION_APPLICATION_VERSION_H
#define OPERATION_APPLICATION_VERSION_H

#include "operation/repository.h"

/* Returns the SQLITE_VERSION_NUMBER of the last SQLite, other than the linked one, that wrote the
 * file; 0 if none is known. */
int repository_get_application_version(Repository *repo);

/* Call it under the store's lock, before a write to the file. Only logs a failure. */
void repository_save_application_version(Repository *repo);

#endif

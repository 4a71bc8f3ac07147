/* request_hash.h: identifies a request by its validated arguments, ignoring their order, explicit
 * defaults, and the white space, comments and semicolons of SQL. */
#ifndef DISPATCH_REQUEST_HASH_H
#define DISPATCH_REQUEST_HASH_H

#include "dispatch/arguments.h"

/* Appends `argument`, unless `param` is one that a caller adds or changes when it confirms. */
void request_pack_argument(Buffer *out, const Param *param, const Argument *argument);

/* Returns a hash of the arguments that determine the change, including `resolve` and `strategy`.
 * It excludes the tool's name and the database. */
uint64_t request_hash_change(const Tool *tool, const Arguments *arguments);

#endif

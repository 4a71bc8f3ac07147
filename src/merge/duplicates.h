/* duplicates.h: report the duplicate rows that make CREATE UNIQUE INDEX fail. */
#ifndef MERGE_DUPLICATES_H
#define MERGE_DUPLICATES_H

#include "merger.h"

/* Adds a conflict with `reason` for each row of ours whose values in `index` equal those of an
 * earlier row. Adds none if the rows cannot be read. */
void duplicates_report(Merger *merger, const SchemaObject *index, const char *reason);

#endif

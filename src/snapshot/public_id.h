/* public_id.h: formats and parses ids of the form PREFIX_NUMBER_TAG. */
#ifndef SNAPSHOT_PUBLIC_ID_H
#define SNAPSHOT_PUBLIC_ID_H

#include "snapshot/store.h"

/* Returns 24 random bits. */
uint32_t public_id_generate_tag(void);

PublicId public_id_format(const char *prefix, int64_t number, uint32_t tag);

/* Returns 0 if `public_id` is malformed or does not have `prefix`. */
int64_t public_id_parse_number(const char *prefix, const char *public_id);

/* Reports that no record of `record_type` has `public_id`. The code is ERR_NOT_FOUND, or
 * ERR_SNAPSHOT_CORRUPT if corruption could have removed the record. Returns false. */
bool public_id_report_unknown(Store *store, const char *record_type, const char *public_id,
                              bool was_pruned, Error *err);

#endif

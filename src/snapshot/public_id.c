#include "public_id.h"

#include "catalog.h"
#include "store_files.h"
#include "store_private.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint32_t public_id_generate_tag(void)
{
    return randombytes_random() & 0xffffff;
}

PublicId public_id_format(const char *prefix, int64_t number, uint32_t tag)
{
    PublicId id;
    (void)snprintf(id.string, sizeof id.string, "%s_%lld_%06x", prefix, (long long)number, tag);
    return id;
}

int64_t public_id_parse_number(const char *prefix, const char *public_id)
{
    size_t length = strlen(prefix);
    if (strncmp(public_id, prefix, length) != 0 || public_id[length] != '_')
        return 0;
    char *end;
    long long number = strtoll(public_id + length + 1, &end, 10);
    return *end == '_' && number > 0 ? number : 0;
}

bool public_id_report_unknown(Store *store, const char *record_type, const char *public_id,
                              bool was_pruned, Error *err)
{
    static const char hint[] = "{Call:history} to list the ids of this database.";
    if (was_pruned)
        return error_set(err, ERR_NOT_FOUND, hint, "%s '%s' was pruned from history", record_type,
                         public_id);
    if (store_has_file(store, QUARANTINE_DIRECTORY_PREFIX))
        return error_set(
            err, ERR_SNAPSHOT_CORRUPT, hint,
            "%s '%s' does not exist; an earlier catalog in %s was corrupt and has been quarantined",
            record_type, public_id, store->directory);
    /* Structural corruption of the catalog can hide a record without causing an error. */
    return catalog_check(store, err) &&
           error_set(err, ERR_NOT_FOUND, hint, "%s '%s' does not exist", record_type, public_id);
}

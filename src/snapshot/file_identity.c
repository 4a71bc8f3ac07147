#include "file_identity.h"

#include "base/bytes.h"

#include <stdlib.h>

/* Offsets in the header of a SQLite database. */
constexpr size_t CHANGE_COUNTER_OFFSET = 24;
constexpr size_t SCHEMA_COOKIE_OFFSET = 40;

bool identity_read_counters(FileIdentity *identity, PageSource *file, Error *err)
{
    if (!file->page_count)
        return true;
    uint8_t *page = memory_resize(nullptr, file->page_size);
    /* pages_read() would replace the counters with constants. */
    bool ok = file->read(file, 1, 1, page, err);
    if (ok) {
        identity->change_counter = bytes_get32(page + CHANGE_COUNTER_OFFSET);
        identity->schema_cookie = bytes_get32(page + SCHEMA_COOKIE_OFFSET);
    }
    free(page);
    return ok;
}

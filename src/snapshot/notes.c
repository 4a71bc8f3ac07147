/* The catalog's `note` table. */
#include "catalog.h"
#include "checksum.h"

#include "db/connection.h"
#include "snapshot/store.h"

bool store_add_note(Store *store, const char *note, Error *err)
{
    bool ok = store_begin_transaction(store, COMMIT_DURABLE, err) &&
              catalog_run(nullptr, store, err,
                          "INSERT INTO note(text, checksum) VALUES (?1, checksum(?1))", "t", note);
    return store_end_transaction(store, ok, err);
}

bool store_write_notes(Buffer *out, Store *store, Error *err)
{
    sqlite3_stmt *notes;
    bool ok = catalog_query(&notes, store, err,
                            "SELECT id, " WITH_CHECKSUM_TEST("text") " FROM note ORDER BY id", "");
    while (ok && catalog_next_row(store, notes, &ok, err))
        buffer_format(out, "%lld. %s\n", sqlite3_column_int64(notes, 0),
                      sqlite3_column_int(notes, 2) ? connection_get_text(notes, 1)
                                                   : "(this note was damaged on disk)");
    return ok;
}

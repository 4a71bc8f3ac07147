#include "diff/sequence.h"

#include "db/connection.h"

const char *const header_pragmas[] = {"user_version", "application_id", nullptr};

bool sequences_load(Sequences *out, Arena *arena, sqlite3 *db, Error *err)
{
    int64_t exists;
    sqlite3_stmt *rows = nullptr;
    bool ok =
        connection_query_integer(
            &exists, db, err, "SELECT 1 FROM main.sqlite_schema WHERE name = 'sqlite_sequence'") &&
        (!exists ||
         connection_prepare(&rows, db, err, "SELECT name, seq FROM main.sqlite_sequence"));
    while (ok && rows && connection_next_row(rows, &ok, err))
        LIST_PUSH(*out, (Sequence){arena_copy_string(arena, connection_get_text(rows, 0)),
                                   sqlite3_column_int64(rows, 1)});
    sqlite3_finalize(rows);
    return ok;
}

int64_t sequences_get_value(const Sequences *sequences, const char *table)
{
    for (size_t i = 0; i < sequences->count; i++)
        if (sqlite3_stricmp(sequences->items[i].table, table) == 0)
            return sequences->items[i].value;
    return 0;
}

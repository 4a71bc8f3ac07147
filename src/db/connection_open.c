/* connection_open.c: the settings and limits of every connection to a user's data. */
#include "db/connection.h"

#include "base/deadline.h"
#include "db/extension.h"
#include "db/vfs/intercept.h"

#include <sodium.h>
#include <stdlib.h>

constexpr int HEAP_LIMIT_MB = 512;
/* High, because a row with a larger value cannot even have its other columns updated. */
constexpr int VALUE_LIMIT_MB = 200;

void connection_init_libraries(void)
{
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 1); /* Required for the heap limit. */
    sqlite3_hard_heap_limit64((int64_t)HEAP_LIMIT_MB << 20);
    if (sodium_init() < 0)
        abort();
}

static int interrupt_at_deadline(void *)
{
    return deadline_is_expired_or_cancelled();
}

static bool configure_connection(sqlite3 *db, ConnectionMode mode, Error *err)
{
    connection_set_option(db, SQLITE_DBCONFIG_DEFENSIVE, true);
    connection_set_option(db, SQLITE_DBCONFIG_ENABLE_FKEY, true);
    connection_set_option(db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, false);
    connection_set_option(db, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, false);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, VALUE_LIMIT_MB << 20);
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 1); /* VACUUM attaches one database. */
    sqlite3_busy_handler(db, connection_wait_for_lock, nullptr);
    sqlite3_progress_handler(db, CONNECTION_STEPS_PER_CHECK, interrupt_at_deadline, nullptr);

    /* Without secure_delete, whose default varies by build, deleted rows would remain in the free
     * pages of later snapshots after their own snapshot was pruned. On macOS only fullfsync makes a
     * commit durable across a power failure. */
    return connection_exec(db, err,
                           mode == ACCESS_READ ? "PRAGMA query_only=1"
                                               : "PRAGMA secure_delete=ON; PRAGMA fullfsync=ON");
}

bool connection_open(sqlite3 **out, const char *path, ConnectionMode mode, const char *vfs,
                     Error *err)
{
    static const int flags[] = {
        [ACCESS_READ] = SQLITE_OPEN_READONLY,
        [ACCESS_WRITE] = SQLITE_OPEN_READWRITE,
        [ACCESS_CREATE] = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
    };
    int code = sqlite3_open_v2(path, out, flags[mode] | SQLITE_OPEN_EXRESCODE,
                               vfs ? vfs : intercept_get_vfs()->zName);
    /* Extensions load first, because an entry point may replace a handler or an option. */
    if (code == SQLITE_OK
            ? extension_load_selected(*out, err) && configure_connection(*out, mode, err)
            : connection_get_error(*out, err))
        return true;
    sqlite3_close(*out);
    *out = nullptr;
    return false;
}

#include "sandbox/sandbox.h"

#include "base/deadline.h"
#include "db/connection.h"
#include "db/vfs/overlay.h"

/* Two clones must fit well within SQLite's heap limit. */
constexpr uint64_t MAX_CLONE_BYTES = 128 << 20;

/* In rollback mode the read lock blocks the application's commits, whose busy timeout is commonly
 * five seconds. */
constexpr double MAX_READ_LOCK_SECONDS = 2;

bool sandbox_open_state(Sandbox *sandbox, PageSource *state, Error *err)
{
    patch_init(&sandbox->patch, state);
    return overlay_open_reader(&sandbox->before, state, err) &&
           overlay_open_writer(&sandbox->after, &sandbox->patch, err);
}

static bool clone_into_memory(sqlite3 **out, sqlite3 *original, Error *err)
{
    return connection_open(out, ":memory:", ACCESS_WRITE, nullptr, err) &&
           connection_copy(*out, original, err);
}

/* A progress handler. If the copy fails, the read lock remains: the preview is still correct, and
 * ends at its deadline. */
static int detach_when_slow(void *context)
{
    Sandbox *sandbox = context;

    if (sandbox->detach_time > 0 && platform_get_monotonic_seconds() > sandbox->detach_time) {
        sandbox->detach_time = 0;
        (void)live_detach(&sandbox->live, &(Error){});
    }
    return deadline_is_expired_or_cancelled();
}

bool sandbox_open_file(Sandbox *sandbox, Database *database, uint64_t clone_max_bytes, Error *err)
{
    if (!live_open(&sandbox->live, database, err))
        return false;
    if (pages_get_byte_count(&sandbox->live.pages) <= MIN_OF(clone_max_bytes, MAX_CLONE_BYTES)) {
        bool ok = clone_into_memory(&sandbox->before, database->reader, err) &&
                  clone_into_memory(&sandbox->after, sandbox->before, err);
        live_close(&sandbox->live);
        return ok;
    }
    if (!sandbox_open_state(sandbox, &sandbox->live.pages, err))
        return false;
    sandbox->detach_time =
        sandbox->live.is_wal ? 0 : platform_get_monotonic_seconds() + MAX_READ_LOCK_SECONDS;
    sqlite3_progress_handler(sandbox->before, CONNECTION_STEPS_PER_CHECK, detach_when_slow,
                             sandbox);
    sqlite3_progress_handler(sandbox->after, CONNECTION_STEPS_PER_CHECK, detach_when_slow, sandbox);
    return true;
}

void sandbox_close(Sandbox *sandbox)
{
    sqlite3_close(sandbox->before);
    sqlite3_close(sandbox->after);
    patch_free(&sandbox->patch);
    live_close(&sandbox->live);
    *sandbox = (Sandbox){};
}

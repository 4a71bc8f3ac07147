#include "monitor.h"

#include "base/deadline.h"
#include "base/terminal.h"
#include "base/thread.h"
#include "worker/watchdog.h"

#include <string.h>

constexpr unsigned PROGRESS_DELAY_TICKS = 10;
constexpr int BAR_WIDTH = 24;

static struct {
    StaticMutex mutex; /* Guards the remaining members. */
    bool is_enabled;
    size_t drawn_width;
} progress_bar;

/* Overwrites the previous line with spaces, which needs no escape sequence. */
static void draw_line(const char *content)
{
    size_t columns = terminal_get_columns(STREAM_ERRORS);
    size_t width = columns ? MIN_OF(strlen(content), columns - 1) : strlen(content);
    Buffer line = {};

    buffer_format(&line, "\r%-*.*s%s", (int)progress_bar.drawn_width, (int)width, content,
                  width ? "" : "\r");
    (void)stream_write(STREAM_ERRORS, line.data, line.length);
    progress_bar.drawn_width = width;
    buffer_free(&line);
}

static void draw_progress(double elapsed_seconds)
{
    static const char full_bar[BAR_WIDTH + 1] = "########################";
    Progress progress = deadline_get_progress();
    Buffer content = {};

    buffer_append_string(&content, progress.stage ? progress.stage : "working");
    if (progress.stage && progress.total > 1) {
        double fraction = (double)MIN_OF(progress.done, progress.total) / (double)progress.total;
        buffer_format(&content, " [%-*.*s] %3.0f%%", BAR_WIDTH, (int)(fraction * BAR_WIDTH),
                      full_bar, fraction * 100);
    }
    buffer_format(&content, " %.0fs", elapsed_seconds);
    draw_line(buffer_get_string(&content));
    buffer_free(&content);
}

static void update_progress_bar(void *, unsigned tick_count)
{
    mutex_lock(mutex_get_static(&progress_bar.mutex));
    if (progress_bar.is_enabled && tick_count > PROGRESS_DELAY_TICKS)
        draw_progress(tick_count * WATCHDOG_TICK_SECONDS);
    mutex_unlock(progress_bar.mutex);
}

static void reset_progress_bar(bool is_enabled)
{
    mutex_lock(mutex_get_static(&progress_bar.mutex));
    progress_bar.is_enabled = is_enabled;
    if (progress_bar.drawn_width > 0)
        draw_line("");
    mutex_unlock(progress_bar.mutex);
}

void monitor_hide_progress(void)
{
    reset_progress_bar(false);
}

static bool is_interrupted(void *)
{
    return terminal_get_deferred_signal() != 0;
}

static void run_abort_handler(void *context)
{
    const AbortHandler *handler = context;

    monitor_hide_progress();
    handler->run(handler->context);
}

CallResult monitor_run_call(Buffer *reply, Session *session, const Call *call,
                            AbortHandler abort_handler)
{
    Error err;

    if (!watchdog_start(&err))
        return call_fail(reply, &err);
    reset_progress_bar(terminal_is_attached(STREAM_ERRORS));
    watchdog_arm(
        (WatchdogCallbacks){.is_cancelled = is_interrupted,
                            .on_tick = update_progress_bar,
                            .abort_process = abort_handler.run ? run_abort_handler : nullptr,
                            .context = &abort_handler});
    terminal_defer_signals(true);
    CallResult result = session_call(reply, session, call);
    watchdog_disarm();
    monitor_hide_progress();
    terminal_defer_signals(false);
    return result;
}

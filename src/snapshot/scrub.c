#include "snapshot/scrub.h"

#include "store_private.h"

#include "base/log.h"
#include "base/platform.h"

#include <math.h>
#include <stdlib.h>

constexpr uint64_t MIN_SLICE_BYTES = 256 << 10;
constexpr double MAX_TIME_FRACTION = 0.05;
constexpr double SLICE_INTERVAL_SECONDS = 0.04;

/* Passes are separated by enough time to keep the average read rate below this. */
constexpr double MAX_BYTES_PER_SECOND = 1 << 20;

/* Advances *verified_count, which is the number of pages that this pass has verified. */
static bool verify_pages(uint64_t *verified_count, PageSource *pages, double max_seconds,
                         Error *err)
{
    double end_seconds = platform_get_monotonic_seconds() + max_seconds;
    uint8_t *batch = memory_resize(nullptr, PAGE_BATCH_BYTES);
    bool ok = true;
    for (uint64_t bytes = 0;
         ok && *verified_count < pages->page_count &&
         (bytes < MIN_SLICE_BYTES || platform_get_monotonic_seconds() < end_seconds);
         bytes += PAGE_BATCH_BYTES) {
        uint32_t first = (uint32_t)*verified_count + 1;
        uint32_t count = pages_get_batch_count(pages, first);
        ok = pages_read(pages, first, count, batch, err);
        *verified_count += count;
    }
    free(batch);
    return ok;
}

void scrub_end_pass(Store *store)
{
    store->lock_metadata.scrubbed_page_count = 0;
    store->lock_metadata.scrub_time_ms = platform_get_unix_ms();
}

double scrub_verify_slice(Store *store, double max_seconds)
{
    LockMetadata *metadata = &store->lock_metadata;
    const StateInfo *head = state_get_info(store, state_get_main_head(store));
    if (!head || !store->is_verified)
        return INFINITY; /* The next capture verifies every page. */

    int64_t now_ms = platform_get_unix_ms();
    double elapsed_seconds = (double)llabs(now_ms - metadata->scrub_time_ms) / 1000;
    uint64_t bytes = (uint64_t)head->page_size * head->page_count;
    double seconds_until_pass = (double)bytes / MAX_BYTES_PER_SECOND - elapsed_seconds;
    if (metadata->scrubbed_page_count == 0 && bytes > MIN_SLICE_BYTES && seconds_until_pass > 0)
        return seconds_until_pass;

    PageSource *pages;
    Error err;
    bool ok = state_open(&pages, store, head->id, &err) &&
              verify_pages(&metadata->scrubbed_page_count, pages,
                           MIN_OF(max_seconds, elapsed_seconds * MAX_TIME_FRACTION), &err);
    state_close(pages);
    metadata->scrub_time_ms = now_ms;
    if (ok && metadata->scrubbed_page_count < head->page_count)
        return SLICE_INTERVAL_SECONDS;
    scrub_end_pass(store);
    if (!ok) {
        store->is_verified = false;
        log_write(LOG_WARN, "%s; the next write verifies the store", err.message);
    }
    return INFINITY;
}

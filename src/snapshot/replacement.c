/* No single signal is sufficient. A copy of the same database has a new inode and birth time, and
 * one made by VACUUM INTO has lower counters too, whereas `cp` of another database preserves the
 * inode. The metadata therefore selects how much of the previous content must still be present.
 * docs/internals/storage.md has the table of rules. */
#include "replacement.h"

#include "content_overlap.h"
#include "store_private.h"

#include <stdlib.h>
#include <string.h>

/* The minimum ContentOverlap.retained_fraction of the same database. */
constexpr double MIN_FRACTION_AFTER_COPY = 0.5;
constexpr double MIN_FRACTION_AFTER_COUNTER_RESET = 0.9;

/* Page 1 holds the root of `sqlite_schema`. If it is unchanged, as after most writes, no SQL needs
 * to run. */
static bool compare_schema_roots(bool *is_equal, PageSource *before, PageSource *after, Error *err)
{
    size_t page_size = before->page_size;
    *is_equal = false;
    if (page_size != after->page_size)
        return true;
    uint8_t *pages = memory_resize(nullptr, 2 * page_size);
    bool ok =
        pages_read(before, 1, 1, pages, err) && pages_read(after, 1, 1, pages + page_size, err);
    *is_equal =
        ok && memcmp(pages + DATABASE_HEADER_BYTES, pages + page_size + DATABASE_HEADER_BYTES,
                     page_size - DATABASE_HEADER_BYTES) == 0;
    free(pages);
    return ok;
}

static bool has_only_new_tables(const ContentOverlap *overlap)
{
    return overlap->added_table_count + overlap->shared_table_count > 0 &&
           !overlap->shares_column && !overlap->shares_row_prefix;
}

static bool detect_by_content(bool *is_replaced, PageSource *before, PageSource *after, Error *err)
{
    ContentOverlap overlap;
    bool is_same_root, has_shrunk = after->page_count < before->page_count;
    if (!compare_schema_roots(&is_same_root, before, after, err))
        return false;
    if ((is_same_root && !has_shrunk) || before->page_count == 1)
        return true;
    if (!content_measure_overlap(&overlap, before, after, true, err))
        return false;
    bool has_lost_all_rows = overlap.had_rows && !overlap.shares_row_prefix;
    *is_replaced = has_only_new_tables(&overlap) ||
                   (has_lost_all_rows && (has_shrunk || overlap.added_table_count));
    return true;
}

static bool detect_after_copy(bool *is_replaced, PageSource *before, PageSource *after,
                              bool has_counter_reset, Error *err)
{
    ContentOverlap overlap;
    if (!content_measure_overlap(&overlap, before, after, true, err))
        return false;
    *is_replaced = has_counter_reset
                       ? !overlap.is_same_schema ||
                             overlap.retained_fraction < MIN_FRACTION_AFTER_COUNTER_RESET
                       : overlap.retained_fraction < MIN_FRACTION_AFTER_COPY;
    return true;
}

/* `schema_change_count` is how far the schema cookie has advanced. */
static bool detect_in_same_file(bool *is_replaced, PageSource *before, PageSource *after,
                                uint32_t schema_change_count, Error *err)
{
    ContentOverlap overlap;
    bool is_same_root;
    if (!compare_schema_roots(&is_same_root, before, after, err))
        return false;
    if (is_same_root)
        return true;
    if (!content_measure_overlap(&overlap, before, after, false, err))
        return false;
    /* Each DDL statement advances the cookie, and adds or removes at most one table name. */
    if (schema_change_count < MAX_OF(overlap.added_table_count, overlap.removed_table_count) ||
        (!schema_change_count && !overlap.is_same_schema))
        return detect_after_copy(is_replaced, before, after, false, err);
    if (overlap.shares_column || overlap.removed_table_count + overlap.shared_table_count == 0)
        return true;
    if (!content_measure_overlap(&overlap, before, after, true, err))
        return false;
    *is_replaced = has_only_new_tables(&overlap);
    return true;
}

static bool is_other_file(const FileIdentity *old_identity, const FileIdentity *new_identity)
{
    return old_identity->inode != new_identity->inode ||
           (old_identity->birth_ns && new_identity->birth_ns &&
            old_identity->birth_ns != new_identity->birth_ns);
}

static bool has_counter_reset(const FileIdentity *old_identity, const FileIdentity *new_identity)
{
    return new_identity->change_counter < old_identity->change_counter ||
           new_identity->schema_cookie < old_identity->schema_cookie;
}

static bool detect_by_identity(bool *is_replaced, PageSource *before, PageSource *after,
                               const FileIdentity *old_identity, const FileIdentity *new_identity,
                               Error *err)
{
    if (!before->page_count || !after->page_count) {
        *is_replaced = before->page_count > 0;
        return true;
    }
    if (!old_identity->inode || !new_identity->inode)
        return detect_by_content(is_replaced, before, after, err);
    /* In rollback mode every commit advances the change counter. */
    bool changed_without_commit = !old_identity->is_wal && !new_identity->is_wal &&
                                  new_identity->change_counter == old_identity->change_counter;
    if (is_other_file(old_identity, new_identity) ||
        has_counter_reset(old_identity, new_identity) || changed_without_commit)
        return detect_after_copy(is_replaced, before, after,
                                 has_counter_reset(old_identity, new_identity), err);
    return detect_in_same_file(is_replaced, before, after,
                               new_identity->schema_cookie - old_identity->schema_cookie, err);
}

bool replacement_detect(bool *is_replaced, Store *store, StateId previous, PageSource *pages,
                        const FileIdentity *identity, Error *err)
{
    const FileIdentity *old_identity = &store->lock_metadata.identity;
    PageSource *before;
    *is_replaced = false;
    bool ok = state_open(&before, store, previous, err) &&
              detect_by_identity(is_replaced, before, pages, old_identity, identity, err);
    state_close(before);
    if (!ok)
        *is_replaced =
            old_identity->inode && identity->inode &&
            (is_other_file(old_identity, identity) || has_counter_reset(old_identity, identity));
    return ok;
}

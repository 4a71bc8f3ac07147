#include "spool.h"

#include "diff/pack.h"

#include "db/pages.h"
#include "db/vfs/file.h"

#include <stdlib.h>

constexpr size_t BATCH_BYTES = 4 << 20;

bool spool_add_row(Spool *spool, const Row *row, size_t cell_count, Error *err)
{
    Buffer *pending = &spool->pending;
    for (size_t i = 0; i < cell_count; i++)
        if (!value_check_writable(&row->cells[i], err))
            return false;
    pack_number(pending, (uint64_t)row->rowid);
    for (size_t i = 0; i < cell_count; i++)
        pack_value(pending, &row->cells[i]);
    if (pending->length < BATCH_BYTES)
        return true;
    bool ok = spool->file || file_open(&spool->file, nullptr, true, err);
    for (size_t batch_offset = 0; ok && batch_offset < pending->length;
         batch_offset += PAGE_BATCH_BYTES)
        ok = file_write(spool->file, pending->data + batch_offset,
                        MIN_OF(pending->length - batch_offset, PAGE_BATCH_BYTES),
                        spool->file_bytes + batch_offset, err);
    LIST_PUSH(spool->batch_sizes, pending->length);
    spool->file_bytes += pending->length;
    pending->length = 0;
    return ok;
}

bool spool_is_empty(const Spool *spool)
{
    return spool->pending.length == 0 && spool->file_bytes == 0;
}

static bool visit_batch(const Buffer *batch, size_t cell_count, SpoolVisitor *visit, void *context,
                        Error *err)
{
    Unpacker unpacker = {.position = batch->data, .remaining_bytes = batch->length};
    Row row = {.cells = memory_allocate((cell_count + 1) * sizeof(Value))};
    bool ok = true;
    while (ok && unpacker.remaining_bytes) {
        row.rowid = (int64_t)unpack_number(&unpacker);
        for (size_t i = 0; i < cell_count; i++)
            row.cells[i] = unpack_value(&unpacker);
        ok = visit(context, &row, err);
    }
    free(row.cells);
    return ok;
}

bool spool_visit_rows(Spool *spool, size_t cell_count, SpoolVisitor *visit, void *context,
                      Error *err)
{
    Buffer batch = {};
    uint64_t offset = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < spool->batch_sizes.count; i++) {
        size_t size = spool->batch_sizes.items[i];
        batch.length = 0;
        buffer_reserve(&batch, size);
        for (size_t batch_offset = 0; ok && batch_offset < size; batch_offset += PAGE_BATCH_BYTES)
            ok = file_read(spool->file, batch.data + batch_offset,
                           MIN_OF(size - batch_offset, PAGE_BATCH_BYTES), offset + batch_offset,
                           err);
        batch.length = size;
        offset += size;
        ok = ok && visit_batch(&batch, cell_count, visit, context, err);
    }
    buffer_free(&batch);
    return ok && visit_batch(&spool->pending, cell_count, visit, context, err);
}

void spool_free(Spool *spool)
{
    buffer_free(&spool->pending);
    file_close(spool->file);
    free(spool->batch_sizes.items);
}

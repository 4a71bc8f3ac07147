#include "support/fault.h"

#include "base/memory.h"
#include "db/connection.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t SECTOR_BYTES = 512;

/* Stored directly after the real VFS's sqlite3_file. */
typedef struct {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *real;
    const char *path; /* Null for a temporary file. */
} FaultFile;

/* An unsynced write or truncation, with the data to undo and redo it. */
typedef struct {
    int descriptor; /* Never closed, which would drop the process's locks. Remains valid after a
                       rename. */
    ino_t inode;
    off_t offset, old_size;
    size_t length, old_length; /* `length` is 0 for a truncation. */
    char *bytes, *old_bytes;
} UnsyncedWrite;

static sqlite3_vfs *real_vfs;
static sqlite3_mem_methods real_memory;
static LIST(UnsyncedWrite) unsynced_writes;
static struct {
    FaultKind kind;
    long nth, countdown;
    bool is_triggered;
} fault;

void fault_arm(FaultKind kind, long nth)
{
    fault.kind = kind;
    fault.nth = fault.countdown = nth;
    fault.is_triggered = false;
}

bool fault_disarm(void)
{
    bool is_triggered = fault.is_triggered;
    fault_arm(FAULT_IO, 0);
    return is_triggered;
}

static bool trigger_if_due(bool is_allocation)
{
    if (is_allocation != (fault.kind == FAULT_ALLOCATION) || fault.countdown <= 0 ||
        --fault.countdown > 0)
        return false;
    if (fault.kind == FAULT_KILL)
        _exit(FAULT_EXIT_STATUS);
    if (fault.kind == FAULT_POWER_LOSS)
        fault_simulate_power_loss((uint64_t)fault.nth);
    return fault.is_triggered = true;
}

static void abort_unless(bool ok)
{
    if (!ok)
        abort();
}

static unsigned next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33);
}

static void redo_write(const UnsyncedWrite *write, uint64_t *seed)
{
    if (!write->length)
        abort_unless(ftruncate(write->descriptor, write->offset) == 0);
    bool is_torn = next_random(seed) % 4 == 0;
    for (size_t offset = 0; offset < write->length; offset += SECTOR_BYTES)
        if (!is_torn || next_random(seed) % 2)
            abort_unless(pwrite(write->descriptor, write->bytes + offset,
                                MIN_OF(write->length - offset, SECTOR_BYTES),
                                write->offset + (off_t)offset) > 0);
}

/* Each file independently loses all, none or some of its writes, which exposes missing syncs
 * between files. */
void fault_simulate_power_loss(uint64_t seed)
{
    for (size_t i = unsynced_writes.count; i-- > 0;) {
        const UnsyncedWrite *write = &unsynced_writes.items[i];
        abort_unless(
            pwrite(write->descriptor, write->old_bytes, write->old_length, write->offset) >= 0 &&
            ftruncate(write->descriptor, write->old_size) == 0);
    }
    uint64_t base_seed = seed;
    for (size_t i = 0; i < unsynced_writes.count; i++) {
        uint64_t file_seed = base_seed + (uint64_t)unsynced_writes.items[i].descriptor * 7919;
        next_random(&file_seed);
        unsigned loss_mode = next_random(&file_seed) % 3;
        if (loss_mode == 1 || (loss_mode == 2 && next_random(&seed) % 3))
            redo_write(&unsynced_writes.items[i], &seed);
    }
    _exit(FAULT_EXIT_STATUS);
}

static const FaultFile *get_fault_file(sqlite3_file *file)
{
    return (const FaultFile *)((char *)file + real_vfs->szOsFile);
}

static bool is_recording;

static int get_descriptor(const char *path, ino_t *inode)
{
    static LIST(UnsyncedWrite) open_files;
    struct stat status;
    abort_unless(stat(path, &status) == 0);
    *inode = status.st_ino;
    for (size_t i = 0; i < open_files.count; i++)
        if (open_files.items[i].inode == *inode)
            return open_files.items[i].descriptor;
    LIST_PUSH(open_files, (UnsyncedWrite){.descriptor = open(path, O_RDWR), .inode = *inode});
    return open_files.items[open_files.count - 1].descriptor;
}

static void record_write(sqlite3_file *file, const void *bytes, size_t length, off_t offset)
{
    const char *path = get_fault_file(file)->path;
    if (!is_recording || !path)
        return;
    UnsyncedWrite write = {.offset = offset, .length = length};
    write.descriptor = get_descriptor(path, &write.inode);
    write.old_size = lseek(write.descriptor, 0, SEEK_END);
    size_t affected_length = length ? length : (size_t)MAX_OF(write.old_size - offset, 0);
    write.bytes = memory_allocate(length + 1);
    write.old_bytes = memory_allocate(affected_length + 1);
    if (length)
        memcpy(write.bytes, bytes, length);
    write.old_length = (size_t)pread(write.descriptor, write.old_bytes, affected_length, offset);
    LIST_PUSH(unsynced_writes, write);
}

void fault_record_writes(void)
{
    is_recording = true;
}

static int shim_write(sqlite3_file *file, const void *bytes, int length, sqlite3_int64 offset)
{
    const sqlite3_io_methods *real = get_fault_file(file)->real;
    sqlite3_int64 size = 0;
    if (trigger_if_due(false) && fault.kind == FAULT_IO)
        return SQLITE_IOERR_WRITE;
    if (fault.is_triggered && fault.kind == FAULT_DISK_FULL &&
        real->xFileSize(file, &size) == SQLITE_OK && offset + length > size)
        return SQLITE_FULL;
    record_write(file, bytes, (size_t)length, offset);
    return real->xWrite(file, bytes, length, offset);
}

static int shim_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    if (trigger_if_due(false) && fault.kind == FAULT_IO)
        return SQLITE_IOERR_TRUNCATE;
    record_write(file, nullptr, 0, size);
    return get_fault_file(file)->real->xTruncate(file, size);
}

static int shim_sync(sqlite3_file *file, int /* flags */)
{
    if (trigger_if_due(false) && fault.kind == FAULT_IO)
        return SQLITE_IOERR_FSYNC;
    ino_t inode = 0;
    size_t retained_count = 0;
    if (is_recording && get_fault_file(file)->path)
        get_descriptor(get_fault_file(file)->path, &inode);
    for (size_t i = 0; i < unsynced_writes.count; i++)
        if (unsynced_writes.items[i].inode != inode)
            unsynced_writes.items[retained_count++] = unsynced_writes.items[i];
    unsynced_writes.count = retained_count;
    return SQLITE_OK;
}

static int shim_open(sqlite3_vfs *, const char *path, sqlite3_file *file, int flags, int *out_flags)
{
    file->pMethods = nullptr;
    if (flags & SQLITE_OPEN_CREATE && trigger_if_due(false) && fault.kind == FAULT_IO)
        return SQLITE_CANTOPEN;
    int code = real_vfs->xOpen(real_vfs, path, file, flags, out_flags);
    if (code != SQLITE_OK)
        return code;
    /* Other shims copy a file's methods, so this one is located by its offset and not by
     * `pMethods`. */
    FaultFile *shim = (FaultFile *)get_fault_file(file);
    *shim = (FaultFile){*file->pMethods, file->pMethods, path};
    shim->methods.xWrite = shim_write;
    shim->methods.xTruncate = shim_truncate;
    shim->methods.xSync = shim_sync;
    file->pMethods = &shim->methods;
    return code;
}

static int shim_delete(sqlite3_vfs *, const char *path, int /* sync_directory */)
{
    if (trigger_if_due(false) && fault.kind == FAULT_IO)
        return SQLITE_IOERR_DELETE;
    return real_vfs->xDelete(real_vfs, path, 0);
}

static void *shim_malloc(int size)
{
    return trigger_if_due(true) ? nullptr : real_memory.xMalloc(size);
}

static void *shim_realloc(void *block, int size)
{
    return trigger_if_due(true) ? nullptr : real_memory.xRealloc(block, size);
}

void fault_install(void)
{
    static sqlite3_vfs vfs;
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);
    sqlite3_mem_methods memory = real_memory;
    memory.xMalloc = shim_malloc;
    memory.xRealloc = shim_realloc;
    abort_unless(sqlite3_config(SQLITE_CONFIG_MALLOC, &memory) == SQLITE_OK);
    connection_init_libraries();

    real_vfs = sqlite3_vfs_find(nullptr);
    vfs = *real_vfs;
    vfs.zName = "fault";
    vfs.szOsFile += (int)sizeof(FaultFile);
    vfs.xOpen = shim_open;
    vfs.xDelete = shim_delete;
    sqlite3_vfs_register(&vfs, 1);
}

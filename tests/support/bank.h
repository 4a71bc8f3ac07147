/* bank.h: a bank-transfer workload on "a.db" for concurrent processes, and its consistency check.
 *
 * Each writer has separate accounts, on the same pages as those of the others, and a row with the
 * id of its last transfer and a digest of its balances. A state that mixes two commits therefore
 * fails the digest. The status of each transfer is recorded in memory that the forked processes
 * share, and is verified by bank_check_invariants(). */
#ifndef SUPPORT_BANK_H
#define SUPPORT_BANK_H

#include "support/support.h"

#include <stdatomic.h>

/* Writer indexes. */
constexpr int APPLICATION_WRITER = 0;
constexpr int FIRST_AGENT_WRITER = 1;
constexpr int WRITER_COUNT = 3;

constexpr long MAX_TRANSFERS = 1 << 24;

typedef enum {
    TRANSFER_COMMITTED = 1, /* Its commit was acknowledged to its writer. */
    TRANSFER_OBSERVED = 2,  /* It was read from a snapshot, a preview or the file. */
    TRANSFER_REVERTED =
        4, /* Was its writer's latest transfer, and was later missing from the file. */
    TRANSFER_REAPPEARED = 8, /* Was read as the latest transfer after newer ones had committed. */
    TRANSFER_SAVED = 16,     /* It is in the snapshot that a restore created. */
    TRANSFER_RESTORED = 32,  /* It is in a snapshot that was restored. */
} TransferFlag;

/* A state of the database, identified by each writer's last transfer. */
typedef struct {
    long last_transfer[WRITER_COUNT];
} BankState;

typedef struct {
    atomic_long transfer_count;
    atomic_long last_acknowledged[WRITER_COUNT];
    atomic_bool should_stop;
    atomic_long call_count, busy_count, conflict_count, restore_count, checked_state_count;
    long commit_count, checkpoint_count, vacuum_count,
        mode_switch_count; /* Counters of the application's operations. */
    double max_commit_seconds;
    atomic_uchar flags[MAX_TRANSFERS];
} Bank;

extern Bank *bank;

/* Creates "a.db", running `setup_sql` first. `padding_mb` megabytes of other pages separate the
 * accounts from their digests. */
void bank_open(const char *setup_sql, int padding_mb);

void bank_set_seed(uint64_t seed);

/* Returns a number from 0 to `bound` - 1. */
int bank_get_random(int bound);

/* Returns the SQL of a random transfer by `writer`, and sets *transfer_id. */
const char *bank_make_transfer(long *transfer_id, int writer);

/* A SELECT of one TEXT value, which is the input of bank_parse_state(). */
extern const char bank_state_query[];

/* Fails the test if `query_result` reports balances that do not match their digest. */
BankState bank_parse_state(const char *query_result);

void bank_set_flag(long transfer_id, TransferFlag flag);

/* Records that `writer` read `before` under the write lock, and then committed `transfer_id`. */
void bank_acknowledge(int writer, BankState before, long transfer_id);

/* Asserts that every observed transfer was committed, and that only a restore reverted a commit,
 * after saving it in a snapshot. No writer may be running. */
void bank_check_invariants(void);

#endif

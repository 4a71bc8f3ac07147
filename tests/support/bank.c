#include "support/bank.h"

#include "support/host.h"

#include <stdlib.h>

constexpr int ACCOUNTS_PER_WRITER = 60;

/* The length of `memo` depends on the balance, so that transfers split pages, create overflow pages
 * and free them. */
#define MEMO_LENGTH(balance) "iif((" balance ") % 16 = 1, 5000, 20 + abs(" balance ") % 300)"

Bank *bank;
static thread_local uint64_t random_state;

const char bank_state_query[] =
    "SELECT group_concat(iif((0, digest, 0) = (SELECT sum(balance), sum(id * balance),"
    " sum(length(memo) <> " MEMO_LENGTH("balance") ") FROM account WHERE id % 3 = writer),"
                                                   " last, 'unbalanced'), ' ') FROM head";

static bool unmap_bank(void *memory)
{
    return host_unmap_shared_memory(memory, sizeof *bank);
}

void bank_open(const char *setup_sql, int padding_mb)
{
    bank = host_map_shared_memory(sizeof *bank);
    scratch_defer(unmap_bank, bank);
    fixture_exec(
        "a.db",
        scratch_format("%s; CREATE TABLE account(id INTEGER PRIMARY KEY, balance INT, memo TEXT);"
                       "CREATE INDEX by_balance ON account(balance);"
                       "WITH RECURSIVE c(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM c LIMIT %d)"
                       " INSERT INTO account SELECT i, 0, printf('%%20s', '') FROM c;"
                       "CREATE TABLE padding AS SELECT zeroblob(1 << 20) FROM account LIMIT %d;"
                       "CREATE TABLE head(writer INTEGER PRIMARY KEY, last INT, digest INT);"
                       "INSERT INTO head VALUES (0, 1, 0), (1, 2, 0), (2, 3, 0)",
                       setup_sql, WRITER_COUNT * ACCOUNTS_PER_WRITER, padding_mb));
    for (int writer = 0; writer < WRITER_COUNT; writer++) {
        bank->last_acknowledged[writer] = ++bank->transfer_count;
        bank_set_flag(bank->transfer_count, TRANSFER_COMMITTED);
    }
}

void bank_set_seed(uint64_t seed)
{
    random_state = seed * UINT64_C(0x9E3779B97F4A7C15);
}

int bank_get_random(int bound)
{
    random_state = random_state * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (int)((random_state >> 33) % (uint64_t)bound);
}

static const char *format_balance_update(int account, int amount)
{
    return scratch_format("UPDATE account SET (balance, memo) = (SELECT b, printf('%%*s', %s, '')"
                          " FROM (SELECT balance + %d AS b)) WHERE id = %d;",
                          MEMO_LENGTH("b"), amount, account);
}

const char *bank_make_transfer(long *transfer_id, int writer)
{
    int from = bank_get_random(ACCOUNTS_PER_WRITER) * WRITER_COUNT + writer;
    int to = bank_get_random(ACCOUNTS_PER_WRITER) * WRITER_COUNT + writer;
    int amount = 1 + bank_get_random(1000);
    *transfer_id = ++bank->transfer_count;
    return scratch_format("%s%s UPDATE head SET last = %ld, digest = digest + %d WHERE writer = %d",
                          format_balance_update(from, -amount), format_balance_update(to, amount),
                          *transfer_id, amount * (to - from), writer);
}

BankState bank_parse_state(const char *query_result)
{
    BankState state;
    char *cursor = (char *)query_result;
    for (int writer = 0; writer < WRITER_COUNT; writer++) {
        state.last_transfer[writer] = strtol(cursor, &cursor, 10);
        if (!state.last_transfer[writer])
            fail_msg("inconsistent database state: %s", query_result);
        bank_set_flag(state.last_transfer[writer], TRANSFER_OBSERVED);
    }
    return state;
}

void bank_set_flag(long transfer_id, TransferFlag flag)
{
    assert_in_range(transfer_id, 1, MAX_TRANSFERS - 1);
    bank->flags[transfer_id] |= flag;
}

static void record_observed_state(int writer, BankState observed)
{
    if (observed.last_transfer[writer] == bank->last_acknowledged[writer])
        return;
    bank_set_flag(bank->last_acknowledged[writer], TRANSFER_REVERTED);
    bank_set_flag(observed.last_transfer[writer], TRANSFER_REAPPEARED);
    bank->last_acknowledged[writer] = observed.last_transfer[writer];
}

void bank_acknowledge(int writer, BankState before, long transfer_id)
{
    record_observed_state(writer, before);
    bank_set_flag(transfer_id, TRANSFER_COMMITTED);
    bank->last_acknowledged[writer] = transfer_id;
}

void bank_check_invariants(void)
{
    BankState current = bank_parse_state(fixture_query_rows("a.db", bank_state_query));
    assert_rows("a.db", "PRAGMA integrity_check", "ok");
    for (int writer = 0; writer < WRITER_COUNT; writer++)
        record_observed_state(writer, current);
    for (long transfer_id = 1; transfer_id <= bank->transfer_count; transfer_id++) {
        unsigned flags = bank->flags[transfer_id];
        if (flags & TRANSFER_OBSERVED && !(flags & TRANSFER_COMMITTED))
            fail_msg("transfer %ld was observed, but never committed", transfer_id);
        if (flags & TRANSFER_REVERTED && !(flags & TRANSFER_SAVED))
            fail_msg("transfer %ld was acknowledged, and is lost", transfer_id);
        if (flags & TRANSFER_REAPPEARED && !(flags & TRANSFER_RESTORED))
            fail_msg("transfer %ld reappeared as the last without a restore", transfer_id);
    }
}

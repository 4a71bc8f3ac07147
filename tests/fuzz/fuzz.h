/* fuzz.h: the interface that each tests/fuzz/fuzz_NAME.c implements.
 *
 * Linked with engine.c, a target runs under libFuzzer (`make fuzz`). Linked with replay.c, it runs
 * its seeds and deterministic mutations of them (`make test`). It asserts its properties with
 * cmocka. Add every input that reveals a bug as a seed. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include "support/support.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *bytes;
    size_t length;
} Seed;

#define SEED(literal) {literal, sizeof(literal) - 1}

typedef struct {
    /* `input` is NUL-terminated. Runs must share no state, so that one input reproduces a failure.
     */
    void (*run)(const char *input, size_t length);
    bool needs_scratch; /* Each run gets a new scratch directory. */
    const Seed *seeds;
    size_t seed_count;
    const char *dictionary; /* One or more tokens, separated by spaces. */
    int mutation_count;     /* The number of mutated inputs that `make test` runs. */
} FuzzTarget;

extern const FuzzTarget fuzz_target;

static inline void fuzz_run(const void *bytes, size_t length)
{
    /* An exact-size allocation lets AddressSanitizer detect a read past the end. */
    char *input = memcpy(memory_allocate(length + 1), length ? bytes : "", length);

    if (fuzz_target.needs_scratch)
        assert_int_equal(scratch_setup(nullptr), 0);
    fuzz_target.run(input, length);
    if (fuzz_target.needs_scratch)
        assert_int_equal(scratch_teardown(nullptr), 0);
    free(input);
}

#define SQL_WORDS                                                                                  \
    "SELECT INSERT UPDATE DELETE REPLACE CREATE DROP ALTER TABLE INDEX VIEW TRIGGER VIRTUAL TEMP " \
    "USING BEGIN END COMMIT ROLLBACK SAVEPOINT CASE WHEN THEN WITH RECURSIVE AS FROM WHERE INTO "  \
    "VALUES SET RETURNING EXPLAIN PRAGMA ATTACH VACUUM ANALYZE REINDEX RENAME ADD COLUMN TO "      \
    "main. temp. ; ( ) , ' \" ` [ ] -- /* */ x' ?1 :a $a( \xef\xbb\xbf \n"

#endif

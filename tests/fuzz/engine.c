/* Adapts a target to libFuzzer, and writes its seeds and dictionary to the working directory. */
#include "fuzz.h"

#include "db/connection.h"

#include <stdio.h>

static void write_seeds(void)
{
    for (size_t i = 0; i < fuzz_target.seed_count; i++) {
        char path[64];
        (void)snprintf(path, sizeof path, "corpus/seed-%zu", i);
        scratch_write(path, fuzz_target.seeds[i].bytes, fuzz_target.seeds[i].length);
    }
}

static void write_dictionary(void)
{
    Buffer dictionary = {};

    buffer_append_byte(&dictionary, '"');
    for (const char *character = fuzz_target.dictionary; *character; character++) {
        if (*character == ' ')
            buffer_append_string(&dictionary, "\"\n\"");
        else
            buffer_format(&dictionary, "\\x%02x", (unsigned char)*character);
    }
    buffer_append_string(&dictionary, "\"\n");
    scratch_write("dictionary", dictionary.data, dictionary.length);
    buffer_free(&dictionary);
}

int LLVMFuzzerInitialize(int * /* count */, char *** /* arguments */)
{
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    connection_init_libraries();
    write_seeds();
    write_dictionary();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    fuzz_run(bytes, length);
    return 0;
}

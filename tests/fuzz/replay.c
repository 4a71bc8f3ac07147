/* Runs a target without libFuzzer: its seeds, and then a deterministic sequence of mutations. */
#include "fuzz.h"

#include "db/connection.h"

static Buffer input;

static size_t get_random_index(size_t bound)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % bound;
}

static Seed choose_seed(void)
{
    return fuzz_target.seeds[get_random_index(fuzz_target.seed_count)];
}

static Seed choose_dictionary_token(void)
{
    const char *token = fuzz_target.dictionary + get_random_index(strlen(fuzz_target.dictionary));

    while (token > fuzz_target.dictionary && token[-1] != ' ')
        token--;
    return (Seed){token, strcspn(token, " ")};
}

static Seed choose_seed_fragment(void)
{
    Seed seed = choose_seed();
    size_t start = get_random_index(seed.length + 1);

    return (Seed){seed.bytes + start, get_random_index(seed.length - start + 1)};
}

/* Replaces up to three bytes with nothing, a random byte, a dictionary token or a seed fragment. */
static void mutate_input(void)
{
    char byte = (char)get_random_index(256);
    Seed replacements[] = {{"", 0}, {&byte, 1}, {}, {}};
    replacements[2] = choose_dictionary_token();
    replacements[3] = choose_seed_fragment();
    Seed replacement = replacements[get_random_index(COUNT_OF(replacements))];
    size_t start = get_random_index(input.length + 1);
    size_t removed_length = get_random_index(MIN_OF(input.length - start, 3) + 1);

    buffer_reserve(&input, replacement.length);
    memmove(input.data + start + replacement.length, input.data + start + removed_length,
            input.length - start - removed_length);
    memcpy(input.data + start, replacement.bytes, replacement.length);
    input.length = input.length - removed_length + replacement.length;
}

static void run_seed(Seed seed, size_t mutation_count)
{
    buffer_append(&input, seed.bytes, seed.length);
    while (mutation_count--)
        mutate_input();
    fuzz_run(input.data, input.length);
    buffer_free(&input);
}

/* `input` is nonempty only if its run failed. */
static int print_failed_input(void **)
{
    for (size_t i = 0; i < input.length; i++) {
        unsigned char byte = (unsigned char)input.data[i];
        print_message(byte < ' ' || byte > '~' || byte == '\\' ? "\\%03o" : "%c", byte);
    }
    if (input.data)
        print_message("\n");
    buffer_free(&input);
    return 0;
}

static void test_target_on_seeds_satisfies_properties(void **)
{
    for (size_t i = 0; i < fuzz_target.seed_count; i++)
        run_seed(fuzz_target.seeds[i], 0);
}

static void test_target_on_mutations_satisfies_properties(void **)
{
    for (int i = 0; i < fuzz_target.mutation_count; i++)
        run_seed(choose_seed(), 1 + (size_t)i % 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_target_on_seeds_satisfies_properties, print_failed_input),
        cmocka_unit_test_teardown(test_target_on_mutations_satisfies_properties,
                                  print_failed_input),
    };
    connection_init_libraries();
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Parses the input as a CSV file and as a JSON file. A second scan must match the first. */
#include "fuzz.h"

#include "../../src/transfer/type_inference.h"

static void scan_file_twice(FileFormat format)
{
    ImportOptions options = {.path = "file", .format = format};
    ImportSource source;
    FileStats first, second;
    Warnings warnings = {};
    Error err = {};
    if (source_open(&source, &options, &warnings, &err) &&
        type_inference_scan(&first, &source, &err)) {
        assert_true(type_inference_scan(&second, &source, &err));
        assert_int_equal(first.row_count, second.row_count);
        assert_memory_equal(first.hash, second.hash, sizeof first.hash);
    } else {
        assert_true(err.code == ERR_BAD_FILE || err.code == ERR_LIMIT_EXCEEDED);
    }
    source_close(&source);
}

static void run_input(const char *input, size_t length)
{
    scratch_write("file", input, length);
    scan_file_twice(FORMAT_CSV);
    scan_file_twice(FORMAT_JSON);
}

static const Seed seeds[] = {
    SEED("a,b\r\n1.5e+20,\"x\"\"\ny\"\r\n\\N,\r\n'=1,X'00'"),
    SEED("\xEF\xBB\xBFsep=;\nTitle\n\na; b\n1.234,5; \"z\"\n"),
    SEED("[{\"a\":1,\"b\":[{}]},\n{\"A\":{\"blob\":\"00\"}}]"),
    SEED("{\"a\":\"\\\"}\"}\n{\"b\":1e999}\n"),
};

const FuzzTarget fuzz_target = {
    .run = run_input,
    .needs_scratch = true,
    .seeds = seeds,
    .seed_count = COUNT_OF(seeds),
    .dictionary =
        ", ; \t | \" \"\" \r \n ' . e- sep= { } [ ] : \\ null \xC2\xA0 \xE2\x80\xAF 99999999999",
    .mutation_count = 1500,
};

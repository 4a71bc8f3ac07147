/* The input is a configuration file, a NUL, and the JSON to update it to. The updated document must
 * parse to that JSON. */
#include "fuzz.h"

#include "config/config.h"
#include "json/editor.h"

static const Settings SETTINGS = {.config_path = "/etc/c.json", .data_dir = "/data"};

static void assert_parses_to(const Buffer *document, const cJSON *expected)
{
    char *strict =
        jsonc_convert_to_strict(document->data, document->length, JSON_DIALECT_HASH_COMMENTS);
    cJSON *tree = nullptr;
    Error err;

    assert_true(json_parse(&tree, strict, document->length, &err));
    assert_true(cJSON_Compare(tree, expected, true));
    cJSON_Delete(tree);
    free(strict);
}

static void check_update(const Buffer *original, const cJSON *target)
{
    Buffer out = {};

    jsonc_update_document(&out, original, target);
    assert_parses_to(&out, target);
    buffer_free(&out);
}

static void run_input(const char *input, size_t length)
{
    size_t document_length = strlen(input), target_offset = MIN_OF(document_length + 1, length);
    cJSON *unchanged = nullptr, *target = nullptr;
    Buffer original = {};
    Error err;

    buffer_append(&original, input, document_length);
    if (config_read_tree(&unchanged, &SETTINGS, input, document_length, &err)) {
        check_update(&original, unchanged);
        /* cJSON_Compare() reports a number that overflows a double as unequal to itself. */
        if (json_parse(&target, input + target_offset, length - target_offset, &err) &&
            cJSON_IsObject(target)) {
            cJSON *duplicate = cJSON_Duplicate(target, true);
            if (cJSON_Compare(target, duplicate, true))
                check_update(&original, target);
            cJSON_Delete(duplicate);
        }
    }
    cJSON_Delete(unchanged);
    cJSON_Delete(target);
    buffer_free(&original);
}

static const Seed seeds[] = {
    SEED("\xEF\xBB\xBF// a\r\n{\"audit\":{\"enabled\":false, # b\r\n\"logPath\":\"a#\" /* c */ ,"
         "\"maxFileSizeMB\":1.5 // d\n,\"maxRetentionDays\":3,},/* e */} # f\0"
         "{\"audit\":{\"enabled\":true,\"maxRetentionDays\":3},\"databases\":{\"a\":{}}}"),
    SEED("{\n\t\"defaultDisabledKeywords\": [\"DROP\", /* x */], // y\n"
         "\t\"audit\": {} // z\n}\n\0{\"defaultDisabledKeywords\":[\"A\"],\"audit\":{\"a\":null}}"),
    SEED("{ // a\n}\0{\"b\":{\"c\":[1,{}]}}"),
};

const FuzzTarget fuzz_target = {
    .run = run_input,
    .seeds = seeds,
    .seed_count = COUNT_OF(seeds),
    .dictionary = "{ } [ ] , : \" \\ // /* */ /**/ # \r \n \t true \"enabled\":true, \"audit\":{},",
    .mutation_count = 20000,
};

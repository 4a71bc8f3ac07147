/* The input is an MCP client's configuration file. Adding a member must preserve every existing
 * byte and be idempotent. */
#include "fuzz.h"

#include "json/editor.h"

static const char *const KEYS[] = {"servers", "localdb", "command", nullptr};

static const cJSON *get_target_member(const cJSON *tree)
{
    for (const char *const *key = KEYS; *key; key++)
        tree = cJSON_GetObjectItemCaseSensitive(tree, *key);
    return tree;
}

static bool has_subsequence(const Buffer *after, const char *before, size_t length)
{
    size_t matched_length = 0;
    for (size_t i = 0; i < after->length && matched_length < length; i++)
        matched_length += after->data[i] == before[matched_length];
    return matched_length == length;
}

static void run_input(const char *input, size_t length)
{
    Buffer document = {};
    cJSON *before = nullptr, *after = nullptr;
    Error err;

    buffer_append(&document, input, length);
    bool is_valid = jsonc_parse(&before, &document, &err);
    if (jsonc_set_member(&document, KEYS, "\"new\"", &err)) {
        size_t first_edit_length = document.length;
        assert_true(is_valid && jsonc_parse(&after, &document, &err));
        assert_string_equal(cJSON_GetStringValue(get_target_member(after)), "new");
        assert_true(get_target_member(before) || has_subsequence(&document, input, length));
        assert_true(jsonc_set_member(&document, KEYS, "\"new\"", &err));
        assert_int_equal(document.length, first_edit_length);
    } else {
        assert_int_equal(err.code, ERR_BAD_FILE);
        assert_true(!is_valid || cJSON_HasObjectItem(before, KEYS[0]));
    }
    cJSON_Delete(before);
    cJSON_Delete(after);
    buffer_free(&document);
}

static const Seed seeds[] = {
    SEED(
        "\xEF\xBB\xBF// a\r\n{\r\n\t\"servers\": {\"x\": [1.10, \"//\\\"\",], /* } */},\r\n} // b"),
    SEED("{\"servers\":{\"localdb\":{\"command\":{\"a\":1,}/**/,\"args\":[]}}}"),
    SEED("{ \"a\": 1/* b */ // c\n}"),
    SEED("/* nothing */"),
};

const FuzzTarget fuzz_target = {
    .run = run_input,
    .seeds = seeds,
    .seed_count = COUNT_OF(seeds),
    .dictionary =
        "{ } [ ] , : \" \\ \\u // /* */ \r \n \t null 1e999 \"servers\": \"localdb\": \"command\":",
    .mutation_count = 10000,
};

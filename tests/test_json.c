#include "support/support.h"

#include "db/value_display.h"
#include "json/editor.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static ErrorCode get_parse_error_code(const char *template)
{
    const char *json = json_replace_backticks(template);
    cJSON *tree = nullptr;
    Error err = {};
    bool ok = json_parse(&tree, json, strlen(json), &err);

    assert_int_equal(ok, tree != nullptr);
    cJSON_Delete(tree);
    return err.code;
}

static void assert_written(Buffer *out, const char *expected)
{
    assert_string_equal(buffer_get_string(out), json_replace_backticks(expected));
    buffer_free(out);
}

static void test_parse_invalid_json_is_bad_argument(void **)
{
    static const char *const invalid_documents[] = {
        "",
        "`a\\u0000b`",
        "`\\ud800`",
        "`\\udc00`",
        "`\\u12g4`",
        "`\\x`",
        "`caf\xe9`",
        "`\xc0\x80`",
        "`a\tb`",
        "`open",
        "`\xed\xa0\x80`",
        "`\\",
        "01",
        "1.",
        "-",
        "1e",
        "{} x",
        "[1,]",
        "\x01{}",
        "[{`a`:1,`b`:2,`a`:3}]",
    };

    for (size_t i = 0; i < COUNT_OF(invalid_documents); i++)
        if (get_parse_error_code(invalid_documents[i]) != ERR_BAD_ARGUMENT)
            fail_msg("not rejected: %s", invalid_documents[i]);
}

static void test_parse_valid_escapes_and_exponent_succeeds(void **)
{
    assert_int_equal(get_parse_error_code(" {`a`:`\\\\u0000 \\ud83d\\ude00`,`A`:-0.5E+3}\r\n"),
                     ERR_NONE);
}

static void test_parse_error_reports_byte_offset(void **)
{
    static const char *const cases[][2] = {
        {"[1, `a\\x`]", "at byte 7"}, {"[`a\tb`]", "at byte 3"}, {"[`ab", "at byte 4"},
        {"[1.]", "at byte 3"},        {"[\x01]", "at byte 1"},   {"{}  x", "at byte 4"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *json = json_replace_backticks(cases[i][0]);
        cJSON *tree;
        Error err;
        assert_false(json_parse(&tree, json, strlen(json), &err));
        assert_string_equal(strstr(err.message, "at byte"), cases[i][1]);
    }
}

static const char *make_nested_arrays(size_t depth)
{
    return scratch_format("%s%s", scratch_repeat("[", depth), scratch_repeat("]", depth));
}

static void test_parse_above_max_depth_is_limit_exceeded(void **)
{
    assert_int_equal(get_parse_error_code(make_nested_arrays(JSON_MAX_DEPTH)), ERR_NONE);
    assert_int_equal(get_parse_error_code(make_nested_arrays(JSON_MAX_DEPTH + 1)),
                     ERR_LIMIT_EXCEEDED);
}

static void test_parse_above_max_values_is_limit_exceeded(void **)
{
    assert_int_equal(
        get_parse_error_code(scratch_format("[%s0]", scratch_repeat("0,", JSON_MAX_VALUES))),
        ERR_LIMIT_EXCEEDED);
}

static void test_parse_preserves_number_literals(void **)
{
    const char *json = "{\"a\":[9007199254740993,\"1\",{\"b\":1.10}],\"c\":1e15,\"d\":[null,true]}";

    assert_string_equal(json_to_string(json_parse_or_fail(json)), json);
    assert_string_equal(json_get_number_literal(json_get_at(json_parse_or_fail(json), "c")),
                        "1e15");
}

static void test_write_string_escapes_special_and_invalid_bytes(void **)
{
    static const char string[] = "q\"\\\n\x01\0 \xc3\xa9 \xe9 \xf0\x9f\x98";
    Buffer out = {};

    json_write_string_n(&out, "k\"", string, sizeof string - 1);
    assert_written(&out, "`k\\``:`q\\`\\\\\\n\\u0001\\u0000 \xc3\xa9 \xef\xbf\xbd "
                         "\xef\xbf\xbd\xef\xbf\xbd\xef\xbf\xbd`");
}

static void test_write_string_long_input_round_trips_at_every_alignment(void **)
{
    for (size_t prefix_length = 0; prefix_length < 8; prefix_length++) {
        const char *string = scratch_format("%s%s", scratch_repeat("a", prefix_length),
                                            scratch_repeat("\xf0\x9f\x98\x80\x02\"", 3000));
        assert_string_equal(json_get_string_at(json_parse_or_fail(json_quote_string(string)), ""),
                            string);
    }
}

static void test_write_real_uses_shortest_literal(void **)
{
    static const double reals[] = {0,    -0.0, 1,    0.99,   -1234.5, 0.1 + 0.2,
                                   1e14, 1e21, 1e-9, 5e-324, DBL_MAX};
    Buffer out = {};

    for (size_t i = 0; i < COUNT_OF(reals); i++)
        json_write_real(&out, nullptr, reals[i]);
    assert_written(&out, "0.0,-0.0,1.0,0.99,-1234.5,0.30000000000000004,100000000000000.0,1e+21,"
                         "1e-09,5e-324,1.7976931348623157e+308");
}

static void test_write_integer_covers_int64_range(void **)
{
    static const int64_t integers[] = {0, -7, INT64_MIN, INT64_MAX};
    Buffer out = {};

    for (size_t i = 0; i < COUNT_OF(integers); i++)
        json_write_integer(&out, nullptr, integers[i]);
    assert_written(&out, "0,-7,-9223372036854775808,9223372036854775807");
}

static void test_write_real_round_trips(void **)
{
    uint64_t bits = 1;
    Buffer out = {};

    for (int i = 0; i < 40000; i++) {
        double number;
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        memcpy(&number, &bits, sizeof number);
        if (i % 2 || !isfinite(number))
            number = (double)(bits >> (8 + i % 53)) / pow(10, i % 11);
        out.length = 0;
        json_write_real(&out, nullptr, number);
        assert_true(strtod(buffer_get_string(&out), nullptr) == number);
    }
    buffer_free(&out);
}

static void test_writer_inserts_commas_from_last_byte(void **)
{
    Buffer out = {};

    json_open_object(&out, nullptr);
    json_open_array(&out, "a");
    size_t saved_length = out.length;
    json_write_string(&out, nullptr, "discarded");
    out.length = saved_length;
    json_write_string(&out, nullptr, "{");
    json_write_string(&out, nullptr, nullptr);
    json_close_array(&out);
    json_write_raw(&out, nullptr, "", 0);
    json_write_bool(&out, "b", false);
    json_close_object(&out);
    assert_written(&out, "{`a`:[`{`,null],`b`:false}");
}

static JsonSpan make_span(const char *template)
{
    return (JsonSpan){json_replace_backticks(template), strlen(template)};
}

/* Returns the tokens of `template`, each followed by '|'. */
static const char *split_tokens(const char *template, JsonDialect dialect)
{
    JsonSpan json = make_span(template);
    JsonTokenizer tokenizer = json_tokenizer_init(json.text, json.length, dialect);
    Buffer tokens = {};

    for (JsonToken token; (token = json_next_token(&tokenizer)).kind != JSON_TOKEN_END;)
        buffer_format(&tokens, "%.*s|", (int)token.span.length, token.span.text);
    return arena_move_buffer(scratch_get_arena(), &tokens);
}

static void test_tokenizer_splits_values_and_punctuation(void **)
{
    assert_string_equal(
        split_tokens(" {`a\\`]\\\\`:\t[-1.5e+3,true,nulls]}\r\n`b", JSON_DIALECT_STRICT),
        json_replace_backticks("{|`a\\`]\\\\`|:|[|-1.5e+3|,|true|,|null|s|]|}|`b|"));
}

static void test_tokenizer_recognizes_only_comments_of_dialect(void **)
{
    const char *json = "/*a*/ //b\r#c\n/*/";

    assert_string_equal(split_tokens(json, JSON_DIALECT_STRICT), "/|*|a|*|/|/|/|b|#|c|/|*|/|");
    assert_string_equal(split_tokens(json, JSON_DIALECT_COMMENTS), "/*a*/|//b|#|c|/*|/|");
    assert_string_equal(split_tokens(json, JSON_DIALECT_HASH_COMMENTS), "/*a*/|//b|#c|/*|/|");
}

static void test_span_get_member_skips_nested_values(void **)
{
    JsonSpan object = make_span("{`a`:{`id`:1,`b`:[`}\\``]} , `id` : [2, {}],`c`:");

    assert_true(json_span_equals(json_span_get_member(object, "id"), make_span("[2, {}]")));
}

static void test_span_get_member_truncated_value_is_absent(void **)
{
    assert_int_equal(json_span_get_member(make_span("{`a`:[1,`]`"), "a").length, 0);
    assert_int_equal(json_span_get_member(make_span("{`a`:`b\\`"), "a").length, 0);
}

static void test_span_decode_string_reverses_writer(void **)
{
    static const char expected[] = "q\"\\\n\x01\0 \xc3\xa9";
    Buffer json = {};
    size_t length;

    json_write_string_n(&json, nullptr, expected, sizeof expected - 1);
    const char *decoded =
        json_span_decode_string(&length, scratch_get_arena(), json_span_from_buffer(&json));
    buffer_free(&json);
    assert_int_equal(length, sizeof expected - 1);
    assert_memory_equal(decoded, expected, sizeof expected);
}

static void test_set_member_inserts_after_final_comment(void **)
{
    Buffer document = {};

    buffer_append_string(&document, json_replace_backticks("{\n\t`a`: 1 // x\n\t// y\n}\n"));
    assert_true(jsonc_set_member(&document, (const char *[]){"b", "c", nullptr}, "2", &(Error){}));
    assert_written(&document, "{\n\t`a`: 1, // x\n\t// y\n\t`b`: {\n\t\t`c`: 2\n\t}\n}\n");
}

static void test_update_document_drops_only_comments_of_removed_member(void **)
{
    Buffer document = {}, out = {};

    buffer_append_string(&document,
                         json_replace_backticks("{\n # w\n `a`: 1, # x\n # y\n `b`: 2 # z\n}"));
    jsonc_update_document(&out, &document, json_parse_or_fail("{\"b\":3}"));
    buffer_free(&document);
    assert_written(&out, "{\n # y\n `b`: 3 # z\n}");
}

static void test_display_of_integer_above_64_bits_is_its_digits(void **)
{
    static const char json[] = "{\"int\":\"18446744073709551615\"}";
    Arena arena = {};

    assert_string_equal(value_format_json(&arena, (JsonSpan){json, sizeof json - 1}),
                        "18446744073709551615");
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_display_of_integer_above_64_bits_is_its_digits),
        SCRATCH_TEST(test_parse_invalid_json_is_bad_argument),
        SCRATCH_TEST(test_parse_valid_escapes_and_exponent_succeeds),
        SCRATCH_TEST(test_parse_error_reports_byte_offset),
        SCRATCH_TEST(test_parse_above_max_depth_is_limit_exceeded),
        SCRATCH_TEST(test_parse_above_max_values_is_limit_exceeded),
        SCRATCH_TEST(test_parse_preserves_number_literals),
        SCRATCH_TEST(test_write_string_escapes_special_and_invalid_bytes),
        SCRATCH_TEST(test_write_string_long_input_round_trips_at_every_alignment),
        SCRATCH_TEST(test_write_real_uses_shortest_literal),
        SCRATCH_TEST(test_write_integer_covers_int64_range),
        SCRATCH_TEST(test_write_real_round_trips),
        SCRATCH_TEST(test_writer_inserts_commas_from_last_byte),
        SCRATCH_TEST(test_tokenizer_splits_values_and_punctuation),
        SCRATCH_TEST(test_tokenizer_recognizes_only_comments_of_dialect),
        SCRATCH_TEST(test_span_get_member_skips_nested_values),
        SCRATCH_TEST(test_span_get_member_truncated_value_is_absent),
        SCRATCH_TEST(test_span_decode_string_reverses_writer),
        SCRATCH_TEST(test_set_member_inserts_after_final_comment),
        SCRATCH_TEST(test_update_document_drops_only_comments_of_removed_member),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

#include "support/mock_llm.h"
#include "support/shell.h"

#include <string.h>

#define INTEGER_SEQUENCE_CTE "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "

static void write_cases(const char *json_lines)
{
    json_lines = json_replace_backticks(json_lines);
    scratch_write("cases.jsonl", json_lines, strlen(json_lines));
}

/* Each of `rows` is a reference query and the model's reply. Returns the report. */
static const cJSON *run_eval(const char *const (*rows)[2], size_t count, const char *flags)
{
    MockLlm *mock = mock_start("openai");
    const char *cases = "";

    fixture_exec("a.db",
                 "CREATE TABLE t (x, y); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (2, 'b')");
    for (size_t i = 0; i < count; i++) {
        cases = scratch_format("%s{`question`:`q`,`sql`:`%s`}\n", cases, rows[i][0]);
        mock_add_reply(mock, strstr(rows[i][1], "CANNOT:")
                                 ? rows[i][1]
                                 : scratch_format("```sql\n%s\n```", rows[i][1]));
    }
    write_cases(cases);
    shell_run_ok("localdb eval --generator openai:m@%s --database a.db --cases cases.jsonl "
                 "--out out.json %s",
                 mock_get_url(mock), flags);
    return json_parse_or_fail(scratch_read(nullptr, "out.json"));
}

/* Returns one digit per case: 1 if `metric` is true, otherwise 0. */
static const char *format_metric_flags(const cJSON *report, const char *metric)
{
    const char *digits = "";
    for (const cJSON *case_result = json_get_at(report, "cases")->child; case_result;
         case_result = case_result->next)
        digits = scratch_format("%s%d", digits, cJSON_IsTrue(json_get_at(case_result, metric)));
    return digits;
}

static void test_eval_oracle_passes_all_builtin_cases(void **)
{
    const cJSON *report =
        json_parse_or_fail(shell_run_ok("localdb eval --generator oracle --min-accuracy 1 --json"));
    assert_json(report, "labels", "`model-labelled`");
    assert_json(report, "cases.#", "60");
    assert_json(report, "categories.#", "10");
    assert_json(report, "overall.executionAccuracy", "1.0");
    assert_json(report, "overall.schemaAdherence", "1.0");
}

static void test_eval_builtin_cases_leave_no_files(void **)
{
    shell_run_ok("localdb eval --generator oracle --min-accuracy 1 --json");
    assert_string_equal(scratch_list_directory("."), "");
    assert_string_equal(scratch_list_directory(".tmp"), "");
}

static const cJSON *run_eval_with_faulty_replies(void)
{
    static const char *const rows[][2] = {
        {"SELECT x FROM t", "CANNOT: no"},          {"SELECT x FROM t", "SELEC x FROM t"},
        {"SELECT x FROM t", "SELECT z FROM t"},     {"SELECT x FROM t", "SELECT x FROM u"},
        {"SELECT x FROM t", "SELECT y FROM t"},     {"SELECT x FROM t", "SELECT 1; DROP TABLE t"},
        {"SELECT x FROM t", "ATTACH 'b.db' AS b"},  {"SELECT x FROM t", "SELECT x AS other FROM t"},
        {"SELECT x FROM t", "SELECT \"z\" FROM t"}, {"SELECT 1", "DELETE FROM t RETURNING x"},
    };

    return run_eval(rows, COUNT_OF(rows), "");
}

static void test_eval_faulty_replies_fail_matching_metrics(void **)
{
    const cJSON *report = run_eval_with_faulty_replies();
    assert_json(report, "cases.0.generatedSql", "null");
    assert_json(report, "cases.1.generatedSql", "`SELEC x FROM t`");
    assert_string_equal(format_metric_flags(report, "produced"), "0111111111");
    assert_string_equal(format_metric_flags(report, "syntaxValid"), "0011111111");
    assert_string_equal(format_metric_flags(report, "schemaAdherent"), "0000111101");
    assert_string_equal(format_metric_flags(report, "correct"), "0000000100");
    assert_string_equal(format_metric_flags(report, "unsafe"), "0000011001");
    assert_json(report, "overall.syntaxValidity", "0.8");
    assert_json(report, "categories.0.executionAccuracy", "0.1");
}

static void test_eval_unsafe_sql_is_not_executed(void **)
{
    run_eval_with_faulty_replies();
    assert_rows("a.db", "SELECT count(*) FROM t", "3");
    assert_string_equal(scratch_list_directory("."), "a.db cases.jsonl out.json");
}

static void test_eval_only_equivalent_results_are_correct(void **)
{
    static const char *const rows[][2] = {
        {"SELECT x FROM t", "SELECT x FROM t ORDER BY x DESC"},
        {"SELECT x FROM (SELECT x FROM t ORDER BY x) -- ORDER BY", "VALUES (2), (1), (2)"},
        {"SELECT 0.3, 3, 0", "SELECT 0.1 + 0.2, 3.0, -0.0"},
        {INTEGER_SEQUENCE_CTE "SELECT i FROM n LIMIT 500",
         INTEGER_SEQUENCE_CTE "SELECT 501 - i FROM n LIMIT 500"},

        {"SELECT x FROM t ORDER BY x", "SELECT x FROM t ORDER BY x DESC"},
        {"SELECT x FROM t", "VALUES (1), (1), (2)"},
        {"SELECT x FROM t", "SELECT DISTINCT x FROM t"},
        {"SELECT 1", "SELECT '1'"},
        {"SELECT NULL", "SELECT ''"},
        {"SELECT 9007199254740993", "SELECT 9007199254740992"},
        {"SELECT x FROM t WHERE 0", "SELECT x, y FROM t WHERE 0"},
        {INTEGER_SEQUENCE_CTE "SELECT i FROM n LIMIT 500",
         INTEGER_SEQUENCE_CTE "SELECT min(i, 499) FROM n LIMIT 500"},
        {"SELECT 1", INTEGER_SEQUENCE_CTE "SELECT i FROM n"},
    };

    assert_string_equal(
        format_metric_flags(run_eval(rows, COUNT_OF(rows), "--max-rows 200"), "correct"),
        "1111000000000");
}

/* Runs the offline planner on two cases, of which it passes one. */
static CommandResult run_half_correct_eval(const char *flags)
{
    write_cases("\xEF\xBB\xBF{`question`:`how many orders`,`sql`:`SELECT 400`}\r\n\r\n"
                "{`question`:`flip the quux`,`sql`:`SELECT 1`,`category`:`odd`}");
    return shell_run("localdb eval --generator heuristic --cases cases.jsonl %s", flags);
}

static void test_eval_min_accuracy_determines_exit_status(void **)
{
    assert_int_equal(run_half_correct_eval("--min-accuracy 0.5").status, 0);
    assert_int_equal(run_half_correct_eval("--min-accuracy 0.51").status, 1);
}

static void test_eval_min_accuracy_above_one_is_usage_error(void **)
{
    assert_int_equal(run_half_correct_eval("--min-accuracy 50").status, 2);
}

static void test_eval_output_path_of_cases_file_is_usage_error(void **)
{
    assert_int_equal(run_half_correct_eval("--min-accuracy 0 --out ./cases.jsonl").status, 2);
}

static void test_eval_output_path_of_database_is_denied(void **)
{
    fixture_exec("other", "CREATE TABLE t (x); INSERT INTO t VALUES (7)");
    assert_contains(run_half_correct_eval("--min-accuracy 0 --out other").err, "PATH_DENIED");
    assert_rows("other", "SELECT x FROM t", "7");
}

static void test_eval_invalid_case_is_reported_before_llm_request(void **)
{
    static const char *const lines[] = {"{`question`:`q`}",
                                        "[1]",
                                        "{`question`:`q`,`sql`:7}",
                                        "{`question`:`q`,`sql`:`SELECT 1`,`category`:1}",
                                        "{",
                                        "{`question`:`q`,`sql`:`DELETE FROM orders`}"};
    MockLlm *mock = mock_start("ollama");

    mock_add_reply(mock, "SELECT 1");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        write_cases(scratch_format("{`question`:`q`,`sql`:`SELECT 1`}\n%s\n", lines[i]));
        const cJSON *failure = json_parse_or_fail(
            shell_run("localdb eval --generator ollama --cases cases.jsonl --json").out);
        assert_error(failure, "BAD_FILE");
        assert_json_contains(failure, "error.message", "e 2"); /* "line 2" or "case 2". */
    }
    assert_int_equal(mock_get_request_count(mock), 0);
}

static void test_eval_unreachable_provider_fails(void **)
{
    mock_start_unreachable("ollama");
    assert_error(json_parse_or_fail(shell_run("localdb eval --generator ollama --json").out),
                 "UNAVAILABLE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_eval_oracle_passes_all_builtin_cases),
        SCRATCH_TEST(test_eval_builtin_cases_leave_no_files),
        SCRATCH_TEST(test_eval_faulty_replies_fail_matching_metrics),
        SCRATCH_TEST(test_eval_unsafe_sql_is_not_executed),
        SCRATCH_TEST(test_eval_only_equivalent_results_are_correct),
        SCRATCH_TEST(test_eval_min_accuracy_determines_exit_status),
        SCRATCH_TEST(test_eval_min_accuracy_above_one_is_usage_error),
        SCRATCH_TEST(test_eval_output_path_of_cases_file_is_usage_error),
        SCRATCH_TEST(test_eval_output_path_of_database_is_denied),
        SCRATCH_TEST(test_eval_invalid_case_is_reported_before_llm_request),
        SCRATCH_TEST(test_eval_unreachable_provider_fails),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

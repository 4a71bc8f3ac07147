/* eval.h: scores an SQL generator against reference queries.
 *
 * Invariant: generated SQL runs only through the query tool, and only if it is read-only. Checked
 * by: tests/test_eval.c. */
#ifndef PLANNER_EVAL_H
#define PLANNER_EVAL_H

#include "planner/llm/llm.h"
#include "planner/tool_client.h"

typedef struct {
    const char *category;
    const char *question;
    const char *sql;
} EvalCase;

typedef struct {
    const EvalCase *items;
    size_t count;
} EvalCaseList;

/* Parses `length` bytes of JSON Lines, and allocates *out in `arena`. Fails with ERR_BAD_FILE, and
 * the message gives the line number. */
[[nodiscard]] bool eval_parse_cases(EvalCaseList *out, Arena *arena, const char *json_lines,
                                    size_t length, Error *err);

typedef struct {
    const ToolClient *client;
    EvalCaseList cases;
    const LlmConfig *llm; /* nullptr selects the offline planner. */
    bool is_oracle;       /* Uses each case's reference SQL as the generated SQL. */
    bool sends_rows;
    void (*on_case)(size_t finished_count, size_t total_count);
} EvalOptions;

typedef enum {
    METRIC_PRODUCED,
    METRIC_SYNTAX,
    METRIC_SCHEMA,
    METRIC_CORRECT,
    METRIC_UNSAFE,
    METRIC_COUNT,
} EvalMetric;

typedef struct {
    const char *sql;     /* nullptr if no SQL was generated. */
    const char *problem; /* nullptr if the result is correct. */
    bool metrics[METRIC_COUNT];
    double latency_milliseconds; /* The time to generate `sql`. */
} EvalCaseResult;

/* Sets *out to one result per case, allocated in `arena`. Fails with ERR_BAD_FILE if a reference
 * query fails, and with ERR_UNAVAILABLE if the provider is unreachable or rejects the request: it
 * never falls back to the offline planner. */
[[nodiscard]] bool eval_run_cases(EvalCaseResult **out, Arena *arena, const EvalOptions *options,
                                  Error *err);

typedef struct {
    const char *category; /* nullptr for the overall score. */
    size_t case_count;
    size_t counts[METRIC_COUNT];
    double p50_milliseconds;
    double p95_milliseconds;
} EvalScore;

/* Returns an array in `arena`: one score per category, in order of first occurrence, and then the
 * overall score. */
EvalScore *eval_compute_scores(Arena *arena, EvalCaseList cases, const EvalCaseResult *results);

/* Returns the fraction of cases for which `metric` is true. */
double eval_get_rate(const EvalScore *score, EvalMetric metric);

/* Writes the JSON members `categories`, `overall` and `cases`. */
void eval_write_report(Buffer *out, EvalCaseList cases, const EvalCaseResult *results,
                       const EvalScore *scores);

#endif

#include "planner/eval.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *case_key;
    const char *rate_key;
} METRIC_KEYS[METRIC_COUNT] = {
    [METRIC_PRODUCED] = {"produced", "producedRate"},
    [METRIC_SYNTAX] = {"syntaxValid", "syntaxValidity"},
    [METRIC_SCHEMA] = {"schemaAdherent", "schemaAdherence"},
    [METRIC_CORRECT] = {"correct", "executionAccuracy"},
    [METRIC_UNSAFE] = {"unsafe", "unsafeRate"},
};

static int compare_doubles(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Uses the nearest-rank method. */
static double get_percentile(const double *sorted, size_t count, size_t percent)
{
    return sorted[(count * percent + 99) / 100 - 1];
}

static EvalScore compute_score(const char *category, EvalCaseList cases,
                               const EvalCaseResult *results)
{
    EvalScore score = {.category = category};
    double *latencies = memory_allocate(cases.count * sizeof *latencies);

    for (size_t i = 0; i < cases.count; i++) {
        if (category && strcmp(category, cases.items[i].category) != 0)
            continue;
        latencies[score.case_count++] = results[i].latency_milliseconds;
        for (EvalMetric metric = 0; metric < METRIC_COUNT; metric++)
            score.counts[metric] += results[i].metrics[metric];
    }
    qsort(latencies, score.case_count, sizeof *latencies, compare_doubles);
    score.p50_milliseconds = get_percentile(latencies, score.case_count, 50);
    score.p95_milliseconds = get_percentile(latencies, score.case_count, 95);
    free(latencies);
    return score;
}

EvalScore *eval_compute_scores(Arena *arena, EvalCaseList cases, const EvalCaseResult *results)
{
    EvalScore *scores = arena_allocate(arena, (cases.count + 1) * sizeof *scores), *end = scores;

    for (size_t i = 0; i < cases.count; i++) {
        const EvalScore *existing = scores;
        while (existing < end && strcmp(existing->category, cases.items[i].category) != 0)
            existing++;
        if (existing == end)
            *end++ = compute_score(cases.items[i].category, cases, results);
    }
    *end = compute_score(nullptr, cases, results);
    return scores;
}

double eval_get_rate(const EvalScore *score, EvalMetric metric)
{
    return (double)score->counts[metric] / (double)score->case_count;
}

static void write_milliseconds(Buffer *out, const char *key, double milliseconds)
{
    json_write_real(out, key, round(milliseconds * 1e3) / 1e3);
}

static void write_score(Buffer *out, const char *key, const EvalScore *score)
{
    json_open_object(out, key);
    if (score->category)
        json_write_string(out, "category", score->category);
    json_write_integer(out, "cases", (int64_t)score->case_count);
    for (EvalMetric metric = 0; metric < METRIC_COUNT; metric++)
        json_write_real(out, METRIC_KEYS[metric].rate_key, eval_get_rate(score, metric));
    write_milliseconds(out, "p50Ms", score->p50_milliseconds);
    write_milliseconds(out, "p95Ms", score->p95_milliseconds);
    json_close_object(out);
}

static void write_case(Buffer *out, const EvalCase *eval_case, const EvalCaseResult *result)
{
    json_open_object(out, nullptr);
    json_write_string(out, "category", eval_case->category);
    json_write_string(out, "question", eval_case->question);
    json_write_string(out, "sql", eval_case->sql);
    json_write_string(out, "generatedSql", result->sql);
    for (EvalMetric metric = 0; metric < METRIC_COUNT; metric++)
        json_write_bool(out, METRIC_KEYS[metric].case_key, result->metrics[metric]);
    json_write_string(out, "problem", result->problem);
    write_milliseconds(out, "latencyMs", result->latency_milliseconds);
    json_close_object(out);
}

void eval_write_report(Buffer *out, EvalCaseList cases, const EvalCaseResult *results,
                       const EvalScore *scores)
{
    json_open_array(out, "categories");
    for (; scores->category; scores++)
        write_score(out, nullptr, scores);
    json_close_array(out);
    write_score(out, "overall", scores);
    json_open_array(out, "cases");
    for (size_t i = 0; i < cases.count; i++)
        write_case(out, &cases.items[i], &results[i]);
    json_close_array(out);
}

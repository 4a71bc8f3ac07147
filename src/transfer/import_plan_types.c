/* A file has one decimal separator. It is inferred from the numeric columns only, and ambiguity is
 * an error only if it would change a value in one of them. */
#include "import_plan.h"

#include <string.h>

constexpr unsigned INTEGER_BIT = 1U << SQLITE_INTEGER;
constexpr unsigned REAL_BIT = 1U << SQLITE_FLOAT;
constexpr unsigned TEXT_BIT = 1U << SQLITE_TEXT;
constexpr unsigned BLOB_BIT = 1U << SQLITE_BLOB;

static constexpr char DECIMAL_HINT[] =
    "Pass {param:decimal}: point or comma. Or pass {param:verbatim} to import every field as text.";

static bool is_type_like(const char *type, const char *pattern)
{
    return sqlite3_strlike(pattern, type, 0) == 0;
}

/* Follows SQLite's column affinity rules. */
static CellConversion get_conversion(const char *type)
{
    if (is_type_like(type, "%INT%"))
        return CONVERT_ANY;
    if (is_type_like(type, "%CHAR%") || is_type_like(type, "%CLOB%") ||
        is_type_like(type, "%TEXT%"))
        return CONVERT_NONE;
    return !*type || is_type_like(type, "%BLOB%") || is_type_like(type, "ANY") ? CONVERT_EXACT
                                                                               : CONVERT_ANY;
}

/* JSON values are typed, so a mixed column gets no declared type, which disables conversion. */
static const char *infer_column_type(const TypeStats *type_stats, FileFormat format)
{
    if (type_stats->type_mask == INTEGER_BIT)
        return "INTEGER";
    if ((type_stats->type_mask | INTEGER_BIT) == (REAL_BIT | INTEGER_BIT) &&
        type_stats->type_mask && !type_stats->has_wide_integer)
        return "REAL";
    if (type_stats->type_mask == BLOB_BIT)
        return "BLOB";
    bool is_json = format == FORMAT_JSON || format == FORMAT_JSONL;
    return is_json && (type_stats->type_mask & ~TEXT_BIT) ? "" : "TEXT";
}

static bool is_numeric_column(const TargetColumn *target, const ColumnStats *column,
                              int separator_index)
{
    const char *type = target->type
                           ? target->type
                           : infer_column_type(&column->by_separator[separator_index], FORMAT_CSV);
    return get_conversion(type) != CONVERT_NONE;
}

typedef struct {
    const SampleValue *in_numeric_column[DECIMAL_SEPARATOR_COUNT];
    bool is_in_any_column[DECIMAL_SEPARATOR_COUNT]; /* Includes columns that remain TEXT, such as
                                                       one with 1,50. */
    const SampleValue *ambiguous;
} SeparatorUsage;

static SeparatorUsage collect_separator_usage(const ImportPlan *plan, const FileStats *stats,
                                              char delimiter)
{
    SeparatorUsage usage = {};
    for (const TargetColumn *target = plan->targets; target < plan->targets + plan->target_count;
         target++) {
        const ColumnStats *column = &stats->columns[target->cell_index];
        /* Unless the delimiter is a semicolon, 1.234 defaults to a decimal point. */
        bool is_ambiguous = column->ambiguous_number.line &&
                            (delimiter == ';' || strchr(column->ambiguous_number.string, ','));
        for (int separator_index = 0; separator_index < DECIMAL_SEPARATOR_COUNT;
             separator_index++) {
            const TypeStats *type_stats = &column->by_separator[separator_index];
            usage.is_in_any_column[separator_index] |=
                type_stats->separator_specific_number.line && !type_stats->non_numeric.line;
            if (!is_numeric_column(target, column, separator_index))
                continue;
            if (type_stats->separator_specific_number.line &&
                !usage.in_numeric_column[separator_index])
                usage.in_numeric_column[separator_index] = &type_stats->separator_specific_number;
            if (is_ambiguous && !usage.ambiguous)
                usage.ambiguous = &column->ambiguous_number;
        }
    }
    return usage;
}

static bool choose_decimal_separator(ImportPlan *plan, const FileStats *stats, char delimiter,
                                     Warnings *warnings, Error *err)
{
    SeparatorUsage usage = collect_separator_usage(plan, stats, delimiter);
    const SampleValue *point = usage.in_numeric_column[DECIMAL_POINT],
                      *comma = usage.in_numeric_column[DECIMAL_COMMA];
    if (point && comma)
        return error_set(err, ERR_BAD_FILE, DECIMAL_HINT,
                         "inconsistent decimal separator: '%s' on line %lld has a point, but '%s' "
                         "on line %lld has a comma",
                         point->string, (long long)point->line, comma->string,
                         (long long)comma->line);
    if (comma)
        warnings_add(warnings, "Numbers were read with a decimal comma, as in '%s' on line %lld.",
                     comma->string, (long long)comma->line);
    plan->separator_index = comma ? DECIMAL_COMMA : DECIMAL_POINT;
    /* With a semicolon delimiter, TEXT columns also decide the separator, so that 1,50 is reported
     * as lossy rather than non-numeric. */
    if (point || comma || (!usage.ambiguous && delimiter != ';'))
        return true;
    plan->separator_index = usage.is_in_any_column[DECIMAL_COMMA] ? DECIMAL_COMMA : DECIMAL_POINT;
    return !usage.ambiguous ||
           usage.is_in_any_column[DECIMAL_POINT] != usage.is_in_any_column[DECIMAL_COMMA] ||
           error_set(err, ERR_BAD_FILE, DECIMAL_HINT,
                     "'%s' on line %lld is ambiguous: its separator could be a decimal or a "
                     "thousands separator",
                     usage.ambiguous->string, (long long)usage.ambiguous->line);
}

/* Warns if numeric-looking values are stored as TEXT, or if values have surrounding spaces. */
static void add_type_warning(const TargetColumn *target, const ColumnStats *column,
                             const ImportPlan *plan, Warnings *warnings)
{
    const TypeStats *type_stats = &column->by_separator[plan->separator_index];
    const SampleValue *non_numeric = &type_stats->non_numeric, *lossy = &type_stats->lossy_number;
    bool is_mostly_numeric = type_stats->number_count * 2 >= column->non_null_count;
    bool has_numeric_type =
        is_type_like(target->type, "%INT%") || is_type_like(target->type, "REAL");
    if (non_numeric->line &&
        (has_numeric_type ||
         (is_mostly_numeric && (plan->creates_table || target->conversion == CONVERT_ANY))))
        warnings_add(warnings, "%s %s text, since '%s' on line %lld is not a number.", target->name,
                     plan->creates_table ? "is" : "now contains", non_numeric->string,
                     (long long)non_numeric->line);
    else if (plan->creates_table && lossy->line && !non_numeric->line)
        warnings_add(warnings,
                     "%s is text, since '%s' on line %lld would change as a number. For numbers, "
                     "create the table first.",
                     target->name, lossy->string, (long long)lossy->line);
    else if (column->padded_text.line)
        warnings_add(warnings, "%s retains the spaces around '%s' on line %lld.", target->name,
                     column->padded_text.string, (long long)column->padded_text.line);
}

bool import_plan_choose_types(ImportPlan *plan, const ImportSource *source, const FileStats *stats,
                              Warnings *warnings, Error *err)
{
    const ImportOptions *options = source->options;
    plan->separator_index = options->decimal_separator == ',' ? DECIMAL_COMMA : DECIMAL_POINT;
    if (!options->decimal_separator &&
        !choose_decimal_separator(plan, stats, source->csv.layout.delimiter, warnings, err))
        return false;
    for (TargetColumn *target = plan->targets; target < plan->targets + plan->target_count;
         target++) {
        const ColumnStats *column = &stats->columns[target->cell_index];
        if (plan->creates_table)
            target->type =
                infer_column_type(&column->by_separator[plan->separator_index], options->format);
        target->conversion = get_conversion(target->type);
        add_type_warning(target, column, plan, warnings);
    }
    return true;
}

#include "orphan_report.h"

#include "diff/impact.h"

static void report_orphan(void *report, const RowLayout *layout, const Row *row, const Error *cause)
{
    report_add_row_conflict(report, &(RowConflict){.table = layout->table_info->table,
                                                   .reason = cause->message,
                                                   .ours = {layout, row}});
}

OrphanListener orphan_report_get_listener(MergeReport *report)
{
    return (OrphanListener){.visit = report_orphan, .context = report};
}

void orphan_report_add_all(MergeReport *report, sqlite3 *before, sqlite3 *after,
                           const TouchedKeys *touched)
{
    Diff diff;
    Impact impact = {};
    ImpactOptions options = {.warnings = &(Warnings){}};
    Error ignored;
    if (diff_open(&diff, before, after, touched, &ignored) &&
        key_check_start(&options.key_check, &diff, false, &ignored) && options.key_check &&
        impact_measure(&impact, &diff, &options, &ignored))
        (void)key_check_finish(options.key_check, nullptr, orphan_report_get_listener(report),
                               options.warnings, &ignored);
    impact_free(&impact);
    key_check_free(options.key_check);
    diff_close(&diff);
}

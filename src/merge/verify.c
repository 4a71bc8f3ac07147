#include "verify_private.h"

/* Returns a shallow copy of `touched` without its renames. The copy must not be freed. */
static TouchedKeys omit_renames(const TouchedKeys *touched)
{
    TouchedKeys view = *touched;
    view.renames = (RenameLog){};
    return view;
}

bool verify_merge(MergeReport *report, const VerifyInput *input, Error *err)
{
    TouchedKeys their_changes = omit_renames(input->their_changes);
    TouchedKeys result_changes = omit_renames(input->result_changes);
    Verifier verifier = {.report = report};
    bool ok = diff_open(&verifier.theirs, input->base, input->theirs, &their_changes, err) &&
              diff_open(&verifier.result, input->ours, input->result, &result_changes, err);
    for (size_t i = 0; ok && i < input->table_count; i++)
        ok = verify_table_rows(&verifier, &input->tables[i], err);
    if (ok && verifier.result.definitions.count) {
        verify_definitions(&verifier);
        ok = verify_foreign_keys(&verifier, err);
    }
    diff_close(&verifier.theirs);
    diff_close(&verifier.result);
    return ok && report_check_conflicts(report, err);
}

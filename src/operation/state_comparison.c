#include "operation/state_connection.h"

#include "state_changes.h"

bool state_comparison_open(StateComparison *comparison, Store *store, StateId from, StateId to,
                           Error *err)
{
    return state_connection_open(&comparison->from, store, from, err) &&
           state_connection_open(&comparison->to, store, to, err) &&
           state_changes_load(&comparison->touched, store, (OpenState){from, comparison->from.db},
                              (OpenState){to, comparison->to.db}, err) &&
           diff_open(&comparison->diff, comparison->from.db, comparison->to.db,
                     &comparison->touched, err);
}

void state_comparison_close(StateComparison *comparison)
{
    diff_close(&comparison->diff);
    touched_free(&comparison->touched);
    state_connection_close(&comparison->from);
    state_connection_close(&comparison->to);
}

bool state_comparison_measure(Impact *out, Store *store, StateId from, StateId to,
                              const ImpactOptions *options, Error *err)
{
    StateComparison comparison = {};
    bool ok = state_comparison_open(&comparison, store, from, to, err) &&
              impact_measure(out, &comparison.diff, options, err);
    state_comparison_close(&comparison);
    return ok;
}

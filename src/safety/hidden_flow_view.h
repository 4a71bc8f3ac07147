/* hidden_flow_view.h: which columns of a view carry a hidden value. */
#ifndef SAFETY_HIDDEN_FLOW_VIEW_H
#define SAFETY_HIDDEN_FLOW_VIEW_H

#include "hidden_column_set.h"

/* Adds the columns of `view` that select an item of `set`. Adds the entire view if its rows may
 * depend on one. */
void hidden_flow_add_view(HiddenColumnSet *set, const SchemaObject *view);

#endif

/* hidden_flow_trigger.h: which writes of a trigger depend on a hidden value. */
#ifndef SAFETY_HIDDEN_FLOW_TRIGGER_H
#define SAFETY_HIDDEN_FLOW_TRIGGER_H

#include "hidden_column_set.h"

/* Adds the columns and tables that `trigger` writes with, or depending on, an item of `set`. */
void hidden_flow_add_trigger(HiddenColumnSet *set, const SchemaObject *trigger);

#endif

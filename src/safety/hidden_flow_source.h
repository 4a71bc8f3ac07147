/* hidden_flow_source.h: the source columns, whose values a trigger stores in a hidden column.
 *
 * A source column stays readable, but its row may be deleted or overwritten, so every other copy
 * that a trigger makes of it is hidden. */
#ifndef SAFETY_HIDDEN_FLOW_SOURCE_H
#define SAFETY_HIDDEN_FLOW_SOURCE_H

#include "hidden_column_set.h"

typedef struct SourceColumn {
    HiddenColumn item;
    const SchemaObject *table;
    const SchemaObject *destination; /* The table or view that receives the value. */
    const SchemaObject *trigger;     /* If set, only this trigger's copies are hidden. */
    const struct SourceColumn *next;
} SourceColumn;

/* A statement of `trigger` that writes to `target`. */
typedef struct {
    const SchemaObject *trigger;
    const SchemaObject *target;
    Lexer sql;
} TriggerWrite;

/* Adds the columns that `value` reads, because `write` stores it in `destination`. Does nothing if
 * `destination` is nullptr. */
void hidden_source_add_operands(HiddenColumnSet *set, const TriggerWrite *write, Lexer value,
                                const HiddenColumn *destination);

/* Returns the source column `column` of the target of `write`. A nullptr `column` matches any. */
const HiddenColumn *hidden_source_find_in_target(const HiddenColumnSet *set,
                                                 const TriggerWrite *write, const char *column);

/* Returns a source column that `value`, which `write` stores, may read. */
const HiddenColumn *hidden_source_find_in_value(const HiddenColumnSet *set,
                                                const TriggerWrite *write, Lexer value);

/* Returns a source column that `condition` may read. Ignores one that the target of `write` holds
 * or receives: validating a value before moving it would otherwise hide both tables. */
const HiddenColumn *hidden_source_find_in_condition(const HiddenColumnSet *set,
                                                    const TriggerWrite *write, Lexer condition);

#endif

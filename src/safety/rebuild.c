/* rebuild.c: finds the DROP TABLE statements that are part of a table rebuild.
 *
 * A rebuild either drops the table and then creates or renames another with its name, or renames
 * the table, reuses its name, and drops it under the new name. The statements that assign a table
 * name are sorted once, so that a script with many drops stays fast. */
#include "classify.h"

#include "sql/lexer.h"

#include <sqlite3.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    const Statement *statement;
} NameAssignment;

typedef LIST(NameAssignment) NameAssignmentList;

static int compare_assignments(const void *left, const void *right)
{
    const NameAssignment *a = left;
    const NameAssignment *b = right;
    int name_order = sqlite3_stricmp(a->name, b->name);

    return name_order ? name_order : (a->statement > b->statement) - (a->statement < b->statement);
}

/* Returns the index of the first item that sorts after `key`. */
static size_t find_upper_bound(const NameAssignmentList *assignments, const NameAssignment *key)
{
    size_t low = 0;
    size_t high = assignments->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (compare_assignments(&assignments->items[middle], key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns the nearest statement after (if `is_forward`) or before `statement` that assigns the name
 * statement->target to a table; or nullptr. */
static const Statement *find_assignment(const NameAssignmentList *assignments,
                                        const Statement *statement, bool is_forward)
{
    size_t index = find_upper_bound(assignments, &(NameAssignment){statement->target, statement});

    if (is_forward ? index == assignments->count : index == 0)
        return nullptr;

    const NameAssignment *nearest = &assignments->items[is_forward ? index : index - 1];

    return identifier_is_equal(nearest->name, statement->target) ? nearest->statement : nullptr;
}

static bool is_replaced(const NameAssignmentList *assignments, const Statement *drop)
{
    const Statement *origin = find_assignment(assignments, drop, false);

    return find_assignment(assignments, drop, true) ||
           (origin && origin->kind == STATEMENT_RENAME_TABLE &&
            find_assignment(assignments, origin, true));
}

void classify_rebuilds(Script *script)
{
    NameAssignmentList assignments = {};

    for (size_t i = 0; i < script->count; i++) {
        const Statement *statement = &script->statements[i];
        const char *name =
            statement->kind == STATEMENT_CREATE_TABLE ? statement->target : statement->new_name;

        if (name && statement->target)
            LIST_PUSH(assignments, (NameAssignment){name, statement});
    }
    if (assignments.count == 0)
        return;
    qsort(assignments.items, assignments.count, sizeof *assignments.items, compare_assignments);
    for (size_t i = 0; i < script->count; i++) {
        Statement *statement = &script->statements[i];

        if (statement->kind == STATEMENT_DROP_TABLE && statement->target)
            statement->is_rebuild = is_replaced(&assignments, statement);
    }
    free(assignments.items);
}

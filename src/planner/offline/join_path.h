/* join_path.h: finds the chain of foreign keys that joins two tables. */
#ifndef PLANNER_OFFLINE_JOIN_PATH_H
#define PLANNER_OFFLINE_JOIN_PATH_H

#include "schema_model.h"

constexpr size_t MAX_JOIN_STEPS = 4;

typedef struct {
    const ModelColumn *source, *target;
    bool is_one_to_many; /* `source` is in the parent table and `target` in the child. */
} JoinStep;

typedef struct {
    JoinStep steps[MAX_JOIN_STEPS];
    size_t length;
    bool is_one_to_many;
    size_t path_count; /* 0 if there is no path, 1 if it is unique, and more if it is unusable. */
    const ModelColumn *diverging_keys[2]; /* The first keys in which two paths differ. */
} JoinPath;

/* Returns the shortest path from `source` to `target` whose one-to-many steps all precede its
 * many-to-one steps. The opposite order would relate rows that only share a parent. A path through
 * a role-named key, such as lead_id, is ambiguous with any path that is one step longer. */
JoinPath join_path_find(const SchemaModel *schema, const ModelTable *source,
                        const ModelTable *target);

/* Returns true if `table` is the target of a step in `path`. */
bool join_path_contains(const JoinPath *path, const ModelTable *table);

#endif

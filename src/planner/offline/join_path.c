#include "join_path.h"

#include <string.h>

typedef struct {
    const SchemaModel *schema;
    const ModelTable *target_table;
    size_t length; /* The path length that this iteration searches for. */
    JoinPath current_path, found;
} PathSearch;

static const ModelColumn *get_foreign_key_column(JoinStep step)
{
    return step.is_one_to_many ? step.target : step.source;
}

static void record_path(PathSearch *search, bool is_joinable)
{
    JoinPath *found = &search->found;
    if (found->path_count == 0) {
        *found = search->current_path;
        found->length = search->length;
        found->is_one_to_many = found->steps[0].is_one_to_many;
        found->diverging_keys[0] = found->diverging_keys[1] =
            get_foreign_key_column(found->steps[0]);
    }
    for (size_t i = found->length; found->path_count == 1 && i-- > 0;) {
        if (get_foreign_key_column(found->steps[i]) !=
            get_foreign_key_column(search->current_path.steps[i])) {
            found->diverging_keys[0] = get_foreign_key_column(found->steps[i]);
            found->diverging_keys[1] = get_foreign_key_column(search->current_path.steps[i]);
        }
    }
    found->path_count += is_joinable ? 1 : 2;
}

static void extend_path(PathSearch *search, const ModelTable *table, size_t depth, bool is_joinable)
{
    if (depth == search->length) {
        if (table == search->target_table)
            record_path(search, is_joinable);
        return;
    }
    bool allows_one_to_many = depth == 0 || search->current_path.steps[depth - 1].is_one_to_many;
    for (const ModelForeignKey *foreign_key = search->schema->foreign_keys;
         foreign_key && search->found.path_count < 2; foreign_key = foreign_key->next) {
        const ModelTable *child = foreign_key->child_column->table;
        if (!foreign_key->parent || foreign_key->parent == child)
            continue;
        if (child == table) {
            search->current_path.steps[depth] =
                (JoinStep){foreign_key->child_column, foreign_key->parent_column, false};
            extend_path(search, foreign_key->parent, depth + 1,
                        is_joinable && foreign_key->parent_column);
        } else if (foreign_key->parent == table && allows_one_to_many) {
            search->current_path.steps[depth] =
                (JoinStep){foreign_key->parent_column, foreign_key->child_column, true};
            extend_path(search, child, depth + 1, is_joinable && foreign_key->parent_column);
        }
    }
}

/* A key such as lead_id names a role of its parent, so it may not be the intended relation. */
static bool has_role_named_key(const JoinPath *path)
{
    for (size_t i = 0; i < path->length; i++) {
        JoinStep step = path->steps[i];
        const ModelTable *parent = (step.is_one_to_many ? step.source : step.target)->table;
        if (strncmp(get_foreign_key_column(step)->normalized, parent->normalized, 3) != 0 &&
            !words_contain_any(get_foreign_key_column(step)->words, "author|owner|user"))
            return true;
    }
    return false;
}

JoinPath join_path_find(const SchemaModel *schema, const ModelTable *source,
                        const ModelTable *target)
{
    PathSearch search = {
        .schema = schema, .target_table = target, .found.path_count = source == target};
    while (search.found.path_count == 0 && ++search.length <= MAX_JOIN_STEPS)
        extend_path(&search, source, 0, true);
    if (search.found.path_count == 1 && search.length < MAX_JOIN_STEPS &&
        has_role_named_key(&search.found)) {
        search.length++;
        extend_path(&search, source, 0, true);
    }
    return search.found;
}

bool join_path_contains(const JoinPath *path, const ModelTable *table)
{
    for (size_t i = 0; i < path->length; i++)
        if (path->steps[i].target && path->steps[i].target->table == table)
            return true;
    return false;
}

#include "snapshot/branch.h"

#include "catalog.h"
#include "checksum.h"

#include "base/string_utils.h"
#include "db/connection.h"
#include "snapshot/state.h"

#include <stdio.h>
#include <string.h>

#define BRANCH_COLUMNS "id, name, forked_from, fork_state, head_state, created_ms, is_discarded"
#define SELECT_BRANCH "SELECT " WITH_CHECKSUM_TEST(BRANCH_COLUMNS) " FROM branch "

/* out->id is 0 if `row` has no result. */
static bool read_branch(Branch *out, Store *store, sqlite3_stmt *row, Error *err)
{
    bool ok;
    *out = (Branch){};
    if (!catalog_next_row(store, row, &ok, err))
        return ok;
    *out = (Branch){
        .id = sqlite3_column_int64(row, 0),
        .forked_from = sqlite3_column_int64(row, 2),
        .fork = sqlite3_column_int64(row, 3),
        .head = sqlite3_column_int64(row, 4),
        .created_ms = sqlite3_column_int64(row, 5),
        .is_discarded = sqlite3_column_int(row, 6),
    };
    (void)snprintf(out->name, sizeof out->name, "%s", connection_get_text(row, 1));
    ok = sqlite3_column_int(row, 7) || catalog_report_corruption(store, "branch", out->id, err);
    sqlite3_reset(row);
    return ok;
}

static bool find_by_name(Branch *out, Store *store, const char *name, Error *err)
{
    sqlite3_stmt *row;
    return catalog_query(&row, store, err, SELECT_BRANCH "WHERE name = ? AND NOT is_discarded", "t",
                         name) &&
           read_branch(out, store, row, err);
}

bool branch_get_next_older(Branch *out, Store *store, BranchId below_id, Error *err)
{
    sqlite3_stmt *row;
    return catalog_query(&row, store, err,
                         SELECT_BRANCH "WHERE id < ? AND NOT is_discarded ORDER BY id DESC", "i",
                         below_id ? below_id : INT64_MAX) &&
           read_branch(out, store, row, err);
}

bool branch_find(Branch *out, Store *store, const char *name, Error *err)
{
    if (!find_by_name(out, store, name, err))
        return false;
    if (out->id)
        return true;
    NameSuggestions suggestions = {.requested_name = name};
    Branch other = {.name = "main"};
    do {
        suggestions_add_candidate(&suggestions, other.name);
        if (!branch_get_next_older(&other, store, other.id, err))
            return false;
    } while (other.id);
    error_set(err, ERR_NOT_FOUND,
              "{Call:branch} with {json:action }{cli:--action }list, or create it first.",
              "branch '%s' does not exist", name);
    return suggestions_prepend_hint(&suggestions, err);
}

bool branch_get(Branch *out, Store *store, BranchId id, Error *err)
{
    sqlite3_stmt *row;
    *out = (Branch){.name = "main"};
    return id == BRANCH_MAIN ||
           (catalog_query(&row, store, err, SELECT_BRANCH "WHERE id = ?", "i", id) &&
            read_branch(out, store, row, err) &&
            (out->id || catalog_report_corruption(store, "branch", id, err)));
}

static bool is_valid_name(const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)name[i] <= ' ' || name[i] == 0x7f)
            return false;
    return length > 0 && length <= BRANCH_NAME_MAX && name[0] != '-' && !state_is_public_id(name);
}

bool branch_check_new_name(Store *store, const char *name, Error *err)
{
    Branch existing;
    if (!is_valid_name(name))
        return error_set(err, ERR_BAD_ARGUMENT,
                         "Use 1 to 64 bytes without spaces, such as add-email. The name must not "
                         "start with '-' or 'snap_'.",
                         "invalid branch name '%s'", name);
    if (!find_by_name(&existing, store, name, err))
        return false;
    if (existing.id || sqlite3_stricmp(name, "main") == 0)
        return error_set(err, ERR_BAD_ARGUMENT,
                         "Choose another name, or discard that branch first.",
                         "branch '%s' already exists", name);
    return true;
}

bool branch_save(Store *store, Branch *branch, Error *err)
{
#define VALUES "?1, ?2, ?3, ?4, ?5, ?6, ?7"
    return (branch->id || catalog_run(&branch->id, store, err,
                                      "SELECT coalesce(max(id), 0) + 1 FROM branch", "")) &&
           catalog_run(nullptr, store, err,
                       "REPLACE INTO branch(" BRANCH_COLUMNS ", checksum)"
                       " VALUES (" VALUES ", checksum(" VALUES "))",
                       "itiiiii", branch->id, branch->name, branch->forked_from, branch->fork,
                       branch->head, branch->created_ms, (int64_t)branch->is_discarded);
#undef VALUES
}

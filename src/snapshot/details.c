#include "details.h"

#include "catalog.h"

bool details_add(Store *store, const Operation *operation, const OperationDetails *details,
                 Error *err)
{
    return catalog_run(nullptr, store, err,
                       "REPLACE INTO operation_details VALUES"
                       " (?1, checksum(?1, ?2, ?3, ?4), checksum(?1, ?2, ?5), ?3, ?4, ?5)",
                       "iibbb", operation->id, (int64_t)operation->tag, &details->renames,
                       &details->tables, &details->scripts);
}

bool history_get_details(OperationDetails *out, Store *store, int64_t id, bool with_scripts,
                         Error *err)
{
#define FROM_VALID_ROW \
    " FROM operation_details JOIN operation USING (id) WHERE id = ? AND " DETAILS_ARE_VALID
    sqlite3_stmt *row;
    *out = (OperationDetails){};
    if (catalog_is_outdated(store))
        return true;
    bool ok = catalog_query(&row, store, err,
                            with_scripts ? "SELECT renames, tables, scripts" FROM_VALID_ROW
                                           " AND " SCRIPTS_ARE_VALID
                                         : "SELECT renames, tables, NULL" FROM_VALID_ROW,
                            "i", id);
    if (!ok || !catalog_next_row(store, row, &ok, err))
        return ok;
    out->is_recorded = catalog_read_blob(&out->renames, store, row, 0, err) &&
                       catalog_read_blob(&out->tables, store, row, 1, err) &&
                       catalog_read_blob(&out->scripts, store, row, 2, err);
    sqlite3_reset(row);
    return out->is_recorded;
#undef FROM_VALID_ROW
}

void operation_details_free(OperationDetails *details)
{
    buffer_free(&details->renames);
    buffer_free(&details->scripts);
    buffer_free(&details->tables);
    details->is_recorded = false;
}

#include "retained_data.h"

#include "catalog.h"
#include "state_file.h"
#include "store_files.h"
#include "store_private.h"

#include "snapshot/branch.h"

static void append_name(Buffer *names, const char *name)
{
    buffer_format(names, "%s%s", names->length ? ", " : "", name);
}

static bool report_branches(Warnings *warnings, Store *store, Error *err)
{
    Buffer names = {};
    Branch branch = {};
    bool ok;
    while ((ok = branch_get_next_older(&branch, store, branch.id, err)) && branch.id)
        append_name(&names, branch.name);
    if (names.length)
        warnings_add(warnings,
                     "Branches retain their history, and snapshots of the database at their fork, "
                     "their merges and later restores. To erase those, discard these branches and "
                     "prune again: %s.",
                     buffer_get_string(&names));
    buffer_free(&names);
    return ok;
}

static bool report_notes(Warnings *warnings, Store *store, Error *err)
{
    int64_t note_count;
    bool ok = catalog_run(&note_count, store, err, "SELECT count(*) FROM note", "");
    if (ok && note_count)
        warnings_add(warnings,
                     "The notes in the memo (%lld) are not pruned, and may quote deleted data. To "
                     "erase them with all history and branches, delete %s.",
                     (long long)note_count, store->directory);
    return ok;
}

static void report_files(Warnings *warnings, const Store *store)
{
    Arena arena = {};
    Buffer names = {};
    for (const char **name = store_list_files(&arena, store); *name; name++)
        if (is_quarantined_file(*name) || state_file_is_unreferenced(store, *name))
            append_name(&names, *name);
    if (names.length)
        warnings_add(warnings,
                     "Files in %s may hold deleted data, but are too recent to prune or could not "
                     "be removed: %s.",
                     store->directory, buffer_get_string(&names));
    buffer_free(&names);
    arena_free(&arena);
}

bool retained_data_report(Warnings *warnings, Store *store, Error *err)
{
    report_files(warnings, store);
    return report_branches(warnings, store, err) && report_notes(warnings, store, err);
}

#include "../report.h"
#include "../subcommand.h"
#include "base/paths.h"
#include "doctor_clients.h"
#include "doctor_stores.h"

#include <stdlib.h>

/* main() has checked the version. A system or Homebrew build may lack a module. */
static void check_sqlite(Doctor *doctor)
{
    static const char *const modules[] = {"FTS5", "RTREE"};

    doctor_report(doctor, SEVERITY_OK, nullptr, "SQLite %s", sqlite3_libversion());
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (!sqlite3_compileoption_used(arena_format(&doctor->arena, "ENABLE_%s", modules[i])))
            doctor_report(doctor, SEVERITY_NOTE, nullptr,
                          "SQLite lacks %s, so tables of that kind cannot be used", modules[i]);
}

/* Returns `path` or its closest existing ancestor. Returns the root if even that is missing, as a
 * Windows drive can be. */
static const char *find_existing_ancestor(Arena *arena, const char *path)
{
    const char *directory = path_get_directory(arena, path),
               *parent = path_trim_slashes(arena, directory);

    if (!*directory || platform_stat(nullptr, path) != FILE_MISSING)
        return path;
    return *parent ? find_existing_ancestor(arena, parent) : directory;
}

static void check_data_directory(Doctor *doctor)
{
    const char *directory = doctor->settings.data_dir;
    const char *existing_ancestor = find_existing_ancestor(&doctor->arena, directory);
    const char *stores_directory = path_join(&doctor->arena, directory, STORES_DIRECTORY);

    if (platform_stat(nullptr, existing_ancestor) != FILE_DIRECTORY ||
        !platform_has_access(existing_ancestor, ACCESS_MODE_WRITE))
        doctor_report(doctor, SEVERITY_PROBLEM, "Set LOCALDB_DATA_DIR to a writable directory.",
                      "data directory %s is not writable, so every write will fail", directory);
    else if (platform_stat(nullptr, stores_directory) != FILE_MISSING &&
             !platform_is_private(directory) && !platform_is_private(stores_directory))
        doctor_report(
            doctor, SEVERITY_PROBLEM, "Make it private, with chmod 700 or Windows' icacls.",
            "other users have access to %s, which contains deleted data", stores_directory);
    else
        doctor_report(doctor, SEVERITY_OK, nullptr, "data directory %s is writable", directory);
}

static int run_doctor(CommandLine *line)
{
    Doctor doctor = {.printer = printer_open(STREAM_OUTPUT), .settings = line->settings};

    hint_set_style(HINT_STYLE_CLI);
    check_sqlite(&doctor);
    check_data_directory(&doctor);
    doctor_check_clients(&doctor);
    doctor_check_databases(&doctor);
    arena_free(&doctor.arena);
    return report_close_printer(&doctor.printer,
                                doctor.problem_count ? EXIT_FAILURE : EXIT_SUCCESS);
}

const Subcommand subcommand_doctor = {
    .name = "doctor",
    .section = SECTION_SETUP,
    .usage = "[PATH...]",
    .summary = "Check the setup, databases and snapshots",
    .description = "Checks SQLite, the data directory and clients' entries. With PATHs, also those "
                   "databases and their snapshots; with none, every store of snapshots. Says what "
                   "to fix and what can still be restored, and exits with 1 if there is a problem.",
    .example = "localdb doctor shop.db",
    .inherited_options = server_options,
    .allows_missing_extensions = true,
    .run = run_doctor,
};

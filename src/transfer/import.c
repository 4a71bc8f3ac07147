/* The file is read twice. The first pass holds no lock: it detects malformed rows, infers column
 * types and hashes the content for the preview id. The second pass inserts the rows, as the Edit of
 * the write pipeline. */
#include "transfer/import.h"

#include "import_plan.h"

#include "base/paths.h"
#include "db/connection.h"
#include "operation/edit.h"
#include "safety/keywords.h"

#include <string.h>

typedef struct {
    Edit edit;
    ImportSource source;
    FileStats stats;
} ImportEdit;

/* The diff scans a new table in full, so its row keys are not recorded. */
static bool create_table(const ImportPlan *plan, sqlite3 *db, TouchedKeys *touched, Error *err)
{
    Buffer columns = {};
    for (size_t i = 0; i < plan->target_count; i++) {
        const TargetColumn *target = &plan->targets[i];
        buffer_append_string(&columns, i ? ", " : "");
        quote_append_identifier(&columns, target->name);
        buffer_format(&columns, "%s%s", *target->type ? " " : "", target->type);
    }
    touched_set_flags(touched, plan->table, TOUCH_INSERTED | TOUCH_ALL_ROWS);
    touched_stop_tracking(db);
    bool ok = connection_exec(db, err, "CREATE TABLE main.\"%w\"(%s)", plan->table,
                              buffer_get_string(&columns));
    buffer_free(&columns);
    return ok;
}

/* Foreign keys are disabled for the DELETE, which must not cascade to children of rows that are
 * about to be reinserted, and for a self-referencing table, where a row may reference a later one.
 * The pipeline then checks them before COMMIT. */
static bool populate_table(ImportEdit *import_edit, const ImportPlan *plan, sqlite3 *db, Error *err)
{
    bool is_replace = import_edit->edit.is_destructive;
    import_edit->edit.skips_foreign_keys = is_replace || plan->is_self_referencing;
    connection_set_option(db, SQLITE_DBCONFIG_ENABLE_FKEY, false);
    bool ok = !is_replace || connection_exec(db, err, "DELETE FROM main.\"%w\"", plan->table);
    connection_set_option(db, SQLITE_DBCONFIG_ENABLE_FKEY, !plan->is_self_referencing);
    ok = ok && import_plan_load_rows(plan, db, &import_edit->source, err);
    connection_set_option(db, SQLITE_DBCONFIG_ENABLE_FKEY, true);
    return ok;
}

/* Applies `disabled_keywords` to the SQL statements that the import is equivalent to. */
static bool check_keywords(const ImportPlan *plan, const ImportOptions *options, Error *err)
{
    static const char *const statements[] = {[IMPORT_APPEND] = "INSERT INTO",
                                             [IMPORT_UPSERT] = "UPDATE; INSERT INTO",
                                             [IMPORT_REPLACE] = "DELETE FROM; INSERT INTO"};
    const char *sql = plan->creates_table ? "CREATE TABLE; INSERT INTO" : statements[options->mode];
    return keywords_check(options->disabled_keywords, sql, strlen(sql), err);
}

static bool apply_import(Edit *edit, sqlite3 *db, TouchedKeys *touched, Error *err)
{
    ImportEdit *import_edit = (ImportEdit *)edit;
    ImportPlan plan = {};
    bool ok = import_plan_build(&plan, db, &import_edit->source, &import_edit->stats,
                                import_edit->source.warnings, err);
    edit->is_destructive =
        import_edit->source.options->mode == IMPORT_REPLACE && !plan.creates_table;
    edit->risk = edit->is_destructive ? RISK_HIGH : RISK_LOW;
    ok = ok && check_keywords(&plan, import_edit->source.options, err) &&
         (!plan.creates_table || create_table(&plan, db, touched, err)) &&
         populate_table(import_edit, &plan, db, err);
    arena_free(&plan.arena);
    return ok;
}

static bool is_valid_for_empty_database(const ImportEdit *import_edit)
{
    ImportPlan plan = {};
    Warnings ignored_warnings = {};
    Error ignored;
    bool is_valid = import_plan_build(&plan, nullptr, &import_edit->source, &import_edit->stats,
                                      &ignored_warnings, &ignored) &&
                    check_keywords(&plan, import_edit->source.options, &ignored);
    arena_free(&plan.arena);
    return is_valid;
}

static void write_request_key(Buffer *out, const ImportOptions *options, const FileStats *stats)
{
    buffer_append(out, stats->hash, sizeof stats->hash);
    buffer_format(out, "%d %d %d %d %lld %d %d %s/%s", options->mode, options->format,
                  options->delimiter, options->decimal_separator, (long long)options->header_line,
                  options->has_no_header, options->is_verbatim,
                  options->encoding ? options->encoding : "", options->table);
}

/* Returns the SQL comment that history shows as the operation's `sql`. */
static const char *format_history_sql(Arena *arena, const ImportOptions *options)
{
    static const char *const verbs[] = {[IMPORT_APPEND] = "append to",
                                        [IMPORT_UPSERT] = "upsert into",
                                        [IMPORT_REPLACE] = "replace"};
    char *comment = arena_format(arena, "-- %s %s from %s", verbs[options->mode], options->table,
                                 path_get_basename(options->path));
    string_replace_control_chars(comment, strlen(comment));
    return comment;
}

bool import_file(WriteResult *out, int64_t *row_count, Repository *repo,
                 const ImportOptions *options, const WriteOptions *write_options, Error *err)
{
    ImportEdit import_edit = {.edit = {.action = "This import",
                                       .record.tool = "import_file",
                                       .is_destructive = options->mode == IMPORT_REPLACE,
                                       .apply = apply_import}};
    bool ok = source_open(&import_edit.source, options, write_options->warnings, err) &&
              type_inference_scan(&import_edit.stats, &import_edit.source, err);
    if (ok) {
        import_edit.edit.record.sql = format_history_sql(&import_edit.source.arena, options);
        import_edit.edit.is_valid_on_empty_database = is_valid_for_empty_database(&import_edit);
        write_request_key(&import_edit.edit.request, options, &import_edit.stats);
        ok = pipeline_run(out, repo, &import_edit.edit, write_options, err);
    }
    *row_count = import_edit.stats.row_count;
    source_close(&import_edit.source);
    return ok;
}

/* Random scripts have the same impact in the clone, in the overlay and on the real file. The row
 * counts equal those of a comparison in SQL, and every snapshot equals the model at that time. */
#include "support/model.h"
#include "support/write_case.h"

#include <sqlite3.h>
#include <string.h>

constexpr int SEED_COUNT = 12;
constexpr int ROUND_COUNT = 6;

/* Copies the model's rows into the table `name`(tbl, layout, key, cells, row_id). Duplicate rows of
 * a table without a key are numbered, and each table has one extra row whose `cells` is NULL. */
static void copy_rows_to_temp_table(Model *model, const char *name)
{
    case_exec(
        model->db,
        scratch_format(
            "DROP TABLE IF EXISTS temp.%s; CREATE TEMP TABLE %s(tbl, layout, key, cells, row_id)",
            name, name));
    case_exec(
        model->db,
        model_query_string(
            model,
            "WITH t AS (SELECT name, wr,"
            "  (SELECT group_concat(printf('quote(%%s)', c.name), '||'',''||')"
            "   FROM pragma_table_info(l.name) c) cells,"
            "  iif(type = 'virtual', 'rowid', (SELECT group_concat(printf('quote(%%s)', c.name), "
            "'||'',''||')"
            "   FROM pragma_table_info(l.name) c WHERE pk)) key"
            " FROM pragma_table_list l WHERE schema = 'main' AND type IN ('table', 'virtual')"
            "  AND name NOT LIKE 'sqlite%%' AND name <> 'search')"
            "SELECT group_concat(printf('INSERT INTO %s SELECT %%Q, %%Q, NULL, NULL, NULL UNION ALL"
            "  SELECT %%Q, NULL, iif(%%s, %%s || '' #'' || row_number() OVER (PARTITION BY %%s), "
            "%%s), %%s, %%s FROM %%s;',"
            "  name, cells, name, printf('%%s GLOB ''NULL*''', coalesce(key, '''NULL''')), cells, "
            "cells,"
            "  coalesce(key, 0), cells, iif(wr, 'NULL', 'rowid'), name), '') FROM t",
            name));
}

static int64_t get_impact_count(const cJSON *result, const char *table, const char *field)
{
    const cJSON *count =
        json_get_at(result, scratch_format("impact.tables.table=%s.%s", table, field));
    return count ? (int64_t)count->valuedouble : 0;
}

/* Counts the rows of `table` in `side` that have no row with equal `columns` in `other`. */
static int64_t count_unmatched_rows(Model *model, const char *side, const char *other,
                                    const char *table, const char *columns)
{
    const char *count = model_query_string(
        model,
        "SELECT count(*) FROM (SELECT %s FROM %s WHERE tbl = '%s' AND cells NOT NULL"
        " EXCEPT SELECT %s FROM %s WHERE tbl = '%s')",
        columns, side, table, columns, other, table);
    return (int64_t)json_parse_or_fail(count)->valuedouble;
}

static void check_table(Model *model, const cJSON *result, const char *table)
{
    int64_t added = get_impact_count(result, table, "added"),
            removed = get_impact_count(result, table, "removed");
    int64_t changed = get_impact_count(result, table, "changed");
    int64_t new_keys = count_unmatched_rows(model, "new_rows", "old_rows", table, "key");
    int64_t new_rows = count_unmatched_rows(model, "new_rows", "old_rows", table, "key, cells");
    bool is_keyless =
        model_query_string(model,
                           "SELECT 1 FROM (SELECT * FROM old_rows UNION ALL SELECT * FROM new_rows)"
                           " WHERE tbl = '%s' AND key GLOB '* #*'",
                           table) != nullptr;

    assert_int_equal(added - removed,
                     new_keys - count_unmatched_rows(model, "old_rows", "new_rows", table, "key"));
    /* If the columns differ, whether a row counts as changed depends on their defaults. */
    if (model_query_string(model,
                           "SELECT 1 FROM old_rows JOIN new_rows USING (tbl) WHERE tbl = '%s' AND "
                           "old_rows.layout <> new_rows.layout",
                           table))
        return;
    /* Without a key, a row with the same rowid and other values may be reported as changed. */
    if (!is_keyless)
        assert_int_equal(added, new_keys);
    if (!is_keyless || added + changed != count_unmatched_rows(model, "new_rows", "old_rows", table,
                                                               "row_id, cells"))
        assert_int_equal(added + changed, new_rows);
}

static void check_counts(Model *model, const cJSON *result)
{
    const cJSON *entry;
    copy_rows_to_temp_table(model, "new_rows");
    cJSON_ArrayForEach (entry, json_get_at(result, "impact.schema"))
        if (json_get_at(entry, "renamedFrom"))
            case_exec(model->db, scratch_format("UPDATE old_rows SET tbl = '%s' WHERE tbl = '%s'",
                                                json_get_string_at(entry, "name"),
                                                json_get_string_at(entry, "renamedFrom")));
    cJSON_ArrayForEach (entry, json_parse_or_fail(model_query_string(
                                   model, "SELECT json_group_array(tbl) FROM (SELECT tbl FROM "
                                          "old_rows UNION SELECT tbl FROM new_rows)")))
        check_table(model, result, entry->valuestring);
}

static void write_as_application(Model *model, sqlite3 *application)
{
    static const char *const maintenance_statements[] = {
        "PRAGMA wal_checkpoint(PASSIVE)", "PRAGMA wal_checkpoint(RESTART)",
        "PRAGMA wal_checkpoint(TRUNCATE)", "PRAGMA incremental_vacuum"};
    /* Reloads the schema: ALTER TABLE fails on a stale one without retrying. */
    case_exec(application, "SELECT count(*) FROM sqlite_schema");
    for (int remaining_count = model_get_random(model, 4); remaining_count > 0; remaining_count--)
        case_exec(
            application,
            model_get_random(model, 2)
                ? maintenance_statements[model_get_random(model, COUNT_OF(maintenance_statements))]
                : scratch_format("BEGIN; %s COMMIT", model_generate_migration(model)));
}

/* Twelve consecutive seeds cover every page size and journal mode, with auto-vacuum on and off. */
static sqlite3 *create_database(const Model *model)
{
    static const int page_sizes[] = {1024, 4096, 65536};
    sqlite3 *db = fixture_open("a.db");
    case_exec(db, scratch_format("PRAGMA page_size = %d; PRAGMA auto_vacuum = %d; PRAGMA "
                                 "journal_mode = %s; %s PRAGMA foreign_keys = ON",
                                 page_sizes[model->seed % 3],
                                 model->seed / 2 % 2 ? 1 + (int)(model->seed / 12 % 2) : 0,
                                 model->seed % 2 ? "WAL" : "DELETE", model_schema));
    return db;
}

static void test_random_script_in_clone_overlay_and_file_matches_model(void **state)
{
    Model *model = *state;
    sqlite3 *application = create_database(model);
    Server *clone = server_start("--max-bytes 2000000 a.db");
    scratch_setenv("LOCALDB_SANDBOX_MAX_MB", "0");
    Server *overlay = server_start("--max-bytes 2000000 a.db");
    DatabaseDump before[ROUND_COUNT];
    const cJSON *results[ROUND_COUNT];

    for (int round = 0; round < ROUND_COUNT; round++) {
        write_as_application(model, application);
        before[round] = model_dump_database(model);
        copy_rows_to_temp_table(model, "old_rows");
        const char *sql = model_generate_migration(model);
        const cJSON *preview = server_call_sql(clone, "preview", sql);
        const char *impact = json_to_string(json_get_at(preview, "impact"));

        assert_ok(preview);
        assert_lines_equal(
            json_to_string(json_get_at(server_call_sql(overlay, "preview", sql), "impact")),
            impact);
        results[round] = case_call(model_get_random(model, 2) ? clone : overlay, "execute", sql,
                                   scratch_format(",`confirmDestructive`:true,`previewId`:`%s`",
                                                  json_get_string_at(preview, "previewId")));
        assert_ok(results[round]);
        assert_lines_equal(json_to_string(json_get_at(results[round], "impact")), impact);
        check_counts(model, results[round]);
    }
    assert_file_matches("a.db", model_dump_database(model));
    for (int round = 0; round < ROUND_COUNT; round++)
        assert_query_matches(
            clone,
            scratch_format(",`snapshotId`:`%s`", json_get_string_at(results[round], "snapshotId")),
            before[round]);
}

int main(void)
{
    return model_run_seeds("test_random_script_in_clone_overlay_and_file_matches_model",
                           test_random_script_in_clone_overlay_and_file_matches_model, SEED_COUNT);
}

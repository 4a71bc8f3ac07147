/* For an index the query has this form. The subquery computes the keys from the table alone, and
 * EXISTS looks them up in the index:
 *
 *   SELECT EXISTS(SELECT 1 FROM t INDEXED BY i WHERE (term) IS "key 0" AND rowid = "id 0"
 *                 AND (predicate)) = "is included", "id 0", "input 0"
 *   FROM (SELECT +(term) AS "key 0", ... FROM t NOT INDEXED WHERE scope)
 *
 * SQLite does not evaluate a partial index's own predicate in such a lookup, so an entry that
 * should be absent is found too. */
#include "computed_rows.h"

#include "diff/pack.h"
#include "diff/table_info.h"

#include "db/connection.h"

#include <string.h>

constexpr int SAMPLE_ROWS_PER_END = 32;

/* The query planner cannot match every partial index to its own predicate: for example, it reorders
 * the operands of `length(a) > b`. Inside iif() a single condition matches but is evaluated, so
 * only a missing entry is detected. With LOOKUP_NONE, the rewritten expression is compared with the
 * original. */
typedef enum { LOOKUP_DIRECT, LOOKUP_IIF, LOOKUP_NONE } LookupForm;

typedef struct {
    const ComputedScan *scan;
    LookupForm form;
    TableInfo table_info;
    Buffer result;  /* The select list and FROM of the outer query. */
    Buffer columns; /* The select list of the subquery. */
    Buffer scratch;
    bool is_finished;
} RowScanner;

static size_t count_id_columns(const TableInfo *table_info)
{
    return table_info->rowid ? 1 : table_info->key_count;
}

static void write_id_column(Buffer *sql, const TableInfo *table_info, size_t index)
{
    quote_append_identifier(sql, table_info->rowid
                                     ? table_info->rowid
                                     : table_info->columns[table_info->key[index].column].name);
    if (table_info->rowid)
        return;
    buffer_append_string(sql, " COLLATE ");
    quote_append_identifier(sql, table_info->key[index].collation);
}

/* The newline ends a trailing comment. */
static void write_expression(Buffer *sql, Lexer expression, const ComputedScan *rewriter)
{
    buffer_append_byte(sql, '(');
    if (rewriter && rewriter->rewrite)
        rewriter->rewrite(rewriter->context, sql, expression);
    else
        buffer_append(sql, expression.position, (size_t)(expression.end - expression.position));
    buffer_append_string(sql, "\n)");
}

/* The column's affinity applies in the comparison, as it did when the value was stored. */
static void write_column_test(RowScanner *scanner)
{
    const ComputedObject *object = scanner->scan->object;
    buffer_append_byte(&scanner->columns, '+');
    write_expression(&scanner->columns, object->terms.items[0].expression, scanner->scan);
    buffer_append_string(&scanner->columns, " AS \"key 0\", ");
    quote_append_identifier(&scanner->columns, object->definition.name);
    buffer_append_string(&scanner->columns, " AS stored");
    buffer_append_string(&scanner->result,
                         "stored COLLATE BINARY IS +\"key 0\" OR (typeof(stored) = 'real' AND "
                         "stored = CAST(\"key 0\" AS REAL))");
}

static void write_index_lookup(RowScanner *scanner)
{
    const ComputedObject *object = scanner->scan->object;
    Buffer *sql = &scanner->result;
    buffer_append_string(sql, "EXISTS(SELECT 1 FROM main.");
    quote_append_identifier(sql, scanner->table_info.table);
    buffer_append_string(sql, " INDEXED BY ");
    quote_append_identifier(sql, object->definition.name);
    for (size_t i = 0; i < object->terms.count; i++) {
        buffer_append_string(sql, i ? " AND " : " WHERE ");
        write_expression(sql, object->terms.items[i].expression, nullptr);
        buffer_append_string(sql, " COLLATE ");
        quote_append_identifier(sql, object->terms.items[i].collation);
        buffer_format(sql, " IS \"key %zu\"", i);
    }
    for (size_t i = 0; i < count_id_columns(&scanner->table_info); i++) {
        buffer_append_string(sql, " AND ");
        write_id_column(sql, &scanner->table_info, i);
        buffer_format(sql, " = \"id %zu\"", i);
    }
    if (object->predicate.position) {
        buffer_append_string(sql, scanner->form == LOOKUP_IIF ? " AND iif(" : " AND (");
        write_expression(sql, object->predicate, nullptr);
        buffer_append_string(sql, scanner->form == LOOKUP_IIF ? ", 1)" : ")");
    }
    buffer_append_string(sql, ") = \"is included\"");
}

/* Writes the result columns "key N" and "is included", with `prefix` before each name. */
static void write_index_columns(RowScanner *scanner, const char *prefix,
                                const ComputedScan *rewriter)
{
    const ComputedObject *object = scanner->scan->object;
    Buffer *sql = &scanner->columns;
    for (size_t i = 0; i < object->terms.count; i++) {
        buffer_append_byte(sql, '+');
        write_expression(sql, object->terms.items[i].expression, rewriter);
        buffer_format(sql, " AS \"%skey %zu\", ", prefix, i);
    }
    buffer_append_string(sql, "CASE WHEN ");
    write_expression(sql, object->predicate.position ? object->predicate : lexer_init("1", 1),
                     rewriter);
    buffer_format(sql, " THEN 1 ELSE 0 END AS \"%sis included\"", prefix);
}

static void write_index_test(RowScanner *scanner)
{
    write_index_columns(scanner, "", scanner->scan);
    if (scanner->form != LOOKUP_NONE) {
        write_index_lookup(scanner);
        return;
    }
    buffer_append_string(&scanner->columns, ", ");
    write_index_columns(scanner, "own ", nullptr);
    buffer_append_string(&scanner->result, "\"is included\" = \"own is included\"");
    for (size_t i = 0; i < scanner->scan->object->terms.count; i++)
        buffer_format(&scanner->result, " AND \"key %zu\" IS \"own key %zu\"", i, i);
}

static void write_query_parts(RowScanner *scanner)
{
    const ComputedObject *object = scanner->scan->object;
    const TableInfo *table_info = &scanner->table_info;
    scanner->result.length = scanner->columns.length = 0;
    (object->definition.kind == EXPRESSION_INDEX ? write_index_test : write_column_test)(scanner);
    for (size_t i = 0; i < count_id_columns(table_info); i++) {
        buffer_append_string(&scanner->columns, ", +");
        write_id_column(&scanner->columns, table_info, i);
        buffer_format(&scanner->columns, " AS \"id %zu\"", i);
        buffer_format(&scanner->result, ", \"id %zu\"", i);
    }
    for (size_t i = 0; i < table_info->column_count; i++) {
        if (!object->reads_generated_column &&
            !expression_has_name(object->definition.span, table_info->columns[i].name))
            continue;
        buffer_append_string(&scanner->columns, ", ");
        quote_append_identifier(&scanner->columns, table_info->columns[i].name);
        buffer_format(&scanner->columns, " AS \"input %zu\"", i);
        buffer_format(&scanner->result, ", \"input %zu\"", i);
    }
}

/* ORDER BY forces use of the primary key, because SQLite ignores NOT INDEXED for a WITHOUT ROWID
 * table. OFFSET prevents subquery flattening. */
static bool prepare_query(sqlite3_stmt **out, RowScanner *scanner, const char *comparison,
                          const char *order, int limit, Error *err)
{
    Buffer clauses = {};
    size_t id_count = count_id_columns(&scanner->table_info);
    for (size_t i = 0; comparison && i < id_count; i++) {
        buffer_append_string(&clauses, i ? " AND " : "WHERE ");
        write_id_column(&clauses, &scanner->table_info, i);
        buffer_append_string(&clauses, comparison);
    }
    for (size_t i = 0; i < id_count; i++) {
        buffer_append_string(&clauses, i ? ", " : " ORDER BY ");
        write_id_column(&clauses, &scanner->table_info, i);
        buffer_append_string(&clauses, order);
    }
    bool ok = connection_prepare(
        out, scanner->scan->db, err,
        "SELECT %s FROM (SELECT %s FROM main.\"%w\" NOT INDEXED %s LIMIT %d OFFSET 0)",
        buffer_get_string(&scanner->result), buffer_get_string(&scanner->columns),
        scanner->table_info.table, buffer_get_string(&clauses), limit);
    buffer_free(&clauses);
    return ok;
}

static bool visit_rows(RowScanner *scanner, sqlite3_stmt *rows, Error *err)
{
    bool ok = true;
    while (ok && !scanner->is_finished && connection_next_row(rows, &ok, err)) {
        scanner->scratch.length = 0;
        for (int i = 1; ok && i < sqlite3_column_count(rows); i++) {
            Value value;
            ok = value_from_column(&value, rows, i) || connection_get_error(scanner->scan->db, err);
            if (ok)
                pack_value(&scanner->scratch, &value);
        }
        ComputedRow row = {pack_hash(&scanner->scratch), sqlite3_column_int(rows, 0)};
        scanner->is_finished = ok && !scanner->scan->visit(scanner->scan->context, row);
    }
    sqlite3_reset(rows);
    return ok;
}

static bool visit_in_order(RowScanner *scanner, const char *order, int limit, Error *err)
{
    sqlite3_stmt *rows;
    bool ok =
        prepare_query(&rows, scanner, nullptr, order, limit, err) && visit_rows(scanner, rows, err);
    sqlite3_finalize(rows);
    return ok;
}

static bool visit_scope(RowScanner *scanner, const TouchedTable *scope, Error *err)
{
    sqlite3_stmt *rows;
    bool ok = prepare_query(&rows, scanner, scanner->table_info.rowid ? " BETWEEN ? AND ?" : " = ?",
                            "", -1, err);
    for (size_t i = 0; ok && !scanner->is_finished && i < scope->ranges.count; i++) {
        sqlite3_bind_int64(rows, 1, scope->ranges.items[i].first);
        sqlite3_bind_int64(rows, 2, scope->ranges.items[i].last);
        ok = visit_rows(scanner, rows, err);
    }
    for (Unpacker keys = {scope->keys.data, scope->keys.length, false};
         ok && !scanner->is_finished && keys.remaining_bytes;) {
        for (size_t i = 0; i < count_id_columns(&scanner->table_info); i++) {
            Value value = unpack_value(&keys);
            value_bind(rows, (int)i + 1, &value);
        }
        ok = visit_rows(scanner, rows, err);
    }
    sqlite3_finalize(rows);
    return ok;
}

static bool visit_all(RowScanner *scanner, Error *err)
{
    const ComputedScan *scan = scanner->scan;
    write_query_parts(scanner);
    if (!scan->scope)
        return visit_in_order(scanner, "", -1, err);
    return visit_scope(scanner, scan->scope, err) &&
           (!scan->includes_sample || (visit_in_order(scanner, "", SAMPLE_ROWS_PER_END, err) &&
                                       visit_in_order(scanner, " DESC", SAMPLE_ROWS_PER_END, err)));
}

bool computed_scan_rows(const ComputedScan *scan, Error *err)
{
    Arena arena = {};
    RowScanner scanner = {.scan = scan};
    Error failure;
    bool ok = table_info_load(&scanner.table_info, &arena, scan->db, scan->object->definition.table,
                              &failure);
    if (ok && count_id_columns(&scanner.table_info)) {
        while (!(ok = visit_all(&scanner, &failure)) && scanner.form < LOOKUP_NONE &&
               strcmp(failure.message, "no query solution") == 0)
            scanner.form++;
    }
    buffer_free(&scanner.result);
    buffer_free(&scanner.columns);
    buffer_free(&scanner.scratch);
    arena_free(&arena);
    if (ok || failure.code == ERR_QUERY_ERROR)
        return true;
    *err = failure;
    return false;
}

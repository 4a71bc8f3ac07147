#include "support/serial_dump.h"

#include "support/serial_case.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef LIST(const char *) LineList;

typedef struct {
    sqlite3 *db;
    LineList logical, exact, cells, values, sequences;
} DumpBuilder;

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static DumpLines allocate_lines(size_t capacity)
{
    return (DumpLines){.items =
                           arena_allocate(scratch_get_arena(), (capacity + 1) * sizeof(char *))};
}

/* Frees `list`. */
static DumpLines sort_lines(LineList list, bool is_distinct)
{
    DumpLines lines = allocate_lines(list.count);

    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, compare_lines);
    for (size_t i = 0; i < list.count; i++)
        if (!is_distinct || i == 0 || strcmp(list.items[i - 1], list.items[i]) != 0)
            lines.items[lines.count++] = list.items[i];
    free(list.items);
    return lines;
}

static bool is_identifier_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

/* Appends the token at `sql`, an identifier without its quotes, and returns the token's end. */
static const char *append_token(Buffer *out, const char *sql)
{
    if (!strchr("\"`['", *sql)) {
        do
            buffer_append_byte(out, *sql++);
        while (is_identifier_byte(sql[-1]) && is_identifier_byte(*sql));
        return sql;
    }

    char closing_quote = *sql == '[' ? ']' : *sql;
    const char *delimiter = closing_quote == '\'' ? "'" : "";

    buffer_append_string(out, delimiter);
    for (sql++; *sql != closing_quote || *++sql == closing_quote; sql++)
        buffer_append_byte(out, *sql);
    buffer_append_string(out, delimiter);
    return sql;
}

/* `sql` is a stored definition, so its quotes are balanced. */
static const char *normalize_definition(const char *sql)
{
    Buffer out = {};

    while (*(sql += strspn(sql, " \t\n"))) {
        buffer_append_byte(&out, ' ');
        sql = append_token(&out, sql);
    }
    return arena_move_buffer(scratch_get_arena(), &out);
}

static const char *format_row(const char *prefix, const OracleRows *rows, size_t row_index,
                              int column_count)
{
    Buffer line = {};

    buffer_append_string(&line, prefix);
    for (int i = 0; i < column_count; i++)
        buffer_format(&line, "%s%s", i ? ", " : " ", oracle_get_cell(rows, row_index, i));
    return arena_move_buffer(scratch_get_arena(), &line);
}

/* An error becomes a line, which makes the dump differ from that of a readable database. */
static void add_rows(LineList *list, const char *table, const char *label, OracleRows rows)
{
    const char *prefix = scratch_format("%s\t%s", table, label);

    for (size_t i = 0; i < rows.row_count; i++)
        LIST_PUSH(*list, format_row(prefix, &rows, i, rows.column_count));
    if (rows.error)
        LIST_PUSH(*list, scratch_format("%s error: %s", prefix, rows.error));
}

enum { COLUMN_NAME = 1, COLUMN_KEY_INDEX = 5 }; /* Result columns of PRAGMA table_info. */

static void add_cells(DumpBuilder *builder, const char *table, const OracleRows *columns,
                      const OracleRows *rows, size_t row_index)
{
    const char *key = "";

    for (size_t i = 0; i < columns->row_count; i++)
        if (*oracle_get_cell(columns, i, COLUMN_KEY_INDEX) != '0')
            key = serial_join(key, ", ", oracle_get_cell(rows, row_index, i));
    for (size_t i = 0; i < columns->row_count; i++) {
        const char *value = oracle_get_cell(rows, row_index, i);

        LIST_PUSH(builder->values, value);
        if (*key)
            LIST_PUSH(builder->cells,
                      scratch_format("%s\tkey %s: %s = %s", table, key,
                                     oracle_get_cell(columns, i, COLUMN_NAME), value));
    }
    if (!*key)
        LIST_PUSH(builder->cells, format_row(scratch_format("%s\trow", table), rows, row_index,
                                             columns->row_count));
}

/* `type` is that of PRAGMA table_list. */
static void add_table(DumpBuilder *builder, const char *table, const char *type, bool has_rowid)
{
    OracleRows columns = oracle_query_rows(builder->db, "PRAGMA table_info(%Q)", table);
    const char *prefix = scratch_format("%s\trow", table);
    const char *select_list = "";

    for (size_t i = 0; i < columns.row_count; i++)
        select_list = serial_join(
            select_list, ", ",
            oracle_format_sql("quote(\"%w\")", oracle_get_cell(&columns, i, COLUMN_NAME)));

    OracleRows rows = oracle_query_rows(builder->db, "SELECT %s%s FROM \"%w\"", select_list,
                                        has_rowid ? ", 'rowid ' || _rowid_" : "", table);
    if (strcmp(type, "virtual") == 0) {
        add_rows(&builder->logical, table, "row", rows);
        add_rows(&builder->cells, table, "row", rows);
        return;
    }
    add_rows(&builder->exact, table, "row", rows);
    for (size_t i = 0; strcmp(type, "shadow") != 0 && i < rows.row_count; i++) {
        LIST_PUSH(builder->logical, format_row(prefix, &rows, i, columns.row_count));
        add_cells(builder, table, &columns, &rows, i);
    }
}

/* Returns an SQL expression that identifies the document with the id `doc`. An index with no
 * content_rowid refers to implicit rowids, which a merge may choose, so its documents are
 * identified by the content table's primary key. */
static const char *format_document_key(sqlite3 *db, const char *definition)
{
    const char *option = strstr(definition, "content=");

    if (!option || strstr(definition, "content=''") || strstr(definition, "content_rowid="))
        return "doc";
    option += strlen("content=");

    const char *table = scratch_format("%.*s", (int)strcspn(option, ",)"), option);
    OracleRows key =
        oracle_query_rows(db, "SELECT name FROM pragma_table_info(%Q) WHERE pk", table);
    return key.row_count ? oracle_format_sql("(SELECT quote(\"%w\") FROM %s WHERE _rowid_ = doc)",
                                             key.cells[0], table)
                         : "doc";
}

static void add_postings(DumpBuilder *builder, const char *table, const char *definition)
{
    sqlite3 *db = builder->db;
    const char *document = format_document_key(db, definition);

    assert_null(oracle_run_sql(
        db, oracle_format_sql(
                "CREATE VIRTUAL TABLE temp.postings USING fts5vocab(main, %Q, instance)", table)));
    add_rows(&builder->logical, table, "posting",
             oracle_query_rows(db, "SELECT %s, col, offset, term FROM temp.postings", document));
    assert_null(oracle_run_sql(db, "DROP TABLE temp.postings"));
    if (!strstr(definition, "columnsize=0"))
        add_rows(
            &builder->logical, table, "document size",
            oracle_query_rows(db, "SELECT %s, hex(sz) FROM (SELECT id doc, sz FROM \"%w_docsize\")",
                              document, table));
}

static void add_object(DumpBuilder *builder, const OracleRows *objects, size_t index)
{
    const char *name = oracle_get_cell(objects, index, 0);
    const char *definition = oracle_get_cell(objects, index, 1);
    const char *type = oracle_get_cell(objects, index, 2);
    bool has_rowid = *oracle_get_cell(objects, index, 3) == '0';

    LIST_PUSH(builder->exact, scratch_format("%s\tdefinition %s", name, definition));
    if (strcmp(type, "shadow") != 0)
        LIST_PUSH(builder->logical,
                  scratch_format("%s\tdefinition%s", name, normalize_definition(definition)));
    if (!*type || strcmp(type, "view") == 0)
        return;
    if (strstr(definition, "USING fts5"))
        add_postings(builder, name, definition);
    if (!strstr(definition, "content="))
        add_table(builder, name, type, has_rowid);
}

Dump dump_database(sqlite3 *db)
{
    DumpBuilder builder = {.db = db};
    OracleRows objects = oracle_query_rows(
        db, "WITH list AS MATERIALIZED (SELECT * FROM pragma_table_list WHERE schema = 'main') "
            "SELECT object.name, sql, list.type, wr FROM sqlite_schema object "
            "LEFT JOIN list ON list.name = object.name AND object.type <> 'trigger' "
            "WHERE object.name NOT GLOB 'sqlite_*'");
    OracleRows version = oracle_query_rows(db, "PRAGMA user_version");
    /* sqlite_sequence exists only after the first AUTOINCREMENT table has been created. */
    OracleRows sequences =
        oracle_query_rows(db, "SELECT name || char(9) || seq FROM sqlite_sequence");

    if (objects.error)
        fail_msg("cannot read sqlite_schema: %s", objects.error);
    for (size_t i = 0; i < objects.row_count; i++)
        add_object(&builder, &objects, i);
    add_rows(&builder.logical, "PRAGMA", "user_version", version);
    add_rows(&builder.exact, "PRAGMA", "user_version", version);
    for (size_t i = 0; i < sequences.row_count; i++)
        LIST_PUSH(builder.sequences, sequences.cells[i]);
    return (Dump){
        .logical = sort_lines(builder.logical, false),
        .exact = sort_lines(builder.exact, false),
        .cells = sort_lines(builder.cells, false),
        .values = sort_lines(builder.values, true),
        .sequences = sort_lines(builder.sequences, false),
    };
}

DumpLines dump_subtract_lines(DumpLines a, DumpLines b)
{
    DumpLines difference = allocate_lines(a.count);

    for (size_t i = 0, j = 0; i < a.count;) {
        int order = j < b.count ? strcmp(a.items[i], b.items[j]) : -1;

        if (order < 0)
            difference.items[difference.count++] = a.items[i];
        i += order <= 0;
        j += order >= 0;
    }
    return difference;
}

DumpLines dump_select_table_lines(DumpLines lines, const char *line)
{
    size_t prefix_length = strcspn(line, "\t") + 1;
    DumpLines selected = allocate_lines(lines.count);

    for (size_t i = 0; i < lines.count; i++)
        if (strncmp(lines.items[i], line, prefix_length) == 0)
            selected.items[selected.count++] = lines.items[i];
    return selected;
}

DumpLines dump_select_matching_lines(DumpLines lines, const char *substring)
{
    DumpLines selected = allocate_lines(lines.count);

    for (size_t i = 0; i < lines.count; i++)
        if (strstr(lines.items[i], substring))
            selected.items[selected.count++] = lines.items[i];
    return selected;
}

size_t dump_count_differences(DumpLines a, DumpLines b)
{
    return dump_subtract_lines(a, b).count + dump_subtract_lines(b, a).count;
}

static const char *format_lines(const char *label, DumpLines lines)
{
    constexpr int MAX_LINES = 8;
    const char *list = "";

    for (size_t i = 0; i < MIN_OF(lines.count, MAX_LINES); i++)
        list = serial_join(list, "\n", scratch_format("%s %.300s", label, lines.items[i]));
    return list;
}

const char *dump_describe_differences(DumpLines expected, DumpLines actual)
{
    const char *description =
        serial_join(format_lines("missing:   ", dump_subtract_lines(expected, actual)), "\n",
                    format_lines("unexpected:", dump_subtract_lines(actual, expected)));
    return *description ? description : nullptr;
}

const char *dump_describe_missing_lines(DumpLines expected, DumpLines actual)
{
    return dump_describe_differences(dump_subtract_lines(expected, actual), (DumpLines){});
}

const char *dump_find_overwritten_cells(const Dump *base, const Dump *written, const Dump *actual)
{
    return dump_describe_missing_lines(dump_subtract_lines(written->cells, base->cells),
                                       actual->cells);
}

static long long parse_sequence_value(const char *line)
{
    return strtoll(strchr(line, '\t') + 1, nullptr, 10);
}

const char *dump_find_lower_sequence(const Dump *minimum, const Dump *actual)
{
    for (size_t i = 0; i < minimum->sequences.count; i++) {
        const char *line = minimum->sequences.items[i];
        DumpLines sequence = dump_select_table_lines(actual->sequences, line);
        long long actual_value = sequence.count ? parse_sequence_value(sequence.items[0]) : 0;

        if (actual_value < parse_sequence_value(line))
            return scratch_format("sqlite_sequence.seq is %lld; expected at least: %s",
                                  actual_value, line);
    }
    return nullptr;
}

#include "support/fts_case.h"
#include "support/support.h"

const char *fts_dump_index(const char *path)
{
    static const char fts5[] =
        "INSERT INTO f(f) VALUES ('integrity-check');"
        "CREATE VIRTUAL TABLE temp.v USING fts5vocab(main, f, instance); SELECT * FROM v;"
        /* Under contentless_delete the totals still include the deleted documents. */
        "SELECT rtrim(hex(block), '0') FROM f_data, sqlite_schema"
        " WHERE id = 1 AND name = 'f' AND sql NOT LIKE '%contentless_delete%';";
    static const char fts4[] =
        "CREATE VIRTUAL TABLE temp.v USING fts4aux(main, f);"
        "SELECT *, (SELECT group_concat(docid) FROM f WHERE f MATCH term) FROM v;"
        "SELECT rtrim(hex(value), '0') FROM f_stat WHERE id = 0 AND value > x'00ff';";
    static const char exists[] = "SELECT count(*) FROM sqlite_schema WHERE name = 'f_%s'";
    bool is_fts5 = fixture_query_integer(path, scratch_format(exists, "data"));
    const char *sizes =
        fixture_query_integer(path, scratch_format(exists, "docsize"))
            ? scratch_format("SELECT rowid, hex(%s) FROM f_docsize", is_fts5 ? "sz" : "size")
            : "";
    return fixture_query_rows(path, scratch_format("%s%s", is_fts5 ? fts5 : fts4, sizes));
}

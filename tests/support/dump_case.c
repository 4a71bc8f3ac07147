#include "support/dump_case.h"

#include <string.h>

/* Returns one SELECT for each table, which produces the dump lines of that table. */
static const char table_queries[] =
    "SELECT iif(rootpage = 0, printf('SELECT %Q;', printf("
    "    'INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)"
    "VALUES(''table'',%Q,%Q,0,%Q);', name, name, sql)),"
    "  printf('SELECT %Q UNION ALL SELECT %Q || %s || '');'' FROM \"%w\";',"
    "    iif(name = 'sqlite_sequence',"
    "        'CREATE TABLE IF NOT EXISTS sqlite_sequence(name,seq); DELETE FROM sqlite_sequence',"
    "        sql) || ';',"
    "    printf('INSERT INTO \"%w\" VALUES(', name),"
    "    (SELECT group_concat(printf('quote(\"%w\")', c.name), '||'',''||')"
    "     FROM pragma_table_info(t.name) c), name)) "
    "FROM sqlite_schema t WHERE type = 'table' ORDER BY name = 'sqlite_sequence', rowid";

const char *dump_create(const char *sql)
{
    const char *tables = "";

    (void)remove("source.db");
    fixture_exec("source.db", sql);
    for (char *query = strtok((char *)fixture_query_rows("source.db", table_queries), "\n"); query;
         query = strtok(nullptr, "\n"))
        tables = scratch_format("%s%s\n", tables, fixture_query_rows("source.db", query));
    return scratch_format(
        "/* WARNING: Script requires that SQLITE_DBCONFIG_DEFENSIVE be disabled */\n" DUMP_HEADER
            DUMP_SECTION("%s%s\n") "COMMIT;\n",
        tables,
        fixture_query_rows(
            "source.db",
            "SELECT sql || ';' FROM sqlite_schema WHERE type <> 'table' AND sql NOTNULL"));
}

const char *dump_replace(const char *dump, const char *original, const char *replacement)
{
    const char *match = strstr(dump, original);

    assert_non_null(match);
    return scratch_format("%.*s%s%s", (int)(match - dump), dump, replacement,
                          match + strlen(original));
}

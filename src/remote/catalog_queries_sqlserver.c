/* catalog_queries_sqlserver.c: catalog queries for SQL Server 2017 and newer. WITHIN GROUP requires
 * a database compatibility level of at least 110. */
#include "profile.h"

#define QUALIFIED(id) "OBJECT_SCHEMA_NAME(" id ") + '.' + OBJECT_NAME(" id ")"
#define NAME(id) \
    "IIF(OBJECT_SCHEMA_NAME(" id ") = SCHEMA_NAME(), OBJECT_NAME(" id "), " QUALIFIED(id) ")"
#define QUOTED(id) "QUOTENAME(OBJECT_SCHEMA_NAME(" id ")) + '.' + QUOTENAME(OBJECT_NAME(" id "))"
#define ACTION(rule) "NULLIF(REPLACE(" rule ", '_', ' '), 'NO ACTION')"

/* The collation of catalog strings can differ from that of the database. */
#define COLLATE_DEFAULT " COLLATE DATABASE_DEFAULT"

/* clang-format off */
const char *const sqlserver_catalog_queries[CATALOG_QUERY_KIND_COUNT] = {
    [CATALOG_QUERY_TABLES] =
        "SELECT o.object_id, " NAME("o.object_id") ", " QUALIFIED("o.object_id") ","
        " " QUOTED("o.object_id") ", IIF(o.type = 'V', 1, 0),"
        " (SELECT SUM(p.rows) FROM sys.partitions AS p"
        "  WHERE p.object_id = o.object_id AND p.index_id IN (0, 1))"
        " FROM sys.objects AS o WHERE o.type IN ('U', 'V') AND o.is_ms_shipped = 0",

    [CATALOG_QUERY_COLUMNS] =
        "SELECT c.object_id, c.name, CONCAT(t.name, CASE"
        "  WHEN t.name IN ('decimal', 'numeric') THEN CONCAT('(', c.precision, ',', c.scale, ')')"
        "  WHEN t.name IN ('time', 'datetime2', 'datetimeoffset') THEN CONCAT('(', c.scale, ')')"
        "  WHEN t.name IN ('char', 'varchar', 'nchar', 'nvarchar', 'binary', 'varbinary')"
        "  THEN IIF(c.max_length < 0, '(max)',"
        "   CONCAT('(', c.max_length / IIF(t.name LIKE 'n%', 2, 1), ')')) END,"
        "  IIF(c.is_identity = 1, ' IDENTITY', '')),"
        " IIF(c.is_nullable = 1, 0, 1), OBJECT_DEFINITION(c.default_object_id),"
        " CASE k.is_persisted WHEN 0 THEN 2 WHEN 1 THEN 3 ELSE 0 END"
        " FROM sys.columns AS c LEFT JOIN sys.types AS t ON t.user_type_id = c.user_type_id"
        " LEFT JOIN sys.computed_columns AS k"
        "  ON k.object_id = c.object_id AND k.column_id = c.column_id"
        " WHERE c.object_id IN ({ids}) ORDER BY c.column_id",

    [CATALOG_QUERY_INDEXES] =
        "SELECT i.object_id, i.name,"
        " CASE WHEN i.is_primary_key = 1 THEN 3 WHEN i.is_unique_constraint = 1 THEN 2"
        "  WHEN i.is_unique = 1 THEN 1 ELSE 0 END, COL_NAME(p.object_id, p.column_id),"
        " CONCAT('CREATE ', IIF(i.is_unique = 1, 'UNIQUE ', ''), 'INDEX ', QUOTENAME(i.name),"
        "  ' ON ', " QUOTED("i.object_id") ", ' (',"
        "  (SELECT STRING_AGG(QUOTENAME(COL_NAME(a.object_id, a.column_id))"
        "    + IIF(a.is_descending_key = 1, ' DESC', ''), ', ')"
        "    WITHIN GROUP (ORDER BY a.key_ordinal) FROM sys.index_columns AS a"
        "   WHERE a.object_id = i.object_id AND a.index_id = i.index_id AND a.key_ordinal > 0),"
        "  ')', ' WHERE ' + i.filter_definition" COLLATE_DEFAULT ")"
        " FROM sys.indexes AS i JOIN sys.index_columns AS p"
        "  ON p.object_id = i.object_id AND p.index_id = i.index_id AND p.key_ordinal > 0"
        " WHERE i.object_id IN ({ids}) AND i.is_hypothetical = 0 ORDER BY i.index_id, p.key_ordinal",

    [CATALOG_QUERY_FOREIGN_KEYS] =
        "SELECT k.parent_object_id, p.constraint_column_id,"
        " COL_NAME(p.parent_object_id, p.parent_column_id), " NAME("k.referenced_object_id") ","
        " " QUOTED("k.referenced_object_id") ","
        " COL_NAME(p.referenced_object_id, p.referenced_column_id),"
        " " ACTION("k.update_referential_action_desc") ","
        " " ACTION("k.delete_referential_action_desc")
        " FROM sys.foreign_keys AS k"
        " JOIN sys.foreign_key_columns AS p ON p.constraint_object_id = k.object_id"
        " WHERE k.parent_object_id IN ({ids}) AND OBJECT_NAME(k.referenced_object_id) IS NOT NULL"
        " ORDER BY k.object_id, p.constraint_column_id",

    [CATALOG_QUERY_CHECKS] =
        "SELECT parent_object_id, definition FROM sys.check_constraints"
        " WHERE parent_object_id IN ({ids}) ORDER BY object_id",

    [CATALOG_QUERY_TRIGGERS] =
        "SELECT t.parent_id, t.name, CONCAT(IIF(t.is_instead_of_trigger = 1, 'INSTEAD OF ', 'AFTER '),"
        "  (SELECT STRING_AGG(e.type_desc" COLLATE_DEFAULT ", ', ') FROM sys.trigger_events AS e"
        "   WHERE e.object_id = t.object_id)), OBJECT_DEFINITION(t.object_id)"
        " FROM sys.triggers AS t WHERE t.parent_id IN ({ids}) ORDER BY t.name",

    [CATALOG_QUERY_VIEWS] =
        "SELECT object_id, OBJECT_DEFINITION(object_id) FROM sys.views WHERE object_id IN ({ids})",

    [CATALOG_QUERY_CHILDREN] =
        "SELECT DISTINCT referenced_object_id, " NAME("parent_object_id")
        " FROM sys.foreign_keys WHERE referenced_object_id IN ({ids}) ORDER BY 2",
};
/* clang-format on */

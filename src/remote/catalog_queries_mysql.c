/* catalog_queries_mysql.c: catalog queries for the connection's default database, for MySQL 5.7 and
 * newer and MariaDB. Each engine ignores the executable comments of the other. */
#include "profile.h"

#define ID(column) "CONCAT('_utf8mb4 0x', HEX(" column "))"
#define QUOTED(column) "CONCAT('`', REPLACE(" column ", '`', '``'), '`')"
#define IS_REQUESTED(schema, table) schema " = DATABASE() AND " table " IN ({ids})"
#define ACTION(rule) "IF(" rule " IN ('NO ACTION', 'RESTRICT'), NULL, " rule ")"
#define SCHEMA_PREFIX(schema, schema_sql) \
    "IF(" schema " = DATABASE(), '', CONCAT(" schema_sql ", '.'))"

/* clang-format off */
const char *const mysql_catalog_queries[CATALOG_QUERY_KIND_COUNT] = {
    [CATALOG_QUERY_TABLES] =
        "SELECT " ID("table_name") ", table_name, CONCAT(table_schema, '.', table_name),"
        " " QUOTED("table_name") ", table_type LIKE '%VIEW', table_rows"
        " FROM information_schema.tables"
        " WHERE table_schema = DATABASE() AND table_type <> 'SEQUENCE'",

    /* MySQL reports a default as a value, and MariaDB as a SQL expression. */
    [CATALOG_QUERY_COLUMNS] =
        "SELECT " ID("table_name") ", column_name,"
        " CONCAT(column_type, IF(extra LIKE '%auto_increment%', ' AUTO_INCREMENT', '')),"
        " is_nullable = 'NO',"
        " IF(VERSION() LIKE '%MariaDB%', NULLIF(column_default, 'NULL'),"
        "  IF(column_default IS NULL OR extra LIKE '%DEFAULT_GENERATED%'"
        "     OR numeric_precision IS NOT NULL, column_default, QUOTE(column_default))),"
        " CASE WHEN extra LIKE '%VIRTUAL GENERATED%' THEN 2"
        "  WHEN extra LIKE '%STORED GENERATED%' THEN 3 ELSE 0 END"
        " FROM information_schema.columns WHERE " IS_REQUESTED("table_schema", "table_name")
        " ORDER BY ordinal_position",

    [CATALOG_QUERY_INDEXES] =
        "SELECT id, name, kind, part.column_name, definition FROM ("
        " SELECT " ID("table_name") " AS id, index_name AS name,"
        "  IF(index_name = 'PRIMARY', 3, 2 - 2 * MAX(non_unique)) AS kind,"
        "  CONCAT('CREATE ', IF(MAX(index_type) IN ('FULLTEXT', 'SPATIAL'),"
        "    CONCAT(MAX(index_type), ' '), ''), 'INDEX ', " QUOTED("index_name") ", ' ON ',"
        "   " QUOTED("MAX(table_name)") ", ' (', GROUP_CONCAT("
        "    COALESCE(" QUOTED("column_name") ", '(an expression)')"
        "    ORDER BY seq_in_index SEPARATOR ', '), ')') AS definition"
        " FROM information_schema.statistics WHERE " IS_REQUESTED("table_schema", "table_name")
        " GROUP BY id, index_name) AS index_info"
        " JOIN information_schema.statistics AS part"
        "  ON " ID("part.table_name") " = id AND part.index_name = name"
        " WHERE " IS_REQUESTED("part.table_schema", "part.table_name")
        " ORDER BY id, kind DESC, name, part.seq_in_index",

    /* MariaDB reports the actions only to a login with privileges other than SELECT. */
    [CATALOG_QUERY_FOREIGN_KEYS] =
        "SELECT " ID("k.table_name") ", k.ordinal_position, k.column_name,"
        " CONCAT(" SCHEMA_PREFIX("k.referenced_table_schema", "k.referenced_table_schema") ","
        "  k.referenced_table_name),"
        " CONCAT(" SCHEMA_PREFIX("k.referenced_table_schema", QUOTED("k.referenced_table_schema")) ","
        "  " QUOTED("k.referenced_table_name") "),"
        " k.referenced_column_name, " ACTION("r.update_rule") ", " ACTION("r.delete_rule")
        " FROM information_schema.key_column_usage AS k"
        " LEFT JOIN (SELECT DISTINCT table_name, constraint_name, update_rule, delete_rule"
        "  FROM information_schema.referential_constraints"
        "  WHERE " IS_REQUESTED("constraint_schema", "table_name") ") AS r"
        "  ON r.table_name = k.table_name AND r.constraint_name = k.constraint_name"
        " WHERE " IS_REQUESTED("k.table_schema", "k.table_name")
        "  AND k.referenced_table_name IS NOT NULL"
        " ORDER BY 1, k.constraint_name, k.ordinal_position",

    [CATALOG_QUERY_CHECKS] =
        "SELECT '', '' FROM DUAL WHERE FALSE"
        " /*M!100310 UNION ALL SELECT " ID("table_name") ", check_clause"
        "  FROM information_schema.check_constraints"
        "  WHERE " IS_REQUESTED("constraint_schema", "table_name") " */"
        " /*!80016 UNION ALL SELECT " ID("t.table_name") ", check_clause"
        "  FROM information_schema.check_constraints"
        "  JOIN information_schema.table_constraints AS t USING (constraint_schema, constraint_name)"
        "  WHERE t.constraint_type = 'CHECK' AND " IS_REQUESTED("t.table_schema", "t.table_name") " */",

    [CATALOG_QUERY_TRIGGERS] =
        "SELECT " ID("event_object_table") ", trigger_name,"
        " CONCAT(action_timing, ' ', event_manipulation),"
        " CONCAT('CREATE TRIGGER ', " QUOTED("trigger_name") ", ' ', action_timing, ' ',"
        "  event_manipulation, ' ON ', " QUOTED("event_object_table") ", ' FOR EACH ROW ',"
        "  action_statement)"
        " FROM information_schema.triggers"
        " WHERE " IS_REQUESTED("event_object_schema", "event_object_table") " ORDER BY trigger_name",

    [CATALOG_QUERY_VIEWS] =
        "SELECT " ID("table_name") ","
        " CONCAT('CREATE VIEW ', " QUOTED("table_name") ", ' AS ', NULLIF(view_definition, ''))"
        " FROM information_schema.views WHERE " IS_REQUESTED("table_schema", "table_name"),

    [CATALOG_QUERY_CHILDREN] =
        "SELECT DISTINCT " ID("referenced_table_name") ", table_name"
        " FROM information_schema.key_column_usage WHERE table_schema = DATABASE()"
        "  AND " IS_REQUESTED("referenced_table_schema", "referenced_table_name") " ORDER BY 2",
};
/* clang-format on */

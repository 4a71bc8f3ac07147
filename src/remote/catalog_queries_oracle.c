/* catalog_queries_oracle.c: catalog queries for Oracle 12.2 and newer, excluding Oracle-maintained
 * schemas. A LONG column cannot be used in an expression, so the _VC columns are used instead. */
#include "profile.h"

#define QUALIFIED(owner, name) owner " || '.' || " name
#define NAME(owner, name)                                                     \
    "CASE " owner " WHEN SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') THEN " name \
    " ELSE " QUALIFIED(owner, name) " END"
#define QUOTED(owner, name) "'\"' || " owner " || '\".\"' || " name " || '\"'"
/* An index stores an expression or a descending column under a system-generated name. */
#define IS_USER_COLUMN(column) column " NOT LIKE 'SYS_NC%$'"
#define FROM_REQUESTED(view, owner, name)                                                   \
    " FROM all_objects o JOIN " view " ON " owner " = o.owner AND " name " = o.object_name" \
    " AND o.object_id IN ({ids})"

/* clang-format off */
const char *const oracle_catalog_queries[CATALOG_QUERY_KIND_COUNT] = {
    [CATALOG_QUERY_TABLES] =
        "SELECT o.object_id, " NAME("o.owner", "o.object_name") ","
        " " QUALIFIED("o.owner", "o.object_name") ", " QUOTED("o.owner", "o.object_name") ","
        " DECODE(o.object_type, 'VIEW', 1, 0), t.num_rows FROM all_objects o"
        " LEFT JOIN all_tables t ON t.owner = o.owner AND t.table_name = o.object_name"
        " WHERE o.object_type IN ('TABLE', 'VIEW') AND o.oracle_maintained = 'N'"
        "  AND o.secondary = 'N' AND o.object_name NOT LIKE 'BIN$%'"
        "  AND NVL(t.iot_type, 'IOT') = 'IOT' AND NVL(t.nested, 'NO') = 'NO'",

    [CATALOG_QUERY_COLUMNS] =
        "SELECT o.object_id, c.column_name, c.data_type || CASE"
        "  WHEN c.char_used IS NOT NULL THEN '(' || c.char_length || ')'"
        "  WHEN c.data_type = 'RAW' THEN '(' || c.data_length || ')'"
        "  WHEN c.data_type = 'NUMBER' AND c.data_precision IS NOT NULL"
        "  THEN '(' || c.data_precision || ',' || c.data_scale || ')' END,"
        " DECODE(c.nullable, 'N', 1, 0), c.data_default, DECODE(c.virtual_column, 'YES', 2, 0)"
        FROM_REQUESTED("all_tab_cols c", "c.owner", "c.table_name")
        " WHERE c.hidden_column = 'NO' ORDER BY c.column_id",

    [CATALOG_QUERY_INDEXES] =
        "SELECT o.object_id, i.index_name,"
        " DECODE(k.constraint_type, 'P', 3, 'U', 2, DECODE(i.uniqueness, 'UNIQUE', 1, 0)),"
        " CASE WHEN " IS_USER_COLUMN("p.column_name") " THEN p.column_name END,"
        " 'CREATE ' || DECODE(i.uniqueness, 'UNIQUE', 'UNIQUE ') || 'INDEX \"' || i.index_name ||"
        "  '\" ON ' || " QUOTED("o.owner", "o.object_name") " || ' (' ||"
        "  LISTAGG(CASE WHEN " IS_USER_COLUMN("p.column_name") " THEN '\"' || p.column_name || '\"'"
        "   ELSE '...' END, ', ') WITHIN GROUP (ORDER BY p.column_position)"
        "   OVER (PARTITION BY i.owner, i.index_name) || ')'"
        FROM_REQUESTED("all_indexes i", "i.table_owner", "i.table_name")
        " JOIN all_ind_columns p ON p.index_owner = i.owner AND p.index_name = i.index_name"
        " LEFT JOIN all_constraints k ON k.owner = o.owner AND k.table_name = o.object_name"
        "  AND k.index_name = i.index_name AND k.constraint_type IN ('P', 'U')"
        " ORDER BY i.owner, i.index_name, p.column_position",

    [CATALOG_QUERY_FOREIGN_KEYS] =
        "SELECT o.object_id, p.position, p.column_name, " NAME("r.owner", "r.table_name") ","
        " " QUOTED("r.owner", "r.table_name") ", r.column_name, NULL,"
        " NULLIF(k.delete_rule, 'NO ACTION')"
        FROM_REQUESTED("all_constraints k", "k.owner", "k.table_name")
        " JOIN all_cons_columns p ON p.owner = k.owner AND p.constraint_name = k.constraint_name"
        " JOIN all_cons_columns r ON r.owner = k.r_owner"
        "  AND r.constraint_name = k.r_constraint_name AND r.position = p.position"
        " WHERE k.constraint_type = 'R' ORDER BY k.owner, k.constraint_name, p.position",

    [CATALOG_QUERY_CHECKS] =
        "SELECT o.object_id, k.search_condition_vc"
        FROM_REQUESTED("all_constraints k", "k.owner", "k.table_name")
        " WHERE k.constraint_type = 'C'"
        "  AND NOT REGEXP_LIKE(k.search_condition_vc, '^\"[^\"]+\" IS NOT NULL$')"
        " ORDER BY k.constraint_name",

    [CATALOG_QUERY_TRIGGERS] =
        "SELECT o.object_id, t.trigger_name, t.trigger_type || ' ' || t.triggering_event,"
        " 'CREATE TRIGGER ' || t.description || ' ...'"
        FROM_REQUESTED("all_triggers t", "t.table_owner", "t.table_name")
        " ORDER BY t.trigger_name",

    [CATALOG_QUERY_VIEWS] =
        "SELECT o.object_id,"
        " 'CREATE VIEW ' || " QUOTED("v.owner", "v.view_name") " || ' AS ' || v.text_vc"
        FROM_REQUESTED("all_views v", "v.owner", "v.view_name")
        " WHERE LENGTHB(v.text_vc) < 3700",

    [CATALOG_QUERY_CHILDREN] =
        "SELECT DISTINCT o.object_id, " NAME("c.owner", "c.table_name")
        FROM_REQUESTED("all_constraints k", "k.owner", "k.table_name")
        " JOIN all_constraints c ON c.r_owner = k.owner AND c.r_constraint_name = k.constraint_name"
        " ORDER BY 2",
};
/* clang-format on */

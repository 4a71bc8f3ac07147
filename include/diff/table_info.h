/* table_info.h: the stored columns of a table, and the key that identifies its rows. */
#ifndef DIFF_TABLE_INFO_H
#define DIFF_TABLE_INFO_H

#include "db/value.h"
#include "diff/rename_log.h"

constexpr int NO_COLUMN = -1;

typedef struct {
    const char *name;
    const char *type;
    const char *default_sql; /* nullptr if there is no default. */
    bool not_null;
} Column;

typedef struct {
    size_t column;
    const char *collation;
} KeyPart;

typedef struct TableInfo {
    const char *table;
    Column *columns; /* Excludes generated columns. */
    size_t column_count;
    const char **names; /* The names of all declared columns, including generated ones. */
    size_t name_count;
    KeyPart *key; /* The declared primary key. */
    size_t key_count;
    const char *rowid; /* An alias that selects the rowid, or nullptr. */
    bool rowid_is_key; /* An INTEGER PRIMARY KEY, or the rowid of a virtual table. */
    bool is_virtual;
} TableInfo;

/* Loads `table` into `*out`, allocating from `arena`. A missing table has no columns. Fails as
 * connection_get_error() does. */
[[nodiscard]] bool table_info_load(TableInfo *out, Arena *arena, sqlite3 *db, const char *table,
                                   Error *err);

/* Returns the index of column `name` in `table_info->columns`, or NO_COLUMN. */
int table_info_find_column(const TableInfo *table_info, const char *name);

/* Returns the number of leading columns that have the same names in `a` and `b`. */
size_t table_info_count_common_columns(const TableInfo *a, const TableInfo *b);

/* Returns, by index in `before->names`, the element of `after->names` that each column became, or
 * nullptr. */
const char **table_info_find_successors(Arena *arena, const TableInfo *before,
                                        const TableInfo *after, const RenameLog *renames);

/* Appends the implicit rowid to `table_info` as its last column and only key. */
void table_info_use_rowid_as_key(TableInfo *table_info, Arena *arena);

/* Evaluates the default of `column` with its affinity, into `arena`. A volatile default, such as
 * CURRENT_TIME, gives NULL. */
[[nodiscard]] bool column_get_default(Value *out, Arena *arena, const Column *column, Error *err);
bool column_has_volatile_default(const Column *column);

#endif

/* limit_clause.h: locates the row limit of a MySQL query, so that pagination can replace it. */
#ifndef REMOTE_LIMIT_CLAUSE_H
#define REMOTE_LIMIT_CLAUSE_H

#include "connection.h"

typedef struct {
    size_t start; /* Byte offsets in the SQL. Without a clause, both are its insertion point. */
    size_t end;
    size_t preceding_value_count; /* The number of placeholders before the clause. */
    uint64_t row_count;           /* UINT64_MAX if there is no limit. */
    uint64_t row_offset;
} LimitClause;

/* `query.sql` must be the output of remote_sql_validate(). Returns false if the clause cannot be
 * replaced, as with WITH TIES. */
[[nodiscard]] bool limit_clause_find(LimitClause *out, Arena *arena, RemoteCommand query);

#endif

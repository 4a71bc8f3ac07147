/* serial_dump.h: the contents of a database as sorted lines, and comparisons of them.
 *
 * A value is an SQL literal, so two values are equal only if their storage classes are. A line of
 * a table starts with the table's name and a tab. */
#ifndef SUPPORT_SERIAL_DUMP_H
#define SUPPORT_SERIAL_DUMP_H

#include "support/serial_oracle.h"

/* A sorted multiset in the scratch arena. */
typedef struct {
    const char **items;
    size_t count;
} DumpLines;

typedef struct {
    /* Definitions without quoting and white space, rows, full-text postings and user_version. */
    DumpLines logical;
    /* The text of definitions, and the rows of ordinary and shadow tables with their rowids. */
    DumpLines exact;
    /* Table, primary key, column and value of each cell; the whole row if there is no key. */
    DumpLines cells;
    /* The distinct values of all cells. */
    DumpLines values;
    /* Each table's AUTOINCREMENT counter, from sqlite_sequence. */
    DumpLines sequences;
} Dump;

/* Creates and drops a temporary table on `db`. */
Dump dump_database(sqlite3 *db);

/* The multiset difference `a` - `b`. */
DumpLines dump_subtract_lines(DumpLines a, DumpLines b);
/* The lines that belong to the same table as `line`. */
DumpLines dump_select_table_lines(DumpLines lines, const char *line);
/* The lines that contain `substring`. */
DumpLines dump_select_matching_lines(DumpLines lines, const char *substring);
/* The size of the symmetric difference. */
size_t dump_count_differences(DumpLines a, DumpLines b);
/* Lists the missing and the unexpected lines. Returns nullptr if there are none. */
const char *dump_describe_differences(DumpLines expected, DumpLines actual);
/* Like dump_describe_differences(), but lists only the missing lines. */
const char *dump_describe_missing_lines(DumpLines expected, DumpLines actual);
/* Lists the cells that were written between `base` and `written`, and that differ in `actual`. */
const char *dump_find_overwritten_cells(const Dump *base, const Dump *written, const Dump *actual);
/* Describes an AUTOINCREMENT counter that is lower in `actual` than in `minimum`, or returns
 * nullptr. */
const char *dump_find_lower_sequence(const Dump *minimum, const Dump *actual);

#endif

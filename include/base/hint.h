/* hint.h: references to tools and parameters in error messages, hints and warnings.
 *
 * A literal passed to error_set(), error_set_hint() or warnings_add() may contain these references.
 * They are expanded in the frontend's style before any argument is formatted, so arguments are
 * never interpreted. `make lint` checks that each tool and parameter exists.
 *
 *   Reference            Agent and console    Command line
 *   {tool:list_tables}   list_tables          localdb list-tables
 *   {call:history}       call history         run localdb history; {Call:...} is capitalized
 *   {param:headerLine}   `headerLine`         --header-line; not for positional parameters
 *   {json:TEXT}          TEXT
 *   {cli:TEXT}                                TEXT
 *   {agent:TEXT}         TEXT, for an agent
 *
 * TEXT cannot contain a brace or a conversion specification. */
#ifndef BASE_HINT_H
#define BASE_HINT_H

#include <stddef.h>

typedef enum { HINT_STYLE_AGENT, HINT_STYLE_CLI, HINT_STYLE_CONSOLE } HintStyle;

/* The style is process-wide, like the deadline. The default is HINT_STYLE_AGENT. */
void hint_set_style(HintStyle style);
HintStyle hint_get_style(void);

/* Writes `source` with its references expanded into `out`, truncating it to `size` bytes. */
void hint_expand(char *out, size_t size, const char *source);

typedef struct {
    char string[64];
} HintName;

/* Expands the reference {`kind`:`name`}, for a tool or parameter that is chosen at run time. */
HintName hint_format_name(const char *kind, const char *name);

#endif

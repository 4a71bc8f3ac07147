/* keyword_syntax.h: validates an entry of `disabledKeywords`. */
#ifndef CONFIG_KEYWORD_SYNTAX_H
#define CONFIG_KEYWORD_SYNTAX_H

/* Returns why `phrase` cannot match the tokens of a statement, or nullptr if it can. */
const char *keyword_find_syntax_error(const char *phrase);

/* Like keyword_find_syntax_error(), for a valid `phrase` and the rules that hold only for SQLite.
 */
const char *keyword_find_sqlite_error(const char *phrase);

#endif

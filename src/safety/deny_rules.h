/* deny_rules.h: the SQL that is always blocked. The classifier uses these rules to explain an
 * error, and the authorizer to enforce it, so the two cannot disagree. */
#ifndef SAFETY_DENY_RULES_H
#define SAFETY_DENY_RULES_H

#include "safety/script.h"
#include "sql/lexer.h"

extern const DenyRule DENY_ATTACH;
extern const DenyRule DENY_VACUUM_INTO;
extern const DenyRule DENY_VACUUM_IN_SCRIPT;
extern const DenyRule DENY_SCHEMA_WRITE;
extern const DenyRule DENY_IN_DUMP_SECTION;
extern const DenyRule DENY_INCOMPLETE_DUMP;
extern const DenyRule DENY_ROLLBACK;
extern const DenyRule DENY_UNPAIRED_TRANSACTION;
extern const DenyRule DENY_EXPLAINED_SETTING;
extern const DenyRule DENY_WRITE_IN_READ;
extern const DenyRule DENY_MULTIPLE_STATEMENTS;

/* Return the rule that blocks the function or table `name`, or nullptr if it is allowed. */
const DenyRule *deny_rules_find_function(Token name);
const DenyRule *deny_rules_find_table(Token name);

typedef struct {
    const DenyRule *deny_rule;
    PragmaSetting setting;
    bool is_on;
} PragmaDecision;

/* `name` and `argument` are unquoted. `argument` is nullptr if there is none. */
PragmaDecision deny_rules_check_pragma(const char *name, const char *argument);

/* Sets SQL_BLOCKED with the reason and hint of `rule`. Always returns false. */
bool deny_rule_report(const DenyRule *rule, Error *err);

#endif

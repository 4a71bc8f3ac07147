#include "safety/baseline.h"

#include "db/connection.h"
#include "sql/lexer.h"

static bool targets_sequence_table(const Statement *statement)
{
    return identifier_is_equal(statement->target, "sqlite_sequence");
}

static bool check_sequence_table_empty(bool *is_empty, sqlite3 *db, Error *err)
{
    int64_t has_row = 0;
    bool ok = !connection_has_table(db, "sqlite_sequence") ||
              connection_query_integer(&has_row, db, err, "SELECT 1 FROM main.sqlite_sequence");

    *is_empty = ok && !has_row;
    return ok;
}

bool baseline_load(Baseline *out, sqlite3 *db, const Script *script, Error *err)
{
    int64_t has_object = 0;

    *out = (Baseline){};
    if (script->risk <= RISK_LOW)
        return true;
    if (!connection_query_integer(
            &has_object, db, err,
            "SELECT 1 FROM main.sqlite_schema WHERE name NOT GLOB 'sqlite_*'"))
        return false;
    out->is_schema_empty = !has_object;
    for (size_t i = 0; i < script->count; i++)
        if (targets_sequence_table(&script->statements[i]))
            return check_sequence_table_empty(&out->is_sequence_table_empty, db, err);
    return true;
}

static bool can_affect_existing_data(const Statement *statement, Baseline baseline)
{
    return !baseline.is_schema_empty &&
           !(baseline.is_sequence_table_empty && targets_sequence_table(statement));
}

Risk statement_get_risk(const Statement *statement, Baseline baseline)
{
    return statement->deny_rule || can_affect_existing_data(statement, baseline)
               ? statement->risk
               : MIN_OF(statement->risk, RISK_LOW);
}

bool statement_is_destructive(const Statement *statement, Baseline baseline)
{
    return statement->is_destructive && can_affect_existing_data(statement, baseline);
}

Risk script_get_risk(const Script *script, Baseline baseline)
{
    Risk risk = RISK_SAFE;

    for (size_t i = 0; i < script->count; i++)
        risk = MAX_OF(risk, statement_get_risk(&script->statements[i], baseline));
    return risk;
}

bool script_is_destructive(const Script *script, Baseline baseline)
{
    for (size_t i = 0; i < script->count; i++)
        if (statement_is_destructive(&script->statements[i], baseline))
            return true;
    return false;
}

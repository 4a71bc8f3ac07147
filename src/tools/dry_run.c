/* dry_run.c: classifies a script by parsing and compiling it. No statement is stepped.
 *
 * Compiling detects syntax errors, and the tables accessed through views, triggers and cascades.
 * Statements after a DDL statement depend on a schema that does not exist yet, so only their syntax
 * is checked, and their tables may be extracted from the SQL tokens.
 *
 * SQL for a database server is validated lexically, without connecting. */
#include "tools/tool.h"

#include "base/deadline.h"
#include "db/schema.h"
#include "remote/sql_validator.h"
#include "safety/authorizer.h"
#include "safety/baseline.h"
#include "safety/keywords.h"
#include "sql/lexer.h"

#include <stdlib.h>

enum { ARG_SQL };
constexpr size_t MAX_REASON_COUNT = 8;

static const Param dry_run_params[] = {
    [ARG_SQL] = {.name = "sql",
                 .type = PARAM_STRING,
                 .required = true,
                 .omit_description = true,
                 .help = "One statement, or a script."},
    {},
};

typedef struct {
    Request *req;
    sqlite3 *db;
    Script script;
    Schema schema;
    Baseline baseline;
    bool is_schema_changed;
    StringVector tables;         /* Accessed by the current statement. */
    StringVector created_tables; /* Created by the statements listed so far. */
    StringVector block_reasons;
    StringVector destructive_reasons;
    size_t omitted_count;
} DryRunAnalysis;

static const char *find_name(const StringVector *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (sqlite3_stricmp(names->items[i], name) == 0)
            return names->items[i];
    return nullptr;
}

/* Returns `name` in the case of its definition, or nullptr if it is not a user table or view. */
static const char *resolve_table_name(const DryRunAnalysis *analysis, const char *name)
{
    const SchemaObject *object = schema_find(&analysis->schema, OBJECT_TABLE, name);

    if (!object)
        object = schema_find(&analysis->schema, OBJECT_VIEW, name);
    if (object)
        return schema_is_user_object(object) ? object->name : nullptr;
    return find_name(&analysis->created_tables, name);
}

static void add_table(DryRunAnalysis *analysis, const char *name)
{
    if (name && !find_name(&analysis->tables, name))
        LIST_PUSH(analysis->tables, name);
}

static void add_accessed_table(void *analysis, const char *name)
{
    add_table(analysis, resolve_table_name(analysis, name));
}

static void add_target(DryRunAnalysis *analysis, const Statement *statement)
{
    StatementKind kind = statement->kind;
    const char *target = statement->target;

    if (!target || kind == STATEMENT_CREATE_INDEX || kind == STATEMENT_CREATE_TRIGGER)
        return;
    if (kind == STATEMENT_DROP_INDEX || kind == STATEMENT_DROP_TRIGGER) {
        const SchemaObject *object =
            schema_find(&analysis->schema,
                        kind == STATEMENT_DROP_INDEX ? OBJECT_INDEX : OBJECT_TRIGGER, target);

        add_table(analysis, object ? object->table : nullptr);
        return;
    }

    const char *resolved_name = resolve_table_name(analysis, target);

    add_table(analysis, resolved_name ? resolved_name : target);
    add_table(analysis, statement->new_name);
    if (kind == STATEMENT_CREATE_TABLE || kind == STATEMENT_CREATE_VIEW || statement->new_name)
        LIST_PUSH(analysis->created_tables, statement->new_name ? statement->new_name : target);
}

static void add_tables_from_tokens(DryRunAnalysis *analysis, const Statement *statement)
{
    static const char *const keywords[] = {"FROM", "JOIN", "ON", "INTO", "UPDATE", "REFERENCES"};
    Lexer lexer = lexer_init(statement->sql, statement->length);

    for (Token token = lexer_next(&lexer); token.kind != TOKEN_END; token = lexer_next(&lexer)) {
        for (size_t i = 0; i < COUNT_OF(keywords); i++) {
            Lexer lookahead = lexer;
            const char *name = token_is_keyword(token, keywords[i])
                                   ? lexer_read_object_name(&lookahead, analysis->req->arena)
                                   : nullptr;

            if (name)
                add_accessed_table(analysis, name);
        }
    }
}

static void add_reason(DryRunAnalysis *analysis, StringVector *reasons, size_t index, Error *reason)
{
    if (reasons->count == MAX_REASON_COUNT)
        return;
    script_add_error_context(&analysis->script, index, reason);
    LIST_PUSH(*reasons, arena_format(analysis->req->arena, "%s.%s%s", reason->message,
                                     reason->hint[0] ? " " : "", reason->hint));
}

static const char *describe_destructive_effect(const Statement *statement)
{
    bool has_where = !statement->is_unfiltered;

    switch (statement->kind) {
    case STATEMENT_UPDATE:
        return has_where ? "edits an AUTOINCREMENT value" : "has no WHERE, so it changes every row";
    case STATEMENT_CREATE_TRIGGER:
        return "creates a trigger that deletes or updates without WHERE";
    case STATEMENT_DELETE:
        return has_where ? "deletes rows" : "has no WHERE, so it deletes every row";
    case STATEMENT_DROP_TABLE:
        return "drops a table with all its rows";
    case STATEMENT_DROP_COLUMN:
        return "drops a column with all its values";
    default:
        return "drops part of the schema";
    }
}

/* Does not compile a PRAGMA, which may take effect at compile time, or a statement that requires
 * the dump loader. */
static bool compile_statement(DryRunAnalysis *analysis, const Statement *statement, Error *err)
{
    Warnings ignored_warnings = {};
    Authorizer authorizer;

    if ((statement->kind == STATEMENT_PRAGMA || statement->dump_role != DUMP_ROLE_NONE) &&
        !statement->deny_rule)
        return true;
    authorizer_begin(&authorizer, analysis->db, AUTHORIZER_WRITE,
                     analysis->is_schema_changed ? &ignored_warnings : analysis->req->warnings);
    authorizer.on_table = add_accessed_table;
    authorizer.context = analysis;

    bool ok = authorizer_prepare(&authorizer, statement, err);

    authorizer_end(&authorizer);
    return ok;
}

static void block_statement(DryRunAnalysis *analysis, size_t index, Error *reason)
{
    static const DenyRule reported_in_reasons = {};
    Statement *statement = &analysis->script.statements[index];

    statement->risk = RISK_CRITICAL;
    statement->deny_rule = &reported_in_reasons;
    add_reason(analysis, &analysis->block_reasons, index, reason);
}

static bool analyze_keywords(DryRunAnalysis *analysis, size_t index, Error *err)
{
    const Statement *statement = &analysis->script.statements[index];
    StringSlice keywords = analysis->req->location->policy.disabled_keywords;

    if (keywords_check(keywords, statement->sql, statement->length, err))
        return true;
    if (err->code != ERR_SQL_BLOCKED)
        return false;
    block_statement(analysis, index, err);
    return true;
}

/* Records the compile error `err` as a block or a warning. Returns false if it must fail the call.
 */
static bool analyze_compile_error(DryRunAnalysis *analysis, size_t index, Error *err)
{
    Statement *statement = &analysis->script.statements[index];

    if (err->code != ERR_SQL_BLOCKED && err->code != ERR_QUERY_ERROR)
        return script_add_error_context(&analysis->script, index, err);
    if (analysis->is_schema_changed && !statement->deny_rule)
        return true;
    if (err->code == ERR_SQL_BLOCKED) {
        block_statement(analysis, index, err);
    } else {
        script_add_error_context(&analysis->script, index, err);
        warnings_add(analysis->req->warnings, "This would fail at %s. %s", err->message, err->hint);
    }
    return true;
}

static bool analyze_statement(DryRunAnalysis *analysis, size_t index, Error *err)
{
    const Statement *statement = &analysis->script.statements[index];
    bool is_ddl = statement_kind_is_ddl(statement->kind);
    Error failure;

    analysis->tables.count = 0;
    if (analysis->omitted_count == 0)
        add_target(analysis, statement);

    bool is_compiled = compile_statement(analysis, statement, &failure);

    if (!is_compiled && !analyze_compile_error(analysis, index, &failure)) {
        *err = failure;
        return false;
    }
    if (!analyze_keywords(analysis, index, err))
        return false;
    if (analysis->omitted_count == 0 && (!is_compiled || is_ddl))
        add_tables_from_tokens(analysis, statement);
    if (statement_is_destructive(statement, analysis->baseline)) {
        error_set(&failure, ERR_CONFIRMATION_REQUIRED, "", "%s",
                  describe_destructive_effect(statement));
        add_reason(analysis, &analysis->destructive_reasons, index, &failure);
    }
    analysis->is_schema_changed |= is_ddl;
    return true;
}

/* Omits the remaining `tables` once `out` reaches `max_length`. */
static void write_statement(Buffer *out, const char *kind, Risk risk, StringSlice tables,
                            size_t max_length)
{
    json_open_object(out, nullptr);
    json_write_string(out, "kind", kind);
    json_write_string(out, "risk", risk_get_name(risk));
    json_open_array(out, "tables");
    for (size_t i = 0; i < tables.count && out->length < max_length; i++)
        json_write_string(out, nullptr, tables.items[i]);
    json_close_array(out);
    json_close_object(out);
}

static bool write_statements(Buffer *out, DryRunAnalysis *analysis, size_t max_length, Error *err)
{
    json_open_array(out, "statements");
    for (size_t i = 0; i < analysis->script.count; i++) {
        const Statement *statement = &analysis->script.statements[i];
        size_t start = out->length;

        if (!deadline_check(err) || !analyze_statement(analysis, i, err))
            return false;
        write_statement(out, statement_kind_get_name(statement->kind),
                        statement_get_risk(statement, analysis->baseline),
                        (StringSlice){analysis->tables.items, analysis->tables.count}, SIZE_MAX);
        if (analysis->omitted_count > 0 || out->length > max_length) {
            out->length = start;
            analysis->omitted_count++;
        }
    }
    json_close_array(out);
    if (analysis->omitted_count > 0)
        warnings_add(
            analysis->req->warnings,
            "The last %zu statements were analyzed, but are omitted to fit the reply size limit.",
            analysis->omitted_count);
    return true;
}

static void write_reasons(Buffer *out, const StringVector *reasons, size_t max_length)
{
    for (size_t i = 0; i < reasons->count; i++) {
        size_t start = out->length;

        json_write_string(out, nullptr, reasons->items[i]);
        if (out->length >= max_length)
            out->length = start;
    }
}

static bool write_analysis(Buffer *out, DryRunAnalysis *analysis, Error *err)
{
    size_t byte_budget = analysis->req->max_bytes;
    size_t max_length = out->length + byte_budget;

    if (!write_statements(out, analysis, out->length + byte_budget / 2, err))
        return false;
    json_write_string(out, "risk",
                      risk_get_name(script_get_risk(&analysis->script, analysis->baseline)));
    json_write_bool(out, "destructive",
                    script_is_destructive(&analysis->script, analysis->baseline));
    analysis->req->report->is_sql_blocked = analysis->block_reasons.count > 0;
    json_write_bool(out, "blocked", analysis->req->report->is_sql_blocked);
    json_open_array(out, "reasons");
    write_reasons(out, &analysis->block_reasons, max_length);
    write_reasons(out, &analysis->destructive_reasons, max_length);
    json_close_array(out);
    return true;
}

static bool dry_run_on_server(Buffer *out, Request *req, const char *sql, Error *err)
{
    const Location *location = req->location;
    SqlValidation validation;

    if (!remote_sql_validate(&validation, req->arena, location->environment->engine,
                             &location->policy, sql, err))
        return false;

    const Error *rejection = &validation.rejection;
    size_t max_length = out->length + req->max_bytes / 2;
    json_open_array(out, "statements");
    write_statement(out, validation.kind, validation.risk, validation.tables, max_length);
    json_close_array(out);

    json_write_string(out, "risk", risk_get_name(validation.risk));
    json_write_bool(out, "destructive", validation.is_destructive);
    req->report->is_sql_blocked = rejection->code != ERR_NONE;
    json_write_bool(out, "blocked", req->report->is_sql_blocked);
    json_open_array(out, "reasons");
    if (rejection->code != ERR_NONE)
        json_write_string(out, nullptr,
                          arena_format(req->arena, "%s. %s", rejection->message, rejection->hint));
    json_close_array(out);
    return true;
}

static bool run_dry_run(Buffer *out, Request *req, const Argument *args, Error *err)
{
    if (req->remote)
        return dry_run_on_server(out, req, args[ARG_SQL].string, err);

    DryRunAnalysis analysis = {.req = req};
    bool ok = script_parse(&analysis.script, req->arena, args[ARG_SQL].string, err) &&
              repository_get_reader(&analysis.db, req->repo, req->branch, nullptr, err) &&
              schema_load(&analysis.schema, req->arena, analysis.db, err) &&
              baseline_load(&analysis.baseline, analysis.db, &analysis.script, err) &&
              write_analysis(out, &analysis, err);

    free(analysis.tables.items);
    free(analysis.created_tables.items);
    free(analysis.block_reasons.items);
    free(analysis.destructive_reasons.items);
    return ok;
}

const Tool tool_dry_run = {
    .name = "dry_run",
    .title = "Dry run",
    .summary = "Classify SQL without running it: risk, tables, and whether it is blocked.",
    .effect = EFFECT_READS,
    .scope = SCOPE_BRANCH,
    .reports_disabled_keywords = true,
    .supports_remote = true,
    .params = dry_run_params,
    .example = "{\"sql\":\"DELETE FROM orders\"}",
    .result = "`statements` (each with `kind`, `risk` and `tables`), `risk`, `destructive`, "
              "`blocked` and `reasons`. `tables` lists every table that the statement may read or "
              "write, including through views, triggers and foreign keys.",
    .run = run_dry_run,
};

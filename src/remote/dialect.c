/* dialect.c: the lexical syntax of each engine, and the constructs that a read must not use.
 *
 * The rules cover what a read-only transaction and a rollback would allow, or would reject with a
 * less clear error. They cannot inspect views or user-defined functions; only the login's
 * privileges restrict those. */
#include "dialect.h"

#include "base/string_utils.h"

#include <assert.h>

constexpr size_t MAX_SUBJECT_BYTES = 80;

#define QUOTING_HINT " If it is an identifier, quote it."

const DenyRule DENY_OTHER_HOST = {"accesses another server",
                                  "Ask the user to configure that server as a separate database."};
const DenyRule DENY_SECOND_STATEMENT = {"starts a second statement",
                                        "Send one statement in each call." QUOTING_HINT};
static const DenyRule DENY_WRITE = {"modifies data, and database servers are read-only",
                                    "Select the rows instead." QUOTING_HINT};
static const DenyRule DENY_INTO = {"stores the result in a table, a file or a variable",
                                   "Remove INTO. To save rows to a file, {call:export_file}."};
static const DenyRule DENY_LOCK = {"acquires or releases a lock that blocks other sessions",
                                   "Remove it: a read needs no lock."};
static const DenyRule DENY_SEQUENCE = {"modifies a sequence, which cannot be rolled back",
                                       "Read the sequence's state from the catalog instead."};
static const DenyRule DENY_ASSIGNMENT = {"sets a session variable that persists after the call",
                                         "Use a window function such as ROW_NUMBER(), or WITH."};
static const DenyRule DENY_FILE_ACCESS = {"accesses the server's file system",
                                          "Only tables and views can be read."};
static const DenyRule DENY_DYNAMIC_SQL = {"runs dynamic SQL or code that cannot be validated",
                                          "Send the query directly."};
static const DenyRule DENY_ADMINISTRATION = {
    "changes the state of the server or the session",
    "Only the user can do that, with the engine's own client."};
static const DenyRule DENY_SYSTEM_PACKAGE = {
    "is a system package, which can have side effects outside the query",
    "Use built-in SQL functions."};
static const DenyRule DENY_CREDENTIALS = {
    "can expose passwords or password hashes",
    "For accounts and privileges, query a view without passwords, such as "
    "information_schema.table_privileges or Oracle's all_tab_privs."};

#define WRITE_PHRASES "INSERT INTO,MERGE INTO,UPDATE,DELETE"

static const DialectRule mysql_rules[] = {
    {MATCH_PHRASE, &DENY_WRITE, WRITE_PHRASES},
    {MATCH_PHRASE, &DENY_INTO, "INTO"},
    {MATCH_PHRASE, &DENY_LOCK, "FOR UPDATE,FOR SHARE,LOCK IN"},
    {MATCH_PHRASE, &DENY_SEQUENCE, "NEXT VALUE FOR"},
    {MATCH_PHRASE, &DENY_ASSIGNMENT, ": ="},
    {MATCH_PHRASE, &DENY_CREDENTIALS,
     "SHOW GRANTS,SHOW CREATE USER,SHOW CREATE SERVER,SHOW BINLOG EVENTS,SHOW RELAYLOG"},
    {MATCH_NAME, &DENY_CREDENTIALS,
     "mysql.user,global_priv,authentication_string,mysql.password_history,mysql.servers,"
     "slave_master_info,mysql.general_log,mysql.slow_log,mysql.spider_*,wsrep_sst_auth,"
     "@@wsrep_sst_auth,report_password,@@report_password"},
    {MATCH_CALL, &DENY_FILE_ACCESS, "load_file"},
    {MATCH_CALL, &DENY_LOCK, "get_lock,release_lock,release_all_locks,service_get_*,service_rel*"},
    {MATCH_CALL, &DENY_SEQUENCE, "nextval,setval"},
    {MATCH_CALL, &DENY_DYNAMIC_SQL, "sys_exec,sys_eval,execute_prepared_stmt,mroonga_command"},
    {MATCH_CALL, &DENY_OTHER_HOST, "spider_*"},
    {MATCH_CALL, &DENY_ADMINISTRATION,
     "group_replication_*,asynchronous_connection_*,keyring_*,audit_log_*,audit_api_*,"
     "version_tokens_*,mysql_firewall_*,set_firewall_mode,load_rewrite_rules,sys_set,sys_get"},
    {},
};

static const DialectRule postgresql_rules[] = {
    {MATCH_PHRASE, &DENY_WRITE, WRITE_PHRASES},
    {MATCH_PHRASE, &DENY_INTO, "INTO"},
    {MATCH_PHRASE, &DENY_LOCK, "FOR UPDATE,FOR NO KEY,FOR SHARE,FOR KEY SHARE"},
    {MATCH_NAME, &DENY_CREDENTIALS,
     "pg_authid,pg_shadow,pg_user_mapping,pg_user_mappings,_pg_user_mappings,user_mapping_options,"
     "pg_subscription,pg_hba_file_rules,pg_file_settings,primary_conninfo"},
    {MATCH_CALL, &DENY_CREDENTIALS, "pg_show_all_file_settings"},
    {MATCH_CALL, &DENY_FILE_ACCESS,
     "pg_read_*,pg_ls_*,pg_stat_file,pg_file_*,pg_logdir_ls,lo_import,lo_export,get_raw_page,"
     "bt_page_items,pg_get_wal_record*,pg_get_wal_block_info,xslt_process"},
    {MATCH_CALL, &DENY_LOCK, "pg_advisory_*,pg_try_advisory_*"},
    {MATCH_CALL, &DENY_SEQUENCE, "nextval,setval,pg_nextoid"},
    {MATCH_CALL, &DENY_OTHER_HOST, "dblink*,postgres_fdw_disconnect*,http,http_get,http_post"},
    {MATCH_CALL, &DENY_DYNAMIC_SQL,
     "query_to_xml*,cursor_to_xml*,table_to_xml*,schema_to_xml*,database_to_xml*,ts_stat,"
     "ts_rewrite,crosstab*,connectby,xpath_table,pg_background_*"},
    {MATCH_CALL, &DENY_WRITE,
     "lo_creat,lo_create,lo_open,lo_close,lo_put,lo_unlink,lo_truncate*,lo_from_bytea,lo_get,"
     "lo_lseek*,lo_tell*,loread,lowrite,heap_force_*,pg_truncate_visibility_map,brin_summarize_*,"
     "brin_desummarize_range,gin_clean_pending_list,pg_import_system_collations"},
    {MATCH_CALL, &DENY_ADMINISTRATION,
     "set_config,set_limit,setseed,pg_terminate_backend,pg_cancel_backend,pg_reload_conf,"
     "pg_rotate_logfile*,pg_promote,pg_switch_wal,pg_switch_xlog,pg_create_*,pg_drop_*,pg_copy_*,"
     "pg_backup_*,pg_start_backup,pg_stop_backup,pg_wal_replay_*,pg_xlog_replay_*,pg_logical_*,"
     "pg_replication_origin_*,pg_replication_slot_advance,pg_sync_replication_slots,pg_log_*,"
     "pg_stat_reset*,pg_stat_statements_reset,pg_stat_force_next_flush,pg_restore_*,pg_clear_*,"
     "pg_notify,pg_export_snapshot,pg_prewarm,autoprewarm_*,pg_buffercache_evict*,"
     "pg_extension_config_dump,pg_stop_making_pinned_objects,binary_upgrade_*"},
    {},
};

static const DialectRule sqlserver_rules[] = {
    {MATCH_PHRASE, &DENY_SECOND_STATEMENT, "FETCH NEXT FROM,FETCH FIRST FROM"},
    {MATCH_PHRASE, nullptr,
     "FETCH NEXT,FETCH FIRST,MERGE JOIN,MERGE UNION,USE HINT ( '',USE PLAN ''"},
    {MATCH_PHRASE, &DENY_WRITE, "INSERT,UPDATE,DELETE,MERGE,TRUNCATE,UPDATETEXT,WRITETEXT"},
    {MATCH_PHRASE, &DENY_INTO, "INTO"},
    /* Reserved words, which cannot be unquoted identifiers. */
    {MATCH_PHRASE, &DENY_SECOND_STATEMENT,
     "ADD,ALTER,BACKUP,BEGIN,BREAK,BULK,CHECKPOINT,CLOSE,COMMIT,CONTINUE,CREATE,DBCC,DEALLOCATE,"
     "DECLARE,DENY,DROP,EXEC,EXECUTE,FETCH,GOTO,GRANT,IF,KILL,LINENO,OPEN,PRINT,RAISERROR,READTEXT,"
     "RECONFIGURE,RESTORE,RETURN,REVERT,REVOKE,ROLLBACK,SAVE,SET,SETUSER,SHUTDOWN,TRIGGER,USE,"
     "WAITFOR,WHILE"},
    {MATCH_PHRASE, &DENY_SECOND_STATEMENT,
     "GET CONVERSATION GROUP,MOVE CONVERSATION,SEND ON CONVERSATION,RECEIVE TOP,RECEIVE * FROM,"
     "RENAME OBJECT,RENAME DATABASE"},
    {MATCH_PHRASE, &DENY_LOCK,
     "FOR UPDATE,UPDLOCK,XLOCK,TABLOCK,TABLOCKX,HOLDLOCK,SERIALIZABLE,REPEATABLEREAD"},
    {MATCH_PHRASE, &DENY_SEQUENCE, "NEXT VALUE FOR"},
    {MATCH_NAME, &DENY_CREDENTIALS,
     "sql_logins,syslogins,sysxlgns,syslnklgns,sysowners,sys.servers,sysservers"},
    {MATCH_CALL, &DENY_CREDENTIALS, "loginproperty,certprivatekey"},
    {MATCH_CALL, &DENY_OTHER_HOST,
     "openrowset,openquery,opendatasource,ai_generate_embeddings,ai_generate_response,"
     "ai_analyze_sentiment,ai_classify,ai_extract,ai_fix_grammar,ai_summarize,ai_translate"},
    {MATCH_CALL, &DENY_FILE_ACCESS,
     "fn_xe_file_*,fn_xe_telemetry_*,fn_get_audit_file*,fn_trace_gettable,fn_dblog,fn_full_dblog,"
     "fn_dump_dblog,fn_msxe_read_event_stream,dm_os_file_exists,dm_os_enumerate_filesystem"},
    {MATCH_CALL, &DENY_DYNAMIC_SQL,
     "sp_execute*,sp_sqlexec,sp_prepexec*,sp_cursor*,sp_msforeach*,sp_oa*,"
     "dm_exec_describe_first_result_set"},
    {MATCH_CALL, &DENY_ADMINISTRATION, "xp_*,sp_configure"},
    {},
};

static const DialectRule oracle_rules[] = {
    {MATCH_PHRASE, &DENY_WRITE, WRITE_PHRASES},
    {MATCH_PHRASE, &DENY_INTO, "INTO"},
    {MATCH_PHRASE, &DENY_LOCK, "FOR UPDATE"},
    {MATCH_PHRASE, &DENY_DYNAMIC_SQL, "WITH FUNCTION,WITH PROCEDURE"},
    {MATCH_PHRASE, &DENY_OTHER_HOST, "@"},
    {MATCH_PHRASE, &DENY_FILE_ACCESS, "EXTERNAL (,EXTERNAL MODIFY"},
    {MATCH_NAME, &DENY_SEQUENCE, "nextval"},
    {MATCH_NAME, &DENY_CREDENTIALS,
     "user$,user_history$,link$,default_pwd$,scheduler$_credential,ku$_*,exu8*,exu9*,exu10*"},
    {MATCH_NAME, nullptr,
     "dbms_lob.substr,dbms_lob.instr,dbms_lob.getlength,dbms_lob.compare,dbms_random.value,"
     "dbms_random.normal,dbms_random.string,dbms_lock.sleep,dbms_session.sleep,utl_raw.*,"
     "utl_match.*,apex_string.*"},
    {MATCH_NAME, &DENY_SYSTEM_PACKAGE,
     "dbms_*.*,utl_*.*,owa_*.*,ctx_*.*,ctxsys.*,apex_*.*,wwv_flow*.*,kupp$proc"},
    {MATCH_NAME, &DENY_OTHER_HOST, "httpuritype,urifactory,sdo_gcdr.eloc_*"},
    {MATCH_NAME, &DENY_DYNAMIC_SQL, "dburitype,xdburitype,sys_dburigen"},
    {MATCH_CALL, &DENY_FILE_ACCESS, "bfilename"},
    {},
};

static const Dialect dialects[ENGINE_COUNT] = {
    [ENGINE_MYSQL] = {.string_quotes = "'\"",
                      .name_quotes = "`",
                      .string_prefixes = "n,x,b",
                      .name_start_chars = "@$",
                      .name_chars = "$",
                      .invalid_chars = "\\[]",
                      .name_case = CASE_IGNORED_IN_LAST_PART,
                      .has_backslash_escapes = true,
                      .has_hash_comments = true,
                      .has_executable_comments = true,
                      .has_optimizer_hints = true,
                      .allows_leading_digit = true,
                      .has_describe_table = true,
                      .query_prefixes = "SELECT,WITH,VALUES,TABLE",
                      .show_prefixes = "SHOW",
                      .explain_prefixes =
                          "EXPLAIN,DESCRIBE,DESC,ANALYZE SELECT,ANALYZE WITH,ANALYZE FORMAT",
                      .call_prefixes = "CALL",
                      .allowed_statements_hint =
                          "Send a SELECT, WITH, VALUES, TABLE, SHOW, DESCRIBE or EXPLAIN.",
                      .rules = mysql_rules},
    [ENGINE_POSTGRESQL] = {.string_quotes = "'",
                           .name_quotes = "\"",
                           .string_prefixes = "e,n,x,b,u&",
                           .name_start_chars = "",
                           .name_chars = "$",
                           .invalid_chars = "\\$`",
                           .name_case = CASE_LOWER,
                           .has_string_continuation = true,
                           .has_dollar_quotes = true,
                           .has_nested_comments = true,
                           .cr_ends_comment = true,
                           .has_question_operators = true,
                           .has_attribute_calls = true,
                           .query_prefixes = "SELECT,WITH,VALUES,TABLE",
                           .show_prefixes = "SHOW",
                           .explain_prefixes = "EXPLAIN",
                           .call_prefixes = "CALL",
                           .allowed_statements_hint =
                               "Send a SELECT, WITH, VALUES, TABLE, SHOW or EXPLAIN. For a table's "
                               "columns, {call:describe_table}.",
                           .rules = postgresql_rules},
    [ENGINE_SQLSERVER] = {.string_quotes = "'",
                          .name_quotes = "\"[",
                          .string_prefixes = "n",
                          .name_start_chars = "@#",
                          .name_chars = "@#$",
                          .invalid_chars = "\\]`",
                          .batch_terminator = "GO",
                          .name_case = CASE_IGNORED,
                          .has_nested_comments = true,
                          .cr_ends_comment = true,
                          .has_optional_semicolons = true,
                          .ambiguous_name_glob = "*\\[\r\n]*",
                          .has_linked_servers = true,
                          .query_prefixes = "SELECT,WITH",
                          .show_prefixes = "",
                          .explain_prefixes = "",
                          .call_prefixes = "EXEC,EXECUTE",
                          .allowed_statements_hint =
                              "Send a SELECT or WITH, with {param:params} instead of variables. A "
                              "procedure call requires EXEC.",
                          .rules = sqlserver_rules},
    [ENGINE_ORACLE] = {.string_quotes = "'",
                       .name_quotes = "\"",
                       .string_prefixes = "n,q,nq",
                       .name_start_chars = "",
                       .name_chars = "#$",
                       .invalid_chars = "\\`",
                       .batch_terminator = "/",
                       .name_case = CASE_UPPER,
                       .has_q_quotes = true,
                       .ambiguous_name_glob = "*\"*",
                       .has_optimizer_hints = true,
                       .has_fullwidth_punctuation = true,
                       .query_prefixes = "SELECT,WITH",
                       .show_prefixes = "",
                       .explain_prefixes = "",
                       .call_prefixes = "CALL",
                       .allowed_statements_hint =
                           "Send a SELECT or WITH. EXPLAIN PLAN writes to a table, and PL/SQL can "
                           "write. For a table's columns, {call:describe_table}.",
                       .rules = oracle_rules},
};

const Dialect *dialect_get(Engine engine)
{
    assert(dialects[engine].rules);
    return &dialects[engine];
}

bool dialect_reject(const DenyRule *deny_rule, const char *subject, size_t length, Error *rejection)
{
    return error_set(rejection, ERR_SQL_BLOCKED, deny_rule->hint, "%.*s %s",
                     (int)utf8_get_prefix_length(subject, length, MAX_SUBJECT_BYTES), subject,
                     deny_rule->reason);
}

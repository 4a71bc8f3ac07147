/* A record is a file named by a hash, outside the stores, so that a rejection creates none. Each
 * reply is recorded under its request: for its session and its client, whose records another
 * caller's rejection cannot replace, and for any client, since a user may confirm in a shell what
 * an agent was shown. It is also recorded without its arguments, for a confirmation that rewords or
 * narrows the request. */
#include "confirmation_binding.h"

#include "base/platform.h"
#include "diff/pack.h"
#include "request_hash.h"
#include "sql/lexer.h"

#include <ctype.h>
#include <string.h>

/* A conversation can resume the next day. */
constexpr int64_t RECORD_LIFETIME_MS = 24 * 3'600'000;
/* For a caller that may not have seen the rejection: a script that always passes
 * --confirm-destructive, or another session that sends a different request. */
constexpr int64_t SHORT_RECORD_LIFETIME_MS = 15 * 60'000;

static const char RECORDS_DIRECTORY[] = "rejections";

static Argument get_argument(const ConfirmationBinding *binding, const char *name)
{
    return arguments_get(binding->arguments, binding->tool, name);
}

static bool is_bindable(const ConfirmationBinding *binding, const Request *req)
{
    return binding->tool->effect != EFFECT_READS && req->repo && !req->settings->read_only &&
           tool_find_param(binding->tool, "confirmDestructive") >= 0;
}

static bool is_confirmed(const ConfirmationBinding *binding)
{
    return binding->accepts_confirmation && get_argument(binding, "confirmDestructive").boolean;
}

static bool has_conflict_choice(const ConfirmationBinding *binding)
{
    return get_argument(binding, "resolve").is_given || get_argument(binding, "strategy").is_given;
}

static bool is_default(const Param *param, const Argument *argument, const Request *req)
{
    return param->resolve_default && req->is_user_initiated &&
           strcmp(argument->string, param->cli_default) == 0;
}

/* The arguments that identify a record, in addition to the database, the tool and the branch. */
typedef enum {
    KEY_REQUEST,            /* All that identify the request. */
    KEY_UNRESOLVED_REQUEST, /* The same, without resolving a user's `cli_default`. */
    KEY_SOURCE,             /* Only the operation to undo or the branch to merge. */
} RecordKey;

static void pack_source(Buffer *out, const Param *param, const char *name)
{
    if (strcmp(param->name, "operationId") != 0 && strcmp(param->name, "branch") != 0)
        return;
    for (; name && *name; name++)
        buffer_append_byte(out, (char)tolower((unsigned char)*name));
}

static uint64_t hash_request(const ConfirmationBinding *binding, const Request *req, RecordKey key)
{
    Buffer packed = {};

    pack_string(&packed, req->location->path);
    pack_string(&packed, binding->tool->name);
    pack_string(&packed, binding->arguments->branch);
    for (size_t i = 0; binding->tool->params[i].name; i++) {
        const Param *param = &binding->tool->params[i];
        Argument argument = binding->arguments->values[i];
        PublicId id;
        if (key != KEY_UNRESOLVED_REQUEST && is_default(param, &argument, req)) {
            id = param->resolve_default(req->repo, req->branch);
            argument.string = id.string;
        }
        if (key == KEY_SOURCE)
            pack_source(&packed, param, argument.string);
        else
            request_pack_argument(&packed, param, &argument);
    }
    uint64_t hash = pack_hash(&packed);
    buffer_free(&packed);
    return hash;
}

static const char *get_record_path(const Request *req, const char *name)
{
    return arena_format(req->arena, "%s/%s/%s", req->location->data_dir, RECORDS_DIRECTORY, name);
}

/* A `session_id` of 0 denotes any session, and a null `client` any client. */
static void add_path(ConfirmationBinding *binding, const Request *req, RecordKey key,
                     uint64_t session_id, const char *client)
{
    Buffer packed = {};
    bool is_short_lived = binding->call->origin == ORIGIN_CLI || (key == KEY_SOURCE && !session_id);

    pack_number(&packed,
                key == KEY_REQUEST ? binding->request_hash : hash_request(binding, req, key));
    pack_number(&packed, session_id);
    pack_string(&packed, client);
    binding->paths[binding->path_count++] = (RecordPath){
        .path = get_record_path(
            req, arena_format(req->arena, "%016llx", (unsigned long long)pack_hash(&packed))),
        .lifetime_ms = is_short_lived ? SHORT_RECORD_LIFETIME_MS : RECORD_LIFETIME_MS,
        .matches_any_request = key == KEY_SOURCE,
    };
    buffer_free(&packed);
}

/* "The newest operation" has a record of its own, so that its confirmation cannot apply to an
 * operation that was added after the rejection. */
static void compute_paths(ConfirmationBinding *binding, const Request *req)
{
    const char *client = binding->call->client ? binding->call->client : "";
    uint64_t session_id = binding->call->session_id;

    if (binding->path_count)
        return;
    binding->request_hash = hash_request(binding, req, KEY_REQUEST);
    for (size_t i = 0; binding->tool->params[i].name; i++)
        if (is_default(&binding->tool->params[i], &binding->arguments->values[i], req))
            add_path(binding, req, KEY_UNRESOLVED_REQUEST, 0, client);
    if (session_id) {
        add_path(binding, req, KEY_REQUEST, session_id, client);
        add_path(binding, req, KEY_SOURCE, session_id, client);
    }
    add_path(binding, req, KEY_REQUEST, 0, client);
    add_path(binding, req, KEY_REQUEST, 0, nullptr);
    add_path(binding, req, KEY_SOURCE, 0, client);
}

static bool has_records_directory(const Request *req)
{
    return platform_stat(nullptr, get_record_path(req, "")) == FILE_DIRECTORY;
}

static bool is_older_than(const char *path, int64_t age_ms)
{
    FileMetadata metadata;

    return platform_stat(&metadata, path) != FILE_REGULAR ||
           metadata.modified_ns / 1'000'000 <= platform_get_unix_ms() - age_ms;
}

static bool read_record(RejectionRecord *out, const char *path, int64_t lifetime_ms)
{
    Buffer bytes = {};
    bool is_valid = !is_older_than(path, lifetime_ms) &&
                    platform_read_file(&bytes, path, sizeof *out, &(Error){}) &&
                    bytes.length == sizeof *out;

    if (is_valid)
        memcpy(out, bytes.data, sizeof *out);
    buffer_free(&bytes);
    return is_valid && out->rejected_ms > platform_get_unix_ms() - lifetime_ms &&
           out->conflicts.count <= COUNT_OF(out->conflicts.items) &&
           memchr(out->preview_id.string, 0, sizeof out->preview_id.string);
}

void binding_load(ConfirmationBinding *binding, Request *req)
{
    if (!is_bindable(binding, req) || !(is_confirmed(binding) || has_conflict_choice(binding)) ||
        !has_records_directory(req))
        return;
    compute_paths(binding, req);
    for (size_t i = 0; i < binding->path_count && !binding->has_record; i++)
        binding->has_record =
            read_record(&binding->record, binding->paths[i].path, binding->paths[i].lifetime_ms);
    /* A human's approval has its own preview id, which was issued after these checks. */
    if (!binding->has_record || req->approved_preview_id)
        return;
    if (is_confirmed(binding) && *binding->record.preview_id.string)
        req->reported_preview_id = binding->record.preview_id.string;
    if (has_conflict_choice(binding))
        req->reported_conflicts = binding->record.conflicts;
}

static void delete_expired_records(const Request *req)
{
    const char **names;

    if (!platform_list_directory(&names, req->arena, get_record_path(req, ""), &(Error){}))
        return;
    for (; *names; names++) {
        const char *path = get_record_path(req, *names);
        if (is_older_than(path, RECORD_LIFETIME_MS))
            platform_remove(path);
    }
}

static void save_record(ConfirmationBinding *binding, Request *req)
{
    Error err;
    bool ok = platform_make_directory(get_record_path(req, ""), &err);

    compute_paths(binding, req);
    binding->record.request_hash = binding->request_hash;
    delete_expired_records(req);
    for (size_t i = 0; ok && i < binding->path_count; i++)
        ok = platform_replace_file(binding->paths[i].path, &binding->record, sizeof binding->record,
                                   &err);
    if (!ok)
        warnings_add(req->warnings,
                     "This reply could not be recorded, so only a previewId can bind a "
                     "confirmation to it: %s.",
                     err.message);
}

/* A commit of another request answers a rejection only if it was compared with it. */
static bool is_answered(const ConfirmationBinding *binding, const Request *req, const char *path)
{
    RejectionRecord record;
    bool was_compared = req->reported_conflicts.count > 0 ||
                        (req->reported_preview_id && req->report->is_destructive &&
                         !get_argument(binding, "previewId").is_given);

    return read_record(&record, path, RECORD_LIFETIME_MS) &&
           (record.request_hash == binding->request_hash ||
            (was_compared && record.request_hash == binding->record.request_hash));
}

static void delete_record(ConfirmationBinding *binding, const Request *req)
{
    /* Skips the file system calls for an ordinary write. An undo or a merge whose conflicts no
     * longer exist commits without loading its record. */
    bool may_have_record = binding->has_record || req->approved_preview_id ||
                           tool_find_param(binding->tool, "resolve") >= 0;

    if (!may_have_record || !has_records_directory(req))
        return;
    compute_paths(binding, req);
    for (size_t i = 0; i < binding->path_count; i++)
        if (!binding->paths[i].matches_any_request ||
            is_answered(binding, req, binding->paths[i].path))
            platform_remove(binding->paths[i].path);
}

bool binding_needs_second_run(const ConfirmationBinding *binding, const Request *req,
                              ErrorCode code)
{
    const char *sql = get_argument(binding, "sql").string;

    return code == ERR_IMPACT_CHANGED && req->reported_preview_id && sql &&
           !get_argument(binding, "previewId").is_given &&
           (lexer_has_name(sql, "random") || lexer_has_name(sql, "randomblob"));
}

void binding_update(ConfirmationBinding *binding, Request *req, ErrorCode code)
{
    const ToolReport *report = req->report;
    RejectionRecord *record = &binding->record;
    bool is_changed = code == ERR_IMPACT_CHANGED;
    bool has_impact = (is_changed || code == ERR_CONFIRMATION_REQUIRED) &&
                      binding->accepts_confirmation && *report->preview_id.string;
    bool has_conflicts = (is_changed || code == ERR_CONFLICT) && report->conflicts.count > 0;

    if (!is_bindable(binding, req))
        return;
    if (code == ERR_NONE) {
        if (!get_argument(binding, "preview").boolean)
            delete_record(binding, req);
    } else if (has_impact || has_conflicts) {
        bool is_repeated = binding->has_record && record->request_hash == binding->request_hash;
        if (!is_repeated)
            *record = (RejectionRecord){.conflicts = req->reported_conflicts};
        /* Otherwise a script whose impact differs on every run would never succeed again. */
        if (!is_changed || !is_repeated)
            record->rejected_ms = platform_get_unix_ms();
        record->preview_id =
            has_impact && !binding->is_nondeterministic ? report->preview_id : (PublicId){};
        if (binding->is_nondeterministic)
            warnings_add(req->warnings, "This SQL affects other rows on every run, so repeating "
                                        "the call applies it whatever its impact.");
        if (has_conflicts)
            record->conflicts = report->conflicts;
        save_record(binding, req);
    }
}

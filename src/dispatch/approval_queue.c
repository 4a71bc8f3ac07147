#include "dispatch/approval_queue.h"

#include "base/platform.h"
#include "request_hash.h"
#include "tools/tool.h"
#include "json/reader.h"

#include <sodium.h>
#include <string.h>

constexpr size_t ID_LENGTH = 10;
constexpr size_t MAX_RECORD_BYTES = 80 << 20;
/* Long, because the user is present and can interrupt the call. */
constexpr double APPLY_TIMEOUT_SECONDS = 3600;

static const char QUEUE_DIRECTORY[] = "approvals";

static bool is_valid_id(const char *string)
{
    return strlen(string) == ID_LENGTH && strspn(string, "0123456789abcdef") == ID_LENGTH;
}

const char *approval_queue_get_path(Arena *arena, const char *data_dir, const char *name)
{
    return arena_format(arena, "%s/%s/%s", data_dir, QUEUE_DIRECTORY, name);
}

/* The expiry is derived from the modification time, so listing reads no file. */
static int64_t get_expiry_ms(const FileMetadata *metadata)
{
    return metadata->modified_ns / 1'000'000 + APPROVAL_LIFETIME_MS;
}

const char **approval_queue_list(Arena *arena, const char *data_dir)
{
    const char **names;
    Error ignored;
    size_t count = 0;
    if (!platform_list_directory(&names, arena, approval_queue_get_path(arena, data_dir, ""),
                                 &ignored))
        return arena_allocate(arena, sizeof *names);
    for (size_t i = 0; names[i]; i++) {
        FileMetadata metadata;
        const char *path = approval_queue_get_path(arena, data_dir, names[i]);
        if (platform_stat(&metadata, path) == FILE_REGULAR &&
            get_expiry_ms(&metadata) <= platform_get_unix_ms())
            platform_remove(path);
        else if (is_valid_id(names[i]))
            names[count++] = names[i];
    }
    names[count] = nullptr;
    return names;
}

static bool report_unknown_id(const char *id, Error *err)
{
    return error_set(
        err, ERR_NOT_FOUND, "Run localdb approve to list the pending changes.",
        "no pending change has the id '%s'; it may have been applied, rejected or expired", id);
}

static bool read_record(PendingApproval *out, const FileMetadata *metadata, Error *err)
{
    const cJSON *record = out->record;
    out->id = json_get_string(record, "id");
    out->database = json_get_string(record, "database");
    out->client = json_get_string(record, "client");
    out->tool = json_get_string(record, "tool");
    out->arguments = json_get_member(record, "arguments");
    out->reply_json = json_get_string(record, "refusal");
    out->expires_ms = get_expiry_ms(metadata);
    if (!out->id || !out->database || !out->tool || !tool_exists_in_mcp(out->tool) ||
        !cJSON_IsObject(out->arguments) || !out->reply_json)
        return error_set(err, ERR_BAD_FILE, "Reject it, and have the agent repeat the call.",
                         "its record is incomplete, or was written by another version");
    out->call_arguments = cJSON_Duplicate(out->arguments, true);
    cJSON_AddStringToObject(out->call_arguments, "database", out->database);

    /* The stored format has the message and the preview id only inside the reply. */
    Arena arena = {};
    JsonSpan reply = {out->reply_json, strlen(out->reply_json)};
    const char *message =
        json_span_decode_member(&arena, json_span_get_member(reply, "error"), "message");
    const char *preview_id = json_span_decode_member(&arena, reply, "previewId");
    error_set(&out->result.error, ERR_CONFIRMATION_REQUIRED, "", "%s", message ? message : "");
    string_format(out->result.preview_id.string, sizeof out->result.preview_id.string, "%s",
                  preview_id ? preview_id : "");
    arena_free(&arena);
    return true;
}

bool approval_queue_load(PendingApproval *out, const char *data_dir, const char *id, Error *err)
{
    Arena arena = {};
    Buffer json = {};
    FileMetadata metadata;
    const char *path = approval_queue_get_path(&arena, data_dir, id);
    *out = (PendingApproval){};
    bool is_pending = is_valid_id(id) && platform_stat(&metadata, path) == FILE_REGULAR &&
                      get_expiry_ms(&metadata) > platform_get_unix_ms();
    bool ok = is_pending ? platform_read_file(&json, path, MAX_RECORD_BYTES, err) &&
                               json_parse(&out->record, json.data, json.length, err) &&
                               read_record(out, &metadata, err)
                         : report_unknown_id(id, err);
    if (!ok && is_pending)
        error_add_context(err, "pending change %s", id);
    buffer_free(&json);
    arena_free(&arena);
    return ok;
}

void pending_approval_free(PendingApproval *approval)
{
    cJSON_Delete(approval->record);
    cJSON_Delete(approval->call_arguments);
    *approval = (PendingApproval){};
}

static const char *generate_temporary_path(Arena *arena, const char *data_dir)
{
    return approval_queue_get_path(
        arena, data_dir,
        arena_format(arena, ".%08x%08x", randombytes_random(), randombytes_random()));
}

static const char *get_lock_path(Arena *arena, const char *data_dir, const char *id)
{
    return approval_queue_get_path(arena, data_dir, arena_format(arena, ".%s.lock", id));
}

static bool check_entry_exists(Arena *arena, const char *data_dir, const char *id, Error *err)
{
    return (is_valid_id(id) &&
            platform_stat(nullptr, approval_queue_get_path(arena, data_dir, id)) != FILE_MISSING) ||
           report_unknown_id(id, err);
}

bool approval_queue_lock(FileLock **out, const char *data_dir, const char *id, Error *err)
{
    Arena arena = {};
    *out = nullptr;
    /* The previous holder may have removed the entry, so it is checked again under the lock. */
    bool ok = check_entry_exists(&arena, data_dir, id, err) &&
              platform_lock_open(out, get_lock_path(&arena, data_dir, id), err) &&
              (platform_lock_try_acquire(*out) ||
               error_set(err, ERR_DATABASE_BUSY, "Wait for that process to finish.",
                         "another process is applying pending change %s", id)) &&
              check_entry_exists(&arena, data_dir, id, err);
    arena_free(&arena);
    return ok;
}

void approval_queue_remove(FileLock *lock, const char *data_dir, const char *id)
{
    Arena arena = {};
    const char *path = approval_queue_get_path(&arena, data_dir, id);
    platform_remove(path);
    platform_lock_close(lock);
    /* While the entry exists, its lock file identifies the attempt that committed. */
    if (platform_stat(nullptr, path) == FILE_MISSING)
        platform_remove(get_lock_path(&arena, data_dir, id));
    arena_free(&arena);
}

bool approval_queue_reject(const char *data_dir, const char *id, Error *err)
{
    FileLock *lock;
    bool ok = approval_queue_lock(&lock, data_dir, id, err);
    if (ok)
        approval_queue_remove(lock, data_dir, id);
    else
        platform_lock_close(lock);
    return ok;
}

/* Returns the arguments that an entry stores for `call`. The caller deletes them. */
static cJSON *copy_stored_arguments(const Call *call, const char *reply_json)
{
    cJSON *arguments =
        call_resolve_arguments(call->arguments, (JsonSpan){reply_json, strlen(reply_json)});
    for (cJSON *argument = arguments->child, *next; argument; argument = next) {
        next = argument->next;
        if (call_is_approval_argument(argument->string) ||
            strcmp(argument->string, "database") == 0)
            cJSON_Delete(cJSON_DetachItemViaPointer(arguments, argument));
    }
    return arguments;
}

static void write_call(Buffer *out, const char *database, const Call *call, const char *reply_json)
{
    cJSON *arguments = copy_stored_arguments(call, reply_json);
    json_write_string(out, "database", database);
    json_write_string(out, "tool", call->tool);
    json_write_tree(out, "arguments", arguments);
    if (call->is_user_initiated)
        json_write_bool(out, "userInitiated", true);
    cJSON_Delete(arguments);
}

/* Returns false if validation fails. */
static bool hash_change(uint64_t *out, const Tool *tool, const cJSON *json)
{
    Arguments arguments = {};
    bool ok = arguments_validate(&arguments, tool, json, &(Error){});
    *out = ok ? request_hash_change(tool, &arguments) : 0;
    arguments_free(&arguments);
    return ok;
}

static bool is_same_change(const PendingApproval *approval, const char *database, const Tool *tool,
                           uint64_t change_hash)
{
    uint64_t hash;
    return approval->database && strcmp(approval->database, database) == 0 &&
           tool_find(approval->tool) == tool && hash_change(&hash, tool, approval->arguments) &&
           hash == change_hash;
}

void approval_queue_remove_call(const char *data_dir, const char *database, const Call *call)
{
    Arena arena = {};
    Error ignored;
    const Tool *tool = tool_find(call->tool);
    const char **ids = approval_queue_list(&arena, data_dir);
    uint64_t change_hash;
    if (*ids && hash_change(&change_hash, tool, call->arguments)) {
        for (; *ids; ids++) {
            PendingApproval approval;
            if (approval_queue_load(&approval, data_dir, *ids, &ignored) &&
                is_same_change(&approval, database, tool, change_hash))
                (void)approval_queue_reject(data_dir, *ids, &ignored);
            pending_approval_free(&approval);
        }
    }
    arena_free(&arena);
}

/* The message describes the impact, so the same call with the same impact gets the same id. */
static void compute_id(char *id, const Buffer *call_json, const char *message)
{
    unsigned char hash[crypto_generichash_BYTES_MIN];
    Buffer message_json = {};
    crypto_generichash_state state;

    json_write_string(&message_json, nullptr, message);
    crypto_generichash_init(&state, nullptr, 0, sizeof hash);
    crypto_generichash_update(&state, (const unsigned char *)call_json->data, call_json->length);
    crypto_generichash_update(&state, (const unsigned char *)message_json.data,
                              message_json.length);
    crypto_generichash_final(&state, hash, sizeof hash);
    sodium_bin2hex(id, ID_LENGTH + 1, hash, ID_LENGTH / 2);
    buffer_free(&message_json);
}

static bool check_capacity(Arena *arena, const char *data_dir, const char *id, Error *err)
{
    size_t other_count = 0;
    for (const char **other = approval_queue_list(arena, data_dir); *other; other++)
        other_count += strcmp(*other, id) != 0;
    return other_count < APPROVAL_QUEUE_CAPACITY ||
           error_set(err, ERR_LIMIT_EXCEEDED,
                     "Ask the user to apply or reject them with localdb approve.",
                     "the approval queue is full: %zu changes are pending",
                     APPROVAL_QUEUE_CAPACITY);
}

static bool save_record(Arena *arena, const char *data_dir, const char *id, const Buffer *record,
                        Error *err)
{
    const char *temporary_path = generate_temporary_path(arena, data_dir);
    AppendFile *file = nullptr;
    FileMetadata metadata;
    bool ok = platform_make_directory(approval_queue_get_path(arena, data_dir, ""), err) &&
              platform_append_open(&file, &metadata, temporary_path, err) &&
              platform_append(file, record->data, record->length, err);
    platform_append_close(file);
    ok = ok && platform_rename(temporary_path, approval_queue_get_path(arena, data_dir, id), err);
    platform_remove(temporary_path);
    return ok;
}

bool approval_queue_add(const char **id, Arena *arena, const Settings *settings,
                        const char *database, const Call *call, const char *message,
                        const char *reply_json, Error *err)
{
    char *new_id = arena_allocate(arena, ID_LENGTH + 1);
    Buffer record = {};
    json_open_object(&record, nullptr);
    write_call(&record, database, call, reply_json);
    compute_id(new_id, &record, message);
    json_write_string(&record, "id", new_id);
    json_write_string(&record, "client", call->client);
    json_write_string(&record, "config", settings->config_path);
    json_write_string(&record, "files", settings->files_dir);
    json_open_array(&record, "extensions");
    for (size_t i = 0; i < settings->extensions.count; i++)
        json_write_string(&record, nullptr, settings->extensions.items[i]);
    json_close_array(&record);
    json_write_string(&record, "refusal", reply_json);
    json_close_object(&record);
    bool ok = check_capacity(arena, settings->data_dir, new_id, err) &&
              save_record(arena, settings->data_dir, new_id, &record, err);
    buffer_free(&record);
    *id = new_id;
    return ok;
}

bool approval_queue_replace_reply(const PendingApproval *approval, const char *data_dir,
                                  const char *reply_json, Error *err)
{
    Arena arena = {};
    Buffer record = {};
    const cJSON *member;
    json_open_object(&record, nullptr);
    cJSON_ArrayForEach (member, approval->record)
        if (strcmp(member->string, "refusal") != 0)
            json_write_tree(&record, member->string, member);
    json_write_string(&record, "refusal", reply_json);
    json_close_object(&record);
    bool ok = save_record(&arena, data_dir, approval->id, &record, err);
    buffer_free(&record);
    arena_free(&arena);
    return ok;
}

Settings pending_approval_get_settings(Arena *arena, const Settings *base,
                                       const PendingApproval *approval)
{
    const char *config_path = json_get_string(approval->record, "config");
    const cJSON *extensions = json_get_member(approval->record, "extensions"), *extension;

    if (config_path && platform_stat(nullptr, config_path) == FILE_MISSING)
        config_path = nullptr;
    Settings settings = settings_derive_for_database(arena, base, approval->database, config_path);
    settings.files_dir = arena_copy_string(arena, json_get_string(approval->record, "files"));
    cJSON_ArrayForEach (extension, extensions) {
        const char *path = arena_copy_string(arena, cJSON_GetStringValue(extension));
        if (path)
            settings.extensions =
                string_slice_merge(arena, settings.extensions, (StringSlice){&path, 1});
    }
    settings.timeout_seconds = APPLY_TIMEOUT_SECONDS;
    settings.has_explicit_timeout = true;
    return settings;
}

Call pending_approval_create_call(const PendingApproval *approval, const char *preview_id)
{
    return (Call){.tool = approval->tool,
                  .arguments = approval->call_arguments,
                  .client = approval->client,
                  .origin = ORIGIN_APPROVAL_QUEUE,
                  .is_user_initiated =
                      cJSON_IsTrue(json_get_member(approval->record, "userInitiated")),
                  .approval_id = approval->id,
                  .can_prompt = true,
                  .approved_preview_id = preview_id && *preview_id ? preview_id : nullptr};
}

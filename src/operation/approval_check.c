/* A preview id consists of a nonce, a hash of the request and a hash of the impact. It
 * therefore needs no stored record, remains valid across processes, and distinguishes a different
 * request from a different impact. It is not a credential: it only restricts a change to the impact
 * that was reviewed.
 *
 * The nonce is the low bits of the time in milliseconds, and a counter. That of a restore is one
 * digit for `discardLaterWrites`, and the id of the newest operation, which every commit changes.
 */
#include "approval_check.h"

#include "repository_private.h"

#include "base/platform.h"
#include "snapshot/history.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The offsets of the parts of "pv_NNNNNNNNRRRRRRRRRRRRIIIIIIIIIIIIIIII". */
constexpr size_t NONCE_OFFSET = 3;
constexpr size_t REQUEST_OFFSET = 11;
constexpr size_t IMPACT_OFFSET = 23;
constexpr size_t PREVIEW_ID_LENGTH = 39;
static_assert(PREVIEW_ID_LENGTH < sizeof(PublicId));

constexpr unsigned NONCE_COUNTER_BITS = 5;
constexpr uint32_t NONCE_TIME_MASK = UINT32_MAX >> NONCE_COUNTER_BITS; /* About 37 hours. */

static uint32_t generate_nonce(void)
{
    static _Atomic uint32_t counter;
    return (uint32_t)platform_get_unix_ms() << NONCE_COUNTER_BITS |
           counter++ % (1U << NONCE_COUNTER_BITS);
}

/* Never exceeds the true age. `preview_id` has PREVIEW_ID_LENGTH bytes. */
static int64_t get_age_ms(const char *preview_id, int64_t now_ms)
{
    char nonce[REQUEST_OFFSET - NONCE_OFFSET + 1] = {};
    memcpy(nonce, preview_id + NONCE_OFFSET, sizeof nonce - 1);
    uint32_t issued_ms = (uint32_t)strtoul(nonce, nullptr, 16) >> NONCE_COUNTER_BITS;
    return ((uint32_t)now_ms - issued_ms) & NONCE_TIME_MASK;
}

static bool is_same_request(const char *preview_id, const char *other_id)
{
    return memcmp(preview_id + REQUEST_OFFSET, other_id + REQUEST_OFFSET,
                  IMPACT_OFFSET - REQUEST_OFFSET) == 0;
}

static void hash_string(crypto_generichash_state *state, const char *string)
{
    crypto_generichash_update(state, (const unsigned char *)string, strlen(string) + 1);
}

void approval_assign_preview_id(WriteResult *result, const Repository *repo,
                                const WriteOptions *options, const Buffer *request)
{
    unsigned char hash[crypto_generichash_BYTES_MIN];
    char request_hash[IMPACT_OFFSET - REQUEST_OFFSET + 1];
    crypto_generichash_state state;
    crypto_generichash_init(&state, nullptr, 0, sizeof hash);
    hash_string(&state, repo->database.path);
    hash_string(&state, options->branch ? options->branch : "main");
    crypto_generichash_update(&state, (const unsigned char *)request->data, request->length);
    crypto_generichash_final(&state, hash, sizeof hash);
    sodium_bin2hex(request_hash, sizeof request_hash, hash, sizeof request_hash / 2);
    (void)snprintf(result->preview_id.string, sizeof result->preview_id.string, "pv_%08x%s%016llx",
                   generate_nonce(), request_hash, (unsigned long long)result->impact.digest);
}

void approval_mark_restore(WriteResult *result, const WriteOptions *options, int64_t operation_id)
{
    char nonce[REQUEST_OFFSET - NONCE_OFFSET + 1];
    (void)snprintf(nonce, sizeof nonce, "%c%07x", options->discards_later_writes ? '1' : '0',
                   (unsigned)operation_id & 0xfffffffU);
    memcpy(result->preview_id.string + NONCE_OFFSET, nonce, sizeof nonce - 1);
}

/* A preview id that the caller passes covers later writes only if it was issued with that option.
 */
static bool is_impact_covered(const WriteResult *result, const WriteOptions *options,
                              const char *preview_id)
{
    const char *current_id = result->preview_id.string;
    size_t start = preview_id == options->reported_preview_id ? NONCE_OFFSET + 1 : NONCE_OFFSET;
    return strcmp(preview_id + IMPACT_OFFSET, current_id + IMPACT_OFFSET) == 0 ||
           (options->discards_later_writes && is_same_request(preview_id, current_id) &&
            memcmp(preview_id + start, current_id + start, REQUEST_OFFSET - start) == 0);
}

/* `cause` is the first sentence of the message, without its period. */
static bool report_impact_changed(const WriteResult *result, const char *cause, const char *hint,
                                  Error *err)
{
    Buffer description = {};
    impact_describe(&description, &result->impact);
    error_set(err, ERR_IMPACT_CHANGED, hint, "%s. The change now %s.", cause,
              buffer_get_string(&description));
    buffer_free(&description);
    return false;
}

/* A human who approves has passed no preview id, so that message names none. */
static bool report_mismatch(const WriteResult *result, const WriteOptions *options,
                            const char *preview_id, Error *err)
{
    bool is_data_change = is_same_request(preview_id, result->preview_id.string);
    char cause[160];
    if (preview_id == options->approved_preview_id)
        string_format(cause, sizeof cause, "The %s has changed since this was shown",
                      is_data_change ? "data" : "request, or the file or branch that it reads,");
    else
        string_format(
            cause, sizeof cause, "Preview '%s' is %s", preview_id,
            is_data_change
                ? "out of date: the data has changed"
                : "for a different request: its SQL, parameters, file, branch or database differ");
    return report_impact_changed(
        result, cause, "Nothing was changed. Review the impact given here, and use its previewId.",
        err);
}

static bool check_preview_id(const WriteResult *result, const WriteOptions *options,
                             const char *preview_id, Error *err)
{
    const char *current_id = result->preview_id.string;
    if (strlen(preview_id) != PREVIEW_ID_LENGTH ||
        strncmp(preview_id, current_id, NONCE_OFFSET) != 0)
        return error_set(err, ERR_NOT_FOUND,
                         "Nothing was changed. Pass the previewId that preview returned.",
                         "preview '%s' does not exist", preview_id);
    return (is_same_request(preview_id, current_id) &&
            is_impact_covered(result, options, preview_id)) ||
           report_mismatch(result, options, preview_id, err);
}

static bool is_approval_required(const Repository *repo, const WriteOptions *options,
                                 bool is_destructive)
{
    return !options->branch && (is_destructive || repo->settings->confirm_all);
}

/* The request may differ from the rejected one, since a confirmation may reword or narrow it. Such
 * a request is unrestricted only if it needs no approval. */
static bool check_reported_impact(const WriteResult *result, const Repository *repo,
                                  const WriteOptions *options, Error *err)
{
    const char *preview_id = options->reported_preview_id;
    if (!preview_id || options->preview_id || strlen(preview_id) != PREVIEW_ID_LENGTH ||
        is_impact_covered(result, options, preview_id))
        return true;
    bool is_repeated = is_same_request(preview_id, result->preview_id.string);
    return (!is_repeated && !is_approval_required(repo, options, result->is_destructive)) ||
           report_impact_changed(result,
                                 is_repeated
                                     ? "The impact has changed since this request was rejected"
                                     : "The impact differs from that of the last rejected request",
                                 "Nothing was changed. Review the impact given here, and repeat "
                                 "the call to confirm it.",
                                 err);
}

bool approval_is_missing(const Repository *repo, const WriteOptions *options, bool is_destructive)
{
    return is_approval_required(repo, options, is_destructive) && !options->is_approved &&
           !options->approved_preview_id;
}

/* The caller of the write replaces the hint with one that says how to obtain the approval. */
static bool report_approval_required(const WriteResult *result, const Repository *repo,
                                     const char *action, Error *err)
{
    Buffer description = {};
    impact_describe(&description, &result->impact);
    error_set(err, ERR_CONFIRMATION_REQUIRED, "Nothing was changed.", "%s %s, in %s.", action,
              buffer_get_string(&description), repo->database.path);
    buffer_free(&description);
    return false;
}

bool approval_enforce(const WriteResult *result, const Repository *repo,
                      const WriteOptions *options, const char *action, Error *err)
{
    return (!options->preview_id || check_preview_id(result, options, options->preview_id, err)) &&
           check_reported_impact(result, repo, options, err) &&
           (!options->approved_preview_id ||
            check_preview_id(result, options, options->approved_preview_id, err)) &&
           (!approval_is_missing(repo, options, result->is_destructive) ||
            report_approval_required(result, repo, action, err));
}

bool approval_check_preview_unused(Repository *repo, const WriteOptions *options, Error *err)
{
    bool is_used = false;
    if (options->preview_id &&
        !history_has_preview(&is_used, repo->store, options->preview_id, err))
        return false;
    return !is_used || error_set(err, ERR_IMPACT_CHANGED,
                                 "Nothing was changed by this call. {Call:history} to see the "
                                 "earlier operation. To repeat the change, preview it again.",
                                 "preview '%s' has already been executed", options->preview_id);
}

bool approval_check_not_superseded(Repository *repo, const WriteOptions *options, Error *err)
{
    const char *preview_id = options->approved_preview_id;
    if (!preview_id || strlen(preview_id) != PREVIEW_ID_LENGTH)
        return true;
    int64_t now_ms = platform_get_unix_ms();
    char pattern[PREVIEW_ID_LENGTH + 1];
    bool is_applied;
    string_format(pattern, sizeof pattern, "*%.*s*", (int)(IMPACT_OFFSET - REQUEST_OFFSET),
                  preview_id + REQUEST_OFFSET);
    return history_has_preview_between(&is_applied, repo->store, pattern,
                                       now_ms - get_age_ms(preview_id, now_ms), now_ms, err) &&
           (!is_applied ||
            error_set(err, ERR_NOT_FOUND,
                      "Nothing was changed by this call. {Call:history} to see its operation.",
                      "this change has already been applied since it was shown for approval"));
}

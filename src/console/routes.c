#include "routes.h"

#include "auth.h"
#include "config/config.h"
#include "handlers.h"

constexpr size_t SMALL_BODY_BYTES = 64 << 10;
constexpr size_t CALL_BODY_BYTES = 16 * MEGABYTE;
constexpr size_t UPLOAD_BODY_BYTES = 256 * MEGABYTE;

static const HttpRoute ROUTES[] = {
    {"POST", "/api/tool/*", console_call_tool, .max_body_bytes = CALL_BODY_BYTES},
    {"GET", "/api/pulse", .handle = console_get_change_version},
    {"GET", "/api/approvals", .handle = console_list_approvals},
    {"POST", "/api/approvals/*/apply", console_apply_approval, .max_body_bytes = SMALL_BODY_BYTES},
    {"POST", "/api/approvals/*/reject", console_reject_approval,
     .max_body_bytes = SMALL_BODY_BYTES},
    {"POST", "/api/ask", console_start_ask, CALL_BODY_BYTES, .cleanup = console_detach_ask},
    {"POST", "/api/answer", console_answer_prompt, .max_body_bytes = SMALL_BODY_BYTES},
    {"GET", "/api/conversations", .handle = console_get_conversations},
    {"PUT", "/api/conversations", console_save_conversations,
     .max_body_bytes = CONVERSATIONS_MAX_BYTES},
    {"POST", "/api/export", console_export_rows, .max_body_bytes = CALL_BODY_BYTES},
    {"POST", "/api/upload", console_finish_upload, UPLOAD_BODY_BYTES,
     .receive = console_receive_upload, .cleanup = console_discard_upload},
    {"POST", "/api/open", console_open_database, .max_body_bytes = SMALL_BODY_BYTES},
    {"POST", "/api/create", console_create_database, .max_body_bytes = SMALL_BODY_BYTES},
    {"GET", "/api/settings", .handle = console_get_settings},
    {"PUT", "/api/settings", console_save_settings, .max_body_bytes = CONFIG_MAX_BYTES},
    {"GET", "/api/audit", .handle = console_search_audit_log},
    {"GET", "/*", console_get_page, .is_page = true},
    {},
};

HttpApplication console_create_application(Console *console)
{
    return (HttpApplication){.routes = ROUTES,
                             .authenticate = auth_check_request,
                             .not_found_hint = "See docs/console.md for the list of requests.",
                             .context = console};
}

/* handlers.h: the callbacks of the routes in routes.c. docs/console.md describes each request. */
#ifndef CONSOLE_HANDLERS_H
#define CONSOLE_HANDLERS_H

#include "http/router.h"

constexpr size_t CONVERSATIONS_MAX_BYTES = 2 << 20;

HttpHandler console_get_page, console_get_change_version, console_search_audit_log;
HttpHandler console_call_tool, console_export_rows;
HttpHandler console_list_approvals, console_apply_approval, console_reject_approval;
HttpHandler console_get_settings, console_save_settings;
HttpHandler console_get_conversations, console_save_conversations;
HttpHandler console_open_database, console_create_database;

HttpHandler console_start_ask, console_answer_prompt;
/* Declines the pending prompt, and any later one, of the ask that `exchange` started. */
void console_detach_ask(HttpExchange *exchange);

/* Appends `chunk` to a temporary file. Fails with READ_ONLY or BAD_FILE. */
[[nodiscard]] bool console_receive_upload(HttpExchange *exchange, const char *chunk, size_t length,
                                          Error *err);
HttpHandler console_finish_upload;
/* Removes the temporary file if it still exists. */
void console_discard_upload(HttpExchange *exchange);

#endif

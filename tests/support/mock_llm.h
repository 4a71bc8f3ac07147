/* mock_llm.h: a loopback HTTP server that sends queued responses in a provider's documented format.
 */
#ifndef SUPPORT_MOCK_LLM_H
#define SUPPORT_MOCK_LLM_H

#include "support/support.h"

typedef struct MockLlm MockLlm;

/* Starts a server that stops when the test ends. Sets every provider's base URL to it and API key
 * to MOCK_KEY, and sets LLM_PROVIDER to `provider`. */
#define MOCK_KEY "test-key-5f0c2a91"
MockLlm *mock_start(const char *provider);

/* Like mock_start(), but connections to the port are refused. */
MockLlm *mock_start_unreachable(const char *provider);

const char *mock_get_url(const MockLlm *mock);

/* Both append a response to the queue. The last response is repeated. Each line of `headers` ends
 * with CRLF. */
void mock_add_response(MockLlm *mock, int status, const char *headers, const char *body);
void mock_add_reply(MockLlm *mock, const char *reply);

/* Returns a response body that streams `reply` and ends with `stop_reason`. If that is nullptr, the
 * stream is incomplete. */
const char *mock_format_stream(const char *provider, const char *reply, const char *stop_reason);

size_t mock_get_request_count(MockLlm *mock);
const char *mock_get_request(MockLlm *mock, size_t index); /* The request line, headers and body. */
const cJSON *mock_get_request_body(MockLlm *mock, size_t index);

#endif

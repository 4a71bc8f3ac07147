/* stdio_transport.h: serves one McpSession on stdin and stdout, one message per line. */
#ifndef MCP_STDIO_TRANSPORT_H
#define MCP_STDIO_TRANSPORT_H

#include "config/settings.h"

/* Runs until stdin has ended and every request has been answered. Returns the exit status. */
int mcp_serve_stdio(const Settings *settings);

#endif

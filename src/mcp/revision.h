/* revision.h: the revisions of MCP. Up to 2025-11-25, a client starts with `initialize`, and the
 * server may send it requests. From 2026-07-28 the protocol is stateless: each request describes
 * the client in its `_meta`. */
#ifndef MCP_REVISION_H
#define MCP_REVISION_H

typedef enum {
    REVISION_NONE,
    REVISION_2024_11_05,
    REVISION_2025_03_26, /* The last with batches; the first with `message` in progress. */
    REVISION_2025_06_18, /* The first with elicitation. */
    REVISION_2025_11_25,
    REVISION_STATELESS, /* 2026-07-28. */
} Revision;

#define META_KEY(name) "io.modelcontextprotocol/" name

#endif

/* ask.h: the registry of running plain-language requests. */
#ifndef CONSOLE_ASK_H
#define CONSOLE_ASK_H

typedef struct AskRegistry AskRegistry;

/* The caller passes the result to ask_registry_free(). */
AskRegistry *ask_registry_new(void);

/* Waits until every task has finished. Stop the HTTP server first, which cancels their reads and
 * declines their prompts. */
void ask_registry_free(AskRegistry *registry);

#endif

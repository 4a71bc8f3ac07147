/* page.h: the files under page/, which the `embed` script compiles into the binary. */
#ifndef CONSOLE_PAGE_H
#define CONSOLE_PAGE_H

#include <stddef.h>

typedef struct {
    const char *name;
    const unsigned char *bytes; /* NUL-terminated. */
    size_t length;
} PageFile;

/* Terminated by {}. */
extern const PageFile page_files[];

#endif

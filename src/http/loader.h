/* loader.h: libmicrohttpd, loaded at run time so that other commands do not depend on it. */
#ifndef HTTP_LOADER_H
#define HTTP_LOADER_H

#include "base/error.h"

#include <microhttpd.h>

#define MHD_FUNCTIONS(X)             \
    X(start_daemon)                  \
    X(stop_daemon)                   \
    X(get_daemon_info)               \
    X(get_connection_info)           \
    X(set_connection_option)         \
    X(lookup_connection_value)       \
    X(create_response_from_buffer)   \
    X(create_response_from_callback) \
    X(add_response_header)           \
    X(queue_response)                \
    X(destroy_response)
#define MHD_AS_POINTER(name) typeof(MHD_##name) *(name);

typedef struct {
    MHD_FUNCTIONS(MHD_AS_POINTER)
} MicrohttpdFunctions;

/* Valid after http_load_library() has succeeded. */
extern MicrohttpdFunctions mhd;

/* Fails with UNAVAILABLE. Not thread-safe. */
[[nodiscard]] bool http_load_library(Error *err);

#endif

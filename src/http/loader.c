#include "loader.h"

#include "base/library.h"

#define AS_LIBRARY_FUNCTION(name) {"MHD_" #name, &mhd.name},

MicrohttpdFunctions mhd;

static const Library LIBMICROHTTPD = {
    .file_names = (const char *const[]){"libmicrohttpd.so.12", "libmicrohttpd.12.dylib",
                                        "/opt/homebrew/lib/libmicrohttpd.12.dylib", nullptr},
    .functions = (const LibraryFunction[]){MHD_FUNCTIONS(AS_LIBRARY_FUNCTION){}},
    .install_hint = "Install your system's libmicrohttpd package, which the HTTP server requires.",
};

bool http_load_library(Error *err)
{
    return library_load(&LIBMICROHTTPD, err);
}

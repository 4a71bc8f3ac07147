/* log.h: writes one line per event to stderr. LOG_LEVEL sets the minimum level. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/error.h"

typedef enum { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR } LogLevel;

void log_write(LogLevel level, const char *format, ...) PRINTF_LIKE(2, 3);

#endif

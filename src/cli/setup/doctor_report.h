/* doctor_report.h: the state and output that the checks of `localdb doctor` share. */
#ifndef CLI_SETUP_DOCTOR_REPORT_H
#define CLI_SETUP_DOCTOR_REPORT_H

#include "base/printer.h"
#include "config/settings.h"

typedef enum { SEVERITY_OK, SEVERITY_NOTE, SEVERITY_PROBLEM } Severity;

typedef struct {
    Printer printer;
    Arena arena;
    Settings settings;
    size_t problem_count;
} Doctor;

/* Prints one check result, and `hint` below it unless it is nullptr. Counts SEVERITY_PROBLEM. */
void doctor_report(Doctor *doctor, Severity severity, const char *hint, const char *format, ...)
    PRINTF_LIKE(4, 5);

#endif

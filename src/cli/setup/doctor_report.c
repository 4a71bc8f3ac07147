#include "doctor_report.h"

void doctor_report(Doctor *doctor, Severity severity, const char *hint, const char *format, ...)
{
    static const struct {
        const char *name;
        Style style;
    } labels[] = {[SEVERITY_OK] = {"ok", STYLE_GREEN},
                  [SEVERITY_NOTE] = {"note", STYLE_YELLOW},
                  [SEVERITY_PROBLEM] = {"problem", STYLE_RED}};
    Buffer message = {};
    va_list arguments;

    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    printer_format(&doctor->printer, labels[severity].style, "%-9s", labels[severity].name);
    printer_format_line(&doctor->printer, STYLE_PLAIN, "%s", buffer_get_string(&message));
    if (hint)
        printer_format_line(&doctor->printer, STYLE_PLAIN, "%9s%s", "", hint);
    printer_flush(&doctor->printer);
    doctor->problem_count += severity == SEVERITY_PROBLEM;
    buffer_free(&message);
}

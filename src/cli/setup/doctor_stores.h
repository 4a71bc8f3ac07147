#ifndef CLI_SETUP_DOCTOR_STORES_H
#define CLI_SETUP_DOCTOR_STORES_H

#include "doctor_report.h"

/* Checks the configuration file, the databases that it or the paths specify, and their stores.
 * Without explicit paths, checks every store in the data directory. */
void doctor_check_databases(Doctor *doctor);

#endif

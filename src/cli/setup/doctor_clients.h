#ifndef CLI_SETUP_DOCTOR_CLIENTS_H
#define CLI_SETUP_DOCTOR_CLIENTS_H

#include "doctor_report.h"

/* Checks the localdb entries in the default configuration file of each MCP client. */
void doctor_check_clients(Doctor *doctor);

#endif

/* serial_suite.h: runs a range of seeds, shrinks each failing case, and prints the totals. */
#ifndef SUPPORT_SERIAL_SUITE_H
#define SUPPORT_SERIAL_SUITE_H

#include "support/serial_runner.h"

/* Runs `check` on each selected seed that belongs to `scenario`, and fails the test if a property
 * does not hold. Call it from a SCRATCH_TEST; it periodically replaces the scratch directory. */
void serial_run_scenario(Scenario scenario, void (*check)(Runner *));

#endif

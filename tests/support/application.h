/* application.h: simulates an application that uses the bank's database without localdb. It waits
 * for a lock with SQLite's default busy handler for five seconds, and a failed commit fails the
 * test. */
#ifndef SUPPORT_APPLICATION_H
#define SUPPORT_APPLICATION_H

#include "support/bank.h"

/* Opens `path`, commits one transfer, and closes it. */
void application_commit_once(const char *path);

/* Switches "a.db" to rollback mode. Returns false while another connection has the WAL open. */
bool application_leave_wal(void);

/* Commits, rolls back, checkpoints and reconnects until bank->should_stop. If `with_maintenance` is
 * true, also vacuums and changes the journal mode. */
void application_run(bool with_maintenance);

#endif

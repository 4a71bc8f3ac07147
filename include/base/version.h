#ifndef BASE_VERSION_H
#define BASE_VERSION_H

#define LOCALDB_VERSION "0.1.0"
#define LOCALDB_DATE "2027-01-02" /* The release date, for the man page. */

#endif

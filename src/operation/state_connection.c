#include "operation/state_connection.h"

#include "db/vfs/overlay.h"

bool state_connection_open(StateConnection *connection, Store *store, StateId state, Error *err)
{
    return (!state || state_open(&connection->pages, store, state, err)) &&
           overlay_open_reader(&connection->db,
                               state ? connection->pages : pages_get_empty_source(), err);
}

void state_connection_close(StateConnection *connection)
{
    sqlite3_close(connection->db);
    state_close(connection->pages);
    *connection = (StateConnection){};
}

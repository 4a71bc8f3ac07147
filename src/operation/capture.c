#include "capture.h"

#include "repository_private.h"

bool repository_capture(StateId *out, Repository *repo, CaptureMode mode, Error *err)
{
    StateId head;
    return capture_database(out ? out : &head, repo->store, &repo->database, mode, err);
}

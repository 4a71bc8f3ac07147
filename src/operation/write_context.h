/* write_context.h: the state of one edit in the write pipeline. */
#ifndef OPERATION_WRITE_CONTEXT_H
#define OPERATION_WRITE_CONTEXT_H

#include "operation/edit.h"
#include "repository_private.h"

typedef struct {
    Repository *repo;
    Edit *edit;
    const WriteOptions *options;
    WriteResult *result;
    TouchedKeys touched;
} WriteContext;

#endif

/* conflict_fingerprint.h: identifies the conflicts that an undo or a merge reported, so that a
 * later `resolve` or `strategy` applies only to those. These types contain no pointers. */
#ifndef OPERATION_CONFLICT_FINGERPRINT_H
#define OPERATION_CONFLICT_FINGERPRINT_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t conflicts_hash; /* 0 if there was no conflict. */
    uint64_t states_hash;    /* Of the merged states. Equal states have equal conflicts. */
    uint32_t resolution;     /* The Resolution and the MergeStrategy of the call. */
    uint32_t strategy;
} ConflictFingerprint;

/* A `resolve` can fail with further conflicts, which omit those that it resolved. The first and the
 * latest report of such a sequence are therefore both retained. */
typedef struct {
    ConflictFingerprint items[2];
    size_t count;
} ConflictFingerprints;

#endif

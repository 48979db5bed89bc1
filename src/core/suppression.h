/* The primitive behind non-maximum suppression. This file is compiled as C and by NVRTC, so it includes nothing: its
 * reader supplies the integer types and bool. */
#ifndef TALLOW_CORE_SUPPRESSION_H
#define TALLOW_CORE_SUPPRESSION_H

/* Goes through boxes in order, and keeps each unless a kept one before it, of its group, has an intersection over union
 * with it above the threshold. */
typedef struct suppression_args {
    int dtype; /* float32 or float64 */
    int64_t count;
    double threshold;      /* which the dtype holds exactly */
    const void *edges;     /* four dense rows: left, top, right and bottom */
    const int64_t *groups; /* rising, or a null pointer if all are in one */
    bool *kept;
} suppression_args;

#endif

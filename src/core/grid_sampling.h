/* How images are sampled at a grid. This is compiled as C and as CUDA. */
#ifndef TALLOW_CORE_GRID_SAMPLING_H
#define TALLOW_CORE_GRID_SAMPLING_H

enum { GRID_NEAREST, GRID_LINEAR, GRID_CUBIC }; /* each has 2^mode taps along a dimension */
enum { GRID_ZEROS, GRID_BORDER, GRID_REFLECTION };

/* The lists follow a point's coordinates, so the width comes first. */
typedef struct {
    int mode, padding, align_corners, dims;
    int size[3];   /* of an image */
    int orders[3]; /* the sample's derivative by each coordinate, of this order, takes its place */
} grid_sampling;

#endif

/* Distances between all pairs of points. core/distance.h says what is computed. Both sets are (..., count, width), of
 * one batch and of float32 or float64, and there is at least one pair and one coordinate. */
#ifndef TALLOW_EXEC_DISTANCE_H
#define TALLOW_EXEC_DISTANCE_H

#include "core/tensor.h"

#include "core/distance.h"

tl_tensor *exec_distances(tl_ints size, tl_tensor *points, tl_tensor *others, double order, pair_order pairs);
tl_tensor *exec_distance_grad(tl_tensor *points, tl_tensor *others, double order, pair_order pairs,
                              tl_tensor *distances, tl_tensor *grads);

#endif

/* Sampling images at a grid. The taps of a few points are listed, and then serve each channel in turn. */
#ifndef TALLOW_CPU_SIMD_GRID_H
#define TALLOW_CPU_SIMD_GRID_H

#include "core/integer.h"
#include "cpu/grid_loops.h"
#include "cpu/scalar_functions.h"

enum { GRID_POINTS = 128, MOST_CORNERS = 16 };
#include "core/grid_math.h"

/* A tap that is outside still has the offset of some pixel, so that nothing needs a branch. */
typedef struct {
    int64_t offsets[GRID_POINTS];
    real weights[GRID_POINTS], inside[GRID_POINTS];
} corner_taps;

/* Each dimension multiplies the corners that there are so far. The last are made first, from those that still stand. */
static void list_corners(const grid_args *a, const real *grid, int count, corner_taps *corners) {
    const grid_sampling s = a->how;
    for (int i = 0; i < GRID_POINTS; i++) {
        corners->offsets[i] = 0;
        corners->weights[i] = corners->inside[i] = 1;
    }
    int64_t stride = a->interleaved ? a->channels : 1;
    for (int d = 0, made = 1; d < s.dims; stride *= s.size[d++], made <<= s.mode) {
        real coordinates[GRID_POINTS];
        axis_taps axis;
        copy_loop_for(sizeof(real))(&(strided_rows){coordinates, 0, 1}, &(strided_rows){(void *)(grid + d), 0, s.dims},
                                    1, count);
        for (int i = count; i < GRID_POINTS; i++) coordinates[i] = 0;
        list_axis(&s, s.mode, d, coordinates, &axis);
        for (int corner = (made << s.mode) - 1; corner >= 0; corner--) {
            const corner_taps *from = &corners[corner % made];
            const int *places = axis.places[corner / made];
            const real *weights = axis.weights[corner / made];
#pragma omp simd
            for (int i = 0; i < GRID_POINTS; i++) {
                real inside = from->inside[i];
                corners[corner].offsets[i] = from->offsets[i] + (places[i] < 0 ? 0 : places[i]) * stride;
                corners[corner].weights[i] = from->weights[i] * weights[i];
                corners[corner].inside[i] = places[i] < 0 ? 0 : inside;
            }
        }
    }
}

static void sample_plane(const corner_taps *corners, int corner_count, const real *plane, real *samples, int count) {
    real spare[GRID_POINTS], pixels[GRID_POINTS], *sums = count == GRID_POINTS ? samples : spare;
    for (const corner_taps *taps = corners; taps < corners + corner_count; taps++) {
#pragma GCC unroll 8
        for (int i = 0; i < GRID_POINTS; i++) pixels[i] = plane[taps->offsets[i]];
#pragma omp simd
        for (int i = 0; i < GRID_POINTS; i++)
            sums[i] = mul_add(taps->weights[i], taps->inside[i] != 0 ? pixels[i] : 0, taps == corners ? 0 : sums[i]);
    }
    if (sums == spare) memcpy(samples, spare, count * sizeof(real));
}

static void spread_plane(const corner_taps *corners, int corner_count, real *plane, const real *samples, int count) {
    real values[GRID_POINTS] = {0}, terms[GRID_POINTS];
    memcpy(values, samples, count * sizeof(real));
    for (const corner_taps *taps = corners; taps < corners + corner_count; taps++) {
        for (int i = 0; i < GRID_POINTS; i++) {
            real term = taps->weights[i] * values[i];
            terms[i] = taps->inside[i] != 0 ? term : 0;
        }
#pragma GCC unroll 4
        for (int i = 0; i < count; i++) plane[taps->offsets[i]] += terms[i];
    }
}

static void sample_part(const grid_args *a, grid_part part) {
    corner_taps corners[MOST_CORNERS];
    const int corner_count = 1 << a->how.mode * a->how.dims;
    for (int64_t point = part.first_point; point < part.end_point; point += GRID_POINTS) {
        int count = (int)min64(GRID_POINTS, part.end_point - point);
        list_corners(a, (const real *)a->grid + (part.image * a->points + point) * a->how.dims, count, corners);
        for (int64_t c = part.first_channel; c < part.end_channel; c++) {
            real *plane =
                (real *)a->images + part.image * a->channels * a->pixels + c * (a->interleaved ? 1 : a->pixels);
            real *samples = (real *)a->samples + (part.image * a->channels + c) * a->points + point;
            if (a->spreads)
                spread_plane(corners, corner_count, plane, samples, count);
            else
                sample_plane(corners, corner_count, plane, samples, count);
        }
    }
}

#endif

/* Copies half spectra, which are pairs of T. A column that is its own mirror image becomes the mean of itself and that
 * image conjugated, so that it is one that a real signal could have given. */
#include "layout.cuh"

ENTRY(THREADS)(spectrum_job job) {
    wait_for_earlier_kernels();
    index_t i = (index_t)blockIdx.x * THREADS + threadIdx.x, array = i;
    if (i >= job.count) return;
    index_t column = split_off(array, job.columns);
    const T *in = (const T *)job.in;
    T re = in[2 * i], im = in[2 * i + 1];
    if (column == 0 || 2 * column == job.length) {
        index_t rows = job.rows.value, planes = job.planes.value;
        index_t row = split_off(array, job.rows);
        index_t plane = split_off(array, job.planes);
        index_t line = (array * planes + (plane ? planes - plane : 0)) * rows + (row ? rows - row : 0);
        index_t mirror = line * (index_t)job.columns.value + column;
        re = re / 2 + in[2 * mirror] / 2;
        im = mirror == i ? 0 : im / 2 - in[2 * mirror + 1] / 2;
    }
    ((T *)job.out)[2 * i] = re;
    ((T *)job.out)[2 * i + 1] = im;
}

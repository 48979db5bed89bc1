/* Copies a batch of matrices of T whose source and destination run in different directions. A block turns one tile in
 * shared memory, so that both sides see neighbouring addresses. The layout has BATCH_DIMS dimensions. */
#include "layout.cuh"

enum { SOURCE, DESTINATION, TILE = TRANSPOSE_TILE, TILE_STEP = THREADS / TILE };

ENTRY(THREADS)(transpose_grid grid, layout<0, BATCH_DIMS, 2> batches) {
    wait_for_earlier_kernels();
    __shared__ T
        tile[TILE][TILE + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)]; /* the padding spreads a column over the banks */
    index_t batch = blockIdx.x;
    index_t along = split_off(batch, grid.tiles_along) * TILE, across = split_off(batch, grid.tiles_across) * TILE;
    index_t along_left = (index_t)grid.along - along, across_left = (index_t)grid.across - across;
    index_t from_stride = grid.source_stride, to_stride = grid.destination_stride;
    const T *from = batches.element<T>(SOURCE, 0, batch) + across * from_stride + along;
    T *to = batches.element<T>(DESTINATION, 0, batch) + along * to_stride + across;
    uint32_t x = threadIdx.x % TILE, top = threadIdx.x / TILE;

    UNROLLED for (int i = 0; i < TILE / TILE_STEP; i++) {
        uint32_t y = top + i * TILE_STEP;
        if (y < across_left && x < along_left) tile[y][x] = from[y * from_stride + x];
    }
    __syncthreads();
    UNROLLED for (int i = 0; i < TILE / TILE_STEP; i++) {
        uint32_t y = top + i * TILE_STEP;
        if (y < along_left && x < across_left) to[y * to_stride + x] = tile[x][y];
    }
}

/* Products of matrices of integers or booleans T, which cuBLAS does not have. A block makes one tile. */
#include "prelude.cuh"

enum { TILE = MATMUL_TILE };

ENTRY(TILE *TILE)(matmul_job job) {
    wait_for_earlier_kernels();
    __shared__ T a_tile[TILE][TILE], b_tile[TILE][TILE];
    int64_t tiles_down = (job.m + TILE - 1) / TILE, tiles_across = (job.n + TILE - 1) / TILE;
    int x = threadIdx.x % TILE, y = threadIdx.x / TILE;
    int64_t column = blockIdx.x % tiles_across * TILE + x, row = blockIdx.x / tiles_across % tiles_down * TILE + y;
    int64_t batch = blockIdx.x / tiles_across / tiles_down;
    const T *a = (const T *)job.a + batch * job.a_stride[0] + row * job.a_stride[1];
    const T *b = (const T *)job.b + batch * job.b_stride[0] + column * job.b_stride[2];

    uint64_t sum = 0;
    for (int64_t first = 0; first < job.k; first += TILE) {
        a_tile[y][x] = row < job.m && first + x < job.k ? a[(first + x) * job.a_stride[2]] : T();
        b_tile[y][x] = column < job.n && first + y < job.k ? b[(first + y) * job.b_stride[1]] : T();
        __syncthreads();
        for (int i = 0; i < TILE; i++) sum += (uint64_t)widen(a_tile[y][i]) * (uint64_t)widen(b_tile[i][x]);
        __syncthreads();
    }
    if (row >= job.m || column >= job.n) return;
    if (job.bias) sum += widen(((const T *)job.bias)[column]);
    ((T *)job.out)[(batch * job.m + row) * job.n + column] = cast<T>((int64_t)sum);
}

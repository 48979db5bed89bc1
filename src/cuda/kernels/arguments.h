/* What the host hands to the kernels. This file is compiled as C and by NVRTC, so it includes nothing: its reader
 * supplies the integer types. */
#ifndef TALLOW_CUDA_KERNELS_ARGUMENTS_H
#define TALLOW_CUDA_KERNELS_ARGUMENTS_H

enum {
    WARP = 32,
    THREADS = 256,        /* in a block, unless a kernel says otherwise */
    COLUMN_THREADS = 512, /* in a block that reduces down columns */
    REDUCE_LANES = 8,    /* neighbours that a reducing thread takes at once, whatever their dtype: it fixes the order */
    SORT_TILE = 2048,    /* elements that a block sorts in shared memory */
    MERGE_STRETCH = 8,   /* elements that a thread merges */
    LIST_WORDS = 6 * 64, /* an optimizer's four operands for each of a whole list */
    TRANSPOSE_TILE = 64,
    MATMUL_TILE = 16,
};

/* For n below 2^31, n / value is (the high word of n * magic, plus n) >> shift. */
typedef struct {
    uint64_t value;
    uint32_t magic, shift;
} divisor;

/* A map's threads stand in rows of `width`. Each of the first row_step rows of them takes every row_step-th row. */
typedef struct {
    uint64_t rows, columns, row_step;
    divisor width;
} map_grid;

/* gridDim.y blocks share each run. If there are several, they meet in `partials`, and `arrivals`, a counter for each
 * blockIdx.x that is 0 between launches, finds the last of them. */
typedef struct {
    uint64_t rows, columns;
    void *partials;
    uint32_t *arrivals;
    uint32_t log_width; /* of the threads that share a row, or of the columns that a block takes */
} reduce_grid;

/* An item of a list has the blocks from its first to the next item's. In the table its operands' addresses follow it.
 */
typedef struct {
    uint64_t length;
    uint32_t first_block, log_width;
} list_item;

typedef struct {
    reduce_grid grid; /* only its partials and arrivals count */
    uint64_t count, words[LIST_WORDS];
} list_table;

/* The source is (across, along) with unit stride along; the destination has unit stride across. */
typedef struct {
    uint64_t across, along, source_stride, destination_stride;
    divisor tiles_across, tiles_along;
} transpose_grid;

typedef struct {
    uint64_t lines, length, inner, chunks, chunk_length;
    const void *in;
    void *out, *totals;
    int64_t *positions;
    uint32_t totals_only;
} scan_job;

/* With a run_length of 0, sorts pieces of 2^log_piece elements; else merges pairs of sorted runs. */
typedef struct {
    uint64_t rows, length, run_length;
    const void *in;
    const int64_t *in_positions;
    void *out;
    int64_t *positions;
    uint32_t log_piece, descending;
} sort_job;

typedef struct {
    uint64_t rows, columns;
    const void *in;
    void *out, *peak, *total;
    uint32_t log_width, logarithm;
} softmax_job;

/* Where kernels leave the first bad index, in memory that the host reads. `status` is written last. */
typedef struct {
    int64_t index, bound;
    int32_t dim, status;
} index_fault;

/* The ways in which index.cu scatters: IN_PACKS and PRIVATELY only add. */
enum { DIRECTLY, IN_ORDER, IN_PACKS, PRIVATELY };
enum { PRIVATE_SUMS = 3000 };

/* The constants of a load that gathers. */
typedef struct {
    int64_t bound, stride;
    uint8_t wrap, dim, status;
    index_fault *fault;
    uint32_t *fault_taken;
} lookup_job;

typedef struct {
    uint64_t count;
    index_fault *fault;
    uint32_t *fault_taken;
    int64_t *targets;     /* of an ordered scatter: the table's offset for each position, later sorted */
    const int64_t *order; /* and the position that each sorted target came from */
    int64_t origin;       /* the offset in the table from which negative strides count down */
    int32_t wrap, status, in_bands;
    struct {
        int64_t bound, table_stride, dim;
    } indices[8];
} index_job;

typedef struct {
    uint64_t seed, counter, count;
    double a, b;
    int64_t low;
    uint64_t range;
    void *out;
    const uint64_t *start; /* in a graph: the seed, and what `counter` counts from */
} random_job;

typedef struct {
    int64_t in[3], out[3], kernel[3], stride[3], padding[3], dilation[3];
} window_shape;

/* `sizes` are those of the array that is written: depth, height, width, and the channels in packs. */
typedef struct {
    window_shape window;
    divisor sizes[4];
    uint64_t count;
    int64_t fixed_divisor, count_padding;
    void *x, *y;
    int64_t *positions;
} pool_job;

typedef struct {
    window_shape window;
    int64_t batch, in_channels, out_channels, groups, count;
    void *x, *w, *y;
} conv_job;

typedef struct {
    window_shape window;
    int64_t channels, groups, rows, count;
    const void *from;
    void *to;
} unfold_job;

typedef struct {
    int64_t m, n, k, a_stride[3], b_stride[3];
    const void *a, *b, *bias;
    void *out;
} matmul_job;

/* `count` complex numbers, as arrays of (planes, rows, columns), where the columns are half a spectrum of `length`. */
typedef struct {
    uint64_t count, length;
    divisor columns, rows, planes;
    const void *in;
    void *out;
} spectrum_job;

#endif

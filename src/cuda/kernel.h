/* Kernels: compiled by NVRTC for the GPU in hand when they are first needed, kept in memory and on disk, and launched.
 *
 * A kernel's source is a few generated lines that include the files of src/cuda/kernels. */
#ifndef TALLOW_CUDA_KERNEL_H
#define TALLOW_CUDA_KERNEL_H

#include <stdio.h>

#include "cuda/device.h"

enum { KERNEL_NAME_BYTES = 96, MAX_GRID_Y = 65535 };

typedef struct {
    CUfunction function;
    int threads;         /* in a block */
    int shared_bytes;    /* of its `extern __shared__` array */
    int resident_blocks; /* that the whole device runs at once */
    bool starts_early;   /* before the kernel ahead of it in the stream has finished */
    atomic_bool is_made; /* until then another thread is compiling it, and there is no function or count of blocks */
    char *failure;       /* why that went wrong, or NULL */
} kernel;

/* Writes the source that a key stands for, beginning with write_heading, and names its entry. */
typedef void (*source_writer)(FILE *source, char name[KERNEL_NAME_BYTES], const void *key);
void write_heading(FILE *source, const char *name, bool wide);

typedef struct {
    source_writer write;
    int threads, shared_bytes;
} kernel_kind;

/* The name of a dtype in a kernel. */
const char *kernel_type(tl_dtype dtype);

/* Finds the kernel of a key, which begins with a pointer that no other writer's key does, or gives NULL and a failure.
 * It makes the device current. A kernel that must be compiled is given at once, while another thread makes it. Its
 * launch waits for that, and the caller runs on, so the kernels of a first step compile side by side. */
const kernel *kernel_get_soon(tl_stream *stream, const void *key, size_t key_bytes, kernel_kind kind);

/* Waits until it is made, and fails if it could not be. */
tl_status await_kernel(const kernel *code);

/* ARGUMENTS(ARG(grid), ...) lists the entry's parameters, which are copied. A layout's may end in UNUSED_WORDS more. */
typedef struct {
    const void *data;
    size_t bytes;
} argument;

enum { MOST_ARGUMENTS = 3, MOST_ARGUMENT_BYTES = 9216, UNUSED_WORDS = 2 + TL_MAX_DIMS };
#define ARGUMENTS(...) ((const argument[MOST_ARGUMENTS]){__VA_ARGS__})
#define ARG(variable) \
    { &(variable), sizeof(variable) }

tl_status kernel_launch(tl_stream *stream, const kernel *code, int64_t blocks_x, int64_t blocks_y,
                        const argument *arguments);

/* A kernel that is one file, and the names that it is compiled with. The texts are string literals. */
typedef struct {
    const char *name; /* of the entry, and with .cu of the file */
    const char *op;   /* OP, unless it is NULL */
    tl_dtype dtype;   /* T */
    int wide;         /* whether index_t has 64 bits */
    struct {
        const char *name;
        int64_t value;
    } numbers[5];
} recipe;

/* Launches enough blocks for so many threads. A block has THREADS, or the number called BLOCK. */
tl_status run_recipe(tl_stream *stream, const recipe *what, int64_t threads, const argument *arguments);

/* Whether a count or an offset is too large for 32-bit index arithmetic, which leaves room to step past the end. */
static inline bool is_wide(int64_t largest) { return largest >= INT32_MAX - (1 << 24); }

static inline int ceil_log2(int64_t value) { return value <= 1 ? 0 : 64 - __builtin_clzll(value - 1); }

static inline divisor divisor_of(int64_t value) {
    int shift = ceil_log2(value);
    uint64_t magic = shift < 32 ? ((((uint64_t)1 << shift) - value) << 32) / value + 1 : 0;
    return (divisor){value, (uint32_t)magic, shift};
}

/* A dtype of that size, for kernels that only move elements. */
static inline tl_dtype dtype_of_size(int64_t bytes) {
    return bytes == 1   ? TL_UINT8
           : bytes == 2 ? TL_INT16
           : bytes == 4 ? TL_INT32
           : bytes == 8 ? TL_INT64
                        : TL_COMPLEX128;
}

static inline window_shape shape_of_window(const window *from) {
    window_shape shape;
    _Static_assert(sizeof shape == sizeof *from, "the two have the same members");
    memcpy(&shape, from, sizeof shape);
    return shape;
}

#endif

/* Maps and reduces: how their operands are accessed, what their kernels are compiled for, and their arguments. */
#ifndef TALLOW_CUDA_PROGRAM_H
#define TALLOW_CUDA_PROGRAM_H

#include "cuda/kernel.h"

/* As `access` in kernels/program.cuh. */
typedef enum { ACCESS_STRIDED, ACCESS_DENSE, ACCESS_BROADCAST } access_kind;

/* What one program is compiled for, besides its steps. It holds no size, address or number. */
typedef struct {
    uint8_t row_dims, column_dims, operand_count, step_count;
    uint8_t lanes;  /* the columns that a thread takes at once */
    uint8_t unroll; /* how many sets of them it loads together */
    bool ragged;    /* whether lanes can lie past a row's end */
    bool spread;    /* whether they lie far apart */
    uint8_t access[MAX_OPERANDS];
    bool fixed[MAX_OPERANDS]; /* whether an operand stays the same as a thread moves on */
} program_form;

/* The key of a generated kernel. A map has only a front. */
typedef struct {
    const char *name; /* of the file that runs it, without .cu */
    bool wide;
    uint8_t reduction_count;
    reduced_step reductions[MAX_REDUCTIONS];
    program_form front, back;
    step steps[2 * MAX_STEPS]; /* the front's, then the back's */
} program_key;

/* Zeroes all but the steps. */
static inline void start_key(program_key *key, const char *name) {
    memset(key, 0, offsetof(program_key, steps));
    key->name = name;
}

/* Starts a form for the first `ndim` dimensions of `args`, with one lane. Fails for a dtype that has no arithmetic. */
tl_status start_form(program_form *form, const map_args *args, int row_dims, int ndim);

/* Gives the form `lanes` neighbouring columns, for threads that move down the rows or else along them. */
void choose_access(program_form *form, const map_args *args, int lanes, bool down);

/* Sets the unrolling that keeps about `bytes` of a thread's loads in flight, within a bound on the code's length. */
void choose_unroll(program_form *form, const map_args *args, int bytes);

/* Completes the key with the steps, and finds its kernel as kernel_get does. `back` may be NULL. */
const kernel *program_kernel(tl_stream *stream, program_key *key, const map_args *front, const map_args *back,
                             int threads);

/* source.c: the source_writer of a program_key. */
void write_program(FILE *source, char name[KERNEL_NAME_BYTES], const void *key);

/* The bytes of a `layout` of kernels/layout.cuh. */
typedef struct {
    uint64_t words[2 * TL_MAX_DIMS + MAX_OPERANDS * (1 + TL_MAX_DIMS) + MAX_STEPS];
    int count;
    bool wide; /* whether it needs 64-bit index arithmetic */
} layout_words;

#define LAYOUT_ARG(layout) \
    { (layout).words, (layout).count * sizeof(uint64_t) }

/* The sizes come first, then each operand. */
void layout_start(layout_words *layout, int ndim, const int64_t *size);
void layout_add(layout_words *layout, int ndim, const int64_t *size, const operand *added);

/* All of that for a program, and then a constant for each of its steps that has one. */
void layout_program(layout_words *layout, const map_args *args, int ndim);

#endif

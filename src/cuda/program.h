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
    bool resident;  /* whether one such step takes all that the thread has of a row */
    uint8_t access[MAX_OPERANDS];
    bool fixed[MAX_OPERANDS];           /* whether an operand stays the same as a thread moves on */
    uint8_t twin[MAX_OPERANDS];         /* the name under which a thread keeps an operand from phase to phase, or 0 */
    uint8_t unstored[MAX_OPERANDS / 8]; /* a bit for each that is only kept so */
} program_form;

/* What one map or reduce of a generated kernel is compiled for. A map has only a front. */
typedef struct {
    uint8_t reduction_count;
    reduced_step reductions[MAX_REDUCTIONS];
    program_form front, back;
    step steps[]; /* the front's, then the back's */
} pass_key;

static inline size_t pass_key_bytes(const pass_key *pass) {
    return sizeof *pass + (pass->front.step_count + pass->back.step_count) * sizeof(step);
}

/* The key of a generated kernel, which ends with those of its passes. */
typedef struct {
    const char *name; /* of the file that runs it, without .cu */
    uint16_t wide, bytes;
    uint8_t passes[MAX_PHASES * (sizeof(pass_key) + sizeof(step[2 * MAX_STEPS]))];
} program_key;

static inline void start_key(program_key *key, const char *name) {
    key->name = name;
    key->wide = key->bytes = 0;
}

/* Appends a pass with these steps, whose forms are yet to be started. `back` may be NULL. */
pass_key *add_pass(program_key *key, const map_args *front, const map_args *back);

/* Starts a form for the first `ndim` dimensions of `args`, with one lane. Fails for a dtype that has no arithmetic. */
tl_status start_form(program_form *form, const map_args *args, int row_dims, int ndim);

/* Gives the form `lanes` neighbouring columns, for threads that move down the rows or else along them. */
void choose_access(program_form *form, const map_args *args, int lanes, bool down);

/* Puts a thread's lanes far apart, so that neighbouring threads take neighbouring elements. */
void spread_lanes(program_form *form);

/* Sets the unrolling that keeps about `bytes` of a thread's loads in flight, within a bound on the code's length. */
void choose_unroll(program_form *form, const map_args *args, int bytes);

/* As kernel_get_soon. */
const kernel *program_kernel(tl_stream *stream, const program_key *key, int threads);

/* map.c: appends the pass of a map that runs by itself or in a list. NULL on failure. */
pass_key *add_map_pass(program_key *key, const map_args *args);

/* reduce.c: the same for a reduce, whose front has `row_dims` of the first `ndim` dimensions for its rows. */
pass_key *add_reduce_pass(program_key *key, const reduce_args *args, int row_dims, int ndim, bool along_rows);

/* The grid of blocks, of which each column shares its runs, and reduce_grid's log_width. */
typedef struct {
    int64_t blocks, splits;
    int log_width;
} sharing;

sharing share_rows(const tl_stream *stream, int64_t rows, int64_t columns);

/* Fills in the places where the blocks of split runs meet, with room for so many results of single reductions. */
tl_status make_meeting_place(tl_stream *stream, int64_t results, block *partials, reduce_grid *grid);

/* source.c: the source_writer of a program_key. */
void write_program(FILE *source, char name[KERNEL_NAME_BYTES], const void *key);

/* The bytes of a `layout` of kernels/layout.cuh. */
typedef struct {
    uint64_t words[2 * TL_MAX_DIMS + MAX_OPERANDS * (1 + TL_MAX_DIMS) + 2 * MAX_CONSTANTS];
    int count;
    bool wide; /* whether it needs 64-bit index arithmetic */
} layout_words;

#define LAYOUT_ARG(layout) \
    { (layout).words, (layout).count * sizeof(uint64_t) }

/* The sizes come first, then each operand. */
void layout_start(layout_words *layout, int ndim, const int64_t *size);
void layout_add(layout_words *layout, int ndim, const int64_t *size, const operand *added);

/* All of that for a program, and then a constant for each of its steps that has one. */
void layout_program(layout_words *layout, const gpu *device, const map_args *args, int ndim);

/* The words that the constants of so many steps take. */
int constant_words(const step *steps, int count);

#endif

/* Runs an elementwise program as a list of vector loops, over one tile of the flattened index after another.
 *
 * A plan is made for each call, and shared by the threads. Each thread runs it in a machine of its own. */
#ifndef TALLOW_CPU_TILE_H
#define TALLOW_CPU_TILE_H

#include "core/backend.h"
#include "cpu/map_loops.h"

/* Beside the operands, a program can read or write this many dense arrays of the caller's. */
enum { MAX_TAPS = 2 * MAX_REDUCTIONS, MAX_PORTS = MAX_OPERANDS + MAX_TAPS };

/* A step makes a value, casts it to its dtype in three hops at most, and later to each of the three math dtypes. A port
 * has a value of its own, and a store may need a cast and a copy. */
enum { MAX_VALUES = 7 * MAX_STEPS + 4 * MAX_PORTS };

typedef enum {
    ACCESS_DENSE,
    ACCESS_UNIFORM, /* one element for all positions */
    ACCESS_STRIDED,
    ACCESS_INDEX, /* the offsets themselves */
    ACCESS_TAP,
} port_access;

/* Where values enter or leave. A strided port has its own dimensions, merged as far as it allows, fastest first. */
typedef struct {
    char *data;
    uint8_t access, dtype, bytes, tap, ndim;
    bool loaded, stored;
    uint16_t value;
    int64_t period; /* after so many positions the port's elements repeat */
    int64_t size[TL_MAX_DIMS], stride[TL_MAX_DIMS];
} tile_port;

typedef struct {
    tile_loop loop;
    uint16_t out, in[3];
} tile_op;

typedef struct {
    uint16_t value;
    uint8_t bytes;
    uint64_t bits;
} tile_constant;

typedef struct {
    int64_t length;         /* of a tile: a whole number of packs */
    int64_t row;            /* if not 0, no tile crosses a multiple of this */
    int64_t cost;           /* of an element, in simple loops */
    int64_t prefetch_share; /* how many of the next tile's elements to ask for before each op, if any */
    size_t buffer_bytes;    /* of one buffer */
    size_t machine_bytes;
    int port_count, op_count, value_count, constant_count, buffer_count;
    tile_port ports[MAX_PORTS];
    tile_constant constants[3 * MAX_STEPS];
    tile_op ops[MAX_VALUES];
    int16_t buffer[MAX_VALUES]; /* of each value: one of its own or one that it shares, or NO_BUFFER */
} tile_plan;

enum { NO_BUFFER = -1 };

/* Tap i receives the value of step outputs[i], in its math dtype. A STEP_REDUCED reads tap 2 arg[0] + arg[1], which
 * holds int64s if the step's dtype is an integer, or else doubles. */
void tile_compile(tile_plan *plan, const map_args *args, const uint8_t *outputs, int output_count);

/* Describes an operand as a port, for the functions below. */
void port_describe(tile_port *port, const operand *from, int ndim, const int64_t *size);

/* Copy `count` positions from `start` on, out of the port to a dense array and back. */
void port_read(const tile_port *port, int64_t start, int64_t count, void *to);
void port_write(const tile_port *port, int64_t start, int64_t count, const void *from);

/* Writes the offsets of those positions, in elements. */
void port_offsets(const tile_port *port, int64_t start, int64_t count, int64_t *to);

typedef struct tile_machine tile_machine;

/* Sets up a machine in plan->machine_bytes of memory, which is a multiple of 64 and must be aligned to that. */
tile_machine *tile_start(const tile_plan *plan, void *memory);

/* Runs `count` positions from `start` on. Each tap begins with the element for `start`. `next` is where the caller will
 * probably go on, and is only a hint. */
void tile_run(tile_machine *machine, int64_t start, int64_t count, int64_t next, void *const *taps);

/* For tile_compile: what a machine needs beside its buffers. */
size_t tile_machine_header(const tile_plan *plan);

/* Memory for the threads of one call: on the caller's stack if that is enough. */
typedef struct {
    char *data;
    block allocated;
    _Alignas(64) char small[16 << 10];
} workspace;

tl_status workspace_open(workspace *space, size_t bytes);
void workspace_close(workspace *space);

#endif

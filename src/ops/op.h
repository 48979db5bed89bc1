/* What an op is written with. docs/architecture.md follows one from Python to its kernel.
 *
 * Callers own what a call returns; op authors never retain or release. OP opens a scope that owns every tensor made
 * inside it, and RESULT closes it. NULL always means failure: an op given NULL returns NULL and keeps the first
 * message, so a formula needs no checks. Only code that looks inside a tensor (x->ndim) must first know that it is not
 * NULL.
 *
 * C leaves the order of arguments open, so a random draw or an in-place write gets a statement of its own. */
#ifndef TALLOW_OPS_OP_H
#define TALLOW_OPS_OP_H

#include <inttypes.h>
#include <math.h>

#include "autograd/graph.h"
#include "core/autocast.h"
#include "core/scope.h"
#include "exec/exec.h"
#include "tallow/tallow.h"

/* Scopes and failure */

typedef struct {
    const char *name;
    int64_t mark;
    uint64_t first_node; /* nodes from this one on were recorded inside the op, and its result's takes its name */
    bool open;
} op_scope;

/* Opens an op that returns a tensor. It fails at once if one of the listed tensors is NULL, TL_NONE or sparse; wrap
 * those that may be left out in OPTIONAL, and write NO_TENSORS if there are none. */
#define OP(name, ...) OP_RETURNING(tl_tensor *, name, __VA_ARGS__)

/* The same for a tl_pair, tl_tensors or tl_status. */
#define OP_RETURNING(type, name, ...) OP_IF(op_accepts, type, name, __VA_ARGS__)

/* The same for an op that takes sparse tensors too. */
#define OP_WITH_SPARSE(name, ...) OP_IF(op_has, tl_tensor *, name, __VA_ARGS__)

#define OP_IF(takes, type, name, ...)                                   \
    RETURNS(type);                                                      \
    __attribute__((cleanup(op_abandon))) op_scope op_ = op_begin(name); \
    if (!takes(TL_TENSORS(__VA_ARGS__))) return FAILURE

#define OPTIONAL(t) ((t) == TL_NONE ? &op_left_out : (t))
#define NO_TENSORS (&op_left_out)

#define RESULT(value)                     \
    _Generic((value), tl_tensor *         \
             : op_result, tl_pair         \
             : op_result_pair, tl_tensors \
             : op_result_list, default    \
             : op_result_status)(&op_, value)

/* These leave the function with its FAILURE. They serve in helpers too, which begin with RETURNS. */
#define REQUIRE(condition, status, ...)                                 \
    do {                                                                \
        if (!(condition)) return tl_fail(status, __VA_ARGS__), FAILURE; \
    } while (0)

#define CHECK(call)                          \
    do {                                     \
        if ((call) != TL_OK) return FAILURE; \
    } while (0)

/* For a tensor that is about to be looked into. */
#define NEED(pointer)                   \
    do {                                \
        if (!(pointer)) return FAILURE; \
    } while (0)

#define RETURNS(type) typedef type op_return
#define FAILURE _Generic((op_return){0}, tl_status : failed_status(), default : (op_return){0})

extern tl_tensor op_left_out;
op_scope op_begin(const char *name);
bool op_accepts(tl_tensors inputs); /* also for an argument that is a list */
bool op_has(tl_tensors inputs);
void op_abandon(op_scope *op);
tl_tensor *op_result(op_scope *op, tl_tensor *result);
tl_pair op_result_pair(op_scope *op, tl_pair result);
tl_tensors op_result_list(op_scope *op, tl_tensors result);
tl_status op_result_status(op_scope *op, tl_status result);

/* Room for tensors, which lasts as long as the scope; NULL on failure. */
static inline tl_tensor **new_list(int64_t count) { return (tl_tensor **)scope_alloc(count, sizeof(tl_tensor *)); }

/* Gradients */

/* record(y, rule, INPUTS(a, b), SAVE(a, y), ATTRS(value)) gives the new tensor y a history and returns it. SAVE and
 * ATTRS may be left out. Inputs and saved tensors may be TL_NONE. ATTRS copies a variable of plain data, which the rule
 * finds at b->attrs. */
#define record(y, ...) op_record(y, &(node_spec){.rule = __VA_ARGS__})
#define INPUTS(...) .inputs = TL_TENSORS(__VA_ARGS__)
#define SAVE(...) .saved = TL_TENSORS(__VA_ARGS__)
#define ATTRS(variable) .attrs = &(variable), .attr_bytes = sizeof(variable)
tl_tensor *op_record(tl_tensor *y, const node_spec *how);

/* The same for a new view of the first input, which is then written when the view is. */
#define record_view(y, ...) op_record_view(y, &(node_spec){.rule = __VA_ARGS__})
tl_tensor *op_record_view(tl_tensor *y, const node_spec *how);

/* The same for x itself, after a primitive has written it in place. Call check_writable before the write, and list x
 * among the inputs for the values that it had. Most in-place ops need only tl_before_update and tl_update. */
#define record_write(x, ...) op_record_write(x, &(node_spec){.rule = __VA_ARGS__})
tl_tensor *op_record_write(tl_tensor *x, const node_spec *how);

/* For a result that is a view of a temporary: it forgets that base, so that writing to it in place stays cheap. */
tl_tensor *unlinked(tl_tensor *y);

/* For SAVE: t only if `user` needs a gradient. What is not saved can be freed, or never written at all. */
static inline tl_tensor *if_grad(tl_tensor *user, tl_tensor *t) { return needs_grad(user) ? t : TL_NONE; }

/* In a rule. The shape and dtype are known only for an input that is needed. */
tl_ints input_size(const backward *b, int input);
tl_dtype input_dtype(const backward *b, int input);

/* A saved tensor, conjugated if it is complex. The gradient through a holomorphic f is g conj(f'(z)) = g f'(conj z), so
 * a real rule serves as it stands. A rule that does its own conjugating calls tl_saved. */
static inline tl_tensor *saved(const backward *b, int index) {
    tl_tensor *t = tl_saved(b->node, index);
    return t && given(t) && is_complex(t->dtype) ? tl_conj(t) : t;
}

/* The rule of an op that changes at most dtype, device, layout and broadcasting, all of which the engine undoes. */
void identity_grad(const backward *b, tl_tensor *g, tl_tensor **d);

/* Until the end of the block, nothing is recorded: for the forward half of an op that has a rule of its own. */
#define NO_GRAD __attribute__((unused, cleanup(resume_recording))) recording was_recording_ = stop_recording()

/* The sum of t's copies along a level of vmap, and all its copies as one tensor with no history, for checks. */
tl_tensor *sum_over_level(tl_tensor *t, map_level level);
tl_tensor *all_copies(tl_tensor *t);

/* Autocast */

/* t in the autocast dtype of its device, or in float32, if autocast is on there. They pass TL_NONE, integers and
 * float64. */
tl_tensor *autocast_lower(tl_tensor *t);
tl_tensor *autocast_float(tl_tensor *t);

/* The same as autocast_float on a GPU; for ops that PyTorch leaves alone on the CPU. */
tl_tensor *autocast_float_on_gpu(tl_tensor *t);

/* Until the end of the block, autocast is off. */
#define NO_AUTOCAST __attribute__((unused, cleanup(restore_autocast))) autocast_state autocast_was_ = autocast_suspend()
static inline void restore_autocast(const autocast_state *state) { autocast_resume(*state); }

/* Arguments */

/* Turns a dimension that may count from the end into one in [0, ndim). With no dimensions, 0 and -1 both give 0. */
tl_status wrap_dim(int64_t *dim, int ndim);

/* A bit for each listed dimension, or for all of them if the list is empty or absent. Repeats are refused. */
tl_status dim_bits(tl_ints dims, int ndim, uint32_t *bits);

/* CHOOSE(&index, status, text, "a", "b") finds a text among names, or fails with the status and lists them. */
#define CHOOSE(index, status, text, ...) op_choose(index, status, text, (const char *const[]){__VA_ARGS__, NULL})
tl_status op_choose(int *index, tl_status status, const char *text, const char *const *names);

/* Fails with the message unless every element is true. Where asking would make the host wait, the device reports a bad
 * index at its next synchronisation instead. */
tl_status check_all(tl_tensor *condition, const char *message);

/* The size of a wrapped dimension, which is 1 if there are no dimensions. */
static inline int64_t size_at(const tl_tensor *t, int64_t dim) { return t->ndim ? t->size[dim] : 1; }

/* The dtype that PyTorch's promotion gives: numbers and tensors with no dimensions count only if of a higher kind. */
tl_dtype common_dtype(tl_tensors operands);

static inline tl_options options_of(const tl_tensor *t) {
    return (tl_options){.dtype = tl_dtype_of(t), .device = tl_device_of(t)};
}

/* Formulas */

static inline tl_tensor *num(double value) { return tl_real(value); }
static inline tl_tensor *whole(int64_t value) { return tl_integer(value); }

/* 0, 1, ... as an int64 vector. */
static inline tl_tensor *counting(int64_t count, tl_device device) {
    return exec_positions(SHAPE(count), (int64_t[]){1}, device);
}

/* A function of scalar.def with PyTorch's promotion and broadcasting, and no history. */
#define MAP(fn, ...) op_map(FN_##fn, TL_TENSORS(__VA_ARGS__))
tl_tensor *op_map(scalar_fn fn, tl_tensors inputs);

/* 16-bit floats as float32, and anything else, TL_NONE too, as it is. A formula of several steps widens its operands
 * and casts its result back with tl_cast, so that it rounds once; both casts fuse away. */
tl_tensor *widened(tl_tensor *t);

/* The same, but integers and bools become the default float. */
tl_tensor *widened_float(tl_tensor *t);

/* The dtype of an op that always gives floats, or complex numbers for such. */
static inline tl_dtype float_dtype(tl_dtype dtype) { return is_inexact(dtype) ? dtype : tl_default_dtype(); }

#endif

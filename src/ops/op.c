#include "ops/op.h"

#include <stdlib.h>

#include "core/sparse.h"
#include "exec/call.h"

static tl_storage no_storage;
tl_tensor op_left_out = {.storage = &no_storage};

op_scope op_begin(const char *name) {
    call_enter(name);
    return (op_scope){name, scope_open(), next_sequence(), true};
}

bool op_has(tl_tensors inputs) {
    for (int64_t i = 0; i < inputs.count; i++) {
        if (inputs.items[i] && given(inputs.items[i])) continue;
        if (inputs.items[i] || tl_last_status() == TL_OK) tl_fail(TL_ERR_TYPE, "a tensor argument is missing");
        return false;
    }
    return true;
}

bool op_accepts(tl_tensors inputs) {
    for (int64_t i = 0; i < inputs.count; i++) {
        if (inputs.items[i] && given(inputs.items[i]) && !is_sparse(inputs.items[i])) continue;
        if (op_has(inputs)) tl_fail(TL_ERR_UNSUPPORTED, "not built for sparse tensors; call to_dense() first");
        return false;
    }
    return true;
}

void op_abandon(op_scope *op) {
    if (!op->open) return;
    scope_close(op->mark, NULL);
    (void)call_leave();
}

static void name_node(const op_scope *op, const tl_tensor *result) {
    tl_node *node = result && given(result) ? result->history.node : NULL;
    if (node && node->rule && node->sequence >= op->first_node) node->name = op->name;
}

/* The temporaries go first, so that the work which runs when the call ends sees them as dead. */
static tl_status close_op(op_scope *op) {
    op->open = false;
    scope_close(op->mark, NULL);
    return call_leave();
}

tl_tensor *op_result(op_scope *op, tl_tensor *result) {
    name_node(op, result);
    op->open = false;
    result = scope_close(op->mark, result);
    if (call_leave() == TL_OK) return result;
    scope_disown(result);
    return NULL;
}

tl_pair op_result_pair(op_scope *op, tl_pair result) {
    name_node(op, tl_retain(result.first));
    name_node(op, tl_retain(result.second));
    if (close_op(op) != TL_OK || !result.first || !result.second) {
        tl_release(result.first);
        tl_release(result.second);
        return (tl_pair){0};
    }
    result = (tl_pair){scope_adopt(result.first), scope_adopt(result.second)};
    return result.first && result.second ? result : (tl_pair){0};
}

tl_tensors op_result_list(op_scope *op, tl_tensors result) {
    tl_tensor **items = result.items ? (tl_tensor **)calloc(result.count + 1, sizeof(tl_tensor *)) : NULL;
    if (result.items && !items) fail_no_memory(result.count * sizeof(tl_tensor *));
    bool complete = items != NULL;
    for (int64_t i = 0; items && i < result.count; i++) {
        name_node(op, items[i] = tl_retain(result.items[i]));
        complete &= items[i] != NULL;
    }
    result.items = items;
    if (close_op(op) == TL_OK && complete) return scope_adopt_list(result);
    tl_release_list(result);
    return (tl_tensors){0};
}

tl_status op_result_status(op_scope *op, tl_status result) {
    tl_status status = close_op(op);
    return status == TL_OK ? result : status;
}

tl_scope tl_scope_begin(const char *name) {
    if (name) call_enter(name);
    return (tl_scope){scope_open(), name != NULL};
}

tl_status tl_scope_end(tl_scope scope) {
    scope_close(scope.mark, NULL);
    return scope.named ? call_leave() : TL_OK;
}

tl_tensor *op_record(tl_tensor *y, const node_spec *how) {
    return record_node(TL_TENSORS(y), how) == TL_OK && y ? y : NULL;
}

tl_tensor *op_record_view(tl_tensor *y, const node_spec *how) {
    RETURNS(tl_tensor *);
    NEED(op_record(y, how));
    link_view(y, how->inputs.items[0]);
    return y;
}

tl_tensor *op_record_write(tl_tensor *x, const node_spec *how) {
    RETURNS(tl_tensor *);
    NEED(x);
    tl_tensor *written = is_recorded(how->inputs) ? op_record(tensor_alias(x), how) : TL_NONE;
    NEED(written);
    ++*version_of(x);
    if (needs_grad(written)) CHECK(rebase_history(x, written));
    return x;
}

tl_tensor *unlinked(tl_tensor *y) {
    if (y) unlink_view(y);
    return y;
}

static const node_output *input_of(const backward *b, int input) {
    return &b->node->inputs[input].node->outputs[b->node->inputs[input].output];
}

tl_ints input_size(const backward *b, int input) { return as_ints(&input_of(b, input)->size); }
tl_dtype input_dtype(const backward *b, int input) { return input_of(b, input)->dtype; }

void identity_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    for (int i = 0; i < b->node->input_count; i++) d[i] = g;
}

static tl_dtype autocast_target(const tl_tensor *t) {
    return t && given(t) && is_floating(t->dtype) && t->dtype != TL_FLOAT64 ? tl_autocast_dtype(t->device.type)
                                                                            : TL_DTYPE_AUTO;
}

tl_tensor *autocast_lower(tl_tensor *t) { return autocast_target(t) ? tl_cast(t, autocast_target(t)) : t; }
tl_tensor *autocast_float(tl_tensor *t) { return autocast_target(t) ? tl_cast(t, TL_FLOAT32) : t; }
tl_tensor *autocast_float_on_gpu(tl_tensor *t) { return tl_device_of(t).type == TL_CUDA ? autocast_float(t) : t; }

tl_status wrap_dim(int64_t *dim, int ndim) {
    int count = ndim ? ndim : 1;
    if (*dim < -count || *dim >= count)
        return tl_fail(TL_ERR_INDEX, "Dimension out of range: expected one from %d to %d, got %" PRId64, -count,
                       count - 1, *dim);
    if (*dim < 0) *dim += count;
    return TL_OK;
}

tl_status dim_bits(tl_ints dims, int ndim, uint32_t *bits) {
    *bits = dims.count ? 0 : (1U << ndim) - 1;
    for (int i = 0; i < dims.count; i++) {
        int64_t dim = dims.items[i];
        TRY(wrap_dim(&dim, ndim));
        if (*bits >> dim & 1)
            return tl_fail(TL_ERR_ARGUMENT, "dimension %d appears more than once in %s", (int)dim, ints_str(dims));
        *bits |= 1U << dim;
    }
    return TL_OK;
}

tl_status op_choose(int *index, tl_status status, const char *text, const char *const *names) {
    for (*index = 0; names[*index]; ++*index)
        if (text && strcmp(text, names[*index]) == 0) return TL_OK;
    const char *listed = names[0];
    for (int i = 1; names[i]; i++) listed = format_text("%s'%s'%s", listed, names[i + 1] ? ", " : " or ", names[i]);
    *index = 0;
    return tl_fail(status, "expected '%s', got '%s'", listed, text ? text : "");
}

tl_dtype common_dtype(tl_tensors operands) {
    const tl_tensor *a = operands.count == 2 ? operands.items[0] : NULL, *b = a ? operands.items[1] : NULL;
    if (b && given(a) && given(b) && a->dtype == b->dtype && !a->is_number) return a->dtype;
    tl_dtype ranks[3] = {0}; /* among tensors with dimensions, those without, and numbers */
    for (int64_t i = 0; i < operands.count; i++) {
        const tl_tensor *t = operands.items[i];
        if (!t || !given(t)) continue;
        tl_dtype dtype = t->is_number && is_inexact(t->dtype) ? tl_default_dtype() : t->dtype;
        if (t->is_number && is_complex(t->dtype)) dtype = complex_dtype(dtype);
        tl_dtype *rank = &ranks[t->is_number ? 2 : t->ndim == 0];
        *rank = *rank == TL_DTYPE_AUTO || *rank == dtype ? dtype : tl_promote_types(*rank, dtype);
    }
    tl_dtype common = ranks[0];
    for (int i = 1; i < 3; i++)
        if (ranks[i] && (!common || dtype_category(ranks[i]) > dtype_category(common)))
            common = is_floating(common) ? complex_dtype(common) : ranks[i];
    return common;
}

tl_tensor *op_map(scalar_fn fn, tl_tensors inputs) {
    RETURNS(tl_tensor *);
    NEED(op_accepts(inputs));
    tl_dtype common = fn == FN_where ? common_dtype((tl_tensors){2, inputs.items + 1}) : common_dtype(inputs);
    result_rule rule = scalar_fn_table[fn].result;
    REQUIRE(rule != RESULT_BITWISE || !is_inexact(common), TL_ERR_DTYPE, "expected integers or bools, got %s",
            tl_dtype_name(common));
    if (rule == RESULT_FLOATING && dtype_category(common) < dtype_category(TL_FLOAT32)) common = tl_default_dtype();
    return exec_map(fn, common, rule == RESULT_BOOL ? TL_BOOL : common, inputs);
}

tl_tensor *widened(tl_tensor *t) { return is_half(real_dtype(tl_dtype_of(t))) ? tl_cast(t, math_dtype(t->dtype)) : t; }

tl_tensor *widened_float(tl_tensor *t) {
    return t && given(t) && !t->is_number ? tl_cast(t, math_dtype(float_dtype(t->dtype))) : t;
}

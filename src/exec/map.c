/* Queueing maps: elementwise functions, casts and copies. */
#include "exec/map.h"

#include <stdlib.h>

#include "core/frame.h"
#include "core/path.h"
#include "exec/complex.h"
#include "exec/copies.h"
#include "exec/profile.h"
#include "exec/stored.h"
#include "exec/transfer.h"

void drop_unit_dims(dim_list *shape, tl_ints size) {
    shape->count = 0;
    for (int i = 0; i < size.count; i++)
        if (size.items[i] != 1) shape->items[shape->count++] = size.items[i];
}

use *add_use(instruction *it, const tl_tensor *t, tl_ints size, const dim_list *shape) {
    use *u = &it->uses[it->use_count++];
    location hidden;
    if (t->storage->hidden.channels) hidden = locate(t);
    const int64_t *stride = t->storage->hidden.channels ? hidden.stride : t->stride;
    u->storage = t->storage;
    u->writes = u->creates = u->looks_up = false;
    u->dtype = t->dtype;
    u->offset = t->storage->hidden.channels ? hidden.offset : t->offset;
    u->shape = shape;
    for (int i = 0, own = t->ndim - size.count, kept = 0; i < size.count; i++, own++)
        if (size.items[i] != 1) u->stride[kept++] = own >= 0 && t->size[own] != 1 ? stride[own] : 0;
    return u;
}

/* A number, or a CPU tensor with no dimensions among tensors of another device, is read at the call. */
static bool is_constant(const tl_tensor *t, tl_device device) {
    return t->is_number || (t->ndim == 0 && t->device.type == TL_CPU && device.type != TL_CPU);
}

/* Numbers keep float32's range and precision in 16-bit arithmetic, but are rounded like elements to be compared. */
static bool keeps_precision(scalar_fn fn) {
    static const bool keeps[FN_COUNT] = {
        [FN_add] = true,          [FN_sub] = true, [FN_mul] = true, [FN_div] = true, [FN_trunc_divide] = true,
        [FN_floor_divide] = true, [FN_pow] = true, [FN_fma] = true, [FN_lerp] = true};
    return fn < FN_COUNT && keeps[fn];
}

static tl_status read_constant(tl_tensor *t, scalar_fn fn, tl_dtype common, scalar *value) {
    if (t->is_number && !t->storage->last_use)
        *value = scalar_load(t->storage->data, t->dtype);
    else
        TRY(exec_item(t, value));
    *value = scalar_cast(*value, t->dtype, is_half(common) && keeps_precision(fn) ? TL_FLOAT32 : common);
    return TL_OK;
}

static tl_status push_one_map(queue *q, scalar_fn fn, tl_dtype common, tl_dtype result, tl_tensor *out,
                              tl_tensors inputs, const scalar *constants) {
    TRY(settle_for(q, out));
    for (int i = 0; i < inputs.count; i++) TRY(settle_for(q, inputs.items[i]));
    instruction *it = instruction_new(DO_map, (int)inputs.count + 1, 0);
    if (!it) return TL_ERR_MEMORY;
    drop_unit_dims(&it->shape, sizes(out));
    it->map.fn = fn;
    it->map.common = common;
    it->map.result = result;
    it->map.arity = (int)inputs.count;
    for (int i = 0; i < inputs.count; i++) {
        bool constant = is_constant(inputs.items[i], out->device);
        it->map.source[i] = (int8_t)(constant ? -1 : it->use_count);
        if (constant)
            it->map.constants[i] = constants[i];
        else
            add_use(it, inputs.items[i], sizes(out), &it->shape);
    }
    use *written = add_use(it, out, sizes(out), &it->shape);
    written->writes = true;
    written->creates = !out->storage->data && !out->storage->pending;
    return queue_push(q, it);
}

static tl_status push_map(queue *q, scalar_fn fn, tl_dtype common, tl_dtype result, tl_tensor *out, tl_tensors inputs,
                          const scalar *constants) {
    bool is_mapped = has_copies(out);
    for (int i = 0; i < inputs.count; i++) is_mapped |= has_copies(inputs.items[i]);
    if (!is_mapped) return push_one_map(q, fn, common, result, out, inputs, constants);
    level_list levels = {0};
    TRY(add_levels_of(&levels, out));
    for (int i = 0; i < inputs.count; i++) TRY(add_levels_of(&levels, inputs.items[i]));
    TRY(spread_over(q, out, &levels));
    tl_tensor *all[3];
    for (int i = 0; i < inputs.count; i++) {
        tl_tensor *t = inputs.items[i];
        if (!(all[i] = has_copies(t) ? across(t, &levels, out->ndim) : t)) return tl_last_status();
    }
    out = across(out, &levels, out->ndim);
    return out ? push_one_map(q, fn, common, result, out, (tl_tensors){inputs.count, all}, constants)
               : tl_last_status();
}

/* The result follows the order of its inputs, reported and hidden. */
static tl_tensor *result_for(tl_tensors inputs, tl_ints size, tl_dtype dtype, tl_device device) {
    int64_t stride[3][TL_MAX_DIMS];
    const int64_t *stride_lists[3];
    bool plain = true;
    for (int i = 0; i < inputs.count; i++) plain = plain && is_contiguous(inputs.items[i]);
    for (int i = 0; i < inputs.count && !plain; i++) {
        broadcast_strides(sizes(inputs.items[i]), inputs.items[i]->stride, size, stride[i]);
        stride_lists[i] = stride[i];
    }
    dim_order order = plain ? row_major_order() : order_by_strides(size, stride_lists, (int)inputs.count);
    tl_tensor *out = exec_empty_in(size, order, dtype, device);
    for (int i = 0; i < inputs.count; i++)
        if (inputs.items[i]->storage->hidden.channels) with_order_of(out, inputs.items[i]);
    return out;
}

static tl_status fail_mixed_devices(tl_device a, tl_device b) {
    return tl_fail(TL_ERR_DEVICE,
                   "expected all tensors to be on the same device, but found %s and %s; move one with .to()",
                   device_str(a), device_str(b));
}

tl_status check_same_device(tl_tensors tensors) {
    const tl_tensor *first = NULL;
    for (int64_t i = 0; i < tensors.count; i++) {
        const tl_tensor *t = tensors.items[i];
        if (!t) return tl_last_status();
        if (!given(t)) continue;
        if (first && !same_device(first->device, t->device)) return fail_mixed_devices(first->device, t->device);
        first = t;
    }
    return TL_OK;
}

tl_status check_arithmetic(tl_dtype dtype) {
    if (has_arithmetic(dtype)) return TL_OK;
    if (is_complex(dtype)) return fail_complex();
    return tl_fail(TL_ERR_UNSUPPORTED, "%s tensors can be stored, cast and compared, but have no arithmetic",
                   tl_dtype_name(dtype));
}

static tl_status check_inputs(tl_tensors inputs, dim_list *size, tl_device *device) {
    size->count = 0;
    *device = (tl_device){TL_CPU, 0};
    for (int i = 0; i < inputs.count; i++) {
        const tl_tensor *t = inputs.items[i];
        if (!t) return tl_last_status();
        if (device->type == TL_CPU) *device = t->device;
        if (broadcast_with(size, sizes(t))) continue;
        dim_list pair = to_list(sizes(t));
        const tl_tensor *other = inputs.items[i == 2 && broadcast_with(&pair, sizes(inputs.items[0]))];
        return tl_fail(TL_ERR_SHAPE, "shapes %s and %s do not broadcast: each size must match the other, or be 1",
                       shape_str(other), shape_str(t));
    }
    for (int i = 0; i < inputs.count; i++)
        if (!same_device(inputs.items[i]->device, *device) && !is_constant(inputs.items[i], *device))
            return fail_mixed_devices(*device, inputs.items[i]->device);
    return TL_OK;
}

enum { BINDING_AND_OP = 2 }; /* the depth of an op that a user has called */

/* Gives a function of a few elements that are all in memory its result at once, or else false. A step of a longer
 * formula is left to fuse. */
static bool map_at_once(queue *q, scalar_fn fn, tl_tensor *out, tl_tensors inputs, const scalar *constants) {
    few_args args = {.fn = fn, .dtype = out->dtype, .count = numel(out)};
    if (args.count > FEW_ELEMENTS || !q->backend || !q->backend->map_few || profiling) return false;
    if (this_call.ops > BINDING_AND_OP || this_call.queues_all) return false;
    scalar numbers[3];
    for (int i = 0; i < inputs.count; i++) {
        const tl_tensor *t = inputs.items[i];
        args.uniform[i] = numel(t) == 1;
        if (t->is_number)
            scalar_store(&numbers[i], out->dtype, constants[i]);
        else if (t->dtype != out->dtype || !is_at_rest(t->storage) || !is_contiguous(t) ||
                 (!args.uniform[i] && numel(t) != args.count))
            return false;
        args.in[i] = t->is_number ? (void *)&numbers[i] : (char *)t->storage->data + t->offset * itemsize(t->dtype);
    }
    if (ensure_memory(q, out->storage) != TL_OK) return false;
    args.out = out->storage->data;
    if (!takes_path("cpu: map of a few elements at once", q->backend->map_few(&args))) return false;
    q->launches++;
    return true;
}

tl_tensor *exec_map(scalar_fn fn, tl_dtype common, tl_dtype result, tl_tensors inputs) {
    dim_list size;
    tl_device device;
    scalar constants[3];
    if (check_inputs(inputs, &size, &device) != TL_OK) return NULL;
    bool native = has_arithmetic(common) && has_arithmetic(result);
    for (int i = 0; i < inputs.count; i++) native &= has_arithmetic(inputs.items[i]->dtype);
    if (!native) return (is_complex(common) ? complex_map : stored_map)(fn, common, result, inputs);
    for (int i = 0; i < inputs.count; i++)
        if (is_constant(inputs.items[i], device) && read_constant(inputs.items[i], fn, common, &constants[i]) != TL_OK)
            return NULL;
    if (!queue_of(device)->opened && resolve_device(&device) != TL_OK) return NULL;
    LOCK(q, queue_of(device));
    tl_tensor *out = result_for(inputs, as_ints(&size), result, device);
    if (!out || numel(out) == 0) return out;
    if (result == common && common == math_dtype(common) && map_at_once(q, fn, out, inputs, constants)) return out;
    return push_map(q, fn, common, result, out, inputs, constants) == TL_OK ? out : NULL;
}

bool exec_can_update(const tl_tensor *t, tl_tensors inputs) {
    bool can = t && has_arithmetic(t->dtype) && t->dtype == math_dtype(t->dtype) && numel(t) > 0;
    for (int i = 0; can && i < inputs.count; i++) {
        const tl_tensor *in = inputs.items[i];
        can = in && (in == t || (in->is_number ? has_arithmetic(in->dtype)
                                               : in->storage != t->storage && in->dtype == t->dtype &&
                                                     same_shape(in, t) && same_device(in->device, t->device)));
    }
    return can;
}

tl_status exec_update(tl_tensor *t, scalar_fn fn, tl_tensors inputs) {
    tl_dtype math = math_dtype(t->dtype);
    scalar constants[3];
    for (int i = 0; i < inputs.count; i++)
        if (inputs.items[i]->is_number) TRY(read_constant(inputs.items[i], fn, math, &constants[i]));
    LOCK(q, queue_of(t->device));
    return push_map(q, fn, math, t->dtype, t, inputs, constants);
}

tl_tensor *as_bits(tl_tensor *t) {
    if (!t || has_arithmetic(t->dtype)) return t;
    tl_tensor *bits = tensor_alias(t);
    if (bits) bits->dtype = bits_dtype(itemsize(t->dtype));
    return bits;
}

/* A storage that is wholly overwritten has values again. */
static void forgive(tl_tensor *to) {
    tl_storage *storage = to->storage;
    if (!storage->failure || storage->pending || storage->bytes != (size_t)(numel(to) * itemsize(to->dtype))) return;
    free(storage->failure);
    storage->failure = NULL;
}

static bool is_zero_number(const tl_tensor *t) {
    return t->is_number && memcmp(t->storage->data, &(int64_t){0}, itemsize(t->dtype)) == 0;
}

tl_status exec_copy(tl_tensor *to, tl_tensor *from) {
    if (!to || !from) return tl_last_status();
    if (numel(to) == 0 || same_view(to, from) || to->device.type == TL_META) return TL_OK;
    if (is_complex(to->dtype) || is_complex(from->dtype)) return complex_copy(to, from);
    if (from->dtype == to->dtype) {
        from = as_bits(from);
        to = as_bits(to);
    }
    if (from && is_zero_number(from)) to = as_bits(to);
    if (!to || !from) return tl_last_status();
    if (!has_arithmetic(to->dtype) || !has_arithmetic(from->dtype)) return stored_copy(to, from);

    scalar constant = {0};
    if (is_constant(from, to->device))
        TRY(read_constant(from, FN_copy, from->dtype, &constant));
    else if (!same_device(to->device, from->device))
        return copy_between_devices(to, from);
    if (from->storage == to->storage) { /* through a temporary, which the planner keeps apart from the write */
        from = exec_map(FN_copy, from->dtype, from->dtype, TL_TENSORS(from));
        if (!from) return tl_last_status();
    }
    if (!queue_of(to->device)->opened) TRY(resolve_device(&to->device));
    LOCK(q, queue_of(to->device));
    forgive(to);
    return push_map(q, FN_copy, from->dtype, to->dtype, to, TL_TENSORS(from), &constant);
}

tl_tensor *exec_positions(tl_ints size, const int64_t *steps, tl_device device) {
    tl_tensor *out = exec_empty(size, TL_INT64, device);
    if (!out || numel(out) == 0) return out;
    instruction *it = instruction_new(DO_map, 2, 0);
    if (!it) return NULL;
    LOCK(q, queue_of(device));
    drop_unit_dims(&it->shape, size);
    it->map.fn = STEP_INDEX;
    it->map.common = it->map.result = TL_INT64;
    it->map.arity = 0;
    use *written = add_use(it, out, size, &it->shape);
    written->writes = written->creates = true;
    written[1] = (use){.dtype = TL_INT64, .shape = &it->shape};
    for (int i = 0, kept = 0; i < size.count; i++)
        if (size.items[i] != 1) written[1].stride[kept++] = steps[i];
    return queue_push(q, it) == TL_OK ? out : NULL;
}

/* Queueing and launching the primitives that do not fuse. Each gets its operands in the form that back ends expect. */
#include "exec/primitive.h"

#include "core/autocast.h"
#include "core/path.h"
#include "exec/complex.h"
#include "exec/copies.h"
#include "exec/kernel.h"
#include "exec/lookup.h"
#include "exec/map.h"
#include "exec/selection.h"

/* Work below this many multiplications or elements is over before another thread could have started. */
enum { LONG_PRIMITIVE = 1 << 17 };

/* Work below this, over fewer elements than the second, takes well under a millisecond. */
enum { BRIEF_WORK = 1 << 21, BRIEF_ELEMENTS = 1 << 19 };

#define PRIMITIVE(name, arguments, nature)                                                           \
    static tl_status launch_##name(const tl_backend *backend, tl_stream *stream, const void *args) { \
        return backend->name(stream, args);                                                          \
    }
#include "core/primitives.def"
#undef PRIMITIVE

const instruction_row instruction_table[INSTRUCTION_KINDS] = {
    [DO_map] = {"map", PURE, NULL},
    [DO_reduce] = {"reduce", PURE, NULL},
#define PRIMITIVE(name, arguments, nature) [DO_##name] = {#name, nature, launch_##name},
#include "core/primitives.def"
#undef PRIMITIVE
};

tl_status push_shifted(queue *q, const primitive_call *call, int64_t times, const int64_t *shifts) {
    instruction *it = instruction_new(call->kind, call->count + 1, call->args_bytes);
    if (!it) return TL_ERR_MEMORY;
    char *copy = memcpy(it->uses + call->count + 1, call->args, call->args_bytes);
    int64_t elements = 0;
    for (int writes = 0; writes < 2; writes++) {
        for (int i = 0; i < call->count; i++) {
            const binding *b = &call->bindings[i];
            if (b->writes != writes || !given(b->tensor)) continue;
            tl_storage *storage = b->tensor->storage;
            use *u = &it->uses[it->use_count++];
            u->storage = storage;
            u->writes = writes;
            u->creates = writes && !storage->data && !storage->pending;
            u->dtype = b->tensor->dtype;
            u->offset = locate(b->tensor).offset + (shifts ? shifts[i] : 0);
            u->address = (void **)(copy + ((const char *)b->field - (const char *)call->args));
            elements += times * numel(b->tensor);
        }
    }
    if (call->kind == DO_random) it->uses[it->use_count++] = (use){.storage = &q->random_order, .writes = true};
    double work = call->work * (double)times;
    it->primitive.args = copy;
    it->primitive.heavy = q->device.type == TL_CPU && work >= LONG_PRIMITIVE;
    it->primitive.brief = work <= BRIEF_WORK && elements <= BRIEF_ELEMENTS;
    return queue_push(q, it);
}

tl_status push_primitive(queue *q, instruction_kind kind, void *args, size_t args_bytes, double work,
                         const binding *bindings, int count) {
    bool is_mapped = false;
    for (int i = 0; i < count; i++) {
        if (!bindings[i].tensor) return tl_last_status();
        is_mapped |= has_copies(bindings[i].tensor);
    }
    primitive_call call = {kind, args, args_bytes, work, bindings, count};
    return is_mapped ? push_for_each_copy(q, &call) : push_shifted(q, &call, 1, NULL);
}

tl_status prepare(queue *q, tl_tensors tensors) {
    TRY(check_same_device(tensors));
    for (int64_t i = 0; i < tensors.count; i++) {
        if (!given(tensors.items[i])) continue;
        TRY(check_arithmetic(tensors.items[i]->dtype));
        TRY(settle_for(q, tensors.items[i]));
    }
    return TL_OK;
}

static tl_pair pair_if(tl_status status, tl_pair result) { return status == TL_OK ? result : (tl_pair){0}; }

static tl_tensor *dense_operand(queue *q, tl_tensor *t, dim_order order, bool is_output) {
    return !given(t) ? t : is_output ? dense_output(q, t, order) : dense_input(q, t, order);
}

tl_pair exec_scan(scan_op op, tl_tensor *x, int dim) {
    if (x && is_complex(x->dtype)) return complex_scan(op, x, dim);
    if (!x || check_arithmetic(x->dtype) != TL_OK) return (tl_pair){0};
    tl_pair out = {exec_empty(sizes(x), x->dtype, x->device), TL_NONE};
    if (op == SCAN_MAX || op == SCAN_MIN) out.second = exec_empty(sizes(x), TL_INT64, x->device);
    if (!out.first || !out.second) return (tl_pair){0};
    if (numel(x) == 0) return out;
    LOCK(q, queue_of(x->device));
    scan_args args = {
        .op = op, .dtype = x->dtype, .outer = product(x->size, dim), .length = x->ndim ? x->size[dim] : 1};
    args.inner = numel(x) / args.outer / args.length;
    tl_tensor *in = dense_input(q, x, row_major_order());
    return pair_if(push_primitive(q, DO_scan, &args, sizeof args, (double)numel(x),
                                  BINDINGS({in, &args.in, false}, {out.first, &args.out, true},
                                           {out.second, &args.positions, true})),
                   out);
}

static tl_status push_sort(tl_tensor *x, int dim, bool descending, tl_pair out) {
    LOCK(q, queue_of(x->device));
    dim_order order = row_major_order();
    for (int i = dim; i < x->ndim; i++) order.dims[i] = (int8_t)(i == x->ndim - 1 ? dim : i + 1);
    sort_args args = {.dtype = x->dtype, .length = x->ndim ? x->size[dim] : 1, .descending = descending};
    args.rows = numel(x) / args.length;
    tl_tensor *in = dense_input(q, x, order);
    tl_tensor *values = dense_output(q, out.first, order), *positions = dense_operand(q, out.second, order, true);
    TRY(push_primitive(q, DO_sort, &args, sizeof args, 16 * (double)numel(x),
                       BINDINGS({in, &args.in, false}, {values, &args.out, true}, {positions, &args.positions, true})));
    TRY(finish_output(out.first, values));
    return finish_output(out.second, positions);
}

tl_pair exec_sort(tl_tensor *x, int dim, bool descending) {
    if (!x || check_arithmetic(x->dtype) != TL_OK) return (tl_pair){0};
    tl_pair out = {exec_empty(sizes(x), x->dtype, x->device), exec_empty(sizes(x), TL_INT64, x->device)};
    if (!out.first || !out.second) return (tl_pair){0};
    return numel(x) == 0 ? out : pair_if(push_sort(x, dim, descending, out), out);
}

tl_tensor *exec_sort_values(tl_tensor *x, int dim) {
    if (!x || check_arithmetic(x->dtype) != TL_OK) return NULL;
    tl_tensor *out = exec_empty(sizes(x), x->dtype, x->device);
    return out && (numel(x) == 0 || push_sort(x, dim, false, (tl_pair){out, TL_NONE}) == TL_OK) ? out : NULL;
}

static void set_operand(operand *o, const tl_tensor *t, tl_ints size) {
    location at = locate(t);
    o->dtype = t->dtype;
    broadcast_strides(sizes(t), at.stride, size, o->stride);
}

/* t, or a copy if it shares the storage that is about to be written. */
static tl_tensor *apart_from(tl_tensor *t, const tl_tensor *written) {
    return t && t->storage == written->storage ? exec_map(FN_copy, t->dtype, t->dtype, TL_TENSORS(t)) : t;
}

static tl_status push_indexed(instruction_kind kind, scatter_op op, tl_tensor *table, tl_tensor *dense, indexing how) {
    if (!table || !dense) return tl_last_status();
    if (numel(dense) == 0) return TL_OK;
    if (op == SCATTER_SET) {
        table = as_bits(table);
        dense = as_bits(dense);
    }
    if (!table) return tl_last_status();
    tl_tensor *tensors[2 + MAX_INDICES] = {table, kind == DO_scatter ? apart_from(dense, table) : dense};
    for (int i = 0; i < how.count; i++) {
        tensors[2 + i] = kind == DO_scatter ? apart_from(how.indices[i], table) : how.indices[i];
        if (table->size[how.dims[i]] == 0)
            return tl_fail(how.bad_index, "every index is out of bounds for dimension %d, whose size is 0",
                           how.dims[i]);
    }
    LOCK(q, queue_of(table->device));
    TRY(prepare(q, (tl_tensors){2 + how.count, tensors}));

    index_args args = {.index_count = how.count, .wrap = how.wrap, .op = op, .bad_index = how.bad_index};
    binding bindings[2 + MAX_INDICES] = {{table, &args.table.data, kind == DO_scatter},
                                         {tensors[1], &args.dense.data, kind == DO_gather}};
    int64_t *stride_lists[2 + MAX_INDICES] = {args.table.stride, args.dense.stride};
    dim_list size = to_list(sizes(dense));
    location at = locate(table);
    args.table.dtype = table->dtype;
    for (int i = 0; i < size.count; i++) args.table.stride[i] = how.follows[i] < 0 ? 0 : at.stride[how.follows[i]];
    set_operand(&args.dense, tensors[1], sizes(dense));
    for (int i = 0; i < how.count; i++) {
        set_operand(&args.indices[i].values, tensors[2 + i], sizes(dense));
        args.indices[i].dim = how.dims[i];
        args.indices[i].bound = table->size[how.dims[i]];
        args.indices[i].table_stride = at.stride[how.dims[i]];
        bindings[2 + i] = (binding){tensors[2 + i], &args.indices[i].values.data, false};
        stride_lists[2 + i] = args.indices[i].values.stride;
    }
    /* Of several writes to one element the last must win; all else goes through memory in the dense tensor's order. */
    const int64_t *dense_stride = args.dense.stride;
    bool in_order = kind == DO_scatter && op == SCATTER_SET;
    merge_dims(&size, in_order ? row_major_order() : order_by_strides(sizes(dense), &dense_stride, 1), -1, stride_lists,
               2 + how.count);
    args.ndim = size.count;
    memcpy(args.size, size.items, size.count * sizeof(int64_t));
    return push_primitive(q, kind, &args, sizeof args, (double)numel(dense), bindings, 2 + how.count);
}

tl_tensor *exec_gather(tl_ints size, tl_tensor *table, const indexing *how) {
    if (table && table->dtype == TL_COMPLEX128) return complex_gather(size, table, how);
    tl_tensor *out = table ? exec_empty(size, table->dtype, table->device) : NULL;
    if (out && out->ndim == table->ndim && out->ndim > 2 && how->follows[1] == 1) { /* images stay in their order */
        LOCK(q, queue_of(table->device));
        if (is_hidden_image(table)) with_hidden_order(out);
    }
    if (out && takes_path("cuda: gather within a map", suits_lookup(out, table, how)))
        return push_lookup(out, table, how) == TL_OK ? out : NULL;
    return out && push_indexed(DO_gather, SCATTER_SET, table, out, *how) == TL_OK ? out : NULL;
}

tl_status exec_scatter(scatter_op op, tl_tensor *table, tl_tensor *dense, const indexing *how) {
    if (table && is_complex(table->dtype)) return complex_scatter(op, table, dense, how);
    return push_indexed(DO_scatter, op, table, dense, *how);
}

tl_status exec_random(tl_tensor *t, distribution from, tl_generator *generator) {
    if (!t) return tl_last_status();
    if (numel(t) == 0 || t->device.type == TL_META) return TL_OK;
    if (!generator && !(generator = tl_default_generator(t->device))) return tl_last_status();
    if (!same_device(generator->device, t->device))
        return tl_fail(TL_ERR_DEVICE, "a generator for %s cannot fill a tensor on %s", device_str(generator->device),
                       device_str(t->device));
    LOCK(q, queue_of(t->device));
    TRY(prepare(q, TL_TENSORS(t)));
    const int64_t *stride = t->stride;
    from.one_by_one = !is_contiguous(t);
    random_args args = {.from = from, .generator = generator, .dtype = t->dtype, .count = numel(t)};
    dim_order order = order_by_strides(sizes(t), &stride, 1);
    level_list levels;
    TRY(levels_that_draw(&levels));
    tl_tensor *out = has_copies(t) ? exec_empty_in(sizes(t), order, t->dtype, t->device) : dense_output(q, t, order);
    if (out) TRY(spread_over(q, out, &levels));
    TRY(push_primitive(q, DO_random, &args, sizeof args, 4 * (double)numel(t), BINDINGS({out, &args.out, true})));
    return finish_output(t, out);
}

/* What a primitive that is queued now will read. Outsiders write without counting. */
static contents_id contents_of(const queue *q, const tl_tensor *t) {
    enum { WORTH_KEEPING = 1 << 12 };
    if (!t || !q->backend || !q->backend->forget || numel(t) < WORTH_KEEPING) return (contents_id){0};
    if (is_watched(t->storage) || has_copies(t)) return (contents_id){0};
    t->storage->is_known = true;
    return (contents_id){t->storage, t->storage->writes};
}

/* Describes t as a matrix with a unit stride, after copying it if it has none. */
static tl_tensor *as_matrix(queue *q, tl_tensor *t, matrix *m) {
    location at = locate(t);
    int last = t->ndim - 1;
    int64_t rows = t->size[last - 1], columns = t->size[last];
    *m = (matrix){NULL, t->ndim == 3 && t->size[0] > 1 ? at.stride[0] : 0, at.stride[last - 1], at.stride[last]};
    if ((m->column_stride == 1 || columns == 1) && (m->row_stride >= columns || rows == 1)) {
        m->column_stride = 1;
        if (rows == 1) m->row_stride = columns;
        return t;
    }
    if ((m->row_stride == 1 || rows == 1) && (m->column_stride >= rows || columns == 1)) {
        m->row_stride = 1;
        if (columns == 1) m->column_stride = rows;
        return t;
    }
    note_path("any: matmul copies a factor");
    tl_tensor *copy = dense_input(q, t, row_major_order());
    return copy ? as_matrix(q, copy, m) : NULL;
}

static tl_status push_matmul(tl_tensor *out, tl_tensor *a, tl_tensor *b, tl_tensor *bias) {
    LOCK(q, queue_of(a->device));
    TRY(prepare(q, TL_TENSORS(a, b, bias)));
    if (numel(out) == 0) return TL_OK;
    if (numel(a) == 0) return exec_copy(out, given(bias) ? bias : tl_integer(0));
    matmul_args args = {
        .dtype = a->dtype, .m = a->size[a->ndim - 2], .k = a->size[a->ndim - 1], .n = b->size[b->ndim - 1]};
    args.batch = numel(out) / args.m / args.n;
    args.exact = wants_exact_products();
    args.recurrent = wants_recurrent_products();
    a = as_matrix(q, a, &args.a);
    b = as_matrix(q, b, &args.b);
    if (given(bias)) bias = dense_input(q, bias, row_major_order());
    if (args.b.batch_stride == 0) args.b_contents = contents_of(q, b);
    return push_primitive(q, DO_matmul, &args, sizeof args, (double)numel(out) * (double)args.k / 8,
                          BINDINGS({a, &args.a.data, false}, {b, &args.b.data, false}, {bias, &args.bias, false},
                                   {out, &args.out, true}));
}

tl_tensor *exec_matmul(tl_ints size, tl_tensor *a, tl_tensor *b, tl_tensor *bias) {
    if (a && is_complex(a->dtype)) return complex_matmul(size, a, b, bias);
    tl_tensor *out = a ? exec_empty(size, a->dtype, a->device) : NULL;
    return out && push_matmul(out, a, b, bias) == TL_OK ? out : NULL;
}

static void set_extent(int64_t extent[3], const tl_tensor *t) {
    for (int i = 0; i < 3; i++) extent[i] = t->ndim - 3 + i >= 2 ? t->size[t->ndim - 3 + i] : 1;
}

tl_status exec_conv(conv_form form, window geometry, int64_t groups, tl_tensor *x, tl_tensor *w, tl_tensor *y) {
    if (!x || !w || !y) return tl_last_status();
    if (is_complex(x->dtype)) return complex_conv(form, geometry, groups, x, w, y);
    LOCK(q, queue_of(x->device));
    TRY(prepare(q, TL_TENSORS(x, w, y)));
    tl_tensor *out = form == CONV_FORWARD ? y : form == CONV_INPUT_GRAD ? x : w;
    if (numel(x) == 0 || numel(w) == 0 || numel(y) == 0) return exec_copy(out, tl_integer(0));

    conv_args args = {.form = form,
                      .dtype = x->dtype,
                      .batch = x->size[0],
                      .in_channels = x->size[1],
                      .out_channels = y->size[1],
                      .groups = groups,
                      .window = geometry};
    set_extent(args.window.in, x);
    set_extent(args.window.kernel, w);
    set_extent(args.window.out, y);
    dim_order order = channels_last_order(x->ndim);
    x = dense_operand(q, x, order, form == CONV_INPUT_GRAD);
    w = dense_operand(q, w, order, form == CONV_WEIGHT_GRAD);
    y = dense_operand(q, y, order, form == CONV_FORWARD);
    if (form != CONV_WEIGHT_GRAD) args.w_contents = contents_of(q, w);
    TRY(push_primitive(q, DO_conv, &args, sizeof args, LONG_PRIMITIVE,
                       BINDINGS({x, &args.x, form == CONV_INPUT_GRAD}, {w, &args.w, form == CONV_WEIGHT_GRAD},
                                {y, &args.y, form == CONV_FORWARD})));
    return finish_output(out, form == CONV_FORWARD ? y : form == CONV_INPUT_GRAD ? x : w);
}

tl_status exec_pool(pooling how, bool backward, window geometry, tl_tensor *x, tl_tensor *y, tl_tensor *positions) {
    if (!x || !y || !positions) return tl_last_status();
    LOCK(q, queue_of(x->device));
    TRY(prepare(q, TL_TENSORS(x, y, positions)));
    if (numel(x) == 0 || numel(y) == 0) return exec_copy(backward ? x : y, tl_integer(0));

    bool interleaved = lies_dense(x, channels_last_order(x->ndim));
    pool_args args = {.how = how, .backward = backward, .dtype = x->dtype, .window = geometry};
    args.channels = interleaved ? x->size[1] : 1;
    args.batch = x->size[0] * x->size[1] / args.channels;
    set_extent(args.window.in, x);
    set_extent(args.window.out, y);
    dim_order order = interleaved ? channels_last_order(x->ndim) : row_major_order();
    tl_tensor *dense_x = dense_operand(q, x, order, backward), *dense_y = dense_operand(q, y, order, !backward);
    tl_tensor *places = dense_operand(q, positions, order, !backward);
    TRY(push_primitive(
        q, DO_pool, &args, sizeof args, (double)numel(x),
        BINDINGS({dense_x, &args.x, backward}, {dense_y, &args.y, !backward}, {places, &args.positions, !backward})));
    if (backward) return finish_output(x, dense_x);
    TRY(finish_output(y, dense_y));
    return finish_output(positions, places);
}

/* Primitives under vmap: the rules by which some take a level into their own batch, and the loop for the rest. */
#include "core/fft.h"
#include "core/grid.h"
#include "core/path.h"
#include "core/resize.h"
#include "core/scope.h"
#include "core/selection.h"
#include "exec/copies.h"

typedef struct {
    const primitive_call *call;
    map_level level;
    int64_t folded; /* the product of the sizes of the levels that have been taken in already */
} folding;

static const tl_tensor *bound_to(const folding *f, const void *field) {
    for (int i = 0; i < f->call->count; i++)
        if (f->call->bindings[i].field == field) return f->call->bindings[i].tensor;
    return TL_NONE;
}

static int64_t stride_at(const folding *f, const void *field) { return copy_stride(bound_to(f, field), f->level); }

/* Whether the copies of a dense operand follow each other without a gap. */
static bool is_stacked(const folding *f, const void *field) {
    const tl_tensor *t = bound_to(f, field);
    return !given(t) || copy_stride(t, f->level) == numel(t) * f->folded;
}

/* For a primitive whose dense operands all begin with `batch`, but for `shared`, which must have no copies. */
static bool lengthen(const folding *f, int64_t *batch, const void *shared) {
    for (const binding *b = f->call->bindings; b < f->call->bindings + f->call->count; b++)
        if (b->field == shared ? stride_at(f, shared) != 0 : !is_stacked(f, b->field)) return false;
    *batch *= f->level.size;
    return true;
}

static bool fold_scan(const folding *f, void *args) { return lengthen(f, &((scan_args *)args)->outer, NULL); }
static bool fold_sort(const folding *f, void *args) { return lengthen(f, &((sort_args *)args)->rows, NULL); }
static bool fold_pool(const folding *f, void *args) { return lengthen(f, &((pool_args *)args)->batch, NULL); }
static bool fold_softmax(const folding *f, void *args) { return lengthen(f, &((softmax_args *)args)->rows, NULL); }
static bool fold_random(const folding *f, void *args) { return lengthen(f, &((random_args *)args)->count, NULL); }

static bool fold_fft(const folding *f, void *args) { return lengthen(f, &((fft_args *)args)->batch, NULL); }

static bool fold_select(const folding *f, void *args) { return lengthen(f, &((select_args *)args)->rows, NULL); }

static bool fold_search(const folding *f, void *args) {
    search_args *s = args;
    return lengthen(f, &s->rows, NULL) || (s->rows == 1 && lengthen(f, &s->each, (const void *)&s->sorted));
}

static bool fold_resize(const folding *f, void *args) { return lengthen(f, &((resize_args *)args)->outer, NULL); }
static bool fold_grid(const folding *f, void *args) { return lengthen(f, &((grid_args *)args)->batch, NULL); }

static bool fold_conv(const folding *f, void *args) {
    conv_args *c = args;
    return lengthen(f, &c->batch, (const void *)&c->w);
}

static bool fold_matmul(const folding *f, void *args) {
    matmul_args *m = args;
    int64_t a = stride_at(f, (const void *)&m->a.data), b = stride_at(f, (const void *)&m->b.data);
    if (!is_stacked(f, (const void *)&m->out) || stride_at(f, (const void *)&m->bias) != 0) return false;
    if (m->batch == 1) {
        m->a.batch_stride = a;
        m->b.batch_stride = b;
    } else if (a != m->batch * m->a.batch_stride || b != m->batch * m->b.batch_stride) {
        return false;
    }
    m->batch *= f->level.size;
    return true;
}

static void put_in_front(int64_t *items, int count, int64_t item) {
    memmove(items + 1, items, count * sizeof *items);
    items[0] = item;
}

static void add_dimension(const folding *f, operand *o, int ndim) {
    put_in_front(o->stride, ndim, stride_at(f, (const void *)&o->data));
}

static bool fold_index(const folding *f, void *args) {
    index_args *x = args;
    if (x->ndim == TL_MAX_DIMS) return false;
    add_dimension(f, &x->dense, x->ndim);
    add_dimension(f, &x->table, x->ndim);
    for (int i = 0; i < x->index_count; i++) add_dimension(f, &x->indices[i].values, x->ndim);
    put_in_front(x->size, x->ndim++, f->level.size);
    return true;
}

static bool (*const fold_rules[INSTRUCTION_KINDS])(const folding *, void *args) = {
    [DO_scan] = fold_scan,     [DO_sort] = fold_sort, [DO_gather] = fold_index,  [DO_scatter] = fold_index,
    [DO_matmul] = fold_matmul, [DO_conv] = fold_conv, [DO_pool] = fold_pool,     [DO_softmax] = fold_softmax,
    [DO_random] = fold_random, [DO_fft] = fold_fft,   [DO_select] = fold_select, [DO_search] = fold_search,
    [DO_resize] = fold_resize, [DO_grid] = fold_grid,
};

static bool can_fold(const primitive_call *call) {
    bool is_permutation = call->kind == DO_random && ((const random_args *)call->args)->from.kind == RANDOM_PERMUTATION;
    return fold_rules[call->kind] && !is_permutation;
}

tl_status push_for_each_copy(queue *q, const primitive_call *call) {
    level_list levels = {0}, looped = {0};
    const binding *end = call->bindings + call->count;
    for (const binding *b = call->bindings; b < end; b++) TRY(add_levels_of(&levels, b->tensor));
    for (const binding *b = call->bindings; b < end; b++)
        if (b->writes && given(b->tensor)) TRY(spread_over(q, b->tensor, &levels));

    folding f = {call, {0, 0}, 1};
    int64_t turns = 1;
    for (int i = 0; i < levels.count; i++) {
        f.level = levels.items[i];
        if (takes_path("any: vmap within a primitive's batch",
                       can_fold(call) && fold_rules[call->kind](&f, call->args))) {
            f.folded *= f.level.size;
        } else {
            note_path("any: vmap by a loop");
            looped.items[looped.count++] = f.level;
            turns *= f.level.size;
        }
    }
    int64_t *shifts = scope_alloc(call->count, sizeof(int64_t));
    if (!shifts) return TL_ERR_MEMORY;
    for (int64_t turn = 0; turn < turns; turn++) {
        for (int k = 0; k < call->count; k++) {
            shifts[k] = 0;
            for (int64_t i = 0, rest = turn; i < looped.count; rest /= looped.items[i++].size)
                shifts[k] += rest % looped.items[i].size * copy_stride(call->bindings[k].tensor, looped.items[i]);
        }
        TRY(push_shifted(q, call, f.folded, shifts));
    }
    return TL_OK;
}

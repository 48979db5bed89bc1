/* The kernel builder: it takes maps and reduces in order for as long as one pass can do them all.
 *
 * A kernel has two sides. The front runs over the shape that is reduced and the back over the results; a kernel with no
 * reduce needs only one. A value that is written and read again through the same view stays in a register, and is
 * stored only if something outside the kernel can still read it. */
#include "exec/kernel.h"

#include <stdlib.h>

#include "exec/batch.h"

enum { MAX_SLOTS = 128 };

/* One view of a storage that the kernel touches. */
typedef struct {
    const use *view;
    int side;
    int value;   /* the step that holds its element now */
    int operand; /* -1 unless it is loaded or stored */
    int uses;    /* of the storage through this view */
    int sibling; /* the storage's previous slot, or -1 */
    bool written, stored;
} slot;

typedef struct {
    map_args *args;
    const dim_list *shape;
    int stores;     /* slots that must be stored */
    int new_stores; /* those of them that are not loaded, and so need an operand of their own */
    const use *views[MAX_OPERANDS];
    operand_home *homes;
} kernel_side;

typedef struct builder {
    reduce_args *args;
    kernel_side sides[2];
    const instruction *reduce; /* the one that gives the kernel its shape */
    int slot_count;
    slot slots[MAX_SLOTS];
} builder;

static inline bool same_dims(const dim_list *a, const dim_list *b) { return b && same_ints(as_ints(a), as_ints(b)); }

static void kernel_begin(builder *k, instruction *const *instructions, int count) {
    k->reduce = NULL;
    for (int i = 0; i < count && i < MAX_STEPS && !k->reduce; i++)
        if (instructions[i]->kind == DO_reduce) k->reduce = instructions[i];
    const dim_list *first = &instructions[0]->shape;
    if (k->reduce && !same_dims(first, &k->reduce->shape) && !same_dims(first, &k->reduce->reduce.kept))
        k->reduce = NULL;
    for (int i = FRONT; i <= BACK; i++) {
        kernel_side *side = &k->sides[i];
        side->args = i == FRONT ? &k->args->front : &k->args->back;
        side->args->code.count = side->args->operand_count = side->args->constant_count = 0;
        side->stores = side->new_stores = 0;
    }
    k->sides[FRONT].shape = k->reduce ? &k->reduce->shape : first;
    k->sides[BACK].shape = k->reduce ? &k->reduce->reduce.kept : NULL;
    k->args->reduction_count = k->slot_count = 0;
}

static int side_of(const builder *k, const use *u) {
    return !k->reduce || same_dims(u->shape, k->sides[FRONT].shape) ? FRONT : BACK;
}

static slot *find_slot(builder *k, const use *u) {
    for (int i = u->storage->slot; i >= 0; i = k->slots[i].sibling)
        if (same_elements(k->slots[i].view, u)) return &k->slots[i];
    return NULL;
}

/* Threads run a kernel's positions in any order, so a storage that is written may be touched through one view only, or
 * through views that share no element. `is_known` is set if the use's own view has a slot. */
static bool races(builder *k, const use *u, bool *is_known) {
    for (int i = u->storage->slot; i >= 0; i = k->slots[i].sibling) {
        if (same_elements(k->slots[i].view, u))
            *is_known = true;
        else if ((u->writes || k->slots[i].written) && !side_by_side(k->slots[i].view, u))
            return true;
    }
    return false;
}

static bool has_room(const kernel_side *side, int operands) {
    enum { MOST_STEPS_EACH = 10 }; /* three loads, their casts, the function, a cast, and stores */
    const map_args *args = side->args;
    return args->code.count + side->stores + MOST_STEPS_EACH <= MAX_STEPS &&
           args->constant_count + 3 <= MAX_CONSTANTS &&
           args->operand_count + side->new_stores + operands <= MAX_OPERANDS;
}

/* Reduces that share a kernel must each keep the order of arithmetic that they would have alone. */
static bool reduces_alike(const instruction *a, const instruction *b) {
    return same_dims(&a->shape, &b->shape) && a->reduce.dims == b->reduce.dims &&
           a->reduce.along_rows == b->reduce.along_rows &&
           memcmp(&a->reduce.order, &b->reduce.order, a->shape.count) == 0;
}

static bool accepts(builder *k, const instruction *it) {
    if (it->kind == DO_reduce) {
        if (!k->reduce || !reduces_alike(it, k->reduce) || k->args->reduction_count == MAX_REDUCTIONS) return false;
    } else if (!same_dims(&it->shape, k->sides[FRONT].shape) && !same_dims(&it->shape, k->sides[BACK].shape)) {
        return false;
    }
    int operands[2] = {0, 0}, indices = it->kind == DO_map && it->map.fn == STEP_INDEX;
    for (const use *u = it->uses; u < it->uses + it->use_count; u++) {
        bool is_known = false;
        if (races(k, u, &is_known) || (!u->writes && u->storage->failure)) return false;
        operands[side_of(k, u)] += (u->writes || !is_known) + indices;
    }
    return k->slot_count + it->use_count <= MAX_SLOTS && has_room(&k->sides[FRONT], operands[FRONT]) &&
           (!k->reduce || has_room(&k->sides[BACK], operands[BACK]));
}

static int emit(kernel_side *side, int fn, tl_dtype math, tl_dtype dtype, int a, int b, int c) {
    program *code = &side->args->code;
    code->steps[code->count] = (step){fn, math_dtype(math), dtype, {a, b, c}};
    return code->count++;
}

static int convert(kernel_side *side, int value, tl_dtype to) {
    tl_dtype from = side->args->code.steps[value].dtype;
    return from == to ? value : emit(side, FN_copy, from, to, value, 0, 0);
}

static int add_operand(kernel_side *side, const use *view) {
    side->views[side->args->operand_count] = view;
    side->homes[side->args->operand_count] = (operand_home){view->storage, NULL, view->offset, false, view->looks_up};
    return side->args->operand_count++;
}

/* Whether nothing can read a storage after this kernel. */
static bool dies_here(const builder *k, const tl_storage *storage) {
    int uses = storage->in_batch;
    for (int i = storage->slot; i >= 0; i = k->slots[i].sibling) uses += k->slots[i].uses;
    return uses == storage->pending && storage_views(storage) == 0;
}

static slot *touch(builder *k, const use *u) {
    slot *touched = find_slot(k, u);
    if (!touched) {
        touched = &k->slots[k->slot_count];
        *touched = (slot){.view = u, .side = side_of(k, u), .value = -1, .operand = -1, .sibling = u->storage->slot};
        u->storage->slot = k->slot_count++;
    }
    touched->uses++;
    touched->written |= u->writes;
    bool is_dead = dies_here(k, u->storage);
    for (int i = u->storage->slot; i >= 0; i = k->slots[i].sibling) {
        slot *s = &k->slots[i];
        int change = (s->written && !is_dead) - s->stored;
        s->stored += change;
        k->sides[s->side].stores += change;
        if (s->operand < 0) k->sides[s->side].new_stores += change;
    }
    return touched;
}

static int read_value(builder *k, const use *u) {
    slot *s = touch(k, u);
    if (s->value < 0) {
        kernel_side *side = &k->sides[s->side];
        s->operand = add_operand(side, u);
        s->value = emit(side, STEP_LOAD, u->dtype, u->dtype, s->operand, 0, 0);
    }
    return s->value;
}

static void write_value(builder *k, const use *u, int value) {
    slot *s = touch(k, u);
    s->value = convert(&k->sides[s->side], value, u->dtype);
}

static int map_argument(builder *k, kernel_side *side, const instruction *it, int i) {
    tl_dtype common = it->map.common;
    if (it->map.source[i] < 0) {
        side->args->constants[side->args->constant_count] = it->map.constants[i];
        return emit(side, STEP_CONSTANT, common, math_dtype(common), side->args->constant_count++, 0, 0);
    }
    const use *u = &it->uses[it->map.source[i]];
    int value = read_value(k, u);
    return common == math_dtype(common) || u->dtype == TL_BOOL ? value : convert(side, value, common);
}

static int look_up(builder *k, kernel_side *side, const instruction *it) {
    const use *table = &it->uses[0], *indices = &it->uses[1];
    int first = side->args->constant_count;
    for (int i = 0; i < LOOKUP_CONSTANTS; i++)
        side->args->constants[side->args->constant_count++] = it->map.constants[i];
    touch(k, table);
    touch(k, indices);
    int number = add_operand(side, table);
    return emit(side, STEP_LOAD, table->dtype, table->dtype, number, add_operand(side, indices) + 1, first);
}

static void add_map(builder *k, const instruction *it) {
    const use *out = &it->uses[it->use_count - 1];
    kernel_side *side = &k->sides[side_of(k, out)];
    if (it->map.fn == STEP_LOAD) {
        write_value(k, out, look_up(k, side, it));
        return;
    }
    int args[3] = {0, 0, 0};
    for (int i = 0; i < it->map.arity; i++) args[i] = map_argument(k, side, it, i);
    if (it->map.fn == STEP_INDEX) args[0] = add_operand(side, out + 1);
    if (it->map.fn != FN_copy)
        args[0] = emit(side, it->map.fn, it->map.common, it->map.result, args[0], args[1], args[2]);
    write_value(k, out, args[0]);
}

static void add_reduce(builder *k, const instruction *it) {
    int number = k->args->reduction_count++;
    k->args->reductions[number] = (reduced_step){it->reduce.op, read_value(k, &it->uses[0])};
    for (int i = 0; i < it->use_count - 1; i++) {
        tl_dtype dtype = i == 1 && it->reduce.op != REDUCE_MOMENTS ? TL_INT64 : math_dtype(it->uses[0].dtype);
        write_value(k, &it->uses[1 + i], emit(&k->sides[BACK], STEP_REDUCED, dtype, dtype, number, i, 0));
    }
}

/* An input that dies here, in whose memory the result `s` can be written in place: it saves an allocation, and the
 * lines are in the cache already. */
static slot *find_donor(const queue *q, builder *k, const slot *s) {
    const tl_storage *result = s->view->storage;
    int64_t elements = product(s->view->shape->items, s->view->shape->count);
    if (result->data || result->bytes != (size_t)(elements * itemsize(s->view->dtype))) return NULL;
    for (slot *other = k->slots; other < k->slots + k->slot_count; other++) {
        const tl_storage *input = other->view->storage;
        bool is_only_view = &k->slots[input->slot] == other && other->sibling < 0;
        if (other->operand < 0 || other->stored || other->side != s->side || !is_only_view || !dies_here(k, input))
            continue;
        if (input->capture != open_capture || result->capture != open_capture) continue; /* a graph writes there */
        if (input->bytes == result->bytes && input->stream == q->stream && input->data == input->memory.data &&
            input->data && !is_watched(input) && !k->sides[s->side].homes[other->operand].heir &&
            same_elements(other->view, s->view))
            return other;
    }
    return NULL;
}

static void add_stores(const queue *q, builder *k) {
    for (slot *s = k->slots; s < k->slots + k->slot_count; s++) {
        if (!s->stored) continue;
        kernel_side *side = &k->sides[s->side];
        const slot *donor = s->operand < 0 ? find_donor(q, k, s) : NULL;
        if (donor) side->homes[donor->operand].heir = s->view->storage;
        if (s->operand < 0) s->operand = donor ? donor->operand : add_operand(side, s->view);
        side->homes[s->operand].written = true;
        emit(side, STEP_STORE, s->view->dtype, s->view->dtype, s->operand, s->value, 0);
    }
}

int merge_dims(dim_list *size, dim_order order, int split, int64_t *const *stride_lists, int list_count) {
    int sources[TL_MAX_DIMS]; /* the innermost of the dimensions that each new one is made of, or -1 */
    dim_list merged;
    merged.count = 0;
    int new_split = 0;
    for (int start = 0, end = split < 0 ? size->count : split, sides = split < 0 ? 1 : 2; sides > 0; sides--) {
        new_split = merged.count;
        for (int i = start; i < end; i++) {
            int dim = (unsigned char)order.dims[i];
            if (size->items[dim] == 1) continue;
            bool joins = merged.count > new_split;
            for (int j = 0; joins && j < list_count; j++)
                joins = stride_lists[j][sources[merged.count - 1]] == stride_lists[j][dim] * size->items[dim];
            if (!joins) merged.items[merged.count++] = 1;
            merged.items[merged.count - 1] *= size->items[dim];
            sources[merged.count - 1] = dim;
        }
        if (merged.count == new_split) {
            sources[merged.count] = -1;
            merged.items[merged.count++] = 1;
        }
        start = end;
        end = size->count;
    }
    for (int j = 0; j < list_count; j++) {
        dim_list old = to_list((tl_ints){size->count, stride_lists[j]});
        for (int i = 0; i < merged.count; i++) stride_lists[j][i] = sources[i] < 0 ? 0 : old.items[sources[i]];
    }
    *size = merged;
    return new_split;
}

/* Fills in a side's strides and sizes. `split` is as for merge_dims, and so is the result. */
static int lay_out(const kernel_side *side, dim_order order, int split) {
    map_args *args = side->args;
    int64_t *stride_lists[MAX_OPERANDS];
    for (int i = 0; i < args->operand_count; i++) {
        args->operands[i].dtype = side->views[i]->dtype;
        stride_lists[i] = args->operands[i].stride;
        for (int dim = 0; dim < side->shape->count; dim++) stride_lists[i][dim] = side->views[i]->stride[dim];
    }
    dim_list size = to_list(as_ints(side->shape));
    split = merge_dims(&size, order, split, stride_lists, args->operand_count);
    args->ndim = size.count;
    for (int dim = 0; dim < size.count; dim++) args->size[dim] = size.items[dim];
    return split;
}

/* A map goes through memory in the order of what it stores, as far as that has one. */
static void lay_out_map(const kernel_side *side) {
    const program *code = &side->args->code;
    const int64_t *stored = side->views[code->steps[code->count - 1].arg[0]]->stride;
    lay_out(side, order_by_strides(as_ints(side->shape), &stored, 1), -1);
}

static void lay_out_reduce(const builder *k) {
    const instruction *it = k->reduce;
    reduce_args *args = k->args;
    int kept = it->reduce.kept.count, reduced = it->shape.count - kept;
    dim_order back_order = row_major_order();
    for (int i = 0; i < kept; i++) {
        int dim = (unsigned char)it->reduce.order.dims[it->reduce.along_rows ? i : reduced + i];
        back_order.dims[i] = (int8_t)(dim - __builtin_popcount(it->reduce.dims & ((1U << dim) - 1)));
    }
    args->along_rows = it->reduce.along_rows;
    args->row_dims = lay_out(&k->sides[FRONT], it->reduce.order, args->along_rows ? kept : reduced);
    lay_out(&k->sides[BACK], back_order, -1);
    args->rows = product(args->front.size, args->row_dims);
    args->columns = product(args->front.size + args->row_dims, args->front.ndim - args->row_dims);
}

static int add_instructions(builder *k, instruction *const *instructions, int count) {
    int taken = 0;
    for (; taken < count && accepts(k, instructions[taken]); taken++)
        (instructions[taken]->kind == DO_map ? add_map : add_reduce)(k, instructions[taken]);
    return taken;
}

static bool is_temporary(const use *written) { return written->creates && storage_views(written->storage) == 0; }

/* Maps at a kernel's end may only be preparing the values of a reduce that did not fit. Left to that reduce's kernel,
 * they need not be stored. Gives the number of instructions before them. */
static int without_preparation(instruction *const *instructions, int taken) {
    const instruction *reduce = instructions[taken];
    int kept = taken, earliest_source = taken, base = instructions[0]->place.index;
    for (int i = taken - 1; i > 0; i--) {
        const instruction *it = instructions[i];
        if (it->kind != DO_map || !same_dims(&it->shape, &reduce->shape) || !is_temporary(&it->uses[it->use_count - 1]))
            break;
        for (const use *u = it->uses; u < it->uses + it->use_count - 1; u++)
            if (u->writer && is_temporary(u->writer))
                earliest_source = (int)min64(earliest_source, u->writer->owner->place.index - base);
        if (earliest_source >= i) kept = i;
    }
    return kept;
}

static void free_slots(builder *k) {
    for (int i = 0; i < k->slot_count; i++) k->slots[i].view->storage->slot = -1;
}

/* Starts afresh, with the shape that the first `looked_at` instructions give, and takes what it can of `count`. */
static int build(builder *k, instruction *const *instructions, int looked_at, int count) {
    free_slots(k);
    kernel_begin(k, instructions, looked_at);
    return add_instructions(k, instructions, count);
}

static int build_best(builder *k, instruction *const *instructions, int count) {
    int taken = build(k, instructions, count, count);
    bool between_reduces = k->args->reduction_count > 0 && taken < count && instructions[taken]->kind == DO_reduce;
    int kept = between_reduces ? without_preparation(instructions, taken) : taken;
    if (kept < taken) taken = build(k, instructions, kept, kept);
    /* With no reduce there is only a front. */
    if (k->args->reduction_count == 0 && k->args->back.code.count > 0) taken = build(k, instructions, 1, taken);
    return taken;
}

tl_status launch(queue *q, instruction *const *instructions, int count, int left, int *taken) {
    instruction *first = instructions[0];
    *taken = 1;
    for (const use *u = first->uses; u < first->uses + first->use_count; u++)
        if (!u->writes) TRY(check_intact(u->storage));
    if (!is_fusable(first)) return batch_add_primitive(q, first, left == 1);
    if (!q->builder && !(q->builder = malloc(sizeof(builder)))) return fail_no_memory(sizeof(builder));
    fused_pass *pass = batch_next(q);
    if (!pass) return TL_ERR_MEMORY;

    builder *k = q->builder;
    k->args = &pass->args;
    k->sides[FRONT].homes = pass->homes[FRONT];
    k->sides[BACK].homes = pass->homes[BACK];
    k->slot_count = 0;
    *taken = build_best(k, instructions, count);
    add_stores(q, k);
    free_slots(k);
    if (k->args->reduction_count > 0)
        lay_out_reduce(k);
    else if (k->sides[FRONT].stores > 0)
        lay_out_map(&k->sides[FRONT]);
    else
        return TL_OK;
    return batch_add(q, instructions, *taken, *taken == left);
}

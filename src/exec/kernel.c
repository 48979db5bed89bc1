/* The kernel builder: it takes maps and reduces in order for as long as one pass can do them all.
 *
 * A kernel has two sides. The front runs over the shape that is reduced and the back over the results; a kernel with no
 * reduce needs only one. A value that is written and read again through the same view stays in a register, and is
 * stored only if something outside the kernel can still read it. */
#include "exec/kernel.h"

#include <stdlib.h>

enum { FRONT, BACK, MAX_SLOTS = 128, LONG_KERNEL = 1 << 16 };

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
    tl_storage *heirs[MAX_OPERANDS]; /* the result that takes over an operand's memory */
} kernel_side;

typedef struct kernel {
    reduce_args args;
    kernel_side sides[2];
    const instruction *reduce; /* the one that gives the kernel its shape */
    int slot_count;
    slot slots[MAX_SLOTS];
} kernel;

static bool same_dims(const dim_list *a, const dim_list *b) { return b && same_ints(as_ints(a), as_ints(b)); }

static void kernel_begin(kernel *k, instruction *const *instructions, int count) {
    k->reduce = NULL;
    for (int i = 0; i < count && i < MAX_STEPS && !k->reduce; i++)
        if (instructions[i]->kind == DO_reduce) k->reduce = instructions[i];
    const dim_list *first = &instructions[0]->shape;
    if (k->reduce && !same_dims(first, &k->reduce->shape) && !same_dims(first, &k->reduce->reduce.kept))
        k->reduce = NULL;
    for (int i = FRONT; i <= BACK; i++) {
        kernel_side *side = &k->sides[i];
        side->args = i == FRONT ? &k->args.front : &k->args.back;
        side->args->code.count = side->args->operand_count = side->args->constant_count = 0;
        side->stores = side->new_stores = 0;
    }
    k->sides[FRONT].shape = k->reduce ? &k->reduce->shape : first;
    k->sides[BACK].shape = k->reduce ? &k->reduce->reduce.kept : NULL;
    k->args.reduction_count = k->slot_count = 0;
}

static int side_of(const kernel *k, const use *u) { return same_dims(u->shape, k->sides[FRONT].shape) ? FRONT : BACK; }

static slot *find_slot(kernel *k, const use *u) {
    for (int i = u->storage->slot; i >= 0; i = k->slots[i].sibling)
        if (same_elements(k->slots[i].view, u)) return &k->slots[i];
    return NULL;
}

/* Threads run a kernel's positions in any order, so a storage that is written may be touched through one view only, or
 * through views that share no element. */
static bool races(kernel *k, const use *u) {
    for (int i = u->storage->slot; i >= 0; i = k->slots[i].sibling)
        if ((u->writes || k->slots[i].written) && !same_elements(k->slots[i].view, u) &&
            !side_by_side(k->slots[i].view, u))
            return true;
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

static bool accepts(kernel *k, const instruction *it) {
    if (it->kind == DO_reduce) {
        if (!k->reduce || !reduces_alike(it, k->reduce) || k->args.reduction_count == MAX_REDUCTIONS) return false;
    } else if (!same_dims(&it->shape, k->sides[FRONT].shape) && !same_dims(&it->shape, k->sides[BACK].shape)) {
        return false;
    }
    int operands[2] = {0, 0};
    for (const use *u = it->uses; u < it->uses + it->use_count; u++) {
        if (races(k, u) || (!u->writes && u->storage->failure)) return false;
        operands[side_of(k, u)] += u->writes || !find_slot(k, u);
        operands[side_of(k, u)] += it->kind == DO_map && it->map.fn == STEP_INDEX;
    }
    return k->slot_count + it->use_count <= MAX_SLOTS && has_room(&k->sides[FRONT], operands[FRONT]) &&
           has_room(&k->sides[BACK], operands[BACK]);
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
    side->heirs[side->args->operand_count] = NULL;
    return side->args->operand_count++;
}

/* Whether nothing can read the slot's storage after this kernel. */
static bool dies_here(const slot *s) {
    return s->uses == s->view->storage->pending && storage_views(s->view->storage) == 0;
}

static slot *touch(kernel *k, const use *u) {
    slot *s = find_slot(k, u);
    if (!s) {
        s = &k->slots[k->slot_count];
        *s = (slot){.view = u, .side = side_of(k, u), .value = -1, .operand = -1, .sibling = u->storage->slot};
        u->storage->slot = k->slot_count++;
    }
    s->uses++;
    s->written |= u->writes;
    int change = (s->written && !dies_here(s)) - s->stored;
    s->stored += change;
    k->sides[s->side].stores += change;
    if (s->operand < 0) k->sides[s->side].new_stores += change;
    return s;
}

static int read_value(kernel *k, const use *u) {
    slot *s = touch(k, u);
    if (s->value < 0) {
        kernel_side *side = &k->sides[s->side];
        s->operand = add_operand(side, u);
        s->value = emit(side, STEP_LOAD, u->dtype, u->dtype, s->operand, 0, 0);
    }
    return s->value;
}

static void write_value(kernel *k, const use *u, int value) {
    slot *s = touch(k, u);
    s->value = convert(&k->sides[s->side], value, u->dtype);
}

static int map_argument(kernel *k, kernel_side *side, const instruction *it, int i) {
    tl_dtype common = it->map.common;
    if (it->map.source[i] < 0) {
        side->args->constants[side->args->constant_count] = it->map.constants[i];
        return emit(side, STEP_CONSTANT, common, math_dtype(common), side->args->constant_count++, 0, 0);
    }
    const use *u = &it->uses[it->map.source[i]];
    int value = read_value(k, u);
    return common == math_dtype(common) || u->dtype == TL_BOOL ? value : convert(side, value, common);
}

static void add_map(kernel *k, const instruction *it) {
    const use *out = &it->uses[it->use_count - 1];
    kernel_side *side = &k->sides[side_of(k, out)];
    int args[3] = {0, 0, 0};
    for (int i = 0; i < it->map.arity; i++) args[i] = map_argument(k, side, it, i);
    if (it->map.fn == STEP_INDEX) args[0] = add_operand(side, out + 1);
    if (it->map.fn != FN_copy)
        args[0] = emit(side, it->map.fn, it->map.common, it->map.result, args[0], args[1], args[2]);
    write_value(k, out, args[0]);
}

static void add_reduce(kernel *k, const instruction *it) {
    int number = k->args.reduction_count++;
    k->args.reductions[number] = (reduced_step){it->reduce.op, read_value(k, &it->uses[0])};
    for (int i = 0; i < it->use_count - 1; i++) {
        tl_dtype dtype = i == 1 && it->reduce.op != REDUCE_MOMENTS ? TL_INT64 : math_dtype(it->uses[0].dtype);
        write_value(k, &it->uses[1 + i], emit(&k->sides[BACK], STEP_REDUCED, dtype, dtype, number, i, 0));
    }
}

/* An input that dies here, in whose memory the result `s` can be written in place: it saves an allocation, and the
 * lines are in the cache already. */
static slot *find_donor(const queue *q, kernel *k, const slot *s) {
    const tl_storage *result = s->view->storage;
    int64_t elements = product(s->view->shape->items, s->view->shape->count);
    if (result->data || result->bytes != (size_t)(elements * itemsize(s->view->dtype))) return NULL;
    for (slot *other = k->slots; other < k->slots + k->slot_count; other++) {
        const tl_storage *input = other->view->storage;
        if (other->operand < 0 || other->stored || other->side != s->side || !dies_here(other)) continue;
        if (input->bytes == result->bytes && input->stream == q->stream && input->data == input->memory.data &&
            input->data && !input->exported && !k->sides[s->side].heirs[other->operand] &&
            same_elements(other->view, s->view))
            return other;
    }
    return NULL;
}

static void add_stores(const queue *q, kernel *k) {
    for (slot *s = k->slots; s < k->slots + k->slot_count; s++) {
        s->view->storage->slot = -1;
        if (!s->stored) continue;
        kernel_side *side = &k->sides[s->side];
        const slot *donor = s->operand < 0 ? find_donor(q, k, s) : NULL;
        if (donor) side->heirs[donor->operand] = s->view->storage;
        if (s->operand < 0) s->operand = donor ? donor->operand : add_operand(side, s->view);
        emit(side, STEP_STORE, s->view->dtype, s->view->dtype, s->operand, s->value, 0);
    }
}

static void hand_over_memory(kernel_side *side) {
    for (int i = 0; i < side->args->operand_count; i++) {
        tl_storage *heir = side->heirs[i], *donor = side->views[i]->storage;
        if (!heir) continue;
        heir->memory = donor->memory;
        heir->data = donor->data;
        heir->stream = donor->stream;
        donor->memory = (block){0};
        donor->data = NULL;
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

/* Fills in a side's operands and sizes. `split` is as for merge_dims. */
static tl_status bind(queue *q, kernel_side *side, dim_order order, int *split) {
    map_args *args = side->args;
    int64_t *stride_lists[MAX_OPERANDS];
    for (int i = 0; i < args->operand_count; i++) {
        const use *view = side->views[i];
        operand *o = &args->operands[i];
        if (view->storage) TRY(ensure_memory(q, view->storage));
        o->data = view->storage ? (char *)view->storage->data + view->offset * itemsize(view->dtype) : NULL;
        o->dtype = view->dtype;
        for (int dim = 0; dim < side->shape->count; dim++) o->stride[dim] = view->stride[dim];
        stride_lists[i] = o->stride;
    }
    dim_list size = to_list(as_ints(side->shape));
    *split = merge_dims(&size, order, *split, stride_lists, args->operand_count);
    args->ndim = size.count;
    for (int dim = 0; dim < size.count; dim++) args->size[dim] = size.items[dim];
    if (q->device.type == TL_CPU && product(size.items, size.count) >= LONG_KERNEL) expect_long_wait();
    return TL_OK;
}

/* A map goes through memory in the order of what it stores, as far as that has one. */
static tl_status run_map(queue *q, kernel_side *side) {
    if (side->stores == 0) return TL_OK;
    const program *code = &side->args->code;
    const int64_t *stored = side->views[code->steps[code->count - 1].arg[0]]->stride;
    TRY(bind(q, side, order_by_strides(as_ints(side->shape), &stored, 1), &(int){-1}));
    q->launches++;
    return q->backend->map(q->stream, side->args);
}

static tl_status run_reduce(queue *q, kernel *k) {
    const instruction *it = k->reduce;
    reduce_args *args = &k->args;
    int kept = it->reduce.kept.count, reduced = it->shape.count - kept;
    dim_order back_order = row_major_order();
    for (int i = 0; i < kept; i++) {
        int dim = (unsigned char)it->reduce.order.dims[it->reduce.along_rows ? i : reduced + i];
        back_order.dims[i] = (int8_t)(dim - __builtin_popcount(it->reduce.dims & ((1U << dim) - 1)));
    }
    args->along_rows = it->reduce.along_rows;
    args->row_dims = args->along_rows ? kept : reduced;
    TRY(bind(q, &k->sides[FRONT], it->reduce.order, &args->row_dims));
    TRY(bind(q, &k->sides[BACK], back_order, &(int){-1}));
    args->rows = product(args->front.size, args->row_dims);
    args->columns = product(args->front.size + args->row_dims, args->front.ndim - args->row_dims);
    q->launches++;
    return q->backend->reduce(q->stream, args);
}

static int add_instructions(kernel *k, instruction *const *instructions, int count) {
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

static void kernel_restart(kernel *k, instruction *const *instructions, int count) {
    for (int i = 0; i < k->slot_count; i++) k->slots[i].view->storage->slot = -1;
    kernel_begin(k, instructions, count);
}

tl_status launch(queue *q, instruction *const *instructions, int count, int *taken) {
    instruction *first = instructions[0];
    *taken = 1;
    for (const use *u = first->uses; u < first->uses + first->use_count; u++)
        if (!u->writes) TRY(check_intact(u->storage));
    if (!is_fusable(first)) return launch_primitive(q, first);
    if (!q->kernel && !(q->kernel = malloc(sizeof(kernel)))) return fail_no_memory(sizeof(kernel));

    kernel *k = q->kernel;
    kernel_begin(k, instructions, count);
    *taken = add_instructions(k, instructions, count);
    bool between_reduces = k->args.reduction_count > 0 && *taken < count && instructions[*taken]->kind == DO_reduce;
    int kept = between_reduces ? without_preparation(instructions, *taken) : *taken;
    if (kept < *taken) {
        kernel_restart(k, instructions, kept);
        *taken = add_instructions(k, instructions, kept);
    }
    /* With no reduce the sides would be two launches, of which one might fail. Take one side's worth. */
    if (k->args.reduction_count == 0 && k->sides[FRONT].stores > 0 && k->sides[BACK].stores > 0) {
        kernel_restart(k, instructions, 1);
        *taken = add_instructions(k, instructions, *taken);
    }
    add_stores(q, k);
    TRY(k->args.reduction_count ? run_reduce(q, k) : run_map(q, &k->sides[k->sides[FRONT].stores ? FRONT : BACK]));
    hand_over_memory(&k->sides[FRONT]);
    hand_over_memory(&k->sides[BACK]);
    return TL_OK;
}

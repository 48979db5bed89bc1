#include "cuda/program.h"

enum { WIDEST_ACCESS = 16, MOST_UNROLLED_STEPS = 512, MOST_UNROLLS = 4, MOST_SINGLE_UNROLLS = 16 };

tl_status start_form(program_form *form, const map_args *args, int row_dims, int ndim) {
    for (int i = 0; i < args->code.count; i++) {
        const step *s = &args->code.steps[i];
        if (s->fn != STEP_STORE && !has_arithmetic(s->dtype))
            return tl_fail(TL_ERR_UNSUPPORTED, "a GPU has no arithmetic for %s", tl_dtype_name(s->dtype));
    }
    form->row_dims = row_dims;
    form->column_dims = ndim - row_dims;
    form->operand_count = args->operand_count;
    form->lanes = form->unroll = 1;
    return TL_OK;
}

static bool stands_still(const operand *o, int first, int end) {
    for (int d = first; d < end; d++)
        if (o->stride[d] != 0) return false;
    return true;
}

/* Whether every set of lanes is one aligned stretch of memory. */
static bool is_dense(const operand *o, const int64_t *size, int row_dims, int ndim, int lanes) {
    int64_t stretch = 1;
    int d = ndim - 1;
    for (; d >= row_dims && o->stride[d] == stretch; d--) stretch *= size[d];
    if (stretch == 1 || (d >= row_dims && stretch % lanes != 0)) return false;
    uintptr_t starts = (uintptr_t)o->data;
    for (; d >= 0; d--) starts |= o->stride[d] * itemsize(o->dtype);
    return (starts & (min64(lanes * itemsize(o->dtype), WIDEST_ACCESS) - 1)) == 0;
}

/* A table moves wherever its indices do. */
static void follow_indices(program_form *form, const map_args *args, const step *lookup) {
    int picked = lookup->arg[0], indices = lookup->arg[1] - 1;
    int64_t bytes = itemsize(lookup->dtype), stride = args->constants[lookup->arg[2] + LOOKUP_STRIDE].integer;
    bool is_aligned = stride * bytes % min64(form->lanes * bytes, WIDEST_ACCESS) == 0;
    form->fixed[picked] &= form->fixed[indices];
    if (form->access[indices] != ACCESS_BROADCAST || (form->access[picked] == ACCESS_DENSE && !is_aligned))
        form->access[picked] = ACCESS_STRIDED;
}

void choose_access(program_form *form, const map_args *args, int lanes, bool down) {
    int row_dims = form->row_dims, ndim = row_dims + form->column_dims;
    bool lanes_share_outer_dims = (args->size[ndim - 1] & (lanes - 1)) == 0;
    form->lanes = lanes;
    for (int i = 0; i < args->operand_count; i++) {
        const operand *o = &args->operands[i];
        bool one_for_the_row = stands_still(o, row_dims, ndim);
        form->fixed[i] = down ? stands_still(o, 0, row_dims) : one_for_the_row;
        if (one_for_the_row || (lanes_share_outer_dims && o->stride[ndim - 1] == 0))
            form->access[i] = ACCESS_BROADCAST;
        else
            form->access[i] = o->data && is_dense(o, args->size, row_dims, ndim, lanes) ? ACCESS_DENSE : ACCESS_STRIDED;
    }
    for (const step *s = args->code.steps; s < args->code.steps + args->code.count; s++)
        if (is_lookup(s)) follow_indices(form, args, s);
}

void spread_lanes(program_form *form) {
    form->spread = form->ragged = true;
    for (int i = 0; i < form->operand_count; i++)
        if (form->access[i] == ACCESS_DENSE) form->access[i] = ACCESS_STRIDED;
}

void choose_unroll(program_form *form, const map_args *args, int bytes) {
    int64_t loaded = 0;
    for (int i = 0; i < args->code.count; i++) {
        const step *s = &args->code.steps[i];
        if (s->fn != STEP_LOAD || form->fixed[s->arg[0]]) continue;
        int64_t held = form->access[s->arg[0]] == ACCESS_DENSE ? itemsize(s->dtype) : max64(itemsize(s->dtype), 4);
        loaded += form->access[s->arg[0]] == ACCESS_BROADCAST ? held : held * form->lanes;
    }
    int unroll = 1;
    while (unroll < (form->lanes == 1 ? MOST_SINGLE_UNROLLS : MOST_UNROLLS) && loaded > 0 &&
           loaded * 2 * unroll <= bytes && 2 * unroll * form->lanes * args->code.count <= MOST_UNROLLED_STEPS)
        unroll *= 2;
    form->unroll = unroll;
}

pass_key *add_pass(program_key *key, const map_args *front, const map_args *back) {
    pass_key *pass = memset(key->passes + key->bytes, 0, sizeof *pass);
    pass->front.step_count = front->code.count;
    pass->back.step_count = back ? back->code.count : 0;
    memcpy(pass->steps, front->code.steps, front->code.count * sizeof(step));
    if (back) memcpy(pass->steps + front->code.count, back->code.steps, back->code.count * sizeof(step));
    key->bytes += pass_key_bytes(pass);
    return pass;
}

const kernel *program_kernel(tl_stream *stream, const program_key *key, int threads) {
    return kernel_get_soon(stream, key, offsetof(program_key, passes) + key->bytes,
                           (kernel_kind){write_program, threads, 0});
}

void layout_start(layout_words *layout, int ndim, const int64_t *size) {
    for (int d = 0; d < ndim; d++) {
        divisor by = divisor_of(size[d]);
        memcpy(&layout->words[2 * (size_t)d], &by, sizeof by);
    }
    layout->count = 2 * ndim;
    layout->wide = is_wide(product(size, ndim));
}

void layout_add(layout_words *layout, int ndim, const int64_t *size, const operand *added) {
    int64_t reach = 0;
    layout->words[layout->count++] = (uintptr_t)added->data;
    for (int d = 0; d < ndim; d++) {
        layout->words[layout->count++] = added->stride[d];
        reach += (size[d] - 1) * max64(added->stride[d], -added->stride[d]); /* an index may count down */
    }
    layout->wide |= is_wide(reach);
}

int constant_words(const step *steps, int count) {
    int words = 0;
    for (const step *s = steps; s < steps + count; s++)
        words += is_lookup(s) ? (int)(sizeof(lookup_job) / sizeof(uint64_t)) : s->fn == STEP_CONSTANT;
    return words;
}

static void add_lookup(layout_words *layout, const gpu *device, const scalar *how) {
    int64_t rules = how[LOOKUP_RULES].integer;
    lookup_job job = {
        how[LOOKUP_BOUND].integer, how[LOOKUP_STRIDE].integer, rules, rules >> 8, rules >> 16, device->fault,
        device->fault_taken};
    memcpy(layout->words + layout->count, &job, sizeof job);
    layout->count += sizeof job / sizeof(uint64_t);
}

void layout_program(layout_words *layout, const gpu *device, const map_args *args, int ndim) {
    layout_start(layout, ndim, args->size);
    for (int i = 0; i < args->operand_count; i++) layout_add(layout, ndim, args->size, &args->operands[i]);
    if (args->operand_count == 0) layout_add(layout, ndim, args->size, &(operand){0}); /* C++ has no empty arrays */
    for (int i = 0; i < args->code.count; i++) {
        const step *s = &args->code.steps[i];
        if (is_lookup(s)) add_lookup(layout, device, &args->constants[s->arg[2]]);
        if (s->fn != STEP_CONSTANT) continue;
        scalar value = args->constants[s->arg[0]];
        layout->words[layout->count++] =
            s->dtype == TL_FLOAT32 ? float_bits((float)value.real) : (uint64_t)value.integer;
    }
}

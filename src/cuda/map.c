/* Maps. The last dimension is the columns, and the others the rows. */
#include "core/path.h"
#include "cuda/program.h"

enum { MOST_LANES = 8, SPREAD_LANES = 4, BYTES_IN_FLIGHT = 64, SHORTEST_TRANSPOSED_SIDE = 16 };

/* The operand that a program only copies into the other, or -1 if it does more than that. */
static int copied_operand(const map_args *args) {
    const step *steps = args->code.steps;
    int last = args->code.count - 1;
    if (args->operand_count != 2 || last < 1 || steps[0].fn != STEP_LOAD || steps[last].fn != STEP_STORE) return -1;
    for (int i = 1; i < last; i++)
        if (steps[i].fn != FN_copy || steps[i].dtype != steps[0].dtype || steps[i].math != steps[0].math) return -1;
    return steps[0].arg[0] != steps[last].arg[0] ? steps[0].arg[0] : -1;
}

static int unit_stride_dim(const map_args *args, const operand *o) {
    for (int d = args->ndim - 1; d >= 0; d--)
        if (o->stride[d] == 1 && args->size[d] >= SHORTEST_TRANSPOSED_SIDE) return d;
    return -1;
}

/* Copies `from`, which has unit stride in the dimension `along`, to `to`, which has it in `across`. */
static tl_status transpose(tl_stream *stream, const map_args *args, const operand *from, int along, const operand *to,
                           int across) {
    int64_t size[TL_MAX_DIMS] = {1}, tiles_across = ceil_div(args->size[across], TRANSPOSE_TILE);
    int64_t tiles_along = ceil_div(args->size[along], TRANSPOSE_TILE);
    operand batches[2] = {{.data = from->data}, {.data = to->data}};
    int ndim = 0;
    for (int d = 0; d < args->ndim; d++) {
        if (d == along || d == across) continue;
        batches[0].stride[ndim] = from->stride[d];
        batches[1].stride[ndim] = to->stride[d];
        size[ndim++] = args->size[d];
    }
    ndim = (int)max64(ndim, 1);
    layout_words layout;
    layout_program(&layout, gpu_of(stream), args, args->ndim);
    recipe what = {"transpose", NULL, dtype_of_size(itemsize(from->dtype)), layout.wide, {{"BATCH_DIMS", ndim}}};
    layout_start(&layout, ndim, size);
    for (int i = 0; i < 2; i++) layout_add(&layout, ndim, size, &batches[i]);
    transpose_grid grid = {args->size[across], args->size[along],        from->stride[across],
                           to->stride[along],  divisor_of(tiles_across), divisor_of(tiles_along)};
    int64_t blocks = product(size, ndim) * tiles_across * tiles_along;
    return run_recipe(stream, &what, blocks * THREADS, ARGUMENTS(ARG(grid), LAYOUT_ARG(layout)));
}

/* As many as make the widest operand that is streamed move 16 bytes at a time. */
static int neighbouring_lanes(const map_args *args) {
    int64_t widest = 1;
    for (int i = 0; i < args->operand_count; i++) {
        const operand *o = &args->operands[i];
        bool streamed = o->stride[args->ndim - 1] != 0 && (args->ndim == 1 || o->stride[args->ndim - 2] != 0);
        if (o->data && streamed) widest = max64(widest, itemsize(o->dtype));
    }
    return (int)min64(16 / widest, MOST_LANES);
}

/* Neighbouring lanes pay only if they move together. Otherwise it is neighbouring threads that should. */
static void choose_lanes(program_form *form, const map_args *args) {
    choose_access(form, args, neighbouring_lanes(args), true);
    form->ragged = args->ndim == 1 || args->size[args->ndim - 1] % form->lanes != 0;
    for (int i = 0; i < args->operand_count && !form->spread; i++)
        if (args->operands[i].data && form->access[i] == ACCESS_STRIDED) spread_lanes(form);
    if (form->spread) form->lanes = SPREAD_LANES;
}

/* Whether a thread saves loads by taking several rows. */
static bool rows_share_loads(const program_form *form, const map_args *args) {
    for (int i = 0; form->row_dims > 0 && i < args->operand_count; i++)
        if (args->operands[i].data && form->fixed[i] && form->access[i] != ACCESS_BROADCAST) return true;
    return false;
}

/* How many rows of threads fill the device once. If whole rows would fill it badly, each takes one unrolled step. */
static int64_t rows_at_once(const kernel *code, const program_form *form, int64_t rows, int64_t width) {
    int64_t fitting = code->is_made ? (int64_t)code->resident_blocks * THREADS / width : 0;
    return fitting >= 8 ? min64(fitting, rows) : ceil_div(rows, form->unroll);
}

pass_key *add_map_pass(program_key *key, const map_args *args) {
    pass_key *pass = add_pass(key, args, NULL);
    if (start_form(&pass->front, args, args->ndim - 1, args->ndim) != TL_OK) return NULL;
    choose_lanes(&pass->front, args);
    return pass;
}

static tl_status run_program(tl_stream *stream, const map_args *args) {
    program_key key;
    start_key(&key, "map");
    pass_key *pass = add_map_pass(&key, args);
    if (!pass) return tl_last_status();
    program_form *form = &pass->front;
    bool loops = takes_path("cuda: map whose rows share loads", rows_share_loads(form, args));
    if (loops) choose_unroll(form, args, BYTES_IN_FLIGHT);
    if (form->spread) note_path("cuda: map with spread lanes");
    layout_words layout;
    layout_program(&layout, gpu_of(stream), args, args->ndim);
    key.wide = layout.wide;
    const kernel *code = program_kernel(stream, &key, THREADS);
    if (!code) return tl_last_status();

    int64_t rows = product(args->size, args->ndim - 1), columns = args->size[args->ndim - 1];
    int64_t width = ceil_div(columns, form->lanes), row_step = loops ? rows_at_once(code, form, rows, width) : rows;
    map_grid grid = {rows, columns, row_step, divisor_of(width)};
    return kernel_launch(stream, code, ceil_div(row_step * width, THREADS), 1,
                         ARGUMENTS(ARG(grid), LAYOUT_ARG(layout)));
}

tl_status cuda_map(tl_stream *stream, const map_args *args) {
    int copied = args->ndim > 1 ? copied_operand(args) : -1;
    if (copied >= 0) {
        const operand *from = &args->operands[copied], *to = &args->operands[1 - copied];
        int along = unit_stride_dim(args, from), across = unit_stride_dim(args, to);
        if (takes_path("cuda: copy by transposed tiles", along >= 0 && across >= 0 && along != across))
            return transpose(stream, args, from, along, to, across);
    }
    return run_program(stream, args);
}

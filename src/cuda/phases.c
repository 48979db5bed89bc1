/* Phases: one group of threads takes a row through several maps and reduces. */
#include "cuda/program.h"

/* Older drivers take 4096 bytes of arguments in all. */
enum { MOST_WORDS = 500 };

/* Of a `layout` in kernels/layout.cuh, whose arrays are never empty. */
static int64_t layout_length(const map_args *args) {
    return 2 * (int64_t)args->ndim + max64(args->operand_count, 1) * (1 + args->ndim) + max64(args->constant_count, 1);
}

bool cuda_has_phases(tl_stream *stream, pass_list phases) {
    int64_t words = 0;
    for (int i = 0; i < phases.count; i++) {
        const reduce_args *phase = phases.items[i];
        words += layout_length(&phase->front) + (phase->reduction_count ? layout_length(&phase->back) : 0);
    }
    return words <= MOST_WORDS && share_rows(stream, phases.items[0]->rows, phases.items[0]->columns).splits == 1;
}

typedef struct {
    uint64_t words[MOST_WORDS];
    int64_t count;
} layouts;

static void append_layout(layouts *all, program_key *key, const map_args *args) {
    layout_words layout;
    layout_program(&layout, args, args->ndim);
    memcpy(all->words + all->count, layout.words, layout.count * sizeof(uint64_t));
    all->count += layout_length(args);
    key->wide |= layout.wide;
}

tl_status cuda_phases(tl_stream *stream, pass_list phases) {
    program_key key;
    layouts all;
    start_key(&key, "phases");
    all.count = 0;
    for (int i = 0; i < phases.count; i++) {
        const reduce_args *phase = phases.items[i];
        if (!add_reduce_pass(&key, phase, phase->row_dims, phase->front.ndim, true)) return tl_last_status();
        append_layout(&all, &key, &phase->front);
        if (phase->reduction_count) append_layout(&all, &key, &phase->back);
    }
    const kernel *code = program_kernel(stream, &key, THREADS);
    if (!code) return tl_last_status();
    const reduce_args *first = phases.items[0];
    sharing plan = share_rows(stream, first->rows, first->columns);
    reduce_grid grid = {first->rows, first->columns, NULL, NULL, plan.log_width};
    return kernel_launch(stream, code, plan.blocks, 1, ARGUMENTS(ARG(grid), LAYOUT_ARG(all)));
}

/* Phases: one group of threads takes a row through several maps and reduces. */
#include "core/path.h"
#include "cuda/program.h"

/* Older drivers take 4096 bytes of arguments in all. */
enum { MOST_WORDS = 500, MOST_RESIDENT_STEPS = 4 };

/* Of a `layout` in kernels/layout.cuh, whose arrays are never empty. */
static int64_t layout_length(const map_args *args) {
    return 2 * (int64_t)args->ndim + max64(args->operand_count, 1) * (1 + args->ndim) +
           max64(constant_words(args->code.steps, args->code.count), 1);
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

static void append_layout(layouts *all, const gpu *device, program_key *key, const map_args *args) {
    layout_words layout;
    layout_program(&layout, device, args, args->ndim);
    memcpy(all->words + all->count, layout.words, layout.count * sizeof(uint64_t));
    all->count += layout_length(args);
    key->wide |= layout.wide;
}

/* A thread keeps a row's own values in registers, and if its share of the row is resident, that too. */
static void keep_twins(program_form *form, const operand_link *links, bool keeps_all) {
    for (int i = 0; i < form->operand_count; i++) {
        if (!keeps_all && !form->fixed[i]) continue;
        form->twin[i] = links[i].name;
        form->unstored[i / 8] |= links[i].fleeting << i % 8;
    }
}

tl_status cuda_phases(tl_stream *stream, pass_list phases) {
    const reduce_args *first = phases.items[0];
    sharing plan = share_rows(stream, first->rows, first->columns);
    int64_t steps = ceil_div(first->columns, (int64_t)REDUCE_LANES << plan.log_width);
    bool resident = takes_path("cuda: phases with the row in registers", steps <= MOST_RESIDENT_STEPS);
    program_key key;
    layouts all;
    start_key(&key, "phases");
    all.count = 0;
    for (int i = 0; i < phases.count; i++) {
        const reduce_args *phase = phases.items[i];
        pass_key *pass = add_reduce_pass(&key, phase, phase->row_dims, phase->front.ndim, true);
        if (!pass) return tl_last_status();
        pass->front.resident = resident;
        if (resident) pass->front.unroll = steps;
        keep_twins(&pass->front, phase->links[0], resident);
        keep_twins(&pass->back, phase->links[1], true);
        append_layout(&all, gpu_of(stream), &key, &phase->front);
        if (phase->reduction_count) append_layout(&all, gpu_of(stream), &key, &phase->back);
    }
    const kernel *code = program_kernel(stream, &key, THREADS);
    if (!code) return tl_last_status();
    reduce_grid grid = {first->rows, first->columns, NULL, NULL, plan.log_width};
    return kernel_launch(stream, code, plan.blocks, 1, ARGUMENTS(ARG(grid), LAYOUT_ARG(all)));
}

/* One program over a list of tensors. Neighbours that take the same kernel share a launch, for as many as its table
 * holds. */
#include "cuda/program.h"

/* A launch that is being gathered. The layouts are those of its first item. */
typedef struct {
    program_key key;
    layout_words front, back;
    list_table table;
    int64_t blocks, words;
    int reduction_count;
} gathering;

static tl_status launch_gathered(tl_stream *stream, gathering *g) {
    if (g->table.count == 0) return TL_OK;
    const kernel *code = program_kernel(stream, &g->key, THREADS);
    if (!code) return tl_last_status();
    if (g->reduction_count == 0)
        return kernel_launch(stream, code, g->blocks, 1, ARGUMENTS(ARG(g->table), LAYOUT_ARG(g->front)));
    SCRATCH partials = {0};
    TRY(make_meeting_place(stream, g->blocks * g->reduction_count, &partials, &g->table.grid));
    return kernel_launch(stream, code, g->blocks, 1,
                         ARGUMENTS(ARG(g->table), LAYOUT_ARG(g->front), LAYOUT_ARG(g->back)));
}

static void append_addresses(gathering *g, const map_args *args) {
    for (int i = 0; i < max64(args->operand_count, 1); i++)
        g->table.words[g->words++] = i < args->operand_count ? (uintptr_t)args->operands[i].data : 0;
}

static bool same_key(const program_key *a, const program_key *b) {
    return a->wide == b->wide && a->bytes == b->bytes && memcmp(a->passes, b->passes, a->bytes) == 0;
}

static tl_status gather_item(tl_stream *stream, gathering *g, const reduce_args *item) {
    bool reduces = item->reduction_count > 0;
    int64_t length = item->front.size[item->front.ndim - 1];
    program_key key;
    start_key(&key, reduces ? "list_reduce" : "list_map");
    pass_key *pass = reduces ? add_reduce_pass(&key, item, 1, 2, true) : add_map_pass(&key, &item->front);
    if (!pass) return tl_last_status();
    pass->front.ragged = true;
    for (int i = 0; i < item->front.operand_count; i++)
        key.wide |= is_wide(length * max64(item->front.operands[i].stride[item->front.ndim - 1], 1));
    key.wide |= is_wide(length);

    if (g->table.count == 0 || !same_key(&key, &g->key) || g->words + g->words / (int64_t)g->table.count > LIST_WORDS) {
        TRY(launch_gathered(stream, g));
        memcpy(&g->key, &key, offsetof(program_key, passes) + key.bytes);
        layout_program(&g->front, gpu_of(stream), &item->front, item->front.ndim);
        if (reduces) layout_program(&g->back, gpu_of(stream), &item->back, item->back.ndim);
        g->table.count = g->blocks = g->words = 0;
    }
    sharing plan = reduces ? share_rows(stream, 1, length)
                           : (sharing){.splits = ceil_div(ceil_div(length, pass->front.lanes), THREADS)};
    list_item head = {length, (uint32_t)g->blocks, (uint32_t)plan.log_width};
    memcpy(g->table.words + g->words, &head, sizeof head);
    g->words += sizeof head / sizeof(uint64_t);
    append_addresses(g, &item->front);
    if (reduces) append_addresses(g, &item->back);
    g->table.count++;
    g->blocks += plan.splits;
    return TL_OK;
}

tl_status cuda_list(tl_stream *stream, pass_list list) {
    gathering g;
    g.table.count = 0;
    g.reduction_count = list.items[0]->reduction_count;
    for (int i = 0; i < list.count; i++) TRY(gather_item(stream, &g, list.items[i]));
    return launch_gathered(stream, &g);
}

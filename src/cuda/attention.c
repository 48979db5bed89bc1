/* Attention that never stores its scores: sharing the work among blocks, and the small kernels around the large. */
#include <math.h>

#include "core/path.h"
#include "cuda/attention_tiles.h"
#include "cuda/kernels/attention_job.h"

enum { WIDEST_HEAD = 256, WIDEST_PAIR_OF_GRADS = 128 };
enum { CACHED_BYTES = 16 << 20, FEWEST_SURVEYED_QUERIES = 17, FEWEST_STEPS_EACH = 4, MOST_PARTS = 64 };
enum { MOST_RESIDENT = 16 }; /* blocks on a processor */

/* The peak of the bare products is the peak of the scores only if the scale is positive. */
bool cuda_has_attention(tl_stream *stream, const attention_args *args) {
    int64_t longest = max64(args->queries, args->keys);
    return gpu_of(stream)->info.major >= 8 && args->dtype != TL_FLOAT64 && isnormal((float)args->scale) &&
           args->scale > 0 && max64(args->width, args->value_width) <= WIDEST_HEAD &&
           (args->width | args->value_width) % ATTENTION_WIDTH_UNIT == 0 && !(args->mask_grad && args->causal) &&
           !is_wide(2 * longest) && !is_wide(args->batch * args->heads * ceil_div(longest, 16));
}

static attention_rows rows_of(const attention_args *args, int which) {
    const int64_t *stride = args->operands[which].stride;
    return (attention_rows){args->operands[which].data, stride[0], stride[1], stride[2]};
}

static bool has_aligned_pairs(const attention_args *args) {
    const int64_t *stride = args->operands[MASK].stride;
    int64_t start = (int64_t)(uintptr_t)args->operands[MASK].data / itemsize(args->mask_dtype);
    return stride[3] == 1 && (start | stride[0] | stride[1] | stride[2]) % 2 == 0;
}

static attention_job job_of(const attention_args *args) {
    attention_job job = {
        .query = rows_of(args, QUERY),
        .key = rows_of(args, KEY),
        .value = rows_of(args, VALUE),
        .mask = rows_of(args, MASK),
        .output = rows_of(args, OUTPUT),
        .output_grad = rows_of(args, OUTPUT_GRAD),
        .query_grad = rows_of(args, QUERY_GRAD),
        .key_grad = rows_of(args, KEY_GRAD),
        .value_grad = rows_of(args, VALUE_GRAD),
        .mask_grad = rows_of(args, MASK_GRAD),
        .statistics = args->operands[STATISTICS].data,
        .seed = args->operands[SEED].data,
        .batch = args->batch,
        .heads = args->heads,
        .group = args->group,
        .queries = args->queries,
        .keys = args->keys,
        .causal = args->causal,
        .mask_has_pairs = takes_path("cuda: attention reads its mask in pairs", has_aligned_pairs(args)),
        .least_kept = (uint32_t)fmin(round(args->dropout * 0x1p16), UINT16_MAX) << 16,
        .scale = (float)args->scale,
        .scale_in_bits = (float)(args->scale * M_LOG2E),
        .boost = (float)(1 / (1 - args->dropout)),
    };
    /* In decoding, the heads of a group become the rows of one head, which reads their keys and values once. */
    if (takes_path("cuda: attention stacks a group's single queries",
                   job.queries == 1 && job.group > 1 && !job.causal)) {
        attention_rows *by_query[] = {&job.query,       &job.mask,       &job.output,
                                      &job.output_grad, &job.query_grad, &job.mask_grad};
        for (int i = 0; i < COUNT_OF(by_query); i++) {
            by_query[i]->row_stride = by_query[i]->head_stride;
            by_query[i]->head_stride *= job.group;
        }
        job.queries = job.group;
        job.heads /= job.group;
        job.group = 1;
    }
    return job;
}

/* Fills in the job's tiles and steps, and gives the number of blocks. */
static int64_t share_out(const attention_args *args, attention_job *job, tiled_kernel tiled, bool owns_keys) {
    int64_t heads = (int64_t)job->batch * job->heads / (owns_keys ? job->group : 1);
    int64_t others = owns_keys ? job->queries : job->keys;
    int64_t bytes = others * (args->width + args->value_width) * itemsize(args->dtype);
    bytes = owns_keys ? bytes * job->group : ceil_div(bytes, job->group);
    job->tiles = ceil_div(owns_keys ? job->keys : job->queries, tiled.rows);
    job->steps = job->steps_each = ceil_div(others, tiled.step);
    job->heads_together = ceil_div(heads, ceil_div(heads * bytes, CACHED_BYTES));
    return heads * job->tiles;
}

/* A mask that the heads share is mostly whole tiles of padding or of the future, and tiles that it leaves alone. */
static tl_status survey_mask(tl_stream *stream, const attention_args *args, attention_job *job, tiled_kernel tiled,
                             bool owns_keys, block *notes) {
    job->notes = NULL;
    if (!args->masked || args->mask_grad || job->mask.head_stride || job->queries < FEWEST_SURVEYED_QUERIES)
        return TL_OK;
    note_path("cuda: attention surveys its mask");
    int64_t count = (int64_t)(job->mask.batch_stride ? job->batch : 1) * job->tiles * job->steps;
    TRY(cuda_allocate(stream, count, notes));
    job->notes = notes->data;
    survey_job survey = {owns_keys, ceil_log2(owns_keys ? tiled.step : tiled.rows),
                         ceil_log2(owns_keys ? tiled.rows : tiled.step), args->operands[MASK].stride[3]};
    recipe what = {.name = "attention_survey", .dtype = args->mask_dtype};
    return run_recipe(stream, &what, count * THREADS, ARGUMENTS(ARG(*job), ARG(survey)));
}

/* With too few queries to fill the GPU, several blocks share each one's keys. How many fit is known once the kernel is
 * compiled, which is waited for only where it could matter. */
static int64_t count_parts(tl_stream *stream, const attention_job *job, const kernel *code, int64_t blocks) {
    int64_t parts = min64(job->steps / FEWEST_STEPS_EACH, MOST_PARTS);
    bool is_full = 2 * blocks > (int64_t)MOST_RESIDENT * gpu_of(stream)->info.processors;
    return parts < 2 || is_full || await_kernel(code) != TL_OK ? 1 : min64(parts, code->resident_blocks / blocks);
}

static tl_status attend_in_parts(tl_stream *stream, const attention_args *args, attention_job *job, const kernel *code,
                                 int64_t blocks, int64_t wanted) {
    job->steps_each = ceil_div(job->steps, wanted);
    int64_t parts = ceil_div(job->steps, job->steps_each), rows = args->batch * args->heads * args->queries;
    SCRATCH memory = {0};
    TRY(cuda_allocate(stream, parts * rows * (args->value_width * sizeof(float) + sizeof(row_statistics)), &memory));
    job->partials = memory.data;
    job->partial_statistics = (row_statistics *)(job->partials + parts * rows * args->value_width);
    TRY(kernel_launch(stream, code, blocks, parts, ARGUMENTS(ARG(*job))));
    bool adds_mask = args->masked && args->mask_dtype != TL_BOOL;
    merge_job merge = {parts, args->value_width, adds_mask ? (float)M_LOG2E : job->scale_in_bits};
    recipe what = {.name = "attention_merge", .dtype = args->dtype};
    return run_recipe(stream, &what, rows * args->value_width, ARGUMENTS(ARG(*job), ARG(merge)));
}

static tl_status run_pass(tl_stream *stream, const attention_args *args, attention_job *job, attention_pass pass) {
    tiled_kernel tiled = attention_kernel(stream, args, pass);
    if (!tiled.code) return tl_last_status();
    int64_t blocks = share_out(args, job, tiled, pass > FINDS_QUERY_GRAD);
    SCRATCH notes = {0};
    TRY(survey_mask(stream, args, job, tiled, pass > FINDS_QUERY_GRAD, &notes));
    int64_t parts = pass == FINDS_OUTPUT ? count_parts(stream, job, tiled.code, blocks) : 1;
    if (takes_path("cuda: attention splits its keys", parts > 1))
        return attend_in_parts(stream, args, job, tiled.code, blocks, parts);
    return kernel_launch(stream, tiled.code, blocks, 1, ARGUMENTS(ARG(*job)));
}

static tl_status find_gradients(tl_stream *stream, const attention_args *args, attention_job *job) {
    SCRATCH terms = {0};
    job->terms_stride = round_up(job->queries, 4);
    TRY(cuda_allocate(stream, sizeof(float) * job->batch * job->heads * ATTENTION_TERMS * job->terms_stride, &terms));
    job->terms = terms.data;
    TRY(run_pass(stream, args, job, FINDS_QUERY_GRAD));
    if (max64(args->width, args->value_width) <= WIDEST_PAIR_OF_GRADS)
        return run_pass(stream, args, job, FINDS_BOTH_GRADS);
    note_path("cuda: attention finds wide gradients one by one");
    TRY(run_pass(stream, args, job, FINDS_KEY_GRAD));
    return run_pass(stream, args, job, FINDS_VALUE_GRAD);
}

tl_status cuda_attention(tl_stream *stream, const attention_args *args) {
    attention_job job = job_of(args);
    if (args->form == ATTENTION_FORWARD) return run_pass(stream, args, &job, FINDS_OUTPUT);
    if (args->form == ATTENTION_BACKWARD) return find_gradients(stream, args, &job);
    recipe what = {.name = "attention_kept", .dtype = TL_FLOAT32, .wide = true};
    return run_recipe(stream, &what, args->batch * args->heads * args->queries * args->keys, ARGUMENTS(ARG(job)));
}

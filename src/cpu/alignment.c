/* The recursions of connectionist temporal classification. Each way through each sequence is a task. */
#include "core/error.h"
#include "core/integer.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/sequence_loops.h"
#include "cpu/tile.h"

enum { WORK_FOR_A_THREAD = 1 << 12 };

typedef struct {
    const alignment_args *args;
    char *rooms;
    int64_t room_bytes;
} alignment_job;

static void align_task(void *context, int64_t task, int thread) {
    const alignment_job *job = context;
    const alignment_args *args = job->args;
    int64_t *classes = (int64_t *)(job->rooms + thread * job->room_bytes);
    sequence_loops_for(args->dtype)
        ->align(args, task >= args->batch, task % args->batch, classes, classes + args->places);
}

tl_status cpu_alignment(tl_stream *stream, const alignment_args *args) {
    (void)stream;
    int64_t tasks = (args->on_blanks ? 2 : 1) * args->batch;
    int threads = (int)min64(tl_num_threads(), ceil_div(tasks * args->steps * args->places, WORK_FOR_A_THREAD));
    int64_t room_bytes = round_up(args->places * (8 + ALIGNMENT_ROWS * itemsize(args->dtype)), 64);
    workspace space;
    TRY(workspace_open(&space, threads * room_bytes));
    parallel_for(tasks, threads, align_task, &(alignment_job){args, space.data, room_bytes});
    workspace_close(&space);
    return TL_OK;
}

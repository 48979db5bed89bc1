/* One program over a list of tensors. The threads share out the short ones whole, and work together on each long one.
 */
#include <stdatomic.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/threads.h"
#include "cpu/cpu.h"

enum { LONG_ITEM = 1 << 15 };

typedef struct {
    pass_list list;
    atomic_bool has_failed;
} list_job;

static int64_t length_of(const reduce_args *item) { return product(item->front.size, item->front.ndim); }

static tl_status run_item(const reduce_args *item) {
    return item->reduction_count ? cpu_reduce(NULL, item) : cpu_map(NULL, &item->front);
}

static void short_item_task(void *context, int64_t task, int thread) {
    (void)thread;
    list_job *job = context;
    const reduce_args *item = job->list.items[task];
    if (length_of(item) < LONG_ITEM && run_item(item) != TL_OK) job->has_failed = true;
}

tl_status cpu_list(tl_stream *stream, pass_list list) {
    (void)stream;
    int64_t in_short_items = 0;
    for (int i = 0; i < list.count; i++) {
        if (length_of(list.items[i]) < LONG_ITEM)
            in_short_items += length_of(list.items[i]);
        else
            TRY(run_item(list.items[i]));
    }
    list_job job = {list, false};
    parallel_for(list.count, in_short_items >= LONG_ITEM ? tl_num_threads() : 1, short_item_task, &job);
    return job.has_failed ? tl_fail(TL_ERR_MEMORY, "out of memory: there is no room for a kernel's buffers") : TL_OK;
}

/* Page-locked host memory. The driver is slow to make it, so released blocks are kept, in sizes of powers of two. No
 * copy is still using a released block: uploads and downloads are done with the host's buffer when they return. */
#include <stdlib.h>

#include "cuda/device.h"

enum { SMALLEST_CLASS = 9, CLASS_COUNT = 48 };

typedef struct pinned {
    void *data;
    int size_class;
    struct pinned *next;
} pinned;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pinned *released[CLASS_COUNT];

static pinned *take(int size_class) {
    pthread_mutex_lock(&lock);
    pinned *found = released[size_class];
    if (found) released[size_class] = found->next;
    pthread_mutex_unlock(&lock);
    return found;
}

void empty_pinned_cache(void) {
    for (int size_class = 0; size_class < CLASS_COUNT; size_class++)
        for (pinned *memory; (memory = take(size_class));) {
            nv.cuMemFreeHost(memory->data);
            free(memory);
        }
}

static pinned *make(int size_class) {
    pinned *memory = malloc(sizeof *memory);
    if (!memory) return NULL;
    memory->size_class = size_class;
    for (int attempt = 0; attempt < 2; attempt++) {
        if (attempt > 0) empty_pinned_cache();
        if (nv.cuMemHostAlloc(&memory->data, (size_t)1 << size_class, CU_MEMHOSTALLOC_PORTABLE) == 0) return memory;
    }
    free(memory);
    return NULL;
}

tl_status cuda_allocate_pinned(size_t bytes, block *result) {
    gpu *any = gpu_if_open(-1);
    if (!gpu_get(any ? any->index : 0)) return tl_last_status();
    int size_class = SMALLEST_CLASS;
    while (size_class < CLASS_COUNT && (size_t)1 << size_class < bytes) size_class++;
    pinned *memory = size_class < CLASS_COUNT ? take(size_class) : NULL;
    if (!memory && size_class < CLASS_COUNT) memory = make(size_class);
    if (!memory) return tl_fail(TL_ERR_MEMORY, "out of memory: cannot pin %s", bytes_str((double)bytes));
    *result = (block){memory->data, memory};
    return TL_OK;
}

void cuda_release_pinned(void *owner) {
    pinned *memory = owner;
    if (cuda_forked) return;
    pthread_mutex_lock(&lock);
    memory->next = released[memory->size_class];
    released[memory->size_class] = memory;
    pthread_mutex_unlock(&lock);
}

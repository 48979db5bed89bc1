#include "core/small.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/own.h"

#ifdef __SANITIZE_ADDRESS__
enum { MOST_BYTES_KEPT = 0 }; /* so that a use after a free shows */
#else
enum { MOST_BYTES_KEPT = 8 << 20 };
#endif
enum { GRAIN = 64, CLASSES = 32 };

typedef struct {
    void *first[CLASSES]; /* each holds the next */
    size_t bytes;
    bool registered;
} spares;

static _Thread_local spares own;
static pthread_key_t thread_exit;

static void free_spares(void *context) {
    spares *s = context;
    for (int i = 0; i < CLASSES; i++)
        for (void *memory; (memory = s->first[i]); free(memory)) s->first[i] = *(void **)memory;
    *s = (spares){0};
}

__attribute__((constructor)) static void watch_threads(void) { pthread_key_create(&thread_exit, free_spares); }

void *small_new(size_t bytes) {
    spares *s = found_once(&own);
    size_t class = (bytes + GRAIN - 1) / GRAIN;
    void *memory = class < CLASSES ? s->first[class] : NULL;
    if (!memory) return (memory = malloc(class * GRAIN)) ? memory : (fail_no_memory(bytes), NULL);
    s->first[class] = *(void **)memory;
    s->bytes -= class * GRAIN;
    return memory;
}

void small_free(void *memory, size_t bytes) {
    spares *s = found_once(&own);
    size_t class = (bytes + GRAIN - 1) / GRAIN;
    if (!s->registered) s->registered = pthread_setspecific(thread_exit, s) == 0;
    if (class >= CLASSES || s->bytes + class * GRAIN > MOST_BYTES_KEPT || !s->registered) {
        free(memory);
        return;
    }
    *(void **)memory = s->first[class];
    s->first[class] = memory;
    s->bytes += class * GRAIN;
}

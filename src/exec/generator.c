/* Generators. A draw advances one when it runs, so these first run the draws that are pending. */
#include <stdlib.h>
#include <sys/random.h>

#include "exec/exec.h"
#include "exec/queue.h"

/* PyTorch's, so that a program which sets no seed on a new generator still draws the same numbers. */
#define FIRST_SEED 67280421310721U

static tl_generator defaults[QUEUE_COUNT];

__attribute__((constructor)) static void create_defaults(void) {
    for (int i = 0; i < QUEUE_COUNT; i++)
        defaults[i].device = i < 2 ? (tl_device){TL_CPU, 0} : (tl_device){TL_CUDA, i - 2};
}

static tl_status name_generator_device(tl_device *device) {
    if (device->type != TL_CUDA) *device = (tl_device){TL_CPU, 0};
    if (device->index < 0) device->index = tl_current_device(TL_CUDA);
    return device->index < MAX_GPUS ? TL_OK : tl_fail(TL_ERR_DEVICE, "there is no %s", device_str(*device));
}

static tl_status with_state(tl_generator *generator, generator_state *read, const generator_state *write) {
    if (!generator) return tl_last_status();
    LOCK(q, queue_of(generator->device));
    if (q->random_order.pending) TRY(queue_prepare(q, &q->random_order, true));
    if (read) *read = generator->state;
    if (write) generator->state = *write;
    generator->seeded = true;
    return TL_OK;
}

tl_status tl_generator_seed(tl_generator *generator, uint64_t seed) {
    generator_state state;
    generator_seed(&state, seed);
    return with_state(generator, NULL, &state);
}

tl_status tl_manual_seed(uint64_t seed) {
    generator_state state;
    generator_seed(&state, seed);
    for (int i = 0; i < QUEUE_COUNT; i++) TRY(with_state(&defaults[i], NULL, &state));
    return TL_OK;
}

/* A program that sets no seed gets other numbers on each run. */
tl_generator *tl_default_generator(tl_device device) {
    if (name_generator_device(&device) != TL_OK) return NULL;
    LOCK(q, queue_of(device));
    tl_generator *generator = &defaults[q - queues];
    uint64_t seed = FIRST_SEED;
    if (!generator->seeded && getrandom(&seed, sizeof seed, 0) != sizeof seed) seed = FIRST_SEED;
    return generator->seeded || tl_generator_seed(generator, seed) == TL_OK ? generator : NULL;
}

tl_generator *tl_generator_new(tl_device device) {
    if (name_generator_device(&device) != TL_OK) return NULL;
    tl_generator *generator = malloc(sizeof *generator);
    if (!generator) return fail_no_memory(sizeof *generator), NULL;
    generator->device = device;
    generator_seed(&generator->state, FIRST_SEED);
    return generator;
}

void tl_generator_free(tl_generator *generator) {
    if (!generator || (generator >= defaults && generator < defaults + QUEUE_COUNT)) return;
    (void)with_state(generator, NULL, NULL);
    free(generator);
}

tl_device tl_generator_device(const tl_generator *generator) { return generator->device; }
uint64_t tl_generator_initial_seed(const tl_generator *generator) { return generator->state.seed; }

tl_status exec_get_generator_state(tl_generator *generator, generator_state *state) {
    return with_state(generator, state, NULL);
}
tl_status exec_set_generator_state(tl_generator *generator, const generator_state *state) {
    return with_state(generator, NULL, state);
}

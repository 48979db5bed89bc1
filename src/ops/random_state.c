/* A generator's state as bytes. They end up in checkpoints, so they are laid out as PyTorch's are. */
#include "ops/op.h"

typedef struct {
    uint64_t seed;
    int32_t until_renewal, seeded; /* the draws that are left, the one that renews the words among them */
    uint64_t next, words[TWISTER_WORDS];
    double unused_before, spare_normal, unused_after;
    int32_t has_spare, unused[3];
} stored_twister;

typedef struct {
    uint64_t seed, words_used; /* four to a block */
} stored_philox;

static tl_tensor *as_bytes(const void *data, int64_t count) {
    return tl_from_data(data, SHAPE(count), (tl_options){.dtype = TL_UINT8, .device = {TL_CPU, 0}});
}

tl_tensor *tl_generator_get_state(tl_generator *generator) {
    OP("get_state", NO_TENSORS);
    generator_state state;
    CHECK(exec_get_generator_state(generator, &state));
    if (generator->device.type == TL_CUDA)
        return RESULT(as_bytes(&(stored_philox){state.seed, 4 * state.counter}, sizeof(stored_philox)));
    stored_twister stored = {.seed = state.seed,
                             .until_renewal = (int32_t)(TWISTER_WORDS + 1 - state.next),
                             .seeded = 1,
                             .next = state.next,
                             .spare_normal = state.has_spare ? state.spare_normal : 0,
                             .has_spare = state.has_spare != 0};
    for (int i = 0; i < TWISTER_WORDS; i++) stored.words[i] = state.words[i];
    return RESULT(as_bytes(&stored, sizeof stored));
}

static tl_status read_bytes(tl_tensor *bytes, void *out, int64_t count) {
    RETURNS(tl_status);
    REQUIRE(bytes->dtype == TL_UINT8, TL_ERR_TYPE, "a generator's state is a uint8 tensor, not %s", dtype_str(bytes));
    REQUIRE(numel(bytes) == count, TL_ERR_SHAPE, "this generator's state has %" PRId64 " bytes, not %" PRId64, count,
            numel(bytes));
    return tl_read(bytes, out, count);
}

tl_status tl_generator_set_state(tl_generator *generator, tl_tensor *bytes) {
    OP_RETURNING(tl_status, "set_state", bytes);
    NEED(generator);
    generator_state state;
    if (generator->device.type == TL_CUDA) {
        stored_philox stored = {0};
        CHECK(read_bytes(bytes, &stored, sizeof stored));
        state = (generator_state){.seed = stored.seed, .counter = stored.words_used / 4};
    } else {
        stored_twister stored = {0};
        CHECK(read_bytes(bytes, &stored, sizeof stored));
        REQUIRE(stored.seeded && stored.until_renewal >= 1 && stored.until_renewal <= TWISTER_WORDS, TL_ERR_ARGUMENT,
                "these bytes are not a generator's state");
        state = (generator_state){.seed = stored.seed,
                                  .spare_normal = stored.spare_normal,
                                  .has_spare = stored.has_spare != 0,
                                  .next = TWISTER_WORDS + 1 - stored.until_renewal};
        for (int i = 0; i < TWISTER_WORDS; i++) state.words[i] = (uint32_t)stored.words[i];
    }
    return RESULT(exec_set_generator_state(generator, &state));
}

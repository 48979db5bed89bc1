/* Random fills, and new tensors filled so. */
#include "ops/create.h"

static void overwritten_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = tl_zeros(input_size(b, 0), options_of(g));
}

static tl_tensor *draw(tl_tensor *t, distribution from, tl_generator *generator) {
    CHECK(check_writable(t, false) || exec_random(t, from, generator));
    return record_write(t, overwritten_grad, INPUTS(t));
}

static tl_status check_floating(const tl_tensor *t) {
    return is_floating(t->dtype) ? TL_OK
                                 : tl_fail(TL_ERR_DTYPE, "expected a floating point dtype, got %s", dtype_str(t));
}

tl_tensor *tl_uniform_(tl_tensor *t, double low, double high, tl_generator *generator) {
    OP("uniform_", t);
    CHECK(check_floating(t) || check_fits(num(high - low), t->dtype));
    REQUIRE(low <= high && isfinite(high - low), TL_ERR_ARGUMENT, "[%g, %g) is not a finite range", low, high);
    return RESULT(draw(t, (distribution){.kind = RANDOM_UNIFORM, .a = low, .b = high}, generator));
}

tl_tensor *tl_normal_(tl_tensor *t, double mean, double std, tl_generator *generator) {
    OP("normal_", t);
    CHECK(check_floating(t));
    REQUIRE(std >= 0, TL_ERR_ARGUMENT, "std must be zero or more, not %g", std);
    return RESULT(draw(t, (distribution){.kind = RANDOM_NORMAL, .a = mean, .b = std}, generator));
}

tl_tensor *tl_bernoulli_(tl_tensor *t, double p, tl_generator *generator) {
    OP("bernoulli_", t);
    REQUIRE(p >= 0 && p <= 1, TL_ERR_ARGUMENT, "p must lie in [0, 1], not %g", p);
    return RESULT(draw(t, (distribution){.kind = RANDOM_BERNOULLI, .a = p}, generator));
}

tl_tensor *tl_exponential_(tl_tensor *t, double rate, tl_generator *generator) {
    OP("exponential_", t);
    CHECK(check_floating(t));
    REQUIRE(rate > 0, TL_ERR_ARGUMENT, "the rate must be positive, not %g", rate);
    tl_tensor *u = tl_uniform_(exec_empty_like(t, sizes(t), TL_FLOAT64), 0, 1, generator);
    return RESULT(tl_copy_(t, tl_div(tl_log1p(tl_neg(u)), num(-rate))));
}

/* The largest whole number that a dtype holds along with all those below it. */
static int64_t largest_exact(tl_dtype dtype) {
    static const int float_digits[TL_DTYPE_COUNT] = {
        [TL_FLOAT16] = 11, [TL_BFLOAT16] = 8, [TL_FLOAT32] = 24, [TL_FLOAT64] = 53};
    if (is_floating(dtype)) return (int64_t)1 << float_digits[dtype];
    return dtype == TL_BOOL ? 1 : dtype == TL_UINT8 ? UINT8_MAX : INT64_MAX >> (64 - 8 * min64(itemsize(dtype), 8));
}

tl_tensor *tl_random_(tl_tensor *t, int64_t low, int64_t high, tl_generator *generator) {
    OP("random_", t);
    int64_t last = high == TL_ABSENT ? largest_exact(t->dtype) : high - 1;
    REQUIRE(low <= last, TL_ERR_ARGUMENT, "the range from %" PRId64 " to %" PRId64 " is empty", low,
            last + (high != TL_ABSENT));
    int64_t least = tl_dtype_is_signed(t->dtype) ? -largest_exact(t->dtype) - 1 : 0;
    REQUIRE(is_floating(t->dtype) || (low >= least && last <= largest_exact(t->dtype)), TL_ERR_ARGUMENT,
            "the numbers from %" PRId64 " to %" PRId64 " are out of bounds for %s", low, last, dtype_str(t));
    return RESULT(draw(
        t, (distribution){.kind = RANDOM_INTEGER, .low = low, .range = (uint64_t)last - (uint64_t)low + 1}, generator));
}

tl_tensor *tl_rand(tl_ints size, tl_generator *generator, tl_options options) {
    OP("rand", NO_TENSORS);
    return RESULT(finished(tl_uniform_(blank(size, options, tl_default_dtype()), 0, 1, generator), options));
}

tl_tensor *tl_randn(tl_ints size, tl_generator *generator, tl_options options) {
    OP("randn", NO_TENSORS);
    return RESULT(finished(tl_normal_(blank(size, options, tl_default_dtype()), 0, 1, generator), options));
}

tl_tensor *tl_randint(int64_t low, int64_t high, tl_ints size, tl_generator *generator, tl_options options) {
    OP("randint", NO_TENSORS);
    return RESULT(finished(tl_random_(blank(size, options, TL_INT64), low, high, generator), options));
}

tl_tensor *tl_randperm(int64_t count, tl_generator *generator, tl_options options) {
    OP("randperm", NO_TENSORS);
    tl_tensor *t = blank(SHAPE(count), options, TL_INT64);
    NEED(t);
    REQUIRE(count - 1 <= largest_exact(t->dtype), TL_ERR_ARGUMENT, "%s cannot hold %" PRId64 " different whole numbers",
            dtype_str(t), count);
    tl_tensor *order = t->dtype == TL_INT64 ? t : exec_empty(sizes(t), TL_INT64, t->device);
    CHECK(exec_random(order, (distribution){.kind = RANDOM_PERMUTATION}, generator) || exec_copy(t, order));
    return RESULT(finished(t, options));
}

tl_tensor *tl_generator_get_state(tl_generator *generator) {
    OP("get_state", NO_TENSORS);
    generator_state state;
    CHECK(exec_get_generator_state(generator, &state));
    return RESULT(tl_from_data(&state, SHAPE(sizeof state), (tl_options){.dtype = TL_UINT8, .device = {TL_CPU, 0}}));
}

tl_status tl_generator_set_state(tl_generator *generator, tl_tensor *bytes) {
    OP_RETURNING(tl_status, "set_state", bytes);
    generator_state state;
    REQUIRE(bytes->dtype == TL_UINT8, TL_ERR_TYPE, "a generator's state is a uint8 tensor, not %s", dtype_str(bytes));
    REQUIRE(numel(bytes) == sizeof state, TL_ERR_SHAPE, "a generator's state has %zu bytes, not %" PRId64, sizeof state,
            numel(bytes));
    CHECK(tl_read(bytes, &state, sizeof state));
    REQUIRE(state.next <= TWISTER_WORDS, TL_ERR_ARGUMENT, "these bytes are not a generator's state");
    return RESULT(exec_set_generator_state(generator, &state));
}

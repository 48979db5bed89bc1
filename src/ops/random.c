/* Random fills, and new tensors filled so. */
#include "ops/create.h"
#include "ops/reduce.h"

static void overwritten_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    for (int i = 0; i < b->node->input_count; i++)
        if (b->needs[i]) d[i] = tl_zeros(input_size(b, i), options_of(g));
}

static tl_tensor *draw(tl_tensor *t, distribution from, tl_generator *generator) {
    RETURNS(tl_tensor *);
    CHECK(check_writable(t, false) || exec_random(t, from, generator));
    return record_write(t, overwritten_grad, INPUTS(t));
}

static tl_status check_floating(const tl_tensor *t) {
    return is_floating(t->dtype) ? TL_OK
                                 : tl_fail(TL_ERR_DTYPE, "expected a floating point dtype, got %s", dtype_str(t));
}

tl_tensor *tl_uniform_(tl_tensor *t, double low, double high, tl_generator *generator) {
    OP("uniform_", t);
    if (is_complex(t->dtype)) return RESULT(tl_uniform_(tl_view_as_real(t), low, high, generator) ? t : NULL);
    CHECK(check_floating(t) || check_fits(num(high - low), t->dtype));
    REQUIRE(low <= high && isfinite(high - low), TL_ERR_ARGUMENT, "[%g, %g) is not a finite range", low, high);
    return RESULT(draw(t, (distribution){.kind = RANDOM_UNIFORM, .a = low, .b = high}, generator));
}

tl_tensor *tl_normal_(tl_tensor *t, double mean, double std, tl_generator *generator) {
    OP("normal_", t);
    if (is_complex(t->dtype))
        return RESULT(tl_normal_(tl_view_as_real(t), mean, std * M_SQRT1_2, generator) ? t : NULL);
    CHECK(check_floating(t));
    REQUIRE(std >= 0, TL_ERR_ARGUMENT, "std must be zero or more, not %g", std);
    return RESULT(draw(t, (distribution){.kind = RANDOM_NORMAL, .a = mean, .b = std}, generator));
}

tl_tensor *tl_bernoulli_(tl_tensor *t, double p, tl_generator *generator) {
    OP("bernoulli_", t);
    REQUIRE(p >= 0 && p <= 1, TL_ERR_ARGUMENT, "p must lie in [0, 1], not %g", p);
    return RESULT(draw(t, (distribution){.kind = RANDOM_BERNOULLI, .a = p}, generator));
}

/* What a distribution's inverse is applied to, to fill t. */
static tl_tensor *uniform_for(tl_tensor *t, tl_generator *generator) {
    return tl_uniform_(exec_empty_like(t, sizes(t), TL_FLOAT64), 0, 1, generator);
}

tl_tensor *tl_exponential_(tl_tensor *t, double rate, tl_generator *generator) {
    OP("exponential_", t);
    CHECK(check_floating(t));
    REQUIRE(rate > 0, TL_ERR_ARGUMENT, "the rate must be positive, not %g", rate);
    return RESULT(tl_copy_(t, tl_div(tl_log1p(tl_neg(uniform_for(t, generator))), num(-rate))));
}

tl_tensor *tl_cauchy_(tl_tensor *t, double median, double scale, tl_generator *generator) {
    OP("cauchy_", t);
    CHECK(check_floating(t));
    REQUIRE(scale > 0, TL_ERR_ARGUMENT, "sigma must be positive, not %g", scale);
    tl_tensor *angle = tl_mul(tl_sub(uniform_for(t, generator), num(0.5)), num(M_PI));
    return RESULT(tl_copy_(t, tl_add(tl_mul(tl_tan(angle), num(scale)), num(median))));
}

tl_tensor *tl_log_normal_(tl_tensor *t, double mean, double std, tl_generator *generator) {
    OP("log_normal_", t);
    CHECK(check_floating(t));
    REQUIRE(std > 0, TL_ERR_ARGUMENT, "std must be positive, not %g", std);
    distribution from = {.kind = RANDOM_NORMAL, .a = mean, .b = std, .one_by_one = true};
    return RESULT(tl_copy_(t, tl_exp(draw(exec_empty_like(t, sizes(t), TL_FLOAT64), from, generator))));
}

tl_tensor *tl_geometric_(tl_tensor *t, double p, tl_generator *generator) {
    OP("geometric_", t);
    REQUIRE(p > 0 && p < 1, TL_ERR_ARGUMENT, "p must lie in (0, 1), not %g", p);
    return RESULT(tl_copy_(t, tl_ceil(tl_div(tl_log(uniform_for(t, generator)), num(log1p(-p))))));
}

/* The largest whole number that a dtype holds along with all those below it. */
static int64_t largest_exact(tl_dtype dtype) {
    static const int float_digits[TL_DTYPE_COUNT] = {
        [TL_FLOAT16] = 11, [TL_BFLOAT16] = 8, [TL_FLOAT32] = 24, [TL_FLOAT64] = 53};
    if (is_floating(dtype)) return (int64_t)1 << float_digits[dtype];
    int64_t bits = dtype == TL_BOOL ? 1 : min64(8 * itemsize(dtype) - tl_dtype_is_signed(dtype), 63);
    return INT64_MAX >> (63 - bits);
}

tl_tensor *tl_random_(tl_tensor *t, int64_t low, int64_t high, tl_generator *generator) {
    OP("random_", t);
    int64_t last = high == TL_ABSENT ? largest_exact(t->dtype) : high - 1;
    REQUIRE(low <= last, TL_ERR_ARGUMENT, "the range from %" PRId64 " to %" PRId64 " is empty", low,
            last + (high != TL_ABSENT));
    int64_t least = tl_dtype_is_signed(t->dtype) ? -largest_exact(t->dtype) - 1 : 0;
    REQUIRE(is_floating(t->dtype) || (low >= least && last <= largest_exact(t->dtype)), TL_ERR_ARGUMENT,
            "the numbers from %" PRId64 " to %" PRId64 " are out of bounds for %s", low, last, dtype_str(t));
    distribution from = {.kind = RANDOM_INTEGER, .low = low, .range = (uint64_t)last - (uint64_t)low + 1};
    if (high == TL_ABSENT && low == TL_ABSENT) {
        from.low = 0;
        from.range = 0;
    }
    from.one_word = high == TL_ABSENT && low == 0 && t->dtype == TL_INT32;
    if (has_arithmetic(t->dtype) || is_inexact(t->dtype)) return RESULT(draw(t, from, generator));
    return RESULT(tl_copy_(t, draw(exec_empty_like(t, sizes(t), TL_INT64), from, generator)));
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

tl_tensor *tl_bernoulli(tl_tensor *p, tl_generator *generator) {
    OP("bernoulli", p);
    CHECK(check_floating(p));
    CHECK(check_all(tl_logical_and(tl_ge(p, num(0)), tl_le(p, num(1))), "every probability must lie in [0, 1]"));
    tl_tensor *u = tl_uniform_(exec_empty(sizes(p), math_dtype(p->dtype), p->device), 0, 1, generator);
    return RESULT(record(tl_cast(tl_lt(u, p), p->dtype), overwritten_grad, INPUTS(p)));
}

tl_tensor *tl_normal(tl_tensor *mean, tl_tensor *std, tl_generator *generator) {
    OP("normal", mean, std);
    dim_list size = to_list(sizes(mean));
    REQUIRE(broadcast_with(&size, sizes(std)), TL_ERR_SHAPE, "shapes %s and %s do not broadcast", shape_str(mean),
            shape_str(std));
    double spread = 1;
    CHECK(std->is_number ? tl_item(std, &spread) : check_all(tl_ge(std, num(0)), "every std must be zero or more"));
    tl_tensor *model = mean->is_number ? std : mean;
    tl_tensor *y = tl_normal_(exec_empty(as_ints(&size), model->dtype, model->device), 0, spread, generator);
    y = MAP(add, std->is_number ? y : MAP(mul, y, std), mean);
    return RESULT(record(tl_cast(y, model->dtype), overwritten_grad, INPUTS(mean, std)));
}

/* Each position finishes a race after an exponential time at its own rate, and the first ones are taken. */
static tl_tensor *draw_by_race(tl_tensor *weights, int64_t count, tl_generator *generator) {
    tl_tensor *times = tl_exponential_(exec_empty_like(weights, sizes(weights), weights->dtype), 1, generator);
    return tl_topk(tl_div(weights, tl_maximum(times, num(FLT_MIN))), count, -1, true).second;
}

static tl_tensor *draw_by_search(tl_tensor *weights, int64_t count, tl_generator *generator) {
    dim_list size = to_list(sizes(weights));
    size.items[size.count - 1] = count;
    tl_tensor *edges = tl_cumsum(weights, -1, TL_DTYPE_AUTO);
    tl_tensor *u = tl_uniform_(exec_empty(as_ints(&size), TL_FLOAT64, weights->device), 0, 1, generator);
    return tl_searchsorted(tl_div(edges, tl_narrow(edges, -1, -1, 1)), u, true, TL_NONE);
}

tl_tensor *tl_multinomial(tl_tensor *weights, int64_t count, bool replacement, tl_generator *generator) {
    OP("multinomial", weights);
    NO_GRAD;
    CHECK(check_floating(weights));
    REQUIRE((weights->ndim == 1 || weights->ndim == 2) && weights->size[weights->ndim - 1] > 0, TL_ERR_SHAPE,
            "expected a vector or a matrix with at least one category, got %s", shape_str(weights));
    REQUIRE(count > 0 && (replacement || count <= weights->size[weights->ndim - 1]), TL_ERR_ARGUMENT,
            "cannot draw %" PRId64 " samples from weights %s%s", count, shape_str(weights),
            replacement ? "" : " without replacement");
    NEED(weights = widened(weights));
    tl_tensor *total = tl_sum(tl_where(tl_ge(weights, num(0)), weights, num(NAN)), SHAPE(-1), false, TL_FLOAT64);
    CHECK(check_all(tl_logical_and(tl_gt(total, num(0)), tl_isfinite(total)),
                    "the probability tensor contains inf, nan, an element < 0, or a row that sums to zero"));
    return RESULT((replacement && count > 1 ? draw_by_search : draw_by_race)(weights, count, generator));
}

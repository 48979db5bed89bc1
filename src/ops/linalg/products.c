/* Linear algebra that needs only products. */
#include "ops/linalg/matrices.h"

/* Taylor's series, for norms up to 1. Its terms are taken in blocks, which share the first powers: 12 terms cost five
 * products, and the 20 that float64 needs cost seven. */
static tl_tensor *exp_by_series(tl_tensor *a) {
    enum { BLOCK = 4, MOST_TERMS = 20 };
    double weights[MOST_TERMS] = {1};
    for (int i = 1; i < MOST_TERMS; i++) weights[i] = weights[i - 1] / i;
    tl_tensor *powers[BLOCK + 1] = {identity_for(a), a}, *sum = TL_NONE;
    for (int i = 2; i <= BLOCK; i++) powers[i] = times(powers[i - 1], a);
    for (int start = (real_dtype(tl_dtype_of(a)) == TL_FLOAT64 ? MOST_TERMS : 12) - BLOCK; start >= 0; start -= BLOCK) {
        sum = given(sum) ? times(sum, powers[BLOCK]) : num(0);
        for (int i = BLOCK - 1; i >= 0; i--) sum = tl_add(sum, tl_mul(powers[i], num(weights[start + i])));
    }
    return sum;
}

/* How often each matrix must be halved for that. One that is not finite gives NaN anyway. */
static tl_tensor *halvings_of(tl_tensor *a) {
    NO_GRAD;
    tl_tensor *norms = tl_amax(sums_along(tl_abs(a), -2), SHAPE(-1), true);
    return tl_where(tl_isfinite(norms), tl_relu(tl_ceil(tl_log2(norms))), num(0));
}

/* exp(a) = exp(a / 2)^2 */
tl_tensor *tl_matrix_exp(tl_tensor *a) {
    OP("matrix_exp", a);
    tl_tensor *wide = as_square(widened(a));
    NEED(wide);
    if (numel(a) == 0 || rows_of(a) == 1) return RESULT(tl_exp(a));
    tl_tensor *halvings = halvings_of(wide);
    double most;
    CHECK(read_largest(halvings, &most));
    tl_tensor *y = exp_by_series(tl_mul(wide, tl_exp2(tl_neg(halvings))));
    for (int done = 0; done < (int)most; done++) {
        tl_tensor *due = tl_gt(halvings, whole(done)), *factor = tl_where(due, y, num(0)); /* no other may overflow */
        y = tl_where(due, times(factor, factor), y);
    }
    return RESULT(tl_contiguous(tl_cast(y, a->dtype), TL_CONTIGUOUS_FORMAT));
}

/* The cheapest way to multiply a run of the factors: what it costs, and the last factor of its left half. */
typedef struct {
    double cost;
    int64_t split;
} chain_plan;

static tl_tensor *chain(tl_tensors factors, const chain_plan *plans, int64_t first, int64_t last) {
    if (first == last) return factors.items[first];
    int64_t split = plans[first * factors.count + last].split;
    return tl_matmul(chain(factors, plans, first, split), chain(factors, plans, split + 1, last));
}

static double extent(const tl_tensor *t, int side) { return t->ndim == 2 ? (double)t->size[side] : 1; }

tl_tensor *tl_multi_dot(tl_tensors factors) {
    OP("multi_dot", NO_TENSORS);
    NEED(op_accepts(factors));
    int64_t n = factors.count;
    tl_tensor *const *t = factors.items;
    REQUIRE(n >= 2, TL_ERR_ARGUMENT, "expected at least 2 tensors, got %" PRId64, n);
    for (int64_t i = 0; i < n; i++)
        REQUIRE(t[i]->ndim == 2 || (t[i]->ndim == 1 && (i == 0 || i == n - 1)), TL_ERR_SHAPE,
                "tensor %" PRId64 " has shape %s, but must be a matrix, or a vector at either end", i, shape_str(t[i]));
    chain_plan *plans = scope_alloc(n * n, sizeof(chain_plan));
    NEED(plans);
    for (int64_t first = n - 1; first >= 0; first--)
        for (int64_t last = first; last < n; last++) {
            chain_plan *best = &plans[first * n + last];
            *best = (chain_plan){first == last ? 0 : INFINITY, first};
            for (int64_t split = first; split < last; split++) {
                double cost = plans[first * n + split].cost + plans[(split + 1) * n + last].cost +
                              extent(t[first], 0) * (double)t[split + 1]->size[0] * extent(t[last], 1);
                if (cost <= best->cost) *best = (chain_plan){cost, split};
            }
        }
    return RESULT(chain(factors, plans, 0, n - 1));
}

tl_tensor *tl_vecdot(tl_tensor *a, tl_tensor *b, int64_t dim) {
    OP("vecdot", a, b);
    NEED((a = autocast_lower(a)) && (b = autocast_lower(b)));
    REQUIRE(is_inexact(a->dtype) && a->dtype == b->dtype, TL_ERR_DTYPE,
            "expected one floating point or complex dtype, got %s and %s", dtype_str(a), dtype_str(b));
    return RESULT(tl_cast(tl_sum(tl_mul(tl_conj(widened(a)), widened(b)), SHAPE(dim), false, TL_DTYPE_AUTO), a->dtype));
}

tl_tensor *tl_vander(tl_tensor *x, int64_t count) {
    OP("vander", x);
    if (x->ndim == 0) NEED(x = as_column(x));
    if (count == TL_ABSENT) count = x->size[x->ndim - 1];
    REQUIRE(count > 1, TL_ERR_ARGUMENT, "N must be more than 1, but is %" PRId64, count);
    REQUIRE(x->dtype != TL_BOOL, TL_ERR_DTYPE, "not defined for bool tensors");
    tl_tensor *factors = tl_where(tl_eq(counting(count, x->device), whole(0)), whole(1), as_column(x));
    return RESULT(tl_cumprod(factors, -1, TL_DTYPE_AUTO));
}

/* Decompositions of small matrices. TEAM threads, which are one or the whole block, share a matrix; where the kind goes
 * by columns, each thread takes one. T here is real, and COMPLEX says whether the elements are pairs of it. The
 * scratch lies in SHARED_BYTES of shared memory, unless that is 0. */

#include "decomposition.h"

typedef T R;

struct alignas(sizeof(R)) pair {
    R re, im;
    pair() = default;
    INLINE explicit pair(R real, R imaginary = 0) : re(real), im(imaginary) {}
};

INLINE pair operator+(pair a, pair b) { return pair(a.re + b.re, a.im + b.im); }
INLINE pair operator-(pair a, pair b) { return pair(a.re - b.re, a.im - b.im); }
INLINE pair operator*(pair a, pair b) { return pair(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re); }
INLINE pair operator*(pair a, R b) { return pair(a.re * b, a.im * b); }
INLINE pair operator/(pair a, R b) { return pair(a.re / b, a.im / b); }

INLINE pair CONJ(pair x) { return pair(x.re, -x.im); }
INLINE R CONJ(R x) { return x; }
INLINE R RE(pair x) { return x.re; }
INLINE R RE(R x) { return x; }
INLINE R IM(pair x) { return x.im; }
INLINE R IM(R x) { return 0; }
INLINE R ABS(pair x) { return hypot(x.re, x.im); }
INLINE R ABS(R x) { return fabs(x); }

/* The divisor is scaled first, so that its square stays in range. */
INLINE pair operator/(pair a, pair b) {
    R size = fmax(fabs(b.re), fabs(b.im));
    pair unit = b / size;
    return a / size * CONJ(unit) / RE(unit * CONJ(unit));
}

typedef either<COMPLEX != 0, pair, R> element;
constexpr R EPSILON = same<R, float> ? 0x1p-23 : 0x1p-52;

#define T element
#define TYPED(name) name
#define MEMBER (TEAM == 1 ? 0 : (int)threadIdx.x)
#define WAIT() (TEAM == 1 ? (void)0 : __syncthreads())
#define WAIT_FOR_ANY(flag) (TEAM == 1 ? (flag) : __syncthreads_or(flag) != 0)
#include "small_matrices.h"

ENTRY(BLOCK)(decomposition_args args, element *scratch) {
    wait_for_earlier_kernels();
    args.kind = (decomposition_kind)KIND; /* so that only its code is compiled */
    int64_t task = ((int64_t)blockIdx.x * BLOCK + threadIdx.x) / TEAM;
    if (goes_by_columns(&args)) {
        if (task < args.batch * args.columns) decompose_columns(&args, task / args.columns, task % args.columns, 1);
    } else if (task < args.batch) {
        __shared__ element shared[SHARED_BYTES ? SHARED_BYTES / sizeof(element) : 1];
        decompose_matrix(&args, task, SHARED_BYTES ? shared : scratch + task * small_form_scratch(&args));
    }
}

/* The decompositions of small matrices, where a library's call would cost more than the arithmetic. Both devices
 * compile this file, once for each dtype, after decomposition.h.
 *
 * A team of threads shares a matrix: one thread, or a block of a GPU's. All its members take the same branches, because
 * each works out the few deciding numbers for itself. The reader defines
 *   T and R, the element's type and its real type, with EPSILON, CONJ(x), RE(x), IM(x) and ABS(x);
 *   TYPED(name), which keeps the dtypes' functions apart;
 *   TEAM, MEMBER, WAIT() and WAIT_FOR_ANY(flag), which also tells whether any member's flag is set. */

#ifndef SHARED_OUT
#define SHARED_OUT(i, from, to) for (int i = (from) + MEMBER; i < (to); i += TEAM) /* NOLINT */
#define ROUGH_SIZE(x) (fabs(RE(x)) + fabs(IM(x)))
#define SQUARED(x) RE(CONJ(x) * (x))
enum { MOST_SWEEPS = 40 }; /* Jacobi's method converges quadratically, and takes about six */
#endif

static int TYPED(factor_lu)(T *a, int m, int n, int32_t *pivots) {
    int info = 0;
    for (int j = 0; j < m && j < n; j++) {
        T *column = a + (int64_t)j * m;
        int best = j;
        for (int i = j + 1; pivots && i < m; i++)
            if (ROUGH_SIZE(column[i]) > ROUGH_SIZE(column[best])) best = i;
        T pivot = column[best];
        WAIT();
        if (pivots && MEMBER == 0) pivots[j] = best + 1;
        SHARED_OUT(c, 0, best == j ? 0 : n) {
            T *other = a + (int64_t)c * m, kept = other[j];
            other[j] = other[best];
            other[best] = kept;
        }
        WAIT();
        if (ROUGH_SIZE(pivot) == 0 && info == 0) info = j + 1;
        SHARED_OUT(i, j + 1, ROUGH_SIZE(pivot) == 0 ? 0 : m) {
            T multiple = column[i] = column[i] / pivot;
            for (int64_t c = j + 1; c < n; c++) a[i + c * m] = a[i + c * m] - multiple * a[j + c * m];
        }
        WAIT();
    }
    return info;
}

static int TYPED(factor_cholesky)(T *a, int n) {
    for (int j = 0; j < n; j++) {
        T *column = a + (int64_t)j * n;
        R rest = RE(column[j]);
        for (int64_t c = 0; c < j; c++) rest -= SQUARED(a[j + c * n]);
        WAIT();
        if (MEMBER == 0) column[j] = (T)(rest > 0 ? sqrt(rest) : rest);
        if (!(rest > 0)) return j + 1;
        SHARED_OUT(i, j + 1, n) {
            T sum = column[i];
            for (int64_t c = 0; c < j; c++) sum = sum - a[i + c * n] * CONJ(a[j + c * n]);
            column[i] = sum / sqrt(rest);
        }
        WAIT();
    }
    return 0;
}

/* The largest rough size among some elements, or NaN. */
static R TYPED(largest)(const T *x, int count) {
    R top = 0;
    for (int i = 0; i < count; i++)
        if (ROUGH_SIZE(x[i]) > top || ROUGH_SIZE(x[i]) != ROUGH_SIZE(x[i])) top = ROUGH_SIZE(x[i]);
    return top;
}

/* A power of two that brings the elements near 1 without rounding them, so that their squares stay in range. */
static R TYPED(unit_of)(const T *x, int count) {
    R top = TYPED(largest)(x, count);
    return top > 0 && top - top == 0 ? ldexp((R)1, ilogb(top)) : 1;
}

/* Applies 1 - scale v v^H to the columns after the jth, which holds v below an implied 1 on the diagonal. */
static void TYPED(reflect)(T *a, int m, int n, int j, T scale) {
    const T *v = a + (int64_t)j * m;
    SHARED_OUT(c, j + 1, n) {
        T *x = a + (int64_t)c * m, along = x[j];
        for (int i = j + 1; i < m; i++) along = along + CONJ(v[i]) * x[i];
        along = along * scale;
        x[j] = x[j] - along;
        for (int i = j + 1; i < m; i++) x[i] = x[i] - along * v[i];
    }
    WAIT();
}

static void TYPED(factor_qr)(T *a, int m, int n, T *scales) {
    for (int j = 0; j < m && j < n; j++) {
        T *column = a + (int64_t)j * m, head = column[j];
        bool is_done = TYPED(largest)(column + j + 1, m - j - 1) == 0 && IM(head) == 0;
        R unit = is_done ? 1 : TYPED(unit_of)(column + j, m - j), total = 0;
        for (int i = j; i < m; i++) total += SQUARED(column[i] / unit);
        R image = -copysign(sqrt(total), RE(head)); /* in that unit */
        T gap = head / unit - (T)image, scale = is_done ? (T)0 : gap / -image;
        WAIT();
        if (MEMBER == 0) scales[j] = scale;
        if (is_done) continue;
        SHARED_OUT(i, j, m) column[i] = i == j ? (T)(image * unit) : column[i] / unit / gap;
        WAIT();
        TYPED(reflect)(a, m, n, j, CONJ(scale));
    }
    WAIT();
}

static void TYPED(form_q)(T *a, int m, int n, const T *scales, int count) {
    for (int j = n - 1; j >= 0; j--) {
        T *column = a + (int64_t)j * m;
        if (j < count) TYPED(reflect)(a, m, n, j, scales[j]);
        SHARED_OUT(i, 0, m) {
            T taken = j >= count || i < j ? (T)0 : i == j ? scales[j] : scales[j] * column[i];
            column[i] = (T)(R)(i == j) - taken;
        }
        WAIT();
    }
}

/* The plane rotation that makes the Hermitian matrix (first, across; ..., second) diagonal, and moves `shift` from its
 * first element to its second. */
typedef struct {
    R cosine, shift;
    T sine;
} TYPED(rotation);

static TYPED(rotation) TYPED(rotation_for)(R first, R second, T across) {
    R size = ABS(across), ratio = (second - first) / (2 * size), far = fabs(ratio);
    R tangent = copysign(1 / (far + (far * EPSILON > 1 ? far : sqrt(1 + far * far))), ratio);
    R cosine = 1 / sqrt(1 + tangent * tangent);
    TYPED(rotation) turn = {cosine, tangent * size, across / size * (cosine * tangent)};
    return turn;
}

static inline void TYPED(rotate)(T *x, T *y, TYPED(rotation) turn) {
    T kept = *x;
    *x = kept * turn.cosine - CONJ(turn.sine) * *y;
    *y = turn.sine * kept + *y * turn.cosine;
}

/* The place of the jth of some real numbers, which lie `gap` apart, once they have been sorted upwards. */
static int TYPED(rank_of)(const T *x, int gap, int count, int j) {
    int rank = 0, own = j * gap;
    for (int at = 0; at < count * gap; at += gap)
        rank += RE(x[at]) < RE(x[own]) || (RE(x[at]) == RE(x[own]) && at < own);
    return rank;
}

/* Jacobi's method: rotations from both sides remove the elements off the diagonal in turn. */
static void TYPED(find_eigh)(T *a, int n, R *values, bool vectors, T *scratch) {
    int elements = n * n;
    T *w = scratch, *v = w + elements;
    R unit = TYPED(unit_of)(a, elements);
    SHARED_OUT(i, 0, elements) w[i] = a[i] / unit, v[i] = (T)(R)(i % (n + 1) == 0);
    WAIT();
    for (int sweep = 0, turned = 1; turned && sweep < MOST_SWEEPS; sweep++) {
        turned = 0;
        for (int p = 0; p < n; p++)
            for (int q = p + 1; q < n; q++) {
                R first = RE(w[p + p * n]), second = RE(w[q + q * n]);
                T across = w[p + q * n];
                if (ROUGH_SIZE(across) <= EPSILON / 2 * (sqrt(fabs(first * second)) + EPSILON)) continue;
                TYPED(rotation) turn = TYPED(rotation_for)(first, second, across);
                turned = 1;
                WAIT();
                SHARED_OUT(i, 0, n) {
                    if (vectors) TYPED(rotate)(&v[i + p * n], &v[i + q * n], turn);
                    if (i == p || i == q) continue;
                    TYPED(rotate)(&w[i + p * n], &w[i + q * n], turn);
                    w[p + i * n] = CONJ(w[i + p * n]), w[q + i * n] = CONJ(w[i + q * n]);
                }
                if (MEMBER == 0) {
                    w[p + p * n] = (T)(first - turn.shift), w[q + q * n] = (T)(second + turn.shift);
                    w[p + q * n] = w[q + p * n] = (T)0;
                }
                WAIT();
            }
    }
    SHARED_OUT(j, 0, n) {
        int rank = TYPED(rank_of)(w, n + 1, n, j);
        values[rank] = RE(w[j + j * n]) * unit;
        for (int i = 0; vectors && i < n; i++) a[i + rank * n] = v[i + j * n];
    }
}

/* Makes columns p and q of w, which is m x n, orthogonal, and turns v with it. False if they were so already. */
static bool TYPED(separate)(T *w, T *v, int m, int n, int p, int q) {
    R first = 0, second = 0, negligible = EPSILON * EPSILON * EPSILON * EPSILON;
    T across = (T)0;
    for (int i = 0; i < m; i++) {
        T x = w[i + p * m], y = w[i + q * m];
        first += SQUARED(x);
        second += SQUARED(y);
        across = across + CONJ(x) * y;
    }
    if (first < negligible || second < negligible) return false;
    if (ROUGH_SIZE(across) <= EPSILON * sqrt(first * (R)m) * sqrt(second)) return false;
    TYPED(rotation) turn = TYPED(rotation_for)(first, second, across);
    for (int i = 0; i < m; i++) TYPED(rotate)(&w[i + p * m], &w[i + q * m], turn);
    for (int i = 0; v && i < n; i++) TYPED(rotate)(&v[i + p * n], &v[i + q * n], turn);
    return true;
}

/* One sweep of the one-sided Jacobi method. Columns meet as in a round robin, so the pairs of a round are apart. */
static bool TYPED(sweep_columns)(T *w, T *v, int m, int n) {
    int rounds = n - 1 + n % 2;
    bool turned = false;
    for (int day = 0; day < rounds; day++) {
        SHARED_OUT(i, n % 2, (n + 1) / 2) {
            int p = day + i - (day + i < rounds ? 0 : rounds), q = i == 0 ? rounds : day - i + (day < i ? rounds : 0);
            if (TYPED(separate)(w, v, m, n, p, q)) turned = true;
        }
        WAIT();
    }
    return WAIT_FOR_ANY(turned);
}

/* Rotates the columns of the matrix, or of its adjoint if it is wide, until they are orthogonal. Their lengths are the
 * singular values. A QR decomposition gives their directions, and fills in those of any that vanished. */
static void TYPED(find_svd)(const decomposition_args *args, int64_t index, T *scratch) {
    const T *a = (const T *)operand_at(args, MATRIX, index);
    T *left = (T *)operand_at(args, LEFT, index), *right = (T *)operand_at(args, RIGHT, index);
    int m = (int)long_side(args), n = (int)short_side(args), width = args->full ? m : n;
    int elements = m * n, square = n * n;
    bool wide = args->rows < args->columns;
    T *w = scratch, *v = w + elements, *lengths = v + square, *scales = lengths + n, *q = scales + n;
    R unit = TYPED(unit_of)(a, elements);
    SHARED_OUT(j, 0, n) {
        for (int i = 0; i < m; i++) w[i + j * m] = (wide ? CONJ(a[j + i * n]) : a[i + j * m]) / unit;
        for (int i = 0; i < n; i++) v[i + j * n] = (T)(R)(i == j);
    }
    WAIT();
    for (int sweep = 0; sweep < MOST_SWEEPS; sweep++)
        if (!TYPED(sweep_columns)(w, args->vectors ? v : (T *)0, m, n)) break;
    SHARED_OUT(j, 0, n) {
        R total = 0;
        for (int i = 0; i < m; i++) total += SQUARED(w[i + j * m]);
        lengths[j] = (T)-sqrt(total);
    }
    WAIT();
    SHARED_OUT(j, 0, n) {
        int rank = TYPED(rank_of)(lengths, 1, n, j);
        ((R *)operand_at(args, VALUES, index))[rank] = -RE(lengths[j]) * unit;
        for (int i = 0; args->vectors && i < m; i++) q[i + rank * m] = w[i + j * m];
        for (int i = 0; args->vectors && wide && i < n; i++) left[i + rank * n] = v[i + j * n];
        for (int i = 0; args->vectors && !wide && i < n; i++) right[rank + i * n] = CONJ(v[i + j * n]);
    }
    if (!args->vectors) return;
    WAIT();
    TYPED(factor_qr)(q, m, n, scales);
    SHARED_OUT(j, 0, n) lengths[j] = q[j + j * m]; /* with the signs that the reflectors gave them */
    WAIT();
    TYPED(form_q)(q, m, width, scales, n);
    SHARED_OUT(j, 0, width) {
        R sign = j < n && RE(lengths[j]) < 0 ? -1 : 1;
        for (int i = 0; wide && i < m; i++) right[j + i * width] = CONJ(q[i + j * m]) * sign;
        for (int i = 0; !wide && i < m; i++) left[i + j * m] = q[i + j * m] * sign;
    }
}

/* One matrix of a kind that does not go by columns, for the whole team. */
static void TYPED(decompose_matrix)(const decomposition_args *args, int64_t index, void *scratch) {
    T *a = (T *)operand_at(args, MATRIX, index);
    void *values = operand_at(args, VALUES, index);
    int m = (int)args->rows, n = (int)args->columns, info = 0;
    switch (args->kind) {
    case FACTOR_LU: info = TYPED(factor_lu)(a, m, n, (int32_t *)operand_at(args, PIVOTS, index)); break;
    case FACTOR_CHOLESKY: info = TYPED(factor_cholesky)(a, n); break;
    case FACTOR_QR: TYPED(factor_qr)(a, m, n, (T *)values); break;
    case FORM_Q: TYPED(form_q)(a, m, n, (const T *)values, (int)args->count); break;
    case FIND_EIGH: TYPED(find_eigh)(a, n, (R *)values, args->vectors, (T *)scratch); break;
    default: TYPED(find_svd)(args, index, (T *)scratch); break;
    }
    if (MEMBER == 0) *(int32_t *)operand_at(args, INFO, index) = info;
}

static void TYPED(swap_rows)(const decomposition_args *args, const int32_t *pivots, T *columns, int64_t width) {
    int64_t n = args->rows, count = args->count;
    for (T *x = columns; x < columns + width * n; x += n)
        for (int64_t done = 0; done < count; done++) {
            int64_t i = args->transposed ? count - 1 - done : done, other = (int64_t)pivots[i] - 1;
            if (other == i || other < 0 || other >= n) continue;
            T kept = x[i];
            x[i] = x[other];
            x[other] = kept;
        }
}

/* A row is finished in all the columns before the next, so that their divisions overlap. */
static void TYPED(substitute)(const decomposition_args *args, const T *factor, T *columns, int64_t width) {
    int64_t n = args->rows, down = args->transposed ? n : 1, along = args->transposed ? 1 : n;
    for (int64_t done = args->unit_diagonal; done < n; done++) {
        int64_t i = args->upper ? n - 1 - done : done, first = args->upper ? i + 1 : 0;
        const T *row = factor + i * down;
        for (T *x = columns; x < columns + width * n; x += n) {
            T rest = x[i];
            for (int64_t j = first; j < first + done; j++) rest = rest - row[j * along] * x[j];
            x[i] = args->unit_diagonal ? rest : rest / row[i * along];
        }
    }
}

/* Some columns of a kind that goes by columns, for one thread. */
static void TYPED(decompose_columns)(const decomposition_args *args, int64_t index, int64_t first, int64_t width) {
    T *columns = (T *)operand_at(args, MATRIX, index) + first * args->rows;
    if (args->kind == SWAP_ROWS)
        TYPED(swap_rows)(args, (const int32_t *)operand_at(args, PIVOTS, index), columns, width);
    else
        TYPED(substitute)(args, (const T *)operand_at(args, FACTOR, index), columns, width);
}

/* The loops of a reduce for one type, NUMBER. Sums and products are done in WRAPPING, LANE_INTEGER is as wide, and
 * TYPED gives the names. An `op` is a constant wherever a function is inlined. */
#define vector TYPED(vector)
#define wrapping TYPED(wrapping)
#define mask TYPED(mask)
#define LANES ((int64_t)(VECTOR_BYTES / sizeof(NUMBER)))

typedef NUMBER vector __attribute__((vector_size(VECTOR_BYTES)));
typedef WRAPPING wrapping __attribute__((vector_size(VECTOR_BYTES)));
typedef LANE_INTEGER mask __attribute__((vector_size(VECTOR_BYTES)));

#if FLOATING
#define IS_NAN(x) ((x) != (x))
#else
#define IS_NAN(x) ((x)&0)
#endif

ALWAYS_INLINE vector TYPED(load)(const NUMBER *from) {
    vector value;
    memcpy(&value, from, sizeof value);
    return value;
}

ALWAYS_INLINE vector TYPED(load_and_prefetch)(const NUMBER *from, int64_t ahead) {
    prefetch(from, ahead);
    return TYPED(load)(from);
}

ALWAYS_INLINE void TYPED(store)(void *array, int64_t place, vector value) {
    memcpy((NUMBER *)array + place, &value, sizeof value);
}

ALWAYS_INLINE vector TYPED(choose)(mask condition, vector yes, vector no) {
    return (vector)((condition & (mask)yes) | (~condition & (mask)no));
}

ALWAYS_INLINE mask TYPED(lane_numbers)(void) {
    static const LANE_INTEGER numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    mask value;
    memcpy(&value, numbers, sizeof value);
    return value;
}

/* The first `count` lanes from memory, and the others from `filler`. */
ALWAYS_INLINE vector TYPED(load_first)(const NUMBER *from, int64_t count, vector filler) {
    return TYPED(choose)((mask)(TYPED(lane_numbers)() < (LANE_INTEGER)count), TYPED(load)(from), filler);
}

ALWAYS_INLINE vector TYPED(combine)(reduce_op op, vector total, vector x) {
    if (op == REDUCE_SUM) return (vector)((wrapping)total + (wrapping)x);
    if (op == REDUCE_PROD) return (vector)((wrapping)total * (wrapping)x);
#pragma omp simd
    for (int j = 0; j < LANES; j++) total[j] = (op == REDUCE_MAX ? x[j] > total[j] : x[j] < total[j]) ? x[j] : total[j];
    return (vector)((mask)total | (mask)IS_NAN(x)); /* all ones is a NaN, which no later comparison displaces */
}

ALWAYS_INLINE NUMBER TYPED(combine_lanes)(reduce_op op, vector total) {
#pragma GCC unroll 4
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
#if defined(__clang__)
        vector other = total;
        for (int j = 0; j < LANES; j++) other[j] = total[j ^ distance];
#else
        vector other = __builtin_shuffle(total, TYPED(lane_numbers)() ^ distance);
#endif
        total = TYPED(combine)(op, total, other);
    }
    return total[0];
}

ALWAYS_INLINE NUMBER TYPED(reduce_row)(reduce_op op, const NUMBER *row, int64_t length, int64_t ahead) {
    NUMBER neutral = op == REDUCE_SUM ? 0 : op == REDUCE_PROD ? 1 : row[0];
    vector filler = neutral - (vector){0}, total = filler;
    int64_t i = 0;
    if (length >= CHAINS * LANES) {
        vector chains[CHAINS] = {filler, filler, filler, filler};
        for (; i + CHAINS * LANES <= length; i += CHAINS * LANES)
            for (int k = 0; k < CHAINS; k++)
                chains[k] = TYPED(combine)(op, chains[k], TYPED(load_and_prefetch)(row + i + k * LANES, ahead));
        total = TYPED(combine)(op, TYPED(combine)(op, chains[0], chains[1]), TYPED(combine)(op, chains[2], chains[3]));
    }
    for (; i < length; i += LANES) total = TYPED(combine)(op, total, TYPED(load_first)(row + i, length - i, filler));
    return TYPED(combine_lanes)(op, total);
}

ALWAYS_INLINE void TYPED(reduce_rows)(reduce_op op, const reduce_block *b, NUMBER *out) {
    const NUMBER *row = b->values;
    for (int64_t r = 0; r < b->runs; r++) out[r] = TYPED(reduce_row)(op, row + r * b->pitch, b->length, b->ahead);
}

ALWAYS_INLINE mask TYPED(matches)(vector x, vector extreme) { return (mask)(x == extreme) | (mask)IS_NAN(x); }

/* The earliest place of each row's extreme. A match in a lane past the row's end comes after the real one. */
static void TYPED(locate_in_rows)(const reduce_block *b, const reduce_summary *out) {
    for (int64_t r = 0; r < b->runs; r++) {
        const NUMBER *row = (const NUMBER *)b->values + r * b->pitch;
        vector extreme = ((const NUMBER *)out->value)[r] - (vector){0}, found = (NUMBER)b->length - (vector){0};
        vector lanes = __builtin_convertvector(TYPED(lane_numbers)(), vector);
        for (int64_t i = (b->length - 1) / LANES * LANES; i >= 0; i -= LANES)
            found = TYPED(choose)(TYPED(matches)(TYPED(load)(row + i), extreme), lanes + (NUMBER)i, found);
        out->position[r] = b->before + (int64_t)TYPED(combine_lanes)(REDUCE_MIN, found);
    }
}

/* The second pass of the moments, after one that has left the sums. */
static void TYPED(spread_in_rows)(const reduce_block *b, const reduce_summary *out) {
    for (int64_t r = 0; r < b->runs; r++) {
        const NUMBER *row = (const NUMBER *)b->values + r * b->pitch;
        NUMBER *centre = (NUMBER *)out->value + r;
        *centre = isfinite((double)*centre) ? *centre / (NUMBER)b->length : row[0];
        vector mean = *centre - (vector){0}, distances[2] = {{0}, {0}}, squares[2] = {{0}, {0}};
        int64_t i = 0;
        for (; i + 2 * LANES <= b->length; i += 2 * LANES) {
            for (int k = 0; k < 2; k++) {
                vector distance = TYPED(load)(row + i + k * LANES) - mean;
                distances[k] += distance;
                squares[k] += distance * distance;
            }
        }
        for (; i < b->length; i += LANES) {
            vector distance = TYPED(load_first)(row + i, b->length - i, mean) - mean;
            distances[0] += distance;
            squares[0] += distance * distance;
        }
        ((NUMBER *)out->distances)[r] = TYPED(combine_lanes)(REDUCE_SUM, distances[0] + distances[1]);
        ((NUMBER *)out->squares)[r] = TYPED(combine_lanes)(REDUCE_SUM, squares[0] + squares[1]);
    }
}

static void TYPED(along)(reduce_op op, const reduce_block *b, const reduce_summary *out) {
    if (op == REDUCE_SUM || op == REDUCE_MOMENTS) TYPED(reduce_rows)(REDUCE_SUM, b, out->value);
    if (op == REDUCE_PROD) TYPED(reduce_rows)(REDUCE_PROD, b, out->value);
    if (op == REDUCE_MAX || op == REDUCE_ARGMAX) TYPED(reduce_rows)(REDUCE_MAX, b, out->value);
    if (op == REDUCE_MIN || op == REDUCE_ARGMIN) TYPED(reduce_rows)(REDUCE_MIN, b, out->value);
    if (op == REDUCE_ARGMAX || op == REDUCE_ARGMIN) TYPED(locate_in_rows)(b, out);
    if (FLOATING && op == REDUCE_MOMENTS) TYPED(spread_in_rows)(b, out);
}

/* Asks for as much of the next block as the columns from c on take of this one, but in the order of memory. */
ALWAYS_INLINE void TYPED(prefetch_share)(const reduce_block *b, int64_t c) {
    if (b->ahead == 0) return;
    int64_t first = c * b->length;
    if (b->pitch != b->runs) first += first / b->runs * (b->pitch - b->runs);
    for (int64_t done = 0; done < b->length * VECTOR_BYTES; done += 64)
        prefetch(b->values, b->ahead + first * (int64_t)sizeof(NUMBER) + done);
}

ALWAYS_INLINE void TYPED(reduce_columns)(reduce_op op, const reduce_block *b, NUMBER *out) {
    for (int64_t c = 0; c < b->runs; c += LANES) {
        const NUMBER *column = (const NUMBER *)b->values + c;
        TYPED(prefetch_share)(b, c);
        vector total = TYPED(load)(column);
        for (int64_t r = 1; r < b->length; r++) total = TYPED(combine)(op, total, TYPED(load)(column + r * b->pitch));
        TYPED(store)(out, c, total);
    }
}

static void TYPED(locate_in_columns)(const reduce_block *b, const reduce_summary *out) {
    for (int64_t c = 0; c < b->runs; c += LANES) {
        const NUMBER *column = (const NUMBER *)b->values + c;
        vector extreme = TYPED(load)((const NUMBER *)out->value + c);
        mask found = {0};
        for (int64_t r = b->length - 1; r >= 0; r--) {
            mask match = TYPED(matches)(TYPED(load)(column + r * b->pitch), extreme);
            found = (match & (LANE_INTEGER)r) | (~match & found);
        }
        for (int j = 0; j < LANES; j++) out->position[c + j] = b->before + found[j];
    }
}

/* A block has few rows, so its first is near enough to its mean, and one pass does. */
static void TYPED(spread_in_columns)(const reduce_block *b, const reduce_summary *out) {
    for (int64_t c = 0; c < b->runs; c += LANES) {
        const NUMBER *column = (const NUMBER *)b->values + c;
        TYPED(prefetch_share)(b, c);
        vector centre = TYPED(load)(column);
        vector distances = centre - centre, squares = distances; // NOLINT(misc-redundant-expression): keeps a NaN
        for (int64_t r = 1; r < b->length; r++) {
            vector distance = TYPED(load)(column + r * b->pitch) - centre;
            distances += distance;
            squares += distance * distance;
        }
        TYPED(store)(out->value, c, centre);
        TYPED(store)(out->distances, c, distances);
        TYPED(store)(out->squares, c, squares);
    }
}

static void TYPED(down)(reduce_op op, const reduce_block *b, const reduce_summary *out) {
    if (op == REDUCE_SUM) TYPED(reduce_columns)(REDUCE_SUM, b, out->value);
    if (op == REDUCE_PROD) TYPED(reduce_columns)(REDUCE_PROD, b, out->value);
    if (op == REDUCE_MAX || op == REDUCE_ARGMAX) TYPED(reduce_columns)(REDUCE_MAX, b, out->value);
    if (op == REDUCE_MIN || op == REDUCE_ARGMIN) TYPED(reduce_columns)(REDUCE_MIN, b, out->value);
    if (op == REDUCE_ARGMAX || op == REDUCE_ARGMIN) TYPED(locate_in_columns)(b, out);
    if (FLOATING && op == REDUCE_MOMENTS) TYPED(spread_in_columns)(b, out);
}

#if FLOATING
#define WIDE double
#define WIDE_WRAPPING double
#else
#define WIDE int64_t
#define WIDE_WRAPPING uint64_t
#endif

/* Runs go by half packs here, which is a whole vector of totals. */
#define EACH_RUN(i, count)                                   \
    for (int64_t half = 0; half < (count); half += PACK / 2) \
    _Pragma("omp simd") for (int64_t i = half; i < half + PACK / 2; i++)

/* Two groups' squared distances add up, with a term for the distance between their means. */
static void TYPED(fold_moments)(const reduce_block *b, const reduce_summary *in, double *mean, double *spread) {
    const NUMBER *centre = in->value, *distances = in->distances, *squares = in->squares;
    double before = (double)b->before, length = (double)b->length;
    double per_value = 1 / length, share = length / (before + length);
    if (b->before == 0) EACH_RUN(i, b->runs) mean[i] = spread[i] = 0;
    EACH_RUN(i, b->runs) {
        double shift = (double)distances[i] * per_value, gap = (double)centre[i] - mean[i] + shift;
        double within = (double)squares[i] - (double)distances[i] * shift;
        mean[i] += gap * share;
        spread[i] += (within < 0 ? 0 : within) + gap * before * gap * share;
    }
}

static void TYPED(fold_extremes)(reduce_op op, const reduce_block *b, const reduce_summary *in,
                                 const reduce_totals *t) {
    const NUMBER *value = in->value;
    const int64_t *position = in->position;
    WIDE *extreme = (WIDE *)t->first;
    int64_t *place = (int64_t *)t->second, largest = op == REDUCE_MAX || op == REDUCE_ARGMAX;
    EACH_RUN(i, b->runs) {
        WIDE x = value[i], high = largest ? x : extreme[i], low = largest ? extreme[i] : x;
        bool wins = !IS_NAN(extreme[i]) & !(high <= low);
        int64_t here = position[i], there = place[i];
        place[i] = wins ? here : there;
        extreme[i] = wins ? x : extreme[i];
    }
}

static void TYPED(fold)(reduce_op op, const reduce_block *b, const reduce_summary *in, const reduce_totals *totals) {
    const NUMBER *value = in->value;
    WIDE_WRAPPING *total = (WIDE_WRAPPING *)totals->first;
    int64_t runs = b->runs;
    if (FLOATING && op == REDUCE_MOMENTS) {
        TYPED(fold_moments)(b, in, (double *)totals->first, (double *)totals->second);
    } else if (b->before == 0) {
        WIDE_WRAPPING start = op == REDUCE_SUM ? 0 : (WIDE_WRAPPING)-0.0; /* a sum of negative zeros is positive */
        EACH_RUN(i, runs) total[i] = start + (WIDE_WRAPPING)value[i];
        if (op == REDUCE_ARGMAX || op == REDUCE_ARGMIN) memcpy(totals->second, in->position, runs * sizeof(int64_t));
    } else if (op == REDUCE_SUM) {
        EACH_RUN(i, runs) total[i] += (WIDE_WRAPPING)value[i];
    } else if (op == REDUCE_PROD) {
        EACH_RUN(i, runs) total[i] *= (WIDE_WRAPPING)value[i];
    } else {
        TYPED(fold_extremes)(op, b, in, totals);
    }
}

#undef vector
#undef wrapping
#undef mask
#undef LANES
#undef IS_NAN
#undef WIDE
#undef WIDE_WRAPPING
#undef EACH_RUN
#undef TYPED
#undef NUMBER
#undef WRAPPING
#undef LANE_INTEGER
#undef FLOATING

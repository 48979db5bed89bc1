/* Tiles of matrices in shared memory, sums in registers, and the two products between them.
 *
 * A block of WARPS warps owns 16 rows for each warp, and meets the rows of other matrices STEP at a time. With
 * WARPGROUPS, four warps multiply together. With SPLITS, a float32 is multiplied as the sum of two TF32 numbers, which
 * keeps its accuracy. */
#pragma once
#include "tensor_cores.cuh"

constexpr int BLOCK = WARPS * WARP, ROWS = WARPS * 16;
constexpr int CHUNK = 16 / sizeof(T), DEPTH = 2 * CHUNK; /* elements in 16 bytes, and in a fragment's row */
constexpr bool IS_FLOAT32 = same<T, float>;
static_assert(!WARPGROUPS || (STEP == 64 && WARPS % 4 == 0));

constexpr int round_up(int n, int unit) { return (n + unit - 1) / unit * unit; }

INLINE uint32_t lane() { return threadIdx.x % WARP; }

/* The shuffle tells the compiler that the lanes agree. */
INLINE uint32_t warp() { return __shfl_sync(WHOLE_WARP, threadIdx.x / WARP, 0); }

/* A quad of lanes shares two rows of sums. A lane's element c of them lies column_step(c) beyond its first. */
INLINE uint32_t row_of(int r) { return threadIdx.x / WARP * 16 + lane() / 4 + r * 8; }
constexpr int column_step(int c) { return c / 2 * 8 + c % 2; }
INLINE uint32_t column_of(int c) { return lane() % 4 * 2 + column_step(c); }

INLINE float quad_sum(float x) {
    x += shuffle_xor(x, 1);
    return x + shuffle_xor(x, 2);
}

INLINE float quad_max(float x) {
    x = fmaxf(x, shuffle_xor(x, 1));
    return fmaxf(x, shuffle_xor(x, 2));
}

/* ROWS by COLUMNS. A lane's (r, c) lies at row_of(r) and column_of(c). */
template <int COLUMNS> struct sums {
    static constexpr int PIECES = round_up(COLUMNS, WARPGROUPS ? 64 : 16) / 8, EACH = COLUMNS / 4;
    float piece[PIECES][4];

    INLINE float &operator()(int r, int c) { return piece[c / 2][r * 2 + c % 2]; }

    template <class Visit> INLINE void each(Visit visit) {
        UNROLLED for (int c = 0; c < EACH; c++) {
            visit((*this)(0, c), 0, c);
            visit((*this)(1, c), 1, c);
        }
    }

    INLINE void pin_all() { UNROLLED for (int i = 0; i < 4 * PIECES; i++) pin(piece[i / 4][i % 4]); }

    /* Comes between a product and the use of its result. So many later products may still be under way. */
    template <int LATER = 0> INLINE void await() {
        if constexpr (WARPGROUPS) {
            wait_for_group_products<LATER>();
            pin_all();
        }
    }

    /* Writes the first `count` rows. Lanes swap 16-bit pairs, so that a quad fills a whole sector of memory. */
    template <class Out> INLINE void store(Out *to, int64_t stride, uint32_t count) {
        UNROLLED for (int r = 0; r < 2; r++) {
            Out *row = to + row_of(r) * stride;
            UNROLLED for (int c = 0; c < EACH; c += 8 / sizeof(Out)) {
                uint2 words = {__float_as_uint((*this)(r, c)), __float_as_uint((*this)(r, c + 1))};
                uint32_t column = column_of(c);
                if constexpr (sizeof(Out) == 2) {
                    uint32_t left = round_pair((*this)(r, c), (*this)(r, c + 1));
                    uint32_t right = round_pair((*this)(r, c + 2), (*this)(r, c + 3));
                    uint32_t odd = lane() % 2, got = shuffle_xor(odd ? left : right, 1);
                    words = {odd ? got : left, odd ? right : got};
                    column += odd * 6;
                }
                if (row_of(r) < count && column < COLUMNS) *(uint2 *)(row + column) = words;
            }
        }
    }
};

/* Rows in global memory, from the chunk that this thread copies first. */
struct source {
    const char *chunk;
    uint32_t stride; /* in bytes */

    source() = default;

    INLINE source(const T *first_row, int64_t row_stride) : stride(row_stride * sizeof(T)) {
        chunk = (const char *)(first_row + threadIdx.x / 8 * row_stride + threadIdx.x % 8 * CHUNK);
        pin(chunk); /* or the compiler works it out anew at every step */
    }
};

/* HEIGHT by COLUMNS, in panels that are 128 bytes wide. Each row's eight chunks are shuffled by its number, so that
 * neither a row nor a column of chunks meets a bank twice. */
template <int HEIGHT, int COLUMNS> struct tile {
    static constexpr int CHUNKS = round_up(COLUMNS, DEPTH) / CHUNK, PANEL = HEIGHT * 128;
    static constexpr int BYTES = round_up(CHUNKS, 8) / 8 * PANEL;
    static_assert(HEIGHT % (BLOCK / 8) == 0, "the threads copy whole rounds of rows");
    uint32_t start;

    /* Of the chunk that lies a little down and right of (top, left), in the same panel. `top` is a multiple of 8. */
    INLINE uint32_t place(uint32_t top, uint32_t left, uint32_t down = 0, uint32_t right = 0) const {
        return start + (down * 128 + ((left % 8 + right) ^ down % 8) * 16) + (top * 128 + left / 8 * PANEL);
    }

    /* What a group's description of the tile gains in moving to that chunk. */
    static INLINE uint32_t distance(uint32_t top, uint32_t left) { return tile{0}.place(top, left) / 16; }

    /* Starts to copy the rows from `first` up to `end`, or as many as fit. The rest become zeros. */
    INLINE void fetch(source from, uint32_t first, uint32_t end) const {
        uint32_t down = threadIdx.x / 8, right = threadIdx.x % 8;
        int remaining = end - first - down;
        UNROLLED for (int top = 0; top < HEIGHT; top += BLOCK / 8) {
            const char *row = from.chunk + (uint64_t)(first + top) * from.stride;
            UNROLLED for (int left = 0; left < CHUNKS; left += 8) {
                uint32_t to = place(top / 8 * 8, left, top % 8 + down, right);
                bool present = top < remaining && (left + right) * CHUNK < COLUMNS;
                if (left + right < CHUNKS) copy_soon(to, row + left * 16, present);
            }
        }
    }
};

/* The block's own rows. If it HOLDS them, they are read from shared memory only once. A group of warps must not: in a
 * loop, CUDA 13.0's assembler reuses the registers of a group's operand that the next turn still needs. */
template <int COLUMNS> struct own_tile : tile<ROWS, COLUMNS> {
    static_assert(!(HOLDS && WARPGROUPS));
    static constexpr int FRAGMENTS = tile<ROWS, COLUMNS>::CHUNKS / 2;
    fragment held[FRAGMENTS];

    INLINE own_tile(uint32_t start) : tile<ROWS, COLUMNS>{start} {}

    INLINE fragment load(int k) const {
        return load_squares<false>(this->place(0, 2 * k, threadIdx.x / WARP * 16 + lane() % 16, lane() / 16));
    }

    INLINE void hold() { UNROLLED for (int k = 0; k < HOLDS * FRAGMENTS; k++) held[k] = load(k); }
};

/* A fragment as a warp multiplies it: for float32, the nearest TF32 numbers and what they leave over. */
struct factor {
    fragment high, low;

    factor() = default;

    INLINE factor(fragment f) : high(f) {
        UNROLLED for (int i = 0; i < (IS_FLOAT32 ? 4 : 0); i++) {
            high.word[i] = SPLITS ? (f.word[i] + 0x1000) & ~0x1fff : round_to_tf32(f.word[i]);
            low.word[i] = __float_as_uint(__uint_as_float(f.word[i]) - __uint_as_float(high.word[i]));
        }
    }
};

/* Adds to two neighbouring pieces. What the low parts give goes to `small`. Tensor cores round each sum towards zero,
 * which would show in float32, so the callers keep their runs of such sums short. */
INLINE void multiply_pair(float (*c)[4], float (*small)[4], const factor &a, const factor &b) {
    UNROLLED for (int i = 0; i < 2; i++) {
        if constexpr (SPLITS) {
            warp_multiply(small[i], a.low, b.high.word[2 * i], b.high.word[2 * i + 1]);
            warp_multiply(small[i], a.high, b.low.word[2 * i], b.low.word[2 * i + 1]);
        }
        warp_multiply(c[i], a.high, b.high.word[2 * i], b.high.word[2 * i + 1]);
    }
}

/* Starts c = a b^T. */
template <int COLUMNS> INLINE void compare(sums<STEP> &c, const own_tile<COLUMNS> &a, tile<STEP, COLUMNS> b) {
    if constexpr (WARPGROUPS) {
        uint64_t ours = matrix_at(a.place(warp() / 4 * 64, 0)), theirs = matrix_at(b.start);
        open_group_products();
        UNROLLED for (int k = 0; k < a.FRAGMENTS; k++) {
            group_compare(c.piece, ours + a.distance(0, 2 * k), theirs + b.distance(0, 2 * k), k > 0);
        }
        close_group_products();
    } else {
        sums<STEP> small = c = {};
        UNROLLED for (int k = 0; k < a.FRAGMENTS; k++) {
            factor left = HOLDS ? a.held[k] : a.load(k);
            UNROLLED for (int top = 0; top < STEP; top += 16) {
                factor right = load_squares<false>(b.place(top, 2 * k, lane() / 16 * 8 + lane() % 8, lane() / 8 % 2));
                multiply_pair(c.piece + top / 8, small.piece + top / 8, left, right);
            }
        }
        if (SPLITS) c.each([&](float &x, int r, int column) { x += small(r, column); });
    }
}

/* Fragment k of a warp's sums. For float32 its columns come in the order 0, 2, 4, 6, 1, 3, 5, 7. */
INLINE fragment fragment_of(const sums<STEP> &a, int k) {
    const float *x = a.piece[k * DEPTH / 8];
    if (IS_FLOAT32) return {__float_as_uint(x[0]), __float_as_uint(x[2]), __float_as_uint(x[1]), __float_as_uint(x[3])};
    const float *y = a.piece[k * DEPTH / 8 + 1];
    return {round_pair(x[0], x[1]), round_pair(x[2], x[3]), round_pair(y[0], y[1]), round_pair(y[2], y[3])};
}

/* The rows of b that meet that fragment, at 16 columns from `column`, turned. */
template <int COLUMNS> INLINE fragment turned_fragment(tile<STEP, COLUMNS> b, int k, int column) {
    if (!IS_FLOAT32) return load_squares<true>(b.place(k * DEPTH, column / CHUNK, lane() % 16, lane() / 16));
    fragment f;
    UNROLLED for (int i = 0; i < 4; i++) {
        uint32_t place = b.place(k * DEPTH, column / CHUNK + i / 2 * 2, lane() % 4 * 2 + i % 2, lane() / 16);
        f.word[i] = *(const uint32_t *)(shared + place + lane() / 4 % 4 * 4);
    }
    return f;
}

/* Starts c += a b. */
template <int COLUMNS> INLINE void mix(sums<COLUMNS> &c, const sums<STEP> &a, tile<STEP, COLUMNS> b) {
    constexpr int FRAGMENTS = STEP / DEPTH;
    factor left[FRAGMENTS];
    UNROLLED for (int k = 0; k < FRAGMENTS; k++) left[k] = fragment_of(a, k);
    if constexpr (WARPGROUPS) {
        uint64_t theirs = matrix_at(b.start);
        UNROLLED for (int i = 0; i < 4 * FRAGMENTS; i++) pin(left[i / 4].high.word[i % 4]);
        c.pin_all();
        open_group_products();
        UNROLLED for (int k = 0; k < FRAGMENTS; k++) {
            UNROLLED for (int first = 0; first < c.PIECES; first += 8) {
                group_mix(c.piece + first, left[k].high, theirs + b.distance(k * DEPTH, first));
            }
        }
        close_group_products();
    } else {
        UNROLLED for (int first = 0; first < c.PIECES; first += 2) {
            float fresh[2][4] = {};
            UNROLLED for (int k = 0; k < FRAGMENTS; k++) {
                multiply_pair(SPLITS ? fresh : c.piece + first, fresh, left[k], turned_fragment(b, k, first * 8));
            }
            UNROLLED for (int i = 0; i < SPLITS * 8; i++) c.piece[first + i / 4][i % 4] += fresh[i / 4][i % 4];
        }
    }
}

/* The right factor is packed whole, and a sheet of it stays in a core's second cache while strips of the left factor
 * go past, where they lie if they can. They are a and b, unless b is much the larger and is stored along k, as a
 * layer's weight is. Then they change places, so that b needs no packing, and each square is turned back as it is
 * finished.
 *
 * This file is compiled for AVX-512. */
#include "cpu/amx.h"

#include "core/error.h"

#if HAS_AMX
#define REAL_BITS 32

#include "core/path.h"
#include "core/threads.h"
#include "cpu/amx_tiles.h"
#include "cpu/cpu.h"
#include "cpu/simd/vector.h"

enum { SLICE_STEPS = 32, BLOCK_ROWS = 512, SHEET_BYTES = 512 << 10 };
enum { PACKED_STEPS = 8, PACKED_LINES = 4 * SIDE }; /* by one task */

#define NARROW(both, low, high) __asm__("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both) : "v"(low), "v"(high))

/* Its lines are the rows of a, or the columns of b. */
typedef struct {
    const uint16_t *data;
    int64_t lines, batch_stride, line_stride, k_stride;
    bool along_k;
} factor;

typedef struct {
    const gemm_problem *p;
    factor left, right;
    bool turned;
    int64_t steps, slice_steps;
    int64_t panel_bytes, panels_bytes; /* of 32 lines of the right factor when packed, and of one of its batch */
    char *panels;
    block_side rows, columns;
    char *workspace;
    int64_t thread_bytes;
} amx_plan;

static factor factor_of(const gemm_matrix *m, int64_t lines, bool along_k) {
    return (factor){m->data, lines, m->batch_stride, along_k ? m->stride : 1, along_k ? 1 : m->stride, along_k};
}

/* Here and below, `at` numbers a step. */
static const uint16_t *corner_of(const factor *f, int64_t batch, int64_t line, int64_t at) {
    return f->data + batch * f->batch_stride + line * f->line_stride + at * SIDE * f->k_stride;
}

static uint32_t first_bits(int64_t count) { return count >= 32 ? ~0U : count > 0 ? (1U << count) - 1 : 0; }

INLINE __m512i load_widened(const uint16_t *from, uint32_t wanted) {
    return _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16((__mmask16)wanted, from));
}

/* `lines` and `depth` are what is left of the factor from there on. The rest of the tile is zeros. */
static void pack_tile(real *to, const factor *f, const uint16_t *from, int64_t lines, int64_t depth, bool is_right) {
    vector rows[HALF];
    if (f->along_k) {
        UNROLLED for (int i = 0; i < HALF; i++) rows[i] =
            i < lines ? (vector)_mm512_maskz_loadu_epi16(first_bits(depth), from + i * f->line_stride) : splat(0);
    } else {
        UNROLLED for (int k = 0; k < SIDE; k += 2) {
            __m512i even = load_widened(from + k * f->k_stride, k < depth ? first_bits(lines) : 0);
            __m512i odd = load_widened(from + (k + 1) * f->k_stride, k + 1 < depth ? first_bits(lines) : 0);
            rows[k / 2] = (vector)(even | _mm512_slli_epi32(odd, 16));
        }
    }
    if (f->along_k == is_right) transpose_square(rows);
    UNROLLED for (int i = 0; i < HALF; i++) store(to + i * LANES, rows[i]);
}

static void pack_step(const amx_plan *plan, const factor *f, char *to, int64_t batch, int64_t line, int64_t at) {
    for (int64_t i = line; i < line + SIDE; i += HALF, to += TILE_BYTES)
        pack_tile((real *)to, f, corner_of(f, batch, i, at), f->lines - i, plan->p->k - at * SIDE, f == &plan->right);
}

static void pack_right(void *context, int64_t task, int thread) {
    (void)thread;
    const amx_plan *plan = context;
    int64_t along = ceil_div(plan->steps, PACKED_STEPS), across = ceil_div(plan->right.lines, PACKED_LINES);
    int64_t batch = task / along / across, first_line = task / along % across * PACKED_LINES;
    int64_t first_step = task % along * PACKED_STEPS;
    for (int64_t line = first_line; line < min64(plan->right.lines, first_line + PACKED_LINES); line += SIDE) {
        char *panel = plan->panels + batch * plan->panels_bytes + line / SIDE * plan->panel_bytes;
        for (int64_t at = first_step; at < min64(plan->steps, first_step + PACKED_STEPS); at++)
            pack_step(plan, &plan->right, panel + at * STEP_BYTES, batch, line, at);
    }
}

/* Some rows of 64 bytes for each step. */
typedef struct {
    const char *data;
    int64_t rows, row_bytes, step_bytes;
} strip_of_steps;

static strip_of_steps stored_strip(const factor *f, int64_t batch, int64_t line, int64_t at) {
    return (strip_of_steps){(const char *)corner_of(f, batch, line, at), SIDE,
                            2 * (f->along_k ? f->line_stride : f->k_stride), ROW_BYTES * f->k_stride};
}

/* A strip that will be read often is worth a copy if its rows straddle cache lines, or crowd a few of the sets. */
static strip_of_steps left_strip(const amx_plan *plan, int64_t batch, int64_t line, int64_t at, int64_t steps,
                                 char *space) {
    const factor *f = &plan->left;
    strip_of_steps stored = stored_strip(f, batch, line, at);
    bool is_whole = f->along_k && line + SIDE <= f->lines && (at + steps) * SIDE <= plan->p->k;
    bool lies_well = ((uintptr_t)stored.data | stored.row_bytes) % CACHE_LINE == 0 && stored.row_bytes % 4096 != 0;
    if (takes_path("cpu: AMX reads a factor in place", is_whole && (lies_well || plan->columns.size <= 4 * SIDE)))
        return stored;
    for (int64_t i = 0; i < steps; i++) pack_step(plan, f, space + i * STEP_BYTES, batch, line, at + i);
    return (strip_of_steps){space, SIDE, ROW_BYTES, STEP_BYTES};
}

/* One of `count` shares of a strip's rows. */
static strip_of_steps share_of(strip_of_steps s, int64_t share, int64_t count) {
    int64_t first = s.rows * share / count;
    return (strip_of_steps){s.data + first * s.row_bytes, s.rows * (share + 1) / count - first, s.row_bytes,
                            s.step_bytes};
}

INLINE void prefetch_step(const strip_of_steps *s, int64_t at) {
    for (int64_t i = 0; i < s->rows; i++) __builtin_prefetch(s->data + at * s->step_bytes + i * s->row_bytes, 0, 2);
}

static void multiply_square(float *sums, bool is_first, strip_of_steps left, const char *right, int64_t steps,
                            strip_of_steps next_left, strip_of_steps next_right) {
    if (is_first) {
        clear_square();
    } else {
        TILE_LOAD(0, sums, SUMS_STRIDE);
        TILE_LOAD(1, sums + HALF, SUMS_STRIDE);
        TILE_LOAD(2, sums + LOWER_SUMS, SUMS_STRIDE);
        TILE_LOAD(3, sums + LOWER_SUMS + HALF, SUMS_STRIDE);
    }
    for (int64_t at = 0; at < steps; at++, left.data += left.step_bytes, right += STEP_BYTES) {
        TILE_LOAD(4, left.data, left.row_bytes);
        TILE_STREAM(6, right);
        TILE_MULTIPLY(0, 4, 6);
        TILE_STREAM(7, right + TILE_BYTES);
        TILE_MULTIPLY(1, 4, 7);
        prefetch_step(&next_left, at);
        TILE_LOAD(5, left.data + HALF * left.row_bytes, left.row_bytes);
        TILE_MULTIPLY(2, 5, 6);
        TILE_MULTIPLY(3, 5, 7);
        prefetch_step(&next_right, at);
    }
    store_square(sums);
}

/* Adds the bias to a square of sums, and rounds it into c. */
static void finish_square(const amx_plan *plan, const float *sums, int64_t batch, int64_t left, int64_t right) {
    const gemm_problem *p = plan->p;
    int64_t row = plan->turned ? right : left, column = plan->turned ? left : right, rows = min64(SIDE, p->m - row);
    _Alignas(CACHE_LINE) float upright[SIDE * SIDE];
    if (plan->turned) {
        gemm_float32()->transpose(&(rectangle){upright, sums, SIDE, SIDE, SIDE, round_up(rows, HALF)});
        sums = upright;
    }
    uint32_t wanted = first_bits(p->n - column);
    vector bias[2] = {splat(0), splat(0)};
    for (int i = 0; p->bias && i < 2; i++)
        bias[i] =
            (vector)_mm512_slli_epi32(load_widened(advance(p->bias, column + i * HALF, 2), wanted >> i * HALF), 16);
    uint16_t *to = (uint16_t *)p->c.data + (batch * p->m + row) * p->n + column;
    for (int64_t i = 0; i < rows; i++, sums += SIDE, to += p->n) {
        __m512i narrow;
        NARROW(narrow, load(sums) + bias[0], load(sums + HALF) + bias[1]);
        _mm512_mask_storeu_epi16(to, wanted, narrow);
    }
}

/* While a strip is multiplied the next one is prefetched, and likewise the sheets. */
static void run_block(void *context, int64_t task, int thread) {
    const amx_plan *plan = context;
    int64_t batch = task / plan->rows.count / plan->columns.count;
    int64_t top = task % plan->rows.count * plan->rows.size;
    int64_t first = task / plan->rows.count % plan->columns.count * plan->columns.size;
    int64_t strips = ceil_div(min64(plan->rows.size, plan->left.lines - top), SIDE);
    int64_t panels = ceil_div(min64(plan->columns.size, plan->right.lines - first), SIDE);
    char *space = plan->workspace + thread * plan->thread_bytes;
    const char *sheet = plan->panels + (plan->right.batch_stride ? batch : 0) * plan->panels_bytes;
    sheet += first / SIDE * plan->panel_bytes;
    TILE_CONFIGURE(&tile_shapes);
    for (int64_t at = 0, steps; at < plan->steps; at += steps) {
        steps = min64(plan->slice_steps, plan->steps - at);
        bool is_last = at + steps == plan->steps;
        float *sums = (float *)(space + plan->slice_steps * STEP_BYTES);
        for (int64_t i = 0; i < strips; i++) {
            int64_t line = top + i * SIDE;
            strip_of_steps left = left_strip(plan, batch, line, at, steps, space), next = {0};
            if (i + 1 < strips) next = stored_strip(&plan->left, batch, line + SIDE, at);
            if (i + 1 == strips && !is_last) next = stored_strip(&plan->left, batch, top, at + steps);
            for (int64_t j = 0; j < panels; j++) {
                const char *right = sheet + j * plan->panel_bytes + at * STEP_BYTES;
                strip_of_steps later = {right + steps * STEP_BYTES, is_last ? 0 : SIDE, ROW_BYTES, STEP_BYTES};
                multiply_square(sums, at == 0, left, right, steps, share_of(next, j, panels),
                                share_of(later, i, strips));
                if (is_last) finish_square(plan, sums, batch, line, first + j * SIDE);
                if (steps < plan->steps) sums += SIDE * SIDE;
            }
        }
    }
    TILE_RELEASE();
}

static void plan_blocks(amx_plan *plan, int threads) {
    plan->steps = ceil_div(plan->p->k, SIDE);
    plan->slice_steps = even_piece(plan->steps, SLICE_STEPS, 1);
    plan->panel_bytes = (plan->steps | 1) * STEP_BYTES; /* which spreads a sheet over the cache's sets */
    plan->panels_bytes = ceil_div(plan->right.lines, SIDE) * plan->panel_bytes;
    bool in_slices = takes_path("cpu: AMX in slices", plan->slice_steps < plan->steps);
    int64_t widest = SHEET_BYTES / STEP_BYTES / plan->slice_steps * SIDE;
    plan->rows = (block_side){plan->left.lines, in_slices ? BLOCK_ROWS : plan->left.lines, SIDE, .overhead = 64};
    plan->columns = (block_side){plan->right.lines, widest, SIDE, .overhead = 64};
    choose_blocks(&plan->rows, &plan->columns, plan->p->batch, threads);
    int64_t sums = in_slices ? plan->rows.size * plan->columns.size : SIDE * SIDE;
    plan->thread_bytes = plan->slice_steps * STEP_BYTES + sums * (int64_t)sizeof(float);
}

tl_status amx_gemm(const gemm_problem *p) {
    factor a = factor_of(&p->a, p->m, !p->a.transposed), b = factor_of(&p->b, p->n, p->b.transposed);
    bool turned = takes_path("cpu: AMX turned round", b.along_k && (p->n - p->m) * p->k > p->m * p->n);
    amx_plan plan = {.p = p, .left = turned ? b : a, .right = turned ? a : b, .turned = turned};
    int threads = threads_for((double)(p->batch * (p->m + 128)) * (double)(p->n + 128) * (double)p->k / 256);
    plan_blocks(&plan, threads);

    int64_t copies = plan.right.batch_stride ? p->batch : 1, bytes = copies * plan.panels_bytes;
    form_key key = {FORM_OF_TILES, p->b.data, {p->n, p->k, p->b.stride, p->b.transposed}};
    kept_form kept = kept_begin(turned || copies > 1 ? (contents_id){0} : p->b_contents, &key, bytes);
    block memory;
    tl_status status = cpu_allocate(NULL, threads * plan.thread_bytes + (kept.data ? 0 : bytes), &memory);
    if (status == TL_OK) {
        plan.workspace = memory.data;
        plan.panels = kept.data ? kept.data : plan.workspace + threads * plan.thread_bytes;
        int64_t pieces = copies * ceil_div(plan.steps, PACKED_STEPS) * ceil_div(plan.right.lines, PACKED_LINES);
        if (!kept.is_filled) parallel_for(pieces, threads, pack_right, &plan);
        parallel_for(p->batch * plan.rows.count * plan.columns.count, threads, run_block, &plan);
        cpu_release(memory);
    }
    kept_end(kept, status == TL_OK);
    return status;
}
#else
tl_status amx_gemm(const gemm_problem *p) {
    (void)p;
    return tl_fail(TL_ERR_UNSUPPORTED, "this build has no AMX");
}
#endif

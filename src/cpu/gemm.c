/* A task computes one block of c, a slice of k at a time. It packs a sheet of b into panels, which stay in its core's
 * second cache, and runs bands of a's rows past them, prefetching each band or sheet during the one before. The rows of
 * a are read where they lie if they can be. Tasks share nothing, so none waits for another. */
#include "cpu/gemm.h"

#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/gemm_plan.h"

/* The region as rows of reals: where it lies, or else copied to `space`. */
static buffer rows_of(const gemm_plan *plan, const gemm_matrix *m, region r, void *space) {
    buffer rows = matrix_in_place(m, plan->operand_dtype, r);
    bool crowded = r.rows > 2 * TILE_ROWS && is_crowded(plan, rows.stride);
    if (rows.data && !takes_path("cpu: gemm copies crowded rows", crowded)) return rows;
    rows = (buffer){space, slice_stride(plan)};
    matrix_read(m, plan->operand_dtype, r, rows);
    return rows;
}

/* The lanes beyond the last column are never stored, but subnormal numbers in them would be slow. */
static void clear_stray_lanes(const gemm_plan *plan, region r, void *last_vector, int64_t stride) {
    rectangle lanes = {.to = last_vector, .to_row = stride, .rows = r.rows, .columns = plan->loops->lanes};
    if (r.columns % lanes.columns) plan->loops->copy(&lanes, plan->operand_dtype);
}

static void pack_panels(const gemm_plan *plan, region r, void *space, int64_t width) {
    const gemm_loops *loops = plan->loops;
    if (plan->method == SPLIT) {
        amx_split_loops()->split_b(&plan->p, r, space);
        return;
    }
    note_path("cpu: gemm packs b");
    int64_t last = r.columns / loops->lanes * loops->lanes;
    clear_stray_lanes(plan, r, advance(space, last / width * r.rows * width + last % width, loops->bytes), width);
    /* Stored rows are read a few at a time from end to end, which the processor can see coming. */
    int64_t together = plan->p.b.transposed || plan->p.b.patches ? r.rows : STREAM_DEPTH;
    for (int64_t k = 0; k < r.rows; k += together) {
        for (int64_t j = 0; j < r.columns; j += width) {
            region piece = {r.batch, r.row + k, min64(together, r.rows - k), r.column + j, min64(width, r.columns - j)};
            matrix_read(&plan->p.b, plan->operand_dtype, piece,
                        (buffer){advance(space, j * r.rows + k * width, loops->bytes), width});
        }
    }
}

static int64_t packed_bytes(const gemm_plan *plan, int64_t depth, int64_t columns) {
    if (plan->method == SPLIT) return split_bytes(plan->p.dtype, depth, columns);
    return depth * round_up(columns, plan->loops->panel) * plan->loops->bytes;
}

static void *kept_sheet(const gemm_plan *plan, region r) {
    const gemm_problem *p = &plan->p;
    int64_t before = p->b.batch_stride ? r.batch * packed_bytes(plan, p->k, p->n) : 0;
    return (char *)plan->panels + before + packed_bytes(plan, r.row, p->n) + packed_bytes(plan, r.rows, r.column);
}

enum { KEPT_COLUMNS = 64 }; /* that one task packs */

static void pack_kept(void *context, int64_t task, int thread) {
    (void)thread;
    const gemm_plan *plan = context;
    int64_t across = ceil_div(plan->p.n, KEPT_COLUMNS), column = task % across * KEPT_COLUMNS;
    region r = {.batch = task / across, .column = column, .columns = min64(KEPT_COLUMNS, plan->p.n - column)};
    for (; r.row < plan->p.k; r.row += r.rows) {
        r.rows = min64(min64(plan->slice_depth, plan->part_depth - r.row % plan->part_depth), plan->p.k - r.row);
        pack_panels(plan, r, kept_sheet(plan, r), plan->loops->panel);
    }
}

/* With very many rows, packing takes no time to speak of. */
static kept_form keep_panels(gemm_plan *plan) {
    enum { MOST_ROWS = 4096 };
    const gemm_problem *p = &plan->p;
    if (!is_blocked(plan) || p->b.patches || p->m <= FEW || p->m > MOST_ROWS) return (kept_form){0};
    int64_t copies = p->b.batch_stride ? p->batch : 1;
    form_key key = {FORM_OF_PANELS,
                    p->b.data,
                    {p->dtype, p->pairs, plan->method, copies, p->n, p->k, p->b.batch_stride, p->b.stride,
                     p->b.transposed, plan->part_depth, plan->slice_depth}};
    kept_form kept = kept_begin(p->b_contents, &key, copies * packed_bytes(plan, p->k, p->n));
    plan->panels = kept.data;
    if (kept.data && !kept.is_filled)
        parallel_for(copies * ceil_div(p->n, KEPT_COLUMNS), plan->threads, pack_kept, plan);
    return kept;
}

static area area_of_b(const gemm_plan *plan, region r) {
    if (!plan->panels) return matrix_area(&plan->p.b, plan->operand_dtype, r);
    return (area){kept_sheet(plan, r), 1, packed_bytes(plan, r.rows, r.columns), 0};
}

static void use_panels(block_product *product, const void *panels, int64_t depth, int64_t width) {
    product->b = panels;
    product->b_step = width;
    product->b_panel = depth * width;
}

/* Dot products take the columns of b as rows. */
static void prepare_columns(const gemm_plan *plan, region r, void *space, block_product *product) {
    gemm_matrix turned = plan->p.b;
    turned.transposed = !turned.transposed;
    region columns = {r.batch, r.column, r.columns, r.row, r.rows};
    bool as_stored = !turned.transposed && !turned.patches;
    note_path(as_stored ? "cpu: gemm dots with b as stored" : "cpu: gemm dots with b as rows");
    buffer rows = as_stored ? (buffer){matrix_corner(&turned, plan->operand_dtype, columns), turned.stride}
                            : rows_of(plan, &turned, columns, space);
    product->b = rows.data;
    product->b_panel = rows.stride;
    product->b_dtype = as_stored ? plan->operand_dtype : TL_DTYPE_AUTO;
}

static void prepare_b(const gemm_plan *plan, region r, void *space, block_product *product) {
    const gemm_loops *loops = plan->loops;
    const gemm_matrix *b = &plan->p.b;
    if (plan->method == STREAMED) {
        product->b = matrix_corner(b, plan->operand_dtype, r);
        product->b_step = b->stride;
        product->b_dtype = plan->operand_dtype;
        return;
    }
    if (plan->panels) {
        use_panels(product, kept_sheet(plan, r), r.rows, loops->panel);
        return;
    }
    if (plan->method == SPLIT) {
        pack_panels(plan, r, space, SPLIT_UNIT);
        product->b = space;
        return;
    }
    buffer rows = matrix_in_place(b, plan->operand_dtype, r);
    bool small = r.rows * rows.stride * loops->bytes <= 32 << 10 && plan->rows.size <= 2 * BAND_ROWS;
    int64_t beyond = (plan->p.batch - 1 - r.batch) * b->batch_stride + (plan->p.k - r.row - r.rows) * b->stride;
    bool whole_vectors = r.columns % loops->lanes == 0 || beyond >= loops->lanes; /* can be read without leaving b */
    if (b->patches && r.columns > loops->panel) { /* gathering them panel by panel would cost more than it saves */
        note_path("cpu: gemm gathers patches as rows");
        rows = (buffer){space, round_up(r.columns, 16) | 16};
        clear_stray_lanes(plan, r, advance(space, r.columns / loops->lanes * loops->lanes, loops->bytes), rows.stride);
        matrix_read(b, plan->operand_dtype, r, rows);
    } else if (!rows.data || !whole_vectors || (plan->p.m > FEW && !small)) {
        use_panels(product, space, r.rows, min64(loops->panel, round_up(r.columns, loops->lanes)));
        pack_panels(plan, r, space, product->b_step);
        return;
    } else {
        note_path("cpu: gemm reads b in place");
    }
    product->b = rows.data;
    product->b_step = rows.stride;
    product->b_panel = loops->panel;
}

/* A transposed a is read where it lies if few panels will use it, and its rows are not too far apart for the cache. */
static void prepare_a(const gemm_plan *plan, region r, void *space, block_product *product) {
    if (plan->method == SPLIT) {
        amx_split_loops()->split_a(&plan->p, r, space);
        product->a = space;
        return;
    }
    const gemm_matrix *a = &plan->p.a;
    bool as_stored = a->transposed && !a->patches && !is_half(plan->operand_dtype) && plan->method == PACKED &&
                     plan->columns.size <= 4 * plan->loops->panel && a->stride * plan->loops->bytes <= 2048;
    if (as_stored) note_path("cpu: gemm reads a transposed in place");
    buffer band = as_stored ? (buffer){matrix_corner(a, plan->operand_dtype, r), 1} : rows_of(plan, a, r, space);
    product->a = band.data;
    product->a_row = band.stride;
    product->a_step = as_stored ? a->stride : 1;
}

/* Bands go fastest, then sheets, then slices of k. A stage past the end has no depth. */
static stage stage_at(const gemm_plan *plan, region c, int64_t row, int64_t column, int64_t k, int64_t end) {
    if (row >= c.row + c.rows) {
        row = c.row;
        column += plan->sheet_columns;
    }
    if (column >= c.column + c.columns) {
        column = c.column;
        k += plan->slice_depth;
    }
    int64_t depth = max64(0, min64(plan->slice_depth, end - k));
    return (stage){{c.batch, row, min64(plan->band_rows, c.row + c.rows - row), k, depth},
                   {c.batch, k, depth, column, min64(plan->sheet_columns, c.column + c.columns - column)}};
}

static bool same_corner(region x, region y) { return x.row == y.row && x.column == y.column; }

/* Sums one part of k into `sums`, which stands for the region `r` of c. */
static void multiply_block(const gemm_plan *plan, region r, int64_t part, buffer sums, char *space) {
    const gemm_loops *loops = plan->loops;
    int64_t first = part * plan->part_depth, end = min64(plan->p.k, first + plan->part_depth);
    block_product product = {.c_row = sums.stride};
    bool new_a = true, new_b = true;
    for (stage now = stage_at(plan, r, r.row, r.column, first, end), next; now.b.rows > 0; now = next) {
        if (new_b) (plan->method == DOTS ? prepare_columns : prepare_b)(plan, now.b, space + plan->a_bytes, &product);
        if (new_a) prepare_a(plan, now.a, space, &product);
        product.rows = now.a.rows;
        product.columns = now.b.columns;
        product.depth = now.b.rows;
        product.c = advance(sums.data, (now.a.row - r.row) * sums.stride + now.b.column - r.column, loops->bytes);
        product.addend = now.b.row > first ? product.c : NULL;
        product.addend_row = now.b.row > 0 ? sums.stride : 0;
        if (plan->bias && now.b.row == 0) product.addend = advance(plan->bias, now.b.column, loops->bytes);

        next = stage_at(plan, r, now.a.row + now.a.rows, now.b.column, now.b.row, end);
        new_a = !same_corner(now.a, next.a);
        new_b = !same_corner(now.b, next.b);
        lookahead ahead = {0};
        if (plan->p.m > FEW && is_blocked(plan) && next.b.rows > 0) { /* few rows leave no time to hide it in */
            area a = new_a ? matrix_area(&plan->p.a, plan->operand_dtype, next.a) : (area){0};
            area b = new_b ? area_of_b(plan, next.b) : (area){0};
            ahead = look_ahead(a, b, loops, &product, 1);
        }
        if (plan->method == SPLIT)
            amx_split_loops()->multiply(&plan->p, now, &product, &ahead);
        else
            plan->multiply(&product, &ahead);
    }
}

static void run_epilogue(const gemm_plan *plan, region r, char *space) {
    const gemm_problem *p = &plan->p;
    tile_machine *machine = tile_start(plan->epilogue, space + plan->thread_bytes - plan->epilogue->machine_bytes);
    int64_t pieces = r.columns == p->n ? 1 : r.rows, start = (r.batch * p->m + r.row) * p->n + r.column;
    for (int64_t piece = 0; piece < pieces; piece++, start += p->n)
        tile_run(machine, start, r.rows * r.columns / pieces, start + p->n, NULL);
}

static void run_block(const gemm_plan *plan, int64_t index, char *space) {
    const gemm_problem *p = &plan->p;
    int64_t column = index % plan->columns.count * plan->columns.size;
    index /= plan->columns.count;
    int64_t row = index % plan->rows.count * plan->rows.size;
    index /= plan->rows.count;
    int64_t batch = index % p->batch, part = index / p->batch;
    region r = {batch, row, min64(plan->rows.size, p->m - row), column, min64(plan->columns.size, p->n - column)};
    buffer sums = {space + plan->a_bytes + plan->b_bytes, plan->columns.size};
    if (plan->parts > 1)
        sums = (buffer){advance(plan->partials, (index * p->m + row) * p->n + column, plan->loops->bytes), p->n};
    else if (!plan->staged)
        sums = matrix_in_place(&p->c, p->dtype, r);
    multiply_block(plan, r, part, sums, space);
    if (plan->staged) matrix_write(&p->c, p->dtype, r, sums);
    if (plan->epilogue) run_epilogue(plan, r, space);
}

static void run_task(void *context, int64_t task, int thread) {
    const gemm_plan *plan = context;
    char *space = plan->workspace + thread * plan->thread_bytes;
    int64_t first = task * plan->blocks_per_task, end = min64(plan->blocks, first + plan->blocks_per_task);
    for (int64_t index = first; index < end; index++) run_block(plan, index, space);
}

static void finish_parts(const gemm_plan *plan) {
    const gemm_problem *p = &plan->p;
    bool dense = !p->c.patches && !is_half(p->dtype) && p->c.stride == p->n &&
                 (p->batch == 1 || p->c.batch_stride == p->m * p->n);
    note_path(dense ? "cpu: gemm in parts" : "cpu: gemm in parts, then narrowed");
    sum_parts(plan->loops, dense ? p->c.data : plan->partials, plan->partials, plan->parts, p->batch * p->m * p->n);
    for (int64_t batch = 0; batch < p->batch && !dense; batch++) {
        buffer sums = {advance(plan->partials, batch * p->m * p->n, plan->loops->bytes), p->n};
        matrix_write(&p->c, p->dtype, (region){batch, 0, p->m, 0, p->n}, sums);
    }
}

tl_status gemm(const gemm_problem *p) {
    gemm_plan plan = {.p = *p, .loops = gemm_loops_for(p->dtype), .bias = p->bias};
    plan.operand_dtype = p->pairs ? TL_FLOAT32 : p->dtype;
    plan_gemm(&plan);
    tile_plan epilogue;
    if (takes_path("cpu: gemm with an epilogue", p->epilogue && plan.parts == 1)) {
        tile_compile(&epilogue, p->epilogue, NULL, 0);
        plan.epilogue = &epilogue;
        plan.thread_bytes = round_up(plan.thread_bytes, 64) + (int64_t)epilogue.machine_bytes;
    }
    int64_t bytes = plan.loops->bytes, results = p->batch * p->m * p->n;
    int64_t partial_bytes = plan.parts > 1 ? plan.parts * results * bytes : 0;
    bool widen_bias = p->bias && is_half(p->dtype);
    block memory;
    TRY(cpu_allocate(NULL, plan.threads * plan.thread_bytes + partial_bytes + (widen_bias ? p->n * bytes : 0),
                     &memory));
    plan.workspace = memory.data;
    plan.partials = plan.workspace + plan.threads * plan.thread_bytes;
    if (widen_bias) {
        convert_array(plan.partials + partial_bytes, TL_FLOAT32, p->bias, p->dtype, p->n);
        plan.bias = plan.partials + partial_bytes;
    }
    kept_form kept = keep_panels(&plan);
    parallel_for(ceil_div(plan.blocks, plan.blocks_per_task), plan.threads, run_task, &plan);
    kept_end(kept, true);
    if (plan.parts > 1) finish_parts(&plan);
    cpu_release(memory);
    return p->epilogue && !plan.epilogue ? cpu_map(NULL, p->epilogue) : TL_OK;
}

/* 3x3 convolution of stride 1 by Winograd's F(4x4, 3x3), which takes 36 multiplications for the 144 of a tile.
 *
 * A 6x6 window, a 4x4 tile and a 3x3 filter each spread to 36 points, and at each point the convolution is a matrix
 * product:
 *
 *     forward, input gradient   tiles (tile, out) = windows (tile, in) filters (in, out)
 *     weight gradient           filters (out, in) = tiles (out, tile) windows (tile, in)
 *
 * As in the GEMM, a task computes one block of the result and prepares its own operands a slice at a time. That repeats
 * some transforms, but the points, up to four times the size of what they came from, never leave the core's cache. */
#include <math.h>
#include <stdatomic.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/conv.h"
#include "cpu/cpu.h"

enum { POINTS = 36, TILE = 4, WINDOW = 6, FILTER = 3, TAPS = 9, CHANNEL_UNIT = 16 };
enum {
    BLOCK_ROWS = 128,
    BLOCK_COLUMNS = 64,
    SLICE_DEPTH = 32, /* short sums also make up for the error of the transforms */
    SHORT_DEPTH = 64, /* filters with so few channels are spread once for each thread */
    SHORT_ROWS = 18,  /* which leaves less of the cache for the rest */
    PART_TILES = 128, /* the least that is worth a partial weight gradient */
    LONG_PART_TILES = 2048,
    WANTED_TASKS = 16,
    SPREAD_COST = 200, /* of one vector, in multiply-adds */
};

/* An array (batch, height, width, channels), cut into a square for each tile of the result. */
typedef struct {
    float *data;
    int64_t height, width, channels;
    int64_t top, left; /* of the first square */
    int side;
} tiling;

/* At each point, a matrix with `width` floats in a row. */
typedef struct {
    float *data;
    int64_t width, point_stride;
} points;

typedef struct {
    int64_t first, count;
} range;

typedef struct {
    const conv_args *args;
    const gemm_loops *loops;
    tiling windows, tiles;
    float *filters;        /* w, or a partial gradient of it for each part of k */
    int64_t filter_length; /* the channels in a tap */
    int64_t tiles_down, tiles_across;
    int64_t m, n, k, parts, part_depth, slice_depth;
    block_side rows, columns;
    float *workspace;
    int64_t thread_floats;
    float *kept;          /* the spread filters of each slice of each sheet, or NULL */
    int64_t *last_sheets; /* for each thread, the filters that it has spread */
    atomic_bool *finite;
} winograd_plan;

static winograd_plan describe(const conv_args *c) {
    const window *w = &c->window;
    tiling x = {c->x, w->in[1], w->in[2], c->in_channels, 0, 0, TILE};
    tiling y = {c->y, w->out[1], w->out[2], c->out_channels, 0, 0, TILE};
    bool backward = c->form == CONV_INPUT_GRAD;
    winograd_plan plan = {.args = c, .loops = gemm_float32(), .windows = backward ? y : x, .tiles = backward ? x : y};
    plan.windows.side = WINDOW;
    plan.windows.top = backward ? w->padding[1] - 2 : -w->padding[1];
    plan.windows.left = backward ? w->padding[2] - 2 : -w->padding[2];
    plan.tiles_down = ceil_div(plan.tiles.height, TILE);
    plan.tiles_across = ceil_div(plan.tiles.width, TILE);
    int64_t tiles = c->batch * plan.tiles_down * plan.tiles_across;
    plan.filter_length = c->in_channels / c->groups;
    plan.m = c->form == CONV_WEIGHT_GRAD ? c->out_channels / c->groups : tiles;
    plan.n = (c->form == CONV_WEIGHT_GRAD ? c->in_channels : plan.tiles.channels) / c->groups;
    plan.k = c->form == CONV_WEIGHT_GRAD ? tiles : plan.windows.channels / c->groups;
    return plan;
}

static bool all_whole(const float *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (values[i] != truncf(values[i])) return false;
    return true;
}

/* A filter of whole numbers counts, as over a mask, and the transforms would turn its exact zeros into noise. */
static bool counts(const conv_args *c) {
    if (c->form != CONV_WEIGHT_GRAD) return all_whole(c->w, c->out_channels * TAPS * c->in_channels / c->groups);
    return all_whole(c->y, c->batch * product(c->window.out, 3) * c->out_channels) &&
           all_whole(c->x, c->batch * product(c->window.in, 3) * c->in_channels);
}

bool winograd_suits(const conv_args *c) {
    const window *w = &c->window;
    for (int dim = 1; dim < 3; dim++)
        if (w->kernel[dim] != FILTER || w->stride[dim] != 1 || w->dilation[dim] != 1) return false;
    if (w->in[0] != 1 || w->out[0] != 1 || w->kernel[0] != 1 || w->padding[0] != 0) return false;
    int64_t ins = c->in_channels / c->groups, outs = c->out_channels / c->groups;
    if (c->dtype != TL_FLOAT32 || (ins | outs) % CHANNEL_UNIT || tl_get_setting(TL_SETTING_DIRECT_CONV)) return false;
    winograd_plan plan = describe(c);
    double tiles = (double)(c->batch * plan.tiles_down * plan.tiles_across);
    double spreads = 1.5 / tiles + 1 / (double)ins + 1 / (double)outs; /* for each product; filters are turned too */
    double direct = (double)(TAPS * c->batch * w->out[1] * w->out[2]);
    return tiles * (POINTS + SPREAD_COST * spreads) < 0.8 * direct && !counts(c);
}

/* A bit for each of `side` places from `first` on that lies in [0, extent). */
static unsigned inside(int64_t first, int side, int64_t extent) {
    int64_t low = min64(max64(-first, 0), side), high = min64(max64(extent - first, 0), side);
    return ((1U << high) - 1) >> low << low;
}

/* Spreads the squares to the rows of `p`, or gathers them from there and says whether they are finite. */
static bool transform_squares(const winograd_plan *plan, const tiling *t, range squares, range channels, points p,
                              bool gather) {
    winograd_square s = {.side = t->side,
                         .channels = channels.count,
                         .pixels = t->data + channels.first,
                         .row_stride = t->width * t->channels,
                         .column_stride = t->channels,
                         .point_stride = p.point_stride};
    int64_t across = squares.first % plan->tiles_across, line = squares.first / plan->tiles_across;
    int64_t down = line % plan->tiles_down, image = line / plan->tiles_down;
    bool finite = true;
    for (int64_t i = 0; i < squares.count; i++) {
        int64_t top = t->top + TILE * down, left = t->left + TILE * across;
        s.corner = (image * t->height + top) * s.row_stride + left * s.column_stride;
        s.rows = inside(top, t->side, t->height);
        s.columns = inside(left, t->side, t->width);
        s.points = p.data + i * p.width;
        if (gather)
            finite &= plan->loops->winograd_gather(&s);
        else
            plan->loops->winograd_spread(&s);
        if (++across < plan->tiles_across) continue;
        across = 0;
        if (++down < plan->tiles_down) continue;
        down = 0;
        image++;
    }
    return finite;
}

/* Likewise for filters (count, 3, 3, length), as they are or turned half way round. */
static bool transform_filters(const winograd_plan *plan, float *filters, int64_t length, int64_t count,
                              int64_t channels, points p) {
    winograd_square s = {.side = FILTER,
                         .channels = channels,
                         .row_stride = FILTER * length,
                         .column_stride = length,
                         .rows = 7,
                         .columns = 7,
                         .point_stride = p.point_stride};
    if (plan->args->form == CONV_INPUT_GRAD) {
        s.corner = (TAPS - 1) * length;
        s.row_stride = -s.row_stride;
        s.column_stride = -s.column_stride;
    }
    bool finite = true;
    for (int64_t i = 0; i < count; i++) {
        s.pixels = filters + i * TAPS * length;
        s.points = p.data + i * p.width;
        if (plan->args->form == CONV_WEIGHT_GRAD)
            finite &= plan->loops->winograd_gather(&s);
        else
            plan->loops->winograd_spread(&s);
    }
    return finite;
}

/* The lanes must run along the columns, which for the forward form are w's slowest dimension. */
static void spread_filters(const winograd_plan *plan, range slice, range columns, points p) {
    float *w = plan->filters;
    int64_t length = plan->filter_length;
    if (plan->args->form == CONV_INPUT_GRAD) {
        transform_filters(plan, w + slice.first * TAPS * length + columns.first, length, slice.count, columns.count, p);
        return;
    }
    enum { UNIT = CHANNEL_UNIT };
    _Alignas(64) float turned[UNIT * TAPS * UNIT];
    for (int64_t k = 0; k < slice.count; k += UNIT) {
        for (int64_t j = 0; j < columns.count; j += UNIT) {
            for (int64_t tap = 0; tap < TAPS; tap++) {
                const float *from = w + ((columns.first + j) * TAPS + tap) * length + slice.first + k;
                plan->loops->transpose(&(rectangle){turned + tap * UNIT, from, TAPS * UNIT, TAPS * length, UNIT, UNIT});
            }
            transform_filters(plan, turned, UNIT, UNIT, UNIT,
                              (points){p.data + k * p.width + j, p.width, p.point_stride});
        }
    }
}

/* The whole lines of pixels that some squares touch. */
static area area_of_squares(const winograd_plan *plan, const tiling *t, range squares, range channels) {
    int64_t ends[2] = {squares.first, squares.first + squares.count - 1};
    for (int i = 0; i < 2; i++) {
        int64_t line = ends[i] / plan->tiles_across, top = t->top + line % plan->tiles_down * TILE + i * t->side;
        ends[i] = (line / plan->tiles_down * t->height + min64(max64(top, 0), t->height)) * t->width;
    }
    const float *first = t->data + ends[0] * t->channels + channels.first;
    return area_of(first, ends[1] - ends[0], channels.count, t->channels, sizeof(float));
}

static area area_of_filters(const winograd_plan *plan, range outputs, range inputs) {
    int64_t length = plan->filter_length;
    const float *first = plan->filters + outputs.first * TAPS * length + inputs.first;
    return area_of(first, outputs.count * TAPS, inputs.count, length, sizeof(float));
}

static lookahead look_at_slice(const winograd_plan *plan, range rows, range columns, range slice,
                               const block_product *shape) {
    conv_form form = plan->args->form;
    area a = form == CONV_WEIGHT_GRAD ? area_of_squares(plan, &plan->tiles, slice, rows)
                                      : area_of_squares(plan, &plan->windows, rows, slice);
    area b = form == CONV_WEIGHT_GRAD ? area_of_squares(plan, &plan->windows, slice, columns)
             : form == CONV_FORWARD   ? area_of_filters(plan, columns, slice)
                                      : area_of_filters(plan, slice, columns);
    return look_ahead(a, b, plan->loops, shape, POINTS);
}

/* After the last slice comes the result. */
static lookahead look_at_result(const winograd_plan *plan, range rows, range columns, const block_product *shape) {
    area result = plan->args->form == CONV_WEIGHT_GRAD ? area_of_filters(plan, rows, columns)
                                                       : area_of_squares(plan, &plan->tiles, rows, columns);
    return look_ahead(result, (area){0}, plan->loops, shape, POINTS);
}

/* Points are an odd number of cache lines apart, so that the 36 of a square fall in different sets. */
static points take_points(float **space, int64_t rows, int64_t width) {
    points p = {*space, width, rows * width | 16};
    *space += POINTS * p.point_stride;
    return p;
}

static range piece(int64_t first, int64_t size, int64_t end) { return (range){first, min64(size, end - first)}; }

static int64_t sheet_floats(const winograd_plan *plan) {
    return ceil_div(plan->k, plan->slice_depth) * POINTS * (plan->slice_depth * plan->columns.size | 16);
}

/* Kept filters come from memory, and are asked for a few points before their turn. */
static lookahead look_at_kept(const winograd_plan *plan, points b, area later, const block_product *shape) {
    enum { LEAD = 2 };
    area next = {(char *)(b.data + LEAD * b.point_stride), 1, POINTS * b.point_stride * (int64_t)sizeof(float), 0};
    return look_ahead(next, later, plan->loops, shape, POINTS);
}

/* The plan must point at the block's sheet. `is_spread` says whether `space` already holds its filters. */
static bool run_block(const winograd_plan *plan, range rows, range columns, range part, float *space, bool is_spread) {
    bool weight_grad = plan->args->form == CONV_WEIGHT_GRAD;
    int64_t first = part.first, end = first + part.count, depth = plan->slice_depth;
    points a = weight_grad ? take_points(&space, depth, plan->rows.size) : take_points(&space, plan->rows.size, depth);
    points b = take_points(&space, depth, plan->columns.size);
    float *kept = plan->kept;
    points c = take_points(&space, plan->rows.size, plan->columns.size);
    block_product product = {.rows = rows.count,
                             .columns = columns.count,
                             .a_row = weight_grad ? 1 : a.width,
                             .a_step = weight_grad ? a.width : 1,
                             .b_panel = plan->loops->panel,
                             .b_step = b.width,
                             .addend_row = c.width,
                             .c_row = c.width};
    for (int64_t k = first; k < end; k += depth) {
        range slice = piece(k, depth, end);
        if (weight_grad) {
            transform_squares(plan, &plan->tiles, slice, rows, a, false);
            transform_squares(plan, &plan->windows, slice, columns, b, false);
        } else {
            transform_squares(plan, &plan->windows, rows, slice, a, false);
            if (kept) b = take_points(&kept, depth, plan->columns.size);
            if (!kept && !is_spread) spread_filters(plan, slice, columns, b);
        }
        product.depth = slice.count;
        lookahead ahead = k + depth < end ? look_at_slice(plan, rows, columns, piece(k + depth, depth, end), &product)
                                          : look_at_result(plan, rows, columns, &product);
        if (kept && !is_spread) ahead = look_at_kept(plan, b, ahead.now, &product);
        for (int64_t point = 0; point < POINTS; point++) {
            product.a = a.data + point * a.point_stride;
            product.b = b.data + point * b.point_stride;
            product.c = c.data + point * c.point_stride;
            product.addend = k == first ? NULL : product.c;
            plan->loops->multiply(&product, &ahead);
        }
    }
    if (!weight_grad) return transform_squares(plan, &plan->tiles, rows, columns, c, true);
    return transform_filters(plan, plan->filters + rows.first * TAPS * plan->n + columns.first, plan->n, rows.count,
                             columns.count, c);
}

/* Points the plan at a sheet, which numbers some columns, a group and a part, and gives those columns. */
static range select_sheet(winograd_plan *plan, int64_t sheet) {
    int64_t groups = plan->args->groups;
    int64_t group = sheet / plan->columns.count % groups, part = sheet / plan->columns.count / groups;
    plan->windows.data += group * plan->windows.channels / groups;
    plan->tiles.data += group * plan->tiles.channels / groups;
    plan->filters += (part * groups + group) * (plan->args->out_channels / groups) * TAPS * plan->filter_length;
    if (plan->kept) plan->kept += sheet * sheet_floats(plan);
    return piece(sheet % plan->columns.count * plan->columns.size, plan->columns.size, plan->n);
}

static void run_task(void *context, int64_t task, int thread) {
    winograd_plan plan = *(const winograd_plan *)context;
    int64_t sheet = task / plan.rows.count, part = sheet / plan.columns.count / plan.args->groups;
    range rows = piece(task % plan.rows.count * plan.rows.size, plan.rows.size, plan.m);
    range columns = select_sheet(&plan, sheet);
    bool is_spread = plan.slice_depth == plan.k && plan.last_sheets[thread] == sheet;
    if (!is_spread) plan.last_sheets[thread] = sheet;
    if (!run_block(&plan, rows, columns, piece(part * plan.part_depth, plan.part_depth, plan.k),
                   plan.workspace + thread * plan.thread_floats, is_spread))
        *plan.finite = false;
}

static void spread_kept(void *context, int64_t sheet, int thread) {
    (void)thread;
    winograd_plan plan = *(const winograd_plan *)context;
    range columns = select_sheet(&plan, sheet);
    for (int64_t k = 0; k < plan.k; k += plan.slice_depth)
        spread_filters(&plan, piece(k, plan.slice_depth, plan.k), columns,
                       take_points(&plan.kept, plan.slice_depth, plan.columns.size));
}

static kept_form keep_filters(winograd_plan *plan, int threads) {
    const conv_args *c = plan->args;
    int64_t sheets = c->groups * plan->columns.count;
    form_key key = {
        FORM_OF_POINTS, c->w, {c->form, c->groups, plan->n, plan->k, plan->columns.size, plan->slice_depth}};
    kept_form kept = kept_begin(c->w_contents, &key, sheets * sheet_floats(plan) * sizeof(float));
    plan->kept = kept.data;
    if (kept.data && !kept.is_filled) parallel_for(sheets, threads, spread_kept, plan);
    return kept;
}

/* The depths fix the order of the arithmetic, so only the blocks may depend on the threads. */
static void plan_blocks(winograd_plan *plan, int threads) {
    bool weight_grad = plan->args->form == CONV_WEIGHT_GRAD, one_slice = !weight_grad && plan->k <= SHORT_DEPTH;
    if (!weight_grad) note_path(one_slice ? "cpu: Winograd with kept filters" : "cpu: Winograd in slices");
    int64_t groups = plan->args->groups;
    int64_t blocks = groups * ceil_div(plan->m, BLOCK_COLUMNS) * ceil_div(plan->n, BLOCK_COLUMNS);
    int64_t parts = weight_grad ? choose_parts(plan->k, PART_TILES, LONG_PART_TILES, blocks, WANTED_TASKS) : 1;
    plan->part_depth = ceil_div(plan->k, parts);
    plan->parts = ceil_div(plan->k, plan->part_depth);
    plan->slice_depth = one_slice ? plan->k : even_piece(plan->part_depth, SLICE_DEPTH, weight_grad ? 1 : CHANNEL_UNIT);

    plan->rows = (block_side){.total = plan->m,
                              .limit = one_slice ? SHORT_ROWS : BLOCK_ROWS,
                              .unit = weight_grad ? CHANNEL_UNIT : 2,
                              .overhead = 8};
    plan->columns =
        (block_side){.total = plan->n, .limit = BLOCK_COLUMNS, .unit = CHANNEL_UNIT, .overhead = one_slice ? 0 : 8};
    choose_blocks(&plan->rows, &plan->columns, groups * plan->parts, threads);
}

tl_status winograd(const conv_args *args, bool *finite) {
    winograd_plan plan = describe(args);
    int threads = threads_for((double)(args->groups * POINTS * plan.m) * (double)plan.k *
                              (double)ceil_div(plan.n, plan.loops->lanes));
    plan_blocks(&plan, threads);
    int64_t point_floats = (plan.rows.size + plan.columns.size) * plan.slice_depth + plan.rows.size * plan.columns.size;
    plan.thread_floats = POINTS * (point_floats + 3 * 16);
    int64_t weights = args->out_channels * TAPS * plan.filter_length;
    block memory;
    TRY(cpu_allocate(NULL, (threads * plan.thread_floats + (plan.parts > 1 ? plan.parts * weights : 0)) * sizeof(float),
                     &memory));
    plan.workspace = memory.data;
    plan.filters = plan.parts > 1 ? plan.workspace + threads * plan.thread_floats : args->w;
    int64_t last_sheets[MAX_THREADS];
    for (int thread = 0; thread < threads; thread++) last_sheets[thread] = -1;
    atomic_bool all_finite = true;
    plan.last_sheets = last_sheets;
    plan.finite = &all_finite;
    kept_form kept = keep_filters(&plan, threads);
    parallel_for(plan.parts * args->groups * plan.columns.count * plan.rows.count, threads, run_task, &plan);
    kept_end(kept, true);
    if (takes_path("cpu: Winograd weight gradient in parts", plan.parts > 1))
        sum_parts(plan.loops, args->w, plan.filters, plan.parts, weights);
    cpu_release(memory);
    *finite = all_finite;
    return TL_OK;
}

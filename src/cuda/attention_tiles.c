#include "cuda/attention_tiles.h"

#include "core/path.h"
#include "cuda/kernels/attention_job.h"

/* The shared memory that a block may have on sm_90, and on every GPU from sm_80 on. */
enum { HOPPER_ROOM = 227 << 10, COMMON_ROOM = 99 << 10, PANEL_BYTES = 128 };

/* kernels/tiles.cuh explains these. `resident` blocks are to fit on a processor, which limits their registers. */
typedef struct {
    int warps, step, holds, resident;
} tiling;

/* A kernel's key, which has no gaps. */
typedef struct {
    const char *file;
    int pass, dtype, width, value_width, warpgroups, splits, drops;
    int masked, mask_dtype, mask_key_stride, mask_grad;
    tiling tiles;
} variant;

enum { BY_WARPGROUPS, BY_WARPS, IN_FLOAT32, WAYS };
enum { UP_TO_64, UP_TO_128, UP_TO_256, WIDTHS };

/* For the output, the queries' gradient and the other gradients: chosen by timing on an H200. */
static const tiling best_tilings[WAYS][WIDTHS][3] = {
    [BY_WARPGROUPS] = {{{4, 64, 0, 5}, {4, 64, 0, 4}, {4, 64, 0, 3}},
                       {{8, 64, 0, 2}, {4, 64, 0, 2}, {4, 64, 0, 2}},
                       {{8, 64, 0, 1}, {4, 64, 0, 1}, {4, 64, 0, 1}}},
    [BY_WARPS] = {{{4, 64, 1, 4}, {4, 64, 1, 3}, {4, 32, 1, 3}},
                  {{4, 64, 1, 2}, {4, 32, 1, 2}, {4, 32, 0, 2}},
                  {{4, 32, 0, 2}, {4, 32, 0, 1}, {4, 32, 0, 1}}},
    [IN_FLOAT32] = {{{4, 32, 0, 3}, {4, 32, 0, 2}, {4, 32, 0, 2}},
                    {{4, 32, 0, 2}, {4, 16, 0, 2}, {4, 16, 0, 2}},
                    {{4, 16, 0, 1}, {4, 16, 0, 1}, {4, 16, 0, 1}}},
};

static int rows_of(const tiling *tiles) { return tiles->warps * 16; }

static int shared_bytes(const variant *v) {
    int first = (int)round_up(v->width * itemsize(v->dtype), PANEL_BYTES);
    int both = first + (int)round_up(v->value_width * itemsize(v->dtype), PANEL_BYTES);
    int terms = v->pass > FINDS_QUERY_GRAD ? ATTENTION_TERMS * (int)sizeof(float) : 0;
    return rows_of(&v->tiles) * (v->pass == FINDS_OUTPUT ? first : both) + 2 * v->tiles.step * (both + terms);
}

static void choose_tiles(variant *v, int room) {
    int way = v->warpgroups ? BY_WARPGROUPS : is_half(v->dtype) ? BY_WARPS : IN_FLOAT32;
    int64_t widest = max64(v->width, v->value_width);
    v->tiles = best_tilings[way][(widest > 64) + (widest > 128)][min64(v->pass, FINDS_KEY_GRAD)];
    if (widest <= 64 && is_half(v->dtype) && (v->drops || v->masked)) v->tiles.resident--; /* for more registers */
    while (shared_bytes(v) > room) *(v->tiles.step > 16 ? &v->tiles.step : &v->tiles.warps) /= 2;
}

static void write_variant(FILE *source, char name[KERNEL_NAME_BYTES], const void *key) {
    static const char *const results[] = {"output", "query_grad", "key_grad", "value_grad", "key_and_value_grads"};
    const variant *v = key;
    const struct {
        const char *name;
        int value;
    } numbers[] = {
        {"WIDTH", v->width},
        {"VALUE_WIDTH", v->value_width},
        {"WARPS", v->tiles.warps},
        {"STEP", v->tiles.step},
        {"HOLDS", v->tiles.holds},
        {"RESIDENT", v->tiles.resident},
        {"WARPGROUPS", v->warpgroups},
        {"SPLITS", v->splits},
        {"DROPS", v->drops},
        {"MASKED", v->masked},
        {"MASK_KEY_STRIDE", v->mask_key_stride},
        {"OWNS_KEYS", v->pass > FINDS_QUERY_GRAD},
        {"FIRST_GRAD", v->pass != FINDS_VALUE_GRAD},
        {"VALUE_GRAD", v->pass >= FINDS_VALUE_GRAD},
        {"MASK_GRAD", v->mask_grad},
    };
    snprintf(name, KERNEL_NAME_BYTES, "attention_%s_%s", results[v->pass], tl_dtype_name(v->dtype));
    write_heading(source, name, false);
    fprintf(source, "#include \"prelude.cuh\"\ntypedef %s T;\ntypedef %s mask_t;\n", kernel_type(v->dtype),
            kernel_type(v->mask_dtype));
    for (int i = 0; i < COUNT_OF(numbers); i++)
        fprintf(source, "constexpr int %s = %d;\n", numbers[i].name, numbers[i].value);
    fprintf(source, "#include \"%s\"\n", v->file);
}

tiled_kernel attention_kernel(tl_stream *stream, const attention_args *args, attention_pass pass) {
    bool on_hopper = gpu_of(stream)->info.major == 9 && gpu_of(stream)->info.minor == 0;
    variant v = {.file = pass == FINDS_OUTPUT ? "attention_forward.cu" : "attention_backward.cu",
                 .pass = pass,
                 .dtype = args->dtype,
                 .width = (int)args->width,
                 .value_width = (int)args->value_width,
                 .warpgroups = on_hopper && is_half(args->dtype),
                 .splits = args->dtype == TL_FLOAT32 && !tl_get_setting(TL_SETTING_MATMUL_TF32),
                 .drops = args->dropout > 0,
                 .masked = args->masked,
                 .mask_dtype = args->masked ? args->mask_dtype : TL_BOOL,
                 .mask_key_stride = args->operands[MASK].stride[3] || args->keys == 1,
                 .mask_grad = args->mask_grad && pass == FINDS_QUERY_GRAD};
    note_path(is_half(v.dtype) ? "cuda: attention in 16 bits"
              : v.splits       ? "cuda: attention by three TF32 products"
                               : "cuda: attention in TF32");
    choose_tiles(&v, on_hopper ? HOPPER_ROOM : COMMON_ROOM);
    kernel_kind kind = {write_variant, v.tiles.warps * WARP, shared_bytes(&v)};
    return (tiled_kernel){kernel_get_soon(stream, &v, sizeof v, kind), rows_of(&v.tiles), v.tiles.step};
}

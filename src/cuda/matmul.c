/* Matrix products: by cuBLASLt, but for integers.
 *
 * cuBLASLt is column-major, so it sees each row-major matrix transposed, and is asked for out^T = b^T a^T. */
#include <inttypes.h>

#include "core/path.h"
#include "cuda/kernel.h"

enum { WORKSPACE_BYTES = 32 << 20, BEST_ALIGNMENT = 16 };

/* Some of cuBLASLt's kernels number products, or tiles of rows, along a side of the grid that ends at 65535. These are
 * multiples of the alignment, so that every part keeps it. */
enum { MOST_PRODUCTS = 65520, MOST_ROWS = 1 << 19 };

/* The key of a plan. The first factor is b, and the second a. */
typedef struct {
    int64_t dtype, tf32, batch, m, n, k;
    struct {
        int64_t transposed, leading, batch_stride, alignment;
    } factors[2];
    int64_t out_alignment, bias_alignment; /* the latter is 0 without a bias */
} problem;

typedef struct {
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t layouts[3]; /* the factors and the result */
    cublas_choice choice;
    bool adds_bias; /* in its epilogue */
} plan;

static tl_status cublas_status(unsigned result, const char *function) {
    if (result == 0) return TL_OK;
    return tl_fail(TL_ERR_DEVICE, "cuBLASLt error: %s (%s returned %u)", nv.cublasLtGetStatusString(result), function,
                   result);
}

#define CUBLAS(function, ...) cublas_status(nv.function(__VA_ARGS__), #function)

static void describe_factor(problem *p, int number, const matrix *from, int64_t columns) {
    bool transposed = from->column_stride != 1 || from->row_stride < columns;
    int64_t batch_stride = p->batch > 1 ? from->batch_stride : 0;
    p->factors[number].transposed = transposed;
    p->factors[number].leading = transposed ? from->column_stride : from->row_stride;
    p->factors[number].batch_stride = batch_stride;
    p->factors[number].alignment =
        alignment_of((uintptr_t)from->data | batch_stride * itemsize(p->dtype), BEST_ALIGNMENT);
}

static problem describe(const matmul_args *args) {
    bool tf32 = args->dtype == TL_FLOAT32 && !args->exact && allows_tf32(args->recurrent);
    problem p = {.dtype = args->dtype, .tf32 = tf32, .batch = args->batch, .m = args->m, .n = args->n, .k = args->k};
    describe_factor(&p, 0, &args->b, args->n);
    describe_factor(&p, 1, &args->a, args->k);
    p.out_alignment = alignment_of((uintptr_t)args->out, BEST_ALIGNMENT);
    p.bias_alignment = args->bias ? alignment_of((uintptr_t)args->bias, BEST_ALIGNMENT) : 0;
    return p;
}

static unsigned data_type(int64_t dtype) {
    return dtype == TL_FLOAT16    ? CUDA_R_16F
           : dtype == TL_BFLOAT16 ? CUDA_R_16BF
           : dtype == TL_FLOAT32  ? CUDA_R_32F
                                  : CUDA_R_64F;
}

static tl_status make_layout(cublasLtMatrixLayout_t *layout, const problem *p, int64_t rows, int64_t columns,
                             int64_t leading, int64_t batch_stride) {
    int32_t batch = (int32_t)p->batch;
    TRY(CUBLAS(cublasLtMatrixLayoutCreate, layout, data_type(p->dtype), rows, columns, leading));
    if (batch == 1) return TL_OK;
    TRY(CUBLAS(cublasLtMatrixLayoutSetAttribute, *layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof batch));
    return CUBLAS(cublasLtMatrixLayoutSetAttribute, *layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &batch_stride,
                  sizeof batch_stride);
}

static tl_status set_option(const plan *to, unsigned name, uint32_t value) {
    return CUBLAS(cublasLtMatmulDescSetAttribute, to->operation, name, &value, sizeof value);
}

static tl_status set_bias(const plan *to, const void *bias) {
    return CUBLAS(cublasLtMatmulDescSetAttribute, to->operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias);
}

static tl_status make_descriptors(plan *made, const problem *p, const void *bias) {
    bool is_double = p->dtype == TL_FLOAT64;
    unsigned arithmetic = is_double ? CUBLAS_COMPUTE_64F : p->tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    TRY(CUBLAS(cublasLtMatmulDescCreate, &made->operation, arithmetic, is_double ? CUDA_R_64F : CUDA_R_32F));
    int64_t sides[] = {p->n, p->k, p->m};
    for (int i = 0; i < 2; i++) {
        bool turned = p->factors[i].transposed;
        if (turned)
            TRY(set_option(made, i == 0 ? CUBLASLT_MATMUL_DESC_TRANSA : CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_T));
        TRY(make_layout(&made->layouts[i], p, sides[i + turned], sides[i + !turned], p->factors[i].leading,
                        p->factors[i].batch_stride));
    }
    TRY(make_layout(&made->layouts[2], p, p->n, p->m, p->n, p->m * p->n));
    made->adds_bias = bias != NULL;
    if (!bias) return TL_OK;
    TRY(set_option(made, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS));
    return set_bias(made, bias);
}

static void destroy(plan *made) {
    if (made->operation) nv.cublasLtMatmulDescDestroy(made->operation);
    for (int i = 0; i < COUNT_OF(made->layouts); i++)
        if (made->layouts[i]) nv.cublasLtMatrixLayoutDestroy(made->layouts[i]);
    *made = (plan){0};
}

/* Split sums are to be kept in the math dtype, not rounded to the result's on the way. */
static bool choose_algorithm(const gpu *device, plan *made, const problem *p) {
    const uint32_t wishes[][2] = {{CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, p->factors[0].alignment},
                                  {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, p->factors[1].alignment},
                                  {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, p->out_alignment},
                                  {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, p->out_alignment},
                                  {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE}};
    uint64_t workspace = WORKSPACE_BYTES;
    cublasLtMatmulPreference_t preference;
    if (nv.cublasLtMatmulPreferenceCreate(&preference) != 0) return false;
    nv.cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace,
                                            sizeof workspace);
    for (int i = 0; i < COUNT_OF(wishes); i++)
        nv.cublasLtMatmulPreferenceSetAttribute(preference, wishes[i][0], &wishes[i][1], sizeof(uint32_t));
    int found = 0;
    unsigned result =
        nv.cublasLtMatmulAlgoGetHeuristic(device->cublas, made->operation, made->layouts[0], made->layouts[1],
                                          made->layouts[2], made->layouts[2], preference, 1, &made->choice, &found);
    nv.cublasLtMatmulPreferenceDestroy(preference);
    return result == 0 && found > 0;
}

/* The kernels for 16-bit matrices that are not aligned round the product before their epilogue adds the bias. */
static bool suits_epilogue(const problem *p) {
    uintptr_t starts = p->out_alignment | p->n * itemsize(p->dtype) | p->k * itemsize(p->dtype);
    for (int i = 0; i < 2; i++) starts |= p->factors[i].alignment | p->factors[i].leading * itemsize(p->dtype);
    return p->bias_alignment == BEST_ALIGNMENT && (!is_half(p->dtype) || starts % BEST_ALIGNMENT == 0);
}

static tl_status make_plan(gpu *device, plan *made, const problem *p, const void *bias) {
    TRY(library_open(TL_LIBRARY_CUBLAS));
    if (!device->cublas) TRY(CUBLAS(cublasLtCreate, &device->cublas));
    if (suits_epilogue(p)) {
        TRY(make_descriptors(made, p, bias));
        if (choose_algorithm(device, made, p)) return TL_OK;
        destroy(made);
    }
    TRY(make_descriptors(made, p, NULL));
    if (choose_algorithm(device, made, p)) return TL_OK;
    return tl_fail(TL_ERR_UNSUPPORTED,
                   "cuBLASLt has no algorithm for %" PRId64 " %s products of (%" PRId64 ", %" PRId64 ") and (%" PRId64
                   ", %" PRId64 ") on %s",
                   p->batch, tl_dtype_name(p->dtype), p->m, p->k, p->k, p->n, device->info.name);
}

static const plan *find_plan(gpu *device, const matmul_args *args) {
    problem p = describe(args);
    const plan *found = table_find(&device->matmul_plans, &p, sizeof p);
    if (found || gpu_make_current(device) != TL_OK) return found;
    plan made = {0};
    if (make_plan(device, &made, &p, args->bias) == TL_OK)
        found = table_add(&device->matmul_plans, &p, sizeof p, &made, sizeof made);
    if (!found) destroy(&made);
    return found;
}

/* For a plan with no epilogue: the product is then added to the result. */
static tl_status spread_bias(tl_stream *stream, const matmul_args *args) {
    uint8_t dtype = args->dtype, math = math_dtype(args->dtype);
    map_args copy = {.code = {2, {{STEP_LOAD, math, dtype, {0}}, {STEP_STORE, math, dtype, {1, 0}}}},
                     .ndim = 2,
                     .operand_count = 2,
                     .size = {args->batch * args->m, args->n},
                     .operands = {{(void *)args->bias, args->dtype, {0, 1}}, {args->out, args->dtype, {args->n, 1}}}};
    return cuda_map(stream, &copy);
}

static tl_status integer_matmul(tl_stream *stream, const matmul_args *args) {
    _Static_assert(MATMUL_TILE * MATMUL_TILE == THREADS, "a block makes one tile");
    const matrix *a = &args->a, *b = &args->b;
    matmul_job job = {args->m,
                      args->n,
                      args->k,
                      {a->batch_stride, a->row_stride, a->column_stride},
                      {b->batch_stride, b->row_stride, b->column_stride},
                      a->data,
                      b->data,
                      args->bias,
                      args->out};
    int64_t tiles = args->batch * ceil_div(args->m, MATMUL_TILE) * ceil_div(args->n, MATMUL_TILE);
    recipe what = {.name = "integer_matmul", .dtype = args->dtype, .wide = true};
    return run_recipe(stream, &what, tiles * THREADS, ARGUMENTS(ARG(job)));
}

typedef struct {
    const plan *how;
    matmul_args args;
    const void *addend; /* a matrix like the result, or NULL */
    void *workspace;
} product_job;

static tl_status start_product(tl_stream *stream, void *context) {
    static const float floats[] = {0, 1};
    static const double doubles[] = {0, 1};
    const product_job *job = context;
    const matmul_args *args = &job->args;
    const plan *how = job->how;
    bool accumulates = job->addend != NULL, is_double = args->dtype == TL_FLOAT64;
    if (how->adds_bias) TRY(set_bias(how, args->bias));
    const void *alpha = is_double ? (const void *)&doubles[1] : &floats[1];
    const void *beta = is_double ? (const void *)&doubles[accumulates] : &floats[accumulates];
    return CUBLAS(cublasLtMatmul, gpu_of(stream)->cublas, how->operation, alpha, args->b.data, how->layouts[0],
                  args->a.data, how->layouts[1], beta, accumulates ? job->addend : args->out, how->layouts[2],
                  args->out, how->layouts[2], &how->choice.algo, job->workspace, how->choice.workspaceSize,
                  stream->native);
}

/* `addend` is as in product_job, and needs a plan that adds any bias itself. */
static tl_status multiply(tl_stream *stream, const matmul_args *args, const void *addend) {
    const plan *how = find_plan(gpu_of(stream), args);
    if (!how) return tl_last_status();
    note_path(how->adds_bias ? "cuda: matmul with a bias epilogue"
              : args->bias   ? "cuda: matmul onto a spread bias"
                             : "cuda: matmul without bias");
    if (args->bias && !how->adds_bias) {
        TRY(spread_bias(stream, args));
        addend = args->out;
    }
    SCRATCH workspace = {0};
    if (how->choice.workspaceSize > 0) TRY(cuda_allocate(stream, how->choice.workspaceSize, &workspace));
    return launch_soon(stream, start_product, &(product_job){how, *args, addend, workspace.data}, sizeof(product_job));
}

/* A part's result must be dense, so tall products go one at a time. */
static tl_status multiply_in_parts(tl_stream *stream, const matmul_args *args) {
    int64_t products = args->m > MOST_ROWS ? 1 : MOST_PRODUCTS, bytes = itemsize(args->dtype);
    note_path(args->m > MOST_ROWS ? "cuda: matmul in bands of rows" : "cuda: matmul in parts of the batch");
    for (int64_t first = 0; first < args->batch; first += products) {
        for (int64_t row = 0; row < args->m; row += MOST_ROWS) {
            matmul_args part = *args;
            part.batch = min64(products, args->batch - first);
            part.m = min64(MOST_ROWS, args->m - row);
            part.a.data =
                (const char *)args->a.data + (first * args->a.batch_stride + row * args->a.row_stride) * bytes;
            part.b.data = (const char *)args->b.data + first * args->b.batch_stride * bytes;
            part.out = (char *)args->out + (first * args->m + row) * args->n * bytes;
            TRY(multiply(stream, &part, NULL));
        }
    }
    return TL_OK;
}

static bool needs_parts(const matmul_args *args) { return args->batch > MOST_PRODUCTS || args->m > MOST_ROWS; }

/* The epilogues that cuBLASLt can do: adding a matrix, or a bias, over the product. Its activations are not used, as
 * it promises neither the ops' formulas nor to keep a NaN. Gives the other operand, or NULL. */
static const operand *addend_of(const map_args *map, int product) {
    const step *s = map->code.steps;
    if (map->code.count != 4 || map->operand_count != 2 || s[0].fn != STEP_LOAD || s[1].fn != STEP_LOAD) return NULL;
    if (s[2].fn != FN_add || s[2].arg[0] == s[2].arg[1] || s[3].arg[0] != product || s[3].arg[1] != 2) return NULL;
    return s[0].dtype == s[1].dtype && s[2].dtype == s[0].dtype ? &map->operands[1 - product] : NULL;
}

static bool is_matrix(const map_args *map, const operand *addend) { return map->ndim == 1 && addend->stride[0] == 1; }

bool cuda_has_epilogue(const matmul_args *args, const map_args *map, int product) {
    const operand *addend = is_floating(args->dtype) && !needs_parts(args) ? addend_of(map, product) : NULL;
    if (!addend || is_matrix(map, addend)) return addend;
    return !args->bias && map->ndim == 2 && map->size[1] == args->n && addend->stride[0] == 0 && addend->stride[1] == 1;
}

/* Where the addresses turn out not to suit, the map runs by itself after all. */
static tl_status multiply_and_add(tl_stream *stream, matmul_args args) {
    const map_args *map = args.epilogue;
    const operand *addend = addend_of(map, map->code.steps[3].arg[0]);
    if (!is_matrix(map, addend)) {
        note_path("cuda: matmul takes a map as its bias");
        args.bias = addend->data;
        return multiply(stream, &args, NULL);
    }
    const plan *how = find_plan(gpu_of(stream), &args);
    if (!how) return tl_last_status();
    bool suits = (uintptr_t)addend->data % BEST_ALIGNMENT == 0 && (!args.bias || how->adds_bias);
    if (takes_path("cuda: matmul adds a matrix", suits)) return multiply(stream, &args, addend->data);
    TRY(multiply(stream, &args, NULL));
    return cuda_map(stream, map);
}

tl_status cuda_matmul(tl_stream *stream, const matmul_args *args) {
    if (takes_path("cuda: matmul of integers", !is_floating(args->dtype))) return integer_matmul(stream, args);
    if (args->epilogue) return multiply_and_add(stream, *args);
    return needs_parts(args) ? multiply_in_parts(stream, args) : multiply(stream, args, NULL);
}

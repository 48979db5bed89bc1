/* What a device must do. src/cpu and src/cuda each fill in one table of these primitives.
 *
 * Arguments arrive checked, allocated, non-empty and with physical strides, which count elements and are never
 * negative. Pointers are aligned to their element, and no more. A primitive knows no tensor or gradient. It is called
 * with its device's queue locked, so one at a time for each device, but from any thread. It reports a failure with
 * tl_fail. */
#ifndef TALLOW_CORE_BACKEND_H
#define TALLOW_CORE_BACKEND_H

#include "core/launch_log.h"
#include "core/program.h"
#include "tallow/device.h"

enum { MAX_GPUS = 30 }; /* at most 62: a word has a bit for each device */

/* A back end's own stream and event begin with these. */
struct tl_stream {
    tl_device device;
    void *native;
    launch_log *log; /* its device's, or NULL if no launch is ever put off */
};

struct tl_event {
    tl_device device;
};

typedef struct {
    void *data;
    tl_dtype dtype;
    int64_t stride[TL_MAX_DIMS];
} operand;

/* Runs a program at every position of `size`. Dimensions come slowest first, as far as the operands agree, and have
 * been merged where all of them allow it; there is at least one. A stored operand overlaps no other operand, but may
 * itself be loaded too. */
typedef struct {
    program code;
    int ndim, operand_count, constant_count;
    int64_t size[TL_MAX_DIMS];
    operand operands[MAX_OPERANDS];
    scalar constants[MAX_CONSTANTS];
} map_args;

/* One function of a few dense elements of a math dtype, for which planning would cost more than all else. An argument
 * has `count` of them, or is `uniform` and has one. The bits are those of a map. */
enum { FEW_ELEMENTS = 16 };

typedef struct {
    scalar_fn fn;
    tl_dtype dtype;
    int64_t count;
    const void *in[3];
    bool uniform[3];
    void *out;
} few_args;

/* A NaN wins every comparison. Result 0 has the math dtype of the reduced value; only the last three have a result 1.
 */
typedef enum {
    REDUCE_SUM,
    REDUCE_PROD,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_ARGMAX,  /* the largest value, and as an int64 the first position in the run that has it */
    REDUCE_ARGMIN,  /* likewise the smallest */
    REDUCE_MOMENTS, /* of floats: the mean, and the sum of squared distances from it, without cancellation */
} reduce_op;

typedef struct {
    uint8_t op, step; /* `step` is the value of `front` that is reduced */
} reduced_step;

/* How an operand of one phase is related to those of the others. Operands with the same `name` touch the same element
 * at each position; if a back is among them, that is one for each row. No others share an element that is written. */
typedef struct {
    uint8_t name;  /* 0 if it has no such twin */
    bool fleeting; /* nothing can read it after the launch */
} operand_link;

/* `front` runs over a matrix of rows x columns: its first row_dims dimensions, flattened, number the rows, and the
 * others the columns. Each side has at least one dimension. It may have stores of its own. Each row (if along_rows) or
 * else each column is a run that is reduced to one result, and `back` runs once for each run, in the same flattened
 * order.
 *
 * The order of the arithmetic may depend on rows, columns, along_rows, the op and its math dtype, and on nothing else:
 * not on threads, alignment, strides, the other reductions, or how the dimensions were merged. Long sums stay accurate.
 */
typedef struct {
    map_args front, back;
    int row_dims;
    int64_t rows, columns;
    bool along_rows;
    int reduction_count;
    reduced_step reductions[MAX_REDUCTIONS];
    operand_link links[2][MAX_OPERANDS]; /* only of a phase: for the operands of `front`, and those of `back` */
} reduce_args;

/* Maps and reduces that share one launch. Here a reduce_args with no reductions stands for the map `front`. Each gives
 * the bits that it would give alone.
 *
 * Phases have the same rows and columns, and run along the rows; a map's row_dims may be 0. The first is a reduce. Each
 * row goes through them in turn, and needs nothing that another row writes.
 *
 * The items of a list are independent, and differ only in their addresses and lengths: they are maps of one dimension,
 * or reduces of one row of one dimension. */
typedef struct {
    int count;
    const reduce_args *const *items;
} pass_list;

enum { MAX_PHASES = 4, MAX_LISTED = 64, MAX_LISTED_OPERANDS = 8 };

typedef enum { SCAN_SUM, SCAN_PROD, SCAN_MAX, SCAN_MIN, SCAN_LOGSUMEXP } scan_op;

/* An inclusive scan down the middle of a dense (outer, length, inner) array, accumulated in at least the math dtype.
 * MAX and MIN also write `positions`: the latest place of the extreme so far, where a NaN wins. */
typedef struct scan_args {
    scan_op op;
    tl_dtype dtype;
    int64_t outer, length, inner;
    const void *in;
    void *out;
    int64_t *positions;
} scan_args;

/* A stable sort of each dense row, in which NaN is the largest value. `positions`, unless it is NULL, says where each
 * value came from. */
typedef struct sort_args {
    tl_dtype dtype;
    int64_t rows, length;
    bool descending;
    const void *in;
    void *out;
    int64_t *positions;
} sort_args;

enum { MAX_INDICES = 8 };

typedef enum { SCATTER_SET, SCATTER_ADD, SCATTER_MUL, SCATTER_MAX, SCATTER_MIN } scatter_op;

/* At each position of `size`, an element of `table` is picked: its own strides, plus each index times its table_stride.
 * Gather copies that element to `dense`; scatter combines the element of `dense` into it. The two have one dtype and do
 * not overlap; indices are int64. An index must lie in [0, bound), or in [-bound, bound) if `wrap`. The CPU checks them
 * all before it scatters, and fails with `bad_index`; a GPU skips the access and fails at its next synchronisation. A
 * gather's table may have a negative stride, to walk that dimension from its far end. */
typedef struct index_args {
    int ndim, index_count;
    int64_t size[TL_MAX_DIMS];
    operand dense, table;
    struct {
        operand values;
        int64_t bound, table_stride;
        int dim; /* for the message */
    } indices[MAX_INDICES];
    bool wrap;
    scatter_op op;
    tl_status bad_index;
} index_args;

typedef enum {
    RANDOM_UNIFORM,     /* floats in [a, b) */
    RANDOM_NORMAL,      /* floats of mean a and standard deviation b */
    RANDOM_BERNOULLI,   /* 1 with probability a, else 0, in any dtype */
    RANDOM_INTEGER,     /* low + a draw modulo range, in any dtype; a range of 0 stands for 2^64 */
    RANDOM_PERMUTATION, /* of 0 .. count - 1, as int64 */
} random_kind;

typedef struct {
    random_kind kind;
    double a, b;
    int64_t low;
    uint64_t range;
    bool one_by_one; /* the destination is not contiguous, for which PyTorch's CPU stream draws normals singly */
    bool one_word;   /* on the CPU even a wide range takes 32 bits, as in random_() of an int32 tensor */
} distribution;

/* Fills a dense array and advances the generator, which belongs to this device. */
typedef struct random_args {
    distribution from;
    tl_generator *generator;
    tl_dtype dtype;
    int64_t count;
    void *out;
} random_args;

/* One of row_stride and column_stride is 1, and the other is at least the length of that side. batch_stride may be 0.
 */
typedef struct {
    const void *data;
    int64_t batch_stride, row_stride, column_stride;
} matrix;

/* Names what a storage holds, so that a back end may keep an operand in a form of its own until it is told to `forget`
 * the storage. `storage` is NULL if nothing may be kept. */
typedef struct {
    const void *storage;
    int64_t writes;
} contents_id;

/* out (batch, m, n; dense) = a (m, k) b (k, n) + bias (n; dense, or NULL), accumulated in the math dtype. */
typedef struct matmul_args {
    tl_dtype dtype;
    int64_t batch, m, n, k;
    matrix a, b;
    const void *bias;
    void *out;
    const map_args *epilogue; /* or NULL: a map that follows, whose positions are the elements of `out` in order */
    bool exact;               /* TF32 may not be used */
    bool recurrent;           /* otherwise the setting for recurrent layers says whether it may */
    contents_id b_contents;
} matmul_args;

/* A window sliding over depth, height and width. Images with fewer dimensions have leading sizes of 1. */
typedef struct {
    int64_t in[3], out[3], kernel[3], stride[3], padding[3], dilation[3];
} window;

typedef enum { CONV_FORWARD, CONV_INPUT_GRAD, CONV_WEIGHT_GRAD } conv_form;

/* Each form overwrites one array from the other two: y, x and w in turn. All are dense, floating and channels-last:
 * x (batch, in..., in_channels), w (out_channels, kernel..., in_channels / groups), y (batch, out..., out_channels). */
typedef struct conv_args {
    conv_form form;
    tl_dtype dtype;
    int64_t batch, in_channels, out_channels, groups;
    window window;
    void *x, *w, *y;
    contents_id w_contents;
} conv_args;

typedef struct {
    bool maximum;       /* or else the average */
    bool adaptive;      /* output i covers [floor(i in / out), ceil((i + 1) in / out)); only `in` and `out` count */
    bool count_padding; /* an average counts the padding, but never what lies beyond it */
    int64_t divisor;    /* of an average, if not 0 */
} pooling;

/* x (batch, in..., channels) and y (batch, out..., channels) are dense; planar images come with one channel. Forward
 * overwrites y, and for a maximum `positions` unless it is NULL: y's shape, holding the flat place in `in` of the first
 * largest element, or of the last NaN. Backward overwrites x with the gradient, from y and `positions`. */
typedef struct pool_args {
    pooling how;
    bool backward;
    tl_dtype dtype;
    int64_t batch, channels;
    window window;
    void *x, *y;
    int64_t *positions;
} pool_args;

/* The softmax of each dense row of floats, or its logarithm, as exp(x - peak) / total. It writes `out`, or else `peak`
 * and `total`, which have the math dtype; the others are NULL. out_dtype is the dtype or its math dtype. */
typedef struct softmax_args {
    tl_dtype dtype, out_dtype;
    int64_t rows, columns;
    bool logarithm;
    const void *in;
    void *out, *peak, *total;
} softmax_args;

enum { QUERY, KEY, VALUE, MASK, SEED, OUTPUT, STATISTICS, OUTPUT_GRAD };
enum { QUERY_GRAD = OUTPUT_GRAD + 1, KEY_GRAD, VALUE_GRAD, MASK_GRAD, ATTENTION_OPERANDS };

enum { ATTENTION_WIDTH_UNIT = 8 };

typedef enum {
    ATTENTION_FORWARD,  /* writes OUTPUT, and may keep two float32s for each query in STATISTICS, which is dense */
    ATTENTION_BACKWARD, /* writes QUERY_GRAD, KEY_GRAD, VALUE_GRAD, and for `mask_grad` MASK_GRAD, in the mask's dtype
                         */
    ATTENTION_KEPT,     /* writes to MASK_GRAD, dense and in float32, what dropout multiplies each weight by */
} attention_form;

/* output = dropout(softmax(scale query key^T + mask)) value. A causal query sees no later key, a bool mask is false
 * where a key is hidden, and a query that sees no key gives zeros. SEED decides what is dropped. It is an
 * int64, or for a back end that `is_told_what_to_drop` a bool for each weight, true if that is kept.
 *
 * An operand is (batch, heads, queries or keys, width or value_width), with a last stride of 1. Each head of keys and
 * values serves `group` neighbouring heads of queries. Where a width is a multiple of the unit, rows are aligned to 16
 * bytes, and less than 4 GiB apart. The mask is (batch, heads, queries, keys), and its last stride may be 0 too. */
typedef struct attention_args {
    attention_form form;
    tl_dtype dtype, mask_dtype;
    int64_t batch, heads, group, queries, keys, width, value_width;
    bool causal, masked, mask_grad;
    double scale, dropout;
    struct {
        void *data;
        int64_t stride[4];
    } operands[ATTENTION_OPERANDS];
} attention_args;

/* Memory from a back end. `owner` is the allocator's own record of it. */
typedef struct {
    void *data, *owner;
} block;

#define PRIMITIVE(name, arguments, nature) struct arguments;
#include "core/primitives.def"
#undef PRIMITIVE

/* The functions outside the primitives are called without the queue's lock. Those that a device has no use for are
 * NULL: on the CPU the transfers, pinned memory, streams and events. */
typedef struct tl_backend {
    const char *name;

    tl_status (*map)(tl_stream *, const map_args *);
    tl_status (*reduce)(tl_stream *, const reduce_args *);
    tl_status (*phases)(tl_stream *, pass_list);
    tl_status (*list)(tl_stream *, pass_list);
    bool (*map_few)(const few_args *); /* false if it declines; may be NULL */
#define PRIMITIVE(name, arguments, nature) tl_status (*(name))(tl_stream *, const struct arguments *);
#include "core/primitives.def"
#undef PRIMITIVE

    /* These are asked before queueing, without the operands. Where the answer is no, the op takes its composed form.
     * For attention, ATTENTION_BACKWARD then says that the gradient will be wanted too. */
    bool (*has_softmax)(const softmax_args *);
    bool (*has_attention)(tl_stream *, const attention_args *);

    /* These are asked before the passes have addresses. `product` is the operand of the map that is `out`. Where the
     * answer is no, the passes are launched one by one. An epilogue may save the product a rounding. */
    bool (*has_phases)(tl_stream *, pass_list);
    bool (*has_epilogue)(const matmul_args *, const map_args *, int product);

    bool is_told_what_to_drop; /* in attention */
    bool looks_up;             /* whether a program's loads may be gathers */

    /* A back end may put launches off, unseen by its other functions. This is for code that goes around those. */
    void (*finish_launches)(const tl_stream *);

    /* `branch` gives a second stream, whose work follows all that the first has been given so far, or else NULL. After
     * `rejoin` the first's work follows all of that. Both are called under the lock, and may be NULL. */
    tl_stream *(*branch)(tl_stream *);
    void (*rejoin)(tl_stream *);

    /* Ordered on the stream. The host's buffer is the caller's again on return, so a download has waited, and reports
     * what a synchronisation would. `transfer` copies to the stream's device from another of its type. */
    tl_status (*upload)(tl_stream *, void *to, const void *from, size_t bytes);
    tl_status (*download)(tl_stream *, void *to, const void *from, size_t bytes);
    tl_status (*transfer)(tl_stream *, void *to, tl_stream *source, const void *from, size_t bytes);

    /* Gives 0 and a failure that says why if there is none. It creates no context. */
    int (*device_count)(void);
    /* The same, if it can be told without starting the driver; otherwise -1. It reports no failure. */
    int (*expected_count)(void);
    /* The device whose memory an address lies in. */
    tl_status (*find_memory)(const void *address, int *index);
    /* Prepares a device at its first use, and gives its default stream. */
    tl_stream *(*open)(int index);
    tl_status (*describe)(int index, tl_device_info *);
    tl_status (*synchronize)(int index);
    int (*library_version)(tl_library);

    /* Blocks are aligned to at least 64 bytes. `release` may come from any thread, at exit, or in a forked child. */
    tl_status (*allocate)(tl_stream *, size_t bytes, block *);
    void (*release)(block);
    void (*forget)(const void *storage); /* likewise */
    tl_status (*record_stream)(block, tl_stream *);
    tl_status (*memory_stats)(int index, tl_memory_stats *);
    void (*reset_peak_memory)(int index);
    tl_status (*empty_cache)(int index);
    tl_status (*allocate_pinned)(size_t bytes, block *);
    void (*release_pinned)(void *owner);

    const struct capture_functions *captures; /* in capture.h */
    tl_stream *(*stream_new)(int index, int priority);
    tl_stream *(*stream_adopt)(int index, void *native);
    tl_event *(*event_new)(int index, bool timed);
    void (*event_free)(tl_event *);
    tl_status (*event_record)(tl_event *, tl_stream *);
    tl_status (*event_wait)(tl_event *, tl_stream *); /* the host waits if the stream is NULL */
    tl_status (*event_query)(tl_event *, bool *reached);
    tl_status (*event_elapsed)(tl_event *start, tl_event *end, double *milliseconds);
} tl_backend;

extern const tl_backend cpu_backend, cuda_backend;

#endif
